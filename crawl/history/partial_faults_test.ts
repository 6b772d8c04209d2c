/** Faults that spare a part of a shop, and must still not spoil its table. */
import { deepStrictEqual as same, match, ok, strictEqual as is } from "node:assert";
import { startFakeSite } from "../../fake_site.ts";
import { crawled, pretend, scratch } from "../../tests/helpers.ts";
import { expectDoubt, openShop, redirect, spider, status } from "../../tests/small_shop.ts";
import { runWarm } from "../../tests/warm.ts";

const isTeen = (path) => /^\/p\/1\d$/.test(path);
const NOTICES = [
  () => `<h1>We'll be back soon</h1> at ${Date.now()}`,
  () => "",
  () => redirect("/login?next=x"),
  (path) => `Sign in to see ${path}<input type=PASSWORD>`,
];

Deno.test("a quarter of the pages turn into a notice, nothing or a login: that is doubt, until it is accepted", async () => {
  for (const notice of NOTICES) {
    await using shop = await openShop();
    await shop.night();
    shop.replace = (path) => isTeen(path) ? notice(path) : undefined;
    await expectDoubt(shop, /10 of 40 items/);
    await shop.night({ acceptChanges: true });
    is(shop.pricesKept(), 30);
    same([(await shop.night()).stats.doubts, shop.pricesKept()], [[], 30]);
  }
});

Deno.test("the products behind a listing that turns into a notice are asked for, and the run says so", async () => {
  for (const notice of NOTICES) {
    await using shop = await openShop();
    await shop.night();
    shop.replace = (path) => path === "/list/3" ? notice(path) : undefined;
    const { stats, notices } = await shop.night();
    same([stats.doubts, stats.rows.unlisted, shop.staleSkus()], [[], 0, []]);
    match(notices.join(), /link to 10 of its pages.*new pages may have been missed/);
  }
});

Deno.test("a field that a third of the products lack still raises doubt when all lack it", async () => {
  await using shop = await openShop();
  shop.priceClass = (n) => n < 14 ? "sold-out" : "price";
  await shop.night();
  shop.priceClass = () => "amount";
  await expectDoubt(shop, /price is empty in 26 of 40/, {}, 26);
});

Deno.test("keys that have become the same, or are misspelt, raise doubt, and expect counts different keys", async () => {
  await using shop = await openShop();
  await shop.night();
  await expectDoubt(shop, /no longer give 40 of/, { spider: { ...spider, key: "SKU" }, out: undefined });
  shop.sku = () => "N/A";
  await expectDoubt(shop, /no longer give 40 of/, {}, 41);
  const firstPass = { name: "other", out: undefined, spider: { ...spider, expect: { minItems: 35 } } };
  await expectDoubt(shop, /key of their own: 1, but the spider expects at least 35/, firstPass, 41);
});

Deno.test("a first pass with no item, or with no key, warns even with --quiet", async () => {
  await using site = startFakeSite();
  const spiders = {
    "export const parse = () => [];": /the spider gave no item/,
    "export const key = 'SKU', parse = () => [{ sku: 1 }];": /no item has a value for the key/,
  };
  for (const [source, warning] of Object.entries(spiders)) {
    using dir = scratch();
    Deno.writeTextFileSync(dir("s.js"), source);
    const args = [site.url, "--spider", "s.js", "--quiet", "--interval", 0, "--state", ":memory:"];
    match((await runWarm(dir, args)).stderr, warning);
  }
});

const LONG_MENU = "<a>Another kind of goods</a>".repeat(200);
const productUrls = (count) => Array.from({ length: count }, (_, n) => `http://shop.test/p/${n}`);

Deno.test("a long menu or a login box on every page raises no doubt, and hides no notice below it", async () => {
  await using shop = await openShop();
  await shop.night();
  for (const top of ["Sign in <input type=password>", LONG_MENU]) {
    shop.top = top;
    same((await shop.night()).stats.doubts, []);
  }
  const watch = () => crawled(productUrls(20), { ...shop.options, name: "pages", spider: undefined, depth: 0 });
  await watch();
  let ms = 0;
  shop.replace = (path) => path.startsWith("/p/") ? `${LONG_MENU}We are moving. Made in ${ms++} ms` : undefined;
  match((await watch()).stats.doubts[0]?.message ?? "", /a notice in the place of 20 of 20/);
});

