/**
 * The end of a pass. Each finished host gets a verdict: its pass is good, or it is in doubt. Only a good pass reports
 * anything as gone, becomes the baseline, and replaces rows in an SQLite output.
 *
 * The steps go in this order, and each can be repeated, so a crash between two of them does no harm:
 * queue the reports of what has gone; store the verdicts; give out the reports; let the outputs act; end the pass.
 */
import {
  baselineOfFormat1,
  type Doubt,
  type Evidence,
  findDoubt,
  type KeptRows,
  nextBaseline,
  pagesExpected,
} from "../history/doubt.ts";
import type { Sight } from "../history/sight.ts";
import { EMPTY_TALLY } from "../history/tally.ts";
import { findTrapLeftovers } from "../discovery/leftovers.ts";
import type { Expectations } from "../extract/spider.ts";
import { deleteUnusedContent } from "../frontier/content_sweep.ts";
import type { HostQueue } from "../frontier/host_queue.ts";
import { countKeys, sweepItems, type Verdicts } from "../frontier/item_sweep.ts";
import { markFinished, markPaused } from "../frontier/pass.ts";
import type { PassStore } from "../frontier/pass_store.ts";
import type { Queue } from "../frontier/queue.ts";
import type { HostQueueRecord } from "../frontier/records/host.ts";
import { retirePages } from "../frontier/retire.ts";
import { countBaselinePages, measureSight, sweepHost } from "../frontier/sweep.ts";
import type { CrawlWorker } from "../frontier/worker.ts";
import type { GoodPass, HostPass } from "../output/output.ts";

/** Options of {@linkcode PassEnd}. */
export interface PassEndOptions {
  /** The hash of the crawl's scope, and the spider's version. */
  scope: string;
  spider?: string;
  expect?: Expectations;
  /** Names the way in which items are told apart, if they are tracked. */
  keying?: string;
  /** Whether that is by a key of the spider's. */
  hasKey: boolean;
  /** The rows that an output has from earlier passes over the host, with the fill of these fields. */
  keptRows(pass: HostPass, fields: string[]): KeptRows | undefined;
  /** For a pass that revisits: queues the known pages that are most worth it. */
  queueRevisits(): Promise<void>;
  /** Whether the user takes this host's pass as true, whatever it saw. */
  isAccepted(host: string): boolean;
  /** Whether the run can't see all of any host, as when it takes only what is cached. */
  isPartial: boolean;
  /** For a run that doesn't ask the site: the real crawl. */
  realCrawl?: PassStore;
  /** Lets the outputs act on the hosts whose pass is good. It may be called again with the same hosts. */
  settleOutputs(passes: GoodPass[]): Promise<void>;
}

/** What the verdict on one host depends on in the other hosts. */
interface Surroundings {
  /** Whether links from one host to another may have been missed, and whether that is because of a limit or a wait. */
  linksMayBeHidden: boolean;
  linksAreUnfinished: boolean;
  /** The first trouble on any host. */
  trouble?: string;
  /** Whether a host with no start URL gave items. The start hosts may then be mere lists of links. */
  linkedHostsHaveItems: boolean;
}

interface Verdict {
  host: HostQueue;
  doubt?: Doubt;
  /** Present for a good pass. */
  sight?: Sight;
  evidence: Evidence;
}

const HOSTS_SWEPT_AT_ONCE = 32;

export class PassEnd {
  readonly #queue: Queue;
  readonly #store: PassStore;

  constructor(readonly worker: CrawlWorker, readonly options: PassEndOptions) {
    this.#queue = worker.queue;
    this.#store = worker.queue.store;
  }

