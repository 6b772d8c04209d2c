/** Takes an entry off its queue, and records what became of it. */
import type { CrawlRequest } from "../request.ts";
import { hostOf } from "../url_key.ts";
import { bytesForEntry } from "./commit_size.ts";
import type { HostQueue } from "./host_queue.ts";
import type { Queue } from "./queue.ts";
import type { HostQueueRecord } from "./records/host.ts";
import type { PendingCheckpoint } from "./records/output_checkpoint.ts";
import { isRequestEntry, type QueueEntry } from "./records/queue_entry.ts";
import { keyOfEntry, type UrlUpdate } from "./records/url.ts";
import type { Transaction } from "./transaction.ts";

/** What became of an entry. */
export interface EntryResult extends Pick<UrlUpdate, "why" | "archived"> {
  state: "done" | "redirected" | "failed" | "skipped";
  /** The requests that its redirects led to. The last is where it ended. */
  hops?: CrawlRequest[];
  /** What is stored with the URL of the entry, and with that of each hop. */
  visits?: unknown[];
  /** Whether it counts towards a page limit. */
  countsAsPage?: boolean;
  /** Whether the site served it, as opposed to failing or turning us away. */
  served?: boolean;
  /** How many items it gave, and the purposes that it refuses. */
  items?: number;
  optOuts?: string[];
}

/** What must be stored in the same commit as an entry's result, so that a crash can't leave one without the other. */
export interface FinishOptions {
  /** The length of each text output with the entry's rows. */
  checkpoints?: PendingCheckpoint[];
  also?(transaction: Transaction): void;
}

/** One URL on the way from an entry to where its redirects ended. */
interface ChainLink {
  host: string;
  url: string;
  key: string;
}

/** Resolves once the result is durable. */
export function finishEntry(
  queue: Queue,
  host: HostQueue,
  entry: QueueEntry,
  result: EntryResult,
  { checkpoints = [], also }: FinishOptions = {},
): Promise<void> {
  const chain = redirectChain(entry, result);
  // A visit holds the request, and the URLs of the pages before and after it.
  const urlBytes = chain.reduce((sum, { url }) => sum + 3 * url.length, 0);
  const bytes = urlBytes + chain.length * bytesForEntry(entry);
  return queue.store.change(chain, (transaction) => {
    transaction.removeEntry(host, entry);
    for (const checkpoint of checkpoints) transaction.setCheckpoint(checkpoint);
    also?.(transaction);
    // Other entries only read a URL again. Its record is already what it should be.
    if (!isRequestEntry(entry)) return;
    recordChain(queue, transaction, chain, result);
    if (!entry.isWritten) countResult(transaction.editHost(host), result);
  }, bytes);
}

/** The entry's own URL, and then those that it was redirected to. A sitemap's redirects are not recorded. */
function redirectChain(entry: QueueEntry, { hops = [] }: EntryResult): ChainLink[] {
  const requests = entry.kind === "sitemap" ? [entry] : [entry, ...hops];
  return requests.map((request) => ({ host: hostOf(request.url), url: request.url, key: keyOfEntry(request) }));
}

/** The last URL of the chain gets the result. It is written last, since a chain may end where it has been before. */
function recordChain({ store }: Queue, transaction: Transaction, chain: ChainLink[], result: EntryResult): void {
  const { state, why, archived, visits = [] } = result;
  for (const [i, { host, key, url }] of chain.entries()) {
    const update = i < chain.length - 1 ? { state: "redirected" as const } : { state, why, archived };
    transaction.updateUrl(store.host(host), key, url, { ...update, visit: visits[i] });
  }
}

function countResult(record: HostQueueRecord, result: EntryResult): void {
  const { state, why, countsAsPage, served, items = 0, optOuts = [] } = result;
  const counter = state === "redirected" ? "skipped" : state;
  record[counter]++;
  if (countsAsPage) record.pages++;
  if (served) record.served = (record.served ?? 0) + 1;
  if (items > 0) record.items = (record.items ?? 0) + items;
  if (why?.reason === "max-pages") record.pageLimit = why.rule;
  for (const purpose of optOuts) {
    record.optOuts = { ...record.optOuts, [purpose]: (record.optOuts?.[purpose] ?? 0) + 1 };
  }
  if (state === "done") {
    // The host has answered, so it is neither down nor on hold.
    record.downSince = undefined;
    record.heldUntil = undefined;
    record.heldWhy = undefined;
  }
}
