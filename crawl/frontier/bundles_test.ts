import { deepStrictEqual, ok, strictEqual } from "node:assert";
import { State } from "../../mod.ts";
import { buildReport, openGate } from "../../policy/mod.ts";
import { AGENT, crawled, delay, links, pathOf, pretend, QUICK } from "../../tests/helpers.ts";
import { crawl } from "../mod.ts";
import { readHostRecord } from "./records/host.ts";

const HOME = "http://shop.test/";
const range = (start, end) => Array.from({ length: end - start }, (_, i) => start + i);
const urlset = (numbers) => `<urlset>${numbers.map((n) => `<url><loc>/p/${n}</loc></url>`).join("")}</urlset>`;

/** A shop with two sitemaps that overlap, and that list 3,000 pages between them. */
function shop(answerPage = () => "page") {
  const bodies = {
    "/": links("/p/2500").body,
    "/sitemap.xml":
      "<sitemapindex><sitemap>http://shop.test/a</sitemap><sitemap>http://shop.test/b</sitemap></sitemapindex>",
    "/a": urlset(range(0, 2000)),
    "/b": urlset(range(1000, 3000)),
  };
  return pretend((url) => bodies[pathOf(url)] ?? answerPage(Number(url.split("/").at(-1))));
}

Deno.test("URLs far beyond a page limit share one skip, and the totals count each once", async () => {
  for (const limit of [{ maxPages: 5 }, { maxPagesPerHost: 5 }]) {
    await using gate = await openGate({ state: ":memory:", userAgent: AGENT });
    const { state } = gate.options;
    const { pages, stats } = await crawled(HOME, { fetch: shop(), sitemaps: true, ...limit, ...gate.options });
    const { value: host } = await readHostRecord(state, stats.name, "shop.test");
    await gate.flush();
    const [report] = (await buildReport(state)).hosts;
    deepStrictEqual([pages.length, stats.state, stats.queued], [5, "finished", 0]);
    deepStrictEqual([stats.skips["max-pages"], host.skipped, report.skips["max-pages"]], [2996, 2996, 2996]);
    ok(host.pageLimit && host.known < 200);
  }
  const { skips } = await crawled(HOME, { fetch: shop(), sitemaps: true, maxPages: 5 });
  strictEqual(skips.filter(({ count }) => count).length, 1);
});

Deno.test("preferred URLs go first, wherever they are listed", async () => {
  const priority = ({ pathname }) => /^\/p\/(1900|299\d)$/.test(pathname) ? 100 : undefined;
  const { paths } = await crawled(HOME, { fetch: shop(), sitemaps: true, maxPages: 12, priority });
  deepStrictEqual(paths.filter((path) => path !== "/").sort(), [1900, ...range(2990, 3000)].map((n) => `/p/${n}`));
});

Deno.test("where the first URLs are no pages, later ones fill the limit, after a stop too", async () => {
  await using state = await State.open(":memory:");
  const fetch = shop((n) => n < 300 ? new Response("", { headers: { "content-type": "image/png" } }) : "page");
  const options = { fetch, state, sitemaps: true, maxPages: 5, depth: 0, types: ["html"] };
  const stop = new AbortController();
  const onSkip = () => stop.abort();
  await crawl(HOME, { ...QUICK, ...options, onSkip, signal: stop.signal }).run().catch((error) => {
    if (!stop.signal.aborted) throw error;
  });
  const { paths, stats } = await crawled(HOME, options);
  ok(stats.resumed);
  strictEqual(paths.filter((path) => /^\/p\/3\d\d$/.test(path)).length, 4);
});

Deno.test("pages that a limit leaves in bundles are not gone", async () => {
  await using state = await State.open(":memory:");
  const options = { fetch: shop(), state, name: "shop", sitemaps: true, changedOnly: true, maxPages: 5 };
  await crawled(HOME, { ...options, priority: ({ pathname }) => /^\/p\/299\d$/.test(pathname) ? 100 : undefined });
  const { stats } = await crawled(HOME, options);
  deepStrictEqual([stats.pass, stats.gone, stats.rows.unlisted, stats.doubts], [2, 0, 0, []]);
});

Deno.test("a limit takes the same pages whichever sitemap answers first", async () => {
  for (const slowPath of ["/a", "/b"]) {
    const answer = shop();
    const fetch = async (url, init) => {
      if (pathOf(url) === slowPath) await delay(100);
      return answer(url, init);
    };
    const { paths } = await crawled(HOME, { fetch, sitemaps: true, maxPages: 4, perHost: 4 });
    deepStrictEqual(paths.sort(), ["/", "/p/0", "/p/1", "/p/2"]);
  }
});
