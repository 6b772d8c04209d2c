/** Reads what a page shows around a product's name: prices, stock, codes and the button that buys it. */
import type { Element } from "../nodes.ts";
import type { Amount } from "./amounts.ts";
import { type Availability, availabilityOfText } from "./availability.ts";
import { isBuyButton } from "./buy_button.ts";
import type { Declarations } from "./declarations.ts";
import { Passage } from "./passage.ts";
import { kindOf, type Place, Places } from "./places.ts";
import { arePair, moneyIn, type ShownAmount, withRoles } from "./price_roles.ts";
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
  hasBuyButton: boolean;
  /** The codes that a label or a class calls its SKU. */
  skus: string[];
  /** A code with a vaguer label, such as "Ref." */
  reference?: string;
  gtin?: string;
}

/** For a page with no heading. */
export const NOTHING_SHOWN: ShownProduct = {
  amounts: [],
  isPriceClear: false,
  leadsWithList: false,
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
  const placeAt = (position: number): Place => places.of(passage.elementAt(position));

  const amounts = moneyIn(passage, currency).filter(({ value }) => value > 0);
  const isOwn = ({ start }: Amount): boolean => placeAt(start) === "own" && !places.isInLink(passage.elementAt(start));
  const own = withRoles(amounts.filter(isOwn), passage);
  markBarePairs(own, passage.text);
  const listed = listedAmounts(own, passage);
  const cardsStart = amounts.find(({ start }) => start >= headingEnd && placeAt(start) === "card")?.start ?? Infinity;
  const firstListed = own.find((amount) => amount.start >= headingEnd && listed.has(amount));
  const lines = shortLinesOf(passage.text, headingEnd);
  const firstListTool = lines.find(({ text, start }) => LIST_TOOL.test(text) && placeAt(start) === "own");
  const listStart = Math.min(cardsStart, firstListed?.start ?? Infinity, firstListTool?.start ?? Infinity);
  const price = findPrice(own.filter(({ start }) => start < listStart), headingEnd);

  const ownCodes = (found: ShownCode[]): string[] =>
    found.filter(({ start }) => placeAt(start) === "own").map(({ code }) => code);
  const hasBuyButton = [...passage.elements()].some((element) => isBuyButton(element) && places.of(element) === "own");
  const stockLine = lines.find(({ text, start }) => {
    if (start >= cardsStart || availabilityOfText(text) === undefined) return false;
    return placeAt(start) === "own" && speaksOfProduct(passage.elementAt(start));
  });
  return {
    amounts: own,
    price,
    isPriceClear: price !== undefined && price.isCalledPrice && !price.isInRange &&
      follows(price, headingEnd, REACH.near),
    leadsWithList: price === undefined && listStart < Infinity,
    availability: stockLine && availabilityOfText(stockLine.text),
    hasBuyButton,
    skus: ownCodes([...labelledCodes(passage.text, "sku"), ...markedSkus(passage)]),
    reference: ownCodes(labelledCodes(passage.text, "reference"))[0],
    gtin: gtinOf(ownCodes(labelledCodes(passage.text, "gtin"))[0]),
  };
}

/** Of two prices that stand side by side with no words, the higher is the old one. Only a style sheet says so. */
function markBarePairs(amounts: ShownAmount[], text: string): void {
  const touch = (first?: ShownAmount, second?: ShownAmount): boolean =>
    first !== undefined && second !== undefined && arePair(first, second) &&
    text.slice(first.end, second.start).trim() === "";
  const pairs = amounts.flatMap((first, index) => {
    const second = amounts[index + 1];
    const isRow = touch(amounts[index - 1], first) || touch(second, amounts[index + 2]);
    return touch(first, second) && !isRow && second.label.after.trim() === "" ? [[first, second]] : [];
  });
  for (const [first, second] of pairs) {
    const higher = first.value > second.value ? first : second;
    higher.role = "former";
  }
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
function shortLinesOf(text: string, from: number): { text: string; start: number }[] {
  const lines = Array.from(text.slice(from).matchAll(/.+/g), (line) => ({ text: line[0], start: from + line.index }));
  return lines.filter((line) => line.text.length <= LONGEST_SHORT_LINE);
}

/** A label or a link speaks for one size, or for another page. Themes have badges for every state, and hide most. */
function speaksOfProduct(element: Element): boolean {
  return !element.closest("label, a[href], [role=radio], [role=option]") && !/badge/.test(namesOf(element));
}
