import { deepStrictEqual, ok, strictEqual } from "node:assert";
import { cpSync } from "node:fs";
import { pathToFileURL } from "node:url";
import { crawl } from "../crawl/mod.ts";
import { ROOT, scratch } from "./helpers.ts";
import { simulate } from "./simulation.ts";

const ROUNDS = Number(Deno.env.get("FUZZ_ROUNDS") ?? 1);

Deno.test("two crawls of two workers each, with faults and crashes, get every page with no breach", async () => {
  const hosts = ROUNDS > 1 ? 24 : 10;
  for (let seed = 1; seed <= ROUNDS; seed++) {
    const { breaches, crashes, pages, requests } = await simulate(crawl, { seed, hosts });
    deepStrictEqual([breaches.map(({ message }) => message), pages], [[], 2 * hosts * 43], `seed ${seed}`);
    ok(requests > 80 * hosts && crashes >= hosts / 2);
  }
});

const BREAKS = [
  { kind: "inside-retry-after", right: "Math.min(retryAfterMs, LONGEST_HOLD_MS)", wrong: "retryAfterMs / 2" },
  { kind: "over-quota", right: "quota?.remaining === 0 ?", wrong: "quota?.remaining < 0 ?" },
  { kind: "short-gap", right: "...pace, lastAt: now,", wrong: "...pace, lastAt: now - feedback.latencyMs," },
  { kind: "forbidden-path", right: "allowed: match.allowed", wrong: "allowed: true" },
];

/** A patch that no longer fits would leave the code right, or break it in another way than the test means. */
function writePatchedFetcher(dir, { right, wrong }) {
  const source = Deno.readTextFileSync(`${ROOT}mod.ts`);
  const places = source.split(right).length - 1;
  strictEqual(places, 1, `The patch needs "${right}" once in mod.ts, but it is there ${places} times. Update BREAKS`);
  Deno.writeTextFileSync(dir("mod.ts"), source.replace(right, wrong));
  for (const name of wrong.match(/[a-z]\w+(?=\.| \/)/gi) ?? []) {
    ok(source.includes(name), `The patch uses "${name}", which mod.ts no longer has. Update BREAKS`);
  }
}

for (const patch of BREAKS) {
  Deno.test(`the simulation catches a fetcher that is broken for ${patch.kind}`, async () => {
    using dir = scratch();
    writePatchedFetcher(dir, patch);
    for (const folder of ["common", "crawl", "html"]) cpSync(ROOT + folder, dir(folder), { recursive: true });
    const broken = await import(pathToFileURL(dir("crawl", "mod.ts")).href);
    const { breaches } = await simulate(broken.crawl, { seed: 1, hosts: 6, pages: 10 });
    deepStrictEqual([...new Set(breaches.map((breach) => breach.kind))], [patch.kind]);
  });
}
