/** The pages that a crawl knows, as requests that can be made again without following links to them. */
import type { PassStore } from "../frontier/pass_store.ts";
import type { Candidate } from "../frontier/queue.ts";
import { listUrlRecords } from "../frontier/records/url.ts";
import { isLive, type PageBelief } from "./belief.ts";
import type { History } from "./history.ts";
import { byUrgency, type Urgency, urgencyOf } from "./revisit.ts";

/** A known page, and how much a visit to it is worth. */
export interface RankedPage {
  host: string;
  url: string;
  belief: PageBelief;
  urgency: Urgency;
}

/** The request that gave the page. */
export function candidateOf(
  host: string,
  { key, url = key, route }: Pick<PageBelief, "key" | "url" | "route">,
): Candidate {
  return { ...route.request, host, url, key, depth: route.depth ?? 0, parent: route.from, priority: 0 };
}

/** A page that opts out is visited too, for its links, and since it may stop opting out. */
export function isKnownPage(belief: PageBelief): boolean {
  return isLive(belief) && (belief.kind === "page" || belief.kind === "withheld" && belief.history !== undefined);
}

/** The pages that are believed to be there, each with its urgency. */
export async function* listKnownPages({ state, name }: PassStore, history: History): AsyncGenerator<RankedPage> {
  const now = Date.now();
  const sitemapDates = new Map<string, number>();
  for await (const { key, record: { lastModified } } of listUrlRecords(state, name)) {
    if (lastModified !== undefined) sitemapDates.set(key, lastModified);
  }
  for (const host of history.ledgers.keys()) {
    for (const belief of (await history.pagesOf(host)).values().filter(isKnownPage)) {
      const urgency = urgencyOf(belief.history, sitemapDates.get(belief.key), now);
      yield { host, url: belief.url ?? belief.key, belief, urgency };
    }
  }
}

/** Keeps the most urgent of the pages that it is given, in memory that depends only on how many are wanted. */
export class MostUrgent {
  readonly #pages: RankedPage[] = [];

  constructor(readonly count: number) {}

  add(page: RankedPage): void {
    this.#pages.push(page);
    if (this.#pages.length >= 2 * this.count + 1000) this.take();
  }

  /** The most urgent first. */
  take(): RankedPage[] {
    this.#pages.sort((first, second) => byUrgency(first.urgency, second.urgency));
    this.#pages.length = Math.min(this.#pages.length, this.count);
    return this.#pages;
  }
}
