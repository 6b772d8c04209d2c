/** A server that speaks HTTP/2 gives up in the middle of a body. */
import { deepStrictEqual as same, match } from "node:assert";
import { once } from "node:events";
import { createSecureServer } from "node:http2";
import { AGENT, scratch, spawn } from "./helpers.ts";

const PAGE = "<p>Price: 1299.00</p>";
const CUT_AT = PAGE.indexOf("99");
const ignore = await new Deno.Command("sh", { args: ["-c", "command -v openssl"] }).output()
  .then(({ success }) => !success, () => true);

async function makeCertificate(dir) {
  const command = "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -keyout key.pem -out cert.pem " +
    "-subj /CN=localhost -addext subjectAltName=IP:127.0.0.1 -addext basicConstraints=critical,CA:FALSE";
  await new Deno.Command("openssl", { args: command.split(" "), cwd: dir() }).output();
  return { key: Deno.readTextFileSync(dir("key.pem")), cert: Deno.readTextFileSync(dir("cert.pem")) };
}

/** The first answer for each URL is cut short. `?length` adds a Content-Length. */
async function startShop(dir) {
  const asked = new Set();
  const server = createSecureServer({ ...await makeCertificate(dir), allowHTTP1: true }, (request, response) => {
    if (request.headers["if-none-match"]) return response.writeHead(304).end();
    response.writeHead(200, { etag: '"1"', ...request.url.endsWith("?length") && { "content-length": PAGE.length } });
    if (asked.has(request.url)) return response.end(PAGE);
    asked.add(request.url);
    response.write(PAGE.slice(0, CUT_AT), () => setTimeout(() => response.destroy(), 20));
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  return {
    url: `https://127.0.0.1:${server.address().port}`,
    [Symbol.asyncDispose]: () => new Promise((resolve) => server.close(resolve)),
  };
}

/** Fetches a URL twice, in a process that trusts the certificate. `options` is source text. */
async function fetchTwice(dir, url, options) {
  const stdin = `
    import { PoliteFetcher } from ${JSON.stringify(import.meta.resolve("../mod.ts"))};
    const options = { userAgent: "${AGENT}", state: ":memory:", respectRobots: false, maxAttempts: 1, ${options} };
    await using fetcher = await PoliteFetcher.open(options);
    for (const _night of [1, 2]) {
      const result = await fetcher.fetch("${url}");
      console.log(result.hasPage ? result.text() : result.message);
    }`;
  const { stdout, stderr } = await spawn(["run", "-A", "--unstable-kv", "-"], {
    stdin,
    env: { DENO_CERT: dir("cert.pem") },
  }).done;
  return (stdout + stderr).trim().split("\n");
}

const CASES = {
  "/paced": "intervalMs: 1",
  "/pooled?length": "intervalMs: 0",
  "/middleware": "intervalMs: 1, fetch: (url, init) => fetch(url, init)",
  "/own-client?length":
    "intervalMs: 1, fetch: (url, init) => fetch(url, { ...init, client: Deno.createHttpClient({}) })",
};

Deno.test("half a page is a failure, and is not stored under the page's ETag", { ignore }, async (test) => {
  using dir = scratch();
  await using shop = await startShop(dir);
  for (const [path, options] of Object.entries(CASES)) {
    await test.step(path, async () => {
      const [first, ...later] = await fetchTwice(dir, shop.url + path, options);
      match(first, /^The body broke off/);
      same(later, [PAGE]);
    });
  }
});
