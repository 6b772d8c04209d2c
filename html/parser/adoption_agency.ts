/** Mends misnested formatting elements, as in `<b>1<p>2</b>3</p>` (HTML standard, §13.2.6.4.7). */
import { appendChild } from "../edit.ts";
import type { Element } from "../nodes.ts";
import type { TreeBuilder } from "./builder.ts";
import { SPECIAL } from "./categories.ts";

const OUTER_LOOP_LIMIT = 8;
const INNER_LOOP_LIMIT = 3;

/** "The adoption agency algorithm", for a tag with the name `subject`. */
export function runAdoptionAgency(builder: TreeBuilder, subject: string): void {
  const { open, formatting } = builder;
  if (open.currentIs(subject) && !formatting.has(open.current)) return open.pop();

  for (let i = 0; i < OUTER_LOOP_LIMIT; i++) {
    const formattingElement = formatting.find(subject);
    if (!formattingElement) {
      // "Act as described in the 'any other end tag' entry."
      open.closeInScope(subject, SPECIAL);
      return;
    }
    const index = open.indexOf(formattingElement);
    if (index < 0) return formatting.remove(formattingElement);
    if (formattingElement !== open.current && !open.hasElementInScope(formattingElement)) return;

    let furthestBlockIndex = index + 1;
    while (furthestBlockIndex < open.length && !open.isIn(furthestBlockIndex, SPECIAL)) furthestBlockIndex++;
    if (furthestBlockIndex === open.length) {
      open.popThrough(index);
      return formatting.remove(formattingElement);
    }
    if (!formatting.mayCopy) return formatting.remove(formattingElement);
    adopt(builder, index, furthestBlockIndex);
  }
}

/** The rest of the outer loop: moves the furthest block out of the formatting element, and a copy of that into it. */
function adopt(builder: TreeBuilder, formattingIndex: number, furthestBlockIndex: number): void {
  const { open, formatting } = builder;
  const formattingElement = open.at(formattingIndex);
  const furthestBlock = open.at(furthestBlockIndex);
  /** The entry in the list after which the new element goes. */
  let bookmark: Element = formattingElement;
  let lastNode = furthestBlock;

  for (let index = furthestBlockIndex - 1; index > formattingIndex; index--) {
    const node = open.at(index);
    const innerLoopCounter = furthestBlockIndex - index;
    if (innerLoopCounter > INNER_LOOP_LIMIT) formatting.remove(node);
    if (!formatting.has(node)) {
      open.remove(node);
      continue;
    }
    const copy = formatting.copy(node);
    formatting.replace(node, copy);
    open.replaceAt(index, copy);
    if (lastNode === furthestBlock) bookmark = copy;
    appendChild(copy, lastNode);
    lastNode = copy;
  }

  const commonAncestorIndex = formattingIndex - 1;
  builder.insertNode(lastNode, commonAncestorIndex);

  const newElement = formatting.copy(formattingElement);
  while (furthestBlock.firstChild) appendChild(newElement, furthestBlock.firstChild);
  appendChild(furthestBlock, newElement);
  formatting.insertAfter(bookmark, newElement);
  formatting.remove(formattingElement);
  open.remove(formattingElement);
  open.insertAt(open.indexOf(furthestBlock) + 1, newElement);
}
