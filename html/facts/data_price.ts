/** Reads a price that was written for machines, in an attribute or in JSON-LD. */
import { currencyIn, decimalsOf } from "./currencies.ts";
import { parsePrice, type Price } from "./price.ts";

/**
 * Here a point is a decimal point, so `19.990` is 19.99, unless the currency has no cents. Templates often put the
 * text for readers in its place, such as `1.299,00 €`, which is read as `parsePrice` reads it.
 */
export function priceOfData(written: string | null | undefined, currencyHint?: string): Price | undefined {
  const text = written?.trim() ?? "";
  const currency = currencyIn(currencyHint ?? "");
  const isPlainNumber = /^\d{1,13}(?:\.\d+)?$/.test(text) && decimalsOf(currency) > 0;
  return isPlainNumber ? { amount: Number(text), currency } : parsePrice(text, { currency });
}
