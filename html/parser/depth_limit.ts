/**
 * Bounds the stack of open elements, which the standard searches at nearly every tag. Without a bound, a page of
 * nested elements would take quadratic time.
 *
 * Browsers stop nesting at the same depth, and make all deeper elements siblings. A page that forgets one `</div>` in
 * each record then loses the structure of every later record. Here the inner half of the open elements is closed
 * instead, so that only one record in hundreds is cut in two. No text is lost.
 */
import { asciiLowerCase } from "../ascii.ts";
import { type Element, MAX_DEPTH } from "../nodes.ts";
import type { TreeBuilder } from "./builder.ts";
import { dispatch } from "./dispatch.ts";
import { endTag, type TagToken } from "./tokens.ts";

/** Closes elements early, and remembers them so that their own end tags don't close others. */
export class DepthLimit {
  readonly #builder: TreeBuilder;
  /** The names of the elements that were closed early, outermost first. */
  #closedEarly: string[] = [];
  /** The element that they were in. */
  #holder: Element | undefined;

  constructor(builder: TreeBuilder) {
    this.#builder = builder;
  }

  /** To be called before each start tag. */
  makeRoom(): void {
    const { open } = this.#builder;
    if (open.length < MAX_DEPTH) return;
    const names: string[] = [];
    while (open.length > MAX_DEPTH / 2) {
      const element = open.current;
      const name = asciiLowerCase(element.localName);
      names.push(name);
      // By way of its end tag, so that the insertion mode and the formatting elements stay in step.
      dispatch(this.#builder, endTag(name));
      // The end tag of a form or a formatting element may have been taken for that of an earlier one.
      if (open.current === element) open.pop();
    }
    if (open.current !== this.#holder) this.#closedEarly = [];
    this.#holder = open.current;
    this.#closedEarly.push(...names.reverse());
  }

  /** If this is the end tag of an element that was closed early, uses it up and says so. */
  absorbs(tag: TagToken): boolean {
    if (this.#closedEarly.length === 0 || this.#builder.open.current !== this.#holder) return false;
    if (this.#closedEarly.at(-1) !== tag.name) return false;
    this.#closedEarly.pop();
    return true;
  }
}
