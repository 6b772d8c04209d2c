/**
 * Whether a crawl goes on asking a host that is in trouble, waits for it, or gives it up. This is the only place that
 * decides it. No I/O.
 *
 * The fetcher judges single answers, and names a problem: a hold, an open breaker, a block. Added here is what shows only
 * over many URLs, or over a longer time: nothing but 403s, nothing but errors, and an outage that has lasted too long.
 */
import { HOUR_MS, SECOND_MS } from "../../common/time.ts";
import type { Problem } from "../../mod.ts";

/** Why a host waits, beyond its usual gap. */
export type HostProblem = Pick<Problem, "reason" | "message" | "retryAt">;

/** How long the user will wait for a host that asks for it, and for one that fails. */
export interface Patience {
  maxWaitMs: number;
  giveUpMs: number;
}

/** How a host waits out a problem. */
export interface Wait {
  /** When the problem is over, and when the host is looked at again, which may be earlier. */
  retryAt: number;
  wakeAt: number;
  /** Present while the host is failing. */
  downSince?: number;
  /** Whether that is longer than the user will wait. */
  isParked: boolean;
}

/** A host that forbids everything is left alone for this long. A later run asks again. */
const TURNED_AWAY_FOR_MS = HOUR_MS;
const FIRST_CHECK_AFTER = 5;
const LONGEST_STREAK = 80;

export function isForbidden(status: number | undefined): boolean {
  return status === 401 || status === 403;
}

/** Whether the host is failing, as opposed to asking us to wait. */
export function isDown({ reason }: Partial<HostProblem>): boolean {
  return reason === "robots-unreachable" || reason === "breaker-open";
}

/** `downSince` is that of the host's record. */
export function isGivenUp(downSince: number | undefined, { giveUpMs }: Patience, now: number): boolean {
  return downSince !== undefined && now >= downSince + giveUpMs;
}

/** A host sleeps until its problem is over, or until it is to be given up. */
export function planWait(problem: HostProblem, downBefore: number | undefined, patience: Patience, now: number): Wait {
  const retryAt = problem.retryAt?.getTime() ?? now;
  const downSince = downBefore ?? (isDown(problem) ? now : undefined);
  const wakeAt = isDown(problem) ? Math.min(retryAt, downSince! + patience.giveUpMs) : retryAt;
  return { retryAt, wakeAt, downSince, isParked: wakeAt - now > patience.maxWaitMs };
}

/** The problem of a host that forbids even a page that has worked. */
export function turnedAway(status: number, workingUrl: string, now: number): HostProblem {
  const message = `It answers ${status} for everything, even for ${workingUrl}`;
  return { reason: "blocked", message, retryAt: new Date(now + TURNED_AWAY_FOR_MS) };
}

/** A site that answers everything with a 429, or a short Retry-After, trips no breaker. That is one long hold. */
export class ErrorStreak {
  #count = 0;
  /** By `performance.now()`. */
  #since = 0;

  end(): void {
    this.#count = 0;
  }

  /** Counts a URL that has ended in an error status. Gives a problem once that has gone on for too long. */
  add(httpError: string, { maxWaitMs, giveUpMs }: Patience): HostProblem | undefined {
    if (this.#count === 0) this.#since = performance.now();
    this.#count++;
    const patienceMs = Math.max(maxWaitMs, giveUpMs) + SECOND_MS;
    if (this.#count < 2 || performance.now() - this.#since < patienceMs) return undefined;
    const message = `It has given nothing but errors for a long time. ${httpError}`;
    return { reason: "held", message, retryAt: new Date(Date.now() + patienceMs) };
  }
}

/**
 * A 403 can mean a members' area, or that the whole host has turned us away. The first is a result like any other. With
 * the second, we must stop asking, and the URLs must stay queued. So entries that end in a 403 are held back until
 * another answer shows which it is, or there are enough of them to ask once more for a page that worked.
 *
 * `Held` is whatever the scheduler needs to finish an entry later.
 */
export class ForbiddenStreak<Held> {
  /** The last page that a plain GET gave. */
  workingUrl?: string;
  #held: { held: Held; number: number }[] = [];
  #requests = 0;
  #checkAfter = FIRST_CHECK_AFTER;

  get heldCount(): number {
    return this.#held.length;
  }

  /** Whether it is time to ask for a page that worked. */
  get isCheckDue(): boolean {
    return this.#held.length >= this.#checkAfter;
  }

  /** Numbers a request as it goes to the fetcher. Answers may come back in another order. */
  nextNumber(): number {
    this.#requests++;
    return this.#requests;
  }

  hold(held: Held, number: number): void {
    this.#held.push({ held, number });
  }

  /** Gives the entries that were asked for before the request with this number, or else all of them. */
  release(before = Infinity): Held[] {
    const released = this.#held.filter(({ number }) => number < before);
    this.#held = this.#held.filter(({ number }) => number >= before);
    return released.map(({ held }) => held);
  }

  /** Notes that the host still serves its other pages. A large members' area then costs few checks. */
  checkPassed(): void {
    this.#checkAfter = Math.min(4 * this.#checkAfter, LONGEST_STREAK);
  }
}
