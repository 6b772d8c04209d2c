/** The list of active formatting elements (HTML standard, §13.2.4.3). */
import { cloneElement } from "../edit.ts";
import type { Element } from "../nodes.ts";

/** How many entries may follow the last marker. The standard has no limit if their attributes differ. */
const MOST_ENTRIES = 64;

// An unclosed `<b>` is copied into every later paragraph, so a small page could make a huge tree. Copies are paid for
// from a budget, counted in characters of markup, that grows with the page up to a limit.
const BASE_BUDGET = 1_000_000;
const BUDGET_PER_CHARACTER = 4;
const LARGEST_BUDGET = 10_000_000;
const COST_OF_AN_ELEMENT = 40;
const COST_OF_AN_ATTRIBUTE = 4;

/** Only the entries after the last marker are ever read, so the methods see only those. */
export class FormattingList {
  #entries: Element[] = [];
  /** For each marker, the entries in front of it. */
  readonly #beforeMarkers: Element[][] = [];
  readonly #attributeKeys = new WeakMap<Element["attributes"], string>();
  #budget: number;

  constructor(sourceLength: number) {
    this.#budget = Math.min(BASE_BUDGET + BUDGET_PER_CHARACTER * sourceLength, LARGEST_BUDGET);
  }

  get entries(): readonly Element[] {
    return this.#entries;
  }

  /** Whether the budget allows another {@linkcode copy}. */
  get mayCopy(): boolean {
    return this.#budget > 0;
  }

  /** "Create an element for the token for which the element was created." */
  copy(element: Element): Element {
    this.#budget -= COST_OF_AN_ELEMENT;
    for (const { name, value } of element.attributes) this.#budget -= COST_OF_AN_ATTRIBUTE + name.length + value.length;
    return cloneElement(element);
  }

  /** "Push onto the list of active formatting elements", with the Noah's Ark clause: at most three of a kind. */
  push(element: Element): void {
    if (this.#entries.length >= 3) {
      const namesakes = this.#entries.filter((entry) => entry.localName === element.localName);
      if (namesakes.length >= 3) {
        const key = this.#attributeKey(element);
        const twins = namesakes.filter((entry) => this.#attributeKey(entry) === key);
        if (twins.length >= 3) this.remove(twins[0]);
      }
    }
    if (this.#entries.length >= MOST_ENTRIES) this.#entries.shift();
    this.#entries.push(element);
  }

  /** The same for elements that have the same attributes, in any order. */
  #attributeKey({ attributes }: Element): string {
    let key = this.#attributeKeys.get(attributes);
    if (key === undefined) {
      // The tokenizer leaves no U+0000 in a name or a value.
      key = attributes.map(({ name, value }) => `${name}\0${value}`).sort().join("\0");
      this.#attributeKeys.set(attributes, key);
    }
    return key;
  }

  insertMarker(): void {
    this.#beforeMarkers.push(this.#entries);
    this.#entries = [];
  }

  clearToLastMarker(): void {
    this.#entries = this.#beforeMarkers.pop() ?? [];
  }

  /** The last entry with this tag name. */
  find(name: string): Element | undefined {
    for (let i = this.#entries.length - 1; i >= 0; i--) {
      if (this.#entries[i].localName === name) return this.#entries[i];
    }
    return undefined;
  }

  has(element: Element): boolean {
    return this.#entries.includes(element);
  }

  replace(entry: Element, replacement: Element): void {
    this.#entries[this.#entries.indexOf(entry)] = replacement;
  }

  insertAfter(entry: Element, element: Element): void {
    this.#entries.splice(this.#entries.indexOf(entry) + 1, 0, element);
  }

  /** Takes an element out, if it is there. */
  remove(element: Element): void {
    const index = this.#entries.indexOf(element);
    if (index < 0) return;
    if (index === this.#entries.length - 1) this.#entries.pop();
    else this.#entries.splice(index, 1);
  }
}
