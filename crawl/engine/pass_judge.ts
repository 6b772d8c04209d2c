/** Gives a pass's records to the comparison, and commits what comes of it. */
import type { Scope } from "../discovery/scope.ts";
import type { PassStore } from "../frontier/pass_store.ts";
import { PendingChanges } from "../frontier/pending_changes.ts";
import type { Candidate } from "../frontier/queue.ts";
import type { CrawlWorker } from "../frontier/worker.ts";
import { pagesToAsk } from "../history/asking.ts";
import { isLive, type PageBelief } from "../history/belief.ts";
import { comparePass, sumOf } from "../history/compare_pass.ts";
import { type History, type Ledger, ledgerKey } from "../history/history.ts";
import type { HostFacts, KnownPage, PassSettings, TroubleCount } from "../history/known.ts";
import { type LoadedPass, loadPass } from "../history/load_pass.ts";
import { candidateOf } from "../history/most_urgent.ts";
import { storeResult } from "../history/store_result.ts";
import type { Obstacle } from "../history/visit.ts";

/** Options of {@linkcode PassJudge}. */
export interface PassJudgeOptions extends Pick<PassSettings, "items" | "keyScope" | "compare" | "expect"> {
  scope: Scope;
  sitemaps: boolean;
  isReplay: boolean;
  runStartedAt: number;
  /** Whether the user takes this host's pass as true, whatever it saw. */
  isAccepted(host: string): boolean;
  /** Present under a purpose: whether robots.txt or the like, as far as it is known, refuses it for a URL. */
  isOptedOut?(url: string): Promise<boolean>;
  /** Whether the run has anything to give out about a page once it is compared. */
  hasReportOf(page: PageBelief): boolean;
  /** Frees what the run has kept in memory while it crawled. */
  beforeComparing(): void;
}

/** Hosts are compared together up to this many URLs, which bounds memory unless one host has more. */
const URLS_PER_BATCH = 50_000;
/** The comparison leaves the thread no turn, and may take this long for each page on a slow machine. */
const STALL_MS_PER_PAGE = 2;
const UNFINISHED: Obstacle = { reason: "unfinished", message: "The pass has not got to it yet" };

export class PassJudge {
  readonly #store: PassStore;
  /** By host: why it has URLs left, if it is failing. */
  #down = new Map<string, Obstacle>();

  constructor(readonly worker: CrawlWorker, readonly history: History, readonly options: PassJudgeOptions) {
    this.#store = worker.queue.store;
  }

