/** The end of a pass on one host: reporting the pages that have gone, and forgetting the URLs that don't matter. */
import { isPageGone, type Sight } from "../changes/sight.ts";
import { bytesForUrl } from "./commit_size.ts";
import type { HostQueue } from "./host_queue.ts";
import { PendingChanges } from "./pending_changes.ts";
import type { Queue } from "./queue.ts";
import {
  baselineOf,
  type ListedUrl,
  listUrlRecords,
  type UrlRecord,
  wasPage,
  withoutUnconfirmed,
} from "./records/url.ts";
import type { Transaction } from "./transaction.ts";

/** What can't be known to be gone is remembered for this many passes after it was last met. */
export const MOST_PASSES_UNSEEN = 30;

/** Most hosts have met all their old URLs again, and have read them. Their records need not be listed. */
function needsSweep({ record }: HostQueue): boolean {
  return record.known > record.seen || record.hasLostPages === true;
}

function urlsOf({ store }: Queue, host: HostQueue): AsyncIterable<ListedUrl> {
  return listUrlRecords(store.state, store.name, host.host);
}

/** Whether a URL that this pass didn't read could have taken in an item from another page. */
function couldHoldMovedItems(record: UrlRecord, pass: number): boolean {
  // A rule is a lasting obstacle. If it counted every night, no item could ever be called gone.
  if (record.state === "skipped" && record.hiddenSince !== pass) return false;
  if (wasPage(record)) return (record.items ?? 0) > 1;
  return record.hiddenSince === pass;
}

/** How much of the host the pass could see. `blind` says that a failure, here or on a linking host, may hide pages. */
export async function measureSight(queue: Queue, host: HostQueue, blind: boolean): Promise<Sight> {
  const { pass, partial, tally, baseline } = host.record;
  let hiddenSince = 0;
  let listingIsUnread = partial === true;
  const hadEarlierPasses = baseline !== undefined || needsSweep(host);
  if (hadEarlierPasses && (blind || needsSweep(host))) {
    for await (const { record } of urlsOf(queue, host)) {
      if (record.pass !== pass) {
        listingIsUnread ||= blind && (baselineOf(record, host.record).items ?? 0) > 1;
      } else if (record.hiddenSince !== undefined) {
        if (record.state === "skipped") hiddenSince = Math.max(hiddenSince, record.hiddenSince);
        listingIsUnread ||= couldHoldMovedItems(record, pass);
      }
    }
  }
  // Where each item has a page of its own, an item can't move.
  const hasListings = Math.max(tally?.mostItems ?? 0, baseline?.mostItems ?? 0) > 1;
  return { blind, hiddenSince, itemsMayHaveMoved: hasListings && listingIsUnread };
}

/**
 * Queues the reports of the host's gone pages. Without a `sight` the pass is in doubt: then nothing is gone and nothing
 * is forgotten, and the rows that were held back go out as they came.
 */
export async function sweepHost(queue: Queue, host: HostQueue, sight: Sight | undefined): Promise<void> {
  if (!needsSweep(host)) return;
  const { store } = queue;
  const changes = new PendingChanges();
  for await (const listed of urlsOf(queue, host)) {
    const { key, url, record } = listed;
    const wasMet = record.pass === host.record.pass;
    const hasWork = wasMet ? record.unreported !== undefined : sight !== undefined;
    if (!hasWork) continue;
    const bytes = bytesForUrl(url) + 3 * JSON.stringify(record).length;
    await changes.add(store.change([{ host: host.host, key }], (transaction) => {
      // Another worker may have met the URL since it was listed.
      if (transaction.readUrl(host, key)?.pass !== record.pass) return;
      if (wasMet) reportRemoval(queue, transaction, listed, sight !== undefined);
      else sweepUnmet(queue, transaction, listed, sight!);
    }, bytes));
  }
  await changes.finish();
}

/** For a page that now answers 404 or redirects. */
function reportRemoval(queue: Queue, transaction: Transaction, listed: ListedUrl, isBelieved: boolean): void {
  const { key, url, record } = listed;
  const host = queue.store.host(listed.host);
  const { row } = record.unreported!;
  if (isBelieved) {
    transaction.setUrl(host, key, { ...record, unreported: undefined });
    const report = { row: row && { ...row, gone: true as const }, itemsAreTracked: record.before?.items !== undefined };
    queue.enqueue(transaction, host, { url, key, depth: 0, priority: 0, kind: "gone", report });
  } else if (row) {
    // The removal stays unreported, in case the user accepts this pass.
    transaction.setUrl(host, key, { ...record, unreported: {} });
    queue.enqueue(transaction, host, { url, key, depth: 0, priority: 0, kind: "gone", report: { row } });
  }
}

/** For a URL of an earlier pass that nothing led to in this one. */
function sweepUnmet(queue: Queue, transaction: Transaction, listed: ListedUrl, sight: Sight): void {
  const { key, url } = listed;
  const host = queue.store.host(listed.host);
  const record = withoutUnconfirmed(listed.record, host.record);
  if (isPageGone(sight, record.pass) && wasPage(record)) {
    transaction.updateUrl(host, key, url, { state: "gone", found: {} });
    const report = { itemsAreTracked: record.items !== undefined };
    queue.enqueue(transaction, host, { url, key, depth: 0, priority: 0, kind: "gone", report });
    return;
  }
  // The page may still be there, and a later pass needs its hash to tell whether it has changed.
  const mayStillExist = record.hash !== undefined && !isPageGone(sight, record.pass);
  const isTooOld = record.pass + MOST_PASSES_UNSEEN < host.record.pass;
  if (!mayStillExist || isTooOld) transaction.setUrl(host, key, undefined);
  else if (record !== listed.record) transaction.setUrl(host, key, record);
}
