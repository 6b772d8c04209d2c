/** Takes one entry from its host's queue to its end: a result, or back into the queue until the host is ready. */
import type { Scope } from "../discovery/scope.ts";
import type { Skip, SkipCause } from "../skip.ts";
import { originOf } from "../url_key.ts";
import { skipBundles, unpackBundle } from "../frontier/bundles.ts";
import type { Queue } from "../frontier/queue.ts";
import { isRequestEntry, type QueueEntry } from "../frontier/records/queue_entry.ts";
import type { CrawlWorker } from "../frontier/worker.ts";
import { admit, readAhead } from "./admission.ts";
import type { Deliveries } from "./deliveries.ts";
import {
  type HostProblem,
  isDown,
  isForbidden,
  isGivenUp,
  type Patience,
  planWait,
  turnedAway,
} from "./host_health.ts";
import type { HandledEntry, HostSchedule } from "./host_schedule.ts";
import type { Persistence } from "./retries.ts";
import { SharedLimits } from "./shared_limits.ts";
import type { Deferral, Visitor } from "./visitor.ts";

/** Options of {@linkcode EntryRunner}. */
export interface EntryRunnerOptions extends Patience {
  perHost: number;
  maxAttempts: number;
  /** Whether pages may come from the cache whatever their host says. */
  replay: boolean;
  /** Whether no more entries than `perHost` may be with the fetcher, so that few are under way when a login expires. */
  noReadAhead: boolean;
  /** Told of the URLs that are skipped together, in bundles. */
  onSkip(skip: Skip): void;
  /** Told once of each hold beyond `maxWaitMs`. */
  onHold(url: string, problem: HostProblem): unknown;
}

/** Another entry has reserved the last page under the limit, and may not use it. So we look again after this long. */
const RESERVATION_POLL_MS = 50;
const LONGEST_APPOINTMENT_MS = 1000;
const SHORTEST_DEFERRAL_MS = 50;
const LONGEST_REASON = 500;

export class EntryRunner {
  readonly #queue: Queue;
  readonly #sharedLimits = new SharedLimits<HostSchedule>();

  constructor(
    readonly worker: CrawlWorker,
    readonly visitor: Visitor,
    readonly deliveries: Deliveries,
    readonly scope: Scope,
    readonly options: EntryRunnerOptions,
  ) {
    this.#queue = worker.queue;
  }

  /** `pageLimit` names the limit by which the entry is to be skipped, if one is reached. */
  async run(schedule: HostSchedule, entry: QueueEntry, pageLimit: string | undefined): Promise<void> {
    const host = schedule.queue;
    if (entry.kind === "bundle") return await this.#runBundle(schedule, entry, pageLimit);
    if (!isRequestEntry(entry)) {
      return await this.deliveries.deliver(host, { entry, handled: await this.visitor.readLinksAgain(entry) });
    }
    if (pageLimit && !entry.isWritten) {
      return await this.#skip(schedule, entry, { reason: "max-pages", rule: pageLimit });
    }
    if (entry.asked === "directly" && schedule.askingEndedBy) {
      const { reason, message } = schedule.askingEndedBy;
      return await this.#skip(schedule, entry, { reason, rule: message.slice(0, LONGEST_REASON) });
    }
    const retryInMs = (entry.retryAt ?? 0) - Date.now();
    if (retryInMs > 0) {
      host.putBack(entry);
      schedule.sleep("retry", Math.min(retryInMs, this.options.giveUpMs));
      // The entry was queued under a longer `giveUpMs`, or by a clock that was ahead.
      if (retryInMs > this.options.giveUpMs) entry.retryAt = undefined;
      return;
    }
    const wait = await this.visitor.discovery.indexPages.planWait(entry);
    if (wait) return await this.#queue.requeue(host, entry, wait);
    if (entry.run?.suspicion && !await this.#mayFetchPossibleCopy(schedule, entry)) return;
    // Where there is no gap to keep, asking the fetcher before each entry would only cost time.
    const goesFreely = this.options.replay || schedule.maxInFlight > 1 && !schedule.problem;
    if (!goesFreely) return await this.#admitAndVisit(schedule, entry);
    this.#setMaxInFlight(schedule, readAhead(this.options.perHost));
    await this.#visit(schedule, entry);
  }

  /** Gives out the entries that were held back for their 403, as results like any other. */
  async releaseForbidden(schedule: HostSchedule, before?: number): Promise<void> {
    await Promise.all(schedule.forbidden.release(before).map((held) => this.deliveries.deliver(schedule.queue, held)));
  }

  #skip({ queue: host }: HostSchedule, entry: QueueEntry, why: SkipCause): Promise<void> {
    return this.deliveries.deliver(host, { entry, handled: { result: { state: "skipped", why } } });
  }

  async #runBundle(schedule: HostSchedule, bundle: QueueEntry, pageLimit: string | undefined): Promise<void> {
    // Nothing else of the host starts meanwhile, since it could overtake a better URL that is still in the bundle.
    schedule.isBusy = true;
    if (pageLimit) await this.#skipBundles(schedule, pageLimit);
    else await unpackBundle(this.#queue, schedule.queue, bundle);
    schedule.isBusy = false;
  }

