/** Brings the crawls of an older state up to date. The code that knows the older formats is loaded only if one is found. */
import { existsSync } from "node:fs";
import type { State } from "../../mod.ts";
import { CRAWL_FORMAT, listCrawlRecords, readCrawlRecord } from "../frontier/records/crawl.ts";
import { outputError } from "../output/output.ts";

/** Call it before anything else of the crawl is read. It survives a kill, and several jobs may do it at once. */
export async function upgradeCrawl(state: State, name: string): Promise<void> {
  const { value } = await readCrawlRecord(state, name);
  if (!value || value.format === CRAWL_FORMAT) return;
  const { convertCrawl } = await import("./state.ts");
  await convertCrawl(state, name);
}

export async function upgradeCrawls(state: State): Promise<void> {
  for await (const { name, value } of listCrawlRecords(state)) {
    if (value.format !== CRAWL_FORMAT) await upgradeCrawl(state, name);
  }
}

/** Call it before an SQLite output is opened. */
export async function upgradeTable(path: string): Promise<void> {
  if (!existsSync(path)) return;
  const { convertFile } = await import("./sqlite.ts");
  try {
    convertFile(path);
  } catch (error) {
    throw outputError(path, error);
  }
}
