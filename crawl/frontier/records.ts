/** What a crawl keeps in the state, and under which keys. docs/design.md lists them all. */
import type { State, StateKey } from "../../mod.ts";
import type { Verdict } from "../discovery/scope.ts";
import type { Run } from "../discovery/traps.ts";

/** `["crawl", name]` */
export interface CrawlRecord {
  pass: number;
  startedAt: number;
  finishedAt?: number;
  /** When a worker last joined. */
  touchedAt: number;
  /** The first start URL, to know the crawl by. */
  label?: string;
  /** The options that bound it, as JSON. */
  scope?: string;
  /** The hash of the last list of start URLs that was queued whole. */
  seeded?: string;
  /** Kept under a page limit only: pages counted, and pages that each worker has leave to fetch. */
  pages: number;
  tickets: Record<string, number>;
}

/** `["site", name, host]`. Every change to a host's URLs and queue is checked against its version. */
export interface SiteRecord {
  pass: number;
  /** URL records: in all, and of this pass. */
  known: number;
  seen: number;
  /** `queued` includes what is being fetched. */
  queued: number;
  done: number;
  failed: number;
  skipped: number;
  /** Of `done`, those that were a page, a sitemap or a 404, and no refusal to serve us. */
  served?: number;
  /** What counts towards a page limit. */
  pages: number;
  /** The last number given to a queue entry. */
  seq: number;
  /** Whether the user gave one of its URLs. */
  start?: boolean;
  /** The worker that fetches from it, for as long as that worker's record exists. */
  owner?: string;
  heldUntil?: number;
  heldWhy?: string;
  downSince?: number;
  /** Some of it went unseen in this pass, so a page that wasn't met is not known to be gone. */
  blind?: boolean;
  swept?: boolean;
}

/** `["url", name, host, key]`. It outlives its pass, for the hash. */
export interface UrlRecord {
  pass: number;
  /** `claimed`: a redirect from `via` is on its way there. */
  state: "queued" | "claimed" | "done" | "redirected" | "failed" | "skipped";
  /** Where it differs from the key. */
  url?: string;
  /** The status and hash of the last page that the site gave. */
  status?: number;
  hash?: string;
  /** The version of the spider that read it. */
  spider?: string;
  why?: Verdict;
  via?: string;
  /** Kept under a limit on depth only: the least at which it has been met. */
  depth?: number;
}

/** `["queue", name, pass, host, -priority, depth, seq]` */
export interface Entry {
  url: string;
  depth: number;
  priority: number;
  seq: number;
  /**
   * Absent for a link. `gone` was a page in the last pass and is none now. `nearer` is a page that has had its turn
   * and turns out to be less deep, so that more of its links are within the limit.
   */
  kind?: "start" | "sitemap" | "gone" | "nearer";
  run?: Run;
  /** Requests that earlier turns spent on it. */
  tries?: number;
}

/** `["worker", name, id]`. A worker's commits are checked against it, so deleting it stops the worker. */
export interface WorkerRecord {
  until: number;
  leaseMs: number;
  output?: string;
}

/** `["output", name, path]`: how much of a file belongs to pages that are done. */
export interface Mark {
  path: string;
  pass: number;
  size: number;
  /** The hash of the last bytes, to know the file by. */
  tail: string;
}

/** The kinds of key that have a crawl's name as their second part. */
export const CRAWL_KEYS = ["queue", "once", "url", "site", "output", "worker"];

/** A site as it stands in a pass. The counts of an earlier pass are dropped when it is first touched. */
export function inPass(record: SiteRecord | undefined, pass: number): SiteRecord {
  if (record?.pass === pass) return record;
  return { pass, known: record?.known ?? 0, seen: 0, queued: 0, done: 0, failed: 0, skipped: 0, pages: 0, seq: 0 };
}

/** The order of a host's queue. */
export const byTurn = (a: Entry, b: Entry): number => b.priority - a.priority || a.depth - b.depth || a.seq - b.seq;

/** Deletes the keys under a prefix, or those before `end`. */
export async function deleteAll(state: State, prefix: StateKey, end?: StateKey): Promise<void> {
  for (let more = true; more;) {
    const entries = await Array.fromAsync(state.list(prefix, { end, limit: 1000 }));
    await Promise.all(entries.map(({ key }) => state.commit({ write: [[key, undefined]] })));
    more = entries.length === 1000;
  }
}
