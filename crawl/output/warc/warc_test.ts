import { deepStrictEqual, match, ok, strictEqual, throws } from "node:assert";
import { Buffer } from "node:buffer";
import { hash } from "node:crypto";
import { readdirSync } from "node:fs";
import { gunzipSync, gzipSync } from "node:zlib";
import { startFakeSite } from "../../../fake_site.ts";
import {
  all,
  crawled,
  delay,
  jsonLines,
  links,
  pagePaths,
  pathOf,
  QUICK,
  run,
  scratch,
  seeded,
  start,
  tree,
  until,
} from "../../../tests/helpers.ts";
import { crawl, redactContacts } from "../../mod.ts";

const sha256 = (bytes) => `sha256:${hash("sha256", bytes)}`;

function splitMessage(bytes) {
  const end = bytes.indexOf("\r\n\r\n");
  const [firstLine, ...lines] = bytes.toString("latin1", 0, end).split("\r\n");
  const fields = Object.fromEntries(lines.map((line) => line.split(/: (.*)/s, 2)));
  return { firstLine, fields, rest: bytes.subarray(end + 4) };
}

/** Reads an archive strictly: the framing, the lengths and the digests of every record must be right. */
function readWarc(path) {
  const file = Buffer.from(Deno.readFileSync(path));
  let bytes = gunzipSync(file);
  const records = [];
  while (bytes.length > 0) {
    const { firstLine, fields, rest } = splitMessage(bytes);
    const length = Number(fields["Content-Length"]);
    const block = rest.subarray(0, length);
    deepStrictEqual([firstLine, rest.toString("latin1", length, length + 4)], ["WARC/1.1", "\r\n\r\n"]);
    strictEqual(fields["WARC-Block-Digest"], sha256(block));
    const type = fields["WARC-Type"];
    const http = fields["Content-Type"].startsWith("application/http") ? splitMessage(block) : undefined;
    if (type === "response") {
      strictEqual(fields["WARC-Payload-Digest"], sha256(http.rest));
      strictEqual(Number(http.fields["content-length"]), http.rest.length);
    }
    const url = fields["WARC-Target-URI"];
    records.push({ type, fields, block, http, url, path: url && pathOf(url) });
    bytes = rest.subarray(length + 4);
  }
  const members = file.toString("latin1").split(file.toString("latin1", 0, 10)).length - 1;
  strictEqual(members, records.length, "each record is a gzip member");
  strictEqual(records[0].type, "warcinfo");
  return records;
}

const outline = (records) => records.slice(1).map(({ type, path }) => `${type} ${path}`);
const answers = (records) => outline(records).filter((line) => !line.startsWith("request")).sort();

Deno.test("an archive has robots.txt, redirects and pages, with headers that describe the stored bodies", async () => {
  using dir = scratch();
  const body = Buffer.from(Array.from({ length: 256 }, (_, i) => i));
  await using site = Deno.serve({ hostname: "127.0.0.1", port: 0, onListen() {} }, ({ url }) => {
    if (url.endsWith("/robots.txt")) return new Response("User-agent: *\n");
    if (url.endsWith("/old")) return new Response("Moved", { status: 301, headers: { location: "/new?" } });
    const headers = { "content-encoding": "gzip", "x-name": "caf\xe9" };
    return new Response(ReadableStream.from([gzipSync(body)]), { headers });
  });
  await crawled(`http://127.0.0.1:${site.addr.port}/old`, { out: [dir("a.WARC.GZ"), dir("a.jsonl")] });
  const records = readWarc(dir("a.WARC.GZ"));
  const paths = ["/robots.txt", "/old", "/new?"];
  deepStrictEqual(outline(records), paths.flatMap((path) => [`request ${path}`, `response ${path}`]));
  const [redirect, request, response] = records.slice(-3);
  deepStrictEqual([redirect.http.firstLine, redirect.http.fields.location], [
    "HTTP/1.1 301 Moved Permanently",
    "/new?",
  ]);
  strictEqual(request.http.firstLine, "GET /new? HTTP/1.1");
  strictEqual(request.fields["WARC-Concurrent-To"], response.fields["WARC-Record-ID"]);
  deepStrictEqual(response.http.rest, body);
  strictEqual(response.http.fields["x-name"], "caf\xe9");
  deepStrictEqual(Object.keys(response.http.fields).filter((name) => name.endsWith("-encoding")), []);
  strictEqual(jsonLines(Deno.readTextFileSync(dir("a.jsonl")))[0].content_hash, sha256(body));
});

Deno.test("an archive holds no credentials, and nothing of a login", async () => {
  using dir = scratch();
  const headers = { "set-cookie": "id=SECRET-cookie", "x-own": "SECRET-header" };
  await using site = startFakeSite({
    routes: {
      "/robots.txt": { headers: { "set-cookie": "r=SECRET-robots" } },
      "/login": { body: "SECRET-welcome", headers },
      "/": { body: "home", headers },
      "/api": { body: "answer" },
    },
  });
  await crawled(site.url, {
    out: dir("a.warc.gz"),
    headers: { "x-own": "SECRET-header", authorization: "SECRET-authorization" },
    hostSettings: () => ({ headers: { "x-api-key": "SECRET-key" } }),
    sign: () => ({ signature: "SECRET-signature" }),
    spider: {
      login: (session) => session.fetch(`${site.url}/login?SECRET-query`, { method: "POST", body: "SECRET-password" }),
      parse: (page) => [page.follow("/api", { method: "POST", body: "SECRET-body", headers: { "x-t": "SECRET-t" } })],
    },
  });
  match(site.log.at(-1).headers.cookie, /SECRET/);
  deepStrictEqual(answers(readWarc(dir("a.warc.gz"))), ["response /", "response /api", "response /robots.txt"]);
  strictEqual(/.*SECRET.*/.exec(gunzipSync(Deno.readFileSync(dir("a.warc.gz"))).toString()), null);
});

