/**
 * A small shop that misbehaves on purpose, and an auditor that judges a client by the shop's access log.
 * Point any scraper at it: `deno run -A fake_site.ts 8099` prints the log, and the verdict on Ctrl-C.
 *
 * ```ts
 * import { deepStrictEqual } from "node:assert";
 * import { startFakeSite } from "@doorstep/fetch/fake-site";
 *
 * await using site = startFakeSite({ routes: { "/about": [{ status: 429, retryAfter: 60 }, 200] } });
 * for (const path of ["/about", "/about"]) await (await fetch(site.url + path)).text();
 * deepStrictEqual(site.audit().map((breach) => breach.kind), ["inside-retry-after"]);
 * ```
 *
 * @module
 */
import { hash } from "node:crypto";
import { parseArgs } from "node:util";

// ── Public types ────────────────────────────────────────────────────────────────────────────────────

/** One scripted answer. */
export interface Reply {
  /** Default 200, or 302 with `redirect`. A 200 becomes a 304 if the request's validator matches. */
  status?: number;
  /** Default for a 200: the shop's page at this path, or else a page that names the path. */
  body?: string | Uint8Array;
  /** Replace the defaults, which are an HTML Content-Type and an ETag. `null` leaves one out. */
  headers?: Record<string, string | null>;
  /** The Location. */
  redirect?: string;
  /** Seconds, sent as Retry-After. */
  retryAfter?: number;
  /** Sends `retryAfter` as an HTTP-date instead. */
  retryAfterAsDate?: boolean;
  /** The wait before the headers. */
  delayMs?: number;
  /** `hang` never answers. The others spoil the body: it breaks off, never ends, or comes a byte at a time. */
  fault?: "hang" | "cut-off" | "endless" | "drip";
  /** Adds an opt-out from AI training to the answer, in this form. */
  optOut?: OptOutForm;
}

/** The ways in which a page can opt out: by a header, or by a meta tag. */
export type OptOutForm =
  | "content-signal"
  | "content-usage"
  | "x-robots-tag"
  | "tdm-header"
  | "meta-robots"
  | "tdm-meta";

/** One rule of tdmrep.json. */
export interface TdmRule {
  /** A pattern as in robots.txt. The first rule that matches decides. */
  location: string;
  /** 1 reserves the right to mine the text and data. */
  "tdm-reservation": 0 | 1;
}

/** How a path is answered: a status or a reply; a list of them, whose last repeats; or a function that chooses. */
export type Script = number | Reply | (number | Reply)[] | ((request: Request) => number | Reply);

/** So many requests in a window of time. A window begins with the first request after the last one has ended. */
export interface Quota {
  /** Requests in one window, robots.txt included. */
  limit: number;
  /** The length of a window. */
  windowMs: number;
  /**
   * The headers' form: one of the IETF draft's three, or `X-RateLimit-*` with its reset as seconds from now, a Unix time
   * or an ISO 8601 time. Default `ietf-08`.
   */
  form?: "ietf-06" | "ietf-07" | "ietf-08" | "x-seconds" | "x-unix" | "x-iso";
}

/**
 * What is wrong with the site on a bad night.
 * - `aws-challenge`, `cloudflare-challenge`, `anubis`, `payment`: a bot challenge, or a 402, for every URL.
 * - `cdn-error`: 522 for every URL.
 * - `back-soon`: the same web page for every URL, with status 200, the time and a request id.
 * - `forbidden`, `not-found`: 403 or 404 for every page.
 * - `logged-out`: every page redirects to a login form.
 * - `price-renamed`, `price-empty`: the price has another class and key, or is blank.
 * - `robots-stand-in`: only robots.txt is replaced, by a web page.
 */
export type Trouble =
  | "aws-challenge"
  | "cloudflare-challenge"
  | "anubis"
  | "payment"
  | "cdn-error"
  | "back-soon"
  | "forbidden"
  | "not-found"
  | "logged-out"
  | "price-renamed"
  | "price-empty"
  | "robots-stand-in";

/**
 * How the product pages are written.
 * - `plain`: "€ 12.99", with JSON-LD.
 * - `german`: "1.299,00 €", with microdata.
 * - `british`: raised pence, a struck-out old price and a stock line, with no markup.
 */
export type ShopStyle = "plain" | "german" | "british";

/** Options of {@linkcode startFakeSite}. */
export interface FakeSiteOptions {
  /** Default: a free one. The site listens on 127.0.0.1 only. */
  port?: number;
  /** The text of robots.txt. The default forbids /cart. To make it fail, script `/robots.txt` in `routes`. */
  robots?: string;
  /** Served as `/.well-known/tdmrep.json`. Default: there is no such file. */
  tdmrep?: TdmRule[];
  /** Scripts by path with query, or by path. `*` takes the place of the shop, for all else but robots.txt. */
  routes?: Record<string, Script>;
  /** Products in the shop. Default 12. */
  products?: number;
  /** Default `plain`. */
  style?: ShopStyle;
  /** Makes the shop a single-page app: every route is one empty shell, which a script fills from `/api/`. */
  singlePage?: boolean;
  /** The wait before every answer. Default 0. */
  latencyMs?: number;
  /** How far the site's clock is ahead of this machine's. Default 0. */
  clockSkewMs?: number;
  /** A rate limit, which every answer states in its headers. A request past it is answered 429. Default: none. */
  quota?: Quota;
  /** Called with each log entry once it is answered. */
  onAnswer?: (entry: AccessEntry) => void;
}

/** One line of an access log. Times are milliseconds since 1970, on the site's clock. */
export interface AccessEntry {
  /** When the request arrived. */
  time: number;
  /** The path with its query. */
  path: string;
  /** 0 while it is unanswered. */
  status: number;
  /** The request's headers, by lower-case name. */
  headers?: Record<string, string>;
  /** When the answer's headers left. Default `time`. */
  answeredAt?: number;
  /** The Retry-After header that was sent. */
  retryAfter?: string;
  /** What its rate-limit headers said: the requests that were left, and when more would be allowed. */
  quota?: { remaining: number; resetAt: number };
  /** The shop's day. */
  day?: number;
}

/** A running fake site. */
export interface FakeSite extends AsyncDisposable {
  /** Its origin, such as `http://127.0.0.1:8099`. */
  readonly url: string;
  /** Every request, in order of arrival. */
  readonly log: AccessEntry[];
  /** The scripts, which may be changed while it runs. */
  readonly routes: Record<string, Script>;
  /**
   * From day 2, every fourth product has a new price, product 2 is gone, and one more is on sale. In the `british` style,
   * product 3 is sold out.
   */
  day: number;
  /** What is wrong with the site just now, on top of its scripts. */
  trouble?: Trouble;
  /** Audits the log against the site's robots.txt. */
  audit(options?: AuditOptions): Breach[];
  /** Stops the site and its unfinished answers. */
  close(): Promise<void>;
}

