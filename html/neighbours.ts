/** Short looks at what is in and beside an element. Each is bounded, so it may be taken at every element of a page. */
import { isAllSpace } from "./ascii.ts";
import { type ChildNode, type Element, ELEMENT_NODE, TEXT_NODE } from "./nodes.ts";
import { styleOf } from "./style.ts";

/** A label, a price or a line's number is within these limits. */
const SHORT = { nodes: 24, characters: 120 };

/** How many comments and runs of white space may stand between two elements that are side by side. */
const MAX_GAP = 4;

/** An element's text, trimmed, or undefined if it is longer than a label or has more markup. */
export function shortText(element: Element): string | undefined {
  let text = "";
  let visited = 0;
  const pending: (ChildNode | null)[] = [element.firstChild];
  while (pending.length > 0) {
    const node = pending.pop();
    if (!node) continue;
    visited++;
    if (visited > SHORT.nodes) return undefined;
    pending.push(node.nextSibling);
    if (node.nodeType === ELEMENT_NODE && styleOf(node).display !== "none") pending.push(node.firstChild);
    if (node.nodeType === TEXT_NODE) text += node.data.trim() === "" ? " " : node.data;
  }
  const trimmed = text.trim();
  return trimmed.length <= SHORT.characters ? trimmed : undefined;
}

/** The element on one side of a node, if no words stand between them. */
export function neighbour(node: ChildNode, side: "previousSibling" | "nextSibling"): Element | undefined {
  let sibling = node[side];
  for (let gap = 0; sibling && gap <= MAX_GAP; gap++) {
    if (sibling.nodeType === ELEMENT_NODE) return sibling;
    if (sibling.nodeType === TEXT_NODE && !isAllSpace(sibling.data)) return undefined;
    sibling = sibling[side];
  }
  return undefined;
}

/** The elements on both sides of a node. */
export function neighbours(node: ChildNode): Element[] {
  return [neighbour(node, "previousSibling"), neighbour(node, "nextSibling")].filter((found) => found !== undefined);
}

/** An element's first child, if that is an element and no words come before it. */
export function leadingElement({ firstChild }: Element): Element | undefined {
  if (!firstChild) return undefined;
  if (firstChild.nodeType === ELEMENT_NODE) return firstChild;
  const isWords = firstChild.nodeType === TEXT_NODE && !isAllSpace(firstChild.data);
  return isWords ? undefined : neighbour(firstChild, "nextSibling");
}
