import { deepStrictEqual, ok, strictEqual } from "node:assert";
import { seeded } from "../../tests/helpers.ts";
import { mainContent, toMarkdown, toText } from "../mod.ts";
import { parseXml } from "./parse_xml.ts";

const feed = parseXml(
  `\ufeff<?xml version="1.0"?><?xml-stylesheet href="a.xsl"?>
  <rss xmlns:dc="http://purl.org/dc/elements/1.1/"><channel><title>News</title><!-- <item>no</item> -->
  <item><title><![CDATA[Tea & cake]]></title><link> https://example.com/a </link>
    <description><![CDATA[Now <b>cheap</b> &amp; hot]]></description><pubDate>Monday</pubDate>
    <dc:creator>Ann</dc:creator><enclosure url="/a.mp3" isFree='yes' hidden=""/><media:title>Cover</media:title></item>
  <item><title>Caf&#233; &lt;b&gt;&nbsp;&unknown; &copyright; R&D</title></item></channel></rss>`,
  { url: "https://example.com/feed.xml" },
);
const [first, second] = feed.querySelectorAll("item");

Deno.test("CDATA is text, and <link> and <title> are elements like any other", () => {
  deepStrictEqual(first.getAll("title, link, description"), [
    "Tea & cake",
    "https://example.com/a",
    "Now <b>cheap</b> &amp; hot",
  ]);
  deepStrictEqual(first.getAll("link::url, enclosure::url"), ["https://example.com/a", "https://example.com/a.mp3"]);
  strictEqual(second.get(":scope"), "Café <b>\u00a0&unknown; &copyright; R&D");
});

Deno.test("names keep their case and their prefix", () => {
  deepStrictEqual([first.get("pubDate"), first.get("pubdate")], ["Monday", undefined]);
  deepStrictEqual(first.getAll("[isFree]::attr(isFree), [isfree]::attr(url)"), ["yes"]);
  deepStrictEqual([first.get("dc\\:creator"), first.get("*|creator"), first.get("creator")], ["Ann", "Ann", undefined]);
  deepStrictEqual(first.getAll("*|title"), ["Tea & cake", "Cover"]);
  strictEqual(first.querySelector("*|creator")?.namespaceURI, "http://purl.org/dc/elements/1.1/");
  strictEqual(first.querySelector("enclosure + *")?.namespaceURI, "");
});

Deno.test("a record's elements get a line each, and XHTML in it reads as HTML", () => {
  const entry = parseXml(`<entry xmlns="http://www.w3.org/2005/Atom" xml:base="https://h.test/a/"><title>A <i>big</i>
    pot</title><meta hidden="">1</meta><link href="b"/><div xmlns="http://www.w3.org/1999/xhtml"><b>2</b><sup>3</sup>
    <script>no</script></div><script>4</script></entry>`);
  strictEqual(toText(entry), "A big pot\n1\n2^3\n4");
  strictEqual(entry.get("link::url"), "https://h.test/a/b");
});

Deno.test("mistakes cost no text", () => {
  const trees = {
    "<a><b>1<c>2</b>3</x></a>": "<a><b>1<c>2</c></b>3</a>",
    "<a x=1 x=2 y z='>\n'>1 < 2<b <c/>": '<a x="1" y="" z="&gt; ">1 &lt; 2<b><c></c></b></a>',
    "warning<a><![CDATA[cut": "<a>cut</a>",
    "no XML": "<parsererror></parsererror>",
  };
  for (const [xml, expected] of Object.entries(trees)) strictEqual(parseXml(xml).innerHTML, expected, xml);
});

Deno.test("declared entities are expanded within a limit, and external ones never", () => {
  const doctype = `<!DOCTYPE a SYSTEM "a>.dtd" [<!-- it's --><!ENTITY co "A &amp; B"><!ENTITY file SYSTEM "a.txt">]>`;
  strictEqual(parseXml(`${doctype}<a>&co; &file;</a>`).get("a"), "A & B &file;");
  const doublings = Array.from({ length: 60 }, (_, i) => `<!ENTITY e${i + 1} "&e${i};&e${i};">`).join("");
  const text = parseXml(`<!DOCTYPE a [<!ENTITY e0 "xx">${doublings}]><a>${"&e17;&e60;".repeat(1000)}</a>`).get("a")!;
  ok(text.length < 1_100_000, String(text.length));
});

Deno.test("deep nesting and stray end tags lose no text", () => {
  const count = 50_000;
  const document = parseXml(`<r>${'<a xmlns:p="u">x'.repeat(count)}${"</b>".repeat(count)}`);
  strictEqual(document.documentElement.textContent.length, count);
  strictEqual(document.querySelectorAll("a").length, count);
});

Deno.test("no mixture of markup makes it throw", () => {
  const pieces = ["<a>", "</a>", "<body>", "<br>", "<table>", "<td>", "<li>", "<p:b ", "/>", ">", "<", "=", '"', "'"];
  pieces.push("<![CDATA[", "]]>", "<!--", "-->", "<?", "<!ENTITY e ", "[", "&e;", "&#0;", "x", " ", "xmlns=");
  pieces.push('<template xmlns="http://www.w3.org/1999/xhtml">', '<ul xmlns="http://www.w3.org/1999/xhtml">');
  for (let seed = 0; seed < 1000; seed++) {
    const random = seeded(seed);
    const xml = Array.from({ length: 30 }, () => pieces[Math.floor(random() * pieces.length)]).join("");
    const document = parseXml(xml);
    ok(document.documentElement, xml);
    for (const text of [toText(document), toMarkdown(document), toText(mainContent(document))]) {
      ok(text.length <= 10 * xml.length, xml);
    }
  }
});
