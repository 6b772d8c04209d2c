/** The cookie jar: which cookies it takes from a response, which it sends with a request, and which it saves. */
import { isSecureUrl } from "../secure_url.ts";
import { type Cookie, hasExpired, isPlainlyPublicSuffix, pathMatches } from "./cookie.ts";
import { ExpiryWatch } from "./expiry_watch.ts";
import { emptyCookieFile, readCookieFile, writeCookieFile } from "./file.ts";
import { SameSiteHosts } from "./same_site.ts";
import { parseSetCookie } from "./set_cookie.ts";
import { CookieStore } from "./store.ts";

/** What {@linkcode CookieJar.mayShareWith} is told of a `Domain=` cookie. */
export interface CookieSource {
  /** The name of the host that set it. A cookie from another program's file has none. */
  setBy?: string;
  /**
   * Whether the two hosts plainly belong together: one is the domain itself or its `www.`, lies under the other, or has
   * redirected to the other. It is also true for a cookie from another program's file.
   */
  isSameSite: boolean;
}

/** Options for a {@linkcode CookieJar}. */
export interface CookieJarOptions {
  /** A name for the account that the cookies belong to. The cache serves a page only to a jar of the same identity. Default: `"cookies"`. */
  identity?: string;
  /** See {@linkcode CookieJar.mayShareWith}. */
  mayShareWith?: (url: URL, source: CookieSource) => boolean;
}

/** Options for {@linkcode CookieJar.load}. */
export interface LoadCookiesOptions extends CookieJarOptions {
  /** Gives an empty jar if the file is missing, which is otherwise an error. */
  create?: boolean;
  /** @internal Switches `lostCookies` on. Saving then leaves expired cookies in the file, so that the next run is told too. */
  warnsOfExpiry?: boolean;
}

function checkOptions({ identity, mayShareWith, ...others }: CookieJarOptions): void {
  const [unknown] = Object.keys(others);
  if (unknown !== undefined) throw new TypeError(`A cookie jar has no option "${unknown}"`);
  if (identity !== undefined && (typeof identity !== "string" || identity === "")) {
    throw new TypeError("A cookie jar's identity must be a string that is not empty");
  }
  if (mayShareWith !== undefined && typeof mayShareWith !== "function") {
    throw new TypeError("A cookie jar's mayShareWith must be a function");
  }
}

/**
 * Keeps cookies by RFC 6265, for the fetcher's option `cookies`. Printing a jar shows none of them.
 *
 * ```ts
 * const jar = new CookieJar();
 * jar.setCookies(new URL("https://example.com/login"), ["session=abc; Secure; HttpOnly"]);
 * jar.cookieHeader(new URL("https://example.com/account")); // "session=abc"
 * ```
 *
 * A cookie's name and value may have 4,096 bytes together, and it lasts 400 days at most. Past 180 cookies for one
 * domain, or 10,000 in all, the least recently used are dropped.
 */
export class CookieJar {
  /** A name for the account that the cookies belong to. The cache keeps each identity's pages apart. */
  readonly identity: string;
  /**
   * Says whether a URL's host may get the `Domain=` cookies that another host has set, or that a file held. A crawl
   * allows its own hosts. Without this function, `isSameSite` decides. A cookie for a plain public suffix, such as
   * `com` or `co.uk`, is never shared.
   */
  mayShareWith: ((url: URL, source: CookieSource) => boolean) | undefined;

  readonly #store = new CookieStore();
  readonly #sameSiteHosts = new SameSiteHosts();
  #expiryWatch?: ExpiryWatch;
  /** The domains for which a site has set or deleted a cookie. */
  readonly #changedDomains = new Set<string>();
  #loadedFrom: string | undefined;
  #lastSave: Promise<void> = Promise.resolve();

  /** Makes an empty jar. */
  constructor(options: CookieJarOptions = {}) {
    checkOptions(options);
    this.identity = options.identity ?? "cookies";
    this.mayShareWith = options.mayShareWith;
  }

  /**
   * Reads a cookie file: the Netscape format of curl and wget, a browser extension's JSON array, or Playwright's
   * storage state.
   */
  static async load(path: string, options: LoadCookiesOptions = {}): Promise<CookieJar> {
    const { create, warnsOfExpiry, ...jarOptions } = options;
    const jar = new CookieJar(jarOptions);
    const file = await readCookieFile(path);
    if (!file && !create) throw new Error(`There is no cookie file ${path}`);
    const now = Date.now();
    for (const cookie of file?.cookies ?? []) {
      if (!hasExpired(cookie, now)) jar.#store.restore(cookie);
    }
    if (warnsOfExpiry) jar.#expiryWatch = new ExpiryWatch(file?.cookies ?? [], jar.#store);
    jar.#loadedFrom = path;
    return jar;
  }

