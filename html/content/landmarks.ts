/** Finds the parts of a page that are content for certain. No later step removes them. */
import type { Document } from "../nodes.ts";
import { findAvailability } from "./availability.ts";
import { findCardLists, findRecommendations } from "./cards.ts";
import { findHeading } from "./heading.ts";
import { type Box, type Outline, total } from "./outline.ts";
import { kindOf, type PageKind } from "./page_kind.ts";

const PRICE = {
  /** A product's price follows its name within this much text, or is its sibling. */
  maxDistance: 300,
  /** Its line has little else on it. */
  maxLineLength: 40,
};

/** An amount with a currency's sign or code on either side. */
const AMOUNT = /(?:\p{Sc}|\b[A-Z]{3})\s?\d+[.,]\d|\p{Sc}\s?\d|\d\s?(?:\p{Sc}|円|元|원|zł|Kč|kr\b|EUR|USD|CHF)/u;

/** No more than a line or two follow a site's footer, so it ends at this share of the page's text or later. */
const FOOTER_END = 0.97;

const MAIN = {
  /** A `<main>` without the heading, and with less of the page's weight than this, is misplaced. */
  minShare: 0.1,
};

const LISTING = {
  /** Its cards begin within this much text of its heading. Its filters may stand between them. */
  maxDistance: 10_000,
  /** With this share of the text, cards are more than a product's accessories. */
  minCardShare: 0.4,
};

export interface Landmarks {
  kind: PageKind;
  /** The content's heading. */
  heading: Box | undefined;
  /** The price of the product that the heading names. */
  price: Box | undefined;
  /** The cards of a listing. */
  cards: Box | undefined;
  /** What the page declares to be its main part. */
  main: Box | undefined;
}

export function findLandmarks(document: Document, outline: Outline): Landmarks {
  const heading = findHeading(document, outline);
  const price = heading && findPrice(outline, heading);
  const main = findMain(outline, heading);
  const cardLists = findCardLists(outline, main);
  const recommendations = findRecommendations(outline, cardLists);
  const ownLists = cardLists.filter((list) => !recommendations.has(list));
  const cards = findLeadingCards(ownLists, heading);
  const kind = kindOf(document, {
    hasOwnPrice: price !== undefined && !cardLists.some((list) => list.contains(price)),
    tellsAvailability: () => outline.body.prices > 0 && findAvailability(outline, heading).own.length > 0,
    recommends: recommendations.size > 0,
    leadsWithCards: cards !== undefined,
    isMostlyCards: total(ownLists, "length") >= LISTING.minCardShare * (main ?? outline.body).length,
  });
  return { kind, heading, price, cards: kind === "listing" ? cards : undefined, main };
}

/** The largest list of cards, if it is what the heading names. A menu may have cards too. */
function findLeadingCards(cardLists: Box[], heading: Box | undefined): Box | undefined {
  const candidates = cardLists.filter((list) => list.index > (heading?.index ?? 0) && !isInFrame(list));
  const [largest] = candidates.sort((first, second) => second.length - first.length);
  if (!largest || !heading) return largest;
  return largest.offset - heading.offset < LISTING.maxDistance ? largest : undefined;
}

function isInFrame(box: Box): boolean {
  for (let outer: Box | undefined = box; outer; outer = outer.parent) {
    if (standsApart(outer) || outer.declared === "header") return true;
  }
  return false;
}

/** Whether a box is a landmark or holds one. */
export function holdsLandmark(box: Box, { heading, price, cards, main }: Landmarks): boolean {
  return box.contains(heading) || box.contains(price) || box.contains(cards) || box.contains(main);
}

function findPrice(outline: Outline, heading: Box): Box | undefined {
  let index = heading.end;
  while (index < outline.boxes.length) {
    const box = outline.boxes[index];
    const isNear = box.offset - heading.offset - heading.length <= PRICE.maxDistance || box.parent === heading.parent;
    const isElsewhere = !isNear || box.inLink || box.inCode || standsApart(box) || isPageFooter(box, outline);
    const isShort = box.length <= PRICE.maxLineLength;
    if (!isElsewhere && isShort && isPrice(box)) return box;
    index = isElsewhere || isShort ? box.end : index + 1;
  }
  return undefined;
}

/** Whether a box is called a footer, and ends the page. */
export function isPageFooter({ clues, offset, length }: Box, { pageLength }: Outline): boolean {
  return offset + length >= FOOTER_END * pageLength && clues.some(({ word }) => word === "footer");
}

/** An amount in the middle of a sentence is no product's price. */
function isPrice(box: Box): boolean {
  if (box.length === 0 || box.linkLength === box.length) return false;
  if (box.is("price")) return true;
  const standsAlone = box.isBlock || box.parent!.ownLength <= PRICE.maxLineLength;
  return standsAlone && AMOUNT.test(box.element.textContent);
}

function findMain(outline: Outline, heading: Box | undefined): Box | undefined {
  const mains = outline.outermostHinted((box) => box.declared === "main" && box.length > 0);
  const [largest] = mains.sort((first, second) => second.weight - first.weight);
  if (!largest) return undefined;
  const apart = outline.outermostHinted((box) => standsApart(box) && !box.contains(largest));
  const restWeight = outline.body.weight - total(apart, "weight");
  return largest.contains(heading) || largest.weight >= MAIN.minShare * restWeight ? largest : undefined;
}

function standsApart({ declared }: Box): boolean {
  return declared === "furniture" || declared === "aside";
}
