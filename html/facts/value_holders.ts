/** Finds the elements of a page that hold a known value. */
import { type Element, ELEMENT_NODE, nextNode, type ParentNode, type Text, TEXT_NODE } from "../nodes.ts";
import { collapseSpace } from "../rendering.ts";
import { toText } from "../text.ts";
import { priceIn } from "./element_price.ts";
import { isPlainName } from "./element_selectors.ts";

/** An element, and the ending of a selector that takes the value from it. It is empty for the element's text. */
export interface Holder {
  element: Element;
  ending: string;
}

export const PRICE_ENDING = "::price";

const LIMITS = {
  /** A value such as "1" may be all over a page. */
  holders: 12,
  /** How many texts that begin like the value are looked into. */
  beginnings: 100,
  /** How many elements around such a text may hold the rest of the value. */
  wrappers: 4,
};

/** The first few elements in `root` that hold a value. */
export function holdersOf(value: string | number, root: ParentNode): Holder[] {
  const holders: Holder[] = [];
  const tried = new Set<Element>();
  let beginnings = 0;
  const first = root.nodeType === ELEMENT_NODE ? root : root.firstChild;
  for (let node = first; node && holders.length < LIMITS.holders; node = nextNode(node, root)) {
    if (node.nodeType === ELEMENT_NODE) holders.push(...inAttributes(value, node));
    if (node.nodeType !== TEXT_NODE || beginnings >= LIMITS.beginnings || !mayBegin(value, node)) continue;
    beginnings++;
    if (node.data === value) holders.push({ element: node.parentElement!, ending: "::text" });
    for (const element of wrappersOf(node, root)) {
      if (!tried.has(element)) holders.push(...inText(value, element));
      tried.add(element);
    }
  }
  return holders;
}

/** The number that `::price` would have given for a value, if it may have. */
export function amountOf(value: string | number): number | undefined {
  return typeof value === "number" || String(Number(value)) === value ? Number(value) : undefined;
}

function inAttributes(value: string | number, element: Element): Holder[] {
  const endings: string[] = [];
  for (const attribute of element.attributes) {
    const { name } = attribute;
    if (attribute.value === value && isPlainName(name)) endings.push(`::attr(${name})`);
    else if ((name === "href" || name === "src") && isLinkTo(value, element)) endings.push("::url");
    else if ((name === "content" || name === "value") && hasAmount(value, element)) endings.push(PRICE_ENDING);
  }
  return endings.slice(0, LIMITS.holders).map((ending) => ({ element, ending }));
}

function isLinkTo(value: string | number, element: Element): boolean {
  return typeof value === "string" && value.startsWith("http") && element.get(":scope::url") === value;
}

function hasAmount(value: string | number, element: Element): boolean {
  const amount = amountOf(value);
  return amount !== undefined && priceIn(element)?.amount === amount;
}

function inText(value: string | number, element: Element): Holder[] {
  if (typeof value === "string" && toText(element).trim() === value) return [{ element, ending: "" }];
  return hasAmount(value, element) ? [{ element, ending: PRICE_ENDING }] : [];
}

/** Whether a text may be the value, or its first part. */
function mayBegin(value: string | number, { data, parentElement }: Text): boolean {
  if (!parentElement || parentElement.localName === "script" || parentElement.localName === "style") return false;
  const text = collapseSpace(data).trim();
  if (text === "") return false;
  if (typeof value === "string" && value.trimStart().startsWith(text)) return true;
  if (amountOf(value) === undefined) return false;
  const digits = text.replace(/\D+/g, "");
  const [whole] = String(value).split(".");
  return digits.startsWith(whole);
}

function wrappersOf(text: Text, root: ParentNode): Element[] {
  const wrappers: Element[] = [];
  for (let outer = text.parentElement; outer && wrappers.length < LIMITS.wrappers; outer = outer.parentElement) {
    wrappers.push(outer);
    if (outer === root) break;
  }
  return wrappers;
}
