/** What every output has in common. formats.ts lists the formats. */
import type { Page } from "../extract/page.ts";
import type { Spider } from "../extract/spider.ts";
import type { PassRef } from "../frontier/records/crawl.ts";
import type { OutputCheckpoint } from "../frontier/records/output_checkpoint.ts";

/**
 * An open output. After a crash the crawl visits some pages again, and each page must still be in the output once.
 * So either writing a page twice changes nothing, as in sqlite.ts, or `write` gives checkpoints, as in journal.ts.
 */
export interface Output {
  /** Absolute. Given only where one process at a time may write to it. */
  readonly path?: string;
  /** Writes a page's items at once. The checkpoint, if there is one, must be committed with the page's result. */
  write(page: Page): OutputCheckpoint | undefined;
  /** `complete` says that the pass is over. */
  close(complete: boolean): Promise<void> | void;
}

/** What an output needs to know. */
export interface OutputOptions {
  /** The pass whose items it holds. */
  store: PassRef;
  spider?: Spider;
  onNotice(message: string): void;
}

/** An error that names the file, and the cure where there is one. */
export function outputError(path: string, cause: unknown): Error {
  const text = cause instanceof Error ? cause.message : String(cause);
  const diskIsFull = /space|full|quota/i.test(text);
  const cure = diskIsFull ? ". Free some space and run again: the crawl goes on where it stopped" : "";
  return new Error(`Cannot write to ${path}: ${text}${cure}`, { cause });
}
