import { deepStrictEqual, ok, strictEqual } from "node:assert";
import { randomBytes } from "node:crypto";
import { startFakeSite } from "../../fake_site.ts";
import { State } from "../../mod.ts";
import { crawled, links, pathOf } from "../../tests/helpers.ts";

async function spoilBodies(state, path, spoil) {
  for await (const { value: record } of state.list(["page"])) {
    if (record.fields["x-path"] !== path) continue;
    const key = ["body", record.body.id, 0];
    await state.commit({ write: [[key, spoil((await state.get(key)).value, record.body)]] });
  }
}

Deno.test("an unchanged page gives its title and links without being unpacked", async () => {
  const hub = { body: `<title>Hub</title>${links("/a").body}`, headers: { "x-path": "/hub" } };
  await using site = startFakeSite({ routes: { "/": links("/hub"), "/hub": hub, "/a": 200 } });
  await using state = await State.open(":memory:");
  await crawled(site.url, { state });
  await spoilBodies(state, "/hub", (chunk, { noteBytes }) => chunk.fill(1, noteBytes));
  const { paths, pages } = await crawled(site.url, { state });
  deepStrictEqual([paths, pages[1].title, pages[1].outcome], [["/", "/hub", "/a"], "Hub", "revalidated"]);
});

Deno.test("a stored page is read again under another encoding or another limit on links", async () => {
  const body = Buffer.from(`<title>Caf\xe9</title>${links("/a", "/b").body}`, "latin1");
  const routes = { "/": { body, headers: { "content-type": "text/html" } }, "*": 200 };
  await using site = startFakeSite({ routes });
  await using state = await State.open(":memory:");
  const first = await crawled(site.url, { state, traps: { linksPerPage: 1 } });
  deepStrictEqual([first.paths.length, first.stats.garbled.count], [2, 1]);
  strictEqual((await crawled(site.url, { state })).paths.length, 3);
  const { pages, stats } = await crawled(site.url, { state, defaultEncoding: "latin1" });
  deepStrictEqual([pages[0].title, pages[0].outcome, stats.garbled.count], ["Café", "revalidated", 0]);
});

Deno.test("a large stored page is whole after a 304, and is downloaded again if a part of it is missing", async () => {
  const body = randomBytes(1_000_000);
  await using site = startFakeSite({ routes: { "/": { body, headers: { "x-path": "/" } } } });
  await using state = await State.open(":memory:");
  for (const outcome of ["fetched", "revalidated", "fetched"]) {
    const { pages: [page] } = await crawled(site.url, { state });
    deepStrictEqual([pathOf(page.url), page.outcome], ["/", outcome]);
    ok(body.equals(page.body));
    if (outcome === "revalidated") await spoilBodies(state, "/", () => undefined);
  }
  deepStrictEqual(site.log.slice(1).map(({ status }) => status), [200, 304, 304, 200]);
});
