/** The manual's examples, as they are written there. */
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

Deno.test("the nightly price crawl finds day two's changes", async () => {
  using dir = scratch();
  await using site = startFakeSite();
  const page = read("docs/nightly-prices.md");
  for (const name of ["price_spider.ts", "price_changes.sql"]) ok(page.includes(read(`docs/examples/${name}`)), name);
  const words = /^deno run .* mod.ts (.*--spider.*)$/m.exec(page.replaceAll(/\\\n +/g, ""))[1].split(" ");
  const args = words.map((word) => word.replace("http://127.0.0.1:8099", site.url).replace("docs/", `${ROOT}docs/`));
  for (site.day of [1, 2]) strictEqual((await run(dir, [...args, "--interval", 0.01])).code, 0);
  using db = new DatabaseSync(dir("prices.sqlite"));
  const rows = (sql) => db.prepare(sql).all().map(Object.values);
  deepStrictEqual(rows(read("docs/examples/price_changes.sql")), [["DS-1004", 3399, 3249], ["DS-1008", 2199, 2049], [
    "DS-1012",
    999,
    849,
  ]]);
  deepStrictEqual(rows("SELECT sku FROM items WHERE gone"), [["DS-1002"]]);
  deepStrictEqual(rows("SELECT count(*), spider_version FROM items"), [[13, "prices-1"]]);
  deepStrictEqual(site.audit({ intervalMs: 10 }), []);
});
