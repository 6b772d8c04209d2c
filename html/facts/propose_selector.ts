/** Proposes a selector for a field that has stopped matching, by looking for its last values in today's pages. */
import type { Document, Element, ParentNode } from "../nodes.ts";
import { type Candidate, selectorsFor } from "./element_selectors.ts";
import { isFormerPrice } from "./former_price.ts";
import { parsePrice } from "./price.ts";
import { amountOf, holdersOf, PRICE_ENDING } from "./value_holders.ts";

/** A page as it is now, and the value that the field last had on it. A page of many items may have many samples. */
export interface Sample {
  document: Document;
  value: string | number;
}

/** A selector for `--field`, and how well it does. */
export interface Proposal {
  selector: string;
  /** On how many pages it finds the last value. A page of many items counts if half of their values are found. */
  pages: number;
}

interface FieldCandidate extends Candidate {
  ending: string;
}

/** A page with the values that are expected of it. */
interface Page {
  /** What the field's selector is asked of: the document, or each of its items. */
  roots: ParentNode[];
  values: (string | number)[];
}

const LIMITS = {
  /** Selectors are drawn from this many pages that have their value, and checked on all. */
  sourcePages: 4,
  valuesOfPage: 3,
  itemsOfPage: 200,
  candidatesOfPage: 150,
};

/** A selector without an ending is easier to read, and gives what a visitor sees. */
const ENDING_PENALTY = 20;

/**
 * The selector that finds the most of the last values, and of those the shortest and steadiest. It is undefined if no
 * selector finds one. With `each`, the selector is for use inside the matches of that one.
 *
 * When a sale begins, the last price is found struck out. A selector that gives such a price is never proposed.
 */
export function proposeSelector(samples: Sample[], options: { each?: string } = {}): Proposal | undefined {
  const pages = pagesOf(samples, options.each);
  let best: { candidate: FieldCandidate; misses: number } | undefined;
  for (const candidate of candidatesFrom(pages)) {
    const toBeat = best?.misses ?? pages.reduce((count, { values }) => count + values.length, 0);
    const misses = countMisses(candidate, pages, toBeat);
    if (misses < toBeat && !pages.some((page) => givesFormerPrice(page, candidate))) best = { candidate, misses };
  }
  if (!best) return undefined;
  const { candidate } = best;
  const found = pages.filter((page) => missesOn(page, candidate) <= page.values.length / 2);
  return found.length > 0 ? { selector: candidate.selector + candidate.ending, pages: found.length } : undefined;
}

function pagesOf(samples: Sample[], each: string | undefined): Page[] {
  const withValues = samples.filter(({ value }) => String(value).trim() !== "");
  return [...Map.groupBy(withValues, ({ document }) => document)].map(([document, ofPage]) => ({
    roots: each === undefined ? [document] : document.querySelectorAll(each),
    values: ofPage.map(({ value }) => value),
  }));
}

/** The cheapest come first. */
function candidatesFrom(pages: Page[]): FieldCandidate[] {
  const candidates: FieldCandidate[] = [];
  let sources = 0;
  for (const page of pages) {
    const ofPage = cheapestFirst(candidatesOn(page)).slice(0, LIMITS.candidatesOfPage);
    candidates.push(...ofPage);
    if (ofPage.length > 0) sources++;
    if (sources === LIMITS.sourcePages) break;
  }
  return cheapestFirst(candidates);
}

function candidatesOn({ roots, values }: Page): FieldCandidate[] {
  return values.slice(0, LIMITS.valuesOfPage).flatMap((value) => {
    for (const root of roots.slice(0, LIMITS.itemsOfPage)) {
      const candidates = holdersOf(value, root).flatMap(({ element, ending }) => withEnding(element, root, ending));
      if (candidates.length > 0) return candidates;
    }
    return [];
  });
}

function withEnding(element: Element, root: ParentNode, ending: string): FieldCandidate[] {
  const penalty = ending === "" ? 0 : ENDING_PENALTY;
  return selectorsFor(element, root).map(({ selector, cost }) => ({ selector, ending, cost: cost + penalty }));
}

/** Without repeats. */
function cheapestFirst(candidates: FieldCandidate[]): FieldCandidate[] {
  const unique = new Map(candidates.map((candidate) => [candidate.selector + candidate.ending, candidate]));
  return [...unique.values()].sort((first, second) => first.cost - second.cost);
}

/** How many of the last values a candidate doesn't find. It stops counting at `limit`. */
function countMisses(candidate: FieldCandidate, pages: Page[], limit: number): number {
  let misses = 0;
  for (const page of pages) {
    if (misses >= limit) break;
    misses += missesOn(page, candidate);
  }
  return misses;
}

function missesOn({ roots, values }: Page, { selector, ending }: FieldCandidate): number {
  if (ending === PRICE_ENDING) {
    const amounts = new Set(roots.flatMap((root) => root.get(`${selector}::price`) ?? []));
    return values.filter((value) => !amounts.has(amountOf(value) ?? NaN)).length;
  }
  const found = new Set<unknown>(roots.map((root) => root.get(selector + ending)));
  return values.filter((value) => !found.has(value)).length;
}

function givesFormerPrice({ roots }: Page, { selector, ending }: FieldCandidate): boolean {
  return roots.slice(0, LIMITS.itemsOfPage).some((root) => {
    const value: string | number | undefined = root.get(selector + ending);
    const amount = typeof value === "number" ? value : parsePrice(value)?.amount;
    if (amount === undefined) return false;
    // A query finds only what is inside the root, so a selector that gives a value and finds nothing means the root.
    const element = root.querySelector(selector) ?? root as Element;
    return isFormerPrice(amount, element, root);
  });
}
