/** Methods, bodies, a request's Cache-Control, and `asFetch`. */
import { deepStrictEqual as same, match, ok, rejects, strictEqual as is } from "node:assert";
import { startFakeSite } from "../fake_site.ts";
import { PoliteFetcher } from "../mod.ts";
import { openGate, readLog } from "../policy/mod.ts";
import { AGENT, pagePaths } from "./helpers.ts";

const open = (options) => PoliteFetcher.open({ userAgent: AGENT, state: ":memory:", intervalMs: 0, ...options });
const POST = { method: "POST", body: "a=1", maxWaitMs: 20 };
const FRESH = { headers: { "cache-control": "max-age=600" } };

/** A server that records each request with its body. `/301?to=URL` redirects, and likewise for other statuses. */
function startRecorder() {
  const seen = [];
  const server = Deno.serve({ port: 0, hostname: "127.0.0.1", onListen() {} }, async (request, { remoteAddr }) => {
    const { pathname, searchParams } = new URL(request.url);
    if (pathname === "/robots.txt") return new Response("");
    const headers = Object.fromEntries(request.headers);
    seen.push({ method: request.method, headers, body: await request.text(), port: remoteAddr.port });
    const location = searchParams.get("to");
    if (!location) return new Response("done");
    return new Response("moved", { status: Number(pathname.slice(1)), headers: { location } });
  });
  return { url: `http://127.0.0.1:${server.addr.port}`, seen, [Symbol.asyncDispose]: () => server.shutdown() };
}

Deno.test("every kind of body arrives with its type, twice over a 307, and on a connection of its own", async () => {
  await using server = startRecorder();
  await using fetcher = await open();
  const form = new FormData();
  form.set("name", "value");
  const bodies = [
    { body: "text", type: /^text\/plain/, text: /^text$/ },
    { body: new URLSearchParams({ a: "b c" }), type: /urlencoded/, text: /^a=b\+c$/ },
    { body: form, type: /^multipart.*boundary/, text: /name="name"\s+value/ },
    { body: new Blob(["streamed"]).stream(), type: /^none$/, text: /^streamed$/ },
    { body: "{}", headers: { "Content-Type": "application/json" }, type: /^application\/json$/, text: /^\{\}$/ },
  ];
  for (const { body, headers, type, text } of bodies) {
    is((await fetcher.fetch(`${server.url}/307?to=/end`, { method: "post", body, headers })).text(), "done");
    for (const request of server.seen.slice(-2)) {
      is(request.method, "POST");
      match(request.headers["content-type"] ?? "none", type);
      match(request.body, text);
    }
  }
  is(new Set(server.seen.map(({ port }) => port)).size, 10);
});

Deno.test("redirects treat the method as the Fetch standard does, and a body's headers follow the body", async () => {
  await using first = startRecorder();
  await using second = startRecorder();
  await using fetcher = await open();
  const headers = { "content-type": "application/json", "authorization": "secret" };
  const nextMethods = {
    POST: { 301: "GET", 302: "GET", 303: "GET", 307: "POST", 308: "POST" },
    PUT: { 301: "PUT", 302: "PUT", 303: "GET", 307: "PUT" },
  };
  for (const [method, byStatus] of Object.entries(nextMethods)) {
    for (const [status, next] of Object.entries(byStatus)) {
      const follow = (_target, hop) => hop.method === next;
      const result = await fetcher.fetch(`${first.url}/${status}?to=${second.url}/`, {
        method,
        body: "{}",
        headers,
        follow,
      });
      is(result.outcome, "fetched");
      const last = second.seen.at(-1);
      const expected = next === "GET" ? ["", undefined] : ["{}", "application/json"];
      same([last.method, last.body, last.headers["content-type"]], [next, ...expected]);
      is(last.headers.authorization, undefined);
    }
  }
  const head = await fetcher.fetch(`${first.url}/303?to=/`, { method: "HEAD" });
  same([first.seen.at(-1).method, head.body.length, head.headers.get("content-length")], ["HEAD", 0, "4"]);
});

