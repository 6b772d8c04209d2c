/** Real processes, killed and crowded, judged by the sites' own logs. */
import { deepStrictEqual, ok, strictEqual } from "node:assert";
import { startFakeSite } from "../fake_site.ts";
import { State } from "../mod.ts";
import {
  AGENT,
  all,
  deadUrl,
  delay,
  jsonLines,
  links,
  pagePaths,
  pathOf,
  run,
  scratch,
  seeded,
  start,
  tree,
  until,
} from "./helpers.ts";
import { startKvConnect } from "./kv_connect.ts";

const urlsIn = (...files) =>
  files.flatMap((file) => jsonLines(Deno.readTextFileSync(file))).map((row) => row.source_url).sort();
const pagesOf = (sites, pages) =>
  sites.flatMap(({ url }) => Array.from({ length: pages }, (_, i) => `${url}/${i}`)).sort();
const requests = (sites) => sites.flatMap(pagePaths).length;

Deno.test("killed at 20 random moments, a crawl has each page once, no breach, and no request off the record", async () => {
  using dir = scratch();
  await using sites = all([1, 2].map(() => startFakeSite({ routes: tree(90), latencyMs: 2 })));
  const args = [...sites.map(({ url }) => `${url}/0`), "--interval", 0.02, "--lease", 0.6, "--out", "o.jsonl"];
  const random = seeded(20);
  for (let kill = 0; kill < 20; kill++) {
    const [job, target] = [start(dir, args), requests(sites) + Math.floor(random() * 8)];
    // Without a request to wait for, the kill falls somewhere in the start.
    await (target > requests(sites) ? until(() => requests(sites) >= target) : delay(random() * 200));
    await delay(random() * 25);
    strictEqual((await job.kill()).code, 137);
  }
  strictEqual((await run(dir, args)).code, 0);
  deepStrictEqual(urlsIn(dir("o.jsonl")), pagesOf(sites, 90));
  deepStrictEqual(sites.flatMap((site) => site.audit({ intervalMs: 20 })), []);
  ok(requests(sites) <= 180 + 20 * 2, "only what was in flight is fetched again");
  const logged = Map.groupBy(jsonLines((await run(dir, ["log", "--json"])).stdout), ({ url }) => url);
  for (const [url, seen] of Map.groupBy(sites.flatMap(({ url, log }) => log.map(({ path }) => url + path)), String)) {
    ok(logged.get(url).length >= seen.length, url);
    ok(logged.get(url).filter(({ outcome }) => outcome !== "unconfirmed").length <= seen.length, url);
  }
});

async function shareAndKill(dir, { workers, hosts, flags = [], env }) {
  const routes = tree(12);
  await using sites = all(Array.from({ length: hosts }, () => startFakeSite()));
  let open = false;
  // Each page also links to the next host. No page is answered until all the workers have joined.
  for (const [i, site] of sites.entries()) {
    const across = (request) => links(sites[(i + 1) % hosts].url + pathOf(request.url)).body;
    site.routes["*"] = (request) =>
      open ? { body: routes["*"](request).body + across(request) } : { status: 503, retryAfter: 1 };
  }
  const args = [
    ...sites.map(({ url }) => `${url}/0`),
    "--interval",
    0.15,
    "--lease",
    3,
    "--max-attempts",
    100,
    ...flags,
  ];
  const outs = Array.from({ length: workers }, (_, n) => dir(`${n}.jsonl`));
  const jobs = outs.map((out) => start(dir, [...args, "--out", out], { env }));
  await until(async () =>
    jsonLines((await run(dir, ["status", "--json", ...flags], { env })).stdout)[0]?.workers === workers
  );
  open = true;
  const busiest = () => outs.findIndex((out) => Deno.readTextFileSync(out).split("\n").length > 6);
  await until(() => busiest() >= 0);
  const victim = busiest();
  await jobs[victim].kill();
  const ends = await Promise.all(jobs.map(({ done }) => done));
  deepStrictEqual(
    ends.map(({ code }) => code),
    outs.map((_, n) => n === victim ? 137 : 0),
    ends.map(({ stderr }) => stderr).join(),
  );
  deepStrictEqual(urlsIn(...outs), pagesOf(sites, 12));
  const shares = outs.map((out) => urlsIn(out).length);
  ok(shares.every((share, n) => share || n === victim), `every survivor had a share: ${shares}`);
  deepStrictEqual(sites.flatMap((site) => site.audit({ intervalMs: 150 })), []);
  const answered = sites.flatMap(({ log }) => log.filter(({ path, status }) => path !== "/robots.txt" && status < 400));
  ok(answered.length <= hosts * 12 + hosts, "only what was in flight is fetched again");
}

