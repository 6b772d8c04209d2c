/** Decides a product's price from what its markup says and what its page shows. A wrong price is worse than none. */
import { isUnavailable } from "./availability.ts";
import { currencyWithHint, mayBeSameCurrency } from "./currencies.ts";
import type { Declarations } from "./declarations.ts";
import type { ShownAmount } from "./price_roles.ts";
import type { DeclaredProduct, Offer } from "./product_markup.ts";
import { formerPriceOf, type ShownProduct } from "./product_page.ts";
import { type Found, found } from "./sources.ts";

/** A product's price, and where its parts come from. */
export interface AgreedPrice {
  amount?: Found<number>;
  currency?: Found<string>;
  regular?: Found<number>;
  /** The offer that the price is that of. */
  offer?: Offer;
  /** Whether the page shows that the markup's prices can't be trusted. */
  isMarkupWrong: boolean;
  /** How the markup and the page compare, as a sentence. */
  note?: string;
}

/**
 * | The page shows                    | The price is                                           |
 * |-----------------------------------|--------------------------------------------------------|
 * | a price that the markup has       | that price                                             |
 * | clearly another price             | the page's                                             |
 * | what may be another price         | none                                                   |
 * | no price                          | the markup's, unless the markup contradicts itself     |
 */
export function agreedPrice(page: Declarations, declared: DeclaredProduct[], shown: ShownProduct): AgreedPrice {
  const offers = inOrderOfChoice(page, declared, shown.price?.currency);
  const apparent = shown.price?.isInRange ? undefined : shown.price;
  if (offers.length === 0) return priceOf(undefined, apparent, shown);

  const [chosen] = offers;
  const declaredPrices = new Set(offers.map(({ price }) => price));
  const inBoth = shown.amounts.filter(({ value }) => declaredPrices.has(value));
  // An amount in a sentence doesn't outweigh one that is clearly the price.
  const confirmed = inBoth.find(({ role, standsAlone }) => role === "current" && (standsAlone || !shown.isPriceClear));
  if (confirmed) {
    const offer = offers.find(({ price }) => price === confirmed.value);
    return { ...priceOf(offer, confirmed, shown), note: "The page shows the markup's price." };
  }

  const isShownAsFormer = inBoth.some(({ role }) => role === "former");
  if (apparent) {
    const note = `The markup says ${chosen.price}, but the page shows ${apparent.value}.`;
    if (!shown.isPriceClear && !isShownAsFormer) return noPrice(note);
    return { ...priceOf(chosen, apparent, shown), isMarkupWrong: true, note };
  }
  if (isShownAsFormer) return noPrice(`The markup says ${chosen.price}, which the page shows as an old price.`);
  const rival = rivalOf(chosen, offers);
  if (rival) return noPrice(`The markup says both ${chosen.price} and ${rival.price}.`);
  return priceOf(chosen, undefined, shown);
}

function noPrice(note: string): AgreedPrice {
  return { isMarkupWrong: true, note };
}

/** An offer in a syntax that has no price in common with the syntax of `chosen`. */
function rivalOf(chosen: Offer, offers: Offer[]): Offer | undefined {
  const bySyntax = Map.groupBy(offers, ({ syntax }) => syntax);
  const ownPrices = new Set(bySyntax.get(chosen.syntax)!.map(({ price }) => price));
  return [...bySyntax.values()].find((others) => !others.some(({ price }) => ownPrices.has(price)))?.[0];
}

/** The offers with a price: by syntax, and then the one that the address asks for, those in stock, and the cheapest. */
function inOrderOfChoice(page: Declarations, declared: DeclaredProduct[], currency: string | undefined): Offer[] {
  const priced = declared.flatMap(({ offers }) => offers).filter(({ price }) => price !== undefined);
  const askedFor = new Set(offersAskedFor(page, priced));
  const rank = (offer: Offer): number => {
    if (askedFor.has(offer)) return 0;
    return isUnavailable(offer.availability) ? 2 : 1;
  };
  const bySyntax = Map.groupBy(priced, ({ syntax }) => syntax);
  return [...bySyntax.values()].flatMap((offers) =>
    inCurrency(offers, currency).sort((first, second) => rank(first) - rank(second) || first.price! - second.price!)
  );
}

/** The offers that the query of the page's address asks for, as `?size=m` does. */
export function offersAskedFor(page: Declarations, offers: Offer[]): Offer[] {
  const asked = URL.parse(page.document.URL)?.search;
  return asked ? offers.filter(({ url }) => URL.parse(page.webUrl(url) ?? "")?.search === asked) : [];
}

/** The offers in a currency, or all of them if none is. */
export function inCurrency(offers: Offer[], currency: string | undefined): Offer[] {
  const matching = offers.filter((offer) => mayBeSameCurrency(offer.currency, currency));
  return matching.length > 0 ? matching : offers;
}

/** What the page shows comes first, and the offer fills the gaps. */
function priceOf(offer: Offer | undefined, seen: ShownAmount | undefined, shown: ShownProduct): AgreedPrice {
  const amount = seen?.value ?? offer?.price;
  const currency = currencyWithHint(seen?.currency, offer?.currency);
  const agreeing = amount === offer?.price ? offer : undefined;
  return {
    amount: found(amount, agreeing?.syntax ?? "page"),
    currency: found(currency, currency === offer?.currency ? offer?.syntax : "page"),
    regular: found(seen && formerPriceOf(seen, shown), "page") ?? found(agreeing?.regularPrice, agreeing?.syntax),
    offer,
    isMarkupWrong: false,
  };
}
