/**
 * Whether a host's next entry goes to the fetcher now. This is a decision only, with no I/O. The fetcher alone knows the
 * gaps, holds and breakers; all that is decided here is what a crawl does about its answer.
 */
import type { Explanation } from "../../mod.ts";
import { type HostProblem, isDown } from "./host_health.ts";

export type Admission =
  /** `maxInFlight` is how many of the host's entries may be with the fetcher at once from now on. */
  | { action: "go"; maxInFlight: number }
  /** The host is well, but its next turn is some way off. */
  | { action: "sleep"; ms: number }
  | { action: "defer"; problem: HostProblem };

/** What the scheduler knows besides the fetcher's answer. */
export interface AdmissionFacts {
  now: number;
  perHost: number;
  /** Whether the host has been down for `giveUpMs`. */
  isGivenUp: boolean;
  /** The gap of a limit that the host shares with others, if it has a place at one. */
  sharedGapMs?: number;
}

/** An entry goes to the fetcher this long before its turn, so that the cache and the lease are ready by then. */
const LEAD_MS = 250;
/** A host is woken a little inside the lead, so that rounding can't send it to sleep again. */
const WAKE_MARGIN_MS = 10;
/** Where there is no gap, so many entries are under way for each request, since each waits for several commits. */
const READ_AHEAD = 8;

export function readAhead(perHost: number): number {
  return READ_AHEAD * perHost;
}

export function admit(
  explanation: Explanation,
  { now, perHost, isGivenUp, sharedGapMs = 0 }: AdmissionFacts,
): Admission {
  const { allowed, reason, message, retryAt, readyAt, gapMs } = explanation;
  // These entries cost no request and no wait: the fetcher fails each at once, or gives its stale copy.
  const failsAtOnce = reason === "blocked" || isDown(explanation) && (isGivenUp || !retryAt);
  if (failsAtOnce) return { action: "go", maxInFlight: readAhead(perHost) };
  if (reason && retryAt) return { action: "defer", problem: { reason, message, retryAt } };

  // A host that gave up its place at a shared limit for so short a wait would only wake the next, to no end.
  const waitMs = readyAt.getTime() - now;
  if (allowed && waitMs > LEAD_MS + sharedGapMs) return { action: "sleep", ms: waitMs - LEAD_MS + WAKE_MARGIN_MS };
  // Where there is a gap to keep, entries go one by one, so that the best URL is chosen as late as possible.
  return { action: "go", maxInFlight: gapMs > 0 || !allowed ? 1 : readAhead(perHost) };
}
