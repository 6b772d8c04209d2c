/**
 * An SQLite output. It shows the last good values of each host: rows that would replace those wait until the host's
 * pass is judged good. It gets every page of every pass, changed or not, so it is right whatever other runs have done.
 */
import { setImmediate } from "node:timers/promises";
import type { KeptRows } from "../../history/doubt.ts";
import type { Sight } from "../../history/sight.ts";
import type { Item } from "../../extract/page.ts";
import { keyOf } from "../../extract/pipeline.ts";
import type { Spider } from "../../extract/spider.ts";
import {
  type GoodPass,
  type HostPass,
  type Output,
  outputError,
  type OutputOptions,
  type OutputPage,
  type SeenSoFar,
} from "../output.ts";
import { Database } from "./database.ts";
import { RowTable } from "./row_table.ts";
import { Sources } from "./sources.ts";
import { type WaitingHost, type WaitingPage, WaitingRoom, type WaitingRow } from "./waiting_room.ts";

/** For a file that has missed a part of the pass. It can't tell a page that has gone from one that it missed. */
const PARTIAL_SIGHT: Sight = { blind: true, hiddenSince: 0, itemsMayHaveMoved: true };

/** Each page is one transaction, and writing it again changes nothing. So workers may share a file. */
export class SqliteOutput implements Output {
  readonly wantsAllItems = true;
  readonly #db: Database;
  readonly #rows: RowTable;
  readonly #sources: Sources;
  readonly #waiting: WaitingRoom;
  readonly spider?: Spider;
  #hasWarned = false;

  constructor(readonly file: string, readonly options: OutputOptions) {
    const { spider, store: { name: crawlName } } = options;
    this.spider = spider;
    this.#db = new Database(file);
    try {
      this.#db.exec("PRAGMA busy_timeout = 30000; PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL");
      this.#rows = new RowTable(this.#db, spider ? "items" : "pages");
      this.#sources = new Sources(this.#db, this.#rows, crawlName);
      this.#waiting = new WaitingRoom(this.#db, `${this.#rows.name} ${crawlName}`);
    } catch (error) {
      this.#db.close();
      throw error;
    }
  }

