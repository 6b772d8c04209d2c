/**
 * Finds what a page says twice, side by side: once drawn for the eye and marked `aria-hidden`, and once for screen
 * readers. The second is the one to read, as it doesn't depend on styles: `$19.99`, and not `$`, `19` and `99`.
 */
import { isAllSpace } from "../ascii.ts";
import { imageAddress } from "../images.ts";
import { leadingElement, neighbours, shortText } from "../neighbours.ts";
import { type Element, TEXT_NODE } from "../nodes.ts";
import { styleOf } from "../style.ts";

/** One digit may be the same by chance, as in a row of stars beside "5 left". */
const MIN_SHARED_DIGITS = 2;

/** Whether an `aria-hidden` element only draws what its neighbour says. */
export function isDrawnTwin(element: Element): boolean {
  return neighbours(element).some((other) => isFormula(other) || isSpokenTwinOf(other, element));
}

/** Whether an element says, for screen readers, what its neighbour draws. It is then all that the text has of that. */
export function isSpokenTwin(element: Element): boolean {
  return neighbours(element).some((other) => styleOf(other).isAriaHidden && isSpokenTwinOf(element, other));
}

/** Whether a hidden element is the MathML of a formula that is drawn beside it, as in MediaWiki. */
export function isFormulaBehindTwin(element: Element): boolean {
  return isFormula(element) && neighbours(element).some((other) => styleOf(other).isAriaHidden);
}

/** Only a wrapper around MathML. The `<math>` in a sentence has no twin, whatever icon stands next to it. */
function isFormula(element: Element): boolean {
  const math = leadingElement(element);
  if (math?.localName !== "math" || styleOf(element).isAriaHidden) return false;
  const after = math.nextSibling;
  return after === null || (after === element.lastChild && after.nodeType === TEXT_NODE && isAllSpace(after.data));
}

function isSpokenTwinOf(spoken: Element, drawn: Element): boolean {
  const drawnText = shortText(drawn);
  if (!drawnText) return false;
  const { display, startsHidden, isAriaHidden } = styleOf(spoken);
  if (display === "none" || startsHidden || isAriaHidden) return false;
  return saysTheSame(shortText(spoken) ?? "", drawnText);
}

function saysTheSame(spoken: string, drawn: string): boolean {
  const drawnCharacters = lettersAndDigits(drawn);
  if (drawnCharacters === "") return false;
  if (drawnCharacters === lettersAndDigits(spoken)) return true;
  // An amount is spoken with more words: "Now 19 dollars and 99 cents".
  const digits = drawn.replace(/\D/g, "");
  const isAmount = digits.length >= MIN_SHARED_DIGITS && /\p{Sc}/u.test(drawn);
  return isAmount && digits === spoken.replace(/\D/g, "");
}

function lettersAndDigits(text: string): string {
  return text.toLowerCase().replace(/[^\p{L}\p{N}]/gu, "");
}

/** Whether an image is in a `<noscript>`, and repeats the one beside it that a script would load. */
export function isFallbackImage(element: Element): boolean {
  if (element.localName !== "img") return false;
  const noscript = element.parentElement;
  if (noscript?.localName !== "noscript" || leadingElement(noscript) !== element) return false;
  return neighbours(noscript).some((other) => {
    return other?.localName === "img" && !styleOf(other).startsHidden && imageAddress(other) === imageAddress(element);
  });
}
