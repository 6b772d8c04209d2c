/**
 * Sites that change from night to night, and whose truth is known. They know nothing of the crawler's rules.
 *
 * A site has `rows`, the true value of each key. `answer(path)` gives `{ status, headers, html, links, gives }`, where
 * `gives` has the rows that the page shows.
 */
const PER_LISTING = 4;

/** The usual ways in which a shop drops a product. With `emptied`, its page stays linked and shows no product. */
export const WAYS_TO_DROP = ["404", "410-linked", "301", "302", "soft-404", "unlinked", "emptied"];

const redirect = (status, location) => ({ status, headers: { location }, links: [location] });
const page = (title, html, links = [], gives = new Map()) => ({
  html: `<title>${title}</title><h1>${title}</h1>${html}${links.map((to) => `<a href="${to}">more</a>`).join("")}`,
  links,
  gives,
});
const card = (sku, price) => `<article><b class="sku">${sku}</b><i class="price">${price}</i></article>`;
const cards = (gives) => [...gives].map(([sku, price]) => card(sku, price)).join("");

/** By name: what a page gives in the place of its own answer. */
export const FAULTS = {
  "error": () => ({ status: 502 }),
  "forbidden": () => ({ status: 403 }),
  "challenge": () => ({ status: 202, headers: { "x-amzn-waf-action": "challenge" } }),
  "held": () => ({ status: 429, headers: { "retry-after": "7200" } }),
  "not-found": () => ({ status: 404 }),
  "back-soon": () => page("Back soon", ""),
  "database": () => ({ html: "<p>Fehler beim Aufbau einer Datenbankverbindung" }),
  "login": () => ({ html: "<form><input type=password></form>" }),
  "blank": () => ({ html: "" }),
  "waiting-room": () => redirect(302, "/queue"),
  "moved-to-notice": () => redirect(301, "/maintenance"),
  "price-renamed": (answer) => withPrices(answer, null, (html) => html.replaceAll('"price"', '"amount"')),
  "price-zero": (answer) => withPrices(answer, "0.00", (html) => html.replaceAll(/"price">[^<]*/g, '"price">0.00')),
};

function withPrices(answer, price, edit) {
  if (!answer.gives) return answer;
  return { ...answer, html: edit(answer.html), gives: new Map(answer.gives.keys().map((sku) => [sku, price])) };
}

class Site {
  rows = new Map();
  /** `{ kind, hits(path), nightsLeft }` while the site is ill. */
  fault;
  nextId = 1;

  constructor(host, random) {
    Object.assign(this, { host, random });
  }

  pick(list) {
    return list[Math.floor(this.random() * list.length)];
  }

  answer(path) {
    if (path === "/queue") return page("You are in line", "");
    if (path === "/maintenance") return page("Down for maintenance", "");
    const own = this.ownAnswer(path) ?? { status: 404 };
    return this.fault?.hits(path) ? FAULTS[this.fault.kind](own) : own;
  }

  /** The paths that links lead to tonight, with their answers. */
  reachable() {
    const answers = new Map(this.starts().map((path) => [path, this.answer(path)]));
    for (const { links = [] } of answers.values()) {
      for (const path of links) if (!answers.has(path)) answers.set(path, this.answer(path));
    }
    return answers;
  }

  starts() {
    return ["/"];
  }

  truthOf(key) {
    return this.rows.get(key);
  }
}

/** With `inListings`, the prices are on paged lists and on /sale. Otherwise each product has a page. */
export class Shop extends Site {
  /** By SKU: how the product was dropped, and its last price. */
  dropped = new Map();

  constructor(host, random, { size, dropRate, ways = WAYS_TO_DROP, inListings, isUnsteady, isWatchList }) {
    super(host, random);
    Object.assign(this, { size, dropRate, ways, inListings, isUnsteady, isWatchList });
    while (this.rows.size < size) this.#addProduct();
    this.#arrange();
    this.watched = this.order.map((sku) => `/p/${sku}`);
  }

  starts() {
    return this.isWatchList ? this.watched : ["/"];
  }