  /** Resolves to `false` if it has queued known pages that no link has led to. Otherwise every host has been compared. */
  async askOrCompare(down: Map<string, Obstacle>): Promise<boolean> {
    this.#down = down;
    this.options.beforeComparing();
    const batches = this.#batches();
    const { touchedAt } = this.#store.crawl.value;
    let lastLoaded: { hosts: string[]; pass: LoadedPass } | undefined;
    const load = async (hosts: string[]): Promise<LoadedPass> => {
      if (lastLoaded?.hosts !== hosts) {
        lastLoaded = undefined;
        lastLoaded = { hosts, pass: await this.#load(hosts) };
      }
      return lastLoaded.pass;
    };

    let asked = 0;
    for (const hosts of batches.filter((hosts) => hosts.some((host) => this.#mustAsk(host)))) {
      asked += await this.#ask(hosts, await load(hosts));
    }
    if (asked === 0) {
      // A doubt may depend on the whole crawl's count, so with several batches that is made first.
      const counts = batches.length > 1 ? await this.#countTroubles(batches, load) : [];
      for (const [i, hosts] of batches.entries()) {
        await this.#compare(hosts, await load(hosts), { elsewhere: sumOf(counts.toSpliced(i, 1)), touchedAt });
      }
    }
    await this.worker.allowStall(0);
    return asked === 0;
  }

  async #countTroubles(batches: string[][], load: (hosts: string[]) => Promise<LoadedPass>): Promise<TroubleCount[]> {
    const counts: TroubleCount[] = [];
    for (const hosts of batches) {
      const { pages } = await load(hosts);
      counts.push(comparePass(pages, this.#settings(hosts)).count);
    }
    return counts;
  }

  /** The hosts in order. They stay together if a row of one may depend on a page of another. */
  #batches(): string[][] {
    const { ledgers } = this.history;
    const hosts = [...new Set([...this.#store.hosts.keys(), ...ledgers.keys()])].sort();
    const areLinked = this.options.keyScope === "crawl" || ledgers.values().some((ledger) => ledger.hasForeignLinks);
    const batches: string[][] = [];
    let urls = 0;
    for (const host of hosts) {
      if (batches.length === 0 || urls >= URLS_PER_BATCH && !areLinked) {
        batches.push([]);
        urls = 0;
      }
      batches.at(-1)!.push(host);
      urls += this.#store.host(host).record.known;
    }
    return batches;
  }

  async #load(hosts: string[]): Promise<LoadedPass> {
    const pass = await loadPass(this.#store, this.history, hosts, (host) => this.#down.get(host) ?? UNFINISHED);
    await this.worker.allowStall(STALL_MS_PER_PAGE * pass.pages.length);
    return pass;
  }

  #settings(hosts: string[]): PassSettings {
    const { items, keyScope, compare, expect, runStartedAt } = this.options;
    const { pass, changesSince } = this.#store.crawl.value;
    const limitElsewhere = this.#store.hosts.values().map(({ host }) => this.#cutOf(host)).find(Boolean);
    const factsOf = (host: string): HostFacts => {
      const { record } = this.#store.host(host);
      const ledger = this.history.ledgers.get(host);
      return {
        pass: record.pass,
        isStart: record.start === true,
        isAccepted: this.options.isAccepted(host),
        isUnfinished: record.queued > 0,
        wasInDoubt: ledger?.doubt !== undefined,
        // A host with no start URL is reached only through the others.
        cutBy: this.#cutOf(host) ?? (record.start ? undefined : limitElsewhere),
      };
    };
    return {
      ...{ items, keyScope, compare, expect, runStartedAt, pass, changesSince },
      now: Date.now(),
      visits: this.#visits(),
      hosts: new Map(hosts.map((host) => [host, factsOf(host)])),
      isInScope: (page) => this.#isInScope(page),
    };
  }

  #visits(): PassSettings["visits"] {
    if (this.options.isReplay) return "stored";
    return this.#store.crawl.value.revisit ? "some" : "all";
  }

  #cutOf(host: string): Obstacle | undefined {
    const { queued, pageLimit } = this.#store.host(host).record;
    if (queued > 0) return this.#down.get(host) ?? UNFINISHED;
    return pageLimit === undefined ? undefined : { reason: "max-pages", message: pageLimit };
  }

  #isInScope({ url: href, belief, visit }: KnownPage): boolean {
    const { scope, sitemaps, isReplay } = this.options;
    if (isReplay) return true;
    const { route } = (belief ?? visit)!;
    // A sitemap at depth 0 is one that robots.txt names.
    const isUnwantedSitemap = route.kind === "sitemap" && !route.depth && !sitemaps;
    return !isUnwantedSitemap && scope.stillCovers(new URL(href), route);
  }

  #mustAsk(host: string): boolean {
    const { hasAsked, queued } = this.#store.host(host).record;
    return this.#visits() === "all" && !hasAsked && queued === 0 && this.history.ledgers.has(host);
  }

  /** How many more pages the limits let the pass ask the host for. */
  #budgetOf(host: string): number {
    const { maxPages, maxPagesPerHost } = this.options.scope;
    const left = [maxPages - this.#store.crawl.value.pages, maxPagesPerHost - this.#store.host(host).record.pages];
    return Math.min(this.history.ledgers.get(host)!.linkedRequests, ...left);
  }

  /** Resolves to how many pages it has queued. */
  async #ask(batch: string[], { pages }: LoadedPass): Promise<number> {
    const { queue } = this.worker;
    const budgets = new Map(batch.filter((host) => this.#mustAsk(host)).map((host) => [host, this.#budgetOf(host)]));
    const candidates: Candidate[] = [];
    for (const { page: { host, url, belief }, isUnlisted } of pagesToAsk(pages, this.#settings(batch))) {
      const budget = budgets.get(host);
      if (budget === undefined) continue;
      // A refusal costs the site no request, and a table must lose the rows of a page that opts out.
      const isFree = await this.options.isOptedOut?.(url) === true;
      if (budget <= 0 && !isFree) continue;
      if (!isFree) budgets.set(host, budget - 1);
      const priority = -1 - candidates.length;
      candidates.push({
        ...candidateOf(host, belief!),
        priority,
        asked: "directly",
        isUnlisted: isUnlisted || undefined,
      });
    }
    const added = await queue.add(candidates);
    const askedHosts = new Set(added.map(({ host }) => host));
    await Promise.all(askedHosts.values().map((host) => queue.updateHost(this.#store.host(host), { hasAsked: true })));
    return added.length;
  }

  async #compare(
    hosts: string[],
    { pages, unmet, trapCuts }: LoadedPass,
    { elsewhere, touchedAt }: { elsewhere: TroubleCount; touchedAt: number },
  ): Promise<void> {
    const settings = { ...this.#settings(hosts), elsewhere };
    const ledgers = await storeResult(this.history, comparePass(pages, settings), settings);
    for (const [host, cuts] of trapCuts) ledgers.get(host)!.counts!.trapCuts = cuts;
    await Promise.all(ledgers.entries().map(([host, ledger]) => this.#commit(host, ledger, touchedAt)));
    await this.#forgetUrls(unmet);
  }

  /** The one commit by which a host's new beliefs count. */
  async #commit(name: string, ledger: Ledger, touchedAt: number): Promise<void> {
    const store = this.#store;
    this.history.ledgers.set(name, ledger);
    const pages = await this.history.pagesOf(name);
    const hasReports = pages.values().some(this.options.hasReportOf);
    await store.change([{ host: name }], (transaction) => {
      transaction.setRecord(ledgerKey(store.name, name), ledger);
      const record = transaction.editHost(store.host(name));
      record.comparedFor = touchedAt;
      record.reportedUpTo = hasReports ? 0 : undefined;
    }, 3 * JSON.stringify(ledger).length);
  }

  /** Deletes the records of the URLs that this pass hasn't met, and that are believed to be there no more. */
  async #forgetUrls(unmet: LoadedPass["unmet"]): Promise<void> {
    const store = this.#store;
    const changes = new PendingChanges();
    for (const { host: name, key } of unmet) {
      if (isLive(await this.history.pageOf(name, key))) continue;
      const host = store.host(name);
      await changes.add(store.change([{ host: name, key }], (transaction) => {
        // Another worker may have met the URL since it was listed.
        if (transaction.readUrl(host, key)?.pass !== host.record.pass) transaction.setUrl(host, key, undefined);
      }));
    }
    await changes.finish();
  }
}
