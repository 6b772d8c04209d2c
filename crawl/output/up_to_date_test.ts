/** An output is never left behind, and says gone only of what has gone. */
import { deepStrictEqual as same, match, strictEqual as is } from "node:assert";
import { DatabaseSync } from "node:sqlite";
import { startFakeSite } from "../../fake_site.ts";
import { State } from "../../mod.ts";
import { crawled, jsonLines, links, pathOf, pretend, QUICK, run, scratch, shiftedClock } from "../../tests/helpers.ts";
import { runWarm } from "../../tests/warm.ts";
import { crawl, listCrawls } from "../mod.ts";

const read = Deno.readTextFileSync;
const cards = (prices) => ({ body: Object.entries(prices).map(([sku, price]) => `<p id=${sku}>${price}`).join("") });
const spider = {
  key: "sku",
  followLinks: true,
  parse: (page) =>
    page.querySelectorAll("p").map((card) => ({ sku: card.getAttribute("id"), price: card.textContent })),
};

function query(path, sql) {
  using db = new DatabaseSync(path);
  return db.prepare(sql).all().map(Object.values);
}

Deno.test("SQLite is brought up to date after another run has seen the change first", async () => {
  using dir = scratch();
  await using site = startFakeSite({
    routes: { "/": links("/a", "/b"), "/a": cards({ A: 10 }), "/b": cards({ B: 1 }) },
  });
  const options = { state: dir("s.db"), spider, changedOnly: true, pipeline: [(item) => item] };
  await crawled(site.url, { ...options, out: dir("p.sqlite") });
  Object.assign(site.routes, { "/": links("/a"), "/a": cards({ A: 7 }), "/b": 404 });
  await crawled(site.url, options);
  same((await crawled(site.url, { ...options, out: dir("p.sqlite") })).items, []);
  same(query(dir("p.sqlite"), "SELECT sku, price, gone FROM items ORDER BY sku"), [["A", "7", 0], ["B", "1", 1]]);
});

Deno.test("SQLite is brought up to date when a file that the spider imports is edited", async () => {
  using dir = scratch();
  await using site = startFakeSite({ routes: { "/": cards({ A: 10 }) } });
  Deno.writeTextFileSync(
    dir("s.js"),
    `import { rate } from "./rate.js"; export const key = "sku";
    export const parse = (page) => [{ sku: "A", price: rate * page.get("p") }];`,
  );
  for (const rate of [1, 2]) {
    Deno.writeTextFileSync(dir("rate.js"), `export const rate = ${rate};`);
    await run(dir, [site.url, "--interval", 0, "--spider", "s.js", "--changed-only", "--out", "p.sqlite"]);
    same(query(dir("p.sqlite"), "SELECT price FROM items"), [[10 * rate]]);
  }
});

Deno.test("a run that doesn't ask the site moves no baseline, pass or queue", async () => {
  await using site = startFakeSite();
  await using state = await State.open(":memory:");
  const options = { state, spider: { ...spider, parse: () => [{}] }, changedOnly: true };
  await crawled(site.url, options);
  for await (const _ of crawl(site.url, { ...QUICK, ...options, changedOnly: false })) break;
  const before = await Array.fromAsync(listCrawls(state));
  for (const cache of ["only-if-cached", "force-cache"]) {
    is(
      (await crawled(site.url, { ...options, cache, spider: { ...options.spider, version: "other" } })).items.length,
      18,
    );
  }
  same(await Array.fromAsync(listCrawls(state)), before);
  const { items, stats } = await crawled(site.url, options);
  same([items, stats.resumed, stats.pages], [[], true, 19]);
});

