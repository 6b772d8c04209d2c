/**
 * Turns a page into a tree, as a browser with scripting off does (HTML standard, §13.2). The steps are in
 * `parser/`.
 */
import { Document, ELEMENT_NODE, isHtmlElement, nextNode } from "./nodes.ts";
import { TreeBuilder } from "./parser/builder.ts";
import { HTML } from "./parser/categories.ts";
import { DepthLimit } from "./parser/depth_limit.ts";
import { dispatch } from "./parser/dispatch.ts";
import { initial } from "./parser/modes_head.ts";
import { fillSelectedContents } from "./parser/selected_content.ts";
import { characters, type Token } from "./parser/tokens.ts";
import { QUERIES } from "./queries.ts";

/** Options for {@linkcode parseHtml}. */
export interface ParseOptions {
  /** The page's address, which its relative URLs are resolved against. The default is `about:blank`. */
  url?: string | URL;
}

/**
 * Builds the tree that a browser with scripting off would build. No page makes it throw.
 *
 * Streamed parts and declarative shadow roots stay as they are written. `get`, `toText`, `toMarkdown` and `mainContent`
 * read them in their places all the same. For `querySelector` to find them there too, use `parsePage`.
 *
 * ```ts
 * const document = parseHtml("<table><td>one<td>two</table>", { url: "https://example.com/" });
 * console.log(document.body?.textContent); // onetwo
 * ```
 */
export function parseHtml(source: string, options: ParseOptions = {}): Document {
  if (typeof source !== "string") throw new TypeError("parseHtml takes a string. Decode a page's bytes first.");
  const document = new Document(String(options.url ?? "about:blank"), QUERIES);
  const builder = new TreeBuilder(document, preprocess(source), initial);
  constructTree(builder);
  fillSelectedContents(builder.selectedContents);
  if (builder.hasBase) applyBase(document);
  return document;
}

/** §13.2.3.5. A byte order mark is still there if the text was read from a file as it is. */
export function preprocess(source: string): string {
  const text = source.startsWith("\ufeff") ? source.slice(1) : source;
  return text.includes("\r") ? text.replace(/\r\n?/g, "\n") : text;
}

/** §13.2.6. */
function constructTree(builder: TreeBuilder): void {
  const { tokenizer, open } = builder;
  const depthLimit = new DepthLimit(builder);
  let token: Token;
  do {
    tokenizer.allowsCdata = open.length > 0 && !open.currentIsIn(HTML);
    token = tokenizer.next();
    if (builder.ignoresLineFeed) {
      builder.ignoresLineFeed = false;
      if (token.type === "characters" && token.data.startsWith("\n")) token = characters(token.data.slice(1));
    }
    if (token.type === "startTag") depthLimit.makeRoom();
    if (token.type === "endTag" && depthLimit.absorbs(token)) continue;
    dispatch(builder, token);
  } while (token.type !== "endOfFile");
}

/** §4.2.3: the first `<base>` with an `href` counts. */
function applyBase(document: Document): void {
  for (let node = document.firstChild; node; node = nextNode(node, document)) {
    if (node.nodeType !== ELEMENT_NODE || !isHtmlElement(node, "base")) continue;
    const href = node.getAttribute("href");
    if (href === null) continue;
    return Document.setBase(document, href);
  }
}
