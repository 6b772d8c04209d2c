/** `querySelector`, `querySelectorAll`, `matches` and `closest` (DOM standard, §4.2.6 and 4.9). */
import {
  Document,
  DOCUMENT_NODE,
  documentOf,
  type Element,
  ELEMENT_NODE,
  nextNode,
  type ParentNode,
} from "../nodes.ts";
import { cached } from "./cache.ts";
import { compileList, usesScope } from "./compile.ts";
import { parseSelector } from "./parse.ts";
import type { Query } from "./relations.ts";

const compile = cached((selector) => {
  const list = parseSelector(selector, { extract: false });
  return { test: compileList(list), dependsOnScope: usesScope(list) };
});

/** A query that is made on `root`. */
export function queryOn(root: ParentNode, dependsOnScope: boolean): Query {
  const pageStore = Document.store(documentOf(root));
  return { scope: scopeOf(root), pageStore, store: dependsOnScope ? new WeakMap() : pageStore };
}

function scopeOf(root: ParentNode): Element | null {
  if (root.nodeType === DOCUMENT_NODE) return root.documentElement;
  return root.nodeType === ELEMENT_NODE ? root : null;
}

/** The first `limit` elements inside `root` that match, in document order. */
export function findElements(root: ParentNode, selector: string, limit: number): Element[] {
  const { test, dependsOnScope } = compile(selector);
  const query = queryOn(root, dependsOnScope);
  const found: Element[] = [];
  for (let node = root.firstChild; node && found.length < limit; node = nextNode(node, root)) {
    if (node.nodeType === ELEMENT_NODE && test(node, query)) found.push(node);
  }
  return found;
}

export function matchesSelector(element: Element, selector: string): boolean {
  const { test, dependsOnScope } = compile(selector);
  return test(element, queryOn(element, dependsOnScope));
}

export function closestMatch(element: Element, selector: string): Element | null {
  const { test, dependsOnScope } = compile(selector);
  const query = queryOn(element, dependsOnScope);
  let candidate: Element | null = element;
  while (candidate && !test(candidate, query)) candidate = candidate.parentElement;
  return candidate;
}
