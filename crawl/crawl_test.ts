import { deepStrictEqual, match, ok, rejects, strictEqual, throws } from "node:assert";
import { startFakeSite } from "../fake_site.ts";
import { State } from "../mod.ts";
import { all, crawled, deadUrl, delay, links, pagePaths, pathOf, QUICK, tree, until } from "../tests/helpers.ts";
import { crawl, listCrawls, pruneCrawls, schedule } from "./mod.ts";

Deno.test("a second pass revalidates, and changedOnly gives what is new, changed or gone", async () => {
  await using site = startFakeSite();
  await using state = await State.open(":memory:");
  const options = { state, intervalMs: 2, changedOnly: true };
  strictEqual((await crawled(site.url, options)).pages.length, 19);
  site.day = 2;
  site.routes["/about"] = 410;
  const { items, stats } = await crawled(site.url, options);
  const seen = Object.fromEntries(
    items.map((row) => [pathOf(row.source_url), row.gone ? `gone ${row.http_status}` : row.outcome]),
  );
  const fetched = ["/products", "/products?page=2", "/products?page=3", ...[4, 8, 12, 13].map((n) => `/product/${n}`)];
  deepStrictEqual(seen, {
    ...Object.fromEntries(fetched.map((path) => [path, "fetched"])),
    "/product/2": "gone 404",
    "/about": "gone 410",
  });
  deepStrictEqual([stats.pass, stats.cache.revalidated, stats.gone], [2, 10, 2]);
  site.day = 3;
  deepStrictEqual((await crawled(site.url, options)).items, []);
  deepStrictEqual(site.audit({ intervalMs: 2 }), []);
});

Deno.test("pages behind a failure are asked for directly, and a stored copy is marked stale", async () => {
  await using site = startFakeSite({ routes: tree(7) });
  await using state = await State.open(":memory:");
  const pass = async (options) => await crawled(`${site.url}/0`, { state, maxAttempts: 1, ...options });
  await pass();
  site.routes["/1"] = 500;
  const stale = (await pass()).pages.filter(({ outcome }) => outcome === "stale");
  deepStrictEqual(stale.map(({ row }) => [pathOf(row.source_url), row.reason, row.changed]), [[
    "/1",
    "http-error",
    false,
  ]]);
  const blind = await pass({ cache: "no-store" });
  deepStrictEqual([blind.stats.failed, blind.stats.pages, blind.stats.gone], [1, 6, 0]);
  delete site.routes["/1"];
  deepStrictEqual((await pass({ changedOnly: true })).items, []);
});

Deno.test("a loop that stalls stops the requests, and one that breaks leaves a crawl to resume", async () => {
  await using site = startFakeSite({
    routes: { "/": links(...Array.from({ length: 60 }, (_, i) => `/p${i}`)), "*": 200 },
  });
  await using state = await State.open(":memory:");
  const seen = [];
  for await (const page of crawl(site.url, { ...QUICK, state })) {
    if (seen.length === 3) {
      await delay(300);
      break;
    }
    seen.push(pathOf(page.url));
  }
  ok(pagePaths(site).length <= 3 + 8, `${pagePaths(site)}`);
  const [status] = await Array.fromAsync(listCrawls(state));
  deepStrictEqual([status.state, status.hosts[0].done, status.hosts[0].queued], ["stopped", 3, 58]);
  const rest = await crawled(site.url, { state });
  deepStrictEqual([rest.stats.resumed, rest.paths.length, new Set([...seen, ...rest.paths]).size], [true, 58, 61]);
});

