/** Deciding how long things are kept. The owner of each kind of record does the deleting. */
import { pruneFetcherRecords, type State } from "../mod.ts";
import { type LastPrune, readLastPrune, updateLastPrune } from "./last_prune.ts";
import { pruneBlocks } from "./log/blocks.ts";
import type { LogEntry } from "./log/entry.ts";
import { pruneIntents } from "./log/intents.ts";
import { logKeepMs, type VersionTerms } from "./log_retention.ts";
import type { Policy, PolicyDocument } from "./policy.ts";
import { DAY_MS, HOUR_MS } from "../common/time.ts";
import { hasPolicies, listPolicies, readOrigin, storedPolicy } from "./versions.ts";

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

/** The time that was last given comes before the default. So a job that gives none can't shorten what another has set. */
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
export function bodyRetentionMs(policy: Policy | undefined, hostname: string): number | undefined {
  const days = policy?.rulesFor(hostname)?.retain_raw_html_days;
  return days === undefined ? undefined : days * DAY_MS;
}

function ownKeepMs(document: PolicyDocument | undefined, logMs: number): number {
  const days = document?.defaults.retain_log_days;
  return days === undefined ? logMs : days * DAY_MS;
}

function termsInForce({ version, document, path }: Policy, logMs: number): VersionTerms {
  const paths = path === undefined ? [] : [path];
  const keepMs = ownKeepMs(document, logMs);
  return { version, keepMs, paths, hasUnknownSource: path === undefined, lastUsedAt: Date.now() };
}

/** How long the log's entries are kept, for each policy version. */
async function logRetentionByVersion(
  state: State,
  policy: Policy | undefined,
  logMs: number,
): Promise<Map<string, number>> {
  const stored: VersionTerms[] = [];
  for (const listed of await listPolicies(state)) {
    const keepMs = ownKeepMs(await storedPolicy(state, listed.version), logMs);
    stored.push({ version: listed.version, keepMs, ...await readOrigin(state, listed) });
  }
  const inForce = policy && termsInForce(policy, logMs);
  return new Map(stored.map((terms) => [terms.version, logKeepMs(terms, stored, inForce)]));
}

/** Deletes the log's expired entries, and resolves to their number. */
async function pruneLog(
  state: State,
  { policy, logMs, now, signal }: { policy?: Policy; logMs: number; now: number; signal?: AbortSignal },
): Promise<number> {
  const keepMsByVersion = await logRetentionByVersion(state, policy, logMs);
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

  // Times that are given hold from now on, even if this prune is a quick one or is cut short.
  const given: Partial<LastPrune> = {};
  if (options.logMs !== undefined) given.logMs = logMs;
  if (options.unusedMs !== undefined) given.unusedMs = unusedMs;
  const firstRecord = { at: 0, logMs, unusedMs };
  if (Object.keys(given).length > 0) await updateLastPrune(state, given, firstRecord);

  const pagesOnly = quick && !isFullPruneDue(last, now);
  // Between full prunes, only a policy's days are urgent. Where no policy was ever used, there is nothing to do.
  if (pagesOnly && !policy && !await hasPolicies(state)) return { bodies: 0, bytes: 0, logEntries: 0, unusedMs };

  const retainMsFor = (hostname: string) => bodyRetentionMs(policy, hostname);
  const { bodies, bytes } = await pruneFetcherRecords(state, { unusedMs, retainMsFor, pagesOnly, signal });
  if (pagesOnly) return { bodies, bytes, logEntries: 0, unusedMs };

  const logEntries = await pruneLog(state, { policy, logMs, now, signal });
  if (!signal?.aborted) await updateLastPrune(state, { at: now }, firstRecord);
  return { bodies, bytes, logEntries, unusedMs };
}
