/** The stored record of one host in a crawl, at `["site", name, host]`. */
import type { State, StateEntry, StateKey } from "../../../mod.ts";
import type { Doubt, HostBaseline, StandIns } from "../../history/doubt.ts";
import type { Sight } from "../../history/sight.ts";
import type { Tally } from "../../history/tally.ts";
import type { SessionParameter } from "../../discovery/session_ids.ts";
import type { CrawlRecord } from "./crawl.ts";

/**
 * A host's counts and condition. Every commit that changes the host's URLs or queue checks and rewrites this record,
 * so its version tells a worker whether what it has in memory about the host is still true.
 */
export interface HostQueueRecord {
  /** The host's own pass. It is older than the crawl's if the host was unfinished when the others began again. */
  pass: number;
  /** When that pass began. */
  startedAt?: number;
  /** The `startedAt` of each later pass of the crawl in which this host goes on with its own. */
  carriedInto?: number[];
  /** The last pass that was judged good, and what it saw. These outlive a pass, as `doubt` and `known` do. */
  goodPass?: number;
  baseline?: HostBaseline;
  /** Why the last pass that was judged is not believed. */
  doubt?: Doubt;
  /** How many pages that pass was expected to have. A much shorter pass can't lift the doubt. */
  doubtedPages?: number;
  /** The parameters that hold its session ids. They outlive a pass. */
  sessionParameters?: SessionParameter[];
  /** How many URL records the host has, of any pass. */
  known: number;
  /** How many of those belong to this pass. */
  seen: number;
  /** Entries in the queue, including those that are being fetched. */
  queued: number;
  done: number;
  failed: number;
  skipped: number;
  /** Of `done`, those that were a page, a sitemap or a 404, rather than a refusal to serve us. */
  served?: number;
  /** Pages counted towards `maxPagesPerHost`. */
  pages: number;
  /** The last sequence number given to a queue entry. */
  seq: number;
  /** Whether one of the start URLs is on this host. */
  start?: boolean;
  /** The id of the worker that fetches from the host. It counts only while that worker's record exists. */
  owner?: string;
  /** When the host may be asked again, if it is on hold. */
  heldUntil?: number;
  /** Why it is on hold, as a sentence for the user. */
  heldWhy?: string;
  /** Since when the host has been failing. Its URLs are given up `giveUpMs` later. */
  downSince?: number;
  /** Part of the host could not be crawled in this pass, so a page that wasn't met may still exist. */
  blind?: boolean;
  /** What the first such trouble was, as a sentence for the user. */
  trouble?: string;
  /** A page limit, or another choice of the user's, has kept the pass from a part of the host. */
  partial?: boolean;
  /** A URL that was a page has been met in this pass, but not read as a page. */
  hasLostPages?: boolean;
  /** The crawl's own bounds, such as its globs, have left out a URL that was a page. */
  narrowed?: boolean;
  /** An opt-out has kept the pass from asking for a page or a start URL. `known`: the last good pass met the same. */
  optOuts?: "new" | "known";
  standIns?: StandIns;
  /** What the pass has seen so far. */
  tally?: Tally;
  /** The pass began in format 1, which kept no tally. So its totals can't be judged. */
  isPartlyTallied?: boolean;
  /** The pass has been judged, and its gone pages are queued or reported. See engine/pass_end.ts. */
  swept?: boolean;
  /** How much the pass could see. It is set when the pass is judged good. */
  sight?: Sight;
}

export function hostPrefix(name: string): StateKey {
  return ["site", name];
}

export function hostKey(name: string, host: string): StateKey {
  return ["site", name, host];
}

/** A host's record as it applies to a pass. Beginning a pass rewrites no finished host, so old counts are dropped here. */
export function hostRecordInPass(
  record: HostQueueRecord | undefined,
  { pass, startedAt }: Pick<CrawlRecord, "pass" | "startedAt">,
): HostQueueRecord {
  if (record && (record.pass === pass || record.carriedInto?.includes(startedAt))) {
    if (record.startedAt !== undefined) return record;
    return { ...record, startedAt, isPartlyTallied: record.done + record.failed > 0 || undefined };
  }
  const { known = 0, goodPass, baseline, doubt, doubtedPages, sessionParameters } = record ?? {};
  const counts = { seen: 0, queued: 0, done: 0, failed: 0, skipped: 0, pages: 0, seq: 0 };
  return { pass, startedAt, goodPass, baseline, doubt, doubtedPages, sessionParameters, known, ...counts };
}

export function readHostRecord(
  state: State,
  name: string,
  host: string,
): Promise<StateEntry<HostQueueRecord | undefined>> {
  return state.get<HostQueueRecord>(hostKey(name, host));
}

export async function* listHostRecords(
  state: State,
  name: string,
): AsyncGenerator<{ host: string; entry: StateEntry<HostQueueRecord> }> {
  for await (const entry of state.list<HostQueueRecord>(hostPrefix(name))) {
    yield { host: entry.key[2] as string, entry };
  }
}
