import { deepStrictEqual, ok, strictEqual } from "node:assert";
import { pruneCrawls } from "../crawl/mod.ts";
import { PoliteFetcher, readHost, State } from "../mod.ts";
import { AGENT, crawled, links, pretend, seeded, shiftedClock } from "../tests/helpers.ts";
import { openGate, parsePolicy, prune, readLog } from "./mod.ts";

const DAY = 86_400_000;
const policyOf = (rules) =>
  parsePolicy({ defaults: { user_agent: AGENT, max_rps: 1000, ...rules }, domains: { "shop.test": {} } });
const keysOf = async (state, kind) => (await Array.fromAsync(state.list([kind]))).length;

async function night(state, policy, fetch, options) {
  await using gate = await openGate({ state, policy });
  await prune(state, { policy, quick: true });
  return await crawled("http://shop.test/", { fetch, ...gate.options, ...options });
}

Deno.test("a body past its days is not served, is deleted, and is asked for whole; its hash stays", async () => {
  using clock = shiftedClock();
  await using state = await State.open(":memory:");
  const fetch = pretend(() => new Response("page", { headers: { etag: '"1"', "cache-control": "max-age=9999999" } }));
  const policy = policyOf({ retain_raw_html_days: 2 });
  const { pages: [{ row }] } = await night(state, policy, fetch);
  clock.shiftMs = 3 * DAY;
  deepStrictEqual((await crawled("http://shop.test/", { state, cache: "only-if-cached", name: "offline" })).why, {
    "/": "not-cached",
  });
  deepStrictEqual([await prune(state), await keysOf(state, "body")], [{
    bodies: 1,
    bytes: 4,
    logEntries: 0,
    unusedMs: 90 * DAY,
  }, 0]);
  ok((await Array.fromAsync(readLog(state))).some(({ hash }) => hash === row.content_hash));
  const { pages: [again] } = await night(state, policy, fetch);
  deepStrictEqual([again.outcome, again.changed, fetch.calls.at(-1).headers["if-none-match"]], [
    "fetched",
    false,
    undefined,
  ]);
  strictEqual((await prune(state, { policy: policyOf({ retain_raw_html_days: 0 }) })).bodies, 1);
});

/**
 * The log is measured in entries and the rest in bytes. The log's bytes depend on the machine: a slow night spreads the
 * same entries over more blocks, each with its own index records.
 */
async function measure(state) {
  const records = await Array.fromAsync(state.list([]));
  const blockIds = new Set(records.filter(({ key }) => key[0] === "log").map(({ key }) => key.at(-1)));
  let bytes = 0;
  for (const { key, value } of records) {
    // An index record that has outlived its block does count.
    const belongsToBlock = ["log", "log-index"].includes(key[0]) && blockIds.has(key.at(-1));
    if (!belongsToBlock) bytes += `${key}`.length + (value.byteLength ?? JSON.stringify(value).length);
  }
  const logEntries = await Array.fromAsync(readLog(state));
  return { bytes, logEntries: logEntries.length };
}

Deno.test("two months of crawls leave the live size level once retention sets in, and disuse empties it", async () => {
  using clock = shiftedClock();
  await using state = await State.open(":memory:");
  const policy = policyOf({ retain_raw_html_days: 5, retain_log_days: 7 });
  const random = seeded(1);
  const newBody = () => Uint8Array.from({ length: 2000 }, () => 256 * random()).toHex();
  const nights = [];
  for (let day = 100; day < 160; day += 2) {
    // Each crawl finds four new pages, four pages gone, and new bodies for the rest.
    const home = links(...Array.from({ length: 8 }, (_, i) => `/${day * 2 + i}`)).body;
    await night(state, policy, pretend((url) => url.endsWith("/") ? home : newBody()));
    nights.push(await measure(state));
    clock.shiftMs += 2 * DAY;
  }
  for (const figure of ["bytes", "logEntries"]) {
    const sizes = nights.map((measured) => measured[figure]);
    ok(sizes[5] > 2 * sizes[0], `${figure} should grow at first: ${sizes}`);
    // A page that has gone is remembered for some weeks. From then on, the size goes up and down a little in a cycle.
    const earlierPeak = Math.max(...sizes.slice(-16, -8));
    ok(Math.max(...sizes.slice(-8)) < 1.02 * earlierPeak, `${figure} should then stay level: ${sizes}`);
  }

  // A body that no page names, as a crash leaves one.
  await state.commit({ write: [[["blob", "0"], 1], [["body", "0", 0], new Uint8Array(1)]] });
  clock.shiftMs += 100 * DAY;
  await Promise.all([prune(state), pruneCrawls(state)]);
  const left = new Set(await Array.fromAsync(state.list([]), ({ key }) => key[0]));
  deepStrictEqual([...left], ["format", "policy", "policy-source", "policy-text", "pruned"]);
});

Deno.test("one policy's days don't cut short the log of another", async () => {
  using clock = shiftedClock();
  await using state = await State.open(":memory:");
  const [long, short] = [365, 7].map((days) =>
    parsePolicy(policyOf({ retain_log_days: days }).document, `${days}.json`)
  );
  for (const policy of [long, short]) await night(state, policy, pretend(() => ""));
  clock.shiftMs = 100 * DAY;
  await prune(state, { policy: short });
  deepStrictEqual([...new Set(await Array.fromAsync(readLog(state), (entry) => entry.policy_version))], [long.version]);
});

Deno.test("a hold outlives a prune for as long as it runs, however long the host has gone unused", async () => {
  using clock = shiftedClock();
  await using state = await State.open(":memory:");
  const fetch = pretend(() => new Response("", { status: 429, headers: { "retry-after": `${7 * DAY / 1000}` } }));
  async function askAsNewJob() {
    await using fetcher = await PoliteFetcher.open({ state, fetch, userAgent: AGENT, intervalMs: 0 });
    return await fetcher.fetch("http://shop.test/");
  }
  await askAsNewJob();
  const requestsBefore = fetch.calls.length;

  clock.shiftMs = 6 * DAY;
  await prune(state, { unusedMs: 0 });
  strictEqual((await askAsNewJob()).reason, "held");
  strictEqual(fetch.calls.length, requestsBefore);

  clock.shiftMs = 9 * DAY;
  await prune(state, { unusedMs: 0 });
  strictEqual(await readHost(state, "shop.test"), undefined);
});
