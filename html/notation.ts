/**
 * Writes on one line what a browser shows above or below it, so that `2<sup>31</sup>` doesn't read as 231.
 *
 * | Page                                    | Text                  |
 * |-----------------------------------------|-----------------------|
 * | `2<sup>31</sup>`, `2<sup>n+1</sup>`     | `2^31`, `2^(n+1)`     |
 * | `$19<sup>99</sup>`, `$19<sup>.99</sup>` | `$19^99`, `$19.99`    |
 * | `$<b>19</b><b>99</b>`                   | `$19^99`              |
 * | `fact<sup>1</sup>`, `fact<sup>[1]</sup>`| `fact^1`, `fact[1]`   |
 * | `1<sup>st</sup>`, `Acme<sup>®</sup>`    | `1st`, `Acme®`        |
 * | `H<sub>2</sub>O`, `101<sub>2</sub>`     | `H2O`, `101_2`        |
 */
import { isDigit, nameSet } from "./ascii.ts";
import { shortText } from "./neighbours.ts";
import { type ChildNode, type Element, ELEMENT_NODE, isHtmlElement, MATHML_NAMESPACE, TEXT_NODE } from "./nodes.ts";
import type { Style } from "./style.ts";

/** What to write around an element's text. A digit that comes straight after it must be set off by a space. */
export interface Notation {
  open: string;
  close: string;
}

/** How much of the text before an element {@linkcode notationOf} needs. */
const CONTEXT_LENGTH = 8;

/** How far an element is read to choose its notation. Without a bound, nested elements would take quadratic time. */
const PREVIEW = { nodes: 16, characters: 40 };

/** Raised endings of ordinals and abbreviations in English and the Romance languages, and trade marks. */
const RAISED_ENDINGS = nameSet("st nd rd th er ers re res ère ème èmes eme es nde me mes lle os as º ª tm sm");

/** These are endings after a numeral or in `n<sup>o</sup>`. After another letter they are exponents. */
const RAISED_LETTERS = nameSet("a d e o");

/** Cents that a style sheet raises are known by their class, or by the currency sign before the whole number. */
const CENTS_CLASS = /cents?\b|fraction|decimal|sup(?:er)?\b/i;
const WHOLE_AMOUNT = /\p{Sc}\s?\d+(?:[.,]\d{3})*$/u;

const UNMARKED: Notation = { open: "", close: "" };
const SET_OFF: Notation = { open: " ", close: "" };
const RAISED: Notation = { open: "^", close: "" };
const IN_PARENTHESES: Notation = { open: "(", close: ")" };

/** The notation of an element that comes after the text `before` on its line. Most elements need none. */
export function notationOf(element: Element, style: Style, before: string): Notation | undefined {
  if (style.position === "raised") return superscript(preview(element), before);
  if (style.position === "lowered") return subscript(preview(element), before);
  if (isHtmlElement(element, "rt")) return IN_PARENTHESES;
  if (element.namespaceURI === MATHML_NAMESPACE) return mathNotation(element);
  const followsDigit = before !== "" && isDigit(before.charCodeAt(before.length - 1));
  // A struck-out price stands next to the new one.
  if (style.isStruck) return followsDigit ? SET_OFF : UNMARKED;
  return followsDigit && holdsCents(element, before) ? RAISED : undefined;
}

function holdsCents(element: Element, before: string): boolean {
  const hasCentsClass = CENTS_CLASS.test(element.getAttribute("class") ?? "");
  return (hasCentsClass || WHOLE_AMOUNT.test(before)) && /^\d\d$/.test(shortText(element) ?? "");
}

function superscript(text: string, before: string): Notation | undefined {
  // With nothing before it, it is a currency sign, a footnote's own number, or the top of a fraction.
  if (!/[^\s([]$/.test(before)) return /\d$/.test(text) ? UNMARKED : undefined;
  // Brackets, daggers, ® and a price's decimal point set themselves off.
  if (!/^[-−+]?[\p{L}\p{N}]/u.test(text)) return undefined;
  if (RAISED_ENDINGS.has(text.toLowerCase())) return undefined;
  if (RAISED_LETTERS.has(text) && /[\d.IVXNn]$/.test(before)) return undefined;
  if (isCents(text, before)) return undefined;
  return marked("^", text);
}

/** `19.<sup>99</sup>` is a price, but `in 2019.<sup>12</sup>` ends with a footnote. */
function isCents(text: string, before: string): boolean {
  const followsYear = /(?<![\d\p{Sc}])(19|20)\d\d[.,]$/u.test(before);
  return /^\d\d(?!\d)/.test(text) && /\d[.,]$/.test(before) && !followsYear;
}

function subscript(text: string, before: string): Notation | undefined {
  const joinsNumbers = /\d$/.test(before) && /^\d/.test(text);
  const joinsWords = /\p{L}$/u.test(before) && /^\p{L}/u.test(text);
  return joinsNumbers || joinsWords ? marked("_", text) : undefined;
}

/** The parts of a formula are told apart only by their place in their parent. */
function mathNotation(element: Element): Notation | undefined {
  const parent = element.parentElement;
  if (!parent) return undefined;
  const [first, second, third] = parent.children;
  switch (parent.localName) {
    case "msup":
      return element === second ? marked("^", preview(element)) : undefined;
    case "msub":
    case "msubsup":
      if (element === second) return marked("_", preview(element));
      return element === third ? marked("^", preview(element)) : undefined;
    case "mfrac":
      return marked(element === first ? "" : "/", preview(element));
    default:
      return element.localName === "msqrt" ? marked("√", preview(element)) : undefined;
  }
}

function marked(mark: string, text: string): Notation {
  const isExpression = /[\p{L}\p{N}]\s*[-−+*/×=]\s*[\p{L}\p{N}]/u.test(text);
  return isExpression ? { open: `${mark}(`, close: ")" } : { open: mark, close: "" };
}

/** The beginning of an element's text, trimmed. */
function preview(element: Element): string {
  let text = "";
  const pending: (ChildNode | null)[] = [element.firstChild];
  let visited = 0;
  while (pending.length > 0 && visited < PREVIEW.nodes) {
    const node = pending.pop();
    if (!node) continue;
    visited++;
    pending.push(node.nextSibling);
    if (node.nodeType === ELEMENT_NODE) pending.push(node.firstChild);
    if (node.nodeType === TEXT_NODE) text += node.data.trimStart().slice(0, PREVIEW.characters);
  }
  return text.trim();
}

/** The last {@linkcode CONTEXT_LENGTH} characters of a line that ended with `before`, once `text` is added to it. */
export function extendContext(before: string, text: string): string {
  return (text.length >= CONTEXT_LENGTH ? text : before + text).slice(-CONTEXT_LENGTH);
}
