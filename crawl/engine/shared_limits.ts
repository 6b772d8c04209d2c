/**
 * Many hosts can share one limit, such as a policy's entry for `*.example.com`. They then get their turns one after
 * another. If all of them had an entry with the fetcher, those entries would take every place that the crawl has, and
 * hosts that share nothing would wait behind them. So only a few at a time may have one.
 */

/** More than one, so that a host that is slow to answer doesn't leave the limit unused. */
const PLACES = 8;

/** The places at each shared limit, and the line of hosts that wait for one. */
export class SharedLimits<Host> {
  readonly #limits = new Map<string, { taken: number; waiting: Set<Host> }>();

  /** Takes a place. If there is none, it returns `false` and puts the host in line. */
  enter(name: string, host: Host): boolean {
    const limit = this.#limits.get(name) ?? { taken: 0, waiting: new Set() };
    this.#limits.set(name, limit);
    if (limit.taken >= PLACES) {
      limit.waiting.add(host);
      return false;
    }
    limit.taken++;
    return true;
  }

  /** Gives a place back. Returns the host that has waited longest, and if no place is in use any more, all the others. */
  leave(name: string): Host[] {
    const limit = this.#limits.get(name)!;
    limit.taken--;
    // A host that is woken may turn out to have nothing to send. Nobody would then wake those behind it.
    const woken = limit.waiting.values().take(limit.taken > 0 ? 1 : Infinity).toArray();
    for (const host of woken) limit.waiting.delete(host);
    if (limit.taken === 0) this.#limits.delete(name);
    return woken;
  }
}
