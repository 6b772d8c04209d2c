/** Runs the outside test data for the HTML parser and the selectors. The tests and `bench/html.ts` share it. */
import { existsSync } from "node:fs";
import {
  COMMENT_NODE,
  DOCUMENT_TYPE_NODE,
  type Element,
  HTML_NAMESPACE,
  MATHML_NAMESPACE,
  type ParentNode,
  SVG_NAMESPACE,
  TEXT_NODE,
} from "../html/nodes.ts";
import { parseHtml } from "../html/parse.ts";

const TREES_FILE = new URL("../../shared/data/html-trees.json", import.meta.url);
const SELECTORS_FILE = new URL("../../shared/data/selectors.json", import.meta.url);

/** Whether the data is there. It is not part of the repository. */
export const HAS_DATA = existsSync(TREES_FILE) && existsSync(SELECTORS_FILE);

/** How many cases there are, and a line about each that failed. */
export interface Score {
  total: number;
  failures: string[];
}

const PREFIXES: Record<string, string> = { [HTML_NAMESPACE]: "", [SVG_NAMESPACE]: "svg ", [MATHML_NAMESPACE]: "math " };

/** On an SVG or MathML element, the dump shows these with a space for the colon. */
const NAMESPACED_ATTRIBUTES = new Set([
  ...["actuate", "arcrole", "href", "role", "show", "title", "type"].map((name) => `xlink:${name}`),
  "xml:lang",
  "xml:space",
  "xmlns:xlink",
]);

function dumpAttributes(element: Element): string[] {
  const isForeign = element.namespaceURI !== HTML_NAMESPACE;
  return element.attributes
    .map(({ name, value }) => ({
      name: isForeign && NAMESPACED_ATTRIBUTES.has(name) ? name.replace(":", " ") : name,
      value,
    }))
    .sort((first, second) => first.name < second.name ? -1 : 1)
    .map(({ name, value }) => `${name}="${value}"`);
}

function dumpChildren(parent: ParentNode, indent: string): string[] {
  return parent.childNodes.flatMap((node) => {
    if (node.nodeType === TEXT_NODE) return `${indent}"${node.data}"`;
    if (node.nodeType === COMMENT_NODE) return `${indent}<!-- ${node.data} -->`;
    if (node.nodeType === DOCUMENT_TYPE_NODE) {
      const identifiers = node.publicId || node.systemId ? ` "${node.publicId}" "${node.systemId}"` : "";
      return `${indent}<!DOCTYPE ${node.name}${identifiers}>`;
    }
    const lines = [`${indent}<${PREFIXES[node.namespaceURI]}${node.localName}>`];
    lines.push(...dumpAttributes(node).map((attribute) => `${indent}  ${attribute}`));
    if (node.content) lines.push(`${indent}  content`, ...dumpChildren(node.content, `${indent}    `));
    return [...lines, ...dumpChildren(node, `${indent}  `)];
  });
}

/** A tree in the format of html5lib's tests. */
export function dumpTree(root: ParentNode): string {
  return dumpChildren(root, "| ").join("\n");
}

/** Parses each document of html5lib's tests, and compares its tree. */
export function scoreTrees(): Score {
  const cases: { id: string; html: string; tree: string }[] = JSON.parse(Deno.readTextFileSync(TREES_FILE));
  const failed = cases.filter(({ html, tree }) => dumpTree(parseHtml(html)) !== tree);
  return { total: cases.length, failures: failed.map(({ id, html }) => `${id}: ${JSON.stringify(html)}`) };
}

interface SelectorCases {
  html: string;
  valid: { selector: string; expect: string[] }[];
  invalid: string[];
}

function isRefused(root: ParentNode, selector: string): boolean {
  try {
    root.querySelector(selector);
    return false;
  } catch (error) {
    return error instanceof SyntaxError;
  }
}

/** Runs the selectors of web-platform-tests. A failure is named by its selector. */
export function scoreSelectors(): { valid: Score; invalid: Score } {
  const { html, valid, invalid }: SelectorCases = JSON.parse(Deno.readTextFileSync(SELECTORS_FILE));
  const document = parseHtml(html);
  const wrong = valid.filter(({ selector, expect }) => {
    if (isRefused(document, selector)) return true;
    const ids = document.querySelectorAll(selector).map((element) => element.getAttribute("id"));
    return JSON.stringify(ids) !== JSON.stringify(expect);
  });
  return {
    valid: { total: valid.length, failures: wrong.map(({ selector }) => selector) },
    invalid: { total: invalid.length, failures: invalid.filter((selector) => !isRefused(document, selector)) },
  };
}
