/** How the crawls in a state stand. */
import type { State } from "../mod.ts";
import type { Doubt } from "./stats.ts";
import { History } from "./history/history.ts";
import { upgradeCrawls } from "./migrate/mod.ts";
import type { HostQueue } from "./frontier/host_queue.ts";
import { isFinished, readPass } from "./frontier/pass.ts";
import type { PassStore } from "./frontier/pass_store.ts";
import { listCrawlRecords } from "./frontier/records/crawl.ts";
import { urlsLeft } from "./frontier/records/host.ts";
import { countLiveWorkers } from "./frontier/records/worker.ts";

/** A host's part in a pass. */
export interface HostStatus {
  /** With its port, if it has one. */
  host: string;
  /** URLs fetched. */
  done: number;
  /** URLs to do. */
  queued: number;
  /** URLs given up. */
  failed: number;
  /** URLs left out. */
  skipped: number;
  /** The end of a hold that is still on. */
  heldUntil?: Date;
  /** Its cause. */
  heldWhy?: string;
  /** By purpose: how many of the pages that were read refuse it. Absent if none does. */
  optOuts?: Record<string, number>;
}

/** A crawl's latest pass. */
export interface CrawlStatus {
  /** What it is known by. */
  name: string;
  /** Its first start URL. */
  label: string;
  /** Counts from 1. */
  pass: number;
  /** `stopped` has work left and no worker. */
  state: "running" | "stopped" | "finished";
  /** Processes that are working on it. */
  workers: number;
  /** When the pass began. */
  startedAt: Date;
  /** When it ended. */
  finishedAt?: Date;
  /** Its hosts, by name. */
  hosts: HostStatus[];
  /** The hosts whose last pass is in doubt. */
  doubts: Doubt[];
}

function hostStatus({ host, record }: HostQueue): HostStatus {
  const { done, failed, skipped, heldUntil = 0, heldWhy } = record;
  const status: HostStatus = { host, done, queued: urlsLeft(record), failed, skipped };
  if (record.optOuts) status.optOuts = record.optOuts;
  if (heldUntil <= Date.now()) return status;
  return { ...status, heldUntil: new Date(heldUntil), heldWhy };
}

/** The status of each host on which the pass has met a URL. */
export function hostStatuses(store: PassStore): HostStatus[] {
  return store.hosts.values().filter(({ record }) => record.seen > 0).map(hostStatus).toArray();
}

export function doubtsOf({ ledgers }: History): Doubt[] {
  return ledgers.values().flatMap(({ doubt }) => doubt ? [doubt] : []).toArray();
}

function stateOf(store: PassStore, workers: number): CrawlStatus["state"] {
  if (isFinished(store)) return "finished";
  return workers > 0 ? "running" : "stopped";
}

/** How each crawl in a state stands. It changes no queue and no row. */
export async function* listCrawls(state: State): AsyncGenerator<CrawlStatus> {
  await upgradeCrawls(state);
  for await (const { name } of listCrawlRecords(state)) {
    const store = await readPass(state, name);
    // Another job has deleted it since it was listed.
    if (!store) continue;
    const { label = "", startedAt, finishedAt } = store.crawl.value;
    const workers = await countLiveWorkers(state, name);
    const crawlState = stateOf(store, workers);
    yield {
      name,
      label,
      pass: store.pass,
      state: crawlState,
      workers,
      startedAt: new Date(startedAt),
      finishedAt: crawlState === "finished" ? new Date(finishedAt!) : undefined,
      hosts: hostStatuses(store),
      doubts: doubtsOf(await History.open(state, name)),
    };
  }
}
