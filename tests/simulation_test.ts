import { deepStrictEqual, ok, strictEqual } from "node:assert";
import { cpSync } from "node:fs";
import { pathToFileURL } from "node:url";
import { crawl } from "../crawl/mod.ts";
import { ROOT, scratch } from "./helpers.ts";
import { simulate } from "./simulation.ts";

const ROUNDS = Number(Deno.env.get("FUZZ_ROUNDS") ?? 1);

Deno.test("two crawls of two workers each, with faults and crashes, get every page with no breach", async () => {
  const size = ROUNDS > 1 ? { hosts: 24, pages: 40 } : { hosts: 8, pages: 15 };
  // Each host also has three missing pages.
  const urls = size.hosts * (size.pages + 3);
  for (let seed = 1; seed <= ROUNDS; seed++) {
    const { breaches, crashes, pages, requests } = await simulate(crawl, { seed, ...size });
    deepStrictEqual([breaches.map(({ message }) => message), pages], [[], 2 * urls], `seed ${seed}`);
    ok(requests >= 2 * urls && crashes >= size.hosts / 2);
  }
});

/** In mod.ts, the expression `right` comes straight after the text `after`. */
const BREAKS = [
  { kind: "inside-retry-after", right: "Math.min(retryAfterMs, LONGEST_HOLD_MS)", wrong: "retryAfterMs / 2" },
  { kind: "over-quota", right: "quota?.remaining === 0", wrong: "quota?.remaining < 0" },
  { kind: "short-gap", after: "...pace, lastAt: ", right: "now", wrong: "now - feedback.latencyMs" },
  { kind: "forbidden-path", after: "allowed: ", right: "match.allowed", wrong: "true" },
];

/** A patch that no longer fits would leave the code right, or break it in another way than the test means. */
function patched(source, { kind, after = "", right, wrong }) {
  const place = after + right;
  const count = source.split(place).length - 1;
  strictEqual(count, 1, `The patch needs "${place}" once in mod.ts, but it is there ${count} times. Update BREAKS`);
  for (const name of wrong.match(/[a-z]\w+(?=\.| \/)/gi) ?? []) {
    ok(source.includes(name), `The patch uses "${name}", which mod.ts no longer has. Update BREAKS`);
  }
  return source.replace(place, `${after}(globalThis.brokenFor === "${kind}" ? ${wrong} : ${right})`);
}

Deno.test("the simulation catches a broken fetcher", async (test) => {
  // One copy has all the breaks, since each copy has to be compiled anew.
  using dir = scratch();
  Deno.writeTextFileSync(dir("mod.ts"), BREAKS.reduce(patched, Deno.readTextFileSync(`${ROOT}mod.ts`)));
  for (const folder of ["common", "crawl", "html"]) cpSync(ROOT + folder, dir(folder), { recursive: true });
  const broken = await import(pathToFileURL(dir("crawl", "mod.ts")).href);
  for (const { kind } of BREAKS) {
    await test.step(kind, async () => {
      globalThis.brokenFor = kind;
      const { breaches } = await simulate(broken.crawl, { seed: 1, hosts: 3, pages: 10, workers: 2 });
      deepStrictEqual([...new Set(breaches.map((breach) => breach.kind))], [kind]);
    });
  }
});
