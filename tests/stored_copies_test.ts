/** Which requests a stored copy may serve. */
import { deepStrictEqual as same, rejects, strictEqual as is } from "node:assert";
import { replay } from "../crawl/mod.ts";
import { startFakeSite } from "../fake_site.ts";
import { PoliteFetcher, State } from "../mod.ts";
import { AGENT, crawled, pagePaths, shiftedClock } from "./helpers.ts";

const open = (options) => PoliteFetcher.open({ userAgent: AGENT, state: ":memory:", intervalMs: 0, ...options });
const MINUTE = 60_000;
const EN = { "accept-language": "en" };
const DE = { "accept-language": "de" };

/** It sends no Vary, and the same ETag in each language. */
function startShop(cacheControl = "no-cache") {
  const log = [];
  const server = Deno.serve({ hostname: "127.0.0.1", port: 0, onListen() {} }, ({ url, headers }) => {
    if (url.endsWith("/robots.txt")) return new Response("");
    const language = headers.get("accept-language");
    const status = headers.has("if-none-match") ? 304 : 200;
    log.push(`${language} ${status}`);
    const init = { status, headers: { "etag": '"1"', "cache-control": cacheControl } };
    return new Response(status === 200 ? language : null, init);
  });
  return { url: `http://127.0.0.1:${server.addr.port}/`, log, [Symbol.asyncDispose]: () => server.shutdown() };
}

Deno.test("maxAgeMs caps the age of a page or redirect that is reused, and tells the site nothing", async () => {
  using clock = shiftedClock();
  const headers = { "cache-control": "max-age=604800" };
  await using site = startFakeSite({ routes: { "/old": { redirect: "/", headers }, "/": { headers } } });
  await using fetcher = await open();
  async function outcomeAt(minutes, options) {
    clock.shiftMs = minutes * MINUTE;
    return (await fetcher.fetch(`${site.url}/old`, options)).outcome;
  }
  const capped = { maxAgeMs: 15 * MINUTE };
  same([await outcomeAt(0, capped), await outcomeAt(14, capped)], ["fetched", "cached"]);
  same([await outcomeAt(16), await outcomeAt(16, { ...capped, cache: "force-cache" })], ["cached", "cached"]);
  is(await outcomeAt(16, capped), "revalidated");
  same(pagePaths(site), ["/old", "/", "/old", "/"]);
  is(site.log.at(-1).headers["cache-control"], undefined);
  await rejects(fetcher.fetch(site.url, { maxAgeMs: -1 }), /maxAgeMs must be a number/);
});

Deno.test("each set of the user's headers has its own fresh copy", async () => {
  await using shop = startShop("max-age=600");
  await using fetcher = await open();
  const texts = [];
  for (const headers of [EN, DE, EN, { ...DE, "cache-control": "max-age=60" }]) {
    texts.push((await fetcher.fetch(shop.url, { headers })).text());
  }
  same([texts, shop.log], [["en", "de", "en", "de"], ["en 200", "de 200"]]);
  for (const headers of [undefined, { "accept-language": "fr" }]) {
    is((await fetcher.fetch(shop.url, { headers, cache: "only-if-cached" })).reason, "not-cached");
  }
});

Deno.test("two jobs with different headers each get their own 304s", async () => {
  await using shop = startShop();
  await using state = await State.open(":memory:");
  await using english = await open({ state });
  await using german = await open({ state, hostSettings: () => ({ headers: DE }) });
  for (const _night of [1, 2]) {
    is((await english.fetch(shop.url, { headers: EN })).text(), "en");
    is((await german.fetch(shop.url)).text(), "de");
  }
  same(shop.log, ["en 200", "de 200", "en 304", "de 304"]);
});

Deno.test("after a POST, the URL's copies for all headers are revalidated", async () => {
  await using shop = startShop("max-age=600");
  await using fetcher = await open();
  const outcomes = () =>
    Promise.all([{}, EN].map(async (headers) => (await fetcher.fetch(shop.url, { headers })).outcome));
  await outcomes();
  await fetcher.fetch(shop.url, { method: "POST", headers: { "x-token": "1" } });
  same(await outcomes(), ["revalidated", "revalidated"]);
});

Deno.test("a copy that doesn't say which headers it was fetched with still opens offline", async () => {
  await using shop = startShop();
  await using state = await State.open(":memory:");
  await using fetcher = await open({ state });
  await fetcher.fetch(shop.url);
  const [{ key, value }] = await Array.fromAsync(state.list(["page"]));
  await state.commit({ write: [[key, { ...value, isKeyedByHeaders: undefined }]] });
  is((await fetcher.fetch(shop.url, { headers: DE, cache: "only-if-cached" })).outcome, "cached");
  is((await fetcher.fetch(shop.url, { headers: DE })).text(), "de");
  is((await fetcher.fetch(shop.url)).outcome, "revalidated");
});

Deno.test("a replay needs the crawl's headers only to choose between copies", async () => {
  await using shop = startShop();
  await using state = await State.open(":memory:");
  async function replayed(headers) {
    const pages = await Array.fromAsync(await replay({ name: "de", state, headers, onNotice() {} }));
    return pages.map((page) => page.text());
  }
  await crawled(shop.url, { state, name: "de", headers: DE });
  same(await replayed(), ["de"]);
  await crawled(shop.url, { state, name: "en", headers: EN });
  same([await replayed(), await replayed(DE)], [[], ["de"]]);
});
