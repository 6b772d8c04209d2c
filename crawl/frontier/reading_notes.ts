/** Which pages a worker is reading, and which pages dead workers were. A page is named by a short id. */
import type { PassStore } from "./pass_store.ts";
import type { CrawlRecord } from "./records/crawl.ts";

/** The crawl's record and a worker's must each fit in one stored value. */
const MOST_IDS = 2000;

/** The pages that are blamed after the death of a worker. Only a page that was being read alone is blamed a second time. */
export function blamedAfterDeath(before: CrawlRecord["blamed"], reading: string[]): CrawlRecord["blamed"] {
  const deaths = new Map(before);
  for (const id of reading) {
    const earlier = deaths.get(id) ?? 0;
    deaths.set(id, reading.length === 1 ? earlier + 1 : Math.max(earlier, 1));
  }
  return [...deaths].slice(-MOST_IDS);
}

export class ReadingNotes {
  readonly #ids = new Set<string>();

  /** `storeWorker` commits the worker's record, with the ids as they are by then. */
  constructor(readonly store: PassStore, readonly storeWorker: () => Promise<void>) {}

  get ids(): string[] {
    return [...this.#ids].slice(0, MOST_IDS);
  }

  get hasBlamed(): boolean {
    return this.#blamed.length > 0;
  }

  deathsOver(id: string): number {
    return this.#blamed.find(([blamedId]) => blamedId === id)?.[1] ?? 0;
  }

  /** The note is durable before `read` begins. Its end shares a commit with the page's links or its result. */
  async whileReading<T>(id: string, read: () => Promise<T>): Promise<T> {
    this.#ids.add(id);
    try {
      await this.storeWorker();
      return await read();
    } finally {
      this.#ids.delete(id);
      // After one commit has failed all do, so whoever stores the page's result gets the error.
      this.storeWorker().catch(() => {});
    }
  }

  /** Takes the blame off a page. */
  clear(id: string): Promise<void> {
    return this.store.change([], (transaction) => {
      const crawl = transaction.editCrawl();
      crawl.blamed = crawl.blamed?.filter(([blamedId]) => blamedId !== id);
    });
  }

  get #blamed(): NonNullable<CrawlRecord["blamed"]> {
    return this.store.crawl.value?.blamed ?? [];
  }
}
