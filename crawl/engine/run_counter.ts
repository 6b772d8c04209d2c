/** Keeps a run's statistics. */
import type { FetcherEvent } from "../../mod.ts";
import { urlsLeft } from "../frontier/records/host.ts";
import type { History } from "../history/history.ts";
import type { RowCounts } from "../history/row_counts.ts";
import type { Skip } from "../skip.ts";
import type { CrawledPage } from "../extract/crawled_page.ts";
import { whyNoProduct } from "../extract/products.ts";
import type { PassStore } from "../frontier/pass_store.ts";
import { doubtsOf } from "../status.ts";
import { type CrawlOptions, isReplay } from "../options.ts";
import { addTo, countEvent, type CrawlStats, type Doubt, newStats, type SelectorProposal } from "../stats.ts";
import { hostOf } from "../url_key.ts";
import type { Delivery, Outcome } from "./deliveries.ts";

const MOST_URLS_NAMED = 10;
const MOST_HOSTS_NAMED = 20;

export class RunCounter {
  readonly stats: CrawlStats;
  /** The pass, once it is open. */
  store?: PassStore;
  history?: History;
  #startedAt = performance.now();
  /** By host: why the first start URL that gave no page didn't. */
  readonly #startTroubles = new Map<string, { url: string; why: string; isOutage: boolean }>();
  /** By host. */
  readonly #proposals = new Map<string, SelectorProposal[]>();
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
      stats.queued += urlsLeft(record);
      stats.wholePass.done += record.done;
      stats.wholePass.failed += record.failed;
      stats.wholePass.skipped += record.skipped;
      stats.wholePass.items += record.items ?? 0;
    }
    return stats;
  }

  end(outcome: Outcome): void {
    const stats = this.current();
    Object.assign(stats, outcome);
    const [firstTrouble] = this.#startTroubles.values();
    if (stats.state === "unreachable" && firstTrouble) stats.why ??= `${firstTrouble.url}: ${firstTrouble.why}`;
    if (stats.requests === 0) stats.resumeAt ??= this.#retryAt;
    if (!this.store || stats.state === "stopped") return;
    stats.doubts = this.#doubts().map((doubt) => {
      const proposals = this.#proposals.get(doubt.host);
      return proposals ? { ...doubt, proposals } : doubt;
    });
    stats.emptyFields = [...this.fields()].filter(([_name, hasValues]) => !hasValues).map(([name]) => name);
    if (isReplay(this.options)) return;
    for (const host of this.history!.ledgers.keys()) this.#addCounts(host);
    if (stats.state === "finished") this.#warnOfMissingHosts(this.store);
  }

  /** Call it before `end`, while the state is open. */
  async addProposals(proposeSelectors: (host: string) => Promise<SelectorProposal[]>): Promise<void> {
    for (const { host } of this.#doubts().slice(0, MOST_HOSTS_NAMED)) {
      const proposals = await proposeSelectors(host);
      if (proposals.length > 0) this.#proposals.set(host, proposals);
    }
  }

  #doubts(): Doubt[] {
    return doubtsOf(this.history!).filter(({ host }) => this.#countsOf(host));
  }

  /** The figures of the host's comparison, if that was of this pass. */
  #countsOf(host: string): RowCounts | undefined {
    const ledger = this.history!.ledgers.get(host);
    return ledger?.pass === this.store!.pass ? ledger.counts : undefined;
  }

  #addCounts(host: string): void {
    const counts = this.#countsOf(host);
    if (!counts) return;
    const { changes, rows } = this.stats;
    for (const [name, count] of Object.entries(counts.changes)) addTo(changes, name, count);
    for (const [reason, count] of Object.entries(counts.stale)) addTo(rows.stale, reason, count);
    for (const [reason, count] of Object.entries(counts.unwritten)) addTo(rows.unwritten, reason, count);
    rows.unlisted += counts.unlisted;
    rows.suspect += counts.suspect;
    rows.unreadPages += counts.unreadPages;
    this.stats.gone += counts.gonePages;
    for (const [limit, { count, url }] of Object.entries(counts.trapCuts ?? {})) {
      this.stats.trapCuts[limit] ??= { count: 0, url };
      this.stats.trapCuts[limit].count += count;
    }
    this.#warnOfFindings(host, counts);
  }

  #warnOfFindings(host: string, counts: RowCounts): void {
    if (counts.hidden) {
      const { count, url } = counts.hidden;
      const what = `what used to link to ${count} of its pages, such as ${url}, could not be read`;
      this.#notify(`Warning: on ${host}, ${what}. Those were asked for directly, but new pages may have been missed.`);
    }
    if (!counts.disputes) return;
    const { count, key, urls: [winner, ...others] } = counts.disputes;
    const outcome = others[0] === winner
      ? `${winner} has it twice, and only one counts`
      : `${winner} counts, and not ${others[0]}`;
    this.#notify(`Warning: pages of ${host} disagree about ${count} of its items. For ${key}, ${outcome}.`);
  }

  /** A start host that has never given a page can't be in doubt, and the other hosts' rows hide that it is missing. */
  #warnOfMissingHosts(store: PassStore): void {
    const missing = this.#startTroubles.entries().filter(([host, { isOutage }]) => {
      const isToldOf = Object.hasOwn(this.stats.blocked, host) ||
        this.stats.doubts.some((doubt) => doubt.host === host);
      return isOutage && !store.host(host).record.served && !isToldOf;
    }).toArray();
    for (const [host, { why }] of missing.slice(0, MOST_HOSTS_NAMED)) {
      const what = this.history!.ledgers.get(host)?.hasBeenWhole ? "gave none of its start pages" : "gave no page";
      this.#notify(`Warning: ${host} ${what}. ${why}`);
    }
    if (missing.length > MOST_HOSTS_NAMED) {
      this.#notify(`${missing.length - MOST_HOSTS_NAMED} more hosts gave no page.`);
    }
  }

  #notify(message: string): void {
    const { onNotice = console.error } = this.options;
    onNotice(message);
  }

  /** By field of the spider's: whether any item of the pass has a value there. */
  fields(): Map<string, boolean> {
    const fields = new Map(Object.keys(this.options.fields ?? {}).map((name) => [name, false]));
    for (const { counts } of this.history?.ledgers.values() ?? []) {
      for (const [name, hasValues] of Object.entries(counts?.fields ?? {})) {
        fields.set(name, fields.get(name) || hasValues);
      }
    }
    return fields;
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

  countDelivery({ pages, handled }: Delivery): void {
    for (const { items } of pages) this.stats.items += items.length;
    if (!handled || handled.entry.isWritten) return;
    const { entry, result, page, isShown, rowsNotMade = 0 } = handled;
    if (isShown) this.stats.items += rowsNotMade;
    const start = entry.kind === "start";
    const host = hostOf(entry.url);
    if (start && !result.served && result.state !== "redirected" && !this.#startTroubles.has(host)) {
      const why = result.why?.rule ?? `The site answered ${page?.status}`;
      const isOutage = result.why?.reason !== "max-pages" && result.why?.reason !== "opt-out";
      this.#startTroubles.set(host, { url: entry.url, why, isOutage });
    }
    if (page && result.countsAsPage) {
      this.#countPage(page);
      if (start && this.options.products && !result.items) this.#countLackOfProduct(entry.url, page);
    } else if (result.why) {
      this.countSkip({
        url: entry.url,
        ...result.why,
        from: entry.linkedFrom,
        start,
        ...entry.data && { data: entry.data },
      });
    }
  }

  #countLackOfProduct(url: string, page: CrawledPage): void {
    const { withoutProduct } = this.stats;
    withoutProduct.count++;
    if (withoutProduct.pages.length < MOST_URLS_NAMED) withoutProduct.pages.push({ url, why: whyNoProduct(page) });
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
      if (stats.garbled.urls.length < MOST_URLS_NAMED) stats.garbled.urls.push(page.url);
    }
    const wantsText = this.options.text || this.options.markdown;
    if (wantsText && page.ok && !page.isText) stats.withoutText++;
    if (!page.changed) stats.unchanged++;
    if (outcome === "cached") stats.bytesSaved += page.body.length;
  }
}
