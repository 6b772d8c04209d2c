/** A stretch of a page's visible text that knows which element each part of it comes from. */
import { lastIndexWhere } from "../../common/binary_search.ts";
import { nameSet } from "../ascii.ts";
import { type ChildNode, type Element, ELEMENT_NODE, type Text, TEXT_NODE } from "../nodes.ts";
import { extendContext } from "../notation.ts";
import { collapseSpace, displayOf } from "../rendering.ts";
import { type Visitor, walk } from "../walk.ts";

/** Where a part of the text begins and ends. */
export interface Span {
  start: number;
  end: number;
}

/** The text of one text node. */
interface Piece {
  start: number;
  parent: Element;
}

/** How many nodes are stepped over in search of the text before an element. */
const MOST_STEPS_BACK = 150;

/** Options are choices, and not what the page says now. With scripts on, nobody sees a `<noscript>`. */
const UNREAD = nameSet("select textarea noscript svg");

/** As `19`, `19.` and `19 €` do, which cents may follow. */
const ENDS_WITH_WHOLE_NUMBER = /(?<!\^\d)\d(?:[.,]| ?€)?$/;

/** Text with a line for each block. Cents that stand in an element of their own are written as in `19^99`. */
export class Passage {
  readonly text: string;
  readonly #pieces: Piece[];
  readonly #spans: Map<Element, Span>;

  private constructor(reader: Reader) {
    this.text = reader.written;
    this.#pieces = reader.pieces;
    this.#spans = reader.spans;
  }

  /** The text in an element, up to about `length` characters. The element itself never counts as hidden. */
  static inside(element: Element, length: number): Passage {
    const reader = new Reader(element, element, length);
    walk(element, reader);
    return new Passage(reader);
  }

  /** The page's text from about `before` characters ahead of an element, to about `after` characters past that. */
  static around(element: Element, { before, after }: { before: number; after: number }): Passage {
    const root = element.ownerDocument.documentElement;
    const reader = new Reader(root, elementBefore(element, before), before + after);
    walk(root, reader);
    return new Passage(reader);
  }

  /** The element that directly holds the character at a position. */
  elementAt(position: number): Element {
    const index = lastIndexWhere(this.#pieces, ({ start }) => start <= position);
    return this.#pieces[index].parent;
  }

  /** The part of the text that an element holds, if the passage has the element. */
  spanOf(element: Element): Span | undefined {
    return this.#spans.get(element);
  }

  /** The text of an element, as far as the passage has it. */
  textOf(element: Element): string {
    const span = this.spanOf(element);
    return span ? this.text.slice(span.start, span.end).trim() : "";
  }

  /** The elements of the passage, in document order. */
  elements(): Iterable<Element> {
    return this.#spans.keys();
  }

  /** The elements around a position, from the inside out, while they have at most `length` characters. */
  wrappersAt(position: number, length: number): Element[] {
    const wrappers: Element[] = [];
    for (let outer: Element | null = this.elementAt(position); outer; outer = outer.parentElement) {
      const span = this.spanOf(outer);
      if (!span || span.end - span.start > length) break;
      wrappers.push(outer);
    }
    return wrappers;
  }
}

/** An element that comes about `length` characters of text before another. */
function elementBefore(element: Element, length: number): Element {
  let earliest = element;
  let node: ChildNode | null = element;
  let passed = 0;
  for (let steps = 0; node && steps < MOST_STEPS_BACK; steps++) {
    if (node.nodeType === TEXT_NODE) passed += node.data.trim().length;
    if (passed > length) break;
    if (node.nodeType === ELEMENT_NODE) earliest = node;
    node = previousNode(node);
  }
  return earliest;
}

/** The node before this one in document order. It doesn't enter what is hidden. */
function previousNode(node: ChildNode): ChildNode | null {
  let previous = node.previousSibling;
  if (!previous) return node.parentElement;
  while (previous.nodeType === ELEMENT_NODE && previous.lastChild && isRead(previous)) previous = previous.lastChild;
  return previous;
}

function isRead(element: Element): boolean {
  return !UNREAD.has(element.localName) && displayOf(element) !== "none";
}

class Reader implements Visitor {
  written = "";
  readonly pieces: Piece[] = [];
  readonly spans = new Map<Element, Span>();
  readonly #root: Element;
  readonly #first: Element;
  readonly #length: number;
  /** The elements around the first one. Until that is reached, only these are entered. */
  readonly #wayIn = new Set<Element>();
  #hasBegun = false;
  /** For each open element: what sets its text off from the text around it. */
  readonly #edges: string[] = [];
  /** What stands between the last text and the next. */
  #gap = "";
  /** The last few characters. To slice them from the whole text each time would copy all of it. */
  #tail = "";

