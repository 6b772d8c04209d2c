/**
 * An SQLite output: the latest of each row in `pages`, or in `items` with a spider, and every version in `history`.
 *
 * Each field gets a column. The table's own columns are `_key`, which says when two items are the same row; `_page`,
 * the key of the URL that gave the row; and `_more`, a JSON object of the fields that could get no column.
 */
import { DatabaseSync, type SQLInputValue, type StatementSync } from "node:sqlite";
import { urlKey } from "../discovery/url_key.ts";
import type { Item, Page } from "../extract/page.ts";
import { keyOf } from "../extract/pipeline.ts";
import { PROVENANCE_FIELDS } from "../extract/provenance.ts";
import type { Spider } from "../extract/spider.ts";
import { type Output, outputError } from "./output.ts";

/** Fields that say how a row was got, not what it holds. A change in them alone is no new version in `history`. */
const CIRCUMSTANCES = new Set([
  ...PROVENANCE_FIELDS,
  "outcome",
  "depth",
  "policy_version",
  "use_case",
  "spider_version",
]);
/** The exceptions: a page's status and hash are what it holds, and an item's `depth` can only be the spider's own field. */
const CONTENT_AFTER_ALL = { pages: ["http_status", "content_hash"], items: ["depth"] };
const OWN_COLUMNS = ["_key", "_page", "_more"];
/** SQLite allows 2,000 columns. Fields past this many go into `_more`. */
const MOST_COLUMNS = 500;
/** Each mix of fields needs a statement of its own. */
const MOST_STATEMENTS = 200;
const PRINTABLE_NAME = /^[^\p{C}]+$/u;

function quote(name: string): string {
  return `"${name.replaceAll('"', '""')}"`;
}

function sqlValue(value: unknown): SQLInputValue {
  if (value === undefined || value === null) return null;
  // A JavaScript number would be stored as REAL. A BigInt is stored as INTEGER.
  if (typeof value === "boolean" || Number.isSafeInteger(value)) return BigInt(value as number | boolean);
  if (typeof value === "object") return JSON.stringify(value);
  return value as string | number;
}

/** Each page is one transaction, and writing it again changes nothing. So workers may share a file. */
export class SqliteOutput implements Output {
  readonly #db: DatabaseSync;
  readonly #table: "pages" | "items";
  readonly #statements = new Map<string, StatementSync>();
  /** The table's column names, by their lower case, since SQLite takes no notice of case. */
  #columns = new Map<string, string>();

  constructor(readonly file: string, readonly spider?: Spider) {
    this.#table = spider ? "items" : "pages";
    this.#db = new DatabaseSync(file);
    try {
      this.#createTables();
    } catch (error) {
      this.#db.close();
      throw error;
    }
  }

  write(page: Page): undefined {
    try {
      this.#db.exec("BEGIN IMMEDIATE");
      this.#writePage(page);
      this.#db.exec("COMMIT");
    } catch (error) {
      throw outputError(this.file, error);
    }
  }

  close(): void {
    this.#db.close();
  }

  #createTables(): void {
    const table = this.#table;
    this.#db.exec(`
      PRAGMA busy_timeout = 30000;
      PRAGMA journal_mode = WAL;
      PRAGMA synchronous = NORMAL;
      CREATE TABLE IF NOT EXISTS ${table} (_key TEXT PRIMARY KEY, _page TEXT, source_url TEXT, gone INTEGER DEFAULT 0, _more TEXT);
      CREATE INDEX IF NOT EXISTS ${table}_by_page ON ${table} (_page);
      CREATE TABLE IF NOT EXISTS history (_key TEXT, fetched_at TEXT, source_url TEXT, content_hash TEXT, item TEXT);
      CREATE INDEX IF NOT EXISTS history_by_key ON history (_key);
    `);
    // This fails if the file has another program's table of the same name, which is better known before the crawl.
    this.#db.exec(`SELECT _key FROM ${table} LIMIT 0`);
  }

  #writePage(page: Page): void {
    const { gone, outcome } = page.row;
    const pageKey = urlKey(page.url);
    // What the page no longer gives is marked, not deleted. So mark all its rows; those written below lose the mark.
    const mayHaveLostItems = this.spider && page.ok && page.changed;
    if (gone || mayHaveLostItems) this.#run(`UPDATE ${this.#table} SET gone = 1 WHERE _page = ?`, [pageKey]);
    // The marked rows keep their last values. Only a page's own row, with a 404 or 410 to show, is still written.
    if (outcome === "gone" || (gone && this.spider)) return;

    for (const [position, item] of page.items.entries()) {
      const key = this.#rowKey(item, pageKey, position);
      this.#replaceRow(key, pageKey, item);
      this.#addToHistory(key, item);
    }
  }

