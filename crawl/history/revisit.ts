/**
 * Which known pages are most worth a visit. These are decisions only, with no I/O.
 *
 * A page that changes λ times a day, and was last visited τ days ago, has by now been out of date for about λτ²/2 days.
 * So the pages with the highest λτ² go first. λ is estimated from the page's own visits, with old ones counting less.
 */

import { DAY_MS } from "../../common/time.ts";

/** What the visits to one page have shown. */
export interface VisitHistory {
  /** When it was last read, and when it was last found changed. */
  at: number;
  changedAt?: number;
  /** The changes that were found, and the days in which they could have been. Both fade with age. */
  changes: number;
  days: number;
}

const HALF_LIFE_DAYS = 120;
/** Half a change in half a day is assumed for every page, so that a new page is visited often until it proves quiet. */
const PRIOR = 0.5;
/** A page that has waited this long goes before all that haven't, however quiet it has been. */
export const LONGEST_WAIT_DAYS = 30;

function daysSince(time: number, now: number): number {
  return Math.max(0, now - time) / DAY_MS;
}

/** Four digits are enough, and keep each page's belief short. */
function rounded(value: number): number {
  return Number(value.toPrecision(4));
}

export function historyAfterVisit(history: VisitHistory | undefined, hasChanged: boolean, now: number): VisitHistory {
  if (!history) return { at: now, changedAt: hasChanged ? now : undefined, changes: 0, days: 0 };
  const days = daysSince(history.at, now);
  const fade = 2 ** (-days / HALF_LIFE_DAYS);
  if (!hasChanged) {
    return { ...history, at: now, changes: rounded(fade * history.changes), days: rounded(fade * history.days + days) };
  }
  // The change came at an unknown time, on average halfway.
  const changes = rounded(fade * history.changes + 1);
  return { at: now, changedAt: now, changes, days: rounded(fade * history.days + days / 2) };
}

export function changesPerDay({ changes, days }: VisitHistory): number {
  return (changes + PRIOR) / (days + PRIOR);
}

/** How much a visit is worth. */
export interface Urgency {
  /** `listed`: a sitemap says that it has changed. `overdue`: it has waited too long, or has no history. */
  why: "listed" | "overdue" | "rate";
  /** Orders the pages that have the same `why`. */
  score: number;
}

const RANKS: Record<Urgency["why"], number> = { listed: 0, overdue: 1, rate: 2 };

/** `lastModified` is what a sitemap says of the page. */
export function urgencyOf(history: VisitHistory | undefined, lastModified: number | undefined, now: number): Urgency {
  if (!history) return { why: "overdue", score: Number.MAX_SAFE_INTEGER };
  const waited = daysSince(history.at, now);
  if (lastModified !== undefined && lastModified > history.at) return { why: "listed", score: waited };
  if (waited >= LONGEST_WAIT_DAYS) return { why: "overdue", score: waited };
  return { why: "rate", score: changesPerDay(history) * waited ** 2 };
}

/** For sorting, with the most urgent first. */
export function byUrgency(first: Urgency, second: Urgency): number {
  return RANKS[first.why] - RANKS[second.why] || second.score - first.score;
}
