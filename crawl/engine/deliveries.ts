/** Hands visits to the crawl's loop, and records each as done once the loop has dealt with it. */
import { finishEntry } from "../frontier/finish.ts";
import type { HostQueue } from "../frontier/host_queue.ts";
import type { Queue } from "../frontier/queue.ts";
import type { OutputCheckpoint } from "../frontier/records/output_checkpoint.ts";
import type { QueueEntry } from "../frontier/records/queue_entry.ts";
import type { Transaction } from "../frontier/transaction.ts";
import type { CrawlStats } from "../stats.ts";
import type { FinishedVisit } from "./host_schedule.ts";
import type { Visit } from "./page_reader.ts";

/** A visit that waits for the loop. */
export interface Delivery extends Visit {
  entry: QueueEntry;
  /** Records it as done. Calls are committed in their order. */
  finish(checkpoints: OutputCheckpoint[]): void;
}

/** How a run ends. */
export type Outcome = Pick<CrawlStats, "state" | "why" | "resumeAt">;

export class Deliveries {
  readonly #waiting: Delivery[] = [];
  /** Each lets go of a task that waits for its visit to be taken. */
  readonly #releases = new Set<() => void>();
  #outcome?: Outcome;
  #failure?: { error: unknown };
  #wakeLoop = (): void => {};

  constructor(readonly queue: Queue) {}

  get hasEnded(): boolean {
    return this.#outcome !== undefined || this.#failure !== undefined;
  }

  /** The next visit, or how the run has ended. It throws the error that has ended the run. */
  async next(): Promise<Delivery | Outcome> {
    while (true) {
      if (this.#failure) throw this.#failure.error;
      const next = this.#waiting.shift() ?? this.#outcome;
      if (next) return next;
      await new Promise<void>((resolve) => {
        this.#wakeLoop = resolve;
      });
    }
  }

  /** Resolves once the loop has taken the visit and its result is stored, or the run is over. */
  deliver(host: HostQueue, { entry, visit, settle }: FinishedVisit): Promise<void> {
    if (this.hasEnded) return Promise.resolve();
    const { promise, resolve } = Promise.withResolvers<void>();
    // The callbacks keep only the result, so that the page's body can be freed while that is being stored.
    const { result } = visit;
    const also = settle && ((transaction: Transaction) => settle(transaction, result.countsAsPage === true));
    const finish = (checkpoints: OutputCheckpoint[]): void => {
      this.#releases.delete(resolve);
      resolve(finishEntry(this.queue, host, entry, result, { checkpoints, also }));
    };
    this.#releases.add(resolve);
    this.#waiting.push({ ...visit, entry, finish });
    this.#wakeLoop();
    return promise;
  }

  end(outcome: Outcome): void {
    if (!this.hasEnded) this.#outcome = outcome;
    this.#wakeLoop();
  }

  /** Only the first error counts, since it explains the rest. */
  fail(error: unknown): void {
    if (!this.hasEnded) this.#failure = { error };
    this.#wakeLoop();
  }

  /** The visits that the loop has not taken stay in the queue, and come again in the next run. */
  close(): void {
    this.fail(new Error("The crawl is closed"));
    for (const release of this.#releases) release();
  }
}