// ── The shop: the pages that the site has unless a script says otherwise ─────────────────────────────

const PRODUCTS_PER_PAGE = 5;
const GOODS = ["Kettle", "Teapot", "Doormat", "Lantern", "Letterbox", "Boot scraper", "Umbrella stand"];
const DISCONTINUED_ID = 2;
const SOLD_OUT_ID = 3;

/** What the shop's pages depend on. */
interface Shop {
  /** How many products there are on day 1. */
  products: number;
  day: number;
  style: ShopStyle;
  singlePage?: boolean;
}

/** One product, as it is on one day. */
interface Product {
  name: string;
  sku: string;
  /** With two decimals, such as "12.99". */
  price: string;
  firstPrice: string;
  isSoldOut: boolean;
}

function productIds({ products, day }: Shop): number[] {
  const firstDay = Array.from({ length: products }, (_, i) => i + 1);
  if (day <= 1) return firstDay;
  return [...firstDay, products + 1].filter((id) => id !== DISCONTINUED_ID);
}

function priceOf(id: number, day: number): string {
  const euros = 5 + (id * 7) % 40;
  const isReduced = day > 1 && id % 4 === 0;
  const price = isReduced ? euros - 0.51 : euros + 0.99;
  return price.toFixed(2);
}

function htmlPage(title: string, content: string): Reply {
  const head = `<!doctype html><html lang="en"><meta charset="utf-8"><title>${title}</title>`;
  const nav = `<nav><a href="/">Home</a> <a href="/about">About</a> <a href="/cart">Cart</a></nav>`;
  return { body: `${head}${nav}<h1>${title}</h1>${content}</html>\n` };
}

function productList(ids: number[]): string {
  const items = ids.map((id) => `<li><a href="/product/${id}">Product ${id}</a>`);
  return `<ul>${items.join("")}</ul>`;
}

function productOf({ day }: Shop, id: number): Product {
  return {
    name: `${GOODS[(id - 1) % GOODS.length]} no. ${id}`,
    sku: `DS-${1000 + id}`,
    price: priceOf(id, day),
    firstPrice: priceOf(id, 1),
    isSoldOut: day > 1 && id === SOLD_OUT_ID,
  };
}

function plainOffer({ name, sku, price }: Product): string {
  const offers = { "@type": "Offer", price, priceCurrency: "EUR" };
  const jsonLd = { "@context": "https://schema.org", "@type": "Product", sku, name, offers };
  const script = `<script type="application/ld+json">${JSON.stringify(jsonLd)}</script>`;
  return `<p class="sku">${sku}</p><p class="price">€ ${price}</p>${script}`;
}

/** Its prices are a hundred times the others', so that they have a thousands separator. */
function germanOffer({ name, sku, price }: Product): string {
  const euros = Math.round(100 * Number(price));
  const shown = euros.toLocaleString("de-DE", { minimumFractionDigits: 2 });
  return `<div itemscope itemtype="https://schema.org/Product"><meta itemprop="name" content="${name}">
<p>Artikelnummer: <span class="sku" itemprop="sku">${sku}</span></p>
<div itemprop="offers" itemscope itemtype="https://schema.org/Offer">
<meta itemprop="price" content="${euros}"><meta itemprop="priceCurrency" content="EUR">
<p class="price">${shown} €</p><button>In den Warenkorb</button></div></div>`;
}

function britishOffer({ sku, price, firstPrice, isSoldOut }: Product): string {
  const [pounds, pence] = price.split(".");
  const oldPrice = price === firstPrice ? "" : `<del>£${firstPrice}</del> `;
  const stock = isSoldOut
    ? `<p class="stock">Sold out</p>`
    : `<p class="stock">In stock</p><button>Add to basket</button>`;
  return `<p class="price">${oldPrice}£${pounds}<sup>${pence}</sup></p>${stock}<p>SKU: <span class="sku">${sku}</span></p>`;
}

const OFFERS: Record<ShopStyle, (product: Product) => string> = {
  plain: plainOffer,
  german: germanOffer,
  british: britishOffer,
};

function productPage(shop: Shop, id: number): Reply | undefined {
  if (!productIds(shop).includes(id)) return undefined;
  const product = productOf(shop, id);
  return htmlPage(product.name, OFFERS[shop.style](product));
}

function listingPage(shop: Shop, url: URL): Reply | undefined {
  const ids = productIds(shop);
  const page = Number(url.searchParams.get("page") ?? 1);
  const end = page * PRODUCTS_PER_PAGE;
  const shown = ids.slice(end - PRODUCTS_PER_PAGE, end);
  if (shown.length === 0) return undefined;
  const next = end < ids.length ? `<a rel="next" href="/products?page=${page + 1}">Next</a>` : "";
  return htmlPage(`Products, page ${page}`, productList(shown) + next);
}

function sitemap(shop: Shop, url: URL): Reply {
  const entries = productIds(shop).map((id) => `<url><loc>${url.origin}/product/${id}</loc></url>`);
  const body = `<urlset xmlns="http://www.sitemaps.org/schemas/sitemap/0.9">\n${entries.join("\n")}\n</urlset>\n`;
  return { body, headers: { "content-type": "application/xml" } };
}

/** The shop's page at a URL, if it has one. */
function shopPage(shop: Shop, url: URL): Reply | undefined {
  const product = /^\/product\/(?<id>\d+)$/.exec(url.pathname)?.groups;
  if (product) return productPage(shop, Number(product.id));
  if (url.pathname.startsWith("/blog/")) return blogPage(url);
  switch (url.pathname) {
    case "/":
      return htmlPage("The Doorstep Shop", `<a href="/products">Products</a> <a href="/sale">Sale</a>`);
    case "/products":
      return listingPage(shop, url);
    case "/sale":
      return { status: 301, redirect: "/offers" };
    case "/offers":
      // The second link is broken on purpose.
      return htmlPage("Offers", `${productList([1])}<a href="/last-summer">Last summer's offers</a>`);
    case "/about":
      return htmlPage("About us", "<p>Write to shop@example.com or ring +44 20 7946 0123.</p>");
    case "/cart":
      return htmlPage("Your cart", "<p>Robots are asked to stay out of here.</p>");
    case "/sitemap.xml":
      return sitemap(shop, url);
    default:
      return undefined;
  }
}

