/** Where a crawl's items go, by the file's extension. */
import { dirname, extname, resolve } from "node:path";
import type { PassStore } from "../frontier/pass_store.ts";
import type { OutputCheckpoint } from "../frontier/records/output_checkpoint.ts";
import type { Page } from "../extract/page.ts";
import type { Spider } from "../extract/spider.ts";
import { Journal } from "./journal.ts";

/** An open output. */
export interface Output {
  /** Absolute. Given only where one process at a time may write to it. */
  readonly path?: string;
  /** Writes a page's items at once. The mark, if there is one, must be committed with the page's finish. */
  write(page: Page): OutputCheckpoint | undefined;
  /** `complete` says that the pass is over. */
  close(complete: boolean): Promise<void> | void;
}

/** What an output needs to know. */
export interface OutputOptions {
  store: PassStore;
  spider?: Spider;
  onNotice(message: string): void;
}

const SQLITE = [".sqlite", ".sqlite3", ".db"];
const TEXT = [".jsonl", ".ndjson", ".json", ".csv"];

export function checkOutput(path: string): void {
  if ([...TEXT, ...SQLITE].includes(extname(path).toLowerCase())) return;
  throw new TypeError(`The output "${path}" must end in .jsonl, .json, .csv or .sqlite, which says its format`);
}

/** Names the file, and the cure where there is one. */
export function outputError(path: string, cause: unknown): Error {
  const text = cause instanceof Error ? cause.message : String(cause);
  const cure = /space|full|quota/i.test(text)
    ? ". Free some space and run again: the crawl goes on where it stopped"
    : "";
  return new Error(`Cannot write to ${path}: ${text}${cure}`, { cause });
}

export async function openOutput(given: string, options: OutputOptions): Promise<Output> {
  const path = resolve(given);
  try {
    if (path === resolve(options.store.state.name)) throw new Error("it is the state; choose another file");
    await Deno.mkdir(dirname(path), { recursive: true });
    if (!SQLITE.includes(extname(path).toLowerCase())) return await Journal.open(path, options);
    const { SqliteOutput } = await import("./sqlite.ts");
    return new SqliteOutput(path, options.spider);
  } catch (error) {
    throw outputError(given, error);
  }
}

/** Takes from a dead worker's file the rows of pages that it didn't finish, since another worker will write them. */
export async function recoverOutput(path: string, options: OutputOptions): Promise<void> {
  try {
    await Journal.recover(path, options);
  } catch (error) {
    options.onNotice(`A worker died, and its output may repeat a few rows. ${outputError(path, error).message}`);
  }
}
