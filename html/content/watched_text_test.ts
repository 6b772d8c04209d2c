import { notStrictEqual, strictEqual } from "node:assert";
import { parseHtml } from "../mod.ts";
import { watchedText } from "./watched_text.ts";

const PROSE = "<p>This kettle boils a litre of water in three minutes, and then switches itself off.</p>".repeat(20);
const HEADING = '<h1>Kettle</h1><p class="price">£24.00</p>';

const textOf = (html: string) => watchedText(parseHtml(html, { url: "https://example.com/kettle" }));

/** Places for a piece of markup, as shops arrange their pages. */
const LAYOUTS = [
  (piece: string) => `<main>${HEADING}${piece}${PROSE}</main>`,
  (piece: string) => `<div><h1>Kettle</h1>${piece}</div><div class="text">${PROSE}</div>`,
  (piece: string) => `<main><article>${HEADING}${PROSE}</article><form>${piece}</form></main>`,
];

Deno.test("whether a thing can be bought is a change, wherever the page says it", () => {
  const nights = [
    ["<button disabled>Sold out</button>", "<button>Add to basket</button>"],
    ["<button>Reserve</button>", "<button>Join the queue</button>"],
    ["<button>Buy</button>", "<button disabled>Buy</button>"],
    ['<input type="submit" value="Buy">', '<input type="submit" value="Tell me">'],
    ["<p>3 left</p>", "<p>2 left</p>"],
    ["<select><option>S<option>M (sold out)</select>", "<select><option>S<option>M</select>"],
    ["<select><option>S<option disabled>M</select>", "<select><option>S<option>M</select>"],
    ["<ul><li>Friday at eight</ul>", "<ul><li><s>Friday at eight</s></ul>"],
    ["<p>80 €</p>", '<p style="text-decoration: line-through">80 €</p>'],
  ];
  for (const layout of LAYOUTS) {
    for (const [first, second] of nights) notStrictEqual(textOf(layout(first)), textOf(layout(second)), layout(first));
  }
});

Deno.test("a product's button counts in what looks like a sidebar", () => {
  const page = (words: string) => `<main>${HEADING}${PROSE}</main><aside><a href="/cart">${words}</a></aside>`;
  notStrictEqual(textOf(page("Add to cart")), textOf(page("Sold out")));
});

Deno.test("a token, a menu, an advert and the clock in the footer are no change", () => {
  const surroundings = (night: number) =>
    `<nav><a href="/">Offer ${night}</a><button>Basket (${night})</button></nav>
    <aside>Toaster ${night}</aside><div class="ad">Deal ${night}</div><footer>It is 12:0${night}</footer>`;
  const fields = (night: number) =>
    `<input type="hidden" name="token" value="t${night}"><input value="2026-01-0${night}">
    <span hidden>${night}</span><textarea>${night}</textarea><p class="captcha">${night} + 4?</p><button>Buy</button>`;
  for (const layout of LAYOUTS) {
    strictEqual(textOf(layout(fields(1)) + surroundings(1)), textOf(layout(fields(2)) + surroundings(2)));
  }
});

Deno.test("other products selling out is no change, nor is an advert beside an article", () => {
  const cards = (words: string) =>
    `<li><a href="/t"><img src="t.png">Toaster</a> £9 <button>${words}</button>`.repeat(4);
  const product = (words: string) =>
    `<main>${HEADING}<button>Add to cart</button>${PROSE}<h2>Goes with</h2><ul>${cards(words)}</ul></main>`;
  strictEqual(textOf(product("Add to cart")), textOf(product("Sold out")));
  const article = (words: string) => `<main><h1>Tea</h1>${PROSE}</main><aside><p>£9</p><p>${words}</p></aside>`;
  strictEqual(textOf(article("Buy now")), textOf(article("Sold out")));
});

Deno.test("the text can be read in a diff", () => {
  const html = `<nav>Menu</nav><main><h1>Kettle</h1><p><s>£30</s> £24</p>
    <p><label><input type="radio" checked> Red</label></p><button disabled>Sold out</button></main>`;
  strictEqual(textOf(html), "Kettle\n~~£30~~ £24\n(checked) Red\nSold out (disabled)");
  strictEqual(textOf("<footer>Closed</footer>"), "Closed");
  strictEqual(textOf("<frameset></frameset>"), "");
});

Deno.test("a buy box in an aside is watched", () => {
  const boxes = [
    (price: string, button: string) => `<aside><p>${price}</p>${button}</aside>`,
    (price: string, button: string) => `<aside>Our price: ${price} ${button}</aside>`,
    (price: string, button: string) =>
      `<div class="sidebar"><h2>Kettle</h2><p>${price}</p>${button}<a href="/delivery">Delivery</a></div>`,
  ];
  for (const box of boxes) {
    const text = (price: string, words: string) =>
      textOf(`<main><h1>Kettle</h1>${PROSE}${box(price, `<button>${words}</button>`)}</main>`);
    notStrictEqual(text("£24", "Add to basket"), text("£19", "Add to basket"));
    notStrictEqual(text("£24", "Add to basket"), text("£24", "Sold out"));
  }
  const beside = (minutes: number) =>
    `<main><h1>Kettle</h1>${PROSE}<aside><p>£24</p><button>Buy now</button><p>Order within ${minutes} minutes</p>
    <div class="ad">Tea for £${minutes}</div></aside></main>`;
  strictEqual(textOf(beside(5)), textOf(beside(6)));
});

Deno.test("an advert or other products in an aside of the main part are no change", () => {
  const asides = [
    (offer: string) => `<aside class="ad">${offer}</aside>`,
    (offer: string) => `<aside><p>Toaster</p>${offer}</aside>`,
    (offer: string) => `<aside><a href="/t"><img src="t.png"></a>${offer}</aside>`,
    (offer: string) => `<aside>${offer}<h3><a href="/t">Toaster</a></h3></aside>`,
    (offer: string) => `<aside><ul>${`<li><a href="/t">Toaster</a>${offer}`.repeat(2)}</ul></aside>`,
    (offer: string) => `<aside><ul>${`<li>${offer}<a href="/t">Toaster</a>`.repeat(2)}</ul></aside>`,
  ];
  for (const start of ["<h1>Kettle</h1>", `${HEADING}<button>Add to basket</button>`]) {
    for (const aside of asides) {
      const text = (offer: string) => textOf(`<main>${start}${PROSE}${aside(offer)}</main>`);
      strictEqual(text("<p>£9</p><button>Buy now</button>"), text("<p>£8</p><button>Sold out</button>"), aside(""));
    }
  }
});
