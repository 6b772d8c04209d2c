/**
 * Decides whether an element is part of what its page says. Text, Markdown, fields and the main content all ask here.
 *
 * An element's own attributes don't settle that. A hidden element counts if a click unfolds it, or if it is the page
 * itself, waiting for its script. A visible one doesn't if it repeats its neighbour, or only numbers a line of code.
 */
import { isStreamedPart } from "../assembly/streamed_parts.ts";
import { type Element, isXmlElement } from "../nodes.ts";
import type { Style } from "../style.ts";
import { isCloak } from "./cloak.ts";
import { isFolded } from "./folded.ts";
import { isLineNumber } from "./line_numbers.ts";
import { isPopUp } from "./pop_ups.ts";
import { isDrawnTwin, isFallbackImage, isFormulaBehindTwin } from "./twins.ts";

/** Whether a reader gets an element's text, provided that they get its parent's. */
export function isShown(element: Element, style: Style): boolean {
  if (style.display === "none") return false;
  if (isXmlElement(element)) return true;
  if (style.startsHidden) return isRevealed(element);
  if (style.isAriaHidden && isDrawnTwin(element)) return false;
  return !isLineNumber(element, style) && !isFallbackImage(element);
}

function isRevealed(element: Element): boolean {
  // A page that hides all of itself does so only until its script has run.
  if (element.localName === "html" || element.localName === "body") return true;
  if (isPopUp(element)) return false;
  return isStreamedPart(element) || isFormulaBehindTwin(element) || isFolded(element) || isCloak(element);
}
