import { deepStrictEqual, match, ok, rejects, strictEqual } from "node:assert";
import { readdirSync } from "node:fs";
import { DatabaseSync } from "node:sqlite";
import { startFakeSite } from "../../fake_site.ts";
import { crawled, jsonLines, links, pagePaths, QUICK, scratch, tree, until } from "../../tests/helpers.ts";
import { runWarm } from "../../tests/warm.ts";
import { crawl } from "../mod.ts";

const read = Deno.readTextFileSync;

async function stopAfter(count, url, options) {
  for await (const _ of crawl(url, { ...QUICK, ...options })) if (!count--) break;
}

Deno.test("CSV quotes, defuses formulas, and keeps nested values and late columns", async () => {
  using dir = scratch();
  await using site = startFakeSite({ routes: tree(1) });
  const items = [{ a: '=1+"1"', b: -5 }, { a: "x,\ny\u2028", late: { deep: [1] }, "@c": "-5" }];
  const pipeline = [];
  await crawled(`${site.url}/0`, { out: dir("o.CSV"), spider: { parse: () => items, version: "1" }, pipeline });
  const [header, first, second, end] = read(dir("o.CSV")).split("\r\n");
  strictEqual(header, "a,b,source_url,domain,fetched_at,http_status,content_hash,changed,spider_version,late,'@c");
  match(first, /^"'=1\+""1""",-5,http.*,true,1,,$/);
  match(second, /^"x,\ny\u2028",,http.*,"\{""deep"":\[1\]\}",-5$/);
  deepStrictEqual([end, readdirSync(dir())], ["", ["o.CSV"]]);
});

Deno.test("a stopped crawl leaves a valid file, a resume completes it, and the next pass keeps it", async () => {
  await using site = startFakeSite({ routes: tree(9) });
  const counts = {
    jsonl: (text) => jsonLines(text).length,
    json: (text) => JSON.parse(text).length,
    csv: (text) => text.split("\r\n").length - 2,
  };
  for (const [extension, count] of Object.entries(counts)) {
    using dir = scratch();
    const options = { state: dir("s.db"), out: dir("new", `o.${extension}`) };
    await stopAfter(4, `${site.url}/0`, options);
    strictEqual(count(read(options.out)), 4);
    Deno.writeTextFileSync(options.out + (extension === "jsonl" ? "" : ".partial"), '{"torn', { append: true });
    await crawled(`${site.url}/0`, options);
    const first = read(options.out);
    strictEqual(count(first), 9);
    const { stats } = await crawled(`${site.url}/0`, options);
    deepStrictEqual([
      read(stats.earlierFiles[0]),
      count(read(options.out)),
      readdirSync(dir("new")).length,
    ], [first, 9, 2]);
  }
});

Deno.test("the summary names the earlier file, so a good night with --quiet prints nothing", async () => {
  using dir = scratch();
  await using site = startFakeSite({ routes: tree(2) });
  const args = [`${site.url}/0`, "--interval", 0, "--out", "o.csv"];
  await runWarm(dir, args);
  deepStrictEqual(await runWarm(dir, [...args, "--quiet"]), { code: 0, stdout: "", stderr: "" });
  match((await runWarm(dir, args)).stderr, /Kept +the earlier output as \S*o\.20\S+\.csv\n/);
});

Deno.test("a file that was changed between runs is kept, and two writers can't share one", async () => {
  using dir = scratch();
  await using site = startFakeSite({ routes: { ...tree(5), "/hang": { fault: "hang" } } });
  const options = { state: dir("s.db"), out: dir("o.jsonl") };
  await stopAfter(2, `${site.url}/0`, options);
  Deno.writeTextFileSync(options.out, "mine\n".repeat(1000));
  const { notices, stats } = await crawled(`${site.url}/0`, options);
  match(notices[0], /has changed since/);
  strictEqual(read(stats.earlierFiles[0]).length, 5000);
  const stop = new AbortController();
  const first = crawled(`${site.url}/hang`, { ...options, signal: stop.signal });
  await until(() => pagePaths(site).includes("/hang"));
  await rejects(crawled(`${site.url}/0`, options), /another process is writing/);
  stop.abort();
  await rejects(first);
});

