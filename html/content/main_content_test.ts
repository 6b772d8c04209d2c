import { deepStrictEqual, ok, strictEqual } from "node:assert";
import { toMarkdown } from "../markdown/markdown.ts";
import { parseHtml } from "../parse.ts";
import { toText } from "../text.ts";
import { mainContent } from "./main_content.ts";

const textOf = (html, url = "https://example.com/page") => toText(mainContent(parseHtml(html, { url })));
const repeat = (count, make) => Array.from({ length: count }, (_, i) => make(i)).join("");
const sentence = (topic) => `This is about ${topic}, and it runs on for long enough to be taken for real prose.`;
const prose = (topic, count = 6) => repeat(count, () => `<p>${sentence(topic)} ${sentence(topic)}</p>`);
const links = (name, count = 6) => `<ul>${repeat(count, (i) => `<li><a href="/${i}">${name} number ${i}</a>`)}</ul>`;

function check(html, { has, lacks = [], url }) {
  const text = textOf(html, url);
  deepStrictEqual(has.filter((wanted) => !text.includes(wanted)), [], text);
  deepStrictEqual(lacks.filter((unwanted) => text.includes(unwanted)), [], text);
}

Deno.test("an article keeps its heading, its summary and its text", () => {
  check(
    `<title>Rivers | Daily</title><header><h1><a href="/">Daily</a></h1>${links("Menu")}</header>
    <div class="cookie-notice">${sentence("cookies")}</div>
    <div><h1>Rivers</h1><p>${sentence("the summary")}</p></div>
    <div class="entry-content">${prose("rivers")}<div class="share-buttons">Tweet</div>
      <p>Read also: <a href="/lakes">Lakes</a></p><h2>Elsewhere</h2>${links("Story")}</div>
    <div id="comments">${prose("opinions", 12)}</div><div class="sidebar">${prose("the author", 1)}</div>
    <footer>Imprint</footer>`,
    {
      has: ["Rivers", "the summary", "rivers"],
      lacks: ["Daily", "Menu", "cookies", "Tweet", "Lakes", "Elsewhere", "Story", "opinions", "the author", "Imprint"],
    },
  );
});

Deno.test("content is found where the markup says nothing, in any script", () => {
  const paragraph = "<p>河川は山から海へ流れ、途中で多くの町に水を届けています。</p>";
  check(`<div>${links("項目")}</div><div><h1>河川</h1>${paragraph.repeat(8)}</div><div>${links("会社")}</div>`, {
    has: ["河川\n河川は山から"],
    lacks: ["項目", "会社"],
  });
  check(`<table><tr><td>${links("Menu")}<td><h2>Rivers</h2>${prose("rivers")}</table>`, {
    has: ["Rivers", "rivers"],
    lacks: ["Menu"],
  });
});

Deno.test("misleading markup doesn't cost the content", () => {
  const pages = [
    `<form>${prose("rivers")}</form>`,
    `<div class="sidebar-layout">${prose("rivers")}</div>`,
    repeat(8, () => `<div class="widget">${prose("rivers", 1)}</div>`),
    `<main>Loading</main>${prose("rivers")}`,
  ];
  for (const page of pages) {
    check(`<h1>Title</h1><nav>Menu</nav>${page}`, { has: ["Title", "rivers"], lacks: ["Menu"] });
  }
});

Deno.test("records whose end tags are missing are all kept", () => {
  check(`<h1>Log</h1>${repeat(40, (i) => `<div class="entry">${prose(`day ${i}`, 1)}`)}`, { has: ["day 0", "day 39"] });
});

Deno.test("a manual keeps its sections, notes and code", () => {
  const document = parseHtml(`<div role="navigation">${links("Chapter")}</div><div role="main">
    <h1>Syntax<a class="headerlink" href="#syntax">¶</a></h1><section id="names">${prose("names", 30)}</section>
    <section id="comments"><h2>Comments <a href="#comments">#</a></h2><aside class="footnote">A note.</aside>
    <div class="highlight-python"><pre><span class="comment"># one</span>\nx = 1<button>Copy</button></pre></div>`);
  const markdown = toMarkdown(mainContent(document));
  ok(markdown.startsWith("# Syntax\n\n"), markdown);
  ok(markdown.endsWith("## Comments\n\nA note.\n\n```python\n# one\nx = 1\n```"), markdown);
});

Deno.test("a thread keeps its question and all its replies", () => {
  const thread = `<nav>Menu</nav><div><h1>Why?</h1><div class="question">${prose("the question", 4)}</div>
    <div>${repeat(9, (i) => `<div class="comment">${prose(`reply ${i}`, 4)}</div>`)}</div></div>`;
  const expected = { has: ["Why?", "the question", "reply 0", "reply 8"], lacks: ["Menu"] };
  check(thread, { ...expected, url: "https://example.com/forum/1" });
  check(`<script type="application/ld+json">{"@type":"QAPage"}</script>${thread}`, expected);
});

