/** Pages that are huge or malformed. One that took quadratic time would not finish. */
import { deepStrictEqual, ok, strictEqual } from "node:assert";
import { seeded } from "../../tests/helpers.ts";
import { mainProduct, pageMetadata, parseHtml, parsePrice } from "../mod.ts";
import { priceIn } from "./element_price.ts";
import { proposeSelector } from "./propose_selector.ts";

const SIZE = 8000;
const START = `<title>Kettle</title><h1>Kettle</h1><p class="price">£19.99</p><button>Add to cart</button><hr>Filter`;

function jsonLd(data: unknown): string {
  return `<script type="application/ld+json">${JSON.stringify(data)}</script>`;
}

function many<Item>(item: (index: number) => Item, count = SIZE): Item[] {
  return Array.from({ length: count }, (_, index) => item(index));
}

const HUGE_PARTS: Record<string, () => string> = {
  "deep nesting": () => `<div class="x author"><a href="/x">1`.repeat(SIZE),
  "nested headings": () => "<h1><span><h2><span>".repeat(SIZE),
  "nested buttons": () => "<button><object><a class=author><i></i>".repeat(SIZE / 4),
  "empty elements": () => "<time datetime=2024-03-04></time><b class=author></b><a></a>".repeat(SIZE),
  "long runs": () => ["9", "1.", "1,000", " ", "$", "by ", "SKU "].map((run) => `<p>${run.repeat(SIZE * 5)}x`).join(""),
  "long attributes": () => `<div class="${"a-".repeat(SIZE * 10)}">${"<a href=/x>£1</a><time></time>".repeat(SIZE)}`,
  "many tags": () => many((index) => `<meta name=author content=A${index}><i itemtype=/t${index}></i>`).join(""),
  "many products": () => jsonLd(many((index) => ({ "@type": "Product", name: `Pot ${index}`, url: `/${index}` }))),
  "references that multiply": () =>
    jsonLd([
      ...many(
        () => ({ "@type": ["Product", "Article"], hasVariant: { "@id": "v" }, author: { "@id": "v" } }),
        SIZE / 4,
      ),
      { "@id": "v", name: "A ".repeat(SIZE), offers: many(() => ({ "@id": "o" }), SIZE / 4) },
      { "@id": "o", offers: many(() => ({ "@id": "o" }), SIZE / 4) },
    ]),
};

for (const [name, part] of Object.entries(HUGE_PARTS)) {
  Deno.test(`a page with ${name} is read`, () => {
    const document = parseHtml(START + part(), { url: "https://shop.example.com/kettle" });
    strictEqual(mainProduct(document)?.name, "Kettle");
    strictEqual(pageMetadata(document).headline, "Kettle");
    strictEqual(proposeSelector([{ document, value: 19.99 }])?.selector, ".price::price");
  });
}

Deno.test("a product with very many offers has all of them as variants", () => {
  const offers = many((index) => ({ price: 19.99, sku: `K${index}`, url: `?v=${index}` }));
  const document = parseHtml(START + jsonLd({ "@type": "Product", name: "Kettle", offers }));
  strictEqual(mainProduct(document)?.variants.length, SIZE);
});

Deno.test("long runs of digits and signs are no price", () => {
  const runs = ["9", "1.", "1,000", "1 000 ", "$1 $2", " ", "€", "1^"].map((run) => run.repeat(SIZE * 2));
  deepStrictEqual(runs.map((text) => parsePrice(text, { currency: text })), runs.map(() => undefined));
  strictEqual(priceIn(parseHtml(`<p>${"<i>9</i>".repeat(SIZE)}`).body!), undefined);
});

Deno.test("random markup gives values of the right types", () => {
  const random = seeded(22);
  const pick = <Item>(items: Item[]): Item => items[Math.floor(random() * items.length)];
  const names = `@type @id @graph name offers price hasVariant sku image url author datePublished mainEntity __proto__
    priceSpecification availability brand headline itemOffered`.split(/\s+/);
  const leaves = [
    null,
    true,
    -1,
    1e308,
    19.99,
    "",
    "Product",
    "Offer",
    "Article",
    "Kettle",
    "1,2,3",
    "http://[",
    "2024-13-45",
  ];
  const value = (depth: number): unknown => {
    if (depth === 0 || random() < 0.3) return pick(leaves);
    if (random() < 0.3) return many(() => value(depth - 1), 2);
    return Object.fromEntries([["@type", pick(leaves)], ...many(() => [pick(names), value(depth - 1)], 6)]);
  };
  const pieces = `<h1> </h1> <h2> Kettle <s> <sup> 19 99 , £ <a\thref=/x> <img> <li> <p\thidden> <svg> <frameset> by
    <button> Buy <time\tdatetime=x> <template> <p\tclass=price> <title> </title> 1.2.2024 <select>`.split(/[ \n]+/);

  let products = 0;
  for (let round = 0; round < 500; round++) {
    const html = jsonLd(many(() => value(3), 3)) + many(() => pick(pieces), 25).join("");
    const document = parseHtml(html);
    const product = mainProduct(document);
    if (product) products++;
    ok(product?.price === undefined || (product.price > 0 && product.price < 1e13), html);
    ok(Object.values(pageMetadata(document)).every((text) => text === undefined || text.length > 0), html);
  }
  ok(products > 20);
});
