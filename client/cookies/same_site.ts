/**
 * Whether two hosts under a cookie's domain belong to one site. The domain may be a public suffix, such as `qc.ca`, whose
 * names all have different owners. A browser has a list of those. We ask for a sign that the hosts belong together.
 */
import { type Cookie, domainMatches } from "./cookie.ts";

const MOST_LINKED_PAIRS = 10_000;

function pairOf(one: string, other: string): string {
  return [one, other].sort().join(" ");
}

export class SameSiteHosts {
  /** The pairs of hosts of which one has redirected to the other, the oldest first. */
  readonly #linked = new Set<string>();

  link(one: string, other: string): void {
    if (one === other) return;
    this.#linked.add(pairOf(one, other));
    if (this.#linked.size > MOST_LINKED_PAIRS) this.#linked.delete(this.#linked.values().next().value!);
  }

  /** Whether `host` belongs together with the host that set the cookie. */
  includes(host: string, { domain, setBy }: Cookie): boolean {
    // It comes from the user's browser, which has checked its domain.
    if (setBy === undefined) return true;
    const isMainHost = (name: string): boolean => name === domain || name === `www.${domain}`;
    if (isMainHost(setBy) || isMainHost(host)) return true;
    if (domainMatches(host, setBy) || domainMatches(setBy, host)) return true;
    return this.#linked.has(pairOf(host, setBy));
  }
}
