/** robots.txt as its author meant it, its opt-outs, and the fetcher's warnings. */
import { deepStrictEqual as same, match, ok, strictEqual as is } from "node:assert";
import { Buffer } from "node:buffer";
import { startFakeSite } from "../fake_site.ts";
import { parseRobots, PoliteFetcher } from "../mod.ts";
import { AGENT, seeded, spawn } from "./helpers.ts";

const open = (options) => PoliteFetcher.open({ userAgent: AGENT, state: ":memory:", intervalMs: 0, ...options });
const forAll = (...lines) => parseRobots(["User-agent: *", ...lines].join("\n"), "Bot");

Deno.test("a character that can't be seen voids no Disallow, and never allows more", () => {
  for (const odd of ["\u00a0", "\u200b", "\u3000", " \u200e"]) {
    for (const line of [`Disallow: /a${odd}`, `Disallow:${odd}/a`, `${odd}Disallow: /a`]) {
      same(["/a/1", "/b"].map(forAll(line).allows), [false, true], line);
    }
    is(parseRobots(`User-agent:${odd}*\nDisallow: /a`, "Bot").allows("/a"), false);
    is(forAll("Disallow: /", `Allow: /a${odd}`).allows("/a"), false);
    is(forAll("Disallow: /", `User-agent:${odd}Bot`, "Allow: /").allows("/a"), false);
    same(forAll(`Sitemap:${odd}https://a.test/s.xml${odd}`).sitemaps, ["https://a.test/s.xml"]);
  }
  is(forAll("Disallow: /a\ufeff").allows("/a"), false);
  is(parseRobots(Buffer.from("User-agent: *\nDisallow: /a\xa0", "latin1"), "Bot").allows("/a"), false);
  same(["/voilà", "/voilé"].map(forAll("Disallow: /voilà").allows), [false, true]);
  is(forAll("Disallow: /a%C2%A0").allows("/a"), true);
});

Deno.test("the site's own URL in a Disallow counts, and in an Allow opens nothing", () => {
  const robots = forAll("Disallow: https://www.shop.test/a*.pdf$", "Disallow: https://other.test/b");
  same(["/a1.pdf", "/a1.pdf?x", "/b"].map((path) => robots.allows(`http://shop.test${path}`)), [false, true, true]);
  is(forAll("Disallow: /", "Allow: https://shop.test/a").allows("https://shop.test/a"), false);
});

Deno.test("Request-rate is a delay, and the longest delay counts", () => {
  const rates = ["1/10", "1/10s", "2/1m", "10/h", "1 / 5 0600-0845", "0/10", "1/", "fast"];
  const delays = rates.map((rate) => forAll(`Request-rate: ${rate}`).crawlDelayMs);
  same(delays, [10_000, 10_000, 30_000, 360_000, 5000, undefined, undefined, undefined]);
  is(forAll("Crawl-delay: 20", "Request-rate: 1/10").crawlDelayMs, 20_000);
});

Deno.test("a file of 850 kB is read whole, and explain names a cut and a Request-rate", async () => {
  const file = (bytes) => `${"User-agent: *\nRequest-rate: 20/1\n".padEnd(bytes, "#")}\nDisallow: /late\n`;
  await using whole = startFakeSite({ robots: file(850_000) });
  await using cut = startFakeSite({ robots: file(1_100_000) });
  await using fetcher = await open();
  const first = await fetcher.explain(`${whole.url}/late`);
  same([first.allowed, first.robots.cut, first.gapRule], [false, false, "robots.txt line 2: Request-rate: 20/1"]);
  const second = await fetcher.explain(`${cut.url}/late`);
  ok(second.allowed && second.robots.cut);
  match(second.rule, /first 1 MiB/);
  for (const path of ["/", "/about"]) await fetcher.fetch(whole.url + path);
  same(whole.audit(), []);
});

const purposes = (robots, path) => robots.optOuts(path).map(({ purpose }) => purpose);

