/** A spider for the fake shop: one item for each product, with its price in cents. */
import { drop, type Page, type SpiderOutput, type Stage } from "@doorstep/fetch/crawl";

/** The part of a page's JSON-LD that this spider reads. */
interface JsonLd {
  "@type"?: string;
  sku?: string;
  name?: string;
  offers?: { price?: string; priceCurrency?: string };
}

export const version = "prices-1";
/** The field by which an item is known from one night to the next. */
export const key = "sku";

/** Yields an object for each item, and a URL for each link to follow. */
export function* parse(page: Page): Generator<SpiderOutput> {
  for (const data of page.jsonLd as JsonLd[]) {
    if (data["@type"] !== "Product") continue;
    yield { sku: data.sku, name: data.name, price: data.offers?.price, currency: data.offers?.priceCurrency };
  }
  for (const link of page.links) {
    if (link.url.includes("/product")) yield link.url;
  }
}

/** Replaces the price with whole cents, which compare exactly. */
const cleanPrice: Stage = ({ price, ...item }) => {
  const cents = Math.round(100 * parseFloat(String(price)));
  return cents > 0 ? { ...item, cents } : drop("no price");
};

export const pipeline: Stage[] = [cleanPrice];
