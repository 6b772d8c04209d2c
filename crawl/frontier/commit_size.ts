/**
 * How many changes to a crawl fit in one commit. This is the only place in a crawl that decides it, by the state's limits.
 * A change is applied to the records before it can be measured, so this goes by the most that each may write.
 */
import { Buffer } from "node:buffer";
import type { State } from "../../mod.ts";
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

/** The crawl whose commits they are. A `PassStore` is one. */
interface Committer {
  state: State;
  name: string;
}

/** Room that each commit leaves for the crawl's, the worker's and the outputs' records. */
const RESERVED = { checks: 2, writes: 160, keyBytes: 11_000, totalBytes: 178_000 };
/** A host's record can take 3 kB, with why it is held and its session parameters. */
const BYTES_PER_HOST = 3000;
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

/** How many of the changes, from the first on, fit in one commit. It is always at least one. */
export function countThatFit(changes: ChangeSize[], { state: { commitLimits }, name }: Committer): number {
  // Each key holds the name, at up to three bytes a character, and some short parts.
  const bytesInEveryKey = 3 * name.length + 40;
  const hosts = new Set<string>();
  const total = { ...RESERVED };
  let count = 0;
  for (const { refs, bytes } of changes) {
    for (const { host, key = "" } of refs) {
      const isNewHost = !hosts.has(host);
      hosts.add(host);
      const keys = isNewHost ? KEYS_PER_REF + KEYS_PER_HOST : KEYS_PER_REF;
      total.keyBytes += keys * (bytesInEveryKey + host.length) + key.length;
      if (isNewHost) total.totalBytes += BYTES_PER_HOST;
    }
    total.checks = RESERVED.checks + hosts.size;
    total.writes += KEYS_PER_REF * refs.length;
    total.totalBytes += bytes;
    if (total.checks > commitLimits.checks || total.writes > commitLimits.writes) break;
    if (total.keyBytes > commitLimits.keyBytes || total.totalBytes > commitLimits.totalBytes) break;
    count++;
  }
  return Math.max(count, 1);
}
