/** The figures that a crawl prints when it ends. */
import type { CrawlStats } from "../../crawl/mod.ts";
import { formatBytes, formatCounts, formatDuration, plural } from "../../policy/format.ts";
import type { Alert } from "../../policy/mod.ts";

const LABEL_WIDTH = 12;
/** Under this share of the requests, the wait for a shared server has hardly slowed the run. */
const NOTABLE_PACED_SHARE = 0.25;

/** The first word of the summary. */
const STATE_WORDS: Record<CrawlStats["state"], string> = {
  running: "Running",
  finished: "Finished",
  paused: "Paused",
  unreachable: "Ended",
  stopped: "Stopped",
};

interface SummaryRow {
  label: string;
  /** A row whose text is empty is left out. */
  text: (stats: CrawlStats) => string;
}

const ROWS: SummaryRow[] = [
  { label: "Pages", text: pagesText },
  { label: "Whole pass", text: wholePassText },
  { label: "Changes", text: changesText },
  { label: "Marked", text: marksText },
  { label: "Rendered", text: ({ rendering }) => rendering ? plural(rendering.pages, "page") : "" },
  { label: "Sitemaps", text: (stats) => stats.sitemaps ? String(stats.sitemaps) : "" },
  { label: "Items", text: itemsText },
  { label: "Requests", text: requestsText },
  { label: "Pace", text: paceText },
  { label: "Bytes", text: (stats) => `${formatBytes(stats.bytes)} read, ${formatBytes(stats.bytesSaved)} saved` },
  { label: "Cache", text: cacheText },
  { label: "Skipped", text: (stats) => formatCounts(stats.skips) },
  { label: "Dropped", text: (stats) => formatCounts(stats.drops) },
  { label: "Counted", text: (stats) => formatCounts(stats.counters) },
  { label: "No text", text: ({ withoutText }) => withoutText ? `${plural(withoutText, "file")}, such as PDFs` : "" },
  { label: "JSON-LD", text: jsonLdText },
  { label: "Errors", text: errorsText },
];

function pagesText({ pages, unchanged, failed, gone, queued }: CrawlStats): string {
  const parts = [`${pages} (${unchanged} unchanged)`];
  if (failed) parts.push(`${failed} failed`);
  if (gone) parts.push(`${gone} gone`);
  if (queued) parts.push(`${queued} still queued`);
  return parts.join(", ");
}

function itemsText({ items, pages, failed }: CrawlStats): string {
  // With one row for each URL, the number would only repeat the line for pages.
  return items === pages + failed ? "" : String(items);
}

function changesText({ changes: { added, changed, gone } }: CrawlStats): string {
  return added + changed + gone > 0 ? `${added} added, ${changed} changed, ${gone} gone` : "";
}

function marksText({ rows: { stale, unlisted, suspect } }: CrawlStats): string {
  const staleCount = Object.values(stale).reduce((sum, count) => sum + count, 0);
  const parts: string[] = [];
  if (staleCount) parts.push(`${staleCount} stale (${formatCounts(stale)})`);
  if (unlisted) parts.push(`${unlisted} unlisted`);
  if (suspect) parts.push(`${suspect} suspect`);
  return parts.join(", ");
}

/** A run that has resumed or joined a pass has done only a part of it. */
function wholePassText({ resumed, wholePass: { done, failed, skipped, items } }: CrawlStats): string {
  if (!resumed) return "";
  const parts = [plural(done, "page")];
  if (items) parts.push(plural(items, "item"));
  if (failed) parts.push(`${failed} failed`);
  if (skipped) parts.push(`${skipped} skipped`);
  return parts.join(", ");
}

function requestsText({ requests, statuses, robotsStatuses, retries }: CrawlStats): string {
  if (requests === 0) return "0";
  const parts: string[] = [];
  for (const [status, count] of Object.entries(statuses)) {
    const forPages = count - (robotsStatuses[status] ?? 0);
    if (forPages > 0) parts.push(`${forPages} × ${status}`);
  }
  for (const [status, count] of Object.entries(robotsStatuses)) parts.push(`${count} × robots.txt ${status}`);
  return `${requests} (${parts.join(", ")}), ${retries} of them retries`;
}

function paceText({ pacedByServer, requests }: CrawlStats): string {
  if (pacedByServer <= NOTABLE_PACED_SHARE * requests) return "";
  return `${pacedByServer} of ${requests} requests waited for a shared server: see --server-interval`;
}

function jsonLdText({ unreadableJsonLd }: CrawlStats): string {
  return unreadableJsonLd ? `${plural(unreadableJsonLd, "block")} could not be read` : "";
}

function cacheText({ pages, cache }: CrawlStats): string {
  const cacheWasUsed = pages > cache.fetched;
  if (!cacheWasUsed) return "";
  const sources = Object.entries(cache).filter(([_source, count]) => count > 0);
  return formatCounts(Object.fromEntries(sources));
}

function errorsText({ spiderErrors }: CrawlStats): string {
  return spiderErrors ? `${plural(spiderErrors, "page")} on which the spider threw` : "";
}

function headline({ state, elapsedMs, name, pass, resumed }: CrawlStats): string {
  const continued = resumed ? ", continued" : "";
  return `${STATE_WORDS[state]} after ${formatDuration(elapsedMs)}: crawl ${name}, pass ${pass}${continued}`;
}

function labelled(label: string, text: string): string {
  return `  ${label.padEnd(LABEL_WIDTH)}${text}`;
}

export function summaryLines(stats: CrawlStats, alerts: Alert[]): string[] {
  const lines = [headline(stats)];
  for (const row of ROWS) {
    const text = row.text(stats);
    if (text) lines.push(labelled(row.label, text));
  }
  for (const path of stats.earlierFiles) lines.push(labelled("Kept", `the earlier output as ${path}`));
  for (const alert of alerts) lines.push(labelled("Failing", alert.message));
  return lines;
}
