/** One host's trouble costs no other host, and a blip costs nothing. */
import { deepStrictEqual as same, match, ok, rejects, strictEqual as is } from "node:assert";
import { readdirSync } from "node:fs";
import { DatabaseSync } from "node:sqlite";
import { startFakeSite } from "../../fake_site.ts";
import { State } from "../../mod.ts";
import {
  all,
  crawled,
  deadUrl,
  jsonLines,
  links,
  pagePaths,
  pathOf,
  pretend,
  QUICK,
  run,
  scratch,
  shiftedClock,
  tree,
  until,
} from "../../tests/helpers.ts";
import { crawl } from "../mod.ts";

const DAY = 86_400_000;
const numbered = (prefix, count) => Array.from({ length: count }, (_, i) => `${prefix}${i}`);

Deno.test("700 subdomains under one shared limit don't hold up another host", async () => {
  const fetch = pretend(() => "page");
  const hostSettings = ({ hostname }) =>
    hostname.endsWith(".many.test") ? { group: "*.many.test", intervalMs: 60_000 } : {};
  const urls = [...numbered("http://h", 700).map((start) => `${start}.many.test/`), "http://other.test/"];
  for await (const page of crawl(urls, { ...QUICK, fetch, hostSettings, signal: AbortSignal.timeout(30_000) })) {
    is(page.url, "http://other.test/");
    break;
  }
  is(fetch.calls.length, 3);
});

Deno.test("all hosts under a shared limit get their turn", async () => {
  const hostSettings = () => ({ group: "all", intervalMs: 1 });
  const { stats } = await crawled(numbered("http://h", 40).map((start) => `${start}.test/`), {
    fetch: pretend(() => ""),
    hostSettings,
  });
  same([stats.state, stats.pages], ["finished", 40]);
});

Deno.test("a dead host never keeps a healthy one from its nightly visit", async () => {
  using clock = shiftedClock();
  await using shop = startFakeSite({ routes: tree(3) });
  await using state = await State.open(":memory:");
  const urls = [`${shop.url}/0`, deadUrl()];
  for (let night = 0; night < 5; night++) {
    clock.shiftMs = night * DAY;
    const { stats } = await crawled(urls, { state, maxAttempts: 1, giveUpMs: 100 });
    same([stats.state, stats.pages, stats.failed], ["finished", 3, 1]);
  }
});

Deno.test("an hour after a pause, finished hosts begin again and a held one goes on where it was", async () => {
  using dir = scratch();
  using clock = shiftedClock();
  await using shop = startFakeSite({ routes: tree(3) });
  await using held = startFakeSite({ routes: { ...tree(3), "/1": [{ status: 429, retryAfter: 2.5 * 86_400 }, 200] } });
  const options = { state: dir("s.db"), out: dir("out", "o.jsonl"), intervalMs: 1 };
  const runAt = async (ms, more) => {
    clock.shiftMs = ms;
    const { stats, pages, notices } = await crawled([`${shop.url}/0`, `${held.url}/0`], { ...options, ...more });
    same(notices.filter((notice) => notice.startsWith("Warning")), []);
    return [stats.state, ...[shop, held].map((site) => pages.filter(({ url }) => url.startsWith(site.url)).length)];
  };
  same(await runAt(0), ["paused", 3, 1]);
  same(await runAt(1_800_000), ["paused", 0, 0]);
  same(await runAt(DAY, { resumeOnly: true }), ["paused", 0, 0]);
  same(await runAt(DAY), ["paused", 3, 0]);
  same(await runAt(2 * DAY), ["paused", 3, 0]);
  same(await runAt(3 * DAY), ["finished", 3, 2]);
  same(await runAt(4 * DAY, { changedOnly: true }), ["finished", 0, 0]);
  const files = readdirSync(dir("out")).map((name) => jsonLines(Deno.readTextFileSync(dir("out", name))));
  same(files.map((rows) => new Set(rows.map((row) => row.source_url)).size).sort(), [0, 3, 3, 4, 5]);
});

Deno.test("after a stop, a first pass only resumes, however late", async () => {
  using clock = shiftedClock();
  await using sites = all([startFakeSite({ routes: tree(1) }), startFakeSite({ routes: tree(9), latencyMs: 20 })]);
  await using state = await State.open(":memory:");
  const urls = sites.map(({ url }) => `${url}/0`);
  let count = 0;
  for await (const _ of crawl(urls, { ...QUICK, state })) if (++count === 4) break;
  clock.shiftMs = DAY;
  same((await crawled(urls, { state })).pages.length, 7);
});

