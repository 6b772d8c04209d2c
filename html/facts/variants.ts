/** Lists the sizes and colours of a product that are sold under their own SKU. */
import { type Availability, isUnavailable } from "./availability.ts";
import { mayBeSameCurrency } from "./currencies.ts";
import type { Declarations } from "./declarations.ts";
import { inCurrency, offersAskedFor } from "./price_check.ts";
import type { DeclaredProduct, Offer } from "./product_markup.ts";
import type { ShownProduct } from "./product_page.ts";
import { wordsOf } from "./wording.ts";

/** What can be bought: a product, or one size or colour of it. What the page doesn't say is undefined. */
export interface Variant {
  /** What the page calls it. */
  name: string | undefined;
  /** What a buyer pays now. */
  price: number | undefined;
  /** An ISO 4217 code, or a sign such as `$` if the page doesn't say which currency that stands for. */
  currency: string | undefined;
  /** The higher price that `price` replaces. */
  regularPrice: number | undefined;
  /** The word that schema.org has for it, such as `InStock`. */
  availability: Availability | undefined;
  /** The shop's own code for it. */
  sku: string | undefined;
  /** The digits of its bar code: an EAN, a UPC or an ISBN. */
  gtin: string | undefined;
  /** The address of its picture. */
  image: string | undefined;
}

/** What the variants in a page's markup are checked against. */
export interface Findings {
  product: Variant;
  shown: ShownProduct;
  /** Whether the page shows that the markup's prices can't be trusted. */
  isMarkupWrong: boolean;
}

/**
 * The members of a `ProductGroup`, or else offers or products that differ in their SKU. A variant takes its name,
 * currency and picture from the product if it has none. One whose price is unknown is a variant still, since a crawl
 * would take it to be gone.
 */
export function variantsOf(page: Declarations, declared: DeclaredProduct[], findings: Findings): Variant[] {
  const declaredOffers = variantOffers(declared, findings.product);
  const offers = withCheckedPrices(withCheckedStock(page, declaredOffers, findings), findings);
  return offers.map((offer) => variantOf(page, offer, findings.product));
}

/** An offer for each variant, from the first syntax that has variants. One that has their prices comes before others. */
function variantOffers(declared: DeclaredProduct[], product: Variant): Offer[] {
  const lists = [...Map.groupBy(declared, ({ syntax }) => syntax).values()].flatMap((products) => {
    const offers = offersBySku(products, product.currency);
    // A group that is down to one size keeps it as a variant, so that its item keeps its key.
    const fewest = products.some(({ isGroup }) => isGroup) ? 1 : 2;
    return offers.length >= fewest ? [offers] : [];
  });
  const offers = lists.find((list) => list.some(hasPrice)) ?? lists[0] ?? [];
  // Bare codes must not take the place of a product that has a price.
  const areBare = offers.every((offer) => !hasPrice(offer) && offer.availability === undefined);
  return areBare && product.price !== undefined ? [] : offers;
}

/** One offer for each SKU: in `currency` and with a price, if there is one. A product's only offer is for its SKU. */
function offersBySku(products: DeclaredProduct[], currency: string | undefined): Offer[] {
  const withSkus = products.filter(({ offers }) => offers.length > 1 && offers.some(({ sku }) => sku !== undefined));
  const offers = withSkus.length > 0 ? withSkus.flatMap(({ offers }) => offers) : products.flatMap(onlyOffer);
  const usable = offers.filter(({ sku, isSummary }) => sku !== undefined && !isSummary);
  return [...Map.groupBy(usable, ({ sku }) => sku).values()].map((ofSku) => {
    const candidates = inCurrency(ofSku, currency);
    return candidates.find(hasPrice) ?? candidates[0];
  });
}

function hasPrice({ price }: Offer): boolean {
  return price !== undefined;
}

/** Where the page contradicts the markup, its price holds for all variants only if the markup gives all one price. */
function withCheckedPrices(offers: Offer[], { product, isMarkupWrong }: Findings): Offer[] {
  const { price, regularPrice, currency } = product;
  const [first] = offers;
  const haveOnePrice = offers.every((offer) =>
    hasPrice(offer) && offer.price === first.price && offer.currency === first.currency
  );
  return offers.map((offer) => {
    if (!isMarkupWrong && mayBeSameCurrency(offer.currency, currency)) return offer;
    if (haveOnePrice) return { ...offer, price, regularPrice, currency };
    return { ...offer, price: undefined, regularPrice: undefined, currency };
  });
}

/**
 * "Sold out" on the page may speak only of the variant that is chosen. If the markup has that one in stock, it can't be
 * trusted to have any other in stock.
 */
function withCheckedStock(page: Declarations, offers: Offer[], { shown }: Findings): Offer[] {
  if (!shown.isSoldOut) return offers;
  const chosen = mayBeChosen(page, offers, shown);
  if (chosen.some(({ availability }) => isUnavailable(availability))) return offers;
  return offers.map((offer) => {
    if (isUnavailable(offer.availability)) return offer;
    const isChosen = chosen.length === 1 && offer === chosen[0];
    return { ...offer, availability: isChosen ? shown.availability : undefined };
  });
}

/** The variants that the page may be showing, by its address, or else its SKU, or else its price. */
function mayBeChosen(page: Declarations, offers: Offer[], shown: ShownProduct): Offer[] {
  const bySku = offers.filter(({ sku }) => shown.skus.includes(sku!));
  const byPrice = offers.filter((offer) => hasPrice(offer) && offer.price === shown.price?.value);
  return [offersAskedFor(page, offers), bySku, byPrice].find((matches) => matches.length > 0) ?? offers;
}

function onlyOffer({ offers, name, sku, gtin, image }: DeclaredProduct): Offer[] {
  if (offers.length !== 1) return [];
  const [offer] = offers;
  return [{
    ...offer,
    name: offer.name ?? name,
    sku: offer.sku ?? sku,
    gtin: offer.gtin ?? gtin,
    image: offer.image ?? image,
  }];
}

function variantOf(page: Declarations, offer: Offer, product: Variant): Variant {
  const shownRegular = offer.price === product.price ? product.regularPrice : undefined;
  return {
    name: nameOf(offer, product),
    price: offer.price,
    currency: offer.currency ?? product.currency,
    regularPrice: offer.regularPrice ?? shownRegular,
    availability: offer.availability,
    sku: offer.sku,
    gtin: offer.gtin,
    image: page.webUrl(offer.image) ?? product.image,
  };
}

/** Some shops call a variant just "Red / XL", which says nothing in a list of many products. */
function nameOf({ name }: Offer, product: Variant): string | undefined {
  if (name === undefined || product.name === undefined) return name ?? product.name;
  const productWords = new Set(wordsOf(product.name));
  const sharedWords = productWords.intersection(new Set(wordsOf(name)));
  return sharedWords.size >= productWords.size / 2 ? name : `${product.name} - ${name}`;
}
