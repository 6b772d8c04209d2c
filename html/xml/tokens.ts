/** Splits XML into tags and text (XML 1.0, §2 and 3). Unlike the standard, it reads on after any mistake. */
import { skipSpace } from "../ascii.ts";
import type { Attribute } from "../nodes.ts";
import { Entities } from "./entities.ts";

/** A piece of a document. Text has its references decoded, and a CDATA section is text. */
export type XmlToken =
  | { type: "startTag"; name: string; attributes: Attribute[]; selfClosing: boolean }
  | { type: "endTag"; name: string }
  | { type: "text" | "comment"; data: string };

/** A `<` before anything else is text, as in a feed's `1 < 2`. */
const MARKUP_START = /<(?:[!?]|\/?[\p{L}_:])/gu;
const NAME = /[^\t\n <>/=]*/y;
const UNQUOTED_VALUE = /[^\t\n >]*/y;
/** What ends a declaration such as `<!DOCTYPE`, opens its list of further declarations, or opens a string in it. */
const DECLARATION_STOP = /["'[>]/g;

/** The tokens of one document. */
export class XmlTokenizer {
  readonly #source: string;
  readonly #entities = new Entities();
  #position = 0;

  constructor(source: string) {
    this.#source = source;
  }

  *tokens(): Generator<XmlToken> {
    while (this.#position < this.#source.length) {
      const text = this.#readUpTo(MARKUP_START);
      if (text !== "") yield { type: "text", data: this.#entities.decode(text) };
      const token = this.#readMarkup();
      if (token) yield token;
    }
  }

  /** Declarations and processing instructions give no token. */
  #readMarkup(): XmlToken | undefined {
    if (this.#take("<![CDATA[")) return { type: "text", data: this.#readThrough("]]>") };
    if (this.#take("<!--")) return { type: "comment", data: this.#readThrough("-->") };
    if (this.#take("</")) return { type: "endTag", name: this.#readThrough(">").trimEnd() };
    if (this.#take("<?")) this.#readThrough(">");
    else if (this.#take("<!")) this.#entities.declare(this.#readDeclaration());
    else if (this.#take("<")) return this.#readStartTag();
    return undefined;
  }

  #readStartTag(): XmlToken {
    const name = this.#read(NAME);
    const attributes = new Map<string, Attribute>();
    let selfClosing = false;
    while (true) {
      this.#skipSpace();
      const isCutShort = this.#position >= this.#source.length || this.#source[this.#position] === "<";
      if (isCutShort || this.#take(">")) break;
      selfClosing = this.#take("/");
      if (selfClosing) continue;
      const attribute = this.#readAttribute();
      if (attribute.name !== "" && !attributes.has(attribute.name)) attributes.set(attribute.name, attribute);
    }
    return { type: "startTag", name, attributes: [...attributes.values()], selfClosing };
  }

  #readAttribute(): Attribute {
    const name = this.#read(NAME);
    this.#skipSpace();
    if (!this.#take("=")) return { name, value: "" };
    this.#skipSpace();
    const written = this.#readQuoted() ?? this.#read(UNQUOTED_VALUE);
    // §3.3.3: a line break in a value is a space, unless it is written as a reference.
    return { name, value: this.#entities.decode(written.replace(/[\t\n]/g, " ")) };
  }

  /** It stops at a doctype's `[`, so the declarations in the brackets are read one by one. */
  #readDeclaration(): string {
    const start = this.#position;
    do {
      this.#readUpTo(DECLARATION_STOP);
    } while (this.#readQuoted() !== undefined);
    const declaration = this.#source.slice(start, this.#position);
    this.#position++;
    return declaration;
  }

  #readQuoted(): string | undefined {
    if (this.#take('"')) return this.#readThrough('"');
    return this.#take("'") ? this.#readThrough("'") : undefined;
  }

  #take(text: string): boolean {
    const isNext = this.#source.startsWith(text, this.#position);
    if (isNext) this.#position += text.length;
    return isNext;
  }

  #skipSpace(): void {
    this.#position = skipSpace(this.#source, this.#position);
  }

  #read(stickyPattern: RegExp): string {
    stickyPattern.lastIndex = this.#position;
    const text = stickyPattern.exec(this.#source)?.[0] ?? "";
    this.#position += text.length;
    return text;
  }

  /** The text before the next match, or else all the rest. */
  #readUpTo(globalPattern: RegExp): string {
    const start = this.#position;
    globalPattern.lastIndex = start;
    this.#position = globalPattern.exec(this.#source)?.index ?? this.#source.length;
    return this.#source.slice(start, this.#position);
  }

  /** The text before the next `closer`, or else all the rest. It moves past the closer. */
  #readThrough(closer: string): string {
    const start = this.#position;
    const found = this.#source.indexOf(closer, start);
    const end = found < 0 ? this.#source.length : found;
    this.#position = found < 0 ? end : end + closer.length;
    return this.#source.slice(start, end);
  }
}
