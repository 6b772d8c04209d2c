/**
 * The parts of a page that React sends late. The page first has a placeholder, and perhaps a fallback:
 *
 * ```html
 * <!--$?--><template id="B:0"></template><p>Loading…</p><!--/$-->
 * ```
 *
 * The part follows as `<div hidden id="S:0">`, with a script that moves its children there. The two ids differ only in
 * their letter, so the script needn't be read. A placeholder that has no fallback has the letter P.
 */
import {
  type ChildNode,
  COMMENT_NODE,
  type Document,
  type Element,
  ELEMENT_NODE,
  isHtmlElement,
  nextNode,
} from "../nodes.ts";

/** An app may put a prefix of its own before the letter. */
const PLACEHOLDER_ID = /[BP](:[\da-f]{1,8})$/;
const PART_ID = /S:[\da-f]{1,8}$/;

/** Whether a node keeps the place of a streamed part. */
export function isPlaceholder(node: ChildNode): node is Element {
  return node.nodeType === ELEMENT_NODE && isHtmlElement(node, "template") && PLACEHOLDER_ID.test(idOf(node));
}

/** Whether an element holds a streamed part. */
export function isStreamedPart(element: Element): boolean {
  return PART_ID.test(idOf(element));
}

function idOf(element: Element): string {
  return element.getAttribute("id") ?? "";
}

/** The streamed parts of one page. Each is shown once: at its placeholder if that comes first, or else where it is. */
export class StreamedParts {
  readonly #unplaced = new Map<string, Element>();
  readonly #moved = new Set<ChildNode>();

  constructor(document: Document) {
    for (let node = document.firstChild; node; node = nextNode(node, document)) {
      if (node.nodeType === ELEMENT_NODE && isStreamedPart(node)) this.#unplaced.set(idOf(node), node);
    }
  }

  /** The part whose children replace a node, if that is a placeholder and its part has arrived. */
  takeFor(node: ChildNode): Element | undefined {
    if (!isPlaceholder(node)) return undefined;
    const partId = idOf(node).replace(PLACEHOLDER_ID, "S$1");
    const part = this.#unplaced.get(partId);
    this.#unplaced.delete(partId);
    if (part) this.#moved.add(part);
    return part;
  }

  /** Whether a node is shown where it stands. If it is a part, no later placeholder gets it. */
  staysInPlace(node: ChildNode): boolean {
    if (node.nodeType === ELEMENT_NODE && isStreamedPart(node)) this.#unplaced.delete(idOf(node));
    return !this.#moved.has(node);
  }
}

/** The last of the nodes after a placeholder that belongs to its fallback, if it has one. Fallbacks may nest. */
export function endOfFallback(placeholder: ChildNode, following: Iterable<ChildNode>): ChildNode | undefined {
  if (commentOf(placeholder.previousSibling) !== "$?") return undefined;
  let openBoundaries = 1;
  let last: ChildNode | undefined;
  for (const node of following) {
    if (node.parentNode !== placeholder.parentNode) break;
    last = node;
    const comment = commentOf(node);
    if (comment === "$" || comment === "$?" || comment === "$!") openBoundaries++;
    if (comment === "/$") openBoundaries--;
    if (openBoundaries === 0) break;
  }
  return last;
}

function commentOf(node: ChildNode | null): string | undefined {
  return node?.nodeType === COMMENT_NODE ? node.data : undefined;
}
