/** Rows as they are stored in a payload, and as the user is shown them: the believed values, with their marks. */
import type { Item, Row } from "../extract/page.ts";
import { shortHash } from "../../common/short_hash.ts";
import { isLive, type ItemBelief, type PageBelief, recentNews } from "./belief.ts";
import type { CompareMode } from "./changed.ts";
import type { History } from "./history.ts";
import type { StaleReason } from "../skip.ts";
import type { Stamp } from "./visit.ts";

/** `item` is for a crawl with a spider. */
export type RowKind = "item" | "row";

/** What the comparison says about a row. */
export interface RowMarks {
  isGone: boolean;
  staleReason?: StaleReason;
  /** For a page's row. */
  message?: string;
  isUnlisted: boolean;
  suspect?: string[];
}

export interface ShownRow extends RowMarks {
  key: string;
  belief: PageBelief | ItemBelief;
  /** Absent if they were not stored, or have been deleted for their retention. */
  values?: Item;
}

/** What showing a row depends on. */
export interface Showing {
  kind: RowKind;
  compare: CompareMode;
  changesSince: number;
}

/** The fields of a row that come from its stamp. */
export function stampFields({ fetchedAt, status, hash, outcome }: Stamp, changed: boolean, kind: RowKind): Item {
  const fields = {
    fetched_at: new Date(fetchedAt).toISOString(),
    http_status: status ?? null,
    content_hash: hash ?? null,
    changed,
  };
  return kind === "row" ? { ...fields, outcome } : fields;
}

const STAMP_NAMES = {
  item: ["fetched_at", "http_status", "content_hash", "changed"],
  row: ["fetched_at", "http_status", "content_hash", "changed", "outcome"],
};

/** The text of a payload. The stamp's fields keep their place, but not their values, so a quiet night gives the same text. */
export function packRows(items: Item[], row: Pick<Row, "outcome"> & Item, kind: RowKind): string {
  return JSON.stringify(items.map((item) => {
    const packed = { ...item };
    for (const name of STAMP_NAMES[kind]) {
      // A pipeline may have given a page's row a value of its own there.
      if (kind === "item" || item[name] === row[name]) packed[name] = null;
    }
    if (kind === "item" && row.outcome === "stale") {
      Object.assign(packed, { stale: undefined, stale_reason: undefined });
    }
    return packed;
  }));
}

function withStamp(packed: Item, fields: Item): Item {
  const item = { ...packed };
  for (const name in fields) {
    if (item[name] === null) item[name] = fields[name];
  }
  return item;
}

function marksOf(belief: PageBelief | ItemBelief): RowMarks {
  const { staleReason, unlistedSince, message, suspect } = belief as PageBelief & ItemBelief;
  const isGone = !isLive(belief);
  return {
    isGone,
    staleReason,
    message,
    isUnlisted: unlistedSince !== undefined,
    suspect: isGone ? undefined : suspect,
  };
}

export function hasMarks({ isGone, staleReason, isUnlisted, suspect }: RowMarks): boolean {
  return isGone || isUnlisted || staleReason !== undefined || suspect !== undefined;
}

/** The `shownAs` of a page whose rows are just those of its payload, as they are in a first pass. */
export function plainlyShownAs(payload: string | undefined, { status, hash }: Stamp, kind: RowKind): string {
  // A page's row holds its status and its hash, so a table gets a new version when those change.
  return kind === "item" ? `${payload}` : `${payload} ${status} ${hash?.slice(-12)}`;
}

