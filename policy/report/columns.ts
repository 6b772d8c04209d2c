/** The columns of a report's table, which are the same in the terminal and on the HTML page. */
import { formatBytes, formatCounts, formatDuration } from "../format.ts";
import type { HostReport } from "./host_tally.ts";

export interface Column {
  heading: string;
  /** The text of one host's cell. */
  figure: (host: HostReport) => string;
}

const NO_FIGURE = "-";

/** Rounded down, so that 100% means all. The tiny addition keeps 0.29 * 100, which is 28.999…, from showing as 28. */
function percent(share: number): string {
  return `${Math.floor(share * 100 + 1e-9)}%`;
}

function requestCount({ requests, unconfirmed }: HostReport): string {
  return unconfirmed ? `${requests} (+${unconfirmed} unconfirmed)` : String(requests);
}

function shortestGap({ shortestGapMs, shortGaps }: HostReport): string {
  if (shortestGapMs === undefined) return NO_FIGURE;
  const gap = formatDuration(shortestGapMs);
  return shortGaps ? `${gap} (${shortGaps} too short)` : gap;
}

function requiredGap({ requiredGapMs }: HostReport): string {
  return requiredGapMs === undefined ? NO_FIGURE : formatDuration(requiredGapMs);
}

function shareOf304s({ requests, revalidatedShare, neverHonoursValidators }: HostReport): string {
  if (neverHonoursValidators) return "0% (ignores validators)";
  return requests ? percent(revalidatedShare) : NO_FIGURE;
}

function budgetUsed({ budget }: HostReport): string {
  return budget ? `${budget.used} of ${budget.limit} on ${budget.day}` : NO_FIGURE;
}

/** All but the skips, which are a list of any length. */
export const FIGURE_COLUMNS: Column[] = [
  { heading: "Requests", figure: requestCount },
  { heading: "Shortest gap", figure: shortestGap },
  { heading: "Required", figure: requiredGap },
  { heading: "Holds kept", figure: (host) => host.holds ? `${host.holdsKept} of ${host.holds}` : NO_FIGURE },
  { heading: "Success", figure: (host) => host.requests ? percent(host.successRate) : NO_FIGURE },
  { heading: "304s", figure: shareOf304s },
  { heading: "Read", figure: (host) => formatBytes(host.bytes) },
  { heading: "Saved", figure: (host) => formatBytes(host.bytesSaved) },
  { heading: "Budget used", figure: budgetUsed },
];

export const COLUMNS: Column[] = [
  ...FIGURE_COLUMNS,
  { heading: "Skips", figure: (host) => formatCounts(host.skips) || NO_FIGURE },
];
