/** Visits what a reader sees, in the order in which they read it. */
import { createElement, insertText } from "../edit.ts";
import { type Element, ELEMENT_NODE, type Node, type Text } from "../nodes.ts";
import { type Style, styleOf } from "../style.ts";
import { type Visitor, walk } from "../walk.ts";
import { tabsFrom } from "./tabs.ts";
import { isShown } from "./visibility.ts";

/** What {@linkcode walkShown} calls. It is like the visitor of `walk.ts`, but is given each element's style. */
export interface ShownVisitor {
  enter(element: Element, style: Style): boolean;
  leave(element: Element): void;
  text(node: Text): void;
}

/**
 * Visits `root`, which never counts as hidden, and all that is shown in it. Each tab is given as a paragraph before its
 * panel, and not in its row.
 */
export function walkShown(root: Node, visitor: ShownVisitor): void {
  walk(root, new ShownFilter(root, visitor));
}

class ShownFilter implements Visitor {
  readonly #root: Element | undefined;
  readonly #visitor: ShownVisitor;
  readonly #movedTabs = new Set<Element>();
  readonly #labelsByPanel = new Map<Element, string>();

  constructor(root: Node, visitor: ShownVisitor) {
    this.#root = root.nodeType === ELEMENT_NODE ? root : undefined;
    this.#visitor = visitor;
  }

  enter(element: Element): boolean {
    const style = styleOf(element);
    if (element !== this.#root) {
      if (!isShown(element, style) || (style.mayBeTab && this.#isMovedTab(element))) return false;
      if (this.#labelsByPanel.size > 0) this.#visitLabelOf(element);
    }
    return this.#visitor.enter(element, style);
  }

  leave(element: Element): void {
    this.#visitor.leave(element);
  }

  text(node: Text): void {
    this.#visitor.text(node);
  }

  #isMovedTab(element: Element): boolean {
    for (const tab of tabsFrom(element, this.#root)) {
      this.#movedTabs.add(tab.element);
      this.#labelsByPanel.set(tab.panel, tab.label);
    }
    return this.#movedTabs.has(element);
  }

  #visitLabelOf(panel: Element): void {
    const label = this.#labelsByPanel.get(panel);
    if (label === undefined) return;
    const paragraph = createElement(panel.ownerDocument, "p");
    insertText(paragraph, label, null);
    walkShown(paragraph, this.#visitor);
  }
}
