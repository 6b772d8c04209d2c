import { deepStrictEqual as same, match, notStrictEqual, ok, strictEqual as is } from "node:assert";
import { DatabaseSync } from "node:sqlite";
import { startFakeSite } from "../../fake_site.ts";
import { State } from "../../mod.ts";
import { all, crawled, jsonLines, links, pathOf, scratch, shiftedClock } from "../../tests/helpers.ts";
import { runWarm } from "../../tests/warm.ts";
import { pageFrom } from "../mod.ts";
import { lookOf } from "./look.ts";

const spider = {
  key: "sku",
  followLinks: true,
  *parse(page) {
    if (page.get(".sku")) yield { sku: page.get(".sku"), price: page.get(".price") };
  },
};
const SPIDER_FILE = `export const key = "sku", followLinks = true; export function* parse${
  spider.parse.toString().slice("*parse".length)
}`;

function query(path, sql) {
  using db = new DatabaseSync(path);
  return db.prepare(sql).all().map(Object.values);
}
const prices = (path) => query(path, "SELECT sku, price, gone FROM items ORDER BY sku");

Deno.test("a fingerprint leaves out request ids and times, and keeps what tells products apart", () => {
  const of = (html) => lookOf(pageFrom(html), "").text;
  const backSoon = (id) => `<script>n=${id}</script><h1>Back soon</h1><p>Ref: ${id} at 02:1${id}:07, 9f3b2c${id}a77e`;
  is(of(backSoon(1)), of(backSoon(2)));
  is(of(`<p>Down ${crypto.randomUUID().replace(/^./, "1")}0`), of(`<p>Down 2${crypto.randomUUID().slice(1)}0`));
  notStrictEqual(of("<h1>Product 1</h1><p>€ 10"), of("<h1>Product 2</h1><p>€ 10"));
});

Deno.test("a bad night on one host changes nothing there, and the next good night reports only real changes", async () => {
  const troubles = ["aws-challenge", "payment", "cdn-error", "back-soon", "not-found", "logged-out", "price-renamed"];
  for (const trouble of [...troubles, "price-empty", "forbidden"]) {
    using dir = scratch();
    await using sites = all([
      startFakeSite(),
      startFakeSite({ routes: { "*": { body: "<b class=sku>B</b><i class=price>1" } } }),
    ]);
    const [shop, other] = sites;
    await using state = await State.open(":memory:");
    const options = { state, spider, changedOnly: true, maxAttempts: 1, breakerMs: 1, out: dir("p.sqlite") };
    const night = () => crawled(sites.map(({ url }) => url), options);
    await night();
    const before = prices(options.out);
    shop.trouble = trouble;
    other.routes["*"] = { body: "<b class=sku>B</b><i class=price>2" };
    const bad = await night();
    same(bad.stats.doubts.map(({ host }) => `http://${host}`), [shop.url], trouble);
    ok(bad.stats.doubts[0].example.startsWith(shop.url) && !bad.items.some(({ gone }) => gone), trouble);
    same(prices(options.out), [["B", "2", 0], ...before.slice(1)], trouble);

    shop.trouble = undefined;
    shop.day = 2;
    using clock = shiftedClock();
    clock.shiftMs = 3_600_000;
    const { items, stats } = await night();
    const reported = items.map(({ sku, gone }) => gone ? `${sku} gone` : sku).sort();
    same([reported, stats.doubts], [["DS-1002 gone", "DS-1004", "DS-1008", "DS-1012", "DS-1013"], []], trouble);
  }
});

Deno.test("a list of URLs that all say Back soon is in doubt, with no spider too", async () => {
  await using site = startFakeSite();
  await using state = await State.open(":memory:");
  const urls = Array.from({ length: 12 }, (_, i) => `${site.url}/product/${i + 1}`);
  await crawled(urls, { state, depth: 0 });
  site.trouble = "back-soon";
  match((await crawled(urls, { state, depth: 0 })).stats.doubts[0].message, /a notice in the place of 12 of 12 pages/);
  site.trouble = undefined;
  same((await crawled(urls, { state, depth: 0, changedOnly: true })).items, []);
});