Deno.test("a later pass that has lain interrupted for 12 hours begins anew, with the missed pages first", async () => {
  for (const resumeOnly of [false, true]) {
    using dir = scratch();
    using clock = shiftedClock();
    let price = 1;
    const fetch = pretend((url) => `<b>${pathOf(url)}</b><i>${price}</i>`);
    const urls = numbered("http://shop.test/p", 40);
    const job = { state: dir("s.db"), out: dir("o.sqlite"), fetch, fields: { sku: "b", price: "i" }, key: "sku" };
    const stopAfter = async (pages) => {
      const missed = new Set(urls.map(pathOf));
      for await (const { url } of crawl(urls, { ...QUICK, ...job })) {
        if (pages-- === 0) break;
        missed.delete(pathOf(url));
      }
      return [...missed].sort();
    };
    const prices = () => {
      using db = new DatabaseSync(job.out);
      return db.prepare("SELECT price, stale_reason, count(*) FROM items GROUP BY 1, 2").all().map(Object.values);
    };
    await crawled(urls, job);
    [clock.shiftMs, price] = [DAY, 2];
    const missed = await stopAfter(36);
    [clock.shiftMs, price] = [2 * DAY, 3];
    // With a gap, pages go one by one, and so come in the queue's order.
    const { paths } = await crawled(urls, { ...job, resumeOnly, intervalMs: 1 });
    same(paths.slice(0, 4).sort(), missed);
    same(prices(), resumeOnly ? [["2", "interrupted", 36], ["3", null, 4]] : [["3", null, 40]]);

    // A job that is stopped each night must still come to an end.
    for (const night of [3, 4]) {
      [clock.shiftMs, price] = [night * DAY, night + 1];
      await stopAfter(30);
    }
    [clock.shiftMs, price] = [5 * DAY, 6];
    await crawled(urls, job);
    same(prices(), [["5", "interrupted", 30], ["6", null, 10]]);
  }
});

Deno.test("a crawl asks again after 15 minutes, though the site allows a week", async () => {
  using clock = shiftedClock();
  await using site = startFakeSite({ routes: { "/": { body: "10", headers: { "cache-control": "max-age=604800" } } } });
  await using state = await State.open(":memory:");
  const outcomes = [];
  for (const minutes of [0, 14, 16]) {
    clock.shiftMs = minutes * 60_000;
    outcomes.push((await crawled(site.url, { state })).pages[0].outcome);
  }
  same([outcomes, pagePaths(site).length], [["fetched", "cached", "revalidated"], 2]);
});

Deno.test("a listing that fails for a while is tried again later in the pass", async () => {
  const listing = ({ url }) => pathOf(url) === "/8" ? links() : links(`/${Number(pathOf(url).slice(1)) + 1}`);
  await using site = startFakeSite({ routes: { "*": listing, "/3": [502, 502, links("/4")] } });
  const { paths, stats } = await crawled(`${site.url}/1`, { maxAttempts: 2, maxWaitMs: 10, giveUpMs: 5000 });
  same([paths.length, stats.failed], [8, 0]);
});

Deno.test("a host whose robots.txt fails gets a last try when giveUpMs is over", async () => {
  await using shop = startFakeSite({ routes: tree(1) });
  await using late = startFakeSite({ routes: { ...tree(2), "/robots.txt": [503, 404] } });
  const { stats } = await crawled([`${shop.url}/0`, `${late.url}/0`], { maxAttempts: 1, giveUpMs: 1200 });
  same([stats.pages, stats.failed], [3, 0]);
  ok(late.log[1].time - late.log[0].time >= 1190);
});

Deno.test("a run that sends nothing because of an earlier failure says so, and when it will ask again", async () => {
  using dir = scratch();
  await using site = startFakeSite({ routes: { "/robots.txt": 503 } });
  const args = [site.url, "--interval", 0, "--max-attempts", 1, "--quiet"];
  // Twice by the library, so that the wait is 20 s: a busy machine may take more than 5 s to start a process.
  using clock = shiftedClock();
  for (clock.shiftMs of [-6000, 0]) {
    await crawled(site.url, { state: dir("s.db"), name: "a", maxAttempts: 1, giveUpMs: 1e6 });
  }
  const { code, stderr } = await run(dir, [...args, "--state", "s.db"]);
  same([code, site.log.length], [1, 2]);
  match(stderr, /No request was sent, because of an earlier failure.* from 20\d\d-/);
});

