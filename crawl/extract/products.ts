/** The spider that `products` stands for. It gives an item for each product, on any site, with no selectors. */
import type { Product, Variant } from "../../html/mod.ts";
import type { Item, Page } from "./page.ts";
import { PROVENANCE_FIELDS } from "./provenance.ts";
import type { Expectations } from "./spider.ts";

/** By field of an item: the property of a product that it holds. */
export const PRODUCT_FIELDS = {
  name: "name",
  price: "price",
  currency: "currency",
  regular_price: "regularPrice",
  availability: "availability",
  sku: "sku",
  gtin: "gtin",
  brand: "brand",
  image: "image",
} as const;

/** A regular price is there only during a sale, and a currency only with a price. So to lose one is not suspect. */
export const PRODUCT_EXPECTATIONS: Expectations = { fields: { regular_price: 0, currency: 0 } };

/** The SKU of a product without variants is no part of its key, since pages often show it one day and not the next. */
export function keyOfProduct({ url, sku, is_variant: isVariant }: Item): string {
  return isVariant ? `${url}#${sku}` : `${url}`;
}

/** `/`, `/en/` or `/de-ch/index.php`. */
const HOME_PAGE = /^\/(?:[a-z]{2}(?:[-_][a-z]{2})?(?:\/|$))?(?:index\.\w+)?$/i;
/** The name of a parameter that says which product a page shows, such as `id`, `products_id` or `sku`. */
const PRODUCT_PARAMETER =
  /^(?:p|pid|id|sku|asin|ean|(?:prod(?:uct)?s?|item|art(?:icle|ikel)?)[_-]?(?:id|no|nr|code)?)$/i;

/** Whether a canonical URL would fit any of the shop's products: the home page, a folder above, or a script without its id. */
function isTooGeneral(canonical: URL, page: URL): boolean {
  if (canonical.pathname === page.pathname) {
    return page.searchParams.keys().some((name) => PRODUCT_PARAMETER.test(name) && !canonical.searchParams.has(name));
  }
  if (canonical.search !== "") return false;
  const folder = canonical.pathname.replace(/\/?$/, "/");
  return HOME_PAGE.test(canonical.pathname) || page.pathname.startsWith(folder) && page.pathname !== folder;
}

/** A mistaken canonical URL would make many products one item, which is worse than one product twice. */
function productUrlOf({ url, canonical = url }: Page): string {
  return isTooGeneral(new URL(canonical), new URL(url)) ? url : canonical;
}

/** Why a URL has given no product, for a message. */
export function whyNoProduct({ ok, status, url, row }: Page): string {
  if (!ok) return row.message ?? `The site answered ${status}`;
  return row.requested_url === undefined
    ? "The page has no main product"
    : `It leads to ${url}, which has no main product`;
}

function fieldsOf(product: Product, variant: Variant | undefined): Item {
  const values = { ...product, ...variant };
  const fields = Object.entries(PRODUCT_FIELDS).map(([field, property]) => [field, values[property] ?? null]);
  return { ...Object.fromEntries(fields), is_variant: variant !== undefined };
}

/** A column of the start list that has the name of one of the item's fields is kept as `item_NAME`. */
function withColumns(item: Item, columns: Item): Item {
  // SQLite tells no columns apart by their letter case.
  const taken = new Set([...Object.keys(item), ...PROVENANCE_FIELDS].map((name) => name.toLowerCase()));
  const renamed = Object.entries(columns).map(([name, value]) => {
    return [taken.has(name.toLowerCase()) ? `item_${name}` : name, value];
  });
  return { ...item, ...Object.fromEntries(renamed) };
}

/** The page's product, or else each of its variants. What `readFields` gives is added to each, and wins. */
export function productItems(page: Page, readFields: (page: Page) => Item): Item[] {
  const { product } = page;
  if (!product) return [];
  const url = productUrlOf(page);
  const ownFields = readFields(page);
  const variants = product.variants.length > 0 ? product.variants : [undefined];
  return variants.map((variant) => withColumns({ url, ...fieldsOf(product, variant), ...ownFields }, page.data));
}
