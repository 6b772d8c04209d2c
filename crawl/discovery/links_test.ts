import { deepStrictEqual, match, strictEqual } from "node:assert";
import { join } from "node:path";
import { startFakeSite } from "../../fake_site.ts";
import { State } from "../../mod.ts";
import { AGENT, crawled, links, pagePaths, pretend, ROOT, scratch, spawn } from "../../tests/helpers.ts";

const requested = (fetch) => fetch.calls.map(({ url }) => url).filter((url) => !url.endsWith("robots.txt")).sort();

Deno.test("an iframe, a Refresh header and a link after an XHTML script are followed", async () => {
  const xhtml = '<html xmlns="http://www.w3.org/1999/xhtml"><script src="a.js"/><a href="/after">After</a></html>';
  const routes = {
    "/": { body: '<iframe src="/framed"></iframe>' },
    "/framed": { body: "Wait", headers: { refresh: "0; url=/refreshed" } },
    "/refreshed": { body: xhtml, headers: { "content-type": "application/xhtml+xml" } },
    "*": 200,
  };
  await using site = startFakeSite({ routes });
  await crawled(site.url);
  deepStrictEqual(pagePaths(site), ["/", "/framed", "/refreshed", "/after"]);
});

Deno.test("a link to the www twin is followed, and a path on both twins is one page in every pass", async () => {
  let both = ["http://www.shop.test/both", "http://shop.test/both"];
  const fetch = pretend(() => links("http://www.shop.test/", "http://www.shop.test/only", "/a", ...both).body);
  await using state = await State.open(":memory:");
  for (const _pass of [1, 2]) {
    fetch.calls.length = 0;
    const { stats } = await crawled("http://shop.test/", { fetch, state });
    const expected = ["shop.test/", "shop.test/a", "www.shop.test/both", "www.shop.test/only"];
    deepStrictEqual([requested(fetch), stats.gone], [expected.map((url) => `http://${url}`), 0]);
    both = both.toReversed();
  }
  const named = await crawled("http://shop.test/", { fetch, allowHosts: ["www.shop.test"] });
  strictEqual(named.pages.length, 7);
});

Deno.test("a twin that Deno's permissions leave out is a skip", async () => {
  await using site = startFakeSite({
    routes: { "/": (request) => links(request.url.replace("localhost", "www.localhost") + "a") },
  });
  using dir = scratch();
  const url = site.url.replace("127.0.0.1", "localhost");
  const deno = ["run", "--unstable-kv", "-RW", "--allow-net=localhost", join(ROOT, "mod.ts")];
  const { code } = await spawn([...deno, url, "--user-agent", AGENT, "--interval", "0"], { cwd: dir() }).done;
  deepStrictEqual([code, pagePaths(site)], [0, ["/"]]);
  const { stdout } = await spawn([...deno, "log", "--json"], { cwd: dir() }).done;
  match(stdout, /--allow-net leaves out www.localhost/);
});

Deno.test("nofollow counts for the User-Agent that a host's own settings give", async () => {
  const routes = {
    "/": links("/meta", "/header"),
    "/meta": { body: '<meta name="shopbot" content="nofollow"><a href="/m">' },
    "/header": { ...links("/h"), headers: { "x-robots-tag": "ShopBot: nofollow" } },
    "*": 200,
  };
  await using site = startFakeSite({ routes });
  await crawled(site.url, { hostSettings: () => ({ userAgent: "ShopBot/2.0" }) });
  deepStrictEqual(pagePaths(site).sort(), ["/", "/header", "/meta"]);
  strictEqual((await crawled(site.url)).pages.length, 5);
});
