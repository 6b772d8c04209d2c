/**
 * How a page looks at a glance, by which a notice is known in the place of a page. Every new or changed page gets a
 * look, so it is made without a tree. Notices often show a request id or the time, so the fingerprint leaves those out.
 */
import { Buffer } from "node:buffer";
import { crc32 } from "node:zlib";
import type { CrawledPage } from "../extract/crawled_page.ts";
import { type Sign, signOf } from "./notice.ts";

export interface Look {
  /** The fingerprint of the text. */
  text: string;
  /** The length of the text, up to `MOST_TEXT_BYTES`. */
  size?: number;
  /** The fingerprint of the first `h1`. */
  heading?: string;
  /** Present if the page reads like a notice. */
  sign?: Sign;
  /** For markup. `closed`: it ends with its root's end tag. `open`: it ends in a text or inside a tag. */
  ending?: "closed" | "open";
}

/** No notice is as long as this, even with its menus. */
const MOST_TEXT_BYTES = 12_000;
const MOST_HEADING_BYTES = 200;
/** Servers add comments and scripts after the end tag. */
const ENDING_BYTES = 500;
const MOST_BODY_BYTES = 512 * 1024;

const LESS_THAN = "<".charCodeAt(0);
const GREATER_THAN = ">".charCodeAt(0);
const SPACE = " ".charCodeAt(0);
const LOWER_CASE_BIT = 0x20;

const ID_LABEL = "request|req|ray|trace|incident|reference|ref|correlation|transaction|support|event|session|error";
const VARIABLE_PARTS = [
  // `Request ID: 17`, `ref #a81`
  new RegExp(
    String.raw`\b(?:${ID_LABEL})(?:[ _-]?(?:id|no|number|code)\b["':.#= ]*[\w.-]+|["':.#= _-]*[a-z]*\d[\w.-]*)`,
    "gi",
  ),
  // `02:15:07.123`
  /\d\d?:\d\d(?::\d\d)?(?:\.\d+)?/g,
  // `in 0.012 s`
  /\bin \d+(?:[.,]\d+)? ?(?:ms|s|secs?|seconds)\b/g,
  // The middle of a UUID. Its ends are tokens.
  /-[\da-f]{4}-[\da-f]{4}-[\da-f]{4}-/gi,
];

/** A token is a word of this length or more that has a digit, such as a Unix time or a hash. */
const SHORTEST_TOKEN = 7;
const ZERO = "0".charCodeAt(0);
const NINE = "9".charCodeAt(0);
/** By byte: 1 if it shows, and 0 for white space. With a test in its place, the processor would stumble at each word. */
const SHOWS = Uint8Array.from({ length: 256 }, (_, byte) => byte > SPACE ? 1 : 0);
/** By byte: what the text has in its place. */
const AS_TEXT = Uint8Array.from({ length: 256 }, (_, byte) => Math.max(byte, SPACE));
const IS_IN_WORD = Uint8Array.from({ length: 256 }, (_, byte) => /[a-z\d]/i.test(String.fromCharCode(byte)) ? 1 : 0);

/** The text is no longer than the body, but for a space at its end. */
const scratch = Buffer.alloc(MOST_BODY_BYTES + 1);

/** Whether these letters, in any case, follow the `<` or `-` at `position`. */
function startsWith(html: Uint8Array, position: number, word: string): boolean {
  for (let i = 1; i < word.length; i++) {
    if ((html[position + i] | LOWER_CASE_BIT) !== word.charCodeAt(i)) return false;
  }
  return true;
}

/** Like `Buffer`'s `indexOf`, which is far slower. Without a match, it gives the end. */
function indexOfWord(html: Uint8Array, word: string, from: number): number {
  const first = word.charCodeAt(0);
  let position = html.indexOf(first, from);
  while (position >= 0 && !startsWith(html, position, word)) position = html.indexOf(first, position + 1);
  return position < 0 ? html.length : position;
}

