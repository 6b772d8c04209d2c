/** Finds lists of cards. A card is a link to a product, with its picture and its price. */
import { shortText } from "../neighbours.ts";
import { type Box, HEADINGS, type Outline, total } from "./outline.ts";
import { RECOMMENDATIONS, SIGNPOST } from "./signposts.ts";

const CARDS = {
  maxLength: 1000,
  /** A list has at least this many, and they have this share of its text. */
  minCount: 3,
  minShare: 0.6,
};

/** The lists of cards inside a box that are not removed, in document order. */
export function findCardLists(outline: Outline, root: Box = outline.body): Box[] {
  if (root.prices < CARDS.minCount) return [];
  return isCardList(root) ? [root] : outline.outermost(root, isCardList);
}

/** The cards of a list. */
export function cardsOf(list: Box): Box[] {
  return list.children.filter(isCard);
}

/** Those of some lists, in document order, whose nearest heading offers them as an alternative: "Similar items". */
export function findRecommendations(outline: Outline, lists: Box[]): Set<Box> {
  const found = new Set<Box>();
  let searchedTo = 0;
  for (const list of lists) {
    const heading = outline.boxes.slice(searchedTo, list.index).findLast((box) => HEADINGS.has(box.name));
    const text = heading && shortText(heading.element);
    if (text && (RECOMMENDATIONS.test(text) || SIGNPOST.test(text))) found.add(list);
    searchedTo = list.end;
  }
  return found;
}

function isCardList(box: Box): boolean {
  if (box.prices < CARDS.minCount) return false;
  const cards = cardsOf(box);
  return cards.length >= CARDS.minCount && total(cards, "length") >= CARDS.minShare * box.length;
}

function isCard(box: Box): boolean {
  return box.prices > 0 && box.links > 0 && box.images > 0 && box.length <= CARDS.maxLength && box.name !== "tr";
}
