/**
 * Chooses the delimiters of emphasis.
 *
 * Whether `*` opens or closes emphasis depends on the characters around it, and a wrong guess leaves stray asterisks in
 * the text. So each spelling is checked by CommonMark's rules ("Emphasis and strong emphasis"), and emphasis that has
 * no spelling is dropped. Its text is kept.
 */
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

/** Gives the character for emphasis that is inside `depth` others, or an empty string to drop that emphasis. */
type Spelling = (depth: number) => string;

/** In order of preference. */
const SPELLINGS: Spelling[] = [
  () => "*",
  (depth) => depth % 2 === 0 ? "*" : "_",
  (depth) => depth === 0 ? "*" : "",
];

/** Stands for the first or last character of a link, an image or a code span. */
const SOME_PUNCTUATION = "`";

function isEmphasis(inline: Inline | undefined): inline is Emphasis {
  return inline !== undefined && inline.kind !== "link" && "children" in inline;
}

/** Replaces emphasis by delimiters. `edge` is the character on either side of the content. */
export function delimit(content: Inline[], edge: string): Piece[] {
  const pieces: Piece[] = [];
  let index = 0;
  while (index < content.length) {
    const inline = content[index];
    if (!isEmphasis(inline)) {
      pieces.push(inline);
      index++;
      continue;
    }
    // The delimiters of neighbours touch, and so are spelled together.
    let end = index;
    while (isEmphasis(content[end])) end++;
    const before = index > 0 ? lastCharacter(content[index - 1]) : edge;
    const after = end < content.length ? firstCharacter(content[end]) : edge;
    for (const piece of spell(content.slice(index, end), before, after)) pieces.push(piece);
    index = end;
  }
  return pieces;
}

function spell(group: Inline[], before: string, after: string): Piece[] {
  for (const spelling of SPELLINGS) {
    const pieces = flatten(group, spelling);
    if (readsBack(pieces, before, after)) return pieces;
    const narrowed = withPunctuationOutside(pieces, before, after);
    if (readsBack(narrowed, before, after)) return narrowed;
  }
  return flatten(group, () => "");
}

function flatten(content: Inline[], spelling: Spelling, depth = 0, pieces: Piece[] = []): Piece[] {
  for (const inline of content) {
    if (!isEmphasis(inline)) {
      pieces.push(inline);
      continue;
    }
    const text = delimiterText(inline, spelling(depth));
    if (text) pieces.push({ kind: "delimiter", text, opens: true, emphasis: inline });
    flatten(inline.children, spelling, depth + 1, pieces);
    if (text) pieces.push({ kind: "delimiter", text, opens: false, emphasis: inline });
  }
  return pieces;
}

function delimiterText({ kind }: Emphasis, character: string): string {
  if (character === "" || kind === "emphasis") return character;
  return kind === "strong" ? character + character : "~~";
}

/** `**Note:**text` is not emphasis, but `**Note**:text` is. This is common where words have no spaces between them. */
function withPunctuationOutside(original: Piece[], before: string, after: string): Piece[] {
  const pieces = [...original];
  const first = pieces.findIndex((piece) => piece.kind !== "delimiter");
  const head = pieces[first];
  if (head.kind === "text" && classOf(before) === "other") {
    const characters = [...head.text];
    const start = characters.findIndex((character) => classOf(character) === "other");
    if (start > 0) {
      pieces[first] = { kind: "text", text: characters.slice(start).join("") };
      pieces.unshift({ kind: "text", text: characters.slice(0, start).join("") });
    }
  }
  const last = pieces.findLastIndex((piece) => piece.kind !== "delimiter");
  const tail = pieces[last];
  if (tail.kind === "text" && classOf(after) === "other") {
    const characters = [...tail.text];
    const end = characters.findLastIndex((character) => classOf(character) === "other") + 1;
    if (end > 0 && end < characters.length) {
      pieces[last] = { kind: "text", text: characters.slice(0, end).join("") };
      pieces.push({ kind: "text", text: characters.slice(end).join("") });
    }
  }
  return pieces;
}

/** Delimiters of one character that touch. A reader sees only how long the run is. */
interface Run {
  character: string;
  length: number;
  canOpen: boolean;
  canClose: boolean;
  /** Those that are not yet matched. */
  delimiters: Delimiter[];
}

/** Whether a CommonMark reader pairs the delimiters as they are meant. */
function readsBack(pieces: Piece[], before: string, after: string): boolean {
  const openers: Run[] = [];
  for (const run of findRuns(pieces, before, after)) {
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

function findRuns(pieces: Piece[], before: string, after: string): Run[] {
  const runs: Run[] = [];
  let delimiters: Delimiter[] = [];
  for (const [i, piece] of pieces.entries()) {
    if (piece.kind !== "delimiter") continue;
    delimiters.push(piece);
    const next = pieces.at(i + 1);
    if (next?.kind === "delimiter" && next.text[0] === piece.text[0]) continue;
    const start = i + 1 - delimiters.length;
    const previousCharacter = start > 0 ? lastCharacter(pieces[start - 1]) : before;
    runs.push(createRun(delimiters, classOf(previousCharacter), classOf(next ? firstCharacter(next) : after)));
    delimiters = [];
  }
  return runs;
}

/** Readers disagree on whether the `unsure` characters, such as emoji and `€`, are punctuation. */
type CharacterClass = "space" | "punctuation" | "unsure" | "other";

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

/** Whether a run leans on the character `inside`, however a reader counts an `unsure` one. */
function isFlanking(outside: CharacterClass, inside: CharacterClass): boolean {
  if (inside === "space") return false;
  return inside === "other" || outside === "space" || outside === "punctuation";
}

function classOf(character: string): CharacterClass {
  if (/\s/.test(character)) return "space";
  if (/[\p{P}$+<=>^`|~]/u.test(character)) return "punctuation";
  return /[\p{S}\p{Cs}]/u.test(character) ? "unsure" : "other";
}

function firstCharacter(piece: Inline | Delimiter): string {
  if (piece.kind === "text") return piece.text[0];
  return piece.kind === "break" ? " " : SOME_PUNCTUATION;
}

function lastCharacter(piece: Inline | Delimiter): string {
  if (piece.kind === "text") return piece.text.at(-1)!;
  return piece.kind === "break" ? " " : SOME_PUNCTUATION;
}
