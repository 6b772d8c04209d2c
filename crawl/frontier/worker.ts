/** One process's place among the workers of a crawl: staying alive, sharing the hosts, and taking over. */
import type { HostQueue } from "./host_queue.ts";
import type { PassStore } from "./pass_store.ts";
import type { Queue } from "./queue.ts";
import { blamedAfterDeath, ReadingNotes } from "./reading_notes.ts";
import { readCrawlRecord } from "./records/crawl.ts";
import { listWorkers, readWorkerVersion, type StoredWorker, type WorkerRecord } from "./records/worker.ts";
import type { Transaction } from "./transaction.ts";

const MOST_CLAIMS_AT_ONCE = 400;
/** A lease that ended longer ago than this has ended by any sane clock. */
const MOST_CLOCK_SKEW_MS = 60_000;
const RENEWALS_PER_LEASE = 4;
const ACTIVITY_NOTED_EVERY_MS = 300_000;
const TICKS_PER_LEASE = 8;
const LONGEST_TICK_MS = 200;
/** A rescan reads every host. Pausing this many times as long as it took keeps a broad crawl from doing little else. */
const RESCAN_PAUSE_FACTOR = 10;
/** A worker that couldn't read the state for this share of a lease can't tell whether the others could write to it. */
const OUTAGE_SHARE_OF_LEASE = 1 / 3;
/** A KV Connect client doubles its pause after each try. So it may come back later than we did, by twice the outage. */
const GRACE_PER_OUTAGE = 2;
/** That client's longest pause is under 13 s. */
const LONGEST_GRACE_MS = 20_000;

/** Options of {@linkcode CrawlWorker.join}. */
export interface CrawlWorkerOptions {
  leaseMs: number;
  /** The paths of this worker's text outputs, which it has locked. */
  outputs?: string[];
  /** Called with each output of a worker that has died. */
  recover?(output: string): Promise<void>;
  onError(error: unknown): void;
}

/** What a worker has seen of another worker's record. */
interface Sighting {
  version: string | null;
  /** When it first saw this version, by `performance.now()`. */
  since: number;
}

/** A worker owns hosts, and only the owner takes from a host's queue. Any worker adds to it. */
export class CrawlWorker {
  readonly id = crypto.randomUUID().slice(0, 13);
  readonly notes: ReadingNotes;
  readonly #store: PassStore;
  /** The other workers that count as alive, by id. */
  #others = new Map<string, Sighting>();
  /** The ids of workers that have no record any more. No id is used twice, so they can't come back. */
  readonly #departed = new Set<string>();
  /** When this worker last read the others' records. */
  #watchedAt = Infinity;
  /** Until then, a record that stays unchanged doesn't show that its worker is dead. */
  #graceUntil = 0;
  #nextRenewalAt = 0;
  #plannedRenewal?: Promise<void>;
  #nextRescanAt = 0;
  #timer?: ReturnType<typeof setTimeout>;
  #lastTick?: Promise<void>;
  #hasLeft = false;
  #stallMs = 0;

