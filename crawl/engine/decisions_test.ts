/** The engine's decisions, each by itself. */
import { deepStrictEqual as same, strictEqual as is } from "node:assert";
import { admit } from "./admission.ts";
import { kindOf, meaningOf } from "./answers.ts";
import { planLaterTry, planRetry } from "./retries.ts";

Deno.test("what an answer means for the queue: its state, whether the site has served it, and what is tried again", () => {
  const cases = [
    [{ status: 200 }, "done served"],
    [{ status: 404 }, "done served"],
    [{ status: 410 }, "done served"],
    [{ status: 403 }, "done"],
    [{ status: 200, reason: "blocked" }, "failed"],
    [{ status: 502, reason: "http-error" }, "failed retry-url"],
    [{ reason: "held" }, "failed retry-host"],
    [{ reason: "too-large" }, "failed"],
    [{ reason: "robots-disallowed" }, "skipped"],
    [{ reason: "policy" }, "skipped"],
  ];
  for (const [result, expected] of cases) {
    const { state, isServed, retry } = meaningOf(kindOf(result));
    is([state, isServed && "served", retry && `retry-${retry}`].filter(Boolean).join(" "), expected);
  }
});

Deno.test("a failing URL is tried again at growing intervals, and last at the end of giveUpMs", () => {
  const times = [];
  for (let plan = planLaterTry({}, 90_000, 0); plan; plan = planLaterTry(plan, 90_000, plan.retryAt)) {
    times.push(plan.retryAt / 1000);
  }
  same(times, [2, 6, 18, 54, 90]);
});

Deno.test("a POST is tried again only if the site can't have acted on it", () => {
  const persistence = { maxAttempts: 4, giveUpMs: 1000, hostIsGivenUp: false };
  const isRetried = (entry, result) =>
    planRetry(entry, { retryAt: new Date(), ...result }, persistence, 0) !== undefined;
  const post = { method: "POST" };
  const failed = { reason: "http-error", status: 502, attempts: 1 };
  same([isRetried({}, failed), isRetried(post, failed), isRetried({ ...post, idempotent: true }, failed)], [
    true,
    false,
    true,
  ]);
  same([isRetried(post, { reason: "held", attempts: 0 }), isRetried(post, { ...failed, status: 429 })], [true, true]);
  is(isRetried({}, { reason: "network-error", attempts: 1, retryAt: undefined }), false);
});

Deno.test("a host is admitted by what the fetcher says of it", () => {
  const facts = { now: 0, perHost: 2, isGivenUp: false };
  const ready = { allowed: true, readyAt: new Date(0), gapMs: 0 };
  const down = { ...ready, allowed: false, reason: "breaker-open", message: "down", retryAt: new Date(60_000) };
  same(admit(ready, facts), { action: "go", maxInFlight: 16 });
  same(admit({ ...ready, gapMs: 1000, readyAt: new Date(200) }, facts), { action: "go", maxInFlight: 1 });
  same(admit({ ...ready, gapMs: 1000, readyAt: new Date(1000) }, facts), { action: "sleep", ms: 760 });
  is(admit(down, facts).action, "defer");
  is(admit(down, { ...facts, isGivenUp: true }).action, "go");
  is(admit({ ...down, reason: "held" }, { ...facts, isGivenUp: true }).action, "defer");
});
