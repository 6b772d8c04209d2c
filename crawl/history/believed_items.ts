/**
 * Sets a page's items against what is believed, as soon as the page is read. It uses the comparison's own rules,
 * less what only the whole pass shows: that many items have taken one value, or that an expected share was missed.
 */
import type { Expectations } from "../extract/spider.ts";
import { isLive, type ItemBelief, liveReadingOf, type PageBelief } from "./belief.ts";
import { hasOtherOptOuts, hasOtherSpider, itemHasChanged } from "./changed.ts";
import type { History } from "./history.ts";
import { KeyPositions } from "./key_positions.ts";
import type { PageDigests } from "./digests.ts";
import { findSuspects, suspectNames } from "./suspects.ts";
import type { Reading } from "./visit.ts";

/** What can be said of an item before the pass has ended. */
export interface Preview {
  hasChanged: boolean;
  suspect?: string[];
}

/** The pages whose beliefs hold items, and which of them may hold a key. */
interface Holders {
  pages: { host: string; key: string }[];
  positions: KeyPositions;
}

const UNCHANGED: Preview = { hasChanged: false };
const PAGES_READ_AT_ONCE = 200;

export class BelievedItems {
  /** By the scope of keys. It is read only once an item turns up that its page didn't have. */
  readonly #holders = new Map<string, Promise<Holders>>();

  constructor(readonly history: History, readonly keyScope: "host" | "crawl", readonly expect: Expectations = {}) {}

  /** One preview for each digest. */
  async preview(host: string, page: PageBelief | undefined, now: Reading, given: PageDigests): Promise<Preview[]> {
    const before = liveReadingOf(page);
    const hasSameItems = before !== undefined && before.digests === now.digests && !hasOtherOptOuts(before, now);
    if (hasSameItems && !page!.hasMarkedItems) return given.digests.map(() => UNCHANGED);
    const beliefs = await this.#beliefsFor(host, page, given);
    const context = {
      given,
      spiderWasEdited: hasOtherSpider(before ?? {}, now),
      mayBeEmpty: (name: string) => Object.hasOwn(this.expect.fields ?? {}, name),
    };
    return given.digests.map((digest) => {
      const belief = beliefs.get(digest.key);
      const hasChanged = itemHasChanged(belief, digest, { before, now });
      if (!belief || !isLive(belief)) return { hasChanged };
      return { hasChanged, suspect: suspectNames(belief, digest, findSuspects(belief, digest, context)) };
    });
  }

  /** By key: the beliefs of the page's own items, and of those that have come from other pages. */
  async #beliefsFor(
    host: string,
    page: PageBelief | undefined,
    { digests }: PageDigests,
  ): Promise<Map<string, ItemBelief>> {
    const beliefs = new Map((await this.history.itemsOf(host, page)).map((item) => [item.key, item]));
    const fromElsewhere = digests.filter(({ key, keyedBy }) => !keyedBy && !beliefs.has(key));
    if (fromElsewhere.length === 0 || this.history.ledgers.size === 0) return beliefs;
    const { pages, positions } = await this.#holdersFor(host);
    for (const position of new Set(fromElsewhere.flatMap(({ key }) => positions.positionsOf(key)))) {
      for (const item of await this.#itemsOf(pages[position])) {
        if (!beliefs.has(item.key)) beliefs.set(item.key, item);
      }
    }
    return beliefs;
  }

  #holdersFor(host: string): Promise<Holders> {
    const scope = this.keyScope === "host" ? host : "";
    if (!this.#holders.has(scope)) {
      this.#holders.set(scope, this.#readHolders(scope ? [host] : [...this.history.ledgers.keys()]));
    }
    return this.#holders.get(scope)!;
  }

  async #readHolders(hosts: string[]): Promise<Holders> {
    const pages: Holders["pages"] = [];
    for (const host of hosts) {
      for (const { key, hasLiveItems } of (await this.history.pagesOf(host)).values()) {
        if (hasLiveItems) pages.push({ host, key });
      }
    }
    const positions = new KeyPositions();
    for (let start = 0; start < pages.length; start += PAGES_READ_AT_ONCE) {
      const batch = pages.slice(start, start + PAGES_READ_AT_ONCE);
      const itemsByPage = await Promise.all(batch.map((page) => this.#itemsOf(page)));
      for (const [i, items] of itemsByPage.entries()) {
        for (const { key } of items) positions.add(key, start + i);
      }
    }
    return { pages, positions };
  }

  async #itemsOf({ host, key }: Holders["pages"][number]): Promise<ItemBelief[]> {
    return await this.history.itemsOf(host, await this.history.pageOf(host, key));
  }

  /** Frees the memory, for the comparison. */
  clear(): void {
    this.#holders.clear();
  }
}
