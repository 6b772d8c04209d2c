/** Runs one document in a tab, until it is ready, has failed, or leads to another. */
import type { PageResult, Problem } from "../../mod.ts";
import type { Context } from "./browser.ts";
import { BrowserError, ignoreBrowserError } from "./connection.ts";
import type { LoadOptions } from "./options.ts";
import { Readiness, type Ready, type Timing } from "./readiness.ts";
import { renderedPage } from "./results.ts";
import { MOST_SCREENS, Scrolling } from "./scrolling.ts";
import { type BrowserRequest, Tab } from "./tab.ts";
import { type Run, Traffic } from "./traffic.ts";

/** How a document's time in the browser has ended. */
export type Ending = { page: PageResult } | { problem: Problem } | { leadsTo: URL };

const DEFAULT_TIMEOUT_MS = 20_000;
const DEFAULT_MAX_BYTES = 32 * 1024 * 1024;
/** The browser's own start on a busy machine is not the page's fault, so it has at least this long to open a tab. */
const OPEN_WITHIN_MS = 30_000;
const NOT_A_WEB_URL: Problem = {
  reason: "bad-redirect",
  message: "Its script leads to something that is not an http or https URL",
};

function endingOfNavigation({ url, method }: BrowserRequest, { failure }: Traffic): Ending {
  // An app that can't get its data often leaves for an error page. The page that we asked for has not moved there.
  if (failure) return { problem: failure };
  if (method !== "GET") return { problem: { reason: "bad-redirect", message: "Its script submits a form" } };
  const target = new URL(url);
  if (target.protocol !== "http:" && target.protocol !== "https:") return { problem: NOT_A_WEB_URL };
  target.username = "";
  target.password = "";
  return { leadsTo: target };
}

function endingOfPage({ url, html }: Ready, { document, parts, run: { options } }: Traffic): Ending {
  if (URL.parse(url)?.host !== new URL(document.url).host) return { problem: NOT_A_WEB_URL };
  const page = renderedPage(document, html, parts);
  const { maxBytes = DEFAULT_MAX_BYTES } = options;
  if (page.body.length > maxBytes) {
    const message = `The rendered page is larger than the limit of ${maxBytes} bytes`;
    return { problem: { reason: "too-large", message } };
  }
  return { page };
}

/** Waits until the page is ready, and scrolls it if that is wanted. */
async function readPage(tab: Tab, traffic: Traffic, timing: Timing): Promise<Ending> {
  const { waitFor, scroll, onUnmatched } = traffic.run.options;
  const ready = await new Readiness(tab, traffic, { ...timing, waitFor }).waitInTime();
  if ("reason" in ready) return { problem: traffic.failure ?? ready };
  if (traffic.failure && !ready.isMatched) return { problem: traffic.failure };
  if (waitFor !== undefined && !ready.isMatched) {
    onUnmatched?.(traffic.document.url);
    return { problem: { reason: "timeout", message: `Nothing matched ${waitFor} in ${timing.timeoutMs / 1000} s` } };
  }
  return scroll ? await readScrolledPage(tab, traffic, timing) : endingOfPage(ready, traffic);
}

async function readScrolledPage(tab: Tab, traffic: Traffic, timing: Timing): Promise<Ending> {
  if (traffic.run.options.waitFor !== undefined) {
    // `waitFor` vouches for the page whatever comes of the requests that it began with. A later failure cuts a list short.
    const rested = await new Readiness(tab, traffic, timing).waitInTime();
    if ("reason" in rested) return { problem: rested };
    traffic.failure = undefined;
  }
  const scrolled = await new Scrolling(tab, traffic, timing).toEnd();
  if (scrolled.kind === "failed") return { problem: scrolled.problem };
  if (scrolled.isCut) {
    const warning = `${traffic.document.url} had not ended after ${MOST_SCREENS} screens. The rest was not loaded.`;
    traffic.run.options.onNotice?.(`Warning: ${warning}`);
  }
  return endingOfPage(scrolled.ready, traffic);
}

/** The page has been read by now, so nothing that it does here can change the result. */
async function suggestScrolling(tab: Tab, traffic: Traffic, timing: Timing): Promise<void> {
  const { run, document } = traffic;
  if (run.options.scroll || run.hasSuggestedScrolling) return;
  const loadsMore = await new Scrolling(tab, traffic, timing).loadsMore();
  if (!loadsMore || run.hasSuggestedScrolling) return;
  run.hasSuggestedScrolling = true;
  run.options.onNotice?.(`Warning: ${document.url} loads more on scrolling. To read all of it, add --scroll.`);
}

async function openTab(tab: Tab, context: Context, traffic: Traffic, fragment: string): Promise<void> {
  const { url } = traffic.document;
  const cookies = traffic.run.options.cookies?.cookiesForScripts?.(new URL(url)) ?? [];
  const hang = Promise.withResolvers<never>();
  const timer = setTimeout(() => hang.reject(new BrowserError("The browser has stopped answering")), OPEN_WITHIN_MS);
  try {
    await Promise.race([tab.open(context.id, url + fragment, cookies), hang.promise]);
  } finally {
    clearTimeout(timer);
  }
}

/** `fragment` is for the page's scripts, with its `#`. It throws a `BrowserError` if the browser fails. */
export async function loadPage(
  document: PageResult,
  fragment: string,
  { context, run, load }: { context: Context; run: Run; load: LoadOptions & { signal: AbortSignal } },
): Promise<Ending> {
  const { timeoutMs = DEFAULT_TIMEOUT_MS } = run.options;
  const traffic = new Traffic(document, run, load);
  const broken = Promise.withResolvers<never>();
  const tab = new Tab(context.connection, {
    answer: (request) => traffic.answer(request),
    onWebSocket: (url) => traffic.refuse(url, "A page may not open a WebSocket"),
    onError: broken.reject,
  });
  const ended = new AbortController();
  const { signal } = ended;
  load.signal.throwIfAborted();
  load.signal.addEventListener("abort", () => broken.reject(load.signal.reason), { signal });

  async function runPage(): Promise<Ending> {
    await openTab(tab, context, traffic, fragment);
    return await readPage(tab, traffic, { timeoutMs, signal });
  }

  try {
    const navigated = traffic.navigation.promise.then((request) => endingOfNavigation(request, traffic));
    const ending = await Promise.race([runPage(), navigated, broken.promise]);
    if ("page" in ending) {
      const suggesting = suggestScrolling(tab, traffic, { timeoutMs, signal });
      await Promise.race([suggesting, broken.promise]).catch(ignoreBrowserError);
    }
    return ending;
  } finally {
    ended.abort();
    traffic.stopSending();
    tab.close();
  }
}