Deno.test("a POST is repeated only after a 429 or if it is idempotent, and else has no time to come back", async () => {
  const routes = {
    "/503": 503,
    "/cut": { fault: "cut-off" },
    "/429": [{ status: 429, retryAfter: 0 }, 200],
    "/safe": [503, 200],
    "/head": [503, 200],
    "/then-held": { status: 303, redirect: "/later" },
    "/later": { status: 429, retryAfter: 60 },
  };
  await using site = startFakeSite({ routes });
  await using fetcher = await open();
  async function outcome(path, options) {
    const { outcome, attempts, retryAt } = await fetcher.fetch(site.url + path, { ...POST, ...options });
    return [outcome, attempts, retryAt !== undefined];
  }
  same(await outcome("/503"), ["failed", 1, false]);
  same(await outcome("/cut", { method: "DELETE" }), ["failed", 1, false]);
  same(await outcome("/429"), ["fetched", 2, false]);
  same(await outcome("/safe", { idempotent: true }), ["fetched", 2, false]);
  same(await outcome("/head", { method: "HEAD", body: null }), ["fetched", 2, false]);
  same(await outcome("/cart"), ["refused", 0, false]);
  same(await outcome("/then-held"), ["refused", 2, false]);
  same(await outcome("/unsent"), ["refused", 0, true]);

  await using other = await open();
  ok((await other.fetch(`${site.url}/later`, POST)).retryAt, "a 429 says that the site did nothing");
});

Deno.test("only a GET uses the cache, and a POST that succeeds makes the stored copy be checked", async () => {
  await using site = startFakeSite({ routes: { "/": FRESH, "/new": FRESH, "/form": { status: 303, redirect: "/" } } });
  await using fetcher = await open();
  const outcome = async (path, options) => (await fetcher.fetch(site.url + path, options)).outcome;
  for (const options of [POST, { method: "HEAD" }]) await outcome("/new", options);
  is(await outcome("/new", { cache: "only-if-cached" }), "refused");

  same([await outcome("/"), await outcome("/", { method: "HEAD" }), await outcome("/")], [
    "fetched",
    "fetched",
    "cached",
  ]);
  is(await outcome("/", { ...POST, cache: "only-if-cached" }), "refused");
  same([await outcome("/", POST), await outcome("/"), await outcome("/")], ["fetched", "revalidated", "cached"]);
  is(await outcome("/form", POST), "revalidated");
  site.routes["/"] = 500;
  same([await outcome("/", POST), await outcome("/form", POST), await outcome("/")], ["failed", "failed", "cached"]);
});

Deno.test("a wrong option, method or body is an error before any request", async () => {
  await using site = startFakeSite();
  await rejects(open({ maxPages: 1 }), { name: "TypeError", message: /no option "maxPages"/ });
  await using fetcher = await open();
  await rejects(fetcher.fetch(site.url, { json: {} }), { name: "TypeError", message: /"json"/ });
  const mistakes = [{ body: "a" }, { method: "HEAD", body: "" }, { method: "A B" }, { method: "CONNECT" }, {
    idempotent: 1,
  }];
  for (const options of mistakes) await rejects(fetcher.fetch(site.url, options), TypeError);
  const endless = { method: "POST", body: new ReadableStream(), signal: AbortSignal.timeout(10) };
  await rejects(fetcher.fetch(site.url, endless), { name: "TimeoutError" });
  same(site.log, []);
});

Deno.test("the log has a method other than GET, and never a body", async () => {
  await using site = startFakeSite();
  await using gate = await openGate({ state: ":memory:", userAgent: AGENT });
  await using fetcher = await open(gate.options);
  for (const path of ["/", "/cart"]) await fetcher.fetch(site.url + path, { method: "POST", body: "hunter2" });
  await gate.flush();
  const entries = await Array.fromAsync(readLog(gate.options.state));
  same(entries.map(({ method }) => method).sort(), ["POST", "POST", undefined]);
  ok(!JSON.stringify(entries).includes("hunter2"));
});

