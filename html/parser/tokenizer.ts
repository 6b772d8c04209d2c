/**
 * Tokenization (HTML standard, §13.2.5). The standard steps through its states a character at a time. With the whole
 * source at hand, each method here reads all that one group of those states would. Parse errors are not reported.
 */
import { asciiLowerCase, interned, isLetter, isSpace, skipSpace } from "../ascii.ts";
import { decodeEntities } from "../entities.ts";
import type { Attribute } from "../nodes.ts";
import { readDoctype } from "./doctype.ts";
import { endOfRawText } from "./raw_text.ts";
import { characters, END_OF_FILE, NO_ATTRIBUTES, type TagToken, type Token } from "./tokens.ts";

const EXCLAMATION_MARK = 0x21;
const QUOTATION_MARK = 0x22;
const APOSTROPHE = 0x27;
const SOLIDUS = 0x2f;
const LESS_THAN = 0x3c;
const EQUALS = 0x3d;
const GREATER_THAN = 0x3e;
const QUESTION_MARK = 0x3f;

const COMMENT_END = /--!?>/g;
/** What the comment states hold back as a possible end, and drop if the file ends instead. */
const UNFINISHED_COMMENT_END = /(?:--!|--|-)$/;

/** From this many attributes on, a set finds a repeated name. Searching the list would take quadratic time. */
const MANY_ATTRIBUTES = 16;

/** A longer tag mostly holds data, and comes only once. */
const LONGEST_RECENT_TAG = 250;
/** How many are kept to be used again. The tags are those of one page. */
const PLACES = { tags: 509, names: 4093 };

const RECENT_NAMES: string[] = new Array(PLACES.names).fill("");
const SHORT_ASCII = /^[!-~]{1,40}$/;

/** A tag as it is written, and its token. */
interface RecentTag {
  written: string;
  token: Token;
}

/** Where a short text is kept among the recent ones. A `Map` would read all of it, which takes several times as long. */
function placeOf(text: string, places: number): number {
  const last = text.length - 1;
  let hash = text.length;
  hash = 31 * hash + text.charCodeAt(Math.min(1, last));
  hash = 31 * hash + text.charCodeAt(last >> 1);
  hash = 31 * hash + text.charCodeAt(Math.max(0, last - 2));
  hash = 31 * hash + text.charCodeAt(last);
  return hash % places;
}

function endsTagName(code: number): boolean {
  return code <= GREATER_THAN && (code === GREATER_THAN || code === SOLIDUS || isSpace(code));
}

/** Of attributes with the same name, the first counts. */
function withoutDuplicates(attributes: Attribute[]): Attribute[] {
  if (attributes.length < MANY_ATTRIBUTES && !hasDuplicate(attributes)) return attributes;
  const byName = new Map<string, Attribute>();
  for (const attribute of attributes) {
    if (!byName.has(attribute.name)) byName.set(attribute.name, attribute);
  }
  return [...byName.values()];
}

function hasDuplicate(attributes: Attribute[]): boolean {
  for (let i = 1; i < attributes.length; i++) {
    for (let j = 0; j < i; j++) {
      if (attributes[i].name === attributes[j].name) return true;
    }
  }
  return false;
}

/** Splits a page into tokens. It never throws, and reads each character a bounded number of times. */
export class Tokenizer {
  /** Where the next token begins. */
  position = 0;
  /** Whether the current node is an SVG or MathML element. Elsewhere, `<![CDATA[` begins a comment. */
  allowsCdata = false;
  /** Whether the source holds U+0000. Few do, and the others needn't have each text searched for it. */
  readonly hasNull: boolean;
  readonly #source: string;
  readonly #recode: ((piece: string) => string) | undefined;
  readonly #recentTags: (RecentTag | undefined)[] = new Array(PLACES.tags);
  /** The position of an `&`, before which no text that is still to be read has one. */
  #nextAmpersand = -1;

  /** If `source` holds undecoded bytes, `recode` turns an attribute's value or an element's raw text into text. */
  constructor(source: string, recode?: (piece: string) => string) {
    this.#source = source;
    this.hasNull = source.includes("\0");
    this.#recode = recode;
  }

