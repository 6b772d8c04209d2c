/** Answers the requests of one page from the fetcher, and keeps track of what came of them. */
import type { FetchOptions, FetchResult, PageResult, Problem } from "../../mod.ts";
import { toByteString } from "../byte_string.ts";
import type { LoadOptions, RendererOptions } from "./options.ts";
import { documentResponse, preflightResponse, redirectResponse, responseOf } from "./responses.ts";
import {
  failureIn,
  headersToSend,
  isEventStream,
  isMissing,
  isPreflight,
  isRefusal,
  onlyReads,
  type Purpose,
  purposeOf,
} from "./rules.ts";
import type { SharedAnswers } from "./shared_answers.ts";
import type { BrowserRequest, BrowserResponse } from "./tab.ts";

export const MOST_REQUESTS = 200;

/** What the pages of a run have in common. */
export interface Run {
  options: RendererOptions;
  shared: SharedAnswers;
  /** Set once the user has been told that a page loads more on scrolling. Later pages are not tried for that. */
  hasSuggestedScrolling?: boolean;
  /** It aborts when the renderer is closed. */
  closing: AbortSignal;
}

/** A result, and the method of its last hop. */
interface Fetched {
  result: FetchResult;
  method: string;
}

/** Two requests with the same name ask for the same thing. */
function nameOf({ url, body }: BrowserRequest): string {
  return `${url} ${body?.toBase64()}`;
}

function cookieName(pair: string): string {
  return pair.split("=", 1)[0];
}

export class Traffic {
  /** Why the page may lack something: the first of its requests that failed. */
  failure?: Problem;
  /** The answers that were fetched for this page. Those that it shares with an earlier page are not among them. */
  readonly parts: PageResult[] = [];
  /** Resolves to the page's request for another document in its place. */
  readonly navigation = Promise.withResolvers<BrowserRequest>();
  /** Counts the requests and answers, so that a caller can tell whether anything has happened. */
  eventCount = 0;
  readonly #pageUrl: URL;
  readonly #ended = new AbortController();
  readonly #asked = new Set<string>();
  /** By URL: where the browser is about to be redirected to. */
  readonly #redirected = new Map<string, PageResult>();
  #hasServedDocument = false;
  #isSending = true;
  #pendingCount = 0;
  #fetchCount = 0;

  constructor(readonly document: PageResult, readonly run: Run, readonly load: LoadOptions) {
    this.#pageUrl = new URL(document.url);
  }

  /** Whether the page is waiting for us. */
  get isBusy(): boolean {
    return this.#isSending && this.#pendingCount > 0;
  }

  /** Counts the different things that the page has asked for. A page that polls one URL adds nothing to it. */
  get distinctRequests(): number {
    return this.#asked.size;
  }

  async answer(request: BrowserRequest): Promise<BrowserResponse | undefined> {
    if (request.isNavigation) return this.#answerNavigation(request);
    if (isPreflight(request)) return preflightResponse(request);
    if (isEventStream(request)) {
      this.refuse(request.url, "A page may not open an event stream");
      return undefined;
    }
    const purpose = purposeOf(request);
    if (!purpose) return undefined;
    if (!this.#isSending) {
      this.#noteUnsent(request, purpose);
      return undefined;
    }
    this.#pendingCount++;
    this.eventCount++;
    try {
      return await this.#answerSubrequest(request, purpose);
    } catch (error) {
      if (this.#isSending) throw error;
      return undefined;
    } finally {
      this.#pendingCount--;
      this.eventCount++;
    }
  }

  /** Tells the user of something that the page had to go without. */
  refuse(url: string, message: string): void {
    if (this.#isSending) this.run.options.onRefused?.({ kind: "rule", url, message });
  }

  /**
   * Withdraws the requests that only this page was waiting for, and fails its later ones. Those for data that would have
   * been sent still count in `distinctRequests`.
   */
  stopSending(): void {
    this.#isSending = false;
    this.#ended.abort();
  }

  #noteUnsent(request: BrowserRequest, purpose: Purpose): void {
    const url = new URL(request.url);
    const isOpenHost = url.host === this.#pageUrl.host || this.run.options.grantFor?.(url) !== undefined;
    if (purpose === "data" && isOpenHost) this.#asked.add(nameOf(request));
  }

  #answerNavigation(request: BrowserRequest): BrowserResponse | undefined {
    if (this.#hasServedDocument) {
      this.navigation.resolve(request);
      return undefined;
    }
    this.#hasServedDocument = true;
    return documentResponse(this.document);
  }

