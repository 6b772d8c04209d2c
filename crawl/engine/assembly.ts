/** Opens the parts of a run, and connects them. */
import { resolve } from "node:path";
import { type CookieStore, fetcherDefault, type FetcherEvent, State } from "../../mod.ts";
import type { Document } from "../../html/mod.ts";
import type { PageBelief } from "../history/belief.ts";
import type { Comparison } from "../history/changed.ts";
import { openCookies } from "../cookies.ts";
import { Discovery } from "../discovery/discovery.ts";
import { hostTest } from "../discovery/glob.ts";
import type { Scope } from "../discovery/scope.ts";
import { startRequestOf } from "../discovery/start_list.ts";
import { originOf } from "../url_key.ts";
import { CrawledPage, type PageSettings, pageSettingsOf } from "../extract/crawled_page.ts";
import type { ItemExtractor } from "../extract/item_extractor.ts";
import { ScreenedFetcher } from "../extract/screened_fetcher.ts";
import type { PassStore } from "../frontier/pass_store.ts";
import { Queue } from "../frontier/queue.ts";
import { CrawlWorker } from "../frontier/worker.ts";
import type { Spider } from "../extract/spider.ts";
import type { PassSettings } from "../history/known.ts";
import { History } from "../history/history.ts";
import { Recorder } from "../history/recorder.ts";
import { upgradeTable } from "../migrate/mod.ts";
import { type CrawlOptions, isReplay, type Job, outputsOf } from "../options.ts";
import { steadyColumns } from "../output/columns.ts";
import { isArchive, isTable, openOutput, recoverOutput } from "../output/formats.ts";
import type { Output, OutputOptions } from "../output/output.ts";
import { Rendering } from "../rendering.ts";
import { addTo, type SelectorProposal } from "../stats.ts";
import { Adoption } from "./adoption.ts";
import type { Archiver } from "./archiver.ts";
import type { Login } from "./login.ts";
import { PageReader } from "./page_reader.ts";
import { PassEnd } from "./pass_end.ts";
import { PassJudge } from "./pass_judge.ts";
import { type OpenPass, openPassFor, seedPass } from "./pass_opening.ts";
import { ReadGuard } from "./read_guard.ts";
import { Reporter } from "./reporter.ts";
import { queueMostUrgent } from "./revisit_pass.ts";
import type { RunCounter } from "./run_counter.ts";
import { Scheduler } from "./scheduler.ts";
import { Visitor } from "./visitor.ts";

/** What a run has before anything is opened. */
export interface RunParts {
  scope: Scope;
  extractor: ItemExtractor;
  comparison: Comparison;
  counter: RunCounter;
  /** Aborting it ends the run, with the reason as its error. */
  stop: AbortController;
  /** Is given each part that must be closed. They are closed in the reverse order. */
  onClose(close: () => unknown): void;
  /** Whether a loop takes the pages. Without one, they need not all be made. */
  hasLoop: boolean;
  /** Whether the pass is over. It is asked while closing. */
  isComplete(): boolean;
}

/** A run that is under way. */
export interface Assembly {
  scheduler: Scheduler;
  outputs: Output[];
  archiver?: Archiver;
  /** Once the run's work is done: selectors that might mend the fields of a host that is in doubt. */
  proposeSelectors(host: string): Promise<SelectorProposal[]>;
}

const DEFAULT_GIVE_UP_MS = 90_000;

function itemKindOf(spider: Spider | undefined): PassSettings["items"] {
  if (!spider) return "none";
  return spider.key === undefined ? "keyless" : "keyed";
}

export async function assemble(job: Job, parts: RunParts): Promise<Assembly> {
  return await new Assembler(job, parts).assemble();
}

class Assembler {
  readonly #options: CrawlOptions;
  readonly #onNotice: (message: string) => void;
  readonly #fail = (error: unknown): void => this.parts.stop.abort(error);
  /** The origins that the user's headers are for. */
  readonly #startOrigins: Set<string>;
  #login?: Login;
  #archiver?: Archiver;
  readonly #startedAt = Date.now();

  constructor(readonly job: Job, readonly parts: RunParts) {
    this.#options = job.options;
    const starts = job.options.headers ? job.list.urls : [];
    this.#startOrigins = new Set(Iterator.from(starts).map((start) => originOf(startRequestOf(start).url)));
    this.#onNotice = job.options.onNotice ?? console.error;
  }

