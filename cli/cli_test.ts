import { deepStrictEqual, match, ok, strictEqual } from "node:assert";
import { existsSync } from "node:fs";
import { startFakeSite } from "../fake_site.ts";
import {
  AGENT,
  deadUrl,
  jsonLines,
  links,
  pagePaths,
  pathOf,
  ROOT,
  run,
  scratch,
  start,
  tree,
  until,
} from "../tests/helpers.ts";
import { runWarm } from "../tests/warm.ts";

const FAST = ["--interval", 0, "--user-agent", AGENT];

function failed({ code, stderr }, expected, message) {
  strictEqual(code, expected, stderr);
  match(stderr, message);
  ok(!/^\s+at /m.test(stderr), stderr);
}

Deno.test("a crawl writes rows to standard output, its summary to standard error, and shows in status and log", async () => {
  using dir = scratch();
  await using site = startFakeSite({ routes: { "/about": { body: "<title>\u009b31m\x1b[2J\u202e</title>" } } });
  const { code, stdout, stderr } = await run(dir, [site.url, "--interval", 0, "--stats", "stats.json"]);
  const rows = jsonLines(stdout);
  const fields = [
    "source_url",
    "domain",
    "fetched_at",
    "http_status",
    "content_hash",
    "outcome",
    "changed",
    "depth",
    "title",
  ];
  deepStrictEqual([code, rows.length, Object.keys(rows[0])], [0, 19, fields]);
  ok(rows.some(({ title }) => title === "\u009b31m\x1b[2J\u202e") && /^[ -~\n]*$/.test(stdout));
  match(stderr, /Tip: .*--user-agent[^]*Pages +19 \(0 unchanged\)[^]*Skipped +1 robots-disallowed/);
  match(site.log[0].headers["user-agent"], /^Doorstep\/\d/);
  deepStrictEqual(JSON.parse(Deno.readTextFileSync(dir("stats.json"))).statuses, { 200: 19, 301: 1, 404: 1 });
  const [status, log, report] = await Promise.all(
    [["status"], ["log", "--json", "--since", "1h"], ["report", "--json"]].map((args) => run(dir, args)),
  );
  match(status.stdout, /finished[^]*127.0.0.1:\d+ +19 +0 +0 +1 /);
  deepStrictEqual([jsonLines(log.stdout).length, JSON.parse(report.stdout).hosts[0].requests], [22, 21]);
});

Deno.test("get and explain give the body, the rule and the time to come back", async () => {
  using dir = scratch();
  await using site = startFakeSite({
    routes: { "/raw": { body: "a\r\n\x1b" }, "/busy": { status: 429, retryAfter: 3600 } },
  });
  strictEqual((await runWarm(dir, ["get", `${site.url}/raw`, ...FAST])).stdout, "a\r\n\x1b");
  failed(await runWarm(dir, ["get", `${site.url}/cart`, ...FAST]), 1, /robots.txt line 2: Disallow: \/cart/);
  failed(await runWarm(dir, ["get", `${site.url}/busy`, ...FAST]), 3, /Try again at 20/);
  const { code, stdout } = await runWarm(dir, ["explain", `${site.url}/raw`, ...FAST]);
  strictEqual(code, 3);
  match(stdout, /Not now. The site answered 429 with Retry-After[^]*History[^]*fetched +200/);
  failed(await runWarm(dir, [site.url, ...FAST]), 3, /Paused.*429[^]*again at 20/);
  match((await runWarm(dir, ["status"])).stdout, /Z +The site answered 429/);
  deepStrictEqual(pagePaths(site), ["/raw", "/busy"]);
});

