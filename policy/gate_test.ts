import { deepStrictEqual, match, ok, strictEqual } from "node:assert";
import { startFakeSite } from "../fake_site.ts";
import { PoliteFetcher, State } from "../mod.ts";
import { AGENT, crawled, delay, links, pagePaths, pretend, scratch, tree } from "../tests/helpers.ts";
import { openGate, readLog } from "./mod.ts";

const policyOf = (domains, more) => ({ defaults: { user_agent: AGENT, max_rps: 1000, ...more }, domains });

Deno.test("an unlisted host or use is refused before any request and before the cache, at every hop", async () => {
  await using state = await State.open(":memory:");
  const fetch = pretend((url) =>
    url.endsWith("/away")
      ? Response.redirect("http://other.test/")
      : new Response("", { headers: { "cache-control": "max-age=99" } })
  );
  const policy = policyOf({ "shop.test": {} }, { allowed_use: ["metrics"] });
  const ask = async (url, use) => {
    await using gate = await openGate({ state, policy, use });
    await using fetcher = await PoliteFetcher.open({ fetch, ...gate.options });
    return await fetcher.fetch(url);
  };
  strictEqual((await ask("http://shop.test:81/", "metrics")).outcome, "fetched");
  match((await ask("http://shop.test:81/", "resale")).message, /allows shop.test for metrics, and not for "resale"/);
  match((await ask("http://shop.test:81/")).message, /no use was given/);
  match((await ask("http://shop.test:81/away", "metrics")).message, /does not list other.test/);
  deepStrictEqual(fetch.calls.map(({ url }) => new URL(url).pathname), ["/robots.txt", "/", "/away"]);
  strictEqual((await Array.fromAsync(readLog(state, { outcomes: ["refused"] }))).length, 3);
});

Deno.test("a wildcard is one pace and one budget, and options can't loosen it", async () => {
  const fetch = pretend(() => links("/1", "/2", "/3").body);
  const policy = policyOf({ "*.partner.test": { max_rps: 25, max_pages_per_day: 5, user_agent: "Other/1" } });
  await using gate = await openGate({ state: ":memory:", policy, use: "metrics" });
  const loose = { intervalMs: 0, perHost: 8, respectRobots: false, maxWaitMs: 1000 };
  const { stats, items } = await crawled(["http://a.partner.test/", "http://b.partner.test/"], {
    fetch,
    ...loose,
    ...gate.options,
  });
  deepStrictEqual([stats.state, fetch.calls.length, stats.resumeAt % 86_400_000], ["paused", 7, 0]);
  ok(
    fetch.calls.every(({ time, headers }, i) =>
      headers["user-agent"] === "Other/1" && (!i || time - fetch.calls[i - 1].time >= 40)
    ),
  );
  match(`${items[0].policy_version} ${items[0].use_case}`, /^policy@[\da-f]{12} metrics$/);
});

Deno.test("a 503 without Retry-After cools the domain down for another job", async () => {
  await using site = startFakeSite({ routes: { "/about": 503 } });
  await using state = await State.open(":memory:");
  await using gate = await openGate({ state, policy: policyOf({ "127.0.0.1": { cooldown_seconds: 600 } }) });
  for (const path of ["/about", "/"]) {
    await using fetcher = await PoliteFetcher.open(gate.options);
    const { reason, retryAt } = await fetcher.fetch(site.url + path);
    ok(reason === "held" && retryAt - site.log.at(-1).time > 599_990);
  }
  deepStrictEqual(pagePaths(site), ["/about"]);
});

Deno.test("a key goes to its domain only, and into no file", async () => {
  using dir = scratch();
  const key = crypto.randomUUID();
  const fetch = pretend((url) => url.endsWith("/away") ? Response.redirect("http://shop.test/b") : links("/away").body);
  const policy = policyOf({ "api.test": { api_key_env: "DOORSTEP_TEST_KEY" }, "shop.test": {} });
  for (const value of ["", key]) {
    Deno.env.set("DOORSTEP_TEST_KEY", value);
    await using gate = await openGate({ state: dir("s.db"), policy });
    const { stats } = await crawled("http://api.test/", {
      fetch,
      allowHosts: ["shop.test"],
      out: dir("o.jsonl"),
      ...gate.options,
    });
    if (!value) match(stats.why, /set DOORSTEP_TEST_KEY/);
  }
  const sent = new Set(fetch.calls.map(({ url, headers }) => `${new URL(url).host} ${headers.authorization}`));
  deepStrictEqual([...sent], [`api.test Bearer ${key}`, "shop.test undefined"]);
  for (const { name } of Deno.readDirSync(dir())) ok(!Deno.readTextFileSync(dir(name)).includes(key), name);
  await using state = await State.open(dir("s.db"));
  ok(!JSON.stringify(await Array.fromAsync(readLog(state))).includes(key));
});

Deno.test("a run of 403s raises one alert with the next step, and 404s raise none", async () => {
  const home = links(...Array.from({ length: 12 }, (_, i) => `/p${i}`));
  await using blocking = startFakeSite({ routes: { "/": home, "*": 403 } });
  await using sparse = startFakeSite({ routes: { "/": home, ...tree(0) } });
  const alerts = [];
  await using gate = await openGate({ state: ":memory:", userAgent: AGENT, onAlert: (alert) => alerts.push(alert) });
  await crawled([blocking.url, sparse.url], gate.options);
  deepStrictEqual([alerts.length, gate.alerts().map(({ host }) => `http://${host}`)], [1, [blocking.url]]);
  match(alerts[0].message, /403.*curl.*User-Agent/);
});

Deno.test("no request leaves before the log's note of it is stored, however slow the store is", async () => {
  await using state = await State.open(":memory:");
  const noted = new Set();
  const commit = state.commit.bind(state);
  // Only the notes are slow, so that no other write can hold the request back in their place.
  state.commit = async (change) => {
    const notes = change.write.flatMap(([_key, value]) => value).filter((value) => value?.outcome === "unconfirmed");
    if (notes.length === 0) return await commit(change);
    await delay(200);
    const version = await commit(change);
    for (const { url } of notes) noted.add(url);
    return version;
  };
  const sent = [];
  const fetch = (url) => {
    sent.push({ url, wasNoted: noted.has(url) });
    return new Response("");
  };
  await using gate = await openGate({ state, userAgent: AGENT });
  {
    await using fetcher = await PoliteFetcher.open({ fetch, intervalMs: 0, ...gate.options });
    await fetcher.fetch("http://fetched.test/");
  }
  await crawled("http://crawled.test/", { fetch, ...gate.options });
  deepStrictEqual(sent, [
    { url: "http://fetched.test/robots.txt", wasNoted: true },
    { url: "http://fetched.test/", wasNoted: true },
    { url: "http://crawled.test/robots.txt", wasNoted: true },
    { url: "http://crawled.test/", wasNoted: true },
  ]);
});
