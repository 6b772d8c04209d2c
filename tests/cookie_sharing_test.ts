/** Which hosts get a `Domain=` cookie, and what a run says when a cookie file's session is over. */
import { deepStrictEqual as same, doesNotMatch, match, strictEqual as is } from "node:assert";
import { CookieJar } from "../client/mod.ts";
import { startFakeSite } from "../fake_site.ts";
import { PoliteFetcher } from "../mod.ts";
import { crawled, links, QUICK_FETCHER, scratch, shiftedClock } from "./helpers.ts";
import { runWarm } from "./warm.ts";

const DAY_MS = 86_400_000;

/** One server on loopback, which is the proxy for all names. `/set` sets a cookie for the domain in its query. */
function startHosts() {
  const cookies = {};
  const server = Deno.serve({ hostname: "127.0.0.1", port: 0, onListen() {} }, (request) => {
    const { hostname, pathname, searchParams } = new URL(request.url);
    if (pathname === "/robots.txt") return new Response("");
    cookies[hostname] = request.headers.get("cookie");
    const headers = new Headers({ "content-type": "text/html" });
    if (pathname === "/set") headers.set("set-cookie", `id=1; Domain=${searchParams.get("domain")}`);
    if (searchParams.has("to")) headers.set("location", searchParams.get("to"));
    const body = `<a href="${searchParams.get("link") ?? ""}">next</a>`;
    return new Response(body, { status: searchParams.has("to") ? 302 : 200, headers });
  });
  const client = Deno.createHttpClient({ proxy: { url: `http://127.0.0.1:${server.addr.port}` } });
  return {
    cookies,
    fetch: (url, init) => fetch(url, { ...init, client }),
    async [Symbol.asyncDispose]() {
      client.close();
      await server.shutdown();
    },
  };
}

/** The cookies that `target` gets at its page /next, to which the page that sets the cookie links. */
async function cookiesAt(target, { setter, domain, starts = [`http://${target}/`], ...options }) {
  await using hosts = startHosts();
  const setterUrl = `http://${setter}/set?domain=${domain}&link=http://${target}/next`;
  await crawled([setterUrl, ...starts], { fetch: hosts.fetch, cookies: true, ...options });
  return hosts.cookies[target];
}

Deno.test("two start hosts share a Domain cookie only if one of them is the domain's own site", async () => {
  is(await cookiesAt("second.qc.ca", { setter: "first.qc.ca", domain: "qc.ca" }), null);
  is(await cookiesAt("shop.site.test", { setter: "www.site.test", domain: "site.test" }), "id=1");
  is(await cookiesAt("site.test", { setter: "login.site.test", domain: "site.test" }), "id=1");
});

Deno.test("a host that the user allows gets the start host's Domain cookie", async () => {
  const options = { setter: "shop.site.test", domain: "site.test", starts: [], allowHosts: ["api.site.test"] };
  is(await cookiesAt("api.site.test", options), "id=1");
});

Deno.test("a lone jar shares a Domain cookie with a sibling only after a redirect between them", async () => {
  await using hosts = startHosts();
  await using fetcher = await PoliteFetcher.open({ ...QUICK_FETCHER, fetch: hosts.fetch, cookies: new CookieJar() });
  await fetcher.fetch("http://login.site.test/set?domain=site.test&to=http://shop.site.test/");
  await fetcher.fetch("http://other.site.test/");
  same([hosts.cookies["shop.site.test"], hosts.cookies["other.site.test"]], ["id=1", null]);
});

Deno.test("a cookie file doesn't carry a Domain cookie to another site on the next night", async () => {
  for (const name of ["cookies.txt", "cookies.json"]) {
    using dir = scratch();
    await using hosts = startHosts();
    const options = { fetch: hosts.fetch, cookieFile: dir(name) };
    await crawled("http://first.qc.ca/set?domain=qc.ca", options);
    await crawled(["http://first.qc.ca/", "http://second.qc.ca/"], options);
    same(hosts.cookies, { "first.qc.ca": "id=1", "second.qc.ca": null });
  }
});

Deno.test("a browser's Domain cookie reaches all hosts of the crawl, also once a site has renewed it", async () => {
  using dir = scratch();
  Deno.writeTextFileSync(dir("c"), ".site.test\tTRUE\t/\tFALSE\t0\tid\t0\n");
  is(await cookiesAt("b.site.test", { setter: "a.site.test", domain: "site.test", cookieFile: dir("c") }), "id=1");
});

const cookieLine = (host, expiry, name) => `${host}\tFALSE\t/\tFALSE\t${expiry}\t${name}\tSECRET\n`;

Deno.test("an expired session is told every night, even with --quiet, and another site's is not", async () => {
  using dir = scratch();
  await using site = startFakeSite({ routes: { "/": { headers: { "set-cookie": "seen=1" } } } });
  const lines = [cookieLine("127.0.0.1", 1600000000, "session"), cookieLine("other.test", 1600000000, "tracker")];
  Deno.writeTextFileSync(dir("c"), lines.join(""));
  for (const command of [["--depth", 0], ["--depth", 0], ["get"]]) {
    const { stderr } = await runWarm(dir, [...command, site.url, "--cookie-file", "c", "--interval", 0, "--quiet"]);
    match(stderr, /Warning: .*expired.*session \(127\.0\.0\.1\)/);
    doesNotMatch(stderr, /tracker|SECRET/);
  }
});

Deno.test("a session that the site ends, or replaces with a guest's, is told", async () => {
  const cases = [[0, "session=; Max-Age=0"], [1600000000, "session=guest"]];
  for (const [expiry, setCookie] of cases) {
    using dir = scratch();
    const home = { ...links("/about"), headers: { "set-cookie": setCookie } };
    await using site = startFakeSite({ routes: { "/": home } });
    Deno.writeTextFileSync(dir("c"), cookieLine("127.0.0.1", expiry, "session"));
    const { notices } = await crawled(site.url, { cookieFile: dir("c"), depth: 1 });
    match(notices.join(), /expired.*session/);
  }
});

Deno.test("a short-lived cookie that the site gives every visitor anew is no expired session", async () => {
  using clock = shiftedClock();
  using dir = scratch();
  await using site = startFakeSite({ routes: { "/": { headers: { "set-cookie": "visit=1; Max-Age=1800" } } } });
  Deno.writeTextFileSync(dir("c"), cookieLine("127.0.0.1", 0, "session"));
  for (clock.shiftMs of [0, DAY_MS]) {
    same((await crawled(site.url, { cookieFile: dir("c"), depth: 0 })).notices, []);
  }
});