  async #skipBundles(schedule: HostSchedule, pageLimit: string): Promise<void> {
    const leftOut = await skipBundles(this.#queue, schedule.queue, pageLimit);
    if (!leftOut) return;
    const rule = `${pageLimit}: ${leftOut.count} URLs from sitemaps, of which this is the first`;
    this.options.onSkip({ ...leftOut, reason: "max-pages", rule });
  }

  /** For an entry that may only copy another page. If it may not be fetched now, it has been skipped or put back. */
  async #mayFetchPossibleCopy(schedule: HostSchedule, entry: QueueEntry): Promise<boolean> {
    const isAlone = schedule.inFlight === 1;
    const decision = await this.visitor.discovery.traps.copies.decideOn(entry);
    if (decision.action === "skip") {
      await this.#skip(schedule, entry, decision.why);
      return false;
    }
    if (decision.action === "fetch" || isAlone) return true;
    // The answers under way may show that it needn't be fetched.
    schedule.maxInFlight = 1;
    schedule.queue.putBack(entry);
    return false;
  }

  async #admitAndVisit(schedule: HostSchedule, entry: QueueEntry): Promise<void> {
    if (schedule.hasAppointment) {
      schedule.hasAppointment = false;
      return await this.#visit(schedule, entry);
    }
    const limit = await this.visitor.fetcher.sharedLimit(entry.url);
    const shared = limit && limit.intervalMs > 0 ? limit : undefined;
    if (shared && !this.#sharedLimits.enter(shared.name, schedule)) {
      schedule.queue.putBack(entry);
      schedule.sleep("shared-limit");
      return;
    }
    try {
      const isAdmitted = await this.#admit(schedule, entry, shared?.intervalMs);
      if (isAdmitted) await this.#visit(schedule, entry);
      else schedule.queue.putBack(entry);
    } finally {
      const next = shared ? this.#sharedLimits.leave(shared.name) : [];
      for (const waiting of next) waiting.wake();
    }
  }

  /** Resolves to whether the entry may go to the fetcher now. If not, its host has been put to sleep. */
  async #admit(schedule: HostSchedule, entry: QueueEntry, sharedGapMs: number | undefined): Promise<boolean> {
    const isGivenUp = this.#isGivenUp(schedule);
    const recheckRobots = isGivenUp && !schedule.hadLastChance;
    schedule.hadLastChance = isGivenUp;
    const explanation = await this.visitor.checkHost(entry.url, { recheckRobots });
    const admission = admit(explanation, { now: Date.now(), perHost: this.options.perHost, isGivenUp, sharedGapMs });
    if (admission.action === "defer") {
      await this.#deferHost(schedule, entry, admission.problem);
      return false;
    }
    schedule.problem = undefined;
    if (admission.action === "sleep") {
      schedule.sleep("gap", admission.ms);
      // Over a longer wait, another job may well meet a hold. At a shared limit, other hosts may take the turn.
      schedule.hasAppointment = admission.ms < LONGEST_APPOINTMENT_MS && sharedGapMs === undefined;
      return false;
    }
    this.#setMaxInFlight(schedule, admission.maxInFlight);
    return true;
  }

  #setMaxInFlight(schedule: HostSchedule, count: number): void {
    schedule.maxInFlight = this.options.noReadAhead ? Math.min(count, this.options.perHost) : count;
  }

  #isGivenUp({ queue: { record } }: HostSchedule): boolean {
    return isGivenUp(record.downSince, this.options, Date.now());
  }

  #persistence(schedule: HostSchedule): Persistence {
    const { maxAttempts, giveUpMs } = this.options;
    const { host, record: { served } } = schedule.queue;
    const isFirstPass = !this.visitor.history.ledgers.get(host)?.hasBeenWhole;
    const hasHadPages = served !== undefined || schedule.forbidden.workingUrl !== undefined;
    const waitsOutBlocks = isFirstPass && hasHadPages;
    return { maxAttempts, giveUpMs, hostIsGivenUp: this.#isGivenUp(schedule), waitsOutBlocks };
  }

  async #visit(schedule: HostSchedule, entry: QueueEntry): Promise<void> {
    const { maxPages } = this.scope;
    const hasPageLimit = maxPages < Infinity && !entry.isWritten;
    if (hasPageLimit && !await this.worker.reservePage(maxPages)) {
      schedule.queue.putBack(entry);
      schedule.sleep("retry", RESERVATION_POLL_MS);
      return;
    }
    const settle = hasPageLimit ? this.worker.settlePage.bind(this.worker) : undefined;
    this.visitor.redirects.begin(entry);
    try {
      await this.#fetchAndRecord(schedule, entry, settle);
    } finally {
      this.visitor.redirects.end(entry);
    }
  }

  /** It returns its last promise without awaiting it, so that the page's body can be freed while that is pending. */
  async #fetchAndRecord(schedule: HostSchedule, entry: QueueEntry, settle: HandledEntry["settle"]): Promise<unknown> {
    const number = schedule.forbidden.nextNumber();
    const turn = await this.visitor.visit(entry, () => this.#persistence(schedule));
    if (turn.kind === "deferred") return this.#deferEntry(schedule, entry, turn, settle);

    const { handled } = turn;
    const { page, result: { state, why, hops } } = handled;
    if (state === "done" && isForbidden(page?.status) && !this.options.replay) {
      return this.#holdForbidden(schedule, { entry, handled, settle }, number);
    }
    const { method, headers } = hops?.at(-1) ?? entry;
    if (state === "done" && page?.ok && !method && !headers) schedule.forbidden.workingUrl = page.url;
    if (state === "done") schedule.errors.end();

    // The steps start in this order, so that earlier 403s are stored before this visit.
    const steps: Promise<void>[] = [];
    // An answer from the cache doesn't show that the host still lets us in.
    const endsStreak = state === "done" && page?.outcome !== "cached";
    if (endsStreak && schedule.forbidden.heldCount > 0) steps.push(this.releaseForbidden(schedule, number));
    steps.push(this.deliveries.deliver(schedule.queue, { entry, handled, settle }));
    if (why?.reason === "http-error") steps.push(this.#countError(schedule, entry, why.rule));
    return Promise.all(steps);
  }

  async #deferEntry(
    schedule: HostSchedule,
    entry: QueueEntry,
    { plan, hostProblem, httpError }: Deferral,
    settle: HandledEntry["settle"],
  ): Promise<void> {
    const steps: Promise<void>[] = [];
    if (hostProblem) steps.push(this.#deferHost(schedule, entry, hostProblem));
    if (httpError) steps.push(this.#countError(schedule, entry, httpError));
    steps.push(this.#requeue(schedule, entry, plan, settle));
    await Promise.all(steps);
  }

  async #requeue(
    { queue: host }: HostSchedule,
    entry: QueueEntry,
    changes: Partial<QueueEntry>,
    settle: HandledEntry["settle"],
  ): Promise<void> {
    const steps = [this.#queue.requeue(host, entry, changes)];
    if (settle) steps.push(this.#queue.store.change([], (transaction) => settle(transaction, false)));
    await Promise.all(steps);
  }

  /** Puts the host to sleep until its problem is over, or until it is to be given up, and records why. */
  async #deferHost(schedule: HostSchedule, entry: QueueEntry, problem: HostProblem): Promise<void> {
    const host = schedule.queue;
    const now = Date.now();
    const { retryAt, wakeAt, downSince, isParked } = planWait(problem, host.record.downSince, this.options, now);
    // The pages that no link has led to come last, and keep no pass waiting. Their rows are stale, and say why.
    if (entry.asked === "directly" && (isParked || isDown(problem))) {
      schedule.askingEndedBy = problem;
      return;
    }
    schedule.maxInFlight = 1;
    schedule.problem = problem;
    schedule.nextIsProbe = problem.reason === "breaker-open";
    schedule.sleep(isParked ? "parked" : "problem", Math.max(wakeAt - now, SHORTEST_DEFERRAL_MS));
    if (isParked && !entry.tries) await this.options.onHold(entry.url, problem);
    const heldWhy = problem.message.slice(0, LONGEST_REASON);
    await this.#queue.updateHost(host, { heldUntil: retryAt, heldWhy, downSince });
  }

  async #countError(schedule: HostSchedule, entry: QueueEntry, httpError: string): Promise<void> {
    // One broken URL that is tried again and again says nothing about its host.
    if (schedule.queue.record.downSince || entry.failedAt !== undefined) return;
    const problem = schedule.errors.add(httpError, this.options);
    if (problem) await this.#deferHost(schedule, entry, problem);
  }

  async #holdForbidden(schedule: HostSchedule, held: HandledEntry, number: number): Promise<void> {
    const { forbidden, queue: host } = schedule;
    // The host was found to forbid everything while this entry was under way.
    const isTurnedAwayAlready = (schedule.askingEndedBy ?? schedule.problem)?.reason === "blocked";
    if (isTurnedAwayAlready) return await this.#requeue(schedule, held.entry, {}, held.settle);
    forbidden.hold(held, number);
    // With nothing else in the queue, there is no request that a check could spare the host.
    const hasMoreToAsk = host.record.queued > forbidden.heldCount;
    if (!forbidden.isCheckDue || !hasMoreToAsk || schedule.isBusy) return;

    schedule.isBusy = true;
    const url = forbidden.workingUrl ?? await this.visitor.knownUrlOn(host.host) ?? `${originOf(held.entry.url)}/`;
    const isTurnedAway = await this.visitor.isTurnedAwayAt(url);
    schedule.isBusy = false;
    if (!isTurnedAway) {
      forbidden.checkPassed();
      return await this.releaseForbidden(schedule);
    }
    await Promise.all([
      this.#deferHost(schedule, held.entry, turnedAway(held.handled.page!.status!, url, Date.now())),
      ...forbidden.release().map(({ entry, settle }) => this.#requeue(schedule, entry, {}, settle)),
    ]);
  }
}