// ── The blog and the customers' area. The shop doesn't link to them, so each can be crawled by itself ─

const POSTS = [
  {
    path: "/blog/descaling",
    title: "How to descale a kettle",
    date: "2026-01-05",
    text: `Boil <b>vinegar</b> and water in your <a href="/product/1">kettle</a>, and rinse it twice.`,
  },
  {
    path: "/blog/doormats",
    title: "Coir or rubber?",
    date: "2026-01-12",
    text: "Coir scrapes off more mud, but rubber lasts longer in the rain.",
  },
  {
    path: "/blog/poem",
    title: "Ode to a boot scraper",
    date: "2026-01-19",
    text: "You wait by the door in all weathers, and ask for nothing but mud.",
    optOut: "meta-robots" as const,
  },
];

function blogPage({ pathname }: URL): Reply | undefined {
  if (pathname === "/blog/") {
    const items = POSTS.map(({ path, title }) => `<li><a href="${path}">${title}</a>`);
    return htmlPage("The Doorstep Blog", `<ul>${items.join("")}</ul>`);
  }
  const post = POSTS.find(({ path }) => path === pathname);
  if (!post) return undefined;
  const byline = `<p class="byline">By Ada Porter, <time datetime="${post.date}">${post.date}</time></p>`;
  const footer = "<footer>Copyright The Doorstep Shop</footer>";
  return { ...htmlPage(post.title, `${byline}<p>${post.text}</p>${footer}`), optOut: post.optOut };
}

const PASSWORD = "open-sesame";
const FORM_TOKEN = "c5f1e2";
const SESSION_COOKIE = "session=7d41b09a";
const ORDER_IDS = [1, 2];
const LOGIN_FORM = `<form id="login" method="post"><input type="hidden" name="token" value="${FORM_TOKEN}">
<input name="user"><input name="password" type="password"><button>Sign in</button></form>`;

/** Any user name will do. The hidden token must come back, as it does from a browser. */
function loginReply(form: URLSearchParams | undefined): Reply {
  const isAccepted = form?.get("token") === FORM_TOKEN && form.get("password") === PASSWORD;
  if (!isAccepted) return htmlPage("Sign in", LOGIN_FORM);
  return { status: 303, redirect: "/orders/", headers: { "set-cookie": `${SESSION_COOKIE}; Path=/` } };
}

function ordersPage(shop: Shop, { pathname }: URL): Reply | undefined {
  if (pathname === "/orders/") {
    const items = ORDER_IDS.map((id) => `<li><a class="order" href="/orders/${id}">Order ${id}</a>`);
    return htmlPage("Your orders", `<ul>${items.join("")}</ul>`);
  }
  const id = ORDER_IDS.find((id) => pathname === `/orders/${id}`);
  if (id === undefined) return undefined;
  return htmlPage(`Order ${id}`, `<p class="total">€ ${productOf(shop, id).firstPrice}</p>`);
}

/** What the customers' area has for a request, if anything. `form` is what the request has posted. */
function customersReply(shop: Shop, request: Request, form: URLSearchParams | undefined): Reply | undefined {
  const url = new URL(request.url);
  if (url.pathname === "/login") return loginReply(form);
  if (!url.pathname.startsWith("/orders/")) return undefined;
  const isSignedIn = request.headers.get("cookie")?.includes(SESSION_COOKIE);
  return isSignedIn ? ordersPage(shop, url) : { redirect: "/login" };
}

function isLoginPost({ method, url }: Request): boolean {
  return method === "POST" && new URL(url).pathname === "/login";
}

// ── The single-page shop: the same products, behind a script and a JSON API ──────────────────────────

const APP_SHELL = `<!doctype html><html lang="en"><meta charset="utf-8"><title>The Doorstep Shop</title>
<link rel="stylesheet" href="/app.css"><script type="module" src="/app.js"></script>
<noscript>You need to enable JavaScript to run this app.</noscript><div id="root"></div></html>
`;

/** Like a real app, it also asks for what a crawler should leave alone: images, a beacon and a forbidden path. */
const APP_SCRIPT = `
function show(title, content) {
  document.title = title;
  const nav = '<nav><a href="/">Home</a> <a href="/cart">Cart</a></nav>';
  document.querySelector("#root").innerHTML = nav + "<main><h1>" + title + "</h1>" + content + "</main>";
}

function showListing({ page, ids, hasMore }) {
  const items = ids.map((id) => '<li><a href="/product/' + id + '">Product ' + id + "</a>");
  const next = hasMore ? '<a rel="next" href="/products?page=' + (page + 1) + '">Next</a>' : "";
  show("Products, page " + page, "<ul>" + items.join("") + "</ul>" + next);
}

function showProduct({ name, sku, price }) {
  show(name, '<img src="/images/' + sku + '.jpg"><p class="sku">' + sku + '</p><p class="price">€ ' + price + "</p>");
}

const { pathname, search } = location;
navigator.sendBeacon("/analytics", pathname);
fetch("/cart/count").catch(() => {});
try {
  if (pathname === "/") show("The Doorstep Shop", '<a href="/products">Products</a>');
  else {
    const response = await fetch("/api" + pathname + search);
    if (!response.ok) show("Not found", "");
    else if (pathname === "/products") showListing(await response.json());
    else showProduct(await response.json());
  }
} catch {
  show("Something went wrong", "");
}
`;

function jsonReply(value: object): Reply {
  return { body: JSON.stringify(value), headers: { "content-type": "application/json" } };
}

function apiReply(shop: Shop, url: URL): Reply | undefined {
  const ids = productIds(shop);
  if (url.pathname === "/api/products") {
    const page = Number(url.searchParams.get("page") ?? 1);
    const end = page * PRODUCTS_PER_PAGE;
    return jsonReply({ page, ids: ids.slice(end - PRODUCTS_PER_PAGE, end), hasMore: end < ids.length });
  }
  const id = ids.find((id) => url.pathname === `/api/product/${id}`);
  if (id === undefined) return undefined;
  const { name, sku, price } = productOf(shop, id);
  return jsonReply({ name, sku, price });
}

/** What the single-page shop has at a URL, if anything. */
function singlePageReply(shop: Shop, url: URL): Reply | undefined {
  if (url.pathname.startsWith("/api/")) return apiReply(shop, url);
  switch (url.pathname) {
    case "/app.js":
      return { body: APP_SCRIPT, headers: { "content-type": "text/javascript; charset=utf-8" } };
    case "/app.css":
      return { body: "body { background: url(/images/paper.png) }", headers: { "content-type": "text/css" } };
    case "/sitemap.xml":
      return sitemap(shop, url);
    default:
      return { body: APP_SHELL };
  }
}

