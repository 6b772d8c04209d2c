/**
 * An SQLite output. It is set from the crawl's beliefs, and not from what happens in a pass. So doing it twice changes
 * nothing, workers may share a file, and a file that has missed a night catches up.
 */
import { setImmediate } from "node:timers/promises";
import type { Item } from "../../extract/page.ts";
import { isLive, type PageBelief } from "../../history/belief.ts";
import type { History } from "../../history/history.ts";
import type { PageBeliefs } from "../../history/page_beliefs.ts";
import {
  hasMarks,
  isChangedPage,
  type RowMarks,
  RowReader,
  type Showing,
  type ShownRow,
  stampFields,
} from "../../history/rows.ts";
import type { Reading } from "../../history/visit.ts";
import { type FirstRows, outputError, type OutputOptions, type Table, type TablePage } from "../output.ts";
import { Database } from "./database.ts";
import { type RowRef, RowTable } from "./row_table.ts";
import { schemaOf, shownTableOf } from "./schema.ts";

/** How the file shows a page. See schema.ts. */
interface Shown {
  page: string;
  crawl: string | null;
  shown_as: string | null;
  belief: string | null;
  is_first: number | null;
}

/** A page to bring up to date. `rows` are present if the file shows it otherwise than it is believed. */
interface PageUpdate {
  page: PageBelief;
  shown?: Shown;
  rows?: ShownRow[];
}

/** Short transactions hold up neither this process nor other workers. */
const PAGES_PER_TRANSACTION = 200;
const NO_MARKS: RowMarks = { isGone: false, isUnlisted: false };
const NOT_KNOWN: RowMarks = { ...NO_MARKS, staleReason: "out-of-scope", message: "The crawl no longer gives this row" };
const NOT_STORED = { staleReason: "not-cached", message: "Its latest values were not stored" } as const;

/** The parts of a reading that differ each night, or that name what the state has stored. */
const OF_ONE_STATE: Partial<Reading> = {
  fetchedAt: undefined,
  outcome: undefined,
  items: undefined,
  digests: undefined,
  payload: undefined,
  expires: undefined,
  recipe: undefined,
  readsAsBefore: undefined,
};

/** What is needed to compare with the page again if the state is lost. It leaves out what differs each night. */
function lastingPartOf({ key, url, route, kind, to, wasList, reading, goneAt }: PageBelief): string | null {
  if (goneAt !== undefined) return null;
  const lasting = reading && { ...reading, ...OF_ONE_STATE };
  return JSON.stringify({ key, url, route, kind, to, wasList, reading: lasting });
}

export class SqliteTable implements Table {
  readonly #db: Database;
  readonly #rows: RowTable;
  readonly #shownTable: string;
  /** By host: whether no comparison has written it to the file yet. */
  readonly #isFirstPass = new Map<string, boolean>();
  /** The pages that only a first pass had written when `show` began. */
  #firstPages = new Set<string>();

