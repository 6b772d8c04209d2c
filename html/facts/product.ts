/** Finds the product that a page is about, by checking its markup and what it shows against each other. */
import type { Document } from "../nodes.ts";
import { type Availability, availabilityOfText, isUnavailable } from "./availability.ts";
import { hasBuyButton } from "./buy_button.ts";
import { Declarations } from "./declarations.ts";
import { findHeadline } from "./headline.ts";
import { ownProducts } from "./own_products.ts";
import { type AgreedPrice, agreedPrice } from "./price_check.ts";
import { codeInUrl } from "./product_codes.ts";
import { type DeclaredProduct, describedProducts, openGraphProduct } from "./product_markup.ts";
import { NOTHING_SHOWN, type ShownProduct, shownProduct } from "./product_page.ts";
import { SiteName } from "./site_name.ts";
import { type Found, found, type Source } from "./sources.ts";
import { type Variant, variantsOf } from "./variants.ts";
import { similarity } from "./wording.ts";

/** The product that a page is about. */
export interface Product extends Variant {
  /** Its brand, or else its maker. */
  brand: string | undefined;
  /** The variants that have their own SKU. Most products have none. */
  variants: Variant[];
}

/** A product, with what else was learnt in finding it. */
export interface ProductReading {
  product: Product;
  /** Where each value that the product has was read. */
  sources: Partial<Record<keyof Product, Source>>;
  /** How the markup and the page compare on the price, as a sentence. It is undefined if only one has a price. */
  priceNote: string | undefined;
  canonicalUrl: string | undefined;
}

/** All that was read of a page. */
interface Evidence {
  page: Declarations;
  headline: string | undefined;
  /** The markup that describes the page's own product. The more reliable comes first. */
  declared: DeclaredProduct[];
  shown: ShownProduct;
}

/** How like the heading a name in markup must be. One that is less so was written for search engines. */
const NAME_LIKENESS = 0.5;

/**
 * The product that a page is about, or undefined for a listing or any other page.
 *
 * It reads JSON-LD, microdata, Open Graph and the visible page. The price is what a buyer pays now. Where the markup
 * and the page differ and neither is clearly right, the product has no price.
 *
 * ```ts
 * import { mainProduct, parseHtml } from "@doorstep/fetch/html";
 *
 * const source = `<h1>Steel kettle</h1><p class="price"><del>£24.00</del> £19.99</p><button>Add to basket</button>`;
 * const product = mainProduct(parseHtml(source));
 * console.log(product?.price, product?.regularPrice, product?.currency); // 19.99 24 GBP
 * ```
 */
export function mainProduct(document: Document): Product | undefined {
  return readProduct(document)?.product;
}

/** Like {@linkcode mainProduct}, and it tells where each value came from. */
export function readProduct(document: Document): ProductReading | undefined {
  const evidence = gatherEvidence(new Declarations(document));
  const { page, declared, shown } = evidence;
  if (isNoticeOfRemoval(evidence)) return undefined;
  if (declared.length === 0 && !showsProduct(evidence)) return undefined;

  const price = agreedPrice(page, declared, shown);
  const sources: ProductReading["sources"] = {};
  function take<Value>(field: keyof Product, read: Found<Value> | undefined): Value | undefined {
    if (read) sources[field] = read.source;
    return read?.value;
  }
  const product: Product = {
    name: take("name", nameOf(evidence)),
    price: take("price", price.amount),
    currency: take("currency", price.currency),
    regularPrice: take("regularPrice", price.regular),
    availability: take("availability", availabilityOf(evidence, price)),
    sku: take("sku", skuOf(evidence, price)),
    gtin: take("gtin", gtinOf(evidence, price)),
    brand: take("brand", firstDeclared(declared, ({ brand }) => brand)),
    image: take("image", imageOf(evidence)),
    variants: [],
  };
  product.variants = variantsOf(page, declared, { product, shown, isMarkupWrong: price.isMarkupWrong });
  return { product, sources, priceNote: price.note, canonicalUrl: page.canonicalUrl };
}

