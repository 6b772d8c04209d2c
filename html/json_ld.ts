/** Reads a page's JSON-LD, which is often written by hand or by a template, and so is often not quite JSON. */
import { parseJson } from "./json.ts";

/** The result of {@linkcode readJsonLd}. */
export interface JsonLd {
  /** The values of all blocks, in order. A block that is a list gives each of its entries. */
  values: unknown[];
  /** How many blocks could not be read, and so gave no value. An empty block is not counted. */
  unreadable: number;
}

/** Of brackets inside the outermost pair. Deeper JSON would overflow the stack of whatever walks it. */
const DEEPEST_NESTING = 100;

/** What hides a script from XML parsers and old browsers. On a minified page, no line break ends the `//`. */
const WRAPPER = /(?:\/\/[ \t]*)?(?:<!\[CDATA\[|\]\]>|<!--|-->)/y;
const COMMENT = /\/\/[^\n\r]*|\/\*[^]*?(?:\*\/|$)/y;
const SPACE = /\s+/y;
/** A number, `true`, `false`, `null`, or some other word. */
const WORD = /[\w.+-]+/y;
/** An escape, valid or not, or a raw control character. */
const STRING_FAULT = /\\(?:["\\/bfnrt']|u[0-9a-fA-F]{4})?|[^ -\uffff]/g;

/**
 * Reads the texts of `<script type="application/ld+json">` elements. It forgives trailing commas, comments, raw line
 * breaks and stray backslashes in strings, CDATA and `<!--` around the JSON, and several values in one block.
 */
export function readJsonLd(blocks: string[]): JsonLd {
  const read = blocks.map(readBlock);
  return {
    values: read.flatMap((values) => values ?? []),
    unreadable: read.filter((values) => values === undefined).length,
  };
}

function readBlock(block: string): unknown[] | undefined {
  const texts = outermostValues(block);
  try {
    return texts?.flatMap((text) => parseJson(text));
  } catch (error) {
    if (error instanceof SyntaxError) return undefined;
    throw error;
  }
}

/** Each outermost object or list, mended. It is undefined if reading only those would lose something. */
function outermostValues(block: string): string[] | undefined {
  const values: string[] = [];
  let tokens: string[] = [];
  let depth = 0;
  let isEmpty = true;
  for (let at = skipFiller(block, 0, true); at < block.length; at = skipFiller(block, at, depth === 0)) {
    const token = tokenAt(block, at);
    at += token.length;
    isEmpty = false;
    if (token === "{" || token === "[") {
      if (depth > DEEPEST_NESTING) return undefined;
      depth++;
      tokens.push(token);
    } else if (depth === 0) {
      // A semicolon or a spare brace does no harm. A string is data that a misplaced brace has shut out.
      if (token.startsWith('"')) return undefined;
    } else if (token === "}" || token === "]") {
      if (tokens.at(-1) === ",") tokens.pop();
      tokens.push(token);
      depth--;
      if (depth > 0) continue;
      values.push(tokens.join(" "));
      tokens = [];
    } else {
      tokens.push(token.startsWith('"') ? mendString(token) : token);
    }
  }
  const isWhole = depth === 0 && (values.length > 0 || isEmpty);
  return isWhole ? values : undefined;
}

function endOfMatch(pattern: RegExp, text: string, at: number): number | undefined {
  pattern.lastIndex = at;
  return pattern.test(text) ? pattern.lastIndex : undefined;
}

/** The position after any white space and comments, and after wrappers if this is outside all brackets. */
function skipFiller(block: string, from: number, isOutside: boolean): number {
  let at = from;
  while (true) {
    const afterWrapper = isOutside ? endOfMatch(WRAPPER, block, at) : undefined;
    const end = afterWrapper ?? endOfMatch(SPACE, block, at) ?? endOfMatch(COMMENT, block, at);
    if (end === undefined) return at;
    at = end;
  }
}

/** A string with its quotes, a word, or one other character. */
function tokenAt(block: string, start: number): string {
  if (block[start] !== '"') return block.slice(start, endOfMatch(WORD, block, start) ?? start + 1);
  let at = start + 1;
  while (at < block.length && block[at] !== '"') at += block[at] === "\\" ? 2 : 1;
  return block.slice(start, at + 1);
}

function mendString(token: string): string {
  return token.replace(STRING_FAULT, (found) => {
    if (found === "\\'") return "'";
    if (found === "\\") return "\\\\";
    return found.startsWith("\\") ? found : " ";
  });
}
