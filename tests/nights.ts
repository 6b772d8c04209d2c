/**
 * Many nights of a price job, against two shops whose truth is known. Prices change, and products come and go. Some
 * nights are bad, some runs are killed, and people try things out in between. It throws at the first wrong result.
 */
import { deepStrictEqual, ok } from "node:assert";
import { DatabaseSync } from "node:sqlite";
import { exitCodeOf } from "../cli/crawl/ending.ts";
import { crawl } from "../crawl/mod.ts";
import { startFakeSite } from "../fake_site.ts";
import { AGENT, all, pathOf, scratch, seeded, shiftedClock } from "./helpers.ts";

const HOUR = 3_600_000;
const PER_LISTING = 4;
const ROBOTS = "User-agent: *\nDisallow: /private\n";

/** After these, the shop's rows must be as they were, and the exit code must not be 0. */
const WHOLE_SHOP = [
  ...["aws-challenge", "cloudflare-challenge", "anubis", "payment", "cdn-error", "back-soon", "forbidden"],
  ...["not-found", "logged-out", "price-renamed", "price-empty", "held"],
];
/** These hide a part of the shop, or nothing. */
const PARTIAL = ["listing-fails", "product-fails", "listing-forbidden", "robots-stand-in"];
const FAILURES = [502, 522, 403, { status: 202, body: "", headers: { "x-amzn-waf-action": "challenge" } }];

class Shop {
  prices = new Map();
  /** Products that the shop has dropped, and may stock again. */
  dropped = [];
  #nextId = 1;

