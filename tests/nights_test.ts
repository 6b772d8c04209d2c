import { ok } from "node:assert";
import { seeded } from "./helpers.ts";
import { NewsSite, Shop, WAYS_TO_DROP, Wiki } from "./night_sites.ts";
import { simulateNights } from "./nights.ts";

/** With 100 rounds, there are 10,000 eventful nights. `FUZZ_SEED` is the first seed. */
const ROUNDS = Number(Deno.env.get("FUZZ_ROUNDS") ?? 0);
const FIRST_SEED = Number(Deno.env.get("FUZZ_SEED") ?? 1);

function eventfulJob(seed) {
  const random = seeded(seed);
  if (seed % 4 === 0) {
    const sites = [new Wiki("wiki.test", random, { size: 10 }), new NewsSite("news.test", random, { size: 3 })];
    return { random, sites, hasItems: false };
  }
  const shop = { size: 10, dropRate: 0.03, isUnsteady: seed % 2 === 0 };
  const sites = [new Shop("pages.test", random, shop), new Shop("lists.test", random, { ...shop, inListings: true })];
  return { random, sites, hasItems: true };
}

function add(total, figures) {
  for (const [name, value] of Object.entries(figures)) {
    total[name] = typeof value === "number" ? (total[name] ?? 0) + value : add(total[name] ?? {}, value);
  }
  return total;
}

Deno.test("over many nights with faults and kills, every row is right or marked, and all outputs agree", async () => {
  const total = {};
  for (let seed = FIRST_SEED; seed < FIRST_SEED + (ROUNDS || 4); seed++) {
    const job = { ...eventfulJob(seed), nights: ROUNDS ? 100 : 50, isEventful: true };
    const figures = await simulateNights(job).catch((error) => {
      throw new Error(`Seed ${seed}. ${error.message}`, { cause: error.cause });
    });
    add(total, figures);
  }
  const { ill, kills, revisits, trials, exits } = total;
  ok([ill, kills, revisits, trials, exits[0], exits[4]].every((count) => count > 0), JSON.stringify(total));
  if (ROUNDS) console.log(total);
});

/** By name: the sites of a job on which nothing goes wrong. */
function healthyJobs(random, size) {
  const shop = (options) => ({ hasItems: true, sites: [new Shop("shop.test", random, { size, ...options })] });
  const jobs = {};
  for (const dropRate of ROUNDS ? [0.005, 0.03] : []) {
    for (const way of WAYS_TO_DROP) jobs[`${100 * dropRate}% a day, ${way}`] = shop({ dropRate, ways: [way] });
  }
  const watched = { size: 2, dropRate: 0.005, isWatchList: true };
  return {
    ...jobs,
    "1% a day, in every way": shop({ dropRate: 0.01 }),
    "lists in an unsteady order": shop({ dropRate: 0.03, inListings: true, isUnsteady: true }),
    "a news front page": { sites: [new NewsSite("news.test", random, { size: size / 5 })] },
    "a wiki": { sites: [new Wiki("wiki.test", random, { size: size / 2 })] },
    "thirty shops with two products each": {
      hasItems: true,
      sites: Array.from({ length: ROUNDS ? 30 : 5 }, (_, i) => new Shop(`shop${i}.test`, random, watched)),
    },
  };
}

Deno.test("healthy sites hardly ever call the user", async () => {
  const random = seeded(FIRST_SEED);
  const nights = ROUNDS ? 60 : 10;
  for (const [name, job] of Object.entries(healthyJobs(random, ROUNDS ? 100 : 30))) {
    const { exits, requests, extraRequests } = await simulateNights({ ...job, random, nights });
    if (ROUNDS) {
      console.log(`${name}: exit 4 on ${exits[4]} of ${nights} nights; ${extraRequests} of ${requests} requests extra`);
    }
    // A page that stays linked without its product can't be told from a broken selector, and those add up.
    if (!name.includes("emptied")) ok(exits[0] >= 0.9 * nights, `${name}: ${JSON.stringify(exits)}`);
  }
});
