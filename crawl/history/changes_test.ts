import { deepStrictEqual as same, match, ok, strictEqual as is, throws } from "node:assert";
import { startFakeSite } from "../../fake_site.ts";
import { State } from "../../mod.ts";
import {
  crawled,
  jsonLines,
  links,
  pagePaths,
  pathOf,
  pretend,
  QUICK,
  scratch,
  seeded,
  shiftedClock,
} from "../../tests/helpers.ts";
import { runWarm } from "../../tests/warm.ts";
import { crawl, listChanges, listCrawls, pruneCrawls, redactContacts } from "../mod.ts";
import { unifiedDiff } from "./diff.ts";

const DAY = 86_400_000;
const FAST = ["--interval", 0, "--quiet"];
const numbered = (count) => Array.from({ length: count }, (_, i) => `/${i}`);
const changesOf = (state) => Array.fromAsync(listChanges(state, "n"));
const sorted = (changes) => changes.toSorted((first, second) => first.key < second.key ? -1 : 1);

/** Applies a unified diff, as `patch` would. */
function patch(text, diff) {
  const lines = text === "" ? [] : text.split("\n");
  const result = [];
  let position = 0;
  for (const line of diff.split("\n").slice(2, -1)) {
    const hunk = /^@@ -(\d+),(\d+)/.exec(line);
    if (hunk) result.push(...lines.slice(position, position = hunk[2] === "0" ? +hunk[1] : hunk[1] - 1));
    else if (line[0] === "+") result.push(line.slice(1));
    else {
      is(lines[position++], line.slice(1));
      if (line[0] === " ") result.push(line.slice(1));
    }
  }
  return [...result, ...lines.slice(position)].join("\n");
}

Deno.test("a diff turns the old text into the new, and finds three edits in 200,000 lines", () => {
  const random = seeded(3);
  const text = () => Array.from({ length: 30 * random() }, () => "abcde"[Math.floor(5 * random())]).join("\n");
  for (let round = 0; round < 500; round++) {
    const [before, after] = [text(), text()];
    is(patch(before, unifiedDiff(before, after, "u")), after);
  }
  const lines = Array.from({ length: 200_000 }, (_, i) => `line ${i}`);
  const edited = lines.with(5, "first").with(99_999, "second").toSpliced(150_000, 1);
  const changed = unifiedDiff(lines.join("\n"), edited.join("\n"), "u").split("\n").slice(2).filter((line) =>
    /^[+-]/.test(line)
  );
  same(changed, ["-line 5", "+first", "-line 99999", "+second", "-line 150000"]);
  const noise = () => Array.from({ length: 200_000 }, () => Math.floor(9 * random())).join("\n");
  match(unifiedDiff(noise(), noise(), "u"), /more lines of this diff are left out\n$/);
});

Deno.test("of 50 pages with a clock, a token and an advert, --compare text gives the three that were edited", async () => {
  using dir = scratch();
  const edits = new Map();
  const article = ({ url }) => {
    const noise = crypto.randomUUID();
    return {
      body: `<nav><a href="/0">Home</a> <time>${Date.now()}</time></nav><main><h1>Story ${pathOf(url)}</h1>
        <p>The council met on Tuesday, and spoke about the bridge for most of the evening. Write to ed@example.org.
        <p>${edits.get(pathOf(url)) ?? "It will be repaired in May."}<p>Generated at ${performance.now()}
        <form><input type="hidden" name="csrf" value="${noise}"></form></main><aside class="ad">Buy ${noise}</aside>`,
    };
  };
  await using site = startFakeSite({ routes: { "*": article } });
  const args = [...numbered(50).map((path) => site.url + path), "--interval", 0, "--changed-only", "--redact"];
  const compare = ["--compare", "text", "--ignore-text", "Generated at .*"];
  await runWarm(dir, [...args, ...compare]);
  same(await runWarm(dir, [...args, ...compare, "--quiet"]), { code: 0, stdout: "", stderr: "" });
  same(await runWarm(dir, ["changes"]), { code: 0, stdout: "", stderr: "" });

  for (const path of ["/7", "/20", "/41"]) edits.set(path, "It will be closed.");
  const { stdout, stderr } = await runWarm(dir, [...args, ...compare]);
  same(jsonLines(stdout).map((row) => pathOf(row.source_url)).sort(), ["/20", "/41", "/7"]);
  match(stderr, /0 added, 3 changed, 0 gone/);
  const changes = (await runWarm(dir, ["changes"])).stdout;
  is(changes.match(/\[email\]\.\n-It will be repaired in May\.\n\+It will be closed\.\n/g).length, 3);
  match((await runWarm(dir, [...args, "--compare", "text"])).stderr, /0 added, 50 changed/);
});

