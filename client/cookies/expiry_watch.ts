/** Finds the cookies of a file that requests had to go without. A site then takes us for a guest, and says nothing. */
import { type Cookie, domainsOf } from "./cookie.ts";
import type { CookieStore } from "./store.ts";

export class ExpiryWatch {
  readonly #byDomain: Map<string, Cookie[]>;
  readonly #missed = new Set<Cookie>();

  /** `fileCookies` include the expired ones. */
  constructor(fileCookies: Cookie[], readonly store: CookieStore) {
    this.#byDomain = Map.groupBy(fileCookies, ({ domain }) => domain);
  }

  /** `applies` tells whether the request would have had a cookie. */
  noteRequest(host: string, applies: (cookie: Cookie) => boolean, now: number): void {
    const cookies = domainsOf(host).flatMap((domain) => this.#byDomain.get(domain) ?? []);
    for (const cookie of cookies) {
      if (!this.store.find(cookie, now) && applies(cookie)) this.#missed.add(cookie);
    }
  }

  /**
   * A cookie that the site gave us unasked, and has now given again, is no loss. The user's own is, even if it has been
   * replaced: a guest's session often has the same name.
   */
  lostCookies(now: number): Cookie[] {
    const isRenewed = (cookie: Cookie): boolean => cookie.setBy !== undefined && !!this.store.find(cookie, now);
    return [...this.#missed].filter((cookie) => !isRenewed(cookie));
  }
}
