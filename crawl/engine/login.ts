/** Keeps a crawl logged in: it runs the spider's `login` at the start, and again when the site has logged us out. */
import { Buffer } from "node:buffer";
import { formRequest } from "../../client/form.ts";
import type { Element } from "../../html/mod.ts";
import type { FetcherEvent, FetchOptions, FetchResult, PoliteFetcher } from "../../mod.ts";
import { givenUrl } from "../url_key.ts";
import { withheldPageOf } from "../extract/screened_fetcher.ts";
import { CrawledPage, type PageSettings } from "../extract/crawled_page.ts";
import { makeFollow } from "../extract/follow.ts";
import type { Page } from "../extract/page.ts";
import type { Session, Spider } from "../extract/spider.ts";

/** Options of {@linkcode Login}. */
export interface LoginOptions {
  settings: PageSettings;
  signal: AbortSignal;
  /** The user's headers, if they are meant for this URL. */
  headersFor(url: string): HeadersInit | undefined;
}

/** One try of a request, and whether a redirect to the login page has ended it. */
export interface LoginAttempt {
  result: FetchResult;
  wasSentToLogin?: boolean;
}

function withoutQuery(url: string): string {
  return url.split("?", 1)[0];
}

/** Whether `url` is the page `loginUrl`, perhaps with more in its query, as in `/login?next=/orders`. */
function isSamePage(url: URL, loginUrl: URL): boolean {
  if (url.host !== loginUrl.host || url.pathname !== loginUrl.pathname) return false;
  return loginUrl.searchParams.entries().every(([name, value]) => url.searchParams.has(name, value));
}

/** Stands for a form that asks for a password: where it is sent, and the names of its fields. */
function passwordFormId(form: Element): string | undefined {
  if (!form.querySelector("input[type=password i]")) return undefined;
  const action = withoutQuery(form.getAttribute("action") ?? "");
  return [action, ...form.getAll("input:not([type=hidden i])::attr(name)")].join("\n");
}

function asksForSamePassword(sent: Element, answer: Page): boolean {
  const id = passwordFormId(sent);
  return id !== undefined && answer.querySelectorAll("form").some((form) => passwordFormId(form) === id);
}

export class Login {
  /** The hosts that the login has talked to. They share cookies with the crawl's own. */
  readonly hosts = new Set<string>();
  /** The pages that a logged-out visitor is sent to. */
  #loginUrls: URL[] = [];
  /** The login's requests. Their queries may hold a password or a token. */
  readonly #secretUrls = new Set<string>();
  /** Counts the logins, so that requests which fail together cause only one. */
  #count = 0;
  #lastRecovery: Promise<unknown> = Promise.resolve();

  constructor(readonly fetcher: PoliteFetcher, readonly spider: Spider, readonly options: LoginOptions) {}

  /** It throws, with the cause, if the login fails or is refused. */
  async logIn(): Promise<void> {
    const candidates: URL[] = [];
    let landedAt: URL | undefined;
    let formCameBack = false;
    const send = async (url: string, options: FetchOptions, isLoginUrl: boolean): Promise<Page> => {
      const page = await this.#send(url, options);
      if (isLoginUrl) candidates.push(new URL(url));
      else if (page.url !== url) landedAt = new URL(page.url);
      return page;
    };
    const session: Session = {
      fetch: (url, options) => {
        const { method, body, headers, url: href } = makeFollow(givenUrl(url), options);
        const isFirst = candidates.length === 0;
        return send(href, { method, headers, body: body && Buffer.from(body, "base64") }, isFirst);
      },
      submit: async (page, selector, values = {}) => {
        const form = page.querySelector(selector);
        if (!form) throw new Error(`${withoutQuery(page.url)} has no form that matches ${selector}`);
        candidates.push(new URL(page.url));
        const { url, method, headers, body } = formRequest(form, values, page as CrawledPage);
        const answer = await send(url, { method, headers, body: body as BodyInit | undefined }, false);
        formCameBack = asksForSamePassword(form, answer);
        return answer;
      },
    };
    try {
      await this.spider.login!(session);
      // A spider with `loggedOut` knows better, since a site may show its login form on every page.
      if (formCameBack && !this.spider.loggedOut) throw new Error("The site showed its login form again");
    } catch (error) {
      this.options.signal.throwIfAborted();
      throw new Error(`The login failed. ${error instanceof Error ? error.message : error}`, { cause: error });
    }
    // Where the form is on the home page, a redirect to that page is no sign of anything.
    this.#loginUrls = candidates.filter((url) => url.href !== landedAt?.href && url.pathname + url.search !== "/");
    this.#count++;
  }

  isLoginUrl(url: URL): boolean {
    return this.#loginUrls.some((loginUrl) => isSamePage(url, loginUrl));
  }

  /** The event as it may be logged. */
  mask(event: FetcherEvent): FetcherEvent {
    return this.#secretUrls.has(event.url) ? { ...event, url: withoutQuery(event.url) } : event;
  }

  /** Makes a request. If the answer shows that we are logged out, it logs in again and repeats the request once. */
  async whileLoggedIn<T extends LoginAttempt>(url: string, attempt: (isRepeat: boolean) => Promise<T>): Promise<T> {
    await this.#lastRecovery;
    const countBefore = this.#count;
    const first = await attempt(false);
    if (this.isLoginUrl(new URL(url)) || !await this.#isLoggedOut(first)) return first;
    // One at a time, so that no other request uses up the new session before this one is repeated.
    const recovery = this.#lastRecovery.then(() => this.#recover(url, attempt, countBefore));
    this.#lastRecovery = recovery;
    return await recovery;
  }

  async #recover<T extends LoginAttempt>(
    url: string,
    attempt: (isRepeat: boolean) => Promise<T>,
    countBefore: number,
  ): Promise<T> {
    const anotherHasLoggedIn = this.#count !== countBefore;
    if (anotherHasLoggedIn) {
      const repeat = await attempt(true);
      if (!await this.#isLoggedOut(repeat)) return repeat;
    }
    await this.logIn();
    const repeat = await attempt(true);
    if (!await this.#isLoggedOut(repeat)) return repeat;
    throw new Error(`The login failed. Right after it, ${url} still shows that we are logged out`);
  }

  async #isLoggedOut({ result, wasSentToLogin }: LoginAttempt): Promise<boolean> {
    if (wasSentToLogin) return true;
    // A login form is often marked `noindex`.
    const page = result.hasPage ? result : withheldPageOf(result);
    if (!this.spider.loggedOut || !page || page.outcome === "stale") return false;
    return await this.spider.loggedOut(this.#pageOf(page));
  }

  #pageOf(result: FetchResult): CrawledPage {
    return new CrawledPage(result, { ...this.options.settings, url: result.url, depth: 0 });
  }

  #noteRequest({ host, href }: URL): true {
    this.hosts.add(host);
    this.#secretUrls.add(href);
    return true;
  }

  async #send(url: string, options: FetchOptions): Promise<Page> {
    const { signal, headersFor } = this.options;
    this.#noteRequest(givenUrl(url));
    const result = await this.fetcher.fetch(url, {
      ...options,
      headers: [...new Headers(headersFor(url)), ...new Headers(options.headers)],
      signal,
      cache: "no-store",
      waitForOwnGap: true,
      follow: (target) => this.#noteRequest(target),
    });
    const where = withoutQuery(result.url);
    if (!result.hasPage) throw new Error(`${where}: ${result.message}${result.rule ? ` (${result.rule})` : ""}`);
    if (result.status >= 400) throw new Error(`${where} answered ${result.status}`);
    return this.#pageOf(result);
  }
}
