/** `deno task bench [WORK...] [--against CHECKOUT]`. docs/benchmarks.md gives the method. */
import { parseArgs } from "node:util";
import { Bench } from "./bench.ts";
import { benchExtraction, benchManuals } from "./manuals.ts";
import { benchNeighbours } from "./neighbours.ts";
import { benchMillion, benchNightly } from "./nightly.ts";
import { benchBroad, benchDeep, benchDeeper, benchQueue, benchSitemaps, benchWide } from "./scale.ts";

const WORKS: Record<string, (bench: Bench) => Promise<void>> = {
  manuals: benchManuals,
  extraction: benchExtraction,
  nightly: benchNightly,
  million: benchMillion,
  broad: benchBroad,
  wide: benchWide,
  deep: benchDeep,
  deeper: benchDeeper,
  queue: benchQueue,
  sitemaps: benchSitemaps,
  neighbours: benchNeighbours,
};

const known = Object.keys(WORKS);
const { values, positionals } = parseArgs({ options: { against: { type: "string" } }, allowPositionals: true });
const names = positionals.length > 0 ? positionals : known;
if (names.some((name) => !known.includes(name))) throw new Error(`The works are ${known.join(", ")}`);

using bench = new Bench(values.against);
for (const name of names) {
  console.log(name);
  await WORKS[name](bench);
}
