/** Faults that spare a part of a shop, and must still not spoil its table. */
import { deepStrictEqual as same, match, ok, strictEqual as is } from "node:assert";
import { startFakeSite } from "../../fake_site.ts";
import { crawled, pretend, run, scratch } from "../../tests/helpers.ts";
import { expectDoubt, openShop, redirect, spider, status } from "../../tests/small_shop.ts";

Deno.test("a few pages that turn into a notice, nothing or a login put the pass in doubt, until that is accepted", async () => {
  const faults = [
    (path) => path === "/list/2" ? `<h1>We'll be back soon</h1> at ${Date.now()}` : undefined,
    (path) => path === "/list/3" ? "" : undefined,
    (path) => path === "/list/3" ? redirect("/login?next=x") : undefined,
    (path) => path === "/list/3" ? redirect("/wp-login.php") : undefined,
    (path) => /^\/p\/1\d$/.test(path) ? `Sign in to see ${path}<input type=PASSWORD>` : undefined,
    (path) => /^\/p\/1\d$/.test(path) ? "<p>Down for maintenance" : undefined,
  ];
  for (const fault of faults) {
    using shop = openShop();
    await shop.night();
    shop.replace = fault;
    await expectDoubt(shop, /now empty, a notice or a login/);
    await shop.night({ acceptChanges: true });
    ok(shop.pricesKept() <= 30);
    same((await shop.night()).stats.doubts, []);
  }
});

Deno.test("a listing that is really cleared, beside one page that is down, raises doubt only if that page was up", async () => {
  using shop = openShop();
  const down = (path) => path === "/p/1" ? "Back soon" : undefined;
  await shop.night();
  shop.replace = down;
  same((await shop.night()).stats.doubts, []);
  shop.replace = (path) => path === "/list/3" ? "<p>No products match" : down(path);
  same([(await shop.night()).stats.doubts, shop.pricesKept()], [[], 29]);
});

Deno.test("a field that a third of the products lack still raises doubt when all lack it", async () => {
  using shop = openShop();
  shop.priceClass = (n) => n < 14 ? "sold-out" : "price";
  await shop.night();
  shop.priceClass = () => "amount";
  await expectDoubt(shop, /price: 65% filled, now 0%/, {}, 26);
});

Deno.test("keys that have become the same, or are misspelt, raise doubt, and expect counts different keys", async () => {
  using shop = openShop();
  await shop.night();
  await expectDoubt(shop, /key of their own: 40, now 0 of 40/, { spider: { ...spider, key: "SKU" } });
  shop.sku = () => "N/A";
  await expectDoubt(shop, /key of their own: 40, now 1 of 40/);
  const firstPass = { name: "other", out: undefined, spider: { ...spider, expect: { minItems: 35 } } };
  await expectDoubt(shop, /key of their own: 1, but the spider expects at least 35/, firstPass);
});

Deno.test("a first pass with no item, or with no key, warns even with --quiet", async () => {
  using dir = scratch();
  await using site = startFakeSite();
  const spiders = {
    "export const parse = () => [];": /the spider gave no item/,
    "export const key = 'SKU', parse = () => [{ sku: 1 }];": /no item has a value for the key/,
  };
  for (const [source, warning] of Object.entries(spiders)) {
    Deno.writeTextFileSync(dir("s.js"), source);
    const args = [site.url, "--spider", "s.js", "--quiet", "--interval", 0, "--state", ":memory:"];
    match((await run(dir, args)).stderr, warning);
  }
});

const LONG_MENU = "<a>Another kind of goods</a>".repeat(200);
const productUrls = (count) => Array.from({ length: count }, (_, n) => `http://shop.test/p/${n}`);

Deno.test("a long menu or a login box on every page raises no doubt, and hides no notice below it", async () => {
  using shop = openShop();
  await shop.night();
  for (const top of ["Sign in <input type=password>", LONG_MENU]) {
    shop.top = top;
    same((await shop.night()).stats.doubts, []);
  }
  const watch = () => crawled(productUrls(20), { ...shop.options, name: "pages", spider: undefined, depth: 0 });
  await watch();
  let ms = 0;
  shop.replace = (path) => path.startsWith("/p/") ? `${LONG_MENU}We are moving. Made in ${ms++} ms` : undefined;
  match((await watch()).stats.doubts[0]?.message ?? "", /text of their own: 20, now 2 /);
});