Deno.test("a mistake gets a message and its exit code, and no stack trace", async () => {
  using dir = scratch();
  Deno.writeTextFileSync(dir("text.db"), "my notes ".repeat(100));
  Deno.writeTextFileSync(dir("empty.js"), "");
  const url = deadUrl();
  const cases = [
    [["--intervall", 1, url], 2, /Did you mean --interval/],
    [[url, "--depth", "-1"], 2, /--depth takes a whole number/],
    [[url, "--out", "--quiet"], 2, /--out needs FILE/],
    [[url, "--out", "a.txt"], 2, /must end in .jsonl/],
    [["example.com"], 2, /Did you mean https:\/\/example.com/],
    [["stats"], 2, /Did you mean status/],
    [["log", "--since", "yesterday"], 2, /--since takes a time/],
    [["status", "--state", "typo.db"], 1, /no state at typo.db/],
    [["log", "--since", "2026-02-30"], 2, /--since takes a time/],
    [[url, "--trap", "repeats=5=6"], 2, /repeats must be a whole number/],
    [["--urls", "missing.txt"], 1, /no file missing.txt/],
    [[url, "--state", "text.db"], 1, /left alone/],
    [[url, "--spider", "empty.js"], 1, /exports no parse/],
    [[url, "--max-attempts", 1], 1, /No start URL could be fetched.*robots.txt/],
  ];
  for (const [args, code, message] of cases) failed(await runWarm(dir, args), code, message);
  ok(!existsSync(dir("typo.db")));
  const { stdout: help } = await runWarm(dir, ["--help"]);
  match(help.split("\n").slice(0, 24).join("\n"), /\n +doorstep https[^]*--field[^]*--markdown[^]*Exit codes/);
  match(help, /explain URL[^]*Choosing pages:[^]*--max-pages N[^]*Being polite:/);
  const { stderr: warnings } = await runWarm(dir, [
    url,
    "--depth",
    1,
    "--depth",
    2,
    "--allow-host",
    "a.test/b",
    "--dry-run",
  ]);
  match(warnings, /--depth is given more than once[^]*allows the whole host/);
  match((await runWarm(dir, ["--version"])).stdout, /^doorstep \d+\.\d+\.\d+\n$/);
});

Deno.test("a list of URLs is read as people keep it, and a dry run sends nothing", async () => {
  using dir = scratch();
  await using site = startFakeSite();
  const stdin =
    `\ufeffURL\r\n\r\n# shops\r\n  ${site.url}/about \t# ours\r\n"${site.url}/offers"\rftp://x\n${site.url}/a b\n${site.url}/#top`;
  const dry = await run(dir, ["--urls", "-", "--dry-run", "--interval", 60], { stdin });
  match(dry.stderr, /3 URLs would take at least 3 min/);
  deepStrictEqual([dry.stdout.trim().split("\n").length, site.log, existsSync(dir(".doorstep"))], [3, [], false]);
  const { code, stderr } = await run(dir, ["--urls", "-", "--depth", 0, ...FAST], { stdin });
  deepStrictEqual([code, stderr.match(/line \d+/g), pagePaths(site).sort()], [0, ["line 1", "line 6", "line 7"], [
    "/",
    "/about",
    "/offers",
  ]]);
});

