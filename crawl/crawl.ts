/** A crawl from start to end: it opens the parts, hands out the pages, and closes the parts. */
import { Comparison } from "./history/changed.ts";
import { Scope } from "./discovery/scope.ts";
import type { StartUrls } from "./discovery/start_list.ts";
import { assemble, type Assembly } from "./engine/assembly.ts";
import type { Delivery, Outcome } from "./engine/deliveries.ts";
import { RunCounter } from "./engine/run_counter.ts";
import { ItemExtractor } from "./extract/item_extractor.ts";
import type { Item, Page } from "./extract/page.ts";
import { withoutContacts } from "./extract/redact.ts";
import { type CrawlOptions, type Job, nameOf, resolveJob } from "./options.ts";
import { saveBody } from "./output/save.ts";
import type { CrawlStats } from "./stats.ts";

/** A crawl that runs as it is iterated, once. `T` is the type of its items. */
export interface Crawl<T extends object = Item> extends AsyncIterable<Page<Item, T>> {
  /** Live figures, and in the end how it ended. */
  readonly stats: CrawlStats;
  /** Runs it without a loop, for its `out`, its `save` or its pipeline. */
  run(): Promise<CrawlStats>;
}

/**
 * Crawls from the start URLs. Running it again resumes it if it was cut short, joins it if it is running, and
 * otherwise begins a new pass that revalidates. A page counts as done when the loop asks for the next one, so
 * the page on which a loop breaks comes again. When it has ended, look at `stats.state` and `stats.doubts`.
 *
 * ```ts
 * import { crawl } from "@doorstep/fetch/crawl";
 * import { startFakeSite } from "@doorstep/fetch/fake-site";
 *
 * await using site = startFakeSite();
 * for await (const page of crawl(site.url, { userAgent: "PriceBot/1.0", state: ":memory:", intervalMs: 0 })) {
 *   console.log(page.status, page.url, page.title);
 * }
 * ```
 */
export function crawl<T extends object = Item>(urls: StartUrls, options: CrawlOptions<NoInfer<T>>): Crawl<T> {
  const run = new CrawlRun(resolveJob(urls, options as CrawlOptions));
  let pages: AsyncGenerator<Page> | undefined;
  return {
    get stats(): CrawlStats {
      return run.counter.current();
    },
    [Symbol.asyncIterator]: () => {
      pages ??= run.pages({ hasLoop: true });
      return pages as AsyncGenerator<Page<Item, T>>;
    },
    async run(): Promise<CrawlStats> {
      pages ??= run.pages({ hasLoop: false });
      for await (const _page of pages) continue;
      return run.counter.current();
    },
  };
}

/** One process's work on a crawl. Making one checks the options, and opens nothing. */
class CrawlRun {
  readonly counter: RunCounter;
  readonly #scope: Scope;
  readonly #extractor: ItemExtractor;
  readonly #comparison: Comparison;
  readonly #stop = new AbortController();
  /** What must be closed at the end, the last first. */
  readonly #closers: (() => unknown)[] = [];
  #outcome: Outcome = { state: "stopped" };

  constructor(readonly job: Job) {
    const { list, options } = job;
    this.counter = new RunCounter(nameOf(list, options), options);
    const isStartHost = (host: string) =>
      list.hasHost(host) || this.counter.store?.hosts.get(host)?.record.start === true;
    this.#scope = new Scope(options, list, isStartHost);
    this.#extractor = new ItemExtractor(options, this.counter.stats);
    this.#comparison = new Comparison(options, this.#extractor.redacts ? withoutContacts : undefined);
  }

  async *pages({ hasLoop }: { hasLoop: boolean }): AsyncGenerator<Page> {
    this.#listenForAbort();
    this.counter.begin();
    let failure: { error: unknown } | undefined;
    try {
      const assembly = await this.#open(hasLoop);
      while (true) {
        const next = await assembly.scheduler.next();
        if (next.done) {
          this.#outcome = next.value;
          await this.counter.addProposals(assembly.proposeSelectors);
          return;
        }
        await this.#saveBody(next.value);
        if (hasLoop) yield* next.value.pages;
        this.#finish(next.value, assembly);
      }
    } catch (error) {
      failure = { error };
    } finally {
      // This also runs when the loop breaks, and must then still throw what went wrong in closing.
      await this.#close(failure);
    }
  }

  #listenForAbort(): void {
    const { signal } = this.job.options;
    signal?.throwIfAborted();
    const abort = () => this.#stop.abort(signal!.reason);
    signal?.addEventListener("abort", abort);
    this.#closers.push(() => signal?.removeEventListener("abort", abort));
  }

  #open(hasLoop: boolean): Promise<Assembly> {
    return assemble(this.job, {
      scope: this.#scope,
      extractor: this.#extractor,
      comparison: this.#comparison,
      counter: this.counter,
      stop: this.#stop,
      hasLoop,
      onClose: (close) => this.#closers.push(close),
      isComplete: () => this.#outcome.state !== "stopped" && this.counter.current().queued === 0,
    });
  }

  #saveBody({ handled }: Delivery): Promise<unknown> | undefined {
    const { save, changedOnly } = this.job.options;
    const page = handled?.page;
    const isSaved = save !== undefined && page?.ok && (page.changed || !changedOnly);
    return isSaved ? saveBody(save, page) : undefined;
  }

  /** The page's rows are written, and it is recorded as done, only once the loop has come back for more. */
  #finish(delivery: Delivery, { outputs, archiver }: Assembly): void {
    const { pages, handled } = delivery;
    const rows = pages.flatMap(({ items }) => items);
    const checkpoints = outputs.flatMap((output) => output.write?.(rows) ?? []);
    if (archiver && handled) checkpoints.push(...archiver.write(handled.captures ?? [], outputs));
    if (handled?.firstRows) {
      for (const { table } of outputs) table?.showFirst(handled.firstRows);
    }
    delivery.finish(checkpoints);
    this.counter.countDelivery(delivery);
  }

  /** Each part is closed even if another fails. The first error is thrown, since it explains the rest. */
  async #close(earlierFailure: { error: unknown } | undefined): Promise<void> {
    let failure = earlierFailure;
    for (const close of this.#closers.reverse()) {
      try {
        await close();
      } catch (error) {
        failure ??= { error };
      }
    }
    this.counter.end(failure ? { state: "stopped" } : this.#outcome);
    if (failure) throw failure.error;
  }
}
