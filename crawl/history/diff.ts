/**
 * A unified diff of two texts, in bounded time. Lines that occur once in each text anchor it, as in patience diff, and
 * what lies between anchors is compared line by line if it is small. A large stretch with no anchor is shown as replaced.
 */

/** A line that both texts have, by its place in each. */
interface Match {
  before: number;
  after: number;
}

/** A stretch of each text. The ends are exclusive. */
interface Region {
  beforeStart: number;
  beforeEnd: number;
  afterStart: number;
  afterEnd: number;
}

const CONTEXT_LINES = 3;
const MOST_DIFF_LINES = 2000;
/** The table for comparing line by line has a cell for each pair of lines. */
const MOST_TABLE_CELLS = 1_000_000;
/** Lines and cells that one diff may look at in all. */
const MOST_STEPS = 50_000_000;

/** The longest run of matches that are in order in both texts. They are given in the order of `before`. */
function longestInOrder(matches: Match[]): Match[] {
  // `ends[n]` is the match that ends the best run of length n + 1 so far.
  const ends: number[] = [];
  const previous: number[] = [];
  for (const [index, { after }] of matches.entries()) {
    let low = 0;
    let high = ends.length;
    while (low < high) {
      const middle = (low + high) >> 1;
      if (matches[ends[middle]].after < after) low = middle + 1;
      else high = middle;
    }
    previous.push(low > 0 ? ends[low - 1] : -1);
    ends[low] = index;
  }
  const run: Match[] = [];
  for (let index = ends.at(-1) ?? -1; index >= 0; index = previous[index]) run.push(matches[index]);
  return run.reverse();
}

/** By line: its place, or -1 if it occurs more than once. */
function placesOfUniqueLines(lines: string[], start: number, end: number): Map<string, number> {
  const places = new Map<string, number>();
  for (let i = start; i < end; i++) places.set(lines[i], places.has(lines[i]) ? -1 : i);
  return places;
}

class LineMatcher {
  /** For each line of `before`, its place in `after`, or -1. */
  readonly partners: Int32Array;
  #stepsLeft = MOST_STEPS;

  constructor(readonly before: string[], readonly after: string[]) {
    this.partners = new Int32Array(before.length).fill(-1);
    const pending: Region[] = [{ beforeStart: 0, beforeEnd: before.length, afterStart: 0, afterEnd: after.length }];
    while (pending.length > 0) {
      const region = pending.pop()!;
      const middle = this.#trim(region);
      for (const part of this.#split(middle)) pending.push(part);
    }
  }

  /** Matches the equal lines at both ends, and returns what lies between. */
  #trim({ beforeStart, beforeEnd, afterStart, afterEnd }: Region): Region {
    const hasLines = (): boolean => beforeStart < beforeEnd && afterStart < afterEnd;
    while (hasLines() && this.before[beforeStart] === this.after[afterStart]) {
      this.partners[beforeStart] = afterStart;
      beforeStart++;
      afterStart++;
    }
    while (hasLines() && this.before[beforeEnd - 1] === this.after[afterEnd - 1]) {
      beforeEnd--;
      afterEnd--;
      this.partners[beforeEnd] = afterEnd;
    }
    return { beforeStart, beforeEnd, afterStart, afterEnd };
  }

  /** Matches what it can in a region, and returns the smaller regions that are left. */
  #split(region: Region): Region[] {
    const beforeLines = region.beforeEnd - region.beforeStart;
    const afterLines = region.afterEnd - region.afterStart;
    const cells = beforeLines * afterLines;
    if (cells === 0 || this.#stepsLeft <= 0) return [];
    if (cells <= MOST_TABLE_CELLS) {
      this.#stepsLeft -= cells;
      this.#matchLineByLine(region);
      return [];
    }
    // Putting a line into a map costs about as much as ten cells.
    this.#stepsLeft -= 10 * (beforeLines + afterLines);
    const regions: Region[] = [];
    let { beforeStart, afterStart } = region;
    for (const anchor of this.#anchors(region)) {
      this.partners[anchor.before] = anchor.after;
      regions.push({ beforeStart, beforeEnd: anchor.before, afterStart, afterEnd: anchor.after });
      beforeStart = anchor.before + 1;
      afterStart = anchor.after + 1;
    }
    if (regions.length > 0) regions.push({ ...region, beforeStart, afterStart });
    return regions;
  }

