/** Writes the content of a paragraph, a heading or a table cell. */
import type { Piece } from "./delimiters.ts";
import { delimit, isEmphasis } from "./emphasis.ts";
import {
  escapeDefinition,
  escapeHeadingEnd,
  escapeLineStart,
  escapeText,
  formatTarget,
  longestBacktickRun,
} from "./escape.ts";
import type { Inline, Link } from "./model.ts";

/** Where inline content stands. */
interface Place {
  lineBreak: string;
  inLink: boolean;
  inTable: boolean;
}

/** A URL that can stand in angle brackets as it is. */
const PLAIN_URL = /^https?:\/\/[\w./:?=#%+~@-]+$/;

/** Code that can stand between two backticks as it is, wherever it is. */
const PLAIN_CODE = /^[^ `\]\\][^`\]\\]*$/;

/** The lines of a paragraph. Two spaces at the end of a line are Markdown's line break. */
export function paragraphLines(content: Inline[]): string[] {
  const written = writeInline(content, { lineBreak: "  \n", inLink: false, inTable: false });
  const startsWithLink = content[0].kind === "link";
  const paragraph = startsWithLink ? written : escapeDefinition(written);
  return paragraph.includes("\n") ? paragraph.split("\n").map(escapeLineStart) : [escapeLineStart(paragraph)];
}

/** What follows a heading's `#`. */
export function headingText(content: Inline[]): string {
  return escapeHeadingEnd(writeInline(content, { lineBreak: " ", inLink: false, inTable: false }));
}

/** A table's row is one line, so a line break in it has to be HTML. A pipe is escaped even in code and in URLs. */
export function cellText(content: Inline[]): string {
  return writeInline(content, { lineBreak: "<br>", inLink: false, inTable: true }).replaceAll("|", "\\|");
}

function writeInline(content: Inline[], place: Place): string {
  const pieces = content.some(isEmphasis) ? delimit(content, place.inLink ? "[" : " ") : content as Piece[];
  let written = "";
  for (let i = 0; i < pieces.length; i++) {
    const piece = pieces[i];
    const text = writePiece(piece, place);
    const isBeforeLink = i + 1 < pieces.length && pieces[i + 1].kind === "link";
    const wouldMakeImage = isBeforeLink && piece.kind === "text" && text.endsWith("!");
    written += wouldMakeImage ? `${text.slice(0, -1)}\\!` : text;
  }
  return written;
}

function writePiece(piece: Piece, place: Place): string {
  switch (piece.kind) {
    case "text":
      return escapeText(piece.text, place.inLink);
    case "code":
      return writeCode(piece.text, place);
    case "delimiter":
      return piece.text;
    case "break":
      return place.lineBreak;
    case "image":
      return `![${escapeText(piece.alt, true)}]${formatTarget(piece.target)}`;
    case "link":
      return writeLink(piece, place);
  }
}

function writeLink({ children, target }: Link, place: Place): string {
  const first = children[0];
  const showsItsUrl = children.length === 1 && first.kind === "text" && first.text === target.url;
  if (showsItsUrl && target.title === "" && PLAIN_URL.test(target.url)) return `<${target.url}>`;
  const inside = { lineBreak: place.lineBreak, inLink: true, inTable: place.inTable };
  return `[${writeInline(children, inside)}]${formatTarget(target)}`;
}

function writeCode(code: string, place: Place): string {
  if (PLAIN_CODE.test(code)) return `\`${code}\``;
  // Definitions and table cells are found before code spans, and nothing can be escaped in a span. So split the span.
  if (place.inLink && code.includes("]:")) return code.split("]:").map((part) => writeCode(part, place)).join("\\]\\:");
  if (place.inTable && code.includes("\\|")) {
    return code.split("\\|").map((part) => writeCode(part, place)).join("\\\\|");
  }
  if (code === "") return "";

  const fence = "`".repeat(longestBacktickRun(code) + 1);
  // A reader takes one space off each end, if both ends have one.
  const hasSpaceAtBothEnds = code.startsWith(" ") && code.endsWith(" ") && /[^ ]/.test(code);
  const padding = hasSpaceAtBothEnds || code.startsWith("`") || code.endsWith("`") ? " " : "";
  return fence + padding + code + padding + fence;
}