Deno.test("a host with only a few pages is in doubt when all of them are a notice", async () => {
  using shop = openShop();
  const watch = () => crawled(productUrls(3), { ...shop.options, depth: 0 });
  await watch();
  shop.replace = (path) => path.startsWith("/p/") ? "Back soon" : undefined;
  match((await watch()).stats.doubts[0]?.message ?? "", /a notice or a login: 3/);
  is(shop.pricesKept(), 3);
});

Deno.test("an outage that was accepted raises no more doubt, but the host is still guarded when it is back", async () => {
  using shop = openShop();
  await shop.night();
  shop.replace = (path) => path.startsWith("/list") ? status(403) : undefined;
  await expectDoubt(shop, /no page could be had/);
  await shop.night({ acceptChanges: true });
  same((await shop.night()).stats.doubts, []);
  shop.replace = (path) => path.startsWith("/list") ? "We have moved" : undefined;
  await expectDoubt(shop, /pages: 45, now 1/);
});

Deno.test("items behind a listing that fails are stale, but not those that a page limit leaves out", async () => {
  using shop = openShop();
  await shop.night();
  await shop.night({ maxPages: 8 });
  same(shop.staleSkus(), []);
  shop.replace = (path) => path === "/list/3" ? status(403) : undefined;
  await shop.night();
  same(shop.staleSkus(), Array.from({ length: 10 }, (_, i) => `S3${i}`));
  shop.replace = () => undefined;
  await shop.night();
  same(shop.staleSkus(), []);
});

Deno.test("what a pass in doubt has cached is neither a stale copy nor fresh", async () => {
  using shop = openShop();
  const forAWeek = { "cache-control": "max-age=604800" };
  await shop.night();
  shop.replace = (path) => path === "/list/0" ? redirect("/maintenance", forAWeek) : undefined;
  await expectDoubt(shop, /pages: 45/);
  const headers = { "content-type": "text/html", ...forAWeek };
  const unpriced = (path) => new Response(`<b class=sku>S${path.slice(3)}</b>`, { headers });
  shop.replace = (path) => path.startsWith("/p/") ? unpriced(path) : undefined;
  await expectDoubt(shop, /^price: 100% filled, now 0%/);
  shop.replace = (path) => path === "/p/3" ? status(522) : undefined;
  const { stats, items } = await shop.night({ maxAttempts: 1 });
  same([stats.doubts, items.length, items.filter(({ price }) => !price)], [[], 39, []]);
});

Deno.test("a first pass that is blocked on the way pauses, and goes on in the next run", async () => {
  using shop = openShop();
  let requests = 0;
  shop.replace = () => ++requests > 3 ? status(202, { "x-amzn-waf-action": "challenge" }) : undefined;
  const { stats } = await shop.night({ perHost: 1 });
  same([stats.state, stats.failed, requests], ["paused", 5, 8]);
  shop.replace = () => undefined;
  const resumed = await shop.night();
  is(resumed.stats.state, "finished");
  ok(resumed.items.length > 0);
});

Deno.test("products are unseen, not gone, behind a listing that now redirects to where robots.txt forbids", async () => {
  using shop = openShop();
  const fetchPage = shop.options.fetch;
  const robots = () => new Response("User-agent: *\nDisallow: /new");
  shop.options.fetch = (url, init) => url.endsWith("/robots.txt") ? robots() : fetchPage(url, init);
  await shop.night();
  shop.replace = (path) => path === "/list/3" ? redirect("/new/3") : undefined;
  for (let night = 0; night < 2; night++) {
    same([(await shop.night()).stats.doubts, shop.pricesKept(), shop.staleSkus().length], [[], 40, 10]);
  }
});

Deno.test("a start host that gives no page is named, although another host is well", async () => {
  const fetch = pretend((url) => url.includes("well.test") ? "Hello" : status(403));
  const { notices } = await crawled(["http://well.test/", "http://shut.test/"], { fetch });
  same(notices, ["Warning: shut.test gave no page. The site answered 403"]);
});