  /** §13.2.5.1, the data state, and §13.2.5.6, the tag open state. */
  next(): Token {
    const source = this.#source;
    const start = this.position;
    if (start >= source.length) return END_OF_FILE;
    if (!this.#beginsMarkup(start)) return this.#characters();
    const code = source.charCodeAt(start + 1);
    if (code === SOLIDUS) return this.#endTagOpen(start + 2);
    if (code === EXCLAMATION_MARK) return this.#markupDeclarationOpen(start + 2);
    if (code === QUESTION_MARK) return this.#bogusComment(start + 1);
    return this.#tag("startTag", start + 1);
  }

  /** §13.2.5.2, the RCDATA state: the text of the `<title>` or `<textarea>` whose start tag was just read. */
  readRcdata(tagName: string): string {
    return decodeEntities(this.readRawText(tagName));
  }

  /** §13.2.5.3 to 5, the RAWTEXT, script data and PLAINTEXT states. The end tag is left as the next token. */
  readRawText(tagName: string): string {
    const start = this.position;
    this.position = endOfRawText(this.#source, start, tagName);
    return this.#text(start, this.position);
  }

  /** Passes over what {@linkcode readRawText} would read. */
  skipRawText(tagName: string): void {
    this.position = endOfRawText(this.#source, this.position, tagName);
  }

  /** A piece of the source. Outside the data state, U+0000 becomes U+FFFD. */
  #text(start: number, end: number): string {
    let text = this.#source.slice(start, end);
    if (this.#recode) text = this.#recode(text);
    return this.hasNull ? text.replaceAll("\0", "\ufffd") : text;
  }

  /** A page has few different names, so most are found among the recent ones. */
  #name(start: number, end: number): string {
    const written = this.#source.slice(start, end);
    const place = placeOf(written, PLACES.names);
    if (RECENT_NAMES[place] === written) return RECENT_NAMES[place];
    const name = asciiLowerCase(this.#text(start, end));
    if (!SHORT_ASCII.test(name)) return name;
    RECENT_NAMES[place] = interned(name);
    return RECENT_NAMES[place];
  }

  /** A piece of the source, with its character references decoded. Few have any, so the source is searched only once. */
  #decoded(start: number, end: number): string {
    if (this.#nextAmpersand < start) this.#nextAmpersand = this.#find("&", start);
    const text = this.#source.slice(start, end);
    return this.#nextAmpersand < end ? decodeEntities(text) : text;
  }

  /** The position of the next `text`, or the end of the source. */
  #find(text: string, from: number): number {
    const at = this.#source.indexOf(text, from);
    return at < 0 ? this.#source.length : at;
  }

  /** Whether there is a `<` at this position that begins a token. In `1 < 2`, it is text. */
  #beginsMarkup(at: number): boolean {
    const source = this.#source;
    if (source.charCodeAt(at) !== LESS_THAN || at + 1 === source.length) return false;
    const code = source.charCodeAt(at + 1);
    if (code === SOLIDUS) return at + 2 < source.length && source.charCodeAt(at + 2) !== GREATER_THAN;
    return isLetter(code) || code === EXCLAMATION_MARK || code === QUESTION_MARK;
  }

  /** All the text up to the next token. U+0000 stays in it, for tree construction to deal with. */
  #characters(): Token {
    const source = this.#source;
    let data = "";
    let start = this.position;
    let end = this.#find("<", start);
    while (end < source.length && !this.#beginsMarkup(end)) {
      // An end tag without a name makes no token, so the text goes on after it.
      if (source.startsWith("</>", end)) {
        data += this.#decoded(start, end);
        start = end + "</>".length;
      }
      end = this.#find("<", end + 1);
    }
    data += this.#decoded(start, end);
    this.position = end;
    return data === "" ? this.next() : characters(data);
  }

  /** §13.2.5.7. */
  #endTagOpen(at: number): Token {
    return isLetter(this.#source.charCodeAt(at)) ? this.#tag("endTag", at) : this.#bogusComment(at);
  }

