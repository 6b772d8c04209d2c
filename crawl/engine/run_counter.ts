/** Keeps a run's statistics. */
import type { FetcherEvent } from "../../mod.ts";
import { countChanges } from "../history/list_changes.ts";
import type { Skip } from "../skip.ts";
import type { CrawledPage } from "../extract/crawled_page.ts";
import type { PassStore } from "../frontier/pass_store.ts";
import { doubtsOf } from "../frontier/status.ts";
import { type CrawlOptions, isReplay } from "../options.ts";
import { addTo, countEvent, type CrawlStats, newStats } from "../stats.ts";
import { tallyName } from "../history/tally.ts";
import type { Delivery, Outcome } from "./deliveries.ts";

const MOST_GARBLED_NAMED = 10;
const MOST_HOSTS_NAMED = 20;

export class RunCounter {
  readonly stats: CrawlStats;
  /** The pass, once it is open. */
  store?: PassStore;
  #startedAt = performance.now();
  /** Why the first start URL that gave no page didn't. */
  #startTrouble?: string;
  /** The earliest time at which a host that the fetcher has refused will be asked again. */
  #retryAt?: Date;

  constructor(name: string, readonly options: CrawlOptions) {
    this.stats = newStats(name);
  }

  begin(): void {
    this.#startedAt = performance.now();
  }

  /** The statistics, with the figures that come from the pass brought up to date. */
  current(): CrawlStats {
    const { stats } = this;
    if (stats.state === "running") stats.elapsedMs = Math.round(performance.now() - this.#startedAt);
    stats.queued = 0;
    stats.wholePass = { done: 0, failed: 0, skipped: 0, items: 0 };
    for (const { record } of this.store?.hosts.values() ?? []) {
      stats.queued += record.queued;
      stats.wholePass.done += record.done;
      stats.wholePass.failed += record.failed;
      stats.wholePass.skipped += record.skipped;
      stats.wholePass.items += record.tally?.items ?? 0;
    }
    return stats;
  }

  /** Call it once the run's hosts have been judged. */
  async countChanges(): Promise<void> {
    const { store } = this;
    if (!store || store.outdated || isReplay(this.options)) return;
    // In a first pass all is new, so the records need not be read.
    const isAllNew = store.pass === 1 && this.options.compare !== "items";
    if (!isAllNew) {
      this.stats.changes = await countChanges(store);
      return;
    }
    const good = store.hosts.values().filter(({ record }) => record.sight);
    this.stats.changes.added = good.reduce(
      (sum, { record }) => sum + (record.tally?.pages ?? 0) - (record.tally?.withheld ?? 0),
      0,
    );
  }

  end(outcome: Outcome): void {
    const stats = this.current();
    Object.assign(stats, outcome);
    if (stats.state === "unreachable") stats.why ??= this.#startTrouble;
    if (stats.requests === 0) stats.resumeAt ??= this.#retryAt;
    if (!this.store || stats.state === "stopped") return;
    stats.doubts = doubtsOf(this.store);
    if (stats.state === "finished" && !isReplay(this.options)) this.#warnOfMissingHosts(this.store);
    stats.emptyFields = [...this.fieldCounts()].filter(([_name, count]) => count === 0).map(([name]) => name);
  }

  /** A start host that has never given a page can't be in doubt, and the other hosts' rows hide that it is missing. */
  #warnOfMissingHosts(store: PassStore): void {
    const { onNotice = console.error } = this.options;
    const missing = store.hosts.values().filter(({ host, record: { start, served, trouble, baseline } }) => {
      return start && trouble && !served && !baseline?.pages && !Object.hasOwn(this.stats.blocked, host);
    }).toArray();
    for (const { host, record } of missing.slice(0, MOST_HOSTS_NAMED)) {
      onNotice(`Warning: ${host} gave no page. ${record.trouble}`);
    }
    if (missing.length > MOST_HOSTS_NAMED) onNotice(`${missing.length - MOST_HOSTS_NAMED} more hosts gave no page.`);
  }

  /** By field of the spider's: on how many items of the pass it has a value. */
  fieldCounts(): Map<string, number> {
    const records = [...this.store?.hosts.values() ?? []].map(({ record }) => record);
    const counts = new Map<string, number>();
    for (const { tally, baseline } of records) {
      // Items that were not made again have the fields that they had.
      const assumed = tally?.itemsNotMade ? baseline?.fill : undefined;
      for (const [name, count] of [...Object.entries(tally?.filled ?? {}), ...Object.entries(assumed ?? {})]) {
        counts.set(name, (counts.get(name) ?? 0) + count);
      }
    }
    const named = Object.keys(this.options.fields ?? {});
    if (named.length === 0) return counts;
    return new Map(named.map((name) => [name, counts.get(tallyName(name)) ?? 0]));
  }

  countEvent(event: FetcherEvent): void {
    countEvent(this.stats, event);
    if (event.type !== "refusal" || !event.retryAt) return;
    if (!this.#retryAt || event.retryAt < this.#retryAt) this.#retryAt = event.retryAt;
  }

  countSkip(skip: Skip): void {
    addTo(this.stats.skips, skip.reason, skip.count);
    this.options.onSkip?.(skip);
  }

  countVisit({ entry, result, page, isShown }: Delivery): void {
    const { stats } = this;
    const start = entry.kind === "start";
    if (start && !result.served && result.state !== "redirected") {
      this.#startTrouble ??= `${entry.url}: ${result.why?.rule ?? `The site answered ${page?.status}`}`;
    }
    if (isShown) stats.items += page!.items.length;
    if (entry.kind === "gone") {
      if (page!.row.gone) stats.gone++;
    } else if (page && result.countsAsPage) {
      this.#countPage(page);
    } else if (result.why) {
      this.countSkip({ url: entry.url, ...result.why, from: entry.linkedFrom, start });
    }
  }

  #countPage(page: CrawledPage): void {
    const { stats } = this;
    const { outcome } = page;
    if (!Object.hasOwn(stats.cache, outcome)) {
      stats.failed++;
      return;
    }
    stats.pages++;
    stats.cache[outcome as keyof CrawlStats["cache"]]++;
    stats.unreadableJsonLd += page.unreadableJsonLd;
    if (page.microdataWasCut) addTo(stats.counters, "pages with more microdata than is read");
    if (page.isGarbled) {
      stats.garbled.count++;
      if (stats.garbled.urls.length < MOST_GARBLED_NAMED) stats.garbled.urls.push(page.url);
    }
    if (!page.changed) stats.unchanged++;
    if (outcome === "cached") stats.bytesSaved += page.body.length;
  }
}
