/** Removes what the page's markup shows to be no content: controls, menus, footers, sidebars and comments. */
import type { Clue, Hint } from "./hints.ts";
import { holdsLandmark, type Landmarks } from "./landmarks.ts";
import { type Box, HEADINGS, type Outline, total } from "./outline.ts";

/**
 * Markup can mislead: a whole page may be in a `<form>`, or each of its paragraphs in a `widget`. So a hint is not
 * believed if it would remove more than this share of the weight that the page has left.
 */
const MAX_SHARES = {
  declared: 0.8,
  control: 0.5,
  furniture: 0.5,
  menu: 0.5,
  poster: 0.5,
  header: 0.3,
  aside: 0.4,
  extra: 0.4,
};

const LIMITS = {
  /** A hint that removes less than this share is believed without a second look. */
  safeShare: 0.05,
  /** Below this weight only an `extra` is held to its share. On a small page, one advert outweighs the content. */
  smallWeight: 300,
  /** Comments are removed if the page has this much prose without them. */
  articleProse: 300,
  /** A button with more text than this is a question that unfolds its answer, or a whole card. */
  buttonLength: 25,
  /** A header after the heading belongs to a section, unless it has this many links and they are this much of it. */
  headerLinks: 3,
  headerLinkShare: 0.3,
  /** At least this much of a menu is links. */
  menuLinkShare: 0.3,
};

type RemovableHint = Hint & keyof typeof MAX_SHARES;

/** The surer hints come first, so that the others are weighed against what is likely to be content. */
export function removeBoilerplate(outline: Outline, landmarks: Landmarks, isDiscussion: boolean): void {
  removeDeclared(outline, landmarks);
  if (isDiscussion) removeByClues(outline, landmarks, ["poster"]);
  else removeComments(outline, landmarks);
  removeByClues(outline, landmarks, ["control", "furniture", "menu"]);
  removeByClues(outline, landmarks, ["header", "aside", "extra"]);
}

/** Removes what an element's name or role declares to be no content. */
function removeDeclared(outline: Outline, landmarks: Landmarks): void {
  const { body } = outline;
  const { heading, main } = landmarks;
  outline.removeAll(outline.outermost(body, (box) => {
    if (isPermalink(box)) return true;
    if (holdsLandmark(box, landmarks)) return false;
    const isOutsideMain = main !== undefined && !main.contains(box);
    if (isOutsideMain && main.contains(heading) && box.is("furniture")) return true;
    switch (box.declared) {
      case "control":
        return !isContentButton(box) && box.codeBlocks === 0 && isExpendable(box.weight, "control", body);
      case "furniture":
        return isOutsideMain || isExpendable(box.weight, "declared", body);
      case "header":
        return isOutsideMain && isSiteHeader(box, landmarks);
      case "aside":
      case "extra":
        return isOutsideMain;
      default:
        return false;
    }
  }));
}

function isExpendable(weight: number, hint: keyof typeof MAX_SHARES, body: Box): boolean {
  if (weight < MAX_SHARES[hint] * body.weight) return true;
  return hint !== "extra" && weight < LIMITS.smallWeight && weight < body.weight;
}

/** The `¶` or `#` after a heading. */
function isPermalink({ name, length, children, element, inCode }: Box): boolean {
  if (name !== "a" || length !== 1 || inCode || children.some((child) => child.children.length > 0)) return false;
  return element.getAttribute("href")?.includes("#") === true && /^[¶§#\u200b]$/.test(element.textContent.trim());
}

function isContentButton(box: Box): boolean {
  if (box.name !== "button" && box.element.getAttribute("role") !== "button") return false;
  if (box.inCode) return false;
  return HEADINGS.has(box.parent!.name) || HEADINGS.has(box.name) || box.length > LIMITS.buttonLength;
}

function isSiteHeader(box: Box, { heading }: Landmarks): boolean {
  if (heading && box.index < heading.index) return true;
  const isMenu = box.links >= LIMITS.headerLinks && box.linkLength > LIMITS.headerLinkShare * box.length;
  return (isMenu && box.name !== "table") || (!heading && box.offset === 0 && box.prose === 0);
}

function removeComments(outline: Outline, landmarks: Landmarks): void {
  const comments = outline.outermost(outline.body, (box) => box.is("comments") && !holdsLandmark(box, landmarks));
  if (outline.body.prose - total(comments, "prose") > LIMITS.articleProse) outline.removeAll(comments);
}

/** All that one word of a class, or one element name, would remove. */
interface Group {
  hint: RemovableHint;
  boxes: Box[];
}

function removeByClues(outline: Outline, landmarks: Landmarks, hints: RemovableHint[]): void {
  const { body } = outline;
  const groups = groupByClue(outline, landmarks, hints);
  const isSafe = ({ boxes }: Group): boolean => total(boxes, "weight") < LIMITS.safeShare * body.weight;
  const doubtful = groups.filter((group) => !isSafe(group));
  outline.removeAll(groups.filter(isSafe).flatMap(({ boxes }) => boxes));

  doubtful.sort((first, second) => total(first.boxes, "weight") - total(second.boxes, "weight"));
  for (const { boxes, hint } of doubtful) {
    if (isExpendable(total(boxes, "weight"), hint, body)) outline.removeAll(boxes.filter((box) => !box.removed));
  }
}

function groupByClue(outline: Outline, landmarks: Landmarks, hints: RemovableHint[]): Group[] {
  const groups = new Map<string, Group>();
  for (const box of outline.inside(outline.body)) {
    const clues = cluesOf(box);
    if (clues.length === 0 || box.codeBlocks > 0 || holdsLandmark(box, landmarks)) continue;
    for (const clue of clues) {
      const hint = hints.find((wanted) => wanted === clue.hint);
      if (!hint || !fitsHint(box, hint, landmarks) || !isExpendable(box.weight, hint, outline.body)) continue;
      const group = groups.get(clue.word) ?? { hint, boxes: [] };
      groups.set(clue.word, group);
      if (!group.boxes.at(-1)?.contains(box)) group.boxes.push(box);
    }
  }
  return [...groups.values()];
}

function fitsHint(box: Box, hint: RemovableHint, landmarks: Landmarks): boolean {
  if (hint === "control") return true;
  if (isInSentence(box)) return false;
  // A class on these names a column of data, or something that a manual describes.
  if (hint === "extra" && (box.name === "td" || box.name === "th" || box.codeSpans > 0)) return false;
  if (hint === "header") return isSiteHeader(box, landmarks);
  if (hint === "menu") return box.linkLength >= LIMITS.menuLinkShare * box.length || box.length <= LIMITS.buttonLength;
  // Manuals put warnings and footnotes in an `<aside>`, and a `share-price` is no button for sharing.
  return !box.is("note") && !box.is("price");
}

function isInSentence({ isBlock, length, lineLength, parent }: Box): boolean {
  return !isBlock && lineLength === length && parent!.ownLength > 0 && parent!.prose > 0;
}

/** Pages misuse `<header>`, `<aside>` and `<form>`, so these count for no more than a class does. */
function cluesOf({ clues, declared, name }: Box): readonly Clue[] {
  if (declared !== "header" && declared !== "aside" && declared !== "extra") return clues;
  return [...clues, { word: `<${name}>`, hint: declared }];
}
