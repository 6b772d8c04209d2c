/** Keeps a page from being fetched twice when it is both linked to and redirected to, or redirected to twice. */
import { hostOf } from "../url_key.ts";
import type { CrawlRequest } from "../request.ts";
import { bytesForEntry, bytesForUrl } from "./commit_size.ts";
import type { Queue } from "./queue.ts";
import type { QueueEntry } from "./records/queue_entry.ts";
import { isDecided, keyOfEntry } from "./records/url.ts";

/**
 * - `mine`: follow the redirect.
 * - `known`: the pass has already queued, finished or skipped the target.
 * - `busy`: the redirect of another entry, whose key is `via`, is on its way to the target.
 */
export type RedirectClaim = { status: "mine" | "known" } | { status: "busy"; via: string };

/** Asks whether the request for `entry` may follow a redirect to `target`. If so, no other request will fetch it. */
export function claimRedirect({ store }: Queue, entry: QueueEntry, target: CrawlRequest): Promise<RedirectClaim> {
  const host = store.host(hostOf(target.url));
  const key = keyOfEntry(target);
  const via = keyOfEntry(entry);
  return store.change([{ host: host.host, key }], (transaction): RedirectClaim => {
    // It redirects to another spelling of itself.
    if (key === via) return { status: "mine" };
    const record = transaction.readUrl(host, key);
    const { pass } = transaction.readHost(host);
    if (!record || !isDecided(record, pass)) {
      const wasLinked = record?.pass === pass && !record.isUnlinked;
      const isUnlinkedTarget = entry.asked === "directly" && !wasLinked || undefined;
      transaction.updateUrl(host, key, target.url, { state: "claimed", via, isUnlinked: isUnlinkedTarget });
      return { status: "mine" };
    }
    // Many redirects may pass through one URL that is no page itself.
    if (record.state === "redirected") return { status: "mine" };
    if (record.state !== "claimed") return { status: "known" };
    return record.via === via ? { status: "mine" } : { status: "busy", via: record.via! };
  }, bytesForUrl(target.url));
}

/**
 * Queues the target that `entry` has claimed as an entry of its own, so that it waits in the queue of its own host.
 * `parent` is the key of the URL that redirects to it. Resolves to whether it could.
 */
export function queueRedirectTarget(
  queue: Queue,
  entry: QueueEntry,
  target: CrawlRequest,
  parent: string,
): Promise<boolean> {
  const { store } = queue;
  const host = store.host(hostOf(target.url));
  const next = { ...entry, key: undefined, ...target, requestedUrl: entry.requestedUrl ?? entry.url, parent };
  const key = keyOfEntry(next);
  return store.change([{ host: host.host, key }], (transaction) => {
    // A sitemap's redirects make no claims.
    if (entry.kind === "sitemap") return queue.addCandidate(transaction, { ...next, host: host.host }, key);
    const record = transaction.readUrl(host, key);
    const isOfThisPass = record?.pass === transaction.readHost(host).pass;
    if (!isOfThisPass || record.state !== "claimed" || record.via !== keyOfEntry(entry)) return false;
    transaction.updateUrl(host, key, target.url, { state: "queued" });
    queue.enqueue(transaction, host, next);
    return true;
  }, bytesForEntry(next));
}