/** Where the text goes on after the markup that begins at `position`. Scripts, styles and comments are no text. */
function endOfMarkup(html: Uint8Array, position: number): number {
  let end = position;
  if (startsWith(html, position, "<script")) end = indexOfWord(html, "</script", position);
  else if (startsWith(html, position, "<style")) end = indexOfWord(html, "</style", position);
  else if (startsWith(html, position, "<!--")) end = indexOfWord(html, "-->", position);
  while (end < html.length && html[end] !== GREATER_THAN) end++;
  return end + 1;
}

function endOfWord(html: Uint8Array, position: number): number {
  let end = position;
  while (end < html.length && IS_IN_WORD[html[end]]) end++;
  return end;
}

/** For the text so far, which has this length. */
function startOfLastWord(length: number): number {
  let start = length;
  while (start > 0 && IS_IN_WORD[scratch[start - 1]]) start--;
  return start;
}

/**
 * The first text of a page, with one space for each run of tags and white space, and a zero for each token. A regular
 * expression would take four times as long to find the tokens. Any encoding will do for a hash.
 */
function leadingText(body: Uint8Array, mostBytes: number): string {
  const html = new Uint8Array(body.buffer, body.byteOffset, Math.min(body.length, MOST_BODY_BYTES));
  let length = 0;
  let lastShows = 0;
  let position = 0;
  while (position < html.length && length < mostBytes) {
    let byte = html[position];
    let next = position + 1;
    if (byte === LESS_THAN) {
      byte = SPACE;
      next = endOfMarkup(html, position);
    } else if (byte >= ZERO && byte <= NINE) {
      const wordEnd = endOfWord(html, position);
      const wordStart = startOfLastWord(length);
      if (length - wordStart + wordEnd - position >= SHORTEST_TOKEN) {
        byte = ZERO;
        length = wordStart;
        next = wordEnd;
      }
    }
    scratch[length] = AS_TEXT[byte];
    // White space is kept only after something that shows.
    length += SHOWS[byte] | lastShows;
    lastShows = SHOWS[byte];
    position = next;
  }
  // A text then reads the same whether or not a tag follows it.
  if (lastShows) scratch[length++] = SPACE;
  return scratch.toString("latin1", 0, Math.min(length, mostBytes));
}

function hashOfText(text: string): string {
  const lastingText = VARIABLE_PARTS.reduce((rest, part) => rest.replace(part, ""), text);
  return crc32(lastingText).toString(36);
}

/** The text of the first `h1`. */
function headingOf(body: Uint8Array): string {
  const html = body.subarray(0, MOST_BODY_BYTES);
  const start = indexOfWord(html, "<h1", 0);
  const end = indexOfWord(html, "</h", start);
  return leadingText(html.subarray(start, end), MOST_HEADING_BYTES);
}

function endingOf({ body, isHtml, isXml }: CrawledPage): Look["ending"] {
  if (!isHtml && !isXml) return undefined;
  const end = Buffer.from(body.subarray(-ENDING_BYTES)).toString("latin1").trimEnd();
  if (/<\/html>/i.test(end)) return "closed";
  if (!end.endsWith(">")) return "open";
  return isXml ? "closed" : undefined;
}

/** For a page with a 2xx status. A file that is no text has no look. */
export function lookOf(page: CrawledPage, bodyHash: string): Look | undefined {
  if (!page.isText && page.body.length > 0) return undefined;
  const text = leadingText(page.body, MOST_TEXT_BYTES);
  const ending = endingOf(page);
  // Long pages may differ only past the text that was read.
  if (text.length >= MOST_TEXT_BYTES) return { text: bodyHash.slice(-8), size: text.length, ending };
  const heading = headingOf(page.body);
  return {
    text: hashOfText(text),
    size: text.length,
    heading: heading ? hashOfText(heading) : undefined,
    sign: signOf(page, { text, heading }),
    ending,
  };
}
