import { deepStrictEqual, match, notStrictEqual, ok, strictEqual, throws } from "node:assert";
import { startFakeSite } from "../../fake_site.ts";
import { all, crawled, links, pagePaths, pretend, QUICK, tree } from "../../tests/helpers.ts";
import { crawl } from "../mod.ts";
import { globTest } from "./glob.ts";
import { urlKey } from "../url_key.ts";

const anchors = (...hrefs) => links(...hrefs).body;

Deno.test("repeats are found by the key, and the URL is requested as it was linked", async () => {
  const spellings = ["/%7ea%2f?b=1&utm_source=x", "/~a%2F?b=1#top", "/~a%2F?fbclid=1&b=1", "/~a%2F?b=2"];
  await using site = startFakeSite({ routes: { "/": links(...spellings), "*": 200 } });
  await crawled(site.url);
  deepStrictEqual(pagePaths(site).sort(), ["/", spellings[0], spellings[3]]);
  notStrictEqual(urlKey(`http://h/${"a".repeat(5000)}1`), urlKey(`http://h/${"a".repeat(5000)}2`));
});

Deno.test("globs match the path, or the whole URL if they have a scheme", () => {
  const url = new URL("https://h/shop/café/a.pdf?x=1");
  for (const glob of ["/shop/*", "*.pdf", "**/café/**", "*?x=*", "https://h/*", "a.pdf"]) ok(globTest(glob)(url), glob);
  for (const glob of ["/shop", "/café/*", "*.html", "http://h/*"]) ok(!globTest(glob)(url), glob);
});

Deno.test("each URL that is left out has one record, with its reason", async () => {
  await using other = startFakeSite();
  const home = links(
    "/a",
    "/a.pdf",
    "/cart",
    `${other.url}/x`,
    "/away",
    "/to-cart",
    "/to-a",
    "/meta",
    "/header",
    "/others",
  );
  const routes = {
    "/": { body: home.body + '<a rel="nofollow" href="/rel">' },
    "/a": links("/b", "/a.pdf", "/cart", `${other.url}/x`),
    "/b": links("/deep"),
    "/away": { redirect: other.url },
    "/to-cart": { redirect: "/cart/1" },
    "/to-a": { redirect: "/a" },
    "/meta": { body: '<meta name="ROBOTS" content="noindex, nofollow"><a href="/m">' },
    "/header": { ...links("/h"), headers: { "x-robots-tag": "TestBot: none" } },
    "/others": {
      ...links("/free"),
      headers: { "x-robots-tag": "max-image-preview: none, otherbot: noindex, nofollow" },
    },
    "*": 200,
  };
  await using site = startFakeSite({ routes });
  const { paths, why, skips } = await crawled(site.url, { exclude: ["*.pdf"], depth: 2 });
  deepStrictEqual(paths.sort(), ["/", "/a", "/b", "/free", "/header", "/meta", "/others"]);
  deepStrictEqual(why, {
    "/a.pdf": "excluded",
    "/cart": "robots-disallowed",
    "/x": "off-site",
    "/rel": "nofollow",
    "/away": "off-site",
    "/to-cart": "robots-disallowed",
    "/to-a": "duplicate",
    "/m": "nofollow",
    "/h": "nofollow",
    "/deep": "depth",
  });
  strictEqual(skips.length, 10);
  deepStrictEqual([other.log, site.audit()], [[], []]);
});

Deno.test("a URL that one link marks nofollow is still fetched by another link", async () => {
  await using site = startFakeSite({
    routes: { "/": { body: '<a rel=nofollow href="/b"><a href="/a">' }, "/a": links("/b"), "*": 200 },
  });
  deepStrictEqual((await crawled(site.url)).paths, ["/", "/a", "/b"]);
});

Deno.test("a start URL's redirect to https and www is followed, and any other says why not", async () => {
  const fetch = pretend((url) => {
    if (url === "http://shop.test/") return Response.redirect("https://www.shop.test/");
    if (url === "http://moved.test/") return Response.redirect("http://shop.test/");
    return anchors("/a", "http://cdn.shop.test/", "http://shop.test.evil.test/");
  });
  const { pages } = await crawled("http://shop.test/", { fetch });
  deepStrictEqual(pages.map(({ url }) => url), ["https://www.shop.test/", "https://www.shop.test/a"]);
  strictEqual((await crawled("http://shop.test/", { fetch, allowHosts: ["*.SHOP.test"] })).pages.length, 4);
  const { stats } = await crawled("http://moved.test/", { fetch });
  strictEqual(stats.state, "unreachable");
  match(stats.why, /redirects to http:\/\/shop.test\/, which is on another host/);
});

