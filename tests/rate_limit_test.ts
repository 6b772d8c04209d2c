/** Rate-limit headers. */
import { deepStrictEqual as same, match, ok, strictEqual as is } from "node:assert";
import { startFakeSite } from "../fake_site.ts";
import { parseRetryAfter, PoliteFetcher, State } from "../mod.ts";
import { AGENT } from "./helpers.ts";

const open = (options) => PoliteFetcher.open({ userAgent: AGENT, state: ":memory:", intervalMs: 0, ...options });
const FORMS = ["ietf-06", "ietf-07", "ietf-08", "x-seconds", "x-unix", "x-iso"];

Deno.test("in each form, a quota is kept with no 429, on a site whose clock is off", async () => {
  await Promise.all(FORMS.map(async (form) => {
    await using site = startFakeSite({
      quota: { limit: 5, windowMs: 1000, form },
      clockSkewMs: -3_600_400,
      routes: { "*": 200 },
    });
    await using fetcher = await open({ perHost: 8 });
    await Promise.all(Array.from({ length: 11 }, (_, i) => fetcher.fetch(`${site.url}/${i}`)));
    same([site.log.map(({ status }) => status), site.audit()], [Array(12).fill(200), []], form);
  }));
});

Deno.test("the fake site answers 429 past its quota, and the auditor objects", async () => {
  await using site = startFakeSite({ quota: { limit: 2, windowMs: 600_000 } });
  for (let i = 0; i < 3; i++) await (await fetch(site.url)).text();
  same(site.log.map(({ status }) => status), [200, 200, 429]);
  same(site.audit().map(({ kind }) => kind), ["over-quota"]);
});

/** What another job on the same state is told after these answers. */
async function after(...answers) {
  await using state = await State.open(":memory:");
  const options = { state, respectRobots: false, maxWaitMs: 5000, maxAttempts: 1 };
  let result;
  for (const { status, ...headers } of answers) {
    await using fetcher = await open({ ...options, fetch: () => new Response("page", { status, headers }) });
    result = await fetcher.fetch("http://api.test/");
  }
  await using other = await open(options);
  const explanation = await other.explain("http://api.test/next");
  const waitMs = Math.max(0, explanation.readyAt - Date.now());
  return { ...explanation, result, waitMinutes: Math.round(waitMs / 60_000) };
}

Deno.test("a spent quota holds the host for all jobs, however its reset is written", async () => {
  const date = "Sat, 01 Jan 2000 00:00:00 GMT";
  const later = Date.now() + 600_000;
  const spent = [
    { "ratelimit": '"a,b;r=9";r=0;t=600;pk=:YQ==:, "day";r=900;t=86400' },
    { "ratelimit": '"x";a=0;w=600' },
    { "ratelimit": '"second";r=0;t=1, "long";r=0;t=600' },
    { "ratelimit": '"a";r=0', "ratelimit-policy": '"a";q=10;w=600' },
    { "ratelimit": '"a";r=0;t=600', "ratelimit-policy": '"a";q=9999;qu="content-bytes"' },
    { "x-rate-limit-remaining": "0", "x-rate-limit-reset": `${later}` },
    { "x-ratelimit-remaining": "0.0", "x-ratelimit-reset": `${later / 1000}` },
    { "x-ratelimit-remaining": "0, 0", "x-ratelimit-reset": "600, 600" },
    { "x-ratelimit-remaining": "0", "x-ratelimit-reset": "1", "x-ratelimit-reset-after": "600.5" },
    { "x-ratelimit-remaining": "0", "x-ratelimit-reset": "Sat, 01 Jan 2000 00:10:00 GMT", date },
    { "x-ratelimit-remaining": "0", "x-ratelimit-reset": "2000-01-01T00:10:00.123456Z", date },
  ];
  for (const headers of spent) {
    const { reason, message, waitMinutes, result } = await after(headers);
    same([result.outcome, reason, waitMinutes], ["fetched", "held", 10], JSON.stringify(headers));
    match(message, /rate-limit headers/);
  }
});

Deno.test("malformed, cached and overruled quotas hold nothing", async () => {
  const harmless = [
    { "ratelimit": '"a";r=-1;t=600' },
    { "ratelimit": '"a";r=0;t=soon' },
    { "ratelimit": '"a";r=0;t=600', "age": "5" },
    { "ratelimit": '"a";r=0;t=600', "retry-after": "1", "status": 429 },
    { "ratelimit": '"a";r=0;t=600', "ratelimit-policy": '"a";q=1;qu="concurrent-requests"' },
    { "x-ratelimit-remaining": "", "x-ratelimit-reset": "600" },
    { "x-ratelimit-remaining": "0", "x-ratelimit-reset": "1500000000" },
  ];
  for (const headers of harmless) is((await after(headers)).waitMinutes, 0, JSON.stringify(headers));
});

Deno.test("a low quota is spread out, and is counted down where an answer doesn't state it", async () => {
  const left = (remaining, reset) => ({ ratelimit: `limit=100, remaining=${remaining}, reset=${reset}` });
  is((await after(left(50, 600))).gapMs, 0);
  const low = await after(left(9, 20));
  same([low.gapMs, low.gapSource], [2000, "rate-limit"]);
  match(low.gapRule, /9 more requests/);
  is((await after({ ratelimit: "limit=3, remaining=2, reset=600" }, {}, { age: "9" }, {})).waitMinutes, 10);
});

Deno.test("a 403 with none remaining is a wait, and another 403 is a page", async () => {
  const quota = (remaining) => ({ "status": 403, "x-ratelimit-remaining": remaining, "x-ratelimit-reset": "600" });
  for (const headers of [quota("0"), { ...quota("50"), "retry-after": "600" }]) {
    const { result } = await after(headers);
    ok(!result.hasPage && result.retryAt > Date.now() + 500_000);
  }
  is((await after(quota("50"))).result.outcome, "fetched");
});

Deno.test("Retry-After may have decimals, or be a Unix time", () => {
  const now = 1_800_000_000_000;
  const values = ["5.0", "0.25", "1800000060", "1800000060000", "1700000000"];
  same(values.map((value) => parseRetryAfter(value, now)), [5000, 250, 60_000, 60_000, 0]);
});

Deno.test("the draft's newest spelling holds the host, by the site's own log", async () => {
  const times = [];
  await using site = Deno.serve({ hostname: "127.0.0.1", port: 0, onListen() {} }, () => {
    times.push(performance.now());
    return new Response("page", { headers: { ratelimit: '"x";a=0;w=1' } });
  });
  await using fetcher = await open({ respectRobots: false });
  for (const path of ["a", "b"]) await fetcher.fetch(`http://127.0.0.1:${site.addr.port}/${path}`);
  ok(times[1] - times[0] >= 1000);
});
