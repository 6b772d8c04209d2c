/** Answers that are not the page, and must not be taken for it. */
import { deepStrictEqual as same, match, ok, strictEqual as is } from "node:assert";
import zlib from "node:zlib";
import { startFakeSite } from "../fake_site.ts";
import { PoliteFetcher, pruneFetcherRecords, State } from "../mod.ts";
import { AGENT, pagePaths, paths, shiftedClock } from "./helpers.ts";

const open = (options) => PoliteFetcher.open({ userAgent: AGENT, state: ":memory:", intervalMs: 0, ...options });
const HOUR = 3_600_000;
const DAY = 24 * HOUR;

const BLOCKS = [
  [/Cloudflare/, { status: 403, headers: { "cf-mitigated": "challenge" } }],
  [/Cloudflare/, { status: 503, headers: { "cf-mitigated": "challenge" } }],
  [/AWS WAF/, { status: 202, body: "", headers: { "x-amzn-waf-action": "challenge" } }],
  [/AWS WAF/, { status: 405, headers: { "x-amzn-waf-action": "captcha" } }],
  [/Vercel/, { status: 403, headers: { "x-vercel-mitigated": "deny" } }],
  [/DataDome/, { status: 403, headers: { "x-dd-b": "2" } }],
  [/USD 0\.01/, { status: 402, headers: { "crawler-price": "USD 0.01" } }],
  [/Anubis/, { body: '<script id="anubis_challenge" type="application/json">{}</script>' }],
  [/Anubis/, { body: '<img id="image" src="/.within.website/x/cmd/anubis/static/img/reject.webp">' }],
  [/Imperva/, { body: '<iframe id="main-iframe" src="/_Incapsula_Resource?CWUDNSAI=1"></iframe>' }],
];

Deno.test("a challenge or a 402 is blocked: asked once, never cached, and the good copy stays", async () => {
  await using site = startFakeSite();
  await using fetcher = await open();
  for (const [i, [who, block]] of BLOCKS.entries()) {
    site.routes[`/${i}`] = [block, { body: "good" }, block];
    const results = [];
    for (const cache of ["default", "default", "default", "only-if-cached"]) {
      results.push(await fetcher.fetch(`${site.url}/${i}`, { cache }));
    }
    same(results.map(({ outcome, reason, attempts }) => [outcome, reason, attempts]), [
      ["failed", "blocked", 1],
      ["fetched", undefined, 1],
      ["stale", "blocked", 1],
      ["cached", undefined, 0],
    ]);
    match(results[0].message, who);
    same([results[2].text(), results[3].text()], ["good", "good"]);
  }
});

Deno.test("a vendor's usual marks, and an article about challenges, are pages", async () => {
  const body = `<p>Look for <code>&lt;script id="anubis_challenge"</code> or /.within.website/x/cmd/anubis/.
    <img src="https://anubis.example/.within.website/x/cmd/anubis/static/img/happy.webp">
    <script src="/_Incapsula_Resource?SWJIYLWA=1"></script><iframe src="/map"></iframe><div class="g-recaptcha">`;
  const headers = { "server": "cloudflare", "x-datadome": "protected", "x-iinfo": "1", "x-amzn-requestid": "1" };
  await using site = startFakeSite({ routes: { "/": { body, headers } } });
  await using fetcher = await open();
  is((await fetcher.fetch(site.url)).outcome, "fetched");
});

Deno.test("after five blocks in a row the host is left alone, even by requests that were waiting", async () => {
  await using site = startFakeSite({ routes: { "*": BLOCKS[0][1] } });
  await using fetcher = await open();
  const results = await Promise.all(Array.from({ length: 30 }, (_, i) => fetcher.fetch(`${site.url}/${i}`)));
  same([pagePaths(site).length, [...new Set(results.map(({ reason }) => reason))]], [5, ["blocked"]]);
  match(results.at(-1).message, /Not asked.*Cloudflare/);
});

