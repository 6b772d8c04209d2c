/** Reads a page's tree into blocks. */
import { namesIn } from "../ascii.ts";
import { taskBoxOf } from "../forms.ts";
import { type Element, ELEMENT_NODE, HTML_NAMESPACE, isHtmlElement, type Node, type Text } from "../nodes.ts";
import { type Notation, notationOf } from "../notation.ts";
import { collapseSpace, whiteSpaceOf } from "../rendering.ts";
import type { Display, Style, WhiteSpace } from "../style.ts";
import { toText } from "../text.ts";
import { type ShownVisitor, walkShown } from "../visibility/walk_shown.ts";
import { languageOf } from "./language.ts";
import type { Block, List } from "./model.ts";
import { InlineReader, type Mark } from "./read_inline.ts";
import { type Cell, tableBlocks } from "./tables.ts";
import type { Targets } from "./targets.ts";
import { MAX_ITEM_NUMBER } from "./write_blocks.ts";

/** Lists, quotes and tables inside more than this many others are read as plain blocks. */
const MAX_NESTING = 20;

/** Outside code, only so many line breaks in text are kept for `white-space`. Each costs far more than its one byte. */
const MAX_KEPT_LINE_BREAKS = 100_000;

/** What an element is to Markdown. Most are nothing but their text. */
type Role =
  | "leaf"
  | "code-span"
  | "link"
  | "emphasis"
  | "heading"
  | "list"
  | "item"
  | "quote"
  | "table"
  | "rows"
  | "cell";

function withRole(role: Role, names: string): [string, Role][] {
  return namesIn(names).map((name) => [name, role]);
}

const ROLES = new Map([
  // Read as a whole, without a visit to its children.
  ...withRole("leaf", "br img hr pre listing xmp plaintext"),
  ...withRole("code-span", "code kbd samp tt"),
  ...withRole("link", "a"),
  ...withRole("emphasis", "em i strong b"),
  ...withRole("heading", "h1 h2 h3 h4 h5 h6"),
  ...withRole("list", "ul ol menu dir"),
  ...withRole("item", "li"),
  ...withRole("quote", "blockquote"),
  ...withRole("table", "table"),
  ...withRole("rows", "thead tbody tfoot tr"),
  ...withRole("cell", "td th"),
]);

/** An `<em>` inside another is more emphasis, but bold text is no bolder for a second `<b>`. */
const EMPHASES = new Map<string, Mark>([
  ["em", { kind: "emphasis", canNest: true }],
  ["i", { kind: "emphasis", canNest: false }],
  ["strong", { kind: "strong", canNest: true }],
  ["b", { kind: "strong", canNest: false }],
]);

const STRIKETHROUGH: Mark = { kind: "strikethrough", canNest: false };

/** Where the blocks inside an element go, and what its children may be. */
interface Container {
  blocks: Block[];
  /** How many lists, quotes and tables are around it. */
  depth: number;
  /** 0 unless text is part of a heading. */
  headingLevel: number;
  /** Set where an `<li>` is an item. */
  list: List | undefined;
  /** Set where a `<tr>` is a row. */
  rows: Cell[][] | undefined;
}

/** An element that has been entered and not yet left. */
interface OpenElement {
  display: Display;
  whiteSpace: WhiteSpace;
  inCode: boolean;
  container: Container;
  /** How many marks it has opened. A link may be struck out too. */
  markCount: number;
  notation: Notation | undefined;
}

/** The blocks that a reader sees in a node. */
export function readBlocks(root: Node, targets: Targets): Block[] {
  const reader = new BlockReader(root, targets);
  walkShown(root, reader);
  return reader.finish();
}

class BlockReader implements ShownVisitor {
  readonly #root: Node;
  readonly #targets: Targets;
  readonly #inline = new InlineReader((target) => this.#targets.mayWrite(target));
  readonly #open: OpenElement[];
  #keptLineBreaks = 0;

