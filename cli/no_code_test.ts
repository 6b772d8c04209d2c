/** The jobs that need no code, and `try`. */
import { deepStrictEqual as same, match, ok, strictEqual as is } from "node:assert";
import { Buffer } from "node:buffer";
import { startFakeSite } from "../fake_site.ts";
import { jsonLines, pagePaths, scratch } from "../tests/helpers.ts";
import { runWarm } from "../tests/warm.ts";
import { progressLine } from "./progress.ts";

const FAST = ["--interval", 0, "--user-agent", "TestBot/1"];
const POST =
  `<nav><a href="/">Home</a></nav><main><h1>Tea</h1><p>Steep it for 2<sup>2</sup> minutes.<pre>a\n\tb</pre></main>`;
const card = (n) =>
  `<article class="product"><h3><a href="/p/${n}">Pot ${n}</a></h3><p class="price">€${n}</p></article>`;

Deno.test("--field gives items, follows links, and names a field that never matched", async () => {
  using dir = scratch();
  await using site = startFakeSite({
    routes: { "/": { body: `${card(1)}<a href="/2">` }, "/2": { body: card(2) }, "*": 200 },
  });
  const fields = ["name=h3", "price=.price", "url=h3 a::url", "colour=a[rel=colour]"].flatMap((
    field,
  ) => ["--field", field]);
  const { code, stderr } = await runWarm(dir, [
    site.url,
    "--each",
    "article.product",
    ...fields,
    "--key",
    "url",
    "--out",
    "p.csv",
    ...FAST,
  ]);
  const rows = Deno.readTextFileSync(dir("p.csv")).trim().split("\r\n").map((line) => line.split(",", 4).join());
  same([code, rows], [0, ["name,price,url,colour", `Pot 1,€1,${site.url}/p/1,`, `Pot 2,€2,${site.url}/p/2,`]]);
  match(stderr, /no page had a match for these fields: colour\./);
});

Deno.test("mistakes in fields and globs are usage errors, before any request", async () => {
  using dir = scratch();
  await using site = startFakeSite();
  const mistakes = [
    [["--field", "a=p:nope"], /field "a" has a bad selector/],
    [["--field", ".price"], /NAME=SELECTOR/],
    [["--each", "p"], /goes with fields/],
    [["--field", "a=p", "--key", "b"], /key "b"/],
    [["--field", "a=p", "--spider", "s.js"], /don't go together/],
    [["--include", "/a*", `${site.url}/b*`], /takes one glob/],
    [["--types", "html,movie"], /not "movie"/],
    [["--max-bytes", "2X"], /500k or 2M/],
  ];
  await Promise.all(mistakes.map(async ([flags, message]) => {
    const { code, stderr } = await runWarm(dir, [site.url, ...flags, ...FAST, "--state", ":memory:"]);
    is(code, 2);
    match(stderr, message);
  }));
  same(site.log, []);
});

Deno.test("--markdown and --text give the main content, in a crawl and with get", async () => {
  using dir = scratch();
  await using site = startFakeSite({ routes: { "/": { body: POST } } });
  const [row] = jsonLines((await runWarm(dir, [site.url, "--markdown", "--text", ...FAST])).stdout);
  same([row.text, row.markdown.trim()], [
    "Tea\nSteep it for 2^2 minutes.\na\n\tb",
    "# Tea\n\nSteep it for 2^2 minutes.\n\n```\na\n\tb\n```",
  ]);
  is((await runWarm(dir, ["get", site.url, "--markdown", ...FAST])).stdout, `${row.markdown.trim()}\n`);
});

Deno.test("the summary names garbled pages, unreadable JSON-LD, and why a crawl ended at its start", async () => {
  using dir = scratch();
  const body = Buffer.from(
    `<title>Caf\xe9</title><script type="application/ld+json">{"a" 1}</script><a href=/a rel=nofollow>`,
    "latin1",
  );
  await using site = startFakeSite({ routes: { "/": { body, headers: { "content-type": "text/html" } } } });
  const { stderr } = await runWarm(dir, [site.url, "--json-ld", ...FAST]);
  match(stderr, /1 block could not be read[^]*--default-encoding[^]*:\d+\/\n.*start page.*--ignore-nofollow/);
  const mended = await runWarm(dir, [site.url, "--default-encoding", "latin1", "--ignore-nofollow", ...FAST]);
  same([jsonLines(mended.stdout)[0].title, /garbled/.test(mended.stderr)], ["Café", false]);
  match((await runWarm(dir, ["log", "--json"])).stdout, /nofollow is ignored/);
});

Deno.test("try asks the site once, reads a saved file, and shows a spider's items, requests and errors", async () => {
  using dir = scratch();
  await using site = startFakeSite({ routes: { "/": { body: card(1) + card(2) } } });
  is((await runWarm(dir, ["try", site.url, "--select", ".price", ...FAST])).stdout, "€1\n€2\n");
  is((await runWarm(dir, ["try", site.url, "--field", "name=h3", ...FAST])).stdout, '{"name":"Pot 1"}\n');
  same(pagePaths(site), ["/"]);
  match((await runWarm(dir, ["status"])).stderr, /no such crawl/);

  Deno.writeTextFileSync(dir("page.html"), card(3));
  Deno.writeTextFileSync(
    dir("s.js"),
    `export function parse() {}
    export function* detail(page) {
      yield { ...page.data, price: page.get(".price") };
      yield page.follow(page.get("a::url"), { json: { n: 1 } });
      if (page.data.fail) yield page.get("p >");
    }`,
  );
  const args = ["try", "page.html", "--spider", "s.js", "--callback", "detail", "--base", "https://a.test/"];
  is(
    (await runWarm(dir, [...args, "--data", '{"n":1}'])).stdout,
    '{"n":1,"price":"€3"}\nPOST  https://a.test/p/3  body {"n":1}\n',
  );
  const failed = await runWarm(dir, [...args, "--data", '{"fail":1}']);
  ok(failed.code === 1 && /at s\.js:5:/.test(failed.stderr), failed.stderr);
});

Deno.test("progress shows a total within the page limit, and the time left", () => {
  const stats = {
    wholePass: { done: 12, failed: 0 },
    sitemaps: 2,
    queued: 473,
    pages: 10,
    failed: 0,
    requests: 11,
    elapsedMs: 10_000,
  };
  is(progressLine(stats, 0, 50), "10 s: 10 of 50 pages, about 40 s left, 11 requests");
});
