/** A page made from text, for a spider's unit tests and for saved files. */
import { hash } from "node:crypto";
import type { PageResult } from "../../mod.ts";
import { givenUrl } from "../url_key.ts";
import { CrawledPage } from "./crawled_page.ts";
import type { Item, Page } from "./page.ts";
import { MOST_LINKS } from "./summary.ts";

/** Options of {@linkcode pageFrom}. */
export interface PageFromOptions<Data> {
  /** What its links are resolved against. Default `https://example.com/`. */
  url?: string | URL;
  /** Its `page.data`. */
  data?: Data;
  /** Default 200. */
  status?: number;
  /** Default: only a Content-Type of `text/html`. */
  headers?: HeadersInit;
}

/**
 * Makes a {@linkcode Page} with no state and no network.
 *
 * ```ts
 * import { strictEqual } from "node:assert";
 * import { pageFrom } from "@doorstep/fetch/crawl";
 *
 * const page = pageFrom(`<a href="tea">Tea</a>`, { url: "https://shop.example.com/" });
 * strictEqual(page.get("a::url"), "https://shop.example.com/tea");
 * ```
 */
export function pageFrom<Data extends object = Item>(html: string, options: PageFromOptions<Data> = {}): Page<Data> {
  const { url = "https://example.com/", data, status = 200, headers = { "content-type": "text/html" } } = options;
  const { href } = givenUrl(url);
  const body = new TextEncoder().encode(html);
  const result = {
    hasPage: true,
    outcome: "fetched",
    url: href,
    status,
    headers: new Headers(headers),
    body,
    encoding: "utf-8",
    text: () => html,
    hash: `sha256:${hash("sha256", body)}`,
    fetchedAt: new Date(),
  } as PageResult;
  const facts = { url: href, depth: 0, agent: "", maxLinks: MOST_LINKS, data: data as Item };
  return new CrawledPage(result, facts) as Page as Page<Data>;
}
