/** Runs one document in a tab, until it is ready, has failed, or leads to another. */
import type { PageResult, Problem } from "../../mod.ts";
import type { Context } from "./browser.ts";
import { BrowserError } from "./connection.ts";
import type { LoadOptions } from "./options.ts";
import { outOfTime, Readiness, type Ready } from "./readiness.ts";
import { renderedPage } from "./results.ts";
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

function endingOfPage(ready: Ready | Problem, { document, failure, parts, run: { options } }: Traffic): Ending {
  if ("reason" in ready) return { problem: failure ?? ready };
  if (URL.parse(ready.url)?.host !== new URL(document.url).host) return { problem: NOT_A_WEB_URL };
  if (failure && !ready.isMatched) return { problem: failure };
  const page = renderedPage(document, ready.html, parts);
  const { maxBytes = DEFAULT_MAX_BYTES } = options;
  if (page.body.length > maxBytes) {
    const message = `The rendered page is larger than the limit of ${maxBytes} bytes`;
    return { problem: { reason: "too-large", message } };
  }
  if (options.waitFor !== undefined && !ready.isMatched) options.onUnmatched?.(document.url);
  return { page };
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
  const { waitFor, timeoutMs = DEFAULT_TIMEOUT_MS } = run.options;
  const traffic = new Traffic(document, run, load);
  const broken = Promise.withResolvers<never>();
  const tab = new Tab(context.connection, { answer: (request) => traffic.answer(request), onError: broken.reject });
  const ended = new AbortController();
  const { signal } = ended;
  load.signal.throwIfAborted();
  load.signal.addEventListener("abort", () => broken.reject(load.signal.reason), { signal });

  async function runPage(): Promise<Ending> {
    await openTab(tab, context, traffic, fragment);
    const readiness = new Readiness(tab, traffic, { waitFor, timeoutMs, signal });
    const ready = await Promise.race([readiness.wait(), outOfTime(traffic, timeoutMs, signal)]);
    return endingOfPage(ready, traffic);
  }

  try {
    const navigated = traffic.navigation.promise.then((request) => endingOfNavigation(request, traffic));
    return await Promise.race([runPage(), navigated, broken.promise]);
  } finally {
    ended.abort();
    traffic.end();
    tab.close();
  }
}