Deno.test("Content-Signal: groups are merged, and each purpose goes by its longest path", () => {
  const robots = forAll(
    "Content-signal: search=yes,ai-train=no,use=reference",
    "Allow: /",
    "User-agent: *",
    "Content-Signal: /blog/ ai-input=no",
    "Content-Signal: /free/ ai-train=yes, search=no",
    "User-agent: Other",
    "Content-Signal: search=no",
  );
  same(["/", "/blog/1", "/free/1"].map((path) => purposes(robots, path)), [["ai-train"], ["ai-input", "ai-train"], [
    "search",
  ]]);
  is(robots.optOuts("https://a.test/blog/")[0].rule, "robots.txt line 5: Content-Signal: /blog/ ai-input=no");
});

Deno.test("Content-Usage: the longest path decides alone, and a no wins between equals and between schemes", () => {
  const robots = forAll(
    "Content-Usage: train-ai=n;why=1, other=n",
    "Content-Usage: /a\tsearch=n",
    "Content-Usage: /b search=n, search=y",
    "Content-Usage: /c Search=y, train-ai=n",
    "Content-Usage: /d train-ai=y",
    "Content-Usage: /d train-ai=n",
    "Content-Signal: /e ai-train=yes",
  );
  const found = ["/", "/a", "/b", "/c", "/d", "/e"].map((path) => purposes(robots, path));
  same(found, [["ai-train"], ["search"], [], [], ["ai-train"], ["ai-train"]]);
});

Deno.test("a User-Agent that hides the bot's name is warned of once", async () => {
  await using site = startFakeSite();
  const notices = [];
  for (const userAgent of [AGENT, "Mozilla/5.0 (compatible; MyBot/1.0)", "Mozilla/5.0 (X11) Chrome/120 MyBot/1.0"]) {
    await using fetcher = await open({ userAgent, onNotice: (notice) => notices.push(notice) });
    for (const path of ["/", "/about"]) await fetcher.fetch(site.url + path);
  }
  is(notices.length, 1);
  match(notices[0], /Chrome.*robots\.txt/);
});

Deno.test("an older Deno is warned of once, and one that can't run Doorstep is told the version", async () => {
  const code = `
    import { PoliteFetcher } from ${JSON.stringify(import.meta.resolve("../mod.ts"))};
    for (const deno of ["2.10.0", "3.0.0", "2.9.6", "2.9.5", "2.8.3"]) {
      Object.defineProperty(globalThis, "Deno", { value: { ...Deno, version: { deno } }, configurable: true });
      await (await PoliteFetcher.open({ userAgent: "Bot", state: ":memory:" })).close();
    }
    delete Promise.try;
    await PoliteFetcher.open({ userAgent: "Bot", state: ":memory:" }).catch((error) => console.log(error.message));`;
  const { stdout, stderr } = await spawn(["run", "-A", "--unstable-kv", "-"], { stdin: code }).done;
  match(stderr, /^Deno 2\.9\.5 .* 2\.9\.6 or later\n$/);
  match(stdout, /needs Deno 2\.9\.6/);
});

Deno.test("a file with thousands of rules decides as its rules do one by one", () => {
  const random = seeded(7);
  const word = (length) =>
    Array.from({ length: 1 + random() * length }, () => "abc/"[Math.floor(random() * 4)]).join("");
  const rules = Array.from({ length: 1500 }, () => {
    const path = `/${word(5)}*${word(7)}${random() < 0.3 ? "$" : ""}`;
    const line = `${random() < 0.5 ? "Allow" : "Disallow"}: ${path}`;
    return { path, line, alone: parseRobots(`User-agent: *\n${line}`, "Bot") };
  });
  const robots = parseRobots(`User-agent: *\n${rules.map(({ line }) => line).join("\n")}`, "Bot");
  for (let i = 0; i < 200; i++) {
    const path = `/${word(14)}`;
    const matching = rules.filter(({ alone }) => alone.decide(path).rule);
    const longest = Math.max(...matching.map((rule) => rule.path.length));
    const isAllowed = matching.some((rule) => rule.path.length === longest && rule.line.startsWith("Allow"));
    is(robots.allows(path), isAllowed || matching.length === 0, path);
  }
});
