/** The fetcher's options `cookies` and `sign`. */
import { deepStrictEqual as same, ok, rejects, strictEqual as is } from "node:assert";
import { startFakeSite } from "../fake_site.ts";
import { PoliteFetcher, State } from "../mod.ts";
import { AGENT } from "./helpers.ts";

const open = (options) => PoliteFetcher.open({ userAgent: AGENT, state: ":memory:", intervalMs: 0, ...options });
const sets = (cookie) => ({ "set-cookie": cookie });

/** A store of one cookie. */
function oneCookie(identity, cookie) {
  return {
    identity,
    cookie,
    cookieHeader() {
      return this.cookie;
    },
    setCookies(_url, lines) {
      this.cookie = lines.at(-1).split(";")[0];
    },
  };
}

Deno.test("each retry and hop asks the store, each answer feeds it, and robots.txt leaves it alone", async () => {
  const routes = {
    "/robots.txt": { headers: sets("s=anonymous") },
    "/a": [{ status: 503, headers: sets("s=2") }, { redirect: "/b", headers: sets("s=3; Path=/") }],
    "/b": { headers: sets("s=4") },
  };
  await using site = startFakeSite({ routes });
  const cookies = oneCookie("me", "s=1");
  await using fetcher = await open({ cookies, maxWaitMs: 20 });
  await fetcher.fetch(`${site.url}/a`, { headers: { cookie: "own=1" } });
  same(site.log.map(({ headers }) => headers.cookie), [undefined, "own=1; s=1", "own=1; s=2", "own=1; s=3"]);
  is(cookies.cookie, "s=4");
});

Deno.test("each identity has its own copies, and a new session gets a 304 and not a fresh copy", async () => {
  const headers = { "cache-control": "max-age=600", "vary": "Cookie" };
  const routes = {
    "/": (request) => ({ body: request.headers.has("cookie") ? "private" : "public", headers }),
    "/form": { headers: { ...headers, ...sets("s=secret3") } },
  };
  await using site = startFakeSite({ routes });
  await using state = await State.open(":memory:");
  const events = [];
  async function visit(cookies, path = "/") {
    await using fetcher = await open({ state, cookies, onEvent: (event) => void events.push(event) });
    const result = await fetcher.fetch(site.url + path);
    return `${result.outcome} ${result.text()}`;
  }
  is(await visit(oneCookie("me", "s=secret1")), "fetched private");
  is(await visit(undefined), "fetched public");
  is(await visit(oneCookie("you", "s=secret1")), "fetched private");
  is(await visit(oneCookie("me", "s=secret1")), "cached private");
  is(await visit(oneCookie("me", "s=secret2")), "revalidated private");
  is(await visit(oneCookie("me", "s=secret2")), "cached private");
  is(await visit(undefined), "cached public");

  await visit(oneCookie("me"), "/form");
  const nextNight = oneCookie("me");
  await visit(nextNight, "/form");
  is(nextNight.cookie, "s=secret3");
  ok(!JSON.stringify([events, await Array.fromAsync(state.list([]))]).includes("secret"));
});

Deno.test("a fault in the store or the signer is the caller's, shows no cookie, and leaves the fetcher usable", async () => {
  await using site = startFakeSite({ routes: { "/sets": { headers: sets("a=1") } } });
  await rejects(open({ cookies: true }), /CookieStore/);
  const cookies = oneCookie("me", "s=secret\n");
  let sign = () => ({});
  await using fetcher = await open({ cookies, sign: () => sign(), concurrency: 1 });
  await rejects(fetcher.fetch(site.url), (error) => error instanceof TypeError && !error.message.includes("secret"));
  cookies.cookie = undefined;
  cookies.setCookies = () => JSON.parse("not JSON");
  await rejects(fetcher.fetch(`${site.url}/sets`), SyntaxError);
  sign = () => Promise.reject(new Error("no key"));
  await rejects(fetcher.fetch(site.url), /no key/);
  sign = () => ({});
  is((await fetcher.fetch(site.url)).outcome, "fetched");
});

Deno.test("each request is signed after its wait, and the signature is no part of the cache or the events", async () => {
  const routes = {
    "/a": [{ status: 429, retryAfter: 0 }, { status: 303, redirect: "/b" }],
    "/b": { headers: { "vary": "Signature", "cache-control": "max-age=600" } },
  };
  await using site = startFakeSite({ routes });
  const times = [];
  const events = [];
  function sign({ url, method }) {
    times.push(performance.now());
    return Promise.resolve({ Signature: `sig${times.length} ${method} ${url.pathname}` });
  }
  await using fetcher = await open({ sign, intervalMs: 50, onEvent: (event) => void events.push(event) });
  await fetcher.fetch(`${site.url}/a`, { method: "POST" });
  const signatures = site.log.map(({ headers }) => headers.signature);
  same(signatures, ["sig1 GET /robots.txt", "sig2 POST /a", "sig3 POST /a", "sig4 GET /b"]);
  ok(times[3] - times[2] >= 50);
  is((await fetcher.fetch(`${site.url}/b`)).outcome, "cached");
  ok(!/sig\d /.test(JSON.stringify(events)));
});
