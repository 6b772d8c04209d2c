/** Turns a page into items and links: the spider, the provenance, then the pipeline. It needs no state and no pass. */
import { addTo, type CrawlStats } from "../stats.ts";
import { contentFieldsOf, type ContentOptions, contentOptionsOf } from "./content.ts";
import { type FieldOptions, spiderOfFields } from "./fields.ts";
import type { FollowRequest } from "./follow.ts";
import { isFilled, type Item, type Page } from "./page.ts";
import { dedupesBy, DUPLICATE, isDropped, keyOf, Pipeline, type Stage, type StageContext } from "./pipeline.ts";
import { provenanceOf, withProvenance } from "./provenance.ts";
import { hasRedaction } from "./redact.ts";
import { checkSpider, runSpider, type Spider, spiderVersion, type SpiderYield } from "./spider.ts";

/** The options that say what comes of a page. `T` is the type of the spider's items. */
export interface ItemOptions<T extends object = Item> extends FieldOptions, ContentOptions {
  /** Reads each page, and says which links to follow. */
  spider?: Spider<T>;
  /** Stages for each item, or for each row if there is no spider. */
  pipeline?: Stage<T>[];
  /**
   * Gives only pages that are new, have changed or have gone. The others are still read for links. An item that has
   * gone gives a row with its key and `gone: true`. Without a key, a page that has gone gives one such row.
   */
  changedOnly?: boolean;
  /** Fields for every row and item, such as the policy's version. */
  provenance?: Item;
}

/** Resolves to whether this page was the first to give an item with this key. A stage's `isFirst` calls it. */
export type ClaimKey = (itemKey: string, pageUrl: string) => Promise<boolean> | boolean;

/** Options of {@linkcode ItemExtractor.extract}. */
export interface ExtractOptions {
  /** The spider's function that reads the page. Default `parse`. */
  callback?: string;
  /** A crawl gives one that holds across its workers and resumes. */
  claimKey?: ClaimKey;
  /**
   * - `wanted`: the default.
   * - `unreported`: they are needed but go to no reader, so the pipeline's drops and counters leave them out.
   * - `unwanted`: only the links are needed, and no stage runs.
   */
  items?: "wanted" | "unreported" | "unwanted";
}

/** What came of one page. */
export interface Extraction {
  /** The spider's items, or else the page's row, after the pipeline. */
  items: Item[];
  /** By field of the spider's: on how many of the items it has a value. */
  filled: Record<string, number>;
  /** Present if an item was dropped because another page had given it. */
  hadDuplicates?: true;
  /** The links that the spider yielded. */
  links: FollowRequest[];
  /** Present if the spider or the pipeline threw. There are then no items, but the links yielded so far are kept. */
  failure?: { error: unknown };
}

/** Where the pipeline's drops and counters are added up. */
export type ItemCounts = Pick<CrawlStats, "drops" | "counters">;

/** The name of a counter. */
export const ITEMS_WITHOUT_KEY = "items without the spider's key";

/** A field that is `undefined` on every item is counted too, with 0. */
function countFilled(items: Item[], provenance: Item): Record<string, number> {
  const counts = new Map<string, number>();
  for (const item of items) {
    for (const [field, value] of Object.entries(item)) {
      if (Object.hasOwn(provenance, field)) continue;
      const before = counts.get(field) ?? 0;
      counts.set(field, isFilled(value) ? before + 1 : before);
    }
  }
  return Object.fromEntries(counts);
}

/** A copy of the item with the content that options have added to its page's row. Its own fields come first, and win. */
function withContent(item: Item, { row }: Page, contentFields: string[]): Item {
  const names = contentFields.filter((name) => name in row && !(name in item));
  if (names.length === 0) return item;
  return { ...item, ...Object.fromEntries(names.map((name) => [name, row[name]])) };
}

/** Extracts from any number of pages. Open its `pipeline` before the first, and close that after the last. */
export class ItemExtractor {
  /** The user's spider, or the one that stands for `fields`. */
  readonly spider?: Spider;
  /** The spider's version, if there is a spider. */
  readonly version?: string;
  readonly pipeline: Pipeline;
  /** The fields that options add to each row and item. */
  readonly contentFields: string[];
  /** Whether the pipeline takes contacts out. */
  readonly redacts: boolean;
  /** Whether the pipeline drops items that repeat the spider's key. */
  readonly dedupesByKey: boolean;
  /** The URL of the page that first gave each item key. Used only where `extract` is given no `claimKey`. */
  readonly #claimants = new Map<string, string>();

