/** Sets a page that has been read against what earlier passes found, and makes the state that later passes compare with. */
import type { PageResult } from "../../mod.ts";
import { type Comparison, contentDiffers, contentHash, type LastSight, pageHasChanged } from "../history/changed.ts";
import { Fingerprints } from "../history/fingerprint.ts";
import { historyAfterVisit } from "../history/revisit.ts";
import { hostOf } from "../url_key.ts";
import type { CrawledPage } from "../extract/crawled_page.ts";
import type { Item } from "../extract/page.ts";
import type { Queue } from "../frontier/queue.ts";
import { writeContent } from "../frontier/records/content.ts";
import {
  baselineOf,
  type PageState,
  readUrlRecord,
  type UrlRecord,
  wasPage,
  WITHHELD_HASH,
} from "../frontier/records/url.ts";
import { ItemMemory, type ItemMemoryOptions } from "./item_memory.ts";

/** What earlier passes found at a URL. */
export interface Remembered extends LastSight {
  wasObstructed: boolean;
  /** Whether its body was not stored. */
  wasUnstored?: boolean;
  /** Whether a pass that was not believed has replaced the cached copy. */
  cacheInDoubt?: boolean;
}

/** Options of {@linkcode PassMemory}. */
export interface PassMemoryOptions extends ItemMemoryOptions {
  /** Told once, if pages were last compared with other settings. */
  onOtherMethod(): void;
}

/** A page with a status from 200 to 299, and what is known of it. */
export interface ReadPage {
  page: CrawledPage;
  result: PageResult;
  key: string;
  baseline: PageState;
}

export class PassMemory {
  readonly items: ItemMemory;
  readonly comparison: Comparison;
  readonly #fingerprints = new Fingerprints();
  #hasToldOfOtherMethod = false;

  constructor(readonly queue: Queue, readonly options: PassMemoryOptions) {
    this.items = new ItemMemory(queue.store, options);
    this.comparison = options.comparison;
  }

  async recall(hostName: string, key: string): Promise<Remembered> {
    const record = await this.#readRecord(hostName, key);
    const { realCrawl } = this.options;
    const host = (realCrawl ?? this.queue.store).host(hostName).record;
    // A replay comes after the real crawl's pass, as the next pass would.
    const baseline = baselineOf(record, realCrawl ? { ...host, pass: host.pass + 1 } : host);
    const { errorStatus, hiddenSince, unstored, cacheInDoubt } = record ?? {};
    return { baseline, errorStatus, wasObstructed: hiddenSince !== undefined, wasUnstored: unstored, cacheInDoubt };
  }

  /** The first step, before the spider runs: it sets `page.changed`, and gives the page's state so far. */
  begin(read: ReadPage, reader: Pick<PageState, "spider" | "data">): PageState {
    const { page, result: { status, hash }, baseline } = read;
    const { mode, method } = this.comparison;
    const state: PageState = { status, hash, ...reader, method, text: this.#fingerprint(read) };
    if (mode === "text") state.compared = this.#compareText(read);
    if (wasPage(baseline) && baseline.method !== method && !this.#hasToldOfOtherMethod) {
      this.#hasToldOfOtherMethod = true;
      this.options.onOtherMethod();
    }
    page.changed = pageHasChanged(baseline, state);
    return state;
  }

  /** The second step, with the items. `items` is absent for an unchanged page whose items were not made. */
  async complete(read: ReadPage, state: PageState, items: Item[] | undefined): Promise<PageState> {
    const { page, result, key, baseline } = read;
    const complete = { ...state, items: state.spider === undefined ? 0 : items?.length ?? baseline.items ?? 0 };
    if (items && state.spider !== undefined) {
      const hasOtherMethod = wasPage(baseline) && baseline.method !== state.method;
      const fallback = hasOtherMethod ? { hasChanged: page.changed } : undefined;
      const { retainedUntil } = result;
      const source = { host: hostOf(page.url), url: page.url, pageKey: key, retainedUntil, fallback };
      const hashOfItems = await this.items.keep(source, items);
      complete.compared ??= hashOfItems;
    }
    const hasNewContent = contentDiffers(baseline, complete);
    if (this.comparison.mode === "items") page.changed = hasNewContent || items!.some((item) => item.changed);
    complete.history = historyAfterVisit(baseline.history, hasNewContent, Date.now());
    return complete;
  }

  /** The state of a page that opts out. Of its content only the fingerprint is kept, by which a stand-in is noticed. */
  withheld(read: ReadPage): PageState {
    const history = historyAfterVisit(read.baseline.history, false, Date.now());
    const { method } = this.comparison;
    return {
      status: read.result.status,
      hash: WITHHELD_HASH,
      text: this.#fingerprint(read),
      items: 0,
      method,
      history,
    };
  }

  /** An unchanged page keeps its old fingerprint, and a file that is no text has none. */
  #fingerprint({ page, result, baseline }: ReadPage): string | undefined {
    if (result.hash === baseline.hash && baseline.text !== undefined) return baseline.text;
    return page.isText || page.body.length === 0 ? this.#fingerprints.of(page.body) : undefined;
  }

  /** Stores the page's text without waiting for the commit, and returns its hash. Other files are compared by their bytes. */
  #compareText({ page, result, baseline }: ReadPage): string | undefined {
    const hasSameBody = result.hash === baseline.hash && baseline.method === this.comparison.method;
    // A body that was downloaded anew has a new retention, which its text then gets too.
    if (hasSameBody && result.outcome !== "fetched") return baseline.compared;
    if (!page.isText) return undefined;
    const text = this.comparison.textToCompare(page.isHtml ? page.mainText : page.text());
    const ref = { host: hostOf(page.url), id: contentHash(text) };
    const { realCrawl, onError } = this.options;
    const { state, name } = this.queue.store;
    if (!realCrawl) writeContent(state, name, ref, { text, retainedUntil: result.retainedUntil }).catch(onError);
    return ref.id;
  }

  #readRecord(host: string, key: string): Promise<UrlRecord | undefined> {
    const { realCrawl } = this.options;
    if (realCrawl) return readUrlRecord(realCrawl.state, realCrawl.name, host, key);
    return this.queue.lookUp(host, key);
  }
}
