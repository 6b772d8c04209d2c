/**
 * On which pages each item's key stands, in 8 bytes a key. Only a key's number is kept, and two keys may have one
 * number. So an answer may name a page too many, but never a page too few. No I/O.
 */
import { crc32 } from "node:zlib";

/** An entry is a key's number times this, plus a page's position. That is exact in a `number`. */
const MOST_POSITIONS = 2 ** 23;

/** It has 30 bits, so that a map keeps it without boxing it. */
export function numberOf(key: string): number {
  return crc32(key) >>> 2;
}

export class KeyPositions {
  #entries = new Float64Array(64);
  #count = 0;
  #isSorted = false;

  add(key: string, position: number): void {
    if (this.#count === this.#entries.length) {
      const larger = new Float64Array(2 * this.#count);
      larger.set(this.#entries);
      this.#entries = larger;
    }
    this.#entries[this.#count] = numberOf(key) * MOST_POSITIONS + position;
    this.#count++;
    this.#isSorted = false;
  }

  positionsOf(key: string): number[] {
    const entries = this.#sorted();
    const least = numberOf(key) * MOST_POSITIONS;
    let start = 0;
    let end = entries.length;
    while (start < end) {
      const middle = Math.floor((start + end) / 2);
      if (entries[middle] < least) start = middle + 1;
      else end = middle;
    }
    while (entries[end] < least + MOST_POSITIONS) end++;
    return Array.from(entries.subarray(start, end), (entry) => entry - least);
  }

  /** By the number of each key that is on several pages: the position of the last of them. */
  lastOfShared(): Map<number, number> {
    const entries = this.#sorted();
    const lastPositions = new Map<number, number>();
    for (let i = 1; i < entries.length; i++) {
      const number = Math.floor(entries[i] / MOST_POSITIONS);
      const isShared = entries[i] !== entries[i - 1] && number === Math.floor(entries[i - 1] / MOST_POSITIONS);
      if (isShared) lastPositions.set(number, entries[i] % MOST_POSITIONS);
    }
    return lastPositions;
  }

  #sorted(): Float64Array {
    const entries = this.#entries.subarray(0, this.#count);
    if (!this.#isSorted) entries.sort();
    this.#isSorted = true;
    return entries;
  }
}