  /** Most of a page's tags have been there before, and to look one up is much quicker than to read it again. */
  #tag(type: TagToken["type"], nameStart: number): Token {
    const end = this.#find(">", nameStart) + 1;
    if (end - this.position > LONGEST_RECENT_TAG) return this.#readTag(type, nameStart);
    const written = this.#source.slice(this.position, end);
    const place = placeOf(written, PLACES.tags);
    const recent = this.#recentTags[place];
    if (recent?.written === written) {
      this.position = end;
      return recent.token;
    }
    const token = this.#readTag(type, nameStart);
    // The first `>` may have been in an attribute's value.
    if (this.position === end) this.#recentTags[place] = { written, token };
    return token;
  }

  /** §13.2.5.8, 32 and 40: the tag name, before attribute name and self-closing start tag states. */
  #readTag(type: TagToken["type"], nameStart: number): Token {
    const source = this.#source;
    let at = nameStart + 1;
    while (at < source.length && !endsTagName(source.charCodeAt(at))) at++;
    const name = this.#name(nameStart, at);

    let attributes: Attribute[] | undefined;
    let selfClosing = false;
    while (at < source.length) {
      const code = source.charCodeAt(at);
      if (code === GREATER_THAN) {
        this.position = at + 1;
        const distinct = attributes ? withoutDuplicates(attributes) : NO_ATTRIBUTES;
        return { type, name, attributes: distinct, selfClosing, htmlTag: undefined };
      }
      selfClosing = code === SOLIDUS;
      if (code === SOLIDUS || isSpace(code)) {
        at++;
        continue;
      }
      const attribute = this.#attribute(at);
      // A list that begins empty reserves room for 17 entries, and most tags have one.
      if (attributes) attributes.push(attribute);
      else attributes = [attribute];
      at = this.position;
    }
    // A tag that the file ends in is dropped.
    this.position = source.length;
    return END_OF_FILE;
  }

  /** §13.2.5.33 and 34: the attribute name and after attribute name states. */
  #attribute(start: number): Attribute {
    const source = this.#source;
    let at = start + 1;
    while (at < source.length) {
      const code = source.charCodeAt(at);
      if (code === EQUALS || endsTagName(code)) break;
      at++;
    }
    const name = this.#name(start, at);
    at = skipSpace(source, at);
    if (source.charCodeAt(at) !== EQUALS) {
      this.position = at;
      return { name, value: "" };
    }
    return { name, value: decodeEntities(this.#attributeValue(skipSpace(source, at + 1)), true) };
  }

  /** §13.2.5.35 to 38: the double-quoted, single-quoted and unquoted attribute value states. */
  #attributeValue(start: number): string {
    const source = this.#source;
    const first = source.charCodeAt(start);
    if (first === QUOTATION_MARK || first === APOSTROPHE) {
      const closing = this.#find(source[start], start + 1);
      this.position = closing + 1;
      return this.#text(start + 1, closing);
    }
    let end = start;
    while (end < source.length && source.charCodeAt(end) !== GREATER_THAN && !isSpace(source.charCodeAt(end))) end++;
    this.position = end;
    return this.#text(start, end);
  }

  /** §13.2.5.41. */
  #bogusComment(start: number): Token {
    const end = this.#find(">", start);
    this.position = end + 1;
    return { type: "comment", data: this.#text(start, end) };
  }

  /** §13.2.5.42: what follows `<!`. */
  #markupDeclarationOpen(at: number): Token {
    const source = this.#source;
    if (source.startsWith("--", at)) return this.#comment(at + "--".length);
    const keywordEnd = at + "doctype".length;
    if (asciiLowerCase(source.slice(at, keywordEnd)) === "doctype") return this.#doctype(keywordEnd);
    if (this.allowsCdata && source.startsWith("[CDATA[", at)) return this.#cdataSection(at + "[CDATA[".length);
    return this.#bogusComment(at);
  }

  /** §13.2.5.43 to 52: the comment states. */
  #comment(start: number): Token {
    const source = this.#source;
    if (source.startsWith(">", start) || source.startsWith("->", start)) {
      this.position = this.#find(">", start) + 1;
      return { type: "comment", data: "" };
    }
    COMMENT_END.lastIndex = start;
    const end = COMMENT_END.exec(source);
    if (!end) {
      this.position = source.length;
      return { type: "comment", data: this.#text(start, source.length).replace(UNFINISHED_COMMENT_END, "") };
    }
    this.position = COMMENT_END.lastIndex;
    return { type: "comment", data: this.#text(start, end.index) };
  }

  /** §13.2.5.53 to 68: the DOCTYPE states. */
  #doctype(start: number): Token {
    const end = this.#find(">", start);
    this.position = end + 1;
    const token = readDoctype(this.#text(start, end));
    if (end === this.#source.length) token.forceQuirks = true;
    return token;
  }

  /** §13.2.5.69 to 71: the CDATA section states. */
  #cdataSection(start: number): Token {
    const end = this.#find("]]>", start);
    this.position = end + "]]>".length;
    return characters(this.#source.slice(start, end));
  }
}
