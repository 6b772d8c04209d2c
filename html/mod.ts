/**
 * Reads HTML as a browser does, and finds things in it with CSS selectors. It does no I/O.
 *
 * ```ts
 * import { parseHtml } from "@doorstep/fetch/html";
 *
 * const source = `<article><h3><a href="/tea">Tea</a></h3><p class="price">£3</article>`;
 * const document = parseHtml(source, { url: "https://shop.example.com/" });
 * for (const card of document.querySelectorAll("article")) {
 *   console.log(card.get("h3"), card.get(".price"), card.get("h3 a::url"));
 * }
 * ```
 *
 * @module
 */
export type {
  Attribute,
  BaseNode,
  CharacterData,
  ChildNode,
  Comment,
  ContainerNode,
  Document,
  DocumentFragment,
  DocumentType,
  Element,
  Node,
  ParentNode,
  PriceSelector,
  Text,
} from "./nodes.ts";
export { parseHtml, type ParseOptions } from "./parse.ts";
export { parsePage } from "./parse_page.ts";
export { parseXml } from "./xml/parse_xml.ts";
export { toText } from "./text.ts";
export { toMarkdown } from "./markdown/markdown.ts";
export { mainContent } from "./content/main_content.ts";
export { parsePrice, type Price, type PriceOptions } from "./facts/price.ts";
export { mainProduct, type Product } from "./facts/product.ts";
export type { Variant } from "./facts/variants.ts";
export type { Availability } from "./facts/availability.ts";
export { type PageMetadata, pageMetadata } from "./facts/metadata.ts";
