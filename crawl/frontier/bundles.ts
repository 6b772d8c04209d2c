/**
 * Under a page limit, most URLs of a large sitemap are never fetched, and to queue and then skip each takes long. So
 * those beyond the limit wait in bundles: queue entries that hold hundreds of URLs. They can't just be dropped, since
 * the URLs before them may turn out to be no pages. A bundle is unpacked if its turn comes, and is otherwise counted.
 */
import type { HostQueue } from "./host_queue.ts";
import type { Candidate, Queue } from "./queue.ts";
import { bytesForEntry } from "./commit_size.ts";
import { type BundledUrl, listEntries, type QueueEntry, requestsIn } from "./records/queue_entry.ts";
import { isDecided, keyOfEntry, listUrlRecords } from "./records/url.ts";

/** So many URLs more than the limit are queued one by one, which spares most crawls any unpacking. */
const SPARE_URLS = 100;
/** With one more URL of the greatest length, and the entry's own fields, a bundle still fits in a stored value. */
const BUNDLE_BYTES = 30_000;
const BYTES_BESIDES_URL = 30;
/** After a sitemap's other pages of the same priority, which are at depth 0, and before any link. */
const BUNDLE_DEPTH = 0.5;
/** Beyond so many on a host, a URL that two bundles hold may be counted twice. It bounds memory. */
const MOST_KEYS_REMEMBERED = 1_000_000;

function* inBundles(candidates: Candidate[]): Generator<BundledUrl[]> {
  let urls: BundledUrl[] = [];
  let bytes = 0;
  for (const { url, priority, key } of candidates) {
    urls.push(key ? { url, priority, key } : { url, priority });
    bytes += url.length + BYTES_BESIDES_URL;
    if (bytes < BUNDLE_BYTES) continue;
    yield urls;
    urls = [];
    bytes = 0;
  }
  if (urls.length > 0) yield urls;
}

/** Decides which pages of a crawl's sitemaps are bundled, and queues the bundles. */
export class Bundler {
  /** By host: how many pages of sitemaps were queued one by one. */
  readonly #queued = new Map<string, number>();

  constructor(readonly queue: Queue, readonly pageLimit: number) {}

  /** Both lists have the highest priority first. Candidates that are to be skipped are among the `single` ones. */
  split(pages: Candidate[]): { single: Candidate[]; surplus: Candidate[] } {
    // A pass that revisits needs the date of every listed page before it chooses.
    if (this.pageLimit === Infinity || this.queue.store.crawl.value.revisit) return { single: pages, surplus: [] };
    const single: Candidate[] = [];
    const surplus: Candidate[] = [];
    for (const page of pages.toSorted((first, second) => second.priority - first.priority)) {
      const queued = this.#queued.get(page.host) ?? 0;
      if (page.why) {
        single.push(page);
      } else if (queued < this.pageLimit + SPARE_URLS) {
        single.push(page);
        this.#queued.set(page.host, queued + 1);
      } else {
        surplus.push(page);
      }
    }
    return { single, surplus };
  }

  /** Queues the `surplus` of `split`. A bundle has the priority of its best URL, so nothing worse overtakes that. */
  async add(surplus: Candidate[], origin: Pick<QueueEntry, "linkedFrom" | "parent">): Promise<void> {
    const { store } = this.queue;
    const changes: Promise<void>[] = [];
    for (const [host, pages] of Map.groupBy(surplus, (page) => page.host)) {
      for (const bundled of inBundles(pages)) {
        const bundle = { ...bundled[0], depth: BUNDLE_DEPTH, kind: "bundle" as const, bundled, ...origin };
        changes.push(store.change([{ host }], (transaction) => {
          this.queue.enqueue(transaction, store.host(host), bundle);
        }, bytesForEntry(bundle)));
      }
    }
    await Promise.all(changes);
  }
}

/** Replaces a taken bundle by its URLs. The bundle goes last, so a crash in between loses nothing. */
export async function unpackBundle(queue: Queue, host: HostQueue, bundle: QueueEntry): Promise<void> {
  await queue.add(requestsIn(bundle).map((request) => ({ ...request, host: host.host })));
  await queue.store.change([{ host: host.host }], (transaction) => transaction.removeEntry(host, bundle));
}

async function decidedKeys({ store }: Queue, host: HostQueue): Promise<Set<string>> {
  const keys = new Set<string>();
  for await (const { key, record } of listUrlRecords(store.state, store.name, host.host)) {
    if (isDecided(record, host.record.pass)) keys.add(key);
  }
  return keys;
}

/** The URLs that were left out with a host's bundles. */
export interface LeftOut {
  count: number;
  /** The first of them, and the sitemap that lists it. */
  url: string;
  from?: string;
}

/** Removes all bundles of a host that has reached a page limit. A URL that the pass has met elsewhere isn't counted. */
export async function skipBundles(queue: Queue, host: HostQueue, pageLimit: string): Promise<LeftOut | undefined> {
  const { store } = queue;
  const counted = await decidedKeys(queue, host);
  let leftOut: LeftOut | undefined;
  for await (const entry of listEntries(store.passOf(host), host.host)) {
    if (entry.kind !== "bundle") continue;
    let count = 0;
    for (const page of entry.bundled!) {
      const { url } = page;
      const key = keyOfEntry(page);
      if (counted.has(key)) continue;
      if (counted.size < MOST_KEYS_REMEMBERED) counted.add(key);
      leftOut ??= { count: 0, url, from: entry.linkedFrom };
      leftOut.count++;
      count++;
    }
    await store.change([{ host: host.host }], (transaction) => {
      transaction.removeEntry(host, entry);
      transaction.editHost(host).skipped += count;
      if (count > 0) transaction.editHost(host).pageLimit = pageLimit;
      transaction.afterCommit(() => {
        host.front = host.front.filter(({ seq }) => seq !== entry.seq);
      });
    });
  }
  return leftOut;
}
