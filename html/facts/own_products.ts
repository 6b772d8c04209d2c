/** Picks, from the products in a page's markup, those that describe what the page is about. */
import type { Declarations } from "./declarations.ts";
import type { DeclaredProduct } from "./product_markup.ts";
import type { ShownProduct } from "./product_page.ts";
import { similarity } from "./wording.ts";

/** How like the headline a product's name must be: to be the page's for certain, and to be the best of several. */
const LIKENESS = { certain: 0.8, best: 0.5 };

/**
 * A page often describes its product several times: in two syntaxes, once for each variant, or again for its reviews.
 * It may also describe recommended products, and a listing may describe itself as one product with a range of prices.
 */
export function ownProducts(
  page: Declarations,
  described: DeclaredProduct[],
  tagged: DeclaredProduct | undefined,
  headline: string | undefined,
  shown: ShownProduct,
): DeclaredProduct[] {
  const bySyntax = Map.groupBy(described, (product) => product.syntax);
  const own = [...bySyntax.values()].flatMap((products) => pickOwn(page, products, headline ?? "", shown));
  const all = tagged ? [...own, tagged] : own;
  return shown.leadsWithList && !all.some(isOneProduct) ? [] : all;
}

function pickOwn(
  page: Declarations,
  products: DeclaredProduct[],
  headline: string,
  shown: ShownProduct,
): DeclaredProduct[] {
  const likeness = (product: DeclaredProduct): number => similarity(product.name ?? "", headline);
  const best = products.reduce((most, product) => Math.max(most, likeness(product)), 0);
  const mostLike = products.filter((product) => likeness(product) === best);
  const linked = products.filter((product) => page.isOwnUrl(product.url ?? product.offers[0]?.url));
  if (best >= LIKENESS.certain) return [...new Set([...mostLike, ...linked])];
  if (shown.leadsWithList && (linked.length === 0 || best === 0)) return [];
  if (linked.length > 0) return linked;

  const isAlone = new Set(products.flatMap(({ name }) => name ?? [])).size <= 1;
  const isElsewhere = products.some((product) => product.url !== undefined) && best === 0;
  if (isAlone && !isElsewhere) return products;
  return shown.price && best >= LIKENESS.best ? mostLike : [];
}

/** Whether a product has what the summary of a listing has not: a code, or an offer that is no range. */
function isOneProduct({ sku, gtin, offers }: DeclaredProduct): boolean {
  // Open Graph has no offers of its own, and says nothing of one if it has no price.
  const single = offers.filter(({ isSummary, syntax, price }) => !isSummary && (syntax !== "open-graph" || price));
  return single.length > 0 || sku !== undefined || gtin !== undefined;
}
