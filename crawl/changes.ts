/** A crawl's changes, for the library and the `changes` command. */
import { State } from "../mod.ts";
import { readCrawlRecord } from "./frontier/records/crawl.ts";
import { History } from "./history/history.ts";
import { type Change, changesIn } from "./history/list_changes.ts";
import { upgradeCrawl } from "./migrate/mod.ts";

/**
 * What the last pass of the named crawl added, changed and lost, by what that pass compared: items, text or bytes. Rows
 * that it could not confirm give nothing; `listCrawls` says which hosts are unfinished or in doubt. It changes no row.
 */
export async function* listChanges(state: State | Deno.Kv | string, name: string): AsyncGenerator<Change> {
  await using opened = await State.use(state);
  await upgradeCrawl(opened.state, name);
  const { value: crawl } = await readCrawlRecord(opened.state, name);
  if (!crawl) throw new Error(`There is no crawl named ${name}`);
  yield* changesIn(await History.open(opened.state, name), crawl.compare ?? "bytes", crawl.changesSince);
}
