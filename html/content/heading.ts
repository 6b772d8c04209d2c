/** Finds the heading of a page's content. */
import type { Document } from "../nodes.ts";
import type { Box, Outline } from "./outline.ts";

/** Only so many headings are compared with the title, and only those that are this short. */
const CANDIDATES = { count: 60, length: 400 };

/** A heading scores for its level, and for the share of the title that it makes up. A lower one needs some share. */
const SCORES = { h1: 1, lower: 0.4, minTitleShare: 0.3 };

/** What a score is multiplied by. A site's name is mostly a link, in a header. */
const FACTORS = { inContent: 1.3, inHeader: 0.7, link: 0.6, apart: 0.3 };

/** The heading that is most like the page's title. An `<h1>` is often the site's name, and the real one an `<h2>`. */
export function findHeading(document: Document, outline: Outline): Box | undefined {
  const title = titleOf(document);
  const candidates = outline.boxes.filter(isCandidate);
  candidates.sort((first, second) => levelOf(first) - levelOf(second));
  let best: Box | undefined;
  let bestScore = 0;
  for (const box of candidates.slice(0, CANDIDATES.count)) {
    const score = scoreHeading(box, title);
    if (score <= bestScore) continue;
    best = box;
    bestScore = score;
  }
  return best;
}

function isCandidate({ name, length }: Box): boolean {
  return (name === "h1" || name === "h2" || name === "h3") && length > 0 && length <= CANDIDATES.length;
}

function levelOf({ name }: Box): number {
  return Number(name[1]);
}

function scoreHeading(box: Box, title: string): number {
  const text = letters(box.element.textContent);
  const titleShare = text !== "" && title.includes(text) ? text.length / title.length : 0;
  if (box.name !== "h1" && titleShare < SCORES.minTitleShare) return 0;
  const score = (titleShare + (box.name === "h1" ? SCORES.h1 : SCORES.lower)) * placeFactor(box);
  return box.linkLength === box.length ? score * FACTORS.link : score;
}

function placeFactor(heading: Box): number {
  let factor = 1;
  for (let outer = heading.parent; outer; outer = outer.parent) {
    if (outer.declared === "main" || outer.declared === "article") return FACTORS.inContent;
    if (outer.declared === "furniture" || outer.declared === "aside") return FACTORS.apart;
    if (outer.is("header")) factor = FACTORS.inHeader;
  }
  return factor;
}

function titleOf(document: Document): string {
  const head = document.documentElement.children.find((child) => child.localName === "head");
  const title = head?.children.find((child) => child.localName === "title");
  return letters(title?.textContent ?? "");
}

/** Titles and headings differ in their quotes and dashes. */
function letters(text: string): string {
  return text.trim().slice(0, CANDIDATES.length).toLowerCase().replace(/[^\p{L}\p{N}]+/gu, "");
}
