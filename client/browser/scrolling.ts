/** Scrolls a page that is ready, as a reader would, so that it loads the rest of itself. */
import { setTimeout as sleep } from "node:timers/promises";
import type { Problem } from "../../mod.ts";
import type { ScrollStep } from "./page_scripts.ts";
import { Readiness, type Ready, TICK_MS, type Timing, withinTime } from "./readiness.ts";
import type { Tab } from "./tab.ts";
import type { Traffic } from "./traffic.ts";

/** A feed may have no end. */
export const MOST_SCREENS = 100;
/** On the page's clock: the time that it gets after each screen, for a handler that waits until scrolling has stopped. */
const PAUSE_MS = 300;
/** On the same clock: the first and the longest step while we wait for a frame. */
const FRAME_MS = 16;
const LONGEST_STEP_MS = 500;
/** Less than this is a clock, or a "Back to top" button. */
const LEAST_NEW_CHARACTERS = 50;

/** A page after scrolling. `isCut`: it went on past the limit. */
export type Scrolled = { kind: "page"; ready: Ready; isCut: boolean } | { kind: "failed"; problem: Problem };

/** Each wait has all of `timing`'s time, so a long page gets longer than a short one. */
export class Scrolling {
  #screens = 0;

  constructor(readonly tab: Tab, readonly traffic: Traffic, readonly timing: Timing) {}

  /** Goes on until the page is at rest, and still can't be scrolled any further. */
  async toEnd(): Promise<Scrolled> {
    const { tab, traffic, timing } = this;
    while (true) {
      const rested = await this.#comeToRest();
      if ("reason" in rested) return { kind: "failed", problem: rested };

      const hasMore = await withinTime(tab.canScroll(), traffic, timing);
      if (typeof hasMore !== "boolean") return { kind: "failed", problem: hasMore };
      if (!hasMore || this.#screens === MOST_SCREENS) return { kind: "page", ready: rested, isCut: hasMore };
      const problem = await this.#toBottom();
      if (problem) return { kind: "failed", problem };
    }
  }

  /** Whether scrolling makes the page ask for data, or grow. The site gets none of those requests. */
  async loadsMore(): Promise<boolean> {
    return await withinTime(this.#tryScrolling(), this.traffic, this.timing) === true;
  }

  /** An answer can leave the end of a list in the window. The page sees that with the next frame, and asks again. */
  async #comeToRest(): Promise<Ready | Problem> {
    const { tab, traffic, timing } = this;
    while (true) {
      const requestsBefore = traffic.distinctRequests;
      const problem = await withinTime(this.#drawFrame(), traffic, timing);
      const rested = problem ?? await new Readiness(tab, traffic, timing).waitInTime();
      if (traffic.failure) return traffic.failure;
      if ("reason" in rested || traffic.distinctRequests === requestsBefore) return rested;
    }
  }

  /** Scrolls one box, or the window, to its present end. */
  async #toBottom(): Promise<Problem | undefined> {
    while (this.#screens < MOST_SCREENS) {
      this.#screens++;
      const step = await withinTime(this.#step(), this.traffic, this.timing);
      if (typeof step !== "string") return step;
      if (step !== "moved") break;
    }
    return undefined;
  }

  async #step(): Promise<ScrollStep> {
    const step = await this.tab.scrollScreen();
    await this.#drawFrame();
    await this.#pause();
    return step;
  }

  /**
   * A page learns what is in the window only when a frame is drawn. After a wait for the pace, the page's clock is behind
   * the real one, and the browser draws nothing until it has caught up.
   */
  async #drawFrame(): Promise<undefined> {
    const { tab, traffic, timing: { signal } } = this;
    // If the tab has gone, the next command says so.
    const drawn = tab.nextFrame().catch(() => {}).then(() => true);
    let stepMs = FRAME_MS;
    do {
      if (!traffic.isBusy) await tab.runClock(stepMs);
      stepMs = Math.min(2 * stepMs, LONGEST_STEP_MS);
    } while (!await Promise.race([drawn, sleep(TICK_MS, false, { signal })]));
    await tab.runClock(FRAME_MS);
  }

  async #tryScrolling(): Promise<boolean> {
    const { tab, traffic } = this;
    traffic.stopSending();
    if (!await tab.canScroll()) return false;
    // What the page does by itself is no effect of scrolling.
    await this.#drawFrame();
    await this.#pause();
    const requestsBefore = traffic.distinctRequests;
    const textBefore = await tab.textLength();
    for (let screens = 0; screens < MOST_SCREENS; screens++) {
      const step = await tab.scrollScreen();
      if (step === "nothing-to-scroll") break;
      await this.#drawFrame();
      if (step === "reached-end") await this.#pause();
    }
    const hasGrown = await tab.textLength() >= textBefore + LEAST_NEW_CHARACTERS;
    return hasGrown || traffic.distinctRequests > requestsBefore;
  }

  /** The page's clock runs only between its requests, as it does while the page loads. */
  async #pause(): Promise<void> {
    await this.#untilIdle();
    await this.tab.runClock(PAUSE_MS);
    await this.#untilIdle();
  }

  async #untilIdle(): Promise<void> {
    do {
      await sleep(TICK_MS, undefined, { signal: this.timing.signal });
    } while (this.traffic.isBusy || this.tab.isInTransit);
  }
}
