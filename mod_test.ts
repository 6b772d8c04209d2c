import { deepStrictEqual as same, match, ok, rejects, strictEqual as is } from "node:assert";
import { existsSync } from "node:fs";
import zlib from "node:zlib";
import { startFakeSite } from "./fake_site.ts";
import { backoffDelay, parseRetryAfter, parseRobots, PoliteFetcher, State } from "./mod.ts";
import { AGENT, delay, pagePaths, paths, ROOT, scratch, seeded, spawn, until } from "./tests/helpers.ts";

const open = (options) => PoliteFetcher.open({ userAgent: AGENT, state: ":memory:", intervalMs: 0, ...options });
const gaps = (log) => log.slice(1).map((entry, i) => entry.time - log[i].time);
/** Backoff is clipped to the caller's maximum, which keeps tests of retries short. */
const QUICK = { maxWaitMs: 20 };

/** A process that fetches `count` pages, one after another, and prints each outcome. */
function worker(site, options, count, name = "p") {
  const code = `
    import { PoliteFetcher } from ${JSON.stringify(import.meta.resolve("./mod.ts"))};
    await using fetcher = await PoliteFetcher.open(${JSON.stringify({ userAgent: AGENT, ...options })});
    for (let i = 0; i < ${count}; i++) console.log((await fetcher.fetch("${site.url}/${name}" + i)).outcome);`;
  return spawn(["run", "-A", "--unstable-kv", "-"], { stdin: code });
}

// ── Pure decisions ──

Deno.test("Retry-After: seconds, the three date forms, and junk", () => {
  const now = Date.UTC(1994, 10, 6, 8, 48, 37);
  for (
    const value of [
      "60",
      " 60 ",
      "Sun, 06 Nov 1994 08:49:37 GMT",
      "Sunday, 06-Nov-94 08:49:37 GMT",
      "Sun Nov  6 08:49:37 1994",
      "Sun, 06 Nov 1994 10:19:37 +0130",
      "5, 60",
    ]
  ) is(parseRetryAfter(value, now), 60_000, value);
  is(parseRetryAfter("Sun, 06 Nov 1994 08:00:00 GMT", now), 0);
  is(parseRetryAfter("9".repeat(400), now), Number.MAX_SAFE_INTEGER);
  for (const junk of ["", "1.5.", "-1", "1e3", "soon", "Sun, 31 Feb 1994 08:49:37 GMT", "2030-01-01", null]) {
    is(parseRetryAfter(junk, now), undefined, String(junk));
  }
});

Deno.test("Retry-After: an asctime date is UTC in any time zone", async () => {
  const code = `import { parseRetryAfter } from "${import.meta.resolve("./mod.ts")}";
    console.log(parseRetryAfter("Thu Jan  1 00:01:00 1970", 0))`;
  is((await spawn(["run", "-"], { stdin: code, env: { TZ: "Asia/Tokyo" } }).done).stdout, "60000\n");
});

Deno.test("backoff: full jitter under a doubling, capped ceiling", () => {
  same([0, 1, 2, 6, 2000].map((n) => backoffDelay(n, { random: () => 1 })), [500, 1000, 2000, 30_000, 30_000]);
  const random = seeded(1);
  const draws = Array.from({ length: 2000 }, () => backoffDelay(1, { random }));
  ok(Math.min(...draws) < 10 && Math.max(...draws) > 990);
});

const CASES = `${ROOT}../shared/data/robots-cases.json`;
Deno.test("robots.txt: the checks of google/robotstxt-spec-test", { ignore: !existsSync(CASES) }, () => {
  let count = 0;
  for (const { topic, robotsBase64, checks } of JSON.parse(Deno.readTextFileSync(CASES))) {
    for (const { url, agent, allowed } of checks) {
      is(parseRobots(Uint8Array.fromBase64(robotsBase64), agent).allows(url), allowed, `${topic}: ${url}`);
      count++;
    }
  }
  is(count, 121);
});

