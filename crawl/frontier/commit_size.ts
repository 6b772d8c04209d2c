/** How many changes to a crawl fit in one commit. */
import { Buffer } from "node:buffer";
import type { QueueEntry } from "./records/queue_entry.ts";

/** Names a record that a change reads or writes: a URL's record or, without a key, just the host's. */
export interface RecordRef {
  host: string;
  key?: string;
}

/** What is known of a change's size before it is applied. */
export interface ChangeSize {
  refs: RecordRef[];
  /** The most bytes that it writes besides its keys. */
  bytes: number;
}

/** What Deno.Kv allows in one commit, less room for the crawl's, the worker's and the output's records. */
const LIMITS = { refs: 280, keyBytes: 70_000, bytes: 640_000 };
/** A host's record can take 3 kB, with why it is held and its session parameters. */
const BYTES_PER_HOST = 3000;
/** Besides its hosts, each commit checks the crawl's record and the worker's. */
const OTHER_CHECKS = 2;
/** A URL's record, a queue entry that is removed, and one that is added. */
const KEYS_PER_REF = 3;
/** A host's record is checked and written. */
const KEYS_PER_HOST = 2;

/** The most bytes that a URL's record and queue entry take together. Both may hold the URL. */
export function bytesForUrl(url: string): number {
  return 2 * url.length + 900;
}

/** The same for an entry, which may also have a body, data and the like. */
export function bytesForEntry(entry: Omit<QueueEntry, "seq">): number {
  const { url, linkedFrom = "", requestedUrl = "", parent = "", body = "", headers, data, bundled } = entry;
  const jsonBytes = headers || data || bundled ? Buffer.byteLength(JSON.stringify([headers, data, bundled])) : 0;
  return bytesForUrl(url) + linkedFrom.length + requestedUrl.length + parent.length + body.length + jsonBytes;
}

/** The most hosts that one commit may change. `maxChecks` is the state's limit. */
export function mostHostsInCommit(maxChecks: number): number {
  return maxChecks - OTHER_CHECKS;
}

/** How many of the changes, from the first on, fit in one commit. It is always at least one. */
export function countThatFit(changes: ChangeSize[], crawlName: string, maxChecks: number): number {
  // Each key holds the name, at up to three bytes a character, and some short parts.
  const bytesInEveryKey = 3 * crawlName.length + 40;
  const hosts = new Set<string>();
  const total = { refs: 0, keyBytes: 0, bytes: 0 };
  let count = 0;
  for (const { refs, bytes } of changes) {
    for (const { host, key = "" } of refs) {
      const keys = hosts.has(host) ? KEYS_PER_REF : KEYS_PER_REF + KEYS_PER_HOST;
      if (!hosts.has(host)) total.bytes += BYTES_PER_HOST;
      hosts.add(host);
      total.keyBytes += keys * (bytesInEveryKey + host.length) + key.length;
    }
    total.refs += refs.length;
    total.bytes += bytes;
    if (hosts.size > mostHostsInCommit(maxChecks) || total.refs > LIMITS.refs) break;
    if (total.keyBytes > LIMITS.keyBytes || total.bytes > LIMITS.bytes) break;
    count++;
  }
  return Math.max(count, 1);
}
