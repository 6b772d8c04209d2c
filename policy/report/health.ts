/** Noticing a host that fails quietly. */
import type { LogEntry } from "../log/entry.ts";
import { HOUR_MS, MINUTE_MS } from "../../common/time.ts";

/** A host whose requests have mostly stopped working. */
export interface Alert {
  /** The host. */
  host: string;
  /** Its requests in the last hour. */
  requests: number;
  /** The share of them that succeeded, from 0 to 1. */
  successRate: number;
  /** What is wrong, and the next step. */
  message: string;
}

export const BLOCKED_ADVICE: string =
  "The site may be blocking this crawler. Compare with curl, with and without your " +
  "User-Agent (curl -I -A 'AGENT' URL), and see that the User-Agent says who you are";

const LEAST_SUCCESS_RATE = 0.8;
/** A rate from fewer requests than this may be chance. */
const REQUESTS_TO_JUDGE_RATE = 10;
/** If not one has succeeded, fewer requests are enough. */
const REQUESTS_TO_CALL_DEAD = 4;
/** This many 403s in a row raise an alert, however well the hour went before them. */
const FORBIDDEN_IN_A_ROW = 5;

/** Whether the site gave a request a proper answer. */
export function succeeded({ outcome, status = 0, kind, reason }: LogEntry): boolean {
  // A file that is too large for us says nothing against the site.
  if (outcome === "failed" && reason !== "too-large") return false;
  // Any 4xx for robots.txt only means that the site has no rules.
  if (kind === "robots") return status < 500;
  // "There is no such page" is an answer. A 401 or a 403 is not.
  return status < 400 || status === 404 || status === 410;
}

interface RequestCounts {
  requests: number;
  successes: number;
  /** Pages that were answered 403. */
  forbidden: number;
}

interface Minute extends RequestCounts {
  startedAt: number;
}

function isRateTooLow({ requests, successes }: RequestCounts): boolean {
  if (successes === 0) return requests >= REQUESTS_TO_CALL_DEAD;
  return requests >= REQUESTS_TO_JUDGE_RATE && successes < LEAST_SUCCESS_RATE * requests;
}

/** One host's requests in the last hour. They are counted by the minute, so a busy host takes no more memory. */
export class HostHealth {
  #minutes: Minute[] = [];
  #forbiddenInARow = 0;

  constructor(readonly host: string) {}

  add(entry: LogEntry, time: number): void {
    const minute = this.#minuteAt(time);
    minute.requests++;
    if (succeeded(entry)) minute.successes++;
    if (entry.status === 403 && entry.kind === "page") {
      minute.forbidden++;
      this.#forbiddenInARow++;
    } else {
      this.#forbiddenInARow = 0;
    }
  }

  /** An alert, if the host is failing in the hour before `now`. */
  alert(now: number): Alert | undefined {
    const counts = this.#countsInHourBefore(now);
    const { requests, successes, forbidden } = counts;
    // The second test lets a run of 403s lapse once it is an hour old.
    const hasRunOf403s = this.#forbiddenInARow >= FORBIDDEN_IN_A_ROW && forbidden >= FORBIDDEN_IN_A_ROW;
    if (!hasRunOf403s && !isRateTooLow(counts)) return undefined;

    const failures = requests - successes;
    const seemsBlocked = hasRunOf403s || forbidden > failures / 2;
    const advice = seemsBlocked
      ? `${forbidden} were answered 403. ${BLOCKED_ADVICE}`
      : `See why with: log --host ${this.host} --since 1h`;
    const message = `${this.host}: ${successes} of ${requests} requests succeeded in the last hour. ${advice}`;
    return { host: this.host, requests, successRate: successes / requests, message };
  }

  /** The minute that is running, or else a new one. Beginning one drops the minutes that are an hour old. */
  #minuteAt(time: number): Minute {
    const latest = this.#minutes.at(-1);
    if (latest && time < latest.startedAt + MINUTE_MS) return latest;
    const minute = { startedAt: time, requests: 0, successes: 0, forbidden: 0 };
    this.#minutes = [...this.#minutesInHourBefore(time), minute];
    return minute;
  }

  #minutesInHourBefore(time: number): Minute[] {
    return this.#minutes.filter(({ startedAt }) => startedAt > time - HOUR_MS);
  }

  #countsInHourBefore(time: number): RequestCounts {
    const total = { requests: 0, successes: 0, forbidden: 0 };
    for (const minute of this.#minutesInHourBefore(time)) {
      total.requests += minute.requests;
      total.successes += minute.successes;
      total.forbidden += minute.forbidden;
    }
    return total;
  }
}

/** Watches a running job's requests. It tells of a failing host once, and again only after the host has recovered. */
export class HealthMonitor {
  readonly #hosts = new Map<string, HostHealth>();
  readonly #failing = new Set<HostHealth>();
  readonly #onAlert?: (alert: Alert) => void;

  constructor(onAlert?: (alert: Alert) => void) {
    this.#onAlert = onAlert;
  }

  /** Counts a request that has just ended. */
  add(entry: LogEntry): void {
    const now = Date.now();
    const health = this.#hosts.get(entry.host) ?? new HostHealth(entry.host);
    this.#hosts.set(entry.host, health);
    health.add(entry, now);

    const alert = health.alert(now);
    if (!alert) {
      this.#failing.delete(health);
    } else if (!this.#failing.has(health)) {
      this.#failing.add(health);
      this.#onAlert?.(alert);
    }
  }

  /** The hosts that are failing now. */
  alerts(): Alert[] {
    const now = Date.now();
    return [...this.#failing].flatMap((health) => health.alert(now) ?? []);
  }
}
