/**
 * What every crawl needs of a page's body: its links, title and meta tags. The cache keeps this as the body's note, so
 * an unchanged page need not be unpacked or scanned.
 */
import { isAscii, isUtf8 } from "node:buffer";
import { type Scan, scanHtml } from "../../html/scan.ts";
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

/** A summary as it is stored. What is false or empty is left out, so that a small page and its note fit in one record. */
interface Note extends Partial<Omit<Summary, "scan">> {
  /** Stands for all besides the body that it was made from. A note with another stamp is not used. */
  stamp: string;
  /** The length of the body. */
  bytes: number;
  scan: Partial<Omit<Scan, "links">>;
  /** Each link's `href`, with `END_OF_HREF` after it. One text is several times quicker to write and read than a list. */
  hrefs: string;
  /** By its place, the `rel` of each link that has one. */
  rels?: Record<number, string | undefined>;
}

/** The default for `maxLinks`. */
export const MOST_LINKS = 50_000;
/** Raise it with any change to what this file or html/scan.ts makes of a page. */
const VERSION = 5;
/** No `href` holds it, since the scan drops fragments. */
const END_OF_HREF = "#";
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

function packLinks(links: Scan["links"]): Pick<Note, "hrefs" | "rels"> {
  let hrefs = "";
  let rels: Note["rels"];
  for (let place = 0; place < links.length; place++) {
    const { href, rel } = links[place];
    hrefs += href + END_OF_HREF;
    if (rel === "") continue;
    rels ??= {};
    rels[place] = rel;
  }
  return { hrefs, rels };
}

function unpackLinks({ hrefs, rels }: Pick<Note, "hrefs" | "rels">): Scan["links"] {
  return hrefs.split(END_OF_HREF).slice(0, -1).map((href, place) => ({ href, rel: rels?.[place] ?? "" }));
}

function unlessEmpty<Member>(list: Member[]): Member[] | undefined {
  return list.length > 0 ? list : undefined;
}

/** The note that the page has come with, if that is still right, and else a new one. */
function noteOf(page: PageResult, { maxLinks, defaultEncoding = "" }: SummarySettings): Note {
  const contentType = page.headers.get("content-type") ?? "";
  const stamp = `${VERSION} ${maxLinks} ${defaultEncoding} ${contentType}`;
  const stored = page.note as Note | undefined;
  if (stored?.stamp === stamp) return stored;

  const isHtml = contentType ? /html/i.test(contentType) : STARTS_LIKE_HTML.test(page.text().slice(0, 500));
  const isText = isHtml || TEXT_TYPE.test(contentType) || XML_TYPE.test(contentType);
  const { links, ...scan } = isHtml ? scanOf(page, contentType, maxLinks) : EMPTY_SUMMARY.scan;
  const nodes = isHtml || /xml/i.test(contentType) ? nodesOf(page) : undefined;
  return {
    stamp,
    bytes: page.body.length,
    isHtml: isHtml || undefined,
    isText: isText || undefined,
    isGarbled: (isText && isGarbled(page)) || undefined,
    scan: { ...scan, cut: scan.cut || undefined, meta: unlessEmpty(scan.meta), jsonLd: unlessEmpty(scan.jsonLd) },
    ...packLinks(links),
    nodes,
  };
}

/** For the fetcher's `beforeStore`. */
export function storeWithSummary(page: PageResult, settings: SummarySettings): StoreChoice {
  return { keep: true, note: noteOf(page, settings) };
}

export function summaryOf(page: PageResult, settings: SummarySettings): Summary {
  const note = noteOf(page, settings);
  const { isHtml = false, isText = false, isGarbled = false, scan, nodes } = note;
  const { cut = false, meta = [], jsonLd = [] } = scan;
  return { isHtml, isText, isGarbled, scan: { ...scan, cut, meta, jsonLd, links: unpackLinks(note) }, nodes };
}

/** The number of links that the page's note has, under whichever settings it was made. */
export function notedLinkCount({ note }: PageResult): number {
  const { hrefs = "" } = note as Partial<Note> | undefined ?? {};
  return unpackLinks({ hrefs }).length;
}

/** The length of the body. With a note, a stored body need not be unpacked for that. */
export function sizeOf(page: PageResult): number {
  return (page.note as Note | undefined)?.bytes ?? page.body.length;
}
