/** A state that a release has stored opens, whole, in every later one. Add a file for each new format; change none. */
import { deepStrictEqual, match, ok, strictEqual } from "node:assert";
import { DatabaseSync } from "node:sqlite";
import { listCrawls } from "../crawl/mod.ts";
import { State } from "../mod.ts";
import { listPolicies, readLog, storedPolicy } from "../policy/mod.ts";
import { crawled, jsonLines, pretend, ROOT, scratch, seeded, shiftedClock } from "./helpers.ts";

const FORMAT_1 = jsonLines(Deno.readTextFileSync(`${ROOT}tests/fixtures/format_1.jsonl`));
const JUST_AFTER_IT_WAS_STORED = Date.UTC(2026, 0, 1, 0, 10);

async function kvWith(records) {
  const kv = await Deno.openKv(":memory:");
  for (const [key, value] of records) {
    await kv.set(
      key,
      value.base64 ? Uint8Array.fromBase64(value.base64) : new TextEncoder().encode(JSON.stringify(value)),
    );
  }
  return kv;
}

Deno.test("a state of format 1 keeps its queue, cache, hashes, hold, log and policy", async () => {
  using clock = shiftedClock();
  clock.shiftMs = JUST_AFTER_IT_WAS_STORED - Date.now();
  using kv = await kvWith(FORMAT_1);
  await using state = await State.open(kv);
  const [{ hosts }] = await Array.fromAsync(listCrawls(state));
  deepStrictEqual(hosts.map(({ host, done, queued }) => [host, done, queued]), [["held.test", 0, 1], [
    "shop.test",
    2,
    1,
  ]]);
  const history = await Array.fromAsync(readLog(state, { url: "http://shop.test/a" }), ({ outcome }) => outcome);
  deepStrictEqual(history, ["fetched", "fetched"]);
  const [{ version }] = await listPolicies(state);
  strictEqual((await storedPolicy(state, version)).defaults.user_agent, "OldBot/1");

  const fetch = pretend(() => new Response(null, { status: 304 }));
  const { pages, stats } = await crawled([], { state, fetch, name: "old" });
  deepStrictEqual(pages.map((page) => [page.text(), page.outcome, page.changed]), [[
    "http://shop.test/b",
    "revalidated",
    false,
  ]]);
  deepStrictEqual([stats.pass, stats.state, fetch.calls.length], [2, "paused", 1]);
});

Deno.test("a pass that format 1 began asks for the pages that nothing links to", async () => {
  using clock = shiftedClock();
  clock.shiftMs = JUST_AFTER_IT_WAS_STORED - Date.now();
  const [hostKey, host] = FORMAT_1.find(([key]) => key[1] === "site" && key[3] === "shop.test");
  for (const [unlinked, gone] of [[1, 1], [9, 0]]) {
    const oldPages = Array.from({ length: unlinked }, (_, i) => {
      const key = ["doorstep", "url", "old", "shop.test", `http://shop.test/old${i}`];
      return [key, { pass: 1, status: 200, hash: `sha256:${i}`, state: "done" }];
    });
    using kv = await kvWith([...FORMAT_1, ...oldPages, [hostKey, { ...host, known: host.known + unlinked }]]);
    const fetch = pretend((url) => url.includes("/old") ? undefined : new Response(null, { status: 304 }));
    const { stats } = await crawled([], { state: kv, fetch, name: "old" });
    strictEqual(stats.gone, gone);
  }
});

Deno.test("a crawl without a name is known by the same hash as ever", async () => {
  const { stats } = await crawled("http://shop.test", { fetch: pretend(() => ""), depth: 1, exclude: ["*.pdf"] });
  strictEqual(stats.name, "dbd0c50702e6");
});

Deno.test("changes of any mix of sizes are gathered into commits that the store takes", async () => {
  await using state = await State.open(":memory:");
  const random = seeded(1);
  for (const [keySize, valueSize] of [[2000, 64_000], [2000, 10], [200, 3000], [10, 1700], [1, 1]]) {
    const versions = await Promise.all(Array.from({ length: 1200 }, (_, i) => {
      const key = ["k".repeat(random() * keySize), i, valueSize];
      const check = i % 20 ? [] : [{ key, version: null }];
      return state.commit({ check, write: [[key, i % 7 ? new Uint8Array(random() * valueSize) : undefined]] });
    }));
    ok(versions.every(Boolean));
  }
});

Deno.test("a job that waits for another's commit says so, and goes on when that ends", async () => {
  using dir = scratch();
  await using state = await State.open(dir("s.db"));
  using other = new DatabaseSync(dir("s.db"));
  other.exec("BEGIN IMMEDIATE");
  const notices = [];
  state.onNotice = (message) => {
    notices.push(message);
    other.exec("COMMIT");
  };
  ok(await state.commit({ write: [[["key"], 1]] }));
  match(notices.join(), /^Waiting for the state .*s\.db\. Another process .* resume it or end it\.$/);
});

Deno.test("so does a job that starts during that commit", async () => {
  using dir = scratch();
  await using _state = await State.open(dir("s.db"));
  using other = new DatabaseSync(dir("s.db"));
  other.exec("BEGIN IMMEDIATE");
  const args = ["run", "-A", "--unstable-kv", `${ROOT}mod.ts`, "status", "--state", dir("s.db")];
  const job = new Deno.Command(Deno.execPath(), { args, stdout: "null", stderr: "piped" }).spawn();
  const timer = setTimeout(() => job.kill("SIGKILL"), 60_000);
  const messages = job.stderr.pipeThrough(new TextDecoderStream()).values();
  const { value: first } = await messages.next();
  other.exec("COMMIT");
  await Array.fromAsync(messages);
  const { code } = await job.status;
  clearTimeout(timer);
  deepStrictEqual([first?.slice(0, 21), code], ["Waiting for the state", 0]);
});