Deno.test("a listing keeps its items, though they are links", () => {
  const card = (i) => `<article><a href="/${i}"><img src="/${i}.png"><h3>Kettle ${i}</h3></a><p>$${i}.99</p></article>`;
  check(`<nav>Menu</nav><h1>Kettles</h1><div>${repeat(12, card)}</div>${prose("kettles", 2)}<footer>Imprint</footer>`, {
    has: ["Kettles", "Kettle 0\n$0.99", "Kettle 11\n$11.99"],
    lacks: ["Menu", "Imprint"],
  });
});

Deno.test("a product keeps its name and its price", () => {
  strictEqual(textOf('<nav><a href="/">Shop</a></nav><h1>Kettle</h1><p class="price">$19.99</p>'), "Kettle\n$19.99");
  const prices = [
    "<p>19,99 €</p>",
    "<form><b>19,99 €</b><button>Buy</button></form>",
    '<div class="meta">19,99 €</div>',
  ];
  for (const price of prices) {
    check(`<h1>Kettle</h1>${price}<div>${prose("kettles", 20)}</div>`, { has: ["Kettle\n19,99 €"], lacks: ["Buy"] });
    check(`<h1>Kettle</h1><div>${prose("kettles", 20)}</div>${price}`, { has: ["Kettle", "19,99 €"], lacks: ["Buy"] });
  }
});

Deno.test("a short page gives the same text whatever its advert and its clock say", () => {
  for (const advert of ["Buy now", sentence("an offer").repeat(3)]) {
    const rest = `<aside>${advert}</aside><footer>It is 12:${advert.length}</footer>`;
    strictEqual(textOf(`<nav>${links("Menu")}</nav><main><p>Open today.</p></main>${rest}`), "Open today.");
    strictEqual(textOf(`<header>Shop</header><main><h1>Hours</h1>9 to 5</main>${rest}`), "Hours\n9 to 5");
    strictEqual(textOf(`<nav>Menu</nav><h1>Hours</h1><p>9 to 5</p>${rest}`), "Hours\n9 to 5");
    strictEqual(textOf(`<main>9 to 5<div class="ad">${advert}</div></main><div>12:00</div>`), "9 to 5");
  }
});

Deno.test("a small page keeps what only looks like furniture", () => {
  check('<h1>Lunch</h1><ul class="menu"><li>Leek and potato soup<li>Bread with cheese</ul>', {
    has: ["Leek", "Bread"],
  });
  check('<h1>Notices</h1><div class="recent">The pool is closed today.</div>', { has: ["pool"] });
  check(`<h1>Downloads</h1>${prose("releases", 1)}${links("Release", 2)}`, { has: ["Release number 1"] });
  check(`<h1>Guide</h1>${prose("tools")}<p>Before you begin, install each of these tools:</p>${links("Tool")}`, {
    has: ["Tool number 5"],
  });
});

Deno.test("a page with any text is not empty", () => {
  for (const html of ["Gone", "<p>Gone", "<footer>Gone</footer>", '<div class="modal"><a href="/">Gone</a></div>']) {
    strictEqual(textOf(html), "Gone", html);
  }
  strictEqual(textOf("<nav>Home</nav><footer>Imprint</footer>"), "Home\nImprint");
  strictEqual(textOf(""), "");
  strictEqual(textOf("<frameset></frameset>"), "");
});

Deno.test("the document is not changed, and the content keeps its base URL", () => {
  const document = parseHtml('<nav>Menu</nav><main><a href="a">Text</a></main>', { url: "https://example.com/" });
  const before = toMarkdown(document);
  strictEqual(toMarkdown(mainContent(document)), "[Text](https://example.com/a)");
  strictEqual(toMarkdown(document), before);
});

Deno.test("an article may be made of blocks of different kinds", () => {
  const blocks = `<div class="rich-text"><h1>The new bridge</h1>${prose("the bridge", 24)}</div>
    <div class="closing-block"><h2>What happens next</h2>${prose("the future", 2)}</div>`;
  for (const article of [blocks, `<div class="inner">${blocks}</div>`]) {
    check(`<nav>Menu</nav><article>${article}</article><div>${prose("the publisher", 1)}</div>`, {
      has: ["the bridge", "What happens next", "the future"],
      lacks: ["the publisher"],
    });
  }
});

