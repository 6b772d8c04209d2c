/** A crawl's start URLs, which may be a million: read more than once, and never all parsed at the same time. */
import { createHash } from "node:crypto";
import { givenUrl, LONGEST_URL } from "./url_key.ts";

/** One URL, or any number. */
export type StartUrls = string | URL | Iterable<string | URL>;

/** A list shorter than this has the same hash whatever its order and spelling. Longer lists are hashed as written. */
const SHORT_LIST = 1000;
const GROUPED_AT_ONCE = 50_000;
const LONGEST_LABEL = 200;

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
function rereadable(given: StartUrls): Iterable<string | URL> {
  if (typeof given === "string" || given instanceof URL) return [given];
  const isIterator = "next" in given;
  return isIterator ? [...given] : given;
}

function sortedWithoutRepeats(urls: (string | URL)[]): string[] {
  const hrefs = new Set(urls.map((url) => givenUrl(url).href));
  return [...hrefs].sort();
}

function append(lists: Map<string, string[]>, key: string, value: string): void {
  const list = lists.get(key);
  if (list) list.push(value);
  else lists.set(key, [value]);
}

/** Checks the URLs, and lists them by host. */
function groupByHost(urls: (string | URL)[]): Map<string, string[]> {
  const groups = new Map<string, string[]>();
  for (const url of urls) {
    const { host, href } = givenUrl(url);
    if (href.length > LONGEST_URL) throw new RangeError(`A URL of ${host} is longer than ${LONGEST_URL} characters`);
    append(groups, host, href);
  }
  return groups;
}

/** The start URLs of one crawl. */
export class StartList {
  readonly urls: Iterable<string | URL>;
  readonly count: number = 0;
  /** Identifies the list. It goes into a crawl's default name, so it must stay the same in every release. */
  readonly hash: string;
  /** The first URL, and how many more there are. */
  readonly label: string = "";

  constructor(given: StartUrls) {
    this.urls = rereadable(given);
    const hash = createHash("sha256");
    for (const batch of batches(this.urls, SHORT_LIST)) {
      const isWholeShortList = this.count === 0 && batch.length < SHORT_LIST;
      const lines = isWholeShortList ? sortedWithoutRepeats(batch) : batch;
      hash.update(lines.join("\n") + "\n");
      this.label ||= String(batch[0]).slice(0, LONGEST_LABEL);
      this.count += batch.length;
    }
    if (this.count > 1) this.label += ` and ${this.count - 1} more`;
    this.hash = hash.digest("hex");
  }

  /** Checks every URL first, so that a bad one queues nothing. Then gives them host by host, `size` at a time. */
  byHost(size: number): Generator<URL[]> {
    // A block is many URLs joined into one string, which takes a third of the memory.
    const blocksByHost = new Map<string, string[]>();
    for (const batch of batches(this.urls, GROUPED_AT_ONCE)) {
      for (const [host, hrefs] of groupByHost(batch)) append(blocksByHost, host, hrefs.join("\n"));
    }
    const urls = blocksByHost.values()
      .flatMap((blocks) => blocks)
      .flatMap((block) => block.split("\n"))
      .map((href) => new URL(href));
    return batches(urls, size);
  }
}
