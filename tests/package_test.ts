/** The package as others get it, used from outside the checkout. */
import { deepStrictEqual, match, ok, strictEqual } from "node:assert";
import { hash } from "node:crypto";
import { cpSync, existsSync } from "node:fs";
import { dirname } from "node:path";
import { fileURLToPath } from "node:url";
import { startFakeSite } from "../fake_site.ts";
import { jsonLines, ROOT, scratch, spawn } from "./helpers.ts";

const manifest = JSON.parse(Deno.readTextFileSync(`${ROOT}deno.json`));
const dryRun = await spawn(["publish", "--dry-run", "--allow-dirty", "--no-check"], { cwd: ROOT }).done;
const published = [...dryRun.stderr.matchAll(/^ +(file:\S+) \(/gm)].map(([, url]) =>
  fileURLToPath(url).slice(ROOT.length)
);

/** Serves the published files, and no others, as JSR does. */
function startRegistry() {
  const { name, version, exports } = manifest;
  const files = new Map(published.map((path) => [`/${path}`, Deno.readFileSync(ROOT + path)]));
  const sums = [...files].map((
    [path, bytes],
  ) => [path, { size: bytes.length, checksum: `sha256-${hash("sha256", bytes)}` }]);
  const server = Deno.serve({ hostname: "127.0.0.1", port: 0, onListen() {} }, ({ url }) => {
    const path = new URL(url).pathname.replace(`/${name}`, "");
    if (path === "/meta.json") return Response.json({ latest: version, versions: { [version]: {} } });
    if (path === `/${version}_meta.json`) return Response.json({ manifest: Object.fromEntries(sums), exports });
    const file = files.get(path.replace(`/${version}`, ""));
    const type = path.endsWith(".json") ? "application/json" : "text/typescript";
    return new Response(file, { status: file ? 200 : 404, headers: { "content-type": type } });
  });
  return { url: `http://127.0.0.1:${server.addr.port}`, [Symbol.asyncDispose]: () => server.shutdown() };
}

function crawledShop({ code, stdout, stderr }) {
  deepStrictEqual([code, jsonLines(stdout).length], [0, 19], stderr);
}

Deno.test("the package is clean, and ships no tests or benchmarks", () => {
  strictEqual(dryRun.code, 0);
  ok(!/warning/.test(dryRun.stderr), dryRun.stderr);
  ok(published.includes("cli/main.ts") && !published.some((path) => /test|bench/.test(path)));
});

Deno.test("it crawls by URL and by jsr:, as a library and as a command with a spider", async () => {
  await using site = startFakeSite();
  await using registry = startRegistry();
  const byUrl = {
    ".": `${registry.url}/mod.ts`,
    "crawl": `${registry.url}/crawl/mod.ts`,
    "policy": `${registry.url}/policy/mod.ts`,
  };
  const byJsr = {
    ".": "jsr:@doorstep/fetch",
    "crawl": "jsr:@doorstep/fetch/crawl",
    "policy": "jsr:@doorstep/fetch/policy",
  };
  await Promise.all([byUrl, byJsr].map(async (from) => {
    using dir = scratch();
    const deno = (...args) =>
      spawn(["run", "-A", "--unstable-kv", ...args], {
        cwd: dir(),
        env: { JSR_URL: registry.url, DENO_DIR: dir("cache") },
      }).done;
    const program = `import { crawl } from "${from.crawl}"; import { openGate } from "${from.policy}";
      await using gate = await openGate({ userAgent: "User/1" });
      for await (const { row } of crawl("${site.url}", { intervalMs: 0, ...gate.options })) console.log(JSON.stringify(row));`;
    Deno.writeTextFileSync(dir("main.ts"), program);
    Deno.writeTextFileSync(dir("spider.ts"), "export const followLinks: boolean = true, parse = () => [{}];");
    crawledShop(await deno("main.ts"));
    crawledShop(await deno(from["."], site.url, "--interval", "0"));
    match(
      (await deno(from["."], site.url, "--interval", "0", "--spider", "spider.ts")).stdout,
      /"spider_version":"spider.ts@/,
    );
  }));
});

const hasGit = Deno.env.get("PATH").split(":").some((folder) => existsSync(`${folder}/git`));
Deno.test("it crawls after deno install -g from a clone", { ignore: !hasGit }, async () => {
  using dir = scratch();
  await using site = startFakeSite({ routes: { "/last-summer": 200 } });
  for (const path of published) cpSync(ROOT + path, dir("origin", path));
  const commit =
    "git -C origin init -q && git -C origin add . && git -C origin -c user.name=t -c user.email=t@example.org commit -qm t";
  const install = `deno install -g -A --config clone/deno.json --root "$PWD" -n doorstep clone/mod.ts >&2`;
  const line =
    `${commit} && git clone -q "file://$PWD/origin" clone && ${install} && bin/doorstep ${site.url} --interval 0 --spider spider.js`;
  const spider = `import { redactContacts } from "@doorstep/fetch/crawl";
    export const followLinks = true, parse = () => [{}], pipeline = [redactContacts()];`;
  Deno.writeTextFileSync(dir("spider.js"), spider);
  const env = { PATH: `${dirname(Deno.execPath())}:${Deno.env.get("PATH")}` };
  const { code, stdout, stderr } = await new Deno.Command("sh", { args: ["-c", line], cwd: dir(), env }).output();
  crawledShop({ code, stdout: new TextDecoder().decode(stdout), stderr: new TextDecoder().decode(stderr) });
});

Deno.test("the manual's least permissions are enough, and a missing one is named", async () => {
  using dir = scratch();
  await using site = startFakeSite();
  const [line] = /--allow-net=127.*?(?= \$CLONE)/.exec(Deno.readTextFileSync(`${ROOT}docs/guide/7-running.md`));
  const least = line.replace("127.0.0.1:8099", new URL(site.url).host).split(" ");
  const deno = (flags, ...args) =>
    spawn(["run", ...flags, `${ROOT}mod.ts`, site.url, "--interval", "0", ...args], { cwd: dir() }).done;
  crawledShop(await deno(least));
  for (const out of ["o.jsonl", "o.csv", "o.sqlite"]) {
    const { code, stderr } = await deno(["--allow-read=.", "--allow-write=.", least[0]], "--out", out);
    strictEqual(code, 0, stderr);
  }
  for (const name of ["net", "read", "write"]) {
    const { code, stderr } = await deno(least.filter((flag) => !flag.startsWith(`--allow-${name}`)));
    ok(code === 1 && stderr.includes(`--allow-${name}`) && !/^\s+at /m.test(stderr), stderr);
  }
  const denied = await deno(["-A", "--deny-net=127.0.0.0/8"]);
  ok(denied.code === 1 && /net access/.test(denied.stderr), denied.stderr);
});

Deno.test("HTTP_PROXY carries every request", async () => {
  using dir = scratch();
  await using site = startFakeSite();
  let carried = 0;
  await using proxy = Deno.serve(
    { hostname: "127.0.0.1", port: 0, onListen() {} },
    ({ url }) => (carried++, fetch(url, { redirect: "manual" })),
  );
  const env = { HTTP_PROXY: `http://127.0.0.1:${proxy.addr.port}`, NO_PROXY: "", no_proxy: "" };
  crawledShop(await spawn(["run", "-A", `${ROOT}mod.ts`, site.url, "--interval", "0.001"], { cwd: dir(), env }).done);
  strictEqual(carried, site.log.length);
});
