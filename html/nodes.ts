/**
 * The nodes of a parsed page. They are read-only and use the DOM's names. `edit.ts` links them into trees.
 *
 * A tree may be as deep as its page is long, so code that walks one must not recurse.
 */
import { asciiLowerCase } from "./ascii.ts";

export const HTML_NAMESPACE = "http://www.w3.org/1999/xhtml";
export const SVG_NAMESPACE = "http://www.w3.org/2000/svg";
export const MATHML_NAMESPACE = "http://www.w3.org/1998/Math/MathML";
/** For XML that declares none. */
export const NO_NAMESPACE = "";

/** Browsers nest elements no deeper than this, and nor do our parsers. */
export const MAX_DEPTH = 512;

export const ELEMENT_NODE = 1;
export const TEXT_NODE = 3;
export const COMMENT_NODE = 8;
export const DOCUMENT_NODE = 9;
export const DOCUMENT_TYPE_NODE = 10;
export const DOCUMENT_FRAGMENT_NODE = 11;

/** Any node. Its `nodeType` tells which kind it is. */
export type Node = ParentNode | ChildNode;

/** A node that can have children. */
export type ParentNode = Document | DocumentFragment | Element;

/** A node that can have a parent. */
export type ChildNode = Element | Text | Comment | DocumentType;

/** An element's attribute. */
export interface Attribute {
  /** In lower case, except for SVG's and MathML's mixed-case names such as `viewBox`. */
  readonly name: string;
  /** With character references decoded. */
  readonly value: string;
}

/** @internal What an element has from its start tag. Copies share it, and so do elements whose tags are the same. */
export class Tag {
  readonly localName: string;
  readonly attributes: readonly Attribute[];
  readonly namespaceURI: string;
  /** What has been learnt about it. See `once_per_tag.ts`. */
  notes: unknown[] | undefined;

  constructor(localName: string, attributes: readonly Attribute[], namespaceURI: string) {
    this.localName = localName;
    this.attributes = attributes;
    this.namespaceURI = namespaceURI;
  }
}

/**
 * The work behind the methods of nodes. Selectors and the serializer are built on this file, so it can't import them.
 * A document is given them instead, from `queries.ts`.
 */
export interface Queries {
  findElements(root: ParentNode, selector: string, limit: number): Element[];
  matchesSelector(element: Element, selector: string): boolean;
  closestMatch(element: Element, selector: string): Element | null;
  extractValues(root: ParentNode, selector: string, limit: number): (string | number)[];
  serializeChildren(root: ParentNode): string;
  serializeElement(element: Element): string;
}

/** A selector that gives numbers. */
export type PriceSelector = `${string}::price`;

/** @internal */
export type Writable<T> = { -readonly [Field in keyof T]: T[Field] };

/** The lists of a node's children. Most nodes are never asked for these, so each is made on first use. */
interface Lists {
  childNodes?: readonly ChildNode[];
  children?: readonly Element[];
}

const LISTS: unique symbol = Symbol("lists");
const NO_NODES: readonly never[] = Object.freeze([]);

/**
 * Gives a new node its links. The engine tunes code to the classes that it has seen, and is several times as slow where
 * it has seen many. So the base classes have no constructors, and `Element` and `Text`, which nearly all nodes are,
 * repeat these lines in their own.
 */
function startUnlinked(node: Writable<BaseNode>): void {
  node.parentNode = null;
  node.previousSibling = null;
  node.nextSibling = null;
}

/** Like {@linkcode startUnlinked}, for a node that can have children. */
function startEmpty(node: Writable<ContainerNode>): void {
  startUnlinked(node);
  node.firstChild = null;
  node.lastChild = null;
  node[LISTS] = undefined;
}

/** What all nodes have. */
export abstract class BaseNode {
  /** The node that holds this one, or null. */
  declare readonly parentNode: ParentNode | null;
  /** The node before this one in its parent, or null. */
  declare readonly previousSibling: ChildNode | null;
  /** The node after this one in its parent, or null. */
  declare readonly nextSibling: ChildNode | null;

  /** The parent, if it is an element. */
  get parentElement(): Element | null {
    return this.parentNode?.nodeType === ELEMENT_NODE ? this.parentNode : null;
  }

  /** The child nodes, in order. */
  get childNodes(): readonly ChildNode[] {
    return NO_NODES;
  }

