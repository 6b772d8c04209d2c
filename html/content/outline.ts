/** Measures a page's visible elements. The later steps work on these measurements, and leave the page as it is. */
import { isSpace, nameSet } from "../ascii.ts";
import { firstClass } from "../classes.ts";
import type { Element, Text } from "../nodes.ts";
import type { Style } from "../style.ts";
import { type ShownVisitor, walkShown } from "../visibility/walk_shown.ts";
import { type Clue, type Hint, hintsOf, NO_CLUES } from "./hints.ts";

const PROSE = {
  /** Labels, dates and buttons are shorter than this, so only what a paragraph has beyond it counts as prose. */
  labelLength: 25,
  /** A paragraph with more of its text in links is a list of links. */
  maxLinkShare: 0.6,
};

/** What a character counts for, next to one of prose. */
const WEIGHTS = { label: 0.15, link: 0.1 };

/** A Chinese, Japanese or Korean character says about as much as this many letters. */
const IDEOGRAPH_LENGTH = 3;

/** A sign in a longer run of text is in a sentence. */
const MAX_PRICE_LENGTH = 40;
const CURRENCY = /[$£¥€₹₩₽₺円元원]|zł|Kč|\b(?:kr|EUR|USD|CHF)\b/;

export const HEADINGS = nameSet("h1 h2 h3 h4 h5 h6");

/**
 * A visible element, other than a plain `<span>`.
 *
 * Lengths are in characters, without white space, and leave out the boxes that are removed.
 */
export class Box {
  readonly element: Element;
  readonly name: string;
  readonly parent: Box | undefined;
  firstChild: Box | undefined;
  nextSibling: Box | undefined;
  readonly isBlock: boolean;
  /** Whether it is a link, or is in one. */
  readonly inLink: boolean;
  /** Whether it is a `<pre>`, or is in one. */
  readonly inCode: boolean;
  /** What its name or role says that it is for. */
  declared: Hint | undefined;
  /** The words of its class and id that say what it is for. */
  clues: readonly Clue[] = NO_CLUES;
  /** Its place in document order. */
  readonly index: number;
  /** The place of the first box after all that it holds. */
  end = 0;
  /** The places, among the outline's steps, of its start and of the first step after its end. */
  firstStep = 0;
  endStep = 0;
  /** Whether the page hides it at first, though it counts as shown. */
  startsHidden = false;
  /** Whether it, or a box around it, is left out of the content. */
  removed = false;
  /** The length of the text that is in none of its children. */
  ownLength = 0;
  /** How many of the runs of text in none of its children have a currency's sign. */
  ownPrices = 0;
  /** The length of the page's text that comes before it, removed or not. */
  offset = 0;

  /** The length of all its text. */
  length = 0;
  /** The length of its text that is in links. */
  linkLength = 0;
  /** The length of its running text. */
  prose = 0;
  /** How many code blocks it holds. */
  codeBlocks = 0;
  /** How many `<code>` elements it holds. */
  codeSpans = 0;
  /** How many links it holds. */
  links = 0;
  /** How many of its blocks are a link and nothing else, as a title in a list of pages is. */
  linkLines = 0;
  /** How many images it holds. */
  images = 0;
  /** How many of its runs of text have a currency's sign. */
  prices = 0;
  /** The length of its text that is in no block inside it. */
  lineLength = 0;
  /** How much of that is in links. */
  lineLinkLength = 0;

  constructor(element: Element, parent: Box | undefined, isBlock: boolean, index: number) {
    this.element = element;
    this.name = element.localName;
    this.parent = parent;
    this.isBlock = isBlock;
    this.index = index;
    this.inLink = parent?.inLink || (this.name === "a" && element.hasAttribute("href"));
    this.inCode = parent?.inCode || this.name === "pre";
  }

  /** A new list of the boxes directly in it. Few boxes are ever asked for one. */
  get children(): Box[] {
    const children: Box[] = [];
    for (let child = this.firstChild; child; child = child.nextSibling) children.push(child);
    return children;
  }

  /** How much it counts for when parts of a page are compared. Prose counts most, but a listing may have none. */
  get weight(): number {
    const labelLength = this.length - this.linkLength - this.prose;
    return this.prose + WEIGHTS.label * labelLength + WEIGHTS.link * this.linkLength;
  }