Deno.test("a manual keeps its tasks and the titles that unfold, and loses its skip link", () => {
  const document = parseHtml(`<main><a href="#nav">Jump to navigation</a><h1>API</h1><p>Read on.</p>
    <div><button aria-expanded="false"><span>GET</span> /samples</button></div>
    <div><button aria-expanded="false">Show more</button><button aria-expanded="false" aria-haspopup="menu">v2</button></div>
    <ul><li><label><input type="checkbox" disabled checked></label> Works on Linux</ul></main>`);
  strictEqual(toMarkdown(mainContent(document)), "# API\n\nRead on.\n\nGET /samples\n\n- [x] Works on Linux");
});

Deno.test("a price for screen readers is kept if it is the only one, beside much prose", () => {
  const price = '<span class="sr-only">$19.99</span><span aria-hidden="true">$<span>19</span><span>99</span></span>';
  check(`<h1>Kettle</h1>${prose("kettles", 9)}<p>Spare lid ${price}<span class="sr-only">Close</span></p>`, {
    has: ["Spare lid $19.99"],
    lacks: ["$19^99", "Close"],
  });
});

const productCard = (name, i) =>
  `<li><a href="/${i}"><img src="/${i}.png"><h3>${name} ${i}</h3></a><p>$${i}.99</p><p>In stock, and ready to be sent</p>`;
const cards = (name, count = 8) => `<ul>${repeat(count, (i) => productCard(name, i))}</ul>`;
const PRODUCT_URL = "https://example.com/products/kettle";

Deno.test("a product comes without its reviews and other products, however many they are", () => {
  const product = `<meta property="og:type" content="product"><h1>Kettle</h1><p class="price">$24.00</p>${
    prose("boiling", 1)
  }`;
  const others = [
    `<div class="review-list">${prose("my opinion", 30)}</div>`,
    `<section><h2>51 Reviews</h2>${prose("my opinion", 8)}</section>`,
    cards("Toaster", 12),
    "<p>{{product.discount}}</p>",
  ];
  for (const other of others) strictEqual(textOf(product + other, PRODUCT_URL), textOf(product, PRODUCT_URL), other);
  check(`<h1>Kettle</h1><p>Sale ended</p><div><h2>Similar items</h2>${cards("Toaster")}</div>`, {
    has: ["Sale ended"],
    lacks: ["Toaster"],
    url: PRODUCT_URL,
  });
});

Deno.test("a review of a product is the content of its own page", () => {
  check(
    `<script type="application/ld+json">[{"@type":"Article"},{"@type":"Product"}]</script>
    <h1>Kettle, tested</h1><p>$24.00</p><div class="review-body">${prose("my opinion")}</div>`,
    { has: ["my opinion"] },
  );
});

Deno.test("a shop's copies come once, but what is true of two things stays", () => {
  const summary = "<div><p>Weight</p><p>2 oz</p><p>Holds</p><p>12 cards</p></div>";
  const row = "<tr><td>Stainless steel, brushed by hand</td></tr>";
  const text = textOf(`<h1>Wallet</h1><p>$76</p>${summary}${summary}<table>${row}${row}</table>`, PRODUCT_URL);
  strictEqual(text, `Wallet\n$76\nWeight\n2 oz\nHolds\n12 cards${"\nStainless steel, brushed by hand".repeat(2)}`);
  const listing = textOf(`<h1>Kettles</h1>${cards("Kettle").replaceAll("<p>$", "<p>New</p><p>New</p><p>$")}`);
  strictEqual(listing.match(/New/g).length, 8);
  strictEqual(listing.match(/In stock/g).length, 8);
});

Deno.test("a listing keeps its cards beside much prose, and the prose that is below its <main>", () => {
  const listing = `<h1>Kettles</h1><p>Up to $99</p>${cards("Kettle")}`;
  const about = `<div>${repeat(12, (i) => prose(`choice ${i}`, 1))}</div>`;
  const expected = { has: ["Kettle 0\n$0.99", "Kettle 7", "choice 11"] };
  check(listing + about, expected);
  check(`<main>${listing}</main><div>${prose("choice 11", 1)}</div>`, expected);
  check(listing, { has: ["Kettle 7"], url: "https://example.com/products/kettles" });
});

Deno.test("what a class hides is left out, unless it may unfold", () => {
  check(
    `<h1>Help</h1>${prose("help")}<p class="d-md-none">For phones</p><p class="hidden md:block">For desks</p>
    <p class="hidden">Try again</p><div class="hidden">${prose("the answer", 1)}</div>`,
    { has: ["For desks", "the answer"], lacks: ["For phones", "Try again"] },
  );
});

Deno.test("a footer that names an amount is still a footer", () => {
  const prose = "<p>Coffee tastes better when it is freshly ground, and when the water has stopped boiling.".repeat(3);
  const page = parseHtml(`<article><h1>Water</h1>${prose}</article><div id=footer>Delivery from £4.90</div>`);
  strictEqual(toText(mainContent(page)).includes("Delivery"), false);
});
