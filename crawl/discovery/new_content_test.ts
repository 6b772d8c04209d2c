/** Whether a chain of links is a trap depends on what its pages hold. */
import { deepStrictEqual, match, ok, strictEqual } from "node:assert";
import { startFakeSite } from "../../fake_site.ts";
import { AGENT, crawled, pagePaths, scratch, seeded } from "../../tests/helpers.ts";
import { runWarm } from "../../tests/warm.ts";
import { anchors, filterSite, range, sessionSite } from "../../tests/trap_sites.ts";

const serve = (answer) => startFakeSite({ routes: { "*": (request) => answer(new URL(request.url), request) } });
const rulesOf = (skips) => [...new Set(skips.map(({ rule }) => rule))];
const BOUNDED = { maxPages: 250 };

const dayOf = (n) => new Date(Date.UTC(2024, 0, 1 + n));
const monthOf = (n) => new Date(Date.UTC(2024, n));
const written = (date, language, style) => date.toLocaleDateString(language, { timeZone: "UTC", ...style });

/** `/` links to date 0, and each date to the next, up to `count`. `content` gives what a date shows. */
function datedSite(content, { dateOf = dayOf, count = 1000, pathOf = (iso) => `/d/${iso}` } = {}) {
  const paths = range(count, 0).map((n) => pathOf(dateOf(n).toISOString().slice(0, 10)));
  return (url) => {
    const n = paths.indexOf(url.pathname + url.search);
    return { body: (n < 0 ? "" : `<main>${content(dateOf(n), n)}</main>`) + anchors(paths.slice(n + 1, n + 2)) };
  };
}

function monthGrid(date) {
  const firstCell = -date.getUTCDay();
  const cells = range(42, firstCell).map((day) => new Date(date.getTime() + day * 86_400_000).getUTCDate());
  return `<h1>${written(date, "en", { month: "long", year: "numeric" })}</h1><table><td>${cells.join("<td>")}</table>`;
}

const random = seeded(1);
const ARCHIVES = {
  "words": (date, n) => `<h1>${written(date, "en", { dateStyle: "full" })}</h1>Report ${btoa(String(n * 7919))}`,
  "one small number": () => `Visitors: ${Math.floor(random() * 10)}`,
  "an image": (_date, n) => `<img src="/strip/${500 + n}.png">`,
  "a long gap": (_date, n) => n > 30 && n < 80 ? "Nothing" : `Price ${n}.50`,
};

for (const [name, content] of Object.entries(ARCHIVES)) {
  Deno.test(`an archive of 100 days is read to its end: ${name}`, async () => {
    await using site = serve(datedSite(content, { count: 100 }));
    const { skips } = await crawled(site.url);
    deepStrictEqual([pagePaths(site).length, skips], [101, []]);
  });
}

const byQuery = (iso) => `/cal?year=${iso.slice(0, 4)}&month=${Number(iso.slice(5, 7))}`;
const CALENDARS = {
  "a grid of days": datedSite(monthGrid, { dateOf: monthOf, pathOf: (iso) => `/cal/${iso.slice(0, 7)}` }),
  "months in the query": datedSite((date) => written(date, "en", { month: "numeric", year: "numeric" }), {
    dateOf: monthOf,
    pathOf: byQuery,
  }),
  "days in German": datedSite((date) => `${written(date, "de", { dateStyle: "full" })}: keine Termine`),
  "days in Japanese": datedSite((date) => written(date, "ja", { dateStyle: "full" })),
  "a weekly event, the time and a request id": datedSite((date) => {
    return `${date.getUTCDay() === 2 ? "Yoga" : "Nothing"} ${
      new Date().toISOString()
    } Request ID: ${crypto.randomUUID()}`;
  }),
};

for (const [name, answer] of Object.entries(CALENDARS)) {
  Deno.test(`an endless calendar is cut: ${name}`, async () => {
    await using site = serve(answer);
    const { skips } = await crawled(site.url, BOUNDED);
    deepStrictEqual(rulesOf(skips), ["calendarSteps 60"]);
    ok(site.log.length <= 75, `${site.log.length} requests`);
  });
}

const MENU = anchors(["news/", "shop/", "help/", "team/", "jobs/", "contact.html"]);
const CATCH_ALLS = {
  "the same bytes": () => "<h1>Welcome</h1>",
  "its path and the time": (url) => `Sorry, we have nothing at ${url.pathname} (${new Date().toISOString()})`,
  "Not found": () => "<h1>Not found</h1>",
};

for (const [name, content] of Object.entries(CATCH_ALLS)) {
  Deno.test(`one page at every unknown path ends: ${name}`, async () => {
    await using site = serve((url) => ({ body: url.pathname === "/" ? anchors(["/old/"]) : content(url) + MENU }));
    await crawled(site.url, BOUNDED);
    ok(site.log.length <= 40, `${site.log.length} requests`);
  });
}

Deno.test("folders with the same relative links and their own text are all read", async () => {
  await using site = serve((url) => {
    const isLeaf = url.pathname.split("/").length > 6;
    return { body: `Node ${btoa(url.pathname)} ${isLeaf ? "" : anchors(["0/", "1/"])}` };
  });
  const { skips } = await crawled(site.url);
  deepStrictEqual([pagePaths(site).length, skips], [63, []]);
});

Deno.test("a cut is told even with --quiet, and another spelling of a page is not", async () => {
  using dir = scratch();
  const quietly = async (answer) => {
    await using site = serve(answer);
    const flags = ["--user-agent", AGENT, "--interval", 0, "--quiet", "--trap", "calendar-steps=5"];
    const { code, stderr } = await runWarm(dir, [site.url, ...flags]);
    strictEqual(code, 0);
    return stderr;
  };
  match(
    await quietly(datedSite(() => "Nothing")),
    /1 URL .*calendarSteps 5.*\/d\/2024-01-07\n.*--trap calendar-steps=N/,
  );
  strictEqual(await quietly(sessionSite()), "");
  strictEqual(await quietly(filterSite()), "");
});