Deno.test("a spider's exception is reported with its URL, and shows in the exit code", async () => {
  using dir = scratch();
  await using site = startFakeSite();
  const spider = `export const followLinks = true;
    export function* parse(page) {
      if (page.url.endsWith("/offers")) throw new Error("no price");
      yield { text: page.plainText, group: page.url.endsWith("/about") };
    }`;
  Deno.writeTextFileSync(dir("spider.js"), spider);
  const result = await runWarm(dir, [site.url, "--spider", "spider.js", "--redact", "--dedupe", "group", ...FAST]);
  failed(result, 1, /threw on http:.*\/offers: Error: no price \(at spider.js:3[^]*15 duplicate[^]*1 redacted emails/);
  const [, about] = jsonLines(result.stdout);
  match(`${about.text} ${about.spider_version}`, /Write to \[email\] or ring \[phone\]. spider.js@\w{12}$/);
});

Deno.test("Ctrl-C, a closed pipe and a full disk each stop cleanly, and the crawl resumes", async () => {
  using dir = scratch();
  await using site = startFakeSite({
    routes: { ...tree(40), "/5": [{ fault: "hang" }, tree(40)["*"](new Request("http://h/5"))] },
  });
  const args = [`${site.url}/0`, "--interval", "0.001"];
  const first = start(dir, [...args, "--out", "o.jsonl"]);
  await until(() => pagePaths(site).includes("/5"));
  failed(await first.kill("SIGINT"), 130, /Run the same command again/);
  const shell = async (line) => {
    const command = `"${Deno.execPath()}" run -A --unstable-kv "${ROOT}mod.ts" ${args.join(" ")}`;
    const { code, stderr } = await new Deno.Command("bash", {
      args: ["-o", "pipefail", "-c", line(command)],
      cwd: dir(),
    }).output();
    return { code, stderr: new TextDecoder().decode(stderr) };
  };
  failed(await shell((command) => `${command} | true`), 1, /Standard output was closed/);
  Deno.symlinkSync("/dev/full", dir("full.jsonl"));
  if (Deno.build.os === "linux") {
    failed(await shell((command) => `${command} --out full.jsonl`), 1, /No space.*run again/);
  }
  strictEqual((await run(dir, [...args, "--out", "o.jsonl"])).code, 0);
  const urls = jsonLines(Deno.readTextFileSync(dir("o.jsonl"))).map(({ source_url }) => source_url);
  deepStrictEqual([urls.length, new Set(urls).size], [40, 40]);
});

Deno.test("after a policy is tightened, one command lists what was collected under the old one", async () => {
  using dir = scratch();
  await using site = startFakeSite();
  const draft = JSON.parse((await runWarm(dir, ["policy", "draft", site.url, "--user-agent", AGENT])).stdout);
  const save = (rules) =>
    Deno.writeTextFileSync(
      dir("p.json"),
      JSON.stringify({ ...draft, defaults: { ...draft.defaults, max_rps: 500, ...rules } }),
    );
  const crawl = (url) => runWarm(dir, [url, "--policy", "p.json", "--use", "resale", "--depth", 0]);
  save({});
  const [row] = jsonLines((await crawl(`${site.url}/about`)).stdout);
  save({ allowed_use: ["metrics"] });
  failed(await crawl(`${site.url}/offers`), 1, /is skipped \(policy\).*allows 127.0.0.1 for metrics/);
  for (const filter of [["--except-policy", "p.json"], ["--policy-version", row.policy_version]]) {
    const { stdout } = await runWarm(dir, ["log", ...filter, "--outcome", "fetched", "--json"]);
    deepStrictEqual(jsonLines(stdout).map(({ url, use_case }) => `${pathOf(url)} ${use_case}`), [
      "/robots.txt resale",
      "/about resale",
    ]);
  }
  strictEqual(
    JSON.parse((await runWarm(dir, ["policy", "show", row.policy_version.slice(-12, -6)])).stdout).defaults.allowed_use,
    undefined,
  );
  match(
    (await runWarm(dir, ["explain", `${site.url}/about`, "--policy", "p.json"])).stdout,
    /No. The policy allows[^]*entry 127.0.0.1/,
  );
  save({ retain_raw_html_days: 0 });
  match((await runWarm(dir, ["prune", "--policy", "p.json"])).stdout, /bodies 1 /);
});

Deno.test("a failing host shows in the summary, and makes report --check fail", async () => {
  using dir = scratch();
  await using site = startFakeSite({ routes: { "/": links("/1", "/2", "/3", "/4", "/5"), "*": 403 } });
  await runWarm(dir, [site.url, "--depth", 0, ...FAST]);
  deepStrictEqual(await runWarm(dir, ["report", "--check"]), { code: 0, stdout: "", stderr: "" });
  failed(await runWarm(dir, [site.url, ...FAST]), 0, /Failing .*403/);
  failed(await runWarm(dir, ["report", "--check", "--html", "r.html"]), 1, /Compare with curl/);
  match(Deno.readTextFileSync(dir("r.html")), /<svg/);
});
