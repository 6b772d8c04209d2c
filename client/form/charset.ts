/** The character encoding in which a form is sent (HTML standard, §4.10.21.5). Older sites expect their own. */
import { splitOnSpace } from "../../html/ascii.ts";
import type { Element } from "../../html/nodes.ts";
import { toByteString } from "../byte_string.ts";

const DOUBLE_BYTE_ENCODINGS = ["big5", "euc-jp", "euc-kr", "gb18030", "gbk", "shift_jis"];
/** These also have codes of more than two bytes, which our table lacks. So a missing character may still have a code. */
const PARTLY_KNOWN_ENCODINGS = ["gb18030", "iso-2022-jp"];
/** The names that the Encoding standard spells neither in capitals nor, as for `windows-1252`, in lower case. */
const MIXED_CASE_NAMES = new Map([["big5", "Big5"], ["shift_jis", "Shift_JIS"]]);
const LOWER_CASE_PREFIXES = ["windows-", "x-", "macintosh", "gb18030"];

function encodingOf(label: string | null | undefined): string | undefined {
  if (!label) return undefined;
  try {
    return new TextDecoder(label).encoding;
  } catch {
    // A browser passes over a label that it doesn't know.
    return undefined;
  }
}

function charsetParameter(contentType: string | null): string | undefined {
  return /charset\s*=\s*["']?([\w.:-]+)/i.exec(contentType ?? "")?.[1];
}

/** The labels that may name a form's encoding, in order of precedence. */
function labelsFor(form: Element, pageEncoding: string | undefined): (string | undefined)[] {
  const accepted = form.getAttribute("accept-charset");
  if (accepted !== null) return splitOnSpace(accepted.replaceAll(",", " "));
  const metas = form.ownerDocument.querySelectorAll('meta[charset], meta[http-equiv="content-type" i]');
  const declared = metas.map((meta) => meta.getAttribute("charset") ?? charsetParameter(meta.getAttribute("content")));
  return [pageEncoding, ...declared];
}

/** The form's encoding, as `TextDecoder` names it. */
export function pickEncoding(form: Element, pageEncoding: string | undefined): string {
  const encoding = labelsFor(form, pageEncoding).map(encodingOf).find((found) => found !== undefined);
  return encoding === undefined || encoding.startsWith("utf-16") ? "utf-8" : encoding;
}

/** An encoding's name as the field `_charset_` gives it. */
export function charsetName(encoding: string): string {
  if (LOWER_CASE_PREFIXES.some((prefix) => encoding.startsWith(prefix))) return encoding;
  return MIXED_CASE_NAMES.get(encoding) ?? encoding.toUpperCase();
}

/** The Encoding standard has decoders read these rows, which mostly repeat others, but has encoders leave them out. */
function isOnlyDecoded(encoding: string, lead: number): boolean {
  if (encoding === "shift_jis") return lead >= 0xed && lead <= 0xf9;
  return encoding === "big5" && lead < 0xa1;
}

/** The bytes for each character beyond ASCII. The runtime can only decode these encodings, so we try every code. */
function codeTable(encoding: string): Map<string, string> {
  const decoder = new TextDecoder(encoding);
  const table = new Map<string, string>();
  function tryCode(...bytes: number[]): void {
    const char = decoder.decode(new Uint8Array(bytes));
    if (!char.includes("\ufffd") && !table.has(char)) table.set(char, String.fromCharCode(...bytes));
  }
  for (let lead = 0x80; lead <= 0xff; lead++) {
    tryCode(lead);
    if (!DOUBLE_BYTE_ENCODINGS.includes(encoding) || isOnlyDecoded(encoding, lead)) continue;
    for (let trail = 0x30; trail <= 0xfe; trail++) tryCode(lead, trail);
  }
  return table;
}

/** Gives a function that encodes a text. Its result has one character for each byte. */
export function createEncoder(encoding: string): (text: string) => string {
  if (encoding === "utf-8") return toByteString;
  let table: Map<string, string> | undefined;
  function encodeCharacter(char: string): string {
    table ??= codeTable(encoding);
    const bytes = table.get(char);
    if (bytes !== undefined) return bytes;
    if (PARTLY_KNOWN_ENCODINGS.includes(encoding)) {
      throw new Error(`The form is sent in ${charsetName(encoding)}, and has a character that can't be written in it`);
    }
    return `&#${char.codePointAt(0)};`;
  }
  return (text) => text.toWellFormed().replace(/\P{ASCII}/gu, encodeCharacter);
}
