/** A queue for each host: adding URLs, and reading the next ones. finish.ts records what became of them. */
import type { SkipCause } from "../skip.ts";
import { bytesForEntry, type ChangeSize, countThatFit } from "./commit_size.ts";
import type { HostQueue } from "./host_queue.ts";
import type { PassStore } from "./pass_store.ts";
import type { HostQueueRecord } from "./records/host.ts";
import { compareEntries, type QueueEntry, readFirstEntries } from "./records/queue_entry.ts";
import { isDecided, keyOfEntry, type UrlRecord } from "./records/url.ts";
import type { Transaction } from "./transaction.ts";

/** A URL to queue or, with `why`, to record as skipped. */
export interface Candidate extends Omit<QueueEntry, "seq"> {
  host: string;
  why?: SkipCause;
  /** When a sitemap says that it last changed. */
  lastModified?: number;
}

/** A change is never split over commits, so it must be small enough for one even with the longest URLs. */
const CANDIDATES_PER_CHANGE = 20;
const MOST_IN_FRONT = 500;
const PROBE_CHOICES = 1000;
const LOWEST_PRIORITY = -Number.MAX_SAFE_INTEGER;
/** Added for a page that the last pass was interrupted before reading. Priorities are whole, so it only breaks a tie. */
const MISSED_PRIORITY = 0.5;
/** An entry that has failed goes behind every other request. */
export const RETRY_PRIORITY = LOWEST_PRIORITY + 1;

/** The queues of one pass. */
export class Queue {
  /** The id of this process's worker, once it has joined the crawl. */
  workerId?: string;
  /** Present in a pass that revisits, which follows no link to a known page. It gives the time of such a page's last visit. */
  lastVisitOf?: (key: string) => number | undefined;

  /** With `hasDepthLimit`, each URL's depth is stored, so that a shorter way to it is noticed. */
  constructor(readonly store: PassStore, readonly hasDepthLimit = false) {}

  /** Whether this process may take entries from the host. */
  owns(host: HostQueue): boolean {
    return this.workerId !== undefined && host.record.owner === this.workerId && !host.leaving;
  }

  /** Resolves to the candidates that were new to this pass. */
  async add(candidates: Candidate[]): Promise<Candidate[]> {
    const changes: Promise<Candidate[]>[] = [];
    const sizes = candidates.map(sizeOfAdding);
    let start = 0;
    while (start < candidates.length) {
      const end = start + countThatFit(sizes.slice(start, start + CANDIDATES_PER_CHANGE), this.store);
      changes.push(this.#addBatch(candidates.slice(start, end), sizes.slice(start, end)));
      start = end;
    }
    const added = await Promise.all(changes);
    return added.flat();
  }

  /** Reads the next `count` entries of an owned host into its `front`. */
  load(host: HostQueue, count: number): Promise<void> {
    return this.store.readBetweenCommits(async () => {
      // Entries that are being worked on are still stored, so read past them.
      const entries = await readFirstEntries(this.store.passOf(host), host.host, count + host.taken.size);
      host.front = entries.filter(({ seq }) => !host.taken.has(seq));
    });
  }

  /**
   * Loads the one entry with which to test whether a failing host is back. Broken URLs tend to be queued side by
   * side, so the next in line would say little. Probe 1 takes the last of the choices, probe 2 the middle one, and so on.
   */
  async loadProbe(host: HostQueue, probeNumber: number): Promise<void> {
    await this.load(host, PROBE_CHOICES);
    const untried = host.front.filter(({ tries }) => !tries);
    if (untried.length === 0) {
      host.front = host.front.slice(0, 1);
      return;
    }
    const index = Math.floor((untried.length - 1) / probeNumber);
    host.front = [untried[index]];
  }

  /** Sends a taken entry behind those of its priority and depth, so that one bad URL doesn't hold up its host. */
  requeue(host: HostQueue, entry: QueueEntry, changes: Partial<QueueEntry>): Promise<void> {
    return this.store.change([{ host: host.host }], (transaction) => {
      transaction.removeEntry(host, entry);
      this.enqueue(transaction, host, { ...entry, ...changes });
    }, bytesForEntry(entry));
  }

  /** Sets fields of a host's record. */
  updateHost(host: HostQueue, fields: Partial<HostQueueRecord>): Promise<void> {
    return this.store.change([{ host: host.host }], (transaction) => {
      Object.assign(transaction.editHost(host), fields);
    });
  }

  /** The URL record with this key, of whichever pass. */
  lookUp(hostName: string, key: string): Promise<UrlRecord | undefined> {
    const host = this.store.host(hostName);
    if (host.urls.has(key)) return Promise.resolve(host.urls.get(key));
    return this.store.change([{ host: host.host, key }], (transaction) => transaction.readUrl(host, key));
  }

  /** One step of a change: queues or skips a candidate whose record has this key. Returns whether it was new. */
  addCandidate(transaction: Transaction, candidate: Candidate, key: string): boolean {
    const { host: hostName, why, lastModified, ...entry } = candidate;
    const host = this.store.host(hostName);
    if (entry.kind === "start" && !transaction.readHost(host).start) transaction.editHost(host).start = true;

    const old = transaction.readUrl(host, key);
    const lastVisit = entry.asked ? undefined : this.lastVisitOf?.(key);
    if (lastVisit !== undefined) {
      if (old && isNewDate(lastModified, old, lastVisit)) transaction.setUrl(host, key, { ...old, lastModified });
      return false;
    }
    const { pass } = transaction.readHost(host);
    const met = old?.pass === pass ? old : undefined;
    // A link beyond the limit on depth is no sign that a page is still listed.
    const isLink = !entry.asked && why?.reason !== "depth";
    if (met && (why || isDecided(met, pass))) {
      this.#addAnotherWay(transaction, host, { key, record: met }, candidate, isLink);
      return false;
    }

    const isUnlinked = !isLink && (!met || met.isUnlinked) || undefined;
    if (why) {
      transaction.updateUrl(host, key, entry.url, { state: "skipped", why, depth: undefined, isUnlinked });
      transaction.editHost(host).skipped++;
      return true;
    }
    const depth = this.hasDepthLimit ? entry.depth : undefined;
    transaction.updateUrl(host, key, entry.url, { state: "queued", depth, isUnlinked });
    // An earlier link to it was skipped, as nofollow for example, and this one may be followed.
    if (met) transaction.editHost(host).skipped--;
    const wasMissed = old?.state === "queued" && entry.priority >= 0;
    this.enqueue(transaction, host, wasMissed ? { ...entry, priority: entry.priority + MISSED_PRIORITY } : entry);
    return true;
  }

  /** For a URL that the pass has met before. A shorter way, or the first by a link, may let its links be followed. */
  #addAnotherWay(
    transaction: Transaction,
    host: HostQueue,
    { key, record }: { key: string; record: UrlRecord },
    candidate: Candidate,
    isLink: boolean,
  ): void {
    const isFirstLink = isLink && record.isUnlinked === true;
    const isNearer = isLink && !candidate.why && isShorterWay(candidate, record);
    if (!isFirstLink && !isNearer) return;
    transaction.setUrl(host, key, {
      ...record,
      isUnlinked: undefined,
      depth: isNearer ? candidate.depth : record.depth,
    });
    if (candidate.why || record.state === "skipped") return;
    const { host: _host, why: _why, lastModified: _lastModified, ...entry } = candidate;
    // It goes last, so that the page has been fetched by then and its links can be read from the cache.
    this.enqueue(transaction, host, { ...entry, kind: "nearer", priority: LOWEST_PRIORITY });
  }

