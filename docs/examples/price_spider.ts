/** A spider for the fake shop: one item for each product, with its price in cents. */
import { drop, dropDuplicates, type Page, type SpiderOutput, type Stage } from "@doorstep/fetch/crawl";

type Product = { "@type"?: string; sku?: string; name?: string; offers?: { price?: string; priceCurrency?: string } };

export const version = "prices-1";
export const key = "sku";

export function* parse(page: Page): Generator<SpiderOutput> {
  for (const { "@type": type, sku, name, offers } of page.jsonLd as Product[]) {
    if (type === "Product") yield { sku, name, price: offers?.price, currency: offers?.priceCurrency };
  }
  for (const { url } of page.links) if (url.includes("/product")) yield url;
}

const cleanPrice: Stage = ({ price, ...item }) => {
  const cents = Math.round(100 * parseFloat(String(price)));
  return cents > 0 ? { ...item, cents } : drop("no price");
};

export const pipeline: Stage[] = [cleanPrice, dropDuplicates("sku")];
