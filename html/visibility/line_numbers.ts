/** Finds the numbers that highlighters put before lines of code. A number in the code itself has no such markup. */
import { type Element, ELEMENT_NODE, TEXT_NODE } from "../nodes.ts";
import type { Style } from "../style.ts";

/** How far a number may be inside its marked element, and that inside its block of code. */
const MAX_LEVELS = { inside: 2, outside: 4 };

/** Whether an element holds the number of a line of code. */
export function isLineNumber(element: Element, { isGutter, isAriaHidden }: Style): boolean {
  return (isGutter || isAriaHidden) && holdsOnlyNumber(element) && isInCode(element);
}

function holdsOnlyNumber(element: Element): boolean {
  let parent = element;
  for (let level = 0; level < MAX_LEVELS.inside; level++) {
    const child = parent.firstChild;
    if (!child || child.nextSibling) return false;
    if (child.nodeType === TEXT_NODE) return /^\s*\d+[:.]?\s*$/.test(child.data);
    if (child.nodeType !== ELEMENT_NODE) return false;
    parent = child;
  }
  return false;
}

/** A `<code>` with such a class holds the whole listing, even if that is only a number. */
function isInCode(element: Element): boolean {
  if (element.localName === "code") return false;
  let outer = element.parentElement;
  for (let level = 0; outer && level < MAX_LEVELS.outside; level++) {
    if (outer.localName === "pre" || outer.localName === "code") return true;
    outer = outer.parentElement;
  }
  return false;
}
