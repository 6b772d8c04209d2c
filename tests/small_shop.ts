/** A shop of 40 products with a nightly job, for tests of what a bad night does to its table. */
import { match, strictEqual as is } from "node:assert";
import { DatabaseSync } from "node:sqlite";
import { State } from "../mod.ts";
import { crawled, pretend, scratch } from "./helpers.ts";

export const spider = {
  key: "sku",
  followLinks: true,
  parse: (page) => page.url.includes("/p/") ? [{ sku: page.get(".sku"), price: page.get(".price") }] : [],
};

/** Four listings of ten products. `shop.replace` may give another answer for a path. */
export async function openShop() {
  const dir = scratch();
  const state = await State.open(":memory:");
  const shop = { top: "", priceClass: (_n) => "price", sku: (n) => `S${n}`, replace: (_path) => undefined };
  const fetch = pretend((url) => {
    const path = new URL(url).pathname;
    const [, kind, number] = path.split("/");
    const n = Number(number);
    const other = shop.replace(path);
    if (other !== undefined) return other;
    if (kind === "p") {
      return `${shop.top}<h1>Product ${n}</h1><b class=sku>${shop.sku(n)}</b><i class=${shop.priceClass(n)}>${n}</i>`;
    }
    if (kind !== "list") return "<form><input type=password></form>";
    const products = Array.from({ length: 10 }, (_, i) => `<a href="/p/${10 * n + i}">Product ${10 * n + i}</a>`);
    return `<a href="/login">Log in</a>${products.join("")}${n < 3 ? `<a href="/list/${n + 1}">Next</a>` : ""}`;
  });
  const options = { state, spider, fetch, out: dir("p.sqlite"), name: "shop" };
  return Object.assign(shop, {
    options,
    night: (more) => crawled("http://shop.test/list/0", { ...options, ...more }),
    pricesKept() {
      using db = new DatabaseSync(options.out);
      return db.prepare("SELECT count(price) AS count FROM items WHERE gone = 0").get().count;
    },
    staleSkus() {
      using db = new DatabaseSync(options.out);
      return db.prepare("SELECT * FROM items ORDER BY sku").all().filter((row) => row.stale).map((row) => row.sku);
    },
    async [Symbol.asyncDispose]() {
      await state.close();
      dir[Symbol.dispose]();
    },
  });
}

export const redirect = (location, headers) => new Response(null, { status: 302, headers: { location, ...headers } });
export const status = (status, headers) => new Response("", { status, headers });

export async function expectDoubt(shop, message, more, pricesKept = 40) {
  const { stats } = await shop.night(more);
  match(stats.doubts[0]?.message ?? "no doubt", message);
  is(shop.pricesKept(), pricesKept);
}
