/** The stored record of a process that works on a crawl, at `["worker", name, id]`. */
import type { State, StateEntry, StateKey } from "../../../mod.ts";

/** A worker's lease. Each of its commits checks this record, so deleting the record stops the worker. */
export interface WorkerRecord {
  /** When the lease ends, by the worker's own clock. A live worker keeps moving it on. */
  until: number;
  /** How long the others must see the record unchanged before they take the worker for dead. */
  leaseMs: number;
  /** The absolute paths of the text outputs that the worker has locked. */
  outputs?: string[];
  /** The ids of the pages that it is reading. See reading_notes.ts. */
  reading?: string[];
}

/** A worker's record as it was read. */
export interface StoredWorker extends StateEntry<WorkerRecord> {
  id: string;
}

export function workerPrefix(name: string): StateKey {
  return ["worker", name];
}

export function workerKey(name: string, id: string): StateKey {
  return ["worker", name, id];
}

/** The version of a worker's record, or `null` if the worker has left or was removed. */
export async function readWorkerVersion(state: State, name: string, id: string): Promise<string | null> {
  const { version } = await state.get(workerKey(name, id));
  return version;
}

export async function* listWorkers(state: State, name: string): AsyncGenerator<StoredWorker> {
  for await (const entry of state.list<WorkerRecord>(workerPrefix(name))) {
    yield { ...entry, id: entry.key[2] as string };
  }
}

/** How many workers have a lease that has not ended. */
export async function countLiveWorkers(state: State, name: string): Promise<number> {
  const workers = await Array.fromAsync(listWorkers(state, name));
  return workers.filter(({ value }) => value.until > Date.now()).length;
}