Deno.test("--compare items gives only the items that differ, wherever they are, with before and after", async () => {
  const cards = (prices) => ({
    body: Object.entries(prices).map(([sku, price]) => `<p><b>${sku}</b><i>${price}</i>`).join(""),
  });
  await using site = startFakeSite({
    routes: { "/": links("/1", "/2"), "/1": cards({ A: 1, B: 2 }), "/2": cards({ C: 3, D: 4 }) },
  });
  await using state = await State.open(":memory:");
  const options = {
    state,
    name: "n",
    each: "p",
    fields: { sku: "b", price: "i" },
    key: "sku",
    compare: "items",
    changedOnly: true,
  };
  same((await crawled(site.url, options)).stats.changes, { added: 4, changed: 0, gone: 0 });
  Object.assign(site.routes, { "/1": cards({ E: 5, A: 1 }), "/2": cards({ B: 2, C: 9 }) });
  const { items, stats } = await crawled(site.url, options);
  same([items.map(({ sku }) => sku).sort(), stats.changes], [["C", "D", "E"], { added: 1, changed: 1, gone: 0 }]);
  same(sorted(await changesOf(state)).map(({ url: _url, domain: _domain, ...change }) => change), [
    { key: "C", change: "changed", before: { sku: "C", price: "3" }, after: { sku: "C", price: "9" } },
    { key: "D", change: "unlisted", before: { sku: "D", price: "4" }, after: { sku: "D", price: "4" } },
    { key: "E", change: "added", before: null, after: { sku: "E", price: "5" } },
  ]);
  same([(await crawled(site.url, options)).items, await changesOf(state)], [[], []]);
  using clock = shiftedClock();
  clock.shiftMs = 7 * DAY;
  same((await crawled(site.url, options)).items.map(({ sku, gone }) => [sku, gone]), [["D", true]]);
  const gone = { key: "D", change: "gone", before: { sku: "D", price: "4" }, after: null };
  same(await changesOf(state), [{ ...gone, domain: new URL(site.url).host, url: `${site.url}/2` }]);
  // Another key makes no item gone, and another way of comparing makes no unchanged page changed.
  same((await crawled(site.url, { ...options, compare: "bytes" })).items, []);
  same((await crawled(site.url, { ...options, compare: "bytes", key: "price" })).items, []);
});

Deno.test("by bytes, changes lists the URLs; a pass in doubt lists nothing, and says so", async () => {
  using dir = scratch();
  await using site = startFakeSite();
  for (site.day of [1, 2]) await runWarm(dir, [site.url, "--include", "/product/*", "--sitemaps", ...FAST]);
  const changes = jsonLines((await runWarm(dir, ["changes", "--json"])).stdout).map(({ key, change }) =>
    `${change} ${pathOf(key)}`
  );
  same(changes.sort(), [
    "added /product/13",
    "changed /product/12",
    "changed /product/4",
    "changed /product/8",
    "gone /product/2",
  ]);
  site.trouble = "back-soon";
  await runWarm(dir, [site.url, "--include", "/product/*", "--sitemaps", ...FAST]);
  const { code, stdout, stderr } = await runWarm(dir, ["changes"]);
  same([code, stdout, /in doubt/.test(stderr)], [4, "", true]);
});

Deno.test("options for comparing that can have no effect are refused", () => {
  throws(() => crawl("http://h/", { ...QUICK, compare: "items" }), /give a spider, fields or products/);
  throws(() => crawl("http://h/", { ...QUICK, ignoreText: "x" }), /default is to compare bytes/);
  throws(() => crawl("http://h/", { ...QUICK, compare: "text", ignoreText: "(" }), /regular expression/);
});

const NIGHTS = Deno.env.get("FUZZ_ROUNDS") ? 200 : 48;
/** Gone pages are remembered for a month, so the state fills up in fewer nights if they are further apart. */
const DAYS_APART = Deno.env.get("FUZZ_ROUNDS") ? 1.04 : 2.08;

Deno.test("the state stays level over many nights, and text and items go with their body's retention", async () => {
  using clock = shiftedClock();
  await using state = await State.open(":memory:");
  let night = 0;
  const stories = () => [0, 1, 2].map((age) => `<a href="/${night - age}">`).join("");
  const fetch = pretend((url) => url.endsWith("/") ? stories() : `<p>${url} on night ${night}, by ed@example.org`);
  const common = { state, fetch, pipeline: [redactContacts()], hostSettings: () => ({ retainMs: 2.5 * DAY }) };
  const jobs = [{ ...common, name: "n", compare: "text" }, {
    ...common,
    name: "i",
    compare: "items",
    fields: { p: "p" },
  }];
  const stored = async (...kinds) =>
    (await Promise.all(kinds.map((kind) => Array.fromAsync(state.list([kind]))))).flat();
  const counts = [];
  for (; night < NIGHTS; night++) {
    // No time that the state goes by is a whole number of such days.
    clock.shiftMs = night * DAYS_APART * DAY;
    for (const job of jobs) await crawled("http://news.test/", job);
    counts.push((await stored("payload", "belief", "url", "queue")).length);
  }
  // The count goes up and down a little, in a cycle of eight nights.
  const mostInCycleBefore = (end) => Math.max(...counts.slice(end - 8, end));
  const growth = mostInCycleBefore(NIGHTS) - mostInCycleBefore(NIGHTS / 2);
  // The timing of a run may add a record. A leak would add at least one in each cycle.
  ok(growth < NIGHTS / 2 / 8, `${counts}`);
  const texts = (await stored("payload", "belief")).map(({ value }) => new TextDecoder().decode(value)).join();
  ok(texts.includes("[email]") && !texts.includes("ed@"));
  clock.shiftMs += 3 * DAY;
  ok((await changesOf(state)).every(({ change, notKept }) => notKept || change === "unlisted"));
  await pruneCrawls(state);
  same(await stored("payload"), []);
  await crawled("http://news.test/", { ...jobs[0], cache: "no-store" });
  same(await stored("payload"), []);
});

