/**
 * Where a crawl's beliefs are stored. Each host has a ledger, at `["ledger", name, host]`, which names the stored texts
 * that hold its pages' beliefs. Those name the beliefs of their items, and their payloads. No text is ever edited, so
 * the one commit that replaces a ledger takes the host from all that was believed to all that is believed now.
 */
import type { State, StateKey } from "../../mod.ts";
import { shortHash } from "../../common/short_hash.ts";
import type { ItemBelief, PageBelief } from "./belief.ts";
import type { Doubt } from "../stats.ts";
import { PageBeliefs } from "./page_beliefs.ts";
import { RequestBodies } from "./request_bodies.ts";
import type { RowCounts } from "./row_counts.ts";
import { type StoredText, TextShelf } from "./stored_text.ts";

export interface Ledger {
  /** The crawl's pass that was last compared, and when that was. */
  pass: number;
  comparedAt: number;
  /** The ids of the texts that hold the pages' beliefs, in the order of the pages' keys. */
  parts: string[];
  doubt?: Doubt;
  counts?: RowCounts;
  /** How many requests the last good pass made by following links. */
  linkedRequests: number;
  /** Whether any pass over the host has come to its end, and has had a page. */
  hasBeenWhole?: true;
  /** Whether a page of another host leads to one of its pages, or the other way round. */
  hasForeignLinks?: true;
  /** Whether any of its payloads must be deleted at some time. */
  hasExpiry?: true;
  /** Whether it was made from an older format, which kept most values only in a table. */
  lacksValues?: true;
}

const ID_LENGTH = 12;
const PAGES_PER_PART = 500;
/** So many ids fit in a ledger. */
const MOST_PARTS = 2000;
const MOST_PAGES_CACHED = 100_000;

export function idOfText(text: string): string {
  return shortHash(text, ID_LENGTH);
}

export function ledgerPrefix(name: string): StateKey {
  return ["ledger", name];
}

export function ledgerKey(name: string, host: string): StateKey {
  return ["ledger", name, host];
}

/** The beliefs of one crawl. */
export class History {
  /** By host, as last read or written. */
  readonly ledgers = new Map<string, Ledger>();
  readonly payloads: TextShelf;
  readonly beliefs: TextShelf;
  readonly bodies: RequestBodies;
  /** Tells which hosts' pages may be dropped from memory. */
  isIdle = (_host: string): boolean => true;
  readonly #pages = new Map<string, { parts: string[]; loaded: Promise<PageBeliefs> }>();
  #pagesLoaded = 0;

  /** `base` is for a run that doesn't ask the site: the real crawl's history, which is read and never written. */
  private constructor(readonly state: State, readonly name: string, readonly base?: History) {
    this.payloads = new TextShelf(state, "payload", name);
    this.beliefs = new TextShelf(state, "belief", name);
    this.bodies = new RequestBodies(state, name, base?.bodies);
  }

  static async open(state: State, name: string, base?: History): Promise<History> {
    const history = new History(state, name, base);
    for (const [host, ledger] of base?.ledgers ?? []) history.ledgers.set(host, ledger);
    await history.readLedgers();
    return history;
  }

  /** Call it again when another worker may have compared. */
  async readLedgers(): Promise<void> {
    for await (const { key, value } of this.state.list<Ledger>(ledgerPrefix(this.name))) {
      this.ledgers.set(key[2] as string, value);
    }
  }

  /** By key, and in the order of the keys. */
  pagesOf(host: string): Promise<PageBeliefs> {
    const parts = this.ledgers.get(host)?.parts ?? [];
    const cached = this.#pages.get(host);
    if (cached && (cached.parts === parts || cached.parts.join() === parts.join())) return cached.loaded;
    return this.#cache(host, parts, this.#readPages(host, parts));
  }

  async *allPages(): AsyncGenerator<PageBelief> {
    for (const host of this.ledgers.keys()) yield* (await this.pagesOf(host)).values();
  }

  async pageOf(host: string, key: string): Promise<PageBelief | undefined> {
    if (!this.ledgers.has(host)) return undefined;
    const pages = await this.pagesOf(host);
    return pages.get(key);
  }

