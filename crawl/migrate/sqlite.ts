/**
 * Converts an SQLite output of format 1 or 2. Those knew an item by its key alone, had no host in `history`, and kept
 * tables of their own for the rows that waited and for the pages that gave each row.
 */
import type { PageBelief } from "../history/belief.ts";
import { Database, quote } from "../output/sqlite/database.ts";
import { firstColumnsOf, primaryKeyOf, schemaOf, shownTableOf, type TableName } from "../output/sqlite/schema.ts";

const OLD_TABLES = [
  ...["_waiting_hosts", "_waiting_pages", "_waiting_rows"],
  ...["_pages_sources", "_items_sources", "_pages_dropped_in_replay", "_items_dropped_in_replay"],
];
/** Until format 3, these could only be the user's own fields. */
const NEW_MARKS: Record<TableName, string[]> = { pages: ["unlisted"], items: ["stale_reason", "unlisted", "suspect"] };
/** The host of `source_url`, which lies between its second and its third slash. */
const AFTER_SCHEME = "substr(source_url, instr(source_url, '://') + 3)";
const HOST_OF_URL = `substr(${AFTER_SCHEME}, 1, instr(${AFTER_SCHEME} || '/', '/') - 1)`;

function isOld(db: Database): boolean {
  const history = db.columnsOf("history");
  return history.includes("_key") && !history.includes("domain");
}

/** It is one transaction, and does nothing to a file that is up to date. */
export function convertFile(path: string): void {
  const db = new Database(path);
  try {
    if (isOld(db)) db.transaction(() => convertTables(db));
  } finally {
    db.close();
  }
}

function convertTables(db: Database): void {
  // Another worker may have converted it while we waited for the lock.
  if (!isOld(db)) return;
  db.exec(`
    ALTER TABLE history ADD COLUMN domain TEXT;
    UPDATE history SET domain = ${HOST_OF_URL};
    DROP INDEX IF EXISTS history_by_key;
  `);
  for (const name of ["pages", "items"] as const) {
    if (!db.columnsOf(name).includes("_key")) continue;
    renameOwnFields(db, name);
    if (name === "items") rebuildItems(db);
    db.exec(schemaOf(name));
    describePages(db, name);
  }
  for (const table of OLD_TABLES) db.exec(`DROP TABLE IF EXISTS ${table}`);
}

function renameOwnFields(db: Database, table: TableName): void {
  const columns = db.columnsOf(table);
  const hasOwnStale = table === "items" && columns.includes("stale") && db.get("SELECT 1 FROM items WHERE stale != 1");
  const names = hasOwnStale ? [...NEW_MARKS[table], "stale"] : NEW_MARKS[table];
  for (const column of columns.filter((name) => names.includes(name.toLowerCase()))) {
    db.exec(`ALTER TABLE ${table} RENAME COLUMN ${quote(column)} TO ${quote(`item_${column}`)}`);
  }
}

/** SQLite can't change a primary key. The columns keep their order, and the user's indexes and triggers are made again. */
function rebuildItems(db: Database): void {
  if (!db.columnsOf("items").includes("domain")) db.exec("ALTER TABLE items ADD COLUMN domain");
  const columns = db.all<{ name: string; type: string }>("SELECT name, type FROM pragma_table_info('items')");
  const definitions = columns.map(({ name, type }) => {
    return firstColumnsOf("items").find((first) => first.startsWith(`${name} `)) ?? `${quote(name)} ${type}`;
  });
  const extras = db.all<{ sql: string }>(
    "SELECT sql FROM sqlite_master WHERE tbl_name = 'items' AND type IN ('index', 'trigger') AND sql IS NOT NULL",
  );
  // Without the pragma, renaming fails while a view of the user's names the table that was dropped.
  db.exec(`
    PRAGMA legacy_alter_table = ON;
    CREATE TABLE _items_rebuilt (${definitions.join()}, ${primaryKeyOf("items")});
    INSERT INTO _items_rebuilt SELECT * FROM items;
    UPDATE _items_rebuilt SET domain = ${HOST_OF_URL} WHERE domain IS NULL;
    DROP TABLE items;
    ALTER TABLE _items_rebuilt RENAME TO items;
    PRAGMA legacy_alter_table = OFF;
  `);
  for (const { sql } of extras) db.exec(sql);
}

/** Notes each page that has rows, with its crawl where the file knows that. A crawl then reads them in as believed. */
function describePages(db: Database, table: TableName): void {
  const hasSources = db.columnsOf(`_${table}_sources`).length > 0;
  const crawlOf = `(SELECT replace(max(crawl), ' (replay)', '') FROM _${table}_sources WHERE page = _page)`;
  const unfinished = db.columnsOf("_waiting_hosts").length > 0
    ? db.all<{ host: string }>("SELECT host FROM _waiting_hosts WHERE is_first AND job LIKE ?", `${table} %`)
    : [];
  const firstPassHosts = new Set(unfinished.map(({ host }) => host));
  const columns = db.columnsOf(table);
  const column = (name: string): string => table === "pages" && columns.includes(name) ? name : "NULL";
  const pages = db.all<
    { key: string; url: string; host: string; crawl: string | null; status: number | null; outcome: string | null }
  >(`
    SELECT _page AS key, source_url AS url, ${HOST_OF_URL} AS host, ${hasSources ? crawlOf : "NULL"} AS crawl,
      ${column("http_status")} AS status, ${column("outcome")} AS outcome
    FROM ${table} WHERE gone IS NOT 1 AND source_url IS NOT NULL GROUP BY _page`);
  for (const { key, url, host, crawl, status, outcome } of pages) {
    const isError = outcome === "failed" || (status ?? 200) >= 300;
    const kind = isError ? "error" : "page";
    const belief: PageBelief = { key, url: url === key ? undefined : url, route: {}, kind };
    const isFirst = firstPassHosts.has(host);
    const sql = `INSERT INTO ${shownTableOf(table)} VALUES (?, ?, ?, NULL, ?, ?)`;
    db.run(sql, key, host, crawl, isFirst ? null : belief, isFirst || null);
  }
}
