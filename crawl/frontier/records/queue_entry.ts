/** One stored entry of a host's queue, at `["queue", name, pass, host, -priority, depth, seq]`. */
import type { StateKey } from "../../../mod.ts";
import type { TrapCounters } from "../../link_notes.ts";
import type { CrawlRequest } from "../../request.ts";
import type { PassRef } from "./crawl.ts";
import { deleteAll } from "./delete_all.ts";

/** A piece of work in a host's queue. It stays stored until it is finished, so a crash loses none. */
export interface QueueEntry extends CrawlRequest {
  /** The key of its URL record, where that can't be worked out from the request. */
  key?: string;
  /** Links followed from a start URL. For a sitemap, the number of sitemap indexes above it. */
  depth: number;
  /** Higher goes first. */
  priority: number;
  /** The order in which the host's entries were queued. It is unique within the host and the pass. */
  seq: number;
  /**
   * Absent for a URL that a page or a sitemap lists.
   * - `start`: the user gave it.
   * - `sitemap`: it is read for URLs, and is no page.
   * - `nearer`: a shorter way to a page that was queued before. Its links are read again from the cache,
   *   since more of them may now be within the limit on depth.
   * - `bundle`: many pages of a sitemap that are probably beyond a page limit. See bundles.ts.
   */
  kind?: "start" | "sitemap" | "nearer" | "bundle";
  /** For a `bundle` entry: its pages. */
  bundled?: BundledUrl[];
  /** How many links in a row, up to this one, have looked like steps into a trap. */
  run?: TrapCounters;
  /** Requests spent on the entry before it was last sent back to the queue. */
  tries?: number;
  /** When it first failed in a way that may pass, and when it is to be tried again. */
  failedAt?: number;
  retryAt?: number;
  /** The page that first linked to it. */
  linkedFrom?: string;
  /** The URL that redirected to it. */
  requestedUrl?: string;
  /** The key of the page or redirect that led to it, where that is not `linkedFrom`. */
  parent?: string;
  /**
   * Present for a known page that no link has led to.
   * - `directly`: the links have run out. Its own links are not followed.
   * - `again`: a pass that revisits has chosen it.
   */
  asked?: "directly" | "again";
  /** For such a page: whether its rows are to be marked `unlisted`. */
  isUnlisted?: true;
  /** An earlier release has read it in this pass, and has given out its rows. It is read again for its visit only. */
  isWritten?: true;
}

export interface BundledUrl {
  url: string;
  priority: number;
  key?: string;
}

/** Whether an entry stands for a request whose result is to be recorded. */
export function isRequestEntry({ kind }: Pick<QueueEntry, "kind">): boolean {
  return kind !== "nearer";
}

/** The requests that an entry stands for: itself, the pages of a bundle, or none. */
export function requestsIn(entry: QueueEntry): Omit<QueueEntry, "seq">[] {
  const { bundled, linkedFrom, parent } = entry;
  if (bundled) return bundled.map((page) => ({ ...page, depth: 0, linkedFrom, parent }));
  return isRequestEntry(entry) && !entry.isWritten ? [entry] : [];
}

export function queuePrefix(name: string): StateKey {
  return ["queue", name];
}

/** The state lists these keys in the order of `compareEntries`. */
export function queueEntryKey(name: string, pass: number, host: string, entry: QueueEntry): StateKey {
  // `-entry.priority` would make 0 into -0, which is another key.
  return ["queue", name, pass, host, 0 - entry.priority, entry.depth, entry.seq];
}

/** The order of a host's queue: highest priority, then least depth, then first come. */
export function compareEntries(first: QueueEntry, second: QueueEntry): number {
  return second.priority - first.priority || first.depth - second.depth || first.seq - second.seq;
}

/** The first `limit` entries of one host. */
export function readFirstEntries({ state, name, pass }: PassRef, host: string, limit: number): Promise<QueueEntry[]> {
  const stored = state.list<QueueEntry>([...queuePrefix(name), pass, host], { limit });
  return Array.fromAsync(stored, ({ value }) => value);
}

/** All the entries of one host. */
export async function* listEntries({ state, name, pass }: PassRef, host: string): AsyncGenerator<QueueEntry> {
  for await (const { value } of state.list<QueueEntry>([...queuePrefix(name), pass, host])) yield value;
}

/** Deletes what the passes before this one left queued when they were given up by a restart. */
export function deleteEarlierEntries({ state, name, pass }: PassRef): Promise<void> {
  return deleteAll(state, queuePrefix(name), [pass]);
}