Deno.test("a 304 is a revisit only if an earlier archive has that body, and every pass has every page", async () => {
  using dir = scratch();
  const fresh = { body: "fresh", headers: { "cache-control": "max-age=600" } };
  await using site = startFakeSite({ routes: { "/": links("/a", "/fresh"), "/a": { body: "1" }, "/fresh": fresh } });
  const options = { state: dir("state.db"), changedOnly: true };
  const pass = async (more) => {
    await crawled(site.url, { ...options, out: dir("crawl.warc.gz"), ...more });
    return readWarc(dir("crawl.warc.gz"));
  };
  await crawled(site.url, options);
  const first = await pass();
  const whole = ["resource /robots.txt", "response /", "response /a", "response /fresh"];
  deepStrictEqual(answers(first), whole);
  ok(!outline(first).includes("request /fresh"));
  const original = first.find(({ type, path }) => type === "response" && path === "/");
  deepStrictEqual([original.http.firstLine, original.fields["Doorstep-Body-From"]], ["HTTP/1.1 200 OK", "cache"]);

  // A pass without an archive sees the change, so the next one gets a 304 for a body that no archive has.
  site.routes["/a"] = { body: "2" };
  await crawled(site.url, options);
  const second = await pass();
  deepStrictEqual(answers(second), ["resource /robots.txt", "response /a", "response /fresh", "revisit /"]);
  match(readdirSync(dir()).join(" "), /\bcrawl\.\d{4}-[\dT-]+Z\.warc\.gz/);

  const { fields, http } = (await pass()).find(({ type, path }) => type === "revisit" && path === "/");
  // pywb serves a revisit's own head with the original's body.
  deepStrictEqual([http.firstLine, http.rest.length], ["HTTP/1.1 200 OK", 0]);
  strictEqual(http.fields["content-type"], original.http.fields["content-type"]);
  strictEqual(Number(http.fields["content-length"]), original.http.rest.length);
  strictEqual(fields["WARC-Refers-To"], original.fields["WARC-Record-ID"]);
  strictEqual(fields["WARC-Refers-To-Date"], original.fields["WARC-Date"]);
  strictEqual(fields["WARC-Payload-Digest"], original.fields["WARC-Payload-Digest"]);
  deepStrictEqual(answers(await pass({ cache: "only-if-cached" })), whole);
});

Deno.test("killed again and again, two workers' archives have each page and each robots.txt once", async () => {
  using dir = scratch();
  await using sites = all([1, 2].map(() => startFakeSite({ routes: tree(40), latencyMs: 2 })));
  const args = [...sites.map(({ url }) => `${url}/0`), "--interval", 0.02, "--lease", 1, "--name", "both"];
  const requests = () => sites.flatMap(pagePaths).length;
  const random = seeded(3);
  for (const files of [["a"], ["a", "b"], ["b"], ["a"]]) {
    const target = requests() + 4;
    const jobs = files.map((file) => start(dir, [...args, "--out", `${file}.warc.gz`]));
    await until(() => requests() >= target);
    await delay(random() * 25);
    await Promise.all(jobs.map((job) => job.kill()));
  }
  // A kill in the middle of a write leaves half a record.
  Deno.writeFileSync(dir("a.warc.gz"), gzipSync("WARC/1.1\r\n").subarray(0, 15), { append: true });
  const { code, stderr } = await run(dir, [...args, "--out", "a.warc.gz"]);
  strictEqual(code, 0, stderr);
  const files = ["a", "b"].map((file) => dir(`${file}.warc.gz`)).filter((path) => Deno.statSync(path).size > 0);
  const urls = files.flatMap(readWarc).filter(({ type }) => /^res/.test(type)).map(({ url }) => url);
  const paths = ["robots.txt", ...Array(40).keys()];
  deepStrictEqual(urls.sort(), sites.flatMap(({ url }) => paths.map((path) => `${url}/${path}`)).sort());
});

Deno.test("an archive is refused together with redaction", async () => {
  using dir = scratch();
  await using site = startFakeSite();
  const pipeline = [redactContacts()];
  for (const options of [{ pipeline }, { spider: { parse() {}, pipeline } }]) {
    throws(() => crawl(site.url, { ...QUICK, ...options, out: ["a.csv", "a.warc.gz"] }), /a\.warc\.gz would hold/);
  }
  const { code, stderr } = await run(dir, [site.url, "--redact", "--out", "a.warc.gz"]);
  deepStrictEqual([code, site.log.length], [2, 0]);
  match(stderr, /doesn't go with --redact/);
});
