/** What a crawl makes of pages that are easy to misread. The rules themselves have their tests in html/. */
import { deepStrictEqual as same, match, ok, strictEqual as is, throws } from "node:assert";
import { DatabaseSync } from "node:sqlite";
import { crawl, dropDuplicates, listChanges, pageFrom } from "../crawl/mod.ts";
import { startFakeSite } from "../fake_site.ts";
import { State } from "../mod.ts";
import { crawled, jsonLines, links, pagePaths, pathOf, QUICK, scratch } from "./helpers.ts";
import { runWarm } from "./warm.ts";

const PROSE = "<p>This kettle boils a litre of water in two minutes, and its handle stays cool all the while.</p>"
  .repeat(4);
const page = (main, head = "<title>Kettle</title>") => `${head}<nav><a href="/">Home</a></nav><main>${main}</main>`;
const typed = (type, body) => ({ body, headers: { "content-type": type } });

/** Crawls one URL once for each answer, on one state. Gives the last night's items and changes. */
async function nights(answers, options, laterOptions = {}) {
  let answer;
  await using site = startFakeSite({ routes: { "/": () => typeof answer === "string" ? { body: answer } : answer } });
  await using state = await State.open(":memory:");
  let night;
  for (answer of answers) {
    night = await crawled(site.url, { state, name: "job", depth: 0, ...options, ...night && laterOptions });
  }
  return { ...night, changes: await Array.fromAsync(listChanges(state, "job")) };
}

const WATCHED = {
  "a button": ["<button disabled>Sold out</button>", "<button>Add to basket</button>"],
  "a stock line in a form": ["<form><p>Only 2 left</p></form>", "<form><p>Out of stock</p></form>"],
  "an option": ["<select><option>Red (sold out)</select>", "<select><option>Red</select>"],
  "a line that is struck out": ["<ul><li>Friday at eight</ul>", "<ul><li><s>Friday at eight</s></ul>"],
};
for (const [what, versions] of Object.entries(WATCHED)) {
  Deno.test(`where text is compared, ${what} is content`, async () => {
    const answers = versions.map((part) => page(`<h1>Kettle</h1><p class="price">£24.00</p>${part}${PROSE}`));
    const { changes } = await nights(answers, { compare: "text" });
    same(changes.map(({ change }) => change), ["changed"]);
    is(changes[0].diff.match(/^\+(?!\+\+)/gm).length, 1);
  });
}

const withToken = (token, more = "") =>
  page(`<h1>Kettle</h1><form><input type=hidden name=csrf value=${token}><button>Buy</button></form>${PROSE}${more}`) +
  `<footer>It is 10:0${token}</footer>`;

Deno.test("a hidden token and the footer's clock are no change", async () => {
  same((await nights([withToken(1), withToken(2)], { compare: "text", markdown: true })).changes, []);
});

Deno.test("what is written out is compared too", async () => {
  const answers = ["v1.zip", "v2.zip"].map((file) =>
    page(`${PROSE}<p>Get <a href="/${file}">the release</a> now.</p>`)
  );
  const options = { compare: "text", changedOnly: true };
  const { items, changes } = await nights(answers, { ...options, markdown: true });
  match(items[0].markdown, /v2\.zip/);
  match(changes[0].diff, /^-.*v1\.zip.*\n\+.*v2\.zip/m);
  same((await nights(answers, options)).items, []);
  same((await nights(answers, { ...options, markdown: true, noLinks: true })).items, []);
  const titles = ["Old", "New"].map((title) => page(PROSE, `<title>${title}</title>`));
  same((await nights(titles, options)).items.map(({ title }) => title), ["New"]);
});

Deno.test("text to ignore is ignored in the Markdown too, whatever its markup", async () => {
  const answers = [5, 6].map((minutes) => page(`${PROSE}<h2>Updated <b>${minutes}</b> minutes ago</h2>${PROSE}`));
  const options = { compare: "text", markdown: true, ignoreText: "^Updated \\d+ minutes ago" };
  same((await nights(answers, options)).changes, []);
});

