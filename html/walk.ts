/** Visits a tree in document order. It doesn't recurse, since a tree may be as deep as its page is long. */
import { type ChildNode, type Element, ELEMENT_NODE, type Node, type Text, TEXT_NODE } from "./nodes.ts";

/** What {@linkcode walk} calls. */
export interface Visitor {
  /** Called at an element's start. If it returns false, the element's children and its `leave` are passed over. */
  enter(element: Element): boolean;
  /** Called at an element's end. */
  leave(element: Element): void;
  /** Called for each run of text. */
  text(node: Text): void;
}

/** Visits `root` and all that is in it. A template's content is visited only if the template is `root`. */
export function walk(root: Node, visitor: Visitor): void {
  if (root.nodeType === TEXT_NODE) {
    visitor.text(root);
  } else if (root.nodeType !== ELEMENT_NODE) {
    walkChildren(root, visitor);
  } else if (visitor.enter(root)) {
    walkChildren(root.content ?? root, visitor);
    visitor.leave(root);
  }
}

/** Visits all that is in `parent`, but not `parent` itself. */
export function walkChildren(parent: Node, visitor: Visitor): void {
  const open: Element[] = [];
  let node: ChildNode | null = "firstChild" in parent ? parent.firstChild : null;
  while (node || open.length > 0) {
    if (!node) {
      const finished = open.pop()!;
      visitor.leave(finished);
      node = finished.nextSibling;
    } else if (node.nodeType === ELEMENT_NODE && visitor.enter(node)) {
      open.push(node);
      node = node.firstChild;
    } else {
      if (node.nodeType === TEXT_NODE) visitor.text(node);
      node = node.nextSibling;
    }
  }
}
