/**
 * What every crawl needs of a page's body: its links, title and meta tags. The cache keeps this beside the body, so an
 * unchanged page need not be unpacked or scanned.
 */
import { isAscii, isUtf8 } from "node:buffer";
import { type Scan, scanHtml } from "../../html/scan.ts";
import { countNodes, LONGEST_SAFE_SOURCE } from "../../html/tree_size.ts";
import type { PageResult } from "../../mod.ts";

/** The settings that a summary depends on. */
export interface SummarySettings {
  /** The most links to read from the page. */
  maxLinks: number;
  defaultEncoding?: string;
}

export interface Summary {
  /** Stands for all that it was made from. A stored summary with another stamp is not used. */
  stamp: string;
  isHtml: boolean;
  /** Whether the body is text of any kind, such as HTML, XML or JSON. */
  isText: boolean;
  /** Whether the page declares no encoding, and is plainly not in the one that it was read in. */
  isGarbled: boolean;
  scan: Scan;
  /** The size of its tree. Absent unless it is HTML or XML, and so long that this may be too large. */
  nodes?: number;
}

/** The default for `maxLinks`. */
export const MOST_LINKS = 50_000;
/** Raise it with any change to what this file or html/scan.ts makes of a page. */
const VERSION = 2;
const STARTS_LIKE_HTML = /^\s*<(!doctype html|[a-z]+[\s>]|!--)/i;

export const EMPTY_SUMMARY: Summary = {
  stamp: "",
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

/** The summary that the page has come with, if that is still right, and else a new one. */
export function summaryOf(page: PageResult, { maxLinks, defaultEncoding = "" }: SummarySettings): Summary {
  const contentType = page.headers.get("content-type") ?? "";
  const stamp = `${VERSION} ${page.hash.slice(-16)} ${maxLinks} ${defaultEncoding} ${contentType}`;
  const stored = page.summary as Summary | undefined;
  if (stored?.stamp === stamp) return stored;

  const isHtml = contentType ? /html/i.test(contentType) : STARTS_LIKE_HTML.test(page.text().slice(0, 500));
  const isText = isHtml || /^text\/|xml|json/i.test(contentType);
  const scan = isHtml ? scanOf(page, contentType, maxLinks) : EMPTY_SUMMARY.scan;
  const nodes = isHtml || /xml/i.test(contentType) ? nodesOf(page) : undefined;
  return { stamp, isHtml, isText, isGarbled: isText && isGarbled(page), scan, nodes };
}
