/** The end of a pass on one host: reporting the pages that have gone, and forgetting the URLs that don't matter. */
import { isPageGone, type Sight } from "../history/sight.ts";
import { bytesForUrl } from "./commit_size.ts";
import type { HostQueue } from "./host_queue.ts";
import { PendingChanges } from "./pending_changes.ts";
import type { Queue } from "./queue.ts";
import {
  baselineOf,
  type ListedUrl,
  listUrlRecords,
  type UrlRecord,
  wasGiven,
  wasPage,
  withoutUnconfirmed,
} from "./records/url.ts";
import type { Transaction } from "./transaction.ts";

/** What can't be known to be gone is remembered for this many passes after it was last met. */
const MOST_PASSES_UNSEEN = 30;

/** Most hosts have met all their old URLs again, and have read them. Their records need not be listed. */
function needsSweep({ record }: HostQueue): boolean {
  return record.known > record.seen || record.hasLostPages === true;
}

function urlsOf({ store }: Queue, host: HostQueue): AsyncIterable<ListedUrl> {
  return listUrlRecords(store.state, store.name, host.host);
}

/** The pages that the host's baseline has, by its URL records. */
export async function countBaselinePages(queue: Queue, host: HostQueue): Promise<number> {
  let pages = 0;
  for await (const { record } of urlsOf(queue, host)) {
    if (wasPage(baselineOf(record, host.record))) pages++;
  }
  return pages;
}

/** Whether a URL that this pass didn't read could have taken in an item from another page. */
function couldHoldMovedItems(record: UrlRecord, pass: number): boolean {
  if (!wasPage(record)) return record.hiddenSince === pass;
  // If a lasting obstacle counted for ever, no item could be called gone again.
  const isOld = record.hiddenSince! + MOST_PASSES_UNSEEN < pass;
  return !isOld && (record.items ?? 0) > 1;
}

/** What the URL records say of the pages that a pass has missed. */
interface Survey {
  /** See `Sight`. */
  hiddenSince: number;
  /** The earliest pass in which a page that is missing now was last met. */
  oldestMissingPass: number;
  /** Whether a page with several items was met but not read, and whether one is missing. */
  listingIsUnread: boolean;
  listingIsMissing: boolean;
}

const NOTHING_MISSED: Survey = {
  hiddenSince: 0,
  oldestMissingPass: Infinity,
  listingIsUnread: false,
  listingIsMissing: false,
};

async function survey(queue: Queue, host: HostQueue): Promise<Survey> {
  const { pass } = host.record;
  const found = { ...NOTHING_MISSED };
  for await (const { record } of urlsOf(queue, host)) {
    const baseline = baselineOf(record, host.record);
    if (record.pass !== pass && wasPage(baseline)) {
      found.oldestMissingPass = Math.min(found.oldestMissingPass, record.pass);
      found.listingIsMissing ||= (baseline.items ?? 0) > 1;
    } else if (record.pass === pass && record.hiddenSince !== undefined) {
      if (wasPage(record)) found.hiddenSince = Math.max(found.hiddenSince, record.hiddenSince);
      found.listingIsUnread ||= couldHoldMovedItems(record, pass);
    }
  }
  return found;
}

/** How much of the host the pass could see. `hasTrouble`: a failure, here or on a linking host, may hide pages. */
export async function measureSight(queue: Queue, host: HostQueue, hasTrouble: boolean): Promise<Sight> {
  const { partial = false, tally, baseline } = host.record;
  const mayHaveMissedPages = needsSweep(host) || hasTrouble && baseline !== undefined;
  const found = mayHaveMissedPages ? await survey(queue, host) : NOTHING_MISSED;
  // Pages went missing when an obstacle came up, so it hides links. Other pages may yet move behind it.
  const obstacleHidesPages = found.oldestMissingPass < found.hiddenSince;
  const blind = hasTrouble || obstacleHidesPages;
  // Where each item has a page of its own, an item can't move.
  const hasListings = Math.max(tally?.mostItems ?? 0, baseline?.mostItems ?? 0) > 1;
  const itemsMayHaveMoved = hasListings && (partial || found.listingIsUnread || blind && found.listingIsMissing);
  return { blind, hiddenSince: found.hiddenSince, itemsMayHaveMoved };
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
    const fate = wasMet || !sight ? "keep" : fateOfUnmet(queue, host, record, sight);
    const hasWork = wasMet ? record.unreported !== undefined : fate !== "keep";
    if (!hasWork) continue;
    const bytes = bytesForUrl(url) + 3 * JSON.stringify(record).length;
    await changes.add(store.change([{ host: host.host, key }], (transaction) => {
      // Another worker may have met the URL since it was listed.
      if (transaction.readUrl(host, key)?.pass !== record.pass) return;
      if (wasMet) reportRemoval(queue, transaction, listed, sight !== undefined);
      else sweepUnmet(queue, transaction, listed, fate);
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

/** `restore`: it is kept, but without what a pass in doubt has written to it. */
type UnmetFate = "gone" | "forget" | "restore" | "keep";

/** For a URL of an earlier pass that nothing led to in this one. */
function fateOfUnmet({ store }: Queue, host: HostQueue, stored: UrlRecord, sight: Sight): UnmetFate {
  const record = withoutUnconfirmed(stored, host.record);
  if (isPageGone(sight, record.pass)) return wasGiven(record) ? "gone" : "forget";
  // It may still be there. A later pass then needs a page's hash, or to know that the URL has never let us in.
  const isRevisit = store.crawl.value.revisit !== undefined;
  const isWorthKeeping = isRevisit || record.hash !== undefined || record.hiddenSince !== undefined;
  // A pass that revisits leaves most pages alone on purpose. What is no page it does forget, and so tries again.
  const isTooOld = record.pass + MOST_PASSES_UNSEEN < host.record.pass && !(isRevisit && wasPage(record));
  if (!isWorthKeeping || isTooOld) return "forget";
  return record === stored ? "keep" : "restore";
}

function sweepUnmet(queue: Queue, transaction: Transaction, listed: ListedUrl, fate: UnmetFate): void {
  const { key, url } = listed;
  const host = queue.store.host(listed.host);
  const record = withoutUnconfirmed(listed.record, host.record);
  if (fate !== "gone") {
    transaction.setUrl(host, key, fate === "restore" ? record : undefined);
    return;
  }
  transaction.updateUrl(host, key, url, { state: "gone", found: {} });
  const report = { itemsAreTracked: record.items !== undefined };
  queue.enqueue(transaction, host, { url, key, depth: 0, priority: 0, kind: "gone", report });
}
