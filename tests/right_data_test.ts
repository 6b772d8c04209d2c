/** The rules of docs/guide/3-nightly-job.md, through the command line: a good night, and then the night named. */
import { deepStrictEqual as same, match, ok, strictEqual as is } from "node:assert";
import { DatabaseSync } from "node:sqlite";
import { startFakeSite } from "../fake_site.ts";
import { jsonLines, links, pagePaths, pathOf, scratch } from "./helpers.ts";
import { runWarm } from "./warm.ts";

const DAY = 86_400_000;
const FIELDS = ["--field", "sku=.sku", "--field", "price=.price", "--key", "sku", "--compare", "items"];
const CARDS = [...FIELDS, "--each", "article"];
const range = (count, from = 0) => Array.from({ length: count }, (_, i) => from + i);
const productPaths = (count, from) => range(count, from).map((n) => `/p/${n}`);
const card = (n, price = 10 + n, priceClass = "price") =>
  `<article><h1>Product ${n}</h1><b class=sku>S${n}</b><i class=${priceClass}>${price}</i></article>`;
const cards = (numbers, next) => ({ body: numbers.map((n) => card(n)).join("") + (next ? `<a href=${next}>` : "") });
const numberIn = (path) => path.startsWith("/p/") ? Number(path.slice(3)) : NaN;

/** A site whose `answer` the test may replace, and a job on it that runs once a night. */
function openJob(answer, flags, { sites = 1, starts = ["/"] } = {}) {
  const dir = scratch();
  const job = { dir, answer, flags, starts, nights: 0 };
  job.sites = range(sites).map((i) =>
    startFakeSite({ routes: { "*": ({ url }) => job.answer(pathOf(url), i) ?? 404 } })
  );
  [job.site] = job.sites;
  job.command = (args) => runWarm(dir, args, { shiftMs: job.nights * DAY });
  job.night = async (...more) => {
    job.nights++;
    job.site.log.length = 0;
    const urls = job.sites.flatMap(({ url }) => job.starts.map((path) => url + path));
    const quick = ["--interval", 0, "--max-attempts", 1, "--give-up", 0, "--quiet", "--out", "o.sqlite"];
    return await job.command([...urls, ...quick, ...job.flags, ...more]);
  };
  job.code = async (...more) => (await job.night(...more)).code;
  job.changes = async () => {
    const { stdout } = await job.command(["changes", "--json"]);
    return jsonLines(stdout).map(({ change, key }) => `${change} ${key.replace(job.site.url, "")}`).sort();
  };
  job.query = (sql) => {
    using db = new DatabaseSync(dir("o.sqlite"));
    return db.prepare(sql).all().map(Object.values);
  };
  job.count = (condition, table = "items") => job.query(`SELECT count(*) FROM ${table} WHERE ${condition}`)[0][0];
  job[Symbol.asyncDispose] = async () => {
    await Promise.all(job.sites.map((site) => site.close()));
    dir[Symbol.dispose]();
  };
  return job;
}

/** A home page that links to `count` product pages. */
const shopOf = (count) => (path) => {
  if (path === "/") return links(...productPaths(count));
  return numberIn(path) < count ? { body: card(numberIn(path)) } : undefined;
};

/** The shop, with another answer for the products below `count`. */
const withFault = (shop, count, fault) => (path) => numberIn(path) < count ? fault(numberIn(path)) : shop(path);

const CURRENT = "gone = 0 AND stale IS NULL";
const KEPT_AND_STALE = "gone = 0 AND stale = 1 AND price = CAST(10 + substr(sku, 2) AS TEXT)";

Deno.test("4 of 40 product pages say Back soon: they are stale, with their prices", async () => {
  await using job = openJob(shopOf(40), FIELDS);
  await job.night();
  job.answer = withFault(shopOf(40), 4, () => ({ body: "<h1>Back soon</h1>" }));
  same([await job.code(), await job.changes()], [0, []]);
  same([job.count(`${KEPT_AND_STALE} AND stale_reason = 'notice'`), job.count(CURRENT)], [4, 36]);
});

