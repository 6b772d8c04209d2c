/** What the reader of pages needs from earlier passes, and what it leaves for later ones besides the URL's record. */
import type { LastSight } from "../changes/compare.ts";
import { textFingerprint } from "../changes/fingerprint.ts";
import { hostOf } from "../discovery/url_key.ts";
import type { CrawledPage } from "../extract/crawled_page.ts";
import type { Item } from "../extract/page.ts";
import { type ItemKey, keyFieldsOf, keyOf } from "../extract/pipeline.ts";
import type { PassStore } from "../frontier/pass_store.ts";
import type { Queue } from "../frontier/queue.ts";
import { writeSnapshot } from "../frontier/records/snapshot.ts";
import { baselineOf, type PageState, readUrlRecord, type UrlRecord } from "../frontier/records/url.ts";

/** What earlier passes found at a URL. */
export interface Remembered extends LastSight {
  wasObstructed: boolean;
}

/** Options of {@linkcode PassMemory}. */
export interface PassMemoryOptions {
  itemKey?: ItemKey;
  /** For a run that doesn't ask the site: the real crawl, which is read and never written. */
  realCrawl?: PassStore;
  /** Told if something could not be stored. */
  onError(error: unknown): void;
}

/** A key must fit in a queue entry. A longer one is reported by its beginning. */
const LONGEST_KEY_JSON = 4000;

export class PassMemory {
  constructor(readonly queue: Queue, readonly options: PassMemoryOptions) {}

  async recall(hostName: string, key: string): Promise<Remembered> {
    const record = await this.#readRecord(hostName, key);
    const { realCrawl } = this.options;
    const host = (realCrawl ?? this.queue.store).host(hostName).record;
    // A replay comes after the real crawl's pass, as the next pass would.
    const baseline = baselineOf(record, realCrawl ? { ...host, pass: host.pass + 1 } : host);
    return { baseline, errorStatus: record?.errorStatus, wasObstructed: record?.hiddenSince !== undefined };
  }

  /** The fingerprint of a page's text. An unchanged page keeps its old one, and a file that is no text has none. */
  fingerprint(page: CrawledPage, hash: string, baseline: PageState): string | undefined {
    if (hash === baseline.hash && baseline.text !== undefined) return baseline.text;
    return page.isText || page.body.length === 0 ? textFingerprint(page.body) : undefined;
  }

  /**
   * Notes which keyed items a page gives, without waiting for the commits. That is safe because the state commits in
   * order, and the page is marked done later.
   */
  keepItems(pageKey: string, url: string, items: Item[]): void {
    const { itemKey, onError } = this.options;
    if (itemKey === undefined) return;
    const { store } = this.queue;
    const { host, record: { pass } } = store.host(hostOf(url));
    for (const item of items) {
      const key = keyOf(item, itemKey);
      if (!key) continue;
      const isTooLong = key.length > LONGEST_KEY_JSON;
      const keyFields = isTooLong ? { _key: key.slice(0, LONGEST_KEY_JSON) } : keyFieldsOf(item, itemKey);
      const snapshot = { keyFields, host, url, pageKey: pageKey === url ? undefined : pageKey, pass };
      writeSnapshot(store.state, store.name, key, snapshot).catch(onError);
    }
  }

  #readRecord(host: string, key: string): Promise<UrlRecord | undefined> {
    const { realCrawl } = this.options;
    if (realCrawl) return readUrlRecord(realCrawl.state, realCrawl.name, host, key);
    return this.queue.lookUp(host, key);
  }
}
