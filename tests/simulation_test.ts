import { deepStrictEqual, ok } from "node:assert";
import { cpSync } from "node:fs";
import { pathToFileURL } from "node:url";
import { crawl } from "../crawl/mod.ts";
import { ROOT, scratch } from "./helpers.ts";
import { simulate } from "./simulation.ts";

const ROUNDS = Number(Deno.env.get("FUZZ_ROUNDS") ?? 1);

Deno.test("two crawls of two workers each, with faults and crashes, get every page with no breach", async () => {
  for (let seed = 1; seed <= ROUNDS; seed++) {
    const { breaches, crashes, pages, requests } = await simulate(crawl, { seed, hosts: 24 });
    deepStrictEqual([breaches.map(({ message }) => message), pages], [[], 2 * 24 * 43], `seed ${seed}`);
    ok(requests > 2000 && crashes >= 20);
  }
});

const BREAKS = [
  ["inside-retry-after", "Math.min(retryAfterMs, 365 * DAY)", "retryAfterMs / 2"],
  ["short-gap", "...pace, lastAt: now", "...pace, lastAt: now - heard.latencyMs"],
  ["forbidden-path", "allowed: hit.allowed", "allowed: true"],
];

for (const [kind, right, wrong] of BREAKS) {
  Deno.test(`the simulation catches a gate that is broken for ${kind}`, async () => {
    using dir = scratch();
    const source = Deno.readTextFileSync(`${ROOT}mod.ts`);
    ok(source.includes(right));
    Deno.writeTextFileSync(dir("mod.ts"), source.replace(right, wrong));
    for (const folder of ["crawl", "html"]) cpSync(ROOT + folder, dir(folder), { recursive: true });
    const broken = await import(pathToFileURL(dir("crawl", "mod.ts")).href);
    const { breaches } = await simulate(broken.crawl, { seed: 1, pages: 10 });
    deepStrictEqual([...new Set(breaches.map((breach) => breach.kind))], [kind]);
  });
}