Deno.test("one category of three lists nothing: its products are asked for, and current", async () => {
  const shop = (emptyOne) => (path) => {
    if (path === "/") return links("/c/0", "/c/1", "/c/2");
    if (path === emptyOne) return { body: "<h1>Tea</h1>" };
    return path.startsWith("/c/") ? links(...productPaths(30, 30 * path.at(-1))) : shopOf(90)(path);
  };
  await using job = openJob(shop(), FIELDS);
  await job.night();
  job.answer = shop("/c/1");
  is(await job.code(), 0);
  same([pagePaths(job.site).length, job.count(CURRENT), job.count("unlisted")], [94, 90, 30]);
});

Deno.test("20 of 50 products answer 302 to a waiting room: they are stale, with exit 4", async () => {
  await using job = openJob(shopOf(50), FIELDS);
  await job.night();
  const shop = (path) => path === "/queue" ? { body: "You are number 17 in line" } : shopOf(50)(path);
  job.answer = withFault(shop, 20, () => ({ status: 302, headers: { location: "/queue" } }));
  same([await job.code(), job.count(`${KEPT_AND_STALE} AND stale_reason = 'redirect'`), job.count(CURRENT)], [
    4,
    20,
    30,
  ]);
});

Deno.test("an item that slides to a page that was read already is unlisted for a night", async () => {
  const list = (first, second) => (path) => ({ "/": cards(first, "/2"), "/2": cards(second) })[path];
  await using job = openJob(list([0, 1, 2], [3, 4, 5]), CARDS);
  await job.night();
  job.answer = list([0, 1, 2], [4, 5]);
  same([await job.code(), await job.changes(), job.count("gone")], [0, ["unlisted S3"], 0]);
  job.answer = list([0, 2, 3], [4, 5]);
  same([await job.code(), await job.changes(), job.count(`sku = 'S3' AND ${CURRENT} AND unlisted IS NULL`)], [
    0,
    ["unlisted S1"],
    1,
  ]);
  job.nights += 6;
  same([await job.code(), await job.changes()], [0, ["gone S1"]]);
});

Deno.test("a page that has always failed doesn't keep five unlinked products that answer 404 from going", async () => {
  const shop = (count) => (path) => {
    if (path === "/contact") return 500;
    return path === "/" ? links("/contact", ...productPaths(count)) : shopOf(count)(path);
  };
  await using job = openJob(shop(30), FIELDS);
  await job.night();
  job.answer = shop(25);
  same([await job.code(), await job.changes()], [0, range(5, 25).map((n) => `gone S${n}`)]);
  same([job.count("gone"), job.count(CURRENT)], [5, 25]);
});

Deno.test("a deleted page to which a wiki keeps a nofollow link is asked for, and gone", async () => {
  await using job = openJob((path) => ({ "/": links("/a", "/b"), "/a": { body: "A" }, "/b": { body: "B" } })[path], []);
  await job.night();
  job.answer = (path) => ({ "/": { body: "<a href=/a></a><a href=/b rel=nofollow></a>" }, "/a": { body: "A" } })[path];
  same([await job.code(), await job.changes()], [0, ["changed /", "gone /b"]]);
  is(job.count("gone AND source_url LIKE '%/b'", "pages"), 1);
  await job.night();
  same(pagePaths(job.site), ["/", "/a"]);
});

Deno.test("the 404 row of a broken link is gone once the link is mended", async () => {
  await using job = openJob((path) => ({ "/": links("/abuot") })[path], []);
  await job.night();
  job.answer = (path) => ({ "/": links("/about"), "/about": { body: "Us" } })[path];
  same([await job.code(), pagePaths(job.site)], [0, ["/", "/about"]]);
  same(job.query("SELECT source_url, http_status FROM pages WHERE gone"), [[`${job.site.url}/abuot`, 404]]);
});

for (const naming of [["--name", "n"], []]) {
  Deno.test(`rows that the user takes out of the list or the scope are stale, with exit 0 ${naming}`, async () => {
    await using listed = openJob(shopOf(20), [...FIELDS, "--depth", 0, ...naming], { starts: productPaths(20) });
    await listed.night();
    listed.starts = productPaths(6);
    for (const daysLater of [0, 10]) {
      listed.nights += daysLater;
      same([await listed.code(), pagePaths(listed.site).length], [0, 6]);
      same([listed.count(`${KEPT_AND_STALE} AND stale_reason = 'out-of-scope'`), listed.count(CURRENT)], [14, 6]);
    }
    await using scoped = openJob(shopOf(20), [...FIELDS, ...naming]);
    await scoped.night();
    same([await scoped.code("--exclude", "/p/1*"), scoped.count(KEPT_AND_STALE), scoped.count(CURRENT)], [0, 11, 9]);
  });
}

