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
  #held: Held[] = [];
  #checkAfter = FIRST_CHECK_AFTER;

  get heldCount(): number {
    return this.#held.length;
  }

  /** Whether it is time to ask for a page that worked. */
  get isCheckDue(): boolean {
    return this.#held.length >= this.#checkAfter;
  }

  hold(visit: Held): void {
    this.#held.push(visit);
  }

  /** Ends the streak, and gives its visits. */
  release(): Held[] {
    return this.#held.splice(0);
  }

  /** Notes that the host still serves its other pages. A large members' area then costs few checks. */
  checkPassed(): void {
    this.#checkAfter = Math.min(4 * this.#checkAfter, LONGEST_STREAK);
  }
}