  #rowKey(item: Item, pageKey: string, position: number): string {
    if (!this.spider) return pageKey;
    const ownKey = this.spider.key && keyOf(item, this.spider.key);
    return ownKey || `${pageKey}#${position}`;
  }

  #replaceRow(key: string, pageKey: string, item: Item): void {
    const columns: string[] = [];
    const values: unknown[] = [];
    const withoutColumn = new Map<string, unknown>();
    for (const [name, value] of Object.entries(item)) {
      this.#addColumnIfPossible(name);
      if (this.#hasColumnFor(name)) {
        columns.push(name);
        values.push(value);
      } else {
        withoutColumn.set(name, value);
      }
    }
    const more = withoutColumn.size > 0 ? Object.fromEntries(withoutColumn) : undefined;
    const names = [...OWN_COLUMNS, ...columns].map(quote);
    const placeholders = names.map(() => "?");
    const sql = `REPLACE INTO ${this.#table} (${names.join()}) VALUES (${placeholders.join()})`;
    this.#run(sql, [key, pageKey, more, ...values]);
  }

  /** Adds a version of the item, unless its content is that of its last version. */
  #addToHistory(key: string, item: Item): void {
    const exceptions = CONTENT_AFTER_ALL[this.#table];
    const fields = Object.entries(item).filter(([name]) => !CIRCUMSTANCES.has(name) || exceptions.includes(name));
    const content = JSON.stringify(Object.fromEntries(fields));
    const latest = this.#prepare("SELECT item FROM history WHERE _key = ? ORDER BY rowid DESC LIMIT 1").get(key);
    if (latest?.item === content) return;
    const values = [key, item.fetched_at, item.source_url, item.content_hash, content];
    this.#run("INSERT INTO history VALUES (?, ?, ?, ?, ?)", values);
  }

  /** Gives a field a column if there is room, and no column has its name in any case. */
  #addColumnIfPossible(name: string): void {
    const lowerCase = name.toLowerCase();
    if (this.#columns.has(lowerCase)) return;
    // Another worker may have added it.
    this.#readColumns();
    if (this.#columns.has(lowerCase)) return;
    if (this.#columns.size >= MOST_COLUMNS || !PRINTABLE_NAME.test(name)) return;
    this.#db.exec(`ALTER TABLE ${this.#table} ADD COLUMN ${quote(name)}`);
    this.#columns.set(lowerCase, name);
  }

  /** The spelling must be exact, or the fields `Price` and `price` would overwrite each other. */
  #hasColumnFor(name: string): boolean {
    return this.#columns.get(name.toLowerCase()) === name && !OWN_COLUMNS.includes(name);
  }

  #readColumns(): void {
    const rows = this.#db.prepare("SELECT name FROM pragma_table_info(?)").all(this.#table);
    const names = rows.map((row) => String(row.name));
    this.#columns = new Map(names.map((name) => [name.toLowerCase(), name]));
  }

  #prepare(sql: string): StatementSync {
    if (this.#statements.size > MOST_STATEMENTS) this.#statements.clear();
    if (!this.#statements.has(sql)) this.#statements.set(sql, this.#db.prepare(sql));
    return this.#statements.get(sql)!;
  }

  #run(sql: string, values: unknown[]): void {
    this.#prepare(sql).run(...values.map(sqlValue));
  }
}
