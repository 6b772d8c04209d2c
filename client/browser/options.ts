/** What a renderer is given. */
import type { CookieStore, FetchOptions, FetchResult, PoliteFetcher } from "../../mod.ts";
import type { HostGrant } from "./rules.ts";

/** Something that a page has asked for, and that the user may want to allow. */
export type Refused = { kind: "host" | "post"; host: string } | { kind: "rule"; url: string; message: string };

/** Options of a `Renderer`. */
export interface RendererOptions {
  /** It answers every request of the browser. */
  fetcher: PoliteFetcher;
  /**
   * Fetches the pages that scripts redirect to. Default: `fetcher`. A crawl screens those for opt-outs, but not what a
   * page loads: an API's `noindex` says nothing about the page that shows its data.
   */
  pageFetcher?: Pick<PoliteFetcher, "fetch">;
  /** What scripts see as `navigator.userAgent`. */
  userAgent: string;
  /** The browser's path or name. Default: Chromium or Chrome on the PATH. */
  browser?: string;
  /** A page on which this selector matches is ready and good. Any other has failed. */
  waitFor?: string;
  /** Scrolls each page until it stops growing. */
  scroll?: boolean;
  /** The time that a page has to get ready. It doesn't run while one of the page's requests is with the fetcher. */
  timeoutMs?: number;
  /** The limit on a rendered page, and on each body that it loads. */
  maxBytes?: number;
  /** Redirects by script that are followed for one URL. */
  maxRedirects?: number;
  /** The fetcher's jar. Scripts see those of its cookies that `cookiesForScripts` gives. */
  cookies?: CookieStore & { cookiesForScripts?(url: URL): string[] };
  /** A host other than the page's own is refused unless this gives a grant for it. */
  grantFor?(url: URL): HostGrant | undefined;
  /** The user's headers, if they are meant for this URL. */
  headersFor?(url: string): HeadersInit | undefined;
  onRefused?(refused: Refused): void;
  /** Told of each answer to a script's request for data. */
  onData?(result: FetchResult, method: string): void;
  /** Told of each page that has failed because `waitFor` never matched. */
  onUnmatched?(url: string): void;
  onNotice?(message: string): void;
}

/** Those of the options with which the document was fetched that also bear on what it loads, or where it leads. */
export type LoadOptions = Pick<
  FetchOptions,
  "signal" | "cache" | "maxAgeMs" | "acceptsSoleCopy" | "follow" | "wantsType" | "maxAttempts" | "onExchange"
>;