Deno.test("an abort throws its reason, and restart begins a new pass", async () => {
  await using site = startFakeSite({ routes: { "/about": { fault: "hang" } } });
  await using state = await State.open(":memory:");
  const stop = new AbortController();
  const running = crawled(site.url, { state, signal: stop.signal });
  await until(() => pagePaths(site).includes("/about"));
  await rejects(crawled(site.url, { state, restart: true }), /is running/);
  stop.abort(new Error("enough"));
  await rejects(running, /enough/);
  delete site.routes["/about"];
  const { stats } = await crawled(site.url, { state, restart: true });
  deepStrictEqual([stats.pass, stats.resumed, stats.pages], [2, false, 19]);
  deepStrictEqual(await Array.fromAsync(state.list(["queue"])), []);
});

Deno.test("one dead host and one with Retry-After: 3600 don't delay 38 others", async () => {
  await using sites = all(Array.from({ length: 38 }, () => startFakeSite({ routes: tree(4) })));
  await using held = startFakeSite({ routes: { "*": { status: 429, retryAfter: 3600 } } });
  await using silent = startFakeSite({ routes: { "/robots.txt": { fault: "hang" } } });
  await using state = await State.open(":memory:");
  const stop = new AbortController();
  // The silent host never answers and never times out, so the others can only finish without waiting for it.
  const options = { ...QUICK, state, intervalMs: 20, concurrency: 4, timeoutMs: 3_600_000, signal: stop.signal };
  let pages = 0;
  await rejects(async () => {
    for await (const _ of crawl([silent, held, ...sites].map(({ url }) => `${url}/0`), options)) {
      if (++pages === 38 * 4) stop.abort();
    }
  }, /abort/i);
  deepStrictEqual([pages, pagePaths(held), pagePaths(silent)], [152, ["/0"], []]);
  deepStrictEqual([held, ...sites].flatMap((site) => site.audit({ intervalMs: 20 })), []);
});

Deno.test("a held host pauses the crawl with its time, and a dead one ends as failed URLs", async () => {
  await using good = startFakeSite({ routes: tree(3) });
  await using held = startFakeSite({ routes: { "*": { status: 503, retryAfter: 3600 } } });
  await using slow = startFakeSite({ robots: "User-agent: *\nCrawl-delay: 86400" });
  await using state = await State.open(":memory:");
  const dead = deadUrl();
  const urls = [`${good.url}/0`, held.url, slow.url, dead, `${dead}b`];
  const options = { state, maxAttempts: 2, giveUpMs: 0 };
  const { stats, pages } = await crawled(urls, options);
  deepStrictEqual([stats.state, stats.pages, stats.failed, stats.queued], ["paused", 3, 2, 2]);
  ok(stats.resumeAt >= held.log.at(-1).answeredAt + 3_599_990);
  match(stats.why, /503 with Retry-After/);
  deepStrictEqual(pages.filter(({ ok }) => !ok).map(({ row }) => row.reason), [
    "robots-unreachable",
    "robots-unreachable",
  ]);
  const [{ hosts }] = await Array.fromAsync(listCrawls(state));
  match(hosts.find(({ host }) => slow.url.endsWith(host)).heldWhy, /Crawl-delay is 86400 s/);
  const again = await crawled(urls, options);
  deepStrictEqual([again.stats.state, again.stats.requests], ["paused", 0]);
});

Deno.test("URLs stay queued while robots.txt fails, and a host whose pages all fail is given up", async () => {
  await using site = startFakeSite({ routes: { "/robots.txt": 503 } });
  const { stats } = await crawled(site.url, { maxAttempts: 1, giveUpMs: 60_000 });
  deepStrictEqual([stats.state, stats.queued, pagePaths(site)], ["unreachable", 1, []]);
  await using broken = startFakeSite({
    routes: { "/": links(...Array.from({ length: 40 }, (_, i) => `/p${i}`)), "*": 500 },
  });
  const ended = await crawled(broken.url, { maxAttempts: 1, breakerMs: 200, giveUpMs: 300 });
  deepStrictEqual([ended.stats.state, ended.stats.failed], ["finished", 40]);
  ok(pagePaths(broken).length < 20);
});

