import { deepStrictEqual, ok, strictEqual } from "node:assert";
import { readMicrodata } from "./microdata.ts";
import { parseHtml } from "./mod.ts";

const read = (source) => readMicrodata(parseHtml(source, { url: "https://h.test/shop/" }));

Deno.test("items have the shape of JSON-LD", () => {
  const microdata = read(`<div itemscope itemtype="https://schema.org/Product" itemid="#tea">
    <h1 itemprop="name alternateName name"> Green <b itemprop=category>tea</b> </h1><i itemprop=category>drink</i>
    <p itemprop=offers itemscope itemtype="https://schema.org/Offer https://schema.org/Demand"><b itemprop=price>3</b></p>
    <p itemprop=maker itemscope itemtype="http://v.test/terms#Firm"></p>
    <p itemscope><b itemprop=name>apart</b></p></div>`);
  const product = {
    "@context": "https://schema.org",
    "@type": "Product",
    "@id": "https://h.test/shop/#tea",
    name: "Green tea",
    alternateName: "Green tea",
    category: ["tea", "drink"],
    offers: { "@type": ["Offer", "Demand"], price: "3" },
    maker: { "@context": "http://v.test/terms#", "@type": "Firm" },
  };
  deepStrictEqual(microdata, { values: [product, { name: "apart" }], cut: false });
});

Deno.test("the element decides where a value is", () => {
  const values = {
    "<meta itemprop=v content=a>": "a",
    "<span itemprop=v content=3.00>£3</span>": "3.00",
    "<a itemprop=v href=a>b</a>": "https://h.test/shop/a",
    "<a itemprop=v>b</a>": "",
    "<img itemprop=v src=/a>": "https://h.test/a",
    "<object itemprop=v data=/a></object>": "https://h.test/a",
    "<data itemprop=v value=1>one</data>": "1",
    "<time itemprop=v datetime=2020-01-02>then</time>": "2020-01-02",
    "<time itemprop=v>2020</time>": "2020",
  };
  for (const [source, v] of Object.entries(values)) deepStrictEqual(read(`<div itemscope>${source}`).values, [{ v }]);
});

Deno.test("itemref adds properties, each once and in document order", () => {
  const { values } = read(`<p id=a><b id=b itemprop=n>1</b></p>
    <div itemscope itemref="c b a missing"><b itemprop=n>2</b></div><b id=c itemprop=n>3</b>`);
  deepStrictEqual(values, [{ n: ["1", "2", "3"] }]);
});

Deno.test("an item that holds itself is named by its id, or left out", () => {
  const cycle = (id) =>
    read(`<i itemscope itemref=a></i><i id=a itemprop=a itemscope itemref=b ${id}></i>
    <i id=b itemprop=b itemscope itemref=a></i>`).values;
  deepStrictEqual(cycle(""), [{ a: { b: {} } }]);
  deepStrictEqual(cycle("itemid=urn:a"), [{ a: { "@id": "urn:a", b: { a: { "@id": "urn:a" } } } }]);
});

Deno.test("a property's name can't change the item's prototype or type", () => {
  const { values } = read(`<p itemscope itemtype=T><i itemprop="__proto__ constructor @type" itemscope></i>`);
  strictEqual(JSON.stringify(values), `[{"@type":"T","__proto__":{},"constructor":{}}]`);
  strictEqual(Object.getPrototypeOf(values[0]), Object.prototype);
});

Deno.test("data that is very deep, or far larger than its page, is cut and says so", () => {
  for (const nested of [`<i itemprop="a b c" itemscope>`.repeat(40), "<i itemprop=a itemscope>".repeat(400)]) {
    const { values, cut } = read(`<p itemscope><b itemprop=name>kept</b>${nested}`);
    ok(cut);
    strictEqual(values[0].name, "kept");
    ok(JSON.stringify(values).length < 1_000_000);
  }
});
