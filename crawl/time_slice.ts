/** All hosts share one thread. Long work on one site's answer is cut into slices, so that the others don't wait for it. */
import { setImmediate } from "node:timers/promises";

const SLICE_MS = 20;

/** In a long loop, write `if (slice.isOver) await slice.next()`. */
export class TimeSlice {
  #endsAt = performance.now() + SLICE_MS;

  get isOver(): boolean {
    return performance.now() > this.#endsAt;
  }

  /** Lets answers, timers and signals be dealt with. */
  async next(): Promise<void> {
    await setImmediate();
    this.#endsAt = performance.now() + SLICE_MS;
  }
}
