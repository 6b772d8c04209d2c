/** Makes a host's ledger out of its URL records and snapshots. Doing it twice gives the same. */
import { keyOf } from "../extract/pipeline.ts";
import { PendingChanges } from "../frontier/pending_changes.ts";
import { isSitemapKey } from "../frontier/records/url.ts";
import type { ItemBelief, News, PageBelief } from "../history/belief.ts";
import { contentDiffers } from "../history/changed.ts";
import { type History, idOfText, type Ledger } from "../history/history.ts";
import { digestFields } from "../history/digests.ts";
import { PageBeliefs } from "../history/page_beliefs.ts";
import type { Reading } from "../history/visit.ts";
import { type OldHost, type OldPage, type OldUrl, readContent, type Snapshot } from "./old_records.ts";

/** What is converted of one host. */
export interface OldHostRecords {
  host: string;
  record: OldHost;
  urls: Map<string, OldUrl>;
  snapshots: Snapshot[];
  /** The crawl's pass, and when that began. */
  pass: number;
  startedAt: number;
}

function isPage({ hash, status }: OldPage): boolean {
  return hash !== undefined && hash !== "withheld" && status !== undefined && status < 300;
}

function readingOf(
  { status, hash, spider, data, text, items, compared, method, history }: OldPage,
  at: number,
): Reading {
  const look = text === undefined ? undefined : { text };
  return {
    status,
    hash,
    fetchedAt: history?.at ?? at,
    outcome: "fetched",
    spider,
    data,
    look,
    items,
    compared,
    method,
  };
}

function kindOf(key: string, { state }: OldUrl, page: OldPage): PageBelief["kind"] | undefined {
  if (isPage(page)) return "page";
  if (page.hash === "withheld") return "withheld";
  if (page.hash !== undefined) return "error";
  if (page.status === 200 || isSitemapKey(key) && state === "done") return "sitemap";
  return undefined;
}

function keyText({ keyFields }: Snapshot): string {
  return keyOf(keyFields, Object.keys(keyFields)) ?? "";
}

export class HostConversion {
  readonly #writes = new PendingChanges();
  #hasExpiry?: true;

  constructor(readonly history: History, readonly old: OldHostRecords) {}

  async ledger(): Promise<Ledger> {
    const { host, record, urls, pass } = this.old;
    const pages = new Map<string, PageBelief>();
    for (const [key, url] of urls) {
      const page = await this.#pageOf(key, url);
      if (page) pages.set(key, page);
    }
    for (const [key, items] of await this.#itemsByPage(pages)) {
      const { id, written } = this.history.storeItems(host, items);
      await this.#writes.add(written!);
      const hasLiveItems = items.some(({ goneAt }) => goneAt === undefined) || undefined;
      Object.assign(pages.get(key)!, { items: id, hasLiveItems });
    }
    await this.#writes.finish();
    const parts = await this.history.storePages(host, new PageBeliefs(pages.values()));
    const hasBeenWhole = record.baseline !== undefined || pass > 1 || record.queued === 0 || undefined;
    const facts = { doubt: record.doubt, linkedRequests: pages.size, hasBeenWhole, hasExpiry: this.#hasExpiry };
    return { pass, comparedAt: Date.now(), parts, ...facts, lacksValues: true };
  }

  /** Whether the host's latest pass was believed, so that what it found is what `changes` shows. */
  #isNews(pass: number): boolean {
    const { record } = this.old;
    return pass === record.pass && record.goodPass === pass && record.pass === this.old.pass;
  }

