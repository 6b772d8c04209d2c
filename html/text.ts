/** The text of a node, as a reader sees it. */
import { assembled } from "./assembly/assemble.ts";
import type { Element, Node, Text } from "./nodes.ts";
import { extendContext, type Notation, notationOf } from "./notation.ts";
import { collapseSpace, whiteSpaceOf } from "./rendering.ts";
import type { Display, Style, WhiteSpace } from "./style.ts";
import { type ShownVisitor, walkShown } from "./visibility/walk_shown.ts";

/**
 * The text that a reader sees in a node.
 *
 * White space is collapsed, except in `<pre>`. Each block and each table row has its own line, and a tab stands between
 * cells. Hidden content is left out, unless a click unfolds it, but `node` itself never counts as hidden.
 * `2<sup>31</sup>` becomes `2^31`.
 */
export function toText(node: Node): string {
  return writeText(assembled(node), notationOf);
}

/** Chooses what to write around an element that comes after the text `before` on its line. */
export type Notator = (element: Element, style: Style, before: string) => Notation | undefined;

/** Like {@linkcode toText}, with another choice of notation. */
export function writeText(root: Node, notator: Notator): string {
  const visitor = new TextVisitor(root, notator);
  walkShown(root, visitor);
  return visitor.lines.toString();
}

/** Joins pieces of text. A separator is written only once text follows it, so there is none at either end. */
class Lines {
  #text = "";
  /** The end of what is written. */
  #tail = "";
  #lineBreaks = 0;
  #tabs = 0;
  #space = false;
  #spaceBeforeDigit = false;

  /** The last few characters of the current line. */
  get context(): string {
    return this.#lineBreaks > 0 || this.#tabs > 0 || this.#space ? "" : this.#tail;
  }

  /** Ends the current line, if there is text on it. */
  endLine(): void {
    this.#tabs = 0;
    if (this.#lineBreaks === 0 && !this.#tail.endsWith("\n")) this.#lineBreaks = 1;
  }

  /** Ends the current line, even an empty one. */
  breakLine(): void {
    this.#tabs = 0;
    this.#lineBreaks++;
  }

  /** Takes back the line breaks that no text has followed yet. */
  stayOnLine(): void {
    this.#lineBreaks = 0;
  }

  tab(): void {
    this.#tabs++;
  }

  space(): void {
    this.#space = true;
  }

  spaceBeforeDigit(): void {
    this.#spaceBeforeDigit = true;
  }

  /** Adds text whose white space collapses. */
  writeCollapsed(text: string): void {
    const collapsed = collapseSpace(text);
    const startsWithSpace = collapsed.startsWith(" ");
    const endsWithSpace = collapsed.endsWith(" ");
    if (startsWithSpace) this.space();
    this.write(collapsed.slice(startsWithSpace ? 1 : 0, endsWithSpace ? -1 : undefined));
    if (endsWithSpace) this.space();
  }

  /** Adds text as it is. */
  write(text: string): void {
    if (text === "") return;
    const separated = this.#separatorBefore(text) + text;
    this.#text += separated;
    this.#tail = extendContext(this.#tail, separated);
    this.#lineBreaks = 0;
    this.#tabs = 0;
    this.#space = false;
    this.#spaceBeforeDigit = false;
  }

  #separatorBefore(text: string): string {
    if (this.#tail === "") return "\t".repeat(this.#tabs);
    if (this.#lineBreaks > 0 || this.#tabs > 0) return "\n".repeat(this.#lineBreaks) + "\t".repeat(this.#tabs);
    if (this.#tail.endsWith("\n")) return "";
    if (this.#space) return " ";
    return this.#spaceBeforeDigit && /\d$/.test(this.#tail) && /^\d/.test(text) ? " " : "";
  }

  toString(): string {
    return this.#text;
  }
}

/** An element that has been entered and not yet left. */
interface OpenElement {
  display: Display;
  whiteSpace: WhiteSpace;
  notation: Notation | undefined;
}

class TextVisitor implements ShownVisitor {
  readonly lines = new Lines();
  readonly #root: Node;
  readonly #notator: Notator;
  readonly #open: OpenElement[];
  /** Whether a table cell has begun, and has no text yet. */
  #atCellStart = false;
  /** Whether the last line break only ends a paragraph, and so is not wanted at the end of a cell. */
  #afterParagraph = false;
  /** Whether the current row has had a cell. */
  #rowHasCell = false;

  constructor(root: Node, notator: Notator) {
    this.#root = root;
    this.#notator = notator;
    this.#open = [{ display: "block", whiteSpace: whiteSpaceOf(root), notation: undefined }];
  }

  enter(element: Element, style: Style): boolean {
    const isRoot = element === this.#root;
    const display = isRoot ? "inline" : style.display;
    if (element.localName === "br") this.#breakLine();
    else if (display === "block") this.#blockEdge(element);
    else if (display === "table-cell") this.#startCell();
    else if (display === "inline-block") this.lines.space();
    if (element.localName === "tr") this.#rowHasCell = false;

    const notation = isRoot ? undefined : this.#notator(element, style, this.lines.context);
    if (notation) this.lines.writeCollapsed(notation.open);
    const whiteSpace = style.whiteSpace ?? this.#open.at(-1)!.whiteSpace;
    this.#open.push({ display, whiteSpace, notation });
    return true;
  }

  leave(element: Element): void {
    const { display, notation } = this.#open.pop()!;
    if (notation) {
      this.lines.writeCollapsed(notation.close);
      this.lines.spaceBeforeDigit();
    }
    if (display === "block") this.#blockEdge(element);
    else if (display === "table-cell") this.#endCell();
    else if (display === "inline-block") this.lines.space();
  }

  text({ data }: Text): void {
    const { whiteSpace } = this.#open.at(-1)!;
    if (whiteSpace === "pre") this.lines.write(data);
    else if (whiteSpace === "normal") this.lines.writeCollapsed(data);
    else this.#writeLines(data);

    if ((this.#atCellStart || this.#afterParagraph) && data.trim() !== "") {
      this.#atCellStart = false;
      this.#afterParagraph = false;
    }
  }

  #writeLines(text: string): void {
    for (const [i, line] of text.split("\n").entries()) {
      if (i > 0) this.lines.breakLine();
      this.lines.writeCollapsed(line);
    }
  }

  #breakLine(): void {
    if (this.#atCellStart) return;
    this.lines.breakLine();
    this.#afterParagraph = true;
  }

  /** Many tables wrap each cell's text in a paragraph. Their rows must still be one line each. */
  #blockEdge({ localName }: Element): void {
    const isParagraph = localName === "p" || localName === "div";
    if (isParagraph && this.#atCellStart) return;
    this.lines.endLine();
    this.#afterParagraph = isParagraph;
  }

  #startCell(): void {
    if (this.#rowHasCell) this.lines.tab();
    this.#atCellStart = true;
    this.#afterParagraph = false;
  }

  #endCell(): void {
    if (this.#afterParagraph) this.lines.stayOnLine();
    this.#atCellStart = false;
    this.#afterParagraph = false;
    this.#rowHasCell = true;
  }
}
