/** A pass from beginning to end: resuming or starting one, queuing its start URLs, and closing it. */
import type { State, StateEntry } from "../../mod.ts";
import type { StartList } from "../discovery/start_list.ts";
import { PassStore } from "./pass_store.ts";
import type { Candidate, Queue } from "./queue.ts";
import { crawlKey, type CrawlRecord, newCrawlRecord, readCrawlRecord } from "./records/crawl.ts";
import { deleteItemClaims } from "./records/item_claim.ts";
import { deleteEarlierEntries } from "./records/queue_entry.ts";
import { countLiveWorkers } from "./records/worker.ts";
import { sweepHost } from "./sweep.ts";

const START_URLS_AT_ONCE = 1000;

/** Options of {@linkcode openPass}. */
export interface OpenPassOptions {
  /** Gives up an unfinished pass. */
  restart?: boolean;
  /** With `false`, it is an error if there is no pass to resume. */
  mayBegin?: boolean;
}

/** Returns the name if a crawl may have it. */
export function checkName(name: string): string {
  if (typeof name === "string" && /^[^\p{C}]{1,100}$/u.test(name)) return name;
  throw new TypeError(`A crawl's name is a line of 1 to 100 characters, not ${JSON.stringify(name)}`);
}

/** Reads the latest pass of a crawl, if there is such a crawl. It changes nothing. */
export async function readPass(state: State, name: string): Promise<PassStore | undefined> {
  const crawl = await readCrawlRecord(state, name);
  if (!crawl.value) return undefined;
  const store = new PassStore(state, name, crawl as StateEntry<CrawlRecord>);
  await store.rescan();
  return store;
}

/** Whether the pass was closed, and no URL has been queued since. */
export function isFinished(store: PassStore): boolean {
  if (!store.crawl.value.finishedAt) return false;
  return store.hosts.values().every(({ record }) => record.queued === 0);
}

/** Goes on with the pass that is under way, or else begins the next. */
export async function openPass(
  state: State,
  name: string,
  { restart = false, mayBegin = true }: OpenPassOptions = {},
): Promise<{ store: PassStore; resumed: boolean }> {
  // If another job opens the crawl at the same moment, one of the two commits fails, and that job looks again.
  while (true) {
    const latest = await readPass(state, name);
    const resumed = latest !== undefined && !restart && !isFinished(latest);
    if (!resumed && !mayBegin) throw new Error(`There is no unfinished crawl named ${name}: give its start URLs`);
    if (restart && await countLiveWorkers(state, name) > 0) {
      throw new Error(`The crawl ${name} is running, so it can't be restarted`);
    }
    const store = resumed ? await tryResume(latest) : await tryBegin(state, name, latest);
    if (store) return { store, resumed };
  }
}

async function tryResume(store: PassStore): Promise<PassStore | undefined> {
  const { key } = store.crawl;
  const value = { ...store.crawl.value, finishedAt: undefined, touchedAt: Date.now() };
  const version = await store.state.commit({ check: [store.crawl], write: [[key, value]] });
  if (!version) return undefined;
  store.crawl = { key, value, version };
  return store;
}

async function tryBegin(state: State, name: string, previous: PassStore | undefined): Promise<PassStore | undefined> {
  const key = crawlKey(name);
  const value = newCrawlRecord((previous?.pass ?? 0) + 1, Date.now());
  const check = [{ key, version: previous?.crawl.version ?? null }];
  const version = await state.commit({ check, write: [[key, value]] });
  if (!version) return undefined;
  const store = new PassStore(state, name, { key, value, version });
  // The hosts of earlier passes must be known even if this pass never reaches them, since their pages have then gone.
  if (previous) await store.rescan();
  return store;
}

/** Queues the start URLs host by host, which needs few reads and little memory. Resolves to how many were new. */
export async function addStartUrls(
  queue: Queue,
  list: StartList,
  priority: (url: URL) => number,
  signal?: AbortSignal,
): Promise<number> {
  let count = 0;
  for (const urls of list.byHost(START_URLS_AT_ONCE)) {
    signal?.throwIfAborted();
    const candidates = urls.map((url): Candidate => {
      return { host: url.host, url: url.href, depth: 0, priority: priority(url), kind: "start" };
    });
    const added = await queue.add(candidates);
    count += added.length;
  }
  return count;
}

/**
 * Call it when nothing seems to be queued. It first queues the pages that have gone. When it is called again and
 * those are done too, it ends the pass. Resolves to whether the pass is over.
 */
export async function closePass(queue: Queue): Promise<boolean> {
  const { store } = queue;
  // While we read the hosts one by one, another worker may queue a URL on a host that we have passed.
  // So read them twice, and go on only if nothing changed in between.
  await store.rescan();
  const changed = await store.rescan();
  if (store.outdated) return true;
  if (changed) return false;
  if (store.hosts.values().some(({ record }) => record.queued > 0)) return false;

  const sweptAny = await sweepHosts(queue);
  if (sweptAny) return false;

  await store.change([], (transaction) => {
    if (!store.outdated) transaction.editCrawl().finishedAt ??= Date.now();
  });
  await deleteEarlierEntries(store);
  await deleteItemClaims(store);
  return true;
}

/** Sweeps each host that has URLs which this pass didn't meet. Resolves to whether there was such a host. */
async function sweepHosts(queue: Queue): Promise<boolean> {
  const hosts = [...queue.store.hosts.values()];
  const unswept = hosts.filter(({ record }) => record.known > record.seen && !record.swept);
  const anyIsBlind = hosts.some(({ record }) => record.blind);
  for (const host of unswept) {
    // A host with no start URL is reached only by links from other hosts. Trouble on any of them may have hidden those.
    const linksMayBeHidden = anyIsBlind && !host.record.start;
    await sweepHost(queue, host, host.record.blind || linksMayBeHidden);
  }
  return unswept.length > 0;
}
