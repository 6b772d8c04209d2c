/** Hands what came of each entry to the crawl's loop, and records each as done once the loop has dealt with it. */
import type { CrawledPage } from "../extract/crawled_page.ts";
import { finishEntry } from "../frontier/finish.ts";
import type { HostQueue } from "../frontier/host_queue.ts";
import type { Queue } from "../frontier/queue.ts";
import type { PendingCheckpoint } from "../frontier/records/output_checkpoint.ts";
import type { QueueEntry } from "../frontier/records/queue_entry.ts";
import type { Transaction } from "../frontier/transaction.ts";
import type { CrawlStats } from "../stats.ts";
import type { HandledEntry } from "./host_schedule.ts";
import type { Handled } from "./page_reader.ts";

/** What waits for the loop: what came of an entry, or what a comparison has to say about one page. */
export interface Delivery {
  /** The pages that the loop and the streams of rows get. */
  pages: CrawledPage[];
  handled?: Handled & { entry: QueueEntry };
  /** Records it as done. Calls are committed in their order. */
  finish(checkpoints: PendingCheckpoint[]): void;
}

/** How a run ends. */
export type Outcome = Pick<CrawlStats, "state" | "why" | "resumeAt">;

interface Waiting extends Delivery {
  /** Lets go of the task that waits for it to be finished. */
  release(): void;
}

export class Deliveries {
  readonly #waiting: Waiting[] = [];
  /** The delivery that the loop took last. It may not be finished. */
  #taken?: Waiting;
  #outcome?: Outcome;
  #failure?: { error: unknown };
  #wakeLoop = (): void => {};

  constructor(readonly queue: Queue) {}

  get hasEnded(): boolean {
    return this.#outcome !== undefined || this.#failure !== undefined;
  }

  /** The next delivery, or how the run has ended. It throws the error that has ended the run. */
  async next(): Promise<IteratorResult<Delivery, Outcome>> {
    while (true) {
      if (this.#failure) throw this.#failure.error;
      this.#taken = this.#waiting.shift();
      if (this.#taken) return { done: false, value: this.#taken };
      if (this.#outcome) return { done: true, value: this.#outcome };
      await new Promise<void>((resolve) => {
        this.#wakeLoop = resolve;
      });
    }
  }

  /** Resolves once the loop has taken it and its result is stored, or the run is over. */
  deliver(host: HostQueue, { entry, handled, settle }: HandledEntry): Promise<void> {
    // The commit keeps only the result, so that the page's body can be freed while that is being stored.
    const { result } = handled;
    const also = settle && ((transaction: Transaction) => settle(transaction, result.countsAsPage === true));
    const commit = (checkpoints: PendingCheckpoint[]) =>
      finishEntry(this.queue, host, entry, result, { checkpoints, also });
    return this.#handOver({ pages: handled.isShown ? [handled.page!] : [], handled: { ...handled, entry } }, commit);
  }

  /** The same for the pages that tell what a comparison has found about one page. `done` counts that page. */
  deliverReport(host: HostQueue, done: number, pages: CrawledPage[]): Promise<void> {
    return this.#handOver({ pages }, (checkpoints) => {
      return this.queue.store.change([{ host: host.host }], (transaction) => {
        for (const checkpoint of checkpoints) transaction.setCheckpoint(checkpoint);
        transaction.editHost(host).reportedUpTo = done;
      });
    });
  }

  #handOver(
    { pages, handled }: Omit<Delivery, "finish">,
    commit: (checkpoints: PendingCheckpoint[]) => Promise<void>,
  ): Promise<void> {
    if (this.hasEnded) return Promise.resolve();
    const { promise, resolve } = Promise.withResolvers<void>();
    const finish = (checkpoints: PendingCheckpoint[]): void => resolve(commit(checkpoints));
    this.#waiting.push({ pages, handled, finish, release: resolve });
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

  /** The entries that the loop has not taken stay in the queue, and come again in the next run. */
  close(): void {
    this.fail(new Error("The crawl is closed"));
    this.#taken?.release();
    for (const { release } of this.#waiting) release();
  }
}
