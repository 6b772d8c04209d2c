/**
 * Items are stored by page, and are compared by key. This brings together all that is known of each key. Most keys stay
 * on one page, so only those that several pages share are in memory for longer than their page. No I/O.
 */
import type { ItemBelief } from "./belief.ts";
import { KeyPositions, numberOf } from "./key_positions.ts";
import type { KnownPage, PassSettings } from "./known.ts";
import type { ItemDigest, PageDigests } from "./digests.ts";

/** A page that gave an item in this pass. */
export interface Giver {
  page: KnownPage;
  digest: ItemDigest;
  /** The item's place among all that the page gave. */
  index: number;
  given: PageDigests;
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

function addAt<Key, Value>(lists: Map<Key, Value[]>, key: Key, value: Value): void {
  const list = lists.get(key);
  if (list) list.push(value);
  else lists.set(key, [value]);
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
      const { believed, digests } = page.items();
      const keys = new Set([...believed, ...digests].map(({ key }) => key));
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
      const results = items.map(judge).filter((result) => result !== undefined);
      const byPage = Map.groupBy(results, ({ page }) => page);
      for (const page of pages) {
        yield { page, results: [...waiting.get(page) ?? [], ...byPage.get(page) ?? []] };
        waiting.delete(page);
        byPage.delete(page);
      }
      for (const [page, early] of byPage) {
        for (const result of early) addAt(waiting, page, result);
      }
    }
  }

  /**
   * The maps that last hold only what must wait for a later page. V8 keeps all that passes through a long-lived map until
   * a full collection, which would triple the memory of a large host.
   */
  *#steps(): Generator<Step> {
    const open = new Map<string, KnownItem>();
    const itemsDue = new Map<number, KnownItem[]>();
    const pagesDue = new Map<number, KnownPage[]>();
    for (const [position, page] of this.pages.entries()) {
      const given = page.items();
      // No other page can be waiting for one that has no items.
      if (given.digests.length === 0 && given.believed.length === 0) {
        yield { items: [], pages: [page] };
        continue;
      }
      const own = new Map<string, KnownItem>();
      let pageIsDueAt = position;
      const itemFor = (key: string): KnownItem => {
        const id = this.idOf(page, key);
        const dueAt = this.#lastPositions.size === 0 ? position : this.#lastPositions.get(numberOf(id)) ?? position;
        pageIsDueAt = Math.max(pageIsDueAt, dueAt);
        let item = own.get(id) ?? open.get(id);
        if (!item) {
          item = { id, givers: [] };
          if (dueAt === position) own.set(id, item);
          else {
            open.set(id, item);
            addAt(itemsDue, dueAt, item);
          }
        }
        return item;
      };
      for (const [index, digest] of given.digests.entries()) {
        itemFor(digest.key).givers.push({ page, digest, index, given });
      }
      for (const belief of given.believed) {
        const item = itemFor(belief.key);
        // An id has two beliefs after a change of the key's scope, or where a table's rows were read in.
        if (item.believed?.belief.fields === undefined) item.believed = { belief, page };
      }
      const awaited = itemsDue.get(position) ?? [];
      const pages = pagesDue.get(position) ?? [];
      itemsDue.delete(position);
      pagesDue.delete(position);
      for (const { id } of awaited) open.delete(id);
      if (pageIsDueAt === position) pages.push(page);
      else addAt(pagesDue, pageIsDueAt, page);
      yield { items: [...awaited, ...own.values()], pages };
    }
  }
}
