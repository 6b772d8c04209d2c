/** Finds what a page is called, without its site's name, and the element that shows it. */
import { isAllSpace } from "../ascii.ts";
import { type Element, ELEMENT_NODE, nextNode, nextNodeOutside, type Node, TEXT_NODE } from "../nodes.ts";
import { displayOf } from "../rendering.ts";
import { toText } from "../text.ts";
import type { Declarations } from "./declarations.ts";
import { partsOf, SiteName, withoutShortEnd } from "./site_name.ts";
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
  /** For an `<h2>` or an `<h3>` to be the headline. */
  lower: 0.8,
  /** To be about the same thing. An `<h1>` that is less alike is mostly a motto. */
  related: 0.3,
};

/** `name` is what the page's structured data calls its subject. */
export function findHeadline(page: Declarations, name: string | undefined): Headline {
  const site = new SiteName(page);
  const declared = [name, page.meta("og:title", "twitter:title"), page.title].filter((title) => title !== undefined);
  const titles = declared.map((title) => site.removeFrom(title)).filter((title) => !site.is(title));
  const mostLike = (level: string): Heading | undefined => mostLikeHeading(page, level, site, titles);

  const h1 = mostLike("h1");
  if (h1 && titles.length === 0) return h1;
  if (h1 && h1.likeness >= LIKENESS.h1 && !endsTitle(h1, titles)) return h1;

  // An `<h1>` is often the site's name, and the real headline is lower.
  const h2 = mostLike("h2");
  const lower = [h2, mostLike("h3")].find((heading) => heading && heading.likeness >= LIKENESS.lower);
  if (lower && (h1 || lower.likeness === 1)) return lower;
  if (h1 && h1.likeness >= LIKENESS.related) return h1;

  const title = subjectOf(titles, declared, h1);
  const showingTitle = title === undefined ? undefined : elementWithText(page, title);
  if (showingTitle) return { text: title, element: showingTitle };
  if (lower) return lower;
  // Where it shares no word with the title, that is as often because all pages of the site have the same title.
  const isOnlyH1 = page.headings.filter(({ localName }) => localName === "h1").length === 1;
  if (h1?.likeness === 0 && isOnlyH1) return h1;
  const relatedH2 = h2 && h2.likeness >= LIKENESS.h1 ? h2 : undefined;
  return { text: title, element: (h1 ?? relatedH2)?.element };
}

/** Whether a heading is the last of a title's parts, as a site's name is. */
function endsTitle({ text, likeness }: Heading, titles: string[]): boolean {
  return likeness < 1 && titles.some((title) => similarity(partsOf(title).at(-1)!, text) === 1);
}

/** What the titles say, for a page with no heading like them. */
function subjectOf(titles: string[], declared: string[], h1: Heading | undefined): string | undefined {
  if (titles.length === 0) return declared[0];
  if (h1 && h1.likeness > 0) return partsOf(titles.at(-1)!)[0];
  const [title] = titles[0].split(" | ");
  // If no site's name has been taken out yet, a short last part is one that the page doesn't declare.
  return declared.includes(title) ? withoutShortEnd(title) : title;
}

/** The first heading of a level that is a title, or else is related to one. One that is shown comes before others. */
function mostLikeHeading(page: Declarations, level: string, site: SiteName, titles: string[]): Heading | undefined {
  const elements = page.headings.filter(({ localName }) => localName === level).slice(0, CANDIDATES.count);
  const headings = elements.flatMap((element) => readHeading(element, site, titles) ?? []);
  const own = headings.filter(({ text, element }) => !site.is(text) && !namesOtherPage(element, page));
  const highest = Math.max(...own.map(({ likeness }) => likeness));
  const enough = highest === 1 || level !== "h1" ? highest : Math.min(highest, LIKENESS.related);
  const best = own.filter(({ likeness }) => likeness >= enough);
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
  const isTitle = (part: string): boolean => titleParts.some((title) => similarity(title, part) === 1);
  const parts = holder.childNodes.map(textOf).filter((part) => part.length >= whole.length / 2);
  return parts.find(isTitle) ?? whole;
}

function isElementOrBlank(node: Node): boolean {
  return node.nodeType !== TEXT_NODE || isAllSpace(node.data);
}

/** An `<h1>` that links to the front page names the site. A lower heading that links to any other page is a teaser. */
function namesOtherPage(heading: Element, page: Declarations): boolean {
  const href = (heading.closest("a") ?? heading.querySelector("a"))?.getAttribute("href") ?? "";
  if (href === "" || href.startsWith("#")) return false;
  if (heading.localName !== "h1") return !page.isOwnUrl(href);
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
    // A menu's link may have the words of a title that a whole section shares.
    if (isSimilar && !namesOtherPage(node.parentElement!, page)) return node.parentElement!;
    const isPassed = node.nodeType === ELEMENT_NODE && (node.localName === "nav" || displayOf(node) === "none");
    node = isPassed ? nextNodeOutside(node, body) : nextNode(node, body);
  }
  return undefined;
}