function gatherEvidence(page: Declarations): Evidence {
  const described = describedProducts(page);
  const tagged = openGraphProduct(page);
  const names = new Set(described.flatMap(({ name }) => name ?? []));
  // Among many names, that of a recommended product could lead to the wrong heading.
  const headline = findHeadline(page, names.size === 1 ? [...names][0] : undefined);
  const currency = [...described, tagged].flatMap((product) => product?.offers ?? []).find((one) => one.currency)
    ?.currency;
  const shown = headline.element ? shownProduct(page, headline.element, currency) : NOTHING_SHOWN;
  const declared = ownProducts(page, described, tagged, headline.text, shown);
  return { page, headline: headline.text, declared, shown };
}

/** A heading such as "This product is no longer available" names no product. "Kettle (sold out)" may. */
function isNoticeOfRemoval({ headline = "", declared, shown }: Evidence): boolean {
  if (!isUnavailable(availabilityOfText(headline)) || shown.price !== undefined) return false;
  return !declared.some(({ name }) => similarity(name ?? "", headline) >= NAME_LIKENESS);
}

/** For a page with no markup. An article may name a price too, and a listing has buttons. */
function showsProduct({ page, shown }: Evidence): boolean {
  if (shown.leadsWithSoldOut) return true;
  const hasSku = shown.skus.length > 0;
  const hasStock = shown.availability !== undefined;
  if (!shown.leadsWithList && (shown.isPriceClear || hasSku || (hasStock && shown.hasBuyButton))) return true;
  const isForSale = hasStock || shown.hasBuyButton;
  return isForSale && (shown.price !== undefined || hasSku || codeInUrl(page) !== undefined);
}

function firstDeclared<Value>(
  declared: DeclaredProduct[],
  read: (product: DeclaredProduct) => Value | undefined,
): Found<Value> | undefined {
  const product = declared.find((one) => read(one) !== undefined);
  return product && found(read(product), product.syntax);
}

function nameOf({ page, declared, headline }: Evidence): Found<string> | undefined {
  const site = new SiteName(page);
  const inMarkup = firstDeclared(declared, ({ name }) => {
    const ownName = name && site.removeFrom(name);
    const isLikeHeadline = ownName && similarity(ownName, headline ?? ownName) >= NAME_LIKENESS;
    return isLikeHeadline ? ownName : undefined;
  });
  return inMarkup ?? found(headline, "page");
}

function availabilityOf({ page, declared, shown }: Evidence, price: AgreedPrice): Found<Availability> | undefined {
  const offer = [price.offer, ...declared.flatMap(({ offers }) => offers)].find((one) => one?.availability);
  const isContradicted = shown.isSoldOut && !isUnavailable(offer?.availability);
  if (offer && !isContradicted) return found(offer.availability, offer.syntax);
  if (shown.availability) return found(shown.availability, "page");
  const canBeBought = price.amount !== undefined && (shown.hasBuyButton || hasBuyButton(page));
  return canBeBought ? found("InStock", "page") : undefined;
}

/** Where the page labels another code as the SKU than its markup does, that is the one that buyers and staff use. */
function skuOf({ page, declared, shown }: Evidence, { offer }: AgreedPrice): Found<string> | undefined {
  const described = declared.filter(({ syntax }) => syntax !== "open-graph");
  const inMarkup = firstDeclared(described, ({ sku }) => sku) ?? found(offer?.sku, offer?.syntax) ??
    firstDeclared(declared, ({ sku, offers }) => sku ?? offers[0]?.sku);
  // A code with a space in it is read from the page only as far as the space.
  const isShown = shown.skus.some((sku) => inMarkup?.value.startsWith(sku));
  if (isShown) return inMarkup;
  return found(shown.skus[0], "page") ?? inMarkup ?? found(codeInUrl(page), "url") ?? found(shown.reference, "page");
}

function gtinOf({ declared, shown }: Evidence, { offer }: AgreedPrice): Found<string> | undefined {
  return firstDeclared(declared, ({ gtin }) => gtin) ?? found(offer?.gtin, offer?.syntax) ?? found(shown.gtin, "page");
}

function imageOf({ page, declared }: Evidence): Found<string> | undefined {
  const inMarkup = firstDeclared(declared, ({ image, offers }) => page.webUrl(image ?? offers[0]?.image));
  return inMarkup ?? found(page.webUrl(page.meta("og:image")), "open-graph");
}
