/** What a page says about itself: its headline, author, dates and language. */
import { DAY_MS } from "../../common/time.ts";
import type { Document } from "../nodes.ts";
import { namesIn } from "./author_names.ts";
import { type Byline, readByline, readBylineAtTop } from "./byline.ts";
import { dateInUrl, dateOfData } from "./dates.ts";
import { Declarations } from "./declarations.ts";
import { findHeadline } from "./headline.ts";
import type { Thing } from "./schema.ts";
import { SiteName } from "./site_name.ts";

/** Facts about a page. What the page doesn't say is undefined. */
export interface PageMetadata {
  /** What the page is called, without the site's name. */
  headline: string | undefined;
  /** Who wrote it, with `; ` between names. */
  author: string | undefined;
  /** When it was first published, in ISO 8601: a date, with a time if the page gives one. */
  published: string | undefined;
  /** When it was last changed, in the same form. */
  modified: string | undefined;
  /** The language that it declares, as a tag such as `en` or `de-CH`. */
  language: string | undefined;
  /** Its own summary. */
  description: string | undefined;
  /** The address that it names as its own. */
  canonicalUrl: string | undefined;
}

/** The types of a text that somebody wrote and published. */
const WORK_TYPE = /(?:article|posting|report|recipe|howto|question|episode|^review|^creativework|^blog)$/;
const PAGE_TYPE = /page$/;

const AUTHOR_METAS = [
  "citation_author",
  "author",
  "article:author",
  "dc.creator",
  "dcterms.creator",
  "parsely-author",
  "sailthru.author",
  "byl",
];

const PUBLISHED_METAS = [
  "article:published_time",
  "og:article:published_time",
  "og:published_time",
  "article:published",
  "citation_publication_date",
  "citation_date",
  "parsely-pub-date",
  "sailthru.date",
  "pubdate",
  "publishdate",
  "publish-date",
  "publish_date",
  "dc.date.issued",
  "dcterms.issued",
  "dcterms.created",
  "dc.date.created",
  "dc.date",
  "dcterms.date",
  "date",
];

const MODIFIED_METAS = [
  "article:modified_time",
  "og:updated_time",
  "dcterms.modified",
  "dc.date.modified",
  "last-modified",
];

/**
 * A page's headline, author, dates, language, description and canonical URL, from its markup and its visible byline.
 *
 * ```ts
 * import { pageMetadata, parseHtml } from "@doorstep/fetch/html";
 *
 * const source = `<title>On tea | Acme</title><h1>On tea</h1><p>By Ada Lovelace, 4 March 2024</p>`;
 * const { headline, author, published } = pageMetadata(parseHtml(source));
 * console.log(headline, author, published); // On tea Ada Lovelace 2024-03-04
 * ```
 */
export function pageMetadata(document: Document): PageMetadata {
  const page = new Declarations(document);
  const microdata = page.microdataWith(WORK_TYPE);
  const works = [...ownWorks(page.jsonLd, page), ...ownWorks(microdata, page)];
  const webPages = [...page.jsonLd, ...microdata].filter((thing) => thing.is(PAGE_TYPE));
  const language = languageOf(page, [...works, ...webPages]);
  const headline = findHeadline(page, firstText(works, "headline"));
  const byline = headline.element ? readByline(page, headline.element, language) : readBylineAtTop(page, language);
  const firstDate = (...written: (string | undefined)[]): string | undefined =>
    written.map((text) => dateOfData(text, language)).find((date) => date !== undefined);

  const declared = firstDate(
    firstText(works, "datePublished"),
    page.meta(...PUBLISHED_METAS),
    firstText(works, "dateCreated"),
  );
  const shown = byline.published ?? dateInUrl(page.canonicalUrl ?? document.URL);
  // Content management systems give every page a date of creation, a shop's front page too.
  const isText = works.length > 0 || byline.authors.length > 0 || byline.modified !== undefined;
  const ofWebPage = isText ? firstDate(firstText(webPages, "datePublished")) : undefined;
  return {
    headline: headline.text,
    author: authorsOf(page, works, byline).join("; ") || undefined,
    published: declared ? inOwnTimeZone(declared, shown) : shown ?? ofWebPage,
    modified: firstDate(firstText([...works, ...webPages], "dateModified"), page.meta(...MODIFIED_METAS)) ??
      byline.modified,
    language,
    description: page.meta("description", "og:description", "twitter:description") ?? firstText(works, "description"),
    canonicalUrl: page.canonicalUrl,
  };
}

/** Markup often has the time in UTC, where it may be the next day. Then the day that readers see is the right one. */
function inOwnTimeZone(declared: string, shown: string | undefined): string {
  const dayOf = (date: string): number => Date.parse(date.slice(0, 10)) / DAY_MS;
  return shown !== undefined && Math.abs(dayOf(declared) - dayOf(shown)) === 1 ? shown : declared;
}

/** A blog's front page describes many texts, and is none of them. */
function ownWorks(things: Thing[], page: Declarations): Thing[] {
  const works = things.filter((thing) => thing.is(WORK_TYPE));
  const headlines = new Set(works.flatMap((work) => work.text("headline") ?? []));
  return headlines.size <= 2 ? works : works.filter((work) => page.isOwnUrl(work.text("url", "mainEntityOfPage")));
}

function firstText(things: Thing[], property: string): string | undefined {
  return things.map((thing) => thing.text(property)).find((text) => text !== undefined);
}

function authorsOf(page: Declarations, works: Thing[], byline: Byline): string[] {
  const site = new SiteName(page);
  const inMarkup = works.map((work) => work.texts("author").flatMap(namesIn));
  // Themes put the site's name in this tag on every page.
  const inMetas = page.metas(...AUTHOR_METAS).flatMap(namesIn).filter((name) => !site.is(name));
  const candidates = [...inMarkup, inMetas, byline.authors];
  return [...new Set(candidates.find((names) => names.length > 0))];
}

function languageOf(page: Declarations, things: Thing[]): string | undefined {
  const root = page.document.documentElement;
  const declared = [
    root.getAttribute("lang"),
    root.getAttribute("xml:lang"),
    page.meta("content-language"),
    firstText(things, "inLanguage"),
    page.meta("og:locale", "dc.language"),
  ];
  const tags = declared.map((written) => written?.trim().replaceAll("_", "-") ?? "");
  return tags.find((tag) => /^[a-z]{2,3}(?:-[a-z\d]{2,8}){0,3}$/i.test(tag));
}
