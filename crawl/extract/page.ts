/** A page of a crawl, and its row. */
import type { FetchResult, Reason } from "../../mod.ts";
import { hasRel, type Scan, scanHtml, visibleText } from "../../html/scan.ts";
import { webUrl } from "../discovery/url_key.ts";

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

/** Tells a {@linkcode Follow} from an item with a `url`. */
export class FollowRequest implements Follow {
  constructor(readonly url: string, readonly priority?: number) {}
}

/** What a page is made with, besides its result. */
export interface PageFacts {
  url: string;
  depth: number;
  before?: { status?: number; hash?: string };
  /** The crawler's product token, in lower case. */
  agent: string;
  maxLinks: number;
  jsonLd?: boolean;
  provenance?: Item;
}

const NO_HTML: Scan = { links: [], cut: false, meta: [], jsonLd: [] };
/** Deeper JSON would overflow the stack of whatever walks it. */
const DEEPEST_JSON = 100;

function tooDeep(value: unknown, depth = 0): boolean {
  if (!value || typeof value !== "object") return false;
  return depth > DEEPEST_JSON || Object.values(value).some((inner) => tooDeep(inner, depth + 1));
}

function parseJsonLd(source: string): unknown[] {
  try {
    // Sites wrap it in comments or CDATA, and break lines inside its strings.
    const start = source.replace("<![CDATA[", "         ").search(/[[{]/);
    const json = source.replace(/\]\]>[\s*/]{0,40}$|-->\s{0,40}$/, "").slice(start).replace(/[\t\r\n]/g, " ");
    const value = JSON.parse(json.slice(0, Math.max(json.lastIndexOf("}"), json.lastIndexOf("]")) + 1));
    return tooDeep(value) ? [] : [value].flat();
  } catch {
    return [];
  }
}

/** X-Robots-Tag: a name and a colon address the rules after it to that robot. */
function headerForbidsFollowing(header: string, agent: string): boolean {
  let mine = true;
  return header.toLowerCase().split(",").some((part) => {
    const [rule, name] = part.split(":", 2).map((word) => word.trim()).reverse();
    if (/^(unavailable_after|max-)|\s/.test(name ?? "")) return false;
    if (name) mine = name === agent;
    return mine && /\b(nofollow|^none)\b/.test(rule);
  });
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
  readonly #facts: PageFacts;
  #scan?: Scan;
  #row?: Row;

  constructor(result: FetchResult | undefined, facts: PageFacts) {
    [this.#result, this.#facts] = [result, facts];
    const { url, depth, before } = facts;
    [this.url, this.depth, this.status] = [url, depth, result?.status];
    this.ok = !!result?.hasPage && result.status >= 200 && result.status < 300;
    this.outcome = !result ? "gone" : result.hasPage ? result.outcome : "failed";
    // Error pages often hold the time, so only their status counts.
    this.changed = !result ||
      result.hasPage && (result.status !== before?.status || this.ok && result.hash !== before?.hash);
  }

  get headers(): Headers {
    return this.#result?.hasPage ? this.#result.headers : new Headers();
  }

  get body(): Uint8Array {
    return this.#result?.hasPage ? this.#result.body : new Uint8Array();
  }

  text(): string {
    return this.#result?.hasPage ? this.#result.text() : "";
  }

  get isHtml(): boolean {
    const type = this.headers.get("content-type");
    return type ? /html/i.test(type) : /^\s*<(!doctype html|[a-z]+[\s>]|!--)/i.test(this.text().slice(0, 500));
  }

  get scan(): Scan {
    if (!this.#result?.hasPage || !this.#scan && !this.isHtml) return this.#scan = NO_HTML;
    return this.#scan ??= scanHtml(this.#result.encoding === "utf-8" ? this.body : this.text(), this.#facts.maxLinks);
  }

  /** What relative links are resolved against. */
  get base(): string {
    return this.scan.base && webUrl(this.scan.base, this.url)?.href || this.url;
  }

  /** The rule by which the whole page asks that its links not be followed. */
  get nofollow(): string | undefined {
    const { agent } = this.#facts;
    if (headerForbidsFollowing(this.headers.get("x-robots-tag") ?? "", agent)) return "X-Robots-Tag";
    const mine = this.scan.meta.filter(([name]) => name === "robots" || name === agent);
    return mine.some(([, rules]) => /(^|[\s,;])(nofollow|none)($|[\s,;])/i.test(rules.replace(/: ?none/gi, "")))
      ? "meta robots"
      : undefined;
  }

  get plainText(): string {
    if (this.isHtml) return visibleText(this.text());
    return /^text\//i.test(this.headers.get("content-type") ?? "") ? this.text() : "";
  }

  get title(): string | undefined {
    return this.scan.title;
  }

  get links(): Link[] {
    const { base, nofollow: all } = this;
    const links = new Map<string, Link>();
    for (const { href, rel } of this.scan.links) {
      const url = webUrl(href, base)?.href;
      if (url && links.get(url)?.nofollow !== false) {
        links.set(url, { url, rel, nofollow: !!all || hasRel(rel, "nofollow") });
      }
    }
    return [...links.values()];
  }

  get meta(): Record<string, string> {
    return Object.fromEntries(this.scan.meta.toReversed());
  }

  get canonical(): string | undefined {
    return this.scan.canonical && webUrl(this.scan.canonical, this.base)?.href || undefined;
  }

  get jsonLd(): unknown[] {
    return this.scan.jsonLd.flatMap(parseJsonLd);
  }

  get row(): Row {
    const [result, { before, jsonLd, provenance }] = [this.#result, this.#facts];
    const gone = !result || (this.status === 404 || this.status === 410) && before?.status! < 300;
    return this.#row ??= {
      source_url: this.url,
      domain: this.url.split("/", 3)[2],
      fetched_at: (result?.hasPage ? result.fetchedAt : new Date()).toISOString(),
      http_status: this.status ?? null,
      content_hash: result?.hasPage ? result.hash : null,
      outcome: this.outcome,
      changed: this.changed,
      depth: this.depth,
      title: this.title ?? null,
      ...provenance,
      ...gone && { gone },
      ...result?.reason && { reason: result.reason, message: result.message },
      ...jsonLd && { json_ld: this.jsonLd },
    };
  }

  follow(url: string | URL, options: { priority?: number } = {}): Follow {
    return new FollowRequest(String(url), options.priority);
  }
}
