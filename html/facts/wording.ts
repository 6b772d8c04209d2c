/** Small tools for the words of a page, and for the names that its authors gave its elements. */
import type { Element } from "../nodes.ts";

/** How much of an attribute or a name is read. */
const LONGEST_NAME = 300;

/** A pattern that is written over several lines. A line break and the indent after it stand for nothing. */
export function longPattern(source: string, flags = ""): RegExp {
  return new RegExp(source.replace(/\n */g, ""), flags);
}

/** A pattern for any of some phrases as whole words, in any case. They may be written over several lines. */
export function anyPhrase(phrases: string): RegExp {
  return longPattern(`(?<!\\p{L})(?:${phrases})(?!\\p{L})`, "iu");
}

/** An element's class, id and `itemprop`, in one spelling: `oldPrice` and `old__price` both give `old-price`. */
export function namesOf(element: Element): string {
  let names = "";
  for (const { name, value } of element.attributes) {
    const isName = name === "class" || name === "id" || name === "itemprop" || name === "data-testid";
    if (isName) names += ` ${value.slice(0, LONGEST_NAME)}`;
  }
  return names.replace(/([a-z])(?=[A-Z])/g, "$1-").replace(/[-_]+/g, "-").toLowerCase();
}

/** A text on one line, or undefined if it is blank. */
export function oneLine(text: string | null | undefined): string | undefined {
  return text?.replace(/\s+/g, " ").trim() || undefined;
}

/** The first words of a text in lower case, without punctuation. */
export function wordsOf(text: string): string[] {
  return text.slice(0, LONGEST_NAME).toLowerCase().replace(/['’\u00ad]/g, "").match(/[\p{L}\p{M}\p{N}]+/gu) ?? [];
}

/** The share of their words that two texts have in common, from 0 to 1. */
export function similarity(first: string, second: string): number {
  const firstWords = new Set(wordsOf(first));
  const secondWords = new Set(wordsOf(second));
  const total = firstWords.size + secondWords.size;
  return total === 0 ? 0 : 2 * firstWords.intersection(secondWords).size / total;
}
