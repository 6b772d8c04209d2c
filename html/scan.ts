/**
 * The quick scan: a page's links, title, meta tags and JSON-LD, read in one pass that builds no tree.
 * The cache stores what it finds. So after changing that, raise `VERSION` in crawl/extract/summary.ts.
 */
import { Buffer } from "node:buffer";
import { isShadowRootMode } from "./assembly/shadow_roots.ts";
import { decodeEntities } from "./entities.ts";
import { Tokenizer } from "./parser/tokenizer.ts";
import { attributeOf, type TagToken } from "./parser/tokens.ts";
import { PLAIN_TAGS, RAW_TEXT_TAGS } from "./plain_tags.ts";

/** A link as it is written, without its fragment. */
export interface RawLink {
  href: string;
  /** In lower case. */
  rel: string;
}

/** The result of {@linkcode scanHtml}. */
export interface Scan {
  base?: string;
  title?: string;
  canonical?: string;
  /** Each different link once. */
  links: RawLink[];
  /** Whether there were more links than the limit. */
  cut: boolean;
  /** Name (or property) in lower case, and content. */
  meta: [name: string, content: string][];
  jsonLd: string[];
}

/** Options for {@linkcode scanHtml}. */
export interface ScanOptions {
  /** Whether the page is served as XHTML, where `<script src="a.js"/>` closes itself and CDATA is text. */
  xml?: boolean;
}

