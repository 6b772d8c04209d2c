/** Figures as people read them, the same in the terminal and on the page. */
import { DAY_MS, HOUR_MS, MINUTE_MS, SECOND_MS } from "../common/time.ts";

/** Each is 1,000 times the one before. */
const BYTE_UNITS = ["B", "kB", "MB", "GB", "TB"];

export function formatBytes(bytes: number): string {
  if (bytes < 1000) return `${bytes} B`;
  const power = Math.min(Math.floor(Math.log10(bytes) / 3), BYTE_UNITS.length - 1);
  return `${(bytes / 1000 ** power).toFixed(1)} ${BYTE_UNITS[power]}`;
}

/** Rounds, and leaves no zeros at the end. */
function rounded(value: number, decimals: number): number {
  return Number(value.toFixed(decimals));
}

export function formatDuration(ms: number): string {
  if (ms < SECOND_MS) return `${Math.round(ms)} ms`;
  if (ms < 2 * MINUTE_MS) return `${rounded(ms / SECOND_MS, 2)} s`;
  if (ms < 2 * HOUR_MS) return `${rounded(ms / MINUTE_MS, 1)} min`;
  if (ms < 2 * DAY_MS) return `${rounded(ms / HOUR_MS, 1)} h`;
  return `${rounded(ms / DAY_MS, 1)} days`;
}

/** Counts by name, largest first: `3 off-site, 1 depth`. */
export function formatCounts(counts: Record<string, number>): string {
  const names = Object.keys(counts).sort((first, second) => counts[second] - counts[first]);
  return names.map((name) => `${counts[name]} ${name}`).join(", ");
}

/** A count with its noun: `1 page`, `2 pages`. */
export function plural(count: number, noun: string): string {
  return count === 1 ? `1 ${noun}` : `${count} ${noun}s`;
}