Deno.test("with other settings, the stored body is read anew, so that a token is still no change", async () => {
  const fields = { name: "h1" };
  for (const options of [{ compare: "text" }, { compare: "items", fields, key: "name", markdown: true }]) {
    const quiet = await nights([withToken(1), withToken(2)], options, { ignoreText: "nothing" });
    same([quiet.changes, quiet.notices, quiet.pages[0].changed], [[], [], false]);
    const news = withToken(2, "<p>It now comes in red, and with a longer cable than it had before.</p>");
    is((await nights([withToken(1), news], options, { ignoreText: "nothing" })).changes.length, 1);
  }
  const unstored = [1, 2].map((token) => ({ body: withToken(token), headers: { "cache-control": "no-store" } }));
  const { notices } = await nights(unstored, { compare: "text" }, { ignoreText: "nothing" });
  match(notices.join(), /has changed if its bytes have/);
});

Deno.test("a number from a site keeps its digits", async () => {
  using dir = scratch();
  const posts = '{"posts":[{"id":1790000000000000001,"n":1.5},{"id":1790000000000000002,"n":9007199254740991}]}';
  const spider = { key: "id", parse: (page) => page.json().posts };
  await nights([typed("application/json", posts)], { spider, out: dir("o.sqlite") });
  using db = new DatabaseSync(dir("o.sqlite"));
  const rows = db.prepare("SELECT id, n FROM items ORDER BY id").all().map(Object.values);
  same(rows, [["1790000000000000001", 1.5], ["1790000000000000002", 9007199254740991]]);
  const { jsonLd } = pageFrom('<script type="application/ld+json">{"sku":1790000000000000001}</script>');
  same(jsonLd, [{ sku: "1790000000000000001" }]);
});

Deno.test("the order of an object's keys is no change, at any depth", async () => {
  const answers = ['{"amount":5,"currency":"EUR"}', '{"currency":"EUR","amount":5}']
    .map((price) => typed("application/json", `{"sku":"a","price":${price}}`));
  const spider = { key: "sku", parse: (page) => [page.json()] };
  same((await nights(answers, { spider, compare: "items" })).changes, []);
});

const feedOf = (url) =>
  `<rss><channel><item><title><![CDATA[Tea & cake]]></title><link>${url}/a</link>` +
  "<description><![CDATA[Now <b>cheap</b>]]></description></item></channel></rss>";

Deno.test("selectors read a feed as XML, in try and in a crawl alike", async () => {
  using dir = scratch();
  const routes = { "/feed.xml": () => typed("application/rss+xml", feedOf(site.url)), "/a": { body: "<h1>Tea</h1>" } };
  await using site = startFakeSite({ routes });
  const fields = ["name=title", "link=link", "about=description"].flatMap((field) => ["--field", field]);
  for (const command of ["try", "crawl"]) {
    const { stdout } = await runWarm(dir, [
      command,
      `${site.url}/feed.xml`,
      "--each",
      "item",
      ...fields,
      "--interval",
      0,
    ]);
    const items = jsonLines(stdout).map(({ name, link, about }) => [name, link, about]);
    same(items, [["Tea & cake", `${site.url}/a`, "Now <b>cheap</b>"]], command);
  }
  ok(pagePaths(site).includes("/a"));
});

Deno.test("a feed that gives no item, and a sitemap, are only lists of URLs", async () => {
  const routes = {
    "/feed.xml": () => typed("application/rss+xml", feedOf(site.url)),
    "/sitemap.xml": () => typed("application/xml", `<urlset><url><loc>${site.url}/a</loc></url></urlset>`),
    "/a": { body: "<h1>Tea</h1>" },
  };
  await using site = startFakeSite({ routes });
  const strict = { parse: (page) => [{ name: page.querySelector("h1").textContent }] };
  const lax = { parse: (page) => [{ name: page.get("h1"), url: page.url }] };
  for (const [path, spider] of [["/feed.xml", strict], ["/sitemap.xml", lax]]) {
    const { items, stats } = await crawled(site.url + path, { spider });
    same([items.map(({ name }) => name), stats.spiderErrors, stats.sitemaps], [["Tea"], 0, 1], path);
  }
});

