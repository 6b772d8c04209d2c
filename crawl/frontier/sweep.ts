/** The last step of a pass on a host: dealing with the URLs that earlier passes met and this one didn't. */
import { bytesForUrl } from "./commit_size.ts";
import type { HostQueue } from "./host_queue.ts";
import type { Queue } from "./queue.ts";
import { listUrlRecords, type UrlRecord, wasPage } from "./records/url.ts";

/** The record of a page that can't be known to be gone is kept for this many passes. */
const MOST_PASSES_UNSEEN = 30;
const MOST_PENDING_CHANGES = 1000;

function fateOf(record: UrlRecord, pass: number, blind: boolean): "forget" | "keep" | "gone" {
  if (record.pass + MOST_PASSES_UNSEEN < pass) return "forget";
  // The page may still be there, and a later pass needs its hash to tell whether it has changed.
  if (blind) return record.hash ? "keep" : "forget";
  return wasPage(record) ? "gone" : "forget";
}

/**
 * Queues the host's missing pages to be reported as gone, and forgets its other old URLs. `blind` says that part of
 * the host could not be crawled, in which case no page is taken for gone.
 */
export async function sweepHost(queue: Queue, host: HostQueue, blind: boolean): Promise<void> {
  const { store } = queue;
  let changes: Promise<void>[] = [];
  for await (const { key, url, record } of listUrlRecords(store.state, store.name, host.host)) {
    if (record.pass === store.pass) continue;
    const fate = fateOf(record, store.pass, blind);
    const change = store.change([{ host: host.host, key }], (transaction) => {
      // Another worker may have met or swept the URL since it was listed.
      if (transaction.readUrl(host, key)?.pass !== record.pass) return;
      if (fate === "forget") transaction.setUrl(host, key, undefined);
      if (fate === "gone") {
        queue.addCandidate(transaction, { host: host.host, url, depth: 0, priority: 0, kind: "gone" }, key);
      }
    }, bytesForUrl(url));
    changes.push(change);
    if (changes.length >= MOST_PENDING_CHANGES) {
      await Promise.all(changes);
      changes = [];
    }
  }
  changes.push(queue.updateHost(host, { swept: true }));
  await Promise.all(changes);
}
