/** Whether a request that gave no page is tried again in this pass, and when. These are decisions only, with no I/O. */
import type { FetchResult } from "../../mod.ts";
import { RETRY_PRIORITY } from "../frontier/queue.ts";
import type { QueueEntry } from "../frontier/records/queue_entry.ts";
import { isRepeatable } from "../request.ts";
import { kindOf, meaningOf } from "./answers.ts";

/** How hard a crawl tries. */
export interface Persistence {
  maxAttempts: number;
  giveUpMs: number;
  /** Whether the host has been down for `giveUpMs`. */
  hostIsGivenUp: boolean;
  /**
   * Whether the URLs that are not asked for because of blocks stay queued. They do in a first pass that has had pages. A
   * later pass gives their stale copies, and its comparison marks their rows.
   */
  waitsOutBlocks?: boolean;
}

/** How an entry goes back into its queue. */
export type RetryPlan = Pick<QueueEntry, "tries" | "failedAt" | "retryAt" | "priority">;

const FIRST_RETRY_MS = 2000;

/**
 * The plan for an entry that is tried again behind all others, or `undefined` once it has failed for `giveUpMs`.
 * The tries come 2 s, 6 s, 18 s and 54 s after the first failure, and the last at the end of that time.
 */
export function planLaterTry(entry: QueueEntry, giveUpMs: number, now: number): RetryPlan | undefined {
  const failedAt = entry.failedAt ?? now;
  const giveUpAt = failedAt + giveUpMs;
  if (now >= giveUpAt) return undefined;
  const waitMs = Math.max(FIRST_RETRY_MS, 2 * (now - failedAt));
  return { failedAt, retryAt: Math.min(now + waitMs, giveUpAt), priority: RETRY_PRIORITY };
}

/** `attempts` are the requests that the result's last hop has cost. */
export function planRetry(
  entry: QueueEntry,
  result: Pick<FetchResult, "reason" | "status" | "retryAt" | "attempts">,
  { maxAttempts, giveUpMs, hostIsGivenUp, waitsOutBlocks }: Persistence,
  now: number,
): RetryPlan | undefined {
  const wasNotAskedForBlocks = result.reason === "blocked" && result.attempts === 0;
  if (wasNotAskedForBlocks && waitsOutBlocks) return { tries: entry.tries, priority: entry.priority };
  const { retry } = meaningOf(kindOf(result));
  // The fetcher names no time where waiting won't help, as with a bad certificate.
  if (!retry || !result.retryAt || hostIsGivenUp) return undefined;
  // After a 429 the site has not acted on the request.
  const mayHaveActed = result.attempts > 0 && result.status !== 429;
  if (mayHaveActed && !isRepeatable(entry)) return undefined;

  const tries = (entry.tries ?? 0) + result.attempts;
  const waitsForHost = retry === "host" && (result.attempts === 0 || tries < maxAttempts);
  if (waitsForHost) return { tries, priority: entry.priority };
  // A page that no link has led to costs one request at most.
  if (entry.asked === "directly") return undefined;
  const later = planLaterTry(entry, giveUpMs, now);
  return later && { ...later, tries };
}