  #anchors({ beforeStart, beforeEnd, afterStart, afterEnd }: Region): Match[] {
    const placesAfter = placesOfUniqueLines(this.after, afterStart, afterEnd);
    const matches: Match[] = [];
    for (const [line, before] of placesOfUniqueLines(this.before, beforeStart, beforeEnd)) {
      const after = placesAfter.get(line) ?? -1;
      if (before >= 0 && after >= 0) matches.push({ before, after });
    }
    return longestInOrder(matches);
  }

  /** The longest common subsequence, by the usual table. */
  #matchLineByLine({ beforeStart, beforeEnd, afterStart, afterEnd }: Region): void {
    const rows = beforeEnd - beforeStart;
    const columns = afterEnd - afterStart;
    const width = columns + 1;
    const isSame = (row: number, column: number): boolean =>
      this.before[beforeStart + row] === this.after[afterStart + column];
    // Each cell has the number of lines that can be matched from there on.
    const lengths = new Uint16Array((rows + 1) * width);
    for (let row = rows - 1; row >= 0; row--) {
      for (let column = columns - 1; column >= 0; column--) {
        const cell = row * width + column;
        lengths[cell] = isSame(row, column)
          ? lengths[cell + width + 1] + 1
          : Math.max(lengths[cell + width], lengths[cell + 1]);
      }
    }
    let row = 0;
    let column = 0;
    while (row < rows && column < columns) {
      const cell = row * width + column;
      if (isSame(row, column)) {
        this.partners[beforeStart + row] = afterStart + column;
        row++;
        column++;
      } else if (lengths[cell + width] >= lengths[cell + 1]) {
        row++;
      } else {
        column++;
      }
    }
  }
}

/** The stretches in which the texts differ, in order. */
function differences(before: string[], after: string[]): Region[] {
  const { partners } = new LineMatcher(before, after);
  const regions: Region[] = [];
  let beforeStart = 0;
  let afterStart = 0;
  for (let beforeEnd = 0; beforeEnd <= before.length; beforeEnd++) {
    const afterEnd = beforeEnd === before.length ? after.length : partners[beforeEnd];
    if (afterEnd < 0) continue;
    if (beforeEnd > beforeStart || afterEnd > afterStart) {
      regions.push({ beforeStart, beforeEnd, afterStart, afterEnd });
    }
    beforeStart = beforeEnd + 1;
    afterStart = afterEnd + 1;
  }
  return regions;
}

/** Differences whose context would touch go into one hunk. */
function groupIntoHunks(regions: Region[]): Region[][] {
  const hunks: Region[][] = [];
  for (const region of regions) {
    const last = hunks.at(-1)?.at(-1);
    if (last && region.beforeStart - last.beforeEnd <= 2 * CONTEXT_LINES) hunks.at(-1)!.push(region);
    else hunks.push([region]);
  }
  return hunks;
}

/** `3,4` is four lines from the third. An empty range names the line before it. */
function rangeText(start: number, end: number): string {
  return `${end > start ? start + 1 : start},${end - start}`;
}

function* hunkLines(hunk: Region[], before: string[], after: string[]): Generator<string> {
  const first = hunk[0];
  const last = hunk.at(-1)!;
  const leading = Math.min(CONTEXT_LINES, first.beforeStart);
  const trailing = Math.min(CONTEXT_LINES, before.length - last.beforeEnd);
  const beforeRange = rangeText(first.beforeStart - leading, last.beforeEnd + trailing);
  yield `@@ -${beforeRange} +${rangeText(first.afterStart - leading, last.afterEnd + trailing)} @@`;
  let position = first.beforeStart - leading;
  for (const { beforeStart, beforeEnd, afterStart, afterEnd } of hunk) {
    for (const line of before.slice(position, beforeStart)) yield ` ${line}`;
    for (const line of before.slice(beforeStart, beforeEnd)) yield `-${line}`;
    for (const line of after.slice(afterStart, afterEnd)) yield `+${line}`;
    position = beforeEnd;
  }
  for (const line of before.slice(position, position + trailing)) yield ` ${line}`;
}

function linesOf(text: string): string[] {
  return text === "" ? [] : text.split("\n");
}

/** It is empty if the texts are the same. `name` goes into its heading. */
export function unifiedDiff(beforeText: string, afterText: string, name: string): string {
  const before = linesOf(beforeText);
  const after = linesOf(afterText);
  const shown: string[] = [];
  let leftOut = 0;
  for (const hunk of groupIntoHunks(differences(before, after))) {
    for (const line of hunkLines(hunk, before, after)) {
      if (shown.length < MOST_DIFF_LINES) shown.push(line);
      else leftOut++;
    }
  }
  if (shown.length === 0) return "";
  if (leftOut > 0) shown.push(`\\ ${leftOut} more lines of this diff are left out`);
  return [`--- ${name}`, `+++ ${name}`, ...shown].join("\n") + "\n";
}
