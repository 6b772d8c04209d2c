/**
 * A short hash of a page's text, by which one "Back soon" or login page is known at many URLs. Such pages often show a
 * request id or the time, so those are left out. Every new page gets one, so it builds no tree and reads only so much.
 */
import { Buffer } from "node:buffer";
import { crc32 } from "node:zlib";

const MOST_TEXT_BYTES = 3000;
const MOST_BODY_BYTES = 512 * 1024;
const LESS_THAN = "<".charCodeAt(0);
const GREATER_THAN = ">".charCodeAt(0);
const SPACE = " ".charCodeAt(0);
const LOWER_CASE_BIT = 0x20;

/** What begins so holds no text for a reader. `end` is matched in lower case only, which nearly all pages use. */
const NOT_TEXT = [
  { start: Buffer.from("<script"), end: "</script" },
  { start: Buffer.from("<style"), end: "</style" },
  { start: Buffer.from("<!--"), end: "-->" },
];

const ID_LABEL = "request|req|ray|trace|incident|reference|ref|correlation|transaction|support|event|session|error";
const VARIABLE_PARTS = new RegExp(
  [
    // `Request ID: 17`, `ref #a81`
    String.raw`\b(?:${ID_LABEL})(?:[ _-]?(?:id|no|number|code)\b["':.#= ]*[\w.-]+|["':.#= _-]*[a-z]*\d[\w.-]*)`,
    // `02:15:07.123`
    String.raw`\d\d?:\d\d(?::\d\d)?(?:\.\d+)?`,
    // A UUID, a Unix time, or another long word with a digit in it.
    String.raw`\b[\da-f]{8}(?:-[\da-f]{4,12}){4}\b`,
    String.raw`\b(?=[a-z]{0,40}\d)[a-z\d]{7,}\b`,
  ].join("|"),
  "gi",
);

const scratch = Buffer.alloc(MOST_TEXT_BYTES);

function startsWith(html: Buffer, position: number, word: Buffer): boolean {
  for (let i = 1; i < word.length; i++) {
    if ((html[position + i] | LOWER_CASE_BIT) !== word[i]) return false;
  }
  return true;
}

/** Where the text goes on after the markup that begins at `position`. */
function endOfMarkup(html: Buffer, position: number): number {
  let end = position;
  for (const element of NOT_TEXT) {
    if (startsWith(html, position, element.start)) end = Math.max(position, html.indexOf(element.end, position));
  }
  while (end < html.length && html[end] !== GREATER_THAN) end++;
  return end + 1;
}

/** The first text of a page, with one space for each run of tags and white space. Any encoding will do for a hash. */
function leadingText(body: Uint8Array): string {
  const html = Buffer.from(body.buffer, body.byteOffset, Math.min(body.length, MOST_BODY_BYTES));
  let length = 0;
  let position = 0;
  while (position < html.length && length < MOST_TEXT_BYTES) {
    const byte = html[position];
    const isMarkup = byte === LESS_THAN;
    position = isMarkup ? endOfMarkup(html, position) : position + 1;
    if (!isMarkup && byte > SPACE) scratch[length++] = byte;
    else if (length > 0 && scratch[length - 1] !== SPACE) scratch[length++] = SPACE;
  }
  return scratch.toString("latin1", 0, length);
}

/** It begins with a letter, since an object doesn't keep the order of keys that are numbers. */
export function textFingerprint(body: Uint8Array): string {
  return "t" + crc32(leadingText(body).replace(VARIABLE_PARTS, "")).toString(36);
}
