/** The stored record of one host in a crawl, at `["site", name, host]`. */
import type { State, StateEntry, StateKey } from "../../../mod.ts";
import type { SessionParameter } from "../../link_notes.ts";
import type { CrawlRecord } from "./crawl.ts";

/**
 * A host's counts and condition. Every commit that changes the host's URLs or queue checks and rewrites this record,
 * so its version tells a worker whether what it has in memory about the host is still true.
 */
export interface HostQueueRecord {
  /** The host's own pass. It is older than the crawl's if the host was unfinished when the others began again. */
  pass: number;
  /** The `startedAt` of each later pass of the crawl in which this host goes on with its own. */
  carriedInto?: number[];
  /** The parameters that hold its session ids. They outlive a pass. */
  sessionParameters?: SessionParameter[];
  /** How many URL records the host has, of any pass. */
  known: number;
  /** How many of those belong to this pass. */
  seen: number;
  /** Entries in the queue, including those that are being fetched. */
  queued: number;
  /** Of those, the ones that are marked `isWritten`. They count as done already. */
  rereads?: number;
  done: number;
  failed: number;
  skipped: number;
  /** Of `done`, those that were a page, a sitemap or a 404, rather than a refusal to serve us. */
  served?: number;
  /** The items that its pages gave, and by purpose how many of the pages refuse it. */
  items?: number;
  optOuts?: Record<string, number>;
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
  /** The page limit by which some of its URLs were skipped, if any were. */
  pageLimit?: string;
  /** Whether the known pages that no link has led to have been queued. */
  hasAsked?: boolean;
  /** The crawl's `touchedAt` when the pass was last compared. A later run compares it again. */
  comparedFor?: number;
  /** Present while the last comparison has rows to give out: for how many pages that is done. It outlives a pass. */
  reportedUpTo?: number;
}

/** The URLs that the host still has to do, as the user counts them. */
export function urlsLeft({ queued, rereads = 0 }: HostQueueRecord): number {
  return queued - rereads;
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
  if (record && (record.pass === pass || record.carriedInto?.includes(startedAt))) return record;
  const { known = 0, sessionParameters, reportedUpTo } = record ?? {};
  const counts = { seen: 0, queued: 0, done: 0, failed: 0, skipped: 0, pages: 0, seq: 0 };
  return { pass, sessionParameters, reportedUpTo, known, ...counts };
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
