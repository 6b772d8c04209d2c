import { deepStrictEqual, match, ok, strictEqual, throws } from "node:assert";
import { readdirSync } from "node:fs";
import { DatabaseSync } from "node:sqlite";
import { gunzipSync } from "node:zlib";
import { findBrowser } from "../../client/browser/executable.ts";
import { auditLog, startFakeSite } from "../../fake_site.ts";
import { PoliteFetcher, State } from "../../mod.ts";
import {
  AGENT,
  crawled,
  jsonLines,
  links,
  pagePaths,
  pathOf,
  QUICK,
  scratch,
  shiftedClock,
} from "../../tests/helpers.ts";
import { runWarm } from "../../tests/warm.ts";
import { crawl, listChanges, schedule } from "../mod.ts";
import { optOutsOfPage, purposesIn } from "./opt_outs.ts";
import { parseTdmRep } from "./tdmrep.ts";

const TDMREP = "/.well-known/tdmrep.json";
const FORMS = ["content-signal", "content-usage", "x-robots-tag", "tdm-header", "meta-robots", "tdm-meta"];
const DAY_MS = 86_400_000;
const NOAI = `<meta name="robots" content="noai">`;

Deno.test("headers and meta tags refuse what they name, if they are addressed to us", () => {
  const cases = [
    { headers: { "content-signal": "search=yes,ai-train=no, ai-input=no" }, refused: ["ai-input", "ai-train"] },
    { headers: { "content-usage": "train-ai=n, search=n, search=y" }, refused: ["ai-train"] },
    { headers: { "content-usage": "ai-use=n" }, refused: ["ai-input"] },
    { headers: { "content-usage": "Train-AI=n" }, refused: [] },
    { headers: { "x-robots-tag": "NOINDEX, otherbot: noai" }, refused: ["search"] },
    { headers: { "x-robots-tag": "testbot: none" }, refused: ["search"] },
    { headers: { "x-robots-tag": "max-image-preview: none, noimageai" }, refused: [] },
    { headers: { "tdm-reservation": "1" }, refused: ["ai-train", "tdm"] },
    { headers: { "tdm-reservation": "1" }, meta: { "tdm-reservation": "0" }, refused: [] },
    { headers: { "tdm-reservation": "1" }, meta: { "tdm-reservation": "no" }, refused: ["ai-train", "tdm"] },
    { meta: { robots: "max-image-preview:none,NoAI", otherbot: "noindex" }, refused: ["ai-input", "ai-train"] },
    { meta: { testbot: "noindex nofollow", description: "noai" }, refused: ["search"] },
  ];
  for (const { headers, meta = {}, refused } of cases) {
    const optOuts = optOutsOfPage(new Headers(headers), Object.entries(meta), ["testbot"]);
    deepStrictEqual(purposesIn(optOuts), refused, JSON.stringify({ headers, meta }));
  }
});

Deno.test("in tdmrep.json the first match decides, and anything malformed reserves nothing", () => {
  const rule = (location, value) => ({ location, "tdm-reservation": value });
  const rules = [null, rule(5, 1), rule("/a", 0), rule("/a/b", 1), rule("/*.pdf$", 1), rule("/café", 1)];
  const reservations = parseTdmRep(JSON.stringify(rules));
  const reserved = ["/a/b", "/x.pdf", "/x.pdf?1", "/café/1", "/"].filter((path) =>
    reservations(new URL(path, "http://h"))
  );
  deepStrictEqual(reserved, ["/x.pdf", "/café/1"]);
  for (const text of ["<html>", "null", "{}", ""]) strictEqual(parseTdmRep(text)(new URL("http://h/")), undefined);
});

/** A site with a page for each form of opt-out. Each of those links to a page that has none. */
function startSiteOfAllForms() {
  const routes = {
    "/": links(...FORMS.map((form) => `/${form}`), "/in-robots", "/in-tdmrep", "/moved", "/missing"),
    "/moved": { redirect: "/in-robots/2" },
    "/missing": { status: 404, body: `<meta name="robots" content="noai, noindex">` },
    "*": 200,
  };
  for (const form of FORMS) routes[`/${form}`] = { body: `<p>PRIVATE</p><a href="/behind-${form}">`, optOut: form };
  const robots = "User-agent: *\nContent-Signal: /in-robots ai-train=no\n";
  return startFakeSite({ routes, robots, tdmrep: [{ location: "/in-tdmrep", "tdm-reservation": 1 }] });
}
const ALLOWED = ["/", ...FORMS.map((form) => `/behind-${form}`), "/missing"].sort();

