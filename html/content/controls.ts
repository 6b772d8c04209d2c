/** Removes what is there to be pressed or filled in. It is no prose, though it may tell whether a thing can be bought. */
import { shortText } from "../neighbours.ts";
import { isDisclosure } from "../visibility/folded.ts";
import { isExpendable, removeByClues } from "./boilerplate.ts";
import { holdsLandmark, type Landmarks } from "./landmarks.ts";
import { type Box, HEADINGS, type Outline } from "./outline.ts";

/** A button with more text than this is a question that unfolds its answer, or a whole card. */
const MAX_BUTTON_LENGTH = 25;

/** What a button says that unfolds more of the same, and is no title. */
const MORE = /\b(?:more|less|all|mehr|weniger|plus|moins|más|menos)\b/i;

/** Removes buttons, labels and lists of options. */
export function removeControls(outline: Outline, landmarks: Landmarks): void {
  const { body } = outline;
  outline.removeAll(outline.outermostHinted((box) => {
    if (box.declared !== "control" || box.codeBlocks > 0 || holdsLandmark(box, landmarks)) return false;
    // The box of a task list is such a control. It costs nothing to keep, and Markdown shows it.
    const showsNothing = box.length === 0 && box.images === 0 && box.name !== "button";
    return !showsNothing && !isContentButton(box) && isExpendable(box.weight, "control", body);
  }));
}

/** Removes forms, and what is dressed as a button. A whole page may be in a form, so this comes after the surer steps. */
export function removeForms(outline: Outline, landmarks: Landmarks): void {
  removeByClues(outline, landmarks, ["form"]);
}

function isContentButton(box: Box): boolean {
  const { element } = box;
  if (box.inCode || (box.name !== "button" && element.getAttribute("role") !== "button")) return false;
  if (HEADINGS.has(box.parent!.name) || HEADINGS.has(box.name) || box.length > MAX_BUTTON_LENGTH) return true;
  return isDisclosure(element) && !MORE.test(shortText(element) ?? "");
}
