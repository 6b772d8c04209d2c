/** The rendering of a crawl or of a single fetch. The browser's code is loaded only once a page is to be rendered. */
import type { LoadOptions, Refused, RendererOptions } from "../client/browser/options.ts";
import type { Renderer } from "../client/browser/renderer.ts";
import type { HostGrant } from "../client/browser/rules.ts";
import { checkSelector } from "../html/selectors/check.ts";
import type { FetcherOptions, FetchResult, NoPageResult } from "../mod.ts";
import { hostTest } from "./discovery/glob.ts";
import { isEmptyShell } from "./extract/empty_shell.ts";
import { type ScreenedFetcher, withheldPageOf, withholding } from "./extract/screened_fetcher.ts";
import { notedLinkCount } from "./extract/summary.ts";
import { addTo, type RenderStats } from "./stats.ts";
import { routeIn } from "./url_key.ts";

/** The options that have a page's scripts run. A spider can also ask for that on one request. */
export interface RenderOptions {
  /**
   * Reads each web page as its scripts leave it, in the user's Chromium or Chrome.
   *
   * A blank page gets all of `timeoutMs`. That time is on the page's own clock, which stops while a request waits for
   * its gap. A browser that dies is started again. The browser ends with the crawl's process, even after a kill.
   */
  render?: boolean;
  /** A rendered page is ready, and good, as soon as this selector matches. A page on which it never does has failed. */
  waitFor?: string;
  /** Scrolls each rendered page until it stops growing, for 100 screens at most. */
  scroll?: boolean;
  /** Hosts that a page's scripts may load from and POST to. They are not crawled. `*.example.com` works. */
  renderHosts?: string[];
  /** The browser's path. Default: Chromium or Chrome on the PATH. */
  browser?: string;
}

type Settings =
  & RenderOptions
  & Pick<FetcherOptions, "userAgent" | "timeoutMs" | "maxBytes" | "maxRedirects" | "onNotice">
  & { allowHosts?: string[] };

/** What rendering needs of the run that it is part of. */
export interface RenderingParts extends Pick<RendererOptions, "cookies" | "headersFor" | "onData"> {
  fetcher: ScreenedFetcher;
  /** It gets its `rendering` with the first page that is rendered. */
  stats: { rendering?: RenderStats };
}

const NEEDS_RENDERING = {
  waitFor: "--wait-for",
  scroll: "--scroll",
  renderHosts: "--render-host",
  browser: "--browser",
} as const;
/** The entries in each list of the statistics. A page can make up names without end. */
const MOST_LISTED = 20;
/** Looking at a page costs a parse, and a list may have a million start URLs. */
const MOST_STARTS_CHECKED = 20;
const MOST_LINKS_OF_SHELL = 15;
const HASH_ROUTE = /<a\s[^>]{0,500}href="[^"#]{0,500}#!?\//;

/** A sentence on the first option that is given and is of use only to a rendered page, if there is one. */
function describeUnusedOption(options: RenderOptions): string | undefined {
  const isGiven = (value: unknown): boolean => value !== undefined && value !== false;
  const found = Object.entries(NEEDS_RENDERING).find(([name]) => isGiven(options[name as keyof RenderOptions]));
  if (!found) return undefined;
  const [name, flag] = found;
  return `${flag} (the option ${name}) has no effect without --render`;
}

/** It throws for an option that is bad or can have no effect. `spiderMayAsk`: single requests may be rendered. */
export function checkRenderOptions(options: RenderOptions, spiderMayAsk: boolean): void {
  const { render = false, scroll = false, waitFor, renderHosts = [] } = options;
  if (typeof render !== "boolean") throw new TypeError(`render is true or false, not ${render}`);
  if (typeof scroll !== "boolean") throw new TypeError(`scroll is true or false, not ${scroll}`);
  const unused = describeUnusedOption(options);
  if (unused && !render && !spiderMayAsk) throw new TypeError(unused);
  if (waitFor !== undefined) checkSelector(waitFor, { extract: false });
  // Making a test throws for a pattern that is no host name.
  for (const pattern of renderHosts) hostTest(pattern);
}

/** Tells what a page may do at a host other than its own. */
export function hostGrants(
  { renderHosts = [], allowHosts = [] }: Pick<Settings, "renderHosts" | "allowHosts">,
): (url: URL) => HostGrant | undefined {
  const grantsOf = (patterns: string[], mayPost: boolean) =>
    patterns.map((pattern) => ({ matches: hostTest(pattern), mayPost, isNamed: !pattern.includes("*") }));
  const grants = [...grantsOf(renderHosts, true), ...grantsOf(allowHosts, false)];
  return (url) => {
    const fitting = grants.filter(({ matches }) => matches(url));
    if (fitting.length === 0) return undefined;
    return { mayPost: fitting.some(({ mayPost }) => mayPost), isNamed: fitting.some(({ isNamed }) => isNamed) };
  };
}

function hasRoomFor(list: object, name: string): boolean {
  return Object.hasOwn(list, name) || Object.keys(list).length < MOST_LISTED;
}

export class Rendering implements AsyncDisposable {
  readonly #notify: (message: string) => void;
  #renderer?: Promise<Renderer>;
  #startsChecked = 0;
  #emptyShell?: string;
  #hasSeenHashRoute = false;

  constructor(readonly settings: Settings, readonly parts: RenderingParts) {
    this.#notify = settings.onNotice ?? console.error;
  }

