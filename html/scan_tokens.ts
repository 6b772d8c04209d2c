/** The HTML standard's tokenizer (§13.2.5), reduced to what a crawler needs. It reads each character once. */
import { decodeEntities } from "./entities.ts";

/** A tag's attributes, with character references decoded. Of a repeated one the first counts. */
export type Attributes = Map<string, string>;

/** What {@linkcode tokenize} reports to. */
export interface TokenHandler {
  /** From {@linkcode passOver}: what needn't be reported. Without it, everything is. */
  dull?: RegExp;
  /** Takes the links that `dull` finds. */
  link?(href: string): void;
  /** Turns a piece of the document into text, where the document is given as bytes. `content` is left as it is. */
  recode?(piece: string): string;
  /** `content` is the text of an element that holds no tags, such as a script. */
  open(name: string, attributes: Attributes, content: string, selfClosing: boolean): void;
  close(name: string): void;
  text?(raw: string): void;
}

const RAW_TEXT = ["script", "style", "title", "textarea", "xmp", "iframe", "noembed", "noframes", "plaintext"];
const RAW_ENDS = new Map(RAW_TEXT.map((name) => [name, new RegExp(`</${name}[\\t\\n\\f\\r />]`, "gi")]));
const SCRIPT_MARKS = /<!(?=--)|-->|<\/?script[\t\n\f\r />]/gi;
const COMMENT_END = /--!?>/g;
const MOST_ATTRIBUTES = 256;
const [QUOTE, APOSTROPHE, SLASH, EQUALS, GREATER] = [34, 39, 47, 61, 62];

const isSpace = (code: number): boolean => code === 32 || code === 10 || code === 9 || code === 13 || code === 12;
const isLetter = (code: number): boolean => (code | 32) >= 97 && (code | 32) <= 122;

/**
 * A pattern that steps over text and plainly written tags, all but those named, at the regular expression engine's
 * speed. It stops after a plainly written ASCII link without a `rel`, and captures its href up to any fragment.
 */
export function passOver(wanted: string[]): RegExp {
  const attributes = (except: string) => `(?: ${except}[a-z-]+="[^"]*"){0,16}`;
  const opening = `(?!(?:${["a", ...wanted, ...RAW_TEXT].join("|")})[ >])[a-z][a-z0-9]*${attributes("")}`;
  const closing = `\\/(?!(?:${wanted.join("|")})>)[a-z][a-z0-9]*`;
  const link = `a${attributes("(?!href=|rel=)")} href="([!$%'-~]*)(?:#[^"]*)?"${attributes("(?!rel=)")}`;
  return new RegExp(`(?:<(?:${closing}|${opening})>[^<]*){0,500}(?:<${link}>)?`, "y");
}

function search(pattern: RegExp, html: string, from: number): RegExpExecArray | null {
  pattern.lastIndex = from;
  return pattern.exec(html);
}

/** §13.2.5.15 to 31: after `<!--`, a `<script>` inside a script hides the next `</script>`. */
function scriptEnd(html: string, from: number): number {
  let escapes = 0;
  for (let mark = search(SCRIPT_MARKS, html, from); mark; mark = SCRIPT_MARKS.exec(html)) {
    if (mark[0] === "<!") escapes ||= 1;
    else if (mark[0] === "-->") escapes = 0;
    else if (mark[0][1] !== "/") escapes &&= 2;
    else if (escapes === 2) escapes = 1;
    else return mark.index;
  }
  return html.length;
}

function rawEnd(html: string, name: string, from: number): number {
  if (name === "script") return scriptEnd(html, from);
  return name === "plaintext" ? html.length : search(RAW_ENDS.get(name)!, html, from)?.index ?? html.length;
}

/** The place after a comment, a doctype or the like that begins at `at`. */
function commentEnd(html: string, at: number): number {
  if (!html.startsWith("<!--", at)) return html.indexOf(">", at) + 1 || html.length;
  if (html.startsWith(">", at + 4) || html.startsWith("->", at + 4)) return html.indexOf(">", at) + 1;
  return search(COMMENT_END, html, at + 4) ? COMMENT_END.lastIndex : html.length;
}

function nameEnd(html: string, at: number, orAt: number): number {
  for (; at < html.length; at++) {
    const code = html.charCodeAt(at);
    if (code <= GREATER && (code === GREATER || code === SLASH || code === orAt || isSpace(code))) break;
  }
  return at;
}

function spaceEnd(html: string, at: number): number {
  while (at < html.length && isSpace(html.charCodeAt(at))) at++;
  return at;
}

/** Gives the place of the tag's `>`, or -1 if the input ends first, which makes it no tag. */
function readAttributes(html: string, at: number, into: Attributes, { recode = String }: TokenHandler): number {
  while (at < html.length) {
    const code = html.charCodeAt(at);
    if (code === GREATER) return at;
    const start = at++;
    if (code === SLASH || isSpace(code)) continue;
    at = nameEnd(html, at, EQUALS);
    const name = html.slice(start, at).toLowerCase();
    let value = "";
    at = spaceEnd(html, at);
    if (html.charCodeAt(at) === EQUALS) {
      const from = at = spaceEnd(html, at + 1);
      const quote = html.charCodeAt(from);
      if (quote === QUOTE || quote === APOSTROPHE) {
        at = html.indexOf(html[from], from + 1) + 1;
        if (!at) return -1;
        value = html.slice(from + 1, at - 1);
      } else {
        while (at < html.length && html.charCodeAt(at) !== GREATER && !isSpace(html.charCodeAt(at))) at++;
        value = html.slice(from, at);
      }
    }
    if (into.size < MOST_ATTRIBUTES && !into.has(name)) into.set(name, decodeEntities(recode(value), true));
  }
  return -1;
}

/** Reports a document's tags and text in order. It never throws on its input. */
export function tokenize(html: string, handler: TokenHandler): void {
  const { dull } = handler;
  let foreign = 0;
  for (let at = 0; at < html.length;) {
    if (dull) {
      at = html.indexOf("<", at);
      if (at < 0) return;
      const href = search(dull, html, at)![1];
      at = dull.lastIndex;
      if (href !== undefined) {
        handler.link!(href);
        continue;
      }
    }
    const start = html.indexOf("<", at);
    if (start !== at) handler.text?.(html.slice(at, start < 0 ? html.length : start));
    if (start < 0) return;
    const closing = html.charCodeAt(start + 1) === SLASH;
    const from = start + (closing ? 2 : 1);
    if (!isLetter(html.charCodeAt(from))) {
      const comment = closing || html[from] === "!" || html[from] === "?";
      if (!comment) handler.text?.("<");
      at = comment ? commentEnd(html, start) : from;
      continue;
    }
    at = nameEnd(html, from, SLASH);
    const name = html.slice(from, at).toLowerCase();
    const attributes: Attributes = new Map();
    const end = readAttributes(html, at, attributes, handler);
    if (end < 0) return;
    at = end + 1;
    const selfClosing = html.charCodeAt(end - 1) === SLASH;
    if (name === "svg" && !selfClosing) foreign = Math.max(0, foreign + (closing ? -1 : 1));
    if (closing) handler.close(name);
    else {
      if (RAW_ENDS.has(name) && !(foreign && selfClosing)) at = rawEnd(html, name, at);
      handler.open(name, attributes, html.slice(end + 1, at), selfClosing);
    }
  }
}
