/**
 * Items are stored by page, and are compared by key. This brings together all that is known of each key. Most keys stay
 * on one page, so only those that several pages share are in memory for longer than their page. No I/O.
 */
import type { ItemBelief } from "./belief.ts";
import { KeyPositions, numberOf } from "./key_positions.ts";
import type { KnownPage, PassSettings } from "./known.ts";
import type { ItemMark, PageMarks } from "./marks.ts";

/** A page that gave an item in this pass. */
export interface Giver {
  page: KnownPage;
  mark: ItemMark;
  /** The item's place among all that the page gave. */
  index: number;
  given: PageMarks;
}

/** All that is known of one key. */
export interface KnownItem {
  /** The key, with its host if keys belong to hosts. */
  id: string;
  believed?: { belief: ItemBelief; page: KnownPage };
  givers: Giver[];
}

/** What has become complete with one more page. */
interface Step {
  items: KnownItem[];
  /** The pages whose items have all come by now. */
  pages: KnownPage[];
}

function addAt<Value>(lists: Map<number, Value[]>, position: number, value: Value): void {
  const list = lists.get(position);
  if (list) list.push(value);
  else lists.set(position, [value]);
}

export class ItemsByKey {
  /**
   * By the number of an id that several pages have: the position of the last of them. Two ids with one number only wait
   * for each other.
   */
  readonly #lastPositions: Map<number, number>;

  constructor(readonly pages: KnownPage[], readonly keyScope: PassSettings["keyScope"]) {
    const positions = new KeyPositions();
    for (const [position, page] of pages.entries()) {
      const { believed, marks } = page.items();
      const keys = new Set([...believed, ...marks].map(({ key }) => key));
      for (const key of keys) positions.add(this.idOf(page, key), position);
    }
    this.#lastPositions = positions.lastOfShared();
  }

  idOf({ host }: KnownPage, key: string): string {
    return this.keyScope === "host" ? `${host} ${key}` : key;
  }

  *all(): Generator<KnownItem> {
    for (const { items } of this.#steps()) yield* items;
  }

  /** Each page once, with the results that belong to it. `judge` must name a page that has the item. */
  *byPage<Result extends { page: KnownPage }>(
    judge: (item: KnownItem) => Result | undefined,
  ): Generator<{ page: KnownPage; results: Result[] }> {
    const waiting = new Map<KnownPage, Result[]>();
    for (const { items, pages } of this.#steps()) {
      for (const item of items) {
        const result = judge(item);
        if (!result) continue;
        if (!waiting.has(result.page)) waiting.set(result.page, []);
        waiting.get(result.page)!.push(result);
      }
      for (const page of pages) {
        yield { page, results: waiting.get(page) ?? [] };
        waiting.delete(page);
      }
    }
  }

  *#steps(): Generator<Step> {
    const open = new Map<string, KnownItem>();
    const itemsDue = new Map<number, KnownItem[]>();
    const pagesDue = new Map<number, KnownPage[]>();
    for (const [position, page] of this.pages.entries()) {
      let pageIsDueAt = position;
      const itemFor = (key: string): KnownItem => {
        const id = this.idOf(page, key);
        const dueAt = this.#lastPositions.size === 0 ? position : this.#lastPositions.get(numberOf(id)) ?? position;
        pageIsDueAt = Math.max(pageIsDueAt, dueAt);
        let item = open.get(id);
        if (!item) {
          item = { id, givers: [] };
          open.set(id, item);
          addAt(itemsDue, dueAt, item);
        }
        return item;
      };
      const given = page.items();
      for (const [index, mark] of given.marks.entries()) itemFor(mark.key).givers.push({ page, mark, index, given });
      for (const belief of given.believed) {
        const item = itemFor(belief.key);
        // An id has two beliefs after a change of the key's scope, or where a table's rows were read in.
        if (item.believed?.belief.fields === undefined) item.believed = { belief, page };
      }
      addAt(pagesDue, pageIsDueAt, page);

      const step = { items: itemsDue.get(position) ?? [], pages: pagesDue.get(position) ?? [] };
      itemsDue.delete(position);
      pagesDue.delete(position);
      for (const { id } of step.items) open.delete(id);
      yield step;
    }
  }
}
