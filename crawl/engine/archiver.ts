/** Decides what a crawl's WARC outputs get of each visit. It is loaded only if there is such an output. */
import { Buffer } from "node:buffer";
import { hash } from "node:crypto";
import type { Exchange } from "../../mod.ts";
import { hostOf } from "../url_key.ts";
import type { Queue } from "../frontier/queue.ts";
import type { OutputCheckpoint } from "../frontier/records/output_checkpoint.ts";
import type { QueueEntry } from "../frontier/records/queue_entry.ts";
import { keyOfEntry } from "../frontier/records/url.ts";
import type { Output } from "../output/output.ts";
import { type Capture, recordsOf } from "../output/warc/capture.ts";
import { newRecordId } from "../output/warc/record.ts";
import type { Answer } from "./answer.ts";
import type { Handled } from "./page_reader.ts";

function newCapture(exchange: Exchange): Capture {
  return { ...exchange, id: newRecordId() };
}

function fingerprintOf(exchange: Exchange): string {
  return hash("sha256", `${exchange.url} ${exchange.hash}`, "base64url").slice(0, 22);
}

export class Archiver {
  /** robots.txt belongs to no visit, so it waits here and is written with the next one. */
  readonly #robotsCaptures: Capture[] = [];
  readonly #robotsUrls = new Set<string>();
  /** The hosts whose robots.txt is this run's to archive. */
  readonly #ownHosts = new Set<string>();

  /** `hasBegun` tells whether the pass has finished a URL of a host. */
  constructor(readonly hasBegun: (host: string) => boolean) {}

  readonly onRobotsExchange = (exchange: Exchange): void => {
    const host = hostOf(exchange.url);
    // An earlier run or another worker has archived the stored file together with the host's first page.
    const isArchivedElsewhere = this.hasBegun(host) && !this.#ownHosts.has(host);
    if (!exchange.request && (isArchivedElsewhere || this.#robotsUrls.has(exchange.url))) return;
    this.#ownHosts.add(host);
    this.#robotsUrls.add(exchange.url);
    this.#robotsCaptures.push(newCapture(exchange));
  };

  /**
   * A 304 becomes a `revisit` only if the URL's record names an archived copy of that very body. That note is committed
   * together with the archive's checkpoint, so it never names a record that a crash has cut off.
   */
  async withCaptures(visit: Handled, entry: QueueEntry, answer: Answer, queue: Queue): Promise<Handled> {
    // The fetcher tells of no page that opts out. But a page may begin to only when it is rendered.
    const isOptedOut = ({ url }: Exchange) => answer.result.reason === "opt-out" && url === answer.result.url;
    const captures = answer.exchanges.filter((exchange) => !isOptedOut(exchange)).map(newCapture);
    const page = captures.at(-1);
    if (!page || !answer.result.hasPage) return { ...visit, captures };

    const fingerprint = fingerprintOf(page);
    if (page.notModifiedHeaders) {
      // A sitemap's redirects have no records of their own.
      const request = entry.kind === "sitemap" ? entry : answer.hops.at(-1) ?? entry;
      const record = await queue.lookUp(hostOf(request.url), keyOfEntry(request));
      if (record?.archived?.fingerprint === fingerprint) page.original = record.archived;
    }
    const archived = page.original ?? { fingerprint, id: page.id, date: page.time.toISOString() };
    return { ...visit, captures, result: { ...visit.result, archived } };
  }

  /** Writes a visit's records to each archive. The checkpoints must be committed with its result. */
  write(captures: Capture[], outputs: Output[]): OutputCheckpoint[] {
    const all = [...this.#robotsCaptures.splice(0), ...captures];
    if (all.length === 0) return [];
    const records = Buffer.concat(all.flatMap(recordsOf));
    return outputs.flatMap((output) => output.appendRecords?.(records) ?? []);
  }
}
