/** Takes an entry off its queue, and records what became of it. */
import { usualFields } from "../history/doubt.ts";
import { addObservation, EMPTY_TALLY, type Observation } from "../history/tally.ts";
import { hostOf } from "../url_key.ts";
import type { CrawlRequest } from "../request.ts";
import { bytesForEntry, bytesForUrl } from "./commit_size.ts";
import type { HostQueue } from "./host_queue.ts";
import type { Queue } from "./queue.ts";
import type { HostQueueRecord } from "./records/host.ts";
import type { OutputCheckpoint } from "./records/output_checkpoint.ts";
import { isRequestEntry, type QueueEntry } from "./records/queue_entry.ts";
import { baselineOf, keyOfEntry, type UrlUpdate, wasGiven } from "./records/url.ts";
import type { Transaction } from "./transaction.ts";

/** What became of an entry. */
export interface EntryResult
  extends Pick<UrlUpdate, "why" | "found" | "errorStatus" | "unreported" | "reachedBy" | "unstored" | "archived"> {
  state: "done" | "redirected" | "failed" | "skipped";
  /** The requests that its redirects led to. The last is where it ended. */
  hops?: CrawlRequest[];
  /** Whether it counts towards a page limit. */
  countsAsPage?: boolean;
  /** Whether the site served it, as opposed to failing or turning us away. */
  served?: boolean;
  /** Set if it may have hidden other pages, which must then not be reported as gone. It says what happened. */
  hidesOthers?: string;
  /** Whether it was a page, and is now a notice or leads to a login. */
  isStandIn?: boolean;
  /** What it adds to the tally of the host where it ended. */
  observation?: Observation;
}

/** What must be stored in the same commit as an entry's result, so that a crash can't leave one without the other. */
export interface FinishOptions {
  /** The length of each text output with the entry's rows. */
  checkpoints?: OutputCheckpoint[];
  also?(transaction: Transaction): void;
}

/** One URL on the way from an entry to where its redirects ended. */
interface ChainLink {
  host: string;
  url: string;
  key: string;
}

const LONGEST_TROUBLE = 300;

/** Resolves once the result is durable. */
export function finishEntry(
  queue: Queue,
  host: HostQueue,
  entry: QueueEntry,
  result: EntryResult,
  { checkpoints = [], also }: FinishOptions = {},
): Promise<void> {
  const chain = redirectChain(entry, result);
  const rowBytes = result.unreported ? 3 * JSON.stringify(result.unreported).length : 0;
  const bytes = chain.reduce((sum, { url }) => sum + bytesForUrl(url), rowBytes + bytesForEntry(entry));
  return queue.store.change(chain, (transaction) => {
    transaction.removeEntry(host, entry);
    for (const checkpoint of checkpoints) transaction.setCheckpoint(checkpoint);
    also?.(transaction);
    // Other entries only report on a URL, or read it again. Its record is already what it should be.
    if (!isRequestEntry(entry)) return;
    recordChain(queue, transaction, entry, chain, result);
    countResult(transaction.editHost(host), result);
    if (result.isStandIn) countStandIn(transaction.editHost(host), entry.url);
    const { observation } = result;
    if (observation) observe(transaction.editHost(queue.store.host(chain.at(-1)!.host)), observation);
  }, bytes);
}

/** The entry's own URL, and then those that it was redirected to. A sitemap's redirects are not recorded. */
function redirectChain(entry: QueueEntry, { hops = [] }: EntryResult): ChainLink[] {
  const requests = entry.kind === "sitemap" ? [entry] : [entry, ...hops];
  return requests.map((request) => ({ host: hostOf(request.url), url: request.url, key: keyOfEntry(request) }));
}

/** The last URL of the chain gets the result, and those before it are recorded as redirected. */
function recordChain(
  queue: Queue,
  transaction: Transaction,
  entry: QueueEntry,
  chain: ChainLink[],
  result: EntryResult,
): void {
  const { state, why, found, errorStatus, unreported, reachedBy, unstored, hidesOthers } = result;
  if (hidesOthers !== undefined) {
    for (const { host } of chain) markBlind(transaction.editHost(queue.store.host(host)), result);
  }

  const last = chain.at(-1)!;
  for (const link of chain) {
    // A chain may end where it has been before, as when a site sets a cookie and sends us back.
    if (link.key === last.key) continue;
    // A page that has moved to where robots.txt forbids is out of our sight, with its links, and not gone.
    const isForbidden = why?.reason === "robots-disallowed" && wasGivenPage(queue, transaction, link);
    if (isForbidden) transaction.updateUrl(queue.store.host(link.host), link.key, link.url, { state: "skipped", why });
    else recordMove(queue, transaction, link, { state: "redirected" });
  }
  const update = { state, why, found, errorStatus, unreported, reachedBy, unstored, archived: result.archived };
  if (hasMoved(entry, result)) recordMove(queue, transaction, last, update);
  else transaction.updateUrl(queue.store.host(last.host), last.key, last.url, update);
}

/** Records that a page limit has kept the pass from a part of the host, so that nothing there is called gone. */
export function markPartial(record: HostQueueRecord): void {
  record.blind = true;
  record.partial = true;
}

function markBlind(record: HostQueueRecord, { why, found, hidesOthers }: EntryResult): void {
  record.blind = true;
  if (why?.reason === "max-pages") markPartial(record);
  // A start URL that may not be asked for is the site's choice, and no sign of an outage.
  else if (why?.reason === "opt-out" && !found) record.optOuts = "new";
  else record.trouble ??= hidesOthers!.slice(0, LONGEST_TROUBLE);
}

/** Whether the last URL of the chain is itself a redirect, which was not followed. */
function hasMoved(entry: QueueEntry, result: EntryResult): boolean {
  if (result.state === "redirected") return true;
  // A start URL that leads off the site is more often a maintenance page than a move.
  return result.why?.reason === "off-site" && entry.kind !== "start";
}

/** Whether the last good pass gave the user a page at this URL. */
function wasGivenPage(queue: Queue, transaction: Transaction, link: ChainLink): boolean {
  const host = queue.store.host(link.host);
  return wasGiven(baselineOf(transaction.readUrl(host, link.key), transaction.readHost(host)));
}

/** Records that a URL redirects. If it used to be a page, the end of the pass reports that page as gone. */
function recordMove(queue: Queue, transaction: Transaction, link: ChainLink, update: UrlUpdate): void {
  const host = queue.store.host(link.host);
  const unreported = wasGivenPage(queue, transaction, link) ? {} : undefined;
  transaction.updateUrl(host, link.key, link.url, { ...update, found: {}, unreported });
}

function observe(record: HostQueueRecord, observation: Observation): void {
  record.tally = addObservation(record.tally ?? EMPTY_TALLY, observation, usualFields(record.baseline));
}

function countStandIn(record: HostQueueRecord, url: string): void {
  const { count = 0, example = url.slice(0, LONGEST_TROUBLE) } = record.standIns ?? {};
  record.standIns = { count: count + 1, example };
}

function countResult(record: HostQueueRecord, { state, countsAsPage, served }: EntryResult): void {
  const counter = state === "redirected" ? "skipped" : state;
  record[counter]++;
  if (countsAsPage) record.pages++;
  if (served) record.served = (record.served ?? 0) + 1;
  if (state === "done") {
    // The host has answered, so it is neither down nor on hold.
    record.downSince = undefined;
    record.heldUntil = undefined;
    record.heldWhy = undefined;
  }
}