Deno.test("without a purpose, rows and items name the opt-outs, and tdmrep.json is not asked for", async () => {
  await using site = startSiteOfAllForms();
  await using state = await State.open(":memory:");
  const expected = {
    "/content-signal": ["ai-train"],
    "/content-usage": ["ai-train"],
    "/x-robots-tag": ["ai-input", "ai-train"],
    "/meta-robots": ["ai-input", "ai-train"],
    "/tdm-header": ["ai-train", "tdm"],
    "/tdm-meta": ["ai-train", "tdm"],
    "/in-robots": ["ai-train"],
    "/in-robots/2": ["ai-train"],
  };
  const spider = { followLinks: true, parse: () => [{}] };
  for (const options of [{}, { spider }, { cache: "only-if-cached" }, { purpose: "search" }]) {
    const { items } = await crawled(site.url, { state, ...options });
    const found = items.filter((item) => "opt_out" in item).map((item) => [pathOf(item.source_url), item.opt_out]);
    deepStrictEqual(Object.fromEntries(found), expected);
  }
  ok(!pagePaths(site).includes(TDMREP));
  const breaches = site.audit({ purpose: "ai-train" }).filter(({ kind }) => kind === "opted-out");
  const paths = new Set(breaches.map(({ entry }) => entry.path));
  deepStrictEqual([...paths].sort(), ["/in-robots", "/in-robots/2", "/in-tdmrep"]);
});

Deno.test("the auditor goes by the longest path in robots.txt, and by the purpose", () => {
  const robots = "User-agent: *\nContent-Usage: train-ai=n\nContent-Usage: /open train-ai=y\nContent-Signal: search=no";
  const count = (path, purpose) => auditLog([{ time: 0, path, status: 200 }], { robots, purpose }).length;
  deepStrictEqual([count("/", "ai-train"), count("/open", "ai-train"), count("/open", "search")], [1, 0, 1]);
  deepStrictEqual([count("/", "tdm"), count("/", undefined)], [0, 0]);
});

Deno.test("under a purpose such pages reach no output and no cache, but their links are followed", async () => {
  using dir = scratch();
  await using site = startSiteOfAllForms();
  await using state = await State.open(":memory:");
  const options = { state, purpose: "ai-train", text: true, out: [dir("a.warc.gz")], save: dir("saved") };
  const { paths, skips, stats } = await crawled(site.url, options);
  deepStrictEqual([paths.sort(), stats.skips, stats.changes.added], [ALLOWED, { "opt-out": 9 }, 7]);
  strictEqual(skips.find(({ url }) => url.endsWith("/meta-robots")).rule, "meta robots: noai");
  deepStrictEqual(site.audit({ purpose: "ai-train" }), []);
  strictEqual(pagePaths(site).filter((path) => path === TDMREP).length, 1);
  ok(!gunzipSync(Deno.readFileSync(dir("a.warc.gz"))).includes("PRIVATE"));
  strictEqual(readdirSync(dir("saved"), { recursive: true }).filter((name) => name.endsWith(".html")).length, 7);
  await using fetcher = await PoliteFetcher.open({ userAgent: QUICK.userAgent, intervalMs: 0, state });
  for (const form of FORMS) {
    strictEqual((await fetcher.fetch(`${site.url}/${form}`, { cache: "only-if-cached" })).reason, "not-cached");
  }

  const spider = { parse: (page) => [{ text: page.plainText }, ...page.getAll("a::url")], onFailure: () => [{}] };
  const { items } = await crawled(site.url, { purpose: "ai-train", spider });
  deepStrictEqual(items.map((item) => pathOf(item.source_url)).sort(), ALLOWED);
  throws(() => crawl(site.url, { ...QUICK, purpose: "training" }), /purpose is one of/);
});

Deno.test("a copy that another job has stored is not served under a purpose, and stays for that job", async () => {
  await using site = startSiteOfAllForms();
  await using state = await State.open(":memory:");
  const everything = (await crawled(site.url, { state })).paths.sort();
  for (const cache of ["default", "force-cache", "only-if-cached"]) {
    deepStrictEqual((await crawled(site.url, { state, cache, purpose: "ai-train" })).paths.sort(), ALLOWED);
  }
  deepStrictEqual((await crawled(site.url, { state, cache: "only-if-cached" })).paths.sort(), everything);
  const [planned] = await schedule(`${site.url}/in-tdmrep`, { ...QUICK, state, purpose: "tdm" });
  strictEqual(planned.reason, "opt-out");

  // The copy from before the page opted out must not come back.
  for (const reply of [{ body: NOAI }, { ...site.routes["/"], optOut: "x-robots-tag" }]) {
    await using state = await State.open(":memory:");
    site.routes["/page"] = site.routes["/"];
    const options = { state, depth: 0, purpose: "ai-input" };
    strictEqual((await crawled(`${site.url}/page`, options)).paths.length, 1);
    site.routes["/page"] = reply;
    for (const cache of ["default", "only-if-cached"]) {
      deepStrictEqual((await crawled(`${site.url}/page`, { ...options, cache })).paths, []);
    }
  }
});

