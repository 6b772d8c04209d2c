/** A crawl's options: which there are, where they come from, and the name that they give the crawl. */
import { hash } from "node:crypto";
import type { FetcherOptions, FetchOptions } from "../mod.ts";
import { type CompareOptions, KEY_SCOPES } from "./history/changed.ts";
import type { CookieOptions } from "./cookies.ts";
import type { ScopeOptions } from "./discovery/scope.ts";
import type { Skip } from "./skip.ts";
import { StartList, type StartUrls } from "./discovery/start_list.ts";
import { givesItems } from "./extract/fields.ts";
import type { ItemOptions } from "./extract/item_extractor.ts";
import type { Item } from "./extract/page.ts";
import { checkPurpose } from "./extract/opt_outs.ts";
import type { PurposeOptions } from "./extract/screen.ts";
import { hasRedaction } from "./extract/redact.ts";
import type { Spider } from "./extract/spider.ts";
import { checkName } from "./frontier/pass.ts";
import { checkOutput, isArchive } from "./output/formats.ts";
import { checkRenderOptions, type RenderOptions } from "./rendering.ts";

/** Options of `crawl`: the fetcher's, the scope's, the items', and these. `T` is the type of the spider's items. */
export interface CrawlOptions<T extends object = Item>
  extends
    Omit<FetcherOptions, "cookies" | "onRobotsExchange">,
    PurposeOptions,
    CookieOptions,
    CompareOptions,
    RenderOptions,
    ScopeOptions,
    ItemOptions<T>,
    Pick<FetchOptions, "cache"> {
  /** Sent to the origins of the start URLs, and to no other. */
  headers?: HeadersInit;
  /**
   * What the crawl is known by. Default: a hash of its start URLs and scope. With 1,000 start URLs or more, the hash
   * also depends on their order.
   */
  name?: string;
  /** Gives up an unfinished pass and begins a new one. */
  restart?: boolean;
  /** Only finishes the unfinished pass, however long ago that was paused or interrupted. */
  resumeOnly?: boolean;
  /** On all hosts, takes suspect values as true, and rows as gone whose page shows a notice or no longer gives them. */
  acceptChanges?: boolean;
  /** The same for these hosts only. */
  acceptHosts?: string[];
  /** Visits only so many of the known pages, those most likely to have changed, and any new pages that they lead to. */
  revisit?: number;
  /** @internal For `replay`: takes the pages that the named crawl knows, in place of start URLs and links. */
  storedPages?: boolean;
  /**
   * Also reads the sitemaps that robots.txt names, or else /sitemap.xml.
   *
   * The content decides what is a sitemap, whatever the Content-Type. `xml:base` is applied. An RSS item without a
   * `link` counts by its `guid`, unless that has `isPermaLink="false"`.
   */
  sitemaps?: boolean;
  /** Follows links that a page marks as `nofollow`. */
  ignoreNofollow?: boolean;
  /** Higher goes first on its host. Without one, a sitemap has 1000, pagination 1, and the rest 0. */
  priority?: (url: URL) => number | undefined;
  /** One or more .jsonl, .json, .csv, .sqlite or .warc.gz files. Each has each page once, even after a kill. */
  out?: string | string[];
  /** Begins each CSV file with a byte order mark, by which Excel knows that it is UTF-8. */
  excel?: boolean;
  /**
   * A folder for the bodies. Each goes to `HOST/FOLDERS/NAME-HASH.EXT`. `FOLDERS` and `NAME` keep only letters, digits,
   * `-` and `_`. `HASH` comes from the URL, so two URLs never share a file.
   */
  save?: string;
  /** For how long a URL that fails, or a host that is down, is tried again. Default 90,000. */
  giveUpMs?: number;
  /** Stops the crawl, which then throws the signal's reason. The next run goes on from there. */
  signal?: AbortSignal;
  /** Told once of each URL that is left out. */
  onSkip?: (skip: Skip) => void;
  /** Told of each exception in the spider or the pipeline. Default: it is printed. */
  onSpiderError?: (error: unknown, url: string) => void;
}

