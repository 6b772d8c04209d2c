/** What one process has in memory about one host of a crawl. */
import type { HostQueueRecord } from "./records/host.ts";
import { compareEntries, type QueueEntry } from "./records/queue_entry.ts";
import type { ListedUrl, UrlRecord } from "./records/url.ts";

/** A host's record, some of its URL records, and the front of its queue. */
export class HostQueue {
  /** The version of the stored record: `null` if there is none, `undefined` until it has been read. */
  version?: string | null;
  /** URL records by key, as of `version`. A value of `undefined` says that there is no such record. */
  urls = new Map<string, UrlRecord | undefined>();
  /** Whether all URL records have been read once, so that each is in `urls` or among the keys that `UrlCache` has dropped. */
  preloaded = false;
  /** The first entries of the stored queue that have not been taken, in order. Only the host's owner has any. */
  front: QueueEntry[] = [];
  /** The `seq` of each entry that is being worked on. */
  readonly taken = new Set<number>();
  /** The host is being handed to another worker, so nothing more is taken from it. */
  leaving = false;

  constructor(readonly host: string, public record: HostQueueRecord) {}

  /** Its URL records in the order of their keys, if they are all in memory. */
  allUrls(): ListedUrl[] | undefined {
    const listed: ListedUrl[] = [];
    for (const [key, record] of this.urls) {
      if (record) listed.push({ host: this.host, key, url: record.url ?? key, record });
    }
    if (this.version === undefined || listed.length !== this.record.known) return undefined;
    return listed.sort((first, second) => first.key < second.key ? -1 : 1);
  }

  /** Takes the next entry that is in memory. It stays in the stored queue until it is finished. */
  take(): QueueEntry | undefined {
    const entry = this.front.shift();
    if (entry) this.taken.add(entry.seq);
    return entry;
  }

  /** Returns a taken entry to its place. */
  putBack(entry: QueueEntry): void {
    this.taken.delete(entry.seq);
    this.insert(entry);
  }

  /** Puts an entry into `front`, in order. */
  insert(entry: QueueEntry): void {
    const previous = this.front.findLastIndex((other) => compareEntries(other, entry) < 0);
    this.front.splice(previous + 1, 0, entry);
  }
}
