/** What a run of a crawl has done. */
import type { FetcherEvent } from "../mod.ts";

/** The figures of this process's run. They are live while it runs, and fit for `JSON.stringify`. */
export interface CrawlStats {
  /** The crawl's name: the one given, or a hash of its start URLs and scope. */
  name: string;
  /** Counts the crawl's passes from 1. */
  pass: number;
  /** Whether this run went on with a pass that had begun before. */
  resumed: boolean;
  /**
   * `paused`: only hosts that are held beyond `maxWaitMs` remain. `unreachable`: no page could be had at all.
   * `stopped`: by the caller or an error. Whatever is still queued, the next run goes on with it.
   */
  state: "running" | "finished" | "paused" | "unreachable" | "stopped";
  /** Why it is paused or unreachable. */
  why?: string;
  /** When a paused crawl can go on, or a host that could not be reached will be asked again. */
  resumeAt?: Date;
  /** The hosts on which so many rows are troubled that someone should look, once the run has ended. */
  doubts: Doubt[];
  /** What the pass has added, changed and lost, once the run has ended: items if those are compared, and else pages. */
  changes: { added: number; changed: number; gone: number };
  /** The rows that are marked, once the run has ended. */
  rows: RowStats;
  /** By host: who has blocked us, in the words of the first such answer. */
  blocked: Record<string, string>;
  /** The totals of the whole pass, over all its runs and workers. */
  wholePass: { done: number; failed: number; skipped: number; items: number };
  /** Time since it began. */
  elapsedMs: number;
  /** URLs still to do, over all workers. */
  queued: number;
  /** Pages had, whatever their status. */
  pages: number;
  /** Of these, the ones that are as this crawl last saw them. */
  unchanged: number;
  /** URLs given up. */
  failed: number;
  /** Pages of an earlier pass that have gone. */
  gone: number;
  /** Sitemaps and feeds read. */
  sitemaps: number;
  /** Rows or items given out. */
  items: number;
  /** The spider's fields that had a value on no page of the pass. */
  emptyFields: string[];
  /** Blocks of JSON-LD that could not be read. */
  unreadableJsonLd: number;
  /** Pages that declare no encoding and are not in `defaultEncoding`: how many, and the first few. */
  garbled: { count: number; urls: string[] };
  /** With `products`: the start URLs that gave none. How many, and the first few. */
  withoutProduct: { count: number; pages: { url: string; why: string }[] };
  /** With `text` or `markdown`: the files that have none, such as PDFs. */
  withoutText: number;
  /** The new names of the files that were in the place of this run's outputs. */
  earlierFiles: string[];
  /** Pages on which the spider or the pipeline threw. */
  spiderErrors: number;
  /** Requests sent, robots.txt included. */
  requests: number;
  /** Of these, the ones that were not a first try. */
  retries: number;
  /** Of the requests, the ones whose gap was set by `serverIntervalMs`, since other hosts share their server. */
  pacedByServer: number;
  /** The requests for robots.txt, by status or by the kind of failure. `statuses` counts them too. */
  robotsStatuses: Record<string, number>;
  /** Requests by status, or by the kind of failure. */
  statuses: Record<string, number>;
  /** Decompressed bytes downloaded. */
  bytes: number;
  /** Bytes that the cache spared. */
  bytesSaved: number;
  /** Pages by where they came from. */
  cache: { fetched: number; revalidated: number; cached: number; stale: number };
  /** URLs left out, by reason. */
  skips: Record<string, number>;
  /** What the limits on traps have cut in the whole pass, once the run has ended. */
  trapCuts: TrapCuts;
  /** Items dropped, by reason. */
  drops: Record<string, number>;
  /** The pipeline's own counters. */
  counters: Record<string, number>;
  /** Present once a page has been given to the browser. */
  rendering?: RenderStats;
}

/** Why a pass over a host calls for the user. */
export interface Doubt {
  /** With its port, if it has one. */
  host: string;
  /** The commonest sign. Later versions may add kinds. */
  kind: "unreachable" | "pages" | "items" | "field" | "expect";
  /** All that was seen, for people: `price is empty in 20 of 20 items. They keep their last values.` */
  message: string;
  /** A URL to look at. */
  example: string;
  /** In a run's statistics, with `fields`: selectors that might mend them. None is ever applied. */
  proposals?: SelectorProposal[];
}

