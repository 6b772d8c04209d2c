/** Seeded input for each parser. `deno task fuzz` runs many more rounds. */
import { deepStrictEqual, ok, strictEqual } from "node:assert";
import { scanHtml } from "../html/scan.ts";
import { Tokenizer } from "../html/parser/tokenizer.ts";
import { attributeOf } from "../html/parser/tokens.ts";
import { redactContacts } from "../crawl/mod.ts";
import { readSitemap } from "../crawl/discovery/sitemap.ts";
import { parseRetryAfter, parseRobots } from "../mod.ts";
import { parsePolicy } from "../policy/mod.ts";
import { crawled, pretend, seeded } from "./helpers.ts";

const ROUNDS = Number(Deno.env.get("FUZZ_ROUNDS") ?? 1);
const bytes = (text) => new TextEncoder().encode(text);
const NOISE = ["\n", "\r", " ", "\t", "\0", "é", "\ufeff", "%", "\\", "9".repeat(30), "a", "-"];

/** A whole crawl of one page, so that whatever reads a body or a header is covered. */
async function crawlOf(body, headers) {
  const fetch = pretend((url) => url === "http://h.test/" ? new Response(body, { headers }) : "");
  const { pages: [page], stats } = await crawled("http://h.test/", {
    fetch,
    jsonLd: true,
    maxPages: 2,
    traps: { linksPerPage: 20 },
  });
  strictEqual(stats.spiderErrors, 0);
  return page && [page.links, page.meta, page.canonical, page.text()];
}

const HEADERS = [
  "cache-control",
  "pragma",
  "expires",
  "age",
  "date",
  "vary",
  "etag",
  "content-type",
  "x-robots-tag",
  "set-cookie",
];

