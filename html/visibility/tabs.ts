/** Pairs tabs with their panels. A page has all the tabs first, but a reader sees each panel under its own tab. */
import { firstClass } from "../classes.ts";
import { leadingElement, neighbour, shortText } from "../neighbours.ts";
import type { Element } from "../nodes.ts";
import { styleOf } from "../style.ts";
import { isTabPanel } from "./folded.ts";
import { isShown } from "./visibility.ts";

/** A longer row is a menu or a list of choices. */
const MAX_TABS = 20;

/** How many elements may be wrapped around the tabs, or around the panels. */
const MAX_WRAPPERS = 3;

/** A tab, its words, and what it shows. */
export interface Tab {
  element: Element;
  label: string;
  panel: Element;
}

/** The tabs of the row that begins with a tab, if each has its panel inside `root`. */
export function tabsFrom(first: Element, root: Element | undefined): Tab[] {
  const row = rowFrom(first);
  if (row.length < 2 || row.length > MAX_TABS) return [];
  const elements = row.map((item) => tabIn(item)!);
  const labels = elements.map((element) => shortText(element) ?? "");
  if (labels.includes("")) return [];

  const panels = findPanels(row, root);
  // A label is taken for a tab only by its place, so its panel must at least be a block like the others.
  const fits = first.localName === "label" ? (panel: Element) => isLike(panel, panels[0]) : isTabPanel;
  if (!panels.every((panel) => fits(panel) && isShown(panel, styleOf(panel)))) return [];
  return panels.map((panel, i) => ({ element: elements[i], label: labels[i], panel }));
}

function isTab(element: Element): boolean {
  return styleOf(element).mayBeTab;
}

/** An item of the row is a tab, or an `<li>` around one. */
function tabIn(item: Element): Element | undefined {
  if (isTab(item)) return item;
  const inner = item.localName === "li" ? leadingElement(item) : undefined;
  return inner && isTab(inner) ? inner : undefined;
}

/** It is empty if the row begins earlier. */
function rowFrom(first: Element): Element[] {
  const parent = first.parentElement;
  const firstItem = parent?.localName === "li" && tabIn(parent) === first ? parent : first;
  const before = itemBeside(firstItem, "previousSibling");
  if (before && tabIn(before)) return [];
  const row: Element[] = [];
  let item: Element | undefined = firstItem;
  while (item && tabIn(item) && row.length <= MAX_TABS) {
    row.push(item);
    item = itemBeside(item, "nextSibling");
  }
  return row;
}

/** Each label may have its radio button next to it. */
function itemBeside(item: Element, side: "previousSibling" | "nextSibling"): Element | undefined {
  const beside = neighbour(item, side);
  return beside?.localName === "input" ? neighbour(beside, side) : beside;
}

/** What follows the row: one element for each tab, side by side. It is empty if there is no such thing. */
function findPanels(row: Element[], root: Element | undefined): Element[] {
  let first = elementAfter(row.at(-1)!, root);
  for (let level = 0; first && level <= MAX_WRAPPERS; level++) {
    const siblings = runFrom(first, row.length + 1);
    const declared = siblings.filter(isTabPanel);
    if (declared.length === row.length) return declared;
    const alike = siblings.filter((sibling) => isLike(sibling, siblings[0]));
    if (alike.length === row.length && !isTabPanel(leadingElement(first) ?? first)) return alike;
    first = leadingElement(first);
  }
  return [];
}

function elementAfter(lastItem: Element, root: Element | undefined): Element | undefined {
  let outer: Element | null = lastItem;
  for (let level = 0; outer && outer !== root && level <= MAX_WRAPPERS; level++) {
    const next = itemBeside(outer, "nextSibling");
    if (next) return next;
    outer = outer.parentElement;
  }
  return undefined;
}

function runFrom(first: Element, maxLength: number): Element[] {
  const run = [first];
  while (run.length < maxLength) {
    const next = neighbour(run.at(-1)!, "nextSibling");
    if (!next) break;
    run.push(next);
  }
  return run;
}

function isLike(panel: Element, other: Element): boolean {
  const isPlainBlock = panel.localName === "div" || panel.localName === "section";
  return isPlainBlock && panel.localName === other.localName && firstClass(panel) === firstClass(other);
}
