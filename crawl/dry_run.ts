/** Which URL would be fetched when, without fetching any. */
import { PoliteFetcher, State } from "../mod.ts";
import { type CrawlOptions, nameOf } from "./crawl.ts";
import { isFinished, readPass } from "./frontier/pass.ts";
import { readQueuedUrls } from "./frontier/records/queue_entry.ts";
import { Scope } from "./discovery/scope.ts";
import type { SkipReason } from "./discovery/skip.ts";
import { StartList, type StartUrls } from "./discovery/start_list.ts";
import { givenUrl, urlKey } from "./discovery/url_key.ts";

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

const DAY_MS = 86_400_000;

/** What is queued, or else the start URLs, in each host's order. */
async function waiting(state: State, list: StartList, options: CrawlOptions): Promise<string[]> {
  const store = await readPass(state, nameOf(list, options));
  if (store && !options.restart && !isFinished(store)) {
    return await readQueuedUrls(store);
  }
  const first = new Map([...list.urls].reverse().map(givenUrl).map((url) => [urlKey(url.href), url]));
  const priority = (url: URL) => options.priority?.(url) ?? 0;
  return [...first.values()].reverse().sort((a, b) => priority(b) - priority(a)).map(({ href }) => href);
}

/**
 * The download schedule of the crawl that {@linkcode crawl} would run with the same arguments, in order of time.
 * It sends nothing and changes nothing, so it knows only the URLs that are queued or given, and only the
 * robots.txt files and holds that are stored. The sites' own time to answer comes on top.
 */
export async function schedule(
  urls: StartUrls,
  options: CrawlOptions,
): Promise<ScheduledUrl[]> {
  const { maxPages, maxPagesPerHost } = new Scope(options, () => true);
  const state = options.state instanceof State ? options.state : await State.open(options.state);
  await using _opened = state === options.state ? undefined : state;
  await using fetcher = await PoliteFetcher.open({ ...options, state, onEvent: undefined });
  const paces = new Map<string, { nextAt: number; day: number; used: number }>();
  const [planned, skipped, origins, counts] = [[] as ScheduledUrl[], [] as ScheduledUrl[], new Set(), new Map()];
  const start = Date.now();
  for (const url of await waiting(state, new StartList(urls), options)) {
    const target = new URL(url);
    const { reason, rule, message, readyAt, gapMs } = await fetcher.explain(url, { cache: "only-if-cached" });
    if (reason === "policy" || reason === "robots-disallowed") {
      skipped.push({ url, reason, rule: rule ?? message });
    } else if (counts.set(target.host, (counts.get(target.host) ?? 0) + 1).get(target.host) > maxPagesPerHost) {
      skipped.push({ url, reason: "max-pages", rule: `max pages per host ${maxPagesPerHost}` });
    } else {
      const { group = target.host, dailyBudget = Infinity } = await options.hostSettings?.(target) ?? {};
      const pace = paces.get(group) ?? { nextAt: +readyAt > Date.now() ? +readyAt : start, day: 0, used: 0 };
      // robots.txt takes the first turn.
      let at = pace.nextAt + (reason === "not-cached" && origins.size < origins.add(target.origin).size ? gapMs : 0);
      if (pace.used >= dailyBudget) at = Math.max(at, (pace.day + 1) * DAY_MS);
      const day = Math.floor(at / DAY_MS);
      paces.set(group, { nextAt: at + gapMs, day, used: day === pace.day ? pace.used + 1 : 1 });
      planned.push({ url, at: new Date(at) });
    }
  }
  const over = planned.sort((a, b) => +a.at! - +b.at!).splice(Math.min(maxPages, planned.length));
  return planned.concat(skipped, over.map(({ url }) => ({ url, reason: "max-pages", rule: `max pages ${maxPages}` })));
}
