/** Writes and reads the rows of `pages` or `items`, and their versions in `history`. */
import type { Item } from "../../extract/page.ts";
import { contentOf } from "../../extract/provenance.ts";
import { canonicalJson } from "../../history/digests.ts";
import type { RowMarks } from "../../history/rows.ts";
import { type Database, quote } from "./database.ts";
import { MARK_COLUMNS, OWN_COLUMNS, type TableName } from "./schema.ts";

/** Names a row, and the page that it belongs to. */
export interface RowRef {
  host: string;
  page: string;
  key: string;
}

/** SQLite allows 2,000 columns. Fields past this many go into `_more`. */
const MOST_COLUMNS = 500;
const PRINTABLE_NAME = /^[^\p{C}]+$/u;
const PROVENANCE_COLUMNS = [
  "source_url",
  "domain",
  "fetched_at",
  "http_status",
  "content_hash",
  "changed",
  "spider_version",
];

export class RowTable {
  /** The table's column names, by their lower case, since SQLite takes no notice of case. */
  #columns = new Map<string, string>();
  /** By a list of fields: where their values go. */
  readonly #layouts = new Map<string, { columns: string; hasColumn: boolean[] }>();
  /** The condition for one row, given its key and its host. Where keys don't belong to hosts, the host is not used. */
  readonly #isRow: string;

  constructor(readonly db: Database, readonly name: TableName, readonly keyScope: "host" | "crawl") {
    this.#isRow = name === "items" && keyScope === "host" ? "_key = ? AND domain = ?" : "_key = ? AND ? IS NOT NULL";
  }

  has({ key, host }: RowRef): boolean {
    return this.db.get(`SELECT 1 FROM ${this.name} WHERE ${this.#isRow}`, key, host) !== undefined;
  }

  /** The key of the page that a row belongs to. */
  pageOf({ key, host }: RowRef): string | undefined {
    return this.db.get<{ _page: string }>(`SELECT _page FROM ${this.name} WHERE ${this.#isRow}`, key, host)?._page;
  }

  /** The keys of a page's rows that are not gone. */
  liveKeysOf(page: string): string[] {
    const sql = `SELECT _key FROM ${this.name} WHERE _page = ? AND gone IS NOT 1`;
    return this.db.all<{ _key: string }>(sql, page).map(({ _key }) => _key);
  }

