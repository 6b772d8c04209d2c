import { deepStrictEqual, match, ok, strictEqual } from "node:assert";
import { startFakeSite } from "../../fake_site.ts";
import { PoliteFetcher, State } from "../../mod.ts";
import { crawled, links, pagePaths, QUICK, run, scratch } from "../../tests/helpers.ts";
import { purposesIn } from "./opt_outs.ts";
import { parseRsl } from "./rsl.ts";

const RSL_TYPE = "application/rsl+xml";
const permits = (words) => `<permits type="usage">${words}</permits>`;
const prohibits = (words) => `<prohibits type="usage">${words}</prohibits>`;
const content = (url, ...licences) =>
  `<content url="${url}">${licences.map((terms) => `<license>${terms}</license>`).join("")}</content>`;
const rsl = (...contents) => `<rsl xmlns="https://rslstandard.org/rsl">${contents.join("")}</rsl>`;
const noTraining = (url) => ({ body: rsl(content(url, prohibits("ai-train"))), headers: { "content-type": RSL_TYPE } });
const refused = (text, path = "/a") => purposesIn(parseRsl(text, "RSL")(new URL(path, "https://www.site.test")));

Deno.test("an RSL licence refuses what it prohibits, and what no free licence permits", () => {
  const paid = '<payment type="subscription"><custom>https://site.test/buy</custom></payment>';
  const cases = [
    [[prohibits("ai-train")], ["ai-train"]],
    [[prohibits("train-ai,\n search")], ["search", "ai-train"]],
    [[prohibits("ai-all")], ["ai-input", "ai-train"]],
    [[permits("all") + prohibits("<![CDATA[ai-input]]>")], ["ai-input"]],
    [[prohibits("all")], ["search", "ai-input", "ai-train", "tdm"]],
    [[permits("search ai-input")], ["ai-train", "tdm"]],
    [[permits("search"), permits("ai-all") + paid], ["ai-input", "ai-train", "tdm"]],
    [[permits("all") + paid, permits("all") + '<payment type="attribution"/>'], []],
    [[prohibits("ai-train"), '<payment type="free"/>'], ["ai-train"]],
    [[`<!-- ${prohibits("all")} --><prohibits type="user">all</prohibits>`], []],
  ];
  for (const [licences, purposes] of cases) {
    deepStrictEqual(refused(rsl(content("/", ...licences))), purposes, licences.join(" | "));
  }
  const needsServer = `<content url="/" server="https://licences.test"><license>${permits("all")}</license></content>`;
  strictEqual(refused(rsl(needsServer)).length, 4);
});

Deno.test("in an RSL licence the longest url decides, and anything else refuses nothing", () => {
  const text = rsl(
    '<content url="/empty"/>',
    content("/", prohibits("ai-train")),
    content("https://site.test/free/*.html$", permits("all")),
    content("https://other.test/a", permits("all")),
    content("/list?a=1&amp;b", permits("all")),
  );
  const paths = ["/a", "/free/a.html", "/free/a.pdf", "/list?a=1&b=2", "/empty"];
  deepStrictEqual(paths.filter((path) => refused(text, path).length > 0), ["/a", "/free/a.pdf", "/empty"]);
  const feed = `<rss><rsl:content url=”/”><rsl:license><rsl:prohibits type='usage'>search</rsl:prohibits>`;
  deepStrictEqual(refused(feed), ["search"]);
  for (const junk of ["", "<html>Not found", "<!--".repeat(200_000), "<content ".repeat(100_000)]) {
    deepStrictEqual(refused(junk), []);
  }
});

Deno.test("a page that robots.txt's licence refuses is not requested, and only a purpose asks for the licence", async () => {
  await using licences = startFakeSite({ routes: { "/rsl.xml": noTraining("/paid") } });
  const routes = { "/": links("/paid/1", "/free"), "*": 200 };
  await using site = startFakeSite({ routes, robots: `License: ${licences.url}/rsl.xml` });
  const { why, skips } = await crawled(site.url, { purpose: "ai-train" });
  deepStrictEqual(why, { "/paid/1": "opt-out" });
  deepStrictEqual([pagePaths(site), pagePaths(licences)], [["/.well-known/tdmrep.json", "/", "/free"], ["/rsl.xml"]]);
  match(skips[0].rule, /rsl\.xml: prohibits ai-train for \/paid/);
  strictEqual((await crawled(site.url, { purpose: "search" })).pages.length, 3);
  strictEqual((await crawled(site.url)).pages.length, 3);
  strictEqual(pagePaths(licences).length, 2);

  using dir = scratch();
  const { stdout } = await run(dir, ["explain", `${site.url}/paid/1`, "--purpose", "ai-train", "--interval", 0]);
  match(stdout, /ai-train \(RSL licence/);
  ok(!stdout.includes("tdm ("), stdout);
});

Deno.test("a licence that a page links to or holds keeps that page from rows and from the cache", async () => {
  const routes = {
    "/": links("/header", "/link", "/inline", "/creative-commons"),
    "/header": { body: "a", headers: { link: `</a,b>; rel=next, </rsl.xml>; type="${RSL_TYPE}"; rel="license"` } },
    "/link": { body: `<link rel="license" type="${RSL_TYPE}" href="other.xml"><a href="/behind">` },
    "/inline": { body: `<script type="${RSL_TYPE}">${noTraining("").body}</script>` },
    "/creative-commons": { body: '<link rel="license" href="/by-4.0">', headers: { link: "</by-4.0>; rel=license" } },
    "/rsl.xml": noTraining("/"),
    "/other.xml": noTraining(""),
    "/behind": 200,
  };
  await using site = startFakeSite({ routes });
  await using state = await State.open(":memory:");
  const { paths, why } = await crawled(site.url, { purpose: "ai-train", state });
  deepStrictEqual(paths.sort(), ["/", "/behind", "/creative-commons"]);
  deepStrictEqual(why, { "/header": "opt-out", "/link": "opt-out", "/inline": "opt-out" });
  ok(!pagePaths(site).includes("/by-4.0"));
  await using fetcher = await PoliteFetcher.open({ userAgent: QUICK.userAgent, intervalMs: 0, state });
  for (const path of Object.keys(why)) {
    strictEqual((await fetcher.fetch(site.url + path, { cache: "only-if-cached" })).reason, "not-cached");
  }
});

Deno.test("while a licence can't be had no page is fetched, and one that is missing is told", async () => {
  await using site = startFakeSite({ robots: "License: /rsl.xml", routes: { "/rsl.xml": 500 } });
  const options = { purpose: "search", maxAttempts: 1, depth: 0 };
  await crawled(site.url, options);
  deepStrictEqual([...new Set(pagePaths(site))], ["/rsl.xml"]);
  site.routes["/rsl.xml"] = 404;
  const { paths, notices } = await crawled(site.url, options);
  deepStrictEqual(paths, ["/"]);
  match(notices.join(), /rsl\.xml counts as absent.*404/);
});
