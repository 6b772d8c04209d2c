/** Reads what a page shows around a product's name: prices, stock, codes and the button that buys it. */
import type { Element } from "../nodes.ts";
import type { Amount } from "./amounts.ts";
import { type Availability, availabilityOfText, isUnavailable } from "./availability.ts";
import { isBuyButton } from "./buy_button.ts";
import type { Declarations } from "./declarations.ts";
import { otherProducts } from "./other_products.ts";
import { Passage } from "./passage.ts";
import { kindOf, type Place, Places } from "./places.ts";
import { markBarePairs, moneyIn, type ShownAmount, withRoles } from "./price_roles.ts";
import { gtinOf, labelledCodes, markedSkus, type ShownCode } from "./product_codes.ts";
import { anyPhrase, namesOf } from "./wording.ts";

/** What a page shows of the product that its heading names. */
export interface ShownProduct {
  /** Every amount near the heading that is not another product's. */
  amounts: ShownAmount[];
  /** The one that looks like the price. */
  price?: ShownAmount;
  /** Whether that is called a price and follows the heading closely, so that little else could be meant. */
  isPriceClear: boolean;
  /** Whether cards, filters or a list of prices come before any price of its own, as on a listing. */
  leadsWithList: boolean;
  availability?: Availability;
  /** Whether it says that the product can't be bought, and has no button that buys it. */
  isSoldOut: boolean;
  /** Whether it says so right under the heading, where the price would be. */
  leadsWithSoldOut: boolean;
  hasBuyButton: boolean;
  /** The codes that a label or a class calls its SKU. */
  skus: string[];
  /** A code with a vaguer label, such as "Ref." */
  reference?: string;
  gtin?: string;
}

interface Line {
  text: string;
  start: number;
}

/** For a page with no heading. */
export const NOTHING_SHOWN: ShownProduct = {
  amounts: [],
  isPriceClear: false,
  leadsWithList: false,
  isSoldOut: false,
  leadsWithSoldOut: false,
  hasBuyButton: false,
  skus: [],
};

/** In characters of visible text. */
const REACH = {
  /** How much is read on either side of the heading. */
  before: 120,
  after: 3000,
  /** How far the price mostly is from the heading, and how far it may be if it is called a price. */
  near: 450,
  far: 1200,
  /** A price and the one that it replaces are this near to each other. */
  formerPrice: 80,
};

const LONGEST_SHORT_LINE = 70;

/** A line with little beside the words about stock. A filter has a count, and a subtitle has more words. */
const BARE_STATEMENT = /^\D{1,25}$/;

/** A line that counts, sorts or filters the entries of a listing. */
const LIST_TOOL = anyPhrase(
  `^(?:\\d+ (?:products|results|produkte|ergebnisse|produits|résultats|productos|resultados|prodotti)$
  |(?:sort|filter|refine) by|sortieren nach|trier par|ordenar por|ordina per|sort:?$|filters?:?$)`,
);

/** Reads the page around its heading. `currency` is the one that its markup names. */
export function shownProduct(page: Declarations, heading: Element, currency: string | undefined): ShownProduct {
  const passage = Passage.around(heading, REACH);
  const headingEnd = passage.spanOf(heading)?.end;
  if (headingEnd === undefined) return NOTHING_SHOWN;
  const places = new Places(page, heading);
  const amounts = moneyIn(passage, currency).filter(({ value }) => value > 0);
  const lines = shortLinesOf(passage.text, headingEnd);
  const stockLines = lines.filter(({ text, start }) => {
    const element = passage.elementAt(start);
    return availabilityOfText(text) !== undefined && places.of(element) === "own" && speaksOfProduct(element);
  });
  const others = otherProducts({
    passage,
    places,
    headline: heading,
    amounts: amounts.filter(({ start }) => start >= headingEnd && places.of(passage.elementAt(start)) === "own"),
    soldOutAt: soldOutAt(passage, heading, stockLines[0]),
  });
  const isOthers = (position: number): boolean => others.some(({ start, end }) => position >= start && position < end);
  const placeAt = (position: number): Place => {
    const place = places.of(passage.elementAt(position));
    return place === "own" && isOthers(position) ? "card" : place;
  };

  const isOwn = ({ start }: Amount): boolean => placeAt(start) === "own" && !places.isInLink(passage.elementAt(start));
  const own = withRoles(amounts.filter(isOwn), passage);
  markBarePairs(own, passage.text);
  const listed = listedAmounts(own, passage);
  const cardsStart = amounts.find(({ start }) => start >= headingEnd && placeAt(start) === "card")?.start ?? Infinity;
  const firstListed = own.find((amount) => amount.start >= headingEnd && listed.has(amount));
  const firstListTool = lines.find(({ text, start }) => LIST_TOOL.test(text) && placeAt(start) === "own");
  const listStart = Math.min(cardsStart, firstListed?.start ?? Infinity, firstListTool?.start ?? Infinity);
  const price = findPrice(own.filter(({ start }) => start < listStart), headingEnd);

  const ownCodes = (found: ShownCode[]): string[] =>
    found.filter(({ start }) => placeAt(start) === "own").map(({ code }) => code);
  const hasBuyButton = [...passage.elements()].some((element) =>
    isBuyButton(element) && places.of(element) === "own" && !isOthers(passage.spanOf(element)!.start)
  );
  const stockLine = stockLines.find(({ start }) => start < cardsStart && placeAt(start) === "own");
  const availability = stockLine && availabilityOfText(stockLine.text);
  // Markup often says InStock whatever the stock. But themes also keep a hidden "Sold out" beside a working button.
  const isSoldOut = isUnavailable(availability) && !hasBuyButton;
  return {
    amounts: own,
    price,
    isPriceClear: price !== undefined && price.isCalledPrice && !price.isInRange &&
      follows(price, headingEnd, REACH.near),
    leadsWithList: price === undefined && listStart < Infinity,
    availability,
    isSoldOut,
    leadsWithSoldOut: isSoldOut && stockLine!.start <= headingEnd + 1 && BARE_STATEMENT.test(stockLine!.text),
    hasBuyButton,
    skus: ownCodes([...labelledCodes(passage.text, "sku"), ...markedSkus(passage)]),
    reference: ownCodes(labelledCodes(passage.text, "reference"))[0],
    gtin: gtinOf(ownCodes(labelledCodes(passage.text, "gtin"))[0]),
  };
}

