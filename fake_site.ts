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

// ── The site ────────────────────────────────────────────────────────────────────────────────────────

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
}

/** A status or a reply; a list of them, whose last repeats; or a function that chooses. */
export type Script = number | Reply | (number | Reply)[] | ((request: Request) => number | Reply);

/** Options of {@linkcode startFakeSite}. */
export interface FakeSiteOptions {
  /** Default: a free one. The site listens on 127.0.0.1 only. */
  port?: number;
  /** The text of robots.txt. The default forbids /cart. To make it fail, script `/robots.txt` in `routes`. */
  robots?: string;
  /** Scripts by path with query, or by path. `*` takes the place of the shop, for all else but robots.txt. */
  routes?: Record<string, Script>;
  /** Products in the shop. Default 12. */
  products?: number;
  /** The wait before every answer. Default 0. */
  latencyMs?: number;
  /** How far the site's clock is ahead of this machine's. Default 0. */
  clockSkewMs?: number;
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
  /** From day 2, every fourth product has a new price, product 2 is gone, and one more is on sale. */
  day: number;
  /** Audits the log against the site's robots.txt. */
  audit(options?: AuditOptions): Breach[];
  /** Stops the site and its unfinished answers. */
  close(): Promise<void>;
}

const PER_PAGE = 5;
const GOODS = ["Kettle", "Teapot", "Doormat", "Lantern", "Letterbox", "Boot scraper", "Umbrella stand"];

function html(title: string, content: string): Reply {
  const head = `<!doctype html><html lang="en"><meta charset="utf-8"><title>${title}</title>`;
  const nav = `<nav><a href="/">Home</a> <a href="/about">About</a> <a href="/cart">Cart</a></nav>`;
  return { body: `${head}${nav}<h1>${title}</h1>${content}</html>\n` };
}

function productPage(id: number, day: number): Reply {
  const name = `${GOODS[(id - 1) % GOODS.length]} no. ${id}`;
  const price = (5 + id * 7 % 40 + (day > 1 && id % 4 === 0 ? -0.51 : 0.99)).toFixed(2);
  const offers = { "@type": "Offer", price, priceCurrency: "EUR" };
  const data = { "@context": "https://schema.org", "@type": "Product", sku: `DS-${1000 + id}`, name, offers };
  const script = `<script type="application/ld+json">${JSON.stringify(data)}</script>`;
  return html(name, `<p class="sku">${data.sku}</p><p class="price">€ ${price}</p>${script}`);
}

function shopPage({ origin, pathname, searchParams }: URL, products: number, day: number): Reply | undefined {
  const ids = Array.from({ length: products + (day > 1 ? 1 : 0) }, (_, i) => i + 1).filter((id) => day < 2 || id !== 2);
  const link = (id: number) => `<li><a href="/product/${id}">Product ${id}</a>`;
  const id = Number(/^\/product\/(\d+)$/.exec(pathname)?.[1]);
  if (ids.includes(id)) return productPage(id, day);
  switch (pathname) {
    case "/":
      return html("The Doorstep Shop", `<a href="/products">Products</a> <a href="/sale">Sale</a>`);
    case "/products": {
      const page = Number(searchParams.get("page") ?? 1);
      const shown = ids.slice((page - 1) * PER_PAGE, page * PER_PAGE);
      const next = page * PER_PAGE < ids.length ? `<a rel="next" href="/products?page=${page + 1}">Next</a>` : "";
      return shown.length ? html(`Products, page ${page}`, `<ul>${shown.map(link).join("")}</ul>${next}`) : undefined;
    }
    case "/sale":
      return { status: 301, redirect: "/offers" };
    case "/offers":
      return html("Offers", `<ul>${link(1)}</ul><a href="/last-summer">Last summer's offers</a>`);
    case "/about":
      return html("About us", "<p>Write to shop@example.com or ring +44 20 7946 0123.</p>");
    case "/cart":
      return html("Your cart", "<p>Robots are asked to stay out of here.</p>");
    case "/sitemap.xml": {
      const urls = ids.map((id) => `<url><loc>${origin}/product/${id}</loc></url>`).join("\n");
      const body = `<urlset xmlns="http://www.sitemaps.org/schemas/sitemap/0.9">\n${urls}\n</urlset>\n`;
      return { body, headers: { "content-type": "application/xml" } };
    }
  }
}

