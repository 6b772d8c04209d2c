/** Visits what a reader sees, in the order in which they read it. */
import { createElement, insertText } from "../edit.ts";
import { type Element, ELEMENT_NODE, type Node, type Text } from "../nodes.ts";
import { type Style, styleOf } from "../style.ts";
import { walk } from "../walk.ts";
import { isTab, tabsFrom } from "./tabs.ts";
import { isShown } from "./visibility.ts";

/** What {@linkcode ShownWalker.walk} calls. It is like the visitor of `walk.ts`, but is given each element's style. */
export interface ShownVisitor {
  enter(element: Element, style: Style): boolean;
  leave(element: Element): void;
  text(node: Text): void;
}

/**
 * Passes over what is not shown, and gives each tab as a paragraph before its panel. A walker remembers the tabs that it
 * has met, so a later walk of a part of the same tree meets the same paragraphs.
 */
export class ShownWalker {
  readonly #movedTabs = new Set<Element>();
  readonly #captionsByPanel = new Map<Element, Element>();

  /** Visits `root`, which never counts as hidden, and all that is shown in it. */
  walk(root: Node, visitor: ShownVisitor): void {
    const rootElement = root.nodeType === ELEMENT_NODE ? root : undefined;
    walk(root, {
      enter: (element) => {
        const style = styleOf(element);
        if (element === root) return visitor.enter(element, style);
        if (!isShown(element, style) || this.#isMovedTab(element, rootElement)) return false;
        const caption = this.#captionsByPanel.size > 0 ? this.#captionsByPanel.get(element) : undefined;
        if (caption) this.walk(caption, visitor);
        return visitor.enter(element, style);
      },
      leave: (element) => visitor.leave(element),
      text: (node) => visitor.text(node),
    });
  }

  #isMovedTab(element: Element, root: Element | undefined): boolean {
    if (!isTab(element)) return false;
    if (this.#movedTabs.has(element)) return true;
    for (const tab of tabsFrom(element, root)) {
      const caption = createElement(element.ownerDocument, "p");
      insertText(caption, tab.label, null);
      this.#movedTabs.add(tab.element);
      this.#captionsByPanel.set(tab.panel, caption);
    }
    return this.#movedTabs.has(element);
  }
}
