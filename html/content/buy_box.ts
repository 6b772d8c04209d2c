/** Tells a sidebar that sells the page's subject from one that offers something else. */
import { toText } from "../text.ts";
import { AVAILABILITY, tellsAvailability } from "./availability.ts";
import type { Landmarks } from "./landmarks.ts";
import { type Box, HEADINGS, type Outline } from "./outline.ts";

/** The sidebars that have a price, in document order. */
export interface PricedAsides {
  /** Those that sell the page's subject. */
  buyBoxes: Box[];
  /** Those that may be adverts, or lists of other products. */
  others: Box[];
}

/** What may stand before a price and name nothing. */
const LABEL_WORD =
  /^(?:price|preis|prix|precio|prezzo|preço|prijs|cena|цена|our|your|sale|regular|rrp|was|now|from|only|buy|this|\p{L}{1,3})$/u;

/** A buy box is inside the content, has a button or a line about stock, and names nothing but the subject. */
export function findPricedAsides(outline: Outline, { heading, main, kind }: Landmarks): PricedAsides {
  const asides = outline.outermost(outline.body, (box) => box.is("aside") && !box.contains(heading));
  const priced = asides.filter((aside) => aside.prices > 0);
  if (!heading || priced.length === 0) return { buyBoxes: [], others: priced };
  const subject = new Set(wordsOf(toText(heading.element)));
  const content = kind === "product" ? outline.body : main ?? heading.parent!;
  const isBuyBox = (aside: Box): boolean => {
    if (!content.contains(aside) || aside.is("furniture")) return false;
    const text = toText(aside.element);
    const boxes = outline.inside(aside);
    const sells = AVAILABILITY.test(text) || boxes.some(({ name }) => name === "button" || name === "form");
    return sells && !leadsWithOtherName(text, subject) && !boxes.some(pointsToProduct);
  };
  const { buyBoxes = [], others = [] } = Object.groupBy(priced, (aside) => isBuyBox(aside) ? "buyBoxes" : "others");
  return { buyBoxes, others };
}

/** The prices, controls and lines about stock of a buy box. Its other lines may count down to the next delivery. */
export function termsIn(outline: Outline, buyBox: Box): Box[] {
  if (buyBox.ownPrices > 0) return [buyBox];
  const isTerm = (box: Box): boolean => box.ownPrices > 0 || box.is("control") || tellsAvailability(box);
  const isPriceLine = (box: Box): boolean => box.prices > 0 && box.lineLength === box.length;
  const found = outline.outermost(buyBox, (box) => box.is("furniture") || isPriceLine(box) || isTerm(box));
  return found.filter((box) => !box.is("furniture"));
}

function leadsWithOtherName(text: string, subject: Set<string>): boolean {
  const [lead] = text.split(/\p{Sc}|\d/u, 1);
  const words = lead.split("\n").filter((line) => !AVAILABILITY.test(line)).flatMap(wordsOf);
  return words.some((word) => !subject.has(word) && !LABEL_WORD.test(word));
}

/** A linked picture, a linked title, or an entry of a list with a link and a price. */
function pointsToProduct({ name, inLink, links, prices }: Box): boolean {
  if (name === "img") return inLink;
  if (HEADINGS.has(name)) return inLink || links > 0;
  return name === "li" && links > 0 && prices > 0;
}

function wordsOf(text: string): string[] {
  return text.toLowerCase().match(/\p{L}+/gu) ?? [];
}
