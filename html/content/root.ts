/** Finds the smallest part of the page that has nearly all of its content. */
import { nameSet } from "../ascii.ts";
import { firstClass } from "../classes.ts";
import type { Landmarks } from "./landmarks.ts";
import { areAlike, type Box, type Outline } from "./outline.ts";

/** The share of the weight that a part needs, for the rest to be dropped. */
const MIN_SHARES = {
  main: 0.15,
  article: 0.55,
  plain: 0.85,
  /** For a part that lacks the heading. */
  headless: 0.95,
};

const LIMITS = {
  /** A sibling from the same template is more of the content, if it has this share of the other's prose. */
  siblingShare: 0.03,
  /** Less text than this, next to the heading, is worth keeping: a price, a date, or whether it is in stock. */
  smallRest: 150,
};

/** A block that goes on with an article has a sentence or two, and next to no links. */
const LATER_BLOCK = { minProse: 50, maxLinkShare: 0.1 };

/** A summary is longer than a byline, and begins within this much text of the heading. */
const LEAD = { minLength: 60, maxDistance: 1500 };

/** These are pieces of content, and never the whole of it. */
const PIECES = nameSet("p pre ul ol dl blockquote figure h1 h2 h3 h4 h5 h6");

/** These mean nothing without their table. */
const TABLE_PARTS = nameSet("thead tbody tfoot tr");

/** Follows the heaviest child down from the body, and keeps the last one that has a large enough share. */
export function findRoot(outline: Outline, landmarks: Landmarks): Box {
  const { body } = outline;
  const { heading, main } = landmarks;
  // A shop often puts its text about a listing below the `<main>` that has the cards.
  const trustsMain = main && landmarks.kind !== "listing" && main.weight >= MIN_SHARES.main * body.weight;
  let root = trustsMain ? main : body;
  // Shares are of this box, not of the latest root. Else small losses would add up, level by level.
  let whole = root;
  for (let box = heaviestChild(root); box && canHoldAll(box, root, landmarks); box = heaviestChild(box)) {
    // The answers may outweigh the question by far.
    if (landmarks.kind === "discussion" && heading && !box.contains(heading)) break;
    if (TABLE_PARTS.has(box.name) || box.weight < minShare(box, root, landmarks) * whole.weight) continue;
    root = box;
    if (box.is("article")) whole = box;
  }
  return root;
}

function heaviestChild({ children }: Box): Box | undefined {
  let heaviest: Box | undefined;
  for (const child of children) {
    if (child.weight > (heaviest?.weight ?? 0)) heaviest = child;
  }
  return heaviest;
}

/** Whether the content may be narrowed from `root` to `box`, without losing code, the price or more of the same text. */
function canHoldAll(box: Box, root: Box, { heading, price, cards }: Landmarks): boolean {
  if (PIECES.has(box.name) || box.inLink || box.codeBlocks < root.codeBlocks) return false;
  // The wrapper of a lone code block may name its language.
  if (box.codeBlocks === 1 && box.firstChild?.inCode && !box.firstChild.nextSibling) return false;
  const loses = (landmark: Box | undefined): boolean => root.contains(landmark) && !box.contains(landmark);
  if (loses(price) || loses(cards)) return false;
  if (loses(heading) && root.length - box.length < LIMITS.smallRest) return false;
  if (box.name === "article" && box.contains(heading)) return true;
  if (continuesParent(box) || articleGoesOnAfter(box)) return false;
  // Elements with no class are alike only by chance.
  if (box.name !== "section" && box.name !== "article" && !box.element.hasAttribute("class")) return true;
  return !hasSiblingWithMoreContent(box);
}

/** An article may be made of blocks of different kinds. What follows its largest block is more of it, if it is prose. */
function articleGoesOnAfter(box: Box): boolean {
  const parent = box.parent!;
  // The blocks may be in a wrapper that is all of the article.
  let whole = parent;
  while (!whole.is("article") && whole.parent?.length === whole.length) whole = whole.parent;
  if (!whole.is("article")) return false;
  return parent.children.some(({ index, prose, linkLength, length }) => {
    return index > box.index && prose >= LATER_BLOCK.minProse && linkLength < LATER_BLOCK.maxLinkShare * length;
  });
}

function hasSiblingWithMoreContent(box: Box): boolean {
  return box.parent!.children.some((sibling) => {
    return sibling !== box && sibling.prose > LIMITS.siblingShare * box.prose && areAlike(sibling, box);
  });
}

/** Whether the text around a box goes on inside it, as it does where a page forgets its end tags. */
function continuesParent(box: Box): boolean {
  const parent = box.parent!;
  if (parent.name === "body") return false;
  if (parent.ownLength > 0) return true;
  const isChain = areAlike(parent, box) && box.children.some((child) => areAlike(child, box));
  return isChain && firstClass(box.element) !== "" && parent.length > box.length;
}

function minShare(box: Box, root: Box, { heading }: Landmarks): number {
  if (box.is("article")) return MIN_SHARES.article;
  return root.contains(heading) && !box.contains(heading) ? MIN_SHARES.headless : MIN_SHARES.plain;
}

/**
 * What belongs to the content though it is outside the root, in document order: the heading, the price, and the
 * paragraphs between the heading and the root, where a news article's summary often stands.
 */
export function findOutliers(outline: Outline, root: Box, { heading, price }: Landmarks): Box[] {
  if (!heading || root.contains(heading)) return [];
  return outline.outermost(outline.body, (box) => {
    if (box.contains(root) || root.contains(box)) return false;
    if (box === heading || box === price) return true;
    const isBetween = box.index >= heading.end && box.end <= root.index;
    const isNear = box.offset - heading.offset < LEAD.maxDistance;
    return isBetween && isNear && box.isBlock && box.lineLength - box.lineLinkLength >= LEAD.minLength;
  });
}
