/** Reads the products that a page declares in JSON-LD, microdata and Open Graph. */
import { type Availability, availabilityOfData } from "./availability.ts";
import { currencyIn } from "./currencies.ts";
import { priceOfData } from "./data_price.ts";
import type { Declarations } from "./declarations.ts";
import { gtinOf } from "./product_codes.ts";
import type { Thing } from "./schema.ts";
import type { Syntax } from "./sources.ts";

/** What tells a product, or one of its variants, from others. */
export interface Identity {
  name: string | undefined;
  url: string | undefined;
  sku: string | undefined;
  gtin: string | undefined;
  image: string | undefined;
}

/** One way to buy a product. Its identity is that of the variant that it is for, if it is for one. */
export interface Offer extends Identity {
  syntax: Syntax;
  price: number | undefined;
  regularPrice: number | undefined;
  currency: string | undefined;
  availability: Availability | undefined;
  /** Whether it sums up other offers, and has the lowest of their prices. */
  isSummary: boolean;
}

/** A product as markup describes it. */
export interface DeclaredProduct extends Identity {
  syntax: Syntax;
  brand: string | undefined;
  offers: Offer[];
  /** Whether it is declared to be a group of variants. */
  isGroup: boolean;
}

const PRODUCT_TYPE = /^(?:product|productgroup|productmodel|individualproduct|vehicle|car)$/;

/** These are products only where they have an offer. */
const OFFERED_TYPE = /^(?:book|audiobook|videogame|(?:software|mobile|web)application|musicalbum|movie)$/;

const REGULAR_PRICE_TYPE = /list|strikethrough|msrp|srp|regular/i;

/** The products that a page's JSON-LD and microdata are about. Those in an `ItemList` or `isRelatedTo` are not. */
export function describedProducts(page: Declarations): DeclaredProduct[] {
  return [...productsOf(page.jsonLd, "json-ld"), ...productsOf(page.microdataWith(/product|offer/), "microdata")];
}

function productsOf(things: Thing[], syntax: Syntax): DeclaredProduct[] {
  return things.flatMap((thing) => {
    if (thing.is(PRODUCT_TYPE)) return readProduct(thing, thing.things("offers"), syntax);
    if (thing.is(OFFERED_TYPE) && thing.things("offers").length > 0) {
      return readProduct(thing, thing.things("offers"), syntax);
    }
    const offered = thing.is(/^offer$/) ? thing.things("itemOffered") : [];
    return offered.filter((item) => item.is(PRODUCT_TYPE)).map((item) => readProduct(item, [thing], syntax));
  });
}

function readProduct(product: Thing, offers: Thing[], syntax: Syntax): DeclaredProduct {
  const variants = product.things("hasVariant");
  const isSoldAsWhole = offers.length > 0 && variants.every((variant) => variant.things("offers").length === 0);
  const variantOffers = isSoldAsWhole ? [] : variants.flatMap((variant) => offersOfVariant(variant, syntax));
  return {
    ...identityOf(product),
    syntax,
    brand: product.text("brand", "manufacturer") ?? variants[0]?.text("brand"),
    offers: variantOffers.length > 0 ? variantOffers : readOffers(offers, syntax, undefined),
    isGroup: variantOffers.length > 0,
  };
}

/** A size that has sold out may lose its offer. It gets one that says nothing, so that it is still a variant. */
function offersOfVariant(variant: Thing, syntax: Syntax): Offer[] {
  const identity = identityOf(variant);
  const offers = readOffers(variant.things("offers"), syntax, identity);
  if (offers.length > 0 || identity.sku === undefined) return offers;
  const unknown = { price: undefined, regularPrice: undefined, currency: undefined, availability: undefined };
  return [{ ...identity, ...unknown, syntax, isSummary: false }];
}

function identityOf(thing: Thing): Identity {
  const gtins = ["gtin", "gtin13", "gtin12", "gtin14", "gtin8", "isbn"].flatMap((name) => thing.texts(name));
  return {
    name: thing.text("name"),
    url: thing.text("url"),
    sku: thing.texts("sku").find((sku) => !/^(?:null|undefined|none|n\/a|0|-)$/i.test(sku)),
    gtin: gtins.map(gtinOf).find((gtin) => gtin !== undefined),
    image: thing.texts("image", "url")[0] ?? thing.texts("image", "contentUrl")[0],
  };
}

