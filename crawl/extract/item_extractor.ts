/** Turns a page into items and links: the spider, the provenance, then the pipeline. It needs no state and no pass. */
import { addTo, type CrawlStats } from "../stats.ts";
import type { Follow, Item, Page } from "./page.ts";
import { isDropped, keyOf, Pipeline, type Stage, type StageContext } from "./pipeline.ts";
import { provenanceOf, withProvenance } from "./provenance.ts";
import { checkSpider, runSpider, type Spider, spiderVersion, type SpiderYield } from "./spider.ts";

/** The options that say what comes of a page. */
export interface ItemOptions {
  /** Reads each page, and says which links to follow. */
  spider?: Spider;
  /** Stages for each item, or for each row if there is no spider. */
  pipeline?: Stage[];
  /** Gives only pages that are new, have changed or have gone. The others are still read for links. */
  changedOnly?: boolean;
  /** Adds each page's JSON-LD to its row, as `json_ld`. */
  jsonLd?: boolean;
  /** Fields for every row and item, such as the policy's version. */
  provenance?: Item;
}

/** What came of one page. */
export interface Extraction {
  /** What goes to the output: the spider's items, or else the page's row, after the pipeline. */
  items: Item[];
  /** The links that the spider yielded. */
  links: Follow[];
  /** Present if the spider or the pipeline threw. There are then no items, but the links yielded so far are kept. */
  failure?: { error: unknown };
}

/** Resolves to whether this page was the first to give an item with this key. It is behind a stage's `isFirst`. */
export type ClaimKey = (itemKey: string, pageUrl: string) => Promise<boolean> | boolean;

/** Where the pipeline's drops and counters are added up. */
export type ItemCounts = Pick<CrawlStats, "drops" | "counters">;

/** Extracts from any number of pages. Open its `pipeline` before the first, and close that after the last. */
export class ItemExtractor {
  readonly pipeline: Pipeline;
  /** The spider's version, if there is a spider. */
  readonly version?: string;
  /** The URL of the page that first gave each item key. Used only where `extract` is given no `claimKey`. */
  readonly #claimants = new Map<string, string>();

  constructor(readonly options: ItemOptions, readonly counts: ItemCounts = { drops: {}, counters: {} }) {
    const { spider } = options;
    if (spider) checkSpider(spider);
    this.pipeline = new Pipeline([...spider?.pipeline ?? [], ...options.pipeline ?? []]);
    this.version = spider && spiderVersion(spider);
  }

  /** It never rejects: see `failure`. A crawl gives a `claimKey` that holds across its workers and resumes. */
  async extract(page: Page, claimKey?: ClaimKey): Promise<Extraction> {
    const { spider } = this.options;
    const found: SpiderYield = { items: [], links: [] };
    try {
      // It is taken before the spider runs, which could change the row.
      const provenance = spider && provenanceOf(page.row, this.options.provenance, this.version);
      if (spider) await runSpider(spider, page, found);
      else found.items.push(page.row);
      const items = await this.#itemsForOutput(page, found.items, provenance, claimKey);
      return { items, links: found.links };
    } catch (error) {
      return { items: [], links: found.links, failure: { error } };
    }
  }

  /** Only the spider's links, for a page that has been through `extract` before. No stage runs, and nothing is counted. */
  async extractLinks(page: Page): Promise<Follow[]> {
    const { spider } = this.options;
    const found: SpiderYield = { items: [], links: [] };
    try {
      if (spider) await runSpider(spider, page, found);
    } catch {
      // `extract` has reported this page's failure already.
    }
    return found.links;
  }

  async #itemsForOutput(page: Page, found: Item[], provenance: Item | undefined, claimKey?: ClaimKey): Promise<Item[]> {
    const { spider, changedOnly } = this.options;
    // Gone pages are reported only with `changedOnly`, and unchanged pages only without it.
    const isReported = changedOnly ? page.changed : page.outcome !== "gone";
    if (!isReported) return [];
    // A spider isn't run on a gone page, so one item stands for all that the page used to give.
    if (spider && changedOnly && page.row.gone) return [{ ...provenance, gone: true }];
    // No code of the user's has touched the row, so it needs no check.
    if (!spider && !this.options.pipeline) return found;

    const context = this.#stageContext(page, claimKey);
    const items: Item[] = [];
    for (const item of found) {
      const result = await this.pipeline.run(provenance ? withProvenance(item, provenance) : item, context);
      if (isDropped(result)) {
        addTo(this.counts.drops, String(result.dropped));
        continue;
      }
      if (spider?.key && keyOf(result, spider.key) === undefined) context.count("items without the spider's key");
      // The provenance is added again, since a stage may have returned an item without it. Going through JSON throws
      // for what no output could hold, such as a circular reference, while that still costs only this page.
      items.push(JSON.parse(JSON.stringify({ ...result, ...provenance })));
    }
    return items;
  }

  #stageContext(page: Page, claimKey: ClaimKey | undefined): StageContext {
    // A claim is the whole page's, so it can't tell two items of one page apart.
    const keysOnPage = new Set<string>();
    return {
      page,
      count: (name, by) => addTo(this.counts.counters, name, by),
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
