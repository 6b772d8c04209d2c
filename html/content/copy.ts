/** Copies the parts of a page that were chosen as its content. */
import { nameSet } from "../ascii.ts";
import { appendChild, cloneElement, createElement, insertText } from "../edit.ts";
import type { Document, Element, Text } from "../nodes.ts";
import { displayOf } from "../rendering.ts";
import { type Visitor, walkChildren } from "../walk.ts";
import type { Box, Outline } from "./outline.ts";

/** These can't stand in a `<div>`, so a `<div>` takes their place. */
const NOT_IN_DIV = nameSet("body td th");

/** A `<div>` with copies of the parts, without what is hidden or removed. */
export function copyParts(document: Document, outline: Outline, parts: Box[]): Element {
  const content = createElement(document, "div");
  for (const part of parts) {
    const copy = NOT_IN_DIV.has(part.name) ? createElement(document, "div") : cloneElement(part.element);
    walkChildren(part.element, new Copier(outline, part, copy));
    appendChild(content, copy);
  }
  return content;
}

class Copier implements Visitor {
  readonly #boxes: Box[];
  /** The place of the box that the walk meets next. */
  #index: number;
  #parent: Element;

  constructor(outline: Outline, part: Box, copy: Element) {
    this.#boxes = outline.boxes;
    this.#index = part.index + 1;
    this.#parent = copy;
  }

  enter(element: Element): boolean {
    const box = this.#boxes.at(this.#index);
    if (box?.element !== element) {
      if (displayOf(element) === "none") return false;
    } else if (box.removed) {
      this.#index = box.end;
      // The words on either side of a block must not run together once it is gone.
      if (box.isBlock && !box.inCode) insertText(this.#parent, " ", null);
      return false;
    } else {
      this.#index++;
    }
    const copy = cloneElement(element);
    appendChild(this.#parent, copy);
    this.#parent = copy;
    return true;
  }

  leave(): void {
    this.#parent = this.#parent.parentElement!;
  }

  text({ data }: Text): void {
    insertText(this.#parent, data, null);
  }
}
