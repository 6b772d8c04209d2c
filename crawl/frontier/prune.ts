/** Deletes a crawl. */
import type { State, StateEntry, StateKey } from "../../mod.ts";
import type { CrawlRecord } from "./records/crawl.ts";
import { deleteAll } from "./records/delete_all.ts";
import { hostPrefix } from "./records/host.ts";
import { itemClaimPrefix } from "./records/item_claim.ts";
import { checkpointPrefix } from "./records/output_checkpoint.ts";
import { queuePrefix } from "./records/queue_entry.ts";
import { urlPrefix } from "./records/url.ts";
import { workerPrefix } from "./records/worker.ts";

/** Every kind of the frontier's records, besides the crawl's own. A new kind must be added here. */
const RECORD_PREFIXES = [queuePrefix, itemClaimPrefix, urlPrefix, hostPrefix, checkpointPrefix, workerPrefix];

/**
 * `otherPrefixes` are those of the crawl's records that the frontier doesn't know. Resolves to `false` if a job opened
 * the crawl meanwhile. Nothing more is deleted from then on.
 */
export async function deleteCrawl(
  state: State,
  crawl: StateEntry<CrawlRecord> & { name: string },
  otherPrefixes: StateKey[],
): Promise<boolean> {
  for (const prefix of [...otherPrefixes, ...RECORD_PREFIXES.map((prefixOf) => prefixOf(crawl.name))]) {
    const { version } = await state.get(crawl.key);
    if (version !== crawl.version) return false;
    await deleteAll(state, prefix);
  }
  // The crawl's own record goes last, so that a prune that is cut short can be run again.
  const version = await state.commit({ check: [crawl], write: [[crawl.key, undefined]] });
  return version !== null;
}