  /** What the page's relative URLs are resolved against: its `<base href>`, or else its own URL. */
  get baseURI(): string {
    return this.parentNode?.baseURI ?? "about:blank";
  }
}

/** What elements, documents and a template's content have. */
export abstract class ContainerNode extends BaseNode {
  /** The first child node, or null. */
  declare readonly firstChild: ChildNode | null;
  /** The last child node, or null. */
  declare readonly lastChild: ChildNode | null;
  /** @internal */
  declare [LISTS]: Lists | undefined;

  /** @internal Drops the lists of a node whose children have changed. */
  static childrenChanged(node: ContainerNode): void {
    node[LISTS] = undefined;
  }

  /** The child nodes, in order. */
  override get childNodes(): readonly ChildNode[] {
    const lists = this[LISTS] ??= {};
    if (lists.childNodes) return lists.childNodes;
    const nodes: ChildNode[] = [];
    for (let node = this.firstChild; node; node = node.nextSibling) nodes.push(node);
    lists.childNodes = nodes;
    return nodes;
  }

  /** The child elements, in order. */
  get children(): readonly Element[] {
    const lists = this[LISTS] ??= {};
    lists.children ??= this.childNodes.filter((node) => node.nodeType === ELEMENT_NODE);
    return lists.children;
  }

  /** All the text inside, as it is written: hidden text and scripts included. */
  get textContent(): string {
    let text = "";
    for (let node = this.firstChild; node; node = nextNode(node, this)) {
      if (node.nodeType === TEXT_NODE) text += node.data;
    }
    return text;
  }

  /** The markup of all that is inside. */
  get innerHTML(): string {
    return queriesOf(this).serializeChildren(asParent(this));
  }

  /** The first element inside that matches a CSS selector, or null. A bad selector throws a `SyntaxError`. */
  querySelector(selector: string): Element | null {
    return queriesOf(this).findElements(asParent(this), selector, 1)[0] ?? null;
  }

  /** The elements inside that match a CSS selector, in document order. A bad selector throws a `SyntaxError`. */
  querySelectorAll(selector: string): Element[] {
    return queriesOf(this).findElements(asParent(this), selector, Infinity);
  }

  /** The amount in the first match that shows one, or undefined. */
  get(selector: PriceSelector): number | undefined;
  /** The first of the values that {@linkcode ContainerNode.getAll} would give, or undefined. */
  get(selector: string): string | undefined;
  get(selector: string): string | number | undefined {
    return queriesOf(this).extractValues(asParent(this), selector, 1)[0];
  }

  /** The amount in each match that shows one: `1299` for `1.299,00 €`. An old price beside it is passed over. */
  getAll(selector: PriceSelector): number[];
  /**
   * The text that a reader sees in each match of a CSS selector, trimmed. An ending takes something else instead:
   *
   * - `a::attr(title)`: that attribute, of each match that has it.
   * - `a::url`: `href` or else `src`, made absolute. For an image that is loaded late, it is the real address.
   * - `p::text`: each text node directly in a match, as it is written. `p ::text` takes those further inside too.
   *
   * `:scope`, or an ending alone, takes from this element itself.
   */
  getAll(selector: string): string[];
  getAll(selector: string): (string | number)[] {
    return queriesOf(this).extractValues(asParent(this), selector, Infinity);
  }
}

/** The three kinds of parent are the only classes that extend `ContainerNode`, which the compiler can't know. */
function asParent(node: ContainerNode): ParentNode {
  return node as ParentNode;
}

function queriesOf(node: ContainerNode): Queries {
  return Document.queries(documentOf(asParent(node)));
}

/** A whole page. */
export class Document extends ContainerNode {
  /** The page's address, or `about:blank` if none was given. */
  readonly URL: string;
  /** `BackCompat` for a page in quirks mode, where classes and ids match in any case. */
  readonly compatMode: "CSS1Compat" | "BackCompat" = "CSS1Compat";
  #baseURI: string;
  readonly #queries: Queries;
  #hasTemplates = false;
  // Held here, since a WeakMap keyed by documents keeps dead pages alive until a full garbage collection.
  readonly #store = new WeakMap<object, unknown>();

