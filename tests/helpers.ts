/** What the tests share: scratch folders, real processes, and seeded randomness. */
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { crawl } from "../crawl/mod.ts";

export { shiftedClock } from "./clock.ts";

export const ROOT = fileURLToPath(new URL("..", import.meta.url));
export const AGENT = "TestBot/1.0 (+https://example.org/bot)";

export const delay = (ms) => new Promise((resolve) => setTimeout(resolve, ms));

/** A folder that is removed by `using`. Call it to get a path inside. */
export function scratch() {
  const dir = Deno.makeTempDirSync({ prefix: "doorstep-" });
  const path = (...parts) => join(dir, ...parts);
  return Object.assign(path, { [Symbol.dispose]: () => Deno.removeSync(dir, { recursive: true }) });
}

/** Starts Deno. `done` has its exit code and output. */
export function spawn(args, { stdin, ...options } = {}) {
  const child = new Deno.Command(Deno.execPath(), {
    args,
    stdin: stdin === undefined ? "null" : "piped",
    stdout: "piped",
    stderr: "piped",
    ...options,
    env: { NO_COLOR: "1", DENO_NO_UPDATE_CHECK: "1", ...options.env },
  }).spawn();
  if (stdin !== undefined) new Blob([stdin]).stream().pipeTo(child.stdin);
  const done = child.output().then(({ code, stdout, stderr }) => ({
    code,
    stdout: new TextDecoder().decode(stdout),
    stderr: new TextDecoder().decode(stderr),
  }));
  const kill = (signal = "SIGKILL") => {
    try {
      child.kill(signal);
    } catch { /* It has already ended. */ }
    return done;
  };
  return { done, kill };
}

/** Deno's flags for a cap on the heap. Code that is cached under them would be refused, and replaced, by other processes. */
export const heapFlags = (heapMb) => ["--no-code-cache", `--v8-flags=--max-old-space-size=${heapMb}`];

/** Starts the command line in a scratch folder. `shiftMs` moves its clock, and `heapMb` caps its heap. */
export function start(dir, args, { shiftMs, heapMb, ...options } = {}) {
  const heap = heapMb ? heapFlags(heapMb) : [];
  const clock = shiftMs ? ["--preload", join(ROOT, "tests/shifted_clock.ts")] : [];
  const env = { SHIFT_MS: String(shiftMs), ...options.env };
  const command = ["run", "-A", "--unstable-kv", ...clock, ...heap, join(ROOT, "mod.ts"), ...args.map(String)];
  return spawn(command, { cwd: dir(), ...options, env });
}

/** Runs the command line to its end. */
export const run = (dir, args, options) => start(dir, args, options).done;

/** Waits for a condition, for a minute at most. */
export async function until(condition) {
  for (const end = Date.now() + 60_000; !await condition(); await delay(5)) {
    if (Date.now() > end) throw new Error(`Still not true: ${condition}`);
  }
}

/** Numbers in [0, 1) from a seed. */
export function seeded(seed) {
  let x = Math.imul(seed + 1, 0x9e3779b1) || 1;
  return () => {
    x ^= x << 13;
    x ^= x >>> 17;
    x ^= x << 5;
    return (x >>> 0) / 2 ** 32;
  };
}

export const jsonLines = (text) => text.split("\n").filter(Boolean).map((line) => JSON.parse(line));
export const paths = (site) => site.log.map(({ path }) => path);
export const pagePaths = (site) => paths(site).filter((path) => path !== "/robots.txt");
export const links = (...hrefs) => ({ body: hrefs.map((href) => `<a href="${href}">link</a>`).join("\n") });

/** Routes for a site of `pages` pages, /0 and up, in which each page links to two more. */
export function tree(pages) {
  return {
    "*": (request) => {
      const n = Number(new URL(request.url).pathname.slice(1));
      return n < pages ? links(...[2 * n + 1, 2 * n + 2].filter((m) => m < pages).map((m) => `/${m}`), "/0") : 404;
    },
  };
}

/** Several things for one `await using`. */
export function all(items) {
  return Object.assign(items, { [Symbol.asyncDispose]: () => Promise.all(items.map((item) => item.close())) });
}

/** Options for a quick fetcher, and for a quick crawl, of a fake site. */
export const QUICK_FETCHER = { userAgent: AGENT, state: ":memory:", intervalMs: 0 };
export const QUICK = { ...QUICK_FETCHER, giveUpMs: 0 };
export const pathOf = (url) => url.slice(url.indexOf("/", 8));

/** Runs a crawl of the library, and gives all that came of it. */
export async function crawled(urls, options = {}) {
  const [skips, notices] = [[], []];
  const run = crawl(urls, { ...QUICK, onSkip: (s) => skips.push(s), onNotice: (n) => notices.push(n), ...options });
  const pages = await Array.fromAsync(run);
  const why = Object.fromEntries(skips.map(({ url, reason }) => [pathOf(url), reason]));
  const items = pages.flatMap((page) => page.items);
  return { pages, items, skips, why, notices, stats: run.stats, paths: pages.map(({ url }) => pathOf(url)) };
}

/** A `fetch` for hosts that don't exist. `answer` gives HTML, a Response, or nothing for a 404. */
export function pretend(answer) {
  const fetch = (url, init) => {
    fetch.calls.push({ url, headers: init.headers, time: performance.now() });
    const reply = url.endsWith("/robots.txt") ? undefined : answer(url, init);
    if (reply instanceof Response) return reply;
    return new Response(reply ?? "", {
      status: reply === undefined ? 404 : 200,
      headers: { "content-type": "text/html" },
    });
  };
  return Object.assign(fetch, { calls: [] });
}

/** The address of a port on which nothing listens. */
export function deadUrl() {
  using listener = Deno.listen({ hostname: "127.0.0.1", port: 0 });
  return `http://127.0.0.1:${listener.addr.port}/`;
}
