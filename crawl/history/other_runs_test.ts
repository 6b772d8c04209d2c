/** Trials, replays and other runs between two nights, which must not spoil a shop's table. */
import { deepStrictEqual as same, match, strictEqual as is } from "node:assert";
import { crawled, pretend, QUICK, scratch, shiftedClock } from "../../tests/helpers.ts";
import { expectDoubt, openShop, spider, status } from "../../tests/small_shop.ts";
import { crawl, listChanges, pruneCrawls } from "../mod.ts";

Deno.test("neither a replay nor a crawl with no history empties the table's prices", async () => {
  await using shop = await openShop();
  await shop.night();
  shop.priceClass = () => "amount";
  for (const more of [{}, { cache: "force-cache" }, { name: "new" }]) {
    await expectDoubt(shop, /price is empty in 40 of 40/, more);
  }
  const mended = { ...spider, parse: (page) => spider.parse(page).map((item) => ({ ...item, price: page.get("i") })) };
  same((await shop.night({ cache: "force-cache", spider: mended })).stats.doubts, []);
  same([(await shop.night({ name: "newer", spider: mended })).stats.changes.added, shop.staleSkus()], [0, []]);
});

Deno.test("a replay with another spider may give fewer items", async () => {
  await using shop = await openShop();
  await shop.night();
  const other = { followLinks: true, parse: (page) => page.url.endsWith("/p/1") ? [{ name: page.get("h1") }] : [] };
  const { stats, items } = await shop.night({ cache: "only-if-cached", spider: other, out: undefined });
  same([stats.doubts, items.length], [[], 1]);
  is((await Array.fromAsync(listChanges(shop.options.state, "shop"))).length, 45);
});

Deno.test("a pass that is resumed with another spider says so", async () => {
  await using shop = await openShop();
  const stop = new AbortController();
  const stopping = { ...spider, pipeline: [(item) => item.sku === "S35" ? stop.abort() ?? item : item] };
  await shop.night({ spider: stopping, signal: stop.signal }).catch(() => {});
  match((await shop.night({ spider: { ...spider, version: "2" } })).notices.join(), /another version.*--restart/);
});

/** Reads a few pages with no output, and leaves the pass unfinished. */
async function stopTrial({ options }) {
  let pages = 0;
  for await (const _page of crawl("http://shop.test/list/0", { ...QUICK, ...options, out: undefined })) {
    if (++pages === 20) break;
  }
}

Deno.test("a table gets a new pass if it has missed a part of the unfinished one, and other outputs a warning", async () => {
  await using shop = await openShop();
  await shop.night();
  shop.priceClass = (n) => n < 4 ? "sold-out" : "price";
  await stopTrial(shop);
  const { stats, notices } = await shop.night();
  same([stats.resumed, shop.pricesKept(), shop.staleSkus()], [false, 36, []]);
  match(notices.join(), /has missed pages/);

  await stopTrial(shop);
  const resumed = await shop.night({ resumeOnly: true, out: [shop.options.out, `${shop.options.out}.csv`] });
  match(resumed.notices.join(), /csv will hold only the pages from here on/);
  same([shop.pricesKept(), shop.staleSkus()], [36, []]);
});

Deno.test("the table's own rows guard it after a trial with another spider or scope, and after the state is lost", async () => {
  await using shop = await openShop();
  await shop.night();
  await shop.night({
    out: undefined,
    spider: { ...spider, parse: (page) => page.get(".sku") ? [{ sku: page.get(".sku") }] : [] },
  });
  shop.priceClass = () => "amount";
  await expectDoubt(shop, /price is empty in 40 of 40/);
  shop.priceClass = () => "price";
  await shop.night();
  await shop.night({ out: undefined, depth: 0 });
  shop.replace = () => "<h1>We have moved</h1>";
  for (const more of [{}, { state: ":memory:" }]) await expectDoubt(shop, /a notice in the place of 40 of 40/, more);
});

Deno.test("a replay puts back no older row, and none that has gone", async () => {
  await using shop = await openShop();
  await shop.night({ cache: "force-cache" });
  shop.replace = (path) => /^\/p\/3\d$/.test(path) ? status(404) : undefined;
  shop.priceClass = (n) => n === 0 ? "sold-out" : "price";
  await shop.night({ cache: "no-store" });
  is(shop.pricesKept(), 29);
  await shop.night({ cache: "force-cache" });
  is(shop.pricesKept(), 29);
});

Deno.test("a crawl that is only replayed is not pruned as unused", async () => {
  using clock = shiftedClock();
  await using shop = await openShop();
  await shop.night();
  clock.shiftMs = 89 * 86_400_000;
  await shop.night({ cache: "only-if-cached" });
  const { state } = shop.options;
  for (const [days, pruned] of [[91, 0], [180, 1]]) {
    clock.shiftMs = days * 86_400_000;
    is(await pruneCrawls(state), pruned);
  }
});

Deno.test("rows that a narrower scope has left behind raise no doubt when the spider is edited", async () => {
  await using shop = await openShop();
  await shop.night();
  for (const version of ["1", "2"]) {
    same((await shop.night({ depth: 1, spider: { ...spider, version } })).stats.doubts, []);
  }
  is(shop.pricesKept(), 40);
});

Deno.test("an item that a replay's spider doesn't give is stale, until a later replay gives it", async () => {
  await using shop = await openShop();
  await shop.night();
  const faulty = { ...spider, parse: (page) => spider.parse(page).filter(({ sku }) => sku !== "S7") };
  await shop.night({ cache: "only-if-cached", spider: faulty });
  same([shop.pricesKept(), shop.staleSkus()], [40, ["S7"]]);
  await shop.night({ cache: "only-if-cached" });
  same([shop.pricesKept(), shop.staleSkus()], [40, []]);
});

Deno.test("a table that is read in after the state was lost gives no change for a page that opts out", async () => {
  using dir = scratch();
  const headers = { "content-type": "text/html", "tdm-reservation": "1" };
  const job = {
    name: "job",
    out: dir("o.sqlite"),
    changedOnly: true,
    fetch: pretend(() => new Response("Tea", { headers })),
  };
  await crawled("http://shop.test/", job);
  same((await crawled("http://shop.test/", job)).items, []);
});

Deno.test("a pass that revisits keeps to a new limit on depth", async () => {
  using dir = scratch();
  const fetch = pretend((url) => url.endsWith("/2") ? "End" : `<a href=/${url.endsWith("/1") ? 2 : 1}>next</a>`);
  const job = { name: "job", state: dir("s.db"), fetch };
  await crawled("http://shop.test/", job);
  same((await crawled("http://shop.test/", { ...job, depth: 1, revisit: 10 })).paths.sort(), ["/", "/1"]);
});

Deno.test("a replay doesn't make an interrupted pass look recent", async () => {
  using dir = scratch();
  using clock = shiftedClock();
  const job = { name: "job", state: dir("s.db"), fetch: pretend(() => "<a href=/1>next</a>") };
  await crawled("http://shop.test/", job);
  for await (const _page of crawl("http://shop.test/", { ...QUICK, ...job })) break;
  clock.shiftMs = 2 * 86_400_000;
  await crawled("http://shop.test/", { ...job, cache: "only-if-cached" });
  same((await crawled("http://shop.test/", job)).stats.resumed, false);
});