  /** @internal */
  constructor(url: string, queries: Queries) {
    super();
    startEmpty(this);
    this.URL = url;
    this.#baseURI = url;
    this.#queries = queries;
  }

  /** @internal */
  static queries(document: Document): Queries {
    return document.#queries;
  }

  /** @internal Records the page's `<base href>`, unless that is no URL that others can be relative to. */
  static setBase(document: Document, href: string | null): void {
    if (href === null) return;
    const url = URL.parse(href, document.URL) ?? URL.parse(href);
    if (url && url.protocol !== "data:" && url.protocol !== "javascript:") document.#baseURI = url.href;
  }

  /** @internal What has been learnt about the page, by selectors and others. */
  static store(document: Document): WeakMap<object, unknown> {
    return document.#store;
  }

  /** @internal Records that the parser has met a `<template>`. */
  static noteTemplate(document: Document): void {
    document.#hasTemplates = true;
  }

  /** @internal Whether the parser has met a `<template>`. A page without one needs no assembly. */
  static hasTemplates(document: Document): boolean {
    return document.#hasTemplates;
  }

  /** Always 9. */
  get nodeType(): 9 {
    return DOCUMENT_NODE;
  }

  /** What the page's relative URLs are resolved against: its `<base href>`, or else its own URL. */
  override get baseURI(): string {
    return this.#baseURI;
  }

  /** The `<html>` element, which every parsed page has, or the outermost element of XML. */
  get documentElement(): Element {
    return this.children[0];
  }

  /** The `<body>` element, or null in a page of frames. */
  get body(): Element | null {
    return this.documentElement.children.find((child) => child.localName === "body") ?? null;
  }
}

/** The content of a `<template>`. */
export class DocumentFragment extends ContainerNode {
  /** The page that the template is in. */
  readonly ownerDocument: Document;

  /** @internal */
  constructor(ownerDocument: Document) {
    super();
    startEmpty(this);
    this.ownerDocument = ownerDocument;
  }

  /** Always 11. */
  get nodeType(): 11 {
    return DOCUMENT_FRAGMENT_NODE;
  }

  /** What the page's relative URLs are resolved against. */
  override get baseURI(): string {
    return this.ownerDocument.baseURI;
  }
}

/** An element of HTML, SVG, MathML or other XML. */
export class Element extends ContainerNode {
  /** The page that the element comes from. */
  readonly ownerDocument: Document;
  /** What a `<template>` holds, which is not among its children. Other elements have none. */
  readonly content: DocumentFragment | undefined;
  #tag: Tag;

  /** @internal */
  constructor(ownerDocument: Document, tag: Tag) {
    super();
    const node = this as Writable<ContainerNode>;
    node.parentNode = null;
    node.previousSibling = null;
    node.nextSibling = null;
    node.firstChild = null;
    node.lastChild = null;
    node[LISTS] = undefined;
    this.ownerDocument = ownerDocument;
    this.#tag = tag;
    const isTemplate = tag.localName === "template" && tag.namespaceURI === HTML_NAMESPACE;
    this.content = isTemplate ? new DocumentFragment(ownerDocument) : undefined;
  }

  /** @internal */
  static tag(element: Element): Tag {
    return element.#tag;
  }

  /** @internal */
  static setTag(element: Element, tag: Tag): void {
    element.#tag = tag;
  }

  /** The tag name. It is in lower case, except for SVG's mixed-case names such as `foreignObject`. In XML it is as written, with its prefix. */
  get localName(): string {
    return this.#tag.localName;
  }

  /** The URL that names HTML, SVG, MathML or a vocabulary of XML. It is empty for XML that declares none. */
  get namespaceURI(): string {
    return this.#tag.namespaceURI;
  }

  /** The attributes, in the order in which they are written. */
  get attributes(): readonly Attribute[] {
    return this.#tag.attributes;
  }

  /** @internal What `console.log` shows: the start tag. */
  [Symbol.for("Deno.customInspect")](): string {
    const attributes = this.attributes.map(({ name, value }) => ` ${name}=${JSON.stringify(value)}`);
    return `<${this.localName}${attributes.join("")}>`;
  }

  /** Always 1. */
  get nodeType(): 1 {
    return ELEMENT_NODE;
  }

  /** What the page's relative URLs are resolved against. */
  override get baseURI(): string {
    return this.ownerDocument.baseURI;
  }