Deno.test("robots.txt, RFC 9309: groups, precedence and percent-encoding", () => {
  const allows = (text, path, agent = "Bot2") => parseRobots(text, agent).allows(path);
  is(allows("User-agent: Bot\nDisallow: /", "/a"), true, "a prefix is not the token");
  is(allows("User-agent: bOT2/1.0\nDisallow: /", "/a"), false);
  is(allows("User-agent: Bot2\nDisallow: /", "/a", "Mozilla/5.0 (compatible; Bot2/1.0)"), false);
  is(allows("User-agent: Bot2\nDisallow: /a\nUser-agent: x\nAllow: /\nUser-agent: Bot2\nDisallow: /b", "/b"), false);
  is(allows("User-agent: Bot2\nCrawl-delay: 1\nSitemap: /s\nUser-agent: x\nDisallow: /", "/a"), false);
  is(allows("User-agent: *\nDisallow: /\nUser-agent: Bot2\nDisallow:", "/a"), true);
  is(allows("User-agent: *\nDisallow: /", "/robots.txt"), true);
  is(allows("User-agent: *\nDisallow: /*?", "/a?"), false);
  is(allows("User-agent: *\nDisallow: /*.a$", "/x.a.a"), false);
  is(allows("User-agent: *\nDisallow: /voilà", "/voil%c3%a0"), false);
  is(allows("User-agent: *\nDisallow: /%7Ejo", "/~jo"), false);
  is(allows("User-agent: *\nDisallow: /a%2Fb", "/a/b"), true);
  is(allows("User-agent: *\nDisallow: /a-%2A.html", "/a-*.html"), false);
  is(allows("User-agent: *\nDisallow: /a-%2A.html", "/a-b.html"), true);
});

Deno.test("robots.txt, our choices: untidy files, delays and the size limit", () => {
  for (
    const text of [
      "\ufeffUSER-AGENT : *\rdisallow:/a # no",
      "User agent *\nDissallow /a",
      "<html><body><pre>User-agent: *<br>Disallow: /a</pre></body>",
      new Uint8Array([0xff, 0xfe, ...[..."User-agent: *\r\nDisallow: /a"].flatMap((c) => [c.charCodeAt(0), 0])]),
    ]
  ) same(["/a", "/b"].map(parseRobots(text, "Bot").allows), [false, true], String(text));
  const delayOf = (text) => parseRobots(text, "Bot").crawlDelayMs;
  same(["0.5", "2", "-1", "x"].map((n) => delayOf(`User-agent: *\nCrawl-delay: ${n}`)), [
    500,
    2000,
    undefined,
    undefined,
  ]);
  is(delayOf("User-agent: Slurp\nCrawl-delay: 3600\nUser-agent: *\nDisallow: /x"), undefined);
  same(parseRobots("Sitemap: https://a.example/s.xml", "Bot").sitemaps, ["https://a.example/s.xml"]);
  const long = "User-agent: *\nDisallow: /\n".padEnd(1024 * 1024 - 9, "#") + "\nAllow: /only-this";
  is(parseRobots(long, "Bot").allows("/other"), false, "half a line is not read");
});

// ── robots.txt on the wire ──

Deno.test("50 callers share one robots.txt, are each checked, and keep the Crawl-delay", async () => {
  await using site = startFakeSite({
    robots: "User-agent: *\nDisallow: /p1\nCrawl-delay: 0.02",
    routes: { "/robots.txt": { delayMs: 100 }, "*": 200 },
  });
  await using fetcher = await open({ intervalMs: 5, perHost: 8 });
  const results = await Promise.all(Array.from({ length: 50 }, (_, i) => fetcher.fetch(`${site.url}/p${i}`)));
  is(results.filter((result) => result.outcome === "fetched").length, 39);
  same([results[1].reason, results[1].rule], ["robots-disallowed", "robots.txt line 2: Disallow: /p1"]);
  is(site.log.length, 40);
  ok(site.log.every(({ headers }) => headers["user-agent"] === AGENT));
  same(site.audit(), []);
});

Deno.test("robots.txt that fails keeps us out; another 4xx means no rules", async () => {
  const body = "User-agent: *\nAllow: /";
  for (
    const reply of [{ status: 500, body }, { status: 501 }, { status: 429 }, { fault: "hang" }, { fault: "cut-off" }]
  ) {
    await using site = startFakeSite({ routes: { "/robots.txt": reply } });
    await using fetcher = await open({ timeoutMs: 200, maxAttempts: 1 });
    for (const path of ["/", "/about"]) {
      const result = await fetcher.fetch(site.url + path);
      same([result.outcome, result.reason], ["refused", "robots-unreachable"]);
      ok(result.retryAt > new Date());
    }
    same(paths(site), ["/robots.txt"]);
  }
  for (const status of [401, 403, 404]) {
    await using site = startFakeSite({ routes: { "/robots.txt": { status, body: "User-agent: *\nDisallow: /" } } });
    await using fetcher = await open();
    is((await fetcher.fetch(site.url + "/cart")).status, 200);
  }
});

Deno.test("robots.txt: five redirects count, a sixth means no rules, and an endless file is cut", async () => {
  for (const [hops, outcome] of [[5, "refused"], [6, "fetched"]]) {
    await using site = startFakeSite({ routes: { [`/r${hops}`]: { body: "User-agent: *\nDisallow: /" } } });
    for (let i = 0; i < hops; i++) site.routes[i ? `/r${i}` : "/robots.txt"] = { redirect: `/r${i + 1}` };
    await using fetcher = await open();
    is((await fetcher.fetch(site.url)).outcome, outcome);
  }
  await using site = startFakeSite({ routes: { "/robots.txt": { fault: "endless" } } });
  await using fetcher = await open();
  is((await fetcher.fetch(site.url + "/cart")).reason, "robots-disallowed");
});