  async itemsOf(host: string, page: PageBelief | undefined): Promise<ItemBelief[]> {
    return page?.items === undefined ? [] : JSON.parse(await this.readBelief(host, page.items) ?? "[]");
  }

  async readBelief(host: string, id: string): Promise<string | undefined> {
    const stored = await this.beliefs.read(host, id);
    return stored?.text ?? await this.base?.readBelief(host, id);
  }

  async readPayload(host: string, id: string | undefined): Promise<StoredText | undefined> {
    if (id === undefined) return undefined;
    return await this.payloads.read(host, id) ?? await this.base?.readPayload(host, id);
  }

  /** Stores a page's items unless they are what `oldId` names. `written` resolves once they are durable. */
  storeItems(host: string, items: ItemBelief[], oldId?: string): { id?: string; written?: Promise<void> } {
    if (items.length === 0) return {};
    const text = JSON.stringify(items);
    const id = idOfText(text);
    return { id, written: id === oldId ? undefined : this.beliefs.write(host, id, text) };
  }

  /** Stores a host's pages, and resolves to the `parts` for its next ledger. */
  async storePages(host: string, pages: PageBeliefs): Promise<string[]> {
    pages.sortByKey();
    const size = Math.max(PAGES_PER_PART, Math.ceil(pages.size / MOST_PARTS));
    const parts: string[] = [];
    const inOrder = pages.values();
    for (let start = 0; start < pages.size; start += size) {
      // `take` would close the iterator.
      const part = Array.from({ length: Math.min(size, pages.size - start) }, () => inOrder.next().value);
      const text = JSON.stringify(part);
      const id = idOfText(text);
      await this.beliefs.write(host, id, text);
      parts.push(id);
    }
    this.#cache(host, parts, Promise.resolve(pages));
    return parts;
  }

  /** Deletes the texts of these hosts that no belief names, and the payloads that are past their retention. */
  async sweep(hosts: string[]): Promise<void> {
    const used = new Map<string, Set<string | undefined>>();
    for (const host of hosts) used.set(host, await this.#idsInUse(host));
    const now = Date.now();
    for (const shelf of [this.payloads, this.beliefs]) {
      await shelf.sweep((host, id, { at, until = Infinity }) => {
        // What was stored after the comparison is for a visit that is still to be compared.
        if (!used.has(host) || at > this.ledgers.get(host)!.comparedAt) return false;
        return until <= now || !used.get(host)!.has(id);
      });
    }
  }

  async #idsInUse(host: string): Promise<Set<string | undefined>> {
    const ids = new Set<string | undefined>(this.ledgers.get(host)!.parts);
    const pages = await this.pagesOf(host);
    for (const { reading, removal, items, alsoUses = [] } of pages.values()) {
      for (const id of [reading?.digests, reading?.payload, reading?.compared, removal?.payload, items]) ids.add(id);
      for (const id of alsoUses) ids.add(id);
    }
    return ids;
  }

  async #readPages(host: string, parts: string[]): Promise<PageBeliefs> {
    const pages = new PageBeliefs();
    for (const id of parts) {
      const text = await this.readBelief(host, id);
      if (text === undefined) throw new Error(`Another job has changed the crawl ${this.name}. Run this again`);
      for (const page of JSON.parse(text) as PageBelief[]) pages.add(page);
    }
    return pages;
  }

  #cache(host: string, parts: string[], loaded: Promise<PageBeliefs>): Promise<PageBeliefs> {
    const entry = { parts, loaded };
    this.#pages.set(host, entry);
    entry.loaded = loaded.then((pages) => {
      this.#trim(host, pages.size);
      return pages;
    });
    return entry.loaded;
  }

  #trim(justLoaded: string, count: number): void {
    this.#pagesLoaded += count;
    if (this.#pagesLoaded <= MOST_PAGES_CACHED) return;
    this.#pagesLoaded = 0;
    for (const host of this.#pages.keys()) {
      if (host !== justLoaded && this.isIdle(host)) this.#pages.delete(host);
    }
  }
}
