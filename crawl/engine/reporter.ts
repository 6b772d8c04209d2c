/** Makes the pages that the crawl gives out after a comparison: all of `changedOnly`, and the rows of 404s that waited. */
import { CrawledPage, type PageSettings } from "../extract/crawled_page.ts";
import type { ItemExtractor } from "../extract/item_extractor.ts";
import type { Item, Row } from "../extract/page.ts";
import { keyFieldsOf } from "../extract/pipeline.ts";
import { isLive, type ItemBelief, type PageBelief } from "../history/belief.ts";
import type { History } from "../history/history.ts";
import { isChangedPage, RowReader, type Showing, type ShownRow, stampFields, withMarks } from "../history/rows.ts";
import { unpackResponse } from "./kept_response.ts";

/** Options of {@linkcode Reporter}. */
export interface ReporterOptions {
  settings: PageSettings;
  showing: Showing;
  changedOnly: boolean;
}

export class Reporter {
  constructor(readonly history: History, readonly extractor: ItemExtractor, readonly options: ReporterOptions) {}

  hasReportOf({ report }: PageBelief): boolean {
    return this.options.changedOnly ? report !== undefined : report?.rowWaits === true;
  }

  /** In the order in which they were read, with those that have gone last. */
  async pagesWithReports(host: string): Promise<PageBelief[]> {
    const pages = (await this.history.pagesOf(host)).values().filter(({ report }) => report).toArray();
    const timeOf = (page: PageBelief): number => isLive(page) ? page.visitedAt ?? 0 : Number.MAX_SAFE_INTEGER;
    return pages.sort((first, second) => timeOf(first) - timeOf(second));
  }

  /** The page with its rows, and then one more for each of its items that has gone. */
  async pagesFor(host: string, belief: PageBelief): Promise<CrawledPage[]> {
    const reader = new RowReader(this.history, host, this.options.showing);
    const { comparedAt } = this.history.ledgers.get(host)!;
    const rows = this.options.changedOnly ? await reader.rowsOf(belief) : [];
    const due = rows.filter((row) => row.belief.reportedAt === comparedAt);
    const page = await this.#pageOf(host, belief, reader, rows);
    // A removal that waits for the next pass is no change yet.
    const isDue = !this.options.changedOnly || belief.reportedAt === comparedAt;
    if (!this.extractor.spider) {
      page.items = await this.#ownRows(page, belief, due);
      return isDue ? [page] : [];
    }

    const live = due.filter((row) => !row.isGone && row.values);
    page.items = live.map((row) => withMarks(row.values!, row, "item"));
    const gone = due.filter(({ isGone }) => isGone);
    const named = gone.filter((row) => this.#hasOwnReport(row.belief as ItemBelief));
    const hasLostAll = gone.length > named.length && !belief.hasLiveItems;
    const itemsArePartsOfPage = this.extractor.spider.key === undefined && this.options.showing.compare !== "items";
    const isGonePageOfNoKeys = page.row.gone && this.options.changedOnly && itemsArePartsOfPage;
    if (hasLostAll || isGonePageOfNoKeys) page.items.push({ ...this.extractor.provenanceOf(page), gone: true });
    const reports = named.map((row) => this.#goneItemPage(belief, row));
    return isDue || page.items.length > 0 ? [page, ...reports] : reports;
  }

  /** Unless items are compared, those without a key are a part of their page, and have no life of their own. */
  #hasOwnReport({ keyedBy }: Pick<ItemBelief, "keyedBy">): boolean {
    return keyedBy === undefined || keyedBy === "place" && this.options.showing.compare === "items";
  }

  async #ownRows(page: CrawledPage, belief: PageBelief, [row]: ShownRow[]): Promise<Item[]> {
    if (belief.removal && (!isLive(belief) || belief.report!.rowWaits)) {
      const values = await new RowReader(this.history, page.row.domain, this.options.showing).removalRow(belief);
      if (values) return [isLive(belief) ? values : { ...values, gone: true }];
    }
    if (!isLive(belief)) return await this.extractor.rowItems(page, {});
    return row?.values ? [withMarks(row.values, row, "row")] : [];
  }

  async #pageOf(host: string, belief: PageBelief, reader: RowReader, [ownRow]: ShownRow[]): Promise<CrawledPage> {
    const { key, url = key, route, reading, removal, report } = belief;
    const changed = isChangedPage(belief, this.options.showing);
    const facts = { ...this.options.settings, url, depth: route.depth ?? 0, data: route.request?.data, changed };
    const isGone = !isLive(belief);
    if (removal && (isGone || report!.rowWaits)) {
      const row = {
        ...await reader.removalRow(belief),
        ...stampFields(removal, true, "row"),
        gone: isGone || undefined,
      };
      return new CrawledPage(undefined, { ...facts, changed: true, row: row as Partial<Row> });
    }
    if (isGone) return new CrawledPage(undefined, { ...this.options.settings, url, depth: 0 });

    const response = belief.staleReason ? undefined : await this.history.readPayload(host, report!.response);
    if (response) {
      const kept = unpackResponse(response.text);
      return new CrawledPage(kept.result, { ...facts, ...kept.facts });
    }
    const values = this.extractor.spider ? reading && stampFields(reading, changed, "row") : ownRow?.values;
    const outcome = belief.staleReason || !reading ? "stale" : reading.outcome;
    return new CrawledPage(undefined, { ...facts, row: { ...values, outcome } });
  }

  #goneItemPage({ key, url = key }: PageBelief, row: ShownRow): CrawledPage {
    const page = new CrawledPage(undefined, { ...this.options.settings, url, depth: 0, row: { outcome: "item-gone" } });
    page.items = [{ ...this.#keyFields(row), ...this.extractor.provenanceOf(page), gone: true }];
    return page;
  }

  #keyFields({ key, belief, values }: ShownRow): Item {
    const itemKey = this.extractor.spider!.key;
    if (itemKey === undefined || typeof itemKey === "function" || (belief as ItemBelief).keyedBy) return { _key: key };
    if (values) return keyFieldsOf(values, itemKey);
    // The values were not kept, so the key's text is all that is left of them.
    const names = [itemKey].flat();
    const parts = names.length > 1 && key.startsWith("[") ? JSON.parse(key) : [key];
    return Object.fromEntries(names.map((name, i) => [name, parts[i]]));
  }
}
