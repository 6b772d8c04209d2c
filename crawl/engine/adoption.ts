/**
 * Where a crawl has no beliefs of a host, the rows of its table are read in as what was believed. So the table is still
 * guarded after the state is lost, after an upgrade, and when a changed flag has given an unnamed crawl another name.
 */
import type { Item } from "../extract/page.ts";
import { keyOf } from "../extract/pipeline.ts";
import { contentOf } from "../extract/provenance.ts";
import type { Spider } from "../extract/spider.ts";
import { PendingChanges } from "../frontier/pending_changes.ts";
import type { Queue } from "../frontier/queue.ts";
import { isLive, type ItemBelief, type PageBelief } from "../history/belief.ts";
import { type History, idOfText, type Ledger, ledgerKey } from "../history/history.ts";
import { digestFields } from "../history/digests.ts";
import { PageBeliefs } from "../history/page_beliefs.ts";
import { packRows } from "../history/rows.ts";
import type { Reading } from "../history/visit.ts";
import type { Table, TablePage } from "../output/output.ts";

/** Options of {@linkcode Adoption}. */
export interface AdoptionOptions {
  table?: Table;
  crawlName: string;
  spider?: Spider;
  spiderVersion?: string;
  /** A replay is compared with the table's items, since they may be another spider's than the crawl's. */
  isReplay: boolean;
}

/** The shape of the name that a crawl gets from its start URLs and scope. */
const DEFAULT_NAME = /^[\da-f]{12}$/;

/** What a table's row says of the reading that it came from. */
function readingOf(values: Item): Reading {
  return {
    status: values.http_status as number ?? undefined,
    hash: values.content_hash as string ?? undefined,
    fetchedAt: Date.parse(values.fetched_at as string) || 0,
    outcome: "fetched",
    spider: values.spider_version as string ?? undefined,
  };
}

export class Adoption {
  readonly #writes = new PendingChanges();

  constructor(readonly queue: Queue, readonly history: History, readonly options: AdoptionOptions) {}

  async run(): Promise<void> {
    const { table, isReplay } = this.options;
    const tableHosts = table?.hosts() ?? [];
    const hosts = tableHosts.filter((host) =>
      isReplay || (this.history.ledgers.get(host)?.lacksValues ?? !this.history.ledgers.has(host))
    );
    if (!isReplay) await this.#takeOverPredecessors(hosts);
    for (const host of new Set(isReplay ? [...this.history.ledgers.keys(), ...hosts] : hosts)) await this.#adopt(host);
  }

  /** An unnamed crawl whose first pass meets the pages of another unnamed one is that job with a flag or a URL changed. */
  async #takeOverPredecessors(hosts: string[]): Promise<void> {
    const { table, crawlName } = this.options;
    if (!DEFAULT_NAME.test(crawlName) || this.history.ledgers.size > 0) return;
    const predecessors = new Set<string>();
    for (const host of hosts) {
      for (const { crawl = "", belief } of table!.pagesOf(host)) {
        const isCandidate = crawl !== crawlName && DEFAULT_NAME.test(crawl) && !predecessors.has(crawl);
        if (isCandidate && await this.#wasMet(host, belief.key)) predecessors.add(crawl);
      }
    }
    for (const crawl of predecessors) table!.takeOver(crawl);
  }

  async #wasMet(host: string, key: string): Promise<boolean> {
    const { store } = this.queue;
    return store.hosts.has(host) && (await this.queue.lookUp(host, key))?.pass === store.host(host).record.pass;
  }

  /** Several crawls may share a table. Another's page is read in only if this pass has met it. */
  async #isOurs(host: string, { crawl, belief }: TablePage): Promise<boolean> {
    if (crawl === this.options.crawlName) return true;
    if (crawl === undefined && this.queue.store.hosts.has(host)) return true;
    return await this.#wasMet(host, belief.key);
  }

  async #adopt(host: string): Promise<void> {
    const { table, isReplay, spider, spiderVersion } = this.options;
    const believed = await this.history.pagesOf(host);
    const pages = new Map(believed.values().map((page) => [page.key, page]));
    for (const [key, page] of pages) {
      const hasOtherItems = table !== undefined || page.reading?.spider !== spiderVersion;
      if (isReplay && hasOtherItems) pages.set(key, { ...page, items: undefined });
    }
    for (const tablePage of table?.pagesOf(host) ?? []) {
      const known = pages.get(tablePage.belief.key);
      if (known ? !isLive(known) : !await this.#isOurs(host, tablePage)) continue;
      const page = known ?? tablePage.belief;
      const rows = table!.rowsOf(page.key);
      pages.set(page.key, spider ? await this.#withItems(host, page, rows) : await this.#withRow(host, page, rows));
    }
    if (pages.size === 0) return;
    await this.#writes.finish();
    const { store } = this.queue;
    const ledger: Ledger = {
      pass: 0,
      linkedRequests: pages.size,
      ...this.history.ledgers.get(host),
      comparedAt: Date.now(),
      parts: await this.history.storePages(host, new PageBeliefs(pages.values())),
      lacksValues: undefined,
    };
    await store.change([], (transaction) => transaction.setRecord(ledgerKey(store.name, host), ledger));
    this.history.ledgers.set(host, ledger);
  }

  async #withRow(host: string, page: PageBelief, [row]: { values: Item }[]): Promise<PageBelief> {
    if (!row || page.reading?.payload) return page;
    const payload = await this.#storeRows(host, packRows([row.values], { ...row.values, outcome: "fetched" }, "row"));
    return { ...page, reading: { ...readingOf(row.values), ...page.reading, payload } };
  }

  async #withItems(host: string, page: PageBelief, rows: { key: string; values: Item }[]): Promise<PageBelief> {
    const believed = new Map((await this.history.itemsOf(host, page)).map((item) => [item.key, item]));
    const wanted = rows.filter(({ key }) =>
      !believed.has(key) || believed.get(key)!.fields === undefined && isLive(believed.get(key))
    );
    if (wanted.length === 0) return page;
    const payload = await this.#storeRows(
      host,
      packRows(wanted.map(({ values }) => values), { outcome: "fetched" }, "item"),
    );
    for (const [index, { key, values }] of wanted.entries()) {
      const fields = digestFields(contentOf(values, "item"));
      believed.set(key, { key, keyedBy: this.#keyedBy(key, values), fields, payload, index, stamp: readingOf(values) });
    }
    const { id, written } = this.history.storeItems(host, [...believed.values()]);
    await this.#writes.add(written!);
    const reading = { ...readingOf(wanted[0].values), items: rows.length, ...page.reading };
    return { ...page, reading, items: id, hasLiveItems: true, wasList: page.wasList ?? (rows.length > 1 || undefined) };
  }

  #keyedBy(key: string, values: Item): ItemBelief["keyedBy"] {
    const itemKey = this.options.spider!.key;
    if (itemKey !== undefined && keyOf(values, itemKey) === key) return undefined;
    if (/#failure-\d+$/.test(key)) return "failure";
    return /#\d+$/.test(key) ? "place" : undefined;
  }

  /** Their id differs from that of the same rows as a page gave them, which may have a retention. */
  async #storeRows(host: string, text: string): Promise<string> {
    const id = idOfText(`${text}\nfrom a table`);
    await this.#writes.add(this.history.payloads.write(host, id, text));
    return id;
  }
}
