import { deepStrictEqual, ok, strictEqual } from "node:assert";
import { mainContent, parseHtml, toMarkdown, toText } from "../mod.ts";
import { MAX_DEPTH } from "../nodes.ts";
import { parsePage } from "../parse_page.ts";
import { scanHtml } from "../scan.ts";

const boundary = (id: string, fallback: string) => `<!--$?--><template id="B:${id}"></template>${fallback}<!--/$-->`;
const part = (id: string, html: string) => `<div hidden id="S:${id}">${html}</div>`;
const shadow = (html: string) => `<template shadowrootmode="open">${html}</template>`;

const STREAMED = `<main><h1>Kettle</h1>${boundary("0", '<p class="price">Loading…</p>')}<p>Boils fast.</p></main>
  ${part("0", '<p class="price">£24.00</p>')}<script>$RC("B:0","S:0")</script>`;
const SHADOWED = `<h1>Kettle</h1><x-price>${shadow('<p class="price">£24.00</p>')}</x-price><p>Boils fast.</p>`;

function check(cases: [string, string][]): void {
  for (const [html, expected] of cases) strictEqual(toText(parsePage(`<body>${html}`)), expected, html);
}

Deno.test("selectors find a streamed part and a shadow root in their places", () => {
  for (const html of [STREAMED, SHADOWED]) {
    const prices = parsePage(html).querySelectorAll("h1 + .price, x-price > .price, .price");
    deepStrictEqual(prices.map((price) => price.textContent), ["£24.00"]);
  }
});

Deno.test("parseHtml keeps the tree as it is written, and is read as the assembled page", () => {
  for (const html of [STREAMED, SHADOWED]) {
    const document = parseHtml(html);
    deepStrictEqual(document.getAll(".price"), ["£24.00"]);
    strictEqual(toText(document.body!), "Kettle\n£24.00\nBoils fast.");
    strictEqual(toText(mainContent(document)), "Kettle\n£24.00\nBoils fast.");
    strictEqual(toMarkdown(document), "# Kettle\n\n£24.00\n\nBoils fast.");
    ok(document.querySelector("template"));
  }
});

Deno.test("streamed parts nest, fill tables, and leave a fallback whose part never came", () => {
  check([
    [`a ${boundary("0", "wait <!--$-->more<!--/$--> still")} c${part("0", "b")}`, "a b c"],
    [`${boundary("0", "wait")} c${part("0", `a ${boundary("1", "wait")}`)}${part("1", "b")}`, "a b c"],
    [`a <template id="P:1f"></template> c${part("1f", "b")}`, "a b c"],
    [`<p><template id="appP:1"></template> b</p><div hidden id="appS:1">a</div>`, "a b"],
    [`<table><tr><td>a</td><template id="P:1"></template></table><table hidden><tr id="S:1"><td>b</table>`, "a\tb"],
    [`${boundary("0", "wait")}`, "wait"],
    [`<div>${boundary("0", "wait").replace("<!--/$-->", "")}</div>b${part("0", "a")}`, "a\nb"],
    [part("0", `a ${boundary("0", "b")}`), "a b"],
  ]);
});

Deno.test("a shadow root shows its host's children only in its slots", () => {
  check([
    [`<div>${shadow("<slot name=b></slot> <slot></slot> <slot></slot>")}a<i slot=b>b</i><i slot=c>c</i></div>`, "b a"],
    [`<div>${shadow("<slot name=b>fallback</slot>")}unslotted</div>`, "fallback"],
    [`<x-a>${shadow(`<x-b>${shadow("(<slot></slot>)")}[<slot></slot>]</x-b>`)}a</x-a>`, "([a])"],
    [`<div><template shadowrootmode=CLOSED>a</template>${shadow("b")}</div>`, "a"],
  ]);
});

Deno.test("a plain template stays out, and so does a shadow root that a browser would refuse", () => {
  check([
    [`<div>a<template>b</template></div><p>${shadow("c<template>d</template>")}</p>`, "a\nc"],
    ["<div>a<template shadowrootmode=ajar>b</template></div>", "a"],
    [`<ul>${shadow("b")}<li>a</ul>`, "a"],
    [`a<template><div>${shadow("b")}</div></template>`, "a"],
  ]);
});

Deno.test("the assembled page keeps its base and its mode", () => {
  const page = parsePage(`<base href="/shop/"><p>${shadow('<a class="Tea" href="tea"></a>')}`, {
    url: "https://h.test/",
  });
  strictEqual(page.get(".tea::url"), "https://h.test/shop/tea");
});

Deno.test("the links of a shadow root are the page's links", () => {
  const html = `<p>${shadow("<a href=a></a><template><a href=no></a></template><a href=b></a>")}</p>
    <template><p>${shadow("<a href=no></a>")}</p><a href=no></a></template><a href=c></a>`;
  deepStrictEqual(scanHtml(html, 10).links.map(({ href }) => href), ["a", "b", "c"]);
});

Deno.test("a long chain of parts loses no text, and nests no deeper than any page", () => {
  const count = 20_000;
  const id = (number: number) => number.toString(16);
  const parts = Array.from({ length: count }, (_, i) => part(id(i), `<b>x${boundary(id(i + 1), "")}</b>`));
  const page = parsePage(`<body>${boundary("0", "")}${parts.join("")}`);
  strictEqual(toText(page), "x".repeat(count));
  let depth = 0;
  for (let outer = page.querySelectorAll("b").at(-1) ?? null; outer; outer = outer.parentElement) depth++;
  strictEqual(depth, MAX_DEPTH + 1);
});
