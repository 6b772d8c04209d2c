/** Requests whose body is larger than a value of the state. */
import { deepStrictEqual, ok, strictEqual, throws } from "node:assert";
import { makeFollow } from "../crawl/extract/follow.ts";
import { pruneCrawls, replay } from "../crawl/mod.ts";
import { State } from "../mod.ts";
import { AGENT, crawled, jsonLines, QUICK, run, scratch, seeded, start, until } from "./helpers.ts";

const MIB = 1024 * 1024;
const count = async (state, kind) => (await Array.fromAsync(state.list([kind]))).length;

/** Text that doesn't compress to a single stored value. */
function noise(length, seed = 1) {
  const random = seeded(seed);
  return Array.from({ length }, () => Math.floor(random() * 36).toString(36)).join("");
}

/** `/` has a form with the view state, `/moved` passes a POST on to `/post`, and that answers with the body's length. */
function formSite(viewState, onPost = () => {}) {
  const server = Deno.serve({ port: 0, hostname: "127.0.0.1", onListen() {} }, async (request) => {
    const { pathname } = new URL(request.url);
    const body = await request.text();
    const headers = { "content-type": "text/html" };
    if (pathname === "/") return new Response(`<input value="${viewState()}">`, { headers });
    if (pathname === "/moved") return new Response("", { status: 307, headers: { location: "/post" } });
    if (pathname !== "/post") return new Response("", { status: 404 });
    await onPost(body);
    return new Response(String(body.length), { headers });
  });
  return { url: `http://127.0.0.1:${server.addr.port}`, [Symbol.asyncDispose]: () => server.shutdown() };
}

const spiderWith = (options) => ({
  *parse(page) {
    const form = { v: page.get("input::attr(value)") };
    if (form.v) yield page.follow("/moved", { form, callback: "result", ...options });
  },
  *result(page) {
    yield { length: Number(page.text()) };
  },
});

Deno.test("a form of up to 1 MiB is posted back whole, and its bodies don't pile up", async () => {
  let viewState;
  const received = [];
  await using site = formSite(() => viewState, (body) => received.push(body));
  await using state = await State.open(":memory:");
  for (const length of [20_000, MIB - "v=".length]) {
    viewState = noise(length);
    await crawled(site.url, { state, name: "job", spider: spiderWith({}), cache: "no-cache" });
    ok(received.pop() === `v=${viewState}`);
    deepStrictEqual([await count(state, "request"), await count(state, "request-part")], [0, 0]);
  }
  const replayed = await Array.fromAsync(await replay({ ...QUICK, state, name: "job", spider: spiderWith({}) }));
  deepStrictEqual([replayed.map(({ url }) => url), received], [[`${site.url}/`], []]);
  throws(() => makeFollow("/", { body: "x".repeat(MIB + 1) }), /may have 1048576 bytes/);
});

Deno.test("a start request may have a large body", async () => {
  await using site = formSite(() => "");
  const { pages } = await crawled([1, 2].map((n) => ({ url: `${site.url}/post`, body: noise(n * 100_000) })));
  deepStrictEqual(pages.map((page) => page.text()).sort(), ["100000", "200000"]);
});

Deno.test("an idempotent request keeps its body to be asked again, until its crawl is deleted", async () => {
  let viewState = noise(100_000);
  await using site = formSite(() => viewState);
  await using state = await State.open(":memory:");
  const options = { state, name: "job", spider: spiderWith({ idempotent: true }), cache: "no-cache" };
  await crawled(site.url, options);
  await pruneCrawls(state);
  viewState = "";
  const { items } = await crawled(site.url, options);
  deepStrictEqual(items.map(({ length, unlisted }) => [length, unlisted]), [[100_002, true]]);
  await pruneCrawls(state, { name: "job" });
  deepStrictEqual([await count(state, "request"), await count(state, "request-part")], [0, 0]);
});

Deno.test("a large body survives a kill", async () => {
  const killed = Promise.withResolvers();
  let posts = 0;
  await using site = formSite(() => noise(200_000), () => {
    posts++;
    return killed.promise;
  });
  using dir = scratch();
  Deno.writeTextFileSync(
    dir("spider.js"),
    `export default {
      *parse(page) { yield page.follow("/post", { form: { v: page.get("input::attr(value)") }, callback: "result" }); },
      *result(page) { yield { length: Number(page.text()) }; },
    };`,
  );
  const args = [site.url, "--spider", "spider.js", "--user-agent", AGENT, "--interval", 0.2];
  const first = start(dir, args);
  await until(() => posts === 1);
  await first.kill();
  killed.resolve();
  const { stdout } = await run(dir, args);
  strictEqual(jsonLines(stdout)[0].length, 200_002);
});