/** Every option, so that a misspelt one can be named. A new option doesn't compile until it is here. */
const OPTION_NAMES = Object.keys(
  {
    acceptChanges: true,
    acceptHosts: true,
    allowHosts: true,
    breakerMs: true,
    browser: true,
    cache: true,
    changedOnly: true,
    compare: true,
    concurrency: true,
    cookieFile: true,
    cookies: true,
    defaultEncoding: true,
    depth: true,
    each: true,
    excel: true,
    exclude: true,
    fetch: true,
    fields: true,
    giveUpMs: true,
    headers: true,
    hostSettings: true,
    ignoreNofollow: true,
    ignoreParams: true,
    ignoreText: true,
    include: true,
    intervalMs: true,
    jitter: true,
    jsonLd: true,
    key: true,
    keyScope: true,
    leaseMs: true,
    markdown: true,
    maxAttempts: true,
    maxBytes: true,
    maxPages: true,
    maxPagesPerHost: true,
    maxRedirects: true,
    maxWaitMs: true,
    metadata: true,
    name: true,
    noLinks: true,
    noParent: true,
    onEvent: true,
    onNotice: true,
    onSkip: true,
    onSpiderError: true,
    out: true,
    perHost: true,
    pipeline: true,
    priority: true,
    products: true,
    provenance: true,
    render: true,
    renderHosts: true,
    purpose: true,
    respectRobots: true,
    restart: true,
    resumeOnly: true,
    revisit: true,
    save: true,
    signal: true,
    serverIntervalMs: true,
    sign: true,
    scroll: true,
    sitemaps: true,
    spider: true,
    state: true,
    storedPages: true,
    text: true,
    timeoutMs: true,
    traps: true,
    types: true,
    userAgent: true,
    waitFor: true,
  } satisfies Record<keyof CrawlOptions, true>,
);

/** These take a list. One string would be read letter by letter. */
const LIST_OPTIONS = [
  "acceptHosts",
  "allowHosts",
  "include",
  "exclude",
  "ignoreParams",
  "pipeline",
  "renderHosts",
  "types",
] as const;

/** A crawl's start URLs and options, with what its spider says filled in. */
export interface Job {
  list: StartList;
  options: CrawlOptions;
}

/** A sentence on the first name that is no option, if there is one. */
function describeUnknownOption(options: object): string | undefined {
  const unknown = Object.keys(options).find((name) => !OPTION_NAMES.includes(name));
  if (unknown === undefined) return undefined;
  const plain = unknown.toLowerCase().replace(/[_-]/g, "");
  const likely = OPTION_NAMES.find((name) => [plain, `${plain}ms`, `${plain}s`].includes(name.toLowerCase()));
  return `"${unknown}" is not an option of a crawl${likely ? `. Did you mean ${likely}?` : ""}`;
}

/** The options that a spider holds. It throws for one that doesn't exist. */
export function optionsOfSpider(spider: Spider | undefined): Partial<CrawlOptions> {
  const options = spider?.options ?? {};
  if (typeof options !== "object") throw new TypeError("A spider's options are an object, such as { out: 'a.csv' }");
  const unknown = describeUnknownOption(options);
  if (unknown) throw new TypeError(`In the spider's options, ${unknown}`);
  return options;
}

/** An option that is `undefined` doesn't hide the value in `defaults`. */
export function withDefaults<Options extends object>(defaults: Partial<Options>, options: Options): Options {
  const given = Object.entries(options).filter(([_name, value]) => value !== undefined);
  return { ...defaults, ...Object.fromEntries(given) } as Options;
}

export function outputsOf({ out = [] }: Pick<CrawlOptions, "out">): string[] {
  return [out].flat();
}

/** Whether the run takes pages from the cache without asking the site. It then changes no belief, pass or queue. */
export function isReplay({ cache }: Pick<CrawlOptions, "cache">): boolean {
  return cache === "force-cache" || cache === "only-if-cached";
}

