/**
 * The output formats, chosen by the file's extension. To add one, add a row to `FORMATS`:
 *
 * - If its text can be made from the items alone, write a `Renderer` like csv.ts and use `textFormat`. The journal
 *   then sees to locking, crashes and earlier files.
 * - Otherwise implement `Output`, like warc/warc_output.ts.
 */
import { dirname, resolve } from "node:path";
import type { Renderer } from "./convert.ts";
import { renderCsv } from "./csv.ts";
import { extensionOf } from "./files.ts";
import { Journal } from "./journal.ts";
import { renderJsonArray } from "./json_array.ts";
import { type Output, outputError, type OutputOptions } from "./output.ts";

interface OutputFormat {
  /** In lower case. Messages name the first. */
  extensions: string[];
  /** `path` is absolute, and its folder exists. */
  open(path: string, options: OutputOptions): Promise<Output>;
  /** Repairs the file of a worker that has died. Needed only if the `Output` has a `path`. */
  recover?(path: string, options: OutputOptions): Promise<void>;
}

const SQLITE: OutputFormat = {
  extensions: [".sqlite", ".sqlite3", ".db"],
  async open(path, options): Promise<Output> {
    // Imported here, so that other crawls don't pay for loading SQLite.
    const { SqliteTable } = await import("./sqlite/sqlite_table.ts");
    const table = new SqliteTable(path, options);
    return { table, close: () => table.close() };
  },
};

const WARC: OutputFormat = {
  extensions: [".warc.gz"],
  async open(path, options): Promise<Output> {
    const { WarcOutput } = await import("./warc/warc_output.ts");
    return await WarcOutput.open(path, options);
  },
  recover: (path, options) => Journal.recover(path, undefined, options),
};

const FORMATS: OutputFormat[] = [
  textFormat([".jsonl", ".ndjson"]),
  textFormat([".json"], renderJsonArray),
  textFormat([".csv"], renderCsv),
  SQLITE,
  WARC,
];

/** A format whose items are gathered as JSON Lines. With no renderer, those lines are the output. */
function textFormat(extensions: string[], render?: Renderer): OutputFormat {
  return {
    extensions,
    open: (path, options) => Journal.open(path, render, options),
    recover: (path, options) => Journal.recover(path, render, options),
  };
}

function formatOf(path: string): OutputFormat {
  const extension = extensionOf(path).toLowerCase();
  const format = FORMATS.find(({ extensions }) => extensions.includes(extension));
  if (format) return format;
  const names = FORMATS.map(({ extensions }) => extensions[0]);
  const choices = `${names.slice(0, -1).join(", ")} or ${names.at(-1)}`;
  throw new TypeError(`The output "${path}" must end in ${choices}, which says its format`);
}

/** Throws if no format has the path's extension. */
export function checkOutput(path: string): void {
  formatOf(path);
}

/** Whether the output holds what the site sent, as opposed to rows or items. */
export function isArchive(path: string): boolean {
  return formatOf(path) === WARC;
}

/** Whether the output keeps the latest value of each row from pass to pass. */
export function isTable(path: string): boolean {
  return formatOf(path) === SQLITE;
}

/** Opens the output at a path that the user gave, and makes its folder. */
export async function openOutput(given: string, options: OutputOptions): Promise<Output> {
  const path = resolve(given);
  try {
    if (path === resolve(options.store.state.name)) throw new Error("it is the state; choose another file");
    await Deno.mkdir(dirname(path), { recursive: true });
    return await formatOf(path).open(path, options);
  } catch (error) {
    throw outputError(given, error);
  }
}

/** Takes from a dead worker's file the rows of pages that it didn't finish, since another worker will write them. */
export async function recoverOutput(path: string, options: OutputOptions): Promise<void> {
  try {
    await formatOf(path).recover?.(path, options);
  } catch (error) {
    options.onNotice(`A worker died, and its output may repeat a few rows. ${outputError(path, error).message}`);
  }
}