Deno.test("our own interval never pauses a crawl, whatever the longest wait", async () => {
  await using site = startFakeSite({ routes: tree(3) });
  const { stats } = await crawled(`${site.url}/0`, { intervalMs: 300, maxWaitMs: 0 });
  deepStrictEqual([stats.state, stats.pages, site.audit({ intervalMs: 300 })], ["finished", 3, []]);
});

Deno.test("redirects to one page give one row, and a cookie bounce gives its page", async () => {
  const bounce = (request) =>
    request.headers.has("cookie") ? 200 : { redirect: `/login?${new URL(request.url).pathname}` };
  const login = (request) => ({ redirect: new URL(request.url).search.slice(1), headers: { "set-cookie": "a=1" } });
  const routes = {
    "/": links("/r1", "/r2", "/r3", "/c1", "/c2"),
    "/c1": bounce,
    "/c2": bounce,
    "/login": login,
    "/target": 200,
  };
  await using site = startFakeSite({ routes: { ...routes, "*": { redirect: "/target" } } });
  deepStrictEqual((await crawled(site.url, { perHost: 8 })).paths.sort(), ["/", "/c1", "/c2", "/target"]);
  strictEqual(pagePaths(site).filter((path) => path === "/target").length, 1);
});

Deno.test("pagination and the user's priorities go first", async () => {
  await using site = startFakeSite({ routes: { "/": links("/a", "/list?page=2", "/b", "/vip"), "*": 200 } });
  await crawled(site.url, { intervalMs: 1, priority: (url) => url.pathname === "/vip" ? 9 : undefined });
  deepStrictEqual(pagePaths(site), ["/", "/vip", "/list?page=2", "/a", "/b"]);
});

Deno.test("a stored crawl replays offline, and a schedule sends nothing", async () => {
  await using site = startFakeSite({ robots: "User-agent: *\nDisallow: /cart\nCrawl-delay: 0.01" });
  await using state = await State.open(":memory:");
  await crawled(site.url, { state });
  const sent = site.log.length;
  strictEqual((await crawled(site.url, { state, cache: "only-if-cached" })).stats.cache.cached, 19);
  const urls = ["/a", "/cart", "/b", "/b#again"].map((path) => site.url + path).concat("http://new.test/");
  const plan = await schedule(urls, { ...QUICK, state, intervalMs: 5000 });
  const at = Object.fromEntries(plan.map(({ url, at, reason }) => [pathOf(url), reason ?? +at]));
  deepStrictEqual([plan.length, at["/b"] - at["/a"], at["/cart"], site.log.length], [
    4,
    5000,
    "robots-disallowed",
    sent,
  ]);
  strictEqual((await Array.fromAsync(listCrawls(state))).length, 1);
});

Deno.test("bad options are refused before anything is opened", () => {
  throws(() => crawl("ftp://h/", QUICK), /not an http or https URL/);
  throws(
    () => crawl("http://user:secret@h/", QUICK),
    (error) => /credentials/.test(error.message) && !/secret/.test(error.message),
  );
  throws(() => crawl([], QUICK), /needs a start URL/);
  throws(() => crawl("http://h/", { ...QUICK, depth: -1 }), /depth must be/);
  throws(() => crawl("http://h/", { ...QUICK, max_pages: 1 }), /"max_pages" is not an option.*Did you mean maxPages/);
  throws(() => crawl("http://h/", { ...QUICK, out: "a.xlsx" }), /must end in/);
});

Deno.test("a row of broken URLs doesn't cost a healthy host its other pages", async () => {
  const [bad, good] = ["bad", "good"].map((name) => Array.from({ length: 12 }, (_, i) => `/${name}${i}`));
  const routes = { "/": links(...bad, ...good), "*": ({ url }) => url.includes("bad") ? 500 : 200 };
  await using site = startFakeSite({ routes });
  const { stats } = await crawled(site.url, { intervalMs: 1, maxAttempts: 1, breakerMs: 50, giveUpMs: 100 });
  deepStrictEqual([stats.pages, stats.failed], [13, 12]);
});

