/** Figures as people read them, the same in the terminal and on the page. */
import type { HostReport } from "./report/report.ts";

export function formatBytes(bytes: number): string {
  const power = Math.min(4, Math.floor(Math.log10(bytes || 1) / 3));
  return `${(bytes / 1000 ** power).toFixed(power && 1)} ${["B", "kB", "MB", "GB", "TB"][power]}`;
}

export function formatDuration(ms: number): string {
  if (ms < 1000) return `${Math.round(ms)} ms`;
  const [size, unit] = ms < 120e3
    ? [1e3, "s"]
    : ms < 7200e3
    ? [60e3, "min"]
    : ms < 172_800e3
    ? [3600e3, "h"]
    : [86_400e3, "days"];
  return `${+(ms / size).toFixed(unit === "s" ? 2 : 1)} ${unit}`;
}

/** Counts by name, largest first: `3 off-site, 1 depth`. */
export function formatCounts(counts: Record<string, number>): string {
  return Object.entries(counts).sort((a, b) => b[1] - a[1]).map(([name, count]) => `${count} ${name}`).join(", ");
}

/** Rounded down, so that 100% means all. */
const percent = (share: number): string => `${Math.floor(share * 100 + 1e-9)}%`;

/** A report's columns: a heading, and a host's figure. */
export const COLUMNS: [string, (host: HostReport) => string][] = [
  ["Requests", ({ requests, unconfirmed }) => requests + (unconfirmed ? ` (+${unconfirmed} unconfirmed)` : "")],
  [
    "Shortest gap",
    ({ shortestGapMs: ms, shortGaps }) =>
      ms === undefined ? "-" : formatDuration(ms) + (shortGaps ? ` (${shortGaps} too short)` : ""),
  ],
  ["Required", ({ requiredGapMs: ms }) => ms === undefined ? "-" : formatDuration(ms)],
  ["Holds kept", ({ holds, holdsKept }) => holds ? `${holdsKept} of ${holds}` : "-"],
  ["Success", ({ requests, successRate }) => requests ? percent(successRate) : "-"],
  ["304s", ({ requests, revalidatedShare }) => requests ? percent(revalidatedShare) : "-"],
  ["Read", ({ bytes }) => formatBytes(bytes)],
  ["Saved", ({ bytesSaved }) => formatBytes(bytesSaved)],
  ["Budget used", ({ budget }) => budget ? `${budget.used} of ${budget.limit} on ${budget.day}` : "-"],
  ["Skips", ({ skips }) => formatCounts(skips) || "-"],
];
