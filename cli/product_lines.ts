/** A product's changes as people write them: `price: 24.00 -> 19.99 GBP (-17%)`. */
import type { Item } from "../crawl/extract/page.ts";

const AMOUNT_FIELDS = ["price", "regular_price"];
/** A change's first line has these, or they go with an amount. */
const FIELDS_SHOWN_ELSEWHERE = ["url", "name", "currency", "is_variant"];
const AMOUNT = new Intl.NumberFormat("en", { minimumFractionDigits: 2, maximumFractionDigits: 8, useGrouping: false });
/** Whole numbers, but a change of under 1% keeps one digit. */
const PERCENT = new Intl.NumberFormat("en", {
  style: "percent",
  signDisplay: "exceptZero",
  useGrouping: false,
  maximumFractionDigits: 0,
  maximumSignificantDigits: 1,
  roundingPriority: "morePrecision",
});

/** Variants often share a name. */
export function productLabel({ name, sku, is_variant: isVariant }: Item): string | undefined {
  if (typeof name !== "string") return undefined;
  return isVariant ? `${name} [${sku}]` : name;
}

function plainText(value: unknown): string {
  if (value === undefined || value === null) return "none";
  return typeof value === "string" ? value : JSON.stringify(value);
}

function amountText(amount: unknown, currency?: unknown): string {
  if (typeof amount !== "number") return plainText(amount);
  return currency ? `${AMOUNT.format(amount)} ${currency}` : AMOUNT.format(amount);
}

function amountChange(field: string, before: Item, after: Item): string {
  const [old, now] = [before[field], after[field]];
  const isComparable = typeof old === "number" && typeof now === "number" && before.currency === after.currency;
  if (!isComparable) return `${amountText(old, before.currency)} -> ${amountText(now, after.currency)}`;
  const share = old > 0 ? ` (${PERCENT.format(now / old - 1)})` : "";
  return `${amountText(old)} -> ${amountText(now, after.currency)}${share}`;
}

/** The fields that a new or lost product has. */
export function productLines(item: Item): string[] {
  const fields = Object.keys(item).filter((field) => item[field] !== null && !FIELDS_SHOWN_ELSEWHERE.includes(field));
  return fields.map((field) => {
    return `${field}: ${
      AMOUNT_FIELDS.includes(field) ? amountText(item[field], item.currency) : plainText(item[field])
    }`;
  });
}

/** `differing` names the fields that have changed. */
export function productChangeLines(before: Item, after: Item, differing: string[]): string[] {
  const showsCurrency = differing.includes("price");
  return differing.filter((field) => field !== "currency" || !showsCurrency).map((field) => {
    if (AMOUNT_FIELDS.includes(field)) return `${field}: ${amountChange(field, before, after)}`;
    return `${field}: ${plainText(before[field])} -> ${plainText(after[field])}`;
  });
}
