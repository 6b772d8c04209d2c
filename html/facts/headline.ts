/** Finds what a page is called, without its site's name, and the element that shows it. */
import { isAllSpace } from "../ascii.ts";
import { type Element, ELEMENT_NODE, nextNode, nextNodeOutside, type Node, TEXT_NODE } from "../nodes.ts";
import { displayOf } from "../rendering.ts";
import { toText } from "../text.ts";
import type { Declarations } from "./declarations.ts";
import { partsOf, SiteName } from "./site_name.ts";
import { oneLine, similarity } from "./wording.ts";

/** What a page is called. */
export interface Headline {
  text: string | undefined;
  /** Where the page's content begins. */
  element: Element | undefined;
}

interface Heading {
  element: Element;
  text: string;
  /** Its similarity to the most similar title. */
  likeness: number;
}

/** Only so many headings of each level are compared with the titles, and only those that are this short. */
const CANDIDATES = { count: 50, length: 300, parts: 12 };

/** How like a title a heading must be. */
const LIKENESS = {
  /** For an `<h1>` to be the headline, whatever else the page has. */
  h1: 0.7,
  /** For an `<h2>` to be the headline. */
  h2: 0.8,
  /** An `<h1>` that is less alike is a motto, or the name of a section. */
  least: 0.1,
};

/** `name` is what the page's structured data calls its subject. */
export function findHeadline(page: Declarations, name: string | undefined): Headline {
  const site = new SiteName(page);
  const declared = [name, page.meta("og:title", "twitter:title"), page.title].filter((title) => title !== undefined);
  const titles = declared.map((title) => site.removeFrom(title)).filter((title) => !site.is(title));
  const mostLike = (level: string): Heading | undefined => mostLikeHeading(page, level, site, titles);

  const h1 = mostLike("h1");
  if (h1 && (h1.likeness >= LIKENESS.h1 || titles.length === 0)) return h1;
  // An `<h1>` is often the site's name, and the real headline an `<h2>`.
  const h2 = mostLike("h2");
  if (h2 && h2.likeness >= LIKENESS.h2 && (h1 || h2.likeness === 1)) return h2;
  if (h1 && h1.likeness >= LIKENESS.least) return h1;

  const title: string | undefined = titles[0]?.split(" | ")[0] ?? declared[0];
  const showingTitle = title === undefined ? undefined : elementWithText(page, title);
  if (showingTitle) return { text: title, element: showingTitle };
  if (h2 && h2.likeness >= LIKENESS.h2) return h2;
  const isOnlyH1 = page.headings.filter(({ localName }) => localName === "h1").length === 1;
  return h1 && isOnlyH1 ? h1 : { text: title, element: h1?.element };
}

/** The first heading of a level among those that are most like a title. One that is shown comes before hidden ones. */
function mostLikeHeading(page: Declarations, level: string, site: SiteName, titles: string[]): Heading | undefined {
  const elements = page.headings.filter(({ localName }) => localName === level).slice(0, CANDIDATES.count);
  const headings = elements.flatMap((element) => readHeading(element, site, titles) ?? []);
  const own = headings.filter(({ text, element }) => !site.is(text) && !isLinkHome(element, page));
  const highest = Math.max(...own.map(({ likeness }) => likeness));
  const best = own.filter(({ likeness }) => likeness === highest);
  return best.find(({ element }) => isShown(element)) ?? best[0];
}

function readHeading(element: Element, site: SiteName, titles: string[]): Heading | undefined {
  const whole = textOf(element);
  if (whole === "" || whole.length > CANDIDATES.length) return undefined;
  const text = site.removeFrom(mainPartOf(element, whole, titles));
  const likenesses = titles.flatMap((title) => [similarity(title, text), similarity(partsOf(title)[0], text)]);
  return { element, text, likeness: Math.max(0, ...likenesses) };
}

/** Without the sign that links to a heading. */
function textOf(node: Node): string {
  return oneLine(toText(node))?.replace(/ ?¶$| #$/, "") ?? "";
}

/** A heading may hold a topic or a subtitle too: `<h1><span>Politics</span> Town elects a mayor</h1>`. */
function mainPartOf(heading: Element, whole: string, titles: string[]): string {
  let holder = heading;
  while (holder.children.length === 1 && holder.childNodes.every(isElementOrBlank)) holder = holder.children[0];
  if (holder.children.length === 0 || holder.childNodes.length > CANDIDATES.parts) return whole;
  const titleParts = titles.flatMap((title) => [title, ...partsOf(title)]);
  const isTitle = (part: string): boolean => titleParts.some((title) => similarity(title, part) >= 0.9);
  const parts = holder.childNodes.map(textOf).filter((part) => part.length >= whole.length / 2);
  return parts.find(isTitle) ?? whole;
}

function isElementOrBlank(node: Node): boolean {
  return node.nodeType !== TEXT_NODE || isAllSpace(node.data);
}

function isLinkHome(heading: Element, page: Declarations): boolean {
  const href = (heading.closest("a") ?? heading.querySelector("a"))?.getAttribute("href") ?? "";
  if (href.startsWith("#")) return false;
  const url = URL.parse(page.webUrl(href) ?? "");
  return href === "/" || (url?.pathname === "/" && url.search === "");
}

function isShown(element: Element): boolean {
  for (let outer: Element | null = element; outer; outer = outer.parentElement) {
    if (displayOf(outer) === "none") return false;
  }
  return true;
}

/** For a page that shows its name in some other element than a heading. */
function elementWithText(page: Declarations, text: string): Element | undefined {
  const { body } = page.document;
  let node = body?.firstChild;
  while (body && node) {
    const isSimilar = node.nodeType === TEXT_NODE && Math.abs(node.data.trim().length - text.length) <= 4 &&
      similarity(node.data.trim(), text) === 1;
    if (isSimilar) return node.parentElement ?? undefined;
    const isPassed = node.nodeType === ELEMENT_NODE && (node.localName === "nav" || displayOf(node) === "none");
    node = isPassed ? nextNodeOutside(node, body) : nextNode(node, body);
  }
  return undefined;
}
