/** Collects the inline content of one block after another. */
import { isAllSpace } from "../ascii.ts";
import { extendContext } from "../notation.ts";
import { collapseSpace } from "../rendering.ts";
import type { EmphasisKind, Image, Inline, Literal, Target } from "./model.ts";

/** Emphasis or a link that applies to what comes next. */
export type Mark = { kind: EmphasisKind; canNest: boolean } | { kind: "link"; target: Target };

/** Emphasis inside more marks than this is dropped. */
const MAX_MARKS = 4;

function canNest(mark: Mark): boolean {
  return mark.kind !== "link" && mark.canNest;
}

/**
 * A mark begins only once it has content, and white space is written only once content follows it. So no emphasis is
 * empty or has a space at its edge, and a mark that spans several blocks begins again in each.
 */
export class InlineReader {
  readonly #mayWrite: (target: Target) => boolean;
  readonly #marks: Mark[] = [];
  #content: Inline[] = [];
  /** The lists of children of those marks that have begun in this block, outermost first. */
  #begun: Inline[][] = [];
  #space = "";
  #lineBreaks = 0;
  #spaceBeforeDigit = false;
  #tail = "";

  /** `mayWrite` is asked each time that a link begins. */
  constructor(mayWrite: (target: Target) => boolean) {
    this.#mayWrite = mayWrite;
  }

  /** The last few characters of the current line. */
  get context(): string {
    return this.#space !== "" || this.#lineBreaks > 0 ? "" : this.#tail;
  }

  /** Whether a line break has come since the last content. */
  get atLineStart(): boolean {
    return this.#lineBreaks > 0;
  }

  /** Whether Markdown can put this mark inside the current ones. */
  canOpenMark(mark: Mark): boolean {
    const outer = this.#marks.find(({ kind }) => kind === mark.kind);
    if (outer && !(canNest(outer) && canNest(mark))) return false;
    return mark.kind === "link" || this.#marks.length < MAX_MARKS;
  }

  /** {@linkcode closeMark} must follow. */
  openMark(mark: Mark): void {
    this.#marks.push(mark);
  }

  closeMark(): void {
    if (this.#begun.length === this.#marks.length) this.#begun.pop();
    this.#marks.pop();
  }

  space(): void {
    this.#space ||= " ";
  }

  spaceBeforeDigit(): void {
    this.#spaceBeforeDigit = true;
  }

  lineBreak(): void {
    this.#lineBreaks++;
  }

  addText(source: string): void {
    // Two in five of a page's texts only stand between its tags.
    if (isAllSpace(source)) return this.#addSpace(source === "" ? "" : " ");
    // To Markdown a no-break space is white space too, so it must not be at the edge of emphasis or of a line.
    const collapsed = collapseSpace(source);
    const text = collapsed.trim();
    if (text === "") return this.#addSpace(collapsed);
    const start = text.length === collapsed.length ? 0 : collapsed.indexOf(text[0]);
    if (start > 0) this.#addSpace(collapsed.slice(0, start));

    if (this.#spaceBeforeDigit && /\d$/.test(this.#tail) && /^\d/.test(text)) this.space();
    this.#addLiteral("text", text);
    const end = start + text.length;
    if (end < collapsed.length) this.#addSpace(collapsed.slice(end));
  }

  /** Adds the text of a code span with the spaces at its ends, which may be part of the code. */
  addCode(source: string): void {
    const text = collapseSpace(source);
    if (text !== "") this.#addLiteral("code", text);
  }

  addImage(image: Image): void {
    this.#prepare();
    this.#siblings.push(image);
    this.#tail = "";
  }

  /** Ends the block, and gives its content, if it has any. */
  take(): Inline[] | undefined {
    this.#space = "";
    this.#lineBreaks = 0;
    this.#tail = "";
    if (this.#content.length === 0) return undefined;
    const content = this.#content;
    this.#content = [];
    this.#begun = [];
    return content;
  }

  #addSpace(space: string): void {
    if (space === "") return;
    this.#space = this.#space === "" ? space : " ";
  }

  /** The list that content goes into. */
  get #siblings(): Inline[] {
    return this.#begun.length > 0 ? this.#begun[this.#begun.length - 1] : this.#content;
  }

  #addLiteral(kind: Literal["kind"], text: string): void {
    this.#prepare();
    this.#append(kind, text);
    this.#tail = extendContext(this.#tail, text);
  }

  /** Writes the white space and begins the marks that have been waiting for content. */
  #prepare(): void {
    if (this.#content.length > 0) this.#addSeparator();
    this.#space = "";
    this.#lineBreaks = 0;
    this.#spaceBeforeDigit = false;
    for (let i = this.#begun.length; i < this.#marks.length; i++) {
      const children = this.#begin(this.#marks[i]);
      this.#begun.push(children);
    }
  }

  #addSeparator(): void {
    if (this.#lineBreaks === 0 && this.#space === "") return;
    if (this.#lineBreaks > 0) this.#siblings.push({ kind: "break" });
    else this.#append("text", this.#space);
    this.#tail = "";
  }

  /** Gives the list that a mark's content goes into. */
  #begin(mark: Mark): Inline[] {
    const siblings = this.#siblings;
    if (mark.kind === "link" && !this.#mayWrite(mark.target)) return siblings;
    // `<b>a</b><b>b</b>` can only be written as one.
    const last = siblings.at(-1);
    if (mark.kind !== "link" && last?.kind === mark.kind) return last.children;
    const children: Inline[] = [];
    siblings.push(
      mark.kind === "link" ? { kind: "link", target: mark.target, children } : { kind: mark.kind, children },
    );
    return children;
  }

  #append(kind: Literal["kind"], text: string): void {
    const siblings = this.#siblings;
    const last = siblings.at(-1);
    if (last?.kind === kind) last.text += text;
    else siblings.push({ kind, text });
  }
}
