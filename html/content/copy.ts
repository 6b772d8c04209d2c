/** Copies the parts of a page that were chosen as its content. */
import { nameSet } from "../ascii.ts";
import { appendChild, cloneElement, createElement, insertText, setAttributes } from "../edit.ts";
import type { Document, Element, Text } from "../nodes.ts";
import { type Style, withoutHiding } from "../style.ts";
import type { ShownVisitor } from "../visibility/walk_shown.ts";
import type { Box, Outline } from "./outline.ts";

/** These can't stand in a `<div>`, so a `<div>` takes their place. */
const NOT_IN_DIV = nameSet("body td th");

/** A `<div>` with copies of the parts, without what is hidden or removed. */
export function copyParts(document: Document, outline: Outline, parts: Box[]): Element {
  const content = createElement(document, "div");
  for (const part of parts) outline.walker.walk(part.element, new Copier(outline, part, content));
  return content;
}

class Copier implements ShownVisitor {
  readonly #boxes: Box[];
  readonly #part: Element;
  /** The place of the box that the walk meets next. */
  #index: number;
  #parent: Element;

  constructor(outline: Outline, part: Box, content: Element) {
    this.#boxes = outline.boxes;
    this.#part = part.element;
    this.#index = part.index;
    this.#parent = content;
  }

  enter(element: Element, style: Style): boolean {
    const box = this.#boxes.at(this.#index);
    if (box?.element === element) {
      if (box.removed) return this.#passOver(box);
      this.#index++;
    }
    const needsDiv = element === this.#part && NOT_IN_DIV.has(element.localName);
    const copy = needsDiv ? createElement(element.ownerDocument, "div") : cloneElement(element);
    // What showed that it counts, such as the button that unfolds it, may not be copied with it.
    if (style.startsHidden) setAttributes(copy, withoutHiding(copy.attributes));
    appendChild(this.#parent, copy);
    this.#parent = copy;
    return true;
  }

  #passOver(box: Box): false {
    this.#index = box.end;
    // The words on either side of a block must not run together once it is gone.
    if (box.isBlock && !box.inCode) insertText(this.#parent, " ", null);
    return false;
  }

  leave(): void {
    this.#parent = this.#parent.parentElement!;
  }

  text({ data }: Text): void {
    insertText(this.#parent, data, null);
  }
}
