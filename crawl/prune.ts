/** Deletes the crawls that nobody runs any more, and what crawls have kept past its retention. */
import type { State } from "../mod.ts";
import { isFinished, readPass } from "./frontier/pass.ts";
import { deleteCrawl } from "./frontier/prune.ts";
import { type CrawlRecord, listCrawlRecords } from "./frontier/records/crawl.ts";
import { countLiveWorkers } from "./frontier/records/worker.ts";
import { History, ledgerPrefix } from "./history/history.ts";
import { shelfPrefixes } from "./history/stored_text.ts";
import { upgradeCrawls } from "./migrate/mod.ts";
import { columnsPrefix } from "./output/columns.ts";
import { DAY_MS } from "../common/time.ts";

type RetentionOf = (hostname: string) => number | undefined;

const DEFAULT_UNUSED_MS = 90 * DAY_MS;

/**
 * Deletes the finished crawls that have not been run for `unusedMs`, 90 days by default; or else the crawl that is
 * named, finished or not, unless it is running. Resolves to how many. It also deletes the texts and items that were
 * kept for comparison and are past their bodies' retention. `retainMsFor` can shorten that for a host name.
 */
export async function pruneCrawls(
  state: State,
  options: { unusedMs?: number; name?: string; retainMsFor?: (hostname: string) => number | undefined } = {},
): Promise<number> {
  const { unusedMs = DEFAULT_UNUSED_MS } = options;
  await upgradeCrawls(state);
  let pruned = 0;
  for await (const crawl of listCrawlRecords(state)) {
    const { name, value } = crawl;
    await deleteExpiredPayloads(state, name, value, options.retainMsFor);
    const chosen = options.name === undefined ? await isUnused(state, name, value, unusedMs) : name === options.name;
    if (!chosen) continue;
    if (await countLiveWorkers(state, name) > 0) continue;
    const deleted = await deleteCrawl(state, crawl, [columnsPrefix(name), ledgerPrefix(name), ...shelfPrefixes(name)]);
    if (deleted) pruned++;
  }
  return pruned;
}

async function deleteExpiredPayloads(
  state: State,
  name: string,
  { startedAt, finishedAt, touchedAt }: CrawlRecord,
  retainMsFor: RetentionOf = () => undefined,
): Promise<void> {
  const history = await History.open(state, name);
  const retainMsOf = (host: string): number => retainMsFor(host.replace(/:\d+$/, "")) ?? Infinity;
  const mayHaveExpired = history.ledgers.entries().some(([host, { hasExpiry }]) =>
    hasExpiry || retainMsOf(host) < Infinity
  );
  const now = Date.now();
  // A pass needs its payloads until it has been compared. One that nobody has run for a day may never be.
  const isUnderWay = finishedAt === undefined && now - touchedAt < DAY_MS || await countLiveWorkers(state, name) > 0;
  const isAbandoned = finishedAt === undefined && !isUnderWay;
  if (!mayHaveExpired && !isAbandoned) return;
  // Another job may begin a pass while this sweep runs.
  const neededFrom = isUnderWay ? startedAt : now;
  await history.payloads.sweep((host, _id, { at, until = Infinity }) => {
    return at < neededFrom && Math.min(until, at + retainMsOf(host)) <= now;
  });
}

async function isUnused(state: State, name: string, record: CrawlRecord, unusedMs: number): Promise<boolean> {
  const lastUsedAt = Math.max(record.finishedAt ?? Infinity, record.touchedAt, record.replayedAt ?? 0);
  const isOld = lastUsedAt + unusedMs <= Date.now();
  if (!isOld) return false;
  const store = await readPass(state, name);
  return store !== undefined && isFinished(store);
}
