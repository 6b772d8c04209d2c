/** Which host goes next, and when the run is over. A host that must wait holds no place, so it delays no other. */
import { WaitGroup } from "../../common/wait_group.ts";
import type { Scope } from "../discovery/scope.ts";
import type { HostQueue } from "../frontier/host_queue.ts";
import type { Queue } from "../frontier/queue.ts";
import type { QueueEntry } from "../frontier/records/queue_entry.ts";
import type { CrawlWorker } from "../frontier/worker.ts";
import { Deliveries, type Delivery, type Outcome } from "./deliveries.ts";
import { EntryRunner, type EntryRunnerOptions } from "./entry_runner.ts";
import { HostSchedule } from "./host_schedule.ts";
import type { PassEnd } from "./pass_end.ts";
import { downHosts, finishedOutcome, pauseOutcome } from "./run_outcome.ts";
import type { Visitor } from "./visitor.ts";

/** Options of {@linkcode Scheduler}. */
export interface SchedulerOptions extends EntryRunnerOptions {
  concurrency: number;
}

const SPARE_PLACES_PER_CONNECTION = 3;
const ENOUGH_SPARE_PLACES = 128;
const HOSTS_PER_CONNECTION = 24;
/** Other workers may free hosts or queue URLs without this one hearing of it, so it looks this often. */
const POLL_MS = 200;
/** How many entries are read from a host's queue at once: few where they go one by one, and many where they go fast. */
const SMALL_LOAD = 16;
const LARGE_LOAD = 400;
/** Past a page limit, entries are only recorded as skipped, and so many go at once. */
const SKIPS_AT_ONCE = 200;

/**
 * An entry spends much of its time waiting for its turn or for a commit. So besides a place for each connection, a crawl
 * has spare ones. With too many, a busy crawl would only keep each entry waiting for longer, and in memory.
 */
function sparePlacesFor(concurrency: number): number {
  return Math.min(SPARE_PLACES_PER_CONNECTION * concurrency, Math.max(concurrency, ENOUGH_SPARE_PLACES));
}

/** Runs one worker's share of a pass. */
export class Scheduler {
  readonly #queue: Queue;
  readonly #deliveries: Deliveries;
  readonly #runner: EntryRunner;
  readonly #schedules = new Map<HostQueue, HostSchedule>();
  readonly #hostsWithWork = new Set<HostQueue>();
  /** Hosts that may be able to start something, in the order in which they became so. */
  readonly #ready = new Set<HostSchedule>();
  readonly #tasks = new WaitGroup();
  readonly #poll: ReturnType<typeof setInterval>;
  readonly #sparePlaces: number;
  /** Entries and reads of queues that are under way. */
  #underWay = 0;
  /** Whether there may be hosts to claim. */
  #mayClaim = true;
  /** Set by each finish, so that the end is seen at once and not at the next poll. */
  #mayBeOver = false;
  #isClaiming = false;
  #isAtPageLimit = false;
  #stepIsPlanned = false;