Deno.test("a host that answers everything with a short Retry-After pauses the crawl", async () => {
  const home = links(...Array.from({ length: 500 }, (_, i) => `/p${i}`));
  await using site = startFakeSite({ routes: { "/": home, "*": { status: 503, retryAfter: 1 } } });
  const { stats } = await crawled(site.url, { intervalMs: 1, maxAttempts: 1, maxWaitMs: 1100, giveUpMs: 0 });
  ok(stats.state === "paused" && stats.queued > 490 && /nothing but errors/.test(stats.why), JSON.stringify(stats));
});

Deno.test("a redirect to a held host waits there, and holds up no other page", async () => {
  await using held = startFakeSite({ routes: { "*": { status: 429, retryAfter: 3600 } } });
  await using site = startFakeSite({
    routes: { "/": links("/out", "/a", "/b"), "/out": { redirect: held.url }, "*": 200 },
  });
  const { paths, stats } = await crawled(site.url, { intervalMs: 1, allowHosts: [held.url] });
  deepStrictEqual([paths, stats.state, stats.queued], [["/", "/a", "/b"], "paused", 1]);
  ok(stats.why.startsWith(new URL(held.url).host));
});

Deno.test("a start URL that is refused, turned away or sent off the site makes nothing gone", async () => {
  await using site = startFakeSite();
  await using state = await State.open(":memory:");
  const pass = (options) => crawled(site.url, { state, changedOnly: true, ...options });
  await pass();
  const ends = [await pass({ hostSettings: () => ({ refuse: "No" }) })];
  for (site.routes["/"] of [{ redirect: "http://maintenance.test/" }, 403]) ends.push(await pass());
  deepStrictEqual(ends.map(({ stats }) => [stats.state, stats.gone]), Array(3).fill(["unreachable", 0]));
  match(ends[2].stats.why, /answered 403/);
  delete site.routes["/"];
  deepStrictEqual((await pass()).paths, []);
});

Deno.test("a page limit ends the pass even if the host is held by then", async () => {
  await using site = startFakeSite();
  const { stats } = await crawled(site.url, {
    maxPages: 2,
    maxWaitMs: 0,
    intervalMs: 1,
    hostSettings: () => ({ dailyBudget: 2 }),
  });
  deepStrictEqual([stats.state, stats.pages], ["finished", 2]);
});

Deno.test("a resume by name alone must have the scope that the crawl began with", async () => {
  await using site = startFakeSite();
  await using state = await State.open(":memory:");
  const options = { ...QUICK, state, name: "shop", exclude: ["/product/*"] };
  for await (const _ of crawl(site.url, options)) break;
  await rejects(crawled([], { ...options, exclude: [] }), /has the scope \{"exclude":\["\/product\/\*"\]\}/);
  strictEqual((await crawled([], options)).stats.pages, 7);
  deepStrictEqual([await pruneCrawls(state), await pruneCrawls(state, { name: "shop" })], [0, 1]);
});

Deno.test("a worker that joins gets a share of hosts that are never idle", async () => {
  const endless = { "*": ({ url }) => links(`/${+pathOf(url).slice(1) + 1}`) };
  await using sites = all([1, 2].map(() => startFakeSite({ routes: endless, latencyMs: 5 })));
  await using state = await State.open(":memory:");
  const stop = new AbortController();
  const runs = [1, 2].map(() =>
    crawl(sites.map(({ url }) => `${url}/0`), { ...QUICK, state, intervalMs: 20, signal: stop.signal })
  );
  const ends = [];
  for (const run of runs) {
    ends.push(rejects(run.run(), /abort/i));
    await until(() => run.stats.pages > 3);
  }
  stop.abort();
  await Promise.all(ends);
  deepStrictEqual(sites.flatMap((site) => site.audit({ intervalMs: 20 })), []);
});
