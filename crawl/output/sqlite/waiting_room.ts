/**
 * What a pass has found, until its host's verdict. It waits in the file itself, so it survives a crash and several
 * workers can add to it. `_waiting_hosts` has each host's current pass, `_waiting_pages` its pages, and `_waiting_rows`
 * their rows.
 */
import type { Item } from "../../extract/page.ts";
import type { HostPass, OutputPage } from "../output.ts";
import type { Database } from "./database.ts";

/** A page that has been written. */
export interface WaitingPage {
  page: string;
  fate: OutputPage["fate"];
}

/** A row with its page. */
export interface WaitingRow extends WaitingPage {
  key: string;
  item: Item;
}

/** A host's pass as the file knows it. */
export interface WaitingHost {
  /** Whether the file had no row of the host when the pass began. Its rows then replace nothing, and don't wait. */
  isFirst: boolean;
  /** How many pages have been written. A page that is written again after a crash counts twice. */
  visits: number;
}

const BATCH_SIZE = 500;

export class WaitingRoom {
  /** `job` tells apart the crawls, and the tables, that share the file. */
  constructor(readonly db: Database, readonly job: string) {
    db.exec(`
      CREATE TABLE IF NOT EXISTS _waiting_hosts (
        job TEXT, host TEXT, started_at INTEGER, is_first INTEGER, visits INTEGER, PRIMARY KEY (job, host)
      );
      CREATE TABLE IF NOT EXISTS _waiting_pages (job TEXT, host TEXT, page TEXT, fate TEXT, PRIMARY KEY (job, host, page));
      CREATE TABLE IF NOT EXISTS _waiting_rows (job TEXT, host TEXT, page TEXT, fate TEXT, key TEXT, item TEXT);
      CREATE INDEX IF NOT EXISTS _waiting_rows_by_host ON _waiting_rows (job, host);
      CREATE INDEX IF NOT EXISTS _waiting_rows_by_page ON _waiting_rows (job, host, page);
      CREATE INDEX IF NOT EXISTS _waiting_rows_by_key ON _waiting_rows (job, host, key);
    `);
  }

  /** `undefined` if nothing of this pass is waiting. */
  find({ host, startedAt }: HostPass): WaitingHost | undefined {
    const sql = "SELECT is_first, visits FROM _waiting_hosts WHERE job = ? AND host = ? AND started_at = ?";
    const row = this.db.get<{ is_first: number; visits: number }>(sql, this.job, host, startedAt);
    return row && { isFirst: row.is_first === 1, visits: row.visits };
  }

  /** Begins a host's pass. What still waits from an earlier one was never judged good, and is dropped. */
  begin({ host, startedAt }: HostPass, isFirst: boolean): WaitingHost {
    this.clear(host);
    this.db.run("INSERT INTO _waiting_hosts VALUES (?, ?, ?, ?, 0)", this.job, host, startedAt, isFirst);
    return { isFirst, visits: 0 };
  }

  addPage(host: string, { page, fate }: WaitingPage): void {
    this.db.run("UPDATE _waiting_hosts SET visits = visits + 1 WHERE job = ? AND host = ?", this.job, host);
    this.db.run("REPLACE INTO _waiting_pages VALUES (?, ?, ?, ?)", this.job, host, page, fate);
    this.db.run("DELETE FROM _waiting_rows WHERE job = ? AND host = ? AND page = ?", this.job, host, page);
  }

  addRow(host: string, { page, fate, key, item }: WaitingRow): void {
    this.db.run("INSERT INTO _waiting_rows VALUES (?, ?, ?, ?, ?, ?)", this.job, host, page, fate, key, item);
  }

  fateOf(host: string, page: string): OutputPage["fate"] | undefined {
    const sql = "SELECT fate FROM _waiting_pages WHERE job = ? AND host = ? AND page = ?";
    return this.db.get<WaitingPage>(sql, this.job, host, page)?.fate;
  }

  /** The host's pages, a batch at a time. */
  *pages(host: string): Generator<WaitingPage[]> {
    const sql = "SELECT page, fate FROM _waiting_pages WHERE job = ? AND host = ? AND page > ? ORDER BY page LIMIT ?";
    let after = "";
    while (true) {
      const batch = this.db.all<WaitingPage>(sql, this.job, host, after, BATCH_SIZE);
      if (batch.length === 0) return;
      yield batch;
      after = batch.at(-1)!.page;
    }
  }

  /** The host's rows in the order in which they came, a batch at a time. `isReplaced`: a later page gave the same key. */
  *rows(host: string): Generator<(WaitingRow & { isReplaced: boolean })[]> {
    const sql = `
      SELECT rowid, page, fate, key, item, EXISTS (
        SELECT 1 FROM _waiting_rows later
        WHERE later.job = this.job AND later.host = this.host AND later.key = this.key
          AND later.rowid > this.rowid AND later.fate = 'page'
      ) AS is_replaced
      FROM _waiting_rows this WHERE job = ? AND host = ? AND rowid > ? ORDER BY rowid LIMIT ?`;
    type Stored = WaitingPage & { rowid: number; key: string; item: string; is_replaced: number };
    let after = 0;
    while (true) {
      const batch = this.db.all<Stored>(sql, this.job, host, after, BATCH_SIZE);
      if (batch.length === 0) return;
      yield batch.map(({ page, fate, key, item, is_replaced }) => {
        return { page, fate, key, item: JSON.parse(item), isReplaced: is_replaced === 1 };
      });
      after = batch.at(-1)!.rowid;
    }
  }

  clear(host: string): void {
    for (const table of ["_waiting_hosts", "_waiting_pages", "_waiting_rows"]) {
      this.db.run(`DELETE FROM ${table} WHERE job = ? AND host = ?`, this.job, host);
    }
  }
}