Deno.test("a new template reaches 45 of 100 products: they are kept and stale, and the others go on", async () => {
  await using job = openJob(shopOf(100), FIELDS);
  await job.night();
  const cheaper = (path) => path === "/p/99" ? { body: card(99, 5) } : shopOf(100)(path);
  job.answer = withFault(cheaper, 45, (n) => ({ body: card(n, 1, "amount") }));
  const { code, stderr } = await job.night();
  same([code, await job.changes(), job.count(KEPT_AND_STALE), job.count(CURRENT)], [4, ["changed S99"], 45, 55]);
  match(stderr, /In doubt: 127[^ ]+ price is empty in 45 of 100 items\. They keep their last values\.\n {2}See http/);
  same([await job.code("--accept-changes"), job.count(`${CURRENT} AND price IS NULL AND suspect IS NULL`)], [0, 45]);
  is(await job.code(), 0);
});

Deno.test("50 different prices that all read 0.00, or all the same, are kept and stale", async () => {
  await using job = openJob(shopOf(50), FIELDS);
  await job.night();
  for (const price of ["0.00", "9.99"]) {
    job.answer = withFault(shopOf(50), 50, (n) => ({ body: card(n, price) }));
    same([await job.code(), job.count(KEPT_AND_STALE)], [4, 50]);
  }
});

Deno.test("20 of 50 articles that become one error message are kept and stale", async () => {
  await using job = openJob(shopOf(50), ["--text"]);
  await job.night();
  job.answer = withFault(shopOf(50), 20, () => ({ body: "<h1>Fehler beim Aufbau einer Verbindung</h1>" }));
  same([await job.code(), job.count("outcome = 'stale' AND reason = 'notice' AND text LIKE 'Product%'", "pages")], [
    4,
    20,
  ]);
  job.answer = shopOf(50);
  same([await job.code(), await job.changes(), job.count("outcome = 'stale'", "pages")], [0, [], 0]);
});

Deno.test("a spider's 41st field is guarded as any other is", async () => {
  await using job = openJob(shopOf(10), ["--spider", "s.js"]);
  const others = range(40).map((n) => `f${n}: ${n + 1}`).join();
  const parse = `(page) => page.get(".sku") ? [{ ${others}, price: page.get(".price"), sku: page.get(".sku") }] : []`;
  Deno.writeTextFileSync(job.dir("s.js"), `export const key = "sku", followLinks = true, parse = ${parse};`);
  await job.night();
  job.answer = withFault(shopOf(10), 10, (n) => ({ body: card(n, 1, "amount") }));
  same([await job.code(), job.count(KEPT_AND_STALE)], [4, 10]);
});

Deno.test("a shop's only watched product sells out: it has a suspect price, with exit 4 once", async () => {
  const flags = [...FIELDS, "--field", "stock=.stock", "--depth", 0];
  await using job = openJob(() => ({ body: `${card(0)}<p class=stock>In stock` }), flags);
  await job.night();
  job.answer = () => ({ body: "<h1>Product 0</h1><b class=sku>S0</b><p class=stock>Sold out" });
  for (const code of [4, 0]) {
    is(await job.code(), code);
    same(job.query("SELECT stock, price, suspect, stale FROM items"), [["Sold out", null, '["price"]', null]]);
  }
});

Deno.test("5 of 200 products say Temporarily unavailable, and give every field: they have changed", async () => {
  await using job = openJob(shopOf(200), [...FIELDS, "--field", "stock=.stock"]);
  await job.night();
  job.answer = withFault(shopOf(200), 5, (n) => ({ body: `${card(n)}<p class=stock>Temporarily unavailable` }));
  same([await job.code(), await job.changes(), job.count(CURRENT)], [0, range(5).map((n) => `changed S${n}`), 200]);
});

