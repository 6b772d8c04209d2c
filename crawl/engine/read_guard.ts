/**
 * Keeps one page from ending run after run, as one does that exhausts the heap or makes the spider crash.
 *
 * The worker's record names the pages that are being read. If it dies, they are suspects. A suspect is read alone, so a
 * second death is its own doing, and it is then given up. Example: a run dies over /a and /b. The next reads /a alone,
 * which clears it, and dies over /b. The third gives /b up without asking for it.
 */
import type { QueueEntry } from "../frontier/records/queue_entry.ts";
import { keyOfEntry } from "../frontier/records/url.ts";
import type { ReadingNotes } from "../frontier/reading_notes.ts";
import { shortHash } from "../../common/short_hash.ts";

const DEATHS_TO_GIVE_UP = 2;
/** Pages that were read before a suspect may still be on their way through the user's loop and into the outputs. */
const SETTLING_MS = 50;

function idOf(entry: QueueEntry): string {
  return shortHash(keyOfEntry(entry), 8);
}

export class ReadGuard {
  readonly #reads = new Set<Promise<unknown>>();
  /** Present while suspects are being read, or wait for that. It resolves when the last of them is done. */
  #lastSuspect?: Promise<unknown>;

  constructor(readonly notes: ReadingNotes, readonly onNotice: (message: string) => void) {}

  /** Resolves to why the entry is given up, if it is. That clears it, so the next pass tries it again. */
  async giveUp(entry: QueueEntry): Promise<string | undefined> {
    if (!this.notes.hasSuspects || this.notes.deathsOver(idOf(entry)) < DEATHS_TO_GIVE_UP) return undefined;
    const message = "Two runs died while they were reading it. The next pass tries it again";
    this.onNotice(`Warning: ${entry.url} is given up. ${message}.`);
    await this.notes.clear(idOf(entry));
    return message;
  }

  /** Runs `read`, which does all that depends on what the entry's page holds. */
  watch<T>(entry: QueueEntry, read: () => Promise<T>): Promise<T> {
    const id = idOf(entry);
    return this.notes.deathsOver(id) > 0 ? this.#readAlone(id, read) : this.#readWithOthers(id, read);
  }

  async #readWithOthers<T>(id: string, read: () => Promise<T>): Promise<T> {
    while (this.#lastSuspect) await this.#lastSuspect;
    const reading = this.notes.whileReading(id, read);
    this.#reads.add(reading);
    try {
      return await reading;
    } finally {
      this.#reads.delete(reading);
    }
  }

  async #readAlone<T>(id: string, read: () => Promise<T>): Promise<T> {
    const earlier = [this.#lastSuspect, ...this.#reads];
    const turn = Promise.withResolvers<void>();
    this.#lastSuspect = turn.promise;
    try {
      await Promise.allSettled(earlier);
      await new Promise((resolve) => setTimeout(resolve, SETTLING_MS));
      const result = await this.notes.whileReading(id, read);
      await this.notes.clear(id);
      return result;
    } finally {
      if (this.#lastSuspect === turn.promise) this.#lastSuspect = undefined;
      turn.resolve();
    }
  }
}
