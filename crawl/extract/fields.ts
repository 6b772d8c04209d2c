/** The spiders that options stand for, in jobs that need no code: selectors, products, or both. */
import { hash } from "node:crypto";
import { checkSelector } from "../../html/selectors/check.ts";
import type { Item, Page } from "./page.ts";
import { keyOfProduct, PRODUCT_EXPECTATIONS, PRODUCT_FIELDS, productItems } from "./products.ts";
import type { Spider } from "./spider.ts";

/** The options that make items with no code. */
export interface FieldOptions {
  /** By field name: a selector, as for `page.get`. These act as a spider that follows all links. */
  fields?: Record<string, string>;
  /** With `fields`: gives an item for each match of this selector, and not one for each page. */
  each?: string;
  /** With `fields` or `products`: the field, or the fields, that make two items the same. */
  key?: string | string[];
  /** Gives an item for each page's product, or for each of its variants. `fields` add to it. */
  products?: boolean;
}

/** Whether the crawl's rows are items, and not pages. */
export function givesItems({ spider, fields, products }: FieldOptions & { spider?: unknown }): boolean {
  return spider !== undefined || fields !== undefined || products === true;
}

function checkOne(what: string, selector: string, extract: boolean): void {
  try {
    checkSelector(selector, { extract });
  } catch (error) {
    throw new TypeError(`${what} has a bad selector. ${(error as Error).message}`);
  }
}

function checkFields({ fields, each, key = [], products }: FieldOptions): void {
  const selectors = Object.entries(fields ?? {});
  if (fields && selectors.length === 0) throw new TypeError("fields must name at least one field");
  for (const [name, selector] of selectors) checkOne(`The field "${name}"`, selector, true);
  if (each !== undefined && products) {
    throw new TypeError('"each" is for lists, and "products" for a page of one product');
  }
  if (each !== undefined) checkOne('"each"', each, false);
  const names = [...products ? ["url", ...Object.keys(PRODUCT_FIELDS)] : [], ...Object.keys(fields ?? {})];
  const unknownKey = [key].flat().find((name) => !names.includes(name));
  if (unknownKey !== undefined) {
    throw new TypeError(`The key "${unknownKey}" is not one of the fields, which are ${names.join(", ")}`);
  }
}

/** The spider that the options describe, if they have fields or ask for products. It throws for a bad selector. */
export function spiderOfFields(options: FieldOptions): Spider | undefined {
  const { fields, each, key, products } = options;
  if (fields === undefined && !products) {
    if (each === undefined && key === undefined) return undefined;
    throw new TypeError(`"${each === undefined ? "key" : "each"}" goes with fields. Give at least one field`);
  }
  checkFields(options);
  const selectors = Object.entries(fields ?? {});
  const selectorsHash = hash("sha256", JSON.stringify([selectors, each])).slice(0, 12);
  function readFields(container: Pick<Page, "get">): Item {
    return Object.fromEntries(selectors.map(([name, selector]) => [name, container.get(selector) ?? null]));
  }
  if (products) {
    return {
      version: `products@${selectorsHash}`,
      followLinks: true,
      key: key ?? keyOfProduct,
      expect: PRODUCT_EXPECTATIONS,
      parse: (page) => productItems(page, readFields),
    };
  }
  return {
    version: `fields@${selectorsHash}`,
    followLinks: true,
    key,
    parse(page: Page): Item[] {
      const containers = each === undefined ? [page] : page.querySelectorAll(each);
      return containers.map(readFields).filter((item) => Object.values(item).some((value) => value !== null));
    },
  };
}
