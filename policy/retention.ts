/** Deciding how long things are kept. The owner of each kind of record does the deleting. */
import { pruneFetcherRecords, type State } from "../mod.ts";
import { type LastPrune, readLastPrune, storeLastPrune } from "./last_prune.ts";
import { pruneBlocks } from "./log/blocks.ts";
import type { LogEntry } from "./log/entry.ts";
import { pruneIntents } from "./log/intents.ts";
import { fileNameOf, type Policy } from "./policy.ts";
import { DAY_MS, HOUR_MS } from "./time.ts";
import { hasPolicies, listPolicies, storedPolicy } from "./versions.ts";

/** Options of {@linkcode prune}. */
export interface PruneOptions {
  /** A body goes after the days that it was stored with, or after this policy's days if those are fewer. */
  policy?: Policy;
  /** How long the log is kept, unless an entry's policy has `retain_log_days`. Default: the last value given, else 90 days. */
  logMs?: number;
  /** How long an unused page, robots.txt or host's pace is kept. Default: the last value given, else 90 days. */
  unusedMs?: number;
  /** For the start of a crawl. If there was a full prune in the last 12 hours, only pages are looked at. */
  quick?: boolean;
  /** Ends the prune early. What was deleted stays deleted. */
  signal?: AbortSignal;
}

/** What {@linkcode prune} has deleted. */
export interface Pruned {
  /** Stored pages. */
  bodies: number;
  /** Their size before compression. */
  bytes: number;
  /** Entries of the log. */
  logEntries: number;
  /** The value in force, for `pruneCrawls`. */
  unusedMs: number;
}

const DEFAULT_KEEP_MS = 90 * DAY_MS;
/** Stands for Infinity, which JSON can't store. It is about 30,000 years. */
const FOR_EVER_MS = 1e15;
const FULL_PRUNE_EVERY_MS = 12 * HOUR_MS;

/** The time that was last given counts before the default, so a job that gives none can't cut another's short. */
function timeToKeep(givenMs: number | undefined, lastGivenMs: number | undefined): number {
  const keepMs = Math.min(givenMs ?? lastGivenMs ?? DEFAULT_KEEP_MS, FOR_EVER_MS);
  if (keepMs >= 0) return keepMs;
  throw new RangeError("logMs and unusedMs must be 0 or more");
}

function isFullPruneDue(last: LastPrune | undefined, now: number): boolean {
  // If the clock has been set back, the last prune lies in the future, and must not put off the next one.
  return !last || Math.abs(now - last.at) > FULL_PRUNE_EVERY_MS;
}

/** How long the policy lets a host's bodies be kept, if it sets a limit. */
function bodyRetentionMs(policy: Policy | undefined, hostname: string): number | undefined {
  const days = policy?.rulesFor(hostname)?.retain_raw_html_days;
  return days === undefined ? undefined : days * DAY_MS;
}

/**
 * How long the log's entries are kept, for each policy version that says so. The policy in force also decides for the
 * earlier versions of its file, so that editing `retain_log_days` applies to the entries that are already there.
 */
async function logRetentionByVersion(state: State, policy: Policy | undefined): Promise<Map<string, number>> {
  const keepMsByVersion = new Map<string, number>();
  for (const { version } of await listPolicies(state)) {
    const isSameFile = policy && fileNameOf(policy.version) === fileNameOf(version);
    const document = isSameFile ? policy.document : await storedPolicy(state, version);
    const days = document?.defaults.retain_log_days;
    if (days !== undefined) keepMsByVersion.set(version, days * DAY_MS);
  }
  return keepMsByVersion;
}

/** Deletes the log's expired entries, and resolves to their number. */
async function pruneLog(
  state: State,
  { policy, logMs, now, signal }: { policy?: Policy; logMs: number; now: number; signal?: AbortSignal },
): Promise<number> {
  const keepMsByVersion = await logRetentionByVersion(state, policy);
  function hasExpired({ time, policy_version }: LogEntry): boolean {
    const keepMs = keepMsByVersion.get(policy_version ?? "") ?? logMs;
    return Date.parse(time) + keepMs < now;
  }
  const shortestKeepMs = Math.min(logMs, ...keepMsByVersion.values());
  const intents = await pruneIntents(state, hasExpired, { signal });
  const entries = await pruneBlocks(state, hasExpired, { before: now - shortestKeepMs, signal });
  return intents + entries;
}

/**
 * Deletes the bodies and the log entries that are past their days, and what has not been used for long. The hashes of
 * deleted bodies stay in the log and in each crawl's records. It is safe beside running jobs.
 */
export async function prune(state: State, options: PruneOptions = {}): Promise<Pruned> {
  const { policy, quick, signal } = options;
  const last = await readLastPrune(state);
  const logMs = timeToKeep(options.logMs, last?.logMs);
  const unusedMs = timeToKeep(options.unusedMs, last?.unusedMs);
  const now = Date.now();

  const pagesOnly = quick && !isFullPruneDue(last, now);
  // Between full prunes, only a policy's days are urgent. Where no policy was ever used, there is nothing to do.
  if (pagesOnly && !policy && !await hasPolicies(state)) return { bodies: 0, bytes: 0, logEntries: 0, unusedMs };

  const retainMsFor = (hostname: string) => bodyRetentionMs(policy, hostname);
  const { bodies, bytes } = await pruneFetcherRecords(state, { unusedMs, retainMsFor, pagesOnly, signal });
  if (pagesOnly) return { bodies, bytes, logEntries: 0, unusedMs };

  const logEntries = await pruneLog(state, { policy, logMs, now, signal });
  if (!signal?.aborted) await storeLastPrune(state, { at: now, logMs, unusedMs });
  return { bodies, bytes, logEntries, unusedMs };
}