/** Where the heading, or else the first line about stock, says that the product can't be bought. */
function soldOutAt(passage: Passage, heading: Element, stockLine: Line | undefined): number {
  const headline = { text: passage.textOf(heading), start: passage.spanOf(heading)!.start };
  const soldOut = [headline, stockLine].find((line) => line && isUnavailable(availabilityOfText(line.text)));
  return soldOut?.start ?? Infinity;
}

/**
 * The amounts that are entries of a list, such as the prices of sizes, of sellers or of other products. Their elements
 * are nested alike, and their values differ.
 */
function listedAmounts(amounts: ShownAmount[], passage: Passage): Set<ShownAmount> {
  const current = amounts.filter(({ role, standsAlone }) => role === "current" && standsAlone);
  const byPath = Map.groupBy(current, ({ start }) => pathOf(passage.elementAt(start)));
  const lists = [...byPath].filter(([path, alike]) => {
    const values = new Set(alike.filter(({ isInRange }) => !isInRange).map(({ value }) => value));
    return values.size >= (/\/(?:li|label) /.test(path) ? 2 : 3) ||
      alike.filter(({ isInRange }) => isInRange).length > 2;
  });
  return new Set(lists.flatMap(([, alike]) => alike));
}

function pathOf(element: Element): string {
  let path = "";
  for (let outer: Element | null = element; outer; outer = outer.parentElement) path += `/${kindOf(outer)}`;
  return path;
}

/** The first amount after the heading that looks like a price, or else one just before the heading. */
function findPrice(amounts: ShownAmount[], headingEnd: number): ShownAmount | undefined {
  const candidates = amounts.filter(({ role, standsAlone }) => role === "current" && standsAlone);
  const within = (reach: number): ShownAmount[] => candidates.filter((amount) => follows(amount, headingEnd, reach));
  const isCalledPrice = (amount: ShownAmount): boolean => amount.isCalledPrice;
  const near = within(REACH.near);
  const justBefore = candidates.filter(({ start }) => start < headingEnd).findLast(isCalledPrice);
  return near.find(isCalledPrice) ?? near[0] ?? justBefore ?? within(REACH.far).find(isCalledPrice);
}

function follows({ start }: ShownAmount, position: number, reach: number): boolean {
  return start >= position && start <= position + reach;
}

/** The higher price that the page shows beside a price, as the one that it replaces. */
export function formerPriceOf(price: ShownAmount, { amounts }: ShownProduct): number | undefined {
  const former = amounts.find(({ role, value, start }) =>
    role === "former" && value > price.value && Math.abs(start - price.start) <= REACH.formerPrice
  );
  return former?.value;
}

/** The short lines of a text, from a position on. */
function shortLinesOf(text: string, from: number): Line[] {
  const lines = Array.from(text.slice(from).matchAll(/.+/g), (line) => ({ text: line[0], start: from + line.index }));
  return lines.filter((line) => line.text.length <= LONGEST_SHORT_LINE);
}

/** A label or a link speaks for one size, or for another page. Themes have badges for every state, and hide most. */
function speaksOfProduct(element: Element): boolean {
  return !element.closest("label, a[href], [role=radio], [role=option]") && !/badge/.test(namesOf(element));
}