Deno.test("a host that turns to 403 for everything is left alone, and its URLs stay queued", async () => {
  for (const intervalMs of [0, 1]) {
    let allowed = 4;
    const routes = {
      "*": ({ url }) => allowed-- <= 0 ? 403 : pathOf(url) === "/" ? links(...numbered("/p", 99)) : 200,
    };
    await using site = startFakeSite({ routes });
    await using state = await State.open(":memory:");
    const { stats } = await crawled(site.url, { state, intervalMs });
    same([stats.state, stats.pages, stats.queued], ["paused", 4, 96]);
    ok(pagePaths(site).length <= 4 + 5 + 8 + 1, `${pagePaths(site)}`);
    match(stats.why, /403 for everything/);
    allowed = Infinity;
    same((await crawled(site.url, { state })).pages.filter((page) => page.ok).length, 96);
  }
});

Deno.test("a members' area doesn't stop the crawl, costs few checks, and hides nothing on later nights", async () => {
  let shop = numbered("/p", 10);
  const routes = {
    "/": () => links(...numbered("/members/", 40), ...shop),
    "*": ({ url }) => url.includes("members") ? 403 : 200,
  };
  await using site = startFakeSite({ routes });
  await using state = await State.open(":memory:");
  const { stats } = await crawled(site.url, { state, intervalMs: 1 });
  same([stats.state, stats.pages, pagePaths(site).length], ["finished", 51, 53]);
  shop = shop.slice(1);
  const { items } = await crawled(site.url, { state, changedOnly: true });
  same(items.map((row) => [pathOf(row.source_url), row.unlisted]), [["/", undefined], ["/p0", true]]);
});

Deno.test("two URLs that redirect to one slow page give one page and one skip", async () => {
  const routes = { "/": links("/a", "/b"), "/slow": { delayMs: 500 }, "*": { redirect: "/slow" } };
  await using site = startFakeSite({ routes });
  const { paths, skips, stats } = await crawled(site.url, { perHost: 4 });
  same([paths, skips.map(({ reason }) => reason), stats.failed, site.log.length], [
    ["/", "/slow"],
    ["duplicate"],
    0,
    5,
  ]);
});

Deno.test("pages behind a spider's exception are not called gone", async () => {
  await using site = startFakeSite({ routes: tree(15) });
  await using state = await State.open(":memory:");
  let brokenPath = "none";
  function* parse(page) {
    if (pathOf(page.url) === brokenPath) throw new Error("broken");
    yield* page.links.map(({ url }) => url);
  }
  const options = { state, spider: { parse }, changedOnly: true, onSpiderError() {} };
  await crawled(`${site.url}/0`, options);
  brokenPath = "/3";
  const { stats } = await crawled(`${site.url}/0`, options);
  same([stats.spiderErrors, stats.pages, stats.gone, stats.doubts], [1, 15, 0, []]);
});

Deno.test("a linked host's pages are not called gone when the linking page fails", async () => {
  await using linked = startFakeSite({ routes: { "*": 200 } });
  const routes = { "/": links("/partners", `${linked.url}/a`), "/partners": [links(`${linked.url}/b`), 403] };
  await using site = startFakeSite({ routes });
  await using state = await State.open(":memory:");
  const options = { state, allowHosts: [linked.url], changedOnly: true };
  is((await crawled(site.url, options)).stats.pages, 4);
  const { stats } = await crawled(site.url, options);
  same([stats.pages, stats.gone, stats.rows.unlisted], [4, 0, 0]);
});

Deno.test("after a break, an error in a stage's close is thrown", async () => {
  await using site = startFakeSite();
  const pipeline = [{ process() {}, close: () => Promise.reject(new Error("not flushed")) }];
  await rejects(async () => {
    for await (const _ of crawl(site.url, { ...QUICK, pipeline })) break;
  }, /not flushed/);
});

Deno.test("hosts that are slow to answer can't take all the places with entries that only wait", async () => {
  const slowHosts = Promise.withResolvers();
  const answer = pretend(() => "page");
  async function fetch(url, init) {
    // The first page shows that the host needs no gap.
    if (/slow.*\/[1-9]/.test(url)) await slowHosts.promise;
    return answer(url, init);
  }
  const urlsOf = (host) => Array.from({ length: 60 }, (_, i) => `http://${host}/${i}`);
  const urls = ["slow1.test", "slow2.test", "slow3.test", "quick.test"].flatMap(urlsOf);
  const run = crawled(urls, { fetch, concurrency: 4, timeoutMs: 600_000 });
  try {
    await until(() => answer.calls.some(({ url }) => url === "http://quick.test/59"));
  } finally {
    slowHosts.resolve();
    await run;
  }
});
