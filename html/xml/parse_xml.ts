/** Turns XML, such as a feed, into the same kinds of node that a page has. */
import { appendChild, insertText } from "../edit.ts";
import { type Attribute, Comment, Document, Element, MAX_DEPTH, NO_NAMESPACE, Tag } from "../nodes.ts";
import { type ParseOptions, preprocess } from "../parse.ts";
import { QUERIES } from "../queries.ts";
import { type XmlToken, XmlTokenizer } from "./tokens.ts";

/**
 * Builds the tree of an XML document, for the same selectors as a page's. No document makes it throw: an element that
 * lacks its end tag ends with its parent, and a stray `&` or `<` is text. It never loads a DTD or an external entity.
 *
 * Names keep their case and their prefix. `<dc:creator>` is matched by `dc\:creator`, or by `*|creator`.
 *
 * ```ts
 * const feed = parseXml("<rss><item><title><![CDATA[Tea & cake]]></title><link>https://example.com/a</link></item></rss>");
 * console.log(feed.get("item > title"), feed.get("item > link")); // Tea & cake https://example.com/a
 * ```
 */
export function parseXml(source: string, options: ParseOptions = {}): Document {
  if (typeof source !== "string") throw new TypeError("parseXml takes a string. Decode a document's bytes first.");
  const document = new Document(String(options.url ?? "about:blank"), QUERIES);
  const builder = new XmlTreeBuilder(document);
  for (const token of new XmlTokenizer(preprocess(source)).tokens()) builder.add(token);
  // Every document has a `documentElement`. This is the name that browsers give it when they find no XML.
  if (document.children.length === 0) {
    appendChild(document, new Element(document, new Tag("parsererror", [], NO_NAMESPACE)));
  }
  Document.setBase(document, document.documentElement.getAttribute("xml:base"));
  return document;
}

class XmlTreeBuilder {
  readonly #document: Document;
  /** The elements whose end tags haven't come, outermost first. */
  readonly #open: Element[] = [];
  /** How many of those have each name. Searching them for each stray end tag would take quadratic time. */
  readonly #openCounts = new Map<string, number>();
  /** For `xmlns` and each `xmlns:prefix`, the values that the open elements give it, outermost first. */
  readonly #namespaces = new Map<string, string[]>();

  constructor(document: Document) {
    this.#document = document;
  }

  add(token: XmlToken): void {
    // Past the limit, an element's children become its siblings.
    const innermost = this.#open.at(MAX_DEPTH - 1) ?? this.#open.at(-1);
    const parent = innermost?.content ?? innermost;
    switch (token.type) {
      case "startTag":
        appendChild(parent ?? this.#document, this.#openElement(token.name, token.attributes));
        if (token.selfClosing) this.#closeThrough(token.name);
        return;
      case "endTag":
        return this.#closeThrough(token.name);
      case "comment":
        return appendChild(parent ?? this.#document, new Comment(token.data));
      case "text":
        if (parent && token.data !== "") insertText(parent, token.data, null);
    }
  }

  #openElement(name: string, attributes: readonly Attribute[]): Element {
    for (const declaration of attributes.filter(declaresNamespace)) {
      const values = this.#namespaces.get(declaration.name) ?? [];
      values.push(declaration.value);
      this.#namespaces.set(declaration.name, values);
    }
    const element = new Element(this.#document, new Tag(name, attributes, this.#namespaceOf(name)));
    this.#open.push(element);
    this.#openCounts.set(name, (this.#openCounts.get(name) ?? 0) + 1);
    return element;
  }

  #namespaceOf(name: string): string {
    const colon = name.indexOf(":");
    const declaration = colon < 0 ? "xmlns" : `xmlns:${name.slice(0, colon)}`;
    return this.#namespaces.get(declaration)?.at(-1) ?? NO_NAMESPACE;
  }

  /** Closes the innermost element of this name and all inside it, if there is one. */
  #closeThrough(name: string): void {
    if (!this.#openCounts.get(name)) return;
    let closed: Element;
    do {
      closed = this.#open.pop()!;
      this.#openCounts.set(closed.localName, this.#openCounts.get(closed.localName)! - 1);
      for (const declaration of closed.attributes.filter(declaresNamespace)) {
        this.#namespaces.get(declaration.name)!.pop();
      }
    } while (closed.localName !== name);
  }
}

function declaresNamespace({ name }: Attribute): boolean {
  return name === "xmlns" || name.startsWith("xmlns:");
}
