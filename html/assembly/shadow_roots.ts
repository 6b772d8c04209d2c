/** Declarative shadow roots (HTML standard, §13.2.6.4.4) and their slots (DOM standard, §4.2.2 and 4.9). */
import { nameSet } from "../ascii.ts";
import { type ChildNode, type Element, ELEMENT_NODE, HTML_NAMESPACE, isHtmlElement, TEXT_NODE } from "../nodes.ts";

/** Besides these, any custom element may have a shadow root. */
const HOST_NAMES = nameSet("article aside blockquote body div footer h1 h2 h3 h4 h5 h6 header main nav p section span");

/** Whether a `<template>` whose `shadowrootmode` has this value declares a shadow root. */
export function isShadowRootMode(mode: string | null | undefined): boolean {
  return /^(?:open|closed)$/i.test(mode ?? "");
}

/** Whether a node is a `<template>` that declares a shadow root. */
export function isShadowRoot(node: ChildNode): node is Element {
  if (node.nodeType !== ELEMENT_NODE || !isHtmlElement(node, "template")) return false;
  return isShadowRootMode(node.getAttribute("shadowrootmode"));
}

/** The `<template>` whose content a browser shows in place of an element's children. Only the first counts. */
export function shadowRootOf(host: Element): Element | undefined {
  const mayBeHost = HOST_NAMES.has(host.localName) || host.localName.includes("-");
  if (!mayBeHost || host.namespaceURI !== HTML_NAMESPACE) return undefined;
  return host.childNodes.find(isShadowRoot);
}

/** The children of one host, which are shown only where its shadow root has a `<slot>` for them. */
export class Slots {
  /** Those of the shadow root that the host itself is in. A child of the host may be one of that root's slots. */
  readonly outer: Slots | undefined;
  readonly #childrenBySlot: Map<string, ChildNode[]>;

  constructor(shadowRoot: Element, outer: Slots | undefined) {
    this.outer = outer;
    const children = shadowRoot.parentNode!.childNodes.filter((child) => child !== shadowRoot && isSlottable(child));
    this.#childrenBySlot = Map.groupBy(children, slotNameOf);
  }

  /** The nodes that an element shows, if it is the first slot of its name and any are assigned to it. */
  takeFor(element: Element): ChildNode[] | undefined {
    if (!isHtmlElement(element, "slot")) return undefined;
    const name = element.getAttribute("name") ?? "";
    const assigned = this.#childrenBySlot.get(name);
    this.#childrenBySlot.delete(name);
    return assigned;
  }
}

function isSlottable({ nodeType }: ChildNode): boolean {
  return nodeType === ELEMENT_NODE || nodeType === TEXT_NODE;
}

function slotNameOf(node: ChildNode): string {
  return node.nodeType === ELEMENT_NODE ? node.getAttribute("slot") ?? "" : "";
}
