/** Reads the author and the dates that a page shows near its headline. */
import type { Element } from "../nodes.ts";
import { BY, namesIn } from "./author_names.ts";
import { dateOfData, datesIn } from "./dates.ts";
import type { Declarations } from "./declarations.ts";
import { Passage, type Span } from "./passage.ts";
import { Places } from "./places.ts";
import { anyPhrase, namesOf } from "./wording.ts";

/** What a page shows of who wrote it, and when. */
export interface Byline {
  authors: string[];
  published: string | undefined;
  modified: string | undefined;
}

interface ShownDate {
  iso: string;
  start: number;
  isUpdate: boolean;
  /** Whether a label or its markup says that it is when the text was published. */
  isCalledPublished: boolean;
}

/** In characters of visible text. */
const REACH = {
  /** How much is read on either side of the headline. Some bylines follow the text. */
  before: 150,
  after: 8000,
  /** A name or a date that nothing marks as the text's own counts only this near to the headline. */
  near: 500,
};

const NO_BYLINE: Byline = { authors: [], published: undefined, modified: undefined };

const LONGEST_LINE = 120;

const AUTHOR_NAME = /author|byline|\bautor|auteur|writer|posted-by|user-?name/;
const NOT_AUTHOR_NAME =
  /comment|review|avatar|photo|image|\bbio\b|description|author-(?:title|role|job|position)|authori[tz]/;
const AUTHOR_LINK = /\/(?:authors?|autor(?:en|in)?|auteurs?|contributors?|writers?|staff|by)\/[^/]/;
const BY_LINE = new RegExp(String.raw`(?<=^|[\d|•·,–—-] ?|\b[ap]m |Uhr )(?:${BY})\s?(?=\S)`, "gimu");

const UPDATED = anyPhrase(
  `updated?|modified|edited|revised|reviewed|aktualisiert|geändert|stand|mis à jour|modifié|actualizado
    |aggiornato`,
);
const PUBLISHED = anyPhrase(
  `published|posted|veröffentlicht|publiziert|geschrieben|erstellt|publié|publicado|pubblicato`,
);
const OTHER_EVENT = anyPhrase(
  `join(?:ed| date)|registered|since|until|through|expires|ends|deadline|version|born|registriert|seit|bis`,
);
const PUBLISHED_NAME = /publish|pubdate|posted|(?:entry|post|article)-(?:meta-)?(?:date|time)/;

/** Reads the byline of the text that `heading` begins. */
export function readByline(page: Declarations, heading: Element, language: string | undefined): Byline {
  return bylineOf(new BylineReader(page, heading, "heading", language));
}

/** For a page with no heading. A date at its top may be that of anything, so it counts only with an author. */
export function readBylineAtTop(page: Declarations, language: string | undefined): Byline {
  const content = page.document.querySelector("main") ?? page.document.body;
  if (!content) return NO_BYLINE;
  const byline = bylineOf(new BylineReader(page, content, "content", language));
  return byline.authors.length > 0 ? byline : NO_BYLINE;
}

function bylineOf(reader: BylineReader): Byline {
  const dates = reader.dates();
  return {
    authors: reader.authors(),
    published: dates.find(({ isUpdate }) => !isUpdate)?.iso,
    modified: dates.find(({ isUpdate }) => isUpdate)?.iso,
  };
}

class BylineReader {
  readonly #passage: Passage;
  readonly #places: Places;
  readonly #heading: Span;
  readonly #language: string | undefined;

  /** The text begins with `first`, which is either its heading or all of its content. */
  constructor(page: Declarations, first: Element, kind: "heading" | "content", language: string | undefined) {
    this.#passage = Passage.around(first, REACH);
    this.#places = new Places(page, first);
    const { start, end } = this.#passage.spanOf(first) ?? { start: 0, end: 0 };
    this.#heading = { start, end: kind === "heading" ? end : start };
    this.#language = language;
  }

