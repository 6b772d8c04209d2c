/** Tests for the pseudo-classes that can't be said in other selectors (Selectors Level 4, §7 to 14). */
import { asciiLowerCase } from "../ascii.ts";
import { selectedOptions } from "../forms.ts";
import { COMMENT_NODE, DOCUMENT_NODE, type Element, HTML_NAMESPACE, isHtmlElement } from "../nodes.ts";
import { firstAnswer, Memory, nextOf, parentOf, previousOf, type Query, type Test } from "./relations.ts";
import type { NthSelector } from "./syntax.ts";

export function isRoot(element: Element): boolean {
  return element.parentNode?.nodeType === DOCUMENT_NODE;
}

/** White space counts as content, as in browsers. */
export function isEmpty(element: Element): boolean {
  let node = element.firstChild;
  while (node?.nodeType === COMMENT_NODE) node = node.nextSibling;
  return node === null;
}

/** Whether the fragment of the page's URL names this element. */
export function isTarget(element: Element): boolean {
  const url = element.ownerDocument.URL;
  const hash = url.indexOf("#");
  if (hash < 0) return false;
  const name = element.getAttribute("id") ?? (isHtmlElement(element, "a") ? element.getAttribute("name") : null);
  if (!name) return false;
  const fragment = url.slice(hash + 1);
  return fragment === name || fragment === encodeURI(name.toWellFormed());
}

/** Whether an element is an `<option>` that is selected when its page has loaded. */
export function selectedTest(): Test {
  const memory = new Memory<Set<Element>>();
  return (option, query) => {
    if (!isHtmlElement(option, "option")) return false;
    let select = option.parentElement;
    while (select && !isHtmlElement(select, "select")) select = select.parentElement;
    if (!select) return option.hasAttribute("selected");
    const known = memory.tableIn(query.pageStore);
    if (!known.has(select)) known.set(select, new Set(selectedOptions(select)));
    return known.get(select)!.has(option);
  };
}

/** `:lang(en)` matches `en` and `en-GB`, on the element or on the nearest ancestor that names a language. */
export function languageTest(ranges: string[]): Test {
  const wanted = ranges.map(asciiLowerCase);
  return firstAnswer(parentOf, (element) => {
    const xmlLang = element.namespaceURI === HTML_NAMESPACE ? null : element.getAttribute("xml:lang");
    const declared = xmlLang ?? element.getAttribute("lang");
    if (declared === null) return undefined;
    const language = asciiLowerCase(declared);
    return wanted.some((range) => language === range || language.startsWith(`${range}-`));
  });
}

/** `:nth-child` and its kin. With `filter`, only the siblings that pass it are counted. */
export function nthTest({ step, offset, fromEnd, among }: NthSelector, filter: Test | undefined): Test {
  const towardsStart = fromEnd ? nextOf : previousOf;
  if (among === "all" && step === 0 && offset === 1) return (element) => towardsStart(element) === null;

  /** Numbers all of a parent's children at once. Counting from each would be quadratic in a long list. */
  function numberSiblings(element: Element, query: Query, positions: Map<Element, number>): void {
    const siblings = element.parentNode?.children ?? [element];
    const counts = new Map<string, number>();
    for (const sibling of fromEnd ? siblings.toReversed() : siblings) {
      if (filter && !filter(sibling, query)) {
        positions.set(sibling, 0);
        continue;
      }
      const group = among === "type" ? `${sibling.namespaceURI} ${sibling.localName}` : "";
      const position = (counts.get(group) ?? 0) + 1;
      counts.set(group, position);
      positions.set(sibling, position);
    }
  }

  const memory = new Memory<number>();
  return (element, query) => {
    const positions = memory.tableIn(filter ? query.store : query.pageStore);
    if (!positions.has(element)) numberSiblings(element, query, positions);
    const position = positions.get(element)!;
    if (position === 0) return false;
    if (step === 0) return position === offset;
    const steps = (position - offset) / step;
    return steps >= 0 && Number.isInteger(steps);
  };
}
