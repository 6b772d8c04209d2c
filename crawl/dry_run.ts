/** Which URL would be fetched when, without fetching any. */
import { type Explanation, PoliteFetcher, State } from "../mod.ts";
import { type CrawlOptions, nameOf } from "./crawl.ts";
import { Scope } from "./discovery/scope.ts";
import type { SkipReason } from "./discovery/skip.ts";
import { StartList, type StartUrls } from "./discovery/start_list.ts";
import { givenUrl, urlKey } from "./discovery/url_key.ts";
import { isFinished, readPass } from "./frontier/pass.ts";
import { readQueuedUrls } from "./frontier/records/queue_entry.ts";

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

/** What has been planned for a group: one host, or all the hosts that share a gap and a daily budget. */
interface GroupPlan {
  /** The earliest time for the next request. */
  nextAt: number;
  /** The day of the last request, in days since 1970 UTC. */
  day: number;
  requestsThatDay: number;
}

const DAY_MS = 86_400_000;

/** Gives each request the earliest time that its group's gap and daily budget allow. */
class Timetable {
  readonly #startAt = Date.now();
  readonly #groups = new Map<string, GroupPlan>();
  /** The origins for which a request for robots.txt has been planned. */
  readonly #robotsPlanned = new Set<string>();

  constructor(readonly options: CrawlOptions) {}

  /** Plans the URL's request after the others of its group, and resolves to its time. */
  async add(url: URL, { reason, readyAt, gapMs }: Explanation): Promise<Date> {
    const { group = url.host, dailyBudget = Infinity } = await this.options.hostSettings?.(url) ?? {};
    const plan = this.#groups.get(group) ?? this.#emptyPlan(readyAt);
    let at = plan.nextAt;
    // The origin's robots.txt is not stored, so the crawl would ask for that first.
    if (reason === "not-cached" && !this.#robotsPlanned.has(url.origin)) {
      this.#robotsPlanned.add(url.origin);
      at += gapMs;
    }
    if (plan.requestsThatDay >= dailyBudget) at = Math.max(at, (plan.day + 1) * DAY_MS);
    const day = Math.floor(at / DAY_MS);
    const requestsThatDay = day === plan.day ? plan.requestsThatDay + 1 : 1;
    this.#groups.set(group, { nextAt: at + gapMs, day, requestsThatDay });
    return new Date(at);
  }

  #emptyPlan(readyAt: Date): GroupPlan {
    // All groups that are ready begin at one time, however long the planning takes.
    const mustWait = readyAt.getTime() > Date.now();
    return { nextAt: mustWait ? readyAt.getTime() : this.#startAt, day: 0, requestsThatDay: 0 };
  }
}

/** The start URLs, highest priority first. A URL that is given twice has its first spelling and its last place. */
function orderedStartUrls(list: StartList, options: CrawlOptions): string[] {
  const lastToFirst = new Map<string, URL>();
  for (const given of [...list.urls].reverse()) {
    const url = givenUrl(given);
    lastToFirst.set(urlKey(url.href), url);
  }
  const urls = [...lastToFirst.values()].reverse();
  const priorityOf = (url: URL) => options.priority?.(url) ?? 0;
  urls.sort((first, second) => priorityOf(second) - priorityOf(first));
  return urls.map(({ href }) => href);
}

/** The queue of the pass that the crawl would resume, or else the start URLs. Each host's URLs are in their order. */
async function urlsToFetch(state: State, list: StartList, options: CrawlOptions): Promise<string[]> {
  const store = await readPass(state, nameOf(list, options));
  const wouldResume = store !== undefined && !options.restart && !isFinished(store);
  return wouldResume ? await readQueuedUrls(store) : orderedStartUrls(list, options);
}

/**
 * The download schedule of the crawl that {@linkcode crawl} would run with the same arguments, in order of time.
 * It sends nothing and changes nothing, so it knows only the URLs that are queued or given, and only the
 * robots.txt files and holds that are stored. The sites' own time to answer comes on top.
 */
export async function schedule(urls: StartUrls, options: CrawlOptions): Promise<ScheduledUrl[]> {
  const { maxPages, maxPagesPerHost } = new Scope(options, () => true);
  const state = options.state instanceof State ? options.state : await State.open(options.state);
  await using _stateToClose = state === options.state ? undefined : state;
  await using fetcher = await PoliteFetcher.open({ ...options, state, onEvent: undefined });

  const timetable = new Timetable(options);
  const pagesByHost = new Map<string, number>();
  const planned: { url: string; at: Date }[] = [];
  const skipped: ScheduledUrl[] = [];
  for (const url of await urlsToFetch(state, new StartList(urls), options)) {
    const explanation = await fetcher.explain(url, { cache: "only-if-cached" });
    const { reason, rule, message } = explanation;
    if (reason === "policy" || reason === "robots-disallowed") {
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
    const at = await timetable.add(target, explanation);
    planned.push({ url, at });
  }

  // The limit on all pages cuts off the latest requests, whichever hosts they are for.
  planned.sort((first, second) => first.at.getTime() - second.at.getTime());
  for (const { url } of planned.slice(maxPages)) {
    skipped.push({ url, reason: "max-pages", rule: `max pages ${maxPages}` });
  }
  return [...planned.slice(0, maxPages), ...skipped];
}
