/** A crawl from start to end: it opens the parts, hands out the pages, and closes the parts. */
import { hash } from "node:crypto";
import { type FetcherEvent, type FetcherOptions, type FetchOptions, PoliteFetcher, State } from "../mod.ts";
import { Discovery } from "./discovery/discovery.ts";
import type { Skip } from "./discovery/skip.ts";
import { addStartUrls, checkName, openPass } from "./frontier/pass.ts";
import { Queue } from "./frontier/queue.ts";
import { CrawlWorker } from "./frontier/worker.ts";
import { checkOutput, openOutput, recoverOutput } from "./output/formats.ts";
import type { Output } from "./output/output.ts";
import { saveBody } from "./output/save.ts";
import type { Page } from "./extract/page.ts";
import { type Delivery, Scheduler } from "./engine/scheduler.ts";
import { Scope, type ScopeOptions } from "./discovery/scope.ts";
import { ItemExtractor, type ItemOptions } from "./extract/item_extractor.ts";
import { StartList, type StartUrls } from "./discovery/start_list.ts";
import { addTo, countEvent, type CrawlStats, newStats } from "./stats.ts";
import { Visitor } from "./engine/visit.ts";

/** Options of {@linkcode crawl}: the fetcher's, the scope's, the items', and these. */
export interface CrawlOptions extends FetcherOptions, ScopeOptions, ItemOptions, Pick<FetchOptions, "cache"> {
  /** Sent to the origins of the start URLs, and to no other. */
  headers?: HeadersInit;
  /** What the crawl is known by. Default: a hash of its start URLs and scope. */
  name?: string;
  /** Gives up an unfinished pass and begins a new one. */
  restart?: boolean;
  /** Also reads the sitemaps that robots.txt names, or else /sitemap.xml. */
  sitemaps?: boolean;
  /** Higher goes first on its host. Without one, a sitemap has 1000, pagination 1, and the rest 0. */
  priority?: (url: URL) => number | undefined;
  /** A .jsonl, .json, .csv or .sqlite file for the items. It has each page once, whatever kills the process. */
  out?: string;
  /** A folder for the bodies. */
  save?: string;
  /** A host that has been down for this long has its URLs given up as failed. Default 90,000. */
  giveUpMs?: number;
  /** Stops the crawl, which then throws the signal's reason. The next run goes on from there. */
  signal?: AbortSignal;
  /** Told once of each URL that is left out. */
  onSkip?: (skip: Skip) => void;
  /** Told of each exception in the spider or the pipeline. Default: it is printed. */
  onSpiderError?: (error: unknown, url: string) => void;
  /** Told what the user should know, such as where an earlier output was moved to. Default: it is printed. */
  onNotice?: (message: string) => void;
}

/** A crawl that runs as it is iterated, once. */
export interface Crawl extends AsyncIterable<Page> {
  /** Live figures, and in the end how it ended. */
  readonly stats: CrawlStats;
  /** Runs it without a loop, for its `out`, its `save` or its pipeline. */
  run(): Promise<CrawlStats>;
}

/** The options that say which pages belong to a crawl. Pace, output and policy are no part of it. */
function scopeOf(options: CrawlOptions): string {
  const { allowHosts, include, exclude, depth, maxPages, maxPagesPerHost, sitemaps, spider } = options;
  const given = { allowHosts, include, exclude, depth, maxPages, maxPagesPerHost, sitemaps, spider: !!spider };
  return JSON.stringify(
    given,
    (_, value) =>
      Array.isArray(value)
        ? value.length ? value.toSorted() : undefined
        : value === false || value === Infinity
        ? undefined
        : value,
  );
}

/** The name that was given, or else a hash that must stay the same in every release. */
export function nameOf(list: StartList, options: CrawlOptions): string {
  return options.name === undefined
    ? hash("sha256", list.hash + scopeOf(options)).slice(0, 12)
    : checkName(options.name);
}

