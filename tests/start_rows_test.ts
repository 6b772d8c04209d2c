/** Start URLs that lead to one page, and those that only seem to. */
import { deepStrictEqual, match, strictEqual } from "node:assert";
import { findBrowser } from "../client/browser/executable.ts";
import { startFakeSite } from "../fake_site.ts";
import { AGENT, crawled, jsonLines, pathOf, run, scratch } from "./helpers.ts";

const QUIET = ["--user-agent", AGENT, "--interval", 0, "--depth", 0, "--quiet"];

Deno.test("rows of a list that are merged by a fragment or a redirect are named, even with --quiet", async () => {
  const routes = { "/a": { body: "A" }, "/b": { body: "B" }, "/old": { redirect: "/b" } };
  await using site = startFakeSite({ routes });
  using dir = scratch();
  const rows = [["Acme", "/a#one"], ["Bolt", "/a#two"], ["Cog", "/old"], ["Dyn", "/b"]];
  const stdin = `Name,URL\n${rows.map(([name, path]) => `${name},${site.url}${path}\n`).join("")}`;
  for (const _night of [1, 2]) {
    const { code, stdout, stderr } = await run(dir, ["--urls", "-", ...QUIET], { stdin });
    deepStrictEqual([code, jsonLines(stdout).map(({ data }) => data.Name).sort()], [0, ["Acme", "Dyn"]]);
    match(stderr, /^.*"Bolt".*\/a is merged.*\n.*"Cog".*\/old is merged.*redirects to .*\/b.*\n$/);
  }
});

const APP = `<title></title><script>document.title = location.hash || "Home"</script>`;

Deno.test("with --render, each route is a page, every night", { ignore: !findBrowser() }, async () => {
  await using site = startFakeSite({ routes: { "/app/": { body: APP }, "/app": { redirect: "/app/" } } });
  using dir = scratch();
  const starts = ["/app/", "/app/#top", "/app/#/a", "/app/#/b?x=1&y=2", "/app#!/c"].map((path) => site.url + path);
  const night = async (...flags) => {
    const { code, stdout } = await run(dir, [...starts, "--render", ...QUIET, ...flags]);
    strictEqual(code, 0);
    return Object.fromEntries(jsonLines(stdout).map(({ source_url, title }) => [pathOf(source_url), title]));
  };
  deepStrictEqual(await night(), {
    "/app/": "Home",
    "/app/#/a": "#/a",
    "/app/#/b?x=1&y=2": "#/b?x=1&y=2",
    "/app/#!/c": "#!/c",
  });
  deepStrictEqual(await night("--changed-only"), {});
});

Deno.test("without rendering, routes are one page", async () => {
  await using site = startFakeSite({ routes: { "/": { body: APP } } });
  deepStrictEqual((await crawled([`${site.url}/#/a`, `${site.url}/#/b`])).paths, ["/"]);
});