Deno.test("a CDN's 52x is retried, opens the breaker, and gives the stale copy", async () => {
  await using site = startFakeSite({ routes: { "/a": [200, 522], "/b": 530 } });
  await using fetcher = await open({ maxWaitMs: 10 });
  await fetcher.fetch(`${site.url}/a`);
  const stale = await fetcher.fetch(`${site.url}/a`);
  same([stale.outcome, stale.reason, stale.attempts], ["stale", "http-error", 4]);
  is((await fetcher.fetch(`${site.url}/b`)).reason, "breaker-open");
});

Deno.test("a stand-in never replaces robots.txt, for 30 days, and is asked for again soon", async () => {
  const standIns = [
    { body: "<!doctype html><title>Back soon</title><p>Sitemap <p>Allow cookies?" },
    { body: "Down for maintenance", headers: { "content-type": "text/plain" } },
    { redirect: "/" },
    BLOCKS[0][1],
    BLOCKS[2][1],
    BLOCKS[7][1],
    407,
    403,
    { status: 202, body: "" },
  ];
  for (const standIn of standIns) {
    using clock = shiftedClock();
    await using site = startFakeSite({ robots: "User-agent: *\nDisallow: /private\nCrawl-delay: 0.002" });
    await using state = await State.open(":memory:");
    const night = async (day, laterMs = 0) => {
      clock.shiftMs = day * (DAY + HOUR) + laterMs;
      await using fetcher = await open({ state });
      const { reason, gapMs } = await fetcher.explain(`${site.url}/private`);
      return [reason, gapMs];
    };
    await night(0);
    site.routes["/robots.txt"] = standIn;
    for (const day of [1, 2, 28]) same(await night(day), ["robots-disallowed", 2], JSON.stringify(standIn));
    const asked = paths(site).filter((path) => path === "/robots.txt").length;
    await night(28, 10_000);
    is(paths(site).filter((path) => path === "/robots.txt").length, asked + 1);
    site.routes["/robots.txt"] = { body: "# Welcome, all\nSitemap: /sitemap.xml" };
    same(await night(28, HOUR), [undefined, 0]);
  }
});

Deno.test("a robots.txt that has vanished is asked for again after an hour, and then once a day", async () => {
  using clock = shiftedClock();
  await using site = startFakeSite({ robots: "User-agent: *\nDisallow: /private" });
  await using fetcher = await open();
  const requestsAfter = [];
  for (const ms of [0, DAY + 1000, HOUR + 1000, 2 * HOUR]) {
    clock.shiftMs += ms;
    await fetcher.explain(site.url);
    requestsAfter.push(site.log.length);
    site.routes["/robots.txt"] = 404;
  }
  same(requestsAfter, [1, 2, 3, 3]);
});

Deno.test("a site that has always answered robots.txt with its home page has no rules, but a challenge is no answer", async () => {
  using clock = shiftedClock();
  await using welcoming = startFakeSite({ routes: { "/robots.txt": { body: "<h1>Welcome</h1>" } } });
  await using closed = startFakeSite({ routes: { "/robots.txt": BLOCKS[0][1] } });
  await using fetcher = await open();
  for (clock.shiftMs of [0, 2 * DAY, 2 * DAY + 60_000, 40 * DAY]) ok((await fetcher.explain(welcoming.url)).allowed);
  is(welcoming.log.length, 3);
  const refused = await fetcher.fetch(closed.url);
  same([refused.reason, pagePaths(closed)], ["robots-unreachable", []]);
  match(refused.message, /Cloudflare/);
});

Deno.test("a page that was deleted doesn't come back as stale or in a replay, but a 304 brings it back", async () => {
  for (const status of [404, 410]) {
    await using site = startFakeSite({ routes: { "/": [200, status, 503, 200] } });
    await using fetcher = await open({ maxAttempts: 1 });
    const outcomes = [];
    for (const cache of ["default", "default", "default", "only-if-cached", "default", "only-if-cached"]) {
      outcomes.push((await fetcher.fetch(site.url, { cache })).outcome);
    }
    same(outcomes, ["fetched", "fetched", "failed", "refused", "revalidated", "cached"]);
  }
});

