/**
 * The end of a run's work on a pass. The steps go in this order, and each can be repeated, so a crash between two of them
 * does no harm: ask for the known pages that no link has led to; compare; give out the rows that have waited for that;
 * bring the tables up to date; delete what is no longer needed.
 *
 * A run that pauses takes the same steps, so that the rows of a held host are marked too.
 */
import type { HostQueue } from "../frontier/host_queue.ts";
import { markFinished, markPaused } from "../frontier/pass.ts";
import type { PassStore } from "../frontier/pass_store.ts";
import { PendingChanges } from "../frontier/pending_changes.ts";
import type { CrawlWorker } from "../frontier/worker.ts";
import type { History } from "../history/history.ts";
import type { Obstacle } from "../history/visit.ts";
import type { Table } from "../output/output.ts";
import type { Adoption } from "./adoption.ts";
import type { Deliveries } from "./deliveries.ts";
import type { PassJudge } from "./pass_judge.ts";
import type { Reporter } from "./reporter.ts";

/** The parts that do the steps. */
export interface PassEndParts {
  history: History;
  adoption: Adoption;
  judge: PassJudge;
  reporter: Reporter;
  tables: Table[];
  /** For a pass that revisits: queues the known pages that are most worth it. */
  queueRevisits(): Promise<void>;
}

/** Each page that waits for the loop holds its body. */
const MOST_REPORTS_UNDER_WAY = 50;

export class PassEnd {
  readonly #store: PassStore;
  #hasAdopted = false;

  constructor(readonly worker: CrawlWorker, readonly parts: PassEndParts) {
    this.#store = worker.queue.store;
  }

  /** Call it when nothing seems to be queued, and again until it resolves to `true`: the pass is then over. */
  async finish(deliveries: Deliveries): Promise<boolean> {
    const store = this.#store;
    // While we read the hosts one by one, another worker may queue a URL on a host that we have passed.
    // So read them twice, and go on only if nothing changed in between.
    await store.rescan();
    const changed = !this.worker.isAlone && await store.rescan();
    if (store.outdated) return true;
    if (changed || this.#hosts().some(({ record }) => record.queued > 0)) return false;
    if (!await this.#takeSteps(deliveries, new Map())) return false;
    await markFinished(store);
    return true;
  }

  /** The same for a run that ends with hosts left waiting. `down` has those that are failing, and don't just ask us to wait. */
  async pause(deliveries: Deliveries, down: Map<string, Obstacle>): Promise<boolean> {
    if (!await this.#takeSteps(deliveries, down)) return false;
    await markPaused(this.#store);
    return true;
  }

  #hosts(): HostQueue[] {
    return [...this.#store.hosts.values()];
  }

  #hasWorkForJudge(): boolean {
    const { revisit, touchedAt } = this.#store.crawl.value;
    if (revisit && !revisit.isChosen) return true;
    return this.#hosts().some(({ record }) => record.comparedFor !== touchedAt || record.reportedUpTo !== undefined);
  }

  /** Resolves to `false` while there is more to do: pages to ask for, or another worker's comparison to wait for. */
  async #takeSteps(deliveries: Deliveries, down: Map<string, Obstacle>): Promise<boolean> {
    const { history, tables, reporter } = this.parts;
    if (this.#hasWorkForJudge()) {
      if (!await this.worker.becomeJudge()) return false;
      const isCompared = await this.#judge(deliveries, down);
      await this.#store.change([], (transaction) => {
        transaction.editCrawl().judge = undefined;
      });
      if (!isCompared || deliveries.hasEnded) return false;
    } else {
      await history.readLedgers();
    }
    const hosts = this.#hosts().map(({ host }) => host).filter((host) => history.ledgers.has(host));
    for (const table of tables) await table.show(history, hosts, reporter.options.showing);
    await history.sweep(hosts);
    const comparedAt = history.ledgers.values().reduce((latest, ledger) => Math.max(latest, ledger.comparedAt), 0);
    await history.bodies.sweep(this.#store, history.allPages(), comparedAt);
    return true;
  }

  /** Resolves to `false` if it has queued more pages. */
  async #judge(deliveries: Deliveries, down: Map<string, Obstacle>): Promise<boolean> {
    const { history, adoption, judge, queueRevisits } = this.parts;
    // The worker that was the judge before us may have done some of it.
    await this.#store.rescan();
    await history.readLedgers();
    if (!this.#hasWorkForJudge()) return true;
    await this.#giveOutReports(deliveries);
    if (deliveries.hasEnded) return false;
    if (!this.#hasAdopted) await adoption.run();
    this.#hasAdopted = true;

    const { revisit } = this.#store.crawl.value;
    if (revisit && !revisit.isChosen) {
      await queueRevisits();
      return false;
    }
    if (!await judge.askOrCompare(down)) return false;
    await this.#giveOutReports(deliveries);
    return true;
  }

  /** Each page's rows are committed with the place that the host has reached, so a crash neither loses nor repeats them. */
  async #giveOutReports(deliveries: Deliveries): Promise<void> {
    const { reporter } = this.parts;
    const underWay = new PendingChanges(MOST_REPORTS_UNDER_WAY);
    const reported = this.#hosts().filter(({ record }) => record.reportedUpTo !== undefined);
    for (const host of reported) {
      const doneUpTo = host.record.reportedUpTo!;
      for (const [position, page] of (await reporter.pagesWithReports(host.host)).entries()) {
        if (position < doneUpTo || !reporter.hasReportOf(page)) continue;
        const pages = await reporter.pagesFor(host.host, page);
        if (deliveries.hasEnded) return;
        await underWay.add(deliveries.deliverReport(host, position + 1, pages));
      }
    }
    await underWay.finish();
    if (deliveries.hasEnded) return;
    await Promise.all(reported.map((host) => this.worker.queue.updateHost(host, { reportedUpTo: undefined })));
  }
}
