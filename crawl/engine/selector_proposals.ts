/** When a host is in doubt, looks for the last values of its broken fields in the pages that this pass has stored. */
import { proposeSelector, type Sample } from "../../html/facts/propose_selector.ts";
import type { Document } from "../../html/mod.ts";
import type { FieldOptions } from "../extract/fields.ts";
import { isFilled, type Item } from "../extract/page.ts";
import { isLive, type ItemBelief, type PageBelief } from "../history/belief.ts";
import type { History } from "../history/history.ts";
import { RowReader } from "../history/rows.ts";
import { MOST_PAGES_CHECKED, type SelectorProposal } from "../stats.ts";

/** What the search reads from. */
export interface ProposalSources {
  history: History;
  /** The tree of a page's stored copy, if there is one. It sends nothing. */
  storedTree(page: PageBelief): Promise<Document | undefined>;
}

/** A page as it is now, with the last values of the items that it no longer gives as it did. */
interface TroubledPage {
  document: Document;
  items: Item[];
}

/** Pages that may not be stored have no copy to look at. */
const MOST_PAGES_LOOKED_FOR = 200;

/** A broken selector empties a field. If that is the key or the only field, the item itself is lost. */
function mayBeBroken(item: ItemBelief): boolean {
  return isLive(item) && item.troubledSince !== undefined;
}

/** A suspect value that was not held back has replaced the last good one, which is then known only as news. */
async function lastValuesOf(item: ItemBelief, reader: RowReader): Promise<Item | undefined> {
  const { payload, index } = item.staleReason ? item : item.news?.before ?? {};
  return (await reader.unpack(payload))?.[index!];
}

async function troubledPages(host: string, { history, storedTree }: ProposalSources): Promise<TroubledPage[]> {
  const reader = new RowReader(history, host, { kind: "item", compare: "items", changesSince: Infinity });
  const marked = (await history.pagesOf(host)).values().filter(({ hasMarkedItems }) => hasMarkedItems);
  const pages: TroubledPage[] = [];
  for (const page of marked.take(MOST_PAGES_LOOKED_FOR)) {
    const beliefs = (await history.itemsOf(host, page)).filter(mayBeBroken);
    const items = await Promise.all(beliefs.map((item) => lastValuesOf(item, reader)));
    const known = items.filter((item) => item !== undefined);
    const document = known.length > 0 ? await storedTree(page) : undefined;
    if (document) pages.push({ document, items: known });
    if (pages.length === MOST_PAGES_CHECKED) break;
  }
  return pages;
}

/** The last values that the field's own selector no longer finds. */
function lostValues({ document, items }: TroubledPage, field: string, { fields, each }: FieldOptions): Sample[] {
  const containers = each === undefined ? [document] : document.querySelectorAll(each);
  const found = new Set<unknown>(containers.map((container) => container.get(fields![field])));
  const values = items.map((item) => item[field] as string | number);
  return values.filter((value) => isFilled(value) && !found.has(value)).map((value) => ({ document, value }));
}

/** A selector for each field that has one which finds the last value on at least half of the pages that have lost it. */
export async function proposalsFor(
  host: string,
  options: FieldOptions,
  sources: ProposalSources,
): Promise<SelectorProposal[]> {
  const pages = await troubledPages(host, sources);
  return Object.keys(options.fields!).flatMap((field) => {
    const samples = pages.flatMap((page) => lostValues(page, field, options));
    const checked = new Set(samples.map(({ document }) => document)).size;
    const proposal = proposeSelector(samples, options);
    if (!proposal || proposal.pages < checked / 2) return [];
    return [{ field, selector: proposal.selector, pages: proposal.pages, checked }];
  });
}
