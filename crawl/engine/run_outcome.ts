/** How a run ends. These are decisions only, with no I/O. */
import type { HostQueue } from "../frontier/host_queue.ts";
import type { PassStore } from "../frontier/pass_store.ts";
import type { Obstacle } from "../history/visit.ts";
import type { Outcome } from "./deliveries.ts";
import { isDown } from "./host_health.ts";
import type { HostSchedule } from "./host_schedule.ts";

/** A host that has work left. */
export interface WaitingHost {
  host: HostQueue;
  /** Present if it is this worker's. */
  schedule?: HostSchedule;
  /** Whether any live worker has it. */
  hasOwner: boolean;
}

function hasPages(store: PassStore): boolean {
  return store.hosts.values().some(({ record }) => record.served);
}

export function finishedOutcome(store: PassStore): Outcome {
  return { state: hasPages(store) || store.outdated ? "finished" : "unreachable" };
}

function lacksRobots({ schedule }: WaitingHost): boolean {
  return schedule?.pause !== undefined && schedule.problem?.reason === "robots-unreachable";
}

function isParked({ host, schedule, hasOwner }: WaitingHost, waitUntil: number): boolean {
  if (schedule) return schedule.pause === "parked";
  return hasOwner && (host.record.heldUntil ?? 0) > waitUntil;
}

/** How the run ends if no host that has work left is worth waiting for. The user will wait until `waitUntil`. */
export function pauseOutcome(store: PassStore, waiting: WaitingHost[], waitUntil: number): Outcome | undefined {
  // With not one page had, the cause is more likely a mistyped name or our own network, and the user should hear at once.
  const nothingCanBeReached = waiting.every(lacksRobots) && !hasPages(store);
  if (!nothingCanBeReached && !waiting.every((host) => isParked(host, waitUntil))) return undefined;
  const heldUntil = ({ host }: WaitingHost): number => host.record.heldUntil ?? 0;
  const { host, record } = waiting.reduce((first, other) => heldUntil(other) < heldUntil(first) ? other : first).host;
  const state = nothingCanBeReached ? "unreachable" : "paused";
  return { state, why: `${host}: ${record.heldWhy}`, resumeAt: new Date(record.heldUntil!) };
}

/** The hosts that are failing or have turned us away, each with the reason. */
export function downHosts(waiting: WaitingHost[]): Map<string, Obstacle> {
  const down = new Map<string, Obstacle>();
  for (const { host, schedule } of waiting) {
    const problem = schedule?.problem;
    const isFailing = problem !== undefined && (isDown(problem) || problem.reason === "blocked");
    if (isFailing) down.set(host.host, { reason: problem.reason, message: problem.message });
  }
  return down;
}
