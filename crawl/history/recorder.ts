/** Makes the reading of each answer, and stores what that names. It changes no belief. */
import type { CrawledPage } from "../extract/crawled_page.ts";
import type { Extraction } from "../extract/item_extractor.ts";
import { purposesIn } from "../extract/opt_outs.ts";
import type { Item } from "../extract/page.ts";
import { type ItemKey, keyOf } from "../extract/pipeline.ts";
import { contentOf } from "../extract/provenance.ts";
import type { Expectations } from "../extract/spider.ts";
import { shortHash } from "../../common/short_hash.ts";
import { liveReadingOf, type PageBelief } from "./belief.ts";
import { BelievedItems } from "./believed_items.ts";
import { type Comparison, contentDiffers, errorHasChanged, pageHasChanged, READING_VERSION } from "./changed.ts";
import { comparedTextOf } from "./compared_text.ts";
import { type History, idOfText } from "./history.ts";
import { lookOf } from "./look.ts";
import { digestFields, type ItemDigest, type PageDigests } from "./digests.ts";
import { packRows, setMark } from "./rows.ts";
import type { Reading } from "./visit.ts";

/** Options of {@linkcode Recorder}. */
export interface RecorderOptions {
  comparison: Comparison;
  /** The spider's version, key and expectations, if there is a spider. */
  spider?: { version: string; key?: ItemKey; expect?: Expectations };
  keyScope: "host" | "crawl";
  /** Whether rows are stored, for a table, for `changedOnly` or for `changes`. */
  keepsRows: boolean;
  /** Told once, if a page was last compared in another way, and only its bytes can tell whether it has changed. */
  onOtherMethod(): void;
  /** Told if something could not be stored. */
  onError(error: unknown): void;
}

/** An answer that makes a row, and what was believed of its URL. */
export interface Answered {
  page: CrawledPage;
  host: string;
  key: string;
  belief?: PageBelief;
  /** Whether it is a 2xx that the site has sent or confirmed. */
  isPage: boolean;
  /** The body's hash, and until when what is made from the body may be kept. */
  hash?: string;
  retainedUntil: number;
  fetchedAt: number;
  /** The hash of the request's data. */
  data?: string;
  /** Whether the believed body, read anew, gives the same as this one. It is absent unless that was tried. */
  readsAsBefore?: boolean;
}

function keyingOf(key: ItemKey | undefined): string | undefined {
  return key === undefined ? undefined : shortHash(String(key), 6);
}

export class Recorder {
  readonly #believedItems: BelievedItems;
  readonly #keying?: string;
  #hasToldOfOtherMethod = false;

  constructor(readonly history: History, readonly options: RecorderOptions) {
    this.#believedItems = new BelievedItems(history, options.keyScope, options.spider?.expect);
    this.#keying = keyingOf(options.spider?.key);
  }

