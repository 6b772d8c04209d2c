/** The command line with 5 ms added to each call of the store, as a KV Connect server would add. */
import { setTimeout as sleep } from "node:timers/promises";
import { main } from "../cli/main.ts";

const ROUND_TRIP_MS = 5;

/** Replaces an asynchronous method with one that waits first. */
function slowDown<T extends object>(prototype: T, method: keyof T): void {
  const original = prototype[method] as (...args: unknown[]) => unknown;
  async function slowed(this: T, ...args: unknown[]): Promise<unknown> {
    await sleep(ROUND_TRIP_MS);
    return await original.apply(this, args);
  }
  Object.assign(prototype, { [method]: slowed });
}

/** A list is one round trip, so it waits once, and not for each of its entries. */
function slowDownLists(): void {
  const original = Deno.Kv.prototype.list;
  Deno.Kv.prototype.list = function <T>(...args: Parameters<typeof original>): Deno.KvListIterator<T> {
    const entries = original.apply(this, args) as Deno.KvListIterator<T>;
    const arrived = sleep(ROUND_TRIP_MS);
    const next = entries.next.bind(entries);
    entries.next = () => arrived.then(next);
    return entries;
  };
}

slowDown(Deno.Kv.prototype, "getMany");
slowDown(Deno.AtomicOperation.prototype, "commit");
slowDownLists();
await main(Deno.args);
