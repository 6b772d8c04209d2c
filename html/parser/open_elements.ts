/**
 * The stack of open elements (HTML standard, §13.2.4.2). `depth_limit.ts` keeps it short, so a search of it is
 * cheap.
 */
import type { Element } from "../nodes.ts";
import { categoriesOf, HTML, IMPLIED_END_TAG, SCOPE } from "./categories.ts";

/** Index 0 is `<html>`, and the last is the current node. A name always means an element in the HTML namespace. */
export class OpenElements {
  readonly #elements: Element[] = [];
  /** The categories of the element at the same index. */
  readonly #categories: number[] = [];

  get length(): number {
    return this.#elements.length;
  }

  /** The current node. */
  get current(): Element {
    return this.#elements[this.#elements.length - 1];
  }

  at(index: number): Element {
    return this.#elements[index];
  }

  /** Whether the element at an index is in any of these categories. */
  isIn(index: number, categories: number): boolean {
    return (this.#categories[index] & categories) !== 0;
  }

  isNamed(index: number, name: string): boolean {
    return this.#elements[index].localName === name && this.isIn(index, HTML);
  }

  currentIsIn(categories: number): boolean {
    return this.isIn(this.length - 1, categories);
  }

  currentIs(name: string): boolean {
    return this.isNamed(this.length - 1, name);
  }

  /** -1 if the element is not open. */
  indexOf(element: Element): number {
    // It is nearly always the current node, and `lastIndexOf` is slow to begin.
    let index = this.length - 1;
    while (index >= 0 && this.#elements[index] !== element) index--;
    return index;
  }

  /** The index of the innermost element of this name. It is -1 if there is none, or if a `boundary` comes first. */
  find(name: string, boundary = 0): number {
    for (let i = this.length - 1; i >= 0; i--) {
      if (this.isNamed(i, name)) return i;
      if (this.isIn(i, boundary)) break;
    }
    return -1;
  }

  /** Like {@linkcode find}, for any element in these categories. */
  findIn(categories: number, boundary = 0): number {
    for (let i = this.length - 1; i >= 0; i--) {
      if (this.isIn(i, categories)) return i;
      if (this.isIn(i, boundary)) break;
    }
    return -1;
  }

  /** "Has an element in the specific scope". */
  hasInScope(name: string, scope = SCOPE): boolean {
    return this.find(name, scope) >= 0;
  }

  /** Whether this very element is open and in scope. */
  hasElementInScope(element: Element): boolean {
    const index = this.indexOf(element);
    return index >= 0 && index >= this.findIn(SCOPE);
  }

  push(element: Element): void {
    this.#elements.push(element);
    this.#categories.push(categoriesOf(element));
  }

  pop(): void {
    this.#elements.pop();
    this.#categories.pop();
  }

  /** Pops elements until the one at this index has been popped. */
  popThrough(index: number): void {
    while (this.length > index) this.pop();
  }

  /**
   * If an element of this name is in scope, pops elements until it has been popped, and says so. The standard first
   * generates implied end tags, but that only decides whether there is a parse error.
   */
  closeInScope(name: string, scope = SCOPE): boolean {
    const index = this.find(name, scope);
    if (index < 0) return false;
    this.popThrough(index);
    return true;
  }

  /** Like {@linkcode closeInScope}, for any element in these categories. */
  closeAnyInScope(categories: number, scope: number): boolean {
    const index = this.findIn(categories, scope);
    if (index < 0) return false;
    this.popThrough(index);
    return true;
  }

  /** §13.2.6.3. */
  generateImpliedEndTags(except?: string): void {
    while (this.currentIsIn(IMPLIED_END_TAG) && this.current.localName !== except) this.pop();
  }

  insertAt(index: number, element: Element): void {
    this.#elements.splice(index, 0, element);
    this.#categories.splice(index, 0, categoriesOf(element));
  }

  /** Puts a copy of the element at this index in its place. */
  replaceAt(index: number, copy: Element): void {
    this.#elements[index] = copy;
  }

  /** Takes an element out from anywhere in the stack, if it is there. */
  remove(element: Element): void {
    const index = this.indexOf(element);
    if (index < 0) return;
    this.#elements.splice(index, 1);
    this.#categories.splice(index, 1);
  }
}
