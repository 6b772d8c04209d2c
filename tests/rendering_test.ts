/** Rendering in a crawl and on the command line. The browser's own tests are in client/browser/. */
import { deepStrictEqual, match, ok, strictEqual, throws } from "node:assert";
import { gunzipSync } from "node:zlib";
import { findBrowser } from "../client/browser/executable.ts";
import { crawl, replay } from "../crawl/mod.ts";
import { startFakeSite } from "../fake_site.ts";
import { State } from "../mod.ts";
import { crawled, jsonLines, pagePaths, pathOf, paths, QUICK, run, scratch, start, until } from "./helpers.ts";

const ignore = findBrowser() === undefined;
const FIELDS = { fields: { sku: ".sku", price: ".price" }, each: "main:has(.sku)", key: ["sku"] };
const pricesOf = (items) => Object.fromEntries(items.map(({ sku, price }) => [sku, price]));

function commandOf(id) {
  try {
    return Deno.readTextFileSync(`/proc/${id}/cmdline`);
  } catch {
    return "";
  }
}

/** The ids of the processes whose profile is in this folder. A test gives its browser a folder of its own. */
function processesIn(folder) {
  const ids = [...Deno.readDirSync("/proc")].map(({ name }) => Number(name)).filter(Number.isInteger);
  return ids.filter((id) => commandOf(id).includes(`--user-data-dir=${folder}/`));
}

Deno.test("the single-page shop gives its items, with every request through the gate", { ignore }, async () => {
  await using site = startFakeSite({ singlePage: true, products: 4 });
  using dir = scratch();
  const logged = [];
  const onEvent = ({ type, url }) => type === "request" && logged.push(pathOf(url));
  const options = { ...FIELDS, render: true, types: ["html"], state: dir("state.db"), intervalMs: 10, onEvent };
  const first = await crawled(site.url, options);
  const prices = { "DS-1001": "€ 12.99", "DS-1002": "€ 19.99", "DS-1003": "€ 26.99", "DS-1004": "€ 33.99" };
  deepStrictEqual(pricesOf(first.items), prices);
  deepStrictEqual(site.audit({ intervalMs: 10 }), []);
  deepStrictEqual(logged, paths(site));
  strictEqual(new Set(logged).size, logged.length);
  deepStrictEqual(logged.filter((path) => /images|analytics|favicon/.test(path)), []);
  deepStrictEqual(Object.keys(first.stats.rendering.refusedUrls), [`${site.url}/cart/count`]);

  // Every shell is answered with a 304. One price is new, one product has gone, and one request fails once.
  site.day = 2;
  site.routes["/api/product/1"] = [503, 200];
  const quickly = { ...options, intervalMs: 0, perHost: 4, changedOnly: true, maxAttempts: 1 };
  const second = await crawled(site.url, { ...quickly, giveUpMs: 300 });
  deepStrictEqual(pricesOf(second.items), { "DS-1004": "€ 32.49", "DS-1005": "€ 40.99" });
  // Only the product's data answers 404. Its page is there and empty, so the row is stale until a week has passed.
  deepStrictEqual([second.stats.rows.stale, second.stats.rows.unlisted], [{ notice: 1 }, 1]);
  deepStrictEqual([second.stats.failed, second.stats.rendering.failures], [0, {}]);

  // The listing's data fails. That is no change, and the products behind it have not gone.
  site.routes["/api/products"] = 500;
  const third = await crawled(site.url, quickly);
  deepStrictEqual([third.items, third.stats.failed, third.stats.gone], [[], 1, 0]);
});

