import { deepStrictEqual, ok } from "node:assert";
import { State } from "../mod.ts";
import { AGENT, scratch, shiftedClock } from "../tests/helpers.ts";
import { loadPolicy, openGate, parsePolicy, prune, readLog } from "./mod.ts";

const DAY = 86_400_000;
const documentOf = (days) => ({ defaults: { user_agent: AGENT, retain_log_days: days }, domains: {} });

/** A state, a clock and a folder of policy files. */
async function office() {
  const clock = shiftedClock();
  const dir = scratch();
  const state = await State.open(":memory:");
  return {
    state,
    save(folder, days) {
      Deno.mkdirSync(dir(folder), { recursive: true });
      Deno.writeTextFileSync(dir(folder, "policy.json"), JSON.stringify(documentOf(days)));
      return loadPolicy(dir(folder, "policy.json"));
    },
    async log(name, policy) {
      clock.shiftMs += 1000;
      await using gate = await openGate({ state, policy, userAgent: AGENT });
      gate.options.onSkip({ url: `http://${name}/`, reason: "depth", rule: "depth 0" });
    },
    /** Prunes 100 days later, and gives the names that are still in the log. */
    async keptBy(policy) {
      clock.shiftMs += 100 * DAY;
      await prune(state, { policy });
      return await Array.fromAsync(readLog(state), ({ host }) => host);
    },
    async [Symbol.asyncDispose]() {
      await state.close();
      dir[Symbol.dispose]();
      clock[Symbol.dispose]();
    },
  };
}

Deno.test("files of the same name keep their own times, and their paths stay out of the log", async () => {
  for (const devDays of [7, undefined]) {
    await using place = await office();
    const dev = await place.save("dev", devDays);
    await place.log("dev", dev);
    await place.log("legal", await place.save("legal", 365));
    deepStrictEqual(await place.keptBy(dev), ["legal"]);
    ok(!JSON.stringify(await Array.fromAsync(readLog(place.state))).includes("legal/policy"));
  }
});

Deno.test("lowering the days in a file applies to its earlier entries", async () => {
  await using place = await office();
  await place.log("old", await place.save("legal", 365));
  deepStrictEqual(await place.keptBy(await place.save("legal", 7)), []);
});

Deno.test("raising the days in a file holds when another job prunes", async () => {
  await using place = await office();
  await place.log("old", await place.save("legal", 7));
  await place.log("new", await place.save("legal", 365));
  deepStrictEqual(await place.keptBy(await place.save("dev", 8)), ["old", "new"]);
  deepStrictEqual(await place.keptBy(undefined), ["old", "new"]);
});

Deno.test("a version from two paths keeps the longer time", async () => {
  await using place = await office();
  await place.log("legal", await place.save("legal", 365));
  await place.log("dev", await place.save("dev", 365));
  deepStrictEqual(await place.keptBy(await place.save("dev", 7)), ["legal", "dev"]);
});

Deno.test("policies that are made in code keep the longer time", async () => {
  await using place = await office();
  await place.log("long", documentOf(365));
  deepStrictEqual(await place.keptBy(parsePolicy(documentOf(7))), ["long"]);
});

Deno.test("a version that an older release used keeps the longer time, even once a file has given it again", async () => {
  await using place = await office();
  await place.log("legal", await place.save("legal", 365));
  await place.state.sweep(["policy-source"], () => []);
  deepStrictEqual(await place.keptBy(await place.save("dev", 7)), ["legal"]);
  await place.log("dev", await place.save("dev", 365));
  deepStrictEqual(await place.keptBy(await place.save("dev", 7)), ["legal", "dev"]);
});

Deno.test("a time that is given to a quick or an interrupted prune holds for later ones", async () => {
  for (const options of [{ quick: true }, { signal: AbortSignal.abort() }]) {
    await using place = await office();
    await place.log("plain", undefined);
    await prune(place.state);
    await prune(place.state, { logMs: 365 * DAY, ...options });
    deepStrictEqual(await place.keptBy(undefined), ["plain"]);
  }
});
