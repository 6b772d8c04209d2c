/** The start of a run: choosing its pass, and queuing its start URLs. */
import { type CookieStore, State } from "../../mod.ts";
import type { Discovery } from "../discovery/discovery.ts";
import type { StartList } from "../discovery/start_list.ts";
import { checkCallback, type Spider } from "../extract/spider.ts";
import { beginPassAt, isFinished, markReplayed, openPass, readPass } from "../frontier/pass.ts";
import type { PassStore } from "../frontier/pass_store.ts";
import { PendingChanges } from "../frontier/pending_changes.ts";
import { type CrawlRecord, replayNameOf } from "../frontier/records/crawl.ts";
import { listEntries, requestsIn } from "../frontier/records/queue_entry.ts";
import type { Candidate } from "../frontier/queue.ts";
import { listUrlRecords } from "../frontier/records/url.ts";
import type { Visit } from "../history/visit.ts";
import { countLiveWorkers } from "../frontier/records/worker.ts";
import type { History } from "../history/history.ts";
import { candidateOf, isKnownPage } from "../history/most_urgent.ts";
import { upgradeCrawl } from "../migrate/mod.ts";
import { isTable } from "../output/formats.ts";
import { Seeding } from "../discovery/seeding.ts";
import { isReplay, type Job, outputsOf, scopeOf } from "../options.ts";
import { passOverKnownPages, queueKnownSitemaps } from "./revisit_pass.ts";

/** The pass that a run works on. */
export interface OpenPass {
  store: PassStore;
  resumed: boolean;
  /** For a run that doesn't ask the site: the crawl's real pass, if it has one. `store` is then a copy in memory. */
  realCrawl?: PassStore;
}

/** A crawl's record must stay small. */
const LONGEST_STORED_SCOPE = 10_000;
/** A longer list takes seconds to queue, so the crawl doesn't wait for its end. */
const LONGEST_AWAITED_LIST = 10_000;

function storedScope({ options }: Job): string {
  return scopeOf(options).slice(0, LONGEST_STORED_SCOPE);
}

/** Where the hosts don't fit, a replay refuses their requests, and says so. */
function storedRendering(
  { options: { render, waitFor, scroll, renderHosts, allowHosts } }: Job,
): CrawlRecord["rendering"] {
  const whole = { render, waitFor, scroll, renderHosts, allowHosts };
  return JSON.stringify(whole).length <= LONGEST_STORED_SCOPE ? whole : { render };
}

/** `onClose` is given what must be closed when the run ends. */
export async function openPassFor(
  job: Job,
  state: State,
  name: string,
  onClose: (close: () => unknown) => void,
): Promise<OpenPass> {
  const { list, options } = job;
  await upgradeCrawl(state, name);
  if (!isReplay(options)) {
    const restart = options.restart || await hasTableMissedPages(job, state, name);
    const pass = await openPass(state, name, { restart, resumeOnly: options.resumeOnly, mayBegin: list.count > 0 });
    checkScope(job, pass.store);
    return pass;
  }
  const realCrawl = await readPass(state, name);
  if (list.count === 0 && !options.storedPages && !realCrawl?.hosts.values().some(({ record }) => record.queued > 0)) {
    throw new Error(`There is no unfinished crawl named ${name}: give its start URLs`);
  }
  if (realCrawl && !options.storedPages) checkScope(job, realCrawl);
  if (realCrawl) await markReplayed(realCrawl);
  const scratch = await State.open(":memory:");
  onClose(() => scratch.close());
  // It comes after the real crawl's pass, as the next pass would.
  const store = await beginPassAt(scratch, replayNameOf(name), (realCrawl?.pass ?? 0) + 1);
  return { store, resumed: false, realCrawl };
}

/** A run with a table doesn't go on with the pass of another job, such as a trial that was stopped. It begins a new one. */
async function hasTableMissedPages({ list, options }: Job, state: State, name: string): Promise<boolean> {
  const table = outputsOf(options).find(isTable);
  if (table === undefined || list.count === 0 || options.resumeOnly) return false;
  const latest = await readPass(state, name);
  if (!latest?.crawl.value.hadRunWithoutTable || isFinished(latest)) return false;
  // Workers that share a pass may each have an output of their own.
  if (await countLiveWorkers(state, name) > 0 || !latest.hosts.values().some(({ record }) => record.done > 0)) {
    return false;
  }
  const { onNotice = console.error } = options;
  onNotice(`${table} has missed pages of the unfinished pass, so a new pass begins`);
  return true;
}

/** A run that is given only a name must not go on with other bounds than the crawl began with. */
function checkScope(job: Job, store: PassStore): void {
  const begunWith = store.crawl.value.scope;
  if (job.list.count > 0 || begunWith === undefined || begunWith === storedScope(job)) return;
  throw new Error(
    `The crawl ${store.name} has the scope ${begunWith}. Give that again, or its start URLs with a new one`,
  );
}

/** What {@linkcode seedPass} needs of a run. */
export interface SeedParts {
  discovery: Discovery;
  history: History;
  /** Whether this run needs the crawl's rows to be stored. */
  keepsRows: boolean;
  spider?: Spider;
  spiderVersion?: string;
  cookies?: CookieStore;
  signal: AbortSignal;
  onNotice(message: string): void;
  /** Told if a long list could not be queued. */
  onError(error: unknown): void;
  /** Is given what the run must wait for when it ends. */
  onClose(close: () => unknown): void;
}