// ── From a request to a Reply ────────────────────────────────────────────────────────────────────────

const ROBOTS_PATH = "/robots.txt";

/** What the site serves at this moment. */
interface Content {
  robots: string;
  routes: Record<string, Script>;
  shop: Shop;
}

/** What the site has at a URL apart from its scripts. */
function usualReply({ robots, routes, shop }: Content, request: Request, form?: URLSearchParams): Reply | undefined {
  const url = new URL(request.url);
  if (url.pathname === ROBOTS_PATH) return { body: robots, headers: { "content-type": "text/plain" } };
  if (routes["*"]) return undefined;
  if (shop.singlePage) return singlePageReply(shop, url);
  return customersReply(shop, request, form) ?? shopPage(shop, url);
}

function scriptFor(routes: Record<string, Script>, url: URL): Script | undefined {
  const ownScript = routes[url.pathname + url.search] ?? routes[url.pathname];
  if (url.pathname === ROBOTS_PATH) return ownScript;
  return ownScript ?? routes["*"];
}

/** Plays scripts, and remembers how far it has come in each one that is a list. */
class ScriptPlayer {
  readonly #timesPlayed = new WeakMap<object, number>();

  next(script: Script, request: Request): Reply {
    if (typeof script === "number") return { status: script };
    if (typeof script === "function") return this.next(script(request), request);
    if (!Array.isArray(script)) return script;
    const timesPlayed = this.#timesPlayed.get(script) ?? 0;
    this.#timesPlayed.set(script, timesPlayed + 1);
    return this.next(script[Math.min(timesPlayed, script.length - 1)], request);
  }
}

function chooseReply(content: Content, player: ScriptPlayer, request: Request, form?: URLSearchParams): Reply {
  const url = new URL(request.url);
  const usual = usualReply(content, request, form);
  const script = scriptFor(content.routes, url);
  if (script === undefined) return usual ?? { status: 404, ...htmlPage("Not found", "") };

  const reply = player.next(script, request);
  const needsPage = (reply.status ?? 200) === 200 && !reply.redirect && reply.body === undefined;
  if (!needsPage) return reply;
  // A script such as `200` or `{ delayMs: 50 }` only changes how the usual page is served.
  const page = usual ?? { body: `<title>${url.pathname}</title>` };
  return { ...page, ...reply, headers: { ...page.headers, ...reply.headers } };
}

// ── Bad nights ───────────────────────────────────────────────────────────────────────────────────────

/** Turns the reply that the site would give on a good night into the one that it gives now. */
type Spoiler = (reply: Reply, path: string) => Reply;

function backSoonPage(): Reply {
  const details = `Request ID: ${crypto.randomUUID()}, at ${new Date().toISOString()}`;
  return { body: `<!doctype html><title>Back soon</title><h1>We'll be back soon</h1><p>${details}</p>` };
}

function forPages(spoil: Spoiler): Spoiler {
  return (reply, path) => path === ROBOTS_PATH ? reply : spoil(reply, path);
}

function rewritingPages(rewrite: (html: string) => string): Spoiler {
  return forPages((reply) => typeof reply.body === "string" ? { ...reply, body: rewrite(reply.body) } : reply);
}

const SIGN_IN_PAGE = `<title>Sign in</title><form id="login" method="post"><input name="user"></form>`;

const TROUBLES: Record<Trouble, Spoiler> = {
  "aws-challenge": () => ({ status: 202, body: "", headers: { "x-amzn-waf-action": "challenge" } }),
  "cloudflare-challenge": () => ({ status: 403, body: "Just a moment...", headers: { "cf-mitigated": "challenge" } }),
  "anubis": () => ({ body: `<title>Making sure you're not a bot</title><script id="anubis_challenge">{}</script>` }),
  "payment": () => ({ status: 402, headers: { "crawler-price": "USD 0.01" } }),
  "cdn-error": () => ({ status: 522 }),
  "back-soon": backSoonPage,
  "forbidden": forPages(() => ({ status: 403, body: "Forbidden" })),
  "not-found": forPages(() => ({ status: 404, body: "Not found" })),
  "logged-out": forPages((_reply, path) => path === "/login" ? { body: SIGN_IN_PAGE } : { redirect: "/login" }),
  "price-renamed": rewritingPages((html) => html.replaceAll('"price"', '"amount"')),
  "price-empty": rewritingPages((html) => html.replace(/(class="price">)[^<]*|("price":")[^"]*/g, "$1$2")),
  "robots-stand-in": (reply, path) => path === ROBOTS_PATH ? backSoonPage() : reply,
};

function withTrouble(reply: Reply, trouble: Trouble | undefined, request: Request): Reply {
  return trouble ? TROUBLES[trouble](reply, new URL(request.url).pathname) : reply;
}

// ── Opt-outs ─────────────────────────────────────────────────────────────────────────────────────────

const TDMREP_PATH = "/.well-known/tdmrep.json";

const OPT_OUTS: Record<OptOutForm, { headers?: Reply["headers"]; tag?: string }> = {
  "content-signal": { headers: { "content-signal": "search=yes, ai-train=no" } },
  "content-usage": { headers: { "content-usage": "train-ai=n" } },
  "x-robots-tag": { headers: { "x-robots-tag": "noai" } },
  "tdm-header": { headers: { "tdm-reservation": "1" } },
  "meta-robots": { tag: `<meta name="robots" content="noai">` },
  "tdm-meta": { tag: `<meta name="tdm-reservation" content="1">` },
};

function withOptOut(reply: Reply): Reply {
  if (!reply.optOut) return reply;
  const { headers, tag = "" } = OPT_OUTS[reply.optOut];
  const body = typeof reply.body === "string" ? reply.body.replace(/^(<!doctype html>)?/i, `$&${tag}`) : reply.body;
  return { ...reply, body, headers: { ...headers, ...reply.headers } };
}

function tdmrepRoutes(rules: TdmRule[] | undefined): Record<string, Script> {
  if (!rules) return {};
  return { [TDMREP_PATH]: { body: JSON.stringify(rules), headers: { "content-type": "application/json" } } };
}

// ── From a Reply to a Response. A new field of Reply takes effect here ───────────────────────────────

const STATUSES_WITHOUT_BODY = [204, 205, 304];
/** About twelve days, which is within what a timer can count. */
const HANG_MS = 2 ** 30;
/** The wait before each drip, and before a body breaks off. */
const FAULT_PAUSE_MS = 50;
const ENDLESS_CHUNK_BYTES = 65_536;

