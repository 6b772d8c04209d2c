/** Removes what the page's markup shows to be no content: menus, footers, sidebars and comments. */
import { shortText } from "../neighbours.ts";
import { isFolded } from "../visibility/folded.ts";
import { isSpokenTwin } from "../visibility/twins.ts";
import { findCardLists } from "./cards.ts";
import type { Clue, Hint } from "./hints.ts";
import { holdsLandmark, isPageFooter, type Landmarks } from "./landmarks.ts";
import { type Box, type Outline, total } from "./outline.ts";
import { isShop } from "./page_kind.ts";

/**
 * Markup can mislead: a whole page may be in a `<form>`, or each of its paragraphs in a `widget`. So a hint is not
 * believed if it would remove more than this share of the weight that the page has left.
 */
const MAX_SHARES = {
  declared: 0.8,
  closingFooter: 0.9,
  control: 0.5,
  aid: 0.5,
  narrow: 0.5,
  dormant: 0.95,
  furniture: 0.5,
  menu: 0.5,
  poster: 0.5,
  header: 0.3,
  aside: 0.4,
  extra: 0.4,
  form: 0.4,
};

const LIMITS = {
  /** A hint that removes less than this share is believed without a second look. */
  safeShare: 0.05,
  /** Below this weight only an `extra` or a `form` is held to its share. On a small page, one advert outweighs the content. */
  smallWeight: 300,
  /** Comments are removed if the page has this much prose without them. */
  articleProse: 300,
  /** A menu may be a single label without a link, if that is no longer than this. */
  labelLength: 25,
  /** A header after the heading belongs to a section, unless it has this many links and they are this much of it. */
  headerLinks: 3,
  headerLinkShare: 0.3,
  /** At least this much of a menu is links. */
  menuLinkShare: 0.3,
};

/** How a link to another part of the same page begins, when it is for those who use a keyboard. */
const SKIP_LINK =
  /^(?:skip\b|jump to (?:nav|search|(?:main )?content)|zu[mr] (?:haupt)?(?:inhalt|navigation)|aller au contenu)/i;

type RemovableHint = Hint & keyof typeof MAX_SHARES;

/** The surer hints come first, so that the others are weighed against what is likely to be content. */
export function removeBoilerplate(outline: Outline, landmarks: Landmarks): void {
  removeDeclared(outline, landmarks);
  if (landmarks.kind === "discussion") removeByClues(outline, landmarks, ["poster"]);
  else removeComments(outline, landmarks);
  if (landmarks.kind === "product") removeBesideProduct(outline, landmarks);
  removeByClues(outline, landmarks, ["aid", "narrow", "dormant", "furniture", "menu"]);
  removeByClues(outline, landmarks, ["header", "aside", "extra"]);
}

/** Removes what an element's name or role declares to be no content. */
function removeDeclared(outline: Outline, landmarks: Landmarks): void {
  const { body } = outline;
  const { heading, main } = landmarks;
  outline.removeAll(outline.outermost(body, (box) => {
    if (isPermalink(box) || isSkipLink(box)) return true;
    if (holdsLandmark(box, landmarks)) return false;
    if (isClosingFooter(box, outline, landmarks)) return true;
    const isOutsideMain = main !== undefined && !main.contains(box);
    if (isOutsideMain && main.contains(heading) && box.is("furniture")) return true;
    switch (box.declared) {
      case "aid":
        return box.codeBlocks === 0 && isExpendable(box.weight, "aid", body);
      case "furniture":
        return isOutsideMain || isExpendable(box.weight, "declared", body);
      case "header":
        return isOutsideMain && isSiteHeader(box, landmarks);
      case "aside":
      case "extra":
      case "form":
        return isOutsideMain;
      default:
        return false;
    }
  }));
}

/** Whether a hint may remove so much of the weight that the page has left. */
export function isExpendable(weight: number, hint: keyof typeof MAX_SHARES, body: Box): boolean {
  if (weight < MAX_SHARES[hint] * body.weight) return true;
  return hint !== "extra" && hint !== "form" && weight < LIMITS.smallWeight && weight < body.weight;
}