Deno.test("a stand-in that is cached as fresh doesn't outlast its night", async () => {
  await using site = startFakeSite();
  await using state = await State.open(":memory:");
  await crawled(site.url, { state });
  site.routes["*"] = { body: "Back soon", headers: { "cache-control": "max-age=999999" } };
  is((await crawled(site.url, { state })).stats.doubts.length, 1);
  delete site.routes["*"];
  const { stats } = await crawled(site.url, { state });
  same([stats.doubts, stats.pages], [[], 19]);
});

Deno.test("no false alarm: a tenth dropped, all links replaced, a lower page limit, a host taken off the list", async () => {
  let stories = Array.from({ length: 30 }, (_, i) => `/story/${i}`);
  const story = ({ url }) => ({ body: `<b class=sku>${pathOf(url)}</b><i class=price>1</i>` });
  await using news = startFakeSite({ routes: { "/": () => links(...stories), "*": story } });
  await using shop = startFakeSite();
  await using state = await State.open(":memory:");
  const night = async (urls, options) => {
    const { stats } = await crawled(urls, { state, name: "n", spider, ...options });
    return [stats.doubts, stats.gone, stats.rows.unlisted];
  };
  await night([news.url, shop.url]);
  stories = stories.slice(3);
  same(await night([news.url, shop.url]), [[], 0, 3]);
  stories = stories.map((path) => `${path}-new`);
  same(await night([news.url, shop.url]), [[], 0, 30]);
  same(await night([news.url, shop.url], { maxPages: 4 }), [[], 0, 30]);
  same(await night([news.url, shop.url], { exclude: ["/story/*"] }), [[], 0, 30]);
  same(await night([news.url]), [[], 0, 30]);
  // A short pass counts only the rows that it got to.
  await night([news.url], { maxPages: 2 });
  news.trouble = "back-soon";
  is((await night([news.url], { maxPages: 9, depth: 5 }))[0].length, 1);
});

Deno.test("a first pass goes by the spider's expect, and its rows appear page by page", async () => {
  using dir = scratch();
  await using site = startFakeSite();
  const expecting = (expect, options) => crawled(site.url, { spider: { ...spider, expect }, ...options });
  same((await expecting({ minItems: 12, fields: { price: 1 } })).stats.doubts, []);
  const { stats } = await expecting({ minItems: 13, fields: { colour: 0.5 } }, { out: dir("p.sqlite") });
  match(stats.doubts[0].message, /items: 12, but the spider expects at least 13; colour: 0% filled/);
  is(prices(dir("p.sqlite")).length, 12);
});

Deno.test("doubt is exit 4 with what to do, fails report --check, and can be accepted", async () => {
  using dir = scratch();
  await using site = startFakeSite();
  Deno.writeTextFileSync(dir("s.js"), SPIDER_FILE);
  const args = [
    site.url,
    "--spider",
    "s.js",
    "--interval",
    0,
    "--quiet",
    "--changed-only",
    "--out",
    "p.sqlite",
    "--out",
    "-",
  ];
  is((await runWarm(dir, args)).code, 0);
  site.trouble = "price-empty";
  const { code, stderr } = await runWarm(dir, args);
  const { host } = new URL(site.url);
  is(code, 4);
  match(
    stderr,
    new RegExp(`${host}: price is empty in 12 of 12 items. They keep their last values.\\n  See ${site.url}/product/`),
  );
  ok(stderr.endsWith(`doorstep ${args.join(" ")} --accept-host ${host}\n`), stderr);
  is((await runWarm(dir, ["report", "--check"])).code, 1);

  site.day = 2;
  const accepted = await runWarm(dir, [...args, "--accept-host", host]);
  same([accepted.code, jsonLines(accepted.stdout).filter(({ gone }) => gone).map(({ sku }) => sku)], [0, ["DS-1002"]]);
  same(query(dir("p.sqlite"), "SELECT count(*) FROM items WHERE price = '' AND NOT gone"), [[12]]);
  same([(await runWarm(dir, ["report", "--check"])).code, (await runWarm(dir, args)).code], [0, 0]);
});
