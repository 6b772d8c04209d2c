import { deepStrictEqual, rejects, strictEqual } from "node:assert";
import { State } from "../../mod.ts";
import { shiftedClock } from "../../tests/helpers.ts";
import { Frontier } from "../mod.ts";

Deno.test("a worker whose hosts were taken over can commit nothing more", async () => {
  using clock = shiftedClock();
  await using state = await State.open(":memory:");
  // The lease is so long that no worker renews it during the test, however busy the machine is.
  const options = { state, intervalMs: 0, leaseMs: 3_600_000 };
  const counts = async (frontier) => (await frontier.hosts()).map(({ host, done, queued }) => ({ host, done, queued }));

  const stalled = await Frontier.open(options);
  try {
    await stalled.add(["http://a.test/1", "http://a.test/2"]);
    strictEqual(await stalled.next(), "http://a.test/1");

    clock.shiftMs = 2 * options.leaseMs;
    await using successor = await Frontier.open(options);
    strictEqual(await successor.next(), "http://a.test/1");

    // Once it has read the latest records, its commits conflict with nothing, and only the fence can stop them.
    await stalled.hosts();
    await rejects(stalled.done("http://a.test/1"), /the others took over/);
    await rejects(stalled.add("http://b.test/"), /the others took over/);
    deepStrictEqual(await counts(successor), [{ host: "a.test", done: 0, queued: 2 }]);

    await successor.done("http://a.test/1");
    deepStrictEqual(await counts(successor), [{ host: "a.test", done: 1, queued: 1 }]);
  } finally {
    // Leaving is a commit too, so it is refused like the others.
    await stalled.close().catch(() => {});
  }
});