function checkJob({ list, options }: Job): void {
  const { name, headers, giveUpMs = 0, restart, resumeOnly } = options;
  const unknown = describeUnknownOption(options);
  if (unknown) throw new TypeError(unknown);
  if (list.count === 0 && name === undefined) throw new TypeError("A crawl needs a start URL, or a name");
  for (const path of outputsOf(options)) checkOutput(path);
  checkArchive(options);
  if (options.excel && !outputsOf(options).some((path) => /\.csv$/i.test(path))) {
    throw new TypeError("--excel (the option excel) is for a CSV file, so give an output that ends in .csv");
  }
  checkPurpose(options.purpose);
  if (options.storedPages) return;
  checkKeyScope(options);
  if (options.revisit !== undefined && !(Number.isInteger(options.revisit) && options.revisit >= 1)) {
    throw new RangeError(`revisit must be a whole number from 1 up, not ${options.revisit}`);
  }
  if (options.revisit !== undefined && isReplay(options)) {
    throw new TypeError(`With the cache mode ${options.cache} the site is not asked, so there is nothing to revisit`);
  }
  if (options.compare === "items" && !givesItems(options)) {
    throw new TypeError("Items can be compared only where there are some: give a spider, fields or products");
  }
  if (list.count === 0 && headers) throw new TypeError("Headers go to the start URLs' origins, so give those URLs");
  if (list.count === 0 && options.noParent) throw new TypeError("noParent goes by the start URLs, so give those URLs");
  if (!(giveUpMs >= 0)) throw new RangeError(`giveUpMs must be 0 or more, not ${giveUpMs}`);
  if (restart && resumeOnly) throw new TypeError("A crawl can't both restart and only resume");
  if (isReplay(options) && (restart || resumeOnly)) {
    throw new TypeError(
      `With the cache mode ${options.cache}, a run changes no pass, so it can't restart or resume one`,
    );
  }
  const notAList = LIST_OPTIONS.find((option) => options[option] !== undefined && !Array.isArray(options[option]));
  if (notAList) throw new TypeError(`${notAList} must be a list, even of one`);
  checkRenderOptions(options, options.spider !== undefined);
}

function checkKeyScope({ keyScope, key, spider, products }: CrawlOptions): void {
  if (keyScope === undefined) return;
  if (!KEY_SCOPES.includes(keyScope)) throw new TypeError(`keyScope is ${KEY_SCOPES.join(" or ")}, not ${keyScope}`);
  const hasKey = (key ?? spider?.key) !== undefined || products;
  if (!hasKey) throw new TypeError("keyScope says what a key is unique in, so give a key");
}

function checkArchive(options: CrawlOptions): void {
  const archive = outputsOf(options).find(isArchive);
  const redacts = hasRedaction([options.pipeline, options.spider?.pipeline].flat());
  if (archive === undefined || !redacts) return;
  throw new TypeError(`${archive} would hold each page as it is, so it doesn't go with --redact or redactContacts()`);
}

/** It throws for options that don't go together. The parts of a crawl check their own. */
export function resolveJob(urls: StartUrls, given: CrawlOptions): Job {
  const options = withDefaults(optionsOfSpider(given?.spider), given ?? {});
  if (options.products) options.compare ??= "items";
  let list = new StartList(urls, options.render);
  if (list.count === 0 && !options.storedPages && options.spider?.start !== undefined) {
    list = new StartList(options.spider.start, options.render);
  }
  const job = { list, options };
  checkJob(job);
  return job;
}

/** A list counts whatever its order. An empty list, `false` and no limit all count as not given. */
function inScopeText(value: unknown): unknown {
  if (Array.isArray(value)) return value.length > 0 ? value.toSorted() : undefined;
  return value === false || value === Infinity ? undefined : value;
}

/** The options that say which pages belong to a crawl, as JSON. Pace, output and policy are no part of it. */
export function scopeOf(options: CrawlOptions): string {
  const { allowHosts, include, exclude, depth, maxPages, maxPagesPerHost, sitemaps, spider, fields } = options;
  // The order of these is part of every stored crawl's name, so new ones go at the end.
  const scope = {
    allowHosts,
    include,
    exclude,
    depth,
    maxPages,
    maxPagesPerHost,
    sitemaps,
    spider: spider !== undefined,
    // Two jobs with other fields are two crawls. Mending a selector keeps the crawl and its history.
    fields: fields && Object.keys(fields),
    noParent: options.noParent,
    types: options.types,
    ignoreNofollow: options.ignoreNofollow,
    render: options.render,
    products: options.products,
  };
  return JSON.stringify(scope, (_name, value) => inScopeText(value));
}

/** The name that was given, or else a hash that must stay the same in every release. */
export function nameOf(list: StartList, options: CrawlOptions): string {
  if (options.name !== undefined) return checkName(options.name);
  return hash("sha256", list.hash + scopeOf(options)).slice(0, 12);
}
