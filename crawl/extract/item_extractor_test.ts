import { deepStrictEqual, strictEqual } from "node:assert";
import { CrawledPage } from "./crawled_page.ts";
import { ItemExtractor } from "./item_extractor.ts";
import { dropDuplicates } from "./pipeline.ts";

/** A page made by hand, with no fetcher and no state. */
function pageOf(url, html) {
  const result = {
    hasPage: true,
    outcome: "fetched",
    status: 200,
    headers: new Headers({ "content-type": "text/html" }),
    body: new TextEncoder().encode(html),
    encoding: "utf-8",
    text: () => html,
    hash: "sha256:test",
    fetchedAt: new Date(0),
  };
  return new CrawledPage(result, { url, depth: 0, agent: "testbot", maxLinks: 100 });
}

Deno.test("a spider and its pipeline run on pages with no state and no pass", async () => {
  const spider = {
    *parse(page) {
      yield { name: page.title };
      yield page.follow("/next", { priority: 2 });
    },
  };
  const extractor = new ItemExtractor({ spider, pipeline: [dropDuplicates("name")] });

  const first = await extractor.extract(pageOf("http://shop.test/a", "<title>Kettle</title>"));
  deepStrictEqual(first.items.map((item) => [item.name, item.source_url]), [["Kettle", "http://shop.test/a"]]);
  deepStrictEqual(first.links.map((link) => [link.url, link.priority]), [["/next", 2]]);

  const second = await extractor.extract(pageOf("http://shop.test/b", "<title>Kettle</title>"));
  deepStrictEqual(second.items, []);
  deepStrictEqual(extractor.counts.drops, { duplicate: 1 });
});

Deno.test("a spider that throws gives no items, and keeps the links that it had yielded", async () => {
  const error = new Error("no price");
  const spider = {
    *parse() {
      yield { name: "Kettle" };
      yield "/next";
      throw error;
    },
  };
  const { items, links, failure } = await new ItemExtractor({ spider }).extract(pageOf("http://shop.test/a", "<p>"));
  deepStrictEqual(items, []);
  deepStrictEqual(links.map(({ url }) => url), ["/next"]);
  strictEqual(failure.error, error);
});
