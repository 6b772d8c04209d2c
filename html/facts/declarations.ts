/** Gathers what a page declares about itself, in one walk over its tree. */
import { asciiLowerCase, splitOnSpace } from "../ascii.ts";
import { assembled } from "../assembly/assemble.ts";
import { readJsonLd } from "../json_ld.ts";
import { readMicrodata } from "../microdata.ts";
import { type Document, type Element, ELEMENT_NODE, HTML_NAMESPACE, nextNode } from "../nodes.ts";
import { LONGEST_BASE, resolveUrl } from "../resolve.ts";
import { hasRel } from "../scan.ts";
import { shortName, type Thing, topLevelThings } from "./schema.ts";
import { oneLine } from "./wording.ts";

/** The address of a link that runs a script, or that adds to a basket. */
const ACTION = /^(?:#?$|javascript:)|cart|basket/;

/** A page's title, `<meta>` tags and structured data, and the elements that its facts are looked for in. */
export class Declarations {
  readonly document: Document;
  /** Each `<h1>`, `<h2>` and `<h3>`. */
  readonly headings: Element[] = [];
  /** Each `<button>` and `<input>`, and each link that acts as a button. */
  readonly controls: Element[] = [];
  /** The address in `<link rel=canonical>`, or else in `og:url`. */
  readonly canonicalUrl: string | undefined;
  title: string | undefined;
  readonly #ownUrl: URL | null;
  readonly #itemTypes = new Set<string>();
  #canonical: string | undefined;
  readonly #metas = new Map<string, string[]>();
  readonly #jsonLdBlocks: string[] = [];
  #jsonLd: Thing[] | undefined;

  constructor(parsed: Document) {
    const document = assembled(parsed);
    this.document = document;
    for (let node = document.firstChild; node; node = nextNode(node, document)) {
      if (node.nodeType === ELEMENT_NODE && node.namespaceURI === HTML_NAMESPACE) this.#note(node);
    }
    this.canonicalUrl = this.webUrl(this.#canonical) ?? this.webUrl(this.meta("og:url"));
    this.#ownUrl = URL.parse(this.canonicalUrl ?? document.URL);
  }

  #note(element: Element): void {
    for (const { name, value } of element.attributes) {
      if (name === "itemtype") this.#itemTypes.add(value);
    }
    switch (element.localName) {
      case "h1":
      case "h2":
      case "h3":
        this.headings.push(element);
        break;
      case "button":
      case "input":
        this.controls.push(element);
        break;
      case "a":
        if (ACTION.test(element.getAttribute("href") ?? "")) this.controls.push(element);
        break;
      case "title":
        this.title ??= oneLine(element.textContent);
        break;
      case "meta":
        this.#noteMeta(element);
        break;
      case "link":
        if (hasRel(asciiLowerCase(element.getAttribute("rel") ?? ""), "canonical")) {
          this.#canonical ??= oneLine(element.getAttribute("href"));
        }
        break;
      case "script":
        if (/^\s*application\/ld\+json/i.test(element.getAttribute("type") ?? "")) {
          this.#jsonLdBlocks.push(element.textContent);
        }
        break;
    }
  }

  #noteMeta(element: Element): void {
    const content = oneLine(element.getAttribute("content"));
    if (content === undefined) return;
    const names = ["property", "name", "http-equiv"].map((attribute) => element.getAttribute(attribute) ?? "");
    for (const name of new Set(splitOnSpace(asciiLowerCase(names.join(" "))))) {
      if (!this.#metas.has(name)) this.#metas.set(name, []);
      this.#metas.get(name)!.push(content);
    }
  }

  /** The contents of the `<meta>` tags with the first of these names that the page has. Names are in lower case. */
  metas(...names: string[]): string[] {
    return names.map((name) => this.#metas.get(name)).find((contents) => contents !== undefined) ?? [];
  }

  /** The first of {@linkcode Declarations.metas}. */
  meta(...names: string[]): string | undefined {
    return this.metas(...names)[0];
  }

  /** What the page's JSON-LD describes. */
  get jsonLd(): Thing[] {
    this.#jsonLd ??= topLevelThings(readJsonLd(this.#jsonLdBlocks).values);
    return this.#jsonLd;
  }

  /** What the page's microdata describes. To read it takes long, so that is done only if an item's type matches. */
  microdataWith(type: RegExp): Thing[] {
    const hasType = [...this.#itemTypes].some((itemType) => type.test(shortName(itemType.trim()).toLowerCase()));
    return hasType ? topLevelThings(readMicrodata(this.document).values) : [];
  }

  /** A link of the page made absolute, if it is an HTTP or HTTPS address. */
  webUrl(written: string | null | undefined): string | undefined {
    const url = written ? resolveUrl(written, this.document.baseURI) : null;
    const isWebUrl = url?.protocol === "https:" || url?.protocol === "http:";
    return isWebUrl && url.href.length <= LONGEST_BASE ? url.href : undefined;
  }

  /** Whether a link leads to this page. It may add to the query, as the link to a variant does. */
  isOwnUrl(written: string | undefined): boolean {
    const own = this.#ownUrl;
    if (!own || !written) return false;
    const url = resolveUrl(written, this.document.baseURI);
    if (url?.pathname.replace(/\/$/, "") !== own.pathname.replace(/\/$/, "")) return false;
    return own.search === "" || url.search === own.search || url.search.startsWith(`${own.search}&`);
  }
}
