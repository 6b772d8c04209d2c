/**
 * `deno test` gives each file an engine of its own, which loads Doorstep and compiles it again. That would be a fifth of
 * the tests' time. So `deno task test` runs the files in `groups/`, each of which holds many test files.
 */
import { globSync } from "node:fs";
import { pathToFileURL } from "node:url";
import { ROOT } from "./helpers.ts";

/** A test file is in the first group that has the start of its path. The groups should take about equally long. */
const GROUPS = {
  simulations: ["tests/nights", "tests/simulation", "tests/right_data", "tests/products", "crawl/migrate/"],
  scrolling: ["tests/scrolling", "tests/start_rows", "tests/examples"],
  rendering: ["tests/rendering", "client/"],
  crashes: ["tests/crash", "tests/outage", "tests/state", "tests/large_bodies", "tests/proxy"],
  limits: ["tests/stress", "tests/deadly_pages"],
  commands: ["tests/manual", "tests/package", "cli/"],
  history: ["crawl/history/", "crawl/output/", "policy/"],
  crawl: ["crawl/"],
  rest: [""],
};

function groupOf(path) {
  return Object.keys(GROUPS).find((name) => GROUPS[name].some((start) => path.startsWith(start)));
}

export async function loadGroup(name) {
  const paths = globSync("**/*_test.ts", { cwd: ROOT }).map((path) => path.replaceAll("\\", "/")).sort();
  for (const path of paths) {
    if (groupOf(path) === name) await import(pathToFileURL(ROOT + path).href);
  }
}
