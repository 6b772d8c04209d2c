/** The pages are written in the shapes of common content management systems. */
import { deepStrictEqual } from "node:assert";
import { parseHtml } from "../parse.ts";
import { type PageMetadata, pageMetadata } from "./metadata.ts";

const HEADING = "<h1>On green tea</h1>";
const PROSE = `<p>${"Tea is a drink that is made of leaves and hot water. ".repeat(20)}</p>`;

/** Compares only the fields that `expected` has. */
function check(html: string, expected: Partial<PageMetadata>, url = "https://www.leaves.example/tea"): void {
  const metadata = pageMetadata(parseHtml(html, { url }));
  const fields = Object.keys(expected) as (keyof PageMetadata)[];
  deepStrictEqual(Object.fromEntries(fields.map((field) => [field, metadata[field]])), expected, html);
}

function jsonLd(data: object): string {
  return `<script type="application/ld+json">${JSON.stringify(data)}</script>`;
}

Deno.test("a post in the shape of WordPress gives every field", () => {
  const graph = [
    {
      "@type": "Article",
      headline: "On green tea",
      author: [{ "@id": "#ada" }, { "@type": "Person", name: "Charles Babbage" }],
      datePublished: "2024-03-04T09:30:00.000+0100",
      dateModified: "2024-05-06",
    },
    { "@type": "Person", "@id": "#ada", name: "Ada Lovelace" },
  ];
  check(
    `<html lang="en_GB"><title>On green tea - Leaves</title><meta name="Description" content=" How to\nbrew it ">
      <link rel="canonical" href="/on-tea">${jsonLd({ "@graph": graph })}<h1><a href="/">Tea time</a></h1>${HEADING}`,
    {
      headline: "On green tea",
      author: "Ada Lovelace; Charles Babbage",
      published: "2024-03-04T09:30:00+01:00",
      modified: "2024-05-06",
      language: "en-GB",
      description: "How to brew it",
      canonicalUrl: "https://www.leaves.example/on-tea",
    },
  );
});

Deno.test("an empty page says nothing", () => {
  deepStrictEqual(Object.values(pageMetadata(parseHtml(""))), Array(7).fill(undefined));
});

Deno.test("the headline has no site name", () => {
  const pages = [
    `<title>On green tea | Some Site</title>`,
    `<title>Leaves: On green tea</title>`,
    `<title>On green tea – The Leaves Blog</title>`,
    `<title>On green tea · Pot - and more</title><meta property="og:site_name" content="Pot - and more">`,
    `<title>Pot » On green tea</title><h1><a href="/">Pot</a></h1><h2>Menu</h2><h2>On green tea</h2>`,
    `<title>Leaves</title><h1>Leaves</h1>${HEADING}`,
    `<title>On green tea</title><h1>Contact us</h1>${HEADING}`,
    `<title>Drinks: On green tea</title><h1><span>Drinks</span> <span>On green tea</span></h1>`,
    `<h1>On green tea<a href="#tea">¶</a></h1>`,
    `<title>Green tea: 10 best tips</title>${HEADING}`,
  ];
  for (const html of pages) check(html, { headline: "On green tea" });
  check(`<title>Tea - a history</title><h1>Tea - a history</h1>`, { headline: "Tea - a history" });
});

Deno.test("a visible byline gives names and nothing else", () => {
  const bylines = [
    `<p>By Ada Lovelace | 5 min read</p>`,
    `<p>4 March 2024 by Ada Lovelace in Drinks</p>`,
    `<p class="byline">Written by Ada Lovelace, Senior Editor</p>`,
    `<div class="post-author"><span>Von</span> <a href="/team/ada">Ada Lovelace</a> am 4. März 2024</div>`,
    `<a href="/author/ada/">Ada Lovelace</a>`,
    `${PROSE}<p class="author-name">Ada Lovelace</p>`,
    `<meta name="author" content="Ada Lovelace">`,
    `<meta name="citation_author" content="Lovelace, Ada">`,
  ];
  for (const byline of bylines) check(`<article>${HEADING}${byline}</article>`, { author: "Ada Lovelace" });
  check(`${HEADING}<p>By Ada Lovelace and Charles Babbage</p>`, { author: "Ada Lovelace; Charles Babbage" });
});