Deno.test("a spider has one request rendered, and a script's redirect is a redirect", { ignore }, async () => {
  const routes = { "/old": { body: `<script>location.replace("/product/3")</script>` } };
  await using site = startFakeSite({ singlePage: true, routes });
  const spider = {
    *parse(page) {
      yield { path: pathOf(page.url), sku: page.get(".sku") ?? null };
      if (pathOf(page.url) === "/old") yield page.follow(page.url, { render: true });
    },
  };
  using dir = scratch();
  await using state = await State.open(":memory:");
  const { items, notices } = await crawled(`${site.url}/old`, {
    spider,
    waitFor: ".sku",
    state,
    name: "one",
    out: dir("a.warc.gz"),
  });
  ok(gunzipSync(Deno.readFileSync(dir("a.warc.gz"))).includes(`WARC-Target-URI: ${site.url}/product/3`));
  deepStrictEqual(items.map(({ path, sku }) => [path, sku]), [["/old", null], ["/product/3", "DS-1003"]]);
  deepStrictEqual(notices.filter((notice) => !notice.includes("sandbox")), []);

  const requestCount = site.log.length;
  const replayed = await Array.fromAsync(await replay({ name: "one", state, spider, onNotice() {} }));
  deepStrictEqual(replayed.flatMap((page) => page.items).map(({ sku }) => sku).filter(Boolean), ["DS-1003"]);
  strictEqual(site.log.length, requestCount);
});

Deno.test("try lists the JSON that a page loaded, and the hosts that it was refused", { ignore }, async () => {
  await using other = startFakeSite();
  const body = `<p></p><script src="${other.url}/lib.js"></script><script type="module">
    const { price } = await (await fetch("/api/product/" + location.hash.slice(1))).json();
    document.querySelector("p").textContent = price;</script>`;
  await using site = startFakeSite({ singlePage: true, routes: { "/": { body } } });
  using dir = scratch();
  const args = ["try", `${site.url}/#2`, "--render", "--select", "p", "--interval", 0];
  const { code, stdout, stderr } = await run(dir, args, { env: { TMPDIR: dir() } });
  deepStrictEqual([code, stdout], [0, "19.99\n"]);
  ok(stderr.includes(`GET ${site.url}/api/product/2`), stderr);
  ok(stderr.includes(`--render-host ${new URL(other.url).host}`), stderr);
  deepStrictEqual(other.log, []);
  deepStrictEqual([...Deno.readDirSync(dir())].map(({ name }) => name), [".doorstep"]);
});

Deno.test("a browser that dies is started again, and none outlives a kill", {
  ignore: ignore || Deno.build.os !== "linux",
}, async () => {
  const routes = {
    "/": { body: `<p>Page</p><script>fetch("/data").then(() => { fetch("/looping"); while (true); })</script>` },
    "/data": [{ fault: "hang" }, 200],
  };
  await using site = startFakeSite({ routes });
  using dir = scratch();
  const job = start(dir, [site.url, "--render", "--interval", 0, "--give-up", 1], { env: { TMPDIR: dir() } });
  try {
    await until(() => pagePaths(site).includes("/data"));
    const isMain = (id) => commandOf(id).includes("--headless") && !commandOf(id).includes("--type=");
    Deno.kill(processesIn(dir()).find(isMain), "SIGKILL");
    await until(() => pagePaths(site).includes("/looping"));
    ok(processesIn(dir()).length > 0);
  } finally {
    await job.kill();
  }
  await until(() => processesIn(dir()).length === 0);
});

Deno.test("without --render, a start page that is an empty shell gets a warning", async () => {
  await using site = startFakeSite({ singlePage: true });
  using dir = scratch();
  const { stdout, stderr } = await run(dir, [site.url, "--interval", 0, "--quiet"]);
  strictEqual(jsonLines(stdout).length, 1);
  match(stderr, /is an empty shell .* --render/);
});

Deno.test("an option for rendering that is bad or idle is not passed over", async () => {
  await using site = startFakeSite();
  for (const idle of [{ waitFor: "p" }, { renderHosts: ["a.example"] }, { browser: "chromium" }]) {
    throws(() => crawl(site.url, { ...QUICK, ...idle }), /has no effect without --render/);
  }
  using dir = scratch();
  const badSelector = await run(dir, ["get", site.url, "--render", "--wait-for", "p["]);
  strictEqual(badSelector.code, 2);
  const noBrowser = await run(dir, [site.url, "--render"], { env: { PATH: dir() } });
  if (Deno.build.os === "linux") match(noBrowser.stderr, /apt-get install chromium/);
  deepStrictEqual(site.log, []);
  const { notices } = await crawled(site.url, { spider: { parse: () => [] }, waitFor: "p" });
  match(notices.join(), /no page was rendered. --wait-for/);
});