  #isNear(position: number): boolean {
    return position <= this.#heading.end + REACH.near;
  }

  #isOwn(element: Element): boolean {
    return this.#places.of(element) === "own";
  }

  #isInHeading(position: number): boolean {
    return position >= this.#heading.start && position < this.#heading.end;
  }

  authors(): string[] {
    const marked = this.#markedAuthors();
    if (marked && this.#isNear(marked.start)) return marked.names;
    return this.#namesAfterBy() ?? marked?.names ?? [];
  }

  /** The names in the first element that is marked as an author's. Of nested ones, the inner is the more exact. */
  #markedAuthors(): { names: string[]; start: number } | undefined {
    const passage = this.#passage;
    let best: { names: string[]; start: number; end: number } | undefined;
    for (const element of passage.elements()) {
      const span = passage.spanOf(element)!;
      if (best && span.start >= best.end) break;
      if (span.end - span.start > LONGEST_LINE || !isAuthorElement(element) || !this.#isOwn(element)) continue;
      const names = namesIn(passage.textOf(element));
      if (names.length > 0 && names.length >= (best?.names.length ?? 0)) best = { names, ...span };
    }
    return best;
  }

  #namesAfterBy(): string[] | undefined {
    const { text } = this.#passage;
    for (const match of text.slice(0, this.#heading.end + REACH.near).matchAll(BY_LINE)) {
      if (this.#isInHeading(match.index) || !this.#isOwn(this.#passage.elementAt(match.index))) continue;
      const from = match.index + match[0].length;
      const names = namesIn(text.slice(from, from + LONGEST_LINE));
      // "By using this site" and "von der Stadt" name nobody.
      if (names.length > 0 && names.every((name) => /^\p{Lu}(?:.* \p{Lu})?\S*$/u.test(name))) return names;
    }
    return undefined;
  }

  /** The dates near the headline, and those further on that are called the date of publication. */
  dates(): ShownDate[] {
    const all = [...this.#timeElements(), ...this.#writtenDates()].filter(({ start }) => !this.#isInHeading(start));
    const own = all.filter((date) => date.isCalledPublished || this.#isNear(date.start));
    return own.sort((first, second) => first.start - second.start);
  }

  #timeElements(): ShownDate[] {
    return [...this.#passage.elements()].flatMap((element) => {
      const isDated = element.localName === "time" || element.localName === "relative-time";
      const iso = isDated ? dateOfData(element.getAttribute("datetime") ?? undefined, this.#language) : undefined;
      if (!iso || !this.#isOwn(element)) return [];
      return this.#describe(iso, this.#passage.spanOf(element)!.start, element);
    });
  }

  #writtenDates(): ShownDate[] {
    const { text } = this.#passage;
    return datesIn(text, this.#language).flatMap(({ iso, start, end }) => {
      const element = this.#passage.elementAt(start);
      const before = text.slice(Math.max(0, start - LONGEST_LINE), start).split("\n").at(-1)!;
      const after = text.slice(end, end + LONGEST_LINE).split("\n")[0];
      const isInSentence = before.length + after.length >= LONGEST_LINE;
      return isInSentence || !this.#isOwn(element) ? [] : this.#describe(iso, start, element);
    });
  }

  /** The date with what its label and its markup say of it. A date of some other event gives none. */
  #describe(iso: string, start: number, element: Element): ShownDate[] {
    const label = this.#passage.text.slice(Math.max(0, start - 22), start).replace(/^[^]*\d/, "");
    if (OTHER_EVENT.test(label)) return [];
    const names = `${namesOf(element)} ${namesOf(element.parentElement ?? element)}`;
    const isMarkedUpdate = /updated|modified/.test(namesOf(element)) && !/publish/.test(namesOf(element));
    const isUpdate = UPDATED.test(label) || isMarkedUpdate;
    const isCalledPublished = PUBLISHED.test(label) || PUBLISHED_NAME.test(names);
    return [{ iso, start, isUpdate, isCalledPublished }];
  }
}

function isAuthorElement(element: Element): boolean {
  if (element.localName === "a") {
    if (/\bauthor\b/.test(element.getAttribute("rel") ?? "")) return true;
    if (AUTHOR_LINK.test(element.getAttribute("href") ?? "")) return true;
  }
  const names = namesOf(element);
  return AUTHOR_NAME.test(names) && !NOT_AUTHOR_NAME.test(names);
}