/** Resolves after `ms`, or as soon as the site closes. */
function pause(ms: number, closing: AbortSignal): Promise<void> {
  return new Promise((resolve) => {
    const timer = setTimeout(end, closing.aborted ? 0 : ms);
    closing.addEventListener("abort", end);
    function end(): void {
      clearTimeout(timer);
      closing.removeEventListener("abort", end);
      resolve();
    }
  });
}

function spaces(count: number): Uint8Array {
  return new TextEncoder().encode(" ".repeat(count));
}

async function* cutOffBody(body: Uint8Array, closing: AbortSignal): AsyncGenerator<Uint8Array> {
  yield body.subarray(0, Math.floor(body.length / 2));
  // The pause lets the client receive the headers and the first half before the connection breaks.
  await pause(FAULT_PAUSE_MS, closing);
}

function* endlessBody(body: Uint8Array, closing: AbortSignal): Generator<Uint8Array> {
  yield body;
  const filler = spaces(ENDLESS_CHUNK_BYTES);
  while (!closing.aborted) yield filler;
}

async function* drippingBody(body: Uint8Array, closing: AbortSignal): AsyncGenerator<Uint8Array> {
  yield body;
  while (true) {
    await pause(FAULT_PAUSE_MS, closing);
    if (closing.aborted) return;
    yield spaces(1);
  }
}

function bodyToSend(body: Uint8Array, fault: Reply["fault"], closing: AbortSignal): BodyInit {
  switch (fault) {
    case "cut-off":
      return ReadableStream.from(cutOffBody(body, closing));
    case "endless":
      return ReadableStream.from(endlessBody(body, closing));
    case "drip":
      return ReadableStream.from(drippingBody(body, closing));
    default:
      return body as BodyInit;
  }
}

function statusOf(reply: Reply): number {
  return reply.status ?? (reply.redirect ? 302 : 200);
}

/** An HTTP-date has whole seconds. Rounding up keeps the wait from being shorter than the script asked. */
function httpDateAfter(now: number, seconds: number): string {
  return new Date(Math.ceil(now / 1000 + seconds) * 1000).toUTCString();
}

function responseHeaders(reply: Reply, body: Uint8Array, now: number): Headers {
  const headers = new Headers({ "content-type": "text/html; charset=utf-8", date: new Date(now).toUTCString() });
  if (statusOf(reply) === 200) headers.set("etag", `"${hash("sha1", body).slice(0, 16)}"`);
  if (reply.redirect) headers.set("location", reply.redirect);
  if (reply.retryAfter !== undefined) {
    const retryAfter = reply.retryAfterAsDate ? httpDateAfter(now, reply.retryAfter) : String(reply.retryAfter);
    headers.set("retry-after", retryAfter);
  }
  // Promising more than is sent lets the client notice the cut, even in an empty body.
  if (reply.fault === "cut-off") headers.set("content-length", String(body.length + 1));
  for (const [name, value] of Object.entries(reply.headers ?? {})) {
    if (value === null) headers.delete(name);
    else headers.set(name, value);
  }
  return headers;
}

/** Whether the request shows that the client has this very page. An ETag counts before a date. */
function isNotModified(request: Request, headers: Headers): boolean {
  const etag = request.headers.get("if-none-match");
  if (etag !== null) return etag !== "" && etag === headers.get("etag");
  const date = request.headers.get("if-modified-since");
  return Boolean(date) && date === headers.get("last-modified");
}

function respond(reply: Reply, request: Request, now: number, closing: AbortSignal): Response {
  const body = reply.body instanceof Uint8Array ? reply.body : new TextEncoder().encode(reply.body);
  const headers = responseHeaders(reply, body, now);
  let status = statusOf(reply);
  if (status === 200 && !reply.fault && isNotModified(request, headers)) status = 304;
  if (STATUSES_WITHOUT_BODY.includes(status)) return new Response(null, { status, headers });
  return new Response(bodyToSend(body, reply.fault, closing), { status, headers });
}

// ── The quota ────────────────────────────────────────────────────────────────────────────────────────

type QuotaLeft = NonNullable<AccessEntry["quota"]>;

class QuotaCounter {
  #used = 0;
  #resetAt = -Infinity;

  constructor(readonly quota: Quota) {}

