/**
 * The tables that the user reads: the latest of each row in `pages` or `items`, and every version in `history`.
 *
 * Each field gets a column. The table's own columns are `_key`, which says when two items are the same row; `_page`,
 * the key of the URL that gave the row; and `_more`, a JSON object of the fields that could get no column.
 */
import type { Item } from "../../extract/page.ts";
import { contentOf } from "../../extract/provenance.ts";
import type { Database } from "./database.ts";

/** `items` is for a crawl with a spider. */
export type TableName = "pages" | "items";

const OWN_COLUMNS = ["_key", "_page", "_more"];
/** SQLite allows 2,000 columns. Fields past this many go into `_more`. */
const MOST_COLUMNS = 500;
const FEWEST_TELLING_ROWS = 5;
const PRINTABLE_NAME = /^[^\p{C}]+$/u;

function quote(name: string): string {
  return `"${name.replaceAll('"', '""')}"`;
}

/** Where the keys of a host's pages lie. A page's key begins with its URL, and "0" is the character after "/". */
function keyRangesOf(host: string): { from: string; to: string }[] {
  return ["http", "https"].map((scheme) => ({ from: `${scheme}://${host}/`, to: `${scheme}://${host}0` }));
}

export class RowTable {
  /** The table's column names, by their lower case, since SQLite takes no notice of case. */
  #columns = new Map<string, string>();

  constructor(readonly db: Database, readonly name: TableName) {
    db.exec(`
      CREATE TABLE IF NOT EXISTS ${name} (_key TEXT PRIMARY KEY, _page TEXT, source_url TEXT, gone INTEGER DEFAULT 0, _more TEXT);
      CREATE INDEX IF NOT EXISTS ${name}_by_page ON ${name} (_page);
      CREATE TABLE IF NOT EXISTS history (_key TEXT, fetched_at TEXT, source_url TEXT, content_hash TEXT, item TEXT);
      CREATE INDEX IF NOT EXISTS history_by_key ON history (_key);
    `);
    // This fails if the file has another program's table of the same name, which is better known before the crawl.
    db.exec(`SELECT _key FROM ${name} LIMIT 0`);
  }

  /** Whether the row is marked gone, or `undefined` if there is no such row. */
  isGone(key: string): boolean | undefined {
    const row = this.db.get<{ gone: number }>(`SELECT gone FROM ${this.name} WHERE _key = ?`, key);
    return row && row.gone === 1;
  }

  /** Whether a page has rows from a later copy of it than the one that was fetched at this time. */
  hasRowsAfter(pageKey: string, fetchedAt: string): boolean {
    const rows = this.db.all<Item>(`SELECT * FROM ${this.name} WHERE _page = ?`, pageKey);
    return rows.some((row) => String(row.fetched_at ?? "") > fetchedAt);
  }

  /** Whether the row has gone, and came from a copy that is no older than the one that `item` comes from. */
  hasGoneSince(key: string, item: Item): boolean {
    const row = this.db.get<Item>(`SELECT * FROM ${this.name} WHERE _key = ? AND gone = 1`, key);
    return row !== undefined && String(row.fetched_at ?? "") >= String(item.fetched_at);
  }

  /** The keys of the rows that a page was the last to give, and that are not gone. */
  liveKeysOf(pageKey: string): string[] {
    const sql = `SELECT _key AS key FROM ${this.name} WHERE _page = ? AND gone IS NOT 1`;
    return this.db.all<{ key: string }>(sql, pageKey).map(({ key }) => key);
  }

  /** Whether a row holds content. In `pages`, the row of a 404 or of a failure doesn't. */
  hasContent(key: string): boolean {
    if (this.name === "items") return true;
    const row = this.db.get<Item>("SELECT * FROM pages WHERE _key = ?", key);
    return row?.outcome !== "failed" && Number(row?.http_status ?? 200) < 300;
  }