Deno.test("robots.txt is kept for 24 hours, and serves beyond them only while the site fails", async () => {
  await using site = startFakeSite();
  await using state = await State.open(":memory:");
  const cartAfter = async (hours) => {
    const { key, value } = await state.get(["robots", site.url]);
    if (value) await state.commit({ write: [[key, { ...value, at: value.at - hours * 3600_000 }]] });
    await using fetcher = await open({ state, maxAttempts: 1 });
    return (await fetcher.fetch(site.url + "/cart")).reason;
  };
  same([await cartAfter(0), await cartAfter(23), site.log.length], ["robots-disallowed", "robots-disallowed", 1]);
  site.routes["/robots.txt"] = [503, { body: "" }];
  same([await cartAfter(2), await cartAfter(1)], ["robots-disallowed", undefined]);
});

Deno.test("switching robots.txt off is explicit, and then it isn't asked for", async () => {
  await using site = startFakeSite();
  await using fetcher = await open({ respectRobots: false });
  is((await fetcher.fetch(site.url + "/cart")).status, 200);
  same(paths(site), ["/cart"]);
});

Deno.test("a huge Crawl-delay is a wait with its reason, and a tiny one never speeds us up", async () => {
  await using slow = startFakeSite({ robots: "User-agent: *\nCrawl-delay: 1e30" });
  await using fast = startFakeSite({ robots: "User-agent: *\nCrawl-delay: 0.001" });
  await using fetcher = await open({ intervalMs: 60 });
  const result = await fetcher.fetch(slow.url);
  same([result.reason, paths(slow)], ["held", ["/robots.txt"]]);
  match(result.message, /Crawl-delay/);
  await Promise.all([fetcher.fetch(fast.url), fetcher.fetch(fast.url + "/about")]);
  same(fast.audit({ intervalMs: 60 }), []);
});

// ── Pace ──

Deno.test("the gap counts from the answer, and grows with a host that slows down", async () => {
  await using site = startFakeSite({ latencyMs: 80, routes: { "*": 200 } });
  await using fetcher = await open({ intervalMs: 10 });
  for (const path of ["/a", "/b"]) await fetcher.fetch(site.url + path);
  ok(gaps(site.log).every((gap) => gap >= 155), String(gaps(site.log)));
  is((await fetcher.explain(site.url)).gapSource, "latency");
});

Deno.test("interval 0 allows perHost requests at once, and concurrency caps them all", async () => {
  for (const [options, expected] of [[{ perHost: 3 }, 3], [{ perHost: 8, concurrency: 2 }, 2]]) {
    let [active, most] = [0, 0];
    const fetch = async () => {
      most = Math.max(most, ++active);
      await until(() => most >= expected);
      await delay(10);
      active--;
      return new Response("");
    };
    await using fetcher = await open({ ...options, fetch, respectRobots: false });
    await Promise.all(Array.from({ length: 12 }, (_, i) => fetcher.fetch(`http://a.example/${i}`)));
    is(most, expected);
  }
});

Deno.test("a host that waits holds no slot", async () => {
  await using slow = startFakeSite({ robots: "User-agent: *\nCrawl-delay: 200" });
  await using quick = startFakeSite();
  const fetcher = await open({ concurrency: 1 });
  const waiting = rejects(fetcher.fetch(slow.url), /closed/);
  await until(() => slow.log.length);
  is((await fetcher.fetch(quick.url)).status, 200);
  await fetcher.close();
  await waiting;
});

Deno.test("four processes on one state are one visitor, and none starves", async () => {
  using dir = scratch();
  await using site = startFakeSite({
    robots: "User-agent: *\nCrawl-delay: 0.03",
    routes: { "*": 200, "/a3": [{ status: 429, retryAfter: 1 }, 200] },
  });
  const options = { state: dir("state.db"), intervalMs: 10, leaseMs: 1500 };
  const endless = worker(site, options, 1e4, "z");
  const ends = await Promise.all(["a", "b", "c"].map((name) => worker(site, options, 8, name).done));
  await endless.kill();
  for (const { stdout, stderr } of ends) is(stdout, "fetched\n".repeat(8), stderr);
  is(paths(site).filter((path) => path === "/robots.txt").length, 1);
  same(site.audit(), []);
});