  /** Where all pages are rendered, a browser that is missing or broken is found before any request is sent. */
  async start(): Promise<void> {
    if (!this.settings.render) return;
    const renderer = await this.#open();
    await renderer.start();
  }

  /** The result as it is to be read: rendered, if the request or else the run asks for that. */
  async apply(
    fetched: FetchResult,
    request: { render?: boolean; isStart?: boolean; fragment?: string },
    load: LoadOptions,
  ): Promise<FetchResult> {
    const isRendered = request.render ?? this.settings.render;
    if (!isRendered) {
      if (request.isStart) this.#lookForEmptyShell(fetched);
      return fetched;
    }
    const renderer = await this.#open();
    if (!fetched.hasPage) return await this.#renderForLinks(renderer, fetched, load);
    const result = await renderer.render(fetched, load, request.fragment);
    if (result === fetched) return result;
    this.#countResult(fetched.url, result);
    // A script may have added a meta tag that opts out.
    return result.hasPage ? await this.parts.fetcher.screenAgain(result, load) : result;
  }

  /** The same for a crawl's request, whose URL may end in a route. The result's URL then does too. */
  async applyToRoute(
    fetched: FetchResult,
    request: { url: string; render?: boolean; isStart?: boolean },
    load: LoadOptions,
  ): Promise<FetchResult> {
    const fragment = routeIn(request.url);
    const result = await this.apply(fetched, { ...request, fragment }, load);
    return fragment ? { ...result, url: result.url + fragment } : result;
  }

  /** A page that opts out still has its links followed, and it may have none until its scripts have run. Its data is not stored. */
  async #renderForLinks(renderer: Renderer, refused: NoPageResult, load: LoadOptions): Promise<FetchResult> {
    const withheldPage = withheldPageOf(refused);
    if (!withheldPage) return refused;
    const cache = load.cache === "only-if-cached" ? load.cache : "no-store";
    const result = await renderer.render(withheldPage, { ...load, cache });
    if (result.url === withheldPage.url && result.hasPage) return withholding(refused, result);
    return result.hasPage ? await this.parts.fetcher.screenAgain(result, load) : result;
  }

  async close(): Promise<void> {
    // If it could not be opened, the caller has had that error already.
    const renderer = await this.#renderer?.catch(() => undefined);
    await renderer?.close();
    if (!this.#renderer) this.#warnThatNothingWasRendered();
  }

  #warnThatNothingWasRendered(): void {
    const unused = describeUnusedOption(this.settings);
    if (unused) this.#notify(`Warning: no page was rendered. ${unused}, or follow(url, { render: true }).`);
    if (!this.#emptyShell) return;
    this.#notify(`Warning: ${this.#emptyShell} is an empty shell that its scripts fill. To run them, add --render.`);
  }

  [Symbol.asyncDispose](): Promise<void> {
    return this.close();
  }

  get #stats(): RenderStats {
    const { stats } = this.parts;
    stats.rendering ??= { pages: 0, unmatched: 0, refusedHosts: {}, refusedPosts: {}, refusedUrls: {}, failures: {} };
    return stats.rendering;
  }

  #open(): Promise<Renderer> {
    const { userAgent, browser, waitFor, scroll, timeoutMs, maxBytes, maxRedirects } = this.settings;
    this.#renderer ??= import("../client/browser/renderer.ts").then(({ Renderer }) => {
      const limits = { timeoutMs, maxBytes, maxRedirects };
      return new Renderer({
        ...this.parts,
        fetcher: this.parts.fetcher.unscreened,
        pageFetcher: this.parts.fetcher,
        ...limits,
        userAgent,
        browser,
        waitFor,
        scroll,
        grantFor: hostGrants(this.settings),
        onRefused: (refused) => this.#countRefused(refused),
        onUnmatched: () => this.#countUnmatched(),
        onNotice: this.#notify,
      });
    });
    return this.#renderer;
  }

  #countResult(url: string, result: FetchResult): void {
    const { failures } = this.#stats;
    if (result.outcome === "failed" && hasRoomFor(failures, url)) failures[url] = result.message;
    if (!result.hasPage) return;
    delete failures[url];
    this.#stats.pages++;
    if (this.#hasSeenHashRoute || !HASH_ROUTE.test(result.text())) return;
    this.#hasSeenHashRoute = true;
    this.#notify(`Warning: ${url} links to routes after a #. A crawl visits only those that are start URLs.`);
  }

  #countUnmatched(): void {
    this.#stats.unmatched++;
  }

  #countRefused(refused: Refused): void {
    const { refusedHosts, refusedPosts, refusedUrls } = this.#stats;
    if (refused.kind === "rule") {
      // A query may hold a token, or differ on every page.
      const [url] = refused.url.split("?", 1);
      if (hasRoomFor(refusedUrls, url)) refusedUrls[url] = refused.message;
      return;
    }
    const counts = refused.kind === "host" ? refusedHosts : refusedPosts;
    if (hasRoomFor(counts, refused.host)) addTo(counts, refused.host);
  }

  #lookForEmptyShell(result: FetchResult): void {
    if (this.#emptyShell || this.#startsChecked >= MOST_STARTS_CHECKED) return;
    if (!result.hasPage || result.status !== 200) return;
    this.#startsChecked++;
    const isHtml = /html/i.test(result.headers.get("content-type") ?? "");
    // A page with many links is no shell, and that is known without building its tree.
    const linkCount = notedLinkCount(result);
    if (isHtml && linkCount <= MOST_LINKS_OF_SHELL && isEmptyShell(result.text())) this.#emptyShell = result.url;
  }
}