  private constructor(readonly queue: Queue, readonly options: CrawlWorkerOptions) {
    this.#store = queue.store;
    this.notes = new ReadingNotes(queue.store, () => this.#renewLease());
  }

  /** Stores a new worker's record, and renews it until {@linkcode CrawlWorker.leave}. */
  static async join(queue: Queue, options: CrawlWorkerOptions): Promise<CrawlWorker> {
    const worker = new CrawlWorker(queue, options);
    queue.workerId = worker.id;
    queue.store.fenceBy(worker.id);
    await worker.#tick();
    return worker;
  }

  get isAlone(): boolean {
    return this.#others.size === 0;
  }

  /** Whether a host's owner is this worker, or another that is alive. */
  isOwned(host: HostQueue): boolean {
    const { owner } = host.record;
    if (owner === undefined) return false;
    return owner === this.id || this.#others.has(owner);
  }

  /** Takes more hosts that have work, up to a fair share. Resolves to whether it tried for any. */
  async claim(): Promise<boolean> {
    const wanted = Math.max(0, Math.min(MOST_CLAIMS_AT_ONCE, this.#spareShare()));
    const unowned = this.#store.hosts.values().filter((host) => host.record.queued > 0 && !this.isOwned(host));
    const hosts = unowned.take(wanted).toArray();
    await this.#lookUpOwners(hosts);
    await Promise.all(hosts.map((host) => this.#claimHost(host)));
    return hosts.length > 0;
  }

  /** Takes the job of ending the pass, which only one worker may do. Resolves to `false` if another has it. */
  async becomeJudge(): Promise<boolean> {
    const { state, name, crawl } = this.#store;
    const { judge } = crawl.value;
    if (judge && judge !== this.id && await readWorkerVersion(state, name, judge)) return false;
    return await this.#store.change([], (transaction) => {
      if (this.#store.outdated || transaction.readCrawl().judge !== judge) return false;
      transaction.editCrawl().judge = this.id;
      return true;
    });
  }

  /** Makes the lease longer by `ms`, until it is called with 0. It is for work that leaves no turn to renew the lease. */
  allowStall(ms: number): Promise<void> {
    this.#stallMs = ms;
    return this.#renewLease();
  }

  /**
   * Reserves one page under a limit that all workers share. Resolves to `false` while the pages that are counted
   * and those that are reserved reach the limit.
   */
  reservePage(limit: number): Promise<boolean> {
    return this.#store.change([], (transaction) => {
      const { pages, tickets } = transaction.readCrawl();
      const reserved = Object.values(tickets).reduce((sum, count) => sum + count, 0);
      if (pages + reserved >= limit) return false;
      transaction.editCrawl().tickets[this.id] = (tickets[this.id] ?? 0) + 1;
      return true;
    });
  }

  /** Ends a reservation under the page limit. It counts as a page only if one was fetched. */
  settlePage(transaction: Transaction, fetched: boolean): void {
    const crawl = transaction.editCrawl();
    crawl.tickets[this.id]--;
    if (fetched) crawl.pages++;
  }

  /** Deletes this worker's record, which frees its hosts at once. What it had taken and not finished is still queued. */
  async leave(): Promise<void> {
    this.#hasLeft = true;
    clearTimeout(this.#timer);
    await this.#lastTick;
    await this.#store.change([], (transaction) => {
      transaction.setWorker(this.id, undefined);
      const hasReservations = this.#store.crawl.value?.tickets[this.id];
      if (hasReservations) delete transaction.editCrawl().tickets[this.id];
    });
  }

  /** An owner that this worker doesn't know may have left, or may have only just joined. Its record says which. */
  async #lookUpOwners(hosts: HostQueue[]): Promise<void> {
    const { state, name } = this.#store;
    for (const owner of new Set(hosts.map(({ record }) => record.owner))) {
      if (!owner || this.#departed.has(owner)) continue;
      const version = await readWorkerVersion(state, name, owner);
      if (version) this.#others.set(owner, { version, since: performance.now() });
      else this.#departed.add(owner);
    }
  }

  #claimHost(host: HostQueue): Promise<void> {
    return this.#store.change([{ host: host.host }], (transaction) => {
      const { owner, queued } = transaction.readHost(host);
      if (!queued) return;
      if (owner && !this.#departed.has(owner)) return;
      const record = transaction.editHost(host);
      record.owner = this.id;
      // The fetcher stores the hold itself. If it is still on, the new owner finds it there and notes it again.
      record.heldUntil = undefined;
      record.heldWhy = undefined;
      transaction.afterCommit(() => {
        host.front = [];
      });
    });
  }

  /** How many more hosts this worker's even share allows. It is negative if the worker has too many. */
  #spareShare(): number {
    if (this.#others.size === 0) return Infinity;
    let withWork = 0;
    let owned = 0;
    for (const host of this.#store.hosts.values()) {
      const { queued, heldUntil = 0 } = host.record;
      if (!queued) continue;
      // A host on hold gives its owner nothing to do.
      if (this.isOwned(host) && heldUntil > Date.now()) continue;
      withWork++;
      if (this.queue.owns(host)) owned++;
    }
    const workers = this.#others.size + 1;
    return Math.ceil(withWork / workers) - owned;
  }

  /** The worker's upkeep, which repeats several times a lease. */
  async #tick(): Promise<void> {
    if (performance.now() >= this.#nextRenewalAt) await this.#renewLease();

    const wasAlone = this.isAlone;
    await this.#watchOthers();
    // A worker that is alone knows every change, once it has read what the last of the others left behind.
    const mustRescan = this.isAlone ? !wasAlone : performance.now() >= this.#nextRescanAt;
    if (mustRescan) {
      await this.#rescan();
      this.#releaseExcess();
    }
    await this.#handOver();

    if (this.#hasLeft) return;
    const { leaseMs, onError } = this.options;
    this.#timer = setTimeout(() => {
      this.#lastTick = this.#tick().catch(onError);
    }, Math.min(leaseMs / TICKS_PER_LEASE, LONGEST_TICK_MS));
  }

  /** Each page asks for this twice. All who ask before the record is made share one change. */
  #renewLease(): Promise<void> {
    this.#nextRenewalAt = performance.now() + this.options.leaseMs / RENEWALS_PER_LEASE;
    this.#plannedRenewal ??= this.#store.change([], (transaction) => {
      this.#plannedRenewal = undefined;
      const { outputs } = this.options;
      const leaseMs = this.options.leaseMs + this.#stallMs;
      transaction.setWorker(this.id, { until: Date.now() + leaseMs, leaseMs, outputs, reading: this.notes.ids });
      const { touchedAt, activeAt = touchedAt } = transaction.readCrawl() ?? {};
      if (Date.now() - activeAt > ACTIVITY_NOTED_EVERY_MS && !this.#store.outdated) {
        transaction.editCrawl().activeAt = Date.now();
      }
    });
    return this.#plannedRenewal;
  }

  async #rescan(): Promise<void> {
    const startedAt = performance.now();
    await this.#store.rescan();
    const endedAt = performance.now();
    this.#nextRescanAt = endedAt + RESCAN_PAUSE_FACTOR * (endedAt - startedAt);
  }

  /** Reads the other workers' records, and removes those of the dead. */
  async #watchOthers(): Promise<void> {
    const workers = await Array.fromAsync(listWorkers(this.#store.state, this.#store.name));
    const now = performance.now();
    this.#allowForOutage(now);
    const alive = new Map<string, Sighting>();
    for (const other of workers) {
      if (other.id === this.id) continue;
      const earlier = this.#others.get(other.id);
      const since = earlier?.version === other.version ? earlier.since : now;
      if (this.#isDead(other.value, since, now)) {
        const removed = await this.#removeDead(other);
        if (removed) continue;
      }
      alive.set(other.id, { version: other.version, since });
    }
    this.#others = alive;
  }

  /** Example: the server is away for 10 s. No worker could renew its lease, so the first one back waits for the others. */
  #allowForOutage(now: number): void {
    const outageMs = now - this.#watchedAt;
    this.#watchedAt = now;
    if (outageMs <= OUTAGE_SHARE_OF_LEASE * this.options.leaseMs) return;
    const graceMs = Math.min(GRACE_PER_OUTAGE * outageMs, LONGEST_GRACE_MS);
    this.#graceUntil = Math.max(this.#graceUntil, now + graceMs);
  }

  #isDead(other: WorkerRecord, unchangedSince: number, now: number): boolean {
    // This is measured on our own clock, so the clocks of two machines needn't agree.
    if (now > Math.max(unchangedSince + other.leaseMs, this.#graceUntil)) return true;
    if (Date.now() - other.until > MOST_CLOCK_SKEW_MS) return true;
    // We hold the lock on our output, which we couldn't if its last writer were still running.
    return (other.outputs ?? []).some((path) => this.options.outputs?.includes(path));
  }

  /**
   * Deletes a dead worker's record and its reserved pages, notes what it was reading, and repairs its output. Resolves
   * to `false` if the commit lost to another, as when that worker has renewed its lease after all.
   */
  async #removeDead(dead: StoredWorker): Promise<boolean> {
    const { state, name } = this.#store;
    const crawl = await readCrawlRecord(state, name);
    if (crawl.value) {
      delete crawl.value.tickets[dead.id];
      crawl.value.blamed = blamedAfterDeath(crawl.value.blamed, dead.value.reading ?? []);
    }
    const removed = await state.commit({
      check: [dead, crawl],
      write: [[dead.key, undefined], [crawl.key, crawl.value]],
    });
    if (!removed) return false;

    await this.#store.rescan();
    for (const output of dead.value.outputs ?? []) {
      // If the output is now ours, opening it has repaired it.
      if (!this.options.outputs?.includes(output)) await this.options.recover?.(output);
    }
    return true;
  }

  /** Marks the hosts beyond this worker's share as leaving, so that a worker that has joined gets some. */
  #releaseExcess(): void {
    const excess = Math.max(0, -this.#spareShare());
    const owned = this.#store.hosts.values().filter((host) => this.queue.owns(host) && host.record.queued > 0);
    for (const host of owned.take(excess)) host.leaving = true;
  }

  /** Gives up each leaving host once the entries that were taken from it are finished. */
  async #handOver(): Promise<void> {
    const idle = this.#store.hosts.values().filter((host) => host.leaving && host.taken.size === 0);
    await Promise.all(idle.map(async (host) => {
      await this.queue.updateHost(host, { owner: undefined });
      host.leaving = false;
    }));
  }
}