Deno.test("while tdmrep.json fails, no page is fetched", async () => {
  await using site = startFakeSite({ routes: { [TDMREP]: 503 } });
  await using state = await State.open(":memory:");
  const options = { state, purpose: "tdm", maxAttempts: 1, giveUpMs: 60_000, depth: 0 };
  const { stats } = await crawled(site.url, options);
  deepStrictEqual([stats.state, pagePaths(site)], ["unreachable", [TDMREP]]);
  match(stats.why, /tdmrep\.json could not be read/);
  site.routes[TDMREP] = 404;
  deepStrictEqual((await crawled(site.url, options)).paths, ["/"]);
});

/** A shop of 20 products behind /list, which is crawled night after night into an SQLite file. */
function nightlyShop() {
  const dir = scratch();
  const clock = shiftedClock();
  const products = Array.from({ length: 20 }, (_, i) => `/p/${i + 10}`);
  const shop = { robots: "", tag: "" };
  const site = startFakeSite({
    routes: {
      "/robots.txt": () => ({ body: `User-agent: *\n${shop.robots}` }),
      "/": links("/list", "/other"),
      "/list": links(...products),
      "/other": { body: "<h1>other</h1>" },
      "*": ({ url }) => ({ body: `${shop.tag}<h1>${"abcdefghijklmnopqrst"[url.slice(-2) - 10]}</h1>` }),
    },
  });
  return Object.assign(shop, {
    site,
    async night() {
      clock.shiftMs += 2 * DAY_MS;
      await using state = await State.open(dir("state.db"));
      const job = { state, name: "n", fields: { name: "h1" }, key: "name", changedOnly: true, out: dir("o.sqlite") };
      const { stats, items } = await crawled(site.url, { ...job, purpose: "ai-train" });
      const changes = await Array.fromAsync(listChanges(state, "n"));
      using db = new DatabaseSync(dir("o.sqlite"));
      const { live, gone } = db.prepare("SELECT total(gone = 0) live, total(gone) gone FROM items WHERE name NOT NULL")
        .get();
      const reportedGone = items.filter((item) => item.gone).length + changes.filter((c) => c.change === "gone").length;
      const given = items.filter((item) => item.name && !item.gone).length;
      return { doubts: stats.doubts.length, given, reportedGone, live, gone };
    },
    async [Symbol.asyncDispose]() {
      clock[Symbol.dispose]();
      await site.close();
      dir[Symbol.dispose]();
    },
  });
}
const QUIET = { doubts: 0, given: 0, reportedGone: 0, gone: 0 };

Deno.test("pages that begin to opt out are not gone, cause no doubt, leave SQLite, and can come back", async () => {
  await using shop = nightlyShop();
  deepStrictEqual(await shop.night(), { ...QUIET, given: 21, live: 21 });
  shop.tag = NOAI;
  deepStrictEqual(await shop.night(), { ...QUIET, live: 1 });
  deepStrictEqual(await shop.night(), { ...QUIET, live: 1 });
  shop.tag = "";
  deepStrictEqual(await shop.night(), { ...QUIET, given: 20, live: 21 });

  // They hide nothing, so a page that is really gone in the same night is reported.
  shop.tag = NOAI;
  Object.assign(shop.site.routes, { "/": links("/list"), "/other": 404 });
  deepStrictEqual(await shop.night(), { ...QUIET, reportedGone: 2, gone: 1, live: 0 });
});

Deno.test("what lies behind a page that robots.txt opts out is not gone, and causes no doubt", async () => {
  await using shop = nightlyShop();
  await shop.night();
  shop.robots = "Content-Usage: /list train-ai=n";
  deepStrictEqual(await shop.night(), { ...QUIET, live: 21 });
  deepStrictEqual(await shop.night(), { ...QUIET, live: 21 });
  shop.robots = "Content-Signal: ai-train=no";
  deepStrictEqual(await shop.night(), { ...QUIET, live: 0 });
  shop.robots = "";
  deepStrictEqual(await shop.night(), { ...QUIET, given: 21, live: 21 });
});

Deno.test("a notice that opts out takes no row from the table, and puts the pass in doubt", async () => {
  await using shop = nightlyShop();
  await shop.night();
  shop.site.routes["*"] = { body: `${NOAI}Back soon` };
  deepStrictEqual(await shop.night(), { ...QUIET, doubts: 1, live: 21 });
});

