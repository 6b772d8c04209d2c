/**
 * An intent is the log's note that a request is about to be sent. It is stored before the request leaves, and deleted
 * when the result is logged. So a request is accounted for even if its job is killed while it waits for the answer.
 *
 * This file owns `["intent", id]`, whose value is one or several log entries with the outcome `unconfirmed`. Intents that
 * are announced together share a record, since a write costs the same however little it holds.
 */
import { setImmediate } from "node:timers";
import type { State, StateChange, StateEntry, StateKey } from "../../mod.ts";
import type { LogEntry } from "./entry.ts";

const INTENTS = "intent";
/** A block's commit may rewrite one record for each of its entries, and all of those must fit in it. */
const MOST_RECORD_CHARACTERS = 4000;
/** What an intent takes as JSON, besides the texts that may be long. */
const CHARACTERS_PER_ENTRY = 250;

type StoredIntents = LogEntry | LogEntry[];

/** The intents of one record. */
interface Batch extends PromiseWithResolvers<unknown> {
  key: StateKey;
  /** By id, those that have not ended. */
  entries: Map<string, LogEntry>;
  characters: number;
}

function charactersOf({ url, host, user_agent = "", crawl = "", use_case = "", policy_domain = "" }: LogEntry): number {
  return CHARACTERS_PER_ENTRY + (url + host + user_agent + crawl + use_case + policy_domain).length;
}

function writeOf({ key, entries }: Batch): StateChange["write"][number] {
  return [key, entries.size > 0 ? [...entries.values()] : undefined];
}

/** The intents of one job. */
export class Intents {
  /** By the id of an intent. */
  readonly #batches = new Map<string, Batch>();
  #filling?: Batch;

  constructor(readonly state: State) {}

  /** Resolves once the intent would survive a crash. */
  store(id: string, entry: LogEntry): Promise<unknown> {
    const characters = charactersOf(entry);
    if (this.#filling && this.#filling.characters + characters > MOST_RECORD_CHARACTERS) this.#commit();
    this.#filling ??= this.#newBatch(id);
    this.#filling.entries.set(id, entry);
    this.#filling.characters += characters;
    this.#batches.set(id, this.#filling);
    return this.#filling.promise;
  }

  /** The writes that delete these intents. They must be committed at once. */
  end(ids: string[]): StateChange["write"] {
    const changed = new Set<Batch>();
    for (const id of ids) {
      const batch = this.#batches.get(id);
      if (!batch) continue;
      this.#batches.delete(id);
      batch.entries.delete(id);
      changed.add(batch);
    }
    // Nothing may be left to write once the log has been flushed.
    if (this.#filling && changed.has(this.#filling)) this.#commit();
    return [...changed].map(writeOf);
  }

  #newBatch(id: string): Batch {
    const batch: Batch = { key: [INTENTS, id], entries: new Map(), characters: 0, ...Promise.withResolvers() };
    setImmediate(() => {
      if (this.#filling === batch) this.#commit();
    });
    return batch;
  }

  #commit(): void {
    const batch = this.#filling!;
    this.#filling = undefined;
    batch.resolve(this.state.commit({ write: [writeOf(batch)] }));
  }
}

export async function readIntents(state: State): Promise<LogEntry[]> {
  const records = await Array.fromAsync(state.list<StoredIntents>([INTENTS]), ({ value }) => value);
  return records.flat();
}

/** Deletes the expired intents, which killed jobs have left behind. Resolves to their number. */
export async function pruneIntents(
  state: State,
  hasExpired: (entry: LogEntry) => boolean,
  { signal }: { signal?: AbortSignal },
): Promise<number> {
  let deleted = 0;
  function keysToDelete({ value }: StateEntry<StoredIntents>): StateKey[] | undefined {
    const entries = [value].flat();
    if (!entries.every(hasExpired)) return undefined;
    deleted += entries.length;
    return [];
  }
  await state.sweep([INTENTS], keysToDelete, { signal });
  return deleted;
}
