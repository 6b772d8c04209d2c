/** An SQLite file, with its statements prepared once and JavaScript's values converted. */
import { DatabaseSync, type SQLInputValue, type StatementSync } from "node:sqlite";

/** Each mix of fields needs a statement of its own. */
const MOST_STATEMENTS = 200;
/** For how long another worker's transaction is waited for. */
const BUSY_TIMEOUT_MS = 30_000;

function sqlValue(value: unknown): SQLInputValue {
  if (value === undefined || value === null) return null;
  // A JavaScript number would be stored as REAL. A BigInt is stored as INTEGER.
  if (typeof value === "boolean" || Number.isSafeInteger(value)) return BigInt(value as number | boolean);
  if (typeof value === "object") return JSON.stringify(value);
  return value as string | number;
}

export function quote(name: string): string {
  return `"${name.replaceAll('"', '""')}"`;
}

export class Database {
  readonly #db: DatabaseSync;
  readonly #statements = new Map<string, StatementSync>();

  constructor(path: string) {
    this.#db = new DatabaseSync(path);
    this.#db.exec(`PRAGMA busy_timeout = ${BUSY_TIMEOUT_MS}`);
  }

  /** Runs statements that take no values. */
  exec(sql: string): void {
    this.#db.exec(sql);
  }

  /** Returns how many rows it has changed. */
  run(sql: string, ...values: unknown[]): number {
    return Number(this.#prepare(sql).run(...values.map(sqlValue)).changes);
  }

  /** The first row, if there is one. */
  get<Row>(sql: string, ...values: unknown[]): Row | undefined {
    return this.#prepare(sql).get(...values.map(sqlValue)) as Row | undefined;
  }

  all<Row>(sql: string, ...values: unknown[]): Row[] {
    return this.#prepare(sql).all(...values.map(sqlValue)) as Row[];
  }

  columnsOf(table: string): string[] {
    return this.all<{ name: string }>("SELECT name FROM pragma_table_info(?)", table).map(({ name }) => name);
  }

  /** If `work` throws, nothing of it is kept: the file is then closed, which rolls the transaction back. */
  transaction<T>(work: () => T): T {
    this.#db.exec("BEGIN IMMEDIATE");
    const result = work();
    this.#db.exec("COMMIT");
    return result;
  }

  close(): void {
    this.#db.close();
  }

  #prepare(sql: string): StatementSync {
    if (this.#statements.size > MOST_STATEMENTS) this.#statements.clear();
    if (!this.#statements.has(sql)) this.#statements.set(sql, this.#db.prepare(sql));
    return this.#statements.get(sql)!;
  }
}
