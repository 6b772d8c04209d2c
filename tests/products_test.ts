/** `--products`, `--metadata` and proposed selectors, in a crawl. How a page is read has its tests in html/facts/. */
import { deepStrictEqual as same, doesNotMatch, match, strictEqual as is, throws } from "node:assert";
import { crawl } from "../crawl/mod.ts";
import { startFakeSite } from "../fake_site.ts";
import { State } from "../mod.ts";
import { crawled, jsonLines, links, pagePaths, pathOf, QUICK, scratch } from "./helpers.ts";
import { runWarm } from "./warm.ts";

const range = (count) => Array.from({ length: count }, (_, i) => i);
const jsonLd = (value) => `<script type="application/ld+json">${JSON.stringify(value)}</script>`;
const offer = (price, more) => ({ "@type": "Offer", price, priceCurrency: "GBP", availability: "InStock", ...more });

function productPage(name, price, { availability = "InStock", was, head = "" } = {}) {
  const markup = jsonLd({
    "@type": "Product",
    name,
    sku: `SKU-${name.length}`,
    offers: offer(price, { availability }),
  });
  const old = was ? `<del>£${was}</del> ` : "";
  return { body: `${head}${markup}<h1>${name}</h1><p class="price">${old}£${price}</p><i class=size>1.7 l</i>` };
}

Deno.test("a list of products is watched with no selectors, and its changes are shown by name", async () => {
  using dir = scratch();
  let kettle = productPage("Steel kettle", "24.00", { availability: "OutOfStock" });
  const routes = { "/kettle": () => kettle, "/about": { body: "<h1>About us</h1><p>We sell kettles." } };
  await using site = startFakeSite({ routes });
  Deno.writeTextFileSync(dir("watch.csv"), `url,shelf,SKU\n${site.url}/kettle,A1,ours-7\n${site.url}/about,,\n`);
  const job = ["--urls", "watch.csv", "--depth", 0, "--products", "--name", "prices", "--interval", 0, "--quiet"];
  const night = () => runWarm(dir, [...job, "--out", "prices.sqlite", "--out", "prices.jsonl"]);

  const first = await night();
  is(first.code, 0);
  match(first.stderr, new RegExp(`1 start URL gave no product.\n  ${site.url}/about: The page has no main product\n$`));
  const [{ url, name, price, currency, sku, shelf, item_SKU }] = jsonLines(Deno.readTextFileSync(dir("prices.jsonl")));
  same([url, name, price, currency], [`${site.url}/kettle`, "Steel kettle", 24, "GBP"]);
  same([sku, shelf, item_SKU], ["SKU-12", "A1", "ours-7"]);

  kettle = productPage("Steel kettle", "19.99");
  match((await night()).stderr, /1 start URL gave no product/);
  const lines = [
    `changed  Steel kettle  (${site.url}/kettle)`,
    "  price: 24.00 -> 19.99 GBP (-17%)",
    "  availability: OutOfStock -> InStock",
  ];
  is((await runWarm(dir, ["changes", "--name", "prices"])).stdout, lines.join("\n") + "\n");
});

Deno.test("a product is known by its canonical URL, and a variant by its SKU too", async () => {
  const canonical = (path) => ({ head: `<link rel=canonical href=${path}>` });
  const sizes = [offer(10, { sku: "T-S", name: "Small" }), offer(12, { sku: "T-L", name: "Large" })];
  const routes = {
    "/": links(
      "/sale/kettle",
      "/kettle",
      "/shirt",
      "/cup",
      "/pot",
      "/mugs/red",
      "/show.php?id=1",
      "/kettle?colour=grey",
    ),
    "/sale/kettle": productPage("Steel kettle", "24.00", canonical("/kettle")),
    "/kettle": productPage("Steel kettle", "24.00"),
    "/shirt": { body: `${jsonLd({ "@type": "Product", name: "Shirt", offers: sizes })}<h1>Shirt</h1><p>£10.00` },
    "/cup": productPage("Cup", "3.00", canonical("/")),
    "/pot": productPage("Tea pot", "9.00", canonical("/en/")),
    "/mugs/red": productPage("Red mug!", "4.00", canonical("/mugs")),
    "/show.php?id=1": productPage("Tray", "5.00", canonical("/show.php")),
    "/kettle?colour=grey": productPage("Steel kettle", "24.00", canonical("/kettle")),
  };
  await using site = startFakeSite({ routes });
  const { items } = await crawled(site.url, { products: true, changedOnly: true, fields: { size: ".size" } });
  same(items.map(({ url, sku, price, size }) => [pathOf(url), sku, price, size]).sort(), [
    ["/cup", "SKU-3", 3, "1.7 l"],
    ["/kettle", "SKU-12", 24, "1.7 l"],
    ["/mugs/red", "SKU-8", 4, "1.7 l"],
    ["/pot", "SKU-7", 9, "1.7 l"],
    ["/shirt", "T-L", 12, null],
    ["/shirt", "T-S", 10, null],
    ["/show.php?id=1", "SKU-4", 5, "1.7 l"],
  ]);
});

