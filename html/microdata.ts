/** Reads a page's microdata (HTML standard, §5), and gives it the shape that the same data has in JSON-LD. */
import { splitOnSpace } from "./ascii.ts";
import {
  type ChildNode,
  type Document,
  type Element,
  ELEMENT_NODE,
  HTML_NAMESPACE,
  nextNode,
  nextNodeOutside,
  TEXT_NODE,
} from "./nodes.ts";

/** `@context`, `@type` and `@id` where the item has them, and then each property's one value or list of values. */
export type MicrodataItem = Record<string, unknown>;

/** The result of {@linkcode readMicrodata}. */
export interface Microdata {
  /** The top-level items, in document order. */
  values: MicrodataItem[];
  /** Whether something was left out, because the items were nested too deeply or were far larger than the page. */
  cut: boolean;
}

/** Of items in items. Deeper data would overflow the stack of whatever walks it. */
const DEEPEST_NESTING = 50;

// With `itemref`, or several names in an `itemprop`, a few elements can describe a huge tree. So each node that is read
// is paid for from a budget, counted in characters, that grows with the page.
const BASE_BUDGET = 2_000_000;
const BUDGET_PER_CHARACTER = 10;
const COST_OF_A_NODE = 20;

/** §5.2.4: the attribute that holds an element's value, if that is a URL. */
const URL_ATTRIBUTES = new Map([
  ["audio", "src"],
  ["embed", "src"],
  ["iframe", "src"],
  ["img", "src"],
  ["source", "src"],
  ["track", "src"],
  ["video", "src"],
  ["a", "href"],
  ["area", "href"],
  ["link", "href"],
  ["object", "data"],
]);

/** The items that a page marks up with `itemscope` and `itemprop`. */
export function readMicrodata(document: Document): Microdata {
  const topLevel = document.querySelectorAll("[itemscope]:not([itemprop])").filter(isHtml);
  if (topLevel.length === 0) return { values: [], cut: false };
  const reader = new ItemReader(document);
  const items = topLevel.map((element) => reader.readItem(element, undefined));
  return { values: items.filter((item) => item !== undefined), cut: reader.cut };
}

function isHtml(element: Element): boolean {
  return element.namespaceURI === HTML_NAMESPACE;
}

function isItem(element: Element): boolean {
  return isHtml(element) && element.hasAttribute("itemscope");
}

/** The different words of an attribute. */
function wordsOf(element: Element, attribute: string): string[] {
  return [...new Set(splitOnSpace(element.getAttribute(attribute) ?? ""))];
}

function oneOrList<Value>(values: Value[]): Value | Value[] {
  return values.length === 1 ? values[0] : values;
}

function costOf(node: ChildNode): number {
  if (node.nodeType === TEXT_NODE) return COST_OF_A_NODE + node.data.length;
  if (node.nodeType !== ELEMENT_NODE) return COST_OF_A_NODE;
  return node.attributes.reduce((cost, { name, value }) => cost + name.length + value.length, COST_OF_A_NODE);
}

/** `https://schema.org` for the type `https://schema.org/Product`. A type that is no URL has none. */
function vocabularyOf(type: string): string | undefined {
  const url = URL.parse(type);
  if (!url || url.pathname.length + url.hash.length <= 1) return undefined;
  if (type.includes("#")) return type.slice(0, type.lastIndexOf("#") + 1);
  return type.includes("/") ? type.slice(0, type.lastIndexOf("/")) : undefined;
}

