/** What the scheduler keeps about one host that this worker owns. */
import type { HostQueue } from "../frontier/host_queue.ts";
import type { QueueEntry } from "../frontier/records/queue_entry.ts";
import type { Transaction } from "../frontier/transaction.ts";
import { ErrorStreak, ForbiddenStreak, type HostProblem } from "./host_health.ts";
import type { Handled } from "./page_reader.ts";

/** An entry that has had its turn, and is not recorded yet. */
export interface HandledEntry {
  entry: QueueEntry;
  handled: Handled;
  /** Ends the entry's reservation under the page limit, if it has one. */
  settle?(transaction: Transaction, countsAsPage: boolean): void;
}

/**
 * Why a host starts nothing for now.
 * - `gap`: its next turn is some way off.
 * - `retry`: all that it has left are failed URLs whose next try isn't due. A new URL wakes it.
 * - `problem`: it is held or down.
 * - `parked`: the same, for longer than the user will wait.
 * - `shared-limit`: it is in line for a place at a limit that it shares with other hosts.
 */
export type Pause = "gap" | "retry" | "problem" | "parked" | "shared-limit";

const LONGEST_TIMER_MS = 2 ** 31 - 1;

export class HostSchedule {
  /** How many of its entries may be under way at once, and how many are. */
  maxInFlight = 1;
  inFlight = 0;
  /** How many of those are sitemaps. */
  sitemapsInFlight = 0;
  /** Whether its queue is being read, or it is being asked whether it still lets us in. */
  isBusy = false;
  pause?: Pause;
  /** What it is, or was last, waiting for. It is cleared when the host is found ready. */
  problem?: HostProblem;
  /** Whether the fetcher has named the time for its next entry. After sleeping until then, it needn't ask again. */
  hasAppointment = false;
  /** Whether its breaker is open, so that the next entry is the probe, and how many probes there have been. */
  nextIsProbe = false;
  probes = 0;
  /** Whether robots.txt has been asked for one last time before the host is given up. */
  hadLastChance = false;
  /** Set once the host's trouble has ended the asking for pages that no link has led to. */
  askingEndedBy?: HostProblem;
  readonly errors = new ErrorStreak();
  readonly forbidden = new ForbiddenStreak<HandledEntry>();
  #timer?: ReturnType<typeof setTimeout>;

  constructor(readonly queue: HostQueue, readonly onWake: (schedule: HostSchedule) => void) {}

  /** Starts nothing for `ms`, or until `wake` is called. */
  sleep(pause: Pause, ms = Infinity): void {
    // Another entry that was under way must not cut a longer wait short.
    const isWaitingOut = this.pause === "problem" || this.pause === "parked";
    if (isWaitingOut && pause !== "problem" && pause !== "parked") return;
    clearTimeout(this.#timer);
    this.pause = pause;
    if (ms < Infinity) {
      this.#timer = setTimeout(() => this.wake(), Math.min(Math.ceil(Math.max(ms, 0)), LONGEST_TIMER_MS));
    }
  }

  wake(): void {
    clearTimeout(this.#timer);
    this.pause = undefined;
    this.onWake(this);
  }

  close(): void {
    clearTimeout(this.#timer);
  }
}