Deno.test("the gap holds across kill -9, and the host is freed", async () => {
  using dir = scratch();
  await using site = startFakeSite({ routes: { "*": 200, "/p1": { fault: "hang" } } });
  const options = { state: dir("state.db"), intervalMs: 500, leaseMs: 600 };
  const first = worker(site, options, 2);
  await until(() => site.log.length === 3);
  await first.kill();
  is((await worker(site, options, 1, "q").done).stdout, "fetched\n");
  same(site.audit(options), []);
});

// ── Retries, holds and the breaker ──

Deno.test("only passing faults are retried, four times in all", async () => {
  await using site = startFakeSite();
  await using fetcher = await open(QUICK);
  for (const status of [408, 425, 500, 502, 503, 504]) {
    site.routes[`/${status}`] = [status, status, 200];
    const result = await fetcher.fetch(`${site.url}/${status}`);
    same([result.outcome, result.attempts], ["fetched", 3]);
  }
  for (const status of [400, 403, 404, 410, 501]) {
    site.routes[`/${status}`] = [status, 200];
    const result = await fetcher.fetch(`${site.url}/${status}`);
    same([result.outcome, result.status, result.attempts], ["fetched", status, 1]);
  }
  site.routes["/broken"] = 500;
  const result = await fetcher.fetch(site.url + "/broken");
  same([result.outcome, result.reason, result.status, result.attempts], ["failed", "http-error", 500, 4]);
});

Deno.test("a copy of a page's result has its body, headers and text", async () => {
  await using site = startFakeSite({ routes: { "/": { body: "Tea", headers: { "x-shop": "open" } } } });
  await using fetcher = await open();
  const { body, headers, text, encoding } = { ...await fetcher.fetch(site.url) };
  same([body.length, headers.get("x-shop"), text(), encoding], [3, "open", "Tea", "utf-8"]);
});

Deno.test("time-outs, cut-off bodies and refused connections are retried, never inside the gap", async () => {
  await using site = startFakeSite({
    routes: { "/": [{ fault: "hang" }, { fault: "cut-off" }, { fault: "drip" }, 200] },
  });
  // The site runs on this thread. If that stood still for a whole time-out, the site would see a request late.
  await using fetcher = await open({ intervalMs: 30, timeoutMs: 1500 });
  const result = await fetcher.fetch(site.url);
  same([result.outcome, result.attempts, site.audit({ intervalMs: 30 })], ["fetched", 4, []]);
  await site.close();
  const refused = await fetcher.fetch(site.url + "/about");
  same([refused.reason, refused.attempts], ["network-error", 4]);
  match(refused.message, /refused/);
});

Deno.test("Retry-After holds the whole host, in both forms, on a site whose clock is off", async () => {
  await Promise.all([[false, 0], [true, -3600_000], [true, 3600_000]].map(async ([retryAfterAsDate, clockSkewMs]) => {
    const routes = { "/a": [{ status: 503, retryAfter: 1, retryAfterAsDate }, 200], "*": 200 };
    await using site = startFakeSite({ routes, clockSkewMs });
    await using fetcher = await open({ intervalMs: 5 });
    const results = await Promise.all(["/a", "/b", "/c"].map((path) => fetcher.fetch(site.url + path)));
    same(results.map(({ status }) => status), [200, 200, 200]);
    same(site.audit(), []);
  }));
});

Deno.test("a hold outlives a process that is killed inside it", async () => {
  using dir = scratch();
  await using site = startFakeSite({ routes: { "/p0": { status: 429, retryAfter: 3 }, "*": 200 } });
  const options = { state: dir("state.db"), intervalMs: 0, leaseMs: 300 };
  await using state = await State.open(options.state);
  const first = worker(site, options, 1);
  await until(async () => (await state.get(["host", new URL(site.url).host])).value?.pace.heldWhy);
  await first.kill();
  is((await worker(site, options, 1, "q").done).stdout, "fetched\n");
  same(site.audit(), []);
});

Deno.test("a wait beyond the caller's maximum returns with the time to come back", async () => {
  await using site = startFakeSite({ routes: { "/": { status: 429, retryAfter: 200 } } });
  await using state = await State.open(":memory:");
  await using fetcher = await open({ state });
  const stop = new AbortController();
  const patient = rejects(fetcher.fetch(site.url, { signal: stop.signal }), /enough/);
  await until(async () => (await fetcher.explain(site.url, { maxWaitMs: 1000 })).reason);
  await using other = await open({ state });
  for (const caller of [fetcher, other]) {
    const result = await caller.fetch(site.url + "/about", { maxWaitMs: 1000 });
    same([result.outcome, result.reason, result.attempts], ["refused", "held", 0]);
    ok(result.retryAt >= site.log[1].time + 199_900);
  }
  stop.abort(new Error("enough"));
  await patient;
  same(pagePaths(site), ["/"]);
});

