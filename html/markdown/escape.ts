/** Keeps a site's text from turning into markup. A character is escaped only where it could begin or end some. */
import { isDigit } from "../ascii.ts";
import type { Target } from "./model.ts";

/** `&copy;` and `&#169;`, but not `AT&T`. */
const ENTITY_START = /&(?=#?\w{1,32};)/;

/**
 * What may be markup anywhere in a line. What stands beyond either end of the text is not known, so the worst is
 * assumed there.
 */
const INLINE_MARKUP = new RegExp(
  [
    // `C:\Users` stays as it is: a backslash escapes only punctuation.
    /\\(?=[!-/:-@[-`{-~]|$)/,
    /`/,
    // So do `2 * 3`, `snake_case` and `about ~5`.
    /(?<! )\*|\*(?! )/,
    /(?<![\p{L}\p{N}]_?)_|_(?!_?[\p{L}\p{N}])/u,
    /(?<! )~|~(?=~|$)/,
    // `[1]` is no link, as the output never defines a label.
    /\](?=\()/,
    // A tag, a comment, or what may be an e-mail address in angle brackets. `a < b` and `<5 ms` are neither.
    /<(?=[A-Za-z/!?]|[^ <>@]{0,64}(?:@|$)|[^ <>@]{65})/,
    ENTITY_START,
  ].map((pattern) => pattern.source).join("|"),
  "gu",
);

const LINK_TEXT_MARKUP = new RegExp(`${INLINE_MARKUP.source}|[[\\]]`, "gu");
const QUOTED_MARKUP = new RegExp(`[\\\\"]|${ENTITY_START.source}`, "g");
const URL_MARKUP = new RegExp(`\\\\|${ENTITY_START.source}`, "g");

/** Most text has none of these characters, and this test is much quicker than the full pattern. */
const MAYBE_MARKUP = /[\\`*_~[\]<&]/;

/** A heading, a quote, a bullet, a task's box, a rule, a heading's underline, or the line under a table's header. */
const BLOCK_START = /^(?:#{1,6}(?: |$)|>|[-+](?: |$)|\[[ xX]\](?: |$)|=+ *$|[-|:][-|: ]*$)/;

/** Escapes text that stands within a line. */
export function escapeText(text: string, inLink: boolean): string {
  if (!MAYBE_MARKUP.test(text)) return text;
  return text.replace(inLink ? LINK_TEXT_MARKUP : INLINE_MARKUP, "\\$&");
}

/** Escapes what is markup only at the start of a line. None of the inline markup that we write looks like it. */
export function escapeLineStart(line: string): string {
  if (BLOCK_START.test(line)) return `\\${line}`;
  return isDigit(line.charCodeAt(0)) ? line.replace(/^(\d{1,9})([.)](?: |$))/, "$1\\$2") : line;
}

/** Keeps a paragraph such as `[1]: note` from being read as a link's definition, which is not shown. */
export function escapeDefinition(paragraph: string): string {
  if (!paragraph.startsWith("[") || !paragraph.includes("]:")) return paragraph;
  return `\\${paragraph}`;
}

/** Keeps a heading's last `#` from being read as a closing mark. */
export function escapeHeadingEnd(heading: string): string {
  let start = heading.length;
  while (heading[start - 1] === "#") start--;
  const isClosingMark = start < heading.length && (start === 0 || heading[start - 1] === " ");
  return isClosingMark ? `${heading.slice(0, start)}\\${heading.slice(start)}` : heading;
}

/** The part of a link or an image that is in parentheses. */
export function formatTarget({ url, title }: Target): string {
  const destination = /[^\w:/?#=%.~+-]/.test(url) ? escapeUrl(url) : url;
  if (title === "") return `(${destination})`;
  const quoted = /[\\"&]/.test(title) ? title.replace(QUOTED_MARKUP, "\\$&") : title;
  return `(${destination || "<>"} "${quoted}")`;
}

function escapeUrl(url: string): string {
  const escaped = url.replace(URL_MARKUP, "\\$&").replace(/[\s<>\p{Cc}]/gu, encodeURIComponent);
  const hasLoneParenthesis = /[()]/.test(escaped.replace(/\([^()]*\)/g, ""));
  return hasLoneParenthesis ? escaped.replace(/[()]/g, "\\$&") : escaped;
}

/** The length of the longest run of backticks in some code. A fence around the code must be longer. */
export function longestBacktickRun(code: string): number {
  let longest = 0;
  let start = code.indexOf("`");
  while (start >= 0) {
    let end = start;
    while (code[end] === "`") end++;
    longest = Math.max(longest, end - start);
    start = code.indexOf("`", end);
  }
  return longest;
}
