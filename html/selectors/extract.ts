/** `get` and `getAll`: the text, attributes, URLs or amounts of what a selector matches. */
import { assembled } from "../assembly/assemble.ts";
import { priceIn } from "../facts/element_price.ts";
import { imageAddress } from "../images.ts";
import {
  type ChildNode,
  type Element,
  ELEMENT_NODE,
  isHtmlElement,
  isXmlElement,
  nextNode,
  nextNodeOutside,
  type ParentNode,
  TEXT_NODE,
} from "../nodes.ts";
import { resolveUrl } from "../resolve.ts";
import { toText } from "../text.ts";
import { cached } from "./cache.ts";
import { anyOf, compileChain, compileChainOrInside, usesScope } from "./compile.ts";
import { queryOn } from "./find.ts";
import { parseSelector } from "./parse.ts";
import { type Query, remembered, type Test } from "./relations.ts";
import type { ComplexSelector, Extraction } from "./syntax.ts";

/** The selectors of a list that take the same thing from their matches. */
interface Extractor {
  extraction: Extraction | undefined;
  /** For the elements inside the node that is asked. */
  test: Test;
  /** For that node itself. */
  ownTest: Test;
}

/**
 * As in Scrapy, `p ::text` takes from `p` and all that is inside it, and `::text` alone from the node that is
 * asked.
 */
function takesFromWholeTree({ compounds, extraction }: ComplexSelector): boolean {
  const { combinator, conditions } = compounds.at(-1)!;
  return extraction !== undefined && combinator === " " && conditions.length === 0;
}

/** An element matches a query that is made on itself only if the selector asks for that. */
function mayMatchItself(selector: ComplexSelector): boolean {
  return takesFromWholeTree(selector) || selector.compounds.at(-1)!.conditions.some(({ kind }) => kind === "scope");
}

function compileSelector(selector: ComplexSelector): Test {
  const { compounds } = selector;
  if (takesFromWholeTree(selector) && compounds.length > 1) return compileChainOrInside(compounds.slice(0, -1));
  return compileChain(compounds);
}

function compileExtractor(selectors: ComplexSelector[]): Extractor {
  const { extraction } = selectors[0];
  const test = anyOf(selectors.map(compileSelector));
  const ownTest = anyOf(selectors.filter(mayMatchItself).map(compileSelector));
  // An element is asked about by each of its text nodes.
  if (extraction?.kind === "text") return { extraction, test: remembered(test), ownTest: remembered(ownTest) };
  return { extraction, test, ownTest };
}

/** If every selector is like `p ::text`: a test for the elements, here each `p`, that hold all the values. */
function compileHolderTest(list: ComplexSelector[]): Test | undefined {
  const allHaveHolders = list.every((selector) => takesFromWholeTree(selector) && selector.compounds.length > 1);
  if (!allHaveHolders) return undefined;
  return anyOf(list.map(({ compounds }) => compileChain(compounds.slice(0, -1))));
}

const compile = cached((selector) => {
  const list = parseSelector(selector, { extract: true });
  const groups = Map.groupBy(list, ({ extraction }) => JSON.stringify(extraction));
  const extractors = [...groups.values()].map(compileExtractor);
  return { extractors, isHolder: compileHolderTest(list), dependsOnScope: usesScope(list) };
});

function addressOf(element: Element): string | null {
  const source = element.getAttribute("src");
  if (isHtmlElement(element, "img")) return imageAddress(element) ?? source;
  const address = element.getAttribute("href") ?? source;
  if (address !== null || !isXmlElement(element)) return address;
  // RSS has `<enclosure url="…">` and `<link>…</link>`.
  const text = element.children.length === 0 ? element.textContent.trim() : "";
  return element.getAttribute("url") ?? (text || null);
}

/** Like the DOM's `href`, it is left as it is written if it can't be made absolute. */
function urlOf(element: Element): string | null {
  const written = addressOf(element);
  if (written === null) return null;
  return resolveUrl(written, element.baseURI)?.href ?? written;
}

/** What an extractor takes from one node, or null. */
function extractFrom(node: ChildNode, extractor: Extractor, root: ParentNode, query: Query): string | number | null {
  const { extraction } = extractor;
  const matches = (element: Element): boolean =>
    element === root ? extractor.ownTest(element, query) : extractor.test(element, query);

  if (extraction?.kind === "text") {
    if (node.nodeType !== TEXT_NODE) return null;
    return node.parentElement && matches(node.parentElement) ? node.data : null;
  }
  if (node.nodeType !== ELEMENT_NODE || !matches(node)) return null;
  if (!extraction) return toText(node).trim();
  if (extraction.kind === "attr") return node.getAttribute(extraction.name);
  return extraction.kind === "url" ? urlOf(node) : priceIn(node)?.amount ?? null;
}

/** The parts of `root` that can give values. To ask every node whether it is inside a holder takes far longer. */
function* partsToSearch(root: ParentNode, isHolder: Test | undefined, query: Query): Generator<ParentNode> {
  // An element may be inside a holder itself.
  if (!isHolder || root.nodeType === ELEMENT_NODE) {
    yield root;
    return;
  }
  let node = root.firstChild;
  while (node) {
    if (node.nodeType === ELEMENT_NODE && isHolder(node, query)) {
      yield node;
      node = nextNodeOutside(node, root);
    } else {
      node = nextNode(node, root);
    }
  }
}

/** The values that a selector gives under a node, in document order. It stops once it has `limit` of them. */
export function extractValues(asked: ParentNode, selector: string, limit: number): (string | number)[] {
  const root = assembled(asked);
  const { extractors, isHolder, dependsOnScope } = compile(selector);
  const query = queryOn(root, dependsOnScope);
  const values: (string | number)[] = [];
  for (const part of partsToSearch(root, isHolder, query)) {
    const first = part.nodeType === ELEMENT_NODE ? part : part.firstChild;
    for (let node = first; node; node = nextNode(node, part)) {
      for (const extractor of extractors) {
        const value = extractFrom(node, extractor, root, query);
        if (value !== null) values.push(value);
      }
      if (values.length >= limit) return values;
    }
  }
  return values;
}