  /** The first step, before the spider runs. It sets `page.changed`. */
  begin(answered: Answered): Reading {
    const { page, belief, isPage, hash, fetchedAt, data, retainedUntil } = answered;
    const { comparison, comparison: { mode, method }, spider } = this.options;
    const expires = retainedUntil < Infinity || undefined;
    const reading: Reading = { status: page.status, hash, fetchedAt, outcome: page.outcome, expires };
    if (!isPage) {
      page.changed = errorHasChanged(belief, reading);
      return reading;
    }
    Object.assign(reading, { spider: spider?.version, keying: this.#keying, data, method, version: READING_VERSION });
    if (page.optOuts.length > 0) reading.optOuts = purposesIn(page.optOuts).join();
    const before = liveReadingOf(belief);
    const hasSameBody = before !== undefined && before.hash === hash && before.version === READING_VERSION;
    reading.look = hasSameBody ? before.look : lookOf(page, hash!);
    if (mode === "text") {
      const isStored = hasSameBody && before.method === method && !before.expires && !expires;
      reading.compared = isStored ? before.compared : this.#storeText(answered);
    }
    if (answered.readsAsBefore) reading.readsAsBefore = true;
    const bytesDecide = answered.readsAsBefore === undefined && before !== undefined && before.hash !== hash;
    if (bytesDecide && comparison.readsOtherwise(before)) this.#tellOfOtherMethod();
    page.changed = pageHasChanged(belief, reading);
    return reading;
  }

  /** Whether what is stored of the believed reading can stand for this one's rows, if those would be the same. */
  hasRowsOf(belief: PageBelief | undefined, now: Reading): boolean {
    const before = liveReadingOf(belief);
    if (before?.version !== READING_VERSION || before.keying !== now.keying || before.method !== now.method) {
      return false;
    }
    return !this.options.keepsRows || before.payload !== undefined && !before.expires && !now.expires;
  }

  /** The second step, for a page whose rows are not made again. */
  reuse({ page, belief }: Answered, reading: Reading): Reading {
    const { items, hadDuplicates, digests, payload, compared } = belief!.reading!;
    const complete = { ...reading, items, hadDuplicates, digests, payload };
    if (this.options.comparison.mode !== "items") return complete;
    page.changed = false;
    return { ...complete, compared };
  }

  /**
   * The second step, with the rows. It returns each row's key, and gives the items their `changed` and `suspect`. It
   * doesn't wait for its commits: the state commits in order, and the visit is stored later.
   */
  async complete(
    answered: Answered,
    begun: Reading,
    extraction: Extraction,
    { mustKeepRows = false } = {},
  ): Promise<{ reading: Reading; keys: string[] }> {
    const { items, filled, hadDuplicates } = extraction;
    const { spider, comparison, keepsRows } = this.options;
    const reading = { ...begun, hadDuplicates };
    const hasRows = items.length > 0 || !spider;
    if (hasRows && (keepsRows || mustKeepRows)) reading.payload = this.#storeRows(answered, reading, items);
    if (!spider) return { reading, keys: [answered.key] };

    const digests = items.map((item, index) => this.#digestOf(item, index, answered));
    reading.items = items.length;
    if (digests.length > 0) reading.digests = this.#storeDigests(answered, { digests, filled });
    if (comparison.mode === "items" && answered.isPage) {
      reading.compared = shortHash(digests.map(({ hash, fields }) => hash ?? fields).sort().join(), 11);
    }
    if (answered.isPage) await this.#markItems(answered, reading, items, { digests, filled });
    return { reading, keys: digests.map(({ key }) => key) };
  }

  /** Frees what it has read for the items' `changed`. */
  clear(): void {
    this.#believedItems.clear();
  }

  /** Stores a text that lasts until the end of the pass, and returns its id. */
  storeBriefly(host: string, text: string): string {
    const id = idOfText(text);
    this.history.payloads.write(host, id, text, 0).catch(this.options.onError);
    return id;
  }

  async #markItems(answered: Answered, reading: Reading, items: Item[], given: PageDigests): Promise<void> {
    const { page, host, belief } = answered;
    const comparesItems = this.options.comparison.mode === "items";
    const previews = await this.#believedItems.preview(host, belief, reading, given);
    for (const [index, item] of items.entries()) {
      const { hasChanged, suspect } = previews[index];
      if (comparesItems) item.changed = hasChanged;
      if (suspect) setMark(item, "suspect", suspect);
    }
    if (!comparesItems) return;
    const before = liveReadingOf(belief);
    page.changed = !before || contentDiffers(before, reading) || previews.some(({ hasChanged }) => hasChanged);
  }

  #digestOf(item: Item, index: number, { key: pageKey, page }: Answered): ItemDigest {
    const { spider, comparison } = this.options;
    const content = contentOf(item, "item");
    const digest = { fields: digestFields(content), hash: comparison.itemHash(content) };
    const ownKey = spider!.key && keyOf(item, spider!.key);
    if (ownKey) return { key: ownKey, ...digest };
    // What `onFailure` yields must not take the place of what the page gave when it worked.
    if (!page.ok) return { key: `${pageKey}#failure-${index}`, keyedBy: "failure", ...digest };
    return { key: `${pageKey}#${index}`, keyedBy: "place", ...digest };
  }

  #storeDigests({ host, belief }: Answered, given: PageDigests): string {
    const text = JSON.stringify(given);
    const id = idOfText(text);
    if (id !== belief?.reading?.digests) this.history.beliefs.write(host, id, text).catch(this.options.onError);
    return id;
  }

  #storeRows({ page, host, belief, retainedUntil }: Answered, reading: Reading, items: Item[]): string {
    const text = packRows(items, page.row, this.options.spider ? "item" : "row");
    const id = idOfText(text);
    // A body that was downloaded anew has a new retention, which its rows then get too.
    const isStored = id === belief?.reading?.payload && !belief.reading.expires && !reading.expires;
    if (!isStored) this.history.payloads.write(host, id, text, retainedUntil).catch(this.options.onError);
    return id;
  }

  /** Returns the text's id. A file that is no text has none, and is compared by its bytes. */
  #storeText({ page, host, retainedUntil }: Answered): string | undefined {
    if (!page.isText) return undefined;
    const text = comparedTextOf(page, this.options.comparison);
    const id = shortHash(text);
    this.history.payloads.write(host, id, text, retainedUntil).catch(this.options.onError);
    return id;
  }

  #tellOfOtherMethod(): void {
    if (!this.#hasToldOfOtherMethod) this.options.onOtherMethod();
    this.#hasToldOfOtherMethod = true;
  }
}
