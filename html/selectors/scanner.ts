/** Reads the words and strings of a selector (CSS Syntax Level 3, §4.3), and words its errors. */

const SPACE = String.raw`[\t\n\f\r ]`;
const ESCAPE = String.raw`\\(?:[0-9a-fA-F]{1,6}(?:\r\n|${SPACE})?|[^\n\f\r]|$)`;
const NAME_START = String.raw`(?:[a-zA-Z_\0\x80-\uffff]|${ESCAPE})`;
const NAME_REST = String.raw`(?:[\w\-\0\x80-\uffff]|${ESCAPE})`;
const IDENTIFIER = new RegExp(`(?:--|-?${NAME_START})${NAME_REST}*`, "y");
const ESCAPES = new RegExp(String.raw`\\(?:([0-9a-fA-F]{1,6})(?:\r\n|${SPACE})?|(\r\n|[\n\f\r])|([^])|$)`, "g");
const SPACES = new RegExp(`${SPACE}+`, "y");
const COMMENTS = /(?:\/\*[^]*?(?:\*\/|$))+/y;
const STRING_CONTENT: Record<string, RegExp> = {
  '"': new RegExp(String.raw`(?:[^"\\\n\f\r]|${ESCAPE}|\\\r\n|\\[\n\f\r])*`, "y"),
  "'": new RegExp(String.raw`(?:[^'\\\n\f\r]|${ESCAPE}|\\\r\n|\\[\n\f\r])*`, "y"),
};

/** How much of a long selector an error shows on each side of the fault. */
const SHOWN_CHARACTERS = 60;

function unescape(text: string): string {
  return text.replaceAll("\0", "\ufffd").replace(ESCAPES, (_, digits?: string, lineBreak?: string, other?: string) => {
    if (lineBreak) return "";
    if (!digits) return other ?? "\ufffd";
    const code = parseInt(digits, 16);
    const isSurrogate = code >= 0xd800 && code <= 0xdfff;
    return code === 0 || code > 0x10ffff || isSurrogate ? "\ufffd" : String.fromCodePoint(code);
  });
}

/** A position in a selector. A method that doesn't find what it reads leaves the position where it was. */
export class Scanner {
  position = 0;
  readonly #source: string;

  constructor(source: string) {
    this.#source = source;
  }

  get atEnd(): boolean {
    return this.position >= this.#source.length;
  }

  /** Whether this text comes next. */
  sees(text: string): boolean {
    return this.#source.startsWith(text, this.position);
  }

  /** Steps over this text if it comes next, and says so. */
  take(text: string): boolean {
    if (!this.sees(text)) return false;
    this.position += text.length;
    return true;
  }

  /** Steps over the one of these texts that comes next, and returns it. */
  takeOneOf<Text extends string>(texts: readonly Text[]): Text | undefined {
    const text = texts.find((candidate) => this.sees(candidate));
    if (text) this.position += text.length;
    return text;
  }

  /** Steps over a match of a sticky pattern. */
  match(pattern: RegExp): RegExpExecArray | null {
    pattern.lastIndex = this.position;
    const match = pattern.exec(this.#source);
    if (match) this.position = pattern.lastIndex;
    return match;
  }

  skipComments(): void {
    this.match(COMMENTS);
  }

  /** Steps over white space and comments, and says whether there was any white space. */
  skipSpace(): boolean {
    let found = false;
    this.skipComments();
    while (this.match(SPACES)) {
      found = true;
      this.skipComments();
    }
    return found;
  }

  identifier(): string | undefined {
    const match = this.match(IDENTIFIER);
    return match ? unescape(match[0]) : undefined;
  }

  string(): string | undefined {
    const quote = this.takeOneOf(['"', "'"]);
    if (!quote) return undefined;
    const [content] = this.match(STRING_CONTENT[quote])!;
    if (!this.take(quote) && !this.atEnd) throw this.error(`expected a closing ${quote}`);
    return unescape(content);
  }

  /** Steps over a closing bracket. In CSS, the end of the text closes whatever is open. */
  close(bracket: string): void {
    this.skipSpace();
    if (!this.take(bracket) && !this.atEnd) throw this.error(`expected "${bracket}"`);
  }

  /** An error that shows the selector, and points at a place in it. */
  error(problem: string, at: number = this.position): SyntaxError {
    const start = Math.max(0, at - SHOWN_CHARACTERS);
    const shown = this.#source.slice(start, at + SHOWN_CHARACTERS).replace(/[\t\n\f\r]/g, " ");
    const pointer = `${" ".repeat(at - start)}^`;
    return new SyntaxError(`Bad selector: ${problem}, at character ${at + 1}\n  ${shown}\n  ${pointer}`);
  }
}
