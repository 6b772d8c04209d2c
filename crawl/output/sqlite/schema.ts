/**
 * The tables of an SQLite output. The user reads the latest of each row in `pages` or `items`, and every version in
 * `history`. Each field gets a column. Our own columns are `_key`, which says when two items of a host are the same row;
 * `_page`, the key of the URL that gave the row; and `_more`, a JSON object of the fields that could get no column.
 */

/** `items` is for a crawl with a spider. */
export type TableName = "pages" | "items";

export const OWN_COLUMNS = ["_key", "_page", "_more"];

/** The columns for a row's marks. A field of the user's with such a name goes into `item_NAME`. */
export const MARK_COLUMNS: Record<TableName, string[]> = {
  pages: ["gone", "unlisted"],
  items: ["gone", "stale", "stale_reason", "unlisted", "suspect"],
};

/** The name of the table that says how each page is shown. */
export function shownTableOf(name: TableName): string {
  return `_${name}_shown`;
}

/** The columns that a table begins with. */
export function firstColumnsOf(name: TableName): string[] {
  return ["_key TEXT", "_page TEXT", "source_url TEXT", "gone INTEGER DEFAULT 0", "_more TEXT"]
    .concat(name === "items" ? ["domain TEXT"] : []);
}

export function primaryKeyOf(name: TableName): string {
  return name === "items" ? "PRIMARY KEY (_key, domain)" : "PRIMARY KEY (_key)";
}

/**
 * In the table of how pages are shown: `shown_as` and `belief` are from the page's belief. `is_first` marks a page that
 * a first pass has written, and that no comparison has seen yet.
 */
export function schemaOf(name: TableName): string {
  const shown = shownTableOf(name);
  return `
    CREATE TABLE IF NOT EXISTS ${name} (${firstColumnsOf(name).join()}, ${primaryKeyOf(name)});
    CREATE INDEX IF NOT EXISTS ${name}_by_page ON ${name} (_page);
    CREATE TABLE IF NOT EXISTS history (
      _key TEXT, fetched_at TEXT, source_url TEXT, content_hash TEXT, item TEXT, domain TEXT
    );
    CREATE INDEX IF NOT EXISTS history_by_key ON history (_key, domain);
    CREATE TABLE IF NOT EXISTS ${shown} (
      page TEXT PRIMARY KEY, host TEXT, crawl TEXT, shown_as TEXT, belief TEXT, is_first INTEGER
    );
    CREATE INDEX IF NOT EXISTS ${shown}_by_host ON ${shown} (host, page);
  `;
}
