/** What counts as a change, and whether a page or an item has changed. This is the only place that decides it. No I/O. */
import { type ContentOptions, contentOptionsOf } from "../extract/content.ts";
import type { Item } from "../extract/page.ts";
import { shortHash } from "../../common/short_hash.ts";
import { isLive, type ItemBelief, liveReadingOf, type PageBelief } from "./belief.ts";
import { canonicalJson, type ItemDigest } from "./digests.ts";
import { isMissing, type Reader, type Reading } from "./visit.ts";

/** The options that say what counts as a change. */
export interface CompareOptions {
  /** A page's body, what it says, or its items. Default `bytes`, and `items` with `products`. */
  compare?: "bytes" | "text" | "items";
  /** What matches is taken out of the text, or of the items' strings, before they are compared. */
  ignoreText?: string | RegExp | (string | RegExp)[];
  /** What an item's key is unique in. With `host`, two shops may both sell `SKU-1`. Default `host`. */
  keyScope?: "host" | "crawl";
}

export type CompareMode = NonNullable<CompareOptions["compare"]>;
export const COMPARE_MODES: CompareMode[] = ["bytes", "text", "items"];
export const KEY_SCOPES = ["host", "crawl"] as const;

/** Raise it when a release makes other text or fields of the same page. What only that changes is then not reported. */
export const READING_VERSION = 1;

/** In a string, `^` and `$` match at each line, and `.` matches within one. */
function toPattern(given: string | RegExp): RegExp {
  if (given instanceof RegExp) return new RegExp(given, given.flags.replace(/[gy]/g, "") + "g");
  try {
    return new RegExp(given, "gm");
  } catch (error) {
    throw new TypeError(`The text to ignore is given as a regular expression. ${(error as Error).message}`);
  }
}

/** One crawl's way of comparing. */
export class Comparison {
  readonly mode: CompareMode;
  /** Stands for all the settings. Hashes that were made by another method can't be compared. Absent for `bytes`. */
  readonly method?: string;
  readonly #patterns: RegExp[];

  /** It throws if an option is not valid. `redact` is applied to text, which doesn't pass through the pipeline. */
  constructor(options: CompareOptions & ContentOptions, readonly redact?: (text: string) => string) {
    const { compare = "bytes", ignoreText = [] } = options;
    if (!COMPARE_MODES.includes(compare)) {
      throw new TypeError(`compare is one of ${COMPARE_MODES.join(", ")}, not ${compare}`);
    }
    this.mode = compare;
    this.#patterns = [ignoreText].flat().map(toPattern);
    if (compare !== "bytes") {
      const written = compare === "text" ? Object.keys(contentOptionsOf(options)) : [];
      this.method = shortHash([compare, redact !== undefined, ...this.#patterns, ...written].join("\n"), 8);
    } else if (this.#patterns.length > 0) {
      throw new TypeError(
        "Text can be ignored only where text or items are compared, and the default is to compare bytes",
      );
    }
  }

  /** The text that is compared, stored and shown in a diff. */
  textToCompare(wholeText: string): string {
    const text = this.redact?.(wholeText) ?? wholeText;
    if (this.#patterns.length === 0) return text;
    // A line that was ignored whole must not count by its line break.
    return this.#withoutIgnored(text).split("\n").filter((line) => line.trim() !== "").join("\n");
  }

  ignoresAnyOf(text: string): boolean {
    return this.#patterns.some((pattern) => text.search(pattern) >= 0);
  }

  /** Whether a believed reading was made with other settings or by another release, so that its hash is of no use. */
  readsOtherwise({ method, version }: Reading): boolean {
    return this.mode !== "bytes" && (method !== this.method || version !== READING_VERSION);
  }

  /** The `hash` of an item's digest. */
  itemHash(content: Item): string | undefined {
    if (this.mode !== "items" || this.#patterns.length === 0) return undefined;
    const json = JSON.stringify(content, (_name, value) => {
      return typeof value === "string" ? this.#withoutIgnored(value) : value;
    });
    return shortHash(canonicalJson(JSON.parse(json)), 11);
  }

  #withoutIgnored(text: string): string {
    return this.#patterns.reduce((rest, pattern) => rest.replace(pattern, ""), text);
  }
}

function isReadAlike(before: Reading, now: Reading): boolean {
  return before.method === now.method && before.version === now.version;
}

/** The request's data counts as a part of the spider, since items are made of it too. */
export function hasOtherSpider(before: Reader, now: Reader): boolean {
  return before.spider !== now.spider || before.data !== now.data;
}

/** Whether the `opt_out` of a page's rows has changed. An earlier release did not record it. */
export function hasOtherOptOuts(before: Reading | undefined, now: Reading): boolean {
  return before !== undefined && before.version === now.version && before.optOuts !== now.optOuts;
}

function hasSameBody(before: Reading, now: Reading): boolean {
  return before.hash === now.hash || !isReadAlike(before, now) && now.readsAsBefore === true;
}

/** Whether two readings of a page differ in content. Where they were not made in the same way, the bodies decide. */
export function contentDiffers(before: Reading, now: Reading): boolean {
  if (before.status !== now.status) return true;
  const areComparable = before.compared !== undefined && now.compared !== undefined && isReadAlike(before, now);
  return areComparable ? before.compared !== now.compared : !hasSameBody(before, now);
}

/** The `changed` of a page that was read. With another spider or other data, its items may have changed. */
export function pageHasChanged(belief: PageBelief | undefined, now: Reading): boolean {
  const before = liveReadingOf(belief);
  return !before || contentDiffers(before, now) || hasOtherSpider(before, now) || hasOtherOptOuts(before, now);
}

/** The `changed` of an answer that is no page, such as a 404. Error pages often hold the time, so only the status counts. */
export function errorHasChanged(belief: PageBelief | undefined, { status, outcome }: Reading): boolean {
  // A failure says nothing about the page, and a stale copy is nothing new.
  if (outcome === "failed" || outcome === "stale") return false;
  const statusBefore = (belief?.removal ?? belief?.reading)?.status;
  return status !== (isMissing(status) ? statusBefore : belief?.errorStatus ?? statusBefore);
}

/** The two readings of the page that gives an item. */
export interface ItemSource {
  before?: Reading;
  now: Reading;
}

/** Whether an item is new, or differs from what was believed under its key. */
export function itemHasChanged(
  belief: ItemBelief | undefined,
  digest: ItemDigest,
  { before, now }: ItemSource,
): boolean {
  if (hasOtherOptOuts(before, now)) return true;
  const isSamePage = before !== undefined && hasSameBody(before, now) && !hasOtherSpider(before, now);
  // The site gives what it gave before, and only our way of reading it has changed.
  if (isSamePage && (!isReadAlike(before, now) || before.keying !== now.keying)) return false;
  if (!belief || !isLive(belief)) return true;
  if (belief.fields === undefined) return !isSamePage;
  if (belief.fields === digest.fields) return false;
  return digest.hash === undefined || belief.hash !== digest.hash;
}
