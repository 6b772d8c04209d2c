/** Whole jobs, as a user of Scrapy would bring them. */
import { deepStrictEqual as same, match, ok, rejects, strictEqual as is, throws } from "node:assert";
import { DatabaseSync } from "node:sqlite";
import { startFakeSite } from "../../fake_site.ts";
import { State } from "../../mod.ts";
import {
  crawled,
  jsonLines,
  links,
  pagePaths,
  pathOf,
  QUICK,
  ROOT,
  run,
  scratch,
  start,
  until,
} from "../../tests/helpers.ts";
import { crawl, pageFrom } from "../mod.ts";

const read = Deno.readTextFileSync;
const example = (name, url) => read(`${ROOT}docs/examples/${name}`).replaceAll("https://shop.example.com", url);

/** A server that can read a request's body. `answer` gets the URL, the request and the body's text. */
function serve(answer) {
  const log = [];
  const server = Deno.serve({ hostname: "127.0.0.1", port: 0, onListen() {} }, async (request) => {
    const url = new URL(request.url);
    if (url.pathname === "/robots.txt") return new Response("User-agent: *\nDisallow: /closed");
    log.push(`${request.method} ${url.pathname}`);
    return answer(url, request, await request.text());
  });
  return { url: `http://127.0.0.1:${server.addr.port}`, log, [Symbol.asyncDispose]: () => server.shutdown() };
}
const html = (body, headers) => new Response(body, { headers: { "content-type": "text/html", ...headers } });
const redirect = (location, headers) => new Response(null, { status: 303, headers: { location, ...headers } });

Deno.test("list to detail with carried data, killed and resumed, into two outputs", async () => {
  using dir = scratch();
  const card = (n) => `<article><h3><a href="/p/${n}">P</a></h3><b class="badge">badge ${n}</b></article>`;
  const detail = ({ url }) => ({ body: `<p class="sku">${url.split("/").at(-1)}<p class="price">1` });
  const routes = {
    "/": { body: `${[1, 2, 3].map(card).join("")}<li class="next"><a href="/2">` },
    "/2": { body: [4, 5, 6].map(card).join("") },
    "/p/5": [{ fault: "hang" }, detail({ url: "/5" })],
    "*": detail,
  };
  await using site = startFakeSite({ routes });
  Deno.writeTextFileSync(dir("shop.js"), example("list_to_detail.js", site.url));
  const args = [
    "crawl",
    "--spider",
    "shop.js",
    "--interval",
    0.01,
    "--lease",
    0.3,
    "--out",
    "o.jsonl",
    "--out",
    "o.sqlite",
  ];
  const job = start(dir, args);
  await until(() => pagePaths(site).includes("/p/5"));
  await job.kill();
  is((await run(dir, args)).code, 0);
  const expected = [1, 2, 3, 4, 5, 6].map((n) => [`${n}`, `badge ${n}`]);
  same(jsonLines(read(dir("o.jsonl"))).map(({ sku, badge }) => [sku, badge]).sort(), expected);
  using db = new DatabaseSync(dir("o.sqlite"));
  same(db.prepare("SELECT sku, badge FROM items ORDER BY sku").all().map(Object.values), expected);
  ok(read(`${ROOT}docs/examples/list_to_detail.js`).trim().split("\n").filter(Boolean).length <= 10);
});

Deno.test("new data changes a page's items even on a 304; the callback is part of the key, and the data isn't", async () => {
  await using site = startFakeSite({ routes: { "*": 200 } });
  await using state = await State.open(":memory:");
  let badge = "new";
  const spider = {
    parse: (page) => [
      page.follow("/p", { callback: "detail", data: { badge } }),
      page.follow("/p", { callback: "detail", data: { badge: "second" } }),
      page.follow("/p", { callback: "other" }),
    ],
    detail: (page) => [page.data],
    other: () => [{ badge: "other" }],
  };
  const night = () => crawled(site.url, { state, spider, changedOnly: true, intervalMs: 1 });
  const first = await night();
  same([first.items.map((item) => item.badge), Object.values(first.stats.counters)], [["new", "other"], [1]]);
  same((await night()).items, []);
  badge = "sale";
  same([(await night()).items.map((item) => item.badge), site.log.at(-2).status], [["sale"], 304]);
});

