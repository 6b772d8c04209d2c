/** Reads an entry's final answer: its items, its links, and what the pass is to record of it. */
import type { FetcherOptions, FetchResult, PageResult } from "../../mod.ts";
import { nonPageHasChanged } from "../history/changed.ts";
import { isDetour, isLoginForm, isNotice } from "../history/stand_in.ts";
import type { Observation } from "../history/tally.ts";
import type { Discovery } from "../discovery/discovery.ts";
import { hostOf } from "../url_key.ts";
import { CrawledPage, type PageSettings } from "../extract/crawled_page.ts";
import type { FollowRequest } from "../extract/follow.ts";
import type { Extraction, ExtractOptions, ItemExtractor } from "../extract/item_extractor.ts";
import { purposesIn } from "../extract/opt_outs.ts";
import { productToken } from "../extract/nofollow.ts";
import type { Item, Row } from "../extract/page.ts";
import type { EntryResult } from "../frontier/finish.ts";
import { claimItemKey } from "../frontier/records/item_claim.ts";
import type { QueueEntry } from "../frontier/records/queue_entry.ts";
import { keyOfEntry, type PageState, wasPage } from "../frontier/records/url.ts";
import type { OutputPage } from "../output/output.ts";
import type { Capture } from "../output/warc/capture.ts";
import { dataHash } from "../request.ts";
import { kindOf, type Meaning, meaningOf } from "./answers.ts";
import type { PassMemory, ReadPage, Remembered } from "./pass_memory.ts";
import { type Answer, reachedBy, type Reading, skipCauseOf, troubleOf, whyNotStored } from "./reading.ts";
import { SitemapReader } from "./sitemap_reader.ts";

/** What came of an entry. */
export interface Visit {
  result: EntryResult;
  /** Absent for a skip and for a sitemap. Its `items` are those that the user is given. */
  page?: CrawledPage;
  /** Whether the crawl's loop gets the page. */
  isShown?: boolean;
  output?: OutputPage;
  /** What an archive gets. */
  captures?: Capture[];
}

/** Options of {@linkcode PageReader}. */
export interface PageReaderOptions extends Pick<FetcherOptions, "hostSettings"> {
  settings: PageSettings;
  changedOnly?: boolean;
  /** Whether an output needs the items of every page, even of those that `changedOnly` leaves out. */
  outputWantsAll: boolean;
  /** Whether the run takes only the pages that a crawl has stored, and follows no link. */
  storedPages?: boolean;
  onSitemap(): void;
  onError(error: unknown, url: string): void;
}

/** `hasItems` is false for an unchanged page whose items were not made. */
type Extracted = Extraction & { hasItems: boolean };

/** A held-back row waits in its URL's record, which must stay small. */
const LONGEST_HELD_TITLE = 1000;

/** A stale copy is no good if the site has since called the page missing, or if it is from a pass that was not believed. */
function withoutWrongCopy(result: FetchResult, { baseline, cacheInDoubt }: Remembered): FetchResult {
  if (result.outcome !== "stale") return result;
  const wasMissing = baseline.status === 404 || baseline.status === 410;
  const isDoubted = cacheInDoubt && result.hash !== baseline.hash;
  if (!wasMissing && !isDoubted) return result;
  const { url, redirects, attempts, reason, message } = result;
  return { hasPage: false, outcome: "failed", url, redirects, attempts, reason: reason!, message: message! };
}

/** Whether what used to be a page has turned into a notice or a login form. */
function hasBecomeStandIn(
  page: CrawledPage,
  baseline: PageState,
  found: PageState | undefined,
  { filled }: Extraction,
): boolean {
  if (!found || !wasPage(baseline) || found.hash === baseline.hash || found.text === baseline.text) return false;
  // A page that gives data may have a login box beside that.
  const givesData = Object.values(filled).some((count) => count > 0);
  return isNotice(page) || !givesData && isLoginForm(page);
}

function heldBackRow({ json_ld: _jsonLd, ...row }: Row): Row {
  return { ...row, title: row.title?.slice(0, LONGEST_HELD_TITLE) ?? null } as Row;
}

/** `found` is present if the answer was read as a page. */
function observationOf(
  reading: Reading,
  page: CrawledPage,
  found: PageState | undefined,
  extraction: Extracted,
): Observation {
  const { baseline, request } = reading;
  return {
    url: page.url,
    isPage: found !== undefined,
    isPlainGet: request.method === undefined && request.headers === undefined,
    text: found?.text,
    optOuts: purposesIn(page.optOuts),
    items: found?.items ?? 0,
    filled: extraction.hasItems ? extraction.filled : undefined,
    before: wasPage(baseline) ? { items: baseline.items ?? 0, hasSameBody: found?.hash === baseline.hash } : undefined,
  };
}

