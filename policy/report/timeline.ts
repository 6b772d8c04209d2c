/** A host's requests over time, counted in steps of equal length. */

export const FIRST_STEP_MS = 10;
export const MOST_STEPS = 120;

/** The time that a report covers. All its timelines share it. */
export interface TimeAxis {
  from: number;
  to: number;
  stepMs: number;
}

/** The number of the step in which a time lies, from 0. */
export function stepAt({ from, stepMs }: TimeAxis, time: number): number {
  return Math.floor((time - from) / stepMs);
}

/** Counts by step. A step in which nothing happened may be missing. */
type Counts = (number | undefined)[];

function mergePairs(counts: Counts): Counts {
  const merged: Counts = [];
  for (let i = 0; i < counts.length; i += 2) merged.push((counts[i] ?? 0) + (counts[i + 1] ?? 0));
  return merged;
}

function withZeros(counts: Counts, length: number): number[] {
  return Array.from({ length }, (_, step) => counts[step] ?? 0);
}

export class Timeline {
  #requests: Counts = [];
  #errors: Counts = [];

  addRequest(step: number): void {
    this.#requests[step] = (this.#requests[step] ?? 0) + 1;
  }

  addError(step: number): void {
    this.#errors[step] = (this.#errors[step] ?? 0) + 1;
  }

  /** Makes each step twice as long. */
  doubleSteps(): void {
    this.#requests = mergePairs(this.#requests);
    this.#errors = mergePairs(this.#errors);
  }

  /** Gives a number for each step of the axis. `held` has 1 in the steps of a hold. */
  finish(
    axis: TimeAxis,
    holds: { from: number; until: number }[],
  ): { requests: number[]; errors: number[]; held: number[] } {
    const length = stepAt(axis, axis.to) + 1;
    const held = withZeros([], length);
    for (const hold of holds) {
      const firstStep = stepAt(axis, hold.from);
      // The step in which a hold ends is left out, or the next request would seem to lie inside the hold.
      const endStep = Math.max(stepAt(axis, hold.until), firstStep + 1);
      held.fill(1, firstStep, endStep);
    }
    return { requests: withZeros(this.#requests, length), errors: withZeros(this.#errors, length), held };
  }
}
