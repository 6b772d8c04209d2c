import { deepStrictEqual, match, ok, strictEqual, throws } from "node:assert";
import { DatabaseSync } from "node:sqlite";
import { startFakeSite } from "../../fake_site.ts";
import { State } from "../../mod.ts";
import { AGENT, crawled, pagePaths, QUICK, scratch } from "../../tests/helpers.ts";
import { runWarm } from "../../tests/warm.ts";
import {
  anchors,
  endlessListing,
  filterSite,
  languageSite,
  listingSite,
  loginSite,
  pagesOf,
  range,
  sessionSite,
} from "../../tests/trap_sites.ts";
import { History, ledgerKey } from "../history/history.ts";
import { PageBeliefs } from "../history/page_beliefs.ts";
import { crawl } from "../mod.ts";
import { describeTrap } from "./trap_description.ts";

const serve = (answer) => startFakeSite({ routes: { "*": (request) => answer(new URL(request.url), request) } });
const limitsIn = (skips) => new Set(skips.map(({ rule }) => rule.split(" ")[0]));
const counter = (n) => () => String(n++);
/** So that a trap that isn't ended fails the test, and doesn't hang it. */
const BOUNDED = { maxPages: 500 };
const LIFTED = Object.fromEntries(
  ["sessionIdLength", "returnLinks", "nestedUrls", "sameVariants", "repeatedParams", "samePages", "orderedParams"]
    .map((limit) => [limit, Infinity]),
);

function sqliteRows(file) {
  using db = new DatabaseSync(file);
  return db.prepare("SELECT _key, gone FROM pages ORDER BY _key").all().map((row) => ({ ...row }));
}

const SAME_NAME = ["f=red", "f=big", "f=new", "f=cheap", "f=wool"];

/** `real` is how many pages must be fetched, and `most` how many requests may be sent. */
const TRAPS = {
  "a fresh session id": { site: sessionSite(), limit: "sessionIdLength", real: 5, most: 6 },
  "a session id that is handed on": { site: sessionSite({ isSticky: true }), real: 5, most: 6 },
  "a session id by another name": { site: sessionSite({ spelling: "?v=", cookie: "guest" }), real: 5, most: 6 },
  "a session id in the path": { site: sessionSite({ spelling: ";jsessionid=", cookie: "x" }), real: 5, most: 6 },
  "a session id that counts up": { site: sessionSite({ newId: counter(1) }), real: 5, most: 12 },
  "a way back": { site: loginSite(), limit: "nestedUrls", real: 7, most: 16 },
  "a way back on 70 pages": { site: loginSite({ pages: 70, name: "r" }), limit: "returnLinks", real: 72, most: 100 },
  "a way back in base64": { site: loginSite({ encode: btoa }), real: 7, most: 16 },
  "a way back that is not escaped": { site: loginSite({ encode: String }), real: 7, most: 16 },
  "languages that pile up": { site: languageSite(), limit: "sameVariants", real: 20, most: 40 },
  "languages of which the first counts": { site: languageSite({ pages: 12, heeded: 0 }), real: 48, most: 70 },
  "an endless listing": { site: endlessListing(5), limit: "samePages", real: 20, most: 45 },
  "an endless listing of text": { site: endlessListing(4, { textOnly: true }), real: 4, most: 30 },
  "an endless listing by offset": { site: endlessListing(3, { name: "at", size: 25, ahead: 4 }), real: 12, most: 50 },
  "filters in any order": { site: filterSite(), limit: "orderedParams", real: 32, most: 33 },
  "filters that are offered again": {
    site: filterSite(undefined, { offersActive: true }),
    limit: "repeatedParams",
    real: 32,
    most: 33,
  },
  "filters of one name": { site: filterSite(SAME_NAME), limit: "sameVariants", real: 32, most: 40 },
};

