/** Finds where a page says whether its subject can be bought. */
import { shortText } from "../neighbours.ts";
import { findCardLists } from "./cards.ts";
import { type Box, boxesWithin, type Outline } from "./outline.ts";

/** A button or a line about stock is no longer than this. */
const MAX_LENGTH = 80;

/** In some widely used languages. A button in any other is still watched, unless it looks like furniture. */
export const AVAILABILITY = new RegExp(
  [
    "add to (?:cart|bag|basket|trolley)|buy (?:it )?now|sold out|(?:in|out of|low) stock|(?:pre|back)-?order",
    "only \\d+ left|currently unavailable|no longer available",
    "in den warenkorb|ausverkauft|auf lager|lieferbar|vorrätig|ajouter au panier|épuisé|en stock|rupture de stock",
    "añadir a(?:l carrito| la cesta)|agotado|aggiungi al carrello|esaurito|adicionar ao carrinho|esgotado",
    "in winkelwagen|uitverkocht|op voorraad|do koszyka|в корзину|в наличии|カートに|在庫|売り切れ|加入购物车|품절",
  ].join("|"),
  "i",
);

/** Buttons and lines about stock, in document order. */
export interface Availability {
  own: Box[];
  /** These are mostly about other products. */
  onCards: Box[];
}

/** Finds them anywhere but in the site's frame, as a shop may put them in what looks like a sidebar or a toolbar. */
export function findAvailability(outline: Outline, heading: Box | undefined): Availability {
  const isInFrame = (box: Box): boolean => isFrame(box, heading) && !box.contains(heading);
  const found = outline.outermost(outline.body, (box) => isInFrame(box) || tellsAvailability(box));
  const lines = found.filter((box) => !isInFrame(box));
  const onCards = boxesWithin(findCardLists(outline), lines);
  return { own: lines.filter((box) => !onCards.has(box)), onCards: [...onCards] };
}

function isFrame(box: Box, heading: Box | undefined): boolean {
  const isSiteHeader = box.is("header") && heading !== undefined && box.index < heading.index;
  return isSiteHeader || box.declared === "furniture" || box.is("comments") || box.is("reviews");
}

/** Whether a box is a button that buys, or one line about stock. */
export function tellsAvailability(box: Box): boolean {
  if (box.name === "input") return isButton(box) && AVAILABILITY.test(box.element.getAttribute("value") ?? "");
  // One line is taken, so that what stands beside it stays out.
  const isOneLine = box.length > 0 && box.length <= MAX_LENGTH && box.lineLength === box.length;
  return (isOneLine || box.name === "button") && AVAILABILITY.test(shortText(box.element) ?? "");
}

function isButton({ element }: Box): boolean {
  return /^(?:submit|button)$/i.test(element.getAttribute("type") ?? "");
}
