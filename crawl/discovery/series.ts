/**
 * Ends a series such as `?page=N` that goes on for ever and only repeats its last page. Each link to a later page
 * carries what that page is to be compared with, so the count survives a crash. These are decisions only.
 */
import type { Pager, SeriesState } from "../link_notes.ts";
import { digestOf, type PageContent, TIME_OF_DAY, withoutNoise } from "./page_content.ts";
import { nameOf, parametersOf, valueOf, withoutQuery } from "./query.ts";

/** For one series, by the digest of a page's links: the lowest number that has had them. */
export type LinksSeen = Map<string, number>;

/** How a page differs from the one that linked to it. `echo`: only in its page number, a time or a request id. */
type Difference = "none" | "echo" | "real" | "unknown";

/** A link from one number of a series to another. */
interface Step {
  /** The parameter that holds the number. */
  name: string;
  from: number;
  to: number;
}

/**
 * An echo counts as a repeat only after this many real changes. A series whose pages have only ever differed in their
 * number, as in "Item 17", may be real.
 */
const CHANGES_BEFORE_ECHOES_COUNT = 2;
/** A pager shows the numbers of at most so many pages on each side. */
const WIDEST_PAGER = 10;
const MOST_DIGESTS_OF_SERIES = 100;
const NUMBER = /^\d{1,15}$/;
/** Ids are no page numbers: a long run of them may be deleted, with real ones after it. */
const ID_NAME = /id$/i;

/** The step, if the URLs differ only in the number of one parameter. The first page may lack that parameter. */
export function stepBetween(from: string, to: string): Step | undefined {
  if (withoutQuery(from) !== withoutQuery(to)) return undefined;
  const before = parametersOf(from);
  const after = parametersOf(to);
  const added = after.filter((parameter) => !before.includes(parameter));
  const removed = before.filter((parameter) => !after.includes(parameter));
  if (added.length !== 1 || removed.length > 1) return undefined;
  const name = nameOf(added[0]);
  const [old = `${name}=0`] = removed;
  if (nameOf(old) !== name || ID_NAME.test(name)) return undefined;
  if (!NUMBER.test(valueOf(old)) || !NUMBER.test(valueOf(added[0]))) return undefined;
  return { name, from: Number(valueOf(old)), to: Number(valueOf(added[0])) };
}

function isOfPager(number: number, { lowest, highest, pageSize }: Pager): boolean {
  if (number >= lowest && number <= highest) return true;
  return pageSize > 1 && number >= lowest / pageSize && number <= highest / pageSize + 1;
}

function looseDigest(text: string, pager: Pager): string {
  const withoutNumbers = withoutNoise(text.replace(TIME_OF_DAY, "")).replace(/\d+/g, (digits) => {
    return isOfPager(Number(digits), pager) ? "" : digits;
  });
  return digestOf(withoutNumbers.replace(/\s+/g, " "));
}

/** One page that links to later pages of a series. */
export class SeriesPage {
  readonly #links: string;
  readonly #steps: Step[];
  readonly #difference: Difference;
  readonly #history: Omit<SeriesState, "links" | "text">;

