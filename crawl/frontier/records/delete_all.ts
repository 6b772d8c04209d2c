/** Deleting a range of records in bounded memory. */
import type { State, StateKey } from "../../../mod.ts";

const BATCH_SIZE = 1000;

/** Deletes the keys under a prefix: all of them, or those before `end`. */
export async function deleteAll(state: State, prefix: StateKey, end?: StateKey): Promise<void> {
  while (true) {
    const entries = await Array.fromAsync(state.list(prefix, { end, limit: BATCH_SIZE }));
    await Promise.all(entries.map(({ key }) => state.commit({ write: [[key, undefined]] })));
    if (entries.length < BATCH_SIZE) return;
  }
}
