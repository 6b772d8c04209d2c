/** The fields that say where and when an item was found. */
import type { Purpose } from "../../mod.ts";
import { PURPOSES } from "./opt_outs.ts";
import type { Item, Row } from "./page.ts";

/** The fields that an item takes from its page's row. */
export const PROVENANCE_FIELDS = ["source_url", "domain", "fetched_at", "http_status", "content_hash", "changed"];

/** The fields of a row that say how the page was reached, and that come late in a CSV. */
export const LATE_ROW_FIELDS = ["requested_url", "linked_from", "opt_out", "data"];

/** The fields that say how a row was got, and not what it holds. A page's status and hash are what its row holds. */
const ROW_METADATA = new Set([
  ...["source_url", "domain", "fetched_at", "changed", "outcome", "depth", "policy_version", "use_case"],
  ...LATE_ROW_FIELDS,
]);

/** The outcomes that one unchanged page may have from pass to pass. */
const OUTCOMES_OF_A_PAGE: unknown[] = ["fetched", "revalidated", "cached", "stale"] satisfies Row["outcome"][];

function isListOfPurposes(value: unknown): boolean {
  return Array.isArray(value) && value.length > 0 && value.every((member: Purpose) => PURPOSES.includes(member));
}

/**
 * Whether a field says how an item was got. Some of these names are on an item only now and then, so the user may have
 * a field of that name, such as the `outcome` of a court case. A change in such a field must not be missed.
 */
function isItemMetadata(name: string, item: Item): boolean {
  switch (name) {
    case "outcome":
      // A spider may copy its page's row into the item.
      return OUTCOMES_OF_A_PAGE.includes(item.outcome);
    case "policy_version":
    case "use_case":
      // A policy always adds both.
      return "policy_version" in item && "use_case" in item;
    case "stale":
    case "stale_reason":
      return item.stale === true;
    case "opt_out":
      return isListOfPurposes(item.opt_out);
    default:
      return name === "spider_version" || PROVENANCE_FIELDS.includes(name);
  }
}

/** What a row or an item holds. Only a change in this is a new version of it. */
export function contentOf(item: Item, kind: "item" | "row"): Item {
  const isMetadata = (name: string): boolean => kind === "row" ? ROW_METADATA.has(name) : isItemMetadata(name, item);
  return Object.fromEntries(Object.entries(item).filter(([name]) => !isMetadata(name)));
}

/** The provenance of a spider's items from one page. `extra` has the user's own fields. */
export function provenanceOf(row: Row, extra: Item | undefined, spiderVersion: string | undefined): Item {
  const fromRow = Object.fromEntries(PROVENANCE_FIELDS.map((name) => [name, row[name]]));
  const provenance: Item = { ...fromRow, ...extra, spider_version: spiderVersion };
  if (row.outcome === "stale") Object.assign(provenance, { stale: true, stale_reason: row.reason });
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
