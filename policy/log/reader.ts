/** Reading the log, by its index. */
import type { State, StateKey } from "../../mod.ts";
import { BLOCK_SPAN_MS, hostTerm, type LogEntry, type LogOutcome, unpackBlock, urlMark } from "./format.ts";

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
  /** Any of these. */
  outcomes?: LogOutcome[];
  /** Any of these. */
  policyVersions?: string[];
  /** A crawl's name. */
  crawl?: string;
}

/** Reads the places of the blocks that may hold a match, in order of time. Any one filter will do for that. */
async function* blockPlaces(state: State, filter: LogFilter): AsyncGenerator<StateKey> {
  const { host, url, since, until, outcomes, policyVersions, crawl } = filter;
  const range = { start: since && [+since - BLOCK_SPAN_MS], end: until && [+until] };
  const terms = host ? [hostTerm(host)] : policyVersions?.map((version) => `policy ${version}`) ??
    (crawl ? [`crawl ${crawl}`] : outcomes?.map((outcome) => `outcome ${outcome}`));
  // Every block has at least one outcome, and its index entries are far smaller than it is.
  const all = terms ??
    ["fetched", "revalidated", "failed", "refused", "skipped"].map((outcome) => `outcome ${outcome}`);
  const mark = url ? urlMark(String(url)) : "";
  const lists = all.map((term) => state.list<string>(["log-index", term], range));
  const heads = await Promise.all(lists.map(async (list) => (await list.next()).value));
  for (let last = "";;) {
    const before = (a: StateKey, b: StateKey) => a[2] < b[2] || a[2] === b[2] && a[3] < b[3];
    const next = heads.reduce(
      (best, head, i) => head && (best < 0 || before(head.key, heads[best].key)) ? i : best,
      -1,
    );
    if (next < 0) return;
    const { key, value } = heads[next];
    if (key[3] !== last && value.includes(mark)) yield key.slice(2);
    last = key[3];
    heads[next] = (await lists[next].next()).value;
  }
}

function matcher(
  { host, url, since, until, outcomes, policyVersions, crawl }: LogFilter,
): (entry: LogEntry) => boolean {
  const [from, to] = [since?.toISOString() ?? "", until?.toISOString() ?? "~"];
  return (entry) =>
    entry.time >= from && entry.time < to && (!url || entry.url === url) && (!crawl || entry.crawl === crawl) &&
    (!host || entry.host === host || entry.host.startsWith(`${host}:`)) &&
    outcomes?.includes(entry.outcome) !== false && policyVersions?.includes(entry.policy_version!) !== false;
}

/** The log's entries in order of time. Only the blocks that hold a match are read. */
export async function* readLog(state: State, given: LogFilter = {}): AsyncGenerator<LogEntry> {
  const url = given.url === undefined ? undefined : new URL(given.url);
  const host = url?.host ??
    (given.host && URL.parse(`http://${given.host.replace(/^https?:\/\//, "")}`)?.host || given.host);
  const filter = { ...given, host, url: url?.href.split("#", 1)[0] };
  const matches = matcher(filter);
  if (filter.since && filter.until && filter.since >= filter.until) return;
  // Blocks overlap in time, so an entry waits until no later block can hold an earlier one.
  let waiting = (await Array.fromAsync(state.list<LogEntry>(["intent"]), ({ value }) => value)).filter(matches);
  const byTime = (a: LogEntry, b: LogEntry) => a.time < b.time ? -1 : +(a.time > b.time);
  for await (const place of blockPlaces(state, filter)) {
    const first = new Date(place[0]).toISOString();
    const due = waiting.sort(byTime).findLastIndex(({ time }) => time < first) + 1;
    yield* waiting.splice(0, due);
    const { value } = await state.get<Uint8Array>(["log", ...place]);
    if (value) waiting = waiting.concat(unpackBlock(value).filter(matches));
  }
  yield* waiting.sort(byTime);
}
