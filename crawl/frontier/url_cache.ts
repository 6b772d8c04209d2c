/** Keeps URL records in memory, in each host's `urls`, so that most changes need no read of the state. */
import type { State } from "../../mod.ts";
import type { HostQueue } from "./host_queue.ts";
import { KeyFilter } from "./key_filter.ts";
import { listUrlRecords, readUrlRecord, type UrlRecord } from "./records/url.ts";

/** A record takes up to a kilobyte, and V8 lets its heap grow to four times what is in use. */
const MOST_CACHED = 12_000;
const MOST_PRELOADED = 10_000;

/** Fills and bounds the `urls` of one crawl's hosts. */
export class UrlCache {
  /** The key of every record that has been dropped from memory. Most crawls never drop any. */
  #dropped?: KeyFilter;
  #count = 0;

  constructor(readonly state: State, readonly name: string) {}

  /** Drops every record once there are too many. */
  trim(hosts: Iterable<HostQueue>): void {
    if (this.#count <= MOST_CACHED) return;
    this.#dropped ??= new KeyFilter();
    for (const { urls } of hosts) {
      for (const [key, record] of urls) {
        if (record) this.#dropped.add(key);
      }
      urls.clear();
    }
    this.#count = 0;
  }

  /**
   * Reads all of a host's records if the pass has not met any of them yet. It will meet most, and one listing is far
   * cheaper than a read for each.
   */
  async preload(host: HostQueue): Promise<void> {
    const { seen, known } = host.record;
    if (host.preloaded || seen > 0 || known > MOST_PRELOADED) return;
    if (known > 0) {
      for await (const { key, record } of listUrlRecords(this.state, this.name, host.host)) {
        this.remember(host, key, record);
      }
    }
    host.preloaded = true;
  }

  /** Whether only the state can say what the record is, or that there is none. */
  mustRead(host: HostQueue, key: string): boolean {
    if (host.urls.has(key)) return false;
    return !host.preloaded || this.#dropped?.mayHave(key) === true;
  }

  async read(host: HostQueue, key: string): Promise<void> {
    const record = await readUrlRecord(this.state, this.name, host.host, key);
    this.remember(host, key, record);
  }

  remember(host: HostQueue, key: string, record: UrlRecord | undefined): void {
    if (!host.urls.has(key)) this.#count++;
    host.urls.set(key, record);
  }
}
