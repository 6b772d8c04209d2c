/**
 * The text by which to tell whether a page has changed. The main content is for a corpus, which wants the prose alone.
 * Someone who watches a page wants all that it says of its subject, and still not its menus or the clock in its footer.
 */
import { assembled } from "../assembly/assemble.ts";
import { appendChild, cloneTree, createElement } from "../edit.ts";
import { isDisabled } from "../forms.ts";
import type { Document, Element } from "../nodes.ts";
import { type Notation, notationOf } from "../notation.ts";
import type { Style } from "../style.ts";
import { writeText } from "../text.ts";
import { findAvailability } from "./availability.ts";
import { removeBoilerplate } from "./boilerplate.ts";
import { findPricedAsides, termsIn } from "./buy_box.ts";
import { removeClutter } from "./clutter.ts";
import { copyParts } from "./copy.ts";
import { findLandmarks, type Landmarks } from "./landmarks.ts";
import { type Box, boxesWithin, Outline } from "./outline.ts";
import { findOutliers, findRoot } from "./root.ts";

const STRUCK: Notation = { open: "~~", close: "~~" };

/**
 * All that a page says of its subject: its main content, with its buttons, its options and its lines about stock.
 *
 * What plain text would lose is marked: `~~struck out~~`, `(disabled)` and `(checked)`. What is typed into a field, or
 * is in a hidden one, is left out. The text is for comparing, and its form may change from one release to the next.
 */
export function watchedText(page: Document): string {
  const document = assembled(page);
  if (!document.body) return "";
  const outline = new Outline(document.body);
  const landmarks = findLandmarks(document, outline);
  const terms = findTermsOfSale(outline, landmarks);
  const parts = selectParts(outline, landmarks);
  if (parts.every((part) => part.length === 0)) return writeText(document.body, stateNotation);

  const content = copyParts(document, outline, parts);
  const inParts = boxesWithin(parts, terms);
  for (const { element } of terms.filter((box) => box.removed || !inParts.has(box))) {
    const line = createElement(document, "div");
    appendChild(line, cloneTree(element));
    appendChild(content, line);
  }
  return writeText(content, stateNotation);
}

/** The subject's buttons and lines about stock, and the prices in its buy box, in document order. */
function findTermsOfSale(outline: Outline, landmarks: Landmarks): Box[] {
  const { buyBoxes, others } = findPricedAsides(outline, landmarks);
  const availability = findOwnAvailability(outline, landmarks);
  const inOthers = boxesWithin(others, availability);
  const inBuyBoxes = boxesWithin(buyBoxes, availability);
  const elsewhere = availability.filter((box) => !inOthers.has(box) && !inBuyBoxes.has(box));
  // A subject with its own price and button needs no sidebar to sell it.
  const isSoldElsewhere = landmarks.price !== undefined && elsewhere.length > 0;
  const inDoubt = isSoldElsewhere ? [] : inOthers;
  const terms = [...buyBoxes.flatMap((box) => termsIn(outline, box)), ...elsewhere, ...inDoubt];
  return terms.sort((first, second) => first.index - second.index);
}

function findOwnAvailability(outline: Outline, { heading, kind }: Landmarks): Box[] {
  const { own, onCards } = findAvailability(outline, heading);
  // A product that comes in several kinds may have a card for each, and no button of its own.
  const found = own.length > 0 ? own : onCards;
  if (kind === "product") return found;
  // On a page that names no price, or beside one that isn't plainly a product's, such words are an advert's.
  if (outline.body.prices === 0) return [];
  const isBeside = (box: Box): boolean => (box.is("aside") || box.is("furniture")) && !box.contains(heading);
  const beside = boxesWithin(outline.outermost(outline.body, isBeside), found);
  return found.filter((box) => !beside.has(box));
}

function selectParts(outline: Outline, landmarks: Landmarks): Box[] {
  removeBoilerplate(outline, landmarks);
  const root = findRoot(outline, landmarks);
  removeClutter(outline, root, landmarks);

  const { heading, main } = landmarks;
  const outliers = new Set(findOutliers(outline, root, landmarks));
  const subject = main?.contains(root) ? main : commonAncestor(root, heading);
  return outline.outermost(outline.body, (box) => {
    if (box === root || outliers.has(box)) return true;
    if (box.contains(root) || box.contains(heading) || !subject.contains(box)) return false;
    const isUnderHeading = heading !== undefined && box.index > heading.index && box.index < root.index;
    return (isUnderHeading && box.linkLines === 0) || box.is("control") || box.is("form");
  });
}

function commonAncestor(box: Box, other: Box | undefined): Box {
  let ancestor = box;
  while (other && !ancestor.contains(other)) ancestor = ancestor.parent!;
  return ancestor;
}

function stateNotation(element: Element, style: Style, before: string): Notation | undefined {
  if (style.isStruck) return STRUCK;
  const words = [buttonValue(element), stateOf(element)].filter((word) => word !== "");
  return words.length > 0 ? { open: "", close: ` ${words.join(" ")}` } : notationOf(element, style, before);
}

/** The words on an `<input>` that is a button. */
function buttonValue(element: Element): string {
  if (element.localName !== "input") return "";
  const type = element.getAttribute("type")?.toLowerCase();
  if (type === "image") return element.getAttribute("alt") ?? "";
  return type === "submit" || type === "button" ? element.getAttribute("value") ?? "" : "";
}

function stateOf(element: Element): string {
  if (element.localName === "input" && element.getAttribute("type")?.toLowerCase() === "hidden") return "";
  let state = "";
  if (isDisabled(element)) state += "(disabled)";
  if (element.hasAttribute("checked")) state += "(checked)";
  return state;
}
