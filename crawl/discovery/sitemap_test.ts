import { deepStrictEqual, match, ok, strictEqual } from "node:assert";
import { Buffer } from "node:buffer";
import { gzipSync } from "node:zlib";
import { startFakeSite } from "../../fake_site.ts";
import { State } from "../../mod.ts";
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
  deepStrictEqual(await read(urlset(many(50_000))), { pages: many(50_000), sitemaps: [], lastModified: new Map() });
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

Deno.test("text after the gzip data loses nothing", async () => {
  for (const count of [2, 5000]) {
    for (const tail of ["\n", "\r\n", "\n<!-- cached in 0.2 s -->\n", "\0\0\0\0"]) {
      const { pages, cut } = await readSitemap(Buffer.concat([gzipSync(urlset(many(count))), Buffer.from(tail)]));
      deepStrictEqual([pages, cut], [many(count), undefined]);
    }
  }
});

Deno.test("a sitemap is read in the encoding that it declares", async () => {
  const xml = (label) => `<?xml version="1.0" encoding='${label}'?>${urlset(["http://h/café"])}`;
  const cases = [
    [Buffer.from(xml("ISO-8859-1"), "latin1"), "text/xml; charset=utf-8"],
    [gzipSync(Buffer.from(xml("ISO-8859-1"), "latin1"))],
    [Buffer.from("\ufeff" + xml("UTF-16"), "utf16le")],
    [Buffer.from(xml("UTF-16"))],
    [Buffer.from(xml("no-such"))],
    [Buffer.from("http://h/café", "latin1"), "text/plain; charset=iso-8859-1"],
  ];
  for (const [body, contentType] of cases) {
    deepStrictEqual((await readSitemap(body, { contentType })).pages, ["http://h/café"]);
  }
});

Deno.test("a guid, bare text and xml:base give URLs", async () => {
  const rss = await read(`<rss><channel><image><url>http://h/logo</url></image>
    <item><guid>http://h/a</guid></item><item><guid>http://h/no</guid><link>http://h/b</link></item>
    <item><guid isPermaLink="false">http://h/no</guid></item><item><guid>1234</guid></item></channel></rss>`);
  deepStrictEqual([rss.pages, rss.cut], [["http://h/a", "http://h/b"], undefined]);
  const index = await read(`<sitemapindex><sitemap> http://h/1.xml </sitemap>
    <sitemap><lastmod>2026-01-01</lastmod><![CDATA[http://h/2.xml]]></sitemap></sitemapindex>`);
  deepStrictEqual(index.sitemaps, ["http://h/1.xml", "http://h/2.xml"]);
  const atom = `<feed xml:base="/blog/"><entry xml:base="2026/"><link href="a"/></entry>
    <entry><source><link href="no"/></source><link href="b"/></entry>
    <entry><link xml:base="http://h/x/" href="c"/></entry></feed>`;
  const { pages } = await readSitemap(Buffer.from(atom), { url: "http://h/feeds/all" });
  deepStrictEqual(pages, ["http://h/blog/2026/a", "http://h/blog/b", "http://h/x/c"]);
});

Deno.test("a sitemap that breaks off says so", async () => {
  const { pages, cut } = await read("<urlset><url><loc>http://h/a</loc></url><url><loc>http://h/b</loc>");
  deepStrictEqual([pages, cut], [["http://h/a", "http://h/b"], "It ends before its closing tag"]);
});

Deno.test("each URL's date is read, and junk is no date", async () => {
  const noon = Date.UTC(2026, 0, 14, 12);
  const dates = {
    "2026-01-14": Date.UTC(2026, 0, 14),
    "2026-01": Date.UTC(2026, 0),
    "2026-01-14T13:00+01:00": noon,
    "2026-01-14T13:00:00.000+0100": noon,
    " 2026-01-14 12:00:00 ": noon,
    "Wed, 14 Jan 2026 07:00:00 EST": noon,
    "14 Jan 2026 13:00 +0100": noon,
    "0": undefined,
    "0000-00-00": undefined,
    "14/01/2026": undefined,
  };
  for (const [date, expected] of Object.entries(dates)) {
    const texts = [
      `<urlset><url><lastmod>${date}</lastmod><loc>/a</loc></url><url><loc>/b</loc></url></urlset>`,
      `<sitemapindex><sitemap><loc>/a</loc><lastmod>${date}</lastmod></sitemap></sitemapindex>`,
      `<rss><pubDate>2030-01-01</pubDate><item><link>/a</link><pubDate>${date}</pubDate></item></rss>`,
      `<feed><entry><link href="/a"/><updated>${date}</updated><source><updated>2030</updated></source></entry></feed>`,
    ];
    for (const text of texts) {
      deepStrictEqual([...(await read(text)).lastModified], expected ? [["/a", expected]] : [], text);
    }
  }
});

Deno.test("a sitemap that is served as HTML works as a start URL", async () => {
  await using site = startFakeSite({ robots: "" });
  site.routes["/map"] = { body: urlset([`${site.url}/about`]), headers: { "content-type": "text/html" } };
  deepStrictEqual((await crawled(`${site.url}/map`, { depth: 0 })).paths, ["/about"]);
});

Deno.test("a sitemap that gives no URL is a skip, and what it used to list is not gone", async () => {
  for (const sitemaps of [true, false]) {
    await using state = await State.open(":memory:");
    await using site = startFakeSite({ robots: "Sitemap: /map", routes: { "/": links() } });
    const starts = sitemaps ? [site.url] : [site.url, `${site.url}/map`];
    const night = (body) => {
      site.routes["/map"] = { body };
      return crawled(starts, { state, sitemaps, depth: 0, changedOnly: true, cache: "no-cache" });
    };
    await night(urlset([`${site.url}/about`, `${site.url}/offers`]));
    for (const body of ["<urlset/>", urlset([]), urlset(["http://staging.test/about"])]) {
      const { why, stats } = await night(body);
      deepStrictEqual([why["/map"], stats.gone], ["bad-sitemap", 0]);
    }
    const { stats } = await night(urlset([`${site.url}/about`]));
    deepStrictEqual([stats.rows.unlisted, stats.gone], [1, 0]);
  }
});