Deno.test("cache modes send the web's Cache-Control, and a caller's own is sent and obeyed", async () => {
  await using site = startFakeSite({ routes: { "/": FRESH } });
  await using fetcher = await open();
  await fetcher.fetch(site.url);
  async function sent(cache, own) {
    const before = site.log.length;
    const { outcome } = await fetcher.fetch(site.url, { cache, headers: own && { "Cache-Control": own } });
    return [outcome, site.log[before]?.headers["cache-control"]];
  }
  same(await sent("no-cache"), ["revalidated", "max-age=0"]);
  same(await sent("reload"), ["fetched", "no-cache"]);
  is(site.log.at(-1).headers.pragma, "no-cache");
  same(await sent("reload", "max-age=5"), ["fetched", "max-age=5"]);
  for (const own of ["no-cache", "max-age=0", "min-fresh=700"]) same(await sent("default", own), ["revalidated", own]);
  same(await sent("default", "no-store"), ["fetched", "no-store"]);
  same(await sent("default", "max-age=300"), ["cached", undefined]);
});

Deno.test("asFetch takes a Request, and has fetch's three ways with a redirect", async () => {
  await using server = startRecorder();
  await using other = startRecorder();
  await using fetcher = await open();
  const politeFetch = fetcher.asFetch();
  const url = `${server.url}/307?to=${other.url}/end`;
  const headers = { accept: "text/plain", authorization: "secret" };
  const response = await politeFetch(new Request(url, { method: "PUT", body: "x", headers }));
  ok(response instanceof Response);
  for (const copy of [response.clone(), response]) {
    same([copy.url, copy.redirected, copy.statusText, await copy.text()], [`${other.url}/end`, true, "OK", "done"]);
  }
  const [last] = other.seen;
  same([last.method, last.body, last.headers.accept, last.headers.authorization], [
    "PUT",
    "x",
    "text/plain",
    undefined,
  ]);

  const manual = await politeFetch(new URL(url), { redirect: "manual" });
  same([manual.status, manual.redirected, await manual.text()], [307, false, "moved"]);
  await rejects(politeFetch(url, { redirect: "error" }), { name: "TypeError", reason: "redirect-declined" });
  is(other.seen.length, 1);
});

Deno.test("asFetch gives the last error with its body and never a stale copy, and a refusal rejects", async () => {
  const routes = {
    "/down": [{ body: "good" }, { status: 503, body: "first" }, { status: 503, body: "last" }],
    "/challenge": { status: 403, body: "prove it", headers: { "cf-mitigated": "challenge" } },
    "/204": 204,
    "/hang": { fault: "hang" },
    "/busy": { status: 429, body: "later", retryAfter: 600 },
  };
  await using site = startFakeSite({ routes });
  await using fetcher = await open({ maxWaitMs: 20 });
  const politeFetch = fetcher.asFetch();
  async function answer(path, init) {
    const response = await politeFetch(site.url + path, init);
    return [response.status, response.body && await response.text()];
  }
  same([await answer("/down"), await answer("/down")], [[200, "good"], [503, "last"]]);
  same([await answer("/204"), await answer("/", { method: "HEAD" })], [[204, null], [200, null]]);
  same(await answer("/challenge"), [403, "prove it"]);
  const etag = (await politeFetch(`${site.url}/about`)).headers.get("etag");
  same(await answer("/about", { headers: { "If-None-Match": etag } }), [304, null]);
  is((await answer("/about"))[0], 200);
  await rejects(answer("/hang", { signal: AbortSignal.timeout(50) }), { name: "TimeoutError" });
  await rejects(answer("/cart"), { name: "TypeError", reason: "robots-disallowed" });
  same(await answer("/busy"), [429, "later"]);
  await rejects(answer("/"), ({ reason, retryAt }) => reason === "held" && retryAt instanceof Date);
  is(pagePaths(site).at(-1), "/busy");
});
