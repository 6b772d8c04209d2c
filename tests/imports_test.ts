/** Imports point one way. Type imports and dynamic imports count like any other. Test files are exempt. */
import { deepStrictEqual, ok, strictEqual } from "node:assert";
import { dirname, join } from "node:path";
import { pathToFileURL } from "node:url";
import { ROOT, scratch, spawn } from "./helpers.ts";

/** The parts of the package, and the other parts that each may import. Any part may import Node's built-in modules. */
const MAY_IMPORT = {
  "cli/": ["crawl/", "policy/", "client/", "html/", "common/", "mod.ts", "deno.json"],
  "crawl/": ["client/", "html/", "common/", "mod.ts"],
  "policy/": ["client/", "common/", "mod.ts"],
  "client/": ["html/", "common/", "mod.ts"],
  "html/": ["common/"],
  "common/": [],
  // It must work when it is copied alone.
  "mod.ts": [],
  // Its auditor must share no mistake with the code that it judges.
  "fake_site.ts": [],
};
const NOT_IN_PACKAGE = ["bench", "docs", "tests"];

const isTest = (path) => path.endsWith("_test.ts");
const partOf = (path) => Object.keys(MAY_IMPORT).find((part) => path.startsWith(part));

/** The one exception: when mod.ts is run as a program, it loads the command line. */
function loadsCommandLine({ from, to, isDynamic }) {
  return from === "mod.ts" && to === "cli/main.ts" && isDynamic;
}

/** The folders of crawl/ in order. Each may depend only on those before it, so they form no circle. */
const CRAWL_FOLDERS = ["frontier", "extract", "history", "discovery", "output", "migrate", "engine"];

/** The folders of crawl/ that a file must not depend on, not even by way of other files. */
function foldersHiddenFrom(path) {
  const folder = /^crawl\/([^/]+)\//.exec(path)?.[1];
  if (!folder) return [];
  ok(CRAWL_FOLDERS.includes(folder), `crawl/${folder}/ has no place in the order`);
  const later = CRAWL_FOLDERS.slice(CRAWL_FOLDERS.indexOf(folder) + 1);
  const hidden = folder === "extract" ? ["frontier", ...later] : later;
  return hidden.map((name) => `crawl/${name}/`);
}

/** The package's source files under a root, as relative paths. */
function* sourceFiles(root, folder = "") {
  for (const { name, isDirectory } of Deno.readDirSync(join(root, folder))) {
    const path = folder + name;
    if (name.startsWith(".") || NOT_IN_PACKAGE.includes(path)) continue;
    if (isDirectory) yield* sourceFiles(root, `${path}/`);
    else if (/\.[jt]s$/.test(name) && !isTest(name)) yield path;
  }
}

/** The imports of these files. Deno finds them, so an import in a comment or a string doesn't count. */
async function importsOf(root, files) {
  const rootUrl = pathToFileURL(join(root, "/")).href;
  const relative = (url) => url.replace(rootUrl, "");
  using dir = scratch();
  Deno.writeTextFileSync(dir("all.ts"), files.map((path) => `import "${rootUrl}${path}";`).join("\n"));
  const args = ["info", "--json", "--no-remote", "--no-npm", "--config", join(root, "deno.json"), dir("all.ts")];
  const { code, stdout, stderr } = await spawn(args).done;
  strictEqual(code, 0, stderr);

  const imports = [];
  for (const module of JSON.parse(stdout).modules) {
    const from = relative(module.specifier);
    if (!files.includes(from)) continue;
    strictEqual(module.error, undefined);
    for (const { specifier, code, type, isDynamic } of module.dependencies ?? []) {
      const to = relative(code?.specifier ?? type?.specifier ?? specifier);
      if (!to.startsWith("node:")) imports.push({ from, to, isDynamic });
    }
  }
  return imports.filter((found) => !loadsCommandLine(found));
}

function isAllowed({ from, to }) {
  if (isTest(to)) return false;
  const part = partOf(from);
  return [part, ...MAY_IMPORT[part]].some((allowed) => to.startsWith(allowed));
}

/** The shortest chain of imports from a file into a folder, if there is one. */
function chainInto(folder, start, imports) {
  const chains = new Map([[start, start]]);
  // A Map's iterator also visits what is added on the way.
  for (const [file, chain] of chains) {
    if (file.startsWith(folder)) return chain;
    for (const { from, to } of imports) {
      if (from === file && !chains.has(to)) chains.set(to, `${chain} -> ${to}`);
    }
  }
  return undefined;
}

async function breachesIn(root) {
  const allFiles = [...sourceFiles(root)];
  const files = allFiles.filter(partOf);
  const imports = await importsOf(root, files);
  ok(imports.length > 0, "no import was found at all");

  const breaches = allFiles.filter((path) => !partOf(path)).map((path) => `${path} is in no known part`);
  for (const found of imports) {
    if (!isAllowed(found)) breaches.push(`${found.from} -> ${found.to}`);
  }
  for (const file of files) {
    for (const folder of foldersHiddenFrom(file)) {
      const chain = chainInto(folder, file, imports);
      if (chain) breaches.push(chain);
    }
  }
  return breaches.sort();
}

Deno.test("no import points the wrong way", async () => {
  deepStrictEqual(await breachesIn(ROOT), []);
});

Deno.test("a wrong import is found however it is written", async () => {
  using dir = scratch();
  const files = {
    "deno.json": JSON.stringify({ name: "@test/package", exports: { "./policy": "./policy/mod.ts" } }),
    "mod.ts": 'import("./cli/main.ts"); import("./html/mod.ts");',
    "stray.ts": "",
    "cli/main.ts": 'import "../crawl/crawl.ts"; import "../policy/mod.ts"; import "node:fs";',
    "client/jar.ts": 'import "../html/mod.ts"; export * from "../policy/mod.ts";',
    "html/mod.ts": 'export type State = import("../mod.ts").State;',
    "policy/mod.ts": '// import "../cli/main.ts";\nimport type { Crawl } from "../crawl/crawl.ts";',
    "policy/mod_test.ts": 'import "../cli/main.ts";',
    "crawl/crawl.ts": 'import "./engine/visit.ts";',
    "crawl/by_name.ts": 'import "@test/package/policy";',
    "crawl/engine/visit.ts": 'import "../frontier/queue.ts";',
    "crawl/frontier/queue.ts": "",
    "crawl/history/doubt.ts": 'import "../crawl.ts";',
    "crawl/extract/page.ts": 'await import("../frontier/queue.ts");',
  };
  for (const [path, text] of Object.entries(files)) {
    Deno.mkdirSync(dirname(dir(path)), { recursive: true });
    Deno.writeTextFileSync(dir(path), text);
  }
  deepStrictEqual(await breachesIn(Deno.realPathSync(dir())), [
    "client/jar.ts -> policy/mod.ts",
    "crawl/by_name.ts -> policy/mod.ts",
    "crawl/extract/page.ts -> crawl/frontier/queue.ts",
    "crawl/history/doubt.ts -> crawl/crawl.ts -> crawl/engine/visit.ts",
    "html/mod.ts -> mod.ts",
    "mod.ts -> html/mod.ts",
    "policy/mod.ts -> crawl/crawl.ts",
    "stray.ts is in no known part",
  ]);
});
