/** Reads a price from a short text. */
import { type Amount, amountsIn } from "./amounts.ts";
import { currencyIn, currencyWithHint } from "./currencies.ts";

/** An amount of money. */
export interface Price {
  /** In the currency's main unit, such as euros. */
  amount: number;
  /** An ISO 4217 code. A sign that several currencies share, such as `$` or `kr`, stays as it is written. */
  currency: string | undefined;
}

/** Options for {@linkcode parsePrice}. */
export interface PriceOptions {
  /** The currency to expect: a code, a sign, or text that has one. The price's own currency comes first. */
  currency?: string;
}

/**
 * Reads an amount as the world writes it. Text with no one amount, such as a range or "Call us", gives undefined.
 *
 * ```ts
 * parsePrice("1.299,00 €"); // { amount: 1299, currency: "EUR" }
 * parsePrice("$19^99"); // { amount: 19.99, currency: "$" }
 * parsePrice("$24.990", { currency: "CLP" }); // { amount: 24990, currency: "CLP" }
 * ```
 *
 * `text` may be undefined, as the result of `get` is when nothing matches.
 */
export function parsePrice(text: string | null | undefined, options: PriceOptions = {}): Price | undefined {
  const hint = currencyIn(options.currency ?? "");
  return onePrice(amountsIn(text ?? "", hint), hint);
}

/** The price that amounts agree on. Beside one that has a currency, a bare number is a size or a count. */
export function onePrice(amounts: Amount[], hint?: string): Price | undefined {
  if (amounts.some((amount) => amount.isInRange)) return undefined;
  const withCurrency = amounts.filter((amount) => amount.currency !== undefined);
  const [first, ...others] = withCurrency.length > 0 ? withCurrency : amounts;
  if (!first || others.some((other) => other.value !== first.value)) return undefined;
  return { amount: first.value, currency: currencyWithHint(first.currency, hint) };
}