function readOffers(written: Thing[], syntax: Syntax, variant: Identity | undefined): Offer[] {
  const offers = written.flatMap((offer) => {
    const inner = offer.things("offers");
    return inner.length > 0 ? inner : [offer];
  });
  const unused = offers.filter((offer) => !/used|refurb|damaged/i.test(offer.text("itemCondition") ?? ""));
  return (unused.length > 0 ? unused : offers).map((offer) => readOffer(offer, syntax, variant));
}

function readOffer(offer: Thing, syntax: Syntax, variant: Identity | undefined): Offer {
  const specifications = offer.things("priceSpecification");
  const regular = specifications.find(isRegularPrice);
  const current = specifications.find((one) => !isRegularPrice(one) && isForEveryBuyer(one));
  const currency = offer.text("priceCurrency") ?? current?.text("priceCurrency");
  const price = priceOfData(offer.text("price") ?? current?.text("price") ?? offer.text("lowPrice"), currency);
  const own = identityOf(offer);
  const [offered] = offer.things("itemOffered").map(identityOf);
  const item: Identity | undefined = variant ?? offered;
  return {
    name: item?.name ?? own.name,
    url: own.url ?? item?.url,
    sku: item?.sku ?? own.sku,
    gtin: item?.gtin ?? own.gtin,
    image: item?.image ?? own.image,
    syntax,
    price: amountToPay(price?.amount),
    regularPrice: ifHigher(priceOfData(regular?.text("price"), currency)?.amount, price?.amount),
    currency: price?.currency ?? currencyIn(currency ?? ""),
    availability: availabilityOfData(offer.text("availability")),
    isSummary: offer.is(/^aggregateoffer$/),
  };
}

function isRegularPrice(specification: Thing): boolean {
  return REGULAR_PRICE_TYPE.test(specification.text("priceType") ?? "");
}

/** A price for members, for each month, or for each 100 g is not. */
function isForEveryBuyer(specification: Thing): boolean {
  const conditions = ["validForMemberTier", "referenceQuantity"].flatMap((name) => specification.things(name));
  if (conditions.length > 0 || specification.is(/^deliverychargespecification$/)) return false;
  return specification.text("validForMemberTier", "billingDuration", "priceComponentType") === undefined;
}

/** Templates print 0 for a product that has no price. */
function amountToPay(amount: number | undefined): number | undefined {
  return amount === 0 ? undefined : amount;
}

function ifHigher(regular: number | undefined, price: number | undefined): number | undefined {
  return regular !== undefined && price !== undefined && regular > price ? regular : undefined;
}

/** The product of a page whose Open Graph tags call it one, or give it a price. */
export function openGraphProduct(page: Declarations): DeclaredProduct | undefined {
  const tag = (name: string): string | undefined => page.meta(`product:${name}`, `og:${name}`, `og:product:${name}`);
  const currency = tag("price:currency") ?? tag("sale_price:currency");
  const amount = (name: string): number | undefined => amountToPay(priceOfData(tag(name), currency)?.amount);
  const price = amount("sale_price:amount") ?? amount("price:amount");
  const regular = amount("original_price:amount") ?? amount("price:standard_amount") ?? amount("price:amount");
  const type = page.meta("og:type")?.toLowerCase() ?? "";
  const isProduct = /^(?:og:)?product(?:\.item)?$/.test(type) || (price !== undefined && type !== "product.group");
  if (!isProduct) return undefined;

  const identity: Identity = {
    name: undefined,
    url: undefined,
    sku: tag("retailer_item_id"),
    gtin: gtinOf(tag("ean") ?? tag("upc") ?? tag("isbn")),
    image: page.meta("og:image"),
  };
  const offer: Offer = {
    ...identity,
    syntax: "open-graph",
    price,
    regularPrice: ifHigher(regular, price),
    currency: currencyIn(currency ?? ""),
    availability: availabilityOfData(tag("availability")),
    isSummary: false,
  };
  return { ...identity, syntax: "open-graph", brand: tag("brand"), offers: [offer], isGroup: false };
}