  /** One step of a change: stores a new entry, and puts it into the host's `front` if it belongs there. */
  enqueue(transaction: Transaction, host: HostQueue, fields: Omit<QueueEntry, "seq">): void {
    const queuedBefore = transaction.readHost(host).queued;
    const entry = transaction.addEntry(host, fields);
    transaction.afterCommit(() => {
      if (!this.owns(host) || !belongsInFront(host, entry, queuedBefore)) return;
      host.insert(entry);
      if (host.front.length > MOST_IN_FRONT) host.front.pop();
    });
  }

  #addBatch(batch: Candidate[], sizes: ChangeSize[]): Promise<Candidate[]> {
    const refs = sizes.flatMap(({ refs }) => refs);
    const bytes = sizes.reduce((sum, { bytes }) => sum + bytes, 0);
    return this.store.change(refs, (transaction) => {
      const added: Candidate[] = [];
      for (let i = 0; i < batch.length; i++) {
        const isNew = this.addCandidate(transaction, batch[i], refs[i].key!);
        if (isNew) added.push(batch[i]);
      }
      return added;
    }, bytes);
  }
}

function sizeOfAdding(candidate: Candidate): ChangeSize {
  return { refs: [{ host: candidate.host, key: keyOfEntry(candidate) }], bytes: bytesForEntry(candidate) };
}

/** Whether a sitemap's date for a page is after its last visit. One that is yet to come would put it first every night. */
function isNewDate(lastModified: number | undefined, record: UrlRecord, lastVisit: number): boolean {
  if (lastModified === undefined || lastModified === record.lastModified) return false;
  return lastModified > lastVisit && lastModified <= Date.now();
}

/** Whether the candidate reaches a page by fewer links than the way that its record was queued by. */
function isShorterWay(candidate: Candidate, record: UrlRecord): boolean {
  if (candidate.kind === "sitemap" || record.state === "skipped" || record.depth === undefined) return false;
  return candidate.depth < record.depth;
}

/** Whether a new entry can join `front` without overtaking an entry that is stored but not in memory. */
function belongsInFront({ front, taken }: HostQueue, entry: QueueEntry, queuedBefore: number): boolean {
  const wholeQueueIsInMemory = queuedBefore === front.length + taken.size;
  if (wholeQueueIsInMemory) return true;
  const last = front.at(-1);
  return last !== undefined && compareEntries(entry, last) < 0;
}
