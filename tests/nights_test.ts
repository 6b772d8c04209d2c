import { ok } from "node:assert";
import { simulateNights } from "./nights.ts";

const ROUNDS = Number(Deno.env.get("FUZZ_ROUNDS") ?? 1);

Deno.test("over many nights, the SQLite file is right or the run says that it isn't", async () => {
  const total = { nights: 0, good: 0, wholeShop: 0, partial: 0, kills: 0, trials: 0 };
  const exits = { 0: 0, 1: 0, 3: 0, 4: 0 };
  for (let seed = 1; seed <= ROUNDS; seed++) {
    const figures = await simulateNights({ seed, nights: ROUNDS > 1 ? 100 : 50 });
    for (const name in total) total[name] += figures[name];
    for (const code in exits) exits[code] += figures.exits[code];
  }
  ok(Object.values(total).every((count) => count > 0) && exits[4] > 0, JSON.stringify([total, exits]));
  if (ROUNDS > 1) console.log(total, exits);
});
