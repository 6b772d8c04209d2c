/** Turns the fetcher's result for a document into a result for the page that its scripts make of it. */
import { fetcherDefault, type FetchResult, type PageResult, type Problem } from "../../mod.ts";
import { Browser, type Context } from "./browser.ts";
import { BrowserError } from "./connection.ts";
import { requireBrowser } from "./executable.ts";
import type { LoadOptions, RendererOptions } from "./options.ts";
import { type Ending, loadPage } from "./page_load.ts";
import { needsNoSandbox } from "./process.ts";
import { isWebPage, noPage } from "./results.ts";
import { SharedAnswers } from "./shared_answers.ts";
import type { Run } from "./traffic.ts";

/** One call of `render`, over all the documents that scripts lead to. */
interface Rendering {
  load: LoadOptions & { signal: AbortSignal };
  /** It is opened with the first tab. */
  context?: Context;
}

/** Renders the pages of one run. Every request of its browser is answered by the fetcher. */
export class Renderer implements AsyncDisposable {
  readonly #browser: Browser;
  readonly #run: Run;
  readonly #closing = new AbortController();

  /** It throws if there is no browser. */
  constructor(readonly options: RendererOptions) {
    this.#browser = new Browser(requireBrowser(options.browser), options.userAgent);
    this.#run = { options, shared: new SharedAnswers(), closing: this.#closing.signal };
    if (needsNoSandbox()) {
      options.onNotice?.("Warning: as root, the browser runs without its sandbox. Render as another user if you can.");
    }
  }

  /** Starts the browser now and not with the first page, so that a broken one is found before any request is sent. */
  async start(): Promise<void> {
    await this.#browser.connect();
  }

  /**
   * Anything but a web page comes back as it is. A page that lacks something because a request failed comes back as a
   * failure. A script's redirect counts as any other. `fragment` is that of the page's URL, with its `#`.
   */
  async render(fetched: FetchResult, options: LoadOptions = {}, fragment = ""): Promise<FetchResult> {
    const signal = AbortSignal.any([this.#closing.signal, options.signal ?? this.#closing.signal]);
    const rendering: Rendering = { load: { ...options, signal } };
    let document = fetched;
    try {
      while (isWebPage(document)) {
        // A page with a reason is a stale copy. Its scripts would get no data, and make a page that the site never showed.
        const { reason, message, retryAt } = document;
        if (reason) return noPage(document, { reason, message: message!, retryAt });
        const ending = await this.#load(document, document === fetched ? fragment : "", rendering);
        if ("page" in ending) return ending.page;
        if ("problem" in ending) return noPage(document, ending.problem);
        // The tab is free by now. `follow` may wait for another page, which may itself be waiting for a tab.
        document = await this.#redirect(document, ending.leadsTo, rendering.load);
      }
      return document;
    } finally {
      rendering.context?.[Symbol.dispose]();
    }
  }

  /** Ends the calls under way, and leaves no process or profile. */
  async close(): Promise<void> {
    this.#closing.abort();
    await this.#browser.close();
  }

  [Symbol.asyncDispose](): Promise<void> {
    return this.close();
  }

  async #load(document: PageResult, fragment: string, rendering: Rendering): Promise<Ending> {
    const { load } = rendering;
    using _reservedTab = await this.#browser.reserveTab();
    try {
      load.signal.throwIfAborted();
      rendering.context ??= await this.#browser.openContext();
      return await loadPage(document, fragment, { context: rendering.context, run: this.#run, load });
    } catch (error) {
      load.signal.throwIfAborted();
      if (!(error instanceof BrowserError)) throw error;
      return { problem: { reason: "network-error", message: error.message, retryAt: new Date() } };
    }
  }

  async #redirect(from: PageResult, target: URL, load: LoadOptions): Promise<FetchResult> {
    const problem = await this.#checkRedirect(from, target, load);
    if (problem) return noPage(from, problem);
    const redirects = [...from.redirects, from.url];
    // A page that reloads itself gets the same document again, which costs the site nothing.
    if (target.href === from.url) return { ...from, redirects };
    const { fetcher, pageFetcher = fetcher, headersFor, maxBytes } = this.options;
    const { signal, cache, maxAgeMs, acceptsSoleCopy, follow, wantsType, maxAttempts, onExchange } = load;
    const headers = headersFor?.(target.href);
    const options = { signal, follow, wantsType, maxAttempts, onExchange, headers, maxBytes, waitForOwnGap: true };
    const next = await pageFetcher.fetch(target, { ...options, cache, maxAgeMs, acceptsSoleCopy });
    return { ...next, redirects: [...redirects, ...next.redirects], attempts: from.attempts + next.attempts };
  }

  async #checkRedirect(from: PageResult, target: URL, { follow }: LoadOptions): Promise<Problem | undefined> {
    const { fetcher, grantFor, onRefused, maxRedirects = fetcherDefault("maxRedirects") } = this.options;
    if (from.redirects.length >= maxRedirects) {
      return { reason: "too-many-redirects", message: `More than ${maxRedirects} redirects` };
    }
    if (target.href === from.url) return undefined;
    const fromUrl = new URL(from.url);
    if (await fetcher.leadsToPrivateAddress(fromUrl, target)) {
      return { reason: "bad-redirect", message: `A public page's script leads to the private address ${target.host}` };
    }
    const isAllowedHost = target.host === fromUrl.host || grantFor?.(target) !== undefined;
    // A script says nothing of how long its redirect will last.
    const mayFollow = follow ? await follow(target, { method: "GET", status: 302 }) : isAllowedHost;
    if (mayFollow) return undefined;
    if (!follow) onRefused?.({ kind: "host", host: target.host });
    return { reason: "redirect-declined", message: `The script's redirect to ${target} was not followed` };
  }
}