  /** Whether its name, role, class or id gives this hint. */
  is(hint: Hint): boolean {
    return this.declared === hint || (this.clues.length > 0 && this.clues.some((clue) => clue.hint === hint));
  }

  /** Whether `other` is this box or is inside it. */
  contains(other: Box | undefined): boolean {
    return other !== undefined && other.index >= this.index && other.index < this.end;
  }
}

/** The start of an element, a run of text, or the end of the innermost element. */
export type Step = Box | Element | Text | "end";

/** The visible elements of a page. */
export class Outline {
  /** In document order. */
  readonly boxes: Box[];
  /** The length of the page's text, removed or not. */
  readonly pageLength: number;
  /** Those whose name, role, class or id gives a hint. They are few, and several steps look only at them. */
  readonly hinted: Box[];
  /** All that is shown, in the order in which it is read. */
  readonly steps: Step[];

  constructor(body: Element) {
    const builder = new OutlineBuilder();
    walkShown(body, builder);
    this.boxes = builder.boxes;
    this.hinted = builder.hinted;
    this.steps = builder.steps;
    this.pageLength = this.body.length;
  }

  get body(): Box {
    return this.boxes[0];
  }

  /** The boxes inside `root` that are not removed, in document order. */
  inside(root: Box): Box[] {
    return this.boxes.slice(root.index + 1, root.end).filter((box) => !box.removed);
  }

  /** The boxes inside `root` that pass a test, but for those inside one that does. */
  outermost(root: Box, test: (box: Box) => boolean): Box[] {
    const found: Box[] = [];
    let index = root.index + 1;
    while (index < root.end) {
      const box = this.boxes[index];
      const passes = !box.removed && test(box);
      if (passes) found.push(box);
      index = passes || box.removed ? box.end : index + 1;
    }
    return found;
  }

  /** Like {@linkcode Outline.outermost} on the body, for a test that only a box with a hint can pass. */
  outermostHinted(test: (box: Box) => boolean): Box[] {
    const found: Box[] = [];
    for (const box of this.hinted) {
      if (box !== this.body && !box.removed && !found.at(-1)?.contains(box) && test(box)) found.push(box);
    }
    return found;
  }

  /** Leaves out some boxes and all that is in them, and brings the lengths around them up to date. */
  removeAll(boxes: Box[]): void {
    const around = new Set<Box>();
    for (const box of boxes) {
      this.#remove(box);
      for (let outer = box.parent; outer && !around.has(outer); outer = outer.parent) around.add(outer);
    }
    // A box is measured by its children, so those come first.
    for (const box of [...around].sort((first, second) => second.index - first.index)) measureBox(box);
  }

  #remove(box: Box): void {
    let index = box.index;
    while (index < box.end) {
      const inner = this.boxes[index];
      index = inner.removed ? inner.end : index + 1;
      inner.removed = true;
      measureBox(inner);
    }
  }
}

function measureBox(box: Box): void {
  const ownLength = box.removed ? 0 : box.ownLength;
  box.length = ownLength;
  box.lineLength = ownLength;
  box.linkLength = box.inLink ? ownLength : 0;
  box.lineLinkLength = box.linkLength;
  box.prose = 0;
  box.prices = box.removed ? 0 : box.ownPrices;
  box.linkLines = 0;
  box.codeBlocks = box.name === "pre" && !box.removed ? 1 : 0;
  box.codeSpans = box.name === "code" && !box.removed ? 1 : 0;
  box.links = box.name === "a" && box.inLink && !box.removed ? 1 : 0;
  box.images = box.name === "img" && !box.removed ? 1 : 0;
  if (box.removed) return;
  for (let child = box.firstChild; child; child = child.nextSibling) {
    box.length += child.length;
    box.linkLength += child.linkLength;
    box.prose += child.prose;
    box.codeBlocks += child.codeBlocks;
    box.codeSpans += child.codeSpans;
    box.linkLines += child.linkLines;
    box.links += child.links;
    box.images += child.images;
    box.prices += child.prices;
    if (child.isBlock) continue;
    box.lineLength += child.lineLength;
    box.lineLinkLength += child.lineLinkLength;
  }
  if (!box.isBlock) return;
  if (box.lineLength > 0 && box.lineLinkLength === box.lineLength) box.linkLines++;
  if (box.lineLinkLength <= PROSE.maxLinkShare * box.lineLength) {
    box.prose += Math.max(0, box.lineLength - box.lineLinkLength - PROSE.labelLength);
  }
}

