/** Which of a page's requests are made, and which answers spoil the page. These are decisions only, with no I/O. */
import type { FetchResult, Problem, Reason } from "../../mod.ts";
import type { BrowserRequest } from "./tab.ts";

/** What the user has said of a host other than the page's own. */
export interface HostGrant {
  mayPost: boolean;
  /** Whether it was named in full, and not by a wildcard. Only then may a public page reach a private address. */
  isNamed: boolean;
}

/** What a request is for. */
export type Purpose = "script" | "style" | "data" | "frame";

const PURPOSE_OF_TYPE: Record<string, Purpose | undefined> = {
  Script: "script",
  Stylesheet: "style",
  XHR: "data",
  Fetch: "data",
  Document: "frame",
  // The script of a worker.
  Other: "script",
};

/** It has no end, and the fetcher gives only whole answers. */
export function isEventStream({ headers }: BrowserRequest): boolean {
  return headers.accept === "text/event-stream";
}

/** `undefined` for what no page needs in order to show its text: images, media, fonts, prefetches and beacons. */
export function purposeOf({ type, headers }: BrowserRequest): Purpose | undefined {
  const isPrefetch = "sec-purpose" in headers || headers.purpose === "prefetch";
  const isIcon = type === "Other" && headers.accept?.startsWith("image/");
  return isPrefetch || isIcon ? undefined : PURPOSE_OF_TYPE[type];
}

export function isPreflight({ method, headers }: BrowserRequest): boolean {
  return method === "OPTIONS" && "access-control-request-method" in headers;
}

export function onlyReads(method: string): boolean {
  return method === "GET" || method === "HEAD";
}

/** The fetcher sets these itself. */
const FETCHERS_HEADERS = ["user-agent", "cookie", "accept-encoding", "host", "content-length", "connection"];

/** The browser's headers that go to the site. Those that begin with `sec-` would make us look like a browser. */
export function headersToSend({ headers }: BrowserRequest): Headers {
  const kept = Object.entries(headers).filter(([name, value]) => {
    return !FETCHERS_HEADERS.includes(name) && !name.startsWith("sec-") && /^[\t -~\x80-\xff]*$/.test(value);
  });
  return new Headers(kept);
}

/** A rule forbids the request, and will the next time too. Trying again can't help, so the page counts as good without it. */
const LASTING_REFUSALS: Reason[] = ["policy", "robots-disallowed", "redirect-declined"];

export function isRefusal({ reason }: FetchResult): boolean {
  return reason !== undefined && LASTING_REFUSALS.includes(reason);
}

export function isMissing({ status }: FetchResult): boolean {
  return status === 404 || status === 410;
}

/** Why the page can't be believed after this answer to one of its requests, if it can't. */
export function failureIn(result: FetchResult, purpose: Purpose, method: string): Problem | undefined {
  if (isRefusal(result)) return undefined;
  const { reason, status = 0, url } = result;
  const isNeeded = purpose === "script" || purpose === "data";
  // A 404 for data is a real answer, as when a product has gone. A 404 for a script means that the page is broken.
  const isAcceptable = status < 400 || !isNeeded || purpose === "data" && isMissing(result);
  if (!reason && isAcceptable) return undefined;

  // A query may hold a token.
  const what = `The page's ${purpose} request for ${url.split("?", 1)[0]} failed`;
  const message = `${what}. ${result.message ?? `The site answered ${status}`}`;
  // Loading the page again would send the POST again.
  const wasPosted = !onlyReads(method) && result.attempts > 0;
  const retryAt = reason ? result.retryAt : new Date();
  return { reason: reason ?? "http-error", message, retryAt: wasPosted ? undefined : retryAt };
}
