/**
 * Which pages give each row, in the table `_pages_sources` or `_items_sources`. A row is gone when it has no source left.
 * The file keeps this itself and doesn't go by the crawl's state, which other runs may have moved on without it.
 */
import { hasLeftPage, type Sight } from "../../history/sight.ts";
import { replayNameOf } from "../../frontier/records/crawl.ts";
import type { HostPass } from "../output.ts";
import type { Database } from "./database.ts";
import type { RowTable } from "./row_table.ts";

/** A page that gave a row, and the pass in which it last did. */
interface Source {
  key: string;
  page: string;
  pass: number;
}

export class Sources {
  readonly #table: string;
  /** The rows that a replay has marked gone since the last real pass. That was its spider's word, and not the site's. */
  readonly #droppedTable: string;

  /** `crawl` is the crawl's name. Several crawls may share a file, and each knows only its own pages to be unlinked. */
  constructor(readonly db: Database, readonly rows: RowTable, readonly crawl: string) {
    this.#table = `_${rows.name}_sources`;
    this.#droppedTable = `_${rows.name}_dropped_in_replay`;
    db.exec(`
      CREATE TABLE IF NOT EXISTS ${this.#table} (
        key TEXT, page TEXT, crawl TEXT, host TEXT, pass INTEGER, started_at INTEGER, PRIMARY KEY (key, page, crawl)
      ) WITHOUT ROWID;
      CREATE INDEX IF NOT EXISTS ${this.#table}_by_page ON ${this.#table} (page);
      CREATE INDEX IF NOT EXISTS ${this.#table}_by_host ON ${this.#table} (crawl, host, started_at);
      CREATE TABLE IF NOT EXISTS ${this.#droppedTable} (key TEXT PRIMARY KEY, host TEXT);
    `);
  }

  add(key: string, page: string, { host, pass, startedAt }: HostPass): void {
    this.db.run(`REPLACE INTO ${this.#table} VALUES (?, ?, ?, ?, ?, ?)`, key, page, this.crawl, host, pass, startedAt);
  }

  /** A crawl other than this one, and no replay, that has given rows of the host. */
  otherCrawlOf(host: string): string | undefined {
    const sql = `SELECT crawl FROM ${this.#table} WHERE host = ? AND crawl != ? AND crawl NOT LIKE ? LIMIT 1`;
    return this.db.get<{ crawl: string }>(sql, host, this.crawl, replayNameOf("%"))?.crawl;
  }

  /** How many rows this crawl's last pass over the host gave. Older ones may since have been left out on purpose. */
  countOf(host: string): number {
    const sql = `
      SELECT count(DISTINCT key) AS count FROM ${this.#table} WHERE crawl = ? AND host = ?
      GROUP BY started_at ORDER BY started_at DESC LIMIT 1`;
    return this.db.get<{ count: number }>(sql, this.crawl, host)?.count ?? 0;
  }

  hasAnyFrom({ host, startedAt }: HostPass): boolean {
    const sql = `SELECT 1 FROM ${this.#table} WHERE crawl = ? AND host = ? AND started_at = ? LIMIT 1`;
    return this.db.get(sql, this.crawl, host, startedAt) !== undefined;
  }

  /** Takes on what a replay of this crawl has given, since only the real crawl can find those rows gone. */
  adoptReplayed(host: string): void {
    const sql = `UPDATE OR REPLACE ${this.#table} SET crawl = ?, started_at = 0 WHERE crawl = ? AND host = ?`;
    this.db.run(sql, this.crawl, replayNameOf(this.crawl), host);
  }

  noteDroppedInReplay(key: string, host: string): void {
    this.db.run(`REPLACE INTO ${this.#droppedTable} VALUES (?, ?)`, key, host);
  }

  wasDroppedInReplay(key: string): boolean {
    return this.db.get(`SELECT 1 FROM ${this.#droppedTable} WHERE key = ?`, key) !== undefined;
  }

  forgetDroppedInReplay(host: string): void {
    this.db.run(`DELETE FROM ${this.#droppedTable} WHERE host = ?`, host);
  }

  hasAny(key: string): boolean {
    return this.db.get(`SELECT 1 FROM ${this.#table} WHERE key = ? LIMIT 1`, key) !== undefined;
  }

  /**
   * Takes on, as sources from before `hostPass`, the rows that a page gave to another crawl or to a version of Doorstep
   * that kept no sources. What this crawl then finds out about the page holds for those rows too.
   */
  adopt(page: string, hostPass: HostPass): void {
    const unsourced = this.rows.liveKeysOf(page).filter((key) => !this.hasAny(key) && this.rows.hasContent(key));
    const others = this.db.all<Source>(
      `SELECT key FROM ${this.#table} WHERE page = ? AND crawl != ?`,
      page,
      this.crawl,
    );
    for (const key of [...unsourced, ...others.map(({ key }) => key)]) {
      const values = [key, page, this.crawl, hostPass.host, hostPass.pass - 1];
      this.db.run(`INSERT OR IGNORE INTO ${this.#table} VALUES (?, ?, ?, ?, ?, 0)`, ...values);
    }
  }

  /** Deletes each source whose page has stopped giving its row. Marks as gone, and returns, the rows that have none left. */
  sweep({ host, startedAt }: HostPass, sight: Sight, wasSeen: (page: string) => boolean): string[] {
    const goneKeys: string[] = [];
    const sql = `SELECT key, page, pass FROM ${this.#table} WHERE crawl = ? AND host = ? AND started_at != ?`;
    for (const { key, page, pass } of this.db.all<Source>(sql, this.crawl, host, startedAt)) {
      if (!hasLeftPage(sight, pass, wasSeen(page))) continue;
      this.remove(key, page);
      if (this.hasAny(key)) continue;
      this.rows.markGone(key);
      goneKeys.push(key);
    }
    return goneKeys;
  }

  /** The rows that earlier passes over the host gave, and that this one didn't. */
  unconfirmedKeys({ host, startedAt }: HostPass): string[] {
    const sql = `
      SELECT DISTINCT key FROM ${this.#table} old WHERE crawl = ? AND host = ? AND started_at != ?
        AND NOT EXISTS (SELECT 1 FROM ${this.#table} WHERE key = old.key AND started_at >= ?)`;
    return this.db.all<Source>(sql, this.crawl, host, startedAt, startedAt).map(({ key }) => key);
  }

  removePage(page: string): void {
    this.db.run(`DELETE FROM ${this.#table} WHERE page = ?`, page);
  }

  remove(key: string, page: string): void {
    this.db.run(`DELETE FROM ${this.#table} WHERE key = ? AND page = ?`, key, page);
  }
}
