/** Which host goes next. A host that must wait holds no place, so it delays no other. */
import type { Explanation } from "../../mod.ts";
import { finishEntry } from "../frontier/finish.ts";
import type { HostQueue } from "../frontier/host_queue.ts";
import { closePass } from "../frontier/pass.ts";
import type { Queue } from "../frontier/queue.ts";
import type { OutputCheckpoint } from "../frontier/records/output_checkpoint.ts";
import type { QueueEntry } from "../frontier/records/queue_entry.ts";
import type { Transaction } from "../frontier/transaction.ts";
import type { CrawlWorker } from "../frontier/worker.ts";
import type { Scope } from "../discovery/scope.ts";
import type { CrawlStats } from "../stats.ts";
import type { Setback, Visit, Visitor } from "./visit.ts";

/** Options of {@linkcode Scheduler}. */
export interface SchedulerOptions {
  perHost: number;
  concurrency: number;
  maxAttempts: number;
  maxWaitMs: number;
  giveUpMs: number;
  jitter: number;
  /** Whether pages may come from the cache whatever their host says. */
  replay: boolean;
  /** Told once of each hold beyond `maxWaitMs`. */
  onHold(url: string, problem: Setback["problem"]): unknown;
}

/** A visit that waits for the consumer. */
export interface Delivery extends Visit {
  entry: QueueEntry;
  /** Records it as done. Calls are committed in their order. */
  finish(mark?: OutputCheckpoint): void;
}

/** How a run ends. */
export type Outcome = Pick<CrawlStats, "state" | "why" | "resumeAt">;

/** A site that this worker owns. */
interface Turns {
  site: HostQueue;
  /** Entries at once: one where there is a gap to keep, so that the best URL is chosen as late as possible. */
  width: number;
  /** Pages under way, for the limit per host. */
  pages: number;
  loading?: boolean;
  timer?: ReturnType<typeof setTimeout>;
  /** Why it is waiting, if not just for its gap, and whether that is for longer than the user will wait. */
  problem?: Setback["problem"];
  parked?: boolean;
  /** Times that its breaker has been waited for, and whether the next entry is the probe. */
  probes: number;
  probing?: boolean;
  /** URLs in a row that it has answered with errors only, and since when. */
  errors?: { count: number; since: number };
}

/** A request goes to the fetcher this long before its turn, so that the cache and the lease are ready by then. */
const LEAD_MS = 250;
/** Where there is no gap, this many entries are under way for each request, since each waits for several commits. */
const READ_AHEAD = 8;
const DOWN = ["robots-unreachable", "breaker-open"];

/** Runs one worker's share of a pass. */
export class Scheduler {
  readonly #queue: Queue;
  readonly #turns = new Map<HostQueue, Turns>();
  /** Sites that may be able to start something, in the order in which they became so. */
  readonly #ready = new Set<Turns>();
  readonly #tasks = new Set<Promise<unknown>>();
  #deliveries: Delivery[] = [];
  /** Each lets go of a task that waits for its visit to be taken. */
  readonly #untaken = new Set<() => void>();
  #underWay = 0;
  #claimable = true;
  /** Set by each finish, so that the end is seen at once and not at the next poll. */
  #mayBeOver = false;
  #tending = false;
  #spent = false;
  #pumping = false;
  #wake = (): void => {};
  #end?: { outcome: Outcome } | { error: unknown };
  #poll: ReturnType<typeof setInterval>;

