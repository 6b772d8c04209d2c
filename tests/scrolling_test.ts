/** Rendered pages that are not all there: they load more on scrolling, or never show what is waited for. */
import { deepStrictEqual as same, doesNotMatch, match, ok, strictEqual as is, throws } from "node:assert";
import { findBrowser } from "../client/browser/executable.ts";
import { crawl, replay } from "../crawl/mod.ts";
import { startFakeSite } from "../fake_site.ts";
import { State } from "../mod.ts";
import { crawled, jsonLines, pagePaths, pathOf, paths, QUICK, run, scratch } from "./helpers.ts";

const ignore = findBrowser() === undefined;
const ITEMS = { render: true, fields: { name: "b" }, each: "li" };
const batches = (site) => pagePaths(site).filter((path) => path.startsWith("/batch"));

/** A list that adds 20 items whenever its end comes into view. The footer is taller than the window. */
function listPage({ batchCount = 3, style = "", load = "await (await fetch('/batch/' + n)).text()" } = {}) {
  const body = `<!doctype html><style>li { height: 100px } footer { height: 3000px }</style>
    <div style="${style}"><ul id="list"></ul><p id="end">More</p></div><footer>Footer</footer><script type="module">
    let n = 0;
    async function addBatch() {
      if (n === ${batchCount}) return;
      n++;
      ${load};
      for (let i = 0; i < 20; i++) list.insertAdjacentHTML("beforeend", "<li><b>" + n + "." + i + "</b></li>");
    }
    await addBatch();
    new IntersectionObserver((entries) => entries.at(-1).isIntersecting && addBatch()).observe(end);</script>`;
  return { body };
}

Deno.test("scroll gives the whole list, through the gate, and a replay scrolls too", { ignore }, async () => {
  await using site = startFakeSite({ routes: { "/": listPage(), "*": 200 } });
  await using state = await State.open(":memory:");
  const logged = [];
  const onEvent = ({ type, url }) => type === "request" && logged.push(pathOf(url));
  const options = { ...ITEMS, scroll: true, intervalMs: 100, onEvent, state, name: "list" };
  const { items, notices } = await crawled(site.url, options);
  same([items.length, batches(site)], [60, ["/batch/1", "/batch/2", "/batch/3"]]);
  same([site.audit({ intervalMs: 100 }), logged], [[], paths(site)]);
  doesNotMatch(notices.join(), /scroll/);
  const [page] = await Array.fromAsync(await replay({ ...ITEMS, state, name: "list", onNotice() {} }));
  is(page.items.length, 60);
});

Deno.test("--scroll reaches a list in a box of its own that fills on a timer", { ignore }, async () => {
  const page = listPage({
    style: "height: 500px; overflow: auto",
    load: "await new Promise((go) => setTimeout(go, 700))",
  });
  await using site = startFakeSite({ routes: { "/": page } });
  using dir = scratch();
  const args = [site.url, "--render", "--scroll", "--wait-for", "li", "--each", "li", "--field", "name=b"];
  const { stdout, stderr } = await run(dir, [...args, "--interval", 0]);
  is(jsonLines(stdout).length, 60, stderr);
});

Deno.test("without scroll, a page that would load more gets a warning, and costs no request", { ignore }, async () => {
  const routes = {
    "/": listPage(),
    "/from-memory": listPage({ load: "" }),
    "/whole": listPage({
      batchCount: 1,
      load: "setInterval(() => fetch('/poll').then((answer) => answer.text()), 200)",
    }),
    "*": 200,
  };
  await using site = startFakeSite({ routes });
  for (const path of ["/", "/from-memory", "/whole"]) {
    const { items, notices } = await crawled(site.url + path, ITEMS);
    is(items.length, 20);
    is(/loads more on scrolling.*--scroll/.test(notices.join()), path !== "/whole", path);
  }
  same(batches(site), ["/batch/1"]);
});

Deno.test("a request that fails while scrolling fails the page, even if waitFor matches", { ignore }, async () => {
  await using site = startFakeSite({ routes: { "/": listPage(), "/batch/2": 403, "*": 200 } });
  const { items, stats } = await crawled(site.url, { ...ITEMS, scroll: true, waitFor: "li" });
  same([items, stats.failed], [[], 1]);
});

Deno.test("an endless page is cut at the limit, with a warning", { ignore }, async () => {
  const body = `<body style="height: 3000px">Feed<script>
    addEventListener("scroll", () => document.body.style.height = scrollY + 3000 + "px")</script>`;
  await using site = startFakeSite({ routes: { "/": { body } } });
  const { pages, notices } = await crawled(site.url, { render: true, scroll: true });
  ok(pages[0].ok);
  match(notices.join(), /had not ended after 100 screens/);
});

Deno.test("pages that are scrolled side by side each give their whole list", { ignore }, async () => {
  await using site = startFakeSite({ routes: { "*": listPage({ load: "" }) } });
  const urls = [1, 2, 3, 4].map((n) => `${site.url}/${n}`);
  const { pages } = await crawled(urls, { ...ITEMS, scroll: true, perHost: 4 });
  same(pages.map(({ items }) => items.length), [60, 60, 60, 60]);
});

Deno.test("a list still grows after long waits for its data", { ignore }, async () => {
  await using site = startFakeSite({ routes: { "/": listPage(), "*": { delayMs: 2500 } } });
  is((await crawled(site.url, { ...ITEMS, scroll: true })).items.length, 60);
});

Deno.test("scroll needs render, and is true or false", () => {
  throws(() => crawl("http://shop.test/", { ...QUICK, scroll: true }), /--scroll .* no effect without --render/);
  throws(() => crawl("http://shop.test/", { ...QUICK, render: true, scroll: 5 }), /scroll is true or false/);
  crawl("http://shop.test/", { ...QUICK, scroll: false });
});

Deno.test("a page on which --wait-for never matches has failed, and its streams are named", { ignore }, async () => {
  const body = `<p class="status">Loading...</p><script>
    new WebSocket("ws://" + location.host + "/socket?token=SECRET");
    new EventSource("/events");</script>`;
  await using site = startFakeSite({ routes: { "/": { body } } });
  using dir = scratch();
  const args = [site.url, "--render", "--wait-for", ".price", "--timeout", 3, "--interval", 0, "--quiet"];
  const { stdout, stderr } = await run(dir, args);
  same(jsonLines(stdout).map(({ outcome }) => outcome), ["failed"]);
  match(stderr, /\/socket: .*WebSocket/);
  match(stderr, /\/events: .*event stream/);
  doesNotMatch(stderr, /SECRET/);
  same(pagePaths(site), ["/"]);
});