Deno.test("the end of a sale, or a column less in the list, puts nothing in doubt; lost prices do", async () => {
  let answer = (n) => productPage(`Kettle ${n}`, `1${n}.00`, { was: "30.00" });
  await using site = startFakeSite({ routes: { "*": ({ url }) => answer(url.at(-1)) } });
  await using state = await State.open(":memory:");
  const night = async (data) => {
    const starts = range(8).map((n) => ({ url: `${site.url}/p/${n}`, data }));
    return await crawled(starts, { state, name: "job", depth: 0, products: true });
  };
  is((await night({ shelf: "A" })).items[0].regular_price, 30);
  answer = (n) => productPage(`Kettle ${n}`, `2${n}.00`);
  const { stats } = await night({});
  same([stats.doubts, stats.rows.suspect, stats.changes.changed], [[], 0, 8]);
  answer = (n) => ({ body: `${jsonLd({ "@type": "Product", name: `Kettle ${n}` })}<h1>Kettle ${n}</h1>` });
  match((await night({})).stats.doubts[0].message, /in 8 of 8 items\. They keep their last values/);
});

Deno.test("get and try take --products, and try says where each value came from", async () => {
  using dir = scratch();
  await using site = startFakeSite({
    routes: { "/kettle": productPage("Steel kettle", "24.00", { was: "30.00" }), "/old": { redirect: "/about" } },
  });
  const command = (name, path) => runWarm(dir, [name, site.url + path, "--products", "--interval", 0]);
  const [got, tried] = [await command("get", "/kettle"), await command("try", "/kettle")];
  same(jsonLines(got.stdout), jsonLines(tried.stdout));
  is(jsonLines(got.stdout)[0].price, 24);
  match(tried.stderr, /price: from JSON-LD\n.*regular_price: from the visible page/s);
  const about = await command("get", "/about");
  same([about.code, about.stdout], [1, ""]);
  match(about.stderr, /The page has no main product/);
  match((await command("try", "/old")).stderr, /It leads to \S+\/about, which has no main product/);
});

Deno.test("options that don't go with products are refused", () => {
  const refuses = (options, message) => throws(() => crawl("http://a.test", { ...QUICK, ...options }), message);
  refuses({ products: true, spider: { parse() {} } }, /use page\.product/);
  refuses({ products: true, fields: { a: "a" }, each: "li" }, /"each" is for lists/);
  refuses({ products: true, key: "colour" }, /not one of the fields/);
});

Deno.test("--metadata adds a page's facts to its row, and null for what the page doesn't say", async () => {
  const head =
    '<html lang=en><title>The new bridge | The Post</title><meta property="og:site_name" content="The Post">' +
    '<meta name=author content="Ada Byron"><meta property="article:published_time" content="2026-03-01">';
  await using site = startFakeSite({ routes: { "/": { body: `${head}<h1>The new bridge</h1>` } } });
  const { items: [row], pages: [page] } = await crawled(site.url, { metadata: true });
  const { headline, author, published, modified, language, description, canonical_url } = row;
  same([headline, author, published, language], ["The new bridge", "Ada Byron", "2026-03-01", "en"]);
  same([modified, description, canonical_url, page.metadata.author], [null, null, null, "Ada Byron"]);
});

/** A shop of 20 products. With `priceClass`, its template has changed, and the first two prices too. */
function shop(priceClass) {
  const card = (n) => {
    const price = priceClass && n < 2 ? 99 + n : 10 + n;
    return `<article><h2>Product ${n}</h2><b>S${n}</b><span class="${
      priceClass ?? "price"
    }">£${price}.50</span></article>`;
  };
  return ({ url }) => {
    const [, kind, n] = pathOf(url).split("/");
    if (kind === "") return links(...range(20).map((n) => `/p/${n}`));
    return { body: kind === "p" ? card(+n) : range(20).map(card).join("") };
  };
}

Deno.test("a selector is proposed for a field in doubt, from stored pages, and is not applied", async () => {
  using dir = scratch();
  let answer = shop();
  await using site = startFakeSite({ routes: { "/robots.txt": 404, "*": (request) => answer(request) } });
  const fields = ["--field", "sku=b", "--field", "price=.price", "--key", "sku"];
  const night = () => runWarm(dir, [site.url, ...fields, "--interval", 0, "--quiet", "--out", "o.sqlite"]);
  await night();
  answer = shop("amount-now");
  for (const _night of [2, 3]) {
    site.log.length = 0;
    const { code, stderr } = await night();
    same([code, pagePaths(site).length], [4, 21]);
    match(stderr, /price is empty in 20 of 20 items\. They keep their last values\.\n/);
    match(stderr, /\n {2}Try --field 'price=\.amount-now', which finds the last value on 18 of those pages\.\n/);
    doesNotMatch(stderr, /--field 'sku=/);
  }
});

Deno.test("selectors are proposed for lists, for amounts and for a lone field, but not for a value that is gone", async () => {
  const proposalsOf = async (path, options, broken = shop("amount-now")) => {
    let answer = shop();
    await using site = startFakeSite({ routes: { "/robots.txt": 404, "*": (request) => answer(request) } });
    await using state = await State.open(":memory:");
    const night = () => crawled(site.url + path, { state, compare: "items", ...options });
    await night();
    answer = broken;
    return (await night()).stats.doubts[0].proposals?.map(({ field, selector }) => `${field}=${selector}`);
  };
  const fields = { sku: "b", price: ".price::price" };
  same(await proposalsOf("/all", { fields, each: "article", key: "sku" }), ["price=.amount-now::price"]);
  same(await proposalsOf("/", { fields: { price: ".price" } }), ["price=.amount-now"]);
  const withoutPrices = (request) => ({ body: shop()(request).body.replace(/<span.*<\/span>/, "") });
  is(await proposalsOf("/", { fields, key: "sku" }, withoutPrices), undefined);
});