  constructor(readonly file: string, readonly options: OutputOptions) {
    const name = options.spiderVersion === undefined ? "pages" : "items";
    this.#shownTable = shownTableOf(name);
    this.#db = new Database(file);
    this.#rows = new RowTable(this.#db, name, options.keyScope);
    try {
      this.#db.exec("PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL");
      this.#db.transaction(() => {
        this.#db.exec(schemaOf(name));
        // This fails if the file has another program's table of the same name, which is better known before the crawl.
        this.#db.exec(`SELECT _key FROM ${name} LIMIT 0`);
        this.#rows.addMarkColumns();
      });
    } catch (error) {
      this.#db.close();
      throw error;
    }
  }

  showFirst({ host, page, shownAs, rows }: FirstRows): void {
    if (!this.#isFirstPass.has(host)) {
      const sql = `SELECT 1 FROM ${this.#shownTable} WHERE host = ? AND is_first IS NULL LIMIT 1`;
      this.#isFirstPass.set(host, this.#db.get(sql, host) === undefined);
    }
    if (!this.#isFirstPass.get(host)) return;
    this.#transaction(() => {
      let isWhole = true;
      const keys = new Set<string>();
      for (const { key, values } of rows) {
        // Which of several pages wins a key is for the comparison to say.
        const isTaken = keys.has(key) || (this.#rows.pageOf({ host, page, key }) ?? page) !== page;
        keys.add(key);
        if (isTaken) isWhole = false;
        else this.#rows.put({ host, page, key }, values);
      }
      this.#setShown(host, page, { shown_as: isWhole ? shownAs : null, belief: null, is_first: 1 });
    });
  }

  async show(history: History, hosts: string[], showing: Showing): Promise<void> {
    const sql = `SELECT page FROM ${this.#shownTable} WHERE is_first = 1`;
    this.#firstPages = new Set(this.#db.all<Shown>(sql).map(({ page }) => page));
    let batch: { host: string; update: PageUpdate }[] = [];
    const flush = async (): Promise<void> => {
      await Promise.all(
        batch.map(({ host, update }) => this.#readRowsIfNeeded(update, new RowReader(history, host, showing))),
      );
      this.#transaction(() => batch.forEach(({ host, update }) => this.#showPage(host, update, showing)));
      batch = [];
      await setImmediate();
    };
    for (const host of hosts) {
      for (const page of (await history.pagesOf(host)).values()) {
        const shown = this.#db.get<Shown>(`SELECT * FROM ${this.#shownTable} WHERE page = ?`, page.key);
        if (this.#mayShow(page, shown)) batch.push({ host, update: { page, shown } });
        if (batch.length === PAGES_PER_TRANSACTION) await flush();
      }
    }
    await flush();
    if (this.options.isReplay) return;
    for (const host of hosts) this.#markUnknownPages(host, await history.pagesOf(host));
  }

  hosts(): string[] {
    const sql = `SELECT DISTINCT host FROM ${this.#shownTable}`;
    return this.#db.all<{ host: string }>(sql).map(({ host }) => host);
  }

  *pagesOf(host: string): Generator<TablePage> {
    for (const { crawl, belief } of this.#shownOf(host)) {
      if (belief) yield { crawl: crawl ?? undefined, belief: JSON.parse(belief) };
    }
  }

  rowsOf(page: string): { key: string; values: Item }[] {
    return this.#rows.liveRowsOf(page);
  }

  takeOver(crawl: string): void {
    this.#db.run(`UPDATE ${this.#shownTable} SET crawl = ? WHERE crawl = ?`, this.options.crawlName, crawl);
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

  *#shownOf(host: string): Generator<Shown> {
    const sql = `SELECT * FROM ${this.#shownTable} WHERE host = ? AND page > ? ORDER BY page LIMIT 1000`;
    for (let batch = this.#db.all<Shown>(sql, host, ""); batch.length > 0;) {
      yield* batch;
      batch = this.#db.all<Shown>(sql, host, batch.at(-1)!.page);
    }
  }

  #setShown(host: string, page: string, { shown_as, belief, is_first }: Omit<Shown, "page" | "crawl">): void {
    const sql = `REPLACE INTO ${this.#shownTable} VALUES (?, ?, ?, ?, ?, ?)`;
    this.#db.run(sql, page, host, this.options.crawlName, shown_as, belief, is_first);
  }

  /** Several crawls may share a file. One that hasn't just seen a page leaves it as the other has shown it. */
  #mayShow(page: PageBelief, shown: Shown | undefined): boolean {
    const wasVisited = (page.visitedAt ?? 0) >= this.options.passStartedAt;
    if (this.options.isReplay) return wasVisited;
    const isOwn = !shown?.crawl || shown.crawl === this.options.crawlName;
    return isOwn || wasVisited && page.askedAt === undefined;
  }

  async #readRowsIfNeeded(update: PageUpdate, reader: RowReader): Promise<void> {
    const { page, shown } = update;
    const isUpToDate = shown ? shown.shown_as === (page.shownAs ?? "") : page.shownAs === undefined;
    if (!isUpToDate) update.rows = await reader.rowsOf(page);
  }

  #showPage(host: string, { page, shown, rows }: PageUpdate, showing: Showing): void {
    const isStamped = page.shownAs !== undefined && isLive(page) && !page.staleReason && page.reading !== undefined;
    let isWhole = true;
    if (page.kind === "withheld") {
      // Whoever reads the table may use all of it, so it can't keep a page that opts out. `history` is left as it is.
      this.#rows.deleteRowsOf(page.key);
    } else if (rows) {
      isWhole = this.#replaceRows(host, page.key, rows);
    } else if (isStamped) {
      const isChanged = isChangedPage(page, showing);
      const stamp = stampFields(page.reading!, isChanged, showing.kind);
      this.#rows.restamp(page.key, stamp, isChanged && showing.compare === "items");
    }
    const next = { shown_as: isWhole ? page.shownAs ?? "" : null, belief: lastingPartOf(page), is_first: null };
    const isSame = shown?.crawl === this.options.crawlName && !shown.is_first && shown.belief === next.belief;
    if (!isSame || shown.shown_as !== next.shown_as) this.#setShown(host, page.key, next);
  }

  /** Returns `false` if the values of a current row were not stored. */
  #replaceRows(host: string, page: string, rows: ShownRow[]): boolean {
    const leftOver = new Set(this.#rows.liveKeysOf(page));
    let isWhole = true;
    for (const row of rows) {
      const ref = { host, page, key: row.key };
      const isMoved = !leftOver.delete(row.key);
      if (isMoved && row.values) this.#takeBackFirstVersions(ref);
      const values = this.#keepsOwnValues(ref, row) ? undefined : row.values;
      if (values) this.#rows.put(ref, row.isGone && this.#rows.name === "pages" ? { ...values, gone: true } : values);
      const lacksValues = !row.values && !row.isGone && !row.staleReason;
      if (lacksValues) isWhole = false;
      if (!values || hasMarks(row)) this.#rows.mark(ref, lacksValues ? { ...row, ...NOT_STORED } : row);
    }
    // A row that has moved to another page is replaced when that page has its turn, and then loses this mark.
    for (const key of leftOver) this.#rows.mark({ host, page, key }, NOT_KNOWN);
    return isWhole;
  }

  /** A gone item keeps what the file has. So does a stale one that was last read by another spider, as in a trial. */
  #keepsOwnValues(ref: RowRef, { isGone, staleReason, values }: ShownRow): boolean {
    if (this.#rows.name === "pages") return false;
    const isOfOtherSpider = staleReason !== undefined && values?.spider_version !== this.options.spiderVersion;
    return (isGone || isOfOtherSpider) && this.#rows.has(ref);
  }

  /** A first pass may have shown another page's item under this key, only because that page came first. */
  #takeBackFirstVersions(ref: RowRef): void {
    const page = this.#rows.pageOf(ref);
    if (page !== undefined && this.#firstPages.has(page)) this.#rows.deleteVersionsOf(ref);
  }

  /** A page that the crawl has forgotten keeps its rows, which nothing confirms any more. */
  #markUnknownPages(host: string, known: PageBeliefs): void {
    const sql = `SELECT page FROM ${this.#shownTable} WHERE host = ? AND crawl = ?`;
    const unknown = this.#db.all<Shown>(sql, host, this.options.crawlName).filter(({ page }) => !known.has(page));
    if (unknown.length === 0) return;
    this.#transaction(() => {
      for (const { page } of unknown) {
        for (const key of this.#rows.liveKeysOf(page)) this.#rows.mark({ host, page, key }, NOT_KNOWN);
        this.#db.run(`DELETE FROM ${this.#shownTable} WHERE page = ?`, page);
      }
    });
  }
}
