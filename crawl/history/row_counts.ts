/** The figures of one comparison, for the statistics. */
import { addTo, type TrapCuts } from "../stats.ts";
import { isLive, type ItemBelief, type News, recentNews, type Standing } from "./belief.ts";
import type { PageVerdict } from "./compare_pass.ts";
import type { PassSettings } from "./known.ts";

export interface RowCounts {
  /** Of items if those are compared, and else of pages. */
  changes: Record<NonNullable<News["change"]>, number>;
  gonePages: number;
  /** The rows of a table that are marked. The stale ones are by reason. */
  stale: Record<string, number>;
  unlisted: number;
  suspect: number;
  /** By reason: the rows of a table that a text output lacks. */
  unwritten: Record<string, number>;
  /** New pages that could not be read, so that their items are unknown. */
  unreadPages: number;
  /** Known pages that were asked for directly because what used to link to them could not be read, and the first. */
  hidden?: { count: number; url: string };
  /** The items on which pages have begun to disagree, and the first of them. */
  disputes?: { count: number; key: string; urls: string[] };
  trapCuts?: TrapCuts;
  /** The spider's fields, by whether any item had a value there. */
  fields?: Record<string, boolean>;
}

const LONGEST_EXAMPLE = 300;

export function newRowCounts(): RowCounts {
  const changes = { added: 0, changed: 0, gone: 0 };
  return { changes, gonePages: 0, stale: {}, unlisted: 0, suspect: 0, unwritten: {}, unreadPages: 0 };
}

/** `isWritten` says whether a text output has the row even if it is stale. */
function countRow(counts: RowCounts, row: Standing, isWritten: boolean, { finding }: PageVerdict): void {
  if (!isLive(row)) return;
  const { staleReason } = row;
  if (staleReason) addTo(counts.stale, staleReason);
  if (row.unlistedSince !== undefined) counts.unlisted++;
  const reason = finding.kind === "unvisited" ? "not-revisited" : staleReason;
  if (reason && !isWritten) addTo(counts.unwritten, reason);
}

function countItem(counts: RowCounts, item: ItemBelief, verdict: PageVerdict): void {
  // A stale copy gives the items, and suspect values are given as they were read.
  const isFromStaleCopy = verdict.page.visit?.reading?.outcome === "stale";
  const isWritten = isFromStaleCopy || item.staleReason === "suspect" || item.staleReason === "interrupted";
  countRow(counts, item, isWritten, verdict);
  if (isLive(item) && item.suspect) counts.suspect++;
}

function countDispute(counts: RowCounts, { key, alsoOn }: ItemBelief, url: string): void {
  const urls = [url, ...alsoOn!].map((text) => text.slice(0, LONGEST_EXAMPLE));
  counts.disputes ??= { count: 0, key: key.slice(0, LONGEST_EXAMPLE), urls };
  counts.disputes.count++;
}

export function countVerdict(counts: RowCounts, verdict: PageVerdict, settings: PassSettings): void {
  const { page, belief, items, finding } = verdict;
  if (!belief) return;
  const { compare, changesSince, hosts, visits } = settings;
  if (visits === "all" && finding.link === "unknown" && finding.kind === "read" && belief.kind === "page") {
    counts.hidden ??= { count: 0, url: page.url.slice(0, LONGEST_EXAMPLE) };
    counts.hidden.count++;
  }
  if (recentNews(belief, changesSince)?.change === "gone") counts.gonePages++;
  for (const row of compare === "items" ? items : [belief]) {
    const change = recentNews(row, changesSince)?.change;
    if (change) counts.changes[change]++;
  }
  if (settings.items === "none") {
    // A page's row tells of a failure too.
    if (belief.kind === "page") countRow(counts, belief, page.visit?.reading !== undefined, verdict);
    return;
  }
  const { outcome, reading } = page.visit ?? {};
  if (!page.belief && outcome?.kind === "unread" && reading?.outcome !== "stale") counts.unreadPages++;
  for (const item of items) {
    countItem(counts, item, verdict);
    if (item.disputedSince === hosts.get(page.host)!.pass) countDispute(counts, item, page.url);
  }
}
