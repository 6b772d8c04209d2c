/** Keeps a page from being fetched twice when it is both linked to and redirected to, or redirected to twice. */
import { urlKey } from "../discovery/url_key.ts";
import { bytesForUrl } from "./commit_size.ts";
import type { Queue } from "./queue.ts";
import type { QueueEntry } from "./records/queue_entry.ts";
import { isDecided, keyOfEntry } from "./records/url.ts";

/**
 * - `mine`: follow the redirect.
 * - `known`: the pass has already queued, finished or skipped the target.
 * - `busy`: another entry's redirect is on its way to the target.
 */
export type RedirectClaim = "mine" | "known" | "busy";

/** Asks whether the request for `entry` may follow a redirect to `target`. If so, no other request will fetch it. */
export function claimRedirect({ store }: Queue, entry: QueueEntry, target: URL): Promise<RedirectClaim> {
  const host = store.host(target.host);
  const key = urlKey(target.href);
  const via = urlKey(entry.url);
  return store.change([{ host: host.host, key }], (transaction): RedirectClaim => {
    // It redirects to another spelling of itself.
    if (key === via) return "mine";
    const record = transaction.readUrl(host, key);
    if (!record || !isDecided(record, store.pass)) {
      transaction.updateUrl(host, key, target.href, { state: "claimed", via });
      return "mine";
    }
    // Many redirects may pass through one URL that is no page itself.
    if (record.state === "redirected") return "mine";
    if (record.state !== "claimed") return "known";
    return record.via === via ? "mine" : "busy";
  }, target.href.length);
}

/**
 * Queues the target that `entry` has claimed as an entry of its own, so that it waits in the queue of its own host.
 * Resolves to whether it could.
 */
export function queueRedirectTarget(queue: Queue, entry: QueueEntry, target: URL): Promise<boolean> {
  const { store } = queue;
  const url = target.href;
  const host = store.host(target.host);
  const key = keyOfEntry(url, entry.kind);
  return store.change([{ host: host.host, key }], (transaction) => {
    // A sitemap's redirects make no claims.
    if (entry.kind === "sitemap") return queue.addCandidate(transaction, { ...entry, host: host.host, url }, key);
    const record = transaction.readUrl(host, key);
    const claimedByEntry = record?.pass === store.pass && record.state === "claimed" &&
      record.via === urlKey(entry.url);
    if (!claimedByEntry) return false;
    transaction.updateUrl(host, key, url, { state: "queued" });
    queue.enqueue(transaction, host, { ...entry, url });
    return true;
  }, bytesForUrl(url));
}
