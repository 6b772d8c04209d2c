/**
 * What every crawl needs of a page's body: its links, title and meta tags. The cache keeps this as the body's note, so
 * an unchanged page need not be unpacked or scanned.
 */
import { isAscii, isUtf8 } from "node:buffer";
import { type RawLink, type Scan, scanHtml } from "../../html/scan.ts";
import { countNodes, LONGEST_SAFE_SOURCE } from "../../html/tree_size.ts";
import type { PageResult, StoreChoice } from "../../mod.ts";

/** The settings that a summary depends on. */
export interface SummarySettings {
  /** The most links to read from the page. */
  maxLinks: number;
  defaultEncoding?: string;
}

export interface Summary {
  isHtml: boolean;
  /** Whether the body is text of any kind, such as HTML, XML or JSON. */
  isText: boolean;
  /** Whether the page declares no encoding, and is plainly not in the one that it was read in. */
  isGarbled: boolean;
  scan: Scan;
  /** The size of its tree. Absent unless it is HTML or XML, and so long that this may be too large. */
  nodes?: number;
}

/** A summary as it is stored. */
interface Note extends Omit<Summary, "scan"> {
  /** Stands for all besides the body that it was made from. A note with another stamp is not used. */
  stamp: string;
  /** The length of the body. */
  bytes: number;
  /** A link without a `rel` is only its `href`, which takes half the room. */
  scan: Omit<Scan, "links"> & { links: (string | RawLink)[] };
}

/** The default for `maxLinks`. */
export const MOST_LINKS = 50_000;
/** Raise it with any change to what this file or html/scan.ts makes of a page. */
const VERSION = 3;
/** The end of the subtype decides: that of a Word file has "xml" in its middle. */
export const XML_TYPE = /^[^;]*[/+]xml\s*(?:[;,]|$)/i;
const TEXT_TYPE = /^text\/|^[^;]*(?:jsonl?|javascript|yaml)\s*(?:[;,]|$)/i;
const STARTS_LIKE_HTML = /^\s*<(!doctype html|[a-z]+[\s>]|!--)/i;

export const EMPTY_SUMMARY: Summary = {
  isHtml: false,
  isText: false,
  isGarbled: false,
  scan: { links: [], cut: false, meta: [], jsonLd: [] },
};

function isGarbled({ encodingIsDeclared, encoding, body }: PageResult): boolean {
  if (encodingIsDeclared) return false;
  return encoding === "utf-8" ? !isUtf8(body) : isUtf8(body) && !isAscii(body);
}

function nodesOf(page: PageResult): number | undefined {
  return page.body.length > LONGEST_SAFE_SOURCE ? countNodes(page.text()) : undefined;
}

function scanOf(page: PageResult, contentType: string, maxLinks: number): Scan {
  // UTF-8 can be scanned without being decoded, which takes half the time.
  const source = page.encoding === "utf-8" ? page.body : page.text();
  return scanHtml(source, maxLinks, { xml: /xhtml\+xml/i.test(contentType) });
}

/** The note that the page has come with, if that is still right, and else a new one. */
function noteOf(page: PageResult, { maxLinks, defaultEncoding = "" }: SummarySettings): Note {
  const contentType = page.headers.get("content-type") ?? "";
  const stamp = `${VERSION} ${maxLinks} ${defaultEncoding} ${contentType}`;
  const stored = page.note as Note | undefined;
  if (stored?.stamp === stamp) return stored;

  const isHtml = contentType ? /html/i.test(contentType) : STARTS_LIKE_HTML.test(page.text().slice(0, 500));
  const isText = isHtml || TEXT_TYPE.test(contentType) || XML_TYPE.test(contentType);
  const scan = isHtml ? scanOf(page, contentType, maxLinks) : EMPTY_SUMMARY.scan;
  const links = scan.links.map((link) => link.rel === "" ? link.href : link);
  const nodes = isHtml || /xml/i.test(contentType) ? nodesOf(page) : undefined;
  return {
    stamp,
    bytes: page.body.length,
    isHtml,
    isText,
    isGarbled: isText && isGarbled(page),
    scan: { ...scan, links },
    nodes,
  };
}

/** For the fetcher's `beforeStore`. */
export function storeWithSummary(page: PageResult, settings: SummarySettings): StoreChoice {
  return { keep: true, note: noteOf(page, settings) };
}

export function summaryOf(page: PageResult, settings: SummarySettings): Summary {
  const { isHtml, isText, isGarbled, scan, nodes } = noteOf(page, settings);
  const links = scan.links.map((link) => typeof link === "string" ? { href: link, rel: "" } : link);
  return { isHtml, isText, isGarbled, scan: { ...scan, links }, nodes };
}

/** The number of links that the page's note has, under whichever settings it was made. */
export function notedLinkCount({ note }: PageResult): number {
  return (note as Note | undefined)?.scan?.links.length ?? 0;
}

/** The length of the body. With a note, a stored body need not be unpacked for that. */
export function sizeOf(page: PageResult): number {
  return (page.note as Note | undefined)?.bytes ?? page.body.length;
}
