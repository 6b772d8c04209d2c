/** The beliefs of one host's pages, by key. Those of a large host stay packed until they are asked for. */
import type { PageBelief } from "./belief.ts";
import { PackedList } from "./packed_list.ts";

export class PageBeliefs {
  readonly #beliefs = new PackedList<PageBelief>();
  #indexes = new Map<string, number>();

  constructor(pages: Iterable<PageBelief> = []) {
    for (const page of pages) this.add(page);
  }

  get size(): number {
    return this.#indexes.size;
  }

  add(page: PageBelief): void {
    this.#indexes.set(page.key, this.#beliefs.add(page));
  }

  has(key: string): boolean {
    return this.#indexes.has(key);
  }

  get(key: string): PageBelief | undefined {
    const index = this.#indexes.get(key);
    return index === undefined ? undefined : this.#beliefs.at(index);
  }

  *values(): Generator<PageBelief> {
    for (const index of this.#indexes.values()) yield this.#beliefs.at(index);
  }

  sortByKey(): void {
    const keys = [...this.#indexes.keys()].sort();
    this.#indexes = new Map(keys.map((key) => [key, this.#indexes.get(key)!]));
  }
}
