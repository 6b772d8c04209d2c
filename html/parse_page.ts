/** Parses a page and assembles it. */
import { assembled } from "./assembly/assemble.ts";
import type { Document } from "./nodes.ts";
import { parseHtml, type ParseOptions } from "./parse.ts";

/**
 * Like {@linkcode parseHtml}, but gives the tree that a browser shows: the parts that React streams are in the place
 * of their fallbacks, and a declarative shadow root is in the place of its host's children. No page makes it throw.
 *
 * ```ts
 * const source = `<x-price><template shadowrootmode="open"><p class="price">£24.00</p></template></x-price>`;
 * console.log(parsePage(source).querySelector(".price")?.textContent); // £24.00
 * ```
 */
export function parsePage(source: string, options: ParseOptions = {}): Document {
  return assembled(parseHtml(source, options));
}
