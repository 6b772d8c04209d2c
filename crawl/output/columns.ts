/**
 * The columns of a crawl's CSV files. Programs read columns by position, so each keeps its place from night to night,
 * whichever fields tonight's rows happen to have. They are stored at `["columns", name, hash of what makes the rows]`.
 */
import type { StateKey } from "../../mod.ts";
import { LATE_ROW_FIELDS, PROVENANCE_FIELDS } from "../extract/provenance.ts";
import type { PassRef } from "../frontier/records/crawl.ts";
import { shortHash } from "../../common/short_hash.ts";

/** What is known of the rows' fields without looking at any row. */
export interface KnownFields {
  spiderVersion?: string;
  /** The spider's own, even those that are `undefined` on every page. */
  fields: string[];
  /** Those that the user's options add. */
  provenance: string[];
  content: string[];
}

const ROW_FIELDS = [...PROVENANCE_FIELDS.slice(0, -1), "outcome", "changed", "depth", "title"];
/** Only some nights have a marked row, so these come after all the others. */
const ROW_MARKS = ["reason", "message", "unlisted", "gone"];
const ITEM_MARKS = ["stale", "stale_reason", "unlisted", "suspect", "gone"];
/** A spider may make up field names without end, and a stored value is limited. */
const LONGEST_STORED_LIST = 20_000;

export function columnsPrefix(name: string): StateKey {
  return ["columns", name];
}

/** The columns of a crawl's first CSV file. */
function firstColumns(used: string[], { spiderVersion, fields, provenance, content }: KnownFields): string[] {
  const hasSpider = spiderVersion !== undefined;
  if (used.length === 0 && !hasSpider) return [...ROW_FIELDS, ...provenance, ...content];
  if (used.length === 0) {
    return fields.length > 0 ? [...fields, ...PROVENANCE_FIELDS, ...provenance, "spider_version"] : [];
  }
  const late = (hasSpider ? ["opt_out"] : LATE_ROW_FIELDS).filter((name) => used.includes(name));
  const columns = used.filter((name) => !late.includes(name));
  // A field that no row has goes after the one that the spider names before it.
  for (const [i, field] of fields.entries()) {
    if (!columns.includes(field)) columns.splice(columns.indexOf(fields[i - 1]) + 1, 0, field);
  }
  return [...columns, ...late];
}

/** `used` are the fields that the rows have, in the order of first use. */
export async function steadyColumns({ state, name }: PassRef, used: string[], known: KnownFields): Promise<string[]> {
  const { spiderVersion, fields, provenance, content } = known;
  const markNames = spiderVersion === undefined ? ROW_MARKS : ITEM_MARKS.filter((mark) => !fields.includes(mark));
  const marks = markNames.filter((mark) => used.includes(mark));
  const key = [...columnsPrefix(name), shortHash(JSON.stringify([spiderVersion, provenance, content]))];
  const { value: before = [] } = await state.get<string[]>(key);
  const tonight = firstColumns(used.filter((field) => !marks.includes(field)), known);
  const columns = [...new Set([...before, ...tonight])];
  const isWorthStoring = used.length > 0 && columns.length > before.length;
  if (isWorthStoring && JSON.stringify(columns).length <= LONGEST_STORED_LIST) {
    await state.commit({ write: [[key, columns]] });
  }
  return [...columns, ...marks.filter((mark) => !columns.includes(mark))];
}