/** The `¶` or `#` after a heading. */
function isPermalink(box: Box): boolean {
  if (box.name !== "a" || box.length !== 1 || box.inCode || box.children.some((child) => child.firstChild)) {
    return false;
  }
  const { element } = box;
  return element.getAttribute("href")?.includes("#") === true && /^[¶§#\u200b]$/.test(element.textContent.trim());
}

function isSkipLink({ name, element, parent }: Box): boolean {
  if (name !== "a" || !element.getAttribute("href")?.startsWith("#") || parent!.prose > 0) return false;
  return SKIP_LINK.test(shortText(element) ?? "");
}

/** A page that says little may have more prose in its footer than anywhere else. */
function isClosingFooter(box: Box, outline: Outline, { heading }: Landmarks): boolean {
  if (!heading || box.index < heading.index) return false;
  return isPageFooter(box, outline) && isExpendable(box.weight, "closingFooter", outline.body);
}

function isSiteHeader(box: Box, { heading }: Landmarks): boolean {
  if (heading && box.index < heading.index) return true;
  const isMenu = box.links >= LIMITS.headerLinks && box.linkLength > LIMITS.headerLinkShare * box.length;
  return (isMenu && box.name !== "table") || (!heading && box.offset === 0 && box.prose === 0);
}

function removeComments(outline: Outline, landmarks: Landmarks): void {
  const comments = outline.outermostHinted((box) => box.is("comments") && !holdsLandmark(box, landmarks));
  if (outline.body.prose - total(comments, "prose") > LIMITS.articleProse) outline.removeAll(comments);
}

/** Reviews and other products go, however much of the page they are. */
function removeBesideProduct(outline: Outline, landmarks: Landmarks): void {
  const reviews = outline.outermostHinted((box) => box.is("reviews") && !holdsLandmark(box, landmarks));
  const otherProducts = findCardLists(outline).filter((list) => !holdsLandmark(list, landmarks));
  outline.removeAll([...reviews, ...otherProducts]);
}

/** All that one word of a class, or one element name, would remove. */
interface Group {
  hint: RemovableHint;
  boxes: Box[];
}

/** Removes the boxes that give one of these hints, as far as each word of a class is to be believed. */
export function removeByClues(outline: Outline, landmarks: Landmarks, hints: RemovableHint[]): void {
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
  for (const box of outline.hinted) {
    if (box.removed || box === outline.body) continue;
    const clues = weighedClues(box);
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
  if (hint === "aid") return !isSpokenTwin(box.element);
  if (hint === "narrow") return true;
  // A hidden label is a message for some other state of the page. Outside a shop, hidden prose mostly unfolds.
  if (hint === "dormant") return (box.prose === 0 || isShop(landmarks.kind)) && !isFolded(box.element);
  if (isInSentence(box)) return false;
  // A shop may keep the details of its product in a sheet that slides in, and call that a modal or a drawer.
  if (landmarks.kind === "product" && box.is("description") && box.prose > 0) return false;
  // A class on these names a column of data, or something that a manual describes.
  const isWeak = hint === "extra" || hint === "form";
  if (isWeak && (box.name === "td" || box.name === "th" || box.codeSpans > 0)) return false;
  if (hint === "header") return isSiteHeader(box, landmarks);
  if (hint === "menu") return box.linkLength >= LIMITS.menuLinkShare * box.length || box.length <= LIMITS.labelLength;
  // Manuals put warnings and footnotes in an `<aside>`, and a `share-price` is no button for sharing.
  return !box.is("note") && !box.is("price");
}

function isInSentence({ isBlock, length, lineLength, parent }: Box): boolean {
  return !isBlock && lineLength === length && parent!.ownLength > 0 && parent!.prose > 0;
}

/** Pages misuse `<header>`, `<aside>` and `<form>`, so these count for no more than a class does. */
function weighedClues({ clues, declared, name }: Box): readonly Clue[] {
  if (declared !== "header" && declared !== "aside" && declared !== "extra" && declared !== "form") return clues;
  return [...clues, { word: `<${name}>`, hint: declared }];
}
