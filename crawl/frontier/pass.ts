/** A pass from beginning to end: resuming or starting one, and closing it. */
import type { State, StateEntry } from "../../mod.ts";
import { DAY_MS, HOUR_MS } from "../../common/time.ts";
import { PassStore } from "./pass_store.ts";
import { crawlKey, type CrawlRecord, newCrawlRecord, readCrawlRecord } from "./records/crawl.ts";
import { deleteItemClaims } from "./records/item_claim.ts";
import { deleteEarlierEntries } from "./records/queue_entry.ts";
import { hostKey } from "./records/host.ts";
import { countLiveWorkers } from "./records/worker.ts";

/** After a break this long, what a pass read before the break is no longer what the site says now. */
export const LONG_BREAK_MS = 12 * HOUR_MS;

/** A run this long after a pause is taken for the next night's, not for a retry. */
const BEGIN_AGAIN_AFTER_MS = HOUR_MS;

/** Options of {@linkcode openPass}. */
export interface OpenPassOptions {
  /** Gives up an unfinished pass. */
  restart?: boolean;
  /** With `false`, it is an error if there is no pass to resume. */
  mayBegin?: boolean;
  /** Resumes an unfinished pass as it is, however long ago it was paused or interrupted. */
  resumeOnly?: boolean;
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

/**
 * Whether the hosts that have finished should begin again while the others go on. Otherwise one host that is held for a
 * week would keep a nightly job from all its other hosts.
 */
function isDueAgain(store: PassStore): boolean {
  const { isPaused, firstPausedAt } = store.crawl.value;
  if (!isPaused || Date.now() < firstPausedAt! + BEGIN_AGAIN_AFTER_MS) return false;
  return store.hosts.values().some(({ record }) =>
    record.start && record.queued === 0 && record.done + record.failed > 0
  );
}

/**
 * Whether a crawl that has finished before has lain interrupted for so long that what it had read is out of date. A pass
 * that has itself replaced such a pass is resumed. Otherwise a job that is killed each night would never finish.
 */
function isOutOfDate(store: PassStore): boolean {
  const { pass, changesSince, isPaused, touchedAt, activeAt = 0 } = store.crawl.value;
  if (isPaused || pass === 1 || changesSince < pass) return false;
  return Date.now() - Math.max(touchedAt, activeAt) >= LONG_BREAK_MS;
}

/** What a run would do with the crawl's latest pass. */
export function planPass(
  latest: PassStore | undefined,
  { restart = false, mayBegin = true, resumeOnly = false }: OpenPassOptions,
): "begin" | "resume" | "begin-and-carry" {
  if (!latest || restart || isFinished(latest)) return "begin";
  if (!mayBegin || resumeOnly) return "resume";
  if (isOutOfDate(latest)) return "begin";
  return isDueAgain(latest) ? "begin-and-carry" : "resume";
}

/** Goes on with the pass that is under way, or else begins the next. */
export async function openPass(
  state: State,
  name: string,
  options: OpenPassOptions = {},
): Promise<{ store: PassStore; resumed: boolean }> {
  const { restart, mayBegin = true } = options;
  // If another job opens the crawl at the same moment, one of the two commits fails, and that job looks again.
  while (true) {
    const latest = await readPass(state, name);
    const plan = planPass(latest, options);
    if (plan === "begin" && !mayBegin) {
      throw new Error(`There is no unfinished crawl named ${name}: give its start URLs`);
    }
    if (restart && await countLiveWorkers(state, name) > 0) {
      throw new Error(`The crawl ${name} is running, so it can't be restarted`);
    }
    const resumed = plan === "resume";
    const store = resumed ? await tryResume(latest!) : await tryBegin(state, name, latest, plan === "begin-and-carry");
    if (store) return { store, resumed };
  }
}

/** Keeps a crawl that is only replayed from being pruned as unused. One write a day is enough for that. */
export async function markReplayed({ state, crawl }: PassStore): Promise<void> {
  const { touchedAt, replayedAt = touchedAt } = crawl.value;
  if (Date.now() - replayedAt < DAY_MS) return;
  // If the check fails, another job is using the crawl.
  await state.commit({ check: [crawl], write: [[crawl.key, { ...crawl.value, replayedAt: Date.now() }]] });
}

/** A pass of the named crawl in a state that has none, with the given number. */
export async function beginPassAt(state: State, name: string, pass: number): Promise<PassStore> {
  const key = crawlKey(name);
  const value = newCrawlRecord(pass, Date.now());
  const version = await state.commit({ write: [[key, value]] });
  return new PassStore(state, name, { key, value, version });
}

async function tryResume(store: PassStore): Promise<PassStore | undefined> {
  const { key } = store.crawl;
  // Each run has a time of its own, since the hosts note for which run they were compared.
  const touchedAt = Math.max(Date.now(), store.crawl.value.touchedAt + 1);
  const value = { ...store.crawl.value, finishedAt: undefined, isPaused: undefined, touchedAt };
  const version = await store.state.commit({ check: [store.crawl], write: [[key, value]] });
  if (!version) return undefined;
  store.crawl = { key, value, version };
  return store;
}

/**
 * Marks the unfinished hosts to go on in the pass that begins at `startedAt`. Until that pass is stored the marks mean
 * nothing, so a crash in between does no harm. Resolves to `false` if another job came first.
 */
async function markCarried(previous: PassStore, startedAt: number): Promise<boolean> {
  const unfinished = previous.hosts.values().filter(({ record }) => record.queued > 0);
  const versions = await Promise.all(unfinished.map(({ host, record, version }) => {
    const key = hostKey(previous.name, host);
    // The mark that carried the host into the previous pass must hold until the next one has begun.
    const carriedInto = [previous.startedAt, startedAt];
    const check = [previous.crawl, { key, version: version! }];
    return previous.state.commit({ check, write: [[key, { ...record, carriedInto }]] });
  }));
  return versions.every((version) => version !== null);
}

async function tryBegin(
  state: State,
  name: string,
  previous: PassStore | undefined,
  carryUnfinished: boolean,
): Promise<PassStore | undefined> {
  const key = crawlKey(name);
  const value = newCrawlRecord((previous?.pass ?? 0) + 1, Date.now());
  if (previous) {
    const { finishedAt, isPaused, changesSince, keepsRows, blamed } = previous.crawl.value;
    if (!finishedAt && !isPaused) value.changesSince = changesSince;
    value.keepsRows = keepsRows;
    // A nightly job that has died may begin a new pass the next night, and meet the same page.
    if (!finishedAt) value.blamed = blamed;
  }
  if (carryUnfinished && !await markCarried(previous!, value.startedAt)) return undefined;
  const check = [{ key, version: previous?.crawl.version ?? null }];
  const version = await state.commit({ check, write: [[key, value]] });
  if (!version) return undefined;
  const store = new PassStore(state, name, { key, value, version });
  // The hosts of earlier passes must be known even if this pass never reaches them, since their rows are then stale.
  if (previous) await store.rescan();
  return store;
}

/** Records that the run ends with hosts left waiting. */
export function markPaused(store: PassStore): Promise<void> {
  return store.change([], (transaction) => {
    if (store.outdated) return;
    const crawl = transaction.editCrawl();
    crawl.firstPausedAt ??= Date.now();
    crawl.isPaused = true;
  });
}

/** Ends the pass, once nothing is queued and every host has been compared. */
export async function markFinished(store: PassStore): Promise<void> {
  await store.change([], (transaction) => {
    if (!store.outdated) transaction.editCrawl().finishedAt ??= Date.now();
  });
  await deleteEarlierEntries(store);
  await deleteItemClaims(store);
}