Deno.test("an item is gone when no page gives it any more, in every format", async () => {
  using dir = scratch();
  const routes = { "/": links("/all", "/sale"), "/all": cards({ A: 1, B: 2, C: 3 }), "/sale": cards({ A: 1, B: 2 }) };
  await using site = startFakeSite({ routes });
  const out = ["p.sqlite", "p.jsonl", "p.csv"].map((name) => dir(name));
  const night = () => crawled(site.url, { state: dir("s.db"), spider, changedOnly: true, out, intervalMs: 1 });
  await night();
  site.routes["/sale"] = cards({ B: 2 });
  same((await night()).items.map(({ sku, gone }) => [sku, gone]), [["B", undefined]]);
  site.routes["/all"] = cards({ B: 2, C: 3 });
  using clock = shiftedClock();
  same((await night()).items.filter(({ sku }) => sku === "A").map(({ price, unlisted }) => [price, unlisted]), [[
    "1",
    true,
  ]]);
  clock.shiftMs = 7 * 86_400_000;
  await night();
  same(jsonLines(read(out[1])).filter(({ gone }) => gone).map(({ sku }) => sku), ["A"]);
  match(read(out[2]), /\r\nA,,.*,true\r\n$/);
  same(query(out[0], "SELECT sku FROM items WHERE gone"), [["A"]]);
  same(query(out[0], "SELECT item ->> 'gone' FROM history WHERE _key = 'A'"), [[null], [1]]);
  same((await night()).items, []);
  match(read(out[2]), /^sku,price,source_url,.*spider_version\r\n$/);
});

Deno.test("when robots.txt newly forbids a listing, the products behind it are asked for directly", async () => {
  using dir = scratch();
  using clock = shiftedClock();
  await using site = startFakeSite();
  const options = { state: dir("s.db"), changedOnly: true, out: dir("p.sqlite") };
  await crawled(site.url, options);
  site.routes["/robots.txt"] = { body: "User-agent: *\nDisallow: /cart\nDisallow: /products?page=3" };
  for (const night of [1, 2]) {
    clock.shiftMs = night * 90_000_000;
    const { items, stats } = await crawled(site.url, options);
    same([items, stats.pages, query(options.out, "SELECT count(*) FROM pages WHERE gone")], [[], 18, [[0]]]);
  }
  delete site.routes["/robots.txt"];
  site.routes["/products?page=3"] = links("/product/11");
  clock.shiftMs *= 2;
  await crawled(site.url, options);
  same(query(options.out, "SELECT source_url FROM pages WHERE unlisted"), [[`${site.url}/product/12`]]);
});

Deno.test("an error says nothing about the content, and a page that stays 404 stays gone", async () => {
  using dir = scratch();
  const routes = { "/": links("/a", "/b"), "/a": [200, 403, 522, 200], "/b": [200, 410, 503, 404] };
  await using site = startFakeSite({ routes });
  const options = { state: dir("s.db"), maxAttempts: 1, out: dir("p.sqlite"), intervalMs: 1 };
  const nights = [];
  for (let night = 0; night < 5; night++) {
    const { pages } = await crawled(site.url, options);
    const rows = query(options.out, "SELECT gone, title FROM pages WHERE depth = 1 ORDER BY source_url");
    nights.push([
      ...pages.filter(({ depth }) => depth).map((page) => `${pathOf(page.url)} ${page.outcome} ${page.changed}`).sort(),
      `${rows}`,
    ]);
  }
  same(nights.slice(1), [
    ["/a fetched true", "/b fetched true", "0,/a,1,"],
    ["/a stale false", "/b failed false", "0,/a,1,"],
    ["/a revalidated false", "/b fetched true", "0,/a,1,"],
    ["/a revalidated false", "/b fetched false", "0,/a,1,"],
  ]);
});

Deno.test("items from a stale copy say so", async () => {
  using dir = scratch();
  await using site = startFakeSite({ routes: { "/": links("/a"), "/a": [cards({ A: 1 }), 503, cards({ A: 1 })] } });
  const options = { state: dir("s.db"), spider, maxAttempts: 1, out: dir("p.sqlite") };
  await crawled(site.url, options);
  for (const stale of [true, undefined]) {
    same((await crawled(site.url, options)).items.map((item) => item.stale), [stale]);
    same(query(options.out, "SELECT stale FROM items"), [[stale ? 1 : null]]);
  }
  is(query(options.out, "SELECT * FROM history").length, 1);
});

