/** A request as a value that can be stored, and the key that tells whether two requests are the same. */
import { shortHash } from "../common/short_hash.ts";
import { routeIn, urlKey } from "./url_key.ts";

/** What a crawl asks a site for, and what it then does with the answer. All of it is JSON. */
export interface CrawlRequest {
  /** Absolute, and spelt as it was linked. Its only fragment is the route of a start URL that is rendered. */
  url: string;
  /** In upper case. Absent for GET. */
  method?: string;
  /** In base64, since it need not be text. */
  body?: string;
  /** In place of a large `body`, which is stored apart. See history/request_bodies.ts. */
  bodyId?: string;
  /** By lower-case name. */
  headers?: Record<string, string>;
  /** Whether a method other than GET may be sent again after a failure. */
  idempotent?: boolean;
  /** The spider's function that reads the page. Absent for `parse`. */
  callback?: string;
  /** Handed to that function as `page.data`. */
  data?: Record<string, unknown>;
  /** Whether the page's scripts are run. Absent for what the crawl does with all its pages. */
  render?: boolean;
}

/**
 * Text that is the same for requests that a pass should make only once. The method, the body, the callback and `render`
 * are part of it. The headers and the data are not. For a plain GET it is the URL's key, as in every stored state.
 */
export function requestKey({ url, method, body, bodyId, callback, render }: CrawlRequest): string {
  const key = render ? `${urlKey(url)} render` : urlKey(url);
  if (method === undefined && callback === undefined) return key;
  return `${key} ${shortHash(JSON.stringify([method, body ?? bodyId, callback]))}`;
}

/** The request's own fields, out of something that has others too, such as a queue entry. */
export function requestOf(request: CrawlRequest): CrawlRequest {
  const { url, method, body, bodyId, headers, idempotent, callback, data, render } = request;
  return { url, method, body, bodyId, headers, idempotent, callback, data, render };
}

/** The request that a redirect leads to. `method` is that of the next hop: most redirects turn a POST into a GET. */
export function redirectedRequest(request: CrawlRequest, target: URL, method: string): CrawlRequest {
  const next = { ...requestOf(request), url: target.href };
  // As in a browser, a route outlasts a redirect.
  if (!target.hash) next.url += routeIn(request.url);
  // As in the fetcher, headers stay with the origin that they were meant for.
  if (target.origin !== new URL(request.url).origin) next.headers = undefined;
  if (method !== "GET" || request.method === undefined) return next;
  return { ...next, method: undefined, body: undefined, bodyId: undefined, headers: undefined };
}

/** Whether sending the request again does no harm. */
export function isRepeatable({ method, idempotent }: CrawlRequest): boolean {
  return method === undefined || method === "HEAD" || idempotent === true;
}

/** Stands for the request's data in the record of its page. */
export function dataHash({ data }: CrawlRequest): string | undefined {
  return data && shortHash(JSON.stringify(data));
}
