/** Hostile sites, against a process with a cap on its heap, its memory and its time. */
import { deepStrictEqual, match, ok, strictEqual } from "node:assert";
import { gzipSync, zstdCompressSync } from "node:zlib";
import { startFakeSite } from "../fake_site.ts";
import { PoliteFetcher, State } from "../mod.ts";
import {
  all,
  crawled,
  delay,
  heapFlags,
  jsonLines,
  links,
  pathOf,
  QUICK_FETCHER,
  ROOT,
  scratch,
  shiftedClock,
  spawn,
  tree,
  until,
} from "./helpers.ts";

const MIB = 1024 * 1024;

async function capped(args, { heapMb = 256, memoryMb = 700 } = {}) {
  using dir = scratch();
  // The system's own peak includes that of the process that started it, so it is sampled instead.
  const script = `let peak = 0;
    setInterval(() => peak = Math.max(peak, Deno.memoryUsage().rss), 10);
    addEventListener("unload", () => console.error("peak", peak));
    await (await import("${ROOT}cli/main.ts")).main(Deno.args);`;
  Deno.writeTextFileSync(dir("capped.js"), script);
  const flags = ["-A", "--unstable-kv", ...heapFlags(heapMb)];
  const job = spawn(["run", ...flags, "capped.js", ...args.map(String), "--interval", "0", "--stats", "stats.json"], {
    cwd: dir(),
  });
  const timer = setTimeout(job.kill, 300_000);
  const { code, stdout, stderr } = await job.done;
  clearTimeout(timer);
  ok(/peak (\d+)/.exec(stderr)?.[1] / 1e6 < memoryMb, stderr);
  const rows = jsonLines(stdout);
  const outcomes = Object.fromEntries(rows.map((row) => [pathOf(row.source_url), row.reason ?? row.outcome]));
  return { code, stderr, rows, outcomes, stats: JSON.parse(Deno.readTextFileSync(dir("stats.json"))) };
}

Deno.test("bombs, endless bodies, loops and absurd waits each get an outcome, and the crawl goes on", async () => {
  const spaces = new Uint8Array(16 * MIB).fill(32);
  const gigabyte = (pack) => Buffer.concat(Array(64).fill(pack(spaces)));
  const routes = {
    "/gzip": { body: gzipSync(new Uint8Array(256 * MIB), { level: 1 }), headers: { "content-encoding": "gzip" } },
    "/zstd": { body: zstdCompressSync(new Uint8Array(256 * MIB)), headers: { "content-encoding": "zstd" } },
    "/endless": { fault: "endless" },
    "/loop": { redirect: "/loop" },
    "/ping": { redirect: "/pong" },
    "/fine": 200,
  };
  const bomb = gzipSync(
    Buffer.concat([Buffer.from("<urlset><url><loc>/listed</loc></url>"), ...Array(8).fill(spaces)]),
    { level: 1 },
  );
  const others = {
    "/": links(...Object.keys(routes)),
    "/pong": { redirect: "/ping" },
    "/sitemap.xml": { body: bomb },
    "/listed": 200,
  };
  await using sites = all([
    startFakeSite({ routes: { ...routes, ...others } }),
    startFakeSite({ routes: { "*": { status: 429, headers: { "retry-after": "9".repeat(400) } } } }),
    startFakeSite({ robots: `User-agent: *\nCrawl-delay: ${"9".repeat(400)}` }),
    startFakeSite({
      routes: { "/robots.txt": { body: gigabyte(zstdCompressSync).subarray(0, 100), fault: "endless" }, "*": 404 },
    }),
  ]);
  const { code, outcomes, stats } = await capped([
    ...sites.map(({ url }) => url),
    "--sitemaps",
    "--timeout",
    120,
    "--max-attempts",
    2,
    "--per-host",
    4,
    "--give-up",
    0,
  ]);
  deepStrictEqual(outcomes, {
    "/": "fetched",
    "/gzip": "too-large",
    "/zstd": "too-large",
    "/endless": "too-large",
    "/loop": "too-many-redirects",
    "/ping": "too-many-redirects",
    "/fine": "fetched",
    "/listed": "fetched",
  });
  deepStrictEqual([code, stats.queued, sites[1].log.length, sites[2].log.length], [3, 2, 2, 1]);
});

Deno.test("a dripping body times out, and the crawl goes on", async () => {
  await using site = startFakeSite({ routes: { "/": links("/drip", "/fine"), "/drip": { fault: "drip" }, "*": 200 } });
  const { items } = await crawled(site.url, { timeoutMs: 2000, maxAttempts: 2 });
  const outcomes = Object.fromEntries(items.map((row) => [pathOf(row.source_url), row.reason ?? row.outcome]));
  deepStrictEqual(outcomes, { "/": "fetched", "/drip": "timeout", "/fine": "fetched" });
});

