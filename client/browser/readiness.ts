/**
 * Waits until a page is ready. The page's own clock runs only while none of its requests is with the fetcher. So a
 * script that gives its data five seconds to arrive doesn't give up while we wait for the site's pace.
 */
import { setTimeout as sleep } from "node:timers/promises";
import { parseHtml } from "../../html/mod.ts";
import { isTreeTooLarge } from "../../html/tree_size.ts";
import type { Problem } from "../../mod.ts";
import type { Snapshot } from "./page_scripts.ts";
import type { Tab } from "./tab.ts";
import type { Traffic } from "./traffic.ts";

/** A page as it is to be read. */
export interface Ready extends Snapshot {
  html: string;
  /** Whether `waitFor` has matched. */
  isMatched: boolean;
}

/** The time that a page has for one wait, and the signal that ends the wait. */
export interface Timing {
  timeoutMs: number;
  signal: AbortSignal;
}

/** Real time between two looks at the page. Workers and animation frames need it, since they go by the real clock. */
export const TICK_MS = 30;
/** On the page's clock: how long it must have asked for nothing new, and how far that clock moves in one tick. */
const QUIET_MS = 1000;
const STEP_MS = 100;
/** The step once a page is quiet, but has not shown what we wait for. */
const LONG_STEP_MS = 500;
/** A quiet page may still be drawing its data bit by bit. One that changes for longer has a clock or an animation. */
const LONGEST_DRAWING_MS = 5000;

function notReady(timeoutMs: number): Problem {
  return { reason: "timeout", message: `The page's scripts did not come to rest in ${timeoutMs / 1000} s` };
}

/** Resolves once the page has had `timeoutMs` of real time to itself. A page that loops for ever ends this way. */
async function outOfTime(traffic: Traffic, { timeoutMs, signal }: Timing): Promise<Problem> {
  // Counting ticks, and not reading a clock, leaves out the time in which this process was itself held up.
  let usedMs = 0;
  while (usedMs < timeoutMs) {
    await sleep(TICK_MS, undefined, { signal });
    if (!traffic.isBusy) usedMs += TICK_MS;
  }
  return notReady(timeoutMs);
}

export async function withinTime<T>(work: Promise<T>, traffic: Traffic, timing: Timing): Promise<T | Problem> {
  const done = new AbortController();
  const signal = AbortSignal.any([timing.signal, done.signal]);
  try {
    return await Promise.race([work, outOfTime(traffic, { ...timing, signal })]);
  } finally {
    done.abort();
  }
}

export class Readiness {
  /** On the page's clock: the time in all, and since it last asked for something new. */
  #pageMs = 0;
  #quietMs = 0;
  /** The number of different requests that the page had made when its clock last ran. */
  #requestsSeen = 0;
  #lastHtml?: string;
  #changedAtMs = 0;

  constructor(
    readonly tab: Tab,
    readonly traffic: Traffic,
    readonly options: Timing & { waitFor?: string },
  ) {}

  waitInTime(): Promise<Ready | Problem> {
    return withinTime(this.#wait(), this.traffic, this.options);
  }

  async #wait(): Promise<Ready | Problem> {
    const { traffic, options: { waitFor, timeoutMs, signal } } = this;
    let checkedAtEvent = -1;
    while (true) {
      const { eventCount } = traffic;
      await sleep(TICK_MS, undefined, { signal });
      const isStill = this.#isIdle() && traffic.eventCount === eventCount;
      // With its clock stopped, only a new answer can make the selector match.
      const mayMatch = waitFor !== undefined && (isStill || checkedAtEvent !== traffic.eventCount);
      if (mayMatch || isStill && this.#isQuiet()) {
        checkedAtEvent = traffic.eventCount;
        const ready = await this.#snapshotIfReady();
        if (ready) return ready;
      }
      if (!isStill || !this.#isIdle()) continue;
      // A page that makes its last request just in time still needs a quiet spell after that.
      const isOverdue = this.#pageMs >= timeoutMs + 2 * QUIET_MS;
      if (isOverdue && this.#quietMs < QUIET_MS) return notReady(timeoutMs);
      await this.#runClock();
    }
  }

  #isIdle(): boolean {
    return !this.traffic.isBusy && !this.tab.isInTransit;
  }

  #isQuiet(): boolean {
    return this.#quietMs >= QUIET_MS && this.#isIdle() && this.traffic.distinctRequests === this.#requestsSeen;
  }

  async #runClock(): Promise<void> {
    if (this.traffic.distinctRequests !== this.#requestsSeen) this.#quietMs = 0;
    this.#requestsSeen = this.traffic.distinctRequests;
    const stepMs = this.#quietMs < QUIET_MS ? STEP_MS : LONG_STEP_MS;
    await this.tab.runClock(stepMs);
    this.#pageMs += stepMs;
    this.#quietMs += stepMs;
  }

  async #snapshotIfReady(): Promise<Ready | undefined> {
    const { waitFor, timeoutMs } = this.options;
    const { html, ...snapshot } = await this.tab.snapshot(this.traffic.document.url);
    if (html === undefined) return undefined;
    const hasChanged = html !== this.#lastHtml;
    this.#lastHtml = html;
    if (hasChanged) this.#changedAtMs = this.#pageMs;
    if (hasChanged && this.#matches(html)) return { ...snapshot, html, isMatched: true };
    const mayBeDrawing = this.#changedAtMs === this.#pageMs && this.#quietMs < LONGEST_DRAWING_MS;
    if (mayBeDrawing) return undefined;
    // A page that is blank, or lacks what we wait for, may fill itself on a timer. So it gets all its time.
    const awaitsMore = waitFor !== undefined || snapshot.isBlank && !this.traffic.failure;
    if (!this.#isQuiet() || awaitsMore && this.#pageMs < timeoutMs) return undefined;
    return { ...snapshot, html, isMatched: false };
  }

  /** Our own selectors are used, so that `waitFor` means the same as in a field or a spider. */
  #matches(html: string): boolean {
    const { waitFor } = this.options;
    if (waitFor === undefined || isTreeTooLarge(html, this.traffic.run.options.maxBytes)) return false;
    return parseHtml(html).querySelector(waitFor) !== null;
  }
}
