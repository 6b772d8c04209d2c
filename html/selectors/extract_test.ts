import { deepStrictEqual, strictEqual } from "node:assert";
import { parseHtml } from "../mod.ts";

const document = parseHtml(
  `<title>Shop</title><base href="/shop/"><script id=data>{"a": 1}</script>
  <article id=tea><h3> <a href=" tea?a=1&amp;b " title=Green>Green <b>tea</b>!</a></h3><img src="/t.png">
  <p>£3<span hidden>.99</span></p><a name=x></a><a href="http://[">bad</a></article>`,
  { url: "https://h.test/" },
);
const card = document.querySelector("article");

Deno.test("a plain selector gives what a reader sees, even of an element that is itself hidden", () => {
  deepStrictEqual(card.getAll("p, h3"), ["Green tea!", "£3"]);
  strictEqual(document.get("title"), "Shop");
  strictEqual(document.get("script#data"), `{"a": 1}`);
  strictEqual(card.get("img"), "");
  strictEqual(card.get("table"), undefined);
  deepStrictEqual(card.getAll("table"), []);
});

Deno.test("::text gives text nodes as they are written, each once", () => {
  deepStrictEqual(card.getAll("h3 a::text"), ["Green ", "!"]);
  deepStrictEqual(card.getAll("h3 ::text"), [" ", "Green ", "tea", "!"]);
  deepStrictEqual(card.getAll("h3 a::text, b::text, [title] *::text"), ["Green ", "tea", "!"]);
  strictEqual(card.get("img::text"), undefined);
});

Deno.test("::attr and ::url pass over matches that lack the attribute", () => {
  strictEqual(card.get("a::attr(name)"), "x");
  deepStrictEqual(card.getAll("a::attr('TITLE'), p"), ["Green", "£3"]);
  deepStrictEqual(card.getAll("a::url, img::url"), [
    "https://h.test/shop/tea?a=1&b",
    "https://h.test/t.png",
    "http://[",
  ]);
});

Deno.test("an element gives its own values for :scope, or for an ending alone", () => {
  const link = card.querySelector("a");
  strictEqual(link.get("::url"), "https://h.test/shop/tea?a=1&b");
  deepStrictEqual(link.getAll("::text"), ["Green ", "tea", "!"]);
  deepStrictEqual(link.getAll(":scope::text"), ["Green ", "!"]);
  strictEqual(link.get(":scope"), "Green tea!");
  strictEqual(link.get("a"), undefined);
});

Deno.test("a page gives what is inside the matches once, in order, even where they nest", () => {
  const document = parseHtml(`0<div id=a>1<div id=b>2</div>3</div>4<p title=t>5<i title=u>6</i></p>7<div>8</div>`);
  deepStrictEqual(document.getAll("div ::text"), ["1", "2", "3", "8"]);
  deepStrictEqual(document.getAll("p ::text, #b ::text"), ["2", "5", "6"]);
  deepStrictEqual(document.getAll("p ::attr(title), #a ::attr(id)"), ["a", "b", "t", "u"]);
  deepStrictEqual(document.getAll("#b ::text, p::text"), ["2", "5"]);
  deepStrictEqual(document.get("p ::text"), "5");
  deepStrictEqual(document.querySelector("i").getAll("p ::text"), ["6"]);
});