  async #pageOf(key: string, url: OldUrl): Promise<PageBelief | undefined> {
    const { record: { goodPass = 0 }, startedAt } = this.old;
    const isBelieved = url.before === undefined || url.pass <= goodPass;
    const page = isBelieved ? url : url.before!;
    const news = this.#isNews(url.pass) && url.before ? this.#newsOf(url.before, url) : undefined;
    const isGone = news?.change === "gone";
    const kind = isGone ? "page" : kindOf(key, url, page);
    if (!kind) return undefined;
    for (const id of [page.compared, news?.before?.payload]) await this.#copyText(id);
    const { depth, kind: reachedAs, ...request } = url.reachedBy ?? {};
    return {
      key,
      url: url.url,
      route: {
        request: Object.keys(request).length > 0 ? request : undefined,
        depth,
        kind: isSitemapKey(key) ? "sitemap" : reachedAs,
      },
      kind,
      reading: kind === "page" || kind === "error" ? readingOf(isGone ? url.before! : page, startedAt) : undefined,
      goneAt: isGone ? startedAt : undefined,
      errorStatus: url.errorStatus,
      distrustsCache: url.cacheInDoubt || !isBelieved && this.old.record.doubt !== undefined || undefined,
      history: page.history,
      wasList: (page.items ?? 0) > 1 || undefined,
      news,
    };
  }

  #newsOf(before: OldPage, now: OldPage): News | undefined {
    const about = { pass: this.old.pass, before: { payload: before.compared } };
    if (now.hash === "withheld") return undefined;
    if (!isPage(before)) return isPage(now) ? { ...about, change: "added" } : undefined;
    if (!isPage(now)) return { ...about, change: "gone" };
    return contentDiffers(readingOf(before, 0), readingOf(now, 0)) ? { ...about, change: "changed" } : undefined;
  }

  /** Each key goes to the page that wins it now: one that is no list, and then the lowest. */
  async #itemsByPage(pages: Map<string, PageBelief>): Promise<Map<string, ItemBelief[]>> {
    const { record: { goodPass = 0 }, snapshots } = this.old;
    const pageOf = ({ pageKey, url }: Snapshot) => pages.get(pageKey ?? url);
    const believed = snapshots.filter((snapshot) => snapshot.pass <= goodPass && pageOf(snapshot));
    const rankOf = (snapshot: Snapshot): string => `${pageOf(snapshot)!.wasList ? 1 : 0} ${pageOf(snapshot)!.key}`;
    const byPage = new Map<string, ItemBelief[]>();
    for (const [key, ofKey] of Map.groupBy(believed, keyText)) {
      ofKey.sort((first, second) => second.pass - first.pass || (rankOf(first) < rankOf(second) ? -1 : 1));
      const page = pageOf(ofKey[0])!;
      if (!byPage.has(page.key)) byPage.set(page.key, []);
      byPage.get(page.key)!.push(await this.#itemOf(key, ofKey[0], page));
    }
    return byPage;
  }

  async #itemOf(key: string, snapshot: Snapshot, page: PageBelief): Promise<ItemBelief> {
    const { pass, change, content, contentBefore, keyFields } = snapshot;
    const now = await this.#copyItem(content);
    const before = await this.#copyItem(contentBefore);
    const isByPlace = "_key" in keyFields && key.startsWith(`${page.key}#`);
    return {
      key,
      keyedBy: isByPlace ? "place" : undefined,
      fields: now && digestFields(JSON.parse(now.text)),
      payload: now?.payload,
      index: 0,
      goneAt: change === "gone" ? this.old.startedAt : undefined,
      news: change && this.#isNews(pass) ? { pass, change, before: { payload: before?.payload, index: 0 } } : undefined,
    };
  }

  async #copyText(id: string | undefined): Promise<void> {
    const content = await readContent(this.history.state, this.history.name, this.old.host, id);
    if (content) await this.#store(id!, content.text, content.until);
  }

  async #copyItem(id: string | undefined): Promise<{ text: string; payload: string } | undefined> {
    const content = await readContent(this.history.state, this.history.name, this.old.host, id);
    if (!content) return undefined;
    const payload = idOfText(`[${content.text}]`);
    await this.#store(payload, `[${content.text}]`, content.until);
    return { text: content.text, payload };
  }

  async #store(id: string, text: string, until: number | undefined): Promise<void> {
    if (until !== undefined) this.#hasExpiry = true;
    await this.#writes.add(this.history.payloads.write(this.old.host, id, text, until));
  }
}