  write(page: OutputPage): undefined {
    if (page.fate === "reported") return;
    this.#transaction(() => {
      // The sweep in `settle` marks the page's rows, once they have a source.
      if (page.fate === "gone") this.#sources.adopt(page.key, page.hostPass);
      else this.#receive(page);
    });
  }

  keptRows(pass: HostPass, fields: string[]): KeptRows | undefined {
    const hasEarlierRows = this.#waiting.find(pass)?.isFirst === false;
    if (!hasEarlierRows) return undefined;
    return { count: this.#sources.countOf(pass.host), fill: this.spider && this.#rows.fillOf(pass.host, fields) };
  }

  hasMissed(pass: HostPass, { visits, items, isJudgedGood }: SeenSoFar): boolean {
    const waiting = this.#waiting.find(pass);
    if (this.#wasSettledBefore(pass, waiting)) return false;
    if (!waiting && isJudgedGood) return items > 0;
    return (waiting?.visits ?? 0) < visits;
  }

  async settle(passes: GoodPass[]): Promise<void> {
    for (const pass of passes) await this.#settleHost(pass);
  }

  close(): void {
    this.#db.close();
  }

  #transaction(work: () => void): void {
    try {
      this.#db.transaction(work);
    } catch (error) {
      throw outputError(this.file, error);
    }
  }

  #receive(output: OutputPage): void {
    const { key: page, fate, allItems, hostPass } = output;
    const { host } = hostPass;
    let waiting = this.#waiting.find(hostPass);
    if (!waiting) {
      waiting = this.#waiting.begin(hostPass, !this.#rows.hasRowsOf(host));
      if (!waiting.isFirst) this.#warnOfOtherCrawl(hostPass);
    }
    // The cache may be behind the table, as after a night with `no-store`.
    const isOutdated = this.options.isReplay && this.#rows.hasRowsAfter(page, output.page.row.fetched_at);
    this.#waiting.addPage(host, { page, fate: isOutdated ? "reported" : fate });
    if (isOutdated) return;
    for (const [position, item] of allItems.entries()) {
      const row = { page, fate, key: this.#rowKey(item, { page, fate }, position), item };
      if (waiting.isFirst) this.#applyRow(row, hostPass);
      else this.#waiting.addRow(host, row);
    }
  }

  /** A crawl without a name becomes another when one of its flags changes, and few users expect that. */
  #warnOfOtherCrawl({ host, pass }: HostPass): void {
    if (this.#hasWarned || pass > 1 || this.options.isReplay) return;
    const other = this.#sources.otherCrawlOf(host);
    if (!other) return;
    this.#hasWarned = true;
    const effect = "This crawl is new, so it can't tell which of those pages have gone";
    this.options.onNotice(
      `Warning: ${this.file} has rows of ${host} from the crawl ${other}. ${effect}. To go on with that crawl, add: --name ${other}`,
    );
  }

  #rowKey(item: Item, { page, fate }: WaitingPage, position: number): string {
    if (!this.spider) return page;
    const ownKey = this.spider.key && keyOf(item, this.spider.key);
    if (ownKey) return ownKey;
    // What `onFailure` yields must not take the place of what the page gave when it worked.
    const isFailureReport = fate !== "page" && !item.stale;
    return isFailureReport ? `${page}#failure-${position}` : `${page}#${position}`;
  }

  /**
   * Moves a host's waiting rows into the user's table, and marks what has gone. It uses short transactions, so that a
   * large file holds up neither this process nor other workers.
   */
  async #settleHost(pass: GoodPass): Promise<void> {
    const { host } = pass;
    const waiting = this.#waiting.find(pass);
    // The pass is settled already, or it went to other outputs.
    if (!waiting && pass.visits > 0) return;
    const lacksPages = waiting !== undefined && waiting.visits < pass.visits;
    if (lacksPages && !this.#wasSettledBefore(pass, waiting)) this.#warnOfMissedPages(host);
    if (!waiting) this.#transaction(() => this.#waiting.clear(host));
    if (!waiting?.isFirst) this.#transaction(() => this.#sources.adoptReplayed(host));
    let hasOptOuts = false;
    for (const batch of this.#waiting.pages(host)) {
      hasOptOuts ||= batch.some(({ fate }) => fate === "opted-out");
      this.#transaction(() => batch.forEach((page) => this.#applyPage(page, pass, waiting!.isFirst)));
      await setImmediate();
    }
    if (hasOptOuts) await this.#withdrawUnmet(host);
    await this.#applyWaitingRows(pass);
    this.#transaction(() => {
      // Another worker may have settled the host meanwhile.
      if (waiting && !this.#waiting.find(pass)) return;
      const sight = lacksPages ? PARTIAL_SIGHT : pass.sight;
      const goneKeys = this.#sources.sweep(pass, sight, (page) => this.#wasSeen(host, page));
      if (this.options.isReplay) goneKeys.forEach((key) => this.#sources.noteDroppedInReplay(key, host));
      else this.#sources.forgetDroppedInReplay(host);
      if (this.spider && pass.isMeantToBeWhole) this.#markUnconfirmedItems(pass);
      this.#waiting.clear(host);
    });
  }

  /** Once a pass is settled, only its sources show that it came here. Another host's links may then have added pages. */
  #wasSettledBefore(pass: HostPass, waiting: WaitingHost | undefined): boolean {
    return !waiting?.isFirst && this.#sources.hasAnyFrom(pass);
  }

  #warnOfMissedPages(host: string): void {
    const cure = "The next whole pass brings it up to date";
    this.options.onNotice(
      `Warning: some pages of ${host} went to another run's output, and not to ${this.file}. ${cure}`,
    );
  }

  /** What the sweep has left of earlier passes lies behind an obstacle, such as a listing that failed, or went to another output. */
  #markUnconfirmedItems(pass: GoodPass): void {
    for (const key of this.#sources.unconfirmedKeys(pass)) this.#rows.update(key, { stale: true });
  }

  async #applyWaitingRows(pass: GoodPass): Promise<void> {
    for (const batch of this.#waiting.rows(pass.host)) {
      this.#transaction(() => {
        for (const row of batch) {
          // Only the last row of a key is written. Otherwise two pages that differ on an item would add two versions to
          // its history each night.
          if (row.isReplaced) this.#sources.add(row.key, row.page, pass);
          else this.#applyRow(row, pass);
        }
      });
      await setImmediate();
    }
  }

  /** Whoever reads the table may use all of it, so it can't keep a page that opts out. `history` is left as it is. */
  #withdraw(page: string): void {
    this.#rows.deleteRowsOf(page);
    this.#sources.removePage(page);
  }

  /** A page that opts out in robots.txt is not fetched, so the pass never meets the pages it links to. Those may opt out too. */
  async #withdrawUnmet(host: string): Promise<void> {
    for (const { page, url } of this.#rows.pagesOf(host)) {
      const wasMet = this.#waiting.fateOf(host, page) !== undefined;
      if (!wasMet && URL.canParse(url) && await this.options.isOptedOut(url)) {
        this.#transaction(() => this.#withdraw(page));
      }
    }
  }

  #wasSeen(host: string, page: string): boolean {
    const fate = this.#waiting.fateOf(host, page);
    return fate === "page" || fate === "missing";
  }

  #applyPage({ page, fate }: WaitingPage, hostPass: HostPass, isFirst: boolean): void {
    if (isFirst) return;
    if (fate === "opted-out") return this.#withdraw(page);
    this.#sources.adopt(page, hostPass);
    if (fate !== "unseen" || !this.spider) return;
    for (const key of this.#rows.liveKeysOf(page)) this.#rows.update(key, { stale: true });
  }

  /** Whether a real pass has found the item gone since its page was cached. */
  #hasSiteRemoved(key: string, item: Item): boolean {
    return this.#rows.hasGoneSince(key, item) && !this.#sources.wasDroppedInReplay(key);
  }

  #applyRow(row: WaitingRow, hostPass: HostPass): void {
    const { key, page, fate, item } = row;
    if (this.options.isReplay && this.#hasSiteRemoved(key, item)) return;
    if (fate !== "page" && !this.spider) return this.#applyRowOfNoPage(row, hostPass);
    // A stale copy may be older than the row, or be what a site served in a pass that was not believed.
    if (fate !== "page" && item.stale && this.#rows.isGone(key) !== undefined) return;
    this.#rows.put(key, page, item);
    this.#sources.add(key, page, hostPass);
  }

  /** For the table `pages`: the row of a 404, of an error, or of a stale copy. */
  #applyRowOfNoPage({ key, page, fate, item }: WaitingRow, hostPass: HostPass): void {
    const wasGone = this.#rows.isGone(key) === true;
    const wasPage = this.#sources.hasAny(key);
    if (fate === "missing") {
      this.#rows.put(key, page, wasPage || wasGone ? { ...item, gone: true } : item);
      this.#sources.remove(key, page);
    } else if (wasPage) {
      // An error says nothing about the content, so the row keeps that and is marked as a stale copy would be.
      const { reason = "http-error", message = `The site answered ${item.http_status}` } = item;
      this.#rows.update(key, { outcome: "stale", changed: false, reason, message });
    } else if (!wasGone) {
      this.#rows.put(key, page, item);
      if (item.outcome === "stale") this.#sources.add(key, page, hostPass);
    }
  }
}
