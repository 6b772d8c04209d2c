/** Many names at one address, and redirects to names with a private address. No name here reaches a name server. */
import { deepStrictEqual as same, match, ok, rejects, strictEqual as is } from "node:assert";
import dns from "node:dns/promises";
import { PoliteFetcher } from "../mod.ts";
import { AGENT, spawn } from "./helpers.ts";

const open = (options) => {
  return PoliteFetcher.open({ userAgent: AGENT, state: ":memory:", intervalMs: 0, respectRobots: false, ...options });
};

/** Takes the place of the name server and of the native `fetch`, so nothing leaves the process. */
function pretendNetwork(addressesOf, answer = () => undefined) {
  const real = { lookup: dns.lookup, fetch: globalThis.fetch };
  const network = { lookups: [], requests: [] };
  dns.lookup = (name) => {
    network.lookups.push(name);
    return Promise.resolve(addressesOf(name).map((address) => ({ address, family: address.includes(":") ? 6 : 4 })));
  };
  globalThis.fetch = (url) => {
    network.requests.push({ url, time: performance.now() });
    return Promise.resolve(answer(new URL(url)) ?? new Response("page"));
  };
  network[Symbol.dispose] = () => {
    dns.lookup = real.lookup;
    globalThis.fetch = real.fetch;
  };
  return network;
}

const shops = (count) => Array.from({ length: count }, (_, i) => `http://shop${i}.test/`);

Deno.test("names at one address share a tenth of the interval, over all fetchers of the process", async () => {
  using network = pretendNetwork((name) => name < "shop3" ? ["192.0.2.1", "192.0.2.2"] : ["192.0.2.2", "192.0.2.1"]);
  const sources = new Set();
  const options = { intervalMs: 500, onEvent: (event) => void sources.add(event.gapSource) };
  await using first = await open(options);
  await using second = await open(options);
  await Promise.all(shops(6).map((url, i) => (i % 2 ? first : second).fetch(url)));
  const times = network.requests.map(({ time }) => time);
  ok(times[5] - times[1] >= 3 * 50, String(times));
  ok(sources.has("server-interval"));
  same(await first.sharedLimit("http://shop1.test/"), { name: "192.0.2.1", intervalMs: 50 });
  is(network.lookups.length, 6);
});

Deno.test("the ports of one name or of a literal address are not slowed, and only names are looked up", async () => {
  using network = pretendNetwork(() => ["192.0.2.3"]);
  await using fetcher = await open({ serverIntervalMs: 600_000, maxWaitMs: 0 });
  for (const host of ["alone.test", "192.0.2.3", "[2001:db8::1]", "localhost"]) {
    for (const port of [81, 82]) is((await fetcher.fetch(`http://${host}:${port}/`)).outcome, "fetched");
    is(await fetcher.sharedLimit(`http://${host}/`), undefined);
  }
  same(network.lookups, ["alone.test"]);
  is((await fetcher.fetch("http://second.test/")).reason, "held");
  const { gapSource, gapRule, allowed } = await fetcher.explain("http://second.test/");
  same([allowed, gapSource, gapRule], [false, "server-interval", "2 names share the address 192.0.2.3"]);
  await rejects(open({ serverIntervalMs: -1 }), /serverIntervalMs/);
});

Deno.test("one site's Retry-After leaves its neighbours alone, and a second site's 429 slows the address", async () => {
  const busy = () => new Response("", { status: 429, headers: { "retry-after": "600" } });
  using network = pretendNetwork(() => ["192.0.2.4"], ({ pathname }) => pathname === "/busy" ? busy() : undefined);
  await using fetcher = await open({ serverIntervalMs: 5 });
  await fetcher.fetch("http://a.test/busy");
  is((await fetcher.fetch("http://b.test/")).outcome, "fetched");
  is((await fetcher.sharedLimit("http://b.test/")).intervalMs, 5);
  await fetcher.fetch("http://c.test/busy");
  match((await fetcher.explain("http://b.test/")).gapRule, /several of them answered 429/);
  await fetcher.fetch("http://d.test/");
  ok(network.requests[3].time - network.requests[2].time >= 900);
});

Deno.test("a public site can't redirect a page or its robots.txt to a name with a private address", async () => {
  const addresses = {
    "inner.test": ["192.0.2.9", "10.0.0.1"],
    "six.test": ["::ffff:10.0.0.1"],
    "office.test": ["10.0.0.2"],
  };
  function answer({ hostname, pathname, searchParams }) {
    if (hostname === "sly.test" && pathname === "/robots.txt") return Response.redirect("http://inner.test/robots.txt");
    return searchParams.has("to") ? Response.redirect(`http://${searchParams.get("to")}/`) : undefined;
  }
  using network = pretendNetwork((name) => addresses[name] ?? ["192.0.2.5"], answer);
  await using fetcher = await open({ respectRobots: true });
  for (const name of ["inner.test", "six.test"]) {
    const { reason, message } = await fetcher.fetch(`http://shop.test/?to=${name}`);
    is(reason, "bad-redirect");
    match(message, /private address/);
  }
  is((await fetcher.fetch("http://sly.test/")).reason, "robots-unreachable");
  ok(network.requests.every(({ url }) => !(new URL(url).hostname in addresses)));
  for (const url of ["http://shop.test/?to=other.test", "http://office.test/?to=inner.test"]) {
    is((await fetcher.fetch(url)).outcome, "fetched");
  }
});

Deno.test("nothing is looked up behind a replaced fetch or a proxy, or without the permission", async () => {
  using network = pretendNetwork(() => ["192.0.2.6"]);
  await using fetcher = await open({ serverIntervalMs: 5, fetch: () => new Response("page") });
  await fetcher.fetch("http://shop.test/");
  same(network.lookups, []);

  const stdin = `
    import dns from "node:dns/promises";
    import { PoliteFetcher } from ${JSON.stringify(import.meta.resolve("../mod.ts"))};
    dns.lookup = async (name) => { console.log(name); return []; };
    await using fetcher = await PoliteFetcher.open({ userAgent: "Bot", state: ":memory:" });
    for (const name of ["a.test", "b.test"]) await fetcher.sharedLimit("http://" + name);`;
  async function lookups(flags, env) {
    const { stdout, stderr } = await spawn(["run", "--unstable-kv", ...flags, "-"], { stdin, env }).done;
    return stdout + stderr;
  }
  is(await lookups(["-A"], { HTTPS_PROXY: "http://127.0.0.1:1" }), "");
  is(await lookups(["--allow-net=a.test"]), "a.test\n");
});