const LONGEST_TITLE = 2000;
const MOST_META = 1000;
const JSON_LD_TYPE = /^\s*application\/ld\+json/i;
/** `5; url='next.html'`, once its white space is collapsed. */
const REFRESH = /^[\d.]+ ?[;,] ?(?:url ?= ?)?['"]?([^'"]+)/i;

/** Whether a `rel` holds a keyword. */
export function hasRel(rel: string, keyword: string): boolean {
  return rel.includes(keyword) && rel.split(/[\s,]+/).includes(keyword);
}

function collapseSpace(text: string): string {
  return text.replace(/[\t\n\f\r ]+/g, " ").trim();
}

/** Decodes a string that has one character for each byte. */
function decodeUtf8(bytes: string): string {
  return /[\x80-\xff]/.test(bytes) ? Buffer.from(bytes, "latin1").toString() : bytes;
}

/**
 * Reads a document once, keeping at most `maxLinks` different links. UTF-8 can be given as bytes, which takes half
 * the time: markup is ASCII, so only the pieces that are kept need decoding.
 */
export function scanHtml(source: string | Uint8Array, maxLinks: number, options: ScanOptions = {}): Scan {
  const scanner = new PageScanner(source, maxLinks, options.xml ?? false);
  scanner.run();
  return scanner.scan;
}

class PageScanner {
  readonly scan: Scan = { links: [], cut: false, meta: [], jsonLd: [] };
  readonly #html: string;
  readonly #tokenizer: Tokenizer;
  readonly #maxLinks: number;
  readonly #isXml: boolean;
  readonly #seenLinks = new Set<string>();
  #openSvgs = 0;
  /** The templates whose content is not shown. A shadow root counts only if it is inside one of those. */
  #openTemplates = 0;

  constructor(source: string | Uint8Array, maxLinks: number, isXml: boolean) {
    if (typeof source === "string") {
      this.#html = source;
      this.#tokenizer = new Tokenizer(source);
    } else {
      this.#html = Buffer.from(source.buffer, source.byteOffset, source.length).toString("latin1");
      this.#tokenizer = new Tokenizer(this.#html, decodeUtf8);
    }
    this.#maxLinks = maxLinks;
    this.#isXml = isXml;
  }

  run(): void {
    const tokenizer = this.#tokenizer;
    while (true) {
      this.#readPlainTags();
      tokenizer.allowsCdata = this.#isXml || this.#openSvgs > 0;
      const token = tokenizer.next();
      if (token.type === "endOfFile") return;
      if (token.type === "startTag") this.#startTag(token);
      else if (token.type === "endTag") this.#endTag(token);
    }
  }

  /** Moves the tokenizer on to the next markup that the short cut can't read. */
  #readPlainTags(): void {
    let previousHref: string | undefined;
    // After a comment that the file ends in, the tokenizer is past the end.
    PLAIN_TAGS.lastIndex = Math.min(this.#tokenizer.position, this.#html.length);
    while (true) {
      const href: string | undefined = PLAIN_TAGS.exec(this.#html)![1];
      if (href === undefined) break;
      // A table of contents has long runs of links to one page.
      if (href !== previousHref && this.#openTemplates === 0) this.#keepLink(href, "");
      previousHref = href;
    }
    this.#tokenizer.position = PLAIN_TAGS.lastIndex;
  }

  #startTag(tag: TagToken): void {
    const closesItself = tag.selfClosing && (this.#isXml || this.#openSvgs > 0 || tag.name === "svg");
    if (this.#openTemplates === 0) this.#readAttributes(tag);
    if (closesItself) return;
    if (tag.name === "svg") this.#openSvgs++;
    else if (tag.name === "template") this.#openTemplate(tag);
    else if (RAW_TEXT_TAGS.includes(tag.name)) this.#readRawText(tag);
  }

  #openTemplate(tag: TagToken): void {
    const isShown = this.#openTemplates === 0 && isShadowRootMode(attributeOf(tag, "shadowrootmode"));
    if (!isShown) this.#openTemplates++;
  }

  #endTag({ name }: TagToken): void {
    if (name === "svg" && this.#openSvgs > 0) this.#openSvgs--;
    if (name === "template" && this.#openTemplates > 0) this.#openTemplates--;
  }

  #readAttributes(tag: TagToken): void {
    switch (tag.name) {
      case "a":
      case "area":
        return this.#addLink(attributeOf(tag, "href"), attributeOf(tag, "rel"));
      case "frame":
      case "iframe":
        // An empty `src` is a blank frame, not the page itself.
        return this.#addLink(attributeOf(tag, "src") || undefined);
      case "base":
        this.scan.base ??= attributeOf(tag, "href");
        return;
      case "meta":
        return this.#readMeta(tag);
      case "link":
        return this.#readLinkTag(tag);
    }
  }

  #readRawText(tag: TagToken): void {
    const tokenizer = this.#tokenizer;
    const isInPage = this.#openTemplates === 0;
    if (isInPage && tag.name === "title" && this.#openSvgs === 0) {
      const title = tokenizer.readRcdata(tag.name);
      this.scan.title ??= collapseSpace(title).slice(0, LONGEST_TITLE);
    } else if (isInPage && tag.name === "script" && JSON_LD_TYPE.test(attributeOf(tag, "type") ?? "")) {
      const text = tokenizer.readRawText(tag.name);
      const isEscaped = this.#isXml && !text.includes("<![CDATA[");
      this.scan.jsonLd.push(isEscaped ? decodeEntities(text, true) : text);
    } else {
      tokenizer.skipRawText(tag.name);
    }
  }

  #readMeta(tag: TagToken): void {
    const content = attributeOf(tag, "content");
    if (content === undefined) return;
    const name = attributeOf(tag, "name") ?? attributeOf(tag, "property");
    if (name && this.scan.meta.length < MOST_META) this.scan.meta.push([name.trim().toLowerCase(), content]);
    const isRefresh = attributeOf(tag, "http-equiv")?.toLowerCase() === "refresh";
    if (isRefresh) this.#addLink(REFRESH.exec(collapseSpace(content))?.[1]);
  }

  #readLinkTag(tag: TagToken): void {
    const rel = attributeOf(tag, "rel")?.toLowerCase() ?? "";
    if (hasRel(rel, "canonical")) this.scan.canonical ??= attributeOf(tag, "href");
    if (hasRel(rel, "next")) this.#addLink(attributeOf(tag, "href"), rel);
  }

  #addLink(target: string | undefined, rel = ""): void {
    if (target === undefined) return;
    const fragmentStart = target.indexOf("#");
    this.#keepLink(fragmentStart < 0 ? target : target.slice(0, fragmentStart), rel);
  }

  #keepLink(href: string, rel: string): void {
    const key = rel ? `${href}#${rel}` : href;
    if (this.#seenLinks.has(key)) return;
    if (this.#seenLinks.size >= this.#maxLinks) {
      this.scan.cut = true;
      return;
    }
    this.#seenLinks.add(key);
    this.scan.links.push({ href, rel: rel.toLowerCase() });
  }
}