Deno.test("a 429 without a usable Retry-After slows the whole host", async () => {
  await using site = startFakeSite({ routes: { "/": { status: 429, headers: { "retry-after": "soon" } }, "*": 200 } });
  await using fetcher = await open({ maxAttempts: 1, perHost: 4 });
  await fetcher.fetch(site.url);
  await Promise.all([fetcher.fetch(site.url + "/a"), fetcher.fetch(site.url + "/b")]);
  const [, first, second] = gaps(site.log);
  ok(first >= 1000 && second >= 800, `${first} ${second}`);
});

Deno.test("the breaker opens after five failures, lets one probe through, doubles, and closes", async () => {
  await using site = startFakeSite({ routes: { "*": 500 } });
  await using fetcher = await open({ maxAttempts: 1, perHost: 4, breakerMs: 400 });
  for (let i = 0; i < 5; i++) is((await fetcher.fetch(`${site.url}/${i}`)).reason, "http-error");
  const shut = await fetcher.fetch(site.url);
  same([shut.outcome, shut.reason], ["refused", "breaker-open"]);
  await delay(shut.retryAt - Date.now() + 5);
  const probes = await Promise.all(["/a", "/b", "/c"].map((path) => fetcher.fetch(site.url + path)));
  same(probes.map(({ reason }) => reason).sort(), ["breaker-open", "breaker-open", "http-error"]);
  const { retryAt } = probes.find(({ reason }) => reason === "breaker-open");
  ok(retryAt - site.log.at(-1).time >= 790);
  site.routes["*"] = 200;
  await delay(retryAt - Date.now() + 5);
  for (const path of ["/a", "/b"]) is((await fetcher.fetch(site.url + path)).status, 200);
});

Deno.test("one broken URL, or many 404s, don't shut out a host", async () => {
  await using site = startFakeSite({ routes: { "/broken": 500 } });
  await using fetcher = await open(QUICK);
  for (let i = 0; i < 2; i++) is((await fetcher.fetch(site.url + "/broken")).attempts, 4);
  for (let i = 0; i < 6; i++) is((await fetcher.fetch(`${site.url}/no${i}`)).status, 404);
});

// ── The cache ──

Deno.test("freshness comes from the site alone", async () => {
  const date = (s) => new Date(Date.now() + s * 1000).toUTCString();
  const cases = [
    [{}, "revalidated"],
    [{ etag: null, "last-modified": date(-1e8) }, "revalidated"],
    [{ etag: null }, "fetched"],
    [{ "cache-control": 'Max-Age="600"' }, "cached"],
    [{ "cache-control": "max-age=600", age: "600" }, "revalidated"],
    [{ "cache-control": "max-age=600", date: date(-700) }, "revalidated"],
    [{ "cache-control": "max-age=0", expires: date(600) }, "revalidated"],
    [{ "cache-control": "s-maxage=600" }, "revalidated"],
    [{ expires: date(600) }, "cached"],
    [{ expires: "0" }, "revalidated"],
    [{ "cache-control": "max-age=600, no-cache" }, "revalidated"],
    [{ "cache-control": "max-age=600, no-store" }, "fetched"],
    [{ "cache-control": "max-age=600", vary: "*" }, "fetched"],
  ];
  await using site = startFakeSite();
  await using fetcher = await open();
  for (const [i, [headers, outcome]] of cases.entries()) {
    site.routes[`/${i}`] = { headers, body: `page ${i}` };
    const first = await fetcher.fetch(`${site.url}/${i}`);
    const second = await fetcher.fetch(`${site.url}/${i}#part`);
    same([second.outcome, second.status, second.text()], [outcome, 200, `page ${i}`], JSON.stringify(headers));
    is(second.hash, first.hash);
  }
});

Deno.test("a 304 renews the stored headers", async () => {
  const renewal = { status: 304, headers: { "cache-control": "max-age=600", "content-type": "x/y" } };
  await using site = startFakeSite({ routes: { "/": [{ headers: { age: "9999", "x-a": "1" } }, renewal] } });
  await using fetcher = await open();
  const results = [await fetcher.fetch(site.url), await fetcher.fetch(site.url), await fetcher.fetch(site.url)];
  same(results.map(({ outcome }) => outcome), ["fetched", "revalidated", "cached"]);
  same(["x-a", "content-type"].map((name) => results[2].headers.get(name)), ["1", "text/html; charset=utf-8"]);
});

