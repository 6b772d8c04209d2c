/** What every output has in common. formats.ts lists the formats. */
import type { Item } from "../extract/page.ts";
import type { PassRef } from "../frontier/records/crawl.ts";
import type { PendingCheckpoint } from "../frontier/records/output_checkpoint.ts";
import type { PageBelief } from "../history/belief.ts";
import type { History } from "../history/history.ts";
import type { Showing } from "../history/rows.ts";
import type { Layout } from "./convert.ts";

/**
 * An open output. After a crash the crawl visits some pages again, and each page must still be in the output once.
 * So either `write` gives checkpoints, as in journal.ts, or the output is a `table`.
 */
export interface Output {
  /** Absolute. Given only where one process at a time may write to it. */
  readonly path?: string;
  /** Present if it shows what is believed, and is no stream of rows. */
  readonly table?: Table;
  /** Writes a page's rows at once. The checkpoint, if there is one, must be committed with the page's result. */
  write?(rows: Item[]): PendingCheckpoint | undefined;
  /** For an archive: adds records that are ready to be written. The checkpoint is as for `write`. */
  appendRecords?(records: Uint8Array): PendingCheckpoint;
  /** `complete` says that the pass is over. */
  close(complete: boolean): Promise<void> | void;
}

/** The rows of a page that was read on a host of which nothing is believed yet. */
export interface FirstRows {
  host: string;
  page: string;
  /** What the page's belief will have, if the comparison takes the rows as they are. */
  shownAs: string;
  rows: { key: string; values: Item }[];
}

/** A page as a table knows it. */
export interface TablePage {
  /** The crawl that last wrote it, if that is known. */
  crawl?: string;
  /** As much of its belief as the table has. */
  belief: PageBelief;
}

/** An output that keeps the latest of each row from pass to pass. It decides nothing about them. */
export interface Table {
  /** Lets a first pass appear page by page. Doing it twice changes nothing. */
  showFirst(rows: FirstRows): void;
  /** Makes the table show what is believed of these hosts, whatever it showed before. */
  show(history: History, hosts: string[], showing: Showing): Promise<void>;
  /** For a crawl that has lost its beliefs: the hosts, pages and rows that comparisons have left in the table. */
  hosts(): string[];
  pagesOf(host: string): Iterable<TablePage>;
  /** Those that are not gone. */
  rowsOf(page: string): { key: string; values: Item }[];
  /** Makes another crawl's pages this one's. */
  takeOver(crawl: string): void;
}

/** What an output needs to know. */
export interface OutputOptions {
  /** The pass whose items it holds. */
  store: PassRef;
  /** The paths of all this run's outputs. */
  allPaths: string[];
  /** The crawl's own name, which `store` doesn't have in a replay. */
  crawlName: string;
  passStartedAt: number;
  /** Present if there is a spider. */
  spiderVersion?: string;
  keyScope: "host" | "crawl";
  /** Whether the run doesn't ask the site. */
  isReplay: boolean;
  /** Whether an earlier run, or another worker, has read pages of the pass. */
  hasEarlierPages?: boolean;
  layout: Layout;
  onNotice(message: string): void;
  /** Told the new name of a file that was in an output's place. */
  onEarlierFile(path: string): void;
}

/** An error that names the file, and the cure where there is one. */
export function outputError(path: string, cause: unknown): Error {
  const text = cause instanceof Error ? cause.message : String(cause);
  const diskIsFull = /space|full|quota/i.test(text);
  const cure = diskIsFull ? ". Free some space and run again: the crawl goes on where it stopped" : "";
  return new Error(`Cannot write to ${path}: ${text}${cure}`, { cause });
}
