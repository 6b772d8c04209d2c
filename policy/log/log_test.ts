import { deepStrictEqual, match, ok, strictEqual } from "node:assert";
import { startFakeSite } from "../../fake_site.ts";
import { State } from "../../mod.ts";
import { AGENT, crawled, pathOf, seeded } from "../../tests/helpers.ts";
import { pruneBlocks } from "./blocks.ts";
import { LogWriter } from "./writer.ts";
import { buildReport, openGate, readLog, reportHtml } from "../mod.ts";

const START = Date.UTC(2026, 0, 1);
const entry = (ms, fields) => ({
  time: new Date(START + ms).toISOString(),
  url: "http://h/",
  host: "h",
  outcome: "fetched",
  kind: "page",
  ...fields,
});

async function logOf(entries) {
  const state = await State.open(":memory:");
  const writer = new LogWriter(state);
  for (const one of entries) writer.add(one);
  await writer.flush();
  return state;
}

Deno.test("after a crawl with faults, the log and the site's access log agree, and the report adds them up", async () => {
  const routes = {
    "/robots.txt": [500, 200],
    "/about": [{ status: 429, retryAfter: 1 }, 200],
    "/product/1": [500, { fault: "cut-off" }, 200],
    "/product/2": [{ fault: "hang" }, 200],
    "/product/3": { fault: "endless" },
  };
  await using site = startFakeSite({ routes });
  await using state = await State.open(":memory:");
  for (const _ of [1, 2]) {
    await using gate = await openGate({ state, userAgent: AGENT, crawl: "shop" });
    await crawled(site.url, { intervalMs: 5, timeoutMs: 1000, maxBytes: 100_000, ...gate.options });
  }
  const requests = (await Array.fromAsync(readLog(state, { crawl: "shop" }))).filter(({ kind }) => kind);
  deepStrictEqual(
    requests.map(({ url, status = 0 }) => [pathOf(url), status]),
    site.log.map(({ path, status }) => [path, status]),
  );
  const history = await Array.fromAsync(readLog(state, { url: `${site.url}/product/1#x` }));
  deepStrictEqual(history.map(({ attempt, outcome }) => [attempt, outcome]), [[1, "failed"], [2, "failed"], [
    3,
    "fetched",
  ], [1, "revalidated"]]);
  ok(
    history.every(({ gap_ms, gap_source, rule, robots_version }) =>
      gap_ms >= 5 && gap_source && rule && robots_version
    ),
  );
  strictEqual(history[2].hash, history[3].hash);
  const { hosts: [host] } = await buildReport(state);
  deepStrictEqual([host.requests, host.shortGaps, host.holds, host.holdsKept, host.skips], [site.log.length, 0, 1, 1, {
    "robots-disallowed": 2,
  }]);
  ok(host.shortestGapMs >= host.requiredGapMs && host.bytesSaved > 0 && host.timeline.held.includes(1));
});

Deno.test("a filter gives what a full reading would, in order of time, and reads few blocks", async () => {
  const random = seeded(1);
  const entries = Array.from({ length: 6000 }, (_, i) => {
    const host = `h${Math.floor(i / 300)}:${80 + i % 2}1`;
    const fields = {
      host,
      url: `http://${host}/${i}`,
      outcome: i % 1500 ? "fetched" : "failed",
      policy_version: i < 200 ? "old" : "new",
    };
    return entry(i * 1000 - Math.floor(random() * 20) * 1000 + i % 997, fields);
  });
  await using state = await logOf(entries);
  const sorted = entries.toSorted((a, b) => a.time.localeCompare(b.time));
  const [since, until] = [new Date(START + 1e6), new Date(START + 1.1e6)];
  const cases = [
    [{ host: "H3" }, ({ host }) => host.startsWith("h3:")],
    [{ host: "h3:801" }, ({ host }) => host === "h3:801"],
    [{ url: entries[4000].url }, ({ url }) => url === entries[4000].url],
    [{ since, until }, ({ time }) => new Date(time) >= since && new Date(time) < until],
    [{ outcomes: ["failed", "refused"] }, ({ outcome }) => outcome === "failed"],
    [{ policyVersions: ["old"] }, ({ policy_version }) => policy_version === "old"],
  ];
  let reads = 0;
  const get = state.get.bind(state);
  state.get = (key) => (reads++, get(key));
  deepStrictEqual(await Array.fromAsync(readLog(state)), sorted);
  const all = reads;
  for (const [filter, test] of cases) {
    reads = 0;
    deepStrictEqual(await Array.fromAsync(readLog(state, filter)), sorted.filter(test));
    ok(reads < all / 10, `${JSON.stringify(filter)} read ${reads} of ${all} blocks`);
  }
});

