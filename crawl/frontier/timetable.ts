/**
 * When each host may have its next request, for code that has no fetcher to ask: a dry run, which sends nothing, and a
 * `Frontier`, whose user does the fetching. A crawl asks the fetcher instead.
 */
import { DAY_MS } from "../../common/time.ts";

/** What has been booked for a group: one host, or all the hosts that share a gap and a daily budget. */
interface Bookings {
  /** When the gap after the last request ends. */
  nextAt: number;
  /** The day of the last request, in days since 1970 UTC. */
  day: number;
  requestsThatDay: number;
}

export class Timetable {
  readonly #groups = new Map<string, Bookings>();

  /** The earliest time that the group's gap and daily budget allow. It is undefined before the first booking. */
  nextAt(group: string, dailyBudget: number = Infinity): number | undefined {
    const bookings = this.#groups.get(group);
    if (!bookings) return undefined;
    const { nextAt, day, requestsThatDay } = bookings;
    return requestsThatDay >= dailyBudget ? Math.max(nextAt, (day + 1) * DAY_MS) : nextAt;
  }

  book(group: string, at: number, gapMs: number): void {
    const before = this.#groups.get(group);
    const day = Math.floor(at / DAY_MS);
    const requestsThatDay = day === before?.day ? before.requestsThatDay + 1 : 1;
    this.#groups.set(group, { nextAt: at + gapMs, day, requestsThatDay });
  }
}
