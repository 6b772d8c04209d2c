/** Knows a site's name, and takes it out of titles. */
import type { Declarations } from "./declarations.ts";
import { wordsOf } from "./wording.ts";

/** What stands between the parts of a title. It is captured, so that splitting keeps it. */
const SEPARATOR = /( [-–—|·•»«/>~:]{1,2} |: | ?[|｜] ?)/;

/** How much of a title is read. */
const LONGEST_TITLE = 400;

/** Of a site's name at the end of a title. */
const MOST_WORDS = 5;

/** Of the names that a page gives its site. */
const MOST_NAMES = 10;

/** The parts of a title, between its separators. */
export function partsOf(title: string): string[] {
  return title.split(SEPARATOR).filter((_, index) => index % 2 === 0);
}

/** "Steel kettle" for "Steel kettle - Some Shop". What follows a colon is a subtitle, and stays. */
export function withoutShortEnd(title: string): string {
  const pieces = title.split(SEPARATOR);
  const start = pieces.slice(0, -2).join("");
  return endsWithShortPart(pieces) && wordsOf(start).length > 1 ? start : title;
}

function endsWithShortPart(pieces: string[]): boolean {
  return pieces.length > 1 && pieces.at(-2) !== ": " && wordsOf(pieces.at(-1)!).length <= MOST_WORDS;
}

/** The names that a page gives its site, and its host's name. */
export class SiteName {
  readonly #keys: Set<string>;

  constructor(page: Declarations) {
    const host = URL.parse(page.canonicalUrl ?? page.document.URL)?.hostname.replace(/^www\./, "") ?? "";
    const labels = host.split(".").slice(0, -1).filter((label) => !/^(?:com?|org|net|ac|gov|edu)$/.test(label));
    const sites = page.jsonLd.filter((thing) => thing.is(/^website$/)).flatMap((thing) => thing.texts("name"));
    const names = [
      host,
      labels.at(-1) ?? "",
      ...page.metas("og:site_name"),
      ...page.metas("application-name"),
      ...sites,
    ];
    this.#keys = new Set(names.slice(0, MOST_NAMES).map(keyOf).filter((key) => key !== ""));
  }

  /** Whether a text is the site's name. */
  is(text: string): boolean {
    return this.#keys.has(keyOf(text));
  }

  /** "Steel kettle" for "Steel kettle | Acme" and for "Acme: Steel kettle". */
  removeFrom(title: string): string {
    // Parts and separators take turns.
    let pieces = title.slice(0, LONGEST_TITLE).split(SEPARATOR);
    if (pieces.length > 1 && this.is(pieces[0])) pieces = pieces.slice(2);
    const siteAt = pieces.findIndex((_, index) => index > 0 && index % 2 === 0 && this.#beginsAt(pieces, index));
    if (siteAt > 0) pieces = pieces.slice(0, siteAt - 1);
    return pieces.join("").trim();
  }

  /** The site's name may have a separator in it, or be spelt out at more or less length: "Acme Tools UK". */
  #beginsAt(pieces: string[], index: number): boolean {
    if (this.is(pieces[index]) || this.is(pieces.slice(index).join(""))) return true;
    if (index < pieces.length - 1 || !endsWithShortPart(pieces)) return false;
    const key = keyOf(pieces[index]);
    return [...this.#keys].some((name) =>
      Math.min(key.length, name.length) >= 4 && (key.startsWith(name) || name.startsWith(key))
    );
  }
}

/** "The Acme Blog" and `acme` are one name. */
function keyOf(name: string): string {
  return wordsOf(name).filter((word) => word !== "the" && word !== "blog").join("");
}
