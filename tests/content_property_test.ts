/** Seeded pages for `toText`, `toMarkdown` and `mainContent`. `deno task fuzz` runs many more rounds. */
import { deepStrictEqual, doesNotMatch, ok, strictEqual } from "node:assert";
import { watchedText } from "../html/content/watched_text.ts";
import { appendChild, createElement, insertText } from "../html/edit.ts";
import { mainContent, parseHtml, toMarkdown, toText } from "../html/mod.ts";
import { seeded } from "./helpers.ts";

const PAGES = 400 * Number(Deno.env.get("FUZZ_ROUNDS") ?? 1);

const INLINE_TAGS = [
  "b",
  "em",
  "strong",
  "del",
  "sup",
  "span",
  "br",
  "a href=/a",
  "a href=javascript:f",
  "span hidden",
];
const BLOCK_TAGS = ["p", "div", "h1", "h2", "ul", "ol start=7", "li", "blockquote", "hr"];
const TABLE_TAGS = ["table", "caption", "tr", "td", "th", "td colspan=900", "td rowspan=0"];
const PAGE_TAGS = ["main", "nav", "aside", "footer", "form", "button", "div class=sidebar", "div class=comments"];
const CONTEXT_TAGS = [
  "label for=a",
  "button role=tab",
  "div role=tabpanel hidden",
  "button aria-expanded=false",
  "div hidden",
  "span aria-hidden=true",
  "span style=text-decoration:line-through",
  "template shadowrootmode=open",
  "slot",
  "template id=P:1",
  "div hidden id=S:1",
  "input type=checkbox",
];
const TAGS_BUT_CODE = [...INLINE_TAGS, ...BLOCK_TAGS, ...TABLE_TAGS, ...PAGE_TAGS, ...CONTEXT_TAGS];
const ALL_TAGS = [...TAGS_BUT_CODE, "pre", "code", "img src=i", "math", "svg", "template", "select"];
const MARKUP = ["*", "_", "`", "```", "~~", "[", "](u)", "!", "\\", "|", "# ", "- ", "1. ", "&lt;i>", "&amp;lt;"];
const NOISE = [...MARKUP, " ", "\n", "\u00a0", "字", "😀", "$5", "Long enough to count as a sentence of prose. "];

/** Tag soup in which each word, `w0w`, `w1w` and so on, comes once. */
function* pages(tags) {
  for (let seed = 0; seed < PAGES; seed++) {
    const random = seeded(seed);
    const pick = (list) => list[Math.floor(random() * list.length)];
    const open = [];
    const length = random() * 80;
    let html = "";
    for (let i = 0; i < length; i++) {
      const choice = random();
      if (choice < 0.35) {
        open.push(pick(tags));
        html += `<${open.at(-1)}>`;
      } else if (choice < 0.55) {
        html += `</${open.pop() ?? "p"}>`;
      } else {
        html += choice < 0.75 ? `w${i}w` : pick(NOISE);
      }
    }
    yield { html, document: parseHtml(html, { url: "https://example.com/" }) };
  }
}

const wordsOf = (text) => text.match(/w\d+w/g) ?? [];

Deno.test("Markdown has each word of the text once, and is in proportion to the page", () => {
  for (const { html, document } of pages(ALL_TAGS)) {
    const markdown = toMarkdown(document);
    deepStrictEqual(wordsOf(markdown).sort(), wordsOf(toText(document)).sort(), html);
    ok(markdown.length <= 10 * html.length, html);
  }
});

Deno.test("a page's text never becomes HTML, an entity, code or a link", () => {
  for (const { html, document } of pages(TAGS_BUT_CODE)) {
    const unescaped = toMarkdown(document).replace(/\\[!-~]/g, "?");
    doesNotMatch(unescaped, /<i>|&lt;|`|\]\(u\)|javascript/, html);
  }
});

Deno.test("the main content is part of the page's text, is not empty, and leaves the page as it was", () => {
  for (const { html, document } of pages(ALL_TAGS)) {
    const before = document.documentElement.outerHTML;
    const text = toText(mainContent(document));
    strictEqual(document.documentElement.outerHTML, before, html);
    const pageWords = wordsOf(toText(document));
    const contentWords = wordsOf(text);
    strictEqual(new Set(contentWords).size, contentWords.length, html);
    ok(contentWords.every((word) => pageWords.includes(word)), html);
    ok(pageWords.length === 0 || text !== "", html);
  }
});

Deno.test("the watched text has only words that the page shows", () => {
  for (const { html, document } of pages(ALL_TAGS)) {
    const pageWords = wordsOf(toText(document));
    const watchedWords = wordsOf(watchedText(document));
    ok(watchedWords.every((word) => pageWords.includes(word)), html);
  }
});

Deno.test("30,000 nested elements lose no text", () => {
  const depth = 30_000;
  for (const names of [["div", "b", "sup"], ["ul", "li", "blockquote"], ["table", "tr", "td"]]) {
    // The parser limits a tree's depth, so this one is built by hand.
    const document = parseHtml("");
    let parent = document.body;
    for (let i = 0; i < depth; i++) {
      const child = createElement(document, names[i % names.length]);
      appendChild(parent, child);
      insertText(child, "x", null);
      parent = child;
    }
    for (const text of [toText(document), toMarkdown(document), toText(mainContent(document)), watchedText(document)]) {
      strictEqual(text.match(/x/g).length, depth, names[0]);
      ok(text.length < 100 * depth, names[0]);
    }
  }
});

Deno.test("a page can't make its Markdown grow out of proportion", () => {
  const long = "a".repeat(100_000);
  const hostile = {
    spans: `<table>${"<tr><td colspan=1000 rowspan=65534>x<td>x".repeat(2000)}`,
    "short rows": `<table><tr>${"<th>x".repeat(3000)}${"<tr><td>x".repeat(3000)}`,
    "one link on many blocks": `<a href="/${long}">${"<p>x".repeat(3000)}`,
    "a long base": `<base href="https://example.com/${long}/">${"<a href=b>x</a>".repeat(3000)}`,
    indentation: `${"<ol start=999999999><li>".repeat(30)}<pre>${"x\n".repeat(200_000)}`,
    backticks: `<pre>${"`".repeat(500_000)}x</pre>${" ".repeat(500_000)}x`,
  };
  for (const [name, html] of Object.entries(hostile)) {
    const document = parseHtml(html, { url: "https://example.com/" });
    const markdown = toMarkdown(document);
    ok(markdown.length < 5_000_000, name);
    ok(markdown.match(/x/g).length >= toText(document).match(/x/g).length, name);
  }
});
