/** Faults that spare half of a shop, or come by way of another run, and must still not spoil its table. */
import { deepStrictEqual as same, match, ok, strictEqual as is } from "node:assert";
import { DatabaseSync } from "node:sqlite";
import { crawled, pretend, run, scratch } from "../../tests/helpers.ts";
import { startFakeSite } from "../../fake_site.ts";
import { listChanges } from "../mod.ts";

const spider = {
  key: "sku",
  followLinks: true,
  parse: (page) => page.url.includes("/p/") ? [{ sku: page.get(".sku"), price: page.get(".price") }] : [],
};

/** Four listings of ten products. `shop.replace` may give another answer for a path. */
function openShop() {
  const dir = scratch();
  const shop = { top: "", priceClass: (_n) => "price", sku: (n) => `S${n}`, replace: (_path) => undefined };
  const fetch = pretend((url) => {
    const path = new URL(url).pathname;
    const [, kind, number] = path.split("/");
    const n = Number(number);
    const other = shop.replace(path);
    if (other !== undefined) return other;
    if (kind === "p") {
      return `${shop.top}<h1>Product ${n}</h1><b class=sku>${shop.sku(n)}</b><i class=${shop.priceClass(n)}>${n}</i>`;
    }
    if (kind !== "list") return "<form><input type=password></form>";
    const products = Array.from({ length: 10 }, (_, i) => `<a href="/p/${10 * n + i}">Product ${10 * n + i}</a>`);
    return `<a href="/login">Log in</a>${products.join("")}${n < 3 ? `<a href="/list/${n + 1}">Next</a>` : ""}`;
  });
  const options = { state: dir("s.db"), spider, fetch, out: dir("p.sqlite"), name: "shop" };
  return Object.assign(shop, {
    options,
    night: (more) => crawled("http://shop.test/list/0", { ...options, ...more }),
    pricesKept() {
      using db = new DatabaseSync(options.out);
      return db.prepare("SELECT count(price) AS count FROM items WHERE gone = 0").get().count;
    },
    staleSkus() {
      using db = new DatabaseSync(options.out);
      return db.prepare("SELECT * FROM items ORDER BY sku").all().filter((row) => row.stale).map((row) => row.sku);
    },
    [Symbol.dispose]: dir[Symbol.dispose],
  });
}

const redirect = (location, headers) => new Response(null, { status: 302, headers: { location, ...headers } });
const status = (status, headers) => new Response("", { status, headers });

async function expectDoubt(shop, message, more, pricesKept = 40) {
  const { stats } = await shop.night(more);
  match(stats.doubts[0]?.message ?? "no doubt", message);
  is(shop.pricesKept(), pricesKept);
}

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

Deno.test("neither a replay nor a crawl with no history empties the table's prices", async () => {
  using shop = openShop();
  await shop.night();
  shop.priceClass = () => "amount";
  for (const more of [{}, { cache: "force-cache" }, { name: "new" }]) {
    await expectDoubt(shop, /price: 100% filled/, more);
  }
  const mended = { ...spider, parse: (page) => spider.parse(page).map((item) => ({ ...item, price: page.get("i") })) };
  same((await shop.night({ cache: "force-cache", spider: mended })).stats.doubts, []);
  match((await shop.night({ name: "newer", spider: mended })).notices.join(), /from the crawl shop.*--name shop/);
});

Deno.test("a replay with another spider may give fewer items", async () => {
  using shop = openShop();
  await shop.night();
  const other = { followLinks: true, parse: (page) => page.url.endsWith("/p/1") ? [{ name: page.get("h1") }] : [] };
  const { stats, items } = await shop.night({ cache: "only-if-cached", spider: other, out: undefined });
  same([stats.doubts, items.length], [[], 1]);
  is((await Array.fromAsync(listChanges(shop.options.state, "shop"))).length, 45);
});

Deno.test("a pass that is resumed with another spider says so", async () => {
  using shop = openShop();
  const stop = new AbortController();
  const stopping = { ...spider, pipeline: [(item) => item.sku === "S35" ? stop.abort() ?? item : item] };
  await shop.night({ spider: stopping, signal: stop.signal }).catch(() => {});
  match((await shop.night({ spider: { ...spider, version: "2" } })).notices.join(), /another version.*--restart/);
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