Deno.test("a zstd body that is cut short anywhere is an error, and one of several frames is read whole", async () => {
  const params = { [zlib.constants.ZSTD_c_checksumFlag]: 1 };
  const frames = [zlib.zstdCompressSync("a".repeat(300_000), { params }), zlib.zstdCompressSync("and the rest")];
  const whole = new Uint8Array([...frames[0], ...frames[1]]);
  const fetch = (url) => {
    const length = Number(url.split("/").at(-1));
    return new Response(whole.slice(0, length), { headers: { "content-encoding": "zstd" } });
  };
  await using fetcher = await open({ fetch, respectRobots: false });
  for (let length = 0; length < whole.length; length++) {
    if (length !== frames[0].length) is((await fetcher.fetch(`http://z.test/${length}`)).reason, "bad-encoding");
  }
  is((await fetcher.fetch(`http://z.test/${whole.length}`)).text().slice(299_999), "aand the rest");
  is((await fetcher.fetch(`http://z.test/${whole.length}`, { maxBytes: 300_005 })).reason, "too-large");
});

Deno.test("an answer that Deno can't read is not retried, and the message says what it was", async () => {
  const heads = ["Bad Name: x\r\n", "A: folded\r\n line\r\n", "A: x\r\n".repeat(130)];
  for (const head of heads) {
    using listener = Deno.listen({ hostname: "127.0.0.1", port: 0 });
    const served = listener.accept().then(async (connection) => {
      await connection.read(new Uint8Array(1000));
      await connection.write(new TextEncoder().encode(`HTTP/1.1 200 OK\r\n${head}\r\n`));
      connection.close();
    });
    await using fetcher = await open({ respectRobots: false, timeoutMs: 2000 });
    const result = await fetcher.fetch(`http://127.0.0.1:${listener.addr.port}/`);
    await served;
    same([result.attempts, result.retryAt], [1, undefined]);
    match(result.message, /^The site answered, but Deno can't read .*(header|head)/);
  }
});

Deno.test("a bad certificate is not retried, and the message names DENO_CERT", async () => {
  let connections = 0;
  const fetch = (url) => {
    connections++;
    const words =
      `error sending request for url (${url}): client error (Connect): invalid peer certificate: UnknownIssuer`;
    throw new TypeError("fetch failed", { cause: new Error(words) });
  };
  await using fetcher = await open({ fetch });
  const results = [await fetcher.fetch("https://tls.test/a"), await fetcher.fetch("https://tls.test/b")];
  same([connections, results[1].retryAt], [1, undefined]);
  match(results[0].message, /certificate.*UnknownIssuer.*DENO_CERT/);
});

Deno.test("a cookie from the redirect chain chooses the copy of a page that varies by cookie", async () => {
  const page = (request) => ({
    body: `for ${request.headers.get("cookie")}`,
    headers: { "vary": "Cookie", "cache-control": "max-age=600" },
  });
  const enter = (request) => ({ redirect: "/page", headers: { "set-cookie": new URL(request.url).search.slice(1) } });
  await using site = startFakeSite({ routes: { "/page": page, "/enter": enter } });
  await using fetcher = await open();
  const texts = [];
  for (const path of ["/enter?currency=EUR", "/enter?currency=USD", "/page"]) {
    texts.push((await fetcher.fetch(site.url + path)).text());
  }
  same(texts, ["for currency=EUR", "for currency=USD", "for null"]);
});

Deno.test("replaying a stored page counts as using it", async () => {
  using clock = shiftedClock();
  await using site = startFakeSite();
  await using state = await State.open(":memory:");
  await using fetcher = await open({ state });
  for (const path of ["/", "/about"]) await fetcher.fetch(site.url + path);
  clock.shiftMs = 91 * DAY;
  await fetcher.fetch(site.url, { cache: "only-if-cached" });
  const { bodies } = await pruneFetcherRecords(state, { unusedMs: 90 * DAY, retainMsFor: () => undefined });
  same([bodies, (await fetcher.fetch(site.url, { cache: "only-if-cached" })).outcome], [1, "cached"]);
});
