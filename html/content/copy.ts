/** Copies the parts of a page that were chosen as its content. */
import { nameSet } from "../ascii.ts";
import { appendChild, cloneElement, createElement, insertText, setAttributes } from "../edit.ts";
import { type Document, type Element, TEXT_NODE } from "../nodes.ts";
import { withoutHiding } from "../style.ts";
import { Box, type Outline } from "./outline.ts";

/** These can't stand in a `<div>`, so a `<div>` takes their place. */
const NOT_IN_DIV = nameSet("body td th");

/** A `<div>` with copies of the parts, without what is hidden or removed. */
export function copyParts(document: Document, outline: Outline, parts: Box[]): Element {
  const content = createElement(document, "div");
  for (const part of parts) appendChild(content, copyPart(outline, part));
  return content;
}

function copyPart({ steps }: Outline, part: Box): Element {
  const partCopy = NOT_IN_DIV.has(part.name) ? createElement(part.element.ownerDocument, "div") : copyBox(part);
  let parent = partCopy;
  const open = (copy: Element): void => {
    appendChild(parent, copy);
    parent = copy;
  };

  let next = part.firstStep + 1;
  while (next < part.endStep - 1) {
    const step = steps[next];
    next++;
    if (step === "end") {
      parent = parent.parentElement!;
    } else if (!(step instanceof Box)) {
      if (step.nodeType === TEXT_NODE) insertText(parent, step.data, null);
      else open(cloneElement(step));
    } else if (!step.removed) {
      open(copyBox(step));
    } else {
      next = step.endStep;
      // The words on either side of a block must not run together once it is gone.
      if (step.isBlock && !step.inCode) insertText(parent, " ", null);
    }
  }
  return partCopy;
}

function copyBox({ element, startsHidden }: Box): Element {
  const copy = cloneElement(element);
  // What showed that it counts, such as the button that unfolds it, may not be copied with it.
  if (startsHidden) setAttributes(copy, withoutHiding(copy.attributes));
  return copy;
}
