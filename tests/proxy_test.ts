/** A proxy's own answers are not the site's. */
import { deepStrictEqual as same, match, strictEqual as is } from "node:assert";
import { startFakeSite } from "../fake_site.ts";
import { PoliteFetcher, State } from "../mod.ts";
import { AGENT, deadUrl, pagePaths, run, scratch, shiftedClock } from "./helpers.ts";

const ROBOTS = "User-agent: *\nDisallow: /private";

/** It passes requests on, unless `proxy.refusal` has the status and headers to answer with. */
function startProxy(refusal) {
  const proxy = { refusal };
  const server = Deno.serve({ hostname: "127.0.0.1", port: 0, onListen() {} }, ({ url }) => {
    return proxy.refusal ? new Response(null, proxy.refusal) : fetch(url, { redirect: "manual" });
  });
  const url = `http://127.0.0.1:${server.addr.port}`;
  return Object.assign(proxy, { url, [Symbol.asyncDispose]: () => server.shutdown() });
}

function get(dir, url, variables) {
  const env = { NO_PROXY: "", no_proxy: "", ...variables };
  return run(dir, ["get", url, "--interval", 0, "--max-attempts", 1], { env });
}

/** The fetcher can't see that this client has a proxy. */
function openThrough(client, state) {
  const options = { userAgent: AGENT, state, intervalMs: 0, maxAttempts: 1 };
  return PoliteFetcher.open({ ...options, fetch: (url, init) => fetch(url, { ...init, client }) });
}

Deno.test("a proxy's refusal of robots.txt allows nothing, then or once the proxy is put right", async () => {
  for (const status of [401, 403, 407]) {
    using dir = scratch();
    await using site = startFakeSite({ robots: ROBOTS });
    await using proxy = startProxy({ status });
    const refused = await get(dir, `${site.url}/private`, { HTTP_PROXY: proxy.url });
    match(refused.stderr, new RegExp(`robots.txt could not be read.*The proxy.* answered ${status}`));
    proxy.refusal = undefined;
    await get(dir, `${site.url}/private`, { HTTP_PROXY: proxy.url });
    same(pagePaths(site), []);
  }
});

Deno.test("a 403 for robots.txt from a site that NO_PROXY names still means no rules", async () => {
  using dir = scratch();
  await using site = startFakeSite({ routes: { "/robots.txt": 403 } });
  await get(dir, site.url, { HTTP_PROXY: deadUrl(), NO_PROXY: "example.org, 127.0.0.1" });
  same(pagePaths(site), ["/"]);
});

Deno.test("where a proxy may be hidden, a 403 for robots.txt counts for one job and one minute", async () => {
  using clock = shiftedClock();
  await using site = startFakeSite({ robots: ROBOTS });
  await using proxy = startProxy({ status: 403 });
  using client = Deno.createHttpClient({ proxy: { url: proxy.url } });
  await using state = await State.open(":memory:");
  await using first = await openThrough(client, state);
  is((await first.fetch(site.url)).status, 403);
  proxy.refusal = undefined;
  await using second = await openThrough(client, state);
  is((await second.fetch(`${site.url}/private`)).reason, "robots-disallowed");
  clock.shiftMs = 61_000;
  is((await first.fetch(`${site.url}/private`)).reason, "robots-disallowed");
});

Deno.test("an error that a proxy marks as its own is no page, and removes none", async () => {
  await using site = startFakeSite();
  await using proxy = startProxy();
  using client = Deno.createHttpClient({ proxy: { url: proxy.url } });
  await using fetcher = await openThrough(client, ":memory:");
  await fetcher.fetch(site.url);
  const refusals = [
    { status: 407 },
    { status: 403, headers: { "x-squid-error": "ERR_ACCESS_DENIED 0" } },
    { status: 404, headers: { "proxy-status": "gateway; error=destination_not_found" } },
    { status: 503, headers: { "x-squid-error": "ERR_DNS_FAIL 0" } },
  ];
  for (proxy.refusal of refusals) {
    const { outcome, message } = await fetcher.fetch(site.url);
    is(outcome, "stale");
    match(message, new RegExp(`^The proxy answered ${proxy.refusal.status}`));
  }
});

Deno.test("a proxy that is down, or opens no tunnel, is named in the message", async () => {
  await using site = startFakeSite();
  await using refusing = startProxy({ status: 403 });
  await using wantsPassword = startProxy({ status: 407 });
  await using failing = startProxy({ status: 502 });
  const secureUrl = site.url.replace("http:", "https:");
  const cases = [
    [site.url, { HTTP_PROXY: deadUrl() }, /The proxy could not be reached/],
    [site.url, { HTTP_PROXY: failing.url }, /The proxy, or the site behind it, answered 502/],
    [secureUrl, { HTTPS_PROXY: refusing.url }, /The proxy did not connect to the site/],
    [secureUrl, { HTTPS_PROXY: wantsPassword.url }, /The proxy wants credentials/],
  ];
  for (const [url, variables, message] of cases) {
    using dir = scratch();
    match((await get(dir, url, variables)).stderr, message);
  }
});
