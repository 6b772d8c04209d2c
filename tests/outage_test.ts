/** Workers whose KV Connect server goes away for a while. */
import { deepStrictEqual, ok } from "node:assert";
import { startFakeSite } from "../fake_site.ts";
import { all, delay, jsonLines, pagePaths, scratch, start, tree, until } from "./helpers.ts";
import { startKvConnect } from "./kv_connect.ts";

const LEASE_MS = 2000;
const OUTAGE_MS = 2 * LEASE_MS;

Deno.test("workers whose server is away for longer than their lease all finish", async () => {
  using dir = scratch();
  const awayFor = new Set();
  await using server = startKvConnect({ isAway: (token) => awayFor.has(token) });
  await using sites = all([1, 2].map(() => startFakeSite({ routes: tree(30) })));
  const tokens = [`${server.token}-early`, `${server.token}-late`];
  const flags = ["--state", server.url, "--interval", 0.1, "--lease", LEASE_MS / 1000];
  const args = [...sites.map(({ url }) => `${url}/0`), ...flags];
  const jobs = tokens.map((token) => start(dir, args, { env: { DENO_KV_ACCESS_TOKEN: token } }));
  await until(() => sites.every((site) => pagePaths(site).length >= 15));

  for (const token of tokens) awayFor.add(token);
  await delay(OUTAGE_MS);
  // Each client waits longer and longer between its tries, so they don't come back together.
  awayFor.delete(tokens[0]);
  await delay(OUTAGE_MS / 2);
  awayFor.clear();

  const ends = await Promise.all(jobs.map(({ done }) => done));
  deepStrictEqual(ends.map(({ code }) => code), [0, 0], ends.map(({ stderr }) => stderr).join());
  const urls = ends.flatMap(({ stdout }) => jsonLines(stdout)).map((row) => row.source_url);
  deepStrictEqual([urls.length, new Set(urls).size], [60, 60]);
  ok(sites.every((site) => site.audit({ intervalMs: 100 }).length === 0));
});
