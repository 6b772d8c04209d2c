/** Deletes the crawls that nobody runs any more. */
import type { State, StateEntry } from "../../mod.ts";
import { isFinished, readPass } from "./pass.ts";
import { contentPartPrefix, contentPrefix, sweepContent } from "./records/content.ts";
import { type CrawlRecord, listCrawlRecords } from "./records/crawl.ts";
import { deleteAll } from "./records/delete_all.ts";
import { hostPrefix } from "./records/host.ts";
import { itemClaimPrefix } from "./records/item_claim.ts";
import { checkpointPrefix } from "./records/output_checkpoint.ts";
import { queuePrefix } from "./records/queue_entry.ts";
import { snapshotPrefix } from "./records/snapshot.ts";
import { urlPrefix } from "./records/url.ts";
import { countLiveWorkers, workerPrefix } from "./records/worker.ts";

const DEFAULT_UNUSED_MS = 90 * 86_400_000;

/** Every kind of record that belongs to a crawl, besides the crawl's own. A new kind must be added here. */
const RECORD_PREFIXES = [
  queuePrefix,
  itemClaimPrefix,
  snapshotPrefix,
  contentPartPrefix,
  contentPrefix,
  urlPrefix,
  hostPrefix,
  checkpointPrefix,
  workerPrefix,
];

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
  let pruned = 0;
  for await (const crawl of listCrawlRecords(state)) {
    const { name, value } = crawl;
    await sweepContent(state, name, ({ host }, storedAt) => {
      return storedAt + (options.retainMsFor?.(host.replace(/:\d+$/, "")) ?? Infinity) <= Date.now();
    });
    const chosen = options.name === undefined ? await isUnused(state, name, value, unusedMs) : name === options.name;
    if (!chosen) continue;
    if (await countLiveWorkers(state, name) > 0) continue;
    const deleted = await deleteCrawl(state, name, crawl);
    if (deleted) pruned++;
  }
  return pruned;
}

async function isUnused(state: State, name: string, record: CrawlRecord, unusedMs: number): Promise<boolean> {
  const lastUsedAt = Math.max(record.finishedAt ?? Infinity, record.touchedAt);
  const isOld = lastUsedAt + unusedMs <= Date.now();
  if (!isOld) return false;
  const store = await readPass(state, name);
  return store !== undefined && isFinished(store);
}

/** Resolves to `false` if a job opened the crawl meanwhile. Nothing more is deleted from then on. */
async function deleteCrawl(state: State, name: string, crawl: StateEntry<CrawlRecord>): Promise<boolean> {
  for (const prefixOf of RECORD_PREFIXES) {
    const { version } = await state.get(crawl.key);
    if (version !== crawl.version) return false;
    await deleteAll(state, prefixOf(name));
  }
  // The crawl's own record goes last, so that a prune that is cut short can be run again.
  const version = await state.commit({ check: [crawl], write: [[crawl.key, undefined]] });
  return version !== null;
}