/** Resolves after `ms`, or as soon as `stop` aborts. */
function pause(ms: number, stop: AbortSignal): Promise<void> {
  return new Promise((resolve) => {
    const end = () => {
      clearTimeout(timer);
      stop.removeEventListener("abort", end);
      resolve();
    };
    const timer = setTimeout(end, stop.aborted ? 0 : ms);
    stop.addEventListener("abort", end);
  });
}

function spoiledBody(fault: Reply["fault"], body: Uint8Array, stop: AbortSignal): ReadableStream<Uint8Array> {
  const filler = new Uint8Array(fault === "endless" ? 65_536 : 1).fill(32);
  return new ReadableStream({
    start: (stream) => stream.enqueue(fault === "cut-off" ? body.subarray(0, body.length >> 1) : body),
    async pull(stream): Promise<void> {
      if (fault !== "endless") await pause(50, stop);
      if (fault === "cut-off" || stop.aborted) stream.close();
      else stream.enqueue(filler);
    },
  });
}

function respond(reply: Reply, request: Request, now: number, stop: AbortSignal): Response {
  let status = reply.status ?? (reply.redirect ? 302 : 200);
  const { body = "", retryAfter, fault } = reply;
  const bytes = typeof body === "string" ? new TextEncoder().encode(body) : body;
  const headers = new Headers({ "content-type": "text/html; charset=utf-8", date: new Date(now).toUTCString() });
  if (status === 200) headers.set("etag", `"${hash("sha1", bytes).slice(0, 16)}"`);
  if (reply.redirect) headers.set("location", reply.redirect);
  if (retryAfter !== undefined) {
    const date = new Date(Math.ceil(now / 1000 + retryAfter) * 1000);
    headers.set("retry-after", reply.retryAfterAsDate ? date.toUTCString() : String(retryAfter));
  }
  if (fault === "cut-off") headers.set("content-length", String(bytes.length + 1));
  for (const [name, value] of Object.entries(reply.headers ?? {})) {
    value === null ? headers.delete(name) : headers.set(name, value);
  }
  const [asked, have] = request.headers.has("if-none-match")
    ? [request.headers.get("if-none-match"), headers.get("etag")]
    : [request.headers.get("if-modified-since"), headers.get("last-modified")];
  if (status === 200 && !fault && asked && asked === have) status = 304;
  if ([204, 205, 304].includes(status)) return new Response(null, { status, headers });
  return new Response(fault ? spoiledBody(fault, bytes, stop) : bytes as BodyInit, { status, headers });
}