  /** By field: the share of the host's live rows that have a value. It is absent if there are too few to tell. */
  fillOf(host: string, fields: string[]): Record<string, number> | undefined {
    this.#readColumns();
    const columns = fields.filter((field) => field !== "gone" && this.#columns.get(field.toLowerCase()) === field);
    const shares = columns.map((name, i) => `avg(coalesce(trim(${quote(name)}), '') NOT IN ('', '[]')) AS share${i}`);
    const sql = `SELECT ${["count(*) AS count", ...shares].join()} FROM ${this.name}
      WHERE (_page >= ? AND _page < ? OR _page >= ? AND _page < ?) AND gone IS NOT 1`;
    const bounds = keyRangesOf(host).flatMap(({ from, to }) => [from, to]);
    const row = this.db.get<Record<string, number>>(sql, ...bounds)!;
    if (row.count < FEWEST_TELLING_ROWS) return undefined;
    return Object.fromEntries(columns.map((name, i) => [name, row[`share${i}`]]));
  }

  /** Whether any row comes from this host. */
  hasRowsOf(host: string): boolean {
    const sql = `SELECT 1 FROM ${this.name} WHERE _page >= ? AND _page < ? LIMIT 1`;
    return keyRangesOf(host).some(({ from, to }) => this.db.get(sql, from, to));
  }

  /** The key and the URL of each page of this host that has a row. */
  pagesOf(host: string): { page: string; url: string }[] {
    const sql =
      `SELECT _page AS page, source_url AS url FROM ${this.name} WHERE _page >= ? AND _page < ? GROUP BY _page`;
    return keyRangesOf(host).flatMap(({ from, to }) => this.db.all<{ page: string; url: string }>(sql, from, to));
  }

  deleteRowsOf(pageKey: string): void {
    this.db.run(`DELETE FROM ${this.name} WHERE _page = ?`, pageKey);
  }

  /** Adds or replaces a row, and adds a version to `history` if its content is new. */
  put(key: string, pageKey: string, item: Item): void {
    const columns: string[] = [];
    const values: unknown[] = [];
    const withoutColumn = new Map<string, unknown>();
    for (const [field, value] of Object.entries(item)) {
      // The column `gone` is ours, and a spider may have a field of that name.
      const name = field === "gone" && this.name === "items" ? "item_gone" : field;
      if (this.#ensureColumn(name)) {
        columns.push(name);
        values.push(value);
      } else {
        withoutColumn.set(name, value);
      }
    }
    const more = withoutColumn.size > 0 ? Object.fromEntries(withoutColumn) : undefined;
    const names = [...OWN_COLUMNS, ...columns].map(quote);
    const placeholders = names.map(() => "?");
    this.db.run(
      `REPLACE INTO ${this.name} (${names.join()}) VALUES (${placeholders.join()})`,
      key,
      pageKey,
      more,
      ...values,
    );
    this.#addVersion(key, item, contentOf(item, this.name === "items" ? "item" : "row"));
  }

  /** Sets some fields of a row, and makes no new version. */
  update(key: string, fields: Item): void {
    for (const [name, value] of Object.entries(fields)) {
      if (this.#ensureColumn(name)) {
        this.db.run(`UPDATE ${this.name} SET ${quote(name)} = ? WHERE _key = ?`, value, key);
      }
    }
  }

  /** The row keeps its last values. The removal is a version in `history`: those values, with `gone: true`. */
  markGone(key: string): void {
    const row = this.db.get<Item>(`SELECT source_url FROM ${this.name} WHERE _key = ? AND gone IS NOT 1`, key);
    if (!row) return;
    this.db.run(`UPDATE ${this.name} SET gone = 1 WHERE _key = ?`, key);
    const content = { ...JSON.parse(this.#lastVersion(key) ?? "{}"), gone: true };
    this.#addVersion(key, { fetched_at: new Date().toISOString(), source_url: row.source_url }, content);
  }

  #lastVersion(key: string): string | undefined {
    return this.db.get<{ item: string }>("SELECT item FROM history WHERE _key = ? ORDER BY rowid DESC LIMIT 1", key)
      ?.item;
  }

  #addVersion(key: string, { fetched_at, source_url, content_hash }: Item, content: Item): void {
    const json = JSON.stringify(content);
    if (this.#lastVersion(key) === json) return;
    this.db.run("INSERT INTO history VALUES (?, ?, ?, ?, ?)", key, fetched_at, source_url, content_hash, json);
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
    return this.#columns.get(lowerCase) === name && !OWN_COLUMNS.includes(name);
  }

  #readColumns(): void {
    const rows = this.db.all<{ name: string }>("SELECT name FROM pragma_table_info(?)", this.name);
    this.#columns = new Map(rows.map(({ name }) => [name.toLowerCase(), name]));
  }
}
