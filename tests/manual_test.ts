/**
 * The manual is true: the guide's commands print what it shows, and every link leads somewhere.
 *
 * A page of the guide is played from top to bottom in an empty folder, as a reader would:
 * - A `sh` block that starts `fake_site.ts` opens those shops, on free ports, or gives them another day.
 * - A block after "Save this as `NAME`:" is written to that file.
 * - In a `console` block, each `$` line is run and must print the lines below it. A line of `...` stands for any lines,
 *   and `…` for any text within a line. The command must exit 0, unless `$ echo $?` follows it.
 */
import { deepStrictEqual, ok, strictEqual } from "node:assert";
import { existsSync } from "node:fs";
import { dirname, join } from "node:path";
import { DatabaseSync } from "node:sqlite";
import { parseArgs } from "node:util";
import { startFakeSite } from "../fake_site.ts";
import { ROOT, scratch } from "./helpers.ts";

const read = (path) => Deno.readTextFileSync(join(ROOT, path));

function pagesIn(folder) {
  const names = [...Deno.readDirSync(ROOT + folder)].map(({ name }) => `${folder}/${name}`);
  return names.filter((name) => name.endsWith(".md")).sort();
}

const GUIDE = pagesIn("docs/guide");
const MANUAL = ["CHANGELOG.md", ...pagesIn("docs"), ...GUIDE, ...pagesIn("docs/reference")];

// ── Links ──

const withoutCode = (page) => read(page).replace(/^```[^]*?^```/gm, "");

