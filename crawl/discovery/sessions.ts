/** Learns each host's session ids from its cookies, and keeps them in the host's record. */
import { unescape } from "node:querystring";
import type { PassStore } from "../frontier/pass_store.ts";
import { listUrlRecords } from "../frontier/records/url.ts";
import type { SessionParameter } from "../link_notes.ts";
import { valueOf } from "./query.ts";
import {
  allParametersOf,
  type Cookie,
  findSighting,
  hashOfValue,
  isSessionCookie,
  isSessionId,
  isToken,
  looksLike,
  parseCookie,
  type Sighting,
} from "./session_ids.ts";
import { hostOf } from "../url_key.ts";

/** Options of {@linkcode Sessions}. */
export interface SessionsOptions {
  /** A shorter value is no session id. */
  leastLength: number;
  /** For a run that doesn't ask the site: the real crawl. */
  realCrawl?: PassStore;
  /** The Cookie header that a request would have, if the crawl keeps cookies. */
  cookieHeader?(url: URL): string | undefined;
}

/** What one answer has shown. */
export interface SessionEvidence {
  /** The URL that was requested. */
  url: string;
  /** The Set-Cookie lines of the answer, and of the redirects that led to it. */
  setCookies: string[];
  /** The URLs that it leads to. It is called only if there is a cookie to look for. */
  links(): string[];
}

const MOST_PARAMETERS_OF_HOST = 4;
const MOST_COOKIES_READ = 30;
/** A default such as today's date can change once during a run. A value that changes more often is made up. */
const VALUES_THAT_PROVE = 3;

export class Sessions {
  /** By host: what this run has learnt, which the host's record has only after the next commit. */
  readonly #learnt = new Map<string, SessionParameter[]>();
  /** By host and name: how many values this run has seen. */
  readonly #valueCounts = new Map<string, number>();

  constructor(readonly store: PassStore, readonly options: SessionsOptions) {}

  /** The host's session parameters. The list is replaced, not changed, when more is learnt. */
  of(host: string): SessionParameter[] | undefined {
    const { realCrawl = this.store } = this.options;
    return this.#learnt.get(host) ?? realCrawl.hosts.get(host)?.record.sessionParameters;
  }

  isSessionId(host: string, parameter: string): boolean {
    return valueOf(parameter).length >= this.options.leastLength && isSessionId(parameter, this.of(host) ?? []);
  }

  async learn({ url, setCookies, links }: SessionEvidence): Promise<void> {
    const cookies = this.#madeUpCookies(url, setCookies);
    if (cookies.length === 0) return;
    const host = hostOf(url);
    const ownLinks = links().filter((link) => hostOf(link) === host);
    for (const cookie of cookies) {
      const sighting = findSighting(cookie, ownLinks);
      if (sighting) await this.#remember(host, sighting);
    }
  }

  /** A cookie that repeats a part of the URL only notes what we asked for, such as the last story read. */
  #madeUpCookies(url: string, setCookies: string[]): Cookie[] {
    const { cookieHeader, leastLength } = this.options;
    const held = cookieHeader?.(new URL(url))?.split(";").map(parseCookie) ?? [];
    const heldSessions = held.filter((cookie) => isSessionCookie(cookie) && isToken(cookie.value));
    const cookies = [...setCookies.map(parseCookie), ...heldSessions].slice(0, MOST_COOKIES_READ);
    if (cookies.length === 0) return cookies;
    const asked = allParametersOf(url).map((parameter) => unescape(valueOf(parameter)));
    return cookies.filter(({ value }) => {
      const wasAskedFor = asked.includes(value) || isToken(value) && url.includes(value);
      return value.length >= leastLength && !wasAskedFor;
    });
  }

  async #remember(host: string, sighting: Sighting): Promise<void> {
    const { name, value } = sighting;
    if (this.isSessionId(host, `${name}=${encodeURIComponent(value)}`)) return;
    const count = (this.#valueCounts.get(`${host} ${name}`) ?? 0) + 1;
    this.#valueCounts.set(`${host} ${name}`, count);
    const isProven = sighting.isSessionCookie || count >= VALUES_THAT_PROVE || await this.#isNewToken(host, sighting);

    const parameter = { name, length: value.length, onlyValue: isProven ? undefined : hashOfValue(value) };
    const others = (this.of(host) ?? []).filter((other) => other.name !== name || other.onlyValue === undefined);
    const sessionParameters = [...others, parameter].slice(-MOST_PARAMETERS_OF_HOST);
    this.#learnt.set(host, sessionParameters);
    await this.store.change([{ host }], (transaction) => {
      transaction.editHost(this.store.host(host)).sessionParameters = sessionParameters;
    });
  }

  /** Whether the value is a token that has taken the place of another, of this pass or an earlier one. */
  async #isNewToken(host: string, { name, value }: Sighting): Promise<boolean> {
    if (!isToken(value)) return false;
    if (this.of(host)?.some((known) => known.name === name)) return true;
    let hadOtherValue = false;
    for await (const { url } of listUrlRecords(this.store.state, this.store.name, host)) {
      const alike = allParametersOf(url).filter((parameter) => looksLike(parameter, { name, length: value.length }));
      if (alike.some((parameter) => unescape(valueOf(parameter)) === value)) return false;
      hadOtherValue ||= alike.length > 0;
    }
    return hadOtherValue;
  }
}