  /** An attribute's value, or null. On an HTML element the name may be in any case. */
  getAttribute(name: string): string | null {
    for (const attribute of this.attributes) {
      // This is asked of every element, and comparing lengths spares most of them the change of case.
      if (attribute.name.length !== name.length) continue;
      if (attribute.name === name) return attribute.value;
      if (this.namespaceURI === HTML_NAMESPACE && attribute.name === asciiLowerCase(name)) return attribute.value;
    }
    return null;
  }

  /** Whether the element has an attribute, even an empty one. */
  hasAttribute(name: string): boolean {
    return this.getAttribute(name) !== null;
  }

  /** The element's markup, with its own tags. */
  get outerHTML(): string {
    return queriesOf(this).serializeElement(this);
  }

  /** Whether the element matches a CSS selector. A bad selector throws a `SyntaxError`. */
  matches(selector: string): boolean {
    return queriesOf(this).matchesSelector(this, selector);
  }

  /** The element itself if it matches a CSS selector, or else its nearest ancestor that does, or null. */
  closest(selector: string): Element | null {
    return queriesOf(this).closestMatch(this, selector);
  }
}

/** What text and comments have. */
export abstract class CharacterData extends BaseNode {
  /** The text. */
  abstract readonly data: string;

  /** The same as `data`. */
  get textContent(): string {
    return this.data;
  }
}

/** A run of text, with character references decoded. */
export class Text extends CharacterData {
  /** The text. */
  readonly data: string;

  /** @internal */
  constructor(data: string) {
    super();
    const node = this as Writable<BaseNode>;
    node.parentNode = null;
    node.previousSibling = null;
    node.nextSibling = null;
    this.data = data;
  }

  /** Always 3. */
  get nodeType(): 3 {
    return TEXT_NODE;
  }
}

/** A comment. */
export class Comment extends CharacterData {
  /** What is between `<!--` and `-->`. */
  readonly data: string;

  /** @internal */
  constructor(data: string) {
    super();
    startUnlinked(this);
    this.data = data;
  }

  /** Always 8. */
  get nodeType(): 8 {
    return COMMENT_NODE;
  }
}

/** A page's `<!DOCTYPE>`. */
export class DocumentType extends BaseNode {
  /** Nearly always `html`. */
  readonly name: string;
  /** The identifier after `PUBLIC`, or an empty string. */
  readonly publicId: string;
  /** The URL of the DTD, or an empty string. */
  readonly systemId: string;

  /** @internal */
  constructor(name: string, publicId: string, systemId: string) {
    super();
    startUnlinked(this);
    this.name = name;
    this.publicId = publicId;
    this.systemId = systemId;
  }

  /** Always 10. */
  get nodeType(): 10 {
    return DOCUMENT_TYPE_NODE;
  }

  /** Always null. */
  get textContent(): null {
    return null;
  }
}

/** The page that a node comes from, or the node itself if it is a page. */
export function documentOf(node: ParentNode): Document {
  return node.nodeType === DOCUMENT_NODE ? node : node.ownerDocument;
}

/** The node after `node` in document order, or null at the end of `root`. It doesn't enter a template's content. */
export function nextNode(node: ChildNode, root: BaseNode): ChildNode | null {
  if (node.nodeType === ELEMENT_NODE && node.firstChild) return node.firstChild;
  return nextNodeOutside(node, root);
}

/** Like {@linkcode nextNode}, but passes over what is inside `node`. */
export function nextNodeOutside(node: ChildNode, root: BaseNode): ChildNode | null {
  for (let outer: Node | null = node; outer && outer !== root; outer = outer.parentNode) {
    if (outer.nextSibling) return outer.nextSibling;
  }
  return null;
}

/** Whether a node is the HTML element of this name, and not an SVG or MathML element that is named the same. */
export function isHtmlElement(node: Node, localName: string): boolean {
  return node.nodeType === ELEMENT_NODE && node.localName === localName && node.namespaceURI === HTML_NAMESPACE;
}

/** Whether an element is of a vocabulary that browsers don't know, such as a feed's. Its name means nothing to them. */
export function isXmlElement({ namespaceURI }: Element): boolean {
  return namespaceURI !== HTML_NAMESPACE && namespaceURI !== SVG_NAMESPACE && namespaceURI !== MATHML_NAMESPACE;
}