function anchorsOf(page) {
  const headings = [...withoutCode(page).matchAll(/^#+ (.*)/gm)];
  return headings.map(([, text]) => text.toLowerCase().replace(/[^\w -]/g, "").replaceAll(" ", "-"));
}

Deno.test("every link in the manual leads to a file and a heading, and the README lists every page", () => {
  const broken = [];
  for (const page of ["README.md", ...MANUAL]) {
    for (const [link, file, anchor] of withoutCode(page).matchAll(/\]\((?!http)([^)#]*)(?:#([^)]*))?\)/g)) {
      const target = file ? join(dirname(page), file) : page;
      if (!existsSync(ROOT + target) || anchor && !anchorsOf(target).includes(anchor)) broken.push(`${page}: ${link}`);
    }
  }
  deepStrictEqual(broken, []);
  deepStrictEqual(MANUAL.filter((page) => !read("README.md").includes(`(${page})`)), []);
});

Deno.test("every file that the design names exists", () => {
  const paths = [...read("docs/design.md").matchAll(/`((?:crawl|cli|html|client|policy|tests)\/[\w/.]*)`/g)];
  ok(paths.length > 0);
  deepStrictEqual(paths.map(([, path]) => path).filter((path) => !existsSync(ROOT + path)), []);
});

// ── The guide's shops ──

/** The ports that the guide writes, and the shops that it starts there. */
const SHOPS = {
  8099: { style: "plain" },
  8100: { style: "german" },
  8101: { style: "british" },
  8102: { singlePage: true },
};

/** In rising order, as the guide's are, since output is sorted by host. */
function freePorts(count) {
  const listeners = Array.from({ length: count }, () => Deno.listen({ hostname: "127.0.0.1", port: 0 }));
  const ports = listeners.map(({ addr }) => addr.port).sort();
  for (const listener of listeners) listener.close();
  return ports;
}

class Shops {
  /** By the port that the guide writes. */
  #sites = new Map();
  #started = [];

  constructor() {
    const ports = freePorts(Object.keys(SHOPS).length);
    for (const [written, options] of Object.entries(SHOPS)) {
      this.#sites.set(written, startFakeSite({ ...options, port: ports.shift() }));
    }
  }

  /** Does what `fake_site.ts` does with these arguments. The shops stay open, so that their ports stay ours. */
  start(args) {
    const options = { "day": { type: "string" }, "trouble": { type: "string" }, "single-page": { type: "boolean" } };
    const { values, positionals } = parseArgs({ args, options, allowPositionals: true });
    this.#started = positionals;
    for (const port of positionals) {
      strictEqual(values["single-page"], SHOPS[port].singlePage);
      Object.assign(this.#sites.get(port), { day: Number(values.day ?? 1), trouble: values.trouble });
    }
  }

  withRealPorts(text) {
    return text.replace(/(?<=127\.0\.0\.1:)\d+/g, (port) => {
      ok(this.#started.includes(port), `The page has not started a shop on port ${port}`);
      return new URL(this.#sites.get(port).url).port;
    });
  }

  async [Symbol.asyncDispose]() {
    await Promise.all(this.#sites.values().map((site) => site.close()));
  }
}

// ── The guide's commands ──

const isOnPath = (name) => Deno.env.get("PATH").split(":").some((folder) => existsSync(`${folder}/${name}`));
const HAS_BROWSER = isOnPath("chromium") || isOnPath("google-chrome");

/** The guide says that it leaves out the tip. The warning depends on who runs the tests, and progress on how fast. */
const LEFT_OUT = /^(Tip: tell sites how to reach you|.*without its sandbox|\d+ s: ).*\n/gm;
/** Times, durations, sizes and hashes. */
const UNSTEADY = /\d{4}-\d\d-\d\dT[\d:.]+Z|(?<=after )[\d.]+ s\b|[\d.]+ (ms|kB|B)\b|\b[0-9a-f]{8,}\b/g;

function steady(text) {
  return text.replaceAll("\r\n", "\n").replace(LEFT_OUT, "").replace(UNSTEADY, "#").replace(/(?<=\S) +/g, " ");
}

function patternOf(shown) {
  const lines = steady(shown).split("\n").slice(0, -1);
  const parts = lines.map((line) => line === "..." ? "(.*\n)*" : `${line.split("…").map(RegExp.escape).join(".*")}\n`);
  return new RegExp(`^${parts.join("")}$`);
}

/** Stands in for the `sqlite3` program, which not every machine has. */
function query(dir, { file, sql, script }) {
  using db = new DatabaseSync(dir(file), { readOnly: true });
  const rows = db.prepare(sql ?? Deno.readTextFileSync(dir(script))).all();
  return { code: 0, printed: rows.map((row) => `${Object.values(row).join("|")}\n`).join("") };
}

async function runLine(dir, line) {
  const sqlite = /^sqlite3 (?<file>\S+) (?:'(?<sql>.*)'|< (?<script>\S+))$/.exec(line);
  if (sqlite) return query(dir, sqlite.groups);
  const script = `exec 2>&1; doorstep() { deno run -A --unstable-kv "$CLONE/mod.ts" "$@"; }; ${line}`;
  const PATH = `${dirname(Deno.execPath())}:${Deno.env.get("PATH")}`;
  const env = { PATH, CLONE: ROOT, NO_COLOR: "1", DENO_NO_UPDATE_CHECK: "1" };
  const { code, stdout } = await new Deno.Command("bash", { args: ["-c", script], cwd: dir(), env }).output();
  return { code, printed: new TextDecoder().decode(stdout) };
}

const COMMAND = /^\$ (?<line>.*)\n(?<shown>(?:(?!\$ ).*\n)*)(?:\$ echo \$\?\n(?<code>\d+)\n)?/gm;

/** Gives a description of each command that doesn't do what the block shows. */
async function* faultsIn(block, dir) {
  for (const { groups: { line, shown, code = "0" } } of block.matchAll(COMMAND)) {
    if (line.includes("--render") && !HAS_BROWSER) continue;
    const result = await runLine(dir, line);
    if (result.code === Number(code) && patternOf(shown).test(steady(result.printed))) continue;
    yield `$ ${line}\n${result.printed}(exit code ${result.code})`;
  }
}

const BLOCK = /(?:Save\sthis\sas\s`(?<file>\S+)`:\n\n)?^```(?<language>\w+).*\n(?<text>[^]*?)^```/gm;

for (const page of GUIDE) {
  Deno.test(`the commands of ${page} print what it shows`, async () => {
    using dir = scratch();
    await using shops = new Shops();
    const faults = [];
    ok(read(page).includes("```console\n$ "));
    for (const { groups: { file, language, text } } of read(page).matchAll(BLOCK)) {
      const shopArguments = /^deno run -A fake_site\.ts (.*)/.exec(text)?.[1];
      if (shopArguments) shops.start(shopArguments.split(" "));
      else if (file) Deno.writeTextFileSync(dir(file), shops.withRealPorts(text));
      else if (language === "console") faults.push(...await Array.fromAsync(faultsIn(shops.withRealPorts(text), dir)));
    }
    ok(faults.length === 0, `These commands printed something else:\n${faults.join("\n\n")}`);
  });
}
