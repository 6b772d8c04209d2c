/** Servers that change an ETag on its way out, and servers that never answer 304. */
import { deepStrictEqual as same, match, strictEqual as is } from "node:assert";
import { PoliteFetcher } from "../mod.ts";
import { buildReport, openGate, reportHtml } from "../policy/mod.ts";
import { AGENT } from "./helpers.ts";

const open = (options) =>
  PoliteFetcher.open({ userAgent: AGENT, state: ":memory:", intervalMs: 0, respectRobots: false, ...options });

/** `sent` is the ETag that goes out, and `known` the one that the server compares. In both, `x` is the version. */
const SERVERS = [
  { sent: '"x-gzip"', known: '"x"', readsLists: true, misses: 0 },
  { sent: '"x-br"', known: '"x"', readsLists: true, misses: 0 },
  { sent: '"x"-gzip', known: '"x"', readsLists: true, misses: 0 },
  { sent: 'W/"x--zstd"', known: 'W/"x"', readsLists: true, misses: 0 },
  { sent: '"x-gzip"', known: '"x-gzip"', readsLists: true, misses: 0 },
  { sent: 'W/"x"', known: 'W/"x"', readsLists: false, misses: 0 },
  { sent: 'W/"x"', known: '"x"', readsLists: false, misses: 1 },
  { sent: '"x-gzip"', known: '"x"', readsLists: false, misses: 1 },
  { sent: '"x-gzip"', known: '"x-gzip"', readsLists: false, misses: 2 },
];

Deno.test("a rewritten ETag gets its 304, at once or after a miss, and a change is still seen", async () => {
  for (const server of SERVERS) {
    let version = "1";
    const fetch = (_url, { headers }) => {
      const asked = headers["if-none-match"] ?? "";
      const candidates = server.readsLists ? asked.split(", ") : [asked];
      const init = { headers: { etag: server.sent.replace("x", version) } };
      if (candidates.includes(server.known.replace("x", version))) return new Response(null, { ...init, status: 304 });
      return new Response(version, init);
    };
    await using fetcher = await open({ fetch });
    const visit = async () => (await fetcher.fetch("http://shop.test/")).outcome;
    for (let i = 0; i <= server.misses; i++) is(await visit(), "fetched");
    same([await visit(), await visit()], ["revalidated", "revalidated"], JSON.stringify(server));
    version = "2";
    same([await visit(), await visit()], ["fetched", "revalidated"]);
  }
});

Deno.test("the report names a host that never honours its validators, and no other", async () => {
  let version = 0;
  function fetch(url) {
    version++;
    if (url.includes("changing")) return new Response(`${version}`, { headers: { etag: `"${version}"` } });
    return new Response("same", { headers: url.includes("deaf") ? { etag: '"1"' } : {} });
  }
  await using gate = await openGate({ state: ":memory:", userAgent: AGENT });
  await using fetcher = await open({ ...gate.options, fetch });
  for (let i = 0; i < 4; i++) {
    for (const name of ["changing", "deaf", "without"]) await fetcher.fetch(`http://${name}.test/`);
  }
  await gate.flush();
  const report = await buildReport(gate.options.state);
  same(report.hosts.map((host) => [host.host, host.validatorsIgnored, host.neverHonoursValidators]), [
    ["changing.test", 0, false],
    ["deaf.test", 3, true],
    ["without.test", 0, false],
  ]);
  match(reportHtml(report), /0% \(ignores validators\)/);
});
