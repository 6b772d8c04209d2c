/** A spider is the user's code that reads pages. This file says what one is, and runs one on a page. */
import { hash } from "node:crypto";
import { type Follow, type FollowRequest, isFollow, makeFollow, type StartRequest } from "./follow.ts";
import type { Item, Page } from "./page.ts";
import { isItem, type ItemKey, type Stage } from "./pipeline.ts";

/** An object is an item. A string, a `URL` or a {@linkcode Follow} is a link to follow. `undefined` is passed over. */
export type SpiderOutput<T extends object = Item> = T | string | URL | Follow | undefined | null;

/** What a spider's function gives: it yields its outputs, or returns a list of them, or returns nothing. */
export type SpiderResult<T extends object = Item> =
  | Iterable<SpiderOutput<T>>
  | AsyncIterable<SpiderOutput<T>>
  | Promise<Iterable<SpiderOutput<T>> | void>
  | void;

/** What a good pass gives on each host. A pass that falls short of it is in doubt. */
export interface Expectations {
  /** The fewest items. With a key, it counts different keys. */
  minItems?: number;
  /** By field: the least share of items, from 0 to 1, on which it has a value. */
  fields?: Record<string, number>;
}

/** What a spider's `login` is given. Its requests obey robots.txt, the policy and the pace, and share the cookies. */
export interface Session {
  /** Fetches a page, with a GET unless the options say otherwise. It throws if there is no answer. */
  fetch(
    url: string | URL,
    options?: Pick<StartRequest, "method" | "json" | "form" | "body" | "headers">,
  ): Promise<Page>;
  /** Sends the form that the selector matches, as a browser would, with `values` typed into it. */
  submit(
    page: Page,
    selector: string,
    values?: Record<string, string | number | boolean | string[] | undefined>,
  ): Promise<Page>;
}

/** An object, or a module's exports, that reads pages. `T` is the type of its items. */
export interface Spider<T extends object = Item> {
  /** Called for each page with a status from 200 to 299. An exception costs that page only. */
  parse(page: Page): SpiderResult<T>;
  /** Called in place of a callback for a 4xx or 5xx, for no answer, and for a refusal. */
  onFailure?(page: Page): SpiderResult<T>;
  /** Where the crawl begins, if it is given no start URLs. */
  start?: string | URL | Iterable<string | URL | StartRequest>;
  /** Options of the crawl. Flags, and options that are given to `crawl`, override them. */
  options?: Record<string, unknown>;
  /** Goes into each item as `spider_version`. With a new one, every page counts as changed. Default: a hash of its code. */
  version?: string;
  /** `true` follows all of a page's links, besides those that the spider yields. Default `false`. */
  followLinks?: boolean;
  /** Runs before the crawl's own pipeline. */
  pipeline?: Stage<T>[];
  /** What makes two items the same. Default: the page, and the item's place on it. */
  key?: ItemKey;
  /** What a good pass gives. */
  expect?: Expectations;
  /** Runs before the crawl, and again when the site has logged us out. It switches cookies on. */
  login?(session: Session): unknown;
  /** Whether a page shows that the site has logged us out. */
  loggedOut?(page: Page): boolean | Promise<boolean>;
  /** Any other function can be named as the `callback` of a request. */
  // Only with `any` is an instance of a class still a spider.
  // deno-lint-ignore no-explicit-any
  [callback: string]: any;
}

/** What a spider has yielded for one page. */
export interface SpiderYield {
  items: Item[];
  links: FollowRequest[];
}

const LONGEST_VERSION = 200;
const FUNCTIONS_THAT_READ_NO_PAGE = ["login", "loggedOut", "key"];

function checkExpectations(expect: Expectations): void {
  const example = "such as { minItems: 100, fields: { price: 0.95 } }";
  if (!isItem(expect)) throw new TypeError(`A spider's expect is an object, ${example}`);
  const { minItems = 0, fields = {}, ...others } = expect as Expectations;
  const [unknown] = Object.keys(others);
  if (unknown) throw new TypeError(`A spider's expect has no "${unknown}". It is an object ${example}`);
  if (!Number.isInteger(minItems) || minItems < 0) throw new TypeError(`minItems is a whole number, not ${minItems}`);
  if (!isItem(fields)) throw new TypeError(`The fields of a spider's expect are an object, ${example}`);
  for (const [field, share] of Object.entries(fields)) {
    if (typeof share === "number" && share >= 0 && share <= 1) continue;
    throw new TypeError(`A spider expects ${share} for the field "${field}". That must be a share from 0 to 1`);
  }
}

export function checkSpider(spider: Spider): void {
  if (typeof spider.parse !== "function") throw new TypeError("A spider must have a parse(page) function");
  for (const name of ["onFailure", "login", "loggedOut"]) {
    if (spider[name] === undefined || typeof spider[name] === "function") continue;
    throw new TypeError(`A spider's ${name} must be a function`);
  }
  if (spider.loggedOut && !spider.login) throw new TypeError("A spider that has loggedOut needs a login function too");
  if (spider.expect !== undefined) checkExpectations(spider.expect);
}

/** Throws unless the spider has a function of this name that can read a page. */
export function checkCallback(spider: Spider | undefined, callback: string | undefined): void {
  if (callback === undefined) return;
  const isFunction = typeof spider?.[callback] === "function" && !(callback in Object.prototype);
  if (isFunction && !FUNCTIONS_THAT_READ_NO_PAGE.includes(callback)) return;
  throw new TypeError(`The callback "${callback}" is not a function that the spider exports`);
}

/** The version that the spider states, or else a hash of the functions that read pages. */
export function spiderVersion(spider: Spider): string {
  if (spider.version !== undefined) return String(spider.version).slice(0, LONGEST_VERSION);
  const others = Object.keys(spider).filter((name) => name !== "parse" && !FUNCTIONS_THAT_READ_NO_PAGE.includes(name));
  const functions = ["parse", ...others].map((name) => spider[name]).filter((member) => typeof member === "function");
  return hash("sha256", functions.join("\n")).slice(0, 12);
}

/** A string can be iterated too, but a spider that returns one has made a mistake. */
function isIterableObject(value: unknown): boolean {
  if (typeof value !== "object" || value === null) return false;
  return Symbol.iterator in value || Symbol.asyncIterator in value;
}

/** The name of the spider's function that is to read the page, if any is. */
function readerOf(spider: Spider, page: Page, callback: string | undefined): string | undefined {
  if (page.ok) return callback ?? "parse";
  return spider.onFailure ? "onFailure" : undefined;
}

/** Adds what the spider yields for the page to `found`. If the spider throws, `found` has what it yielded until then. */
export async function runSpider(
  spider: Spider,
  page: Page,
  callback: string | undefined,
  found: SpiderYield,
): Promise<void> {
  const name = readerOf(spider, page, callback);
  if (!name) return;
  // The request may have been queued by an earlier version of the spider.
  checkCallback(spider, name);
  const outputs = await spider[name](page);
  if (!outputs) return;
  if (!isIterableObject(outputs)) throw new TypeError(`${name} must yield its items, or return a list of them`);
  for await (const output of outputs) {
    if (output === undefined || output === null) continue;
    if (isFollow(output)) {
      checkCallback(spider, output.callback);
      found.links.push(output);
    } else if (typeof output === "string" || output instanceof URL) {
      found.links.push(makeFollow(output));
    } else if (isItem(output)) {
      found.items.push(output);
    } else {
      throw new TypeError(`${name} yielded ${output}, which is not an item or a URL`);
    }
  }
}