Deno.test("Vary and credentials choose the copy, and no secret reaches the state or an event", async () => {
  const headers = { vary: "Accept-Language", "cache-control": "max-age=600", "set-cookie": "id=secret" };
  await using site = startFakeSite({ routes: { "/": { headers } } });
  await using state = await State.open(":memory:");
  const events = [];
  await using fetcher = await open({ state, onEvent: (event) => void events.push(event) });
  const outcomes = [];
  const [de, fr] = [{ "accept-language": "de" }, { "accept-language": "fr" }];
  for (const headers of [de, de, fr, { ...fr, authorization: "secret" }]) {
    outcomes.push((await fetcher.fetch(site.url, { headers })).outcome);
  }
  same(outcomes, ["fetched", "cached", "fetched", "fetched"]);
  ok(!JSON.stringify([await Array.fromAsync(state.list([])), events]).includes("secret"));
});

Deno.test("errors never replace a good copy, which is offered as stale unless the site forbids that", async () => {
  const strict = { headers: { "cache-control": "must-revalidate" } };
  await using site = startFakeSite({ routes: { "/": [{ body: "good" }, 403, 401, 500], "/strict": [strict, 500] } });
  await using fetcher = await open({ maxAttempts: 1 });
  const { fetchedAt } = await fetcher.fetch(site.url);
  for (const status of [403, 401]) is((await fetcher.fetch(site.url)).status, status);
  const stale = await fetcher.fetch(site.url);
  same([stale.outcome, stale.reason, stale.status, stale.text()], ["stale", "http-error", 200, "good"]);
  same(stale.fetchedAt, fetchedAt);
  await fetcher.fetch(site.url + "/strict");
  is((await fetcher.fetch(site.url + "/strict")).outcome, "failed");
});

Deno.test("cache modes, with redirects replayed offline", async () => {
  await using site = startFakeSite({ routes: { "/offers": { headers: { "cache-control": "max-age=600" } } } });
  await using fetcher = await open();
  const outcome = async (cache) => (await fetcher.fetch(site.url + "/sale", { cache })).outcome;
  same([await outcome("only-if-cached"), site.log], ["refused", []]);
  const modes = ["no-store", "default", "default", "no-cache", "reload"];
  same(await Array.fromAsync(modes, outcome), ["fetched", "fetched", "cached", "revalidated", "fetched"]);
  await site.close();
  same([await outcome("force-cache"), await outcome("only-if-cached")], ["cached", "cached"]);
  const stale = await fetcher.fetch(site.url + "/sale", QUICK);
  same([stale.outcome, stale.url], ["stale", site.url + "/offers"]);
});

Deno.test("large bodies and long URLs are stored; a validator is never sent without its body", async () => {
  const random = seeded(2);
  const body = Uint8Array.from({ length: 3_000_000 }, () => random() * 256);
  await using site = startFakeSite({ routes: { "*": { body } } });
  await using state = await State.open(":memory:");
  await using fetcher = await open({ state });
  const url = `${site.url}/${"x".repeat(5000)}`;
  await fetcher.fetch(url);
  const again = await fetcher.fetch(url);
  same([again.outcome, again.body], ["revalidated", body]);
  const [last] = await Array.fromAsync(state.list(["body"], { reverse: true, limit: 1 }));
  await state.commit({ write: [[last.key, undefined]] });
  is((await fetcher.fetch(url)).outcome, "fetched");
});

// ── Redirects, bodies and limits ──

Deno.test("every hop is checked and paced, and the caller's headers stay with their origin", async () => {
  await using other = startFakeSite();
  const routes = { "/out": { redirect: other.url + "/about" }, "/in": { redirect: other.url + "/cart" } };
  await using site = startFakeSite({ routes });
  await using fetcher = await open({ intervalMs: 20 });
  const result = await fetcher.fetch(site.url + "/out", { headers: { authorization: "secret" } });
  same([result.url, result.redirects, result.attempts], [other.url + "/about", [site.url + "/out"], 2]);
  same([site.log[1].headers.authorization, other.log[1].headers.authorization], ["secret", undefined]);
  is((await fetcher.fetch(site.url + "/in")).reason, "robots-disallowed");
  is((await fetcher.fetch(site.url + "/out", { follow: () => false })).reason, "redirect-declined");
  same([...site.audit({ intervalMs: 20 }), ...other.audit({ intervalMs: 20 })], []);
});

Deno.test("cookies last for one chain, loops end, and raw UTF-8 in Location is encoded once", async () => {
  const wall = { redirect: "/", headers: { "set-cookie": "seen=1; Path=/" } };
  await using site = startFakeSite({
    routes: {
      "/": (request) => request.headers.get("cookie") === "seen=1" ? 200 : wall,
      "/loop": { redirect: "/loop" },
      "/raw": { redirect: "/caf\xc3\xa9" },
    },
  });
  await using fetcher = await open();
  same([(await fetcher.fetch(site.url)).outcome, (await fetcher.fetch(site.url)).outcome], ["fetched", "revalidated"]);
  same(site.log.slice(1).map(({ status }) => status), [302, 200, 302, 304]);
  const loop = await fetcher.fetch(site.url + "/loop");
  same([loop.outcome, loop.reason, loop.attempts], ["failed", "too-many-redirects", 11]);
  is((await fetcher.fetch(site.url + "/raw")).url, site.url + "/caf%C3%A9");
});

