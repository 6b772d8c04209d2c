/** What a crawl's last pass added, changed and lost. */
import type { Item } from "../extract/page.ts";
import { contentOf } from "../extract/provenance.ts";
import { type ItemBelief, type News, type PageBelief, recentNews, type ValuesRef } from "./belief.ts";
import type { CompareMode } from "./changed.ts";
import { diffOfTexts } from "./compared_text.ts";
import type { History } from "./history.ts";

/** One page or item that differs from what was believed before the pass. */
export interface Change {
  /** The item's key where items are compared, and else the page's URL. */
  key: string;
  /** Its host, with the port if it has one. */
  domain: string;
  /** What became of it. `unlisted`: nothing leads to it any more. It is gone if that stays so for a week. */
  change: "added" | "changed" | "unlisted" | "gone";
  /** For an item: all its fields, before and after. `null` on the side where there is no such item. */
  before?: Item | null;
  /** See `before`. */
  after?: Item | null;
  /** For an item: the page that gives it, or last gave it. */
  url?: string;
  /** Where text is compared: a unified diff. */
  diff?: string;
  /** Set if something can't be shown, because it was never stored or is past its retention. */
  notKept?: true;
}

/** Describes the changes of one host. */
class ChangeReader {
  /** The payloads that were read for the page at hand. */
  readonly #items = new Map<string | undefined, Item[] | undefined>();

  constructor(readonly history: History, readonly domain: string, readonly since: number) {}

  async *ofPage(page: PageBelief, compare: CompareMode): AsyncGenerator<Change> {
    const news = recentNews(page, this.since);
    const about = { key: page.url ?? page.key, domain: this.domain };
    if (news?.change) yield { ...about, change: news.change, ...compare === "text" && await this.#diffOf(page, news) };
    if (news?.unlisted && page.unlistedSince !== undefined) yield { ...about, change: "unlisted" };
  }

  async *ofItems(page: PageBelief): AsyncGenerator<Change> {
    for (const item of await this.history.itemsOf(this.domain, page)) {
      const news = recentNews(item, this.since);
      if (news?.change) yield await this.#describe(item, page, news.change, news.before);
      if (news?.unlisted && item.unlistedSince !== undefined) yield await this.#describe(item, page, "unlisted", item);
    }
    this.#items.clear();
  }

  async #diffOf({ key, url = key, reading }: PageBelief, news: News): Promise<Pick<Change, "diff" | "notKept">> {
    const beforeId = news.before?.payload;
    const afterId = news.change === "gone" ? undefined : reading?.compared;
    // A file that is no text is compared by its bytes.
    if (beforeId === undefined && afterId === undefined) return {};
    const before = news.change === "added" ? "" : await this.#read(beforeId);
    const after = news.change === "gone" ? "" : await this.#read(afterId);
    return before === undefined || after === undefined ? { notKept: true } : { diff: diffOfTexts(before, after, url) };
  }

  async #describe(item: ItemBelief, page: PageBelief, change: Change["change"], old: ValuesRef = {}): Promise<Change> {
    const before = change === "added" ? null : await this.#valuesOf(old);
    const after = change === "gone" ? null : await this.#valuesOf(item);
    const url = page.url ?? page.key;
    const described = { key: item.key, domain: this.domain, change, before: before ?? null, after: after ?? null, url };
    return before === undefined || after === undefined ? { ...described, notKept: true } : described;
  }

  async #valuesOf({ payload, index }: ValuesRef): Promise<Item | undefined> {
    if (!this.#items.has(payload)) {
      const text = await this.#read(payload);
      this.#items.set(payload, text === undefined ? undefined : JSON.parse(text));
    }
    const item = this.#items.get(payload)?.[index!];
    return item && contentOf(item, "item");
  }

  async #read(id: string | undefined): Promise<string | undefined> {
    const { text, until = Infinity } = await this.history.readPayload(this.domain, id) ?? {};
    return until > Date.now() ? text : undefined;
  }
}

/** `since` is the first pass whose changes are wanted. */
export async function* changesIn(history: History, compare: CompareMode, since: number): AsyncGenerator<Change> {
  for (const [host, ledger] of history.ledgers) {
    if (ledger.pass < since) continue;
    const reader = new ChangeReader(history, host, since);
    for (const page of (await history.pagesOf(host)).values()) {
      yield* compare === "items" ? reader.ofItems(page) : reader.ofPage(page, compare);
    }
  }
}