Deno.test("28 bodies of the largest size at once", async () => {
  const body = new Uint8Array(32 * MIB).fill(120);
  const stream = () => ReadableStream.from(Array.from({ length: 32 }, (_, i) => body.subarray(i * MIB, (i + 1) * MIB)));
  await using server = Deno.serve({ hostname: "127.0.0.1", port: 0, onListen() {} }, ({ url }) => {
    return new Response(url.endsWith(".txt") ? "" : stream(), { headers: { "content-type": "text/html" } });
  });
  const urls = Array.from({ length: 28 }, (_, i) => `http://127.0.0.1:${server.addr.port}/${i}`);
  const { code, stats } = await capped([...urls, "--per-host", 28, "--timeout", 240]);
  deepStrictEqual([code, stats.pages, stats.bytes], [0, 28, 28 * body.length]);
});

Deno.test("hosts that send much and then drip don't keep a healthy host's large pages waiting", async () => {
  const drippers = [];
  await using dripping = Deno.serve({ hostname: "127.0.0.1", port: 0, onListen() {} }, () => {
    const start = (controller) => {
      controller.enqueue(new Uint8Array(20 * MIB));
      drippers.push(controller);
    };
    return new Response(new ReadableStream({ start }));
  });
  await using healthy = startFakeSite({ routes: { "*": { body: new Uint8Array(2 * MIB) } } });
  await using fetcher = await PoliteFetcher.open({
    ...QUICK_FETCHER,
    perHost: 4,
    respectRobots: false,
    timeoutMs: 600_000,
  });
  const slow = [0, 1, 2, 3].map((i) => fetcher.fetch(`http://127.0.0.1:${dripping.addr.port}/${i}`));
  await until(() => drippers.length === 4);
  await delay(300);
  try {
    const signal = AbortSignal.timeout(60_000);
    for (const path of ["/a", "/b", "/c"]) ok((await fetcher.fetch(healthy.url + path, { signal })).hasPage);
  } finally {
    for (const controller of drippers) controller.close();
  }
  for (const result of await Promise.all(slow)) strictEqual(result.body.length, 20 * MIB);
});

Deno.test("a page with 200,000 links is cut at the limit", async () => {
  const body = Array.from({ length: 200_000 }, (_, i) => `<a href="${i % 50 ? "//x.test" : ""}/${i}">`).join("");
  await using site = startFakeSite({ routes: { "/": { body }, "*": 200 } });
  const { code, stats } = await capped([site.url, "--max-pages", 3]);
  deepStrictEqual([code, stats.pages, stats.skips], [0, 3, { "trap": 1, "off-site": 49_000, "max-pages": 998 }]);
});

Deno.test("a huge base costs only the links that depend on it, and hides no page as gone", async () => {
  const relative = Array.from({ length: 10_000 }, (_, i) => `<a href="p${i}">`).join("");
  for (const [length, rule] of [[100_000, /<base href> is longer/], [7000, /too long in all/]]) {
    const body = `<a href="/real"><base href="/${"a".repeat(length)}/">${relative}`;
    await using site = startFakeSite({ routes: { "/": [links("/real", "/old"), { body }], "*": 200 } });
    await using state = await State.open(":memory:");
    await crawled(site.url, { state });
    const { paths, skips, stats, pages } = await crawled(site.url, { state, signal: AbortSignal.timeout(60_000) });
    deepStrictEqual([paths, stats.gone], [["/", "/real"], 0]);
    match(skips.find(({ url }) => url === `${site.url}/`).rule, rule);
    ok(skips.length < 2000);
    if (length > 8000) deepStrictEqual(pages[0].getAll("a::url").slice(0, 2), [`${site.url}/real`, "p0"]);
  }
});

Deno.test("while one page's links are judged, timers still run", async () => {
  const body = Array.from({ length: 2000 }, (_, i) => `<a href="/${i}">`).join("");
  await using site = startFakeSite({ routes: { "/": { body }, "*": 200 } });
  let judged = 0;
  let judgedWhenTimerRan;
  function slowPriority({ pathname }) {
    if (pathname === "/") return 0;
    if (judged++ === 0) setTimeout(() => judgedWhenTimerRan = judged);
    for (const end = performance.now() + 0.1; performance.now() < end;);
  }
  await crawled(site.url, { priority: slowPriority, depth: 0 });
  ok(judgedWhenTimerRan < 2000, `${judgedWhenTimerRan}`);
});

Deno.test("a system clock that jumps shortens no gap and no hold, and stalls nothing", async () => {
  await using site = startFakeSite({
    routes: { ...tree(12), "/4": [{ status: 429, retryAfter: 1 }, links("/9", "/10")] },
  });
  using clock = shiftedClock();
  let events = 0;
  const jumps = [3_600_000, -86_400_000, 0, 400 * 86_400_000, -5000];
  const onEvent = () => void (clock.shiftMs = jumps[events++ % jumps.length]);
  const { stats } = await crawled(`${site.url}/0`, { intervalMs: 40, onEvent, signal: AbortSignal.timeout(60_000) });
  strictEqual(stats.pages, 12);
  match(stats.state, /finished/);
  deepStrictEqual(site.audit({ intervalMs: 40 }), []);
});
