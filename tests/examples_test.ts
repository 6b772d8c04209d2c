/** The programs in docs/examples/. */
import { deepStrictEqual, match, ok, strictEqual } from "node:assert";
import { DatabaseSync } from "node:sqlite";
import { startFakeSite } from "../fake_site.ts";
import { ROOT, run, scratch, spawn } from "./helpers.ts";

const read = (path) => Deno.readTextFileSync(ROOT + path);

Deno.test("the demo shows 304s, changed prices, the obeyed 429 and the verdict", async () => {
  const { code, stdout } = await spawn(["task", "demo"], { cwd: ROOT }).done;
  strictEqual(code, 0);
  match(
    stdout,
    /429 {2}\/product\/3[^]*304 {2}\/product\/1[^]*Lantern no. 4: € 33.99 -> € 32.49[^]*came [2-9][^]* 0 breaches/,
  );
});

Deno.test("the price spider and its query find day two's changes", async () => {
  using dir = scratch();
  await using site = startFakeSite();
  const spider = `${ROOT}docs/examples/price_spider.ts`;
  const args = [site.url, "--spider", spider, "--compare", "items", "--out", "prices.sqlite"];
  for (site.day of [1, 2]) strictEqual((await run(dir, [...args, "--interval", 0.01])).code, 0);
  using db = new DatabaseSync(dir("prices.sqlite"));
  const rows = (sql) => db.prepare(sql).all().map(Object.values);
  const query = read("docs/examples/price_changes.sql");
  const { host } = new URL(site.url);
  deepStrictEqual(rows(query), [[host, "DS-1004", 3399, 3249], [host, "DS-1008", 2199, 2049], [
    host,
    "DS-1012",
    999,
    849,
  ]]);
  ok(read("CHANGELOG.md").replace(/^ {2}/gm, "").includes(query));
  deepStrictEqual(rows("SELECT sku FROM items WHERE gone"), [["DS-1002"]]);
  deepStrictEqual(rows("SELECT count(*), spider_version FROM items"), [[13, "prices-1"]]);
  deepStrictEqual(site.audit({ intervalMs: 10 }), []);
});

Deno.test("fake_site.ts opens a shop of another style on each port, on the day that it is given", async () => {
  const args = ["run", "-A", `${ROOT}fake_site.ts`, "0", "0", "0", "--day", "2"];
  await using child = new Deno.Command(Deno.execPath(), { args, stdout: "null", stderr: "piped" }).spawn();
  let greeting = "";
  for await (const text of child.stderr.pipeThrough(new TextDecoderStream())) {
    greeting += text;
    if (greeting.includes("verdict.")) break;
  }
  const prices = [];
  for (const [url] of greeting.matchAll(/http:\/\/127\.0\.0\.1:\d+\//g)) {
    const page = await (await fetch(`${url}product/4`)).text();
    prices.push(/class="price">(.*?)<\/p>/.exec(page)[1]);
  }
  deepStrictEqual(prices, ["€ 32.49", "3.249,00 €", "<del>£33.99</del> £32<sup>49</sup>"]);
});
