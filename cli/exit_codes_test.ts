/** Runs that must not end with exit code 0 and data that only looks right. */
import { deepStrictEqual, match, strictEqual } from "node:assert";
import { startFakeSite } from "../fake_site.ts";
import { jsonLines, links, run, scratch } from "../tests/helpers.ts";

const FAST = ["--interval", 0, "--quiet"];

Deno.test("report --check refuses a crawl's name that the state doesn't have", async () => {
  using dir = scratch();
  await using site = startFakeSite({ routes: { "/": links() } });
  await run(dir, [site.url, "--name", "nightly", ...FAST]);
  strictEqual((await run(dir, ["report", "--check", "--name", "nightly"])).code, 0);
  const mistyped = await run(dir, ["report", "--check", "--name", "nightyl"]);
  strictEqual(mistyped.code, 1);
  match(mistyped.stderr, /no crawl named nightyl/);
});

Deno.test("a broken pipe in the user's own code is an error", async () => {
  using dir = scratch();
  await using site = startFakeSite({ routes: { "/": links() } });
  // This is what a write to a child process that has died does, if nobody awaits it.
  const spider = `export function parse() { Promise.reject(new Deno.errors.BrokenPipe("The importer has gone")); }`;
  Deno.writeTextFileSync(dir("spider.js"), spider);
  const { code, stderr } = await run(dir, [site.url, "--spider", "spider.js", ...FAST]);
  strictEqual(code, 1);
  match(stderr, /The importer has gone/);
});

Deno.test("a spider's hostSettings still count where a policy sets nothing else", async () => {
  using dir = scratch();
  const refusing = { body: `<meta name="robots" content="noindex">` };
  await using site = startFakeSite({ routes: { "/": links("/refuses"), "/refuses": refusing } });
  const policy = { defaults: { user_agent: "TestBot/1" }, domains: { "127.0.0.1": {} } };
  Deno.writeTextFileSync(dir("policy.json"), JSON.stringify(policy));
  Deno.writeTextFileSync(
    dir("spider.js"),
    `export const options = { hostSettings: () => ({ purpose: "search" }) };
    export const followLinks = true;
    export const parse = (page) => [{ path: new URL(page.url).pathname }];`,
  );
  const { stdout } = await run(dir, [site.url, "--spider", "spider.js", "--policy", "policy.json", ...FAST]);
  deepStrictEqual(jsonLines(stdout).map(({ path }) => path), ["/"]);
});