Deno.test("a host with only a few pages is in doubt when all of them are a notice", async () => {
  await using shop = await openShop();
  const watch = () => crawled(productUrls(3), { ...shop.options, depth: 0 });
  await watch();
  shop.replace = (path) => path.startsWith("/p/") ? "Back soon" : undefined;
  match((await watch()).stats.doubts[0]?.message ?? "", /a notice in the place of 3 of 3/);
  is(shop.pricesKept(), 3);
});

Deno.test("an outage that was accepted raises no more doubt, but the host is still guarded when it is back", async () => {
  await using shop = await openShop();
  await shop.night();
  shop.replace = () => status(403);
  await expectDoubt(shop, /40 of 40 items could not be read/);
  await shop.night({ acceptChanges: true });
  same([(await shop.night()).stats.doubts, shop.staleSkus().length], [[], 40]);
  shop.replace = () => "<h1>We have moved</h1>";
  await expectDoubt(shop, /a notice in the place of 40 of 40/);
});

Deno.test("items that a page limit leaves out are stale, and trouble nobody", async () => {
  await using shop = await openShop();
  await shop.night();
  const { stats, items } = await shop.night({ maxPages: 8 });
  same([stats.doubts, stats.rows.stale, shop.staleSkus().length], [
    [],
    { "max-pages": 40 - items.length },
    40 - items.length,
  ]);
  await shop.night();
  same(shop.staleSkus(), []);
});

Deno.test("what was cached and not believed is neither a stale copy nor fresh", async () => {
  await using shop = await openShop();
  const forAWeek = { "cache-control": "max-age=604800" };
  await shop.night();
  shop.replace = (path) => path.startsWith("/p/") ? redirect("/maintenance", forAWeek) : undefined;
  await expectDoubt(shop, /40 of 40/);
  const headers = { "content-type": "text/html", ...forAWeek };
  const unpriced = (path) => new Response(`<b class=sku>S${path.slice(3)}</b>`, { headers });
  shop.replace = (path) => path.startsWith("/p/") ? unpriced(path) : undefined;
  await expectDoubt(shop, /^price is empty/);
  shop.replace = (path) => path === "/p/3" ? status(522) : undefined;
  const { stats, items } = await shop.night({ maxAttempts: 1 });
  same([stats.doubts, items.length, items.filter(({ price }) => !price)], [[], 39, []]);
});

Deno.test("a first pass that is blocked on the way pauses, and goes on in the next run", async () => {
  await using shop = await openShop();
  let requests = 0;
  shop.replace = () => ++requests > 3 ? status(202, { "x-amzn-waf-action": "challenge" }) : undefined;
  const { stats } = await shop.night({ perHost: 1 });
  same([stats.state, stats.failed, requests], ["paused", 5, 8]);
  shop.replace = () => undefined;
  const resumed = await shop.night();
  is(resumed.stats.state, "finished");
  ok(resumed.items.length > 0);
});

Deno.test("products are not unlisted behind a listing that now redirects to where robots.txt forbids", async () => {
  await using shop = await openShop();
  const fetchPage = shop.options.fetch;
  const robots = () => new Response("User-agent: *\nDisallow: /new");
  shop.options.fetch = (url, init) => url.endsWith("/robots.txt") ? robots() : fetchPage(url, init);
  await shop.night();
  shop.replace = (path) => path === "/list/3" ? redirect("/new/3") : undefined;
  for (let night = 0; night < 2; night++) {
    const { stats } = await shop.night();
    same([stats.doubts, stats.rows.unlisted, shop.pricesKept(), shop.staleSkus()], [[], 0, 40, []]);
  }
});

Deno.test("a start host that gives no page is named, although another host is well", async () => {
  const fetch = pretend((url) => url.includes("well.test") ? "Hello" : status(403));
  const { notices } = await crawled(["http://well.test/", "http://shut.test/"], { fetch });
  same(notices, ["Warning: shut.test gave no page. The site answered 403"]);
});