/** Reads the answers of one crawl. */
export class PageReader {
  readonly #sitemaps: SitemapReader;

  constructor(
    readonly discovery: Discovery,
    readonly extractor: ItemExtractor,
    readonly memory: PassMemory,
    readonly options: PageReaderOptions,
  ) {
    this.#sitemaps = new SitemapReader(discovery, memory, options.onSitemap);
  }

  async read(entry: QueueEntry, answer: Answer): Promise<Visit> {
    const visit = await this.#readAnswer(entry, answer);
    visit.result.isStandIn ||= await this.#isSentOnDetour(entry, answer);
    return visit;
  }

  async #isSentOnDetour(entry: QueueEntry, { lastTarget }: Answer): Promise<boolean> {
    if (lastTarget === undefined || !isDetour(lastTarget) || isDetour(entry.url)) return false;
    const { baseline } = await this.memory.recall(hostOf(entry.url), keyOfEntry(entry));
    return wasPage(baseline);
  }

  async #readAnswer(entry: QueueEntry, answer: Answer): Promise<Visit> {
    const request = answer.hops.at(-1) ?? entry;
    const key = keyOfEntry(request);
    const remembered = await this.memory.recall(hostOf(request.url), key);
    const { baseline, wasObstructed } = remembered;
    const result = withoutWrongCopy(answer.result, remembered);
    const history = { baseline, wasObstructed, isStart: entry.kind !== undefined };
    const reading = { ...answer, ...remembered, result, entry, request, key, history, kind: kindOf(result) };
    if (!result.hasPage && result.withheldPage) return await this.#readWithheld(reading, result.withheldPage);
    if (meaningOf(reading.kind, history).state === "skipped") return await this.#readSkip(reading);

    const page = await this.#pageOf(reading);
    const sitemapResult = await this.#sitemaps.read(reading, page);
    return sitemapResult ? { result: sitemapResult } : await this.#readPage(reading, page);
  }

  /** Makes the report of a page or an item that has gone. */
  async readGone(entry: QueueEntry): Promise<Visit> {
    const { url, report: { row, keyFields, itemsAreTracked } = {} } = entry;
    const { settings, changedOnly } = this.options;
    const { spider } = this.extractor;
    const facts = {
      ...settings,
      url,
      depth: row?.depth ?? 0,
      row: keyFields ? { outcome: "item-gone" as const } : row,
    };
    const page = new CrawledPage(undefined, facts);
    // A 404 is an answer, and every answer gets a row. The other reports are only for those who ask for changes.
    const isShown = changedOnly === true || row !== undefined;
    const itemsHaveOwnReports = this.memory.items.keying !== undefined && itemsAreTracked;
    const reportsRemoval = keyFields !== undefined || page.row.gone && !itemsHaveOwnReports;
    if (!spider) {
      if (isShown) page.items = await this.#extract(page, {}).then(({ items }) => items);
    } else if (changedOnly && reportsRemoval) {
      page.items = [{ ...keyFields, ...this.extractor.provenanceOf(page), gone: true }];
    }
    const fate = page.row.gone ? "gone" : "reported";
    return { result: { state: "done" }, page, isShown, output: this.#outputOf(page, keyOfEntry(entry), fate, []) };
  }

  /** Follows the links of a page that has been read before, now that a shorter way to it is known. */
  async readLinksAgain(entry: QueueEntry, result: FetchResult): Promise<void> {
    const { depth, data, callback } = entry;
    const page = new CrawledPage(result, { ...await this.#settingsFor(result.url), url: result.url, depth, data });
    if (!page.ok) return;
    // An exception was reported when the page had its turn.
    const { links } = await this.extractor.extract(page, { callback, items: "unwanted" });
    await this.#follow(page, entry, links);
  }

  /** A policy may give a host a User-Agent of its own, by which its pages may address us too. */
  async #settingsFor(url: string): Promise<PageSettings> {
    const { settings, hostSettings } = this.options;
    const { userAgent } = await hostSettings?.(new URL(url)) ?? {};
    return userAgent ? { ...settings, hostAgent: productToken(userAgent) } : settings;
  }

  async #pageOf(reading: Reading): Promise<CrawledPage> {
    const { entry, result, hops } = reading;
    const { depth, data, linkedFrom } = entry;
    const requestedUrl = entry.requestedUrl ?? (hops.length > 0 ? entry.url : undefined);
    // For a page that is read, `PassMemory` decides this.
    const changed = nonPageHasChanged(result, reading);
    const settings = await this.#settingsFor(result.url);
    const facts = { ...settings, url: result.url, depth, data, linkedFrom, requestedUrl, changed };
    return new CrawledPage(result, facts);
  }

  async #readSkip(reading: Reading): Promise<Visit> {
    const { hops, refusal, entry } = reading;
    const why = skipCauseOf(reading);
    const lacksOwnCopy = why.reason === "not-cached" && reading.result.rule === undefined;
    if (lacksOwnCopy && wasPage(reading.baseline)) why.rule = whyNotStored(reading);
    if (why.reason === "duplicate") {
      const hidesOthers = refusal?.isUndecided ? troubleOf(reading) : undefined;
      return { result: { state: "redirected", why, hops, hidesOthers } };
    }
    const hidesOthers = meaningOf(reading.kind, reading.history).hidesOthers ? troubleOf(reading) : undefined;
    const result: EntryResult = { state: "skipped", why, hops, hidesOthers };
    if (why.reason === "opt-out") return { result, output: this.#optedOutOutput(reading) };
    if (!this.extractor.spider?.onFailure || entry.kind === "sitemap") return { result };

    const page = await this.#pageOf(reading);
    const { items, links } = await this.#extract(page, {});
    await this.#follow(page, entry, links);
    if (items.length === 0) return { result };
    page.items = items;
    return { result, page, isShown: true, output: this.#outputOf(page, reading.key, "unseen", items) };
  }

  /** A page that opts out gives nothing but its links. It hides no other page, and counts as one that the host has. */
  async #readWithheld(refused: Reading, result: PageResult): Promise<Visit> {
    const reading: Reading = { ...refused, result, kind: "page" };
    const { entry, hops, key, baseline } = reading;
    const page = await this.#pageOf(reading);
    const sitemapResult = await this.#sitemaps.read(reading, page);
    if (sitemapResult) return { result: sitemapResult };

    const extraction = await this.#extract(page, { callback: entry.callback, items: "unwanted" });
    await this.discovery.traps.learnFrom(page, entry, reading.redirectCookies);
    await this.#follow(page, entry, extraction.links);
    const found = this.memory.withheld({ page, result, key, baseline });
    const observation = observationOf(reading, page, found, { ...extraction, hasItems: true });
    const entryResult: EntryResult = {
      state: "skipped",
      why: skipCauseOf(refused),
      hops,
      found,
      reachedBy: reachedBy(reading),
      countsAsPage: true,
      served: true,
      hidesOthers: this.#whyPagesMayBeHidden(
        reading,
        page,
        meaningOf("page", reading.history),
        extraction.failure !== undefined,
      ),
      observation: { ...observation, isWithheld: true },
    };
    return { result: entryResult, output: this.#optedOutOutput(reading) };
  }

  /** An output is told only that the URL opts out. */
  #optedOutOutput({ result: { url }, key }: Reading): OutputPage {
    const blank = new CrawledPage(undefined, { ...this.options.settings, url, depth: 0 });
    return this.#outputOf(blank, key, "opted-out", []);
  }

  async #readPage(reading: Reading, page: CrawledPage): Promise<Visit> {
    const { hops, key, result } = reading;
    await this.discovery.traps.learnFrom(page, reading.entry, reading.redirectCookies);
    const { extraction, found } = await this.#extractAndCompare(reading, page);
    const { items, failure } = extraction;
    const kind = failure ? "spider-error" : reading.kind;
    const meaning = meaningOf(kind, reading.history);
    const entryResult: EntryResult = {
      state: meaning.state,
      why: result.reason && { reason: result.reason, rule: troubleOf(reading) },
      hops,
      countsAsPage: true,
      served: meaningOf(reading.kind, reading.history).movesBaseline,
      hidesOthers: this.#whyPagesMayBeHidden(reading, page, meaning, failure !== undefined),
      observation: observationOf(reading, page, kind === "page" ? found : undefined, extraction),
      isStandIn: hasBecomeStandIn(page, reading.baseline, found, extraction),
      errorStatus: kind === "error-page" ? result.status : undefined,
    };
    if (meaning.movesBaseline && result.hasPage) {
      entryResult.found = found ?? { status: result.status, hash: result.hash };
      entryResult.reachedBy = reachedBy(reading);
      const isStored = result.retainedUntil !== 0 && reading.request.method === undefined;
      if (!isStored) entryResult.unstored = true;
    }

    // Whether a page that answers 404 has gone depends on the verdict, so its row waits for that.
    const isHeldBack = meaning.isGone && (!this.extractor.spider || items.length === 0);
    if (meaning.isGone) entryResult.unreported = { row: isHeldBack ? heldBackRow(page.row) : undefined };
    const isShown = !isHeldBack && this.#isReported(page, items);
    if (isShown) page.items = this.#reportedItems(page, items);
    const fate = kind === "page" || kind === "missing" ? kind : "unseen";
    return { result: entryResult, page, isShown, output: this.#outputOf(page, key, fate, items) };
  }

  /** Runs the spider and follows the links. `found` is present for a page that was read without an exception. */
  async #extractAndCompare(reading: Reading, page: CrawledPage): Promise<{ extraction: Extracted; found?: PageState }> {
    const { entry, key, baseline, kind } = reading;
    const read: ReadPage = { page, key, baseline, result: reading.result as PageResult };
    const reader = { spider: this.extractor.version, data: dataHash(entry) };
    const state = kind === "page" ? this.memory.begin(read, reader) : undefined;

    const mayBeReported = page.changed || !this.options.changedOnly;
    const itemUse = this.#itemUse(mayBeReported && !this.#holdsBackRow(reading));
    const extraction = {
      ...await this.#extract(page, { callback: entry.callback, items: itemUse }),
      hasItems: itemUse !== "unwanted",
    };
    await this.#follow(page, entry, extraction.links);
    if (!state || extraction.failure) return { extraction };
    return {
      extraction,
      found: await this.memory.complete(read, state, extraction.hasItems ? extraction.items : undefined),
    };
  }

  #isReported(page: CrawledPage, items: Item[]): boolean {
    // What `onFailure` has to say is news each time.
    const isFailureReport = this.extractor.spider !== undefined && !page.ok && items.length > 0;
    return page.changed || !this.options.changedOnly || isFailureReport;
  }

  #reportedItems(page: CrawledPage, items: Item[]): Item[] {
    const picksItems = this.options.changedOnly && page.ok && this.memory.comparison.mode === "items";
    return picksItems ? items.filter((item) => item.changed) : items;
  }

  #holdsBackRow({ kind, history }: Reading): boolean {
    return !this.extractor.spider && meaningOf(kind, history).isGone;
  }

  /** A stage may have effects of its own, so it sees an item that nobody is given only if something needs that item. */
  #itemUse(isReported: boolean): ExtractOptions["items"] {
    if (isReported) return "wanted";
    const { spider, pipeline } = this.extractor;
    const spiderNeedsAll = spider &&
      (pipeline.isEmpty || this.memory.items.keying || spider.expect || spider.onFailure);
    return this.options.outputWantsAll || spiderNeedsAll ? "unreported" : "unwanted";
  }

  async #extract(page: CrawledPage, options: ExtractOptions): Promise<Extraction> {
    const { store } = this.discovery.queue;
    const claimKey = (key: string, pageUrl: string) => claimItemKey(store, key, pageUrl);
    const extraction = await this.extractor.extract(page, { ...options, claimKey });
    page.releaseTree();
    if (extraction.failure) this.options.onError(extraction.failure.error, page.url);
    return extraction;
  }

  /** Follows what the spider has yielded, and the page's own links. */
  async #follow(page: CrawledPage, entry: QueueEntry, links: FollowRequest[]): Promise<void> {
    const { spider } = this.extractor;
    if (this.options.storedPages) return;
    if (links.length > 0) await this.discovery.fromSpider(page, entry, links);
    if (page.ok && (!spider || spider.followLinks)) await this.discovery.fromPage(page, entry);
  }

  #whyPagesMayBeHidden(
    reading: Reading,
    page: CrawledPage,
    meaning: Meaning,
    spiderThrew: boolean,
  ): string | undefined {
    if (spiderThrew) return "The spider threw";
    if (meaning.hidesOthers) return troubleOf(reading);
    return page.scan.cut || page.linksWereCut ? "A page has more links than are read" : undefined;
  }

  #outputOf(page: CrawledPage, key: string, fate: OutputPage["fate"], allItems: Item[]): OutputPage {
    const { host, record } = this.discovery.queue.store.host(hostOf(page.url));
    return { page, key, fate, allItems, hostPass: { host, pass: record.pass, startedAt: record.startedAt! } };
  }
}