Deno.test("a login works although its pages opt out, and such a page still shows that we are logged out", async () => {
  const form = { body: `<meta name="robots" content="noindex"><form id="login"></form>` };
  await using site = startFakeSite({ routes: { "/login": form, "/": [form, { body: "<h1>Orders</h1>" }] } });
  const spider = {
    login: (session) => session.fetch(`${site.url}/login`),
    loggedOut: (page) => page.querySelector("#login") !== null,
    parse: (page) => [{ title: page.get("h1") }],
  };
  const { items } = await crawled(site.url, { spider, purpose: "search" });
  deepStrictEqual(items.map(({ title }) => title), ["Orders"]);
});

Deno.test("a rendered page's links are followed if it opts out, and a tag from its script counts", {
  ignore: findBrowser() === undefined,
}, async () => {
  using dir = scratch();
  const writing = (html) => `<body><script>document.body.innerHTML = '${html}'</script>`;
  await using site = startFakeSite({
    robots: "User-agent: *\nContent-Signal: search=no",
    routes: {
      "/": { body: writing(`<a href="/late">PRIVATE</a>`), optOut: "meta-robots" },
      "/late": { body: writing(`${NOAI}<a href="/open">PRIVATE</a>`) },
      "/open": { body: `<body><script src="/app.js"></script>` },
      "/app.js": {
        body: `document.title = "Drawn"`,
        optOut: "x-robots-tag",
        headers: { "content-type": "text/javascript" },
      },
    },
  });
  const { items, why } = await crawled(site.url, { render: true, purpose: "ai-train", out: dir("a.warc.gz") });
  deepStrictEqual(items.map(({ title, opt_out }) => ({ title, opt_out })), [{ title: "Drawn", opt_out: ["search"] }]);
  deepStrictEqual(why, { "/": "opt-out", "/late": "opt-out" });
  ok(!gunzipSync(Deno.readFileSync(dir("a.warc.gz"))).includes("PRIVATE"));
});

Deno.test("a sitemap that is marked noindex is still read", async () => {
  await using site = startFakeSite({ routes: { "/sitemap.xml": { headers: { "x-robots-tag": "noindex" } } } });
  const { paths } = await crawled(`${site.url}/about`, { purpose: "search", sitemaps: true, depth: 0 });
  strictEqual(paths.length, 13);
});

Deno.test("the commands obey a purpose, from the flag or a policy, and show the opt-outs", async () => {
  using dir = scratch();
  await using site = startSiteOfAllForms();
  const doorstep = (...args) => runWarm(dir, [...args, "--interval", 0]);
  const draft = await runWarm(dir, [
    "policy",
    "draft",
    `${site.url}/in-tdmrep`,
    "--purpose",
    "tdm",
    "--user-agent",
    AGENT,
  ]);
  const { defaults, domains } = JSON.parse(draft.stdout);
  strictEqual(defaults.purpose, "tdm");
  match(domains["127.0.0.1"].notes, /Opts out of: ai-train, tdm \(tdmrep\.json: /);

  site.routes["/named"] = { body: `<meta name="shopbot" content="noai">` };
  const domain = { user_agent: "ShopBot/1.0", purpose: "ai-train" };
  const policy = { defaults: { user_agent: AGENT }, domains: { "127.0.0.1": domain } };
  Deno.writeTextFileSync(dir("policy.json"), JSON.stringify(policy));
  const { code, stdout } = await doorstep(site.url, `${site.url}/named`, "--policy", "policy.json");
  deepStrictEqual([code, jsonLines(stdout).map((row) => pathOf(row.source_url)).sort()], [0, ALLOWED]);
  const logged = jsonLines((await runWarm(dir, ["log", "--json"])).stdout).filter(({ reason }) => reason === "opt-out");
  deepStrictEqual([logged.length, logged.every(({ rule }) => rule)], [10, true]);
  match((await runWarm(dir, ["report"])).stdout, / 10 +opt-out\n[^]* 7 +ai-train /);

  const url = `${site.url}/meta-robots`;
  match((await doorstep("get", url)).stdout, /PRIVATE/);
  for (const command of ["get", "try"]) {
    const { code, stdout, stderr } = await doorstep(command, url, "--purpose", "ai-input");
    deepStrictEqual([code, stdout], [1, ""]);
    match(stderr, /It opts out of ai-input \(meta robots: noai\)/);
  }
  match((await doorstep("explain", url)).stdout, /Opts out of +ai-input, ai-train \(meta robots: noai\)/);
  const explained = await doorstep("explain", `${site.url}/in-robots`, "--purpose", "ai-train");
  match(explained.stdout, /No\. It opts out of ai-train\nRule +robots\.txt line 2/);
  strictEqual((await doorstep("get", url, "--purpose", "training")).code, 2);
});
