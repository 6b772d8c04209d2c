/** A digest is enough to compare an item without its values, which may not be kept. */
import { crc32 } from "node:zlib";
import { isFilled, type Item } from "../extract/page.ts";
import { isItem } from "../extract/pipeline.ts";

/** One item, as one page gave it. */
export interface ItemDigest {
  key: string;
  /** Absent if the key is the item's own. Otherwise the item is known by its place on a page, or among its failures. */
  keyedBy?: "place" | "failure";
  /** Each field's kind and short hash, as a query string: `price=n1x4k9c&sku=t7f0a2b`. */
  fields: string;
  /** The hash of the item without the text that the user ignores, if there is such text. */
  hash?: string;
}

/** What is stored of the items that a page gave. */
export interface PageDigests {
  digests: ItemDigest[];
  /** By field of the spider's: on how many of the items it has a value. A field that is always `undefined` has 0. */
  filled: Record<string, number>;
}

/** How a field has become suspect. */
export type Damage = "empty" | "zero" | "no number" | "the same";

/** The first letter of a field's digest. `text` has no digit, and `other` is all the rest. */
const KINDS = { empty: "e", zero: "z", number: "n", text: "t", other: "o" };
const LONGEST_NUMBER = 40;
/** Enough for "USD 12" or "12 kr", and too few for "iPhone 15". */
const MOST_LETTERS_IN_NUMBER = 3;

/** Selectors give text, so "£12.99" and "from 1 299 €" count as numbers too. */
function readsAsNumber(text: string): boolean {
  if (text.length > LONGEST_NUMBER) return false;
  return /\p{Sc}/u.test(text) || (text.match(/\p{L}/gu)?.length ?? 0) <= MOST_LETTERS_IN_NUMBER;
}

/** An object is of the first of these kinds that one of its values has. So `{ amount: 0, currency: "EUR" }` is zero. */
function kindOfObject(object: Item): string {
  const kinds = Object.values(object).map(kindOf);
  return [KINDS.number, KINDS.zero, KINDS.other, KINDS.text].find((kind) => kinds.includes(kind)) ?? KINDS.empty;
}

function kindOf(value: unknown): string {
  if (!isFilled(value)) return KINDS.empty;
  if (typeof value === "number") return value === 0 ? KINDS.zero : KINDS.number;
  if (isItem(value)) return kindOfObject(value);
  if (typeof value !== "string") return KINDS.other;
  if (!/\d/.test(value)) return KINDS.text;
  if (!readsAsNumber(value)) return KINDS.other;
  return /[1-9]/.test(value) ? KINDS.number : KINDS.zero;
}

function withSortedKeys(_name: string, value: unknown): unknown {
  if (typeof value !== "object" || value === null || Array.isArray(value)) return value;
  return Object.fromEntries(Object.entries(value).sort(([first], [second]) => first < second ? -1 : 1));
}

/** JSON in which the order of an object's keys doesn't show, at any depth. */
export function canonicalJson(value: unknown): string {
  return typeof value === "object" ? JSON.stringify(value, withSortedKeys) : JSON.stringify(value);
}

/** The `fields` of a digest, for an item without its provenance. */
export function digestFields(content: Item): string {
  const names = Object.keys(content).filter((name) => content[name] !== undefined).sort();
  const digests = names.map((name) => {
    const value = content[name];
    return `${encodeURIComponent(name.toWellFormed())}=${kindOf(value)}${crc32(canonicalJson(value)).toString(36)}`;
  });
  return digests.join("&");
}

/** By name: the digest of each field. */
export function parseFields(fields = ""): Map<string, string> {
  return new Map(new URLSearchParams(fields));
}

export function joinFields(digests: Iterable<[name: string, digest: string]>): string {
  return new URLSearchParams([...digests]).toString();
}

/** A field that the item doesn't have is empty too. */
export function isEmptyDigest(digest: string | undefined): boolean {
  return digest === undefined || digest[0] === KINDS.empty;
}

/** How a field's new value is suspect by its own past, if it is. */
export function damageOf(before: string, now: string | undefined): Damage | undefined {
  if (isEmptyDigest(before)) return undefined;
  if (isEmptyDigest(now)) return "empty";
  if (before[0] !== KINDS.number) return undefined;
  if (now![0] === KINDS.zero) return "zero";
  return now![0] === KINDS.text ? "no number" : undefined;
}