Deno.test("a public host can't redirect to a private address or another scheme", async () => {
  const hosts = "127.1 0x7f000001 0.0.0.0 10.0.0.1 172.31.0.1 192.168.0.1 169.254.0.1 100.64.0.1 localhost " +
    "a.localhost. [::1] [::] [fd00::1] [fe80::1] [::ffff:10.0.0.1]";
  let location;
  const fetch = (url) =>
    url === "http://a.example/" ? new Response(null, { status: 302, headers: { location } }) : new Response("");
  await using fetcher = await open({ fetch });
  for (location of [...hosts.split(" ").map((host) => `http://${host}/`), "file:///x", "data:,x", "http://["]) {
    is((await fetcher.fetch("http://a.example/")).reason, "bad-redirect", location);
  }
  for (location of ["http://172.32.0.1/", "http://10.example/", "http://[2001:db8::1]/"]) {
    is((await fetcher.fetch("http://a.example/")).url, location);
  }
});

Deno.test("a host's own headers are withheld once a redirect leaves https", async () => {
  const keys = [];
  const fetch = (url, { headers }) => {
    keys.push(headers["x-key"]);
    return url.startsWith("https") ? Response.redirect("http://a.example/") : new Response("");
  };
  await using fetcher = await open({
    fetch,
    hostSettings: () => ({ headers: { "X-Key": "k" }, respectRobots: false }),
  });
  await fetcher.fetch("https://a.example/");
  same(keys, ["k", undefined]);
});

Deno.test("every coding is decoded, and the size limit counts decoded bytes", async () => {
  const codings = {
    gzip: zlib.gzipSync,
    br: zlib.brotliCompressSync,
    deflate: zlib.deflateSync,
    zstd: zlib.zstdCompressSync,
    "x-gzip": zlib.gzipSync,
  };
  await using site = startFakeSite({ routes: { "/endless": { fault: "endless" } } });
  await using fetcher = await open({ maxBytes: 100_000 });
  for (const [coding, pack] of Object.entries(codings)) {
    const headers = { "content-encoding": coding };
    site.routes["/small"] = { headers, body: pack("hello") };
    site.routes["/bomb"] = { headers, body: pack(new Uint8Array(100_001)) };
    is((await fetcher.fetch(site.url + "/small")).text(), "hello");
    const bomb = await fetcher.fetch(site.url + "/bomb");
    same([bomb.outcome, bomb.reason, bomb.attempts], ["failed", "too-large", 1], coding);
  }
  is((await fetcher.fetch(site.url + "/endless")).reason, "too-large");
  site.routes["/lie"] = { headers: { "content-encoding": "zstd" }, body: "not zstd" };
  is((await fetcher.fetch(site.url + "/lie")).reason, "bad-encoding");
});

Deno.test("text() goes by BOM, header, meta, then UTF-8", async () => {
  const latin = (text) => Uint8Array.from(text, (c) => c.charCodeAt(0));
  await using site = startFakeSite();
  await using fetcher = await open();
  for (
    const [type, body] of [
      ["text/html; charset=latin1", "\ufeffé"],
      ['text/html; charset="ISO-8859-1"', latin('<meta charset="utf-8">é')],
      ["text/html", latin("<!-- <meta charset=utf-8> --><META CHARSET=windows-1252>é")],
      ["text/html; charset=utf-9", latin('<meta http-equiv="content-type" content="text/html; charset=latin1">é')],
      ["text/html", '<meta charset="utf-16">é'],
      ["application/xml", latin('<?xml version="1.0" encoding="ISO-8859-1"?>é')],
      ["text/plain", "<meta charset=latin1>é"],
    ]
  ) {
    site.routes["/"] = { body, headers: { "content-type": type } };
    match((await fetcher.fetch(site.url)).text(), /(^|>)é$/, type);
  }
});

// ── The caller's side ──

Deno.test("the caller's mistakes throw, and name the value", async () => {
  await rejects(open({ userAgent: undefined }), /userAgent/);
  await rejects(open({ userAgent: "a\r\nb: c" }), /userAgent/);
  await rejects(open({ intervalMs: NaN }), /intervalMs .* not NaN/);
  await rejects(open({ perHost: 1.5 }), /perHost must be a whole number/);
  await using fetcher = await open();
  await rejects(fetcher.fetch("file:///etc/hosts"), /not an http or https URL/);
  await rejects(fetcher.fetch("http://me:hunter2@a.example/"), (error) => !error.message.includes("hunter2"));
  await rejects(fetcher.fetch("http://a.example/", { cache: "always" }), /not always/);
});

