import { deepStrictEqual, ok, rejects, strictEqual } from "node:assert";
import { State } from "../../mod.ts";
import { pretend, QUICK } from "../../tests/helpers.ts";
import { StartList } from "./start_list.ts";
import { crawl, listCrawls } from "../mod.ts";

const LONG_LIST = Array.from({ length: 10_100 }, (_, i) => ({ url: `http://h${i % 40}.test/${i}`, data: { row: i } }));

async function knownCount(state) {
  const [{ hosts }] = await Array.fromAsync(listCrawls(state));
  return hosts.reduce((sum, { done, queued }) => sum + done + queued, 0);
}

Deno.test("a long list is crawled while it is queued, and a stop then loses none of it", async () => {
  await using state = await State.open(":memory:");
  const options = { ...QUICK, state, name: "long", fetch: pretend(() => "page"), concurrency: 1 };
  for await (const _page of crawl(LONG_LIST, options)) break;
  ok(await knownCount(state) < LONG_LIST.length);

  await rejects(
    crawl([], { ...options, maxWaitMs: 0, hostSettings: () => ({ refuse: "no" }) }).run(),
    /Give them again/,
  );
  const stats = await crawl(LONG_LIST, { ...options, concurrency: 128, hostSettings: () => ({ refuse: "no" }) }).run();
  strictEqual(stats.wholePass.done + stats.wholePass.skipped, LONG_LIST.length);
});

Deno.test("a link to a start URL that is not queued yet doesn't take its place", async () => {
  const last = LONG_LIST.at(-1);
  const priority = 5;
  const fetch = pretend(() => `<a href="${last.url}">last</a>`);
  for await (
    const page of crawl([...LONG_LIST.slice(0, -1), { ...last, priority }], { ...QUICK, fetch, concurrency: 4 })
  ) {
    if (page.url !== last.url) continue;
    deepStrictEqual([page.depth, page.data], [0, last.data]);
    return;
  }
  throw new Error("The last start URL was not crawled");
});

Deno.test("start URLs are sorted by their host in its normal form, however they are spelt", () => {
  const urls = [
    "http://A.test:80/a b",
    "http://A.test:80/ü#x",
    "http://a.test/c\n",
    "http://a.test:81/",
    "http://a.test?q/",
  ];
  const sorted = [...new StartList(urls).byHost()].map(([host, starts]) => {
    return [host, ...[...starts.inBatches(2)].flat().map(({ url }) => url.slice("http://a.test".length))];
  });
  deepStrictEqual(sorted, [["a.test", "/a%20b", "/%C3%BC", "/c", "/?q/"], ["a.test:81", ":81/"]]);
});