for (const [name, { site: answer, limit, real, most }] of Object.entries(TRAPS)) {
  Deno.test(`${name}: the trap ends, and each pass has the same pages`, async () => {
    await using site = serve(answer);
    await using state = await State.open(":memory:");
    using dir = scratch();
    let firstRows;
    for (const pace of [{ intervalMs: 1 }, { perHost: 4 }]) {
      site.log.length = 0;
      const { skips, stats } = await crawled(site.url, { ...BOUNDED, ...pace, state, out: dir("out.sqlite") });
      ok(site.log.length <= most && pagePaths(site).length >= real, `${site.log.length} requests`);
      if (limit) ok(limitsIn(skips).has(limit), [...limitsIn(skips)].join());
      deepStrictEqual([stats.gone, stats.doubts], [0, []]);
      firstRows ??= sqliteRows(dir("out.sqlite"));
      deepStrictEqual(sqliteRows(dir("out.sqlite")), firstRows);
    }
  });
}

Deno.test("each trap goes on once its limits are lifted", async () => {
  for (const answer of [sessionSite(), loginSite(), languageSite(), endlessListing(5), filterSite(SAME_NAME)]) {
    await using site = serve(answer);
    await crawled(site.url, { maxPages: 60, traps: LIFTED });
    strictEqual(pagePaths(site).length, 60);
  }
});

Deno.test("every set of filters is fetched", async () => {
  for (const filters of [undefined, SAME_NAME, ["size=s", "colour=red", "size=m", "colour=blue", "sale"]]) {
    await using site = serve(filterSite(filters));
    await crawled(site.url);
    const sets = new Set(pagePaths(site).map((path) => path.slice(2).split("&").sort().join()));
    strictEqual(sets.size, 32);
    ok(site.log.length <= 45, `${site.log.length} requests`);
  }
});

function hub(hrefs, content, headers = {}) {
  return (url) => {
    const isHome = url.pathname === "/" && !url.search;
    return isHome ? { body: anchors(hrefs), headers } : { body: content(url) };
  };
}

const orders = range(12).flatMap((n) => [`/?a=${n}&a=${n + 1}`, `/?a=${n + 1}&a=${n}`, `/?a=${n}`]);
const stories = range(30).map((n) => `/story?sid=story0000${n}`);

/** `pages` is how many pages the site has. */
const REAL_SITES = {
  "300 pages that differ in one number": { site: listingSite((n) => `Item ${n}`, { end: 300 }), pages: 300 },
  "a listing that differs only after much text": {
    site: listingSite((n) => `${"word ".repeat(2000)} SKU${n * 7919}X`, { end: 60 }),
    pages: 60,
  },
  "a listing with empty pages in the middle": {
    site: listingSite((n) => n > 10 && n < 25 ? "Nothing" : `Item ${n}`, { end: 80 }),
    pages: 80,
  },
  "a gallery": { site: listingSite((n) => `<img src="/${n}.jpg">`, { end: 60 }), pages: 60 },
  "a timetable": { site: listingSite((n) => `Leaves at 10:${10 + n}`, { end: 45 }), pages: 45 },
  "a long run of deleted ids": {
    site: listingSite((n) => n > 5 && n < 50 ? "Deleted" : `Story ${n * n}`, { name: "id", end: 60 }),
    pages: 60,
  },
  "stories by sid, one of which a cookie names": {
    site: hub(stories, (url) => url.search, { "set-cookie": "sid=story00007" }),
    pages: 31,
  },
  "stories by sid that set it as a cookie": {
    site(url) {
      const id = Number(url.searchParams.get("sid") ?? 100_000_000_000);
      const hrefs = [`/?sid=${Math.min(id + 1, 100_000_000_009)}`, ...["/a", "/b", "/c"].map((p) => `${p}?sid=${id}`)];
      return {
        body: anchors(url.search ? hrefs : [`/?sid=${id}`]),
        headers: { "set-cookie": url.search && `sid=${id}` },
      };
    },
    pages: 41,
  },
  "stories by sid beside a session by sid": {
    site: hub(["/a?sid=5f2c9a41d07be386", ...range(9).map((n) => `/story?sid=${n}`)], () => "", {
      "set-cookie": "sid=5f2c9a41d07be386",
    }),
    pages: 11,
  },
  "values whose order matters": { site: hub(orders, (url) => url.searchParams.getAll("a").join(" then ")), pages: 37 },
  "a wiki with many empty pages": { site: hub(range(60).map((n) => `/w?title=T${n}`), () => "Empty"), pages: 61 },
  "the same content at many paths": {
    site: (url) => ({ body: anchors([`/page/${Math.min(60, Number(url.pathname.slice(6)) + 1)}`]) }),
    pages: 61,
  },
  "a print view of each page": {
    site(url) {
      if (url.search) return { body: `Article ${url.searchParams.get("url").slice(2)}` };
      return { body: anchors([...pagesOf(50), `/print?url=${url.pathname}`]) };
    },
    pages: 100,
  },
  "a URL in a URL in a URL": { site: hub(["/view?file=%2Fget%3Fpath%3D%2Fa.pdf"], () => "A"), pages: 2 },
};

