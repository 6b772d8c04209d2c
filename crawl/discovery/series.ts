/**
 * Ends a series such as `?page=N` that goes on for ever and only repeats its last page. Each link to a later page
 * carries what that page is to be compared with, so the count survives a crash. These are decisions only.
 */
import type { Pager, SeriesState } from "./link_notes.ts";
import { digestOf, type PageContent, TIME_OF_DAY } from "./page_content.ts";
import { nameOf, parametersOf, valueOf, withoutQuery } from "./query.ts";

/** How a page differs from the one that linked to it. `echo`: only in its page number, a time or a request id. */
type Difference = "none" | "echo" | "real" | "unknown";

/** A link from one number of a series to another. */
interface Step {
  name: string;
  from: number;
  to: number;
}

/** A series in which only the number has ever differed, as in "Item 17", may be real. So it must have changed before. */
const CHANGES_BEFORE_ECHOES_COUNT = 2;
/** A pager shows the numbers of at most so many pages on each side. */
const WIDEST_PAGER = 10;
const NUMBER = /^\d{1,15}$/;
/** Ids are no page numbers: a long run of them may be deleted, with real ones after it. */
const ID_NAME = /id$/i;
const REQUEST_NOISE = /\b(request|req|trace|ray)[ _-]?id\b\W{0,4}[\w-]+|\b\d+(\.\d+)? ?(ms|seconds)\b/gi;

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
  const withoutNumbers = text.replace(TIME_OF_DAY, "").replace(REQUEST_NOISE, "").replace(/\d+/g, (digits) => {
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
   * `linksSeen` has the digests of the links on the series' other pages. This page's is added to it.
   */
  constructor(readonly content: PageContent, readonly before: SeriesState | undefined, linksSeen: Set<string>) {
    const own = content.standardUrl(content.page.url);
    this.#links = content.linksDigest();
    this.#steps = content.queryLinks.flatMap((link) => stepBetween(own, content.standardUrl(link)) ?? []);
    this.#difference = this.#compare();
    this.#history = this.#nextHistory();
    if (linksSeen.size <= CHANGES_BEFORE_ECHOES_COUNT) linksSeen.add(this.#links);
    this.#history.changes = Math.max(this.#history.changes, linksSeen.size - 1);
  }

  /** Whether the page repeats the one that linked to it. */
  get isRepeat(): boolean {
    return this.#history.repeats > 0;
  }

  /** What the link that makes this step is to carry. */
  stateAfter({ name, from, to }: Step): SeriesState {
    const gaps = this.#steps.filter((step) => step.name === name).map((step) => step.to - from);
    // `?offset=20` to `?offset=40` is one page on, and a pager's link to the page after next is two.
    const pageSize = gaps.reduce((least, gap) => gap > 0 ? Math.min(least, gap) : least, to - from);
    const state = { ...this.#history, links: this.#links, repeats: this.#history.repeats + (to - from) / pageSize };
    if (this.before?.links !== this.#links) return state;

    const pagerGaps = gaps.map(Math.abs).filter((gap) => gap <= WIDEST_PAGER * pageSize);
    const reach = pagerGaps.reduce((most, gap) => Math.max(most, gap), pageSize);
    const pager = { lowest: from - reach, highest: to + reach, pageSize };
    const { text } = this.content;
    return { ...state, text: { exact: digestOf(text), loose: looseDigest(text, pager), pager } };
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

  /** Such a page says nothing about where its series ends. A script may fill it. */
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