  constructor(
    readonly worker: CrawlWorker,
    readonly visitor: Visitor,
    readonly passEnd: PassEnd,
    readonly scope: Scope,
    readonly options: SchedulerOptions,
  ) {
    this.#queue = worker.queue;
    this.#sparePlaces = sparePlacesFor(options.concurrency);
    this.#deliveries = new Deliveries(worker.queue);
    this.#runner = new EntryRunner(worker, visitor, this.#deliveries, scope, options);
    this.#queue.store.onChange = (host) => this.#onHostChanged(host);
    this.#poll = setInterval(() => {
      this.#mayClaim = true;
      this.#planStep();
    }, POLL_MS);
    this.#planStep();
  }

  /** The next delivery, or how the run has ended. Nothing more is fetched while those that wait aren't taken. */
  next(): Promise<IteratorResult<Delivery, Outcome>> {
    return this.#deliveries.next();
  }

  fail(error: unknown): void {
    this.#deliveries.fail(error);
  }

  /** Call it once the requests have been aborted. */
  async close(): Promise<void> {
    clearInterval(this.#poll);
    this.#deliveries.close();
    await this.#tasks.idle();
    for (const schedule of this.#schedules.values()) schedule.close();
  }

  /** Runs work in the background. Its failure ends the run, and its end may let something else start. */
  #track(work: Promise<unknown>, onEnd: () => void): void {
    const end = (): void => {
      onEnd();
      this.#tasks.end();
      this.#planStep();
    };
    this.#tasks.begin();
    work.then(end, (error) => {
      this.fail(error);
      end();
    });
  }

  /** The same for work on a host, which takes one of the crawl's places until it is done. */
  #trackFor(schedule: HostSchedule, work: Promise<unknown>): void {
    this.#underWay++;
    this.#track(work, () => {
      this.#underWay--;
      this.#mayBeOver = true;
      this.#ready.add(schedule);
    });
  }

  #onHostChanged(host: HostQueue): void {
    if (this.#queue.owns(host) && host.record.queued > 0) this.#hostsWithWork.add(host);
    else this.#hostsWithWork.delete(host);
    if (this.#queue.owns(host)) {
      const schedule = this.#schedules.get(host) ?? new HostSchedule(host, (woken) => this.#markReady(woken));
      this.#schedules.set(host, schedule);
      if (schedule.pause === "retry") schedule.wake();
      this.#markReady(schedule);
    } else if (host.record.queued > 0) {
      this.#mayClaim = true;
      this.#planStep();
    }
  }

  #markReady(schedule: HostSchedule): void {
    this.#ready.add(schedule);
    this.#planStep();
  }

  /** Many things happen in one turn of the event loop, and one step deals with them all. */
  #planStep(): void {
    if (this.#stepIsPlanned) return;
    this.#stepIsPlanned = true;
    queueMicrotask(() => {
      this.#stepIsPlanned = false;
      if (!this.#deliveries.hasEnded) this.#step();
    });
  }

  #step(): void {
    const places = this.options.concurrency + this.#sparePlaces;
    if (!this.#isAtPageLimit && this.#queue.store.crawl.value?.pages >= this.scope.maxPages) {
      this.#isAtPageLimit = true;
      for (const schedule of this.#schedules.values()) this.#ready.add(schedule);
    }
    // A host that has started something goes to the back of the set, and so comes up again in this loop.
    for (const schedule of this.#ready) {
      if (this.#underWay >= places) break;
      this.#ready.delete(schedule);
      const started = this.#startNext(schedule);
      if (started) this.#ready.add(schedule);
    }
    // A host that begins late ends late, however idle the crawl is by then. So thousands begin at once. More are claimed
    // only as they are needed, which bounds memory.
    const hasFewHosts = this.#hostsWithWork.size < HOSTS_PER_CONNECTION * this.options.concurrency;
    const hasRoom = hasFewHosts || this.#underWay < places / 2 || this.#isAtPageLimit;
    const hasReason = this.#mayClaim || this.#mayBeOver && this.#tasks.isIdle;
    if (this.#isClaiming || !hasRoom || !hasReason) return;
    this.#isClaiming = true;
    this.#track(this.#claimOrFinish(), () => {
      this.#isClaiming = false;
    });
  }

  /** The rule by which no more pages are fetched from the host, if a page limit is reached. */
  #pageLimitOn({ record }: HostQueue): string | undefined {
    const { maxPages, maxPagesPerHost } = this.scope;
    if (this.#isAtPageLimit) return `max pages ${maxPages}`;
    return record.pages >= maxPagesPerHost ? `max pages per host ${maxPagesPerHost}` : undefined;
  }

  /** Starts the host's next entry if it may have one. Returns whether it did. */
  #startNext(schedule: HostSchedule): boolean {
    const host = schedule.queue;
    if (schedule.isBusy) return false;
    const pageLimit = this.#pageLimitOn(host);
    if (!this.#mayStart(schedule, pageLimit)) {
      // Visits that are held back wait for the host's next answer. None is coming, so they go out as they are.
      const nextAnswerIsFarOff = schedule.inFlight === 0 && (schedule.pause !== "gap" || host.leaving);
      if (nextAnswerIsFarOff && schedule.forbidden.heldCount > 0) {
        this.#trackFor(schedule, this.#runner.releaseForbidden(schedule));
      }
      return false;
    }
    const entry = schedule.nextIsProbe ? undefined : host.take();
    if (!entry) {
      const count = pageLimit || schedule.maxInFlight > 1 ? LARGE_LOAD : SMALL_LOAD;
      this.#trackFor(schedule, this.#load(schedule, count));
      return false;
    }
    this.#trackFor(schedule, this.#run(schedule, entry, pageLimit));
    return true;
  }

  #mayStart(schedule: HostSchedule, pageLimit: string | undefined): boolean {
    const { queue: host, inFlight, maxInFlight, pause, forbidden } = schedule;
    if (!this.#queue.owns(host) || host.record.queued <= host.taken.size) return false;
    // Skipping what is past a page limit needs no request, so it doesn't wait for the host.
    if (pageLimit) return inFlight < SKIPS_AT_ONCE;
    if (pause || inFlight >= maxInFlight || this.#awaitsSitemap(schedule)) return false;
    // An entry that will only wait behind its host's others gets a spare place or none, so slow hosts hold up no other.
    if (inFlight >= this.options.perHost && this.#underWay >= this.#sparePlaces) return false;
    return host.record.pages + inFlight + forbidden.heldCount < this.scope.maxPagesPerHost;
  }

  /**
   * Under a page limit, nothing starts while a sitemap is being read. It may list better pages. And if two were read at
   * once, the quicker would fill the limit, so that the same site gave other pages from pass to pass.
   */
  #awaitsSitemap({ sitemapsInFlight }: HostSchedule): boolean {
    const hasPageLimit = Math.min(this.scope.maxPages, this.scope.maxPagesPerHost) < Infinity;
    return hasPageLimit && sitemapsInFlight > 0;
  }

  async #run(schedule: HostSchedule, entry: QueueEntry, pageLimit: string | undefined): Promise<void> {
    schedule.inFlight++;
    if (entry.kind === "sitemap") schedule.sitemapsInFlight++;
    await this.#runner.run(schedule, entry, pageLimit);
    if (entry.kind === "sitemap") schedule.sitemapsInFlight--;
    schedule.inFlight--;
  }

  async #load(schedule: HostSchedule, count: number): Promise<void> {
    const host = schedule.queue;
    schedule.isBusy = true;
    if (schedule.nextIsProbe) {
      schedule.nextIsProbe = false;
      schedule.probes++;
      await this.#queue.loadProbe(host, schedule.probes);
    } else {
      await this.#queue.load(host, count);
    }
    schedule.isBusy = false;
    // Another worker has changed the queue, and its counts have not reached us yet.
    if (host.front.length === 0) schedule.sleep("retry", POLL_MS);
  }

  /** Whether this worker or another is still queuing start URLs. It throws if that was left half done. */
  async #awaitsStartUrls(): Promise<boolean> {
    const { store } = this.#queue;
    if (this.visitor.discovery.seeding) return true;
    if (!store.crawl.value?.isSeeding) return false;
    if (!this.worker.isAlone) return true;
    // The last of the others may have finished it just before leaving.
    await store.rescan();
    if (!store.crawl.value?.isSeeding) return true;
    throw new Error(`The crawl ${store.name} was stopped before all its start URLs were queued. Give them again`);
  }

  /** Looks for more hosts, and with nothing under way, for the end of the run. */
  async #claimOrFinish(): Promise<void> {
    this.#mayClaim = false;
    this.#mayBeOver = false;
    if (await this.worker.claim()) {
      this.#mayClaim = true;
      return;
    }
    if (this.#underWay > 0 || await this.#awaitsStartUrls()) return;
    const { store } = this.#queue;
    const unfinished = store.hosts.values().filter(({ record }) => record.queued > 0).toArray();
    if (unfinished.length === 0 || store.outdated) {
      if (await this.passEnd.finish(this.#deliveries)) this.#deliveries.end(finishedOutcome(store));
      else this.#mayClaim = true;
      return;
    }
    const waiting = unfinished.map((host) => {
      const schedule = this.#queue.owns(host) ? this.#schedules.get(host) : undefined;
      return { host, schedule, hasOwner: this.worker.isOwned(host) };
    });
    const outcome = pauseOutcome(store, waiting, Date.now() + this.options.maxWaitMs);
    if (outcome && await this.passEnd.pause(this.#deliveries, downHosts(waiting))) this.#deliveries.end(outcome);
  }
}
