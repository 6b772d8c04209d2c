/** The fields that say where and when an item was found. */
import type { Item, Row } from "./page.ts";

/** The fields that an item takes from its page's row. */
export const PROVENANCE_FIELDS = ["source_url", "domain", "fetched_at", "http_status", "content_hash", "changed"];

/** The fields of a row that say how the page was reached, and that come last in a CSV. */
export const LATE_ROW_FIELDS = ["requested_url", "linked_from", "opt_out", "data"];

/** The fields that say how a row or an item was got, and not what it holds. */
const CIRCUMSTANCES = {
  item: new Set([...PROVENANCE_FIELDS, "outcome", "policy_version", "use_case", "spider_version", "stale", "opt_out"]),
  // A page's status and hash are what its row holds.
  row: new Set([
    ...["source_url", "domain", "fetched_at", "changed", "outcome", "depth", "policy_version", "use_case"],
    ...LATE_ROW_FIELDS,
  ]),
};

/** What a row or an item holds. Only a change in this is a new version of it. */
export function contentOf(item: Item, kind: "item" | "row"): Item {
  return Object.fromEntries(Object.entries(item).filter(([name]) => !CIRCUMSTANCES[kind].has(name)));
}

/** The provenance of a spider's items from one page. `extra` has the user's own fields. */
export function provenanceOf(row: Row, extra: Item | undefined, spiderVersion: string | undefined): Item {
  const fromRow = Object.fromEntries(PROVENANCE_FIELDS.map((name) => [name, row[name]]));
  const provenance: Item = { ...fromRow, ...extra, spider_version: spiderVersion };
  if (row.outcome === "stale") provenance.stale = true;
  if (row.opt_out) provenance.opt_out = row.opt_out;
  return provenance;
}

/** A copy of the item with its provenance. A field of the item that this would overwrite is kept as `item_NAME`. */
export function withProvenance(item: Item, provenance: Item): Item {
  const fields = Object.entries(item).map(([name, value]) => {
    const clashes = Object.hasOwn(provenance, name) && value !== provenance[name];
    return [clashes ? `item_${name}` : name, value];
  });
  return { ...Object.fromEntries(fields), ...provenance };
}
