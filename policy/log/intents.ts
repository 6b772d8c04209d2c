/**
 * An intent is the log's note that a request is about to be sent. It is stored before the request leaves, and deleted
 * when the result is logged. So a request is accounted for even if its job is killed while it waits for the answer.
 *
 * This file owns `["intent", id]`, whose value is a log entry with the outcome `unconfirmed`.
 */
import type { State, StateChange, StateEntry, StateKey } from "../../mod.ts";
import type { LogEntry } from "./entry.ts";

const INTENTS = "intent";

/** Resolves once the intent would survive a crash. */
export async function storeIntent(state: State, id: string, entry: LogEntry): Promise<void> {
  await state.commit({ write: [[[INTENTS, id], entry]] });
}

/** The writes that delete these intents. */
export function intentDeletions(ids: string[]): StateChange["write"] {
  return ids.map((id) => [[INTENTS, id], undefined]);
}

export function readIntents(state: State): Promise<LogEntry[]> {
  return Array.fromAsync(state.list<LogEntry>([INTENTS]), ({ value }) => value);
}

/** Deletes the expired intents, which killed jobs have left behind. Resolves to their number. */
export async function pruneIntents(
  state: State,
  hasExpired: (entry: LogEntry) => boolean,
  { signal }: { signal?: AbortSignal },
): Promise<number> {
  let deleted = 0;
  function keysToDelete({ value }: StateEntry<LogEntry>): StateKey[] | undefined {
    if (!hasExpired(value)) return undefined;
    deleted++;
    return [];
  }
  await state.sweep([INTENTS], keysToDelete, { signal });
  return deleted;
}