/** Notes how this run goes about the pass. Whether a pass revisits is settled when it begins. */
async function recordSettings(job: Job, { store }: OpenPass, parts: SeedParts): Promise<void> {
  const { cookies, spiderVersion, onNotice } = parts;
  const { compare, products, userAgent, revisit } = job.options;
  const scope = storedScope(job);
  const rendering = storedRendering(job);
  await store.change([], (transaction) => {
    const crawl = transaction.editCrawl();
    const isBeginning = crawl.scope === undefined;
    if (isBeginning && revisit !== undefined) crawl.revisit = { count: revisit };
    crawl.spider ??= spiderVersion;
    crawl.keepsRows ||= parts.keepsRows;
    crawl.hadRunWithoutTable ||= !outputsOf(job.options).some(isTable);
    Object.assign(crawl, { scope, compare, products, userAgent, cookieIdentity: cookies?.identity, rendering });
  }, scope.length + JSON.stringify(rendering).length);
  const hasReadPages = store.hosts.values().some(({ record }) => record.done > 0);
  if (store.crawl.value.spider !== spiderVersion && hasReadPages) {
    const effect = "so its output will have items of both. To read all pages with this one, add --restart";
    onNotice(`Warning: this pass began with another version of the spider, ${effect}.`);
  }
  const inForce = store.crawl.value.revisit?.count;
  if (inForce === revisit) return;
  onNotice(`This run goes on with an unfinished pass, which visits ${inForce ?? "all"} of the known pages.`);
}

/** Queues the start URLs, unless this pass has them already. For a long list, it resolves once that has begun. */
export async function seedPass(job: Job, pass: OpenPass, parts: SeedParts): Promise<void> {
  const { list, options } = job;
  const { store, realCrawl } = pass;
  const { discovery, history, spider, signal } = parts;
  await recordSettings(job, pass, parts);
  if (options.storedPages) return await queueStoredPages(parts);
  if (store.crawl.value.revisit) await passOverKnownPages(discovery.queue, history);
  if (list.count === 0 && realCrawl) await copyQueue(realCrawl, discovery);
  const { seeded, isSeeding } = store.crawl.value;
  if (list.count === 0 || seeded === list.hash && !isSeeding) return;
  if (store.crawl.value.revisit && options.sitemaps) await queueKnownSitemaps(discovery.queue, history);
  const seeding = new Seeding(discovery.queue, list, {
    // Parsing a million URLs again takes seconds, so that is done only if the user has a use for them.
    priority: (url) => options.priority ? discovery.priority(new URL(url)) : 0,
    bodies: history.bodies,
    onSkip: discovery.options.onSkip,
    check: ({ callback }) => checkCallback(spider, callback),
    signal,
  });
  await store.change([], (transaction) => {
    transaction.editCrawl().isSeeding = true;
  });
  const done = seeding.run().then(() => markSeeded(store, list));
  // The URL that the user wants first may be the last of the list.
  if (list.count <= LONGEST_AWAITED_LIST || options.priority) return await done;
  discovery.seeding = seeding;
  const ended = done.catch(parts.onError).then(() => {
    discovery.seeding = undefined;
  });
  parts.onClose(() => ended);
}

function markSeeded(store: PassStore, { hash, label }: StartList): Promise<void> {
  return store.change([], (transaction) => {
    Object.assign(transaction.editCrawl(), { seeded: hash, label, isSeeding: undefined });
  });
}

async function copyQueue(from: PassStore, { queue }: Discovery): Promise<void> {
  for (const host of from.hosts.values()) {
    const entries = await Array.fromAsync(listEntries(from.passOf(host), host.host));
    await queue.add(entries.flatMap(requestsIn).map((entry) => ({ ...entry, host: host.host, retryAt: undefined })));
    if (host.record.start) await queue.updateHost(queue.store.host(host.host), { start: true });
  }
}

/** Each page goes to the callback that read it before, if the spider has one of that name, and else to `parse`. */
async function queueStoredPages({ discovery: { queue }, history, spider, signal }: SeedParts): Promise<void> {
  const changes = new PendingChanges();
  for await (const candidate of listStoredPages(history)) {
    signal.throwIfAborted();
    if (candidate.callback && typeof spider?.[candidate.callback] !== "function") candidate.callback = undefined;
    await changes.add(queue.add([candidate]));
  }
  await changes.finish();
}

/** The known pages, and those that an unfinished pass has read and has not compared yet. */
async function* listStoredPages(history: History): AsyncGenerator<Candidate> {
  for (const host of history.ledgers.keys()) {
    for (const page of (await history.pagesOf(host)).values().filter(isKnownPage)) yield candidateOf(host, page);
  }
  const { state, name } = history.base!;
  for await (const { host, key, url, record } of listUrlRecords(state, name)) {
    const visit = record.visit as Visit | undefined;
    if (visit?.outcome.kind === "page") yield candidateOf(host, { key, url, route: visit.route });
  }
}
