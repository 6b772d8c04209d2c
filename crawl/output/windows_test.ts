/** Outputs under two rules that Windows has and Linux has not. They are laid over Deno's own calls. */
import { fail, ok, strictEqual } from "node:assert";
import { statSync } from "node:fs";
import { startFakeSite } from "../../fake_site.ts";
import { crawled, QUICK, scratch, tree } from "../../tests/helpers.ts";
import { crawl } from "../mod.ts";

const CALLS = ["open", "openSync", "readFile", "readFileSync", "readTextFile", "readTextFileSync"];

/** Until it is disposed of, a locked file can't be opened again, and a file that is open for appending can't be cut. */
function rulesOfWindows() {
  const originals = Object.fromEntries(CALLS.map((name) => [name, Deno[name]]));
  const locked = new Map();
  const inodeOf = (path) => statSync(path, { throwIfNoEntry: false })?.ino;
  const rules = { locks: 0, [Symbol.dispose]: () => Object.assign(Deno, originals) };

  function isOpen(file) {
    try {
      return file.statSync().isFile;
    } catch {
      return false;
    }
  }

  function watch(file, options) {
    const tryLock = file.tryLockSync.bind(file);
    file.tryLockSync = (isExclusive) => {
      rules.locks++;
      locked.set(file.statSync().ino, file);
      return tryLock(isExclusive);
    };
    if (!options?.append) return file;
    file.truncate = file.truncateSync = () => fail("It is open for appending");
    return file;
  }

  for (const name of CALLS) {
    Deno[name] = (path, options) => {
      if (isOpen(locked.get(inodeOf(path)))) fail(`${path} is locked`);
      const result = originals[name](path, options);
      return name === "openSync" ? watch(result, options) : result;
    };
  }
  return rules;
}

for (const name of ["out.jsonl", "out.csv", "out.json", "out.warc.gz"]) {
  Deno.test(`${name} is stopped, resumed and begun again under the rules of Windows`, async () => {
    await using site = startFakeSite({ routes: tree(8) });
    using dir = scratch();
    using rules = rulesOfWindows();
    const options = { state: dir("state.db"), out: dir(name) };
    for await (const { url } of crawl(`${site.url}/0`, { ...QUICK, ...options })) {
      if (url.endsWith("/3")) break;
    }
    strictEqual((await crawled(`${site.url}/0`, options)).stats.resumed, true);
    strictEqual((await crawled(`${site.url}/0`, options)).pages.length, 8);
    ok(rules.locks >= 3);
  });
}
