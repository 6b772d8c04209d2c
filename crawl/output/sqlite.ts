/** An SQLite output: the latest of each row in `pages` or `items`, and each earlier version in `history`. */
import { DatabaseSync, type SQLInputValue, type StatementSync } from "node:sqlite";
import type { Item, Page } from "../extract/page.ts";
import { keyOf } from "../extract/pipeline.ts";
import { PROVENANCE_FIELDS } from "../extract/provenance.ts";
import type { Spider } from "../extract/spider.ts";
import { urlKey } from "../discovery/url_key.ts";
import { type Output, outputError } from "./output.ts";

/** Fields that say how a row was got, not what it holds. A change in them alone is no new version. */
const CIRCUMSTANCES = [...PROVENANCE_FIELDS, "outcome", "depth", "policy_version", "use_case", "spider_version"];
/** SQLite allows 2,000 columns. Fields past this many go into `_more`, as JSON. */
const MOST_COLUMNS = 500;

const quote = (name: string): string => `"${name.replaceAll('"', '""')}"`;

function sqlValue(value: unknown): SQLInputValue {
  if (value === undefined || value === null) return null;
  if (typeof value === "boolean" || Number.isSafeInteger(value)) return BigInt(value as number);
  return typeof value === "object" ? JSON.stringify(value) : value as string | number;
}

/** Each page is one transaction, and writing it again changes nothing. So workers may share a file. */
export class SqliteOutput implements Output {
  readonly #db: DatabaseSync;
  readonly #table: string;
  readonly #statements = new Map<string, StatementSync>();
  /** By lower-case name, since SQLite takes no notice of case. */
  #columns = new Map<string, string>();

  constructor(readonly file: string, readonly spider?: Spider) {
    this.#table = spider ? "items" : "pages";
    this.#db = new DatabaseSync(file);
    try {
      this.#db.exec(`
        PRAGMA busy_timeout = 30000; PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL;
        CREATE TABLE IF NOT EXISTS ${this.#table} (_key TEXT PRIMARY KEY, _page TEXT, source_url TEXT, gone INTEGER DEFAULT 0, _more TEXT);
        CREATE INDEX IF NOT EXISTS ${this.#table}_by_page ON ${this.#table} (_page);
        CREATE TABLE IF NOT EXISTS history (_key TEXT, fetched_at TEXT, source_url TEXT, content_hash TEXT, item TEXT);
        CREATE INDEX IF NOT EXISTS history_by_key ON history (_key);
        SELECT _key FROM ${this.#table} LIMIT 0`);
    } catch (error) {
      this.#db.close();
      throw error;
    }
  }

  write(page: Page): undefined {
    try {
      this.#db.exec("BEGIN IMMEDIATE");
      const [{ gone, outcome }, pageKey] = [page.row, urlKey(page.url)];
      // What the page no longer gives is marked, not deleted. Its items of today lose the mark again below.
      if (gone || this.spider && page.ok && page.changed) {
        this.#run(`UPDATE ${this.#table} SET gone = 1 WHERE _page = ?`, pageKey);
      }
      const items = outcome === "gone" || gone && this.spider ? [] : page.items;
      for (const [i, item] of items.entries()) {
        const key = this.spider?.key && keyOf(item, this.spider.key) || (this.spider ? `${pageKey}#${i}` : pageKey);
        this.#upsert(key, pageKey, item);
      }
      this.#db.exec("COMMIT");
    } catch (error) {
      throw outputError(this.file, error);
    }
  }

  close(): void {
    this.#db.close();
  }

  #prepare(sql: string): StatementSync {
    if (this.#statements.size > 200) this.#statements.clear();
    if (!this.#statements.has(sql)) this.#statements.set(sql, this.#db.prepare(sql));
    return this.#statements.get(sql)!;
  }

  #run(sql: string, ...values: unknown[]): void {
    this.#prepare(sql).run(...values.map(sqlValue));
  }

  /** Whether the field has a column of its own, which is added if there is room and no other spelling has it. */
  #hasColumn(name: string): boolean {
    const lower = name.toLowerCase();
    if (!this.#columns.has(lower)) {
      const rows = this.#db.prepare("SELECT name FROM pragma_table_info(?)").all(this.#table);
      this.#columns = new Map(rows.map((row) => [String(row.name).toLowerCase(), String(row.name)]));
    }
    if (!this.#columns.has(lower) && this.#columns.size < MOST_COLUMNS && /^[^\p{C}]+$/u.test(name)) {
      this.#db.exec(`ALTER TABLE ${this.#table} ADD COLUMN ${quote(name)}`);
      this.#columns.set(lower, name);
    }
    return this.#columns.get(lower) === name && !/^_(key|page|more)$/.test(name);
  }

  #upsert(key: string, pageKey: string, item: Item): void {
    const { true: own = [], false: more } = Object.groupBy(
      Object.entries(item),
      ([name]) => `${this.#hasColumn(name)}`,
    );
    const fields = [["_key", key], ["_page", pageKey], ["_more", more && Object.fromEntries(more)], ...own] as [
      string,
      unknown,
    ][];
    const [names, marks] = [fields.map(([name]) => quote(name)), fields.map(() => "?")];
    this.#run(`REPLACE INTO ${this.#table} (${names}) VALUES (${marks})`, ...fields.map(([, value]) => value));

    const content = this.spider
      ? Object.entries(item).filter(([name]) => !CIRCUMSTANCES.includes(name) || name === "depth")
      : Object.entries(item).filter(([name]) => !CIRCUMSTANCES.includes(name) || /status|hash/.test(name));
    const version = JSON.stringify(Object.fromEntries(content));
    if (
      this.#prepare("SELECT item FROM history WHERE _key = ? ORDER BY rowid DESC LIMIT 1").get(key)?.item === version
    ) return;
    this.#run(
      "INSERT INTO history VALUES (?, ?, ?, ?, ?)",
      key,
      item.fetched_at,
      item.source_url,
      item.content_hash,
      version,
    );
  }
}