Deno.test("a mistake in a request or in a spider's options is an error that names it", async () => {
  const page = pageFrom("<p>");
  throws(() => page.follow(page.get("a::url")), /follow\(undefined\)/);
  throws(() => page.follow("/a", { meta: {} }), /"meta" is not an option/);
  throws(() => page.follow("/a", { data: { text: "x".repeat(16_000) } }), /data may have 16000 bytes/);
  throws(() => page.follow("/a", { method: "GET", json: {} }), /can't have a body/);
  const parse = (page) => [page.follow("/a", { callback: "detial" })];
  throws(() => crawl("http://h/", { ...QUICK, spider: { parse, options: { interval: 1 } } }), /"interval".*intervalMs/);
  await using site = startFakeSite();
  const errors = [];
  await crawled(site.url, { spider: { parse }, onSpiderError: ({ message }) => errors.push(message) });
  match(errors[0], /callback "detial"/);
  await rejects(crawled([{ url: site.url, callback: "nope" }], { spider: { parse } }), /callback "nope"/);
});

Deno.test("onFailure hears of a 404, of no answer and of a refusal, and a spider's fetch is middleware", async () => {
  using dir = scratch();
  await using site = startFakeSite({ routes: { "/500": 500 } });
  Deno.writeTextFileSync(
    dir("s.js"),
    `
    export const start = "${site.url}/";
    export const options = {
      userAgent: "SpiderBot/1", intervalMs: 0, maxAttempts: 1, giveUpMs: 0, out: "o.jsonl", maxPages: 1,
      fetch: (url, init) => fetch(url, { ...init, headers: { ...init.headers, "x-added": "1" } }),
    };
    export const parse = () => ["/missing", "/500", "/cart"];
    export const onFailure = (page) => [{ failed: page.row.reason ?? page.status }];`,
  );
  is((await run(dir, ["--spider", "s.js", "--max-pages", 9])).code, 0);
  same(jsonLines(read(dir("o.jsonl"))).map(({ failed }) => failed).sort(), [404, "http-error", "robots-disallowed"]);
  ok(site.log.every(({ headers }) => headers["x-added"] && headers["user-agent"] === "SpiderBot/1"));
});

Deno.test("a JSON API that is paged by POST", async () => {
  using dir = scratch();
  await using api = serve((_url, request, body) => {
    const { page } = JSON.parse(body);
    is(request.headers.get("content-type"), "application/json");
    return Response.json({
      products: [{ sku: `${page}a` }, { sku: `${page}b` }],
      nextPage: page < 3 ? page + 1 : null,
    });
  });
  Deno.writeTextFileSync(dir("api.js"), example("paged_api.js", api.url));
  const { code, stdout } = await run(dir, ["--spider", "api.js", "--interval", 0]);
  same([code, jsonLines(stdout).map(({ sku }) => sku)], [0, ["1a", "1b", "2a", "2b", "3a", "3b"]]);
  same(api.log, Array(3).fill("POST /api/search"));
});

/** A members' site whose sessions, each with its own CSRF token, last for four pages. */
function membersSite({ showsFormInPlace }) {
  const sessions = new Map();
  let token;
  const form = () => {
    token = crypto.randomUUID();
    return html(`<form id="login" method="post" action="/login"><input type="hidden" name="csrf" value="${token}">
      <input name="user"><input name="password" type="password"></form>`);
  };
  return serve((url, request, body) => {
    if (url.pathname === "/login" && request.method === "GET") return form();
    if (url.pathname === "/login") {
      const fields = new URLSearchParams(body);
      if (fields.get("csrf") !== token || fields.get("password") !== "hunter2-secret") return form();
      const id = `session-secret-${sessions.size}`;
      sessions.set(id, 4);
      return redirect("/welcome", { "set-cookie": `sid=${id}` });
    }
    const id = request.headers.get("cookie")?.slice("sid=".length);
    if (url.pathname === "/welcome") return html("Welcome");
    if (!sessions.get(id)) return showsFormInPlace ? form() : redirect(`/login?next=${url.pathname}`);
    sessions.set(id, sessions.get(id) - 1);
    if (request.headers.has("if-none-match")) return new Response(null, { status: 304 });
    const menu = `<a href="/logout">Bye</a><a href="/x?a=9">Sign out</a><a href="/login">Log in</a>`;
    const orders = Array.from({ length: 9 }, (_, i) => `<a href="/orders/${i}">`).join("");
    return html(`${menu}${orders}<h1>${url.pathname}</h1>`, { etag: '"1"', "cache-control": "max-age=600" });
  });
}

Deno.test("a login with a CSRF token that expires mid-crawl, and leaves no secret behind", async () => {
  for (const showsFormInPlace of [false, true]) {
    using dir = scratch();
    await using site = membersSite({ showsFormInPlace });
    Deno.writeTextFileSync(dir("s.js"), example("login.js", site.url));
    const args = ["--spider", "s.js", "--interval", 0, "--state", "s.db", "--stats", "stats.json"];
    const night = (password) => run(dir, args, { env: { SHOP_PASSWORD: password } });
    const { code, stdout, stderr } = await night("hunter2-secret");
    same(
      [code, jsonLines(stdout).length, site.log.filter((line) => line === "POST /login").length],
      [0, 10, 3],
      stderr,
    );
    ok(!site.log.some((line) => /logout|\/x/.test(line)));
    is((await night("hunter2-secret")).code, 0);
    ok(JSON.parse(read(dir("stats.json"))).cache.revalidated >= 8);
    is((await run(dir, ["get", `${site.url}/orders/1`, "--state", "s.db", "--cache", "only-if-cached"])).code, 1);

    const failed = await night("wrong");
    same([failed.code, failed.stdout], [1, ""]);
    match(failed.stderr, /The login failed.*logged out/);
    const log = await run(dir, ["log", "--json", "--state", "s.db"]);
    ok(!/secret/.test(stderr + log.stdout + read(dir("s.db"))));
  }
});

Deno.test("a login that robots.txt forbids stops the crawl with the cause, before its pass begins", async () => {
  await using site = serve(() => html("page"));
  const spider = { parse() {}, login: (session) => session.fetch(`${site.url}/closed/login`) };
  const run = crawl(site.url, { ...QUICK, spider });
  await rejects(run.run(), /The login failed.*robots.txt forbids it/);
  same([site.log, run.stats.pass], [[], 0]);
});

Deno.test("a wrong password fails the login, even where the site answers 200 and the spider has no loggedOut", async () => {
  const form = `<form method=post action=/login><input name=user><input type=password name=pass></form>`;
  await using site = startFakeSite({ routes: { "*": { body: `<h1>Please sign in</h1>${form}` } } });
  const spider = {
    login: async (session) => session.submit(await session.fetch(`${site.url}/login`), "form", { pass: "wrong" }),
    parse: (page) => [{ heading: page.get("h1") }],
  };
  await rejects(crawled(`${site.url}/orders`, { spider }), /login failed.*login form again/);
});

Deno.test("cookies are off unless asked for, and a cookie file outlives the run", async () => {
  using dir = scratch();
  await using site = startFakeSite({ routes: { "/": { ...links("/a"), headers: { "set-cookie": "n=1" } }, "*": 200 } });
  const lastCookie = async (url, options) => {
    await crawled(url, options);
    return site.log.at(-1).headers.cookie;
  };
  same([await lastCookie(site.url), await lastCookie(site.url, { cookies: true })], [undefined, "n=1"]);
  await lastCookie(site.url, { cookieFile: dir("jar.txt") });
  is(await lastCookie(`${site.url}/a`, { cookieFile: dir("jar.txt") }), "n=1");
});

Deno.test("noParent, types, braces, ignoreNofollow, linked_from and requested_url", async () => {
  const video = { body: "x".repeat(100_000), headers: { "content-type": "video/mp4" } };
  const home = links("a", "sub/b", "../c", "/docs-old/d", "film", "x.pdf", "x.zip", "old", "broken");
  const routes = {
    "/docs/": { ...home, headers: { "x-robots-tag": "nofollow" } },
    "/docs/film": video,
    "/docs/broken": 404,
  };
  await using site = startFakeSite({ routes: { ...routes, "/docs/old": { redirect: "new" }, "*": 200 } });
  const options = { noParent: true, types: ["html"], exclude: ["*.{pdf,zip}"], ignoreNofollow: true, intervalMs: 1 };
  const { items, why, stats } = await crawled(`${site.url}/docs/`, options);
  const rows = items.map((row) =>
    [row.source_url, row.linked_from, row.requested_url].map((url) => url && pathOf(url))
  );
  same(rows, [
    ["/docs/", undefined, undefined],
    ["/docs/a", "/docs/", undefined],
    ["/docs/sub/b", "/docs/", undefined],
    ["/docs/new", "/docs/", "/docs/old"],
    ["/docs/broken", "/docs/", undefined],
  ]);
  same([why["/c"], why["/docs/x.zip"], why["/docs/film"], stats.bytes < 10_000], [
    "excluded",
    "excluded",
    "unwanted-type",
    true,
  ]);
  throws(() => crawl(site.url, { ...QUICK, exclude: ["*.pdf,*.zip"] }), /write '\*\.\{pdf,zip\}'/);
});
