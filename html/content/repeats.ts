/**
 * Removes what a shop says twice. Its templates have one copy for each size of screen, or for when the pointer is on a
 * card, and a style sheet shows one of them. In an article or a manual, a repeat is the author's own.
 */
import { nameSet } from "../ascii.ts";
import { cardsOf, findCardLists } from "./cards.ts";
import { holdsLandmark, type Landmarks } from "./landmarks.ts";
import type { Box, Outline } from "./outline.ts";

/** Outside a card, a shorter text may well be true of two things: "Stainless steel". */
const MIN_LENGTH = 20;

/** Each of these belongs to its own row or name, whatever the others say. */
const VALUES = nameSet("tr td th dd");

export function removeRepeats(outline: Outline, root: Box, landmarks: Landmarks): void {
  const contents = numberContents(outline, root);
  const cards = findCardLists(outline, root).flatMap(cardsOf);
  const isCard = new Set(cards);

  const laterCopies = (scope: Box, minLength: number): Box[] => {
    const firsts = new Map<number, Box>();
    const isCopy = (box: Box): boolean => {
      const content = contents.get(box);
      if (content === undefined || !box.isBlock || box.length < minLength || VALUES.has(box.name)) return false;
      if (!firsts.has(content)) firsts.set(content, box);
      return !firsts.get(content)!.contains(box) && !holdsLandmark(box, landmarks);
    };
    // Two cards may share a line, such as "In stock". So a card is compared as a whole, and its lines with each other.
    const isWhole = (box: Box): boolean => isCard.has(box) || VALUES.has(box.name) || box.inCode;
    return outline.outermost(scope, (box) => isCopy(box) || isWhole(box)).filter(isCopy);
  };
  outline.removeAll([...laterCopies(root, MIN_LENGTH), ...cards.flatMap((card) => laterCopies(card, 1))]);
}

/** Gives each box with text a number, which is the same for boxes that have the same lines. */
function numberContents(outline: Outline, root: Box): Map<Box, number> {
  const numbers = new Map<string, number>();
  const contents = new Map<Box, number>();
  const give = (box: Box, key: string): void => {
    if (!numbers.has(key)) numbers.set(key, numbers.size);
    contents.set(box, numbers.get(key)!);
  };
  const lines = outline.outermost(root, (box) => box.length > 0 && box.lineLength === box.length);
  for (const line of lines) give(line, `text ${line.element.textContent.replace(/\s+/g, "")}`);

  // Children come before their parents. A box with text of its own beside its blocks is like no other.
  for (const box of outline.inside(root).reverse()) {
    if (contents.has(box) || box.ownLength > 0) continue;
    const parts = box.children.filter((child) => child.length > 0).map((child) => contents.get(child));
    if (parts.length === 0 || parts.includes(undefined)) continue;
    if (parts.length === 1) contents.set(box, parts[0]!);
    else give(box, parts.join());
  }
  return contents;
}