  /** Counts a request that has arrived. */
  count(time: number): { left: QuotaLeft; isOver: boolean } {
    const { limit, windowMs } = this.quota;
    if (time >= this.#resetAt) {
      this.#used = 0;
      this.#resetAt = time + windowMs;
    }
    this.#used++;
    return { left: { remaining: Math.max(limit - this.#used, 0), resetAt: this.#resetAt }, isOver: this.#used > limit };
  }
}

/** Times are rounded up, so that a client that believes them never comes too soon. */
function quotaHeaders(quota: Quota, { remaining, resetAt }: QuotaLeft, now: number): Record<string, string> {
  const { limit, form = "ietf-08" } = quota;
  const window = Math.ceil(quota.windowMs / 1000);
  const seconds = Math.max(Math.ceil((resetAt - now) / 1000), 0);
  function threeHeaders(prefix: string, reset: string | number): Record<string, string> {
    return {
      [`${prefix}-limit`]: `${limit}`,
      [`${prefix}-remaining`]: `${remaining}`,
      [`${prefix}-reset`]: `${reset}`,
    };
  }
  switch (form) {
    case "ietf-06":
      return { ...threeHeaders("ratelimit", seconds), "ratelimit-policy": `${limit};w=${window}` };
    case "ietf-07":
      return {
        "ratelimit": `limit=${limit}, remaining=${remaining}, reset=${seconds}`,
        "ratelimit-policy": `${limit};w=${window}`,
      };
    case "ietf-08":
      return {
        "ratelimit": `"default";r=${remaining};t=${seconds}`,
        "ratelimit-policy": `"default";q=${limit};w=${window}`,
      };
    case "x-seconds":
      return threeHeaders("x-ratelimit", seconds);
    case "x-unix":
      return threeHeaders("x-ratelimit", Math.ceil(resetAt / 1000));
    case "x-iso":
      return threeHeaders("x-ratelimit", new Date(Math.ceil(resetAt)).toISOString());
  }
}

// ── The server ───────────────────────────────────────────────────────────────────────────────────────

/** Starts the site. */
export function startFakeSite(options: FakeSiteOptions = {}): FakeSite {
  const { port = 0, products = 12, style = "plain", singlePage, latencyMs = 0, clockSkewMs = 0 } = options;
  const closing = new AbortController();
  const player = new ScriptPlayer();
  const counter = options.quota && new QuotaCounter(options.quota);

  /** Unlike `Date.now()`, this has fractions of a millisecond, which the auditor needs for short gaps. */
  function siteTime(): number {
    return performance.timeOrigin + performance.now() + clockSkewMs;
  }

  function logArrival(request: Request): AccessEntry {
    const time = siteTime();
    const { pathname, search } = new URL(request.url);
    const headers = Object.fromEntries(request.headers);
    const entry: AccessEntry = { time, path: pathname + search, status: 0, headers, day: site.day };
    site.log.push(entry);
    return entry;
  }

  async function answer(request: Request): Promise<Response> {
    const entry = logArrival(request);
    const form = isLoginPost(request) ? new URLSearchParams(await request.text()) : undefined;
    const content = { robots, routes: site.routes, shop: { products, day: site.day, style, singlePage } };
    const counted = counter?.count(entry.time);
    const usual: Reply = counted?.isOver ? { status: 429 } : chooseReply(content, player, request, form);
    const reply = withTrouble(withOptOut(usual), site.trouble, request);
    if (reply.fault === "hang") {
      await pause(HANG_MS, closing.signal);
      // The server can't shut down until every handler has returned. The log keeps the request as unanswered.
      return new Response(null, { status: 503 });
    }
    const delayMs = latencyMs + (reply.delayMs ?? 0);
    if (delayMs) await pause(delayMs, closing.signal);

    entry.answeredAt = siteTime();
    entry.quota = counted?.left;
    const headers = { ...counted && quotaHeaders(options.quota!, counted.left, entry.answeredAt), ...reply.headers };
    const response = respond({ ...reply, headers }, request, entry.answeredAt, closing.signal);
    entry.status = response.status;
    entry.retryAfter = response.headers.get("retry-after") ?? undefined;
    options.onAnswer?.(entry);
    return response;
  }

  const server = Deno.serve({ port, hostname: "127.0.0.1", onListen(): void {} }, answer);
  const url = `http://127.0.0.1:${server.addr.port}`;
  const robots = options.robots ?? `User-agent: *\nDisallow: /cart\n\nSitemap: ${url}/sitemap.xml\n`;
  const site: FakeSite = {
    url,
    log: [],
    routes: { ...tdmrepRoutes(options.tdmrep), ...options.routes },
    day: 1,
    audit: (auditOptions) => auditLog(site.log, { robots, tdmrep: options.tdmrep, ...auditOptions }),
    async close(): Promise<void> {
      if (closing.signal.aborted) return;
      closing.abort();
      await server.shutdown();
    },
    [Symbol.asyncDispose]: () => site.close(),
  };
  return site;
}

// ── The auditor's robots.txt. It shares no code with the fetcher, so one mistake can't hide in both ──

/** A line of robots.txt. */
interface RobotsLine {
  /** In lower case. */
  field: string;
  /** Its first word, and the rest of it. */
  value: string;
  rest: string;
}

/** One or more User-agent lines, and the lines that follow them. */
interface RobotsGroup {
  agents: string[];
  lines: RobotsLine[];
}

const ROBOTS_LINE = /^\W*?(?<field>[a-z-]+)[ \t]*:[ \t]*(?<value>[^#\s]*)(?<rest>[^#\r\n]*)/gim;

function hasPathRule(group: RobotsGroup): boolean {
  return group.lines.some(({ field }) => field.endsWith("allow"));
}

function parseRobots(robots: string): RobotsGroup[] {
  const groups: RobotsGroup[] = [];
  for (const match of robots.matchAll(ROBOTS_LINE)) {
    const field = match.groups!.field.toLowerCase();
    const value = match.groups!.value;
    const group = groups.at(-1);
    if (field !== "user-agent") {
      group?.lines.push({ field, value, rest: match.groups!.rest });
    } else if (group && !hasPathRule(group)) {
      // Only an Allow or a Disallow ends a group's list of agents; another field, such as Crawl-delay, doesn't.
      group.agents.push(value.toLowerCase());
    } else {
      groups.push({ agents: [value.toLowerCase()], lines: [] });
    }
  }
  return groups;
}

/** The lines of the groups that name this User-Agent, or else those of the groups for `*`. */
function linesFor(groups: RobotsGroup[], userAgent: string): RobotsLine[] {
  const words = userAgent.toLowerCase().split(/[^\w.-]+/);
  const named = groups.filter(({ agents }) => agents.some((agent) => words.includes(agent)));
  const applying = named.length > 0 ? named : groups.filter(({ agents }) => agents.includes("*"));
  return applying.flatMap(({ lines }) => lines);
}

function valuesOf(lines: RobotsLine[], field: string): string[] {
  return lines.filter((line) => line.field === field).map(({ value }) => value);
}

/** In a pattern, `*` stands for any text, and a `$` at the end for the end of the path. */
function matchesPath(pattern: string, path: string): boolean {
  const literalParts = pattern.replace(/\$$/, "").split("*");
  const source = literalParts.map(RegExp.escape).join(".*");
  const end = pattern.endsWith("$") ? "$" : "";
  return new RegExp(`^${source}${end}`).test(path);
}

function longestMatch(patterns: string[], path: string): number {
  const matching = patterns.filter((pattern) => matchesPath(pattern, path));
  return Math.max(0, ...matching.map((pattern) => pattern.length));
}

/** The longest pattern that matches decides, and Allow wins a tie. */
function forbids(lines: RobotsLine[], path: string): boolean {
  return longestMatch(valuesOf(lines, "disallow"), path) > longestMatch(valuesOf(lines, "allow"), path);
}

/** `1/10` is one request in ten seconds, and `5/1m` five in a minute. */
function requestRateGapMs(rate: string): number {
  const parts = /^(?<requests>[1-9]\d*)\/(?<time>[\d.]+)(?<unit>[mh]?)/.exec(rate)?.groups;
  if (!parts) return 0;
  const unitMs = { m: 60_000, h: 3_600_000 }[parts.unit] ?? 1000;
  return Number(parts.time) * unitMs / Number(parts.requests);
}

function crawlDelayMs(lines: RobotsLine[]): number {
  const delaysMs = valuesOf(lines, "crawl-delay").map((seconds) => 1000 * Number(seconds) || 0);
  return Math.max(0, ...delaysMs, ...valuesOf(lines, "request-rate").map(requestRateGapMs));
}

/** How each of the two fields names a purpose, and says no. */
const USAGE_FIELDS: Record<string, { keys: Record<string, string | undefined>; no: string }> = {
  "content-signal": { keys: { "search": "search", "ai-input": "ai-input", "ai-train": "ai-train" }, no: "no" },
  "content-usage": { keys: { "search": "search", "ai-train": "train-ai" }, no: "n" },
};

/** What one line says about a purpose, if anything, and for which paths. */
function usageStatement({ field, value, rest }: RobotsLine, key: string): { pattern: string; answer?: string }[] {
  const pattern = value.startsWith("/") ? value : "";
  const pairs = (value + rest).slice(pattern.length).replace(/\s/g, "").split(",");
  const answer = pairs.findLast((pair) => pair.startsWith(`${key}=`))?.slice(key.length + 1);
  // The longest Content-Usage line counts even if it is silent on this purpose.
  return answer !== undefined || field === "content-usage" ? [{ pattern, answer }] : [];
}

/** Within a field the longest path decides. A no from either field counts. */
function optsOutOf(lines: RobotsLine[], path: string, purpose: string): boolean {
  return Object.entries(USAGE_FIELDS).some(([field, { keys, no }]) => {
    const key = keys[purpose];
    if (!key) return false;
    const statements = lines.filter((line) => line.field === field).flatMap((line) => usageStatement(line, key));
    const matching = statements.filter(({ pattern }) => matchesPath(pattern, path));
    const longest = Math.max(...matching.map(({ pattern }) => pattern.length));
    return matching.some(({ pattern, answer }) => pattern.length === longest && answer === no);
  });
}

// ── The auditor. A new rule is a kind of Breach, a function, and a line in RULES ─────────────────────

/** Options of {@linkcode auditLog}. */
export interface AuditOptions {
  /** The site's robots.txt, for its rules and Crawl-delay. Default: none. */
  robots?: string;
  /** The least gap between two requests. A longer Crawl-delay counts instead. Default 0. */
  intervalMs?: number;
  /** Excuses requests that arrive this soon after a Retry-After or a spent quota left, as already under way. Default 0. */
  graceMs?: number;
  /** What the client fetches for. Without one, opt-outs are not judged. */
  purpose?: "search" | "ai-input" | "ai-train" | "tdm";
  /** The site's tdmrep.json. Default: none. */
  tdmrep?: TdmRule[];
}

/** A request that a polite client would not have sent. */
export interface Breach {
  /**
   * `robots-unread` is a page fetched while robots.txt had only ever failed. `over-quota` is a request sent after
   * rate-limit headers had said that none were left, and before their reset. `opted-out` is a request for a page that
   * robots.txt or tdmrep.json refuses for the given `purpose`.
   */
  kind:
    | "forbidden-path"
    | "short-gap"
    | "inside-retry-after"
    | "over-quota"
    | "retried-404"
    | "robots-unread"
    | "opted-out";
  /** A sentence for people. */
  message: string;
  /** The request. */
  entry: AccessEntry;
}

/** When the wait that an answer asked for ends. Without a Retry-After that can be read, it is NaN. */
function retryAfterEnd({ time, answeredAt = time, retryAfter = "" }: AccessEntry): number {
  const isUnixTime = /^\d{10}(\.\d+)?$/.test(retryAfter);
  if (isUnixTime) return 1000 * Number(retryAfter);
  if (/^\d+(\.\d+)?$/.test(retryAfter)) return answeredAt + 1000 * Number(retryAfter);
  const isDate = /\d\d:\d\d:\d\d/.test(retryAfter);
  if (!isDate) return NaN;
  // The oldest form of HTTP-date ends with the year. It is in GMT, but Date.parse would take it for local time.
  const hasNoZone = / \d{4}$/.test(retryAfter);
  return Date.parse(hasNoZone ? `${retryAfter} GMT` : retryAfter);
}

function isForRobots(entry: AccessEntry): boolean {
  return entry.path === ROBOTS_PATH;
}

function dayAndPath({ day, path }: AccessEntry): string {
  return `${day} ${path}`;
}

/** What the client has done and been told so far. */
class History {
  previous?: AccessEntry;
  /** `failing` means that robots.txt was asked for, and has never been answered. */
  robots: "unasked" | "failing" | "read" = "unasked";
  /** The answers whose Retry-After had not ended at the time of the last request. */
  waits: AccessEntry[] = [];
  /** The answers that said that the quota is spent, and whose reset had not come at the time of the last request. */
  spentQuotas: AccessEntry[] = [];
  /** The `dayAndPath` of each 404. */
  readonly notFound = new Set<string>();

  add(entry: AccessEntry): void {
    this.previous = entry;
    this.waits = this.waits.filter((wait) => retryAfterEnd(wait) > entry.time);
    if (entry.retryAfter) this.waits.push(entry);
    this.spentQuotas = this.spentQuotas.filter(({ quota }) => quota!.resetAt > entry.time);
    // Where an answer has both, Retry-After counts.
    if (entry.quota?.remaining === 0 && !entry.retryAfter) this.spentQuotas.push(entry);
    if (!isForRobots(entry)) {
      if (entry.status === 404) this.notFound.add(dayAndPath(entry));
    } else if (this.robots !== "read") {
      const failed = !entry.status || entry.status >= 500 || entry.status === 429;
      this.robots = failed ? "failing" : "read";
    }
  }
}

/** All that a rule may go by. */
interface Evidence extends Pick<AuditOptions, "purpose" | "tdmrep"> {
  /** The request to judge. */
  entry: AccessEntry;
  /** The requests before it. */
  history: History;
  /** The lines of robots.txt for its User-Agent. */
  robotsLines: RobotsLine[];
  intervalMs: number;
  graceMs: number;
}

/** Says what is wrong with a request, in words that follow its path. It gives nothing if the request keeps the rule. */
type Rule = (evidence: Evidence) => string | undefined;

function forbiddenPath({ entry, robotsLines }: Evidence): string | undefined {
  if (isForRobots(entry) || !forbids(robotsLines, entry.path)) return undefined;
  return "is forbidden by robots.txt";
}

function robotsUnread({ entry, history }: Evidence): string | undefined {
  if (isForRobots(entry) || history.robots !== "failing") return undefined;
  return "was fetched though robots.txt had failed";
}

function shortGap({ entry, history, robotsLines, intervalMs }: Evidence): string | undefined {
  if (!history.previous) return undefined;
  // Nobody can know the Crawl-delay while still trying to read robots.txt.
  const couldKnowDelay = !isForRobots(entry) || history.robots === "read";
  const requiredMs = couldKnowDelay ? Math.max(intervalMs, crawlDelayMs(robotsLines)) : intervalMs;
  const gapMs = entry.time - history.previous.time;
  return gapMs < requiredMs ? `came ${gapMs.toFixed(1)} ms after the last, not ${requiredMs} ms` : undefined;
}

function insideRetryAfter({ entry, history, graceMs }: Evidence): string | undefined {
  for (const wait of history.waits) {
    // A request that arrives before this time was already under way when the client was told to wait.
    const knownFrom = (wait.answeredAt ?? wait.time) + graceMs;
    const leftMs = retryAfterEnd(wait) - entry.time;
    if (entry.time >= knownFrom && leftMs > 0) return `came ${Math.ceil(leftMs)} ms before Retry-After ended`;
  }
  return undefined;
}

function overQuota({ entry, history, graceMs }: Evidence): string | undefined {
  for (const { quota, time, answeredAt = time } of history.spentQuotas) {
    const leftMs = quota!.resetAt - entry.time;
    if (entry.time >= answeredAt + graceMs && leftMs > 0) {
      return `came ${Math.ceil(leftMs)} ms before the quota's reset`;
    }
  }
  return undefined;
}

function retried404({ entry, history }: Evidence): string | undefined {
  return history.notFound.has(dayAndPath(entry)) ? "was asked for again after a 404" : undefined;
}

function optedOut({ entry, robotsLines, purpose, tdmrep = [] }: Evidence): string | undefined {
  if (!purpose || isForRobots(entry) || entry.path === TDMREP_PATH) return undefined;
  if (optsOutOf(robotsLines, entry.path, purpose)) return `opts out of ${purpose} in robots.txt`;
  const isMining = purpose === "tdm" || purpose === "ai-train";
  const rule = tdmrep.find(({ location }) => matchesPath(location, entry.path));
  return isMining && rule?.["tdm-reservation"] === 1 ? `opts out of ${purpose} in tdmrep.json` : undefined;
}

/** One request's breaches are listed in this order. */
const RULES: Record<Breach["kind"], Rule> = {
  "forbidden-path": forbiddenPath,
  "robots-unread": robotsUnread,
  "short-gap": shortGap,
  "inside-retry-after": insideRetryAfter,
  "over-quota": overQuota,
  "retried-404": retried404,
  "opted-out": optedOut,
};
const BREACH_KINDS = Object.keys(RULES) as Breach["kind"][];

/**
 * Lists the breaches in one host's access log. All requests count as one visitor's. A 404 counts as retried
 * if its path is asked for again on the same `day`, so audit the logs of separate crawls separately.
 */
export function auditLog(log: readonly AccessEntry[], options: AuditOptions = {}): Breach[] {
  const { robots = "", intervalMs = 0, graceMs = 0, purpose, tdmrep } = options;
  const robotsGroups = parseRobots(robots);
  const history = new History();
  const breaches: Breach[] = [];
  for (const entry of log.toSorted((first, second) => first.time - second.time)) {
    const robotsLines = linesFor(robotsGroups, entry.headers?.["user-agent"] ?? "");
    for (const kind of BREACH_KINDS) {
      const complaint = RULES[kind]({ entry, history, robotsLines, intervalMs, graceMs, purpose, tdmrep });
      if (complaint) breaches.push({ kind, message: `${entry.path} ${complaint}`, entry });
    }
    history.add(entry);
  }
  return breaches;
}

// ── As a script ──────────────────────────────────────────────────────────────────────────────────────

const USAGE = "Usage: fake_site.ts [PORT...] [--day N] [--trouble NAME] [--single-page] [--interval SECONDS]";
/** Each port gets a shop of its own, in these styles by turns. */
const STYLES = Object.keys(OFFERS) as ShopStyle[];

interface Arguments {
  ports: number[];
  day: number;
  intervalMs: number;
  singlePage?: boolean;
  trouble?: Trouble;
}

function readArguments(): Arguments {
  const { values, positionals } = parseArgs({
    allowPositionals: true,
    options: {
      "day": { type: "string" },
      "interval": { type: "string" },
      "single-page": { type: "boolean" },
      "trouble": { type: "string" },
    },
  });
  const ports = positionals.length > 0 ? positionals.map(Number) : [8099];
  const day = Number(values.day ?? 1);
  const intervalMs = 1000 * Number(values.interval ?? 0);
  const trouble = values.trouble as Trouble | undefined;
  if (trouble !== undefined && !Object.hasOwn(TROUBLES, trouble)) {
    throw new Error(`--trouble is one of ${Object.keys(TROUBLES).join(", ")}`);
  }
  const areNumbers = [...ports, day, intervalMs].every((number) => number >= 0);
  if (!areNumbers) throw new Error("PORT, --day and --interval take numbers");
  return { ports, day, intervalMs, singlePage: values["single-page"], trouble };
}

function printAnswer({ time, status, path, headers }: AccessEntry, prefix: string): void {
  // Control characters in a client's User-Agent could steer the terminal.
  const userAgent = headers?.["user-agent"]?.replace(/\p{Cc}/gu, " ") ?? "";
  console.log(new Date(time).toISOString(), String(status), prefix + path, JSON.stringify(userAgent));
}

function exitWithVerdict(sites: FakeSite[], intervalMs: number): never {
  const breaches = sites.flatMap((site) => site.audit({ intervalMs }));
  const requests = sites.flatMap((site) => site.log);
  for (const { kind, message } of breaches) console.error(`${kind}: ${message}`);
  console.error(`\n${requests.length} requests, ${breaches.length} breaches`);
  Deno.exit(breaches.length > 0 ? 1 : 0);
}

function serveShops(): void {
  const { ports, day, intervalMs, singlePage, trouble } = readArguments();
  const sites = ports.map((port, i) => {
    const onAnswer = (entry: AccessEntry): void => printAnswer(entry, ports.length > 1 ? site.url : "");
    const site = startFakeSite({ port, style: STYLES[i % STYLES.length], singlePage, onAnswer });
    site.day = day;
    site.trouble = trouble;
    return site;
  });
  Deno.addSignalListener("SIGINT", () => exitWithVerdict(sites, intervalMs));
  const urls = sites.map(({ url }) => `${url}/`).join(", ");
  console.error(`The fake shop is open at ${urls} on day ${day}. Ctrl-C gives the auditor's verdict.`);
}

if (import.meta.main) {
  try {
    serveShops();
  } catch (error) {
    console.error(`${(error as Error).message}\n${USAGE}`);
    Deno.exit(2);
  }
}
