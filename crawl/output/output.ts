/** What every output has in common. formats.ts lists the formats. */
import type { KeptRows } from "../history/doubt.ts";
import type { Sight } from "../history/sight.ts";
import type { Tally } from "../history/tally.ts";
import type { Item, Page } from "../extract/page.ts";
import type { Spider } from "../extract/spider.ts";
import type { PassRef } from "../frontier/records/crawl.ts";
import type { OutputCheckpoint } from "../frontier/records/output_checkpoint.ts";

/** One pass over one host. */
export interface HostPass {
  host: string;
  pass: number;
  /** Tells it from a pass with the same number in a state that has since been deleted. */
  startedAt: number;
}

/** A pass over a host that has been judged good. */
export interface GoodPass extends HostPass {
  sight: Sight;
  /** Whether it was meant to read all of the host. It wasn't under a page limit, in a replay, or when it revisits. */
  isMeantToBeWhole: boolean;
  /** How many pages of it there were to write, over all runs and workers. */
  visits: number;
}

/** How far a pass over a host has come. */
export interface SeenSoFar extends Pick<Tally, "visits" | "items"> {
  isJudgedGood: boolean;
}

/** What a crawl has for its outputs about one page. */
export interface OutputPage {
  /** Its `items` are what a stream of rows should get. */
  page: Page;
  /** The key of its request. */
  key: string;
  hostPass: HostPass;
  /**
   * - `page`: it was read, and gives `allItems` and no others.
   * - `missing`: it answered 404 or 410.
   * - `unseen`: it could not be read. Any items are from a stale copy, or tell of the failure.
   * - `gone`: a good pass has found that it is there no more.
   * - `opted-out`: it refuses the crawl's purpose. It gives nothing, and is not gone.
   * - `reported`: nothing about it has changed. There are only rows to give out.
   */
  fate: "page" | "missing" | "unseen" | "gone" | "opted-out" | "reported";
  /** Its items whether or not they have changed, if an output `wantsAllItems`. */
  allItems: Item[];
}

/**
 * An open output. After a crash the crawl visits some pages again, and each page must still be in the output once.
 * So either writing a page twice changes nothing, as in sqlite/, or `write` gives checkpoints, as in journal.ts.
 */
export interface Output {
  /** Absolute. Given only where one process at a time may write to it. */
  readonly path?: string;
  /** Whether it keeps a table of the latest values, and not a stream of rows. */
  readonly wantsAllItems?: boolean;
  /** Writes a page's items at once. The checkpoint, if there is one, must be committed with the page's result. */
  write(page: OutputPage): OutputCheckpoint | undefined;
  /** For an archive: adds records that are ready to be written. The checkpoint is as for `write`. */
  appendRecords?(records: Uint8Array): OutputCheckpoint;
  /** For a table: the host's rows from before this pass, if it has any. Their fill is given for these fields. */
  keptRows?(pass: HostPass, fields: string[]): KeptRows | undefined;
  /** For a table: whether some of what an unfinished crawl has seen of a host was never written to it. */
  hasMissed?(pass: HostPass, seen: SeenSoFar): boolean;
  /** Acts on the verdict for these hosts. It may be called again with the same ones. */
  settle?(passes: GoodPass[]): Promise<void>;
  /** `complete` says that the pass is over. */
  close(complete: boolean): Promise<void> | void;
}

/** What an output needs to know. */
export interface OutputOptions {
  /** The pass whose items it holds. */
  store: PassRef;
  /** The paths of all this run's outputs. */
  allPaths: string[];
  spider?: Spider;
  /** Whether the run doesn't ask the site. */
  isReplay?: boolean;
  /** Whether an earlier run, or another worker, has read pages of the pass. */
  hasEarlierPages?: boolean;
  /** The fields that an item would have, as far as they are known. It is asked only if there are no items. */
  knownColumns(): string[];
  /** Whether robots.txt or tdmrep.json, as far as they are known, refuse the crawl's purpose for a URL. */
  isOptedOut(url: string): Promise<boolean>;
  onNotice(message: string): void;
}

/** An error that names the file, and the cure where there is one. */
export function outputError(path: string, cause: unknown): Error {
  const text = cause instanceof Error ? cause.message : String(cause);
  const diskIsFull = /space|full|quota/i.test(text);
  const cure = diskIsFull ? ". Free some space and run again: the crawl goes on where it stopped" : "";
  return new Error(`Cannot write to ${path}: ${text}${cure}`, { cause });
}