  constructor(root: Node, targets: Targets) {
    this.#root = root;
    this.#targets = targets;
    this.#open = [{
      display: "block",
      whiteSpace: whiteSpaceOf(root),
      inCode: false,
      container: newContainer([], 0),
      markCount: 0,
      notation: undefined,
    }];
  }

  get #current(): OpenElement {
    return this.#open[this.#open.length - 1];
  }

  finish(): Block[] {
    this.#endParagraph();
    return this.#current.container.blocks;
  }

  enter(element: Element, style: Style): boolean {
    const isRoot = element === this.#root;
    const display = isRoot ? "block" : style.display;
    const role = ROLES.get(element.localName);
    if (role === "leaf") {
      this.#readLeaf(element);
      return false;
    }

    const outer = this.#current;
    if (isHtmlElement(element, "tr")) outer.container.rows?.push([]);
    const container = role ? this.#containerFor(element, role, outer.container) : outer.container;
    if (container === outer.container) this.#separate(display);
    else this.#endParagraph();

    const notation = isRoot ? undefined : notationOf(element, style, this.#inline.context);
    if (notation) this.#addText(notation.open);
    let markCount = 0;
    if (style.isStruck && !outer.inCode) markCount += this.#openMark(STRIKETHROUGH);
    const mark = this.#markOf(element, role);
    if (mark) markCount += this.#openMark(mark);
    const whiteSpace = style.whiteSpace ?? outer.whiteSpace;
    const inCode = outer.inCode || role === "code-span";
    this.#open.push({ display, whiteSpace, inCode, container, markCount, notation });
    return true;
  }

  leave(element: Element): void {
    const { display, container, markCount, notation } = this.#current;
    const outer = this.#open[this.#open.length - 2].container;
    for (let i = 0; i < markCount; i++) this.#inline.closeMark();
    if (notation) {
      this.#addText(notation.close);
      this.#inline.spaceBeforeDigit();
    }
    if (container === outer) {
      this.#separate(display);
    } else {
      this.#endParagraph();
      closeContainer(element, container, outer);
    }
    this.#open.pop();
  }

  text({ data }: Text): void {
    if (this.#current.whiteSpace === "normal") return this.#addText(data);
    let start = 0;
    while (this.#keptLineBreaks < MAX_KEPT_LINE_BREAKS) {
      const end = data.indexOf("\n", start);
      if (end < 0) break;
      this.#addText(data.slice(start, end));
      this.#lineBreak();
      this.#keptLineBreaks++;
      start = end + 1;
    }
    this.#addText(data.slice(start));
  }

  #addText(text: string): void {
    if (this.#current.inCode) this.#inline.addCode(text);
    else this.#inline.addText(text);
  }

  #readLeaf(element: Element): void {
    const name = element.localName;
    if (name === "br") this.#lineBreak();
    else if (name === "img") this.#addImage(element);
    else if (name === "hr") this.#addBlock({ kind: "rule" });
    else this.#addBlock({ kind: "code", language: languageOf(element), code: toText(element) });
  }

  /** Two line breaks in a row are how many pages end a paragraph. */
  #lineBreak(): void {
    if (this.#inline.atLineStart) this.#separate("block");
    else this.#inline.lineBreak();
  }

  #addImage(element: Element): void {
    const target = this.#targets.ofImage(element);
    const alt = collapseSpace(element.getAttribute("alt") ?? "").trim();
    if (target) this.#inline.addImage({ kind: "image", target, alt });
    else this.#inline.addText(` ${alt} `);
  }

  #addBlock(block: Block): void {
    this.#endParagraph();
    this.#current.container.blocks.push(block);
  }

  #separate(display: Display): void {
    if (display === "inline") return;
    if (display === "inline-block" || this.#current.container.headingLevel) this.#inline.space();
    else this.#endParagraph();
  }

  #endParagraph(): void {
    const content = this.#inline.take();
    if (!content) return;
    const { blocks, headingLevel } = this.#current.container;
    blocks.push(headingLevel ? { kind: "heading", level: headingLevel, content } : { kind: "paragraph", content });
  }

  /** Gives how many marks it has opened: none if Markdown can't put this one here. */
  #openMark(mark: Mark): number {
    if (!this.#inline.canOpenMark(mark)) return 0;
    this.#inline.openMark(mark);
    return 1;
  }

  #markOf(element: Element, role: Role | undefined): Mark | undefined {
    if (role === "link") {
      const target = this.#targets.ofLink(element);
      return target && { kind: "link", target };
    }
    return role === "emphasis" && !this.#current.inCode ? EMPHASES.get(element.localName) : undefined;
  }

  /** A new container if the element is one, or else `outer`. */
  #containerFor(element: Element, role: Role, outer: Container): Container {
    if (element.namespaceURI !== HTML_NAMESPACE) return outer;
    const { blocks, depth } = outer;
    if (role === "heading") return newContainer(blocks, depth, Number(element.localName[1]));
    if ((role === "item" && outer.list) || (role === "cell" && outer.rows)) return newContainer([], depth);

    const isTable = role === "table" || (role === "rows" && element === this.#root);
    if (!isTable && role !== "quote" && role !== "list") return outer;
    // Past the limit, the items and cells inside must not be taken for those of an outer list or table.
    if (depth >= MAX_NESTING) return newContainer(blocks, depth);
    const inner = newContainer([], depth + 1);
    if (isTable) inner.rows = [[]];
    if (role === "list") inner.list = { kind: "list", start: startOf(element), loose: false, items: [] };
    return inner;
  }
}