  constructor(
    readonly worker: CrawlWorker,
    readonly visitor: Visitor,
    readonly scope: Scope,
    readonly options: SchedulerOptions,
  ) {
    this.#queue = worker.queue;
    this.#queue.store.onChange = (site) => this.#consider(site);
    this.#poll = setInterval(() => {
      this.#claimable = true;
      this.#nudge();
    }, 200);
    this.#nudge();
  }

  /** The next visit, or how the run has ended. Nothing more is fetched while the visits under way aren't taken. */
  async next(): Promise<Delivery | Outcome> {
    while (true) {
      if (this.#end && "error" in this.#end) throw this.#end.error;
      const next = this.#deliveries.shift() ?? this.#end?.outcome;
      if (next) return next;
      await new Promise<void>((resolve) => this.#wake = resolve);
    }
  }

  fail(error: unknown): void {
    this.#end ??= { error };
    this.#wake();
  }

  /** Call it once the requests have been aborted. */
  async close(): Promise<void> {
    this.fail(new Error("The crawl is closed"));
    clearInterval(this.#poll);
    for (const release of this.#untaken) release();
    while (this.#tasks.size) await Promise.all(this.#tasks);
    for (const { timer } of this.#turns.values()) clearTimeout(timer);
  }

  #track(work: Promise<unknown>): void {
    const task = work.catch((error) => this.fail(error)).then(() => {
      this.#tasks.delete(task);
      this.#nudge();
    });
    this.#tasks.add(task);
  }

  #consider(site: HostQueue): void {
    if (this.#queue.owns(site)) {
      if (!this.#turns.has(site)) this.#turns.set(site, { site, width: 1, pages: 0, probes: 0 });
      this.#ready.add(this.#turns.get(site)!);
    } else if (site.record.queued) this.#claimable = true;
    this.#nudge();
  }

  #nudge(): void {
    if (this.#pumping) return;
    this.#pumping = true;
    queueMicrotask(() => {
      this.#pumping = false;
      if (!this.#end) this.#pump();
    });
  }

  #pump(): void {
    const most = 8 * this.options.concurrency;
    if (!this.#spent && this.#queue.store.crawl.value?.pages >= this.scope.maxPages) {
      this.#spent = true;
      for (const turns of this.#turns.values()) this.#ready.add(turns);
    }
    for (const turns of this.#ready) {
      if (this.#underWay >= most) return;
      this.#ready.delete(turns);
      if (this.#start(turns)) this.#ready.add(turns);
    }
    // Hosts are claimed only as they are needed: that bounds memory, and what a crash holds up.
    if (this.#tending || !this.#claimable && this.#tasks.size || this.#underWay >= most / 2 && !this.#spent) return;
    if (!this.#claimable && !this.#mayBeOver) return;
    this.#tending = true;
    this.#track(this.#tend().finally(() => this.#tending = false));
  }

  #start(turns: Turns): boolean {
    const { site } = turns;
    const full = this.#spent || site.record.pages >= this.scope.maxPagesPerHost;
    const idle = !turns.loading && (full || !turns.timer) && this.#queue.owns(site);
    if (!idle || site.taken.size >= (full ? 200 : turns.width) || site.record.queued <= site.taken.size) return false;
    if (!full && site.record.pages + turns.pages >= this.scope.maxPagesPerHost) return false;
    const entry = turns.probing ? undefined : site.take();
    if (!entry) {
      this.#track(this.#load(turns, full || turns.width > 1 ? 400 : 16));
      return false;
    }
    this.#underWay++;
    turns.pages++;
    this.#track(
      this.#run(turns, entry, full).finally(() => {
        this.#underWay--;
        turns.pages--;
        this.#mayBeOver = true;
        this.#ready.add(turns);
      }),
    );
    return true;
  }

  async #load(turns: Turns, count: number): Promise<void> {
    const { site, probing } = turns;
    [turns.loading, turns.probing] = [true, false];
    this.#underWay++;
    await (probing ? this.#queue.loadProbe(site, ++turns.probes) : this.#queue.load(site, count));
    turns.loading = false;
    this.#underWay--;
    if (site.front.length) this.#ready.add(turns);
  }

  async #run(turns: Turns, entry: QueueEntry, full: boolean): Promise<unknown> {
    const { site } = turns;
    const { maxPages, maxPagesPerHost } = this.scope;
    if (entry.kind === "gone" || entry.kind === "nearer") {
      const visit = await this.visitor.visit(entry, this.options.maxWaitMs, () => false);
      return this.#deliver(turns, entry, visit as Visit);
    }
    if (full) {
      const rule = this.#spent ? `max pages ${maxPages}` : `max pages per host ${maxPagesPerHost}`;
      return this.#deliver(turns, entry, {
        ending: { state: "skipped", why: { reason: "max-pages", rule }, blind: true },
      });
    }
    const maxWaitMs = await this.#admit(turns, entry);
    const ticket = maxWaitMs === undefined || maxPages === Infinity
      ? undefined
      : await this.worker.reservePage(maxPages);
    if (ticket === false) this.#sleep(turns, 50);
    if (maxWaitMs === undefined || ticket === false) return site.putBack(entry);
    const mayRetry = (attempts: number) =>
      !this.#givenUp(site) && (entry.tries ?? 0) + attempts < this.options.maxAttempts;
    const visit = await this.visitor.visit(entry, maxWaitMs, mayRetry);
    const used = "ending" in visit && !!visit.ending.page;
    const punch = ticket && ((transaction: Transaction) => this.worker.settlePage(transaction, used));
    // Not awaited, so that the page's body can be freed while its finish is being stored.
    if ("ending" in visit) {
      return Promise.all([this.#deliver(turns, entry, visit, punch), this.#watchErrors(turns, entry, visit)]);
    }
    const saved = this.#setBack(turns, entry, visit.problem, Math.max(50, +(visit.problem.retryAt ?? 0) - Date.now()));
    const requeued = this.#queue.requeue(site, entry, (entry.tries ?? 0) + visit.attempts);
    await Promise.all([saved, requeued, punch && this.#queue.store.change([], punch)]);
  }

  /** A site that answers everything with a 429, or a short Retry-After, trips no breaker. That is one long hold. */
  #watchErrors(turns: Turns, entry: QueueEntry, { ending }: Visit): Promise<void> | undefined {
    if (ending.state === "done") turns.errors = undefined;
    if (ending.why?.reason !== "http-error" || turns.site.record.downSince) return;
    const errors = turns.errors ??= { count: 0, since: performance.now() };
    const waitMs = Math.max(this.options.maxWaitMs, this.options.giveUpMs) + 1000;
    if (++errors.count < 2 || performance.now() - errors.since < waitMs) return;
    const message = `It has given nothing but errors for a long time. ${ending.why.rule}`;
    return this.#setBack(turns, entry, { reason: "held", message, retryAt: new Date(Date.now() + waitMs) }, waitMs);
  }

  /** Resolves to how long the fetcher may wait for the entry, or to `undefined` if it is not its time yet. */
  async #admit(turns: Turns, entry: QueueEntry): Promise<number | undefined> {
    const { maxWaitMs, jitter, perHost, replay } = this.options;
    if (replay || turns.width > 1 && !turns.problem) {
      turns.width = READ_AHEAD * perHost;
      return maxWaitMs;
    }
    const outlook: Explanation = await this.visitor.look(entry.url, maxWaitMs);
    const waitMs = +(outlook.retryAt ?? outlook.readyAt) - Date.now();
    // Our own gap is no reason to pause, however long the user has made it.
    const ownGapMs = outlook.gapSource === "crawl-delay" ? 0 : outlook.gapMs * (1 + jitter) + 10;
    const troubled = outlook.retryAt && !(outlook.reason === "held" && waitMs <= ownGapMs);
    if (troubled && DOWN.includes(outlook.reason!) && this.#givenUp(turns.site)) {
      turns.width = READ_AHEAD * perHost;
      return maxWaitMs;
    }
    if (troubled) return void await this.#setBack(turns, entry, outlook, waitMs);
    turns.problem = undefined;
    if (outlook.reason === "held" || outlook.allowed && waitMs > LEAD_MS) {
      return void this.#sleep(turns, waitMs - (outlook.allowed ? LEAD_MS - 10 : 0));
    }
    turns.width = outlook.gapMs || !outlook.allowed ? 1 : READ_AHEAD * perHost;
    return Math.max(maxWaitMs, ownGapMs + LEAD_MS);
  }

  #givenUp({ record }: HostQueue): boolean {
    return Date.now() - (record.downSince ?? Infinity) >= this.options.giveUpMs;
  }

  async #setBack(turns: Turns, entry: QueueEntry, problem: Setback["problem"], waitMs: number): Promise<void> {
    const { reason, message, retryAt } = problem;
    turns.width = 1;
    turns.problem = { reason, message, retryAt };
    this.#sleep(turns, waitMs);
    if (!retryAt) return;
    turns.probing = reason === "breaker-open";
    turns.parked = waitMs > this.options.maxWaitMs;
    const downSince = turns.site.record.downSince ?? (DOWN.includes(reason!) ? Date.now() : undefined);
    if (turns.parked && !entry.tries) await this.options.onHold(entry.url, turns.problem);
    await this.#queue.updateHost(turns.site, { heldUntil: +retryAt, heldWhy: message.slice(0, 500), downSince });
  }

  #sleep(turns: Turns, ms: number): void {
    clearTimeout(turns.timer);
    turns.timer = setTimeout(() => {
      turns.timer = turns.parked = undefined;
      this.#ready.add(turns);
      this.#nudge();
    }, Math.min(Math.max(Math.ceil(ms), 0), 2 ** 31 - 1));
  }

  /** Resolves once the consumer has taken the visit and its finish is stored, or the run is over. */
  #deliver({ site }: Turns, entry: QueueEntry, visit: Visit, also?: (transaction: Transaction) => void): Promise<void> {
    const { promise, resolve } = Promise.withResolvers<void>();
    const { ending } = visit;
    if (this.#end) return Promise.resolve();
    this.#untaken.add(resolve);
    const finish = (mark?: OutputCheckpoint) => {
      this.#untaken.delete(resolve);
      resolve(finishEntry(this.#queue, site, entry, ending, { checkpoint: mark, also }));
    };
    this.#deliveries.push({ ...visit, entry, finish });
    this.#wake();
    return promise;
  }

  /** Looks for more hosts, and with nothing under way, for the end. */
  async #tend(): Promise<void> {
    this.#claimable = this.#mayBeOver = false;
    if (await this.worker.claim()) return void (this.#claimable = true);
    if (this.#underWay) return;
    const { store } = this.#queue;
    const left = [...store.hosts.values().filter(({ record }) => record.queued)];
    const outcome = left.length && !store.outdated
      ? this.#stuck(left)
      : await closePass(this.#queue) && this.#finished();
    if (outcome) this.#end ??= { outcome };
    else if (!left.length) this.#claimable = true;
    this.#wake();
  }

  #hasPages(): boolean {
    return this.#queue.store.hosts.values().some(({ record }) => record.served);
  }

  #finished(): Outcome {
    return { state: this.#hasPages() || this.#queue.store.outdated ? "finished" : "unreachable" };
  }

  /** How the run ends if none of the hosts that have work is worth waiting for. */
  #stuck(left: HostQueue[]): Outcome | undefined {
    const waits = left.map((site) => this.#queue.owns(site) ? this.#turns.get(site) : undefined);
    const first = left.reduce((a, b) => (b.record.heldUntil ?? 0) < (a.record.heldUntil ?? 0) ? b : a);
    const why = `${first.host}: ${first.record.heldWhy}`;
    if (waits.every((turns) => turns?.timer && turns.problem?.reason === "robots-unreachable") && !this.#hasPages()) {
      return { state: "unreachable", why };
    }
    const far = Date.now() + this.options.maxWaitMs;
    const parked = left.every((site, i) =>
      waits[i] ? waits[i].parked : this.worker.isOwned(site) && site.record.heldUntil! > far
    );
    return parked ? { state: "paused", why, resumeAt: new Date(first.record.heldUntil!) } : undefined;
  }
}