/** Starts the site. */
export function startFakeSite(options: FakeSiteOptions = {}): FakeSite {
  const { port = 0, products = 12, latencyMs = 0, clockSkewMs = 0 } = options;
  const stop = new AbortController();
  const clock = () => performance.timeOrigin + performance.now() + clockSkewMs;
  const turns = new WeakMap<object, number>();

  function choose(request: Request, url: URL): Reply {
    const isRobots = url.pathname === "/robots.txt";
    const usual = isRobots
      ? { body: robots, headers: { "content-type": "text/plain" } }
      : site.routes["*"]
      ? undefined
      : shopPage(url, products, site.day);
    let script = site.routes[url.pathname + url.search] ?? site.routes[url.pathname] ??
      (isRobots ? undefined : site.routes["*"]);
    if (script === undefined) return usual ?? { status: 404, ...html("Not found", "") };
    if (typeof script === "function") script = script(request);
    if (Array.isArray(script)) {
      const turn = turns.get(script) ?? 0;
      turns.set(script, turn + 1);
      script = script[Math.min(turn, script.length - 1)];
    }
    const reply = typeof script === "number" ? { status: script } : script;
    if ((reply.status ?? 200) !== 200 || reply.redirect || reply.body !== undefined) return reply;
    const page = usual ?? { body: `<title>${url.pathname}</title>` };
    return { ...page, ...reply, headers: { ...page.headers, ...reply.headers } };
  }

  const server = Deno.serve({ port, hostname: "127.0.0.1", onListen() {} }, async (request) => {
    const time = clock();
    const url = new URL(request.url);
    const headers = Object.fromEntries(request.headers);
    const entry: AccessEntry = { time, path: url.pathname + url.search, status: 0, headers, day: site.day };
    site.log.push(entry);
    const reply = choose(request, url);
    const delayMs = reply.fault === "hang" ? 2 ** 30 : latencyMs + (reply.delayMs ?? 0);
    if (delayMs) await pause(delayMs, stop.signal);
    if (reply.fault === "hang") return new Response(null, { status: 503 });
    entry.answeredAt = clock();
    const response = respond(reply, request, entry.answeredAt, stop.signal);
    entry.status = response.status;
    entry.retryAfter = response.headers.get("retry-after") ?? undefined;
    options.onAnswer?.(entry);
    return response;
  });
  const url = `http://127.0.0.1:${server.addr.port}`;
  const robots = options.robots ?? `User-agent: *\nDisallow: /cart\n\nSitemap: ${url}/sitemap.xml\n`;
  const site: FakeSite = {
    url,
    log: [],
    routes: { ...options.routes },
    day: 1,
    audit: (options) => auditLog(site.log, { robots, ...options }),
    async close(): Promise<void> {
      if (stop.signal.aborted) return;
      stop.abort();
      await server.shutdown();
    },
    [Symbol.asyncDispose]: () => site.close(),
  };
  return site;
}

// ── The auditor. It shares no logic with the fetcher, so that one mistake can't hide in both ────────

/** Options of {@linkcode auditLog}. */
export interface AuditOptions {
  /** The site's robots.txt, for its rules and Crawl-delay. Default: none. */
  robots?: string;
  /** The least gap between two requests. A longer Crawl-delay counts instead. Default 0. */
  intervalMs?: number;
  /** Excuses requests that arrive this soon after a Retry-After left, as already under way. Default 0. */
  graceMs?: number;
}

/** A request that a polite client would not have sent. */
export interface Breach {
  /** `robots-unread` is a page fetched while robots.txt had only ever failed. */
  kind: "forbidden-path" | "short-gap" | "inside-retry-after" | "retried-404" | "robots-unread";
  /** A sentence for people. */
  message: string;
  /** The request. */
  entry: AccessEntry;
}