Deno.test("a report shows a short gap, a broken hold and a failing host, and a site's text stays text", async () => {
  const evil = "<script>alert(1)</script>";
  const fields = {
    gap_ms: 1000,
    status: 200,
    host: evil,
    user_agent: evil,
    policy_version: evil,
    policy_domain: evil,
    daily_budget: 50,
  };
  const failures = Array.from(
    { length: 10 },
    (_, i) => entry(10_000 + i * 1000, { ...fields, status: 500, outcome: "failed" }),
  );
  await using state = await logOf([
    entry(0, { ...fields, held_until: new Date(START + 5000).toISOString() }),
    entry(400, fields),
    ...failures,
  ]);
  const report = await buildReport(state, { until: new Date(START + 60_000) });
  const { shortGaps, shortestGapMs, requiredGapMs, holds, holdsKept, budget } = report.hosts[0];
  deepStrictEqual([shortGaps, shortestGapMs, requiredGapMs, holds, holdsKept, budget.used, report.alerts.length], [
    1,
    400,
    1000,
    1,
    0,
    12,
    1,
  ]);
  deepStrictEqual((await buildReport(state, { until: new Date(START + 2 * 3_600_000) })).alerts, []);
  ok(!/<script|https?:/.test(reportHtml(report)));
  match(reportHtml(await buildReport(state, { host: "nobody" })), /0 hosts/);
});

Deno.test("a block of many hosts is found by each of its hosts and URLs, and leaves no index behind", async () => {
  const hosts = Array.from({ length: 30 }, (_, i) => `h${i}.test`);
  const broad = hosts.map((host, i) => entry(i, { host, url: `http://${host}/` }));
  await using state = await logOf([...broad, entry(120_000, { host: "h7.test", url: "http://h7.test/later" })]);
  const urlsFor = (filter) => Array.fromAsync(readLog(state, filter), ({ url }) => url);
  deepStrictEqual(await urlsFor({ host: "h7.test" }), ["http://h7.test/", "http://h7.test/later"]);
  deepStrictEqual(await urlsFor({ url: "http://h8.test/" }), ["http://h8.test/"]);
  strictEqual((await Array.fromAsync(state.list(["log-index"]))).length, 4);
  await pruneBlocks(state, () => true, { before: Infinity });
  deepStrictEqual(await Array.fromAsync(state.list(["log-index"])), []);
});

Deno.test("intents that share a record end one by one, so a kill leaves each request in the log once", async () => {
  await using state = await State.open(":memory:");
  const writer = new LogWriter(state);
  const entries = Array.from({ length: 40 }, (_, i) => entry(i, { url: `http://h/${i}` }));
  await Promise.all(entries.map((one, i) => writer.announce(`id${i}`, { ...one, outcome: "unconfirmed" })));
  const records = await Array.fromAsync(state.list(["intent"]));
  ok(records.length > 1 && records.length < 5, `${records.length} records`);

  const expected = entries.map(() => "unconfirmed");
  for (const remainder of [0, 1, 2]) {
    for (let i = remainder; i < entries.length; i += 3) {
      writer.add(entries[i], `id${i}`);
      expected[i] = "fetched";
    }
    await writer.flush();
    deepStrictEqual(await Array.fromAsync(readLog(state), ({ outcome }) => outcome), expected);
  }
  deepStrictEqual(await Array.fromAsync(state.list(["intent"])), []);
});
