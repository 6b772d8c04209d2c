/** Remembers which items each page gives, so that the end of a pass can tell which have gone, and a page which have changed. */
import { type Comparison, contentHash } from "../history/changed.ts";
import type { Item } from "../extract/page.ts";
import { type ItemKey, keyFieldsOf, keyOf } from "../extract/pipeline.ts";
import { contentOf } from "../extract/provenance.ts";
import type { PassStore } from "../frontier/pass_store.ts";
import { writeContent } from "../frontier/records/content.ts";
import {
  itemIdOf,
  itemIdOfSnapshot,
  listSnapshotsByItem,
  type Snapshot,
  writeSnapshot,
} from "../frontier/records/snapshot.ts";

/** Options of {@linkcode ItemMemory}. */
export interface ItemMemoryOptions {
  itemKey?: ItemKey;
  comparison: Comparison;
  /** For a run that doesn't ask the site: the real crawl, which is read and never written. */
  realCrawl?: PassStore;
  /** Told if something could not be stored. */
  onError(error: unknown): void;
}

/** A page that has been read, as far as its items are concerned. */
export interface ItemSource {
  host: string;
  url: string;
  pageKey: string;
  /** Until when what is derived from its body may be kept. */
  retainedUntil: number;
  /**
   * Set if the last good pass had the page but compared it in another way. Its old items can't be compared then, so
   * this says whether they all count as changed.
   */
  fallback?: { hasChanged: boolean };
}

/** An item as the last good pass had it on one page. */
type OldVersion = Pick<Snapshot, "hash" | "content"> & { pageKey: string };

/** A key must fit in a queue entry. A longer one is reported by its beginning. */
const LONGEST_KEY = 4000;

/**
 * Names the way in which items are told apart, if they are tracked at all. After a change of it the old snapshots mean
 * nothing, and are dropped without a report.
 */
export function keyingOf(itemKey: ItemKey | undefined, { mode }: Comparison): string | undefined {
  if (itemKey !== undefined) return contentHash(String(itemKey)).slice(0, 6);
  return mode === "items" ? "place" : undefined;
}

export class ItemMemory {
  readonly keying?: string;
  /** By item id. It is read once, and only where items are compared. */
  #baseline?: Promise<Map<string, OldVersion[]>>;

  constructor(readonly store: PassStore, readonly options: ItemMemoryOptions) {
    this.keying = keyingOf(options.itemKey, options.comparison);
  }

  /**
   * Notes that a page gives these items. Where items are compared, it sets `changed` on each, and resolves to a hash of
   * them all. It doesn't wait for the commits: the state commits in order, and the page is marked done later.
   */
  async keep(source: ItemSource, items: Item[]): Promise<string | undefined> {
    if (this.keying === undefined) return undefined;
    const comparesItems = this.options.comparison.mode === "items";
    if (comparesItems) this.#baseline ??= this.#readBaseline();
    const baseline = await this.#baseline;
    const hashes: string[] = [];
    for (const [position, item] of items.entries()) {
      const identity = this.#identityOf(item, source, position);
      if (!identity) continue;
      const snapshot = this.#snapshotOf(source, identity);
      if (baseline) {
        Object.assign(snapshot, this.#compare(item, source, baseline.get(itemIdOf(identity.key)) ?? []));
        item.changed = snapshot.change !== undefined;
        hashes.push(snapshot.hash!);
      }
      writeSnapshot(this.store.state, this.store.name, identity.key, snapshot).catch(this.options.onError);
    }
    return comparesItems ? contentHash(hashes.sort().join()) : undefined;
  }

  /** An item that has no key is known by its page and its place there, if items are compared, and else not at all. */
  #identityOf(item: Item, { pageKey }: ItemSource, position: number): { key: string; keyFields: Item } | undefined {
    const { itemKey, comparison } = this.options;
    const ownKey = itemKey && keyOf(item, itemKey);
    if (ownKey && ownKey.length <= LONGEST_KEY) return { key: ownKey, keyFields: keyFieldsOf(item, itemKey) };
    if (!ownKey && comparison.mode !== "items") return undefined;
    const key = ownKey || `${pageKey}#${position}`;
    return { key, keyFields: { _key: key.slice(0, LONGEST_KEY) } };
  }

  #snapshotOf({ host, url, pageKey }: ItemSource, { keyFields }: { keyFields: Item }): Snapshot {
    const { pass } = this.store.host(host).record;
    return { keyFields, keying: this.keying!, host, url, pageKey: pageKey === url ? undefined : pageKey, pass };
  }

  /** Stores the item, and says how it differs from what any page gave under its key. */
  #compare(
    item: Item,
    source: ItemSource,
    old: OldVersion[],
  ): Pick<Snapshot, "hash" | "content" | "change" | "contentBefore"> {
    const { comparison, realCrawl, onError } = this.options;
    const { host, pageKey, retainedUntil, fallback } = source;
    const held = contentOf(item, "item");
    const text = JSON.stringify(held);
    const version = { hash: comparison.itemHash(held), content: contentHash(text) };
    if (!realCrawl) {
      writeContent(this.store.state, this.store.name, { host, id: version.content }, { text, retainedUntil }).catch(
        onError,
      );
    }

    if (old.some(({ hash, content }) => hash === version.hash || content === version.content)) return version;
    const contentBefore = (old.find((other) => other.pageKey === pageKey) ?? old[0])?.content;
    if (fallback) return fallback.hasChanged ? { ...version, change: "changed", contentBefore } : version;
    return { ...version, change: old.length > 0 ? "changed" : "added", contentBefore };
  }

  async #readBaseline(): Promise<Map<string, OldVersion[]>> {
    const store = this.options.realCrawl ?? this.store;
    const baseline = new Map<string, OldVersion[]>();
    for await (const snapshots of listSnapshotsByItem(store.state, store.name)) {
      const confirmed = snapshots.filter(({ host, pass, keying, change }) => {
        return keying === this.keying && change !== "gone" && pass <= (store.host(host).record.goodPass ?? 0);
      });
      const versions = confirmed.map(({ hash, content, pageKey, url }) => ({ hash, content, pageKey: pageKey ?? url }));
      if (versions.length > 0) baseline.set(itemIdOfSnapshot(snapshots[0]), versions);
    }
    return baseline;
  }
}