Deno.test("a page is put together as a browser does it, for fields and for a spider's queries", () => {
  const streamed = '<main><!--$?--><template id="B:0"></template><p class="price">Loading…</p><!--/$--></main>' +
    '<div hidden id="S:0"><p class="price">£24.00</p></div><script>$RC("B:0","S:0")</script>';
  const shadow = '<x-price><template shadowrootmode="open"><p class="price">£24.00</p></template></x-price>';
  for (const source of [streamed, shadow]) {
    const page = pageFrom(source);
    same([page.getAll(".price"), page.querySelector(".price").textContent], [["£24.00"], "£24.00"]);
    same([page.mainText.trim(), page.get(".price::price")], ["£24.00", 24]);
  }
  is(pageFrom('<template><p class="price">£1</p></template>').get(".price"), undefined);
});

Deno.test("a body that isn't HTML has its own text, or none", async () => {
  const word = "application/vnd.openxmlformats-officedocument.wordprocessingml.document";
  const files = {
    "/1.pdf": typed("application/pdf", "%PDF-1 one"),
    "/2.pdf": typed("application/pdf", "%PDF-1 two"),
    "/3.docx": typed(word, "PK three"),
    "/a.json": typed("application/json", '{"a":1}'),
    "/a.txt": typed("text/plain", "a <b> c"),
  };
  await using site = startFakeSite({ routes: { "/": links(...Object.keys(files)), ...files } });
  const { items, stats } = await crawled(site.url, { markdown: true, pipeline: [dropDuplicates("markdown")] });
  const texts = Object.fromEntries(items.slice(1).map((row) => [pathOf(row.source_url), row.markdown]));
  same(texts, { "/1.pdf": null, "/2.pdf": null, "/3.docx": null, "/a.json": '{"a":1}', "/a.txt": "a <b> c" });
  is(stats.withoutText, 3);
});

Deno.test("--no-links keeps a link's words, and needs --markdown", async () => {
  using dir = scratch();
  await using site = startFakeSite({ routes: { "/": { body: '<p>See <a href="/manual">the manual</a>.' } } });
  is((await runWarm(dir, ["get", site.url, "--markdown", "--no-links", "--interval", 0])).stdout, "See the manual.\n");
  throws(() => crawl(site.url, { ...QUICK, noLinks: true }), /is for Markdown/);
});

const CARDS = { each: "li", fields: { sku: "b", price: "i" }, key: "sku", compare: "items" };
const list = (...cards) => cards.map(([sku, price]) => `<li><b>${sku}</b><i>${price}</i></li>`).join("");

Deno.test("half a page or half a feed replaces no value and removes no item", async () => {
  const html = `<html><body>${list(["A", 1297], ["B", 2])}</body></html>`;
  const xml = `<rss><channel>${list(["A", 1297], ["B", 2])}</channel></rss>`;
  const answers = [
    [html, html.slice(0, html.indexOf("97"))],
    [xml, xml.slice(0, xml.indexOf("<li><b>B"))].map((body) => typed("application/rss+xml", body)),
  ];
  for (const [whole, half] of answers) {
    const { changes, stats } = await nights([whole, half], CARDS);
    same([changes, Object.values(stats.rows.stale)], [[], [2]]);
    same((await nights([whole, half, whole], CARDS)).changes, []);
  }
});

Deno.test("items that have lost their key are not taken for new ones", async () => {
  const good = list(["A", 1], ["B", 2]);
  const { changes, items } = await nights([good, good.replaceAll("b>", "u>")], { ...CARDS, changedOnly: true });
  same([changes, items], [[], []]);
});

Deno.test("a key that a page gives with two values is told of, and their order is no change", async () => {
  match((await nights([list(["A", 10], ["A", 7])], CARDS)).notices.join(), /For A, \S+ has it twice/);
  same((await nights([list(["A", 10], ["A", 7]), list(["A", 7], ["A", 10])], CARDS)).changes, []);
});

Deno.test("where text is compared, a page has changed if an item that is written out has", async () => {
  const answers = [12, 13].map((price) => page(`<p data-price=${price}>Kettle</p>${PROSE}`));
  const options = { fields: { name: "p", price: "p::attr(data-price)" }, key: "name", compare: "text" };
  same((await nights(answers, options)).changes.map(({ change }) => change), ["changed"]);
});
