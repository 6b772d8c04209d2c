/** The manual's links lead somewhere, and its spiders are the ones that the tests run. */
import { deepStrictEqual, ok } from "node:assert";
import { existsSync } from "node:fs";
import { dirname, join } from "node:path";
import { ROOT } from "./helpers.ts";

const read = (path) => Deno.readTextFileSync(join(ROOT, path));
const names = [...Deno.readDirSync(`${ROOT}docs`)].map(({ name }) => `docs/${name}`);
const pages = ["README.md", ...names.filter((name) => name.endsWith(".md"))];

function anchorsOf(page) {
  const headings = [...read(page).matchAll(/^#+ (.*)/gm)];
  return headings.map(([, text]) => text.toLowerCase().replace(/[^\w -]/g, "").replaceAll(" ", "-"));
}

Deno.test("every link in the manual leads to a file and a heading, and the README lists every page", () => {
  const broken = [];
  for (const page of pages) {
    for (const [link, file, anchor] of read(page).matchAll(/\]\((?!http)([^)#]*)(?:#([^)]*))?\)/g)) {
      const target = file ? join(dirname(page), file) : page;
      if (!existsSync(ROOT + target) || anchor && !anchorsOf(target).includes(anchor)) broken.push(`${page}: ${link}`);
    }
  }
  deepStrictEqual(broken, []);
  deepStrictEqual(pages.slice(1).filter((page) => !read("README.md").includes(`(${page})`)), []);
});

Deno.test("the manual shows the example spiders as they are", () => {
  const shown = {
    "spiders.md": ["list_to_detail.js", "paged_api.js"],
    "migrating.md": ["list_to_detail.js"],
    "logins.md": ["login.js"],
  };
  for (const [page, examples] of Object.entries(shown)) {
    for (const name of examples) ok(read(`docs/${page}`).includes(read(`docs/examples/${name}`)), `${name} in ${page}`);
  }
});