/** The lines of robots.txt, as field and value, that address this User-Agent. */
function linesFor(robots: string, userAgent: string): string[][] {
  const groups: { agents: string[]; lines: string[][] }[] = [];
  for (const [, name, value] of robots.matchAll(/^\W*?([a-z-]+)[ \t]*:[ \t]*([^#\s]*)/gim)) {
    const field = name.toLowerCase();
    const open = groups.length > 0 && !groups.at(-1)!.lines.some(([field]) => field.endsWith("allow"));
    if (field === "user-agent" && !open) groups.push({ agents: [], lines: [] });
    if (field === "user-agent") groups.at(-1)!.agents.push(value.toLowerCase());
    else groups.at(-1)?.lines.push([field, value]);
  }
  const products = userAgent.toLowerCase().split(/[^\w.-]+/);
  const named = groups.filter(({ agents }) => agents.some((agent) => products.includes(agent)));
  return (named.length ? named : groups.filter(({ agents }) => agents.includes("*"))).flatMap(({ lines }) => lines);
}

function forbids(lines: string[][], path: string): boolean {
  const matches = (pattern: string) => {
    const source = pattern.replace(/\$$/, "").split("*").map(RegExp.escape).join(".*");
    return new RegExp(`^${source}${pattern.endsWith("$") ? "$" : ""}`).test(path);
  };
  const longest = (wanted: string) =>
    Math.max(0, ...lines.filter(([field, value]) => field === wanted && matches(value)).map(([, v]) => v.length));
  return longest("disallow") > longest("allow");
}

function windowEnd({ time, answeredAt = time, retryAfter = "" }: AccessEntry): number {
  if (/^\d+$/.test(retryAfter)) return answeredAt + 1000 * Number(retryAfter);
  return /\d\d:\d\d:\d\d/.test(retryAfter) ? Date.parse(retryAfter.replace(/(?<= \d{4})$/, " GMT")) : NaN;
}

/**
 * Lists the breaches in one host's access log. All requests count as one visitor's. A 404 counts as retried
 * if its path is asked for again on the same `day`, so audit the logs of separate crawls separately.
 */
export function auditLog(log: readonly AccessEntry[], options: AuditOptions = {}): Breach[] {
  const { robots = "", intervalMs = 0, graceMs = 0 } = options;
  const breaches: Breach[] = [];
  const missing = new Set<string>();
  let windows: AccessEntry[] = [];
  let robotsState: "unasked" | "failing" | "read" = "unasked";
  let previous: AccessEntry | undefined;
  for (const entry of log.toSorted((a, b) => a.time - b.time)) {
    const { time, path, status } = entry;
    const breach = (kind: Breach["kind"], what: string) => breaches.push({ kind, message: `${path} ${what}`, entry });
    const lines = linesFor(robots, entry.headers?.["user-agent"] ?? "");
    const isRobots = path === "/robots.txt";
    if (!isRobots && forbids(lines, path)) breach("forbidden-path", "is forbidden by robots.txt");
    if (!isRobots && robotsState === "failing") breach("robots-unread", "was fetched though robots.txt had failed");

    // Nobody can know the Crawl-delay while still trying to read it.
    const delays = isRobots && robotsState !== "read" ? [] : lines.filter(([field]) => field === "crawl-delay");
    const requiredMs = Math.max(intervalMs, ...delays.map(([, seconds]) => 1000 * Number(seconds) || 0));
    const gapMs = time - (previous?.time ?? -Infinity);
    if (gapMs < requiredMs) breach("short-gap", `came ${gapMs.toFixed(1)} ms after the last, not ${requiredMs} ms`);

    windows = windows.filter((earlier) => windowEnd(earlier) > time);
    const open = windows.find((earlier) => time >= (earlier.answeredAt ?? earlier.time) + graceMs);
    if (open) breach("inside-retry-after", `came ${Math.ceil(windowEnd(open) - time)} ms before Retry-After ended`);
    if (entry.retryAfter) windows.push(entry);

    if (missing.has(`${entry.day} ${path}`)) breach("retried-404", "was asked for again after a 404");
    if (status === 404 && !isRobots) missing.add(`${entry.day} ${path}`);
    if (isRobots && robotsState !== "read") {
      robotsState = !status || status >= 500 || status === 429 ? "failing" : "read";
    }
    previous = entry;
  }
  return breaches;
}

// ── As a script ─────────────────────────────────────────────────────────────────────────────────────

function serveShop(): void {
  const text = { type: "string" } as const;
  const { values, positionals } = parseArgs({ allowPositionals: true, options: { day: text, interval: text } });
  const [port, day, interval] = [positionals[0] ?? 8099, values.day ?? 1, values.interval ?? 0].map(Number);
  if (![port, day, interval].every((n) => n >= 0)) throw new Error("PORT, --day and --interval take numbers");
  const site = startFakeSite({
    port,
    onAnswer({ time, status, path, headers }): void {
      const agent = JSON.stringify(headers?.["user-agent"]?.replace(/\p{Cc}/gu, " ") ?? "");
      console.log(new Date(time).toISOString(), String(status), path, agent);
    },
  });
  site.day = day;
  console.error(`The fake shop is open at ${site.url}/ on day ${day}. Ctrl-C gives the auditor's verdict.`);
  Deno.addSignalListener("SIGINT", () => {
    const breaches = site.audit({ intervalMs: interval * 1000 });
    for (const { kind, message } of breaches) console.error(`${kind}: ${message}`);
    console.error(`\n${site.log.length} requests, ${breaches.length} breaches`);
    Deno.exit(breaches.length ? 1 : 0);
  });
}

if (import.meta.main) {
  try {
    serveShop();
  } catch (error) {
    console.error(`${(error as Error).message}\nUsage: fake_site.ts [PORT] [--day N] [--interval SECONDS]`);
    Deno.exit(2);
  }
}
