/** The command line with 5 ms added to each call of the store, as a KV Connect server would add. */
import { main } from "../cli/main.ts";

const pause = (): Promise<void> => new Promise((resolve) => setTimeout(resolve, 5));

function slowed<T extends object>(target: T, name: keyof T): void {
  const call = target[name] as (...args: unknown[]) => unknown;
  Object.assign(target, {
    [name](...args: unknown[]): Promise<unknown> {
      return pause().then(() => call.apply(this, args));
    },
  });
}

slowed(Deno.Kv.prototype, "getMany");
slowed(Deno.AtomicOperation.prototype, "commit");
const { list } = Deno.Kv.prototype;
Deno.Kv.prototype.list = function <T>(...args: Parameters<typeof list>): Deno.KvListIterator<T> {
  const batch = list.apply(this, args) as Deno.KvListIterator<T>;
  const [ready, next] = [pause(), batch.next.bind(batch)];
  return Object.assign(batch, { next: () => ready.then(next) });
};
await main(Deno.args);
