/** A folder and its index file. */
import { deepStrictEqual, match, strictEqual } from "node:assert";
import { startFakeSite } from "../../fake_site.ts";
import { State } from "../../mod.ts";
import { crawled, links, pagePaths, QUICK } from "../../tests/helpers.ts";
import { crawl } from "../mod.ts";

const [FOLDER, INDEX] = ["/a/", "/a/index.html"];
const pageWith = (text) => ({ body: `<link rel="canonical" href="/a/">${text}` });
const rowsOfFolder = ({ paths }) => paths.filter((path) => path.startsWith(FOLDER)).sort();

for (const perHost of [1, 4]) {
  Deno.test(`the folder gives the only row, in any order of the links (perHost ${perHost})`, async () => {
    for (const hrefs of [[FOLDER, INDEX], [INDEX, FOLDER]]) {
      const routes = { "/": links(...hrefs), [FOLDER]: { ...pageWith("A"), delayMs: 30 }, [INDEX]: pageWith("A") };
      await using site = startFakeSite({ routes });
      const result = await crawled(site.url, { perHost });
      deepStrictEqual([rowsOfFolder(result), result.why], [[FOLDER], { [INDEX]: "duplicate" }]);
      match(result.skips[0].rule, /same page as http.*\/a\/$/);
      strictEqual(pagePaths(site).length, 3);
    }
  });
}

Deno.test("the spelling that gave the row keeps it, until the two differ", async () => {
  const pages = { "/": links(INDEX, "/1"), "/1": links("/2"), "/2": links(FOLDER) };
  const give = (folderText, indexText) =>
    Object.assign(pages, { [FOLDER]: pageWith(folderText), [INDEX]: pageWith(indexText) });
  await using site = startFakeSite({ routes: { "*": ({ url }) => pages[new URL(url).pathname] ?? 404 } });
  await using state = await State.open(":memory:");
  const night = async (options) => {
    const result = await crawled(site.url, { state, cache: "no-cache", ...options });
    deepStrictEqual([result.stats.gone, result.stats.doubts, result.stats.rows.stale, result.stats.rows.unreadPages], [
      0,
      [],
      {},
      0,
    ]);
    return rowsOfFolder(result);
  };
  give("A", "A");
  deepStrictEqual(await night(), [INDEX]);
  deepStrictEqual(await night({ changedOnly: true }), []);
  Object.assign(pages, { "/": links(FOLDER, "/1"), "/2": links(INDEX) });
  give("B", "B");
  deepStrictEqual(await night(), [INDEX]);
  give("B", "C");
  deepStrictEqual(await night(), [FOLDER, INDEX]);
  give("D", "D");
  deepStrictEqual(await night(), [FOLDER]);
  deepStrictEqual(await night(), [FOLDER]);
});

Deno.test("a resumed run knows what the folder had", async () => {
  const routes = { [FOLDER]: pageWith(links("/1").body), "/1": links(INDEX), [INDEX]: pageWith(links("/1").body) };
  await using site = startFakeSite({ routes });
  await using state = await State.open(":memory:");
  for await (const { url } of crawl(site.url + FOLDER, { ...QUICK, state })) {
    if (url.endsWith("/1")) break;
  }
  deepStrictEqual((await crawled(site.url + FOLDER, { state })).paths, ["/1"]);
});

Deno.test("without a canonical URL, or in another folder, the same bytes are two pages", async () => {
  const routes = {
    "/": links(FOLDER, INDEX, "/b/", "/c/"),
    [FOLDER]: { body: "A" },
    [INDEX]: { body: "A" },
    "*": pageWith("B"),
  };
  await using site = startFakeSite({ routes });
  deepStrictEqual((await crawled(site.url)).paths.sort(), ["/", FOLDER, INDEX, "/b/", "/c/"]);
});
