/** The {@linkcode Page} that a crawl makes of a fetch's result. */
import { type FetchResult, type OptOut, type PageResult, productToken } from "../../mod.ts";
import { watchedText } from "../../html/content/watched_text.ts";
import { parseJson } from "../../html/json.ts";
import { type JsonLd, readJsonLd } from "../../html/json_ld.ts";
import { readMicrodata } from "../../html/microdata.ts";
import { type Document, type Element, mainContent, parsePage, parseXml, toMarkdown, toText } from "../../html/mod.ts";
import { mainProduct, type PageMetadata, pageMetadata, type PriceSelector, type Product } from "../../html/mod.ts";
import { hasRel, type Scan } from "../../html/scan.ts";
import { hostOf, webUrl } from "../url_key.ts";
import { type ContentOptions, contentOptionsOf, readContent } from "./content.ts";
import { type Follow, type FollowOptions, makeFollow } from "./follow.ts";
import { headerForbidsFollowing, metaForbidsFollowing } from "./nofollow.ts";
import { optOutsOfPage, purposesIn } from "./opt_outs.ts";
import type { Item, Link, Page, Row } from "./page.ts";
import { EMPTY_SUMMARY, MOST_LINKS, type Summary, summaryOf, type SummarySettings, XML_TYPE } from "./summary.ts";

/** How a crawl reads all its pages. */
export interface PageSettings extends SummarySettings, ContentOptions {
  /** The crawler's product token, in lower case, by which a page may address rules to it. */
  agent: string;
  /** The same for the User-Agent that a policy gives the page's host, if it does. */
  hostAgent?: string;
  /** Further fields for the row. */
  provenance?: Item;
}

/** The settings that a job's options stand for. */
export function pageSettingsOf(
  options: ContentOptions & Pick<PageSettings, "defaultEncoding" | "provenance"> & { userAgent?: string },
  maxLinks: number = MOST_LINKS,
): PageSettings {
  const { userAgent = "", defaultEncoding, provenance } = options;
  return { agent: productToken(userAgent), maxLinks, defaultEncoding, provenance, ...contentOptionsOf(options) };
}

/** What a page is made with, besides its result. */
export interface PageFacts extends PageSettings {
  url: string;
  depth: number;
  /** Default `true`. */
  changed?: boolean;
  data?: Item;
  linkedFrom?: string;
  requestedUrl?: string;
  /** For a page without a result: fields of its row that differ from those of a page that nothing links to any more. */
  row?: Partial<Row>;
}