/** On so many pages at most a proposed selector is tried. Their trees are all in memory at once. */
export const MOST_PAGES_CHECKED = 50;

/** A selector that finds a field's last values in the pages as they are now. */
export interface SelectorProposal {
  /** The field's name. */
  field: string;
  /** What to give for it. */
  selector: string;
  /** On how many pages it finds the last value. */
  pages: number;
  /** On how many pages it was tried. */
  checked: number;
}

/** By limit, such as `samePages 20`: how many URLs it has cut, and one of them. */
export type TrapCuts = Record<string, { count: number; url: string }>;

/** The rows of a crawl that are not simply current. With a spider, they are its items. */
export interface RowStats {
  /** By reason: the rows that the pass could not confirm. */
  stale: Record<string, number>;
  /** The rows that nothing leads to any more, and that are not gone yet. */
  unlisted: number;
  /** The rows that have a suspect field. */
  suspect: number;
  /** By reason: the rows that a table has, and that a text output of this pass lacks. */
  unwritten: Record<string, number>;
  /** New pages that could not be read, so that their items are unknown. */
  unreadPages: number;
}

/** What the browser has done. Each list has its first 20 entries. */
export interface RenderStats {
  /** Pages rendered. */
  pages: number;
  /** Pages that failed because `waitFor` never matched. */
  unmatched: number;
  /** By host: the requests that were refused because `renderHosts` and `allowHosts` don't name it. */
  refusedHosts: Record<string, number>;
  /** By host: the POSTs that were refused because only `allowHosts` names it. */
  refusedPosts: Record<string, number>;
  /** By URL: why a request was refused, as by robots.txt or the policy. */
  refusedUrls: Record<string, string>;
  /** By URL: why a page could not be rendered. */
  failures: Record<string, string>;
}

/** The figures of a run that has done nothing yet. */
export function newStats(name: string): CrawlStats {
  return {
    name,
    pass: 0,
    resumed: false,
    state: "running",
    doubts: [],
    changes: { added: 0, changed: 0, gone: 0 },
    rows: { stale: {}, unlisted: 0, suspect: 0, unwritten: {}, unreadPages: 0 },
    blocked: {},
    wholePass: { done: 0, failed: 0, skipped: 0, items: 0 },
    elapsedMs: 0,
    queued: 0,
    pages: 0,
    unchanged: 0,
    failed: 0,
    gone: 0,
    sitemaps: 0,
    items: 0,
    emptyFields: [],
    unreadableJsonLd: 0,
    garbled: { count: 0, urls: [] },
    withoutProduct: { count: 0, pages: [] },
    withoutText: 0,
    earlierFiles: [],
    spiderErrors: 0,
    requests: 0,
    retries: 0,
    pacedByServer: 0,
    robotsStatuses: {},
    statuses: {},
    bytes: 0,
    bytesSaved: 0,
    cache: { fetched: 0, revalidated: 0, cached: 0, stale: 0 },
    skips: {},
    trapCuts: {},
    drops: {},
    counters: {},
  };
}

/** Adds to one of a set of named counts, such as `skips`. */
export function addTo(counts: Record<string, number>, name: string, by = 1): void {
  // A name may be the user's, and one such as "constructor" would otherwise find what every object inherits.
  const before = Object.hasOwn(counts, name) ? counts[name] : 0;
  counts[name] = before + by;
}

/** Counts a request that the fetcher has sent. Its other events change no figure. */
export function countEvent(stats: CrawlStats, event: FetcherEvent): void {
  if (event.type !== "request") return;
  stats.requests++;
  stats.bytes += event.bytes;
  stats.bytesSaved += event.savedBytes ?? 0;
  if (event.attempt > 1) stats.retries++;
  if (event.gapSource === "server-interval") stats.pacedByServer++;
  const status = String(event.status ?? event.reason);
  addTo(stats.statuses, status);
  if (event.kind === "robots") addTo(stats.robotsStatuses, status);
  const { host } = event.reason === "blocked" ? new URL(event.url) : {};
  if (host && !Object.hasOwn(stats.blocked, host)) stats.blocked[host] = event.message!;
}