  /** It throws if an option is not valid. */
  constructor(readonly options: ItemOptions, readonly counts: ItemCounts = { drops: {}, counters: {} }) {
    if (options.spider && options.fields) throw new TypeError("Fields act as a spider, so they don't go with another");
    if (options.spider && options.products) {
      throw new TypeError(
        "--products (the option products) acts as a spider. In a spider of your own, use page.product",
      );
    }
    this.contentFields = contentFieldsOf(contentOptionsOf(options));
    this.spider = spiderOfFields(options) ?? options.spider;
    if (this.spider) checkSpider(this.spider);
    const stages = [...this.spider?.pipeline ?? [], ...options.pipeline ?? []];
    this.pipeline = new Pipeline(stages);
    this.redacts = hasRedaction(stages);
    const key = this.spider?.key;
    this.dedupesByKey = key !== undefined && stages.some((stage) => dedupesBy(stage, key));
    this.version = this.spider && spiderVersion(this.spider);
  }

  /** It never rejects: see `failure`. */
  async extract(page: Page, options: ExtractOptions = {}): Promise<Extraction> {
    const found: SpiderYield = { items: [], links: [] };
    const { links } = found;
    try {
      if (options.items === "unwanted") {
        if (this.spider) await runSpider(this.spider, page, options.callback, found);
        return { items: [], filled: {}, links };
      }
      if (!this.spider) return { items: await this.rowItems(page, options), filled: {}, links };

      // It is taken before the spider runs, which could change the row.
      const provenance = this.provenanceOf(page);
      await runSpider(this.spider, page, options.callback, found);
      const stamped = found.items.map((item) =>
        withProvenance(withContent(item, page, this.contentFields), provenance)
      );
      const { items, hadDuplicates } = await this.#runPipeline(page, stamped, options);
      const filled = countFilled(items, provenance);
      // The provenance is added again, since a stage may have returned an item without it.
      return { items: items.map((item) => asJson({ ...item, ...provenance })), filled, hadDuplicates, links };
    } catch (error) {
      return { items: [], filled: {}, links, failure: { error } };
    }
  }

  /** What the spider makes of a page, with no stage run and nothing counted. It is `undefined` if the spider throws. */
  async preview(page: Page, callback: string | undefined): Promise<Item[] | undefined> {
    const found: SpiderYield = { items: [], links: [] };
    try {
      await runSpider(this.spider!, page, callback, found);
      return found.items.map((item) => asJson(withContent(item, page, this.contentFields)));
    } catch {
      // If the page is one of the pass's own, `extract` will meet the same exception, and report it.
      return undefined;
    }
  }

  /** The fields that a spider's items get from their page. */
  provenanceOf(page: Page): Item {
    return provenanceOf(page.row, this.options.provenance, this.version);
  }

  /** The page's row after the pipeline, which may drop it. */
  async rowItems(page: Page, options: ExtractOptions): Promise<Item[]> {
    // No code of the user's has touched the row, so it needs no check.
    if (this.pipeline.isEmpty) return [page.row];
    const { items } = await this.#runPipeline(page, [page.row], options);
    return items.map(asJson);
  }

  async #runPipeline(
    page: Page,
    items: Item[],
    options: ExtractOptions,
  ): Promise<Pick<Extraction, "items" | "hadDuplicates">> {
    const counts = options.items === "unreported" ? { drops: {}, counters: {} } : this.counts;
    const context = this.#stageContext(page, counts, options.claimKey);
    const key = this.spider?.key;
    const kept: Item[] = [];
    let hadDuplicates: true | undefined;
    for (const item of items) {
      const result = await this.pipeline.run(item, context);
      if (isDropped(result)) {
        addTo(counts.drops, String(result.dropped));
        if (result.dropped === DUPLICATE) hadDuplicates = true;
        continue;
      }
      if (key && keyOf(result, key) === undefined) context.count(ITEMS_WITHOUT_KEY);
      kept.push(result);
    }
    return { items: kept, hadDuplicates };
  }

  #stageContext(page: Page, counts: ItemCounts, claimKey: ClaimKey | undefined): StageContext {
    // `claimKey` gives a key to a page as a whole, so a repeat within the page must be caught here.
    const keysOnPage = new Set<string>();
    return {
      page,
      count: (name, by) => addTo(counts.counters, name, by),
      isFirst: async (key) => {
        if (keysOnPage.has(key)) return false;
        keysOnPage.add(key);
        return claimKey ? await claimKey(key, page.url) : this.#claimInMemory(key, page.url);
      },
    };
  }

  #claimInMemory(itemKey: string, pageUrl: string): boolean {
    if (!this.#claimants.has(itemKey)) this.#claimants.set(itemKey, pageUrl);
    return this.#claimants.get(itemKey) === pageUrl;
  }
}

/** This throws for what no output could hold, such as a circular reference, while that still costs only one page. */
function asJson(item: Item): Item {
  return JSON.parse(JSON.stringify(item));
}