Deno.test("an abort ends a wait for robots.txt, for headers, for a body and for a retry", async () => {
  for (
    const routes of [
      { "/robots.txt": { fault: "hang" } },
      { "/": { fault: "hang" } },
      { "/": { fault: "drip" } },
      { "/": { status: 503, retryAfter: 200 } },
    ]
  ) {
    await using site = startFakeSite({ routes });
    await using fetcher = await open({ timeoutMs: 3600_000 });
    const stop = new AbortController();
    const call = rejects(fetcher.fetch(site.url, { signal: stop.signal }), /enough/);
    await until(() => paths(site).includes(Object.keys(routes)[0]));
    await delay(20);
    stop.abort(new Error("enough"));
    await call;
  }
});

Deno.test("closing leaves no timer or socket", { sanitizeOps: true, sanitizeResources: true }, async () => {
  await using site = startFakeSite({ routes: { "/a": { fault: "drip" }, "/b": { status: 503, retryAfter: 200 } } });
  const fetcher = await open({ perHost: 2 });
  await fetcher.fetch(site.url);
  const calls = ["/a", "/b"].map((path) => rejects(fetcher.fetch(site.url + path), /closed/));
  await until(() => site.log.length === 4);
  await fetcher.close();
  await Promise.all([...calls, rejects(fetcher.fetch(site.url), /closed/)]);
});

Deno.test("each intent is followed by its request or its withdrawal", async () => {
  await using site = startFakeSite({ routes: { "/": [500, 200], "/hold": { status: 429, retryAfter: 600 } } });
  const events = [];
  await using fetcher = await open({ ...QUICK, onEvent: (event) => void events.push(event) });
  for (const path of ["/", "/cart", "/hold"]) await fetcher.fetch(site.url + path);
  const of = (...types) => events.filter(({ type }) => types.includes(type));
  same(of("request").map(({ url, status }) => [url, status]), site.log.map((e) => [site.url + e.path, e.status]));
  same(of("request", "withdrawal").map(({ id }) => id), of("intent").map(({ id }) => id));
  same(of("refusal").map(({ reason }) => reason), ["robots-disallowed", "held"]);
});

Deno.test("a damaged or newer state is named and left alone", async () => {
  using dir = scratch();
  Deno.writeTextFileSync(dir("junk.db"), "my notes ".repeat(500));
  {
    await using state = await State.open(dir("newer.db"));
    await state.commit({ write: [[["format"], 99]] });
  }
  for (const [name, cure] of [["junk.db", /damaged .* choose another path/], ["newer.db", /format 99.*Upgrade/]]) {
    const before = Deno.readFileSync(dir(name));
    await rejects(open({ state: dir(name) }), cure);
    same(Deno.readFileSync(dir(name)), before);
  }
});

Deno.test("a failed check costs only its own change, and lists page through long ranges", async () => {
  await using state = await State.open(":memory:");
  const claim = (value) =>
    state.commit({ check: [{ key: ["user", "a"], version: null }], write: [[["user", "a"], value]] });
  const others = Array.from({ length: 2500 }, (_, i) => state.commit({ write: [[["user", "n", i], i]] }));
  const [first, second] = await Promise.all([claim(1), claim(2), ...others]);
  ok(first && !second);
  const values = (options) => Array.fromAsync(state.list(["user", "n"], options), ({ value }) => value);
  same(await values(), others.map((_, i) => i));
  same(await values({ start: [5], end: [500], reverse: true, limit: 2 }), [499, 498]);
});

Deno.test("mod.ts, copied alone, fetches and revalidates; without a flag it names the flag", async () => {
  using dir = scratch();
  await using site = startFakeSite();
  Deno.copyFileSync(`${ROOT}mod.ts`, dir("mod.ts"));
  const code = `import { PoliteFetcher } from "./mod.ts";
    await using fetcher = await PoliteFetcher.open({ userAgent: "Bot", intervalMs: 1 });
    for (const _ of [1, 2]) console.log((await fetcher.fetch("${site.url}")).outcome);`;
  Deno.writeTextFileSync(dir("main.ts"), code);
  const deno = (...flags) => spawn(["run", ...flags, "main.ts"], { cwd: dir() }).done;
  match((await deno("-A")).stderr, /run Deno with --unstable-kv/);
  match((await deno("--unstable-kv", "-N")).stderr, /--allow-write/);
  match((await deno("--unstable-kv", "-RW")).stderr, /--allow-net/);
  is((await deno("--unstable-kv", "-A", "--check")).stdout, "fetched\nrevalidated\n");
});
