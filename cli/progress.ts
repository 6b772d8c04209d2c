/** What a crawl says while it runs, and when it ends. */
import type { Crawl } from "../crawl/crawl.ts";
import type { CrawlStats } from "../crawl/stats.ts";
import type { FetcherEvent } from "../mod.ts";
import { formatBytes, formatCounts, formatDuration } from "../policy/format.ts";
import type { Gate } from "../policy/gate.ts";
import { say, showStatus, when } from "./terminal.ts";

const counted = (count: number, noun: string): string => `${count} ${noun}${count === 1 ? "" : "s"}`;

function progressLine({ elapsedMs, pages, unchanged, failed, queued, requests }: CrawlStats, failing: number): string {
  const parts = [counted(pages, "page"), unchanged && `${unchanged} unchanged`, failed && `${failed} failed`];
  parts.push(`${queued} queued`, counted(requests, "request"), failing && `${counted(failing, "host")} failing`);
  return `${formatDuration(Math.round(elapsedMs / 1000) * 1000 || elapsedMs)}: ${parts.filter(Boolean).join(", ")}`;
}

/** A live line on a terminal; elsewhere a plain line now and then. */
export function showProgress(crawl: Crawl, gate: Gate): Disposable {
  const live = Deno.stderr.isTerminal();
  const timer = setInterval(
    () => (live ? showStatus : say)(progressLine(crawl.stats, gate.alerts().length)),
    live ? 200 : 5000,
  );
  return { [Symbol.dispose]: () => (clearInterval(timer), showStatus("")) };
}

/** Explains a wait that would otherwise look like a hang. */
export function sayHold(event: FetcherEvent): void {
  if (event.type !== "request") return;
  const { host } = new URL(event.url);
  if (event.heldUntil) say(`${host} answered ${event.status}: nothing is sent there until ${when(event.heldUntil)}.`);
  else if (event.kind === "robots" && event.reason && event.attempt === 1) {
    say(`${host}: robots.txt can't be read, so its URLs wait, for --give-up at most. ${event.message}`);
  }
}

export function summary(stats: CrawlStats): string[] {
  const { name, pass, resumed, state, pages, unchanged, failed, gone, queued, requests, retries } = stats;
  const verb = state === "unreachable" ? "Ended" : state[0].toUpperCase() + state.slice(1);
  const extras = Object.entries({ failed, gone, "still queued": queued }).filter(([, count]) => count);
  const statuses = Object.entries(stats.statuses).map(([status, count]) => `${count} × ${status}`).join(", ");
  const lines: [string, string | false | 0][] = [
    ["Pages", [`${pages} (${unchanged} unchanged)`, ...extras.map(([what, count]) => `${count} ${what}`)].join(", ")],
    ["Sitemaps", stats.sitemaps && String(stats.sitemaps)],
    ["Items", stats.items !== pages + failed && String(stats.items)],
    ["Requests", requests + (requests ? ` (${statuses}), ${retries} of them retries` : "")],
    ["Bytes", `${formatBytes(stats.bytes)} read, ${formatBytes(stats.bytesSaved)} saved`],
    [
      "Cache",
      pages > stats.cache.fetched && formatCounts(Object.fromEntries(Object.entries(stats.cache).filter(([, n]) => n))),
    ],
    ["Skipped", formatCounts(stats.skips)],
    ["Dropped", formatCounts(stats.drops)],
    ["Counted", formatCounts(stats.counters)],
    ["Errors", stats.spiderErrors && `${counted(stats.spiderErrors, "page")} on which the spider threw`],
  ];
  return [
    `${verb} after ${formatDuration(stats.elapsedMs)}: crawl ${name}, pass ${pass}${resumed ? ", continued" : ""}`,
    ...lines.filter(([, text]) => text).map(([label, text]) => `  ${label.padEnd(10)}${text}`),
  ];
}
