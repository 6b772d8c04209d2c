/** `:contains("…")`: whether an element's `textContent` holds a text, in the same case, as in jQuery and Scrapy. */
import { type ChildNode, type Element, ELEMENT_NODE, TEXT_NODE } from "../nodes.ts";
import { Memory, type Test } from "./relations.ts";

/** Where an element's text lies in the text of a larger element. */
interface Span {
  element: Element;
  start: number;
  end: number;
}

interface SpannedText {
  text: string;
  /** In document order. */
  spans: Span[];
}

function spannedTextOf(root: Element): SpannedText {
  let text = "";
  const spans: Span[] = [{ element: root, start: 0, end: 0 }];
  const open = [spans[0]];
  let node: ChildNode | null = root.firstChild;
  while (open.length > 0) {
    if (!node) {
      const span = open.pop()!;
      span.end = text.length;
      node = span.element.nextSibling;
    } else if (node.nodeType === ELEMENT_NODE) {
      const span: Span = { element: node, start: text.length, end: text.length };
      spans.push(span);
      open.push(span);
      node = node.firstChild;
    } else {
      if (node.nodeType === TEXT_NODE) text += node.data;
      node = node.nextSibling;
    }
  }
  return { text, spans };
}

function outermostOf(element: Element): Element {
  let outermost = element;
  while (outermost.parentElement) outermost = outermost.parentElement;
  return outermost;
}

/** Answers for an element and all that are inside it at once, so that nested elements don't each read the same text. */
export function containsTest(wanted: string): Test {
  const memory = new Memory<boolean>();
  return (element, query) => {
    const known = memory.tableIn(query.pageStore);
    if (known.has(element)) return known.get(element)!;

    let spanned = spannedTextOf(element);
    // A query that works outwards would read the inner text again at each step.
    if (spanned.spans.some((span) => known.has(span.element))) spanned = spannedTextOf(outermostOf(element));

    let found = spanned.text.indexOf(wanted);
    for (const span of spanned.spans) {
      if (found >= 0 && found < span.start) found = spanned.text.indexOf(wanted, span.start);
      known.set(span.element, found >= 0 && found + wanted.length <= span.end);
    }
    return known.get(element)!;
  };
}