Deno.test("a page with no author gets none", () => {
  const others = [
    `<p>By using this site you agree to its terms</p>`,
    `<meta name="author" content="Leaves">`,
    `<meta property="article:author" content="https://social.example/ada">`,
    `${PROSE}<div id="comments"><p class="comment-author"><a class="author">Ada Lovelace</a></p></div>`,
    `<div class="related-posts"><p class="author">Ada Lovelace</p></div>`,
  ];
  for (const other of others) check(HEADING + other, { author: undefined });
});

Deno.test("dates are read in many forms", () => {
  const dates = [
    ...["March 4, 2024", "Mar. 4th 2024", "4 March 2024", "4. März 2024", "4 de marzo de 2024", "4 марта 2024"],
    ...["04.03.2024", "04.03.24", "2024/3/4", "2024年3月4日", `<time datetime="2024-03-04">Yesterday</time>`],
    `<meta name="DC.date" content="20240304">`,
  ];
  for (const date of dates) check(`${HEADING}<p>${date}</p>`, { published: "2024-03-04" });
  check(HEADING, { published: "2024-03-04" }, "https://leaves.example/2024/03/04/tea");
  check(`<meta name="date" content="Mon, 04 Mar 2024 09:30:00 GMT">`, { published: "2024-03-04T09:30:00Z" });
});

Deno.test("the page's language tells the day from the month", () => {
  const html = `${HEADING}<p>3/4/2024</p>`;
  check(`<html lang="en-US">${html}`, { published: "2024-03-04" });
  check(`<html lang="fr">${html}`, { published: "2024-04-03" });
  check(html, { published: undefined });
});

Deno.test("an update is not the date of publication", () => {
  check(`${HEADING}<p>Updated May 6, 2024</p>`, { published: undefined, modified: "2024-05-06" });
  check(`${HEADING}<p>Updated May 6, 2024. Published March 4, 2024</p>`, { published: "2024-03-04" });
});

Deno.test("the day is the one that readers see, where UTC has the next", () => {
  const meta = `<meta property="article:published_time" content="2024-03-05T02:00:00Z">`;
  check(`${meta}${HEADING}<p>March 4, 2024</p>`, { published: "2024-03-04" });
  check(`${meta}${HEADING}<p>June 9, 2024</p>`, { published: "2024-03-05T02:00:00Z" });
});

Deno.test("a page with no date gets none", () => {
  const post = (day: number): object => ({
    "@type": "BlogPosting",
    headline: `${day}`,
    datePublished: `2024-03-0${day}`,
  });
  const teaser = (day: number): string => `<div><h3><a href="/${day}">Post</a></h3>March ${day}, 2024</div>`;
  const others = [
    `<footer>© March 4, 2024</footer>`,
    `<p>The offer ends March 4, 2024</p>`,
    `<p>${"It was a long time ago. ".repeat(6)} On 4 March 2024 it rained.</p>`,
    `<p>30 February 2024</p>`,
    `<p>Version 10.11.12</p>`,
    `<meta property="article:published_time" content="1970-01-01T00:00:00Z">`,
    jsonLd({ "@type": "WebPage", datePublished: "2024-03-04" }),
    jsonLd([1, 2, 3].map(post)),
    [1, 2, 3].map(teaser).join(""),
    `${PROSE}<div class="comments"><p>Posted on <time datetime="2024-03-04">Monday</time></p></div>`,
  ];
  for (const other of others) check(HEADING + other, { published: undefined });
});

Deno.test("a page with no heading has the byline near its top, if that names an author", () => {
  const byline = "<i>Written by Mary Major, 6 March 2026</i>";
  const expected = { author: "Mary Major", published: "2026-03-06" };
  check(`${byline}${PROSE}`, expected);
  check(`<nav>${"<a href=/>Home</a> ".repeat(200)}</nav><main><p>${byline}</p>${PROSE}</main>`, expected);
  check(`<p>6 March 2026</p>${PROSE}`, { published: undefined });
});

Deno.test("a title that a section shares, and that only its menu shows, gives way to the heading", () => {
  const source = "<title>Blog | Shop</title><ul><li><a href=/blog/>Blog</a></ul><article><h1>Water</h1></article>";
  deepStrictEqual(pageMetadata(parseHtml(source, { url: "https://example.com/blog/water" })).headline, "Water");
});
