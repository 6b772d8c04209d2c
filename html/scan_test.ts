import { deepStrictEqual, strictEqual } from "node:assert";
import { crawled, pretend } from "../tests/helpers.ts";
import { scanHtml } from "./scan.ts";

const hrefs = (html) => scanHtml(html, 100).links.map(({ href }) => href);

Deno.test("links are those that a browser sees", () => {
  const cases = {
    [`<a href="a"><A HREF='b'><a href=c><a\nhref = "d" ><a/href="e"><a x="1"href="f">`]: ["a", "b", "c", "d", "e", "f"],
    [`<a href="a" href="b"><a href=c/>`]: ["a", "c/"],
    [`<!-- <a href="no"> --><a href="a"><!--><a href="b"><!-- --!><a href="c"><!-- <a href="no">`]: ["a", "b", "c"],
    [`<script>"<a href='no'>"</script ><a href="a"><style><a href="no"></STYLE><textarea><a href="no">`]: ["a"],
    [`<script><!--<script></script><a href="no">--></script><a href="a">`]: ["a"],
    [`<p title="<b><a href='no'>"><a href="a"><p title='<a href="no">'>`]: ["a"],
    [`<a href="?a=1&amp;b=2&copy=3&#x41;&#66&unknown;">`]: ["?a=1&b=2&copy=3AB&unknown;"],
    [`1 < 2 <3 <a href="a"> <?php <a href="no"> <a href="b"> <a href="unclosed`]: ["a", "b"],
    [`<template><a href="no"></template><noscript><a href="a"></noscript><svg><style/><a href="b"></svg>`]: ["a", "b"],
    [`<area href="a"><frame src="b"><link rel="next" href="c"><link rel="stylesheet" href="no"><img src="no">`]: [
      "a",
      "b",
      "c",
    ],
    [`<meta http-equiv="Refresh" content="0; URL='a'"><a href="a#x"><a name="no">`]: ["a"],
  };
  for (const [html, expected] of Object.entries(cases)) deepStrictEqual(hrefs(html), expected, html);
});

Deno.test("tags that look like the ones that the scan steps over are still read", () => {
  const page = `<!DOCTYPE html "><a href="a">"><a id="x"><a\n  download href="b"/><a href href="no"><a-b href="no">
    <link rel="icon" href="no"/><link rel="next" href="c"><link rel="prev next" href="d"><link rel="canonical" href="e">
    <script src="a.js"></script><script type="application/ld+json"></script><svg/><title>Tea</title>`;
  const { canonical, jsonLd, title } = scanHtml(page, 100);
  deepStrictEqual(hrefs(page), ["a", "b", "", "c", "d"]);
  deepStrictEqual({ canonical, jsonLd, title }, { canonical: "e", jsonLd: [""], title: "Tea" });
});

Deno.test("an iframe's source is a link, and its content is not", () => {
  deepStrictEqual(hrefs(`<iframe src="a"><a href="no"></iframe><iframe src=""></iframe><a href="b">`), ["a", "b"]);
});

Deno.test("a script closes itself only in XHTML", () => {
  const page = `<script src="a.js"/><title/><template/><a href="a"/><![CDATA[ > <a href="no"> ]]>`;
  deepStrictEqual(scanHtml(page, 100, { xml: true }).links, [{ href: "a", rel: "" }]);
  deepStrictEqual(hrefs(page), []);
});

Deno.test("the scan knows every character reference", () => {
  strictEqual(scanHtml("<title>&Zcaron;&rightarrow;</title>", 0).title, "Ž→");
});

Deno.test("a page offers its title, meta tags, canonical URL, JSON-LD and links, in any encoding", async () => {
  const html = `<base href="/shop/"><svg><title>icon</title></svg><title> Café &amp;\n thé </title>
    <meta name="Description" content="crème"><meta property="og:type" content="product"><link rel=canonical href="c">
    <script type="application/ld+json">/*<![CDATA[*/ {"name": "brû\nlée"} /*]]>*/</script>
    <script type="application/ld+json">[{"a": 1}, {"b": 2}]</script><script type="application/ld+json">{broken</script>
    <a href="  é\n1 "></a><a href="http://[bad"></a><a href="mailto:a@b.c"></a><a rel="noopener NOFOLLOW" href="n"></a>`;
  const bodies = { "utf-8": html, "iso-8859-1": Uint8Array.from(html, (char) => char.charCodeAt(0)) };
  for (const [charset, body] of Object.entries(bodies)) {
    const fetch = pretend(() => new Response(body, { headers: { "content-type": `text/html; charset=${charset}` } }));
    const { pages: [page] } = await crawled("http://shop.test/", { fetch, depth: 0, jsonLd: true });
    strictEqual(page.title, "Café & thé");
    deepStrictEqual(page.meta, { "description": "crème", "og:type": "product" });
    strictEqual(page.canonical, "http://shop.test/shop/c");
    deepStrictEqual(page.row.json_ld, [{ name: "brû lée" }, { a: 1 }, { b: 2 }]);
    deepStrictEqual(page.links, [
      { url: "http://shop.test/shop/%C3%A91", rel: "", nofollow: false },
      { url: "http://shop.test/shop/n", rel: "noopener nofollow", nofollow: true },
    ]);
  }
});
