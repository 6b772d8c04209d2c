/** Suggesting what a mistyped key, flag or command was meant to be. */

/** Below this, a suggestion is more likely to mislead than to help. */
const LEAST_SIMILARITY = 0.4;

/** Each two letters in a row. The spaces that are added let the first and last letters count as much as the rest. */
function letterPairs(word: string): Set<string> {
  const letters = word.slice(0, 50).toLowerCase().replace(/[^a-z]/g, "");
  const padded = ` ${letters} `;
  const pairs = new Set<string>();
  for (let i = 0; i + 1 < padded.length; i++) pairs.add(padded.slice(i, i + 2));
  return pairs;
}

/** Dice's coefficient: 0 if the sets share nothing, and 1 if they are equal. */
function similarity(first: Set<string>, second: Set<string>): number {
  return 2 * first.intersection(second).size / (first.size + second.size);
}

/** The choice that is spelled most like the word, if any is close enough. */
export function closest(word: string, choices: string[]): string | undefined {
  const pairs = letterPairs(word);
  const scored = choices.map((choice) => ({ choice, score: similarity(pairs, letterPairs(choice)) }));
  scored.sort((first, second) => second.score - first.score);
  return scored.find(({ score }) => score >= LEAST_SIMILARITY)?.choice;
}
