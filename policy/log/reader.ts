/** Reading the log. */
import type { State } from "../../mod.ts";
import { type BlockSearch, findBlocks, readBlock } from "./blocks.ts";
import type { LogEntry, LogOutcome } from "./entry.ts";
import { readIntents } from "./intents.ts";

/** An entry must pass every filter that is given. */
export interface LogFilter {
  /** A host name, on any port unless one is given. */
  host?: string;
  /** One URL. */
  url?: string | URL;
  /** From this time on. */
  since?: Date;
  /** Before this time. */
  until?: Date;
  /** Entries with any of these outcomes. */
  outcomes?: LogOutcome[];
  /** Requests that were answered with any of these: a status such as `404`, or a class such as `"4xx"`. */
  statuses?: (number | string)[];
  /** Entries made under any other policy version, or with no policy. */
  exceptPolicyVersion?: string;
  /** Entries made under any of these policy versions. */
  policyVersions?: string[];
  /** A crawl's name. */
  crawl?: string;
}

/** Only these can have a status. */
const ANSWERED_OUTCOMES: LogOutcome[] = ["fetched", "revalidated", "failed"];

/** Gives a status or a class as text in lower case. A mistyped one is an error, since it would match nothing. */
export function checkStatus(given: number | string): string {
  const status = String(given).trim().toLowerCase();
  if (/^[1-9](\d\d|xx)$/.test(status)) return status;
  throw new TypeError(`A status is a number such as 404, or a class such as 4xx, not "${given}"`);
}

function hasStatusIn({ status }: LogEntry, statuses: string[]): boolean {
  if (status === undefined) return false;
  return statuses.includes(String(status)) || statuses.includes(`${Math.floor(status / 100)}xx`);
}

/** A host as the log spells it. The user may have typed it in capitals, in Unicode, or as a URL. */
function normalHost(typed: string): string {
  const withoutScheme = typed.replace(/^https?:\/\//, "");
  return URL.parse(`http://${withoutScheme}`)?.host ?? typed;
}

/** The filter with its URL and host as the log spells them. */
function searchFor(filter: LogFilter): BlockSearch {
  // The index has no statuses, but by the outcomes it can pass over the blocks that hold only skips.
  const outcomes = filter.outcomes ?? (filter.statuses && ANSWERED_OUTCOMES);
  if (filter.url === undefined) {
    return { ...filter, outcomes, url: undefined, host: filter.host && normalHost(filter.host) };
  }
  const url = new URL(filter.url);
  url.hash = "";
  return { ...filter, outcomes, url: url.href, host: url.host };
}

function matcher(search: BlockSearch, filter: LogFilter): (entry: LogEntry) => boolean {
  const { host, url, outcomes, policyVersions, crawl } = search;
  const { exceptPolicyVersion } = filter;
  const statuses = filter.statuses?.map(checkStatus);
  // Times in ISO 8601 sort as text, so an entry's time need not be parsed.
  const since = search.since?.toISOString();
  const until = search.until?.toISOString();
  return (entry) => {
    if (since && entry.time < since) return false;
    if (until && entry.time >= until) return false;
    if (url && entry.url !== url) return false;
    if (host && entry.host !== host && !entry.host.startsWith(`${host}:`)) return false;
    if (crawl && entry.crawl !== crawl) return false;
    if (outcomes && !outcomes.includes(entry.outcome)) return false;
    if (policyVersions && !policyVersions.includes(entry.policy_version!)) return false;
    if (exceptPolicyVersion && entry.policy_version === exceptPolicyVersion) return false;
    if (statuses && !hasStatusIn(entry, statuses)) return false;
    return true;
  };
}

function byTime(first: LogEntry, second: LogEntry): number {
  if (first.time === second.time) return 0;
  return first.time < second.time ? -1 : 1;
}

/**
 * The log's entries in order of time. Only the blocks that hold a match are read.
 *
 * A crash loses no request, but can lose the refusals and skips of its last 0.1 s.
 */
export async function* readLog(state: State, filter: LogFilter = {}): AsyncGenerator<LogEntry> {
  const search = searchFor(filter);
  const matches = matcher(search, filter);
  if (search.since && search.until && search.since >= search.until) return;

  // Blocks overlap in time, so an entry waits here until no block that is still unread can hold an earlier one.
  const intents = await readIntents(state);
  const waiting = intents.filter(matches);
  for await (const block of findBlocks(state, search)) {
    const blockBegins = new Date(block.time).toISOString();
    waiting.sort(byTime);
    const readyCount = waiting.findLastIndex(({ time }) => time < blockBegins) + 1;
    const ready = waiting.splice(0, readyCount);
    yield* ready;
    const entries = await readBlock(state, block);
    waiting.push(...entries.filter(matches));
  }
  waiting.sort(byTime);
  yield* waiting;
}
