/** Holds cookies by their domain, and keeps their number within limits (RFC 6265, §5.3). */
import { type Cookie, domainMatches, domainsOf, hasExpired, keyOf, pathMatches } from "./cookie.ts";

export const MAX_COOKIES_PER_DOMAIN = 180;
export const MAX_COOKIES = 10_000;

/** `created` and `lastUsed` are counts of the store's events. Times would be equal for the cookies of one response. */
export interface StoredCookie extends Cookie {
  created: number;
  lastUsed: number;
}

export class CookieStore {
  readonly #byDomain = new Map<string, Map<string, StoredCookie>>();
  /**
   * The cookies that were set or sent, the least recently used first. Only these count towards `MAX_COOKIES`, so a
   * wide crawl doesn't push out what a cookie file holds for other sites.
   */
  readonly #inUse = new Set<StoredCookie>();
  #events = 0;

  /** Adds a cookie from a file. */
  restore(cookie: Cookie): StoredCookie {
    const cookies = this.#byDomain.get(cookie.domain) ?? new Map<string, StoredCookie>();
    this.#byDomain.set(cookie.domain, cookies);
    const key = keyOf(cookie);
    const replaced = cookies.get(key);
    if (replaced) this.#inUse.delete(replaced);
    this.#events++;
    const stored = { ...cookie, created: replaced?.created ?? this.#events, lastUsed: this.#events };
    cookies.set(key, stored);
    return stored;
  }

  /** Adds a cookie that a site has set, and removes what has expired or is over a limit. */
  set(cookie: Cookie, now: number): void {
    this.markUsed(this.restore(cookie));
    this.#trimDomain(cookie.domain, now);
    for (const oldest of this.#inUse) {
      if (this.#inUse.size <= MAX_COOKIES) break;
      this.#remove(oldest);
    }
  }

  /** The unexpired cookie that this one would replace. */
  find(cookie: Cookie, now: number): StoredCookie | undefined {
    const stored = this.#byDomain.get(cookie.domain)?.get(keyOf(cookie));
    return stored && !hasExpired(stored, now) ? stored : undefined;
  }

  markUsed(cookie: StoredCookie): void {
    this.#events++;
    cookie.lastUsed = this.#events;
    this.#inUse.delete(cookie);
    this.#inUse.add(cookie);
  }

  /** The unexpired cookies of a host and of the domains above it. */
  forHost(host: string, now: number): StoredCookie[] {
    return domainsOf(host).flatMap((domain) => this.#unexpired(domain, now));
  }

  /** All the unexpired cookies, the oldest first. */
  all(now: number): StoredCookie[] {
    const cookies = [...this.#byDomain.keys()].flatMap((domain) => this.#unexpired(domain, now));
    return cookies.sort((one, other) => one.created - other.created);
  }

  /** Whether a cookie would replace a Secure one, or be sent in its place. */
  overlaysSecureCookie(cookie: Cookie, now: number): boolean {
    for (const domain of this.#byDomain.keys()) {
      if (!domainMatches(domain, cookie.domain) && !domainMatches(cookie.domain, domain)) continue;
      for (const { secure, name, path } of this.#unexpired(domain, now)) {
        if (secure && name === cookie.name && pathMatches(cookie.path, path)) return true;
      }
    }
    return false;
  }

  /** A domain's cookies. The expired ones are removed on the way. */
  #unexpired(domain: string, now: number): StoredCookie[] {
    const unexpired: StoredCookie[] = [];
    for (const cookie of this.#byDomain.get(domain)?.values() ?? []) {
      if (hasExpired(cookie, now)) this.#remove(cookie);
      else unexpired.push(cookie);
    }
    return unexpired;
  }

  #trimDomain(domain: string, now: number): void {
    const cookies = this.#unexpired(domain, now);
    const excess = cookies.length - MAX_COOKIES_PER_DOMAIN;
    if (excess <= 0) return;
    cookies.sort((one, other) => one.lastUsed - other.lastUsed);
    // Secure cookies go last, or else plain http could push them out.
    const inOrderOfRemoval = [...cookies.filter(({ secure }) => !secure), ...cookies.filter(({ secure }) => secure)];
    for (const cookie of inOrderOfRemoval.slice(0, excess)) this.#remove(cookie);
  }

  #remove(cookie: StoredCookie): void {
    this.#inUse.delete(cookie);
    const cookies = this.#byDomain.get(cookie.domain)!;
    cookies.delete(keyOf(cookie));
    if (cookies.size === 0) this.#byDomain.delete(cookie.domain);
  }
}
