/** Writes a tree as HTML again (HTML standard, §13.3). */
import { nameSet } from "./ascii.ts";
import {
  type ChildNode,
  COMMENT_NODE,
  type Element,
  ELEMENT_NODE,
  HTML_NAMESPACE,
  type ParentNode,
  TEXT_NODE,
} from "./nodes.ts";

const VOID_ELEMENTS = nameSet(
  "area base basefont bgsound br col embed frame hr img input keygen link meta param source track wbr",
);
const RAW_TEXT_ELEMENTS = nameSet("style script xmp iframe noembed noframes plaintext");

function isOneOf(element: Element | null, names: ReadonlySet<string>): boolean {
  return element?.namespaceURI === HTML_NAMESPACE && names.has(element.localName);
}

function escapeText(text: string): string {
  if (!/[&\u00a0<>]/.test(text)) return text;
  return text.replaceAll("&", "&amp;").replaceAll("\u00a0", "&nbsp;").replaceAll("<", "&lt;").replaceAll(">", "&gt;");
}

function startTagOf(element: Element): string {
  let tag = `<${element.localName}`;
  for (const { name, value } of element.attributes) tag += ` ${name}="${escapeText(value).replaceAll('"', "&quot;")}"`;
  return `${tag}>`;
}

function endTagOf(element: Element): string {
  return isOneOf(element, VOID_ELEMENTS) ? "" : `</${element.localName}>`;
}

function markupOfLeaf(node: Exclude<ChildNode, Element>): string {
  if (node.nodeType === COMMENT_NODE) return `<!--${node.data}-->`;
  if (node.nodeType !== TEXT_NODE) return `<!DOCTYPE ${node.name}>`;
  return isOneOf(node.parentElement, RAW_TEXT_ELEMENTS) ? node.data : escapeText(node.data);
}

function firstNodeIn(parent: ParentNode): ChildNode | null {
  return parent.nodeType === ELEMENT_NODE && parent.content ? parent.content.firstChild : parent.firstChild;
}

/** The markup of all that is inside a node. */
export function serializeChildren(root: ParentNode): string {
  let html = "";
  const open: Element[] = [];
  let node = firstNodeIn(root);
  while (node || open.length > 0) {
    if (!node) {
      const element = open.pop()!;
      html += endTagOf(element);
      node = element.nextSibling;
    } else if (node.nodeType === ELEMENT_NODE) {
      html += startTagOf(node);
      open.push(node);
      node = firstNodeIn(node);
    } else {
      html += markupOfLeaf(node);
      node = node.nextSibling;
    }
  }
  return html;
}

/** The markup of an element, with its own tags. */
export function serializeElement(element: Element): string {
  return startTagOf(element) + serializeChildren(element) + endTagOf(element);
}