  /**
   * `before` is what the link to this page carried. A pager that links several pages ahead skips changes, so
   * `linksSeen` has what the series' other pages showed. This page is added to it.
   */
  constructor(readonly content: PageContent, readonly before: SeriesState | undefined, readonly linksSeen: LinksSeen) {
    const own = content.standardUrl(content.page.url);
    this.#links = content.linksDigest();
    this.#steps = content.queryLinks.flatMap((link) => stepBetween(own, content.standardUrl(link)) ?? []);
    this.#difference = this.#compare();
    this.#history = this.#nextHistory();
    if (linksSeen.size > MOST_DIGESTS_OF_SERIES) linksSeen.clear();
    // The page's number is not known until `pastEnd` is given a step.
    if (!linksSeen.has(this.#links)) linksSeen.set(this.#links, Infinity);
    this.#history.changes = Math.max(this.#history.changes, linksSeen.size - 1);
  }

  /**
   * Whether the step leads past `limit` repeats. Where a pager links several pages ahead, the count depends on which
   * page was read first, and so differs a little from pass to pass. A step within that margin is `"barely"` past.
   * It also records the page's number in `linksSeen`.
   */
  pastEnd(step: Step, limit: number): "no" | "barely" | "yes" {
    const firstWithLinks = Math.min(step.from, this.linksSeen.get(this.#links) ?? Infinity);
    this.linksSeen.set(this.#links, firstWithLinks);
    const { pageSize, reach } = this.#pagerOf(step);
    const excess = this.#history.repeats + (step.to - step.from) / pageSize - limit;
    if (this.#history.repeats === 0 || excess <= 0) return "no";
    const linksOnlyToNeighbours = reach === pageSize;
    if (linksOnlyToNeighbours) return "yes";
    const margin = 2 * reach / pageSize;
    // Where the links last changed is the same in every pass, so wait until the count is past the limit in any order.
    if ((step.to - firstWithLinks) / pageSize < limit + margin) return "no";
    return excess > margin ? "yes" : "barely";
  }

  /** What the link that makes this step is to carry. */
  stateAfter(step: Step): SeriesState {
    const { from, to } = step;
    const { pageSize, reach } = this.#pagerOf(step);
    const state = { ...this.#history, links: this.#links, repeats: this.#history.repeats + (to - from) / pageSize };
    if (this.before?.links !== this.#links) return state;

    const pager = { lowest: from - reach, highest: to + reach, pageSize };
    const { text } = this.content;
    return { ...state, text: { exact: digestOf(text), loose: looseDigest(text, pager), pager } };
  }

  /** By how much the number grows from one page to the next, and how far from its own this page's pager reaches. */
  #pagerOf({ name, from, to }: Step): { pageSize: number; reach: number } {
    const gaps = this.#steps.filter((step) => step.name === name).map((step) => step.to - from);
    // `?offset=20` to `?offset=40` is one page on, and a pager's link to the page after next is two.
    const pageSize = gaps.reduce((least, gap) => gap > 0 ? Math.min(least, gap) : least, to - from);
    const pagerGaps = gaps.map(Math.abs).filter((gap) => gap <= WIDEST_PAGER * pageSize);
    return { pageSize, reach: pagerGaps.reduce((most, gap) => Math.max(most, gap), pageSize) };
  }

  #compare(): Difference {
    const { before, content } = this;
    if (!before) return "unknown";
    if (before.links !== this.#links) return "real";
    if (!before.text) return "unknown";
    const { exact, loose, pager } = before.text;
    if (digestOf(content.text) === exact) return "none";
    return looseDigest(content.text, pager) === loose ? "echo" : "real";
  }

  /** A page that shows only its pager says nothing about where its series ends. A script may fill it. */
  #showsOnlyPager(): boolean {
    const { page, hrefs } = this.content;
    if (!page.isHtml || hrefs.length > this.#steps.length) return false;
    return page.plainText.replace(/\s/g, "") === page.getAll("a").join("").replace(/\s/g, "");
  }

  #nextHistory(): Omit<SeriesState, "links" | "text"> {
    if (!this.before) return { repeats: 0, changes: 0 };
    const { repeats, changes, wasEcho, echoIsContent } = this.before;
    switch (this.#difference) {
      case "none": {
        const isRepeat = changes >= CHANGES_BEFORE_ECHOES_COUNT || !this.#showsOnlyPager();
        return { repeats: isRepeat ? repeats : 0, changes, wasEcho, echoIsContent };
      }
      case "echo": {
        const isRepeat = changes >= CHANGES_BEFORE_ECHOES_COUNT && !echoIsContent;
        return { repeats: isRepeat ? repeats : 0, changes, wasEcho: true, echoIsContent };
      }
      case "real":
        return { repeats: 0, changes: changes + 1, echoIsContent: echoIsContent || wasEcho };
      case "unknown":
        // A first page nearly always differs from the second, if only by having no link back.
        return { repeats: 0, changes: Math.max(changes, 1), echoIsContent };
    }
  }
}
