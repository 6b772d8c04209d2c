/** Tells whether an amount that was read from an element is a price that no longer holds. */
import { type Element, ELEMENT_NODE, type ParentNode } from "../nodes.ts";
import { amountsIn } from "./amounts.ts";
import { Passage, type Span } from "./passage.ts";
import { markBarePairs, moneyIn, withRoles } from "./price_roles.ts";

/** In characters of visible text: enough for a label before the amount, and the new price after it. */
const REACH = { before: 40, after: 160 };

/**
 * Whether the page shows `value` as a former price: in the element, or near it if the element doesn't show that amount.
 * Only the amounts in `root` are compared, since the next item's price replaces none.
 */
export function isFormerPrice(value: number, element: Element, root: ParentNode): boolean {
  const passage = Passage.around(element, REACH);
  const money = moneyIn(passage);
  const rootSpan = root.nodeType === ELEMENT_NODE ? passage.spanOf(root) : { start: 0, end: Infinity };
  const amounts = withRoles(within(money.length > 0 ? money : amountsIn(passage.text), rootSpan), passage);
  markBarePairs(amounts, passage.text);
  const near = amounts.filter((amount) => amount.value === value);
  const inside = within(near, passage.spanOf(element));
  const meant = inside.length > 0 ? inside : near;
  return meant.length > 0 && meant.every(({ role }) => role === "former");
}

/** Those that are at least partly in a span. A currency's sign may stand outside the element that has the digits. */
function within<Part extends Span>(parts: Part[], span: Span | undefined): Part[] {
  return span ? parts.filter(({ start, end }) => start < span.end && end > span.start) : [];
}
