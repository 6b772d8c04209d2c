/** For `explain`: when a page last changed, and why `--revisit` would or wouldn't choose it. */
import { byUrgency, changesPerDay, LONGEST_WAIT_DAYS, type Urgency } from "../crawl/history/revisit.ts";
import { urlKey } from "../crawl/url_key.ts";
import { History } from "../crawl/history/history.ts";
import { listKnownPages, type RankedPage } from "../crawl/history/most_urgent.ts";
import { upgradeCrawls } from "../crawl/migrate/mod.ts";
import { readPass } from "../crawl/frontier/pass.ts";
import { listCrawlRecords } from "../crawl/frontier/records/crawl.ts";
import { readUrlRecord } from "../crawl/frontier/records/url.ts";
import type { State } from "../mod.ts";
import { formatDuration } from "../policy/format.ts";
import { DAY_MS } from "../common/time.ts";
import { formatTime } from "./terminal.ts";

/** What one crawl knows of a page. */
export interface PageVisits {
  crawl: string;
  visitedAt?: Date;
  /** When it was last found changed, or else when it was first seen. */
  changedAt?: Date;
  changesPerDay?: number;
  why: Urgency["why"];
  /** `--revisit` chooses it from this number up. */
  rank: number;
  knownPages: number;
}

async function visitsIn(state: State, crawl: string, url: string): Promise<PageVisits | undefined> {
  const key = urlKey(url);
  const store = await readPass(state, crawl);
  const urgencies: Urgency[] = [];
  let page: RankedPage | undefined;
  for await (const known of listKnownPages(store!, await History.open(state, crawl))) {
    urgencies.push(known.urgency);
    if (known.belief.key === key) page = known;
  }
  if (!page) return undefined;
  const { belief: { history }, urgency } = page;
  return {
    crawl,
    visitedAt: history && new Date(history.at),
    changedAt: history?.changedAt === undefined ? undefined : new Date(history.changedAt),
    changesPerDay: history && changesPerDay(history),
    why: urgency.why,
    rank: 1 + urgencies.filter((other) => byUrgency(other, urgency) < 0).length,
    knownPages: urgencies.length,
  };
}

/** One entry for each crawl that knows the URL as a page. */
export async function findVisits(state: State, url: string): Promise<PageVisits[]> {
  const found: PageVisits[] = [];
  await upgradeCrawls(state);
  for await (const { name } of listCrawlRecords(state)) {
    if (!await readUrlRecord(state, name, new URL(url).host, urlKey(url))) continue;
    const visits = await visitsIn(state, name, url);
    if (visits) found.push(visits);
  }
  return found;
}

function whyText({ why, changesPerDay, visitedAt }: PageVisits): string {
  if (!visitedAt) return "it has no history yet";
  if (why === "listed") return "a sitemap says that it has changed";
  if (why === "overdue") return `it has waited over ${LONGEST_WAIT_DAYS} days`;
  const waited = formatDuration(Date.now() - visitedAt.getTime());
  return `it changes about every ${formatDuration(DAY_MS / changesPerDay!)}, and was visited ${waited} ago`;
}

/** The lines of `explain` for one crawl. */
export function visitFacts(visits: PageVisits): { label: string; text: string }[] {
  const { crawl, changedAt, rank, knownPages } = visits;
  return [
    { label: "Last changed", text: `${changedAt ? formatTime(changedAt) : "not known"}, in the crawl ${crawl}` },
    { label: "Revisit", text: `due with --revisit ${rank} or more, of ${knownPages} known pages: ${whyText(visits)}` },
  ];
}