  /** The `Cookie` header for a request, or undefined if no cookie applies. */
  cookieHeader(url: URL): string | undefined {
    const now = Date.now();
    const applies = (cookie: Cookie): boolean => this.#appliesTo(cookie, url);
    this.#expiryWatch?.noteRequest(url.hostname, applies, now);
    const cookies = this.#store.forHost(url.hostname, now).filter(applies);
    if (cookies.length === 0) return undefined;
    // §5.4: longer paths first, and then older cookies first.
    cookies.sort((one, other) => other.path.length - one.path.length || one.created - other.created);
    for (const cookie of cookies) this.#store.markUsed(cookie);
    return cookies.map(({ name, value }) => name === "" ? value : `${name}=${value}`).join("; ");
  }

  /** @internal The `name=value` pairs that the scripts of a page at this URL may see. */
  cookiesForScripts(url: URL): string[] {
    const cookies = this.#store.forHost(url.hostname, Date.now());
    const visible = cookies.filter((cookie) => !cookie.httpOnly && this.#appliesTo(cookie, url));
    return visible.map(({ name, value }) => `${name}=${value}`);
  }

  /** Takes the `Set-Cookie` lines of the response from a URL. It passes over those that a browser would refuse. */
  setCookies(url: URL, setCookieLines: string[]): void {
    const now = Date.now();
    for (const line of setCookieLines) {
      const cookie = parseSetCookie(line, url, now);
      if (!cookie) continue;
      if (!isSecureUrl(url) && this.#store.overlaysSecureCookie(cookie, now)) continue;
      // The user's own cookie stays that when the site renews it.
      const replaced = this.#store.find(cookie, now);
      if (replaced && replaced.setBy === undefined) cookie.setBy = undefined;
      this.#store.set(cookie, now);
      this.#changedDomains.add(cookie.domain);
    }
  }

  /** @internal Takes a redirect as a sign that two hosts belong to one site. */
  noteRedirect(from: URL, to: URL): void {
    this.#sameSiteHosts.link(from.hostname, to.hostname);
  }

  /** @internal The file's cookies that a request went without, because they had expired or the site had deleted them. */
  lostCookies(): { name: string; domain: string }[] {
    const cookies = this.#expiryWatch?.lostCookies(Date.now()) ?? [];
    return cookies.map(({ name, domain }) => ({ name, domain }));
  }

  /**
   * Writes the cookies, session cookies too, to a file that only its owner may read. A file that exists keeps its
   * format, and its cookies for other sites. A new file has the Netscape format, or JSON if its name ends in `.json`.
   */
  save(path: string): Promise<void> {
    // Saves take turns, or else an earlier one could finish last. A failure is reported to its own caller.
    const saving = this.#lastSave.then(() => this.#write(path));
    this.#lastSave = saving.catch(() => {});
    return saving;
  }

  #appliesTo(cookie: Cookie, url: URL): boolean {
    if (cookie.secure && !isSecureUrl(url)) return false;
    if (!pathMatches(url.pathname, cookie.path)) return false;
    if (cookie.hostOnly || isPlainlyPublicSuffix(cookie.domain)) return url.hostname === cookie.domain;
    if (url.hostname === cookie.setBy) return true;
    const isSameSite = this.#sameSiteHosts.includes(url.hostname, cookie);
    return this.mayShareWith ? this.mayShareWith(url, { setBy: cookie.setBy, isSameSite }) : isSameSite;
  }

  async #write(path: string): Promise<void> {
    // The file is read again, since another job may have saved the cookies of its own sites there.
    const file = await readCookieFile(path) ?? emptyCookieFile(path);
    const now = Date.now();
    const inJar = this.#store.all(now);
    const ownDomains = new Set(this.#changedDomains);
    if (path !== this.#loadedFrom) {
      for (const { domain } of inJar) ownDomains.add(domain);
    }
    const kept = file.cookies.filter((cookie) => !ownDomains.has(cookie.domain) && !hasExpired(cookie, now));
    const keptDomains = new Set(kept.map(({ domain }) => domain));
    const added = inJar.filter(({ domain }) => !keptDomains.has(domain));
    const isUnreplaced = (cookie: Cookie): boolean => hasExpired(cookie, now) && !this.#store.find(cookie, now);
    const expired = this.#expiryWatch ? file.cookies.filter(isUnreplaced) : [];
    await writeCookieFile(path, file.serialize([...expired, ...kept, ...added]));
  }
}
