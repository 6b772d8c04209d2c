/** `deno task bench [WORK...] [--against CHECKOUT] [--no-peers] [--rounds N]`. docs/benchmarks.md gives the method. */
import { parseArgs } from "node:util";
import { Bench } from "./bench.ts";
import { benchExtraction, benchManuals } from "./manuals.ts";
import { benchNeighbours } from "./neighbours.ts";
import { benchMillion, benchNightly } from "./nightly.ts";
import {
  benchBroad,
  benchDeep,
  benchDeeper,
  benchQueue,
  benchRepetitive,
  benchSitemaps,
  benchWide,
  benchWider,
} from "./scale.ts";

const WORKS: Record<string, (bench: Bench) => Promise<void>> = {
  manuals: benchManuals,
  extraction: benchExtraction,
  nightly: benchNightly,
  million: benchMillion,
  broad: benchBroad,
  wide: benchWide,
  wider: benchWider,
  deep: benchDeep,
  repetitive: benchRepetitive,
  deeper: benchDeeper,
  queue: benchQueue,
  sitemaps: benchSitemaps,
  neighbours: benchNeighbours,
};

const known = Object.keys(WORKS);
const options = {
  "against": { type: "string" },
  "no-peers": { type: "boolean" },
  "rounds": { type: "string", default: "3" },
} as const;
const { values, positionals } = parseArgs({ options, allowPositionals: true });
const names = positionals.length > 0 ? positionals : known;
if (names.some((name) => !known.includes(name))) throw new Error(`The works are ${known.join(", ")}`);

const rounds = Number(values.rounds);
if (!Number.isInteger(rounds) || rounds < 1) throw new Error("--rounds takes a whole number from 1 up");

using bench = new Bench(values.against, { hasPeers: !values["no-peers"], rounds });
console.log(bench.describeVersions());
for (const name of names) {
  console.log(name);
  await WORKS[name](bench);
}
