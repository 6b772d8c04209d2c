/**
 * Chooses the delimiters of emphasis.
 *
 * Whether `*` opens or closes emphasis depends on the characters around it, and a wrong guess leaves stray asterisks in
 * the text. So each spelling is checked by CommonMark's rules, and emphasis that has no spelling is dropped. Its text
 * is kept.
 */
import { firstCharacter, lastCharacter, type Piece, readsBack } from "./delimiters.ts";
import type { Emphasis, Inline } from "./model.ts";

/** Gives the character for emphasis that is inside `depth` others, or an empty string to drop that emphasis. */
type Spelling = (depth: number) => string;

/** In order of preference. */
const SPELLINGS: Spelling[] = [
  () => "*",
  (depth) => depth % 2 === 0 ? "*" : "_",
  (depth) => depth === 0 ? "*" : "",
];

/** Whichever way a reader of Markdown takes other characters, these are part of a word, and these end one. */
const IN_WORD = /[A-Za-z0-9]/;
const BETWEEN_WORDS = /[ !-/:-@[-`{-~]/;

export function isEmphasis(inline: Inline): inline is Emphasis {
  return inline.kind === "emphasis" || inline.kind === "strong" || inline.kind === "strikethrough";
}

/** Replaces emphasis by delimiters. `edge` is the character on either side of the content. */
export function delimit(content: Inline[], edge: string): Piece[] {
  const pieces: Piece[] = [];
  let index = 0;
  while (index < content.length) {
    const inline = content[index];
    if (!isEmphasis(inline)) {
      append(pieces, inline);
      index++;
      continue;
    }
    // The delimiters of neighbours touch, and so are spelled together.
    let end = index + 1;
    while (end < content.length && isEmphasis(content[end])) end++;
    const before = index > 0 ? lastCharacter(content[index - 1]) : edge;
    const after = end < content.length ? firstCharacter(content[end]) : edge;
    const group = content.slice(index, end);
    const isPlain = group.length === 1 && standsClear(inline, before, after);
    const spelled = isPlain ? flatten(group, SPELLINGS[0]) : spell(group, before, after);
    for (const piece of spelled) append(pieces, piece);
    index = end;
  }
  return pieces;
}

/** Markup can be made of two texts that touch, and the backticks of two code spans would run together. */
function append(pieces: Piece[], piece: Piece): void {
  const last = pieces.at(-1);
  if ((piece.kind === "text" || piece.kind === "code") && last?.kind === piece.kind) {
    pieces[pieces.length - 1] = { kind: piece.kind, text: last.text + piece.text };
  } else {
    pieces.push(piece);
  }
}

/** Nearly all emphasis is like `a *plain* word`, which every reader takes as it is meant. */
function standsClear({ children }: Emphasis, before: string, after: string): boolean {
  if (children.some(isEmphasis)) return false;
  return isClearEdge(before, firstCharacter(children[0])) && isClearEdge(after, lastCharacter(children.at(-1)!));
}

function isClearEdge(outside: string, inside: string): boolean {
  return IN_WORD.test(inside) || (BETWEEN_WORDS.test(outside) && /\S/.test(inside));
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
  if (head.kind === "text" && isWordCharacter(before)) {
    const characters = [...head.text];
    const start = characters.findIndex(isWordCharacter);
    if (start > 0) {
      pieces[first] = { kind: "text", text: characters.slice(start).join("") };
      pieces.unshift({ kind: "text", text: characters.slice(0, start).join("") });
    }
  }
  const last = pieces.findLastIndex((piece) => piece.kind !== "delimiter");
  const tail = pieces[last];
  if (tail.kind === "text" && isWordCharacter(after)) {
    const characters = [...tail.text];
    const end = characters.findLastIndex(isWordCharacter) + 1;
    if (end > 0 && end < characters.length) {
      pieces[last] = { kind: "text", text: characters.slice(0, end).join("") };
      pieces.push({ kind: "text", text: characters.slice(end).join("") });
    }
  }
  return pieces;
}

function isWordCharacter(character: string): boolean {
  return !/[\s\p{P}\p{S}]/u.test(character);
}