Deno.test("four workers share 20 hosts, one is killed, and each page is in their outputs once", async () => {
  using dir = scratch();
  await shareAndKill(dir, { workers: 4, hosts: 20 });
});

Deno.test("the same holds over KV Connect", async () => {
  using dir = scratch();
  await using server = await startKvConnect();
  await shareAndKill(dir, {
    workers: 2,
    hosts: 4,
    flags: ["--state", server.url],
    env: { DENO_KV_ACCESS_TOKEN: server.token },
  });
});

Deno.test("five processes on a budget of 100 send exactly 100 page requests, and a restart none", async () => {
  using dir = scratch();
  await using site = startFakeSite({ routes: { "*": (request) => links(`${request.url}.1`) } });
  const policy = {
    defaults: { user_agent: AGENT, max_rps: 100, max_pages_per_day: 100 },
    domains: { "127.0.0.1": {} },
  };
  Deno.writeTextFileSync(dir("p.json"), JSON.stringify(policy));
  // The budget begins anew at midnight, UTC.
  await until(() => Date.now() % 86_400_000 < 86_370_000);
  const job = (n) => run(dir, [`${site.url}/${n}`, "--policy", "p.json", "--max-wait", 5]);
  const ends = [...await Promise.all([1, 2, 3, 4, 5].map(job)), await job(1)];
  deepStrictEqual([ends.map(({ code }) => code), pagePaths(site).length], [[3, 3, 3, 3, 3, 3], 100]);
  deepStrictEqual(site.audit({ intervalMs: 10 }), []);
});

Deno.test("over KV Connect, twelve hosts and lost replies cost no page and repeat none", async () => {
  using dir = scratch();
  const random = seeded(5);
  await using server = startKvConnect({ losesReply: () => random() < 0.08 });
  await using sites = all(Array.from({ length: 12 }, () => startFakeSite({ routes: tree(3) })));
  const args = [...sites.map(({ url }) => `${url}/0`), "--state", server.url, "--interval", 0];
  const { code, stdout, stderr } = await run(dir, args, { env: { DENO_KV_ACCESS_TOKEN: server.token } });
  const urls = jsonLines(stdout).map((row) => row.source_url);
  deepStrictEqual([code, urls.length, new Set(urls).size], [0, 36, 36], stderr);
});

Deno.test("a KV Connect server that is down gets a message about a server", async () => {
  using dir = scratch();
  const { code, stderr } = await run(dir, ["status", "--state", deadUrl()], { env: { DENO_KV_ACCESS_TOKEN: "x" } });
  deepStrictEqual([code, /server is running/.test(stderr), /a file/.test(stderr)], [1, true, false]);
});

Deno.test("a commit whose reply was lost counts as applied", async () => {
  await using server = startKvConnect({ losesReply: () => true });
  Deno.env.set("DENO_KV_ACCESS_TOKEN", server.token);
  await using state = await State.open(server.url);
  const version = await state.commit({ check: [{ key: ["n"], version: null }], write: [[["n"], 1]] });
  deepStrictEqual(await state.get(["n"]), { key: ["n"], value: 1, version });
  strictEqual(await state.commit({ check: [{ key: ["n"], version: null }], write: [[["n"], 2]] }), null);
});