/** `Product` for that type. One from another vocabulary stays whole. */
function shortType(type: string, vocabulary: string | undefined): string {
  if (vocabulary === undefined || vocabularyOf(type) !== vocabulary) return type;
  return type.slice(vocabulary.length).replace(/^\//, "") || type;
}

class ItemReader {
  cut = false;
  #budget = BASE_BUDGET;
  readonly #byId = new Map<string, Element>();
  readonly #documentOrder = new Map<Element, number>();
  /** The items that are being read, each inside the one before. */
  readonly #openItems = new Set<Element>();

  constructor(document: Document) {
    for (let node = document.firstChild; node; node = nextNode(node, document)) {
      this.#budget += BUDGET_PER_CHARACTER * costOf(node);
      if (node.nodeType !== ELEMENT_NODE) continue;
      this.#documentOrder.set(node, this.#documentOrder.size);
      const id = node.getAttribute("id");
      if (id && !this.#byId.has(id)) this.#byId.set(id, node);
    }
  }

  /** Says whether the budget allows it. */
  #pay(cost: number): boolean {
    this.#budget -= cost;
    if (this.#budget < 0) this.cut = true;
    return this.#budget >= 0;
  }

  /** §5.4.1, "get the object". `outerVocabulary` is the `@context` that is in force already. */
  readItem(element: Element, outerVocabulary: string | undefined): MicrodataItem | undefined {
    if (!this.#pay(costOf(element))) return undefined;
    const itemId = element.getAttribute("itemid");
    const id = itemId === null ? undefined : this.#absoluteUrl(itemId, element);
    // An item that holds itself. JSON-LD can say so only by its id.
    if (this.#openItems.has(element)) return id ? { "@id": id } : undefined;
    if (this.#openItems.size >= DEEPEST_NESTING) {
      this.cut = true;
      return undefined;
    }

    const types = wordsOf(element, "itemtype");
    const vocabulary = vocabularyOf(types[0] ?? "") ?? outerVocabulary;
    const fields = new Map<string, unknown>();
    if (vocabulary !== outerVocabulary) fields.set("@context", vocabulary);
    if (types.length > 0) fields.set("@type", oneOrList(types.map((type) => shortType(type, vocabulary))));
    if (id) fields.set("@id", id);

    this.#openItems.add(element);
    for (const [name, values] of this.#readProperties(element, vocabulary)) fields.set(name, oneOrList(values));
    this.#openItems.delete(element);
    // Unlike an assignment, this makes `__proto__` a field like any other.
    return Object.fromEntries(fields);
  }

  #readProperties(item: Element, vocabulary: string | undefined): Map<string, unknown[]> {
    const properties = new Map<string, unknown[]>();
    for (const element of this.#propertyElements(item)) {
      for (const name of wordsOf(element, "itemprop")) {
        // It would pass for one of JSON-LD's own keywords.
        if (name.startsWith("@")) continue;
        if (!this.#pay(costOf(element))) return properties;
        const value = isItem(element) ? this.readItem(element, vocabulary) : this.#valueOf(element);
        if (value === undefined) continue;
        if (!properties.has(name)) properties.set(name, []);
        properties.get(name)!.push(value);
      }
    }
    return properties;
  }

  /** §5.2.5, "the properties of an item". */
  #propertyElements(item: Element): Element[] {
    const referenced = wordsOf(item, "itemref").flatMap((id) => this.#byId.get(id) ?? []);
    const seen = new Set<Element>([item]);
    const results: Element[] = [];
    for (const root of [...item.childNodes, ...referenced]) {
      let node: ChildNode | null = root;
      while (node && this.#pay(costOf(node))) {
        if (node.nodeType !== ELEMENT_NODE || seen.has(node)) {
          node = nextNodeOutside(node, root);
          continue;
        }
        seen.add(node);
        if (isHtml(node) && node.hasAttribute("itemprop")) results.push(node);
        node = isItem(node) ? nextNodeOutside(node, root) : nextNode(node, root);
      }
    }
    return results.sort((first, second) => this.#documentOrder.get(first)! - this.#documentOrder.get(second)!);
  }

  /** §5.2.4, "the property value". */
  #valueOf(element: Element): string | undefined {
    const name = element.localName;
    // The standard reads `content` only on <meta>. Schema.org's own examples have it on <span>, and sites follow those.
    const content = element.getAttribute("content");
    if (content !== null || name === "meta") return content ?? "";
    const urlAttribute = URL_ATTRIBUTES.get(name);
    if (urlAttribute) {
      const written = element.getAttribute(urlAttribute);
      return written === null ? "" : this.#absoluteUrl(written, element);
    }
    if (name === "data" || name === "meter") return element.getAttribute("value") ?? "";
    const dateTime = name === "time" ? element.getAttribute("datetime") : null;
    return dateTime ?? this.#textOf(element);
  }

  /** It stays as it is written if it can't be made absolute. */
  #absoluteUrl(written: string, element: Element): string | undefined {
    if (!this.#pay(element.baseURI.length)) return undefined;
    return URL.parse(written, element.baseURI)?.href ?? written;
  }

  /** The text content, trimmed. */
  #textOf(element: Element): string | undefined {
    let text = "";
    for (let node = element.firstChild; node; node = nextNode(node, element)) {
      if (!this.#pay(costOf(node))) return undefined;
      if (node.nodeType === TEXT_NODE) text += node.data;
    }
    return text.trim();
  }
}
