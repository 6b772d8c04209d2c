import { deepStrictEqual, ok, rejects, strictEqual } from "node:assert";
import { startFakeSite } from "../fake_site.ts";
import { crawled, scratch } from "../tests/helpers.ts";
import { Frontier } from "./mod.ts";

Deno.test("a frontier keeps URLs by host, by priority and across a reopen", async () => {
  using dir = scratch();
  const options = { state: dir("s.db"), intervalMs: 0 };
  {
    await using frontier = await Frontier.open(options);
    strictEqual(
      await frontier.add([
        "http://a.test/1",
        "HTTP://A.test:80/1#x",
        "http://a.test/2",
        `http://b.test/${"x".repeat(5000)}`,
      ]),
      3,
    );
    strictEqual(await frontier.add(["http://a.test/2", "http://a.test/first"].values(), { priority: 1 }), 1);
    await rejects(frontier.add(["http://a.test/3", "nonsense"]), /not an http/);
    strictEqual(await frontier.next(), "http://a.test/first");
    await frontier.done("http://a.test/first", { failed: true });
    await frontier.next();
  }
  await using frontier = await Frontier.open(options);
  const asked = ["http://a.test/first", "http://a.test/1?utm_medium=x", "http://a.test/3"];
  deepStrictEqual(await Promise.all(asked.map((url) => frontier.known(url))), [true, true, false]);
  deepStrictEqual(await Promise.all(asked.map((url) => frontier.visited(url))), [true, false, false]);
  deepStrictEqual((await frontier.hosts()).map(({ host, queued, failed }) => [host, queued, failed]), [
    ["a.test", 2, 1],
    ["b.test", 1, 0],
  ]);
  strictEqual((await Array.fromAsync(frontier.list("b.test")))[0].url.length, 5014);
  let left = 0;
  for (let url; (url = await frontier.next()); left++) await frontier.done(url);
  strictEqual(left, 3);
});

Deno.test("the next URL comes from a host that is ready", async () => {
  await using frontier = await Frontier.open({ state: ":memory:", intervalMs: 300 });
  await frontier.add(["http://a.test/1", "http://a.test/2", "http://b.test/1"]);
  const [order, start] = [[], performance.now()];
  for (let url; (url = await frontier.next()); await frontier.done(url)) order.push(url);
  deepStrictEqual(order, ["http://a.test/1", "http://b.test/1", "http://a.test/2"]);
  ok(performance.now() - start >= 300);
});

Deno.test("many hosts with long names and long URLs fit the store's commits", async () => {
  await using frontier = await Frontier.open({ state: ":memory:", name: "€".repeat(100) });
  const host = (i) => `${"h".repeat(60)}.`.repeat(3) + `n${i % 300}.test`;
  strictEqual(
    await frontier.add(Array.from({ length: 900 }, (_, i) => `http://${host(i)}/${i}${"x".repeat(i % 2 ? 7000 : 90)}`)),
    900,
  );
  ok(await frontier.next());
});

Deno.test("a crawl of the same name works through a frontier's queue", async () => {
  using dir = scratch();
  await using site = startFakeSite();
  const options = { state: dir("s.db"), name: "shop" };
  await using frontier = await Frontier.open(options);
  await frontier.add(`${site.url}/about`);
  deepStrictEqual((await crawled([], { ...options, depth: 0 })).paths, ["/about"]);
  ok(await frontier.visited(`${site.url}/about`));
  await rejects(crawled([], options), /no unfinished crawl named shop/);
});

Deno.test("repeats are found among more URLs than are kept in memory", async () => {
  await using frontier = await Frontier.open({ state: ":memory:" });
  const urls = Array.from({ length: 24_000 }, (_, i) => `http://a.test/${i}`);
  strictEqual(await frontier.add(urls), 24_000);
  strictEqual(await frontier.add([...urls.filter((_, i) => i % 20 === 0), "http://a.test/new"]), 1);
});