  /** Call it when nothing seems to be queued, and again until it resolves to `true`: the pass is then over. */
  async finish(): Promise<boolean> {
    const store = this.#store;
    // While we read the hosts one by one, another worker may queue a URL on a host that we have passed.
    // So read them twice, and go on only if nothing changed in between.
    await store.rescan();
    const changed = await store.rescan();
    if (store.outdated) return true;
    if (changed || this.#hosts().some(({ record }) => record.queued > 0)) return false;
    if (!await this.#settleFinishedHosts()) return false;
    await markFinished(store);
    return true;
  }

  /**
   * The same for a run that ends with hosts left waiting. The other hosts don't wait for them. `down` has those that
   * are failing, as opposed to asking us to wait, with the reason.
   */
  async pause(down: Map<HostQueue, string>): Promise<boolean> {
    if (!await this.#settleFinishedHosts()) return false;
    await Promise.all(down.entries().map(([host, trouble]) => this.#doubtIfUnreachable(host, trouble)));
    await markPaused(this.#store);
    return true;
  }

  #hosts(): HostQueue[] {
    return [...this.#store.hosts.values()];
  }

  /** Resolves to `false` while there is more to do: reports to give out, or another worker's verdicts to wait for. */
  async #settleFinishedHosts(): Promise<boolean> {
    const unjudged = this.#hosts().filter((host) => this.#needsVerdict(host));
    const mustChoose = () => this.#store.crawl.value.revisit !== undefined && !this.#store.crawl.value.revisit.isChosen;
    if (unjudged.length === 0 && !mustChoose()) {
      await this.options.settleOutputs(this.#goodPasses());
      await deleteUnusedContent(this.#store);
      return true;
    }
    if (!await this.worker.becomeJudge()) return false;
    // The worker that was the judge before us may have stored some verdicts.
    await this.#store.rescan();
    if (mustChoose()) await this.options.queueRevisits();
    else await this.#judge(this.#hosts().filter((host) => this.#needsVerdict(host)));
    await this.#store.change([], (transaction) => {
      transaction.editCrawl().judge = undefined;
    });
    return false;
  }

  #needsVerdict({ host, record }: HostQueue): boolean {
    if (record.queued > 0) return false;
    if (record.swept) return record.doubt !== undefined && this.options.isAccepted(host);
    return record.known > 0 || record.baseline !== undefined && record.baseline.pages > 0;
  }

  async #judge(hosts: HostQueue[]): Promise<void> {
    const surroundings = this.#surroundings();
    const keyCounts = this.options.hasKey ? await countKeys(this.#queue) : undefined;
    const verdicts: Verdict[] = [];
    for (let i = 0; i < hosts.length; i += HOSTS_SWEPT_AT_ONCE) {
      const batch = hosts.slice(i, i + HOSTS_SWEPT_AT_ONCE);
      verdicts.push(...await Promise.all(batch.map((host) => this.#judgeAndSweep(host, surroundings, keyCounts))));
    }
    const sights: Verdicts = new Map(verdicts.map(({ host, sight }) => [host.host, sight]));
    await sweepItems(this.#queue, { verdicts: sights, keying: this.options.keying });
    await Promise.all(verdicts.map((verdict) => this.#queue.updateHost(verdict.host, fieldsAfter(verdict))));
  }

  #surroundings(): Surroundings {
    const records = this.#hosts().map(({ record }) => record);
    const linksAreUnfinished = this.#store.crawl.value.hasCarriedHosts === true ||
      records.some(({ queued, partial, optOuts }) => queued > 0 || partial || optOuts);
    return {
      linksAreUnfinished,
      linksMayBeHidden: linksAreUnfinished || records.some(({ blind }) => blind),
      trouble: records.find(({ trouble }) => trouble)?.trouble,
      linkedHostsHaveItems: records.some(({ start, tally }) => !start && tally && tally.items > 0),
    };
  }

  async #judgeAndSweep(host: HostQueue, surroundings: Surroundings, keyCounts?: Map<string, number>): Promise<Verdict> {
    const evidence = this.#evidence(host, surroundings);
    if (keyCounts) evidence.keys = { count: keyCounts.get(host.host) ?? 0, keying: this.options.keying! };
    const leftovers = await findTrapLeftovers(this.#store, host);
    const isUnjudgedSoFar = !evidence.baseline && host.record.pass > 1 && host.record.seen > 0;
    const oldPages = isUnjudgedSoFar ? await countBaselinePages(this.#queue, host) - leftovers.length : 0;
    if (oldPages > 0) evidence.baseline = baselineOfFormat1(oldPages, evidence, host.record.start);
    const { blind, start, isPartlyTallied, done } = host.record;
    const mayHaveFallen = isPartlyTallied && done < oldPages / 2;
    // A host with no start URL is reached only by links from other hosts. Trouble on any of them may have hidden those.
    const isBlind = blind || evidence.isPartial || mayHaveFallen || !start && surroundings.linksMayBeHidden;
    if (isPartlyTallied) evidence.isPartial = true;
    const doubt = this.#doubtAbout(host, evidence);
    if (!doubt) await retirePages(this.#store, host.host, leftovers);
    const sight = doubt ? undefined : await measureSight(this.#queue, host, isBlind);
    await sweepHost(this.#queue, host, sight);
    return { host, doubt, sight, evidence };
  }

  #evidence({ host, record }: HostQueue, surroundings: Surroundings): Evidence {
    const { scope, spider, expect, isPartial, realCrawl, keptRows } = this.options;
    const { tally = EMPTY_TALLY, baseline, start, partial, trouble, standIns, pass, startedAt } = record;
    const baselineFits = baseline !== undefined && baseline.spider === spider && baseline.scope === scope;
    const needsKeptRows = !baselineFits && tally.visits > 0;
    const hasItems = tally.items > 0 || (baseline?.items ?? 0) > 0;
    const shouldHaveItems = hasItems || start && tally.visits > 0 && !surroundings.linkedHostsHaveItems;
    return {
      host,
      tally,
      baseline,
      standIns,
      kept: needsKeptRows ? keptRows({ host, pass, startedAt: startedAt! }, Object.keys(tally.filled)) : undefined,
      isOtherExtraction: realCrawl && realCrawl.hosts.get(host)?.record.baseline?.spider !== spider,
      scope,
      spider,
      expect: shouldHaveItems ? expect : undefined,
      isPartial: isPartial || partial === true || !start && surroundings.linksAreUnfinished,
      isNarrowed: record.narrowed,
      hasNewOptOuts: record.optOuts === "new",
      trouble: trouble ?? (start || record.seen > 0 ? undefined : surroundings.trouble),
    };
  }

  #doubtAbout({ host, record }: HostQueue, evidence: Evidence): Doubt | undefined {
    const { isAccepted, realCrawl } = this.options;
    const userTookItOut = record.baseline?.start && !record.start && record.seen === 0;
    if (isAccepted(host) || userTookItOut) return undefined;
    // What a site served in place of its pages is in the cache now, so a replay of it is no better. Any other doubt may
    // be the spider's fault. A replay can show that to be mended, so it is judged by itself.
    const realDoubt = realCrawl?.hosts.get(host)?.record.doubt;
    if (realDoubt?.kind === "pages") return realDoubt;
    // Links from an unfinished host are still to come, so a pass that has seen nothing here says nothing either way.
    if (evidence.isPartial && evidence.tally.visits === 0) return record.doubt;
    const isTooShortToTell = evidence.isPartial && evidence.tally.visits < (record.doubtedPages ?? 0) / 2;
    return findDoubt(evidence) ?? (isTooShortToTell ? record.doubt : undefined);
  }

  async #doubtIfUnreachable({ host, record }: HostQueue, trouble: string): Promise<void> {
    const { tally = EMPTY_TALLY, baseline } = record;
    const doubt = findDoubt({ host, tally, baseline, trouble, scope: this.options.scope, isPartial: true });
    if (doubt?.kind !== "unreachable" || this.options.isAccepted(host)) return;
    await this.#queue.updateHost(this.#store.host(host), { doubt });
  }

  #goodPasses(): GoodPass[] {
    const leavesPagesOut = this.options.isPartial || this.#store.crawl.value.revisit !== undefined;
    return this.#hosts().flatMap(({ host, record: { swept, sight, pass, startedAt, tally, partial } }) => {
      if (!swept || !sight) return [];
      const isMeantToBeWhole = !leavesPagesOut && !partial;
      return [{ host, pass, startedAt: startedAt!, sight, isMeantToBeWhole, visits: tally?.visits ?? 0 }];
    });
  }
}

function fieldsAfter({ host: { record }, doubt, sight, evidence }: Verdict): Partial<HostQueueRecord> {
  if (doubt) {
    const doubtedPages = Math.max(record.doubtedPages ?? 0, pagesExpected(evidence));
    return { swept: true, doubt, doubtedPages, sight: undefined };
  }
  const baseline = nextBaseline(evidence, record.start);
  return { swept: true, doubt: undefined, doubtedPages: undefined, sight, goodPass: record.pass, baseline };
}