/** `5; url=next.html`, the value of a Refresh header. */
const REFRESH = /^\s*[\d.]+\s*[;,]\s*(?:url\s*=\s*)?['"]?(?<href>[^'"#]+)/i;

function outcomeOf(result: FetchResult | undefined, row: PageFacts["row"]): Row["outcome"] {
  if (!result) return row?.outcome ?? "gone";
  return result.hasPage ? result.outcome : "failed";
}

/** A page that reads its body only when asked. Without a result, it carries what a comparison has found. */
export class CrawledPage implements Page {
  readonly url: string;
  readonly ok: boolean;
  readonly status: number | undefined;
  readonly outcome: Row["outcome"];
  readonly depth: number;
  readonly data: Item;
  items: Item[] = [];
  /** Whether something has asked for the microdata, and a part of it was past the limits. */
  microdataWasCut = false;
  /** Whether a limit has kept some of its links from being followed. */
  linksWereCut = false;
  readonly #result?: FetchResult;
  readonly #answer?: PageResult;
  readonly facts: PageFacts;
  /** When the site sent or confirmed it. For a failure, when it was given up. */
  readonly fetchedAt: Date;
  #changed: boolean;
  #bodySummary?: Summary;
  #scan?: Scan;
  #base?: string;
  #jsonLd?: JsonLd;
  #document?: Document;
  #mainContent?: Element;
  #mainText?: string;
  #product?: { value: Product | undefined };
  #metadata?: PageMetadata;
  #optOuts?: OptOut[];
  #row?: Row;

  constructor(result: FetchResult | undefined, facts: PageFacts) {
    const answer = result?.hasPage ? result : undefined;
    this.#result = result;
    this.#answer = answer;
    this.facts = facts;
    this.fetchedAt = answer?.fetchedAt ?? new Date();
    this.#changed = facts.changed ?? true;
    this.url = facts.url;
    this.depth = facts.depth;
    // The spider may change its copy. The request's own data is still needed for the page's record.
    this.data = facts.data ? structuredClone(facts.data) : {};
    this.status = result?.status ?? facts.row?.http_status ?? undefined;
    this.ok = answer !== undefined && answer.status >= 200 && answer.status < 300;
    this.outcome = outcomeOf(result, facts.row);
  }

  get changed(): boolean {
    return this.#changed;
  }

  /** Whether a page has changed can depend on its text or its items, so the crawl may say so late. */
  set changed(changed: boolean) {
    this.#changed = changed;
    if (this.#row) this.#row.changed = changed;
  }

  get headers(): Headers {
    return this.#answer?.headers ?? new Headers();
  }

  /** The hash of the body. */
  get hash(): string | undefined {
    return this.#answer?.hash;
  }

  get body(): Uint8Array {
    return this.#answer?.body ?? new Uint8Array();
  }

  text(): string {
    return this.#answer?.text() ?? "";
  }

  json<T>(): T {
    try {
      return parseJson(this.text()) as T;
    } catch (error) {
      const type = this.#contentType || "no Content-Type";
      throw new SyntaxError(`The page is not JSON. It came with ${type}. ${(error as Error).message}`);
    }
  }

  get isHtml(): boolean {
    return this.#summary.isHtml;
  }

  get isXml(): boolean {
    return !this.isHtml && XML_TYPE.test(this.#contentType);
  }

  get isText(): boolean {
    return this.#summary.isText;
  }

  /** The body's character encoding. */
  get encoding(): string | undefined {
    return this.#answer?.encoding;
  }

  get isGarbled(): boolean {
    return this.ok && this.#summary.isGarbled;
  }

  /** See `Summary.nodes`. */
  get nodes(): number | undefined {
    return this.#summary.nodes;
  }

  /** The links, title and meta tags, from one quick reading of the HTML. */
  get scan(): Scan {
    this.#scan ??= this.#scanBody();
    return this.#scan;
  }

  /** What relative links are resolved against. */
  get base(): string {
    if (!this.scan.base) return this.url;
    this.#base ??= webUrl(this.scan.base, this.url)?.href ?? this.url;
    return this.#base;
  }

  /** The name of the rule by which the whole page asks that its links not be followed, if there is one. */
  get nofollow(): string | undefined {
    const { agent, hostAgent } = this.facts;
    for (const name of hostAgent ? [agent, hostAgent] : [agent]) {
      if (headerForbidsFollowing(this.headers.get("x-robots-tag") ?? "", name)) return "X-Robots-Tag";
      if (metaForbidsFollowing(this.scan.meta, name)) return "meta robots";
    }
    return undefined;
  }

  /** The uses that the page refuses. An error page has none: its `noindex` is about the error. */
  get optOuts(): OptOut[] {
    if (!this.ok) return [];
    if (this.#optOuts) return this.#optOuts;
    const { userAgent, robotsOptOuts = [] } = this.#answer!;
    const agents = userAgent ? [this.facts.agent, productToken(userAgent)] : [this.facts.agent];
    this.#optOuts = [...robotsOptOuts, ...optOutsOfPage(this.headers, this.scan.meta, agents)];
    return this.#optOuts;
  }

  get document(): Document {
    this.#document ??= this.#parse();
    return this.#document;
  }

  /**
   * Frees the tree, which is built again if it is asked for. A page waits a while for its turn at the output, and a tree
   * that lives so long costs the garbage collector about as much as it took to build.
   */
  releaseTree(): void {
    this.#document = undefined;
    this.#mainContent = undefined;
  }

  querySelector(selector: string): Element | null {
    return this.document.querySelector(selector);
  }

  querySelectorAll(selector: string): Element[] {
    return this.document.querySelectorAll(selector);
  }

  get(selector: PriceSelector): number | undefined;
  get(selector: string): string | undefined;
  get(selector: string): string | number | undefined {
    return this.document.get(selector);
  }

  getAll(selector: PriceSelector): number[];
  getAll(selector: string): string[];
  getAll(selector: string): (string | number)[] {
    return this.document.getAll(selector);
  }

  get plainText(): string {
    return this.isHtml ? toText(this.document) : this.#textOfOtherType();
  }

  get mainText(): string {
    this.#mainText ??= this.isHtml ? toText(this.#main()) : this.#textOfOtherType();
    return this.#mainText;
  }

  get markdown(): string {
    return this.isHtml ? toMarkdown(this.#main(), { links: !this.facts.noLinks }) : this.#textOfOtherType();
  }

  /** All that the page says of its subject, with its buttons and its lines about stock. */
  get watchedText(): string {
    return watchedText(this.document);
  }

  get product(): Product | undefined {
    this.#product ??= { value: this.isHtml ? mainProduct(this.document) : undefined };
    return this.#product.value;
  }

  get metadata(): PageMetadata {
    this.#metadata ??= pageMetadata(this.document);
    return this.#metadata;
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
    this.#jsonLd ??= readJsonLd(this.scan.jsonLd);
    return this.#jsonLd.values;
  }

  /** The blocks of JSON-LD that could not be read. It is 0 unless something has asked for them. */
  get unreadableJsonLd(): number {
    return this.#jsonLd?.unreadable ?? 0;
  }

  get microdata(): Item[] {
    const { values, cut } = readMicrodata(this.document);
    this.microdataWasCut = cut;
    return values;
  }

  get row(): Row {
    this.#row ??= this.#buildRow();
    return this.#row;
  }

  follow(url: string | URL | undefined, options?: FollowOptions): Follow {
    return makeFollow(url, options);
  }

  get #summary(): Summary {
    this.#bodySummary ??= this.#answer ? summaryOf(this.#answer, this.facts) : EMPTY_SUMMARY;
    return this.#bodySummary;
  }

  get #contentType(): string {
    return this.headers.get("content-type") ?? "";
  }

  #parse(): Document {
    const options = { url: this.url };
    if (this.isHtml) return parsePage(this.text(), options);
    return this.isXml ? parseXml(this.text(), options) : parsePage("", options);
  }

  #main(): Element {
    this.#mainContent ??= mainContent(this.document);
    return this.#mainContent;
  }

  #textOfOtherType(): string {
    return this.isText ? this.text() : "";
  }

  #scanBody(): Scan {
    const { scan } = this.#summary;
    const refreshHref = REFRESH.exec(this.headers.get("refresh") ?? "")?.groups?.href;
    const refreshUrl = refreshHref && webUrl(refreshHref, this.url);
    return refreshUrl ? { ...scan, links: [...scan.links, { href: refreshUrl.href, rel: "" }] } : scan;
  }

  #buildRow(): Row {
    const { provenance, requestedUrl, linkedFrom, data } = this.facts;
    const row: Row = {
      source_url: this.url,
      domain: hostOf(this.url),
      fetched_at: this.fetchedAt.toISOString(),
      http_status: this.status ?? null,
      content_hash: this.#answer?.hash ?? null,
      outcome: this.outcome,
      changed: this.changed,
      depth: this.depth,
      title: this.title ?? null,
      ...provenance,
      ...this.facts.row,
    };
    if (this.outcome === "gone") row.gone = true;
    if (this.#result?.reason) {
      row.reason = this.#result.reason;
      row.message = this.#result.message;
    }
    Object.assign(row, readContent(this, this.facts));
    if (requestedUrl !== undefined) row.requested_url = requestedUrl;
    if (linkedFrom !== undefined) row.linked_from = linkedFrom;
    if (this.optOuts.length > 0) row.opt_out = purposesIn(this.optOuts);
    if (data !== undefined) row.data = data;
    return row;
  }
}
