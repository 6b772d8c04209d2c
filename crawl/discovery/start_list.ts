/** A crawl's start URLs, which may be a million: read more than once, and never all parsed at the same time. */
import { createHash } from "node:crypto";
import { givenUrl, LONGEST_URL } from "./url_key.ts";

/** One URL, or any number. */
export type StartUrls = string | URL | Iterable<string | URL>;

/** Up to this many are one list whatever their order and spelling. Longer lists are taken as written. */
const SHORT_LIST = 1000;
const GROUPED_AT_ONCE = 50_000;

function* batches<T>(items: Iterable<T>, size: number): Generator<T[]> {
  let batch: T[] = [];
  for (const item of items) if (batch.push(item) === size) yield [batch, batch = []][0];
  if (batch.length) yield batch;
}

export class StartList {
  readonly urls: Iterable<string | URL>;
  readonly count: number = 0;
  /** Identifies the list. */
  readonly hash: string;
  /** The first URL, and how many more there are. */
  readonly label: string = "";

  constructor(given: StartUrls) {
    // A generator can be read only once.
    this.urls = typeof given === "string" || given instanceof URL ? [given] : "next" in given ? [...given] : given;
    const hash = createHash("sha256");
    for (const batch of batches(this.urls, SHORT_LIST)) {
      const short = !this.count && batch.length < SHORT_LIST;
      hash.update((short ? [...new Set(batch.map((url) => givenUrl(url).href))].sort() : batch).join("\n") + "\n");
      this.label ||= String(batch[0]).slice(0, 200);
      this.count += batch.length;
    }
    if (this.count > 1) this.label += ` and ${this.count - 1} more`;
    this.hash = hash.digest("hex");
  }

  /** Checks every URL, and then gives them host by host, `size` at a time. */
  byHost(size: number): Generator<URL[]> {
    const hosts = new Map<string, string[]>();
    for (const batch of batches(this.urls, GROUPED_AT_ONCE)) {
      const groups = new Map<string, string[]>();
      for (const input of batch) {
        const { host, href } = givenUrl(input);
        if (href.length > LONGEST_URL) {
          throw new RangeError(`A URL of ${host} is longer than ${LONGEST_URL} characters`);
        }
        groups.get(host)?.push(href) ?? groups.set(host, [href]);
      }
      // Joined, they take a third of the memory.
      for (const [host, hrefs] of groups) {
        hosts.get(host)?.push(hrefs.join("\n")) ?? hosts.set(host, [hrefs.join("\n")]);
      }
    }
    const hrefs = hosts.values().flatMap((texts) => texts).flatMap((text) => text.split("\n"));
    return batches(hrefs.map((href) => new URL(href)), size);
  }
}
