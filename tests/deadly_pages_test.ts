/** Pages that would end run after run: by the size of their tree, or by what a spider does with them. */
import { deepStrictEqual, match, ok, strictEqual } from "node:assert";
import { startFakeSite } from "../fake_site.ts";
import { AGENT, crawled, jsonLines, links, pagePaths, pathOf, run, scratch, start, tree, until } from "./helpers.ts";

const MIB = 1024 * 1024;
const SMALL_HEAP = { heapMb: 256 };
const QUIET = ["--user-agent", AGENT, "--interval", 0, "--lease", 1, "--quiet"];
const filledWith = (markup, bytes) => markup.repeat(bytes / markup.length);
const rowsIn = (dir) => jsonLines(Deno.readTextFileSync(dir("out.jsonl")));
const failuresAmong = (rows) => rows.filter(({ reason }) => reason).map((row) => [pathOf(row.source_url), row.reason]);

Deno.test("8 MB of empty tags fail in a small heap, and the host beside them finishes", async () => {
  const body = `<script>start()</script><link type="application/rsl+xml">${filledWith("<i></i>", 8 * MIB)}`;
  await using hostile = startFakeSite({ routes: { "/huge": { body } } });
  await using healthy = startFakeSite({ routes: tree(10) });
  using dir = scratch();
  const url = `${hostile.url}/huge`;
  const flags = [...QUIET, "--markdown", "--purpose", "ai-train"];
  await run(dir, [url, `${healthy.url}/0`, ...flags, "--out", "out.jsonl"], SMALL_HEAP);
  deepStrictEqual([rowsIn(dir).length, failuresAmong(rowsIn(dir))], [11, [["/huge", "too-large"]]]);

  Deno.writeTextFileSync(dir("saved.html"), body);
  for (const command of [["get", url, ...flags], ["try", url, ...flags], ["try", "saved.html", "--select", "i"]]) {
    const { code, stdout, stderr } = await run(dir, command, SMALL_HEAP);
    deepStrictEqual([code, stdout], [1, ""]);
    match(stderr, /nodes, and the limit is 1000000/);
  }
});

Deno.test("the limit on nodes holds for XML and attributes, parsed or not, and grows with maxBytes", async () => {
  const routes = {
    "/": links("/xml", "/attributes", "/comments", "/table", "/text"),
    "/xml": { body: `<r>${"<é/>".repeat(1_000_001)}</r>`, headers: { "content-type": "application/xml" } },
    "/attributes": { body: "<p a='>' b c d>".repeat(200_001) },
    "/comments": { body: "<!---->".repeat(1_000_001) },
    "/table": { body: `<table>${"<tr><td>Tea</td><td class=price>1 < 2</td></tr>\n".repeat(100_000)}</table>` },
    "/text": { body: "<p>".repeat(1_000_001), headers: { "content-type": "text/plain" } },
  };
  await using site = startFakeSite({ routes });
  const { items } = await crawled(site.url);
  strictEqual(items.length, 6);
  deepStrictEqual(failuresAmong(items), ["/xml", "/attributes", "/comments"].map((path) => [path, "too-large"]));
  deepStrictEqual(failuresAmong((await crawled(site.url, { maxBytes: 64 * MIB })).items), []);
});

Deno.test("a sitemap has no tree, and so no limit on nodes", async () => {
  await using site = startFakeSite({
    routes: {
      "/sitemap.xml": () => ({
        body: `<urlset><url><loc>${site.url}/a</loc>${"<x/>".repeat(1_000_001)}</url></urlset>`,
        headers: { "content-type": "application/xml" },
      }),
      "/a": { body: "A" },
    },
  });
  deepStrictEqual((await crawled(`${site.url}/sitemap.xml`)).paths, ["/a"]);
});

/** It pauses over every page, so that several are being read at once, and then runs `code`. */
function writeSpider(dir, code) {
  const source = `export default {
    followLinks: true,
    async *parse(page) {
      await new Promise((resolve) => setTimeout(resolve, 30));
      ${code};
      yield { url: page.url };
    },
    *onFailure(page) { yield { url: page.url, reason: page.row.reason }; },
  };`;
  Deno.writeTextFileSync(dir("spider.js"), source);
  return ["--spider", "spider.js", "--out", "out.jsonl", ...QUIET];
}

Deno.test("a URL that two dead runs were reading is given up, and no other, until the next pass", async () => {
  await using site = startFakeSite({ routes: tree(30) });
  using dir = scratch();
  const args = [
    `${site.url}/0`,
    ...writeSpider(dir, `if (page.url.endsWith("/9") && !Deno.env.get("MENDED")) Deno.exit(70)`),
  ];
  for (const _death of [1, 2]) strictEqual((await run(dir, args)).code, 70);
  const requestsBefore = pagePaths(site).length;
  const { code, stderr } = await run(dir, args);
  strictEqual(code, 0);
  match(stderr, /Warning: \S+\/9 is given up. Two runs died/);
  ok(!pagePaths(site).slice(requestsBefore).includes("/9"));
  // Only /9 links to /19 and /20.
  deepStrictEqual([rowsIn(dir).length, failuresAmong(rowsIn(dir))], [28, [["/9", "crashed"]]]);

  await run(dir, args, { env: { MENDED: "1" } });
  deepStrictEqual([rowsIn(dir).length, failuresAmong(rowsIn(dir))], [30, []]);
});

Deno.test("a page within the limit on nodes that exhausts a small heap is given up too", async () => {
  await using site = startFakeSite({ routes: { "/dense": { body: "<p>".repeat(900_000) }, ...tree(10) } });
  using dir = scratch();
  const args = [`${site.url}/dense`, `${site.url}/0`, ...QUIET, "--markdown", "--out", "out.jsonl"];
  for (const isMeantToDie of [true, true, false]) {
    strictEqual((await run(dir, args, { heapMb: 64 })).code !== 0, isMeantToDie);
  }
  deepStrictEqual([rowsIn(dir).length, failuresAmong(rowsIn(dir))], [11, [["/dense", "crashed"]]]);
});

Deno.test("a nightly job that begins a new pass after a death still gets past the page", async () => {
  await using site = startFakeSite({ routes: tree(3) });
  using dir = scratch();
  const args = [
    `${site.url}/0`,
    ...writeSpider(dir, `if (page.url.endsWith("/2") && Deno.env.get("BROKEN")) Deno.exit(70)`),
  ];
  await run(dir, args);
  const codes = [];
  for (const night of [1, 2, 3]) {
    const { code } = await run(dir, args, { shiftMs: night * 86_400_000, env: { BROKEN: "1" } });
    codes.push(code);
  }
  deepStrictEqual([codes.slice(0, 2), failuresAmong(rowsIn(dir))], [[70, 70], [["/2", "crashed"]]]);
});

Deno.test("two kills of a healthy run, each in the middle of reading, lose no page", async () => {
  await using site = startFakeSite({ routes: tree(60) });
  using dir = scratch();
  const args = [`${site.url}/0`, ...writeSpider(dir, `Deno.writeTextFileSync("read", "x", { append: true })`)];
  Deno.writeTextFileSync(dir("read"), "");
  for (const pagesRead of [5, 35]) {
    const job = start(dir, args);
    await until(() => Deno.statSync(dir("read")).size >= pagesRead);
    await job.kill();
  }
  const { code, stderr } = await run(dir, args);
  deepStrictEqual([code, stderr, rowsIn(dir).length, failuresAmong(rowsIn(dir))], [0, "", 60, []]);
});
