/** The amount in an element, for `::price`. */
import type { Element } from "../nodes.ts";
import { amountsIn } from "./amounts.ts";
import { Passage } from "./passage.ts";
import { onePrice, type Price } from "./price.ts";
import { moneyIn, withRoles } from "./price_roles.ts";
import { priceOfData } from "./data_price.ts";

/** An element with more text than this is no price. The limit also keeps nested matches from taking quadratic time. */
const LONGEST_TEXT = 300;

/**
 * The one amount that an element shows, or undefined. Raised cents are cents, and a copy for screen readers is the
 * same amount. Among several amounts, an old price, a saving and a unit price are passed over. An element that shows
 * none, such as a `<meta>`, gives that of its `content` or `value`.
 */
export function priceIn(element: Element): Price | undefined {
  const passage = Passage.inside(element, LONGEST_TEXT);
  if (passage.text.length >= LONGEST_TEXT) return undefined;
  const amounts = amountsIn(passage.text);
  if (amounts.length === 0) return priceOfData(element.getAttribute("content") ?? element.getAttribute("value"));
  const only = onePrice(amounts);
  if (only) return only;
  const money = moneyIn(passage);
  const shown = withRoles(money.length > 0 ? money : amounts, passage);
  return onePrice(shown.filter(({ role }) => role === "current"));
}