Deno.test("5 of 9 job pages answer 410: exit 4 once, and then they are gone", async () => {
  await using job = openJob(shopOf(9), FIELDS);
  await job.night();
  job.answer = withFault(shopOf(9), 5, () => 410);
  same([await job.code(), job.count("gone"), job.count(KEPT_AND_STALE)], [4, 0, 5]);
  same([await job.code(), job.count("gone"), (await job.changes()).length], [0, 5, 5]);
});

Deno.test("two shops that sell the same SKUs have a row each, unless keys belong to the crawl", async () => {
  const answer = (_path, shop) => ({ body: range(3).map((n) => card(n, 10 * shop + n + 1)).join("") });
  for (const [scope, rows] of [[[], 6], [["--key-scope", "crawl"], 3]]) {
    await using job = openJob(answer, [...CARDS, ...scope], { sites: 2 });
    await job.night();
    same([await job.code(), await job.changes(), job.count(CURRENT), job.count("domain NOT NULL", "history")], [
      0,
      [],
      rows,
      rows,
    ]);
  }
});

Deno.test("an item at two prices has one winner everywhere, whatever the menu's order", async () => {
  const shop = (menu, salePrice) => (path) =>
    ({ "/": links(...menu), "/all": cards([0, 1, 2]), "/sale": { body: card(0, salePrice) + card(1) } })[path];
  await using job = openJob(shop(["/sale", "/all"], 7), [...CARDS, "--changed-only", "--out", "-"]);
  const first = await job.night();
  same(jsonLines(first.stdout).map(({ sku, price }) => `${sku} ${price}`).sort(), ["S0 10", "S1 11", "S2 12"]);
  match(first.stderr, /disagree about 1 of its items\. For S0, \S+\/all counts, and not \S+\/sale/);
  job.answer = shop(["/all", "/sale"], 6);
  same([await job.night(), await job.changes()], [{ code: 0, stdout: "", stderr: "" }, []]);
  same(job.query("SELECT item ->> 'price' FROM history WHERE _key = 'S0'"), [["10"]]);
  same(job.query("SELECT price FROM items WHERE sku = 'S0'"), [["10"]]);
});

Deno.test("a night on which all prices are missing gives no --changed-only row, and nor does the next", async () => {
  await using job = openJob(shopOf(10), [...FIELDS, "--changed-only", "--out", "-"]);
  await job.night();
  job.answer = withFault(shopOf(10), 10, (n) => ({ body: card(n, "") }));
  const { code, stdout } = await job.night();
  same([code, stdout], [4, ""]);
  job.answer = shopOf(10);
  same(await job.night(), { code: 0, stdout: "", stderr: "" });
});

Deno.test("2 of 20 pages answer 500: a run with a CSV says that 2 rows are missing, even with --quiet", async () => {
  await using job = openJob(shopOf(20), [...FIELDS, "--cache", "no-store", "--out", "o.csv"]);
  await job.night();
  job.answer = withFault(shopOf(20), 2, () => 500);
  const { code, stderr } = await job.night();
  same([code, Deno.readTextFileSync(job.dir("o.csv")).trim().split("\n").length - 1], [0, 18]);
  match(stderr, /2 known rows are missing from \S+\.csv: .*http-error/);
});

Deno.test("a healthy shop's change is listed on a night when another shop is in doubt", async () => {
  await using job = openJob(shopOf(6), FIELDS, { sites: 2 });
  await job.night();
  job.answer = (path, shop) => {
    if (shop === 0) return path === "/p/1" ? { body: card(1, 5) } : shopOf(6)(path);
    return withFault(shopOf(6), 6, (n) => ({ body: card(n, "") }))(path);
  };
  const { code, stderr } = await job.night();
  same([code, await job.changes()], [4, ["changed S1"]]);
  ok(stderr.includes("with 1 change. See: doorstep changes"), stderr);
});

Deno.test("a page turns into a not-found page: the table keeps its text, and a text output is said to lack it", async () => {
  await using job = openJob(shopOf(6), ["--text", "--out", "o.jsonl"]);
  await job.night();
  job.answer = withFault(shopOf(6), 1, () => ({ body: "<title>404 Not Found</title><h1>Page not found</h1>" }));
  const { code, stderr } = await job.night();
  same([code, await job.changes(), job.count("outcome = 'stale' AND text LIKE 'Product 0%'", "pages")], [0, [], 1]);
  match(stderr, /in 1 row of o.jsonl, a notice/);
});