  constructor(root: Element, first: Element, length: number) {
    this.#root = root;
    this.#first = first;
    this.#length = length;
    for (let outer = first; outer !== root; outer = outer.parentElement!) this.#wayIn.add(outer.parentElement!);
  }

  enter(element: Element): boolean {
    if (element === this.#first) this.#hasBegun = true;
    const isOnWayIn = element === this.#root || this.#wayIn.has(element);
    if (!isOnWayIn && (!this.#hasBegun || this.#isFull() || UNREAD.has(element.localName))) return false;
    const display = isOnWayIn ? "block" : displayOf(element);
    if (display === "none") return false;

    const edge = edgeOf(element, display);
    this.#edges.push(edge);
    this.#widenGap(edge);
    this.spans.set(element, { start: this.written.length, end: this.written.length });
    return true;
  }

  leave(element: Element): void {
    this.#widenGap(this.#edges.pop()!);
    this.spans.get(element)!.end = this.written.length;
  }

  text(node: Text): void {
    if (!this.#hasBegun || this.#isFull()) return;
    const { data } = node;
    const words = collapseSpace(data.trim().slice(0, this.#length));
    if (/^\s/.test(data)) this.#widenGap(" ");
    if (words === "") return;

    const parent = node.parentElement ?? this.#root;
    const separator = this.#separatorBefore(words, parent);
    this.pieces.push({ start: this.written.length + separator.length, parent });
    this.written += separator + words;
    this.#tail = extendContext(this.#tail, separator + words);
    this.#gap = /\s/.test(data.at(-1)!) ? " " : "";
  }

  #isFull(): boolean {
    return this.written.length >= this.#length;
  }

  #widenGap(edge: string): void {
    if (edge !== "" && this.#gap !== "\n") this.#gap = edge;
  }

  #separatorBefore(words: string, parent: Element): string {
    const last = this.pieces.at(-1);
    if (!last || (last.parent === parent && this.#gap === "")) return "";
    if (ENDS_WITH_WHOLE_NUMBER.test(this.#tail) && !/[.,]\d\d[.,]? ?€?$/.test(this.#tail)) {
      if (/^[.,](?:\d\d(?!\d)|$)/.test(words)) return "";
      const isSetAsCents = this.#gap === "" || /[.,]$/.test(this.#tail) || isMarkedAsCents(parent);
      if (isSetAsCents && /^\d\d(?![\d.,%])/.test(words)) return "^";
    }
    // Two elements are two things, even where only a style sheet keeps them apart: `<s>24.00</s><b>19.99</b>`.
    const joinsWords = /[\p{L}\d]$/u.test(this.#tail) && /^[\p{L}\d]/u.test(words);
    return this.#gap === "" && joinsWords ? " " : this.#gap;
  }
}

function isMarkedAsCents(element: Element): boolean {
  return element.localName === "sup" ||
    /(?<!per|re)cents?\b|decimal|fraction/i.test(element.getAttribute("class") ?? "");
}

/** What separates an element's text from the text on either side of it. */
function edgeOf(element: Element, display: ReturnType<typeof displayOf>): "\n" | " " | "" {
  if (display === "block" || element.localName === "br") return "\n";
  return display === "inline" ? "" : " ";
}
