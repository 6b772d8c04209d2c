import { deepStrictEqual, strictEqual } from "node:assert";
import { parseHtml } from "../parse.ts";
import { type Proposal, proposeSelector } from "./propose_selector.ts";

/** Makes a page for each value, and proposes a selector for them. */
function propose<Value extends string | number>(values: Value[], page: (value: Value) => string): Proposal | undefined {
  const url = "https://shop.example.com/";
  return proposeSelector(values.map((value) => ({ document: parseHtml(page(value), { url }), value })));
}

const PRICES = ["£5.00", "£19.99", "£1,299.00"];

Deno.test("a class is proposed, and pages whose value has changed are not counted", () => {
  const shown = (price: string): string => price === "£5.00" ? "£4.00" : price;
  const page = (price: string): string =>
    `<p><s class="was">£5.00</s> <b class="css-1x9 amount-now">${shown(price)}</b>`;
  deepStrictEqual(propose(PRICES, page), { selector: ".amount-now", pages: 2 });
});

Deno.test("a class that an earlier element has too gets an ancestor", () => {
  const page = (price: string): string =>
    `<div class="cart"><b class="sum">£0.00</b></div><div class="buy">Only <b class="sum">${price}</b></div>`;
  deepStrictEqual(propose(PRICES, page), { selector: ".buy .sum", pages: 3 });
});

Deno.test("an id that each page has its own of is not proposed", () => {
  const page = (name: string): string => `<b id="${name}" class="product-name">${name}</b>`;
  deepStrictEqual(propose(["Pot", "Cup"], page), { selector: ".product-name", pages: 2 });
});

Deno.test("a value gets the ending that it needs", () => {
  const selectorOf = (values: (string | number)[], page: (value: string | number) => string): string | undefined =>
    propose(values, page)?.selector;
  strictEqual(
    selectorOf([19.99, 1299], (value) => `<b class="now">${value.toLocaleString("de")} €</b>`),
    ".now::price",
  );
  strictEqual(selectorOf([19.99], () => `<b class="now">$<i>19</i><sup>99</sup></b>`), ".now::price");
  strictEqual(selectorOf([20], () => `<meta itemprop="price" content="20.00">`), "[itemprop=price]::price");
  strictEqual(selectorOf(["K1"], (sku) => `<p class="buy" data-sku="${sku}">Buy`), ".buy::attr(data-sku)");
  strictEqual(selectorOf(["https://shop.example.com/k.jpg"], () => `<img class="big" src="k.jpg">`), ".big::url");
  strictEqual(selectorOf(["Pot"], (name) => `<h1>${name}<small>New</small></h1>`), "h1::text");
});

Deno.test("a cell is found by its label, in whichever row", () => {
  const page = (weight: string): string =>
    `<table>${"<tr><th>Colour<td>Red".repeat(parseInt(weight))}<tr><th>Weight:<td>${weight}</table>`;
  deepStrictEqual(propose(["1 kg", "2 kg"], page), { selector: `th:contains("Weight") + td`, pages: 2 });
});

Deno.test("with each, the selector is for use inside an item", () => {
  const items = PRICES.map((price) =>
    `<li data-id="${price.length}"><b class="tag">New</b><b class="now">${price}</b>`
  );
  const document = parseHtml(`<b class="top">£5.00</b><ul>${items.join("")}</ul>`);
  const proposalFor = (values: string[]): Proposal | undefined =>
    proposeSelector(values.map((value) => ({ document, value })), { each: "li" });
  deepStrictEqual(proposalFor(PRICES), { selector: ".now", pages: 1 });
  deepStrictEqual(proposalFor(["6", "9"]), { selector: ":scope::attr(data-id)", pages: 1 });
});

Deno.test("nothing is proposed if the values are gone", () => {
  strictEqual(propose(PRICES, () => `<p class="price">Log in to see prices</p>`), undefined);
  strictEqual(propose([""], () => `<p class="price"></p>`), undefined);
  strictEqual(proposeSelector([]), undefined);
});

Deno.test("a former price is never proposed", () => {
  const sales = [
    (old: string) => `<del class="a">${old}</del><span class="b">£3.00</span>`,
    (old: string) => `<del><b class="a">${old}</b></del> <ins>£3.00</ins>`,
    (old: string) => `<p>Was <b class="a">${old}</b></p><p>Now <b class="b">£3.00</b></p>`,
    (old: string) => `<p><b class="old-price">${old}</b></p>`,
    (old: string) => `<p><b class="a">${old}</b> <b class="b">£3.00</b></p>`,
    (old: string) => `<p class="buy" data-price="${old}"><s>${old}</s> £3.00</p>`,
  ];
  for (const sale of sales) {
    strictEqual(propose(PRICES, sale), undefined, sale("£5"));
    strictEqual(propose([20, 21], (amount) => sale(`£${amount}.00`)), undefined, sale("£5"));
  }
});

Deno.test("a selector that gives the former price on the pages with a sale is passed over", () => {
  const page = (amount: number): string => {
    const old = `<b class="sum">£${amount}</b>`;
    return `<p class="cost">${amount === 20 ? old : `<del>${old}</del> <b class="sum">£3</b>`}</p>`;
  };
  deepStrictEqual(propose([20, 21, 22], page), { selector: ".cost::price", pages: 1 });
});
