/** The fields that say where and when an item was found. */
import type { Item, Row } from "./page.ts";

/** The fields that an item takes from its page's row. */
export const PROVENANCE_FIELDS = ["source_url", "domain", "fetched_at", "http_status", "content_hash", "changed"];

/** The provenance of a spider's items from one page. `extra` has the user's own fields. */
export function provenanceOf(row: Row, extra: Item | undefined, spiderVersion: string | undefined): Item {
  const fromRow = Object.fromEntries(PROVENANCE_FIELDS.map((name) => [name, row[name]]));
  return { ...fromRow, ...extra, spider_version: spiderVersion };
}

/** A copy of the item with its provenance. A field of the item that this would overwrite is kept as `item_NAME`. */
export function withProvenance(item: Item, provenance: Item): Item {
  const fields = Object.entries(item).map(([name, value]) => {
    const clashes = Object.hasOwn(provenance, name) && value !== provenance[name];
    return [clashes ? `item_${name}` : name, value];
  });
  return { ...Object.fromEntries(fields), ...provenance };
}
