/** A spider is the user's code that reads pages. This file says what one is, and runs one on a page. */
import { hash } from "node:crypto";
import { type Follow, FollowRequest, type Item, type Page } from "./page.ts";
import { isItem, type ItemKey, type Stage } from "./pipeline.ts";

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

/** What a spider has yielded for one page. */
export interface SpiderYield {
  items: Item[];
  links: Follow[];
}

const LONGEST_VERSION = 200;

export function checkSpider(spider: Spider): void {
  if (typeof spider.parse !== "function") throw new TypeError("A spider must have a parse(page) function");
}

/** The version that the spider states, or else a hash of its `parse`. */
export function spiderVersion(spider: Spider): string {
  const version = spider.version ?? hash("sha256", String(spider.parse)).slice(0, 12);
  return String(version).slice(0, LONGEST_VERSION);
}

/** A string can be iterated too, but a spider that returns one has made a mistake. */
function isIterableObject(value: unknown): boolean {
  if (typeof value !== "object" || value === null) return false;
  return Symbol.iterator in value || Symbol.asyncIterator in value;
}

/** Adds what the spider yields for the page to `found`. If the spider throws, `found` has what it yielded until then. */
export async function runSpider(spider: Spider, page: Page, found: SpiderYield): Promise<void> {
  if (!page.ok) return;
  const outputs = await spider.parse(page);
  if (!outputs) return;
  if (!isIterableObject(outputs)) throw new TypeError("parse must yield its items, or return a list of them");
  for await (const output of outputs) {
    if (output === undefined || output === null) continue;
    if (output instanceof FollowRequest) found.links.push(output);
    else if (typeof output === "string" || output instanceof URL) found.links.push({ url: String(output) });
    else if (isItem(output)) found.items.push(output);
    else throw new TypeError(`parse yielded ${output}, which is not an item or a URL`);
  }
}