function newContainer(blocks: Block[], depth: number, headingLevel = 0): Container {
  return { blocks, depth, headingLevel, list: undefined, rows: undefined };
}

/** Adds what was read in an element to the container around it. */
function closeContainer(element: Element, inner: Container, outer: Container): void {
  // A heading, or a list that is nested too deeply, has written into the outer container already.
  if (inner.blocks === outer.blocks) return;
  // An element that held only an icon or hidden text is dropped. One that the page left empty is kept.
  const isWanted = inner.blocks.length > 0 || (element.children.length === 0 && element.textContent.trim() === "");
  if (inner.list) {
    takeStrayBlocks(inner.list, inner.blocks);
    if (inner.list.items.length > 0) outer.blocks.push(inner.list);
  } else if (inner.rows) {
    const isPresentation = element.getAttribute("role") === "presentation";
    // The table's own blocks are its caption.
    const rows = inner.rows.filter((row) => row.length > 0);
    for (const block of [...inner.blocks, ...tableBlocks(rows, isPresentation)]) outer.blocks.push(block);
  } else if (element.localName === "blockquote") {
    if (isWanted) outer.blocks.push({ kind: "quote", blocks: inner.blocks });
  } else if (outer.list) {
    takeStrayBlocks(outer.list, outer.blocks);
    markTask(element, inner.blocks[0]);
    if (isWanted) outer.list.items.push(inner.blocks);
    outer.list.loose ||= hasParagraph(element);
  } else {
    outer.rows!.at(-1)!.push(toCell(element, inner.blocks));
  }
}

function hasParagraph(item: Element): boolean {
  for (let child = item.firstChild; child; child = child.nextSibling) {
    if (child.nodeType === ELEMENT_NODE && child.localName === "p") return true;
  }
  return false;
}

function markTask(item: Element, firstBlock: Block | undefined): void {
  const box = taskBoxOf(item);
  if (box && firstBlock?.kind === "paragraph") firstBlock.task = box.hasAttribute("checked") ? "done" : "open";
}

/** What is in a list but in none of its items, most often another list, joins the item before it. */
function takeStrayBlocks(list: List, stray: Block[]): void {
  if (stray.length === 0) return;
  if (list.items.length === 0) list.items.push([]);
  const item = list.items[list.items.length - 1];
  for (const block of stray) item.push(block);
  stray.length = 0;
}

function startOf(list: Element): number | undefined {
  if (list.localName !== "ol") return undefined;
  const start = integerAttribute(list, "start");
  return start >= 0 && start <= MAX_ITEM_NUMBER ? start : 1;
}

function toCell(element: Element, blocks: Block[]): Cell {
  const columnSpan = integerAttribute(element, "colspan");
  return {
    blocks,
    isHeader: element.localName === "th" || element.parentElement?.parentElement?.localName === "thead",
    columnSpan: columnSpan > 0 ? columnSpan : 1,
    rowSpan: rowSpanOf(element),
  };
}

function rowSpanOf(cell: Element): number {
  const rowSpan = integerAttribute(cell, "rowspan");
  // In HTML, 0 means all the remaining rows.
  if (rowSpan === 0) return Infinity;
  return rowSpan > 0 ? rowSpan : 1;
}

/** NaN if the attribute is missing or is no number. */
function integerAttribute(element: Element, name: string): number {
  return parseInt(element.getAttribute(name) ?? "", 10);
}