Deno.test("SQLite upserts, takes any field name, and keeps each earlier version", async () => {
  using dir = scratch();
  await using site = startFakeSite({ routes: tree(1) });
  const odd = { 'x"); DROP TABLE items; --': 1, "PRICE": 2, "_key": 3, "tags": ["a"] };
  for (const price of [1.5, 1.5, 2]) {
    await crawled(`${site.url}/0`, {
      out: dir("o.sqlite"),
      spider: { key: "sku", parse: () => [{ sku: "A", price, ...odd }] },
    });
  }
  using db = new DatabaseSync(dir("o.sqlite"));
  const [row, ...others] = db.prepare("SELECT * FROM items").all();
  deepStrictEqual([others, row._key, row.price, row.tags, row.gone, row[Object.keys(odd)[0]]], [
    [],
    "A",
    2,
    '["a"]',
    0,
    1,
  ]);
  deepStrictEqual(JSON.parse(row._more), { PRICE: 2, _key: 3 });
  deepStrictEqual(db.prepare("SELECT item ->> 'price' AS price FROM history").all().map(({ price }) => price), [
    1.5,
    2,
  ]);
  Deno.writeTextFileSync(dir("text.sqlite"), "my notes ".repeat(100));
  await rejects(crawled(site.url, { out: dir("text.sqlite") }), /Cannot write to .*not a database/);
  strictEqual(read(dir("text.sqlite")).length, 900);
});

Deno.test("saved bodies stay in their folder and never collide", async () => {
  using dir = scratch();
  const odd = [
    "/..%2f..%2f..%2fout",
    "/a",
    "/a/",
    "/a/b",
    "/A",
    "/a?x=/../..",
    "/%5c..%5cx",
    "/nul",
    `/${"y".repeat(900)}`,
    "//x",
  ];
  await using site = startFakeSite({ routes: { "*": 200 } });
  site.routes["/"] = links(...odd.map((path) => site.url + path));
  await crawled(site.url, { save: dir("deep", "bodies") });
  const files = readdirSync(dir(), { recursive: true, withFileTypes: true }).filter((entry) => entry.isFile());
  strictEqual(files.length, odd.length + 1);
  ok(files.every(({ parentPath }) => parentPath.startsWith(dir("deep", "bodies", "127.0.0.1_"))));
});

Deno.test("SQLite marks the items of a page that is empty, redirects or is unlinked, whatever its tracking", async () => {
  using dir = scratch();
  await using site = startFakeSite({
    routes: { "/": links("/a", "/b", "/c", "/d?utm_source=1"), "*": { body: "item" } },
  });
  const spider = { followLinks: true, parse: (page) => page.text() === "item" ? [{}] : [] };
  const options = { state: dir("s.db"), out: dir("o.sqlite"), spider };
  await crawled(site.url, options);
  Object.assign(site.routes, {
    "/": links("/a", "/b", "/d?utm_source=2"),
    "/a": { body: "sold" },
    "/b": { redirect: "/" },
  });
  await crawled(site.url, options);
  using db = new DatabaseSync(options.out);
  const marks = db.prepare("SELECT stale_reason, unlisted FROM items ORDER BY source_url").all().map(Object.values);
  deepStrictEqual(marks, [["no-item", null], ["redirect", null], [null, 1], [null, null]]);
});

Deno.test("a pass whose CSV could not be written gets it from the next run", async () => {
  using dir = scratch();
  await using site = startFakeSite({ routes: tree(3) });
  const options = { state: dir("s.db"), out: dir("o.csv"), changedOnly: true };
  Deno.mkdirSync(dir("o.csv.tmp"));
  await rejects(crawled(`${site.url}/0`, options), /Cannot write/);
  Deno.removeSync(dir("o.csv.tmp"));
  const { stats } = await crawled(`${site.url}/0`, options);
  match(read(stats.earlierFiles[0]), /^source_url,.*\r\n(http.*\r\n){3}$/);
});