for (const [name, { site: answer, pages }] of Object.entries(REAL_SITES)) {
  Deno.test(`no page is lost: ${name}`, async () => {
    await using site = serve(answer);
    const { skips } = await crawled(site.url);
    deepStrictEqual([new Set(pagePaths(site)).size, skips], [pages, []]);
  });
}

Deno.test("a spider's API is read to its end, and cut where it only repeats", async () => {
  const spider = {
    *parse(page) {
      yield* page.json().items;
      yield `/?page=${page.json().next}`;
    },
  };
  await using site = serve((url) => {
    const page = Number(url.searchParams.get("page"));
    const body = JSON.stringify({ page, next: page + 1, items: [{ sku: 1000 + Math.min(page, 60) }] });
    return { body, headers: { "content-type": "application/json" } };
  });
  const { items, skips } = await crawled(`${site.url}/?page=1`, { ...BOUNDED, spider });
  deepStrictEqual([new Set(items.map(({ sku }) => sku)).size, pagePaths(site).length], [60, 80]);
  deepStrictEqual(skips.map(({ rule }) => rule), ["samePages 20"]);
});

Deno.test("start URLs are never cut", async () => {
  const paths = ["/?a=1&b=2", "/?b=2&a=1", "/?a=1&a=1", "/l?b=/l?b=/l", "/;jsessionid=1", "/;jsessionid=2", "/?ref=1"];
  await using site = serve(() => ({ body: anchors(["/?ref=2", "/?b=2&a=1"]) }));
  await crawled(paths.map((path) => site.url + path), { ignoreParams: ["ref"] });
  deepStrictEqual(pagePaths(site).sort(), paths.sort());
});

Deno.test("a session id that comes with a redirect makes no new page either", async () => {
  await using site = serve((url) => {
    if (url.search) return { body: "Welcome" };
    const id = crypto.randomUUID();
    return { redirect: `/home?s=${id}`, headers: { "set-cookie": `session=${id}` } };
  });
  await using state = await State.open(":memory:");
  await crawled(site.url, { state });
  const { pages, stats } = await crawled(site.url, { state, changedOnly: true });
  deepStrictEqual([pages, stats.gone, pagePaths(site).length], [[], 0, 4]);
});

Deno.test("a session id is known in pages that come from the cache, and with cookies on", async () => {
  await using site = serve(sessionSite());
  await using state = await State.open(":memory:");
  await crawled(site.url, { ...BOUNDED, state });
  strictEqual((await crawled(site.url, { ...BOUNDED, state, cache: "only-if-cached" })).pages.length, 5);
  const { pages, stats } = await crawled(site.url, { ...BOUNDED, state, cookies: true });
  deepStrictEqual([pages.length, stats.gone, stats.unchanged], [5, 0, 1]);
});