  async #answerSubrequest(request: BrowserRequest, purpose: Purpose): Promise<BrowserResponse | undefined> {
    const redirected = this.#redirected.get(request.url);
    this.#redirected.delete(request.url);
    if (redirected) return responseOf(redirected);
    if (!await this.#mayAsk(new URL(request.url), request.method)) return undefined;
    this.#asked.add(nameOf(request));

    const fetched = await this.#fetchOnce(request, purpose);
    if (!fetched) return undefined;
    const { result, method } = fetched;
    this.#recordResult(result, purpose, request.method);
    if (!result.hasPage || result.reason) return undefined;
    if (result.url === request.url) return responseOf(result);
    this.#redirected.set(result.url, result);
    return redirectResponse(request, result.url, method);
  }

  async #mayAsk(url: URL, method: string): Promise<boolean> {
    const { fetcher, grantFor, onRefused } = this.run.options;
    const isWebUrl = ["http:", "https:"].includes(url.protocol) && !url.username && !url.password;
    if (!isWebUrl) return false;
    if (!onlyReads(method) && method !== "POST") {
      this.refuse(url.href, `A page may not send a ${method}`);
      return false;
    }
    if (url.host === this.#pageUrl.host) return true;
    const grant = grantFor?.(url);
    const isReachable = grant && (grant.isNamed || !await fetcher.leadsToPrivateAddress(this.#pageUrl, url));
    if (isReachable && (onlyReads(method) || grant.mayPost)) return true;
    onRefused?.({ kind: isReachable ? "post" : "host", host: url.host });
    return false;
  }

  #recordResult(result: FetchResult, purpose: Purpose, method: string): void {
    const { onData } = this.run.options;
    const failure = failureIn(result, purpose, method);
    // If any request must not be sent again, neither may the page be loaded again. So that failure is the one to keep.
    const replacesEarlier = failure && !failure.retryAt && this.failure?.retryAt;
    if (!this.failure || replacesEarlier) this.failure = failure;
    if (purpose === "data") onData?.(result, method);
    // `#mayAsk` has already reported a redirect that it declined.
    if (isRefusal(result) && result.reason !== "redirect-declined") {
      this.refuse(result.url, result.message!);
    }
  }

  /** Scripts and styles are asked for once a run, and so is whatever turns out to be missing. */
  async #fetchOnce(request: BrowserRequest, purpose: Purpose): Promise<Fetched | undefined> {
    const { shared, closing } = this.run;
    const { method } = request;
    // A site's CORS headers may depend on the origin that asks.
    const key = `${method} ${request.url} ${request.headers.origin}`;
    const known = method === "GET" ? shared.get(key) : undefined;
    if (known) return { result: await known, method };
    this.#fetchCount++;
    if (this.#fetchCount > MOST_REQUESTS) {
      this.failure = { reason: "too-large", message: `The page makes more than ${MOST_REQUESTS} requests` };
      return undefined;
    }

    if (method === "GET" && (purpose === "script" || purpose === "style")) {
      const answer = this.#fetch(request, closing, undefined).then(({ result }) => result);
      return { result: await shared.share(key, answer), method };
    }
    const fetched = await this.#fetch(request, this.#ended.signal, this.#ownCookies(request));
    if (method === "GET" && isMissing(fetched.result)) shared.keep(key, fetched.result);
    return fetched;
  }

  /** The browser's cookies for a request, less those that the fetcher's jar will add. */
  #ownCookies({ url, headers }: BrowserRequest): string | undefined {
    const inJar = this.run.options.cookies?.cookieHeader(new URL(url))?.split("; ").map(cookieName) ?? [];
    const own = headers.cookie?.split("; ").filter((pair) => !inJar.includes(cookieName(pair)));
    return own && toByteString(own.join("; "));
  }

  async #fetch(request: BrowserRequest, signal: AbortSignal, cookies: string | undefined): Promise<Fetched> {
    const { fetcher, headersFor, maxBytes } = this.run.options;
    const { url, body } = request;
    let { method } = request;
    const headers = headersToSend(request);
    if (cookies) headers.set("cookie", cookies);
    const usersHeaders = new Headers(headersFor?.(url));
    const browserHeaders = [...headers.keys()].filter((name) => !usersHeaders.has(name));
    for (const [name, value] of usersHeaders) {
      if (name === "cookie" && cookies) headers.set(name, `${value}; ${cookies}`);
      else headers.set(name, value);
    }
    const follow: FetchOptions["follow"] = (target, next) => {
      method = next.method;
      return this.#mayAsk(target, method);
    };
    // `maxAgeMs` is for pages. What a page loads is reused for as long as the site allows, as in any browser.
    const { cache, acceptsSoleCopy } = this.load;
    const maxAttempts = onlyReads(method) ? this.load.maxAttempts : 1;
    const options = { method, body, headers, signal, cache, maxBytes, maxAttempts, follow, waitForOwnGap: true };
    const result = await fetcher.fetch(url, { ...options, browserHeaders, acceptsSoleCopy });
    if (result.hasPage) this.parts.push(result);
    return { result, method };
  }
}