export function shownAs(page: PageBelief, items: ItemBelief[], kind: RowKind): string | undefined {
  if (page.kind === "withheld") return "withheld";
  if (kind === "row") {
    const reading = page.removal && !isLive(page) ? page.removal : page.reading;
    if (!reading) return undefined;
    const plain = plainlyShownAs(reading.payload, reading, kind);
    return hasMarks(marksOf(page)) ? shortHash(JSON.stringify([plain, marksOf(page)])) : plain;
  }
  if (items.length === 0) return undefined;
  const { reading } = page;
  const isPlain = (item: ItemBelief): boolean => item.payload === reading?.payload && !hasMarks(marksOf(item));
  if (reading?.payload && items.length === reading.items && items.every(isPlain)) {
    return plainlyShownAs(reading.payload, reading, kind);
  }
  return shortHash(JSON.stringify(items.map((item) => [item.key, item.payload, item.fields, marksOf(item)])));
}

export function isChangedPage({ changedIn = 0 }: PageBelief, { changesSince }: Showing): boolean {
  return changedIn >= changesSince;
}

/** Reads the rows of one host's pages. */
export class RowReader {
  constructor(readonly history: History, readonly host: string, readonly showing: Showing) {}

  /** A page's own row, or its items. A page whose row the pipeline has dropped has none. */
  async rowsOf(page: PageBelief): Promise<ShownRow[]> {
    if (this.showing.kind === "row") return await this.#ownRow(page);
    const items = await this.history.itemsOf(this.host, page);
    const payloads = new Map<string | undefined, Item[] | undefined>();
    for (const { payload } of items) {
      if (!payloads.has(payload)) payloads.set(payload, await this.unpack(payload));
    }
    return items.map((belief) => {
      const packed = payloads.get(belief.payload)?.[belief.index!];
      const stamp = belief.stamp ?? page.reading;
      const values = packed && stamp && withStamp(packed, stampFields(stamp, this.#isChanged(belief, page), "item"));
      return { key: belief.key, belief, values, ...marksOf(belief) };
    });
  }

  /** The row that a 404 or 410 made. */
  async removalRow(page: PageBelief): Promise<Item | undefined> {
    const [packed] = await this.unpack(page.removal?.payload) ?? [];
    const isNews = page.waitsSince !== undefined || recentNews(page, this.showing.changesSince) !== undefined;
    return packed && withStamp(packed, stampFields(page.removal!, isNews, "row"));
  }

  async unpack(payload: string | undefined): Promise<Item[] | undefined> {
    const stored = await this.history.readPayload(this.host, payload);
    return stored && JSON.parse(stored.text);
  }

  async #ownRow(page: PageBelief): Promise<ShownRow[]> {
    if (page.kind !== "page" && page.kind !== "error") return [];
    const shown = { key: page.key, belief: page, ...marksOf(page) };
    if (shown.isGone) return [{ ...shown, values: await this.removalRow(page) }];
    const rows = await this.unpack(page.reading?.payload);
    if (!rows) return [shown];
    const fields = stampFields(page.reading!, isChangedPage(page, this.showing), "row");
    return rows.map((packed) => ({ ...shown, values: withStamp(packed, fields) }));
  }

  #isChanged(item: ItemBelief, page: PageBelief): boolean {
    const change = recentNews(item, this.showing.changesSince)?.change;
    if (change === "added" || change === "changed") return true;
    return this.showing.compare !== "items" && !item.staleReason && isChangedPage(page, this.showing);
  }
}

/** Adds our field to a row. A field of the user's own with that name is kept as `item_NAME`. */
export function setMark(row: Item, name: string, value: unknown): void {
  if (row[name] !== undefined) row[`item_${name}`] = row[name];
  row[name] = value;
}

/** A copy of a row's values with its marks, for a stream of rows. */
export function withMarks(values: Item, { staleReason, message, isUnlisted, suspect }: RowMarks, kind: RowKind): Item {
  const row = { ...values };
  if (staleReason && kind === "row") Object.assign(row, { outcome: "stale", reason: staleReason, message });
  if (staleReason && kind === "item") {
    setMark(row, "stale", true);
    setMark(row, "stale_reason", staleReason);
  }
  if (isUnlisted) setMark(row, "unlisted", true);
  if (suspect) setMark(row, "suspect", suspect);
  return row;
}
