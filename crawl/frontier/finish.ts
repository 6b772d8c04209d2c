/** Takes an entry off its queue, and records what became of it. */
import type { SkipCause } from "../discovery/skip.ts";
import { bytesForUrl } from "./commit_size.ts";
import type { HostQueue } from "./host_queue.ts";
import type { Queue } from "./queue.ts";
import type { HostQueueRecord } from "./records/host.ts";
import type { OutputCheckpoint } from "./records/output_checkpoint.ts";
import type { QueueEntry } from "./records/queue_entry.ts";
import { keyOfEntry, type UrlRecord, type UrlUpdate, wasPage } from "./records/url.ts";
import type { Transaction } from "./transaction.ts";

/** What became of an entry. Where `status`, `hash` and `spider` are left out, the URL's record keeps its old ones. */
export interface EntryResult extends Pick<UrlRecord, "status" | "hash" | "spider"> {
  state: "done" | "redirected" | "failed" | "skipped";
  why?: SkipCause;
  /** The URLs that its redirects were followed to. The last is where it ended. */
  hops?: URL[];
  /** Whether it counts towards a page limit. */
  page?: boolean;
  /** Whether the site served it, as opposed to failing or turning us away. */
  served?: boolean;
  /** Whether it may have hidden other pages, which must then not be reported as gone. */
  blind?: boolean;
}

/** What must be stored in the same commit as an entry's result, so that a crash can't leave one without the other. */
export interface FinishOptions {
  /** The output's length with the entry's rows. */
  checkpoint?: OutputCheckpoint;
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
  { checkpoint, also }: FinishOptions = {},
): Promise<void> {
  const chain = redirectChain(host, entry, result);
  const bytes = chain.reduce((sum, { url }) => sum + bytesForUrl(url), 0);
  return queue.store.change(chain, (transaction) => {
    transaction.removeEntry(host, entry);
    if (checkpoint) transaction.setCheckpoint(checkpoint);
    also?.(transaction);
    // The page itself has an entry of its own, which records its result.
    if (entry.kind === "nearer") return;
    if (entry.kind === "gone") {
      forgetGonePage(transaction, host, chain[0].key);
      return;
    }
    recordChain(queue, transaction, entry, chain, result);
    countResult(transaction.editHost(host), result);
  }, bytes);
}

/** The entry's own URL, and then those that it was redirected to. A sitemap's redirects are not recorded. */
function redirectChain(host: HostQueue, entry: QueueEntry, { hops = [] }: EntryResult): ChainLink[] {
  const chain = [{ host: host.host, url: entry.url, key: keyOfEntry(entry.url, entry.kind) }];
  if (entry.kind === "sitemap") return chain;
  for (const hop of hops) chain.push({ host: hop.host, url: hop.href, key: keyOfEntry(hop.href, entry.kind) });
  return chain;
}

/** A page that nothing links to is forgotten once it is reported. One that now redirects keeps the record of that. */
function forgetGonePage(transaction: Transaction, host: HostQueue, key: string): void {
  if (transaction.readUrl(host, key)?.state === "queued") transaction.setUrl(host, key, undefined);
}

/** The last URL of the chain gets the result, and those before it are recorded as redirected. */
function recordChain(
  queue: Queue,
  transaction: Transaction,
  entry: QueueEntry,
  chain: ChainLink[],
  result: EntryResult,
): void {
  const { hops: _hops, page: _page, served: _served, blind, ...update } = result;
  if (blind) {
    for (const { host } of chain) transaction.editHost(queue.store.host(host)).blind = true;
  }

  const last = chain.at(-1)!;
  for (const link of chain) {
    // A chain may end where it has been before, as when a site sets a cookie and sends us back.
    if (link.key !== last.key) recordMove(queue, transaction, link, { state: "redirected" });
  }
  if (hasMoved(entry, result)) recordMove(queue, transaction, last, update);
  else transaction.updateUrl(queue.store.host(last.host), last.key, last.url, update);
}

/** Whether the last URL of the chain is itself a redirect, which was not followed. */
function hasMoved(entry: QueueEntry, result: EntryResult): boolean {
  if (result.state === "redirected") return true;
  // A start URL that leads off the site is more often a maintenance page than a move.
  return result.why?.reason === "off-site" && entry.kind !== "start";
}

/** Records that a URL redirects. If it used to be a page, that page is queued to be reported as gone. */
function recordMove(queue: Queue, transaction: Transaction, link: ChainLink, update: UrlUpdate): void {
  const { url, key } = link;
  const host = queue.store.host(link.host);
  if (wasPage(transaction.readUrl(host, key))) {
    queue.enqueue(transaction, host, { url, depth: 0, priority: 0, kind: "gone" });
  }
  transaction.updateUrl(host, key, url, { ...update, status: undefined, hash: undefined });
}

function countResult(record: HostQueueRecord, { state, page, served }: EntryResult): void {
  const counter = state === "redirected" ? "skipped" : state;
  record[counter]++;
  if (page) record.pages++;
  if (served) record.served = (record.served ?? 0) + 1;
  if (state === "done") {
    // The host has answered, so it is neither down nor on hold.
    record.downSince = undefined;
    record.heldUntil = undefined;
    record.heldWhy = undefined;
  }
}
