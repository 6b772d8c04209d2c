/**
 * A page's own content. Each step is a file of this folder:
 *
 * 1. `outline.ts` measures the text of each visible element.
 * 2. `landmarks.ts` finds the kind of page, and what must be kept: the heading, a price, a listing's cards, `<main>`.
 * 3. `controls.ts` removes buttons and forms, and `boilerplate.ts` what the markup shows to be menus, footers, sidebars
 *    and comments.
 * 4. `root.ts` narrows the rest to the part that has nearly all of the text.
 * 5. `clutter.ts` removes teasers and lists of links from that part, and `repeats.ts` what a shop says twice.
 * 6. `copy.ts` copies what is left.
 *
 * The thresholds were set with `bench/content.ts --tuning`.
 */
import { assembled } from "../assembly/assemble.ts";
import { createElement } from "../edit.ts";
import type { Document, Element } from "../nodes.ts";
import { removeBoilerplate } from "./boilerplate.ts";
import { removeClutter, removeEmptySections } from "./clutter.ts";
import { removeControls, removeForms } from "./controls.ts";
import { copyParts } from "./copy.ts";
import { findLandmarks } from "./landmarks.ts";
import { type Box, Outline } from "./outline.ts";
import { isShop } from "./page_kind.ts";
import { removeRepeats } from "./repeats.ts";
import { findOutliers, findRoot } from "./root.ts";

/**
 * The page's own content and its heading, without menus, sidebars, adverts or footers.
 *
 * The result is a new `<div>` that holds copies, so the document is not changed. If nothing on the page looks like
 * content, it holds all that is visible.
 */
export function mainContent(page: Document): Element {
  const document = assembled(page);
  const { body } = document;
  if (!body) return createElement(document, "div");
  const outline = new Outline(body);
  const parts = selectParts(document, outline);
  if (parts.some((part) => part.length > 0)) return copyParts(document, outline, parts);
  const untouched = new Outline(body);
  return copyParts(document, untouched, [untouched.body]);
}

function selectParts(document: Document, outline: Outline): Box[] {
  const landmarks = findLandmarks(document, outline);
  removeControls(outline, landmarks);
  removeBoilerplate(outline, landmarks);
  removeForms(outline, landmarks);
  const root = findRoot(outline, landmarks);
  removeClutter(outline, root, landmarks);
  if (isShop(landmarks.kind)) removeRepeats(outline, root, landmarks);
  removeEmptySections(outline, root, landmarks);

  return [...findOutliers(outline, root, landmarks), root];
}