class OutlineBuilder implements ShownVisitor {
  readonly boxes: Box[] = [];
  readonly hinted: Box[] = [];
  readonly steps: Step[] = [];
  #current: Box | undefined;
  /** The last child that the current box has so far. */
  #previous: Box | undefined;
  #offset = 0;

  enter(element: Element, { display, startsHidden }: Style): boolean {
    const hints = hintsOf(element);
    const { declared } = hints;
    // A highlighter's classes, such as `comment` and `meta`, are about the code.
    const clues = this.#current?.inCode ? NO_CLUES : hints.clues;
    // Half of a page's elements may be spans that only style their text.
    if (element.localName === "span" && display === "inline" && !startsHidden && !declared && clues.length === 0) {
      this.steps.push(element);
      return true;
    }

    const box = new Box(element, this.#current, display === "block" || display === "table-cell", this.boxes.length);
    box.offset = this.#offset;
    box.declared = declared;
    box.clues = clues;
    box.startsHidden = startsHidden;
    box.firstStep = this.steps.length;
    this.steps.push(box);
    this.boxes.push(box);
    if (declared || clues.length > 0) this.hinted.push(box);
    if (this.#previous) this.#previous.nextSibling = box;
    else if (this.#current) this.#current.firstChild = box;
    this.#previous = undefined;
    this.#current = box;
    return true;
  }

  leave(element: Element): void {
    this.steps.push("end");
    const box = this.#current!;
    if (element !== box.element) return;
    box.end = this.boxes.length;
    box.endStep = this.steps.length;
    measureBox(box);
    this.#previous = box;
    this.#current = box.parent;
  }

  text(node: Text): void {
    this.steps.push(node);
    const { data } = node;
    const length = lengthOf(data);
    this.#current!.ownLength += length;
    this.#offset += length;
    const mayBePrice = length > 0 && length <= MAX_PRICE_LENGTH && !this.#current!.inCode;
    if (mayBePrice && CURRENCY.test(data)) this.#current!.ownPrices++;
  }
}

/** What each character of Latin-1 adds to a length. With a test in its place, the processor would stumble at each word. */
const LATIN_LENGTHS = Uint8Array.from({ length: 0x100 }, (_, code) => isSpace(code) || code === 0xa0 ? 0 : 1);

/** A text's length, in a measure that is fair to all scripts. */
function lengthOf(text: string): number {
  let length = 0;
  // The engine stores a page's texts in so many ways that to look up a property of one is slow. The loop needs none.
  const end = text.length;
  for (let at = 0; at < end; at++) {
    const code = String.prototype.charCodeAt.call(text, at);
    if (code < 0x100) length += LATIN_LENGTHS[code];
    // From the CJK radicals to the end of Hangul.
    else length += code >= 0x2e80 && code <= 0xd7af ? IDEOGRAPH_LENGTH : 1;
  }
  return length;
}

/** The sum of one measure over some boxes. */
export function total(boxes: Box[], measure: "length" | "prose" | "weight"): number {
  return boxes.reduce((sum, box) => sum + box[measure], 0);
}

/** Whether two boxes come from one template, as the posts of a thread and the sections of a manual do. */
export function areAlike(first: Box, second: Box): boolean {
  return first.name === second.name && firstClass(first.element) === firstClass(second.element);
}

/** Those of some boxes that are in one of the holders. Both lists are in document order, and no holder is in another. */
export function boxesWithin(holders: Box[], boxes: Box[]): Set<Box> {
  const within = new Set<Box>();
  let next = 0;
  for (const box of boxes) {
    while (next < holders.length && holders[next].end <= box.index) next++;
    if (holders.at(next)?.contains(box)) within.add(box);
  }
  return within;
}
