/** Data that could be missed, or lost without a word, under default settings. */
import { deepStrictEqual, match, strictEqual } from "node:assert";
import { startFakeSite } from "../fake_site.ts";
import { State } from "../mod.ts";
import { AGENT, crawled, jsonLines, run, scratch } from "./helpers.ts";

Deno.test("a sitemap that is read only in part is named, even with --quiet", async () => {
  const body = () => `<urlset><url><loc>${site.url}/a</loc></url><url><lo`;
  await using site = startFakeSite({ routes: { "/sitemap.xml": () => ({ body: body() }), "/a": { body: "A" } } });
  using dir = scratch();
  const args = [`${site.url}/sitemap.xml`, "--user-agent", AGENT, "--interval", 0, "--quiet"];
  const { stdout, stderr } = await run(dir, args);
  strictEqual(jsonLines(stdout).length, 1);
  match(stderr, /^Warning: the sitemap \S+sitemap.xml was read only in part. It ends before its closing tag/);
});

const spider = { key: "sku", parse: () => [{ sku: "A" }] };
const JOBS = {
  "rows": {},
  "text": { compare: "text" },
  "items": { spider },
  "compared items": { spider, compare: "items" },
};

for (const [name, options] of Object.entries(JOBS)) {
  Deno.test(`a page has changed when a header begins or ceases to opt out: ${name}`, async () => {
    let headers = {};
    await using site = startFakeSite({ routes: { "/": () => ({ body: "<p>Tea", headers }) } });
    await using state = await State.open(":memory:");
    const nights = [];
    for (const tag of ["all", "all", "noindex", "noindex", "all"]) {
      headers = { "x-robots-tag": tag };
      const { items } = await crawled(site.url, { state, changedOnly: true, cache: "reload", ...options });
      nights.push(items.map(({ opt_out = [] }) => opt_out.join()));
    }
    deepStrictEqual(nights, [[""], [], ["search"], [], [""]]);
  });
}
