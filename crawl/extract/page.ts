/** What a spider and a crawl's loop see: a page, its row and its links. crawled_page.ts implements it. */
import type { Reason } from "../../mod.ts";

/** What a spider yields and an output holds: anything that JSON can hold, by field name. */
export type Item = Record<string, unknown>;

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
  /** `gone` is a page of an earlier pass that now redirects, or that nothing links to any more. */
  outcome: "fetched" | "revalidated" | "cached" | "stale" | "failed" | "gone";
  /** Whether it is new, or differs in status or body from this crawl's last sight of it. */
  changed: boolean;
  /** Links from a start URL. */
  depth: number;
  /** The HTML title. */
  title: string | null;
  /** Present if it was a page, and now answers 404 or 410, redirects, or is no longer linked. */
  gone?: true;
  /** Why it is `failed` or `stale`. */
  reason?: Reason;
  /** The same as a sentence. */
  message?: string;
  /** With `jsonLd`: the page's JSON-LD. */
  json_ld?: unknown[];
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

/** A URL for a spider to yield, from {@linkcode Page.follow}. */
export interface Follow {
  /** Absolute, or relative to the page. */
  readonly url: string;
  /** Higher goes first on its host. */
  readonly priority?: number;
}

/** What a crawl yields for each URL that it asked for. A failed one has an empty body. */
export interface Page {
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
  /** The text that a reader sees, a line for each block. */
  readonly plainText: string;
  /** The HTML title. */
  readonly title: string | undefined;
  /** Its http and https links, each once. */
  readonly links: Link[];
  /** The content of its meta tags, by `name` or `property` in lower case. */
  readonly meta: Record<string, string>;
  /** The URL that it names as canonical. */
  readonly canonical: string | undefined;
  /** Its JSON-LD blocks, parsed. Broken ones are left out. */
  readonly jsonLd: unknown[];
  /** Its record. */
  readonly row: Row;
  /** What goes to the output, after the pipeline: the spider's items, or else the row. */
  readonly items: Item[];
  /** For a spider: a URL to yield with a priority. */
  follow(url: string | URL, options?: { priority?: number }): Follow;
}

/** It is a class so that a {@linkcode Follow} can be told from an item that has a `url` field. */
export class FollowRequest implements Follow {
  constructor(readonly url: string, readonly priority?: number) {}
}
