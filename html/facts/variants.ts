/** Lists the sizes and colours of a product that are sold under their own SKU. */
import type { Availability } from "./availability.ts";
import type { Declarations } from "./declarations.ts";
import type { DeclaredProduct, Offer } from "./product_markup.ts";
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

/**
 * The variants in the first syntax that has some. They are the members of a `ProductGroup`, or else offers or products
 * that differ in their SKU. A variant takes its name, currency and picture from `product` if it has none.
 */
export function variantsOf(page: Declarations, declared: DeclaredProduct[], product: Variant): Variant[] {
  for (const products of Map.groupBy(declared, ({ syntax }) => syntax).values()) {
    const offers = offersBySku(products);
    // A group that is down to one size keeps it as a variant, so that its item keeps its key.
    const fewest = products.some(({ isGroup }) => isGroup) ? 1 : 2;
    if (offers.length >= fewest) return offers.map((offer) => variantOf(page, offer, product));
  }
  return [];
}

/** The first offer with a price for each SKU. The only offer of a product is for that product's SKU. */
function offersBySku(products: DeclaredProduct[]): Offer[] {
  const withSkus = products.filter(({ offers }) => offers.length > 1 && offers.some(({ sku }) => sku !== undefined));
  const offers = withSkus.length > 0 ? withSkus.flatMap(({ offers }) => offers) : products.flatMap(onlyOffer);
  const usable = offers.filter(({ sku, price, isSummary }) => sku !== undefined && price !== undefined && !isSummary);
  return [...Map.groupBy(usable, ({ sku }) => sku).values()].map(([first]) => first);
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