  /** With `pricesInListings`, the items come from the listings and from /sale, and move between those pages. */
  constructor(name, pricesInListings, random) {
    Object.assign(this, { name, pricesInListings, random });
    this.site = startFakeSite({ routes: { "*": (request) => this.#answer(pathOf(request.url)) } });
    this.site.routes["/robots.txt"] = () => ({
      body: ROBOTS + this.moreRules,
      headers: { "content-type": "text/plain" },
    });
    while (this.prices.size < 14) this.#addProduct();
    this.beWell();
  }

  close() {
    return this.site.close();
  }

  pick(list) {
    return list[Math.floor(this.random() * list.length)];
  }

  nextDay() {
    for (const sku of this.prices.keys()) if (this.random() < 0.15) this.prices.set(sku, this.#price());
    if (this.random() < 0.4 && this.prices.size > 12) {
      const sku = this.pick([...this.prices.keys()]);
      this.prices.delete(sku);
      this.dropped.push(sku);
    }
    if (this.random() < 0.4 && this.prices.size < 18) this.#addProduct();
    this.sale = [...this.prices.keys()].filter(() => this.random() < 0.15);
    this.site.log.length = 0;
  }

  beWell() {
    Object.assign(this, { trouble: undefined, failingPath: undefined, moreRules: "" });
    this.site.trouble = undefined;
  }

  fallIll(trouble) {
    this.trouble = trouble;
    this.failure = this.pick(FAILURES);
    if (trouble === "listing-fails") this.failingPath = this.pick(["/list/2", "/list/3", "/sale"]);
    else if (trouble === "product-fails") this.failingPath = `/p/${this.pick([...this.prices.keys()])}`;
    else if (trouble === "listing-forbidden") this.moreRules = "Disallow: /list/3\n";
    else if (trouble !== "held") this.site.trouble = trouble;
  }

  /** The products whose price the site has sent or confirmed tonight. */
  shownSkus() {
    const served = this.site.log.filter(({ status }) => status === 200 || status === 304);
    const pages = served.map(({ path }) => this.#answer(path).body ?? "").join("");
    return [...pages.matchAll(/class="sku">([^<]+)/g)].map(([, sku]) => sku);
  }

  #price() {
    return (1 + 99 * this.random()).toFixed(2);
  }

  #addProduct() {
    const comesBack = this.dropped.length > 0 && this.random() < 0.3;
    this.prices.set(comesBack ? this.dropped.shift() : `${this.name}${this.#nextId++}`, this.#price());
  }

  #card(sku) {
    return `<article><b class="sku">${sku}</b><i class="price">${this.prices.get(sku)}</i></article>`;
  }

  #listing(title, skus, next) {
    const entries = skus.map((sku) => this.pricesInListings ? this.#card(sku) : `<a href="/p/${sku}">${sku}</a>`);
    return { body: `<title>${title}</title>${entries.join("")}${next ? `<a href="${next}">Next</a>` : ""}` };
  }

  #answer(path) {
    if (this.trouble === "held") return { status: 429, retryAfter: 7200 };
    if (path === this.failingPath) return this.failure;
    const [, kind, id] = path.split("/");
    const skus = [...this.prices.keys()];
    if (path === "/") {
      return { body: ["/list/1", "/sale", "/members", "/private"].map((to) => `<a href=${to}>`).join("") };
    }
    if (kind === "members") return 403;
    if (kind === "sale") return this.#listing("Sale", this.sale);
    if (kind === "p" && this.prices.has(id)) return { body: `<title>${id}</title>${this.#card(id)}` };
    if (kind !== "list" || (id - 1) * PER_LISTING >= skus.length) return 404;
    const end = id * PER_LISTING;
    return this.#listing(`Page ${id}`, skus.slice(end - PER_LISTING, end), end < skus.length && `/list/${+id + 1}`);
  }
}

function spiderOf(version, skipsEmpty) {
  return {
    version,
    key: "sku",
    followLinks: true,
    *parse(page) {
      for (const card of page.querySelectorAll("article")) {
        const price = card.get(".price");
        if (price || !skipsEmpty) yield { sku: card.get(".sku"), price: price ?? "" };
      }
    },
  };
}

/** A handle on the store that stops dead at its nth commit, which may or may not have been applied. */
function dyingAt(kv, commits, isApplied) {
  let isDead = false;
  const alive = (call) => (...args) => isDead ? Promise.reject(new Error("killed")) : call(...args);
  return {
    getMany: alive((keys) => kv.getMany(keys)),
    list: (selector, options) => kv.list(selector, options),
    atomic() {
      const atomic = kv.atomic();
      const commit = atomic.commit.bind(atomic);
      atomic.commit = alive(async () => {
        if (commits-- > 0) return await commit();
        isDead = true;
        if (isApplied) await commit();
        throw new Error("killed");
      });
      return atomic;
    },
  };
}

/** By SKU: the price, or "gone". */
function readFile(path) {
  using db = new DatabaseSync(path);
  const hasRows = db.prepare("SELECT 1 FROM pragma_table_info('items') WHERE name = 'sku'").get();
  const rows = hasRows ? db.prepare("SELECT sku, price, gone FROM items").all() : [];
  return new Map(rows.map(({ sku, price, gone }) => [sku, gone ? "gone" : price]));
}

const rowsOf = (shop, rows) => new Map([...rows].filter(([sku]) => sku.startsWith(shop.name)));
const liveRows = (rows) => new Map([...rows].filter(([, value]) => value !== "gone"));

/** Each row is true or is as it was. Where the pass is believed, every price that the site showed is true. */
function checkPartial(shop, before, after, isBelieved) {
  for (const [sku, value] of after) {
    const isTrue = value === (shop.prices.get(sku) ?? "gone");
    ok(isTrue || value === before.get(sku) || !before.has(sku) && value !== "gone", `${sku} is ${value}`);
  }
  for (const sku of before.keys()) ok(after.has(sku), `${sku} is lost`);
  if (isBelieved) { for (const sku of shop.shownSkus()) deepStrictEqual(after.get(sku), shop.prices.get(sku), sku); }
}

/** Resolves to what happened, in figures. */
export async function simulateNights({ seed, nights }) {
  const random = seeded(seed);
  using dir = scratch();
  using clock = shiftedClock();
  using kv = await Deno.openKv(":memory:");
  await using shops = all([new Shop("A", false, random), new Shop("B", true, random)]);
  const out = dir("prices.sqlite");
  const spider = spiderOf("1", random() < 0.5);
  const figures = { nights, good: 0, wholeShop: 0, partial: 0, kills: 0, trials: 0, exits: { 0: 0, 1: 0, 3: 0, 4: 0 } };
  const base = {
    userAgent: AGENT,
    name: "prices",
    state: kv,
    intervalMs: 0,
    maxAttempts: 1,
    giveUpMs: 0,
    leaseMs: 60_000,
  };

  let hasHadTrial = false;

  function run(options) {
    clock.shiftMs += 180_000;
    const urls = shops.map(({ site }) => site.url);
    return crawl(urls, { ...base, spider, changedOnly: random() < 0.5, onNotice() {}, ...options }).run();
  }

  async function night() {
    const unfinishedBefore = new Set(shops.filter((shop) => shop.isUnfinished));
    const before = readFile(out);
    if (random() < 0.15) {
      const state = dyingAt(kv, Math.floor(60 * random()), random() < 0.5);
      await run({ out, state }).catch((error) => {
        if (!error.message.includes("killed")) throw error;
        figures.kills++;
      });
      for (const shop of shops) checkPartial(shop, rowsOf(shop, before), rowsOf(shop, readFile(out)), false);
    }
    const notices = [];
    const stats = await run({ out, onNotice: (notice) => notices.push(notice) });
    // Only another run's unfinished pass is a reason to give one up. A kill isn't.
    ok(hasHadTrial || !notices.join().match(/missed pages|another run/), notices.join());
    hasHadTrial = false;
    const code = exitCodeOf({ stats, refusedStarts: 0 });
    figures.exits[code]++;
    const after = readFile(out);
    for (const shop of shops) {
      const [old, rows] = [rowsOf(shop, before), rowsOf(shop, after)];
      const isInDoubt = stats.doubts.some(({ host }) => shop.site.url.endsWith(host));
      ok(!shop.site.log.some(({ path }) => path === "/private"), "robots.txt was forgotten");
      if (WHOLE_SHOP.includes(shop.trouble)) {
        ok(code !== 0, "exit 0");
        deepStrictEqual(rows, old);
      } else if (shop.trouble || unfinishedBefore.has(shop)) {
        checkPartial(shop, old, rows, !isInDoubt);
      } else {
        ok(!isInDoubt, `a false alarm: ${JSON.stringify(stats.doubts)}`);
        deepStrictEqual(liveRows(rows), shop.prices);
      }
    }
    if (shops.every((shop) => !shop.trouble && !unfinishedBefore.has(shop))) deepStrictEqual(code, 0);
    noteUnfinished(stats);
  }

  /** A host that was held or turned away goes on where it was, so its next night is half of this one. */
  function noteUnfinished({ queued }) {
    for (const shop of shops) shop.isUnfinished = queued > 0 && (shop.trouble !== undefined || shop.isUnfinished);
  }

  /** A run that doesn't write the file: whole, short, narrow, stopped half way, or a replay with another spider. */
  async function trial() {
    figures.trials++;
    hasHadTrial = true;
    const stop = new AbortController();
    const stopped = { signal: stop.signal, pipeline: [(item) => stop.abort() ?? item] };
    const replay = { cache: "only-if-cached", spider: spiderOf("other", true) };
    const options = shops[0].pick([{}, { maxPages: 3 }, { depth: 0 }, stopped, replay]);
    const stats = await run(options).catch((error) => ok(stop.signal.aborted, error));
    if (stats && !options.cache) noteUnfinished(stats);
  }

  for (let number = 1; number <= nights; number++) {
    clock.shiftMs += 25 * HOUR;
    for (const shop of shops) {
      shop.beWell();
      shop.nextDay();
    }
    const chance = number === 1 ? 1 : random();
    const kind = chance < 0.25 ? "wholeShop" : chance < 0.45 ? "partial" : "good";
    const ill = shops[0].pick(shops);
    if (kind !== "good") ill.fallIll(ill.pick(kind === "partial" ? PARTIAL : WHOLE_SHOP));
    figures[kind]++;
    try {
      await night();
      if (random() < 0.15) {
        // What the trial sees has changed since the night, and the next night must still bring the file up to date.
        for (const shop of shops) shop.nextDay();
        await trial();
      }
    } catch (error) {
      const trouble = `${ill.name}: ${ill.trouble} ${ill.failingPath ?? ""}`;
      throw new Error(`Seed ${seed}, night ${number} (${trouble}): ${error.message}`, { cause: error });
    }
  }
  return figures;
}
