/** What counts as a change, and whether a page has changed since the last good pass. These are decisions only, with no I/O. */
import { hash } from "node:crypto";
import type { FetchResult } from "../../mod.ts";
import type { Item } from "../extract/page.ts";
import type { PageState } from "../frontier/records/url.ts";

/** The options that say what counts as a change. */
export interface CompareOptions {
  /** A page's body, the text of its main content, or its items. Default `bytes`. */
  compare?: "bytes" | "text" | "items";
  /** What matches is taken out of the text, or of the items' strings, before they are compared. */
  ignoreText?: string | RegExp | (string | RegExp)[];
}

export type CompareMode = NonNullable<CompareOptions["compare"]>;
export const COMPARE_MODES: CompareMode[] = ["bytes", "text", "items"];

/** What the crawl last knew of a URL. */
export interface LastSight {
  baseline: PageState;
  /** The status of the last answer, if that was an error page. */
  errorStatus?: number;
}

export function contentHash(text: string): string {
  return hash("sha256", text, "base64url").slice(0, 22);
}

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
  constructor({ compare = "bytes", ignoreText = [] }: CompareOptions, readonly redact?: (text: string) => string) {
    if (!COMPARE_MODES.includes(compare)) {
      throw new TypeError(`compare is one of ${COMPARE_MODES.join(", ")}, not ${compare}`);
    }
    this.mode = compare;
    this.#patterns = [ignoreText].flat().map(toPattern);
    if (compare !== "bytes") {
      this.method = contentHash([compare, redact !== undefined, ...this.#patterns].join("\n")).slice(0, 8);
    } else if (this.#patterns.length > 0) {
      throw new TypeError(
        "Text can be ignored only where text or items are compared, and the default is to compare bytes",
      );
    }
  }

  /** The text that is compared, stored and shown in a diff. */
  textToCompare(mainText: string): string {
    const text = this.redact?.(mainText) ?? mainText;
    if (this.#patterns.length === 0) return text;
    // A line that was ignored whole must not count by its line break.
    return this.#withoutIgnored(text).split("\n").filter((line) => line.trim() !== "").join("\n");
  }

  /** The hash of what an item holds. The order of its fields doesn't count. */
  itemHash(content: Item): string {
    const fields = Object.entries(content).sort(([first], [second]) => first < second ? -1 : 1);
    return contentHash(
      JSON.stringify(fields, (_name, value) => typeof value === "string" ? this.#withoutIgnored(value) : value),
    );
  }

  #withoutIgnored(text: string): string {
    return this.#patterns.reduce((rest, pattern) => rest.replace(pattern, ""), text);
  }
}

/** Whether two states of a page differ in content. Where they were not compared in the same way, the bytes decide. */
export function contentDiffers(before: PageState, now: PageState): boolean {
  if (before.status !== now.status) return true;
  const areComparable = before.compared !== undefined && now.compared !== undefined && before.method === now.method;
  return areComparable ? before.compared !== now.compared : before.hash !== now.hash;
}

/** Whether a page that was read counts as changed. With another spider or other data, its items may have. */
export function pageHasChanged(baseline: PageState, now: PageState): boolean {
  return contentDiffers(baseline, now) || now.spider !== baseline.spider || now.data !== baseline.data;
}

/** Whether an answer that is no page, such as a 404, counts as changed. */
export function nonPageHasChanged(result: FetchResult, { baseline, errorStatus }: LastSight): boolean {
  // A failure says nothing about the page, and a stale copy is nothing new.
  if (!result.hasPage || result.outcome === "stale") return false;
  // Error pages often hold the time, so only their status counts.
  if (result.status === 404 || result.status === 410) return result.status !== baseline.status;
  return result.status !== (errorStatus ?? baseline.status);
}
