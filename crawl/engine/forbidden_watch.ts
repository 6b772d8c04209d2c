/**
 * A 403 can mean a members' area, or that the whole host has turned us away. The first is a result like any other. With
 * the second, we must stop asking, and the URLs must stay queued. So visits that end in a 403 are held back until
 * another answer shows which it is, or there are enough of them to ask once more for a page that worked.
 */

const FIRST_CHECK_AFTER = 5;
const LONGEST_STREAK = 80;

export function isForbidden(status: number | undefined): boolean {
  return status === 401 || status === 403;
}

/** One host's current streak of 403s. `Held` is whatever the scheduler needs to finish a visit later. */
export class ForbiddenWatch<Held> {
  /** The last page that a plain GET gave. */
  workingUrl?: string;
  #held: { visit: Held; number: number }[] = [];
  #requests = 0;
  #checkAfter = FIRST_CHECK_AFTER;

  get heldCount(): number {
    return this.#held.length;
  }

  /** Whether it is time to ask for a page that worked. */
  get isCheckDue(): boolean {
    return this.#held.length >= this.#checkAfter;
  }

  /** Numbers a request as it goes to the fetcher. Answers may come back in another order. */
  nextNumber(): number {
    this.#requests++;
    return this.#requests;
  }

  hold(visit: Held, number: number): void {
    this.#held.push({ visit, number });
  }

  /** Gives the visits that were asked for before the request with this number, or else all of them. */
  release(before = Infinity): Held[] {
    const released = this.#held.filter(({ number }) => number < before);
    this.#held = this.#held.filter(({ number }) => number >= before);
    return released.map(({ visit }) => visit);
  }

  /** Notes that the host still serves its other pages. A large members' area then costs few checks. */
  checkPassed(): void {
    this.#checkAfter = Math.min(4 * this.#checkAfter, LONGEST_STREAK);
  }
}