  async assemble(): Promise<Assembly> {
    const { extractor, counter, stop, onClose } = this.parts;
    const opened = await State.use(this.#options.state);
    onClose(() => opened[Symbol.asyncDispose]());
    const { state } = opened;
    const cookies = await this.#openCookies();
    const onEvent = (event: FetcherEvent) => this.#onEvent(event);
    this.#archiver = await this.#loadArchiver();
    const onRobotsExchange = this.#archiver?.onRobotsExchange;
    const fetcher = await ScreenedFetcher.open({ ...this.#options, state, cookies, onEvent, onRobotsExchange });
    onClose(() => fetcher.close());
    const rendering = await this.#startRendering(fetcher, cookies);
    // It comes before the pass is opened, so that a login that fails changes nothing.
    await this.#logIn(fetcher);
    onClose(() => extractor.pipeline.close());
    await extractor.pipeline.open();

    const pass = await openPassFor(this.job, state, counter.stats.name, onClose);
    const history = await this.#openHistory(pass);
    counter.store = pass.store;
    counter.history = history;
    counter.stats.pass = (pass.realCrawl ?? pass.store).pass;
    counter.stats.resumed = pass.resumed;
    const outputs = await this.#openOutputs(pass.store);
    const worker = await this.#join(pass.store, outputs);
    const discovery = this.#discovery(worker.queue, pass, history, cookies);
    await seedPass(this.job, pass, {
      discovery,
      history,
      keepsRows: this.#keepsRows(),
      spider: extractor.spider,
      spiderVersion: extractor.version,
      cookies,
      signal: stop.signal,
      onNotice: this.#onNotice,
      onError: this.#fail,
      onClose,
    });
    stop.signal.throwIfAborted();

    const recorder = this.#recorder(history, pass.store);
    const visitor = this.#visitor(worker, fetcher, rendering, this.#reader(discovery, recorder, outputs));
    const scheduler = this.#scheduler(worker, visitor, this.#passEnd(worker, fetcher, recorder, outputs));
    stop.signal.addEventListener("abort", () => scheduler.fail(stop.signal.reason));
    onClose(() => {
      stop.abort();
      return scheduler.close();
    });
    const proposeSelectors = (host: string) => this.#proposeSelectors(host, visitor);
    return { scheduler, outputs, archiver: this.#archiver, proposeSelectors };
  }

  async #proposeSelectors(host: string, visitor: Visitor): Promise<SelectorProposal[]> {
    if (!this.#options.fields) return [];
    const { proposalsFor } = await import("./selector_proposals.ts");
    const storedTree = async ({ key, url = key, route }: PageBelief): Promise<Document | undefined> => {
      const copy = await visitor.storedCopyOf({ ...route.request, url });
      return copy && new CrawledPage(copy, { ...this.#pageSettings(), url: copy.url, depth: 0 }).document;
    };
    return await proposalsFor(host, this.#options, { history: visitor.history, storedTree });
  }

  #onEvent(fullEvent: FetcherEvent): void | Promise<void> {
    const event = this.#login?.mask(fullEvent) ?? fullEvent;
    this.parts.counter.countEvent(event);
    return this.#options.onEvent?.(event);
  }

  #headersFor(url: string): HeadersInit | undefined {
    return this.#options.storedPages || this.#startOrigins.has(originOf(url)) ? this.#options.headers : undefined;
  }

  #pageSettings(): PageSettings {
    return pageSettingsOf(this.#options, this.parts.scope.traps.linksPerPage);
  }

  async #openCookies(): Promise<CookieStore | undefined> {
    const { extractor, counter, scope, onClose } = this.parts;
    const cookies = await openCookies(this.#options, extractor.spider?.login && counter.stats.name, {
      covers: (url) => scope.coversWithWww(url),
      loginHosts: () => this.#login?.hosts ?? [],
    });
    if (!cookies) return undefined;
    onClose(cookies.save);
    return cookies.jar;
  }

  async #loadArchiver(): Promise<Archiver | undefined> {
    if (!outputsOf(this.#options).some(isArchive)) return undefined;
    const { Archiver } = await import("./archiver.ts");
    return new Archiver((host) => (this.parts.counter.store?.hosts.get(host)?.record.done ?? 0) > 0);
  }

  async #startRendering(fetcher: ScreenedFetcher, cookies: CookieStore | undefined): Promise<Rendering> {
    const { counter: { stats }, onClose } = this.parts;
    const headersFor = (url: string) => this.#headersFor(url);
    const rendering = new Rendering(this.#options, { fetcher, cookies, headersFor, stats });
    onClose(() => rendering.close());
    await rendering.start();
    return rendering;
  }

  async #logIn(fetcher: ScreenedFetcher): Promise<void> {
    const { extractor: { spider }, stop: { signal } } = this.parts;
    if (!spider?.login || this.#options.cache === "only-if-cached") return;
    const { Login } = await import("./login.ts");
    const headersFor = (url: string) => this.#headersFor(url);
    this.#login = new Login(fetcher.unscreened, spider, { settings: this.#pageSettings(), signal, headersFor });
    await this.#login.logIn();
  }

  async #openHistory({ store, realCrawl }: OpenPass): Promise<History> {
    const base = realCrawl && await History.open(realCrawl.state, realCrawl.name);
    const history = await History.open(store.state, store.name, base);
    history.isIdle = (host) => !store.hosts.get(host)?.record.queued;
    return history;
  }

  /** Whether something shows rows after the comparison, so that they must be stored until then. */
  #keepsRows(): boolean {
    const { changedOnly, compare } = this.#options;
    return changedOnly === true || compare === "items" || outputsOf(this.#options).some(isTable);
  }

  #outputOptions(store: PassStore): OutputOptions {
    return {
      store,
      allPaths: outputsOf(this.#options).map((path) => resolve(path)),
      crawlName: this.parts.counter.stats.name,
      passStartedAt: store.startedAt,
      spiderVersion: this.parts.extractor.version,
      keyScope: this.#options.keyScope ?? "host",
      isReplay: isReplay(this.#options),
      hasEarlierPages: store.hosts.values().some(({ record }) => record.pass === store.pass && record.done > 0),
      layout: { columnsFor: (used) => this.#columnsFor(store, used), excel: this.#options.excel },
      onNotice: this.#onNotice,
      onEarlierFile: (path) => this.parts.counter.stats.earlierFiles.push(path),
    };
  }

  #columnsFor(store: PassStore, used: string[]): Promise<string[]> {
    const { extractor: { version, contentFields }, counter } = this.parts;
    const known = {
      spiderVersion: version,
      fields: [...counter.fields().keys()],
      provenance: Object.keys(this.#options.provenance ?? {}),
      content: contentFields,
    };
    return steadyColumns(store, used, known);
  }

  async #openOutputs(store: PassStore): Promise<Output[]> {
    const options = this.#outputOptions(store);
    const outputs: Output[] = [];
    for (const [i, path] of outputsOf(this.#options).entries()) {
      const isRepeat = options.allPaths.indexOf(options.allPaths[i]) < i;
      if (isRepeat) continue;
      if (isTable(path)) await upgradeTable(path);
      const output = await openOutput(path, options);
      this.parts.onClose(() => output.close(this.parts.isComplete()));
      outputs.push(output);
    }
    return outputs;
  }

  async #join(store: PassStore, outputs: Output[]): Promise<CrawlWorker> {
    const worker = await CrawlWorker.join(new Queue(store, Number.isFinite(this.#options.depth)), {
      leaseMs: this.#options.leaseMs ?? fetcherDefault("leaseMs"),
      outputs: outputs.map(({ path }) => path).filter((path) => path !== undefined),
      recover: (path) => recoverOutput(path, this.#outputOptions(store)),
      onError: this.#fail,
    });
    this.parts.onClose(() => worker.leave());
    return worker;
  }

  #discovery(queue: Queue, { realCrawl }: OpenPass, history: History, cookies: CookieStore | undefined): Discovery {
    const { scope, counter, extractor } = this.parts;
    const isLoggedIn = extractor.spider?.login !== undefined || this.#options.cookieFile !== undefined;
    return new Discovery(queue, scope, {
      isLoginUrl: isLoggedIn ? (url) => this.#login?.isLoginUrl(url) === true : undefined,
      priority: this.#options.priority ?? (() => undefined),
      history,
      realCrawl,
      cookieHeader: cookies && ((url) => cookies.cookieHeader(url)),
      ignoreNofollow: this.#options.ignoreNofollow,
      reportsRefusals: extractor.spider?.onFailure !== undefined,
      onEvent: (event) => this.#onEvent(event),
      onSkip: (skip) => counter.countSkip(skip),
      onRepeatedData: (count) => addTo(counter.stats.counters, "repeated requests whose data was not used", count),
      onError: this.#fail,
    });
  }

  #recorder(history: History, store: PassStore): Recorder {
    const { extractor: { spider, version, dedupesByKey }, comparison } = this.parts;
    if (dedupesByKey) {
      const effect = "Which page keeps an item then depends on their order, and two hosts can't have the same key";
      this.#onNotice(
        `Warning: the pipeline drops items that repeat the key. ${effect}. Take that stage or --dedupe out.`,
      );
    }
    return new Recorder(history, {
      comparison,
      spider: spider && { version: version!, key: spider.key, expect: spider.expect },
      keyScope: this.#options.keyScope ?? "host",
      keepsRows: store.crawl.value.keepsRows === true,
      onError: this.#fail,
      onOtherMethod: () => {
        if (this.#options.storedPages) return;
        this.#onNotice(
          "Pages were last compared in another way. This once, a page whose last copy isn't stored has changed if its bytes have.",
        );
      },
    });
  }

  #reader(discovery: Discovery, recorder: Recorder, outputs: Output[]): PageReader {
    const { extractor, counter: { stats }, hasLoop } = this.parts;
    const { changedOnly, onSpiderError } = this.#options;
    return new PageReader(discovery, extractor, recorder, {
      settings: this.#pageSettings(),
      changedOnly,
      storedPages: this.#options.storedPages,
      hostSettings: this.#options.hostSettings,
      maxBytes: this.#options.maxBytes,
      readers: { loop: hasLoop, stream: outputs.some(({ write }) => write), table: outputs.some(({ table }) => table) },
      onNotice: this.#onNotice,
      onSitemap(): void {
        stats.sitemaps++;
      },
      onError(error, url): void {
        stats.spiderErrors++;
        if (onSpiderError) onSpiderError(error, url);
        else console.error(`The spider failed on ${url}:`, error);
      },
    });
  }

  #visitor(worker: CrawlWorker, fetcher: ScreenedFetcher, rendering: Rendering, reader: PageReader): Visitor {
    const { cache, maxBytes, sitemaps, spider } = this.#options;
    const runsUserCode = spider !== undefined || !this.parts.extractor.pipeline.isEmpty;
    return new Visitor(fetcher, reader.discovery, reader, {
      cache,
      acceptsSoleCopy: this.#options.storedPages,
      maxBytes,
      sitemaps,
      login: this.#login,
      archiver: this.#archiver,
      rendering,
      guard: new ReadGuard(worker.notes, { runsUserCode, onNotice: this.#onNotice }),
      headersFor: (url) => this.#headersFor(url),
      signal: this.parts.stop.signal,
    });
  }

  #passEnd(worker: CrawlWorker, fetcher: ScreenedFetcher, recorder: Recorder, outputs: Output[]): PassEnd {
    const { extractor, scope, counter, comparison: { mode: compare } } = this.parts;
    const { changedOnly = false, sitemaps = false, purpose } = this.#options;
    const { spider, version: spiderVersion } = extractor;
    const { queue, queue: { store } } = worker;
    const { history } = recorder;
    const tables = outputs.flatMap(({ table }) => table ?? []);
    const showing = { kind: spider ? "item" : "row", compare, changesSince: store.crawl.value.changesSince } as const;
    const reporter = new Reporter(history, extractor, { settings: this.#pageSettings(), showing, changedOnly });
    const isOptedOut = async (url: string) =>
      (await fetcher.explain(url, { cache: "only-if-cached" })).reason === "opt-out";
    const judge = new PassJudge(worker, history, {
      items: itemKindOf(spider),
      keyScope: recorder.options.keyScope,
      compare,
      expect: spider?.expect,
      scope,
      sitemaps,
      isReplay: isReplay(this.#options),
      runStartedAt: this.#startedAt,
      isAccepted: this.#acceptance(store),
      isOptedOut: purpose === undefined ? undefined : isOptedOut,
      hasReportOf: (page) => reporter.hasReportOf(page),
      beforeComparing: () => recorder.clear(),
    });
    const adoption = new Adoption(queue, history, {
      table: tables.at(0),
      crawlName: counter.stats.name,
      spider,
      spiderVersion,
      isReplay: isReplay(this.#options),
    });
    const queueRevisits = () => queueMostUrgent(queue, { history, scope }, this.#onNotice);
    return new PassEnd(worker, { history, adoption, judge, reporter, tables, queueRevisits });
  }

  /** Tells whether the user accepts a host's pass. A name that fits no host of the crawl is pointed out at the end. */
  #acceptance(store: PassStore): (host: string) => boolean {
    const { acceptChanges = false, acceptHosts = [] } = this.#options;
    const tests = acceptHosts.map((name) => {
      const matches = hostTest(name);
      return { name, fits: (host: string) => matches(new URL(`http://${host}`)) };
    });
    this.parts.onClose(() => {
      const unused = tests.filter(({ fits }) => !store.hosts.keys().some(fits));
      for (const { name } of unused) {
        this.#onNotice(`${name} is not a host of this crawl, so nothing was accepted for it`);
      }
    });
    return (host) => acceptChanges || tests.some(({ fits }) => fits(host));
  }

  #scheduler(worker: CrawlWorker, visitor: Visitor, passEnd: PassEnd): Scheduler {
    const options = this.#options;
    return new Scheduler(worker, visitor, passEnd, this.parts.scope, {
      perHost: options.perHost ?? fetcherDefault("perHost"),
      concurrency: options.concurrency ?? fetcherDefault("concurrency"),
      maxAttempts: options.maxAttempts ?? fetcherDefault("maxAttempts"),
      maxWaitMs: options.maxWaitMs ?? fetcherDefault("maxWaitMs"),
      giveUpMs: options.giveUpMs ?? DEFAULT_GIVE_UP_MS,
      replay: isReplay(options),
      noReadAhead: this.#login !== undefined,
      onSkip: (skip) => this.parts.counter.countSkip(skip),
      onHold: (url, problem) => this.#onEvent({ type: "refusal", time: new Date(), url, ...problem }),
    });
  }
}
