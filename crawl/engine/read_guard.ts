/**
 * Keeps one page from ending run after run, as one does that exhausts the heap or makes the spider crash.
 *
 * The worker's record names the risky pages that are being read. If it dies, they are blamed. Such a page is read alone, so a
 * second death is its own doing, and it is then given up. Example: a run dies over /a and /b. The next reads /a alone,
 * which clears it, and dies over /b. The third gives /b up without asking for it.
 */
import type { FetchResult } from "../../mod.ts";
import { withheldPageOf } from "../extract/screened_fetcher.ts";
import { sizeOf } from "../extract/summary.ts";
import type { QueueEntry } from "../frontier/records/queue_entry.ts";
import { keyOfEntry } from "../frontier/records/url.ts";
import type { ReadingNotes } from "../frontier/reading_notes.ts";
import { shortHash } from "../../common/short_hash.ts";
import { WaitGroup } from "../../common/wait_group.ts";

/** Options of {@linkcode ReadGuard}. */
export interface ReadGuardOptions {
  /** Whether a spider or a pipeline is given the pages. It may die over a page of any size. */
  runsUserCode: boolean;
  onNotice(message: string): void;
}

const DEATHS_TO_GIVE_UP = 2;
/** Our own code can't exhaust the heap on a smaller page. A note for every page would cost a quarter more commits. */
const SMALLEST_RISKY_BYTES = 256 * 1024;
/**
 * Before a blamed page is read, other work gets this long to come to rest: requests, the user's loop and the outputs. A
 * death or a kill that has to do with those is then not blamed on that page.
 */
const SETTLING_MS = 250;

function idOf(entry: QueueEntry): string {
  return shortHash(keyOfEntry(entry), 8);
}

export class ReadGuard {
  readonly #reads = new WaitGroup();
  /** Present while blamed pages are being read, or wait for that. It resolves when the last of them is done. */
  #lastBlamed?: Promise<unknown>;

  constructor(readonly notes: ReadingNotes, readonly options: ReadGuardOptions) {}

  isDeadly(entry: QueueEntry): boolean {
    return this.#deathsOver(entry) >= DEATHS_TO_GIVE_UP;
  }

  /** For a deadly entry. Resolves to why it is given up. That clears it, so the next pass tries it again. */
  async giveUp(entry: QueueEntry): Promise<string> {
    const message = "Two runs died while they were reading it. The next pass tries it again";
    this.options.onNotice(`Warning: ${entry.url} is given up. ${message}.`);
    await this.notes.clear(idOf(entry));
    return message;
  }

  /** Runs `read`, which does all that depends on what the entry's page holds. */
  watch<T>(entry: QueueEntry, result: FetchResult, read: () => Promise<T>): Promise<T> {
    if (this.#deathsOver(entry) > 0) return this.#readAlone(idOf(entry), read);
    const page = result.hasPage ? result : withheldPageOf(result);
    const isRisky = this.options.runsUserCode || page !== undefined && sizeOf(page) >= SMALLEST_RISKY_BYTES;
    return this.#readWithOthers(isRisky ? () => this.notes.whileReading(idOf(entry), read) : read);
  }

  #deathsOver(entry: QueueEntry): number {
    return this.notes.hasBlamed ? this.notes.deathsOver(idOf(entry)) : 0;
  }

  async #readWithOthers<T>(read: () => Promise<T>): Promise<T> {
    while (this.#lastBlamed) await this.#lastBlamed;
    this.#reads.begin();
    try {
      return await read();
    } finally {
      this.#reads.end();
    }
  }

  async #readAlone<T>(id: string, read: () => Promise<T>): Promise<T> {
    const earlier = [this.#lastBlamed, this.#reads.idle()];
    const done = Promise.withResolvers<void>();
    this.#lastBlamed = done.promise;
    try {
      await Promise.allSettled(earlier);
      await new Promise((resolve) => setTimeout(resolve, SETTLING_MS));
      const result = await this.notes.whileReading(id, read);
      await this.notes.clear(id);
      return result;
    } finally {
      if (this.#lastBlamed === done.promise) this.#lastBlamed = undefined;
      done.resolve();
    }
  }
}
