/** What a spider and a crawl's loop see: a page, its row and its links. crawled_page.ts implements it. */
import type { Document, Element, PageMetadata, PriceSelector, Product } from "../../html/mod.ts";
import type { StaleReason } from "../skip.ts";
import type { Follow, FollowOptions } from "./follow.ts";

/** What a spider yields and an output holds: anything that JSON can hold, by field name. */
export type Item = Record<string, unknown>;

/** Whether a field has a value. */
export function isFilled(value: unknown): boolean {
  if (value === undefined || value === null || Number.isNaN(value)) return false;
  if (typeof value === "string") return value.trim() !== "";
  return !Array.isArray(value) || value.length > 0;
}

/** The record of one page. */
export interface Row extends Item {
  /** The URL after redirects. */
  source_url: string;
  /** Its host, with the port if it has one. */
  domain: string;
  /** When the site sent or confirmed it, in ISO 8601. For a failure, when it was given up. */
  fetched_at: string;
  /** `null` if there was no answer. */
  http_status: number | null;
  /** `sha256:…`, or `null` without a body. */
  content_hash: string | null;
  /**
   * `gone` is a page of an earlier pass that has moved, or that nothing has linked to for a week. `item-gone` carries the
   * report of an item that no page gives any more; the URL is that of the page that last gave it.
   */
  outcome: "fetched" | "revalidated" | "cached" | "stale" | "failed" | "gone" | "item-gone";
  /** Whether it is new, or differs from what this crawl believed before the pass. */
  changed: boolean;
  /** Links from a start URL. */
  depth: number;
  /** The HTML title. */
  title: string | null;
  /** Present if it was a page, and the site has removed it. */
  gone?: true;
  /** Present if nothing links to it any more. */
  unlisted?: true;
  /** Why it is `failed` or `stale`. */
  reason?: StaleReason;
  /** The same as a sentence. */
  message?: string;
  /** With `jsonLd`: the page's JSON-LD. */
  json_ld?: unknown[];
  /** With `text` or `markdown`: the page's main content. It is `null` for an error page, and for a file such as a PDF. */
  text?: string | null;
  /** See `text`. */
  markdown?: string | null;
  /** With `metadata`: what the page is called, without the site's name. Like the next six, it is `null` if unknown. */
  headline?: string | null;
  /** Who wrote it, with `; ` between names. */
  author?: string | null;
  /** When it was first published, in ISO 8601. */
  published?: string | null;
  /** When it was last changed. */
  modified?: string | null;
  /** The language that it declares. */
  language?: string | null;
  /** Its own summary. */
  description?: string | null;
  /** The address that it names as its own. */
  canonical_url?: string | null;
  /** The URL that was asked for, if it redirected. */
  requested_url?: string;
  /** The page or sitemap that first linked to it. */
  linked_from?: string;
  /** The purposes that the page refuses to be used for, if there are any. */
  opt_out?: string[];
  /** The request's data, such as the other columns of a start list. */
  data?: Item;
}

/** A link on a page. */
export interface Link {
  /** Absolute, and without a fragment. */
  url: string;
  /** Its `rel`, in lower case. */
  rel: string;
  /** Whether the link or its page asks robots not to follow it. */
  nofollow: boolean;
}

/** What a crawl yields for each URL that it asked for. A failed one has an empty body. `T` is the type of its items. */
export interface Page<Data extends object = Item, T extends object = Item> {
  /** The URL after redirects. */
  readonly url: string;
  /** Whether there is a page, with a status from 200 to 299. */
  readonly ok: boolean;
  /** The status, if there was an answer. */
  readonly status: number | undefined;
  /** As in the row. */
  readonly outcome: Row["outcome"];
  /** As in the row. */
  readonly changed: boolean;
  /** As in the row. */
  readonly depth: number;
  /** The response headers. */
  readonly headers: Headers;
  /** The decompressed body. */
  readonly body: Uint8Array;
  /** The body as text, markup and all. */
  text(): string;
  /** The body as JSON. It throws if the body is something else. An integer too long for a `number` is a string. */
  // deno-lint-ignore no-explicit-any
  json<Value = any>(): Value;
  /** The `data` of the request. It is empty if the request had none. */
  readonly data: Data;
  /** The page's tree, which is built on first use. It is empty for a body that is not HTML or XML. */
  readonly document: Document;
  /** The first element that matches a CSS selector, or `null`. */
  querySelector(selector: string): Element | null;
  /** All the elements that match. */
  querySelectorAll(selector: string): Element[];
  /** The amount in the first match that shows one. */
  get(selector: PriceSelector): number | undefined;
  /** The text of the first match. The selector may end in `::attr(name)`, `::text` or `::url`. */
  get(selector: string): string | undefined;
  /** The amount in each match that shows one. */
  getAll(selector: PriceSelector): number[];
  /** The text of each match. */
  getAll(selector: string): string[];
  /** All the text that a reader sees, a line for each block. */
  readonly plainText: string;
  /** The text of the main content: no menus or footers. */
  readonly mainText: string;
  /** The main content as Markdown. */
  readonly markdown: string;
  /** The product that the page is about. A listing has none. */
  readonly product: Product | undefined;
  /** Its headline, author, dates and language. */
  readonly metadata: PageMetadata;
  /** The HTML title. */
  readonly title: string | undefined;
  /** Its http and https links, each once. */
  readonly links: Link[];
  /** The content of its meta tags, by `name` or `property` in lower case. */
  readonly meta: Record<string, string>;
  /** The URL that it names as canonical. */
  readonly canonical: string | undefined;
  /** Its JSON-LD blocks, parsed. Those that can't be read are left out, and counted in the summary. */
  readonly jsonLd: unknown[];
  /** Its microdata, in the shape of JSON-LD. */
  readonly microdata: Item[];
  /** Its record. */
  readonly row: Row;
  /** What goes to the output, after the pipeline: the spider's items, or else the row. */
  readonly items: T[];
  /** For a spider: a request to yield. It throws if there is no URL, as when a selector has matched nothing. */
  follow(url: string | URL | undefined, options?: FollowOptions): Follow;
}