Deno.test("traps end, and real pagination doesn't", async () => {
  const month = (n) => `/calendar/${2020 + Math.floor(n / 12)}-${n % 12 + 1}`;
  const fetch = pretend((url) => {
    const { pathname, search, searchParams } = new URL(url);
    const [, year, number] = /(\d+)-(\d+)/.exec(pathname) ?? [];
    if (pathname === "/") return anchors("/loop/", "/grow?q=x", month(0), "/2024/05/list?page=1");
    if (pathname.startsWith("/loop")) return anchors("more/");
    if (pathname === "/grow") return anchors(`${search}x`);
    if (year) return anchors(month((year - 2020) * 12 + +number));
    return searchParams.get("page") < 300 ? anchors(`?page=${+searchParams.get("page") + 1}`) : "";
  });
  const { paths, skips } = await crawled("http://h.test/", { fetch });
  deepStrictEqual(skips.map(({ rule }) => rule).sort(), ["calendarSteps 60", "querySteps 10", "repeats 3"]);
  strictEqual(paths.filter((path) => path.includes("page=")).length, 300);
  const tight = await crawled("http://h.test/", { fetch, traps: { seriesSteps: 5 } });
  ok(tight.skips.some(({ rule }) => rule === "seriesSteps 5"));
  throws(() => crawl("http://h.test/", { ...QUICK, traps: { repeat: 1 } }), /one of urlLength/);
});

Deno.test("page limits are exact, with many requests at once", async () => {
  await using sites = all([1, 2, 3].map(() => startFakeSite({ routes: tree(60) })));
  const urls = sites.map(({ url }) => `${url}/0`);
  const overall = await crawled(urls, { perHost: 8, maxPages: 25 });
  deepStrictEqual([overall.pages.length, sites.flatMap(pagePaths).length, overall.stats.state], [25, 25, "finished"]);
  ok(overall.stats.skips["max-pages"] > 0);
  for (const site of sites) site.log.length = 0;
  await crawled(urls, { perHost: 8, maxPagesPerHost: 7 });
  deepStrictEqual(sites.map((site) => pagePaths(site).length), [7, 7, 7]);
});

Deno.test("the user's headers stay with the start URLs' origins", async () => {
  const fetch = pretend(() => anchors("/a", "http://shop.test/plain", "https://other.test/"));
  await crawled("https://shop.test/", {
    fetch,
    allowHosts: ["other.test"],
    depth: 1,
    headers: { authorization: "secret" },
  });
  deepStrictEqual(fetch.calls.filter(({ headers }) => headers.authorization).map(({ url }) => url), [
    "https://shop.test/",
    "https://shop.test/a",
  ]);
});

Deno.test("a calendar with month and day views ends, and a blog's dated posts don't", async () => {
  const fetch = pretend((url) => {
    const [, kind, year, month] = /(cal|post)\/(\d+)-(\d+)/.exec(url) ?? [];
    const next = `/${kind}/${+year + Math.floor(month / 12)}-${month % 12 + 1}`;
    if (kind === "post") return year < 2025 ? anchors(`${next}/${month % 2 ? "odd" : "even"}`) : "";
    return kind ? anchors(url.endsWith("-15") ? next : `${url}-15`) : anchors("/cal/2026-1", "/post/2020-1/first");
  });
  const { paths } = await crawled("http://h.test/", { fetch, traps: { calendarSteps: 9 } });
  deepStrictEqual(["/cal", "/post"].map((kind) => paths.filter((path) => path.startsWith(kind)).length), [10, 61]);
});

Deno.test("depth is the shortest way to a page, whichever way is found first", async () => {
  const routes = {
    "/": links("/a", "/l?page=2"),
    "/l?page=2": links("/l?page=3"),
    "/l?page=3": links("/x"),
    "/a": links("/x"),
    "/x": links("/y"),
    "/y": links("/z"),
  };
  await using site = startFakeSite({ routes });
  const { paths } = await crawled(site.url, { depth: 3, intervalMs: 1 });
  deepStrictEqual([paths.length, paths.at(-1), pagePaths(site)], [6, "/y", paths]);
});
