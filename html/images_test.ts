import { strictEqual } from "node:assert";
import { parseHtml, toMarkdown } from "./mod.ts";

const EMBEDDED = "data:image/gif;base64,R0lG";
const parse = (html: string) => parseHtml(html, { url: "https://h.test/" });

Deno.test("an image's address is the real one, in fields and in Markdown", () => {
  const images = [
    '<img src="/blank.gif" data-src="/kettle.jpg">',
    '<img src="/blurred.jpg" data-lazy-src="/kettle.jpg">',
    `<img src="${EMBEDDED}" data-srcset="/small.jpg 320w, /kettle.jpg 800w,/middle.jpg 400w">`,
    '<img src="/img/placeholder-2.png?v=1" srcset="/kettle.jpg, /large.jpg 2x">',
    `<img src="${EMBEDDED}" data-image-src="/kettle.jpg">`,
    `<picture><source data-srcset="/kettle.jpg"><img src="${EMBEDDED}"></picture>`,
    '<img src="/kettle.jpg" data-zoom-src="/large.jpg" srcset="/large.jpg 900w">',
    '<img src="/kettle.jpg" data-src="/kettle_{width}x.jpg" data-lazy="true">',
    `<img src="${EMBEDDED}" data-src="/kettle.jpg"><noscript><img src="/kettle.jpg"></noscript>`,
  ];
  for (const html of images) {
    strictEqual(parse(html).get("img::url"), "https://h.test/kettle.jpg", html);
    strictEqual(toMarkdown(parse(html)), "![](https://h.test/kettle.jpg)", html);
  }
});

Deno.test("an image with no better address keeps its own, and ::attr(src) is as written", () => {
  strictEqual(parse('<img src="/blank.gif" data-src="/kettle.jpg">').get("img::attr(src)"), "/blank.gif");
  strictEqual(parse('<img src="/pixel-9.jpg">').get("img::url"), "https://h.test/pixel-9.jpg");
  strictEqual(parse(`<img src="${EMBEDDED}">`).get("img::url"), EMBEDDED);
  strictEqual(toMarkdown(parse('<img src="kettle">')), "![](https://h.test/kettle)");
  strictEqual(parse('<img srcset="/w_8,h_6/a.jpg 8w">').get("img::url"), "https://h.test/w_8,h_6/a.jpg");
});
