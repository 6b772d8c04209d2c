/** Noticing a host that fails quietly. */
import type { LogEntry } from "../log/format.ts";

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
export const HOUR_MS = 3_600_000;
const MINUTE_MS = 60_000;
const LEAST_RATE = 0.8;
/** Enough requests to judge a rate by, to call a host dead, and to call 403s a run. */
const ENOUGH = { requests: 10, allFailed: 4, forbidden: 5 };

/** A page that isn't there is an answer, and so is any 4xx for robots.txt. A 401 or 403 for a page is not. */
export function succeeded({ outcome, status = 0, kind }: LogEntry): boolean {
  return outcome !== "failed" &&
    (status < 400 || status === 404 || status === 410 || kind === "robots" && status < 500);
}

/** One host's requests in the last hour, by the minute. */
export class Health {
  #minutes: { at: number; requests: number; good: number; forbidden: number }[] = [];
  #forbiddenInARow = 0;

  constructor(readonly host: string) {}

  add(entry: LogEntry, time: number): void {
    if (!(time < this.#minutes.at(-1)?.at! + MINUTE_MS)) {
      this.#minutes = this.#minutes.filter(({ at }) => at > time - HOUR_MS);
      this.#minutes.push({ at: time, requests: 0, good: 0, forbidden: 0 });
    }
    const [minute, forbidden] = [this.#minutes.at(-1)!, entry.status === 403 && entry.kind === "page"];
    minute.requests++;
    minute.good += +succeeded(entry);
    minute.forbidden += +forbidden;
    this.#forbiddenInARow = forbidden ? this.#forbiddenInARow + 1 : 0;
  }

  alert(now: number): Alert | undefined {
    let [requests, good, forbidden] = [0, 0, 0];
    for (const minute of this.#minutes) {
      if (minute.at <= now - HOUR_MS) continue;
      [requests, good, forbidden] = [requests + minute.requests, good + minute.good, forbidden + minute.forbidden];
    }
    const run = Math.min(this.#forbiddenInARow, forbidden) >= ENOUGH.forbidden;
    const failing = good < LEAST_RATE * requests && requests >= (good ? ENOUGH.requests : ENOUGH.allFailed);
    if (!run && !failing) return undefined;
    const advice = run || 2 * forbidden > requests - good
      ? `${forbidden} were answered 403. ${BLOCKED_ADVICE}`
      : `See why with: log --host ${this.host} --since 1h`;
    const message = `${this.host}: ${good} of ${requests} requests succeeded in the last hour. ${advice}`;
    return { host: this.host, requests, successRate: good / requests, message };
  }
}
