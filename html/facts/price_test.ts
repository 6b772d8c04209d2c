import { deepStrictEqual, strictEqual } from "node:assert";
import { parseHtml } from "../parse.ts";
import { priceIn } from "./element_price.ts";
import { parsePrice } from "./price.ts";

type Case = [text: string, amount: number, currency?: string];

function check(cases: Case[], hint?: string): void {
  const read = cases.map(([text]) => [text, parsePrice(text, { currency: hint })]);
  deepStrictEqual(read, cases.map(([text, amount, currency]) => [text, { amount, currency }]));
}

Deno.test("each country's separators are read", () => {
  check([
    ["1.299,00 €", 1299, "EUR"],
    ["£1,299.00", 1299, "GBP"],
    ["19,99", 19.99],
    ["1 299 kr", 1299, "kr"],
    ["1\u202f299,5\u00a0zł", 1299.5, "PLN"],
    ["CHF 1'299.–", 1299, "CHF"],
    ["1.299,- Kč", 1299, "CZK"],
    ["₹1,29,999", 129999, "INR"],
    ["Rs.499", 499, "Rs"],
    ["$24.990", 24990, "$"],
    ["S/. 1,299.50", 1299.5, "PEN"],
    ["R 1 299", 1299, "R"],
    ["Rp 1.144.000", 1144000, "IDR"],
    ["0.125 €", 0.125, "EUR"],
    ["12.500 KWD", 12.5, "KWD"],
    ["１，９８０円（税込）", 1980, "JPY"],
    ["١٢٣٫٥٠ د.إ", 123.5, "AED"],
    ["$.99", 0.99, "$"],
    ["99¢", 0.99, "$"],
  ]);
});

Deno.test("raised cents are cents", () => {
  check([
    ["$19^99", 19.99, "$"],
    ["$1,299^99", 1299.99, "$"],
    ["1.299,^99 €", 1299.99, "EUR"],
    ["19€99", 19.99, "EUR"],
    ["19 €^99", 19.99, "EUR"],
    ["118, 99 TL", 118.99, "TRY"],
    ["$19.99$19^99", 19.99, "$"],
    ["$19.99^1", 19.99, "$"],
    ["$19.99^12", 19.99, "$"],
  ]);
});

Deno.test("other numbers and words beside the amount are passed over", () => {
  check([
    ["Pack of 2 $19.99", 19.99, "$"],
    ["Größe 42 € 19,99", 19.99, "EUR"],
    ["19,99 € 2 Stück", 19.99, "EUR"],
    ["129,00 € (-15%)", 129, "EUR"],
    ["24,00 € inkl. 19% MwSt.", 24, "EUR"],
    ["From $5, 10 colours", 5, "$"],
    ["Kettle - £24", 24, "GBP"],
    ["$25 CAD", 25, "CAD"],
    ["US$ 25", 25, "USD"],
  ]);
});

Deno.test("text with no one amount gives none", () => {
  const texts = [
    ...["", "Call us", "Call 0800 123 456", "555-1234", "40% off", "15.08.2017", "3 left", "2.50 kg", "10:30"],
    ...["$10 - $20", "$10-20", "10–20 €", "From 26 to 50 €", "$24.00 $19.99", "-5,00 €", "$1.2M", "9".repeat(30)],
  ];
  deepStrictEqual(texts.filter((text) => parsePrice(text) !== undefined), []);
  strictEqual(parsePrice(undefined), undefined);
});

Deno.test("a hint fills in the currency, and doesn't replace another", () => {
  check([["24.990", 24990, "CLP"], ["$24.990", 24990, "CLP"], ["3,20 €", 3.2, "EUR"], ["5 kr", 5, "kr"]], "CLP");
  check([["39.95", 39.95, "GBP"]], "Price from £ 39.95");
  check([["1.250", 1.25, "BHD"]], "bhd");
  check([["5", 5]], "In stock");
});

function amountIn(html: string): number | undefined {
  return priceIn(parseHtml(`<div>${html}</div>`).querySelector("div")!)?.amount;
}

Deno.test("an element's amount may be spread over its parts", () => {
  const pieces = [
    `$19<sup>99</sup>`,
    `<sup>$</sup>19<sup>.99</sup>`,
    `$<span>19</span><span style="vertical-align:0.7ex">99</span>`,
    `<span class="sr-only">$19.99</span><span aria-hidden="true">$<span>19</span><span>99</span></span>`,
    `<span>$</span><span>19<span>.</span></span><span>99</span>`,
    `<span>19</span>\n<span class="cents">99</span>\n<span>€</span>`,
    `<p>19</p><p>,99</p><p>€</p>`,
    `19<sup>€99</sup>`,
    `$<!-- -->1<!-- -->9.99`,
    `$19.99<sup>1</sup>`,
    `$19.99<span hidden>$5</span><script>x = "$7"</script>`,
  ];
  deepStrictEqual(pieces.filter((html) => amountIn(html) !== 19.99), []);
});

Deno.test("of an element's amounts, the one to pay is taken", () => {
  const pieces = [
    `<del>$24.00</del><ins>$19.99</ins>`,
    `<s>24.00</s><b>19.99</b>`,
    `<span class="oldPrice">$24</span> <span>$19.99</span>`,
    `Was $24.00, now $19.99. You save $4.01`,
    `19,99 € (39,98 € / kg)`,
    `£16.66 ex VAT, £19.99 inc VAT`,
  ];
  deepStrictEqual(pieces.filter((html) => amountIn(html) !== 19.99), []);
  strictEqual(amountIn(`<del>$24.00</del>`), 24);
  strictEqual(amountIn(`<b>$10</b> – <b>$20</b>`), undefined);
  strictEqual(amountIn(`<b>$10</b> <b>$20</b>`), undefined);
});

Deno.test("an element that shows no amount gives that of its content", () => {
  strictEqual(priceIn(parseHtml(`<meta content="19.990">`).querySelector("meta")!)?.amount, 19.99);
});

Deno.test("a part of a number that is written with words is no price", () => {
  const texts = ["1万2000円", "1万 2,000円", "¥1万2000", "1億2000万円", "¥2千", "3千500円", "3만 5000원", "1萬2000元"];
  deepStrictEqual(texts.filter((text) => parsePrice(text) !== undefined), []);
});

Deno.test("a day, or a number that ends a sentence about something else, is no price", () => {
  const texts = ["Back in stock 12.05.", "Lieferbar ab 1.6.", "Back in stock 12.05", "Back in stock on May 12"];
  deepStrictEqual(texts.filter((text) => parsePrice(text) !== undefined), []);
  check([["It costs £12.05.", 12.05, "GBP"], ["Only 19.99.", 19.99], ["Our very best price 12.05", 12.05]]);
});
