/** Turning a page into items: the spider, the provenance, then the pipeline. */
import { hash } from "node:crypto";
import type { State, StateKey } from "../../mod.ts";
import { type CrawledPage, type Follow, FollowRequest, type Item, type Page } from "./page.ts";
import { isItem, type ItemKey, keyOf, Pipeline, type Stage, type StageContext } from "./pipeline.ts";
import { addTo, type CrawlStats } from "../stats.ts";

/** An object is an item. A string, a `URL` or a {@linkcode Follow} is a link to follow. */
export type SpiderOutput = Item | string | URL | Follow;

/** An object, or a module's exports, that reads pages. */
export interface Spider {
  /** Called for each page with a status from 200 to 299. An exception costs that page only. */
  parse(
    page: Page,
  ): Iterable<SpiderOutput> | AsyncIterable<SpiderOutput> | Promise<Iterable<SpiderOutput> | void> | void;
  /** Goes into each item as `spider_version`. With a new one, every page counts as changed. Default: a hash of `parse`. */
  version?: string;
  /** `true` follows all of a page's links, besides those that `parse` yields. Default `false`. */
  followLinks?: boolean;
  /** Runs before the crawl's own pipeline. */
  pipeline?: Stage[];
  /** What makes two items the same row of an SQLite output. Default: the page, and the item's place on it. */
  key?: ItemKey;
}

/** The fields that an item takes from its page's row. */
export const PROVENANCE = ["source_url", "domain", "fetched_at", "http_status", "content_hash", "changed"];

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

/** Makes the items of one crawl. */
export class Harvester {
  readonly pipeline: Pipeline;
  readonly version?: string;

  constructor(readonly options: ItemOptions, readonly stats: CrawlStats) {
    const { spider } = options;
    if (spider && typeof spider.parse !== "function") throw new TypeError("A spider must have a parse(page) function");
    this.pipeline = new Pipeline([...spider?.pipeline ?? [], ...options.pipeline ?? []]);
    this.version = spider && String(spider.version ?? hash("sha256", String(spider.parse)).slice(0, 12)).slice(0, 200);
  }

  /** Fills `page.items` and `links`. If the user's code throws, the links that it had yielded are kept. */
  async harvest(page: CrawledPage, links: Follow[], state: State, once: StateKey): Promise<void> {
    const { spider, changedOnly, provenance } = this.options;
    const stamp = spider && {
      ...Object.fromEntries(PROVENANCE.map((name) => [name, page.row[name]])),
      ...provenance,
      spider_version: this.version,
    };
    const found = await this.parse(page, links);
    if (changedOnly ? !page.changed : page.outcome === "gone") return;
    if (spider && changedOnly && page.row.gone) return void (page.items = [{ ...stamp, gone: true }]);
    const context = this.#context(page, state, once);
    const items = [];
    for (const item of found) {
      const kept = await this.pipeline.run(stamp ? stamped(item, stamp) : item, context);
      if (spider?.key && isItem(kept) && keyOf(kept, spider.key) === undefined) {
        context.count("items without the spider's key");
      }
      if (typeof kept === "string") addTo(this.stats.drops, kept);
      // The copy refuses what no output could hold, such as a circle, while that still costs one page only.
      else {items.push(
          !spider && !this.options.pipeline ? item : JSON.parse(JSON.stringify({ ...kept, ...stamp })),
        );}
    }
    page.items = items;
  }

  /** Resolves to the spider's own items, or to the row if there is no spider. */
  async parse(page: CrawledPage, links: Follow[]): Promise<Item[]> {
    const { spider } = this.options;
    if (!spider) return [page.row];
    const items: Item[] = [];
    const outputs = page.ok && await spider.parse(page) || [];
    if (
      !isItem(outputs) && !Array.isArray(outputs) || !(Symbol.iterator in outputs || Symbol.asyncIterator in outputs)
    ) {
      throw new TypeError("parse must yield its items, or return a list of them");
    }
    for await (const output of outputs) {
      if (output instanceof FollowRequest) links.push(output);
      else if (typeof output === "string" || output instanceof URL) links.push({ url: String(output) });
      else if (isItem(output)) items.push(output);
      else if (output !== undefined && output !== null) {
        throw new TypeError(`parse yielded ${output}, which is not an item or a URL`);
      }
    }
    return items;
  }

  /** A key belongs to the first page that claims it, so that page still has it if it is fetched again after a crash. */
  #context(page: Page, state: State, once: StateKey): StageContext {
    const met = new Set<string>();
    const short = (text: string) => hash("sha256", text, "base64url").slice(0, 22);
    return {
      page,
      count: (name, by) => addTo(this.stats.counters, name, by),
      async isFirst(name): Promise<boolean> {
        if (met.size === met.add(name).size) return false;
        const [key, claimant] = [[...once, short(name)], short(page.url)];
        if (await state.commit({ check: [{ key, version: null }], write: [[key, claimant]] })) return true;
        return (await state.get(key)).value === claimant;
      },
    };
  }
}

/** A field of the spider's own that has a provenance field's name is kept as `item_NAME`. */
function stamped(item: Item, stamp: Item): Item {
  const own = Object.entries(item).map(([name, value]) => {
    return [Object.hasOwn(stamp, name) && value !== stamp[name] ? `item_${name}` : name, value];
  });
  return { ...Object.fromEntries(own), ...stamp };
}
