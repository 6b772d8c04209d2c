import { deepStrictEqual, match, ok, strictEqual } from "node:assert";
import { countEvent, newStats } from "../crawl/stats.ts";
import { startFakeSite } from "../fake_site.ts";
import { AGENT, jsonLines, links, pathOf, scratch } from "../tests/helpers.ts";
import { runWarm } from "../tests/warm.ts";
import { Args } from "./args.ts";
import { summaryLines } from "./crawl/summary.ts";
import { FETCH_FLAGS, fetchOptions } from "./fetch_options.ts";
import { logHeading, logLines } from "./log_table.ts";

const FAST = ["--interval", 0, "--user-agent", AGENT];

Deno.test("the log is filtered by status, from 1970 on, and by the lack of a policy; the report fits", async () => {
  using dir = scratch();
  const routes = { "/": links("/lost", "/gone", "/secret", "/a.zip"), "/lost": 404, "/gone": 410, "/secret": 401 };
  await using site = startFakeSite({ robots: "", routes });
  await runWarm(dir, [site.url, "--exclude", "*.zip", ...FAST]);
  Deno.writeTextFileSync(dir("p.json"), JSON.stringify({ defaults: { user_agent: AGENT } }));
  async function logged(...flags) {
    const { stdout } = await runWarm(dir, ["log", "--json", ...flags]);
    return jsonLines(stdout).map(({ url }) => pathOf(url)).sort();
  }
  deepStrictEqual(await logged("--status", "404, 410", "--since", "1970-01-01"), ["/gone", "/lost"]);
  deepStrictEqual(await logged("--status", "4XX"), ["/gone", "/lost", "/secret"]);
  deepStrictEqual(await logged("--except-policy", "p.json", "--status", 200), ["/", "/robots.txt"]);
  const mistyped = await runWarm(dir, ["log", "--status", "40"]);
  strictEqual(mistyped.code, 2);
  match(mistyped.stderr, /such as 4xx, not "40"/);
  match((await runWarm(dir, ["log"])).stdout, /skipped .*\/a.zip .*excluded.*linked from http:\S+\/\)$/m);

  const { stdout } = await runWarm(dir, ["report"]);
  ok(stdout.split("\n").every((line) => line.length <= 80), stdout);
  match(stdout, /Requests[^]*Saved[^]*Budget used[^]*127.0.0.1:\d+ +1 +excluded/);
});

Deno.test("an entry fits a terminal with nothing lost, and is one line in a pipe", () => {
  const entry = {
    time: "2026-01-14T09:30:00.000Z",
    outcome: "failed",
    status: 503,
    attempt: 2,
    bytes: 12_345_678,
    gap_ms: 1250,
    gap_source: "server-interval",
    method: "POST",
    url: "https://shop.example.com/catalogue/garden/tools/spades?page=12",
    reason: "http-error",
    message: "The site answered 503 \x1b ".repeat(8),
    policy_version: "policy.json@0123456789ab",
  };
  const [piped, ...more] = logLines(entry, Infinity);
  deepStrictEqual(more, []);
  match(piped, /POST https:/);
  for (const width of [70, 80, 200]) {
    const lines = logLines(entry, width);
    ok([logHeading(width), ...lines].every((line) => line.length <= width), lines.join("\n"));
    deepStrictEqual(lines.join(" ").split(/ +/), piped.split(/ +/));
  }
});

Deno.test("explain names the line that sets the gap, and says that robots.txt was cut", async () => {
  using dir = scratch();
  await using site = startFakeSite({ robots: "User-agent: *\nCrawl-delay: 2\n" + "# padding\n".repeat(110_000) });
  const { stdout } = await runWarm(dir, ["explain", site.url, ...FAST]);
  match(stdout, /^Gap .*crawl-delay \(.*line 2: Crawl-delay: 2\)/m);
  match(stdout, /^robots.txt .*cut at the size limit/m);
});

Deno.test("--server-interval is read, and the summary names it when it has set the pace", async () => {
  strictEqual((await fetchOptions(new Args(["--server-interval", "0.5"], FETCH_FLAGS))).serverIntervalMs, 500);
  const stats = newStats("shops");
  const count = (gapSource) => countEvent(stats, { type: "request", status: 200, bytes: 0, attempt: 1, gapSource });
  for (let i = 0; i < 9; i++) count("interval");
  count("server-interval");
  ok(!summaryLines(stats, []).join().includes("--server-interval"));
  for (let i = 0; i < 10; i++) count("server-interval");
  match(summaryLines(stats, []).join(), /11 of 20 requests .*--server-interval/);
});
