/** Which URL would be fetched when, without fetching any. */
import { type Explanation, State } from "../mod.ts";
import { Scope } from "./discovery/scope.ts";
import type { SkipReason } from "./skip.ts";
import { type StartList, startRequestOf, type StartUrls } from "./discovery/start_list.ts";
import { History } from "./history/history.ts";
import { listKnownPages, MostUrgent } from "./history/most_urgent.ts";
import { upgradeCrawl } from "./migrate/mod.ts";
import type { PassStore } from "./frontier/pass_store.ts";
import { ScreenedFetcher } from "./extract/screened_fetcher.ts";
import { planPass, readPass } from "./frontier/pass.ts";
import { compareEntries, listEntries, type QueueEntry, requestsIn } from "./frontier/records/queue_entry.ts";
import { Timetable } from "./frontier/timetable.ts";
import { type CrawlOptions, nameOf, resolveJob } from "./options.ts";
import { requestKey } from "./request.ts";
import { hostOf } from "./url_key.ts";

/** One line of a {@linkcode schedule}. */
export interface ScheduledUrl {
  /** The URL. */
  url: string;
  /** The earliest time for its request. Absent if it would be skipped. */
  at?: Date;
  /** Why it would be skipped. */
  reason?: SkipReason;
  /** The rule that says so. */
  rule?: string;
}

/** Gives each request the earliest time that the fetcher would, going by what that says of its host. */
class Planner {
  readonly #startAt = Date.now();
  readonly #timetable = new Timetable();
  /** The origins for which a request for robots.txt has been planned. */
  readonly #robotsPlanned = new Set<string>();

  constructor(readonly options: CrawlOptions) {}

  /** Plans the URL's request after the others of its group, and resolves to its time. */
  async add(url: URL, { reason, readyAt, gapMs }: Explanation): Promise<Date> {
    const { group = url.host, dailyBudget } = await this.options.hostSettings?.(url) ?? {};
    // All groups that are ready begin at one time, however long the planning takes.
    const firstAt = readyAt.getTime() > Date.now() ? readyAt.getTime() : this.#startAt;
    let at = this.#timetable.nextAt(group, dailyBudget) ?? firstAt;
    // The origin's robots.txt is not stored, so the crawl would ask for that first.
    if (reason === "not-cached" && !this.#robotsPlanned.has(url.origin)) {
      this.#robotsPlanned.add(url.origin);
      at += gapMs;
    }
    this.#timetable.book(group, at, gapMs);
    return new Date(at);
  }
}

/** The start URLs, in the queue's order. Of a request that is given twice, the first counts. */
function orderedStartUrls(list: StartList, options: CrawlOptions): string[] {
  const byKey = new Map<string, QueueEntry>();
  for (const start of list.urls) {
    const request = startRequestOf(start, list.render);
    const key = requestKey(request);
    if (byKey.has(key)) continue;
    const priority = request.priority ?? options.priority?.(new URL(request.url)) ?? 0;
    byKey.set(key, { url: request.url, priority, depth: 0, seq: byKey.size });
  }
  return [...byKey.values()].sort(compareEntries).map(({ url }) => url);
}

async function urlsToRevisit(store: PassStore, count: number): Promise<string[]> {
  const chosen = new MostUrgent(count);
  const history = await History.open(store.state, store.name);
  for await (const page of listKnownPages(store, history)) chosen.add(page);
  return chosen.take().map(({ url }) => url);
}

/** The queues that the crawl would go on with, and the start URLs that it would begin with. Each host's are in order. */
async function urlsToFetch(state: State, list: StartList, options: CrawlOptions): Promise<string[]> {
  const name = nameOf(list, options);
  await upgradeCrawl(state, name);
  const store = await readPass(state, name);
  const plan = planPass(store, { ...options, mayBegin: list.count > 0 });
  if (store && plan === "begin" && options.revisit !== undefined) return await urlsToRevisit(store, options.revisit);
  if (!store || plan === "begin") return orderedStartUrls(list, options);
  const urls: string[] = [];
  for (const host of store.hosts.values()) {
    if (host.record.queued === 0) continue;
    for await (const entry of listEntries(store.passOf(host), host.host)) {
      for (const { url } of requestsIn(entry)) urls.push(url);
    }
  }
  if (plan === "resume") return urls;
  const beginsAgain = (url: string) => !store.hosts.get(hostOf(url))?.record.queued;
  return urls.concat(orderedStartUrls(list, options).filter(beginsAgain));
}

/**
 * The download schedule of the crawl that {@linkcode crawl} would run with the same arguments, in order of time.
 * It sends nothing and changes nothing, so it knows only the URLs that are queued or given, and only the
 * robots.txt files and holds that are stored. The sites' own time to answer comes on top.
 */
export async function schedule(urls: StartUrls, givenOptions: CrawlOptions): Promise<ScheduledUrl[]> {
  const { list, options } = resolveJob(urls, givenOptions);
  const { maxPages, maxPagesPerHost } = new Scope(options, list, () => true);
  await using opened = await State.use(options.state);
  const { state } = opened;
  await using fetcher = await ScreenedFetcher.open({ ...options, state, cookies: undefined, onEvent: undefined });

  const planner = new Planner(options);
  const pagesByHost = new Map<string, number>();
  const planned: { url: string; at: Date }[] = [];
  const skipped: ScheduledUrl[] = [];
  for (const url of await urlsToFetch(state, list, options)) {
    const explanation = await fetcher.explain(url, { cache: "only-if-cached" });
    const { reason, rule, message } = explanation;
    if (reason === "policy" || reason === "robots-disallowed" || reason === "opt-out") {
      skipped.push({ url, reason, rule: rule ?? message });
      continue;
    }
    const target = new URL(url);
    const pages = pagesByHost.get(target.host) ?? 0;
    if (pages >= maxPagesPerHost) {
      skipped.push({ url, reason: "max-pages", rule: `max pages per host ${maxPagesPerHost}` });
      continue;
    }
    pagesByHost.set(target.host, pages + 1);
    const at = await planner.add(target, explanation);
    planned.push({ url, at });
  }

  // The limit on all pages cuts off the latest requests, whichever hosts they are for.
  planned.sort((first, second) => first.at.getTime() - second.at.getTime());
  for (const { url } of planned.slice(maxPages)) {
    skipped.push({ url, reason: "max-pages", rule: `max pages ${maxPages}` });
  }
  return [...planned.slice(0, maxPages), ...skipped];
}