  /** A page's rows that are not gone. A column can't tell `true` from 1, so the values come from `history`. */
  liveRowsOf(page: string): { key: string; values: Item }[] {
    const rows = this.db.all<Item>(`SELECT * FROM ${this.name} WHERE _page = ? AND gone IS NOT 1`, page);
    return rows.map((row) => {
      const key = row._key as string;
      const content = JSON.parse(this.#lastVersion({ key, host: row.domain as string }) ?? "{}");
      const names = this.name === "items"
        ? PROVENANCE_COLUMNS
        : [...PROVENANCE_COLUMNS.slice(0, -1), "outcome", "depth"];
      const provenance = Object.fromEntries(names.map((name) => [name, row[name]]));
      return { key, values: { ...content, ...provenance, gone: undefined } };
    });
  }

  deleteRowsOf(page: string): void {
    this.db.run(`DELETE FROM ${this.name} WHERE _page = ?`, page);
  }

  deleteVersionsOf({ key, host }: RowRef): void {
    this.db.run(`DELETE FROM history WHERE ${this.#isRow}`, key, host);
  }

  /** Adds or replaces a row, and adds a version to `history` if its content is new. The row then has no marks. */
  put(ref: RowRef, item: Item): void {
    const fields = Object.keys(item);
    const { columns, hasColumn } = this.#layoutOf(fields);
    const values = fields.filter((_, i) => hasColumn[i]).map((field) => item[field]);
    const others = fields.filter((_, i) => !hasColumn[i]).map((field) => [this.#columnNameOf(field), item[field]]);
    const more = others.length > 0 ? Object.fromEntries(others) : undefined;
    if (this.keyScope === "crawl") this.db.run(`DELETE FROM ${this.name} WHERE _key = ?`, ref.key);
    const placeholders = `?,?,?${",?".repeat(values.length)}`;
    this.db.run(`REPLACE INTO ${this.name} (${columns}) VALUES (${placeholders})`, ref.key, ref.page, more, ...values);
    this.#addVersion(ref, item, contentOf(item, this.name === "items" ? "item" : "row"));
  }

  /** Sets a row's marks. It keeps its values. A removal is a version in `history`: those values, with `gone: true`. */
  mark(ref: RowRef, { isGone, staleReason, message, isUnlisted, suspect }: RowMarks): void {
    const fields: Item = { _page: ref.page, gone: isGone, unlisted: isUnlisted || null };
    if (this.name === "items") {
      Object.assign(fields, { stale: staleReason ? true : null, stale_reason: staleReason, suspect });
    } else if (staleReason) {
      Object.assign(fields, { outcome: "stale", changed: false, reason: staleReason, message });
    }
    for (const name of Object.keys(fields)) this.#ensureColumn(name);
    const changes = Object.keys(fields).map((name) => `${quote(name)} = ?`).join();
    const sql = `UPDATE ${this.name} SET ${changes} WHERE ${this.#isRow} RETURNING source_url`;
    const row = this.db.get<Item>(sql, ...Object.values(fields), ref.key, ref.host);
    if (!row || !isGone) return;
    const content = { ...JSON.parse(this.#lastVersion(ref) ?? "{}"), gone: true };
    this.#addVersion(ref, { fetched_at: new Date().toISOString(), source_url: row.source_url }, content);
  }

  /** Gives the current rows of a page a new stamp. With `keepsChanged`, each row keeps its own `changed`. */
  restamp(page: string, stamp: Item, keepsChanged: boolean): void {
    if (this.#columns.size === 0) this.#readColumns();
    const names = Object.keys(stamp).filter((name) => this.#columns.has(name) && !(name === "changed" && keepsChanged));
    if (names.length === 0) return;
    const isCurrent = this.name === "items" ? "gone = 0 AND stale IS NULL" : "gone = 0";
    const sql = `UPDATE ${this.name} SET ${names.map((name) => `${name} = ?`).join()} WHERE _page = ? AND ${isCurrent}`;
    this.db.run(sql, ...names.map((name) => stamp[name]), page);
  }

  /** Gives the marks their columns, so that a query can name them before any row is marked. */
  addMarkColumns(): void {
    for (const name of MARK_COLUMNS[this.name]) this.#ensureColumn(name);
  }

  #lastVersion({ key, host }: Omit<RowRef, "page">): string | undefined {
    const sql = `SELECT item FROM history WHERE ${this.#isRow} ORDER BY rowid DESC LIMIT 1`;
    return this.db.get<{ item: string }>(sql, key, host)?.item;
  }

  #addVersion(ref: RowRef, { fetched_at, source_url, content_hash }: Item, content: Item): void {
    const json = JSON.stringify(content);
    const last = this.#lastVersion(ref);
    if (last === json || last !== undefined && canonicalJson(JSON.parse(last)) === canonicalJson(content)) return;
    const sql =
      "INSERT INTO history (_key, domain, fetched_at, source_url, content_hash, item) VALUES (?, ?, ?, ?, ?, ?)";
    this.db.run(sql, ref.key, ref.host, fetched_at, source_url, content_hash, json);
  }

  #columnNameOf(field: string): string {
    // In a page's row, `gone` is ours.
    const isMark = MARK_COLUMNS[this.name].includes(field) && !(this.name === "pages" && field === "gone");
    return isMark ? `item_${field}` : field;
  }

  #layoutOf(fields: string[]): { columns: string; hasColumn: boolean[] } {
    const id = JSON.stringify(fields);
    if (!this.#layouts.has(id)) {
      if (this.#layouts.size > MOST_COLUMNS) this.#layouts.clear();
      const names = fields.map((field) => this.#columnNameOf(field));
      const hasColumn = names.map((name, i) => {
        return this.#ensureColumn(name) && !OWN_COLUMNS.includes(name) && names.indexOf(name) === i;
      });
      const columns = [...OWN_COLUMNS, ...names.filter((_, i) => hasColumn[i])].map(quote).join();
      this.#layouts.set(id, { columns, hasColumn });
    }
    return this.#layouts.get(id)!;
  }

  /** Gives a field a column if there is room and no column has its name in any case. Returns whether it has one. */
  #ensureColumn(name: string): boolean {
    const lowerCase = name.toLowerCase();
    // Another worker may have added it.
    if (!this.#columns.has(lowerCase)) this.#readColumns();
    const mayAdd = !this.#columns.has(lowerCase) && this.#columns.size < MOST_COLUMNS && PRINTABLE_NAME.test(name);
    if (mayAdd) {
      this.db.exec(`ALTER TABLE ${this.name} ADD COLUMN ${quote(name)}`);
      this.#columns.set(lowerCase, name);
    }
    // The spelling must be exact, or the fields `Price` and `price` would overwrite each other.
    return this.#columns.get(lowerCase) === name;
  }

  #readColumns(): void {
    this.#columns = new Map(this.db.columnsOf(this.name).map((name) => [name.toLowerCase(), name]));
  }
}
