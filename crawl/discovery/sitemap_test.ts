import { deepStrictEqual, match, ok, strictEqual } from "node:assert";
import { gzipSync } from "node:zlib";
import { startFakeSite } from "../../fake_site.ts";
import { crawled, links, pagePaths } from "../../tests/helpers.ts";
import { readSitemap } from "./sitemap.ts";

const read = (text) => readSitemap(new TextEncoder().encode(text));
const urlset = (urls) => `<urlset>${urls.map((url) => `<url><loc>${url}</loc></url>`).join("\n")}</urlset>`;
const many = (count) => Array.from({ length: count }, (_, i) => `http://h/${i}`);

Deno.test("each format of sitemap and feed is read as sites write it", async () => {
  const expected = ["http://h/a?x=1&y=2", "http://h/b"];
  const texts = [
    `\ufeff\n  <?xml version="1.0"?><!-- <url><loc>no</loc></url> -->${
      urlset(["\n http://h/a?x=1&amp;y=2 ", "<![CDATA[http://h/b]]>"])
    }`,
    `<s:urlset><s:url><s:loc>http://h/a?x=1&y=2</s:loc><image:image><image:loc>no</image:loc></image:image></s:url>
     <s:url><s:loc>http://h/b</s:loc></s:url><s:url><s:loc>http://h/cut`,
    "\ufeffhttp://h/a?x=1&y=2\r\n\r\nnot a url\r\n  http://h/b",
    `<rss><channel><link>no</link><image><url>no</url><link>no</link></image><item><link>http://h/a?x=1&#38;y=2</link></item>
     <item><atom:link href="no"/><link>http://h/b</link></item></channel></rss>`,
    `<rdf:RDF><item><link>http://h/a?x=1&amp;y=2</link></item><item><link>http://h/b</link></item></rdf:RDF>`,
    `<feed><link href="no"/><entry><link rel="edit" href="no"/><link href="http://h/a?x=1&amp;y=2"/></entry>
     <entry><link href='http://h/b' rel='alternate'/></entry></feed>`,
  ];
  for (const text of texts) {
    deepStrictEqual((await read(text)).pages, expected, text);
    deepStrictEqual((await readSitemap(gzipSync(text))).pages, expected, text);
  }
  for (const text of ["", "<html><a>", "just words", '{"a": 1}']) strictEqual(await read(text), undefined);
});

Deno.test("a sitemap keeps 50,000 URLs, and what can be read of a damaged one", async () => {
  deepStrictEqual(await read(urlset(many(50_000))), { pages: many(50_000), sitemaps: [] });
  const long = await read(urlset(many(50_001)));
  deepStrictEqual([long.pages.length, long.cut], [50_000, "It lists more than 50,000 URLs"]);
  const packed = gzipSync(urlset(many(40_000)));
  const half = await readSitemap(packed.subarray(0, packed.length >> 1));
  match(half.cut, /damaged/);
  ok(half.pages.length > 10_000);
});

Deno.test("sitemaps go first, each once, and never lead off the site", async () => {
  await using site = startFakeSite({ robots: "Sitemap: /index\nSitemap: http://elsewhere.test/map.xml" });
  const index = ["/index", "/packed", "/missing"].map((path) => `<sitemap><loc>${site.url}${path}</loc></sitemap>`);
  site.routes["/index"] = { body: `<sitemapindex>${index}</sitemapindex>` };
  site.routes["/packed"] = { body: gzipSync(urlset([`${site.url}/product/7`, "http://elsewhere.test/page"])) };
  const { paths, why, stats } = await crawled(site.url, { sitemaps: true, depth: 0, intervalMs: 1 });
  deepStrictEqual(pagePaths(site), ["/", "/index", "/packed", "/missing", "/product/7"]);
  deepStrictEqual(paths, ["/", "/product/7"]);
  deepStrictEqual([why["/map.xml"], why["/page"], why["/missing"], stats.sitemaps], [
    "off-site",
    "off-site",
    "bad-sitemap",
    2,
  ]);
});

Deno.test("/sitemap.xml is the fallback, and a sitemap works as a start URL", async () => {
  await using site = startFakeSite({ robots: "" });
  strictEqual((await crawled(site.url, { sitemaps: true, depth: 0 })).pages.length, 13);
  strictEqual((await crawled(`${site.url}/sitemap.xml`, { depth: 0 })).pages.length, 12);
});

Deno.test("a sitemap that is also a link is read, and a page that a missing one redirects to is kept", async () => {
  await using site = startFakeSite({ robots: "Sitemap: /old.xml\nSitemap: /lost.xml" });
  Object.assign(site.routes, {
    "/": links("/sitemap.xml", "/about"),
    "/old.xml": { redirect: "/sitemap.xml" },
    "/lost.xml": { redirect: "/about" },
    "/notes": { body: `My notes\nSee\n${site.url}/about\n`, headers: { "content-type": "text/plain" } },
  });
  const { paths } = await crawled(site.url, { sitemaps: true, depth: 1 });
  ok(paths.includes("/about") && paths.includes("/product/12"));
  deepStrictEqual((await crawled(`${site.url}/notes`)).paths, ["/notes"]);
});
