/** Tells the parts of a page that are about something else: the cards of a listing, and what surrounds the content. */
import { nameSet } from "../ascii.ts";
import { hintsOf } from "../content/hints.ts";
import { type ChildNode, type Element, ELEMENT_NODE, nextNode, type Node, TEXT_NODE } from "../nodes.ts";
import type { Declarations } from "./declarations.ts";
import { longPattern, namesOf } from "./wording.ts";

/**
 * `own` is about the page's subject. A `card` is about another page, as each product of a listing is. `apart` is a
 * menu, a basket, a footer, recommendations, readers' comments, or what a class hides.
 */
export type Place = "own" | "card" | "apart";

/** What an element holds. */
interface Contents {
  /** The other pages that it links to. */
  links: Set<string>;
  hasImage: boolean;
  hasLinkedTitle: boolean;
  hasDigit: boolean;
}

/** An element with more nodes or more text than this is no card. */
const LARGEST_CARD = { nodes: 250, characters: 700 };

/** Its product or text, its brand or category, and its basket. */
const MOST_LINKS_OF_LONE_CARD = 3;

const APART_NAME = longPattern(String.raw`(?<![a-z]|has-|with-|no-)(?:related|recommend|similar|up-?sell|cross-?sell
  |also-(?:bought|like|viewed)|recently|mini-?cart|cart-drawer|announcement|newsletter|comments\b|comment-?list)`);

const CODE_HOLDERS = nameSet("script style");
const TITLE_NAME = /(?<!author.?|user.?|brand.?)(?:title|name)/i;
const IMAGE_FILE = /\.(?:jpe?g|png|webp|gif|avif)(?:\?|$)/i;

/** Says where elements stand. It remembers its answers, since neighbours share most of their ancestors. */
export class Places {
  readonly #page: Declarations;
  readonly #places = new Map<Element, Place>();
  readonly #isElsewhere = new Map<string, boolean>();
  readonly #contents = new Map<Element, Contents | undefined>();

  /** Whatever holds the page's heading is about the page's subject. */
  constructor(page: Declarations, heading: Element) {
    this.#page = page;
    for (let outer: Element | null = heading; outer; outer = outer.parentElement) this.#places.set(outer, "own");
  }

  of(element: Element): Place {
    const unknown: Element[] = [];
    let outer = element;
    for (; !this.#places.has(outer); outer = outer.parentElement!) unknown.push(outer);
    let place = this.#places.get(outer)!;
    for (const inner of unknown.reverse()) {
      if (place === "own") place = this.#ownPlace(inner);
      this.#places.set(inner, place);
    }
    return place;
  }

  #ownPlace(element: Element): Place {
    const isSiteHeader = element.localName === "header" && element.parentElement?.localName === "body";
    const isOwnFooter = element.localName === "footer" && element.closest("article") !== null;
    const isFurniture = hintsOf(element).declared === "furniture" && !isOwnFooter;
    if (isSiteHeader || isFurniture || APART_NAME.test(namesOf(element))) return "apart";
    if (isHiddenByClass(element)) return "apart";
    return this.#isCard(element) ? "card" : "own";
  }

  /** A card links to a page with a picture or a title, as the one beside it does. One that stands alone has both. */
  #isCard(element: Element): boolean {
    const contents = this.#contentsOf(element);
    if (!contents || !mayBeCard(contents)) return false;
    if (contents.hasLinkedTitle && contents.hasImage && contents.links.size <= MOST_LINKS_OF_LONE_CARD) return true;
    return twinsOf(element).some((twin) => {
      const beside = this.#contentsOf(twin);
      return beside !== undefined && mayBeCard(beside) && beside.hasImage === contents.hasImage;
    });
  }

  #contentsOf(element: Element): Contents | undefined {
    if (!this.#contents.has(element)) this.#contents.set(element, this.#readContents(element));
    return this.#contents.get(element);
  }

  /** It is undefined for an element that is too large to be a card. */
  #readContents(card: Element): Contents | undefined {
    const contents: Contents = { links: new Set(), hasImage: false, hasLinkedTitle: false, hasDigit: false };
    const links: Element[] = [];
    let nodes = 0;
    let characters = 0;
    for (let node: ChildNode | null = card; node; node = nextNode(node, card)) {
      if (++nodes > LARGEST_CARD.nodes) return undefined;
      if (node.nodeType === ELEMENT_NODE) {
        if (node.localName === "img") contents.hasImage = true;
        if (node.localName === "a") links.push(node);
      } else if (node.nodeType === TEXT_NODE && !CODE_HOLDERS.has(node.parentElement!.localName)) {
        const text = node.data.trim();
        characters += text.length;
        if (characters > LARGEST_CARD.characters) return undefined;
        contents.hasDigit ||= text !== "" && /\d/.test(text);
      }
    }
    for (const link of links.filter((one) => this.#leadsElsewhere(one))) {
      contents.links.add(link.getAttribute("href")!);
      contents.hasLinkedTitle ||= [link, link.parentElement!, ...link.children.slice(0, 3)].some(isTitle);
    }
    return contents;
  }

  /** What stands in a link is about the page that the link leads to: other sellers, another size, a loan. */
  isInLink(element: Element): boolean {
    const link = element.closest("a");
    return link !== null && this.#leadsElsewhere(link);
  }

  #leadsElsewhere(link: Element): boolean {
    const href = link.getAttribute("href");
    if (!href || /^\s*(?:[#?]|javascript:)/i.test(href) || IMAGE_FILE.test(href)) return false;
    if (!this.#isElsewhere.has(href)) this.#isElsewhere.set(href, !this.#page.isOwnUrl(href));
    return this.#isElsewhere.get(href)!;
  }
}

function mayBeCard({ links, hasDigit, hasImage, hasLinkedTitle }: Contents): boolean {
  return links.size > 0 && hasDigit && (hasImage || hasLinkedTitle);
}

/** Style sheets are not read, but these classes mean the same everywhere. Another may undo one on a wide screen. */
function isHiddenByClass(element: Element): boolean {
  const classes = element.getAttribute("class") ?? "";
  return /(?:^|\s)(?:hidden|hide|d-none|is-hidden)(?:\s|$)/.test(classes) && !/\b(?:sm|md|lg|xl)[:-]/.test(classes);
}

function isTitle(element: Element): boolean {
  return /^h[2-6]$/.test(element.localName) || TITLE_NAME.test(element.getAttribute("class") ?? "");
}

/** The elements on either side of one, if they are of its kind. */
function twinsOf(element: Element): Element[] {
  const beside = [nearestElement(element, "previousSibling"), nearestElement(element, "nextSibling")];
  return beside.filter((other) => other !== undefined).filter((other) => kindOf(other) === kindOf(element));
}

function nearestElement(element: Element, direction: "previousSibling" | "nextSibling"): Element | undefined {
  let node: Node | null = element[direction];
  while (node && node.nodeType !== ELEMENT_NODE) node = node[direction];
  return node ?? undefined;
}

/** Its name and its first class. Later classes often tell one card from the next. */
export function kindOf(element: Element): string {
  return `${element.localName} ${/[a-z_-]{1,60}/i.exec(element.getAttribute("class") ?? "")?.[0] ?? ""}`;
}
