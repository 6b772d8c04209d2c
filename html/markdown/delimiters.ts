/** Pairs delimiters as a reader of Markdown does. See "Emphasis and strong emphasis" in the CommonMark spec. */
import type { Emphasis, Inline } from "./model.ts";

/** One end of some emphasis. */
export interface Delimiter {
  kind: "delimiter";
  text: string;
  opens: boolean;
  emphasis: Emphasis;
}

/** Inline content in which delimiters stand for emphasis. */
export type Piece = Exclude<Inline, Emphasis> | Delimiter;

/** Stands for the first or last character of a link, an image or a code span. */
const SOME_PUNCTUATION = "`";

/** Readers disagree on what punctuation is. Older ones leave out symbols such as `€`, and some leave out emoji. */
const PUNCTUATIONS = [/[\p{P}$+<=>^`|~]/u, /[\p{P}\p{S}]/u, /[\p{P}\p{S}\p{Cs}]/u];

/** Delimiters of one character that touch. A reader sees only how long the run is. */
interface Run {
  character: string;
  length: number;
  canOpen: boolean;
  canClose: boolean;
  /** Those that are not yet matched. */
  delimiters: Delimiter[];
}

/** Whether every reader pairs the delimiters as they are meant, between the characters `before` and `after`. */
export function readsBack(pieces: Piece[], before: string, after: string): boolean {
  return PUNCTUATIONS.every((punctuation) => pairsAsMeant(findRuns(pieces, before, after, punctuation)));
}

function pairsAsMeant(runs: Run[]): boolean {
  const openers: Run[] = [];
  for (const run of runs) {
    if (run.character === "~" && run.length !== 2) return false;
    while (run.canClose && run.delimiters.length > 0) {
      const opener = openers.findLast((candidate) => canPair(candidate, run));
      if (!opener) break;
      const used = Math.min(2, unmatchedLength(opener), unmatchedLength(run));
      const opening = opener.delimiters.pop()!;
      const closing = run.delimiters.shift()!;
      if (opening.emphasis !== closing.emphasis || opening.text.length !== used) return false;
      if (opener.delimiters.length === 0) openers.pop();
    }
    if (run.delimiters.length === 0) continue;
    if (!run.canOpen || run.delimiters.some(({ opens }) => !opens)) return false;
    openers.push(run);
  }
  return openers.length === 0;
}

function unmatchedLength({ delimiters }: Run): number {
  return delimiters.reduce((sum, { text }) => sum + text.length, 0);
}

/** With the "multiple of 3" rule, by which `*a**b**c*` nests. */
function canPair(opener: Run, closer: Run): boolean {
  if (opener.character !== closer.character) return false;
  if (!opener.canClose && !closer.canOpen) return true;
  return (opener.length + closer.length) % 3 !== 0 || closer.length % 3 === 0;
}

function findRuns(pieces: Piece[], before: string, after: string, punctuation: RegExp): Run[] {
  const runs: Run[] = [];
  let delimiters: Delimiter[] = [];
  for (const [i, piece] of pieces.entries()) {
    if (piece.kind !== "delimiter") continue;
    delimiters.push(piece);
    const next = pieces.at(i + 1);
    if (next?.kind === "delimiter" && next.text[0] === piece.text[0]) continue;
    const start = i + 1 - delimiters.length;
    const previousCharacter = start > 0 ? lastCharacter(pieces[start - 1]) : before;
    const nextCharacter = next ? firstCharacter(next) : after;
    runs.push(createRun(delimiters, classOf(previousCharacter, punctuation), classOf(nextCharacter, punctuation)));
    delimiters = [];
  }
  return runs;
}

type CharacterClass = "space" | "punctuation" | "other";

function createRun(delimiters: Delimiter[], before: CharacterClass, after: CharacterClass): Run {
  const character = delimiters[0].text[0];
  const leftFlanking = isFlanking(before, after);
  const rightFlanking = isFlanking(after, before);
  const length = delimiters.reduce((sum, { text }) => sum + text.length, 0);
  const run = { character, length, delimiters, canOpen: leftFlanking, canClose: rightFlanking };
  if (character === "_") {
    run.canOpen &&= !rightFlanking || before === "punctuation";
    run.canClose &&= !leftFlanking || after === "punctuation";
  }
  return run;
}

/** CommonMark's "left-flanking" if `inside` is the character after the run, and "right-flanking" if it is the one before. */
function isFlanking(outside: CharacterClass, inside: CharacterClass): boolean {
  if (inside === "space") return false;
  return inside === "other" || outside !== "other";
}

function classOf(character: string, punctuation: RegExp): CharacterClass {
  if (/\s/.test(character)) return "space";
  return punctuation.test(character) ? "punctuation" : "other";
}

export function firstCharacter(piece: Inline | Delimiter): string {
  if (piece.kind === "text") return piece.text[0];
  return piece.kind === "break" ? " " : SOME_PUNCTUATION;
}

export function lastCharacter(piece: Inline | Delimiter): string {
  if (piece.kind === "text") return piece.text.at(-1)!;
  return piece.kind === "break" ? " " : SOME_PUNCTUATION;
}
