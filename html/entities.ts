/** Character references, such as `&amp;` and `&#233;` (HTML standard, §13.2.5.72 to 80). */
import { isDigit, isLetter, splitOnSpace } from "./ascii.ts";
import { ENTITY_TABLE } from "./entity_table.ts";

interface Reference {
  /** What it stands for. */
  text: string;
  /** The position after it. */
  end: number;
}

/** Of the names that need no semicolon, such as `eacute`. */
const LONGEST_LEGACY_NAME = 6;
const NUMBER = /#(?:[xX]([0-9a-fA-F]+)|([0-9]+));?/y;
const WINDOWS_1252 = new TextDecoder("windows-1252");

let namedReferences: Map<string, string> | undefined;

function readTable(): Map<string, string> {
  const references = new Map<string, string>();
  for (const word of splitOnSpace(ENTITY_TABLE)) {
    const [name, codes] = word.split("=");
    references.set(name, String.fromCodePoint(...codes.split("+").map((code) => parseInt(code, 16))));
  }
  return references;
}

function isAlphanumeric(code: number): boolean {
  return isLetter(code) || isDigit(code);
}

/** §13.2.5.73: the longest name that begins at `start`. */
function namedReference(text: string, start: number, inAttribute: boolean): Reference | undefined {
  namedReferences ??= readTable();
  let wordEnd = start;
  while (isAlphanumeric(text.charCodeAt(wordEnd))) wordEnd++;
  if (text[wordEnd] === ";") {
    const found = namedReferences.get(text.slice(start, wordEnd + 1));
    if (found !== undefined) return { text: found, end: wordEnd + 1 };
  }
  for (let end = Math.min(wordEnd, start + LONGEST_LEGACY_NAME); end > start; end--) {
    const found = namedReferences.get(text.slice(start, end));
    if (found === undefined) continue;
    if (inAttribute && (end < wordEnd || text[end] === "=")) return undefined;
    return { text: found, end };
  }
  return undefined;
}

/** §13.2.5.80. */
function characterFor(code: number): string {
  const isSurrogate = code >= 0xd800 && code <= 0xdfff;
  if (code === 0 || code > 0x10ffff || isSurrogate) return "\ufffd";
  // Pages that name one of these control characters mean the byte of that value in Windows' encoding.
  if (code >= 0x80 && code <= 0x9f) return WINDOWS_1252.decode(Uint8Array.of(code));
  return String.fromCodePoint(code);
}

/** §13.2.5.75 to 79. */
function numericReference(text: string, start: number): Reference | undefined {
  NUMBER.lastIndex = start;
  const match = NUMBER.exec(text);
  if (!match) return undefined;
  const [whole, hexadecimal, decimal] = match;
  const code = hexadecimal ? parseInt(hexadecimal, 16) : parseInt(decimal, 10);
  return { text: characterFor(code), end: start + whole.length };
}

/** In an attribute, `?a=1&copy=2` keeps its parameter. An unknown name stays as it is. */
export function decodeEntities(text: string, inAttribute = false): string {
  let decoded = "";
  let copiedTo = 0;
  for (let at = text.indexOf("&"); at >= 0; at = text.indexOf("&", at + 1)) {
    const reference = text[at + 1] === "#" ? numericReference(text, at + 1) : namedReference(text, at + 1, inAttribute);
    if (!reference) continue;
    decoded += text.slice(copiedTo, at) + reference.text;
    copiedTo = reference.end;
  }
  return copiedTo === 0 ? text : decoded + text.slice(copiedTo);
}
