/** Finds the numbers that highlighters put before lines of code. A number in the code itself has no such markup. */
import { isDigit, skipSpace } from "../ascii.ts";
import { type Element, ELEMENT_NODE, TEXT_NODE } from "../nodes.ts";
import { readDeclarations } from "../style.ts";

/** The classes of Pygments, Chroma, Rouge, Torchlight, react-syntax-highlighter and others. */
const NUMBER_CLASS = /(?:^|[\s_-])(?:ln|lnt|line-?(?:nos?|num|number)|gutter)(?:\s|$)/i;

/** How far a number may be inside its marked element, and that inside its block of code. */
const MAX_LEVELS = { inside: 2, outside: 4 };

/** Whether an element holds the number of a line of code. */
export function isLineNumber(element: Element): boolean {
  // Nearly all elements fail the first test, which is the cheapest.
  return element.attributes.length > 0 && holdsOnlyNumber(element) && isMarkedAsNumber(element) && isInCode(element);
}

function holdsOnlyNumber(element: Element): boolean {
  let parent = element;
  for (let level = 0; level < MAX_LEVELS.inside; level++) {
    const child = parent.firstChild;
    if (!child || child.nextSibling) return false;
    if (child.nodeType === TEXT_NODE) return isNumber(child.data);
    if (child.nodeType !== ELEMENT_NODE) return false;
    parent = child;
  }
  return false;
}

function isNumber(text: string): boolean {
  return isDigit(text.charCodeAt(skipSpace(text, 0))) && /^\s*\d+[:.]?\s*$/.test(text);
}

/** Without a class, a number is known by being kept out of what the reader copies, or hears. */
function isMarkedAsNumber(element: Element): boolean {
  if (NUMBER_CLASS.test(element.getAttribute("class") ?? "")) return true;
  if (element.getAttribute("aria-hidden") === "true") return true;
  const css = readDeclarations(element.getAttribute("style") ?? "");
  return (css.get("user-select") ?? css.get("-webkit-user-select")) === "none";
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