Deno.test("a CSV with no rows has its header, and control characters don't reach it raw", async () => {
  using dir = scratch();
  await using site = startFakeSite({ routes: { "/": { body: "<title>a\x1b[2J\x07\u009b</title>" } } });
  const options = { state: dir("s.db"), changedOnly: true, out: dir("p.csv") };
  await crawled(site.url, options);
  const [header, row] = read(options.out).split("\r\n");
  is(row.split(",").at(-1), "a\\u001b[2J\\u0007\\u009b");
  await crawled(site.url, options);
  is(read(options.out), `${header}\r\n`);
});

Deno.test("no-store stores nothing, with a depth limit too", async () => {
  const routes = {
    "/": links("/slow", "/a"),
    "/slow": { ...links("/c"), delayMs: 200 },
    "/a": links("/b"),
    "/b": links("/c"),
  };
  await using site = startFakeSite({ routes: { ...routes, "/c": links("/d"), "*": 200 } });
  await using state = await State.open(":memory:");
  const { paths } = await crawled(site.url, { state, depth: 3, perHost: 4, cache: "no-store" });
  same([paths.includes("/d"), await Array.fromAsync(state.list(["page"]))], [true, []]);
});

Deno.test("an item's own field gone doesn't mark its row as gone", async () => {
  using dir = scratch();
  await using site = startFakeSite();
  await crawled(site.url, { spider: { parse: () => [{ gone: true }] }, out: dir("p.sqlite") });
  same(query(dir("p.sqlite"), "SELECT gone, item_gone FROM items"), [[0, 1]]);
});

Deno.test("a CSV's columns keep their places, whichever fields tonight's rows have", async () => {
  using dir = scratch();
  await using site = startFakeSite();
  const headers = [];
  for (const item of [{ a: 1, was: undefined, b: 2 }, { a: 1, was: 5, b: 2, c: 3 }, { c: 3, b: 2, was: 4, a: 1 }]) {
    await crawled(site.url, { state: dir("s.db"), spider: { parse: () => [item] }, out: dir("o.csv") });
    headers.push(read(dir("o.csv")).split("\r\n")[0].replace(/source_url.*spider_version/, "…"));
  }
  same(headers, ["a,was,b,…", "a,was,b,…,c", "a,was,b,…,c"]);
});

Deno.test("--excel begins a CSV file with a byte order mark, and is refused without one", async () => {
  using dir = scratch();
  await using site = startFakeSite({ routes: { "/": { body: "<h1>Café crème</h1>" } } });
  const args = [site.url, "--interval", 0, "--field", "name=h1", "--excel", "--out"];
  is((await runWarm(dir, [...args, "o.csv"])).code, 0);
  same([...Deno.readFileSync(dir("o.csv")).subarray(0, 4)], [0xef, 0xbb, 0xbf, "n".charCodeAt(0)]);
  is((await runWarm(dir, [...args, "o.jsonl"])).code, 2);
});

Deno.test("the state counts no row before the file is on the disk, and one sync serves a group of pages", async () => {
  using dir = scratch();
  using kv = await Deno.openKv(":memory:");
  const { syncData } = Deno.FsFile.prototype;
  let [syncs, bytesOnDisk, mostUnsynced] = [0, 0, 0];
  Deno.FsFile.prototype.syncData = async function () {
    const { size } = this.statSync();
    await syncData.call(this);
    [syncs, bytesOnDisk] = [syncs + 1, size];
  };
  const atomic = () => {
    const operation = kv.atomic();
    const set = operation.set.bind(operation);
    operation.set = (key, value) => {
      const counted = key[1] === "output" ? JSON.parse(new TextDecoder().decode(value)).size : 0;
      mostUnsynced = Math.max(mostUnsynced, counted - bytesOnDisk);
      return set(key, value);
    };
    return operation;
  };
  const state = { getMany: (keys) => kv.getMany(keys), list: (...args) => kv.list(...args), atomic };
  const urls = Array.from({ length: 200 }, (_, i) => `http://shop.test/${i}`);
  try {
    await crawled(urls, { state, fetch: pretend(() => "page"), out: dir("o.jsonl"), perHost: 8 });
  } finally {
    Deno.FsFile.prototype.syncData = syncData;
  }
  same([mostUnsynced, bytesOnDisk, syncs < 100], [0, Deno.statSync(dir("o.jsonl")).size, true]);
});