Deno.test("--revisit visits the pages that change, the new pages that they lead to, and calls nothing gone", async () => {
  using dir = scratch();
  using clock = shiftedClock();
  let day = 0;
  const news = () => ({ body: `day ${day} <a href="/0"><a href="/moved"> ${day >= 12 ? '<a href="/new">' : ""}` });
  const routes = { "/": links(...numbered(20), "/moved"), "/3": news, "/moved": { redirect: "/1" }, "*": 200 };
  await using site = startFakeSite({ routes });
  const night = async (options) => {
    clock.shiftMs = (day - 60) * DAY;
    site.log.length = 0;
    const { stats } = await crawled(site.url, { state: dir("s.db"), changedOnly: true, ...options });
    day++;
    same([stats.state, stats.gone, stats.doubts], ["finished", 0, []]);
    return pagePaths(site);
  };
  is((await night({ revisit: 2 })).length, 22);
  while (day < 12) await night();
  same(await night({ revisit: 1 }), ["/3", "/new"]);
  const visited = new Set();
  while (day < 27) {
    const paths = await night({ revisit: 4 });
    is(paths.length, 4);
    for (const path of paths) visited.add(path);
  }
  is(visited.size, 22);
  match(
    (await runWarm(dir, ["explain", `${site.url}/3`, "--state", "s.db"])).stdout,
    /Last changed +20.*\nRevisit +due with --revisit \d+ .*30 days/,
  );
});

Deno.test("replay runs the stored pages through new fields, sends nothing, changes nothing, and counts what it lacks", async () => {
  using dir = scratch();
  const varying = { body: "<h1>Varies</h1>", headers: { vary: "User-Agent" } };
  await using site = startFakeSite({
    routes: { "/about": { headers: { "cache-control": "no-store" } }, "/product/1": varying },
  });
  await runWarm(dir, [site.url, "--name", "nightly", "--user-agent", "NightBot/1", ...FAST]);
  await using state = await State.open(dir(".doorstep", "state.db"));
  const before = [site.log.length, await Array.fromAsync(listCrawls(state))];
  const { code, stderr } = await runWarm(dir, [
    "replay",
    "--name",
    "nightly",
    "--field",
    "name=h1",
    "--out",
    "new.jsonl",
  ]);
  const names = jsonLines(Deno.readTextFileSync(dir("new.jsonl"))).map(({ name }) => name);
  same([code, names.length, names.includes("Varies")], [0, 17, true], stderr);
  match(stderr, /1 page could not be replayed.*no-store/);
  same([site.log.length, await Array.fromAsync(listCrawls(state))], before);
});

Deno.test("replay says so if it lacks a page because the site has since removed it", async () => {
  using dir = scratch();
  await using site = startFakeSite({ routes: { "/": links("/a"), "/a": [{ body: "<h1>A</h1>" }, 404] } });
  await runWarm(dir, [site.url, "--name", "nightly", ...FAST]);
  await runWarm(dir, ["get", `${site.url}/a`, "--cache", "no-cache", ...FAST]);
  const { stderr } = await runWarm(dir, ["replay", "--name", "nightly", "--quiet"]);
  match(stderr, /1 page could not be replayed.*has since answered 404/);
});

Deno.test("--revisit puts first the page whose lastmod is newer than its last visit, unless that date is yet to come", async () => {
  using dir = scratch();
  using clock = shiftedClock();
  const dates = { "/150": "2001-01-01", "/7": "2999-01-01" };
  const entry = (path) => `<url><loc>${path}</loc><lastmod>${dates[path] ?? "2001-01-01"}</lastmod></url>`;
  const sitemap = () => ({ body: `<urlset>${numbered(160).map(entry).join("")}</urlset>` });
  await using site = startFakeSite({ routes: { "/sitemap.xml": sitemap, "*": 200 } });
  clock.shiftMs = -3 * DAY;
  await crawled(site.url, { state: dir("s.db"), name: "news", sitemaps: true });
  clock.shiftMs = 0;
  dates["/150"] = new Date(Date.now() - DAY).toISOString();
  site.log.length = 0;
  await crawled(site.url, { state: dir("s.db"), name: "news", sitemaps: true, revisit: 1, maxPages: 5 });
  same(pagePaths(site), ["/sitemap.xml", "/150"]);
});
