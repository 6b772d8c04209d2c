/** A crawl's start URLs, which may be a million: read more than once, and never all parsed at the same time. */
import { createHash } from "node:crypto";
import { type FollowRequest, makeFollow, type StartRequest } from "../extract/follow.ts";
import { requestKey } from "../request.ts";
import { givenUrl, hostOf, LONGEST_URL, routeIn } from "../url_key.ts";

/** One URL, or any number of URLs and requests. */
export type StartUrls = string | URL | Iterable<string | URL | StartRequest>;

type Start = string | URL | StartRequest;

/** A list shorter than this has the same hash whatever its order and spelling. Longer lists are hashed as written. */
const SHORT_LIST = 1000;
const GROUPED_AT_ONCE = 50_000;
const LONGEST_LABEL = 200;
const ORIGIN = /^https?:\/\/[\w.:-]+\//;

function* batches<T>(items: Iterable<T>, size: number): Generator<T[]> {
  let batch: T[] = [];
  for (const item of items) {
    batch.push(item);
    if (batch.length === size) {
      yield batch;
      batch = [];
    }
  }
  if (batch.length) yield batch;
}

/** The URLs in a form that can be read more than once. */
function rereadable(given: StartUrls): Iterable<Start> {
  if (typeof given === "string" || given instanceof URL) return [given];
  if (!(Symbol.iterator in Object(given))) {
    throw new TypeError("Start URLs are one URL, or a list of URLs and requests");
  }
  const isIterator = "next" in given;
  return isIterator ? [...given] : given;
}

function isPlainUrl(start: Start): start is string | URL {
  return typeof start !== "object" || start === null || start instanceof URL;
}

/** A route such as `#/products` makes another page only where the page's scripts are run. */
function startUrlOf(url: string | URL, isRendered: boolean): string {
  return givenUrl(url).href + (isRendered ? routeIn(url) : "");
}

/** Checks a start URL or request, and gives it as a request with its URL in the normal form. `render` is the crawl's. */
export function startRequestOf(start: Start, render = false): FollowRequest {
  if (isPlainUrl(start)) return { url: startUrlOf(start, render) };
  const { url, ...options } = start;
  return makeFollow(startUrlOf(url, options.render ?? render), options);
}

/** What stands for a start in the list's hash. Its data doesn't count, so editing that doesn't make another crawl. */
function identityOf(start: Start, render: boolean): string {
  const request = startRequestOf(start, render);
  const isPlainGet = request.method === undefined && request.callback === undefined && !request.render;
  return isPlainGet ? request.url : requestKey(request);
}

function asWritten(start: Start, render: boolean): string {
  return isPlainUrl(start) ? String(start) : identityOf(start, render);
}

function sortedWithoutRepeats(starts: Start[], render: boolean): string[] {
  return [...new Set(starts.map((start) => identityOf(start, render)))].sort();
}

/** A URL of this length is within the limit even if all of it must be escaped. */
const SURELY_SHORT_URL = Math.floor(LONGEST_URL / 9);

/** The starts on one host, each as one line: a URL, or a request as JSON. */
export class StartsOfHost {
  #lines: string[] = [];
  /** A block is many lines joined into one string, which takes a third of the memory. */
  readonly #blocks: string[] = [];

  /** Whether any start has data, such as the other columns of its row. */
  hasData = false;

  constructor(readonly render: boolean) {}

  add(line: string): void {
    this.#lines.push(line);
  }

  /** Joins the lines so far into a block. */
  pack(): void {
    if (this.#lines.length > 0) this.#blocks.push(this.#lines.join("\n"));
    this.#lines = [];
  }

  inBatches(size: number): Generator<FollowRequest[]> {
    const lines = this.#blocks.values().flatMap((block) => block.split("\n"));
    return batches(
      lines.map((line) => line.startsWith("{") ? JSON.parse(line) : startRequestOf(line, this.render)),
      size,
    );
  }
}

/** Checks starts, and sorts them by host. */
class HostSorter {
  readonly hosts = new Map<string, StartsOfHost>();
  /** By a good URL's text up to its path. No path can make a URL bad, so most URLs of a long list need no parsing yet. */
  readonly #byOrigin = new Map<string, StartsOfHost>();

  constructor(readonly check: (request: FollowRequest) => void, readonly render: boolean) {}

  /** Returns the starts of its host. */
  add(start: Start): StartsOfHost {
    const isShortLine = typeof start === "string" && start.length <= SURELY_SHORT_URL && !start.includes("\n");
    const origin = isShortLine ? ORIGIN.exec(start)?.[0] : undefined;
    const known = origin && this.#byOrigin.get(origin);
    if (known) {
      known.add(start as string);
      return known;
    }
    const starts = this.#parseAndAdd(start);
    if (origin) this.#byOrigin.set(origin, starts);
    return starts;
  }

  #parseAndAdd(start: Start): StartsOfHost {
    const request = startRequestOf(start, this.render);
    const host = hostOf(request.url);
    if (request.url.length > LONGEST_URL) {
      throw new RangeError(`A URL of ${host} is longer than ${LONGEST_URL} characters`);
    }
    this.check(request);
    const starts = this.hosts.get(host) ?? new StartsOfHost(this.render);
    starts.hasData ||= request.data !== undefined;
    this.hosts.set(host, starts);
    starts.add(isPlainUrl(start) ? request.url : JSON.stringify(request));
    return starts;
  }
}

/** The start URLs of one crawl. */
export class StartList {
  readonly urls: Iterable<Start>;
  readonly count: number = 0;
  /** Identifies the list. It goes into a crawl's default name, so it must stay the same in every release. */
  readonly hash: string;
  /** The first URL, and how many more there are. */
  readonly label: string = "";
  #hosts = new Set<string>();

  /** `render`: whether the crawl runs the scripts of all its pages. */
  constructor(given: StartUrls, readonly render = false) {
    this.urls = rereadable(given);
    const hash = createHash("sha256");
    for (const batch of batches(this.urls, SHORT_LIST)) {
      const isWholeShortList = this.count === 0 && batch.length < SHORT_LIST;
      const lines = isWholeShortList
        ? sortedWithoutRepeats(batch, render)
        : batch.map((start) => asWritten(start, render));
      hash.update(lines.join("\n") + "\n");
      this.label ||= String(isPlainUrl(batch[0]) ? batch[0] : batch[0].url).slice(0, LONGEST_LABEL);
      this.count += batch.length;
    }
    if (this.count > 1) this.label += ` and ${this.count - 1} more`;
    this.hash = hash.digest("hex");
  }

  /** Checks every URL, and sorts them by host. */
  byHost(check: (request: FollowRequest) => void = () => {}): Map<string, StartsOfHost> {
    const sorter = new HostSorter(check, this.render);
    for (const batch of batches(this.urls, GROUPED_AT_ONCE)) {
      const touched = new Set(batch.map((start) => sorter.add(start)));
      for (const starts of touched) starts.pack();
    }
    this.#hosts = new Set(sorter.hosts.keys());
    return sorter.hosts;
  }

  /** It is `false` until `byHost` has been called. */
  hasHost(host: string): boolean {
    return this.#hosts.has(host);
  }
}
