/** A pass from beginning to end: resuming or starting one, queuing its start URLs, and closing it. */

import type { State, StateEntry } from "../../mod.ts";
import type { StartList } from "../discovery/start_list.ts";
import { Ledger } from "./pass_store.ts";
import type { Queue } from "./queue.ts";
import { type CrawlRecord, deleteAll, type WorkerRecord } from "./records.ts";

export function checkName(name: string): string {
  if (typeof name === "string" && /^[^\p{C}]{1,100}$/u.test(name)) return name;
  throw new TypeError(`A crawl's name is a line of 1 to 100 characters, not ${JSON.stringify(name)}`);
}

/** Reads a crawl as it stands, if there is one. */
export async function readPass(state: State, name: string): Promise<Ledger | undefined> {
  const crawl = await state.get<CrawlRecord>(["crawl", name]);
  const ledger = crawl.value && new Ledger(state, name, crawl as StateEntry<CrawlRecord>);
  await ledger?.rescan();
  return ledger;
}

export function isFinished(ledger: Ledger): boolean {
  return !!ledger.crawl.value.finishedAt && ledger.sites.values().every((site) => !site.record.queued);
}

/** Goes on with the pass that is under way, or else begins the next. `restart` gives up an unfinished one. */
export async function openPass(
  state: State,
  name: string,
  { restart = false, mayBegin = true }: { restart?: boolean; mayBegin?: boolean } = {},
): Promise<[Ledger, resumed: boolean]> {
  while (true) {
    const old = await readPass(state, name);
    const resumed = !!old && !restart && !isFinished(old);
    if (!resumed && !mayBegin) throw new Error(`There is no unfinished crawl named ${name}: give its start URLs`);
    for await (const { value } of restart ? state.list<WorkerRecord>(["worker", name]) : []) {
      if (value.until > Date.now()) throw new Error(`The crawl ${name} is running, so it can't be restarted`);
    }
    const [key, now] = [["crawl", name], Date.now()];
    const value = resumed
      ? { ...old.crawl.value, finishedAt: undefined, touchedAt: now }
      : { pass: (old?.pass ?? 0) + 1, startedAt: now, touchedAt: now, pages: 0, tickets: {} };
    const check = [{ key, version: old?.crawl.version ?? null }];
    const version = await state.commit({ check, write: [[key, value]] });
    if (!version) continue;
    const ledger = resumed ? old : new Ledger(state, name, { key, value, version });
    ledger.crawl = { key, value, version };
    if (old && !resumed) await ledger.rescan();
    return [ledger, resumed];
  }
}

/** Queues URLs that the user gave, host by host, which needs few reads and little memory. Resolves to how many were new. */
export async function addGiven(
  queue: Queue,
  list: StartList,
  priority: (url: URL) => number,
  signal?: AbortSignal,
): Promise<number> {
  let added = 0;
  for (const urls of list.byHost(1000)) {
    signal?.throwIfAborted();
    const entries = urls.map((url) => ({
      host: url.host,
      url: url.href,
      depth: 0,
      priority: priority(url),
      kind: "start" as const,
    }));
    added += (await queue.add(entries)).length;
  }
  return added;
}

/**
 * Call it when nothing seems to be queued. It queues the pages that have gone, and when those are done too,
 * ends the pass. Resolves to whether the pass is over.
 */
export async function closePass(queue: Queue): Promise<boolean> {
  const { ledger } = queue;
  // A scan is no snapshot. Two in a row that agree are one.
  await ledger.rescan();
  if (await ledger.rescan() || ledger.outdated) return ledger.outdated;
  const sites = [...ledger.sites.values()];
  if (sites.some(({ record }) => record.queued)) return false;
  const unswept = sites.filter(({ record }) => record.known > record.seen && !record.swept);
  const anyBlind = sites.some(({ record }) => record.blind);
  // A host that only other hosts link to is out of sight whenever one of them is.
  for (const site of unswept) await queue.sweep(site, site.record.blind || anyBlind && !site.record.start);
  if (unswept.length) return false;
  await ledger.change([], (draft) => void (ledger.outdated || (draft.editCrawl().finishedAt ??= Date.now())));
  await deleteAll(ledger.state, ["queue", ledger.name], [ledger.pass]);
  await deleteAll(ledger.state, ["once", ledger.name], [ledger.pass + 1]);
  return true;
}
