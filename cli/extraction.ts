/** Prints what a spider, some fields or `--products` make of one page, for `try` and `get`. */
import { Buffer } from "node:buffer";
import type { CrawledPage } from "../crawl/extract/crawled_page.ts";
import type { FollowRequest } from "../crawl/extract/follow.ts";
import type { ItemExtractor } from "../crawl/extract/item_extractor.ts";
import type { Item } from "../crawl/extract/page.ts";
import { PRODUCT_FIELDS, whyNoProduct } from "../crawl/extract/products.ts";
import { webUrl } from "../crawl/url_key.ts";
import { readProduct } from "../html/facts/product.ts";
import type { Source } from "../html/facts/sources.ts";
import { formatCounts, plural } from "../policy/format.ts";
import { EXIT } from "./command.ts";
import { saySpiderError } from "./crawl/spider.ts";
import { print, printJson, say } from "./terminal.ts";

const SOURCE_NAMES: Record<Source, string> = {
  "json-ld": "JSON-LD",
  "microdata": "microdata",
  "open-graph": "Open Graph",
  "page": "the visible page",
  "url": "the URL",
};

/** As JSON Lines, without the provenance that a crawl adds. */
export function printItems(items: Item[], page: CrawledPage, extractor: ItemExtractor): void {
  const provenance = extractor.spider ? extractor.provenanceOf(page) : {};
  for (const item of items) {
    printJson(Object.fromEntries(Object.entries(item).filter(([name]) => !Object.hasOwn(provenance, name))));
  }
}

function requestLine(page: CrawledPage, { url, method = "GET", callback, data, body, render }: FollowRequest): string {
  const parts = [method, webUrl(url, page.base)?.href ?? `${url} (not an http or https URL)`];
  if (body !== undefined) parts.push(`body ${Buffer.from(body, "base64")}`);
  if (callback) parts.push(`callback ${callback}`);
  if (data) parts.push(`data ${JSON.stringify(data)}`);
  if (render) parts.push("render");
  return parts.join("  ");
}

export function sayNoProduct(page: CrawledPage): void {
  const mayNeedScripts = page.ok && page.row.requested_url === undefined;
  const advice = mayNeedScripts ? " It may be a list, or its scripts may add the product: try --render." : "";
  say(`No product. ${whyNoProduct(page)}.${advice}`);
}

function sayProductSources(page: CrawledPage, selectors: Record<string, string>): void {
  const reading = page.ok && readProduct(page.document);
  if (!reading) return sayNoProduct(page);
  const { sources, priceNote, product: { variants } } = reading;
  const origins = new Map<string, string>();
  for (const [field, property] of Object.entries(PRODUCT_FIELDS)) {
    const source = sources[property];
    if (source) origins.set(field, SOURCE_NAMES[source]);
  }
  for (const [field, selector] of Object.entries(selectors)) origins.set(field, `the selector ${selector}`);
  say(...origins.entries().map(([field, origin]) => `  ${field}: from ${origin}`));
  if (variants.length > 0) say("Each variant's own values are from structured data, checked against the page.");
  if (priceNote) say(priceNote);
}

/** Items go out as JSON Lines, and requests as lines that begin with a method. Resolves to the exit code. */
export async function printExtraction(
  page: CrawledPage,
  extractor: ItemExtractor,
  callback: string | undefined,
): Promise<number> {
  await extractor.pipeline.open();
  const { items, links, filled, failure } = await extractor.extract(page, { callback });
  await extractor.pipeline.close();
  printItems(items, page, extractor);
  for (const link of links) print(requestLine(page, link));
  if (failure) {
    saySpiderError(failure.error, page.url);
    return EXIT.error;
  }
  if (!extractor.spider) return EXIT.ok;
  const { fields, products } = extractor.options;
  say(`${plural(items.length, "item")}, ${plural(links.length, "request")} to follow`);
  if (products) sayProductSources(page, fields ?? {});
  const { drops } = extractor.counts;
  if (Object.keys(drops).length > 0) say(`Dropped: ${formatCounts(drops)}`);
  const empty = Object.keys({ ...fields, ...filled }).filter((field) => !filled[field]);
  if (empty.length > 0) say(`No value for: ${empty.join(", ")}`);
  return EXIT.ok;
}
