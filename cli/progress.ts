/** What a command says while it is fetching. */
import { hostOf } from "../crawl/url_key.ts";
import type { Crawl, CrawlStats } from "../crawl/mod.ts";
import type { FetcherEvent } from "../mod.ts";
import { formatDuration, plural } from "../policy/format.ts";
import type { Gate } from "../policy/gate.ts";
import { SECOND_MS } from "../common/time.ts";
import { formatTime, say, showStatus } from "./terminal.ts";

const TERMINAL_EVERY_MS = 200;
/** In a log file every line stays, so there are fewer of them. */
const FILE_EVERY_MS = 5000;

/** In whole seconds, so that the digits don't flicker. */
function formatElapsed(elapsedMs: number): string {
  const seconds = Math.round(elapsedMs / SECOND_MS);
  return formatDuration(seconds > 0 ? seconds * SECOND_MS : elapsedMs);
}

/** The pages that the pass will have in all, as far as is known: what it has done and has queued, within its limit. */
function totalOf(finished: number, { queued }: CrawlStats, maxPages = Infinity): number {
  return Math.min(finished + queued, maxPages);
}

export function progressLine(stats: CrawlStats, failingHosts: number, maxPages?: number): string {
  const finished = stats.wholePass.done + stats.wholePass.failed - stats.sitemaps;
  const total = Math.max(totalOf(finished, stats, maxPages), finished);
  const parts = [`${finished} of ${plural(total, "page")}`];
  const finishedInRun = stats.pages + stats.failed;
  if (finishedInRun > 0 && total > finished) {
    parts.push(`about ${formatElapsed((total - finished) * stats.elapsedMs / finishedInRun)} left`);
  }
  if (stats.unchanged) parts.push(`${stats.unchanged} unchanged`);
  if (stats.failed) parts.push(`${stats.failed} failed`);
  parts.push(plural(stats.requests, "request"));
  if (failingHosts) parts.push(`${plural(failingHosts, "host")} failing`);
  return `${formatElapsed(stats.elapsedMs)}: ${parts.join(", ")}`;
}

/** Shows a live line on a terminal, and elsewhere a plain line now and then, until it is disposed of. */
export function showProgress(crawl: Crawl, gate: Gate, { maxPages }: { maxPages?: number }): Disposable {
  const currentLine = () => progressLine(crawl.stats, gate.alerts().length, maxPages);
  const timer = Deno.stderr.isTerminal()
    ? setInterval(() => showStatus(currentLine()), TERMINAL_EVERY_MS)
    : setInterval(() => say(currentLine()), FILE_EVERY_MS);
  return {
    [Symbol.dispose](): void {
      clearInterval(timer);
      showStatus("");
    },
  };
}

/** Explains a wait that would otherwise look like a hang. */
function sayHold(event: FetcherEvent): void {
  if (event.type !== "request") return;
  const host = hostOf(event.url);
  if (event.heldUntil) {
    say(`${host} answered ${event.status}: nothing is sent there until ${formatTime(event.heldUntil)}.`);
  } else if (event.kind === "robots" && event.reason && event.attempt === 1) {
    say(`${host}: robots.txt can't be read, so its URLs wait, for --give-up at most. ${event.message}`);
  }
}

/** The fetcher's `onEvent`: it explains holds unless `quiet` is set, and hands every event to the gate's log. */
export function eventListener(gate: Gate, quiet: boolean): Gate["options"]["onEvent"] {
  return (event) => {
    if (!quiet) sayHold(event);
    // The fetcher waits for this promise, so that a request is in the log before it is sent.
    return gate.options.onEvent(event);
  };
}
