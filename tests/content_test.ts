/** Which bodies the fetcher reads, and in which character encoding. */
import { deepStrictEqual as same, match, ok, rejects, strictEqual as is } from "node:assert";
import { Buffer } from "node:buffer";
import { startFakeSite } from "../fake_site.ts";
import { PoliteFetcher } from "../mod.ts";
import { openGate } from "../policy/mod.ts";
import { AGENT } from "./helpers.ts";

const open = (options) => PoliteFetcher.open({ userAgent: AGENT, state: ":memory:", intervalMs: 0, ...options });
const wantsType = (type) => type?.startsWith("text/html") ?? false;

Deno.test("an unwanted type is refused at its headers, and so is its stored copy", async () => {
  const video = { "content-type": "video/mp4" };
  const routes = {
    "/endless": { fault: "endless", headers: video },
    "/fresh": { headers: { ...video, "cache-control": "max-age=600" } },
    "/old": [{ headers: video }, { headers: video }, 500],
    "/moved": { redirect: "/about", headers: video },
    "/missing": { status: 404, headers: video },
  };
  await using site = startFakeSite({ routes });
  await using fetcher = await open({ maxAttempts: 1 });
  for (const path of ["/fresh", "/old"]) await fetcher.fetch(site.url + path);
  for (const path of ["/endless", "/fresh", "/old", "/old"]) {
    const { outcome, reason, status, message } = await fetcher.fetch(site.url + path, { wantsType });
    same([outcome, reason, status], ["refused", "unwanted-type", 200], path);
    match(message, /video\/mp4/);
  }
  for (const path of ["/moved", "/missing"]) ok((await fetcher.fetch(site.url + path, { wantsType })).hasPage);
  await rejects(fetcher.fetch(site.url, { wantsType: () => JSON.parse("not JSON") }), SyntaxError);
});

Deno.test("neither an unwanted type nor a large file counts against a host", async () => {
  await using site = startFakeSite({ routes: { "*": { body: "x".repeat(100) } } });
  await using gate = await openGate({ state: ":memory:", userAgent: AGENT });
  await using fetcher = await open(gate.options);
  for (let i = 0; i < 10; i++) {
    is((await fetcher.fetch(`${site.url}/large${i}`, { maxBytes: 10 })).reason, "too-large");
    is((await fetcher.fetch(`${site.url}/other${i}`, { wantsType: () => false })).reason, "unwanted-type");
  }
  same(gate.alerts(), []);
});

/** The result for a body whose characters are its bytes. */
async function pageOf(body, type, options) {
  const fetch = () => new Response(Buffer.from(body, "latin1"), { headers: type ? { "content-type": type } : {} });
  await using fetcher = await open({ fetch, respectRobots: false, ...options });
  return await fetcher.fetch("http://shop.test/", { cache: "no-store" });
}

const META = "<meta charset=koi8-r>";
const XML = '<?xml version="1.0" encoding="ISO-8859-2"?>';
const HTML_CASES = {
  "koi8-r": [
    META,
    `<META\nCHARSET = ' KOI8-R '/>`,
    `<meta/charset="koi8-r">`,
    `<meta content="text/html; charset='koi8-r'" http-equiv=Content-Type>`,
    `<meta title="a>b" charset=koi8-r charset=gbk>`,
    `<meta charset=nonsense>${META}<meta charset=gbk>`,
    `<!-->${META}`,
    `<script>a < b; "<meta charset=gbk>"</SCRIPT >${META}`,
    `<script src="a.js"/>${META}`,
    `<p title=it's>${META}`,
  ],
  "utf-8": ["<meta charset=utf-16>", "<meta charset=unicodeFFFE>"],
  "windows-1252": ["<meta charset=x-user-defined>"],
  "undeclared": [
    `<!-- > ${META} -->`,
    `<script>document.write("${META}")</script>`,
    `<textarea>${META}</textarea>`,
    `<a title="${META}">`,
    `<meta name=description content="text/html; charset=koi8-r">`,
    `<meta data-charset=koi8-r><script charset=koi8-r></script><metal charset=koi8-r>`,
    `<meta charset="koi8-r`,
    `<p>${XML}`,
  ],
};

Deno.test("a <meta> declares the encoding wherever it stands, and nothing that only looks like one does", async () => {
  for (const [expected, cases] of Object.entries(HTML_CASES)) {
    for (const html of cases) {
      for (const offset of [0, 1010, 5000]) {
        const page = await pageOf(" ".repeat(offset) + html, "text/html");
        is(page.encodingIsDeclared ? page.encoding : "undeclared", expected, `${html} at ${offset}`);
      }
    }
  }
  const cutAtPrescan = "<meta charset=iso-8859-1".padStart(1024) + "5>";
  is((await pageOf(cutAtPrescan, "text/html")).encoding, "iso-8859-15");
});

Deno.test("XML goes by its declaration, JSON is UTF-8, and the rest takes the default", async () => {
  const cases = [
    { type: "text/html", body: XML, encoding: "iso-8859-2" },
    { type: "text/html", body: XML + META, encoding: "koi8-r" },
    { type: "application/xhtml+xml", body: XML + META, encoding: "iso-8859-2" },
    { type: "application/rss+xml", body: `<rss><![CDATA[ > ${META}]]>`, encoding: "utf-8" },
    { type: "text/xml", body: "<\0?\0x\0m\0l\0", encoding: "utf-16le" },
    { type: "application/json", body: "{}", encoding: "utf-8" },
    { type: "text/plain; charset=utf-16", body: "a\0", encoding: "utf-16le" },
    { type: "text/html; charset=x-user-defined", body: META, encoding: "x-user-defined" },
    { type: undefined, body: META, encoding: "koi8-r" },
    { type: "text/plain", body: META, encoding: "windows-1251" },
  ];
  const options = { defaultEncoding: "cp1251" };
  for (const { type, body, encoding } of cases) is((await pageOf(body, type, options)).encoding, encoding, type);
  const undeclared = await pageOf("\xe4\xe0", "text/html", options);
  same([undeclared.text(), undeclared.encodingIsDeclared], ["да", false]);
  await rejects(open({ defaultEncoding: "klingon" }), /defaultEncoding.*klingon/);
});

Deno.test("megabytes of broken markup before a <meta> are read to the end", async () => {
  for (const piece of ["<", "<a ", "<!-- -->", "<meta charset>", "charset ", "<a b    ", " "]) {
    const html = `<p ${piece.repeat(1_000_000 / piece.length)}>${META}`;
    is((await pageOf(html, "text/html")).encoding, "koi8-r", piece);
  }
});
