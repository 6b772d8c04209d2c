import { deepStrictEqual, match, ok, strictEqual } from "node:assert";
import { startFakeSite } from "../../fake_site.ts";
import { crawled, pagePaths, pathOf, QUICK, scratch, tree } from "../../tests/helpers.ts";
import { crawl, drop, dropDuplicates, redactContacts } from "../mod.ts";

Deno.test("a spider's items carry provenance, and only what it yields is followed", async () => {
  await using site = startFakeSite();
  const spider = {
    version: "7",
    async *parse(page) {
      yield { url: page.url, domain: "kitchen" };
      if (page.depth) return;
      yield* ["/about", new URL("/product/1", page.url), page.follow("/product/2", { priority: 5 }), "/cart"];
    },
  };
  const { items, pages, why } = await crawled(site.url, { spider, intervalMs: 1, provenance: { use_case: "x" } });
  deepStrictEqual(pagePaths(site), ["/", "/product/2", "/about", "/product/1"]);
  deepStrictEqual(why, { "/cart": "robots-disallowed" });
  const { source_url, domain, fetched_at, http_status, content_hash, changed } = pages[0].row;
  const stamp = {
    source_url,
    domain,
    fetched_at,
    http_status,
    content_hash,
    changed,
    use_case: "x",
    spider_version: "7",
  };
  deepStrictEqual(items[0], { url: source_url, item_domain: "kitchen", ...stamp });
});

Deno.test("an exception, or an item that JSON can't hold, costs one page", async () => {
  await using site = startFakeSite({ routes: tree(7) });
  const errors = {};
  const spider = {
    followLinks: true,
    *parse({ url }) {
      yield { n: url.endsWith("/2") ? 1n : 1 };
      if (url.endsWith("/1")) throw new Error("no price");
    },
  };
  const onSpiderError = (error, url) => errors[pathOf(url)] = error.message;
  const { items, stats } = await crawled(`${site.url}/0`, { spider, onSpiderError });
  deepStrictEqual([items.length, stats.spiderErrors, errors["/1"]], [5, 2, "no price"]);
  match(errors["/2"], /BigInt/);
});

Deno.test("stages run in order between open and close, and drops are counted by reason", async () => {
  await using site = startFakeSite({ routes: tree(6) });
  const calls = [];
  const pipeline = [
    (item) => ({ ...item, n: +pathOf(item.source_url).slice(1) }),
    {
      open: () => calls.push("open"),
      process: ({ n }) => n % 2 ? drop("odd") : undefined,
      close: () => calls.push("close"),
    },
    (item, { count }) => void (count("seen"), calls.push("item"), item.n *= 10),
  ];
  const { items, stats } = await crawled(`${site.url}/0`, { pipeline });
  deepStrictEqual(items.map(({ n }) => n).sort(), [0, 20, 40]);
  deepStrictEqual([calls, stats.drops, stats.counters], [["open", "item", "item", "item", "close"], { odd: 3 }, {
    seen: 3,
  }]);
});

Deno.test("duplicates stay dropped across resumes, lose no first item, and are new again in the next pass", async () => {
  using dir = scratch();
  await using site = startFakeSite({ routes: tree(12) });
  const spider = { followLinks: true, parse: ({ url }) => [{ sku: pathOf(url).slice(1) % 4 }, { sku: "all" }] };
  const options = { ...QUICK, state: dir("s.db"), spider, pipeline: [dropDuplicates("sku")] };
  for (const pass of [1, 2]) {
    const skus = [];
    for (let run; run?.stats.state !== "finished";) {
      let taken = 0;
      for await (const { items } of run = crawl(`${site.url}/0`, options)) {
        if (++taken === 3) break;
        skus.push(...items.map(({ sku }) => sku));
      }
      strictEqual(run.stats.pass, pass);
    }
    deepStrictEqual(skus.sort(), [0, 1, 2, 3, "all"]);
  }
});

Deno.test("e-mail addresses and phone numbers are redacted and counted, and nothing else", () => {
  const counts = {};
  const redact = (item) => redactContacts()(item, { count: (name) => counts[name] = (counts[name] ?? 0) + 1 });
  const phones = [
    "+44 20 7946 0123",
    "+1 (555) 010-0199",
    "(555) 010-0199",
    "555-010-0199",
    "020 7946 0123",
    "01 23 45 67 89",
    "+4930123456",
  ];
  for (const phone of phones) strictEqual(redact({ text: `Ring ${phone}.` }).text, "Ring [phone].", phone);
  deepStrictEqual(redact({ a: [{ b: "To jörg.b+x@mail.example.co.uk, Tel: 5550100199" }], telephone: "5550100199" }), {
    a: [{ b: "To [email], Tel: [phone]" }],
    telephone: "[phone]",
  });
  deepStrictEqual(counts, { "redacted phones": 9, "redacted emails": 1 });
  const kept =
    "€ 1 299 000.00; 1.234.567,89; +12.50; 2026-01-14 09:30:00 +0100; 01.02.2026; 14/01/2026; DS-555-010-0199; " +
    "SKU 555-010-0199; 978-3-16-148410-0; 4006381333931; 192.168.100.200; logo@2x.png; 3 @ 4.99; +1 250 000 €";
  const item = { text: kept, sku: "555-010-0199", price: 12.99, source_url: "http://h/a@example.com" };
  deepStrictEqual(redact(item), item);
  ok(redact({ when: new Date(0) }).when instanceof Date);
});

Deno.test("a new version of a spider gets the unchanged pages once more", async () => {
  using dir = scratch();
  await using site = startFakeSite({ routes: tree(3) });
  const counts = [];
  for (const version of ["1", "1", "2", "2"]) {
    const spider = { version, followLinks: true, parse: () => [{}] };
    counts.push((await crawled(`${site.url}/0`, { state: dir("s.db"), spider, changedOnly: true })).items.length);
  }
  deepStrictEqual(counts, [3, 0, 3, 0]);
});