/**
 * Crawls from the start URLs. Running it again resumes it if it was cut short, joins it if it is running, and
 * otherwise begins a new pass that revalidates. A page counts as done when the loop asks for the next one, so
 * the page on which a loop breaks comes again.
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
export function crawl(urls: StartUrls, options: CrawlOptions): Crawl {
  const run = new CrawlRun(new StartList(urls), options ?? {});
  const pages = run.pages();
  return {
    get stats(): CrawlStats {
      return run.currentStats();
    },
    [Symbol.asyncIterator]: () => pages,
    async run(): Promise<CrawlStats> {
      while (!(await pages.next()).done);
      return run.currentStats();
    },
  };
}

class CrawlRun {
  readonly #stats: CrawlStats;

  readonly #scope: Scope;
  readonly #extractor: ItemExtractor;
  readonly #stop = new AbortController();
  #startedAt = performance.now();
  #queue?: Queue;
  #output?: Output;
  /** Why the first start URL that gave no page didn't. */
  #startTrouble?: string;

  constructor(readonly list: StartList, readonly options: CrawlOptions) {
    if (!list.count && options.name === undefined) throw new TypeError("A crawl needs a start URL, or a name");
    if (!((options.giveUpMs ?? 0) >= 0)) throw new RangeError(`giveUpMs must be 0 or more, not ${options.giveUpMs}`);
    if (!list.count && options.headers) {
      throw new TypeError("Headers go to the start URLs' origins, so give those URLs");
    }
    if (options.out !== undefined) checkOutput(options.out);

    this.#stats = newStats(nameOf(list, options));
    this.#scope = new Scope(options, (host) => !!this.#queue?.store.hosts.get(host)?.record.start);
    this.#extractor = new ItemExtractor(options, this.#stats);
  }

  currentStats(): CrawlStats {
    const stats = this.#stats;
    if (stats.state === "running") stats.elapsedMs = Math.round(performance.now() - this.#startedAt);
    stats.queued = this.#queue?.store.hosts.values().reduce((sum, { record }) => sum + record.queued, 0) ?? 0;
    return stats;
  }

  async *pages(): AsyncGenerator<Page> {
    const { signal, changedOnly } = this.options;
    const abort = () => this.#stop.abort(signal!.reason);
    signal?.throwIfAborted();
    signal?.addEventListener("abort", abort);
    this.#startedAt = performance.now();
    const closers: (() => unknown)[] = [() => signal?.removeEventListener("abort", abort)];
    const errors: unknown[] = [];
    let outcome: Pick<CrawlStats, "state" | "why"> = { state: "stopped" };
    try {
      const scheduler = await this.#open(closers, () => outcome.state !== "stopped" && !this.currentStats().queued);
      let next = await scheduler.next();
      for (; "ending" in next; next = await scheduler.next()) {
        const { page } = next;
        const shown = page && (changedOnly ? page.changed : page.outcome !== "gone") ? page : undefined;
        if (shown?.ok && this.options.save !== undefined) await saveBody(this.options.save, shown);
        if (shown) yield shown;
        next.finish(page && !next.threw ? this.#output?.write(page) : undefined);
        this.#count(next, shown);
      }
      outcome = next;
    } catch (error) {
      errors.push(error);
    } finally {
      // Each part is closed even if another fails, and the first error is the one that explains the rest.
      for (const close of closers.reverse()) await Promise.try(close).catch((error) => errors.push(error));
      const why = outcome.state === "unreachable" ? this.#startTrouble : undefined;
      Object.assign(this.currentStats(), { why }, errors.length ? { state: "stopped" } : outcome);
    }
    if (errors.length) throw errors[0];
  }

  async #open(closers: (() => unknown)[], isComplete: () => boolean): Promise<Scheduler> {
    const { options, list } = this;
    const [stats, { signal }] = [this.#stats, this.#stop];
    const { onNotice = console.error, maxWaitMs = 300_000 } = options;
    const onEvent = (event: FetcherEvent) => (countEvent(stats, event), options.onEvent?.(event));
    const state = options.state instanceof State ? options.state : await State.open(options.state);
    if (state !== options.state) closers.push(() => state.close());
    const fetcher = await PoliteFetcher.open({ ...options, state, onEvent });
    closers.push(() => fetcher.close(), () => this.#extractor.pipeline.close());
    await this.#extractor.pipeline.open();

    const { store, resumed } = await openPass(state, stats.name, {
      restart: options.restart,
      mayBegin: list.count > 0,
    });
    const [scope, begunWith = scope] = [scopeOf(options).slice(0, 10_000), store.crawl.value.scope];
    if (!list.count && scope !== begunWith) {
      throw new Error(
        `The crawl ${stats.name} has the scope ${begunWith}. Give that again, or its start URLs with a new one`,
      );
    }
    const queue = this.#queue = new Queue(store, Number.isFinite(options.depth));
    Object.assign(stats, { pass: store.pass, resumed });
    const output = this.#output = options.out === undefined
      ? undefined
      : await openOutput(options.out, { store, onNotice, spider: options.spider });
    closers.push(() => output?.close(isComplete()));
    const worker = await CrawlWorker.join(queue, {
      leaseMs: options.leaseMs ?? 6000,
      output: output?.path,
      recover: (path) => recoverOutput(path, { store, onNotice }),
      onError: (error) => this.#stop.abort(error),
    });
    closers.push(() => worker.leave());

    const discovery = new Discovery(queue, this.#scope, {
      onEvent,
      priority: options.priority ?? (() => undefined),
      onSkip: (skip) => this.#skip(skip),
      onError: (error) => this.#stop.abort(error),
    });
    if (store.crawl.value.scope !== scope) {
      await store.change([], (transaction) => transaction.editCrawl().scope = scope, scope.length);
    }
    if (list.count && store.crawl.value.seeded !== list.hash) {
      await addStartUrls(queue, list, (url) => discovery.priority(url), signal);
      await store.change(
        [],
        (transaction) => Object.assign(transaction.editCrawl(), { seeded: list.hash, label: list.label }),
      );
    }
    signal.throwIfAborted();
    const scheduler = new Scheduler(worker, this.#visitor(fetcher, discovery), this.#scope, {
      perHost: options.perHost ?? 1,
      concurrency: options.concurrency ?? 128,
      maxAttempts: options.maxAttempts ?? 4,
      giveUpMs: options.giveUpMs ?? 90_000,
      jitter: options.jitter ?? 0,
      maxWaitMs,
      replay: options.cache === "force-cache" || options.cache === "only-if-cached",
      onHold: (url, { reason, ...rest }) =>
        onEvent({ type: "refusal", time: new Date(), url, reason: reason!, ...rest }),
    });
    signal.addEventListener("abort", () => scheduler.fail(signal.reason));
    closers.push(() => (this.#stop.abort(), scheduler.close()));
    return scheduler;
  }

  #visitor(fetcher: PoliteFetcher, discovery: Discovery): Visitor {
    const { cache, headers, maxBytes, sitemaps, jsonLd, provenance, userAgent, onSpiderError } = this.options;
    const agent = /(?:compatible; ?|^(?!.*compatible;)\s*)([\w.-]*)/i.exec(userAgent)![1].toLowerCase();
    const origins = new Set(headers && Iterator.from(this.list.urls).map((url) => new URL(url).origin));
    return new Visitor(fetcher, discovery, this.#extractor, {
      cache,
      headersFor: (url) => headers && origins.has(new URL(url).origin) ? headers : undefined,
      maxBytes,
      sitemaps,
      signal: this.#stop.signal,
      facts: { agent, jsonLd, provenance, maxLinks: this.#scope.traps.linksPerPage },
      onSitemap: () => {
        this.#stats.sitemaps++;
      },
      onError: (error, url) => {
        this.#stats.spiderErrors++;
        onSpiderError ? onSpiderError(error, url) : console.error(`The spider failed on ${url}:`, error);
      },
    });
  }

  #skip(skip: Skip): void {
    addTo(this.#stats.skips, skip.reason);
    this.options.onSkip?.(skip);
  }

  #count({ entry, ending, page }: Delivery, shown: Page | undefined): void {
    const stats = this.#stats;
    const start = entry.kind === "start";
    if (start && !ending.served && ending.state !== "redirected") {
      this.#startTrouble ??= `${entry.url}: ${ending.why?.rule ?? `The site answered ${page?.status}`}`;
    }
    if (!page) return ending.why && this.#skip({ url: entry.url, ...ending.why, start });
    stats.items += shown?.items.length ?? 0;
    if (page.row.gone) stats.gone++;
    if (page.outcome === "failed") stats.failed++;
    if (page.outcome === "failed" || page.outcome === "gone") return;
    stats.pages++;
    stats.cache[page.outcome]++;
    if (!page.changed) stats.unchanged++;
    if (page.outcome === "cached") stats.bytesSaved += page.body.length;
  }
}