/** For each parser: the pieces that its input is made of, how it is run, and beginnings after which pieces repeat. */
const PARSERS = {
  "robots.txt": {
    pieces: [
      "User-agent:",
      "*",
      "a*",
      "Disallow:",
      "\nAllow: /*",
      "/",
      "$",
      "#",
      "Crawl-delay:",
      "Sitemap:",
      "<",
      "<br>",
      "\nUser-agent: *",
    ],
    starts: ["", "User-agent: *\nDisallow: /", "<", "user"],
    run: (text) => strictEqual(typeof parseRobots(text, "a").allows(`/${"a".repeat(300)}`), "boolean"),
  },
  "Retry-After": {
    pieces: ["Sun, ", "06 Nov 1994 ", "08:49:37", " GMT", ",", "1", "Sunday, 06-Nov-94 ", "Sun Nov  6 ", "+0100", "."],
    starts: ["", "Sun, "],
    run: (text) => ok((parseRetryAfter(text, 0) ?? 0) >= 0),
  },
  "cache headers": {
    pieces: [
      "max-age=",
      "no-cache",
      '"',
      ",",
      "=",
      "*",
      "60",
      "Sun, 06 Nov 1994 08:49:37 GMT",
      "text/html",
      ";charset=",
      ":",
    ],
    starts: ["", 'a="'],
    cases: 60,
    size: 60_000,
    run: (text) => crawlOf("<p>", HEADERS.map((name) => [name, text.replace(/[^\t -\xff]/g, "")])),
  },
  "links": {
    pieces: [
      "<a",
      " href=",
      ' href="x"',
      ' rel="n"',
      '"',
      "'",
      ">",
      "<",
      "</",
      "<!--",
      "-->",
      "<script>",
      "</script>",
      "<p>",
      "&",
      "&#",
      ";",
      "<svg>",
      "/",
      "#",
      " b",
      "<title>",
      "<template>",
      "<a ",
    ],
    starts: ["", "<a ", '<a href="', "<script>", "<!--", '<meta http-equiv="refresh" content="0'],
    run(text) {
      // The quick way over plain tags must find what the tokenizer alone finds.
      const slow = new Set();
      let templates = 0;
      let inSvg = false;
      const tokenizer = new Tokenizer(text);
      for (let token = tokenizer.next(); token.type !== "endOfFile"; token = tokenizer.next()) {
        if (token.type !== "startTag") continue;
        if (token.name === "svg" && !token.selfClosing) inSvg = true;
        if (inSvg && token.selfClosing && token.name !== "a") continue;
        if (token.name === "template") templates++;
        if (token.name === "script" || token.name === "title") tokenizer.skipRawText(token.name);
        const href = attributeOf(token, "href");
        if (token.name === "a" && !templates && href !== undefined) slow.add(href.split("#")[0]);
      }
      const quick = new Set(scanHtml(bytes(text), 1e6).links.map(({ href }) => href));
      if (!/<meta|<\/template/i.test(text)) deepStrictEqual([...quick], [...slow], text.slice(0, 500));
    },
  },
  "pages": {
    pieces: [
      "[",
      "{",
      '{"a":',
      "]",
      "]]>",
      "-->",
      "null",
      '"',
      "</script>",
      '<base href="',
      "<meta charset=",
      "<meta ",
      '<a href="//',
      ":",
      "@",
      '">',
    ],
    starts: ['<script type="application/ld+json">', '<meta name="robots" content="', '<a href="'],
    cases: 100,
    run: (text) => crawlOf(text, { "content-type": "text/html" }),
  },
  "sitemaps": {
    pieces: [
      "<urlset>",
      "<url>",
      "<loc>",
      "</loc>",
      "<![CDATA[",
      "]]>",
      "<!--",
      "<",
      ">",
      "http://h/",
      "&amp;",
      "<entry>",
      '<link href="',
      " rel=",
    ],
    starts: ["<urlset><url><loc>", "<feed><entry><link ", "http://h/", ""],
    run: async (text) => ok(((await readSitemap(bytes(text)))?.pages ?? []).every(Boolean)),
  },
  "policy": {
    pieces: [
      "{",
      "}",
      "[",
      '"defaults":',
      '"domains":',
      '{"user_agent":"a"}',
      '"*.a":{}',
      ",",
      '"',
      "null",
      '"max_rps":',
      '"__proto__":',
    ],
    starts: ["", '{"defaults":{"user_agent":"', '{"defaults":'],
    run(text) {
      for (
        const source of [text, `${text}"}}`, `{"defaults":{"user_agent":"a"},"domains":{${JSON.stringify(text)}:{}}}`]
      ) {
        try {
          parsePolicy(source);
        } catch (error) {
          ok(error.message.startsWith("The policy"), error);
        }
      }
    },
  },
  "redaction": {
    pieces: ["@", ".", "a.", "+", "1", "(", "0 ", "tel", "1 ", "@a."],
    starts: ["", "a@"],
    run: (text) => strictEqual(typeof redactContacts()({ text }, { count() {} }).text, "string"),
  },
};

/** Processor time, which a busy machine doesn't add to. */
async function cost(work) {
  const before = process.threadCpuUsage();
  await work();
  const { user, system } = process.threadCpuUsage(before);
  return (user + system) / 1000;
}

for (const [name, { pieces, starts, run, cases = 1000, size = 100_000 }] of Object.entries(PARSERS)) {
  const all = [...pieces, ...NOISE];

  Deno.test(`${name}: any input is read without a throw`, async () => {
    const random = seeded(name.length);
    const pick = (list) => list[Math.floor(random() * list.length)];
    for (let n = 0; n < cases * ROUNDS; n++) {
      await run(
        pick(["", ...starts]) +
          Array.from({ length: random() * 40 }, () => pick(random() < 0.8 ? pieces : NOISE)).join(""),
      );
    }
  });

  Deno.test(`${name}: time is linear in the input`, async () => {
    const random = seeded(ROUNDS);
    const pairs = Array.from(
      { length: 4 * ROUNDS },
      () => all[Math.floor(random() * all.length)] + all[Math.floor(random() * all.length)],
    );
    for (const start of starts) {
      for (const piece of [...all, ...pairs]) {
        const timed = (length) => cost(() => run(start + piece.repeat(length / piece.length) + "x"));
        // Eight times the input takes 64 times as long if the time is quadratic. Small times are only noise.
        const large = await timed(size);
        ok(large < 400 || large < 24 * await timed(size / 8), `${JSON.stringify([start, piece])} took ${large} ms`);
      }
    }
  });
}
