/** The crawls in a state: how they stand, and clearing out the ones that nobody runs any more. */
import type { State } from "../../mod.ts";
import type { Site } from "./pass_store.ts";
import { isFinished, readPass } from "./pass.ts";
import { CRAWL_KEYS, type CrawlRecord, deleteAll, type WorkerRecord } from "./records.ts";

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
}

export function hostStatus({ host, record }: Site): HostStatus {
  const { done, queued, failed, skipped, heldUntil = 0, heldWhy } = record;
  return {
    host,
    done,
    queued,
    failed,
    skipped,
    ...heldUntil > Date.now() && { heldUntil: new Date(heldUntil), heldWhy },
  };
}

async function liveWorkers(state: State, name: string): Promise<number> {
  const workers = await Array.fromAsync(state.list<WorkerRecord>(["worker", name]));
  return workers.filter(({ value }) => value.until > Date.now()).length;
}

/** How each crawl in a state stands. It changes nothing. */
export async function* listCrawls(state: State): AsyncGenerator<CrawlStatus> {
  for await (const { key } of state.list(["crawl"])) {
    const ledger = await readPass(state, key[1] as string);
    if (!ledger) continue;
    const { name, pass, crawl: { value: { label = "", startedAt, finishedAt } } } = ledger;
    const [workers, finished] = [await liveWorkers(state, name), isFinished(ledger)];
    yield {
      name,
      label,
      pass,
      state: finished ? "finished" : workers ? "running" : "stopped",
      workers,
      startedAt: new Date(startedAt),
      finishedAt: finished ? new Date(finishedAt!) : undefined,
      hosts: [...ledger.sites.values().filter(({ record }) => record.seen).map(hostStatus)],
    };
  }
}

/**
 * Deletes the finished crawls that have not been run for `unusedMs`, 90 days by default; or else the crawl that is
 * named, finished or not, unless it is running. Resolves to how many.
 */
export async function pruneCrawls(state: State, options: { unusedMs?: number; name?: string } = {}): Promise<number> {
  const { unusedMs = 90 * 86_400_000, name: named } = options;
  let pruned = 0;
  for await (const { key, value, version } of state.list<CrawlRecord>(["crawl"])) {
    const name = key[1] as string;
    const old = Math.max(value.finishedAt ?? Infinity, value.touchedAt) + unusedMs <= Date.now();
    if (
      named === undefined
        ? !old || !await readPass(state, name).then((pass) => pass && isFinished(pass))
        : name !== named
    ) continue;
    if (await liveWorkers(state, name)) continue;
    for (const kind of CRAWL_KEYS) {
      if ((await state.get(key)).version === version) await deleteAll(state, [kind, name]);
    }
    if (await state.commit({ check: [{ key, version }], write: [[key, undefined]] })) pruned++;
  }
  return pruned;
}
