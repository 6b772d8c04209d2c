/** Decides what a crawl's WARC outputs get of each visit. It is loaded only if there is such an output. */
import { Buffer } from "node:buffer";
import { shortHash } from "../../common/short_hash.ts";
import type { Exchange, PageResult } from "../../mod.ts";
import { hostOf } from "../url_key.ts";
import type { Queue } from "../frontier/queue.ts";
import type { PendingCheckpoint } from "../frontier/records/output_checkpoint.ts";
import type { QueueEntry } from "../frontier/records/queue_entry.ts";
import { keyOfEntry } from "../frontier/records/url.ts";
import type { Output } from "../output/output.ts";
import { type Capture, recordsOf } from "../output/warc/capture.ts";
import { newRecordId } from "../output/warc/record.ts";
import type { Answer } from "./answer.ts";
import type { Handled } from "./page_reader.ts";

const SECRET_HEADERS = [
  "set-cookie",
  "set-cookie2",
  "cookie",
  "authorization",
  "proxy-authorization",
  "authentication-info",
  "proxy-authentication-info",
];
/** The answer to a HEAD still has these. A record's body is not the one that they describe. */
const TRANSFER_HEADERS = ["connection", "keep-alive", "transfer-encoding", "content-encoding", "content-length"];
/** A response has these for its own reasons, even where the request had the same value. */
const TWO_WAY_HEADERS = ["content-type", "content-language", "cache-control", "pragma"];
const REDIRECT_STATUSES = [301, 302, 303, 307, 308];
/** The fetcher stops reading a robots.txt once it has more than this. */
const ROBOTS_BYTES = 1024 * 1024;

/** The answer's headers, less those of the transfer, those that hold a secret, and those that repeat a given one. */
function publicHeaders({ page, givenHeaders }: Exchange): [name: string, value: string][] {
  return [...page.headers].filter(([name, value]) => {
    if (TRANSFER_HEADERS.includes(name) || SECRET_HEADERS.includes(name)) return false;
    return value !== givenHeaders[name] || TWO_WAY_HEADERS.includes(name);
  });
}

function pageCapture(exchange: Exchange): Capture {
  const { page, request } = exchange;
  const isRedirect = REDIRECT_STATUSES.includes(page.status) && Boolean(page.headers.get("location"));
  return {
    id: newRecordId(),
    url: page.url,
    time: page.fetchedAt,
    request,
    head: { status: page.status, headers: publicHeaders(exchange) },
    wasNotModified: page.outcome === "revalidated",
    hash: page.hash,
    readBody: () => page.body,
    missing: isRedirect ? "body" : undefined,
  };
}

function missingOfRobots({ status, body }: PageResult): Capture["missing"] {
  if (status < 200 || status >= 300) return "body";
  return body.length > ROBOTS_BYTES ? "end" : undefined;
}

function robotsCapture(exchange: Exchange): Capture {
  const capture = { ...pageCapture(exchange), missing: missingOfRobots(exchange.page) };
  return exchange.request ? capture : { ...capture, head: undefined };
}

function fingerprintOf(capture: Capture): string {
  return shortHash(`${capture.url} ${capture.hash}`);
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
    const { url } = exchange.page;
    const host = hostOf(url);
    // An earlier run or another worker has archived the stored file together with the host's first page.
    const isArchivedElsewhere = this.hasBegun(host) && !this.#ownHosts.has(host);
    if (!exchange.request && (isArchivedElsewhere || this.#robotsUrls.has(url))) return;
    this.#ownHosts.add(host);
    this.#robotsUrls.add(url);
    this.#robotsCaptures.push(robotsCapture(exchange));
  };

  /**
   * A 304 becomes a `revisit` only if the URL's record names an archived copy of that very body. That note is committed
   * together with the archive's checkpoint, so it never names a record that a crash has cut off.
   */
  async withCaptures(handled: Handled, entry: QueueEntry, answer: Answer, queue: Queue): Promise<Handled> {
    // The fetcher tells of no page that opts out. But a page may begin to only when it is rendered.
    const isOptedOut = ({ page }: Exchange) => answer.result.reason === "opt-out" && page.url === answer.result.url;
    const captures = answer.exchanges.filter((exchange) => !isOptedOut(exchange)).map(pageCapture);
    const page = captures.at(-1);
    if (!page || !answer.result.hasPage) return { ...handled, captures };

    const fingerprint = fingerprintOf(page);
    if (page.wasNotModified) {
      // A sitemap's redirects have no records of their own.
      const request = entry.kind === "sitemap" ? entry : answer.hops.at(-1) ?? entry;
      const record = await queue.lookUp(hostOf(request.url), keyOfEntry(request));
      if (record?.archived?.fingerprint === fingerprint) page.original = record.archived;
    }
    const archived = page.original ?? { fingerprint, id: page.id, date: page.time.toISOString() };
    return { ...handled, captures, result: { ...handled.result, archived } };
  }

  /** Writes a visit's records to each archive. The checkpoints must be committed with its result. */
  write(captures: Capture[], outputs: Output[]): PendingCheckpoint[] {
    const all = [...this.#robotsCaptures.splice(0), ...captures];
    if (all.length === 0) return [];
    const records = Buffer.concat(all.flatMap(recordsOf));
    return outputs.flatMap((output) => output.appendRecords?.(records) ?? []);
  }
}