Deno.test("a parameter that is ignored from the second pass on makes nothing gone or new", async () => {
  const hrefs = range(20).map((n) => `/p${n % 2}?ref_from=${n}&id=1`);
  await using site = serve(hub(hrefs, (url) => url.pathname));
  await using state = await State.open(":memory:");
  await crawled(site.url, { state });
  for (const _pass of [2, 3]) {
    site.log.length = 0;
    const { pages, stats } = await crawled(site.url, { state, changedOnly: true, ignoreParams: ["ref_*"] });
    deepStrictEqual([pages, stats.doubts, pagePaths(site).sort()], [[], [], ["/", hrefs[1], hrefs[0]]]);
  }
  throws(() => crawl(site.url, { ...QUICK, ignoreParams: ["a=1"] }), /one name/);
});

/** Leaves the beliefs as they are made from a release that had no rules on copies. */
async function forgetHistories(state, name) {
  const history = await History.open(state, name);
  for (const [host, ledger] of history.ledgers) {
    const pages = (await history.pagesOf(host)).values().map((page) => ({ ...page, history: undefined }));
    const parts = await history.storePages(host, new PageBeliefs(pages));
    await state.commit({ write: [[ledgerKey(name, host), { ...ledger, parts }]] });
  }
}

Deno.test("the first pass after an upgrade leaves a trap with nothing gone and no doubt", async () => {
  for (const answer of [sessionSite(), loginSite(), languageSite(), endlessListing(5), filterSite(SAME_NAME)]) {
    let hasOffer = true;
    await using site = serve((url, request) => {
      if (url.pathname === "/offer") return { body: "Offer" };
      const reply = answer(url, request);
      return hasOffer ? { ...reply, body: anchors(["/offer"]) + reply.body } : reply;
    });
    await using state = await State.open(":memory:");
    await crawled(site.url, { state, name: "job", maxPages: 80, traps: LIFTED });
    await forgetHistories(state, "job");
    const { stats } = await crawled(site.url, { state, name: "job" });
    deepStrictEqual([stats.gone, stats.doubts], [0, []]);
    hasOffer = false;
    const { pages } = await crawled(site.url, { state, name: "job", changedOnly: true });
    const marked = pages.filter(({ items }) => items[0]?.unlisted || items[0]?.gone).map(({ url }) => url);
    deepStrictEqual(marked, [`${site.url}/offer`]);
  }
});

Deno.test("a night of Back soon is in doubt and teaches nothing, and a shorter listing hides nothing", async () => {
  let answer = endlessListing(30);
  await using site = serve((url) => answer(url));
  await using state = await State.open(":memory:");
  const first = await crawled(site.url, { state });
  answer = (url) => ({ body: "Back soon" + anchors([`/?page=${Number(url.searchParams.get("page") ?? 1) + 1}`]) });
  strictEqual((await crawled(site.url, { state })).stats.doubts.length, 1);
  answer = endlessListing(30);
  const third = await crawled(site.url, { state });
  deepStrictEqual([third.paths.sort(), third.stats.gone, third.stats.doubts], [first.paths.sort(), 0, []]);
  answer = endlessListing(28);
  const { items } = await crawled(site.url, { state });
  const unlistedItems = items.filter(({ unlisted, source_url }) => unlisted && source_url.includes("/item/"));
  strictEqual(unlistedItems.length, 6);
});

Deno.test("the command line takes --ignore-param and --trap, and explain names a limit", async () => {
  await using site = serve(hub(["/a?x=1", "/a?x=2", "/b?p=1&q=1", "/b?q=1&p=1"], () => "Page"));
  using dir = scratch();
  const common = ["--user-agent", AGENT, "--interval", 0];
  const { code } = await runWarm(dir, [site.url, ...common, "--ignore-param", "x", "--trap", "ordered-params=2"]);
  deepStrictEqual([code, pagePaths(site).sort()], [0, ["/", "/a?x=1", "/b?p=1&q=1", "/b?q=1&p=1"]]);
  const { stdout } = await runWarm(dir, ["explain", `${site.url}/login?back=/login?back=/`, ...common]);
  match(stdout, /Trap +nestedUrls 1: .*--trap nested-urls=N/);
  match(describeTrap("http://h/?lang=en&lang=en"), /^repeatedParams 1/);
  strictEqual(describeTrap("http://h/story?sid=7&page=2"), undefined);
});
