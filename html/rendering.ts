/** How a browser lays out an element's text. */
import { type Element, ELEMENT_NODE, type Node } from "./nodes.ts";
import { oncePerPage } from "./once_per_page.ts";
import { type Display, styleOf, type WhiteSpace } from "./style.ts";
import { isShown } from "./visibility/visibility.ts";

/** How an element takes part in the flow of text: `none` if a reader doesn't get to see it. */
export function displayOf(element: Element): Display {
  const style = styleOf(element);
  return isShown(element, style) ? style.display : "none";
}

/** The same answer is inherited by many elements, and a `style` attribute may be long. */
const knownWhiteSpaces = oncePerPage(() => new Map<Element, WhiteSpace>());

/** How white space is treated in a node, which may inherit that from the elements around it. */
export function whiteSpaceOf(node: Node): WhiteSpace {
  const innermost = node.nodeType === ELEMENT_NODE ? node : node.parentElement;
  if (!innermost) return "normal";
  const known = knownWhiteSpaces(innermost.ownerDocument);
  const unknown: Element[] = [];
  let outer: Element | null = innermost;
  for (; outer && !known.has(outer); outer = outer.parentElement) unknown.push(outer);

  let whiteSpace = outer ? known.get(outer)! : "normal";
  for (const element of unknown.reverse()) {
    whiteSpace = styleOf(element).whiteSpace ?? whiteSpace;
    known.set(element, whiteSpace);
  }
  return whiteSpace;
}

/** Turns each run of white space into one space, and drops soft hyphens, which show only at the end of a line. */
export function collapseSpace(text: string): string {
  // Most text needs no change, and to test for that is much quicker than to replace nothing.
  if (!/[\t\n\f\r\u00ad\u2028\u2029]| {2}/.test(text)) return text;
  const unhyphenated = text.includes("\u00ad") ? text.replaceAll("\u00ad", "") : text;
  return unhyphenated.replace(/[\t\n\f\r \u2028\u2029]{2,}|[\t\n\f\r\u2028\u2029]/g, " ");
}
