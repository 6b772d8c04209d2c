/** The fetcher's last checks before a request leaves. Each matters only when the timing is unlucky. */
import { deepStrictEqual as same, ok } from "node:assert";
import { startFakeSite } from "../fake_site.ts";
import { PoliteFetcher, readHost, State } from "../mod.ts";
import { AGENT, delay, paths, pretend, until } from "./helpers.ts";

const open = (options) => PoliteFetcher.open({ userAgent: AGENT, intervalMs: 0, respectRobots: false, ...options });

/** A handle on `kv` whose commits first wait for `beforeCommit`. */
function withSlowCommits(kv, beforeCommit) {
  return {
    getMany: (keys) => kv.getMany(keys),
    list: (selector, options) => kv.list(selector, options),
    atomic() {
      const atomic = kv.atomic();
      const commit = atomic.commit.bind(atomic);
      atomic.commit = () => Promise.resolve(beforeCommit()).then(commit);
      return atomic;
    },
  };
}

Deno.test("a request that waited for a connection is not sent once its job's lease has ended", async () => {
  await using site = startFakeSite();
  using kv = await Deno.openKv(":memory:");
  const slowAnswer = Promise.withResolvers();
  const stall = Promise.withResolvers();
  let isStalled = false;
  await using stalled = await open({
    state: withSlowCommits(kv, () => isStalled && stall.promise),
    leaseMs: 300,
    concurrency: 1,
    fetch: (url, init) => url.includes("slow.test") ? slowAnswer.promise : fetch(url, init),
  });
  await using other = await open({ state: kv, leaseMs: 300 });
  await using state = await State.open(kv);

  const blocker = stalled.fetch("http://slow.test/", { cache: "no-store" });
  await until(() => readHost(state, "slow.test"));
  const late = stalled.fetch(`${site.url}/late`);
  await until(async () => (await readHost(state, new URL(site.url).host))?.used === 1);
  isStalled = true;
  await other.fetch(`${site.url}/new-owner`);
  slowAnswer.resolve(new Response("at last"));
  await blocker;
  await delay(150);
  const whileStalled = paths(site);
  stall.resolve();
  await late;
  same([whileStalled, paths(site)], [["/new-owner"], ["/new-owner", "/late"]]);
});

Deno.test("a request that waited for a connection obeys a hold that came meanwhile", async () => {
  await using site = startFakeSite({ routes: { "/first": { status: 429, retryAfter: 60, delayMs: 100 } } });
  await using fetcher = await open({ state: ":memory:", perHost: 2, concurrency: 1, maxWaitMs: 1000 });
  const results = await Promise.all(["/first", "/second"].map((path) => fetcher.fetch(site.url + path)));
  same([paths(site), results[1].reason], [["/first"], "held"]);
});

Deno.test("a request under a budget is counted in the store before it leaves", async () => {
  using kv = await Deno.openKv(":memory:");
  await using state = await State.open(kv);
  const storedCounts = [];
  await using fetcher = await open({
    state: withSlowCommits(kv, () => delay(30)),
    hostSettings: () => ({ dailyBudget: 10 }),
    async fetch() {
      storedCounts.push((await readHost(state, "shop.test")).used);
      return new Response("page");
    },
  });
  for (const path of ["a", "b", "c"]) await fetcher.fetch(`http://shop.test/${path}`);
  same(storedCounts, [1, 2, 3]);
});

Deno.test("jitter adds its share to each gap", async () => {
  await using site = startFakeSite();
  await using fetcher = await open({ state: ":memory:", intervalMs: 50, jitter: 4 });
  const realRandom = Math.random;
  Math.random = () => 0.75;
  try {
    for (const path of ["/a", "/b", "/c"]) await fetcher.fetch(site.url + path);
  } finally {
    Math.random = realRandom;
  }
  ok(site.log.length === 3);
  same(site.audit({ intervalMs: 50 + 150 }), []);
});

Deno.test("a job with very many hosts keeps a lease over a gap, and still lets another job have its turn", async () => {
  await using state = await State.open(":memory:");
  const fetch = pretend(() => "page");
  const options = { userAgent: "Bot/1", state, fetch, intervalMs: 50, leaseMs: 1200, respectRobots: false };
  await using broad = await PoliteFetcher.open(options);
  await using other = await PoliteFetcher.open(options);
  await Promise.all(Array.from({ length: 600 }, (_, i) => broad.explain(`http://h${i}.test/`)));
  let isDone = false;
  const busy = (async () => {
    for (let i = 0; !isDone; i++) await broad.fetch(`http://h0.test/${i}`);
  })();
  for (const path of ["a", "b"]) await other.fetch(`http://h0.test/${path}`, { signal: AbortSignal.timeout(30_000) });
  isDone = true;
  await busy;
  const times = fetch.calls.map(({ time }) => time);
  ok(times.slice(1).every((time, i) => time - times[i] >= 50));
});
