/** The {@linkcode Page} that a crawl makes of a fetch's result. */
import type { FetchResult } from "../../mod.ts";
import { hasRel, type Scan, scanHtml, visibleText } from "../../html/scan.ts";
import { hostOf, webUrl } from "../discovery/url_key.ts";
import { parseJsonLd } from "./json_ld.ts";
import { headerForbidsFollowing, metaForbidsFollowing } from "./nofollow.ts";
import { type Follow, FollowRequest, type Item, type Link, type Page, type Row } from "./page.ts";

/** What a page is made with, besides its result. */
export interface PageFacts {
  url: string;
  depth: number;
  /** What this crawl last saw at the URL. Without it, the page counts as new. */
  before?: { status?: number; hash?: string };
  /** The crawler's product token, in lower case, by which a page may address rules to it. */
  agent: string;
  /** The most links to read from the page. */
  maxLinks: number;
  /** Whether the row gets `json_ld`. */
  jsonLd?: boolean;
  /** Further fields for the row. */
  provenance?: Item;
}

/** A result that has a status and a body. */
type Answer = Extract<FetchResult, { hasPage: true }>;

const EMPTY_SCAN: Scan = { links: [], cut: false, meta: [], jsonLd: [] };
const STARTS_LIKE_HTML = /^\s*<(!doctype html|[a-z]+[\s>]|!--)/i;

function outcomeOf(result: FetchResult | undefined): Row["outcome"] {
  if (!result) return "gone";
  return result.hasPage ? result.outcome : "failed";
}

/** A page that reads its body only when asked. Without a result, it is a page that has gone. */
export class CrawledPage implements Page {
  readonly url: string;
  readonly ok: boolean;
  readonly status: number | undefined;
  readonly outcome: Row["outcome"];
  readonly changed: boolean;
  readonly depth: number;
  items: Item[] = [];
  readonly #result?: FetchResult;
  readonly #answer?: Answer;
  readonly #facts: PageFacts;
  #scan?: Scan;
  #row?: Row;

  constructor(result: FetchResult | undefined, facts: PageFacts) {
    const answer = result?.hasPage ? result : undefined;
    this.#result = result;
    this.#answer = answer;
    this.#facts = facts;
    this.url = facts.url;
    this.depth = facts.depth;
    this.status = result?.status;
    this.ok = answer !== undefined && answer.status >= 200 && answer.status < 300;
    this.outcome = outcomeOf(result);
    this.changed = this.#hasChanged();
  }

  get headers(): Headers {
    return this.#answer?.headers ?? new Headers();
  }

  get body(): Uint8Array {
    return this.#answer?.body ?? new Uint8Array();
  }

  text(): string {
    return this.#answer?.text() ?? "";
  }

  get isHtml(): boolean {
    const type = this.headers.get("content-type");
    if (type) return /html/i.test(type);
    return STARTS_LIKE_HTML.test(this.text().slice(0, 500));
  }

  /** The links, title and meta tags, from one quick reading of the HTML. */
  get scan(): Scan {
    this.#scan ??= this.#scanBody();
    return this.#scan;
  }

  /** What relative links are resolved against. */
  get base(): string {
    const { base } = this.scan;
    if (!base) return this.url;
    return webUrl(base, this.url)?.href ?? this.url;
  }

  /** The name of the rule by which the whole page asks that its links not be followed, if there is one. */
  get nofollow(): string | undefined {
    const { agent } = this.#facts;
    if (headerForbidsFollowing(this.headers.get("x-robots-tag") ?? "", agent)) return "X-Robots-Tag";
    if (metaForbidsFollowing(this.scan.meta, agent)) return "meta robots";
    return undefined;
  }

  get plainText(): string {
    if (this.isHtml) return visibleText(this.text());
    const isText = /^text\//i.test(this.headers.get("content-type") ?? "");
    return isText ? this.text() : "";
  }

  get title(): string | undefined {
    return this.scan.title;
  }

  get links(): Link[] {
    const { base } = this;
    const wholePageIsNofollow = this.nofollow !== undefined;
    const links = new Map<string, Link>();
    for (const { href, rel } of this.scan.links) {
      const url = webUrl(href, base)?.href;
      if (!url) continue;
      // A URL may be followed if any one link to it allows that.
      const earlier = links.get(url);
      if (earlier && !earlier.nofollow) continue;
      links.set(url, { url, rel, nofollow: wholePageIsNofollow || hasRel(rel, "nofollow") });
    }
    return [...links.values()];
  }

  get meta(): Record<string, string> {
    // Reversed, so that the first tag of a name wins.
    return Object.fromEntries(this.scan.meta.toReversed());
  }

  get canonical(): string | undefined {
    const { canonical } = this.scan;
    return canonical ? webUrl(canonical, this.base)?.href : undefined;
  }

  get jsonLd(): unknown[] {
    return this.scan.jsonLd.flatMap(parseJsonLd);
  }

  get row(): Row {
    this.#row ??= this.#buildRow();
    return this.#row;
  }

  follow(url: string | URL, options: { priority?: number } = {}): Follow {
    return new FollowRequest(String(url), options.priority);
  }

  #hasChanged(): boolean {
    if (this.outcome === "gone") return true;
    // A failure says nothing about the page.
    if (!this.#answer) return false;
    const { before } = this.#facts;
    if (this.#answer.status !== before?.status) return true;
    // Error pages often hold the time, so only their status counts.
    return this.ok && this.#answer.hash !== before.hash;
  }

  /** Whether it was a page when the crawl last saw it, and is none now. */
  #isGone(): boolean {
    if (this.outcome === "gone") return true;
    const statusBefore = this.#facts.before?.status;
    const wasPage = statusBefore !== undefined && statusBefore < 300;
    return wasPage && (this.status === 404 || this.status === 410);
  }

  #scanBody(): Scan {
    if (!this.#answer || !this.isHtml) return EMPTY_SCAN;
    // UTF-8 can be scanned without being decoded, which takes half the time.
    const source = this.#answer.encoding === "utf-8" ? this.body : this.text();
    return scanHtml(source, this.#facts.maxLinks);
  }

  #buildRow(): Row {
    const row: Row = {
      source_url: this.url,
      domain: hostOf(this.url),
      fetched_at: (this.#answer?.fetchedAt ?? new Date()).toISOString(),
      http_status: this.status ?? null,
      content_hash: this.#answer?.hash ?? null,
      outcome: this.outcome,
      changed: this.changed,
      depth: this.depth,
      title: this.title ?? null,
      ...this.#facts.provenance,
    };
    if (this.#isGone()) row.gone = true;
    if (this.#result?.reason) {
      row.reason = this.#result.reason;
      row.message = this.#result.message;
    }
    if (this.#facts.jsonLd) row.json_ld = this.jsonLd;
    return row;
  }
}
