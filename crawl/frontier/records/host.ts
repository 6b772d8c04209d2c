/** The stored record of one host in a crawl, at `["site", name, host]`. */
import type { State, StateEntry, StateKey } from "../../../mod.ts";

/**
 * A host's counts and condition. Every commit that changes the host's URLs or queue checks and rewrites this record,
 * so its version tells a worker whether what it has in memory about the host is still true.
 */
export interface HostQueueRecord {
  /** The pass that all fields but `known` belong to. */
  pass: number;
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
  /** The end of the pass has dealt with the host's URLs of earlier passes. See sweep.ts. */
  swept?: boolean;
}

export function hostPrefix(name: string): StateKey {
  return ["site", name];
}

export function hostKey(name: string, host: string): StateKey {
  return ["site", name, host];
}

/** A host's record as it applies to `pass`. Beginning a pass rewrites no host, so old counts are dropped here. */
export function hostRecordInPass(record: HostQueueRecord | undefined, pass: number): HostQueueRecord {
  if (record?.pass === pass) return record;
  return { pass, known: record?.known ?? 0, seen: 0, queued: 0, done: 0, failed: 0, skipped: 0, pages: 0, seq: 0 };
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