  nextDay() {
    for (const [sku, price] of [...this.rows]) {
      if (this.random() < 0.1) this.rows.set(sku, this.#price());
      if (this.random() >= this.dropRate) continue;
      this.rows.delete(sku);
      this.dropped.set(sku, { way: this.pick(this.ways), price, daysAgo: 0 });
    }
    for (const [sku, product] of this.dropped) {
      // In the end, a shop tidies up.
      if (++product.daysAgo === 20) this.dropped.set(sku, { ...product, way: "404" });
    }
    while (!this.isWatchList && this.rows.size < this.size && this.random() < 0.8) this.#addProduct();
    this.#arrange();
  }

  /** A product that is only unlinked still has its price. */
  truthOf(sku) {
    const { way, price } = this.dropped.get(sku) ?? {};
    return way === "unlinked" && !this.inListings ? price : this.rows.get(sku);
  }

  /** Whether a dropped product's page may be taken for one with a broken selector. */
  looksBroken(sku) {
    return !this.inListings && this.dropped.get(sku)?.way === "emptied";
  }

  ownAnswer(path) {
    const [, kind, id] = path.split("/");
    if (path === "/") return page("Welcome", "", ["/list/1", "/sale", "/members"]);
    if (kind === "members") return { status: 403 };
    if (kind === "sale") return this.#listing("Sale", this.sale, []);
    if (kind === "p") return this.#productPage(id);
    const start = (id - 1) * PER_LISTING;
    if (kind !== "list" || start >= this.order.length) return undefined;
    const next = start + PER_LISTING < this.order.length ? [`/list/${Number(id) + 1}`] : [];
    return this.#listing(`Page ${id}`, this.order.slice(start, start + PER_LISTING), next);
  }

  #productPage(sku) {
    const { way, price = this.rows.get(sku) } = this.dropped.get(sku) ?? {};
    const gives = new Map([[sku, price]]);
    if (this.rows.has(sku) || way === "unlinked") return page(`Product ${sku}`, cards(gives), [], gives);
    if (way === "emptied") return page(`Product ${sku}`, "<p>We no longer sell this product.");
    if (way === "soft-404") return page("Page not found", "");
    if (way === "301" || way === "302") return redirect(Number(way), "/");
    return { status: way === "410-linked" ? 410 : 404 };
  }

  #listing(title, skus, next) {
    if (!this.inListings) return page(title, skus.join(), [...skus.map((sku) => `/p/${sku}`), ...next]);
    const gives = new Map(skus.map((sku) => [sku, this.rows.get(sku)]));
    return page(title, cards(gives), next, gives);
  }

  #arrange() {
    const stillLinked = this.dropped.entries().filter(([, { way }]) => way === "410-linked" || way === "emptied");
    this.order = [...this.rows.keys(), ...this.inListings ? [] : stillLinked.map(([sku]) => sku)];
    const rank = new Map(this.order.map((sku, i) => [sku, this.isUnsteady ? this.random() : i]));
    this.order.sort((first, second) => rank.get(first) - rank.get(second));
    this.sale = [...this.rows.keys()].filter(() => this.random() < 0.15);
  }

  #price() {
    return (1 + 999 * this.random()).toFixed(2);
  }

  #addProduct() {
    const comesBack = this.dropped.size > 0 && this.random() < 0.2;
    // Every shop has the same SKUs.
    const sku = comesBack ? this.pick([...this.dropped.keys()]) : `S${this.nextId++}`;
    this.dropped.delete(sku);
    this.rows.set(sku, this.#price());
  }
}

/** Its rows are pages, by path, and their values are titles. */
class PageSite extends Site {
  pageAt(path, links) {
    const title = this.truthOf(path);
    return page(title, `<p>${`All about ${path}. `.repeat(20)}`, links, new Map([[path, title]]));
  }

  looksBroken() {
    return false;
  }
}

/** Its front page has the latest stories. Older ones still answer, and nothing links to them. */
export class NewsSite extends PageSite {
  #archive = new Map();

  constructor(host, random, { size }) {
    super(host, random);
    this.size = size;
    while (this.rows.size <= size) this.nextDay();
  }

  nextDay() {
    this.rows.set("/", "Front page");
    for (let i = 0; i < this.size / 3; i++) this.rows.set(`/story/${this.nextId}`, `Story ${this.nextId++}`);
    for (const path of [...this.rows.keys()].slice(1, -this.size)) {
      this.#archive.set(path, this.rows.get(path));
      this.rows.delete(path);
    }
  }

  truthOf(path) {
    return this.rows.get(path) ?? this.#archive.get(path);
  }

  ownAnswer(path) {
    return this.truthOf(path) && this.pageAt(path, path === "/" ? [...this.rows.keys()] : ["/"]);
  }
}

/** Pages are edited, added and deleted. The index keeps a `nofollow` link to a deleted page. */
export class Wiki extends PageSite {
  #deleted = [];

  constructor(host, random, { size }) {
    super(host, random);
    this.size = size;
    this.nextDay();
  }

  nextDay() {
    this.rows.set("/", "Index");
    for (const path of [...this.rows.keys()].slice(1)) {
      if (this.random() < 0.1) this.rows.set(path, `Topic ${path}, revision ${this.nextId++}`);
      if (this.random() >= 0.03) continue;
      this.rows.delete(path);
      this.#deleted.push(path);
    }
    while (this.rows.size < this.size) this.rows.set(`/wiki/${this.nextId}`, `Topic ${this.nextId++}`);
  }

  ownAnswer(path) {
    if (!this.rows.has(path)) return undefined;
    const answer = this.pageAt(path, path === "/" ? [...this.rows.keys()] : ["/"]);
    const redLinks = path === "/" ? this.#deleted.map((to) => `<a rel=nofollow href="${to}">new</a>`) : [];
    return { ...answer, html: answer.html + redLinks.join("") };
  }
}
