/** The stored record of a crawl, at `["crawl", name]`. */
import type { State, StateEntry, StateKey } from "../../../mod.ts";

/** A crawl's latest pass. A pass is one walk over all of its pages, and may take several runs. */
export interface CrawlRecord {
  /** The format of the crawl's records. It is absent in the formats before 3. */
  format: number;
  /** The number of the pass, from 1. */
  pass: number;
  /** The first pass whose changes are still news. It is this one, unless earlier ones were given up before their end. */
  changesSince: number;
  startedAt: number;
  finishedAt?: number;
  /** When a run last began or resumed the pass, and when one last replayed it, to within a day. */
  touchedAt: number;
  replayedAt?: number;
  /** When a worker last showed that it was alive, to within some minutes. */
  activeAt?: number;
  /** When a run first ended with hosts left waiting, and whether the last run did so rather than being stopped. */
  firstPausedAt?: number;
  isPaused?: boolean;
  /** The id of the worker that is ending the pass. It counts only while that worker's record exists. */
  judge?: string;
  /** The first start URL, by which a user knows the crawl. */
  label?: string;
  /** The options that bound the crawl, as JSON. */
  scope?: string;
  /** The version of the spider that the pass began with. */
  spider?: string;
  /** What the last run compared. */
  compare?: "bytes" | "text" | "items";
  /** Whether the last run's items were products. */
  products?: boolean;
  /** Whether any run has needed the crawl's rows to be stored. All later runs then store them too. */
  keepsRows?: boolean;
  /** Whether a run without an SQLite output has worked on the pass. */
  hadRunWithoutTable?: boolean;
  /** Present if the pass visits only `count` of the known pages. `isChosen`: those have been queued. */
  revisit?: { count: number; isChosen?: boolean };
  /** How the last run asked for its pages. The cache gives them only to a request that is the same in these. */
  userAgent?: string;
  cookieIdentity?: string;
  /** How the last run rendered them. The browser's path is left out: a shared state must not choose what is run. */
  rendering?: { render?: boolean; waitFor?: string; scroll?: boolean; renderHosts?: string[]; allowHosts?: string[] };
  /** The hash of the last list of start URLs that was queued whole. A resume with that list needn't queue it again. */
  seeded?: string;
  /** Some start URLs may not be queued yet, so the pass can't end. */
  isSeeding?: boolean;
  /** The pages that dead workers were reading, and how many died over each. See reading_notes.ts. */
  blamed?: [id: string, deaths: number][];
  /** Pages counted towards `maxPages`. It stays 0 if there is no such limit. */
  pages: number;
  /** By worker id: pages that the worker has reserved under `maxPages`, and has not finished yet. */
  tickets: Record<string, number>;
}

/** One pass of one crawl, and the state that holds it. A `PassStore` is one. */
export interface PassRef {
  state: State;
  name: string;
  pass: number;
}

export const CRAWL_FORMAT = 3;

/** The name under which a run goes that doesn't ask the site. */
export function replayNameOf(name: string): string {
  return `${name} (replay)`;
}

export function crawlKey(name: string): StateKey {
  return ["crawl", name];
}

export function newCrawlRecord(pass: number, now: number): CrawlRecord {
  return { format: CRAWL_FORMAT, pass, changesSince: pass, startedAt: now, touchedAt: now, pages: 0, tickets: {} };
}

export function readCrawlRecord(state: State, name: string): Promise<StateEntry<CrawlRecord | undefined>> {
  return state.get<CrawlRecord>(crawlKey(name));
}

export async function* listCrawlRecords(state: State): AsyncGenerator<StateEntry<CrawlRecord> & { name: string }> {
  for await (const entry of state.list<CrawlRecord>(["crawl"])) yield { ...entry, name: entry.key[1] as string };
}
