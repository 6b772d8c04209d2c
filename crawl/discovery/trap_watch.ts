/** The rules on traps that go by what a site has shown: its cookies, and pages that repeat each other. */
import type { CrawledPage } from "../extract/crawled_page.ts";
import type { PassStore } from "../frontier/pass_store.ts";
import type { Candidate, Queue } from "../frontier/queue.ts";
import type { QueueEntry } from "../frontier/records/queue_entry.ts";
import type { History } from "../history/history.ts";
import type { TrapCounters } from "../link_notes.ts";
import type { CrawlRequest } from "../request.ts";
import { compareWithEarlierDates } from "./calendar.ts";
import { Copies, priorityOfPossibleCopy, suspicionOf } from "./copies.ts";
import { folderStateOf } from "./folders.ts";
import { PageContent } from "./page_content.ts";
import { type KeyedRequest, PageKeys } from "./page_keys.ts";
import { nameOf, parametersOf, withoutQuery, withParameters } from "./query.ts";
import type { Scope } from "./scope.ts";
import { type LinksSeen, SeriesPage, stepBetween } from "./series.ts";
import { Sessions } from "./sessions.ts";
import type { Skip } from "../skip.ts";
import { addsRepeat, datesIn, trapCause, wrapsTooDeep } from "./traps.ts";

/** Options of {@linkcode TrapWatch}. */
export interface TrapWatchOptions {
  /** The user's priority for a URL, if there is one. */
  priority(url: URL): number | undefined;
  history: History;
  /** For a run that doesn't ask the site: the real crawl. */
  realCrawl?: PassStore;
  /** The Cookie header that a request would have, if the crawl keeps cookies. */
  cookieHeader?(url: URL): string | undefined;
  onSkip(skip: Skip): void;
}

export const PAGINATION_PRIORITY = 1;
const MOST_SERIES_REMEMBERED = 10_000;
const MOST_REPORTS_REMEMBERED = 200_000;

/** A request with a method, a callback or data is one that a spider wants, so it is never suspected of being a copy. */
function isPlainLink({ method, callback, data }: Candidate): boolean {
  return method === undefined && callback === undefined && data === undefined;
}

export class TrapWatch {
  readonly keys: PageKeys;
  readonly copies: Copies;
  readonly #sessions: Sessions;
  /** By series. See `SeriesPage`. */
  readonly #linksSeen = new Map<string, LinksSeen>();
  readonly #reported = new Set<string>();

  constructor(readonly queue: Queue, readonly scope: Scope, readonly options: TrapWatchOptions) {
    this.#sessions = new Sessions(queue.store, { ...options, leastLength: scope.traps.sessionIdLength });
    this.keys = new PageKeys(queue, scope, this.#sessions, options.history, options.realCrawl);
    this.copies = new Copies(queue, this.keys, options.history, scope.traps);
  }

  /** `hrefs` are the links that are followed. Without them, it is all of the page's. */
  contentOf(page: CrawledPage, hrefs = page.scan.links.map(({ href }) => href)): PageContent {
    return new PageContent(page, hrefs, (href) => this.keys.standardUrl(href));
  }

  /** Call it for each page before its links are followed. `earlierCookies` were set by the redirects that led to it. */
  async learnFrom(page: CrawledPage, entry: QueueEntry, earlierCookies: string[] = []): Promise<void> {
    if (!page.ok) return;
    const setCookies = [...page.headers.getSetCookie(), ...earlierCookies];
    await this.#sessions.learn({ url: entry.url, setCookies, links: () => this.contentOf(page).queryLinks });
    if (entry.run?.suspicion) await this.copies.compare(entry, this.contentOf(page));
  }

  /** The counters from which the page's links go on: those of the link to it, after what the page has shown. */
  countersAt(page: CrawledPage, { run = {} }: QueueEntry, hrefs?: string[]): TrapCounters {
    const content = this.contentOf(page, hrefs);
    const counters = { ...run, folder: folderStateOf(content, run.folder) };
    if (!datesIn(page.url) || !content.links.some(datesIn)) return counters;
    const { isNew, shown } = compareWithEarlierDates(content, run.shownOnDates);
    return { ...counters, shownOnDates: shown, calendarSteps: isNew ? 0 : run.calendarSteps };
  }

  /** The request that a redirect of `entry` leads to, with its key. */
  async keyRedirect(entry: QueueEntry, target: CrawlRequest, setCookies: string[]): Promise<KeyedRequest> {
    await this.#sessions.learn({ url: entry.url, setCookies, links: () => [target.url] });
    const keyed: KeyedRequest = { ...target };
    await this.keys.assign([keyed]);
    return keyed;
  }

  /** Gives a page's links their keys, cuts those that lead into a trap, and marks those that may. */
  async judgeLinks(page: CrawledPage, entry: QueueEntry, candidates: Candidate[], hrefs?: string[]): Promise<void> {
    await this.keys.assign(candidates);
    const withQuery = candidates.filter(({ url, why }) => !why && url.includes("?"));
    if (withQuery.length === 0) return;
    const from = this.keys.standardUrl(page.url);
    const { traps } = this.scope;
    let series: SeriesPage | undefined;
    let mayBeOriginal = false;
    for (const candidate of withQuery) {
      const to = this.keys.standardUrl(candidate.url);
      const suspicion = isPlainLink(candidate) ? suspicionOf(page.url, candidate.url) : undefined;
      const step = stepBetween(from, to);
      mayBeOriginal ||= suspicion?.kind === "variant" && withoutQuery(from) === withoutQuery(to);
      if (entry.run?.suspicion?.kind === "return" && wrapsTooDeep(page.url, candidate.url, traps.nestedUrls)) {
        candidate.why = trapCause("nestedUrls", traps);
      } else if (addsRepeat(from, to, traps.repeatedParams)) {
        candidate.why = trapCause("repeatedParams", traps);
      } else if (suspicion) {
        candidate.run = { ...candidate.run, suspicion };
        if (!this.#hasOwnPriority(candidate)) candidate.priority = priorityOfPossibleCopy(to);
      } else if (step && step.to > step.from && datesIn(from) === datesIn(to)) {
        series ??= new SeriesPage(this.contentOf(page, hrefs), entry.run?.series, this.#linksSeenIn(to, step.name));
        candidate.run = { ...candidate.run, series: series.stateAfter(step) };
        const pastEnd = series.pastEnd(step, traps.samePages);
        // Near the limit, a page that the last good pass had is kept, so that it doesn't come and go.
        const isCut = pastEnd === "yes" || pastEnd === "barely" && !await this.copies.wasPage(candidate);
        if (isCut) candidate.why = trapCause("samePages", traps);
      }
    }
    if (mayBeOriginal && !entry.run?.suspicion) this.copies.remember(entry, this.contentOf(page));
  }

  /** Whether the user or a spider has said when the URL is to be fetched. */
  #hasOwnPriority({ url, priority }: Candidate): boolean {
    return priority > PAGINATION_PRIORITY || this.options.priority(new URL(url)) !== undefined;
  }

  /** For the series in which `url` is numbered by the parameter `name`. */
  #linksSeenIn(url: string, name: string): LinksSeen {
    const id = withParameters(url, parametersOf(url).map((parameter) => nameOf(parameter) === name ? name : parameter));
    if (this.#linksSeen.size > MOST_SERIES_REMEMBERED) this.#linksSeen.clear();
    if (!this.#linksSeen.has(id)) this.#linksSeen.set(id, new Map());
    return this.#linksSeen.get(id)!;
  }

  /** Reports the links that were not queued because another spelling of them had been. */
  async reportOtherSpellings(candidates: Candidate[], added: Candidate[], from: string): Promise<void> {
    const respelt = candidates.filter(({ key, why }) => key && !why);
    if (respelt.length === 0) return;
    for (const { host, url, key } of new Set(respelt).difference(new Set(added))) {
      const limit = this.keys.limitBehind(url);
      if (!limit) continue;
      // A page has a new URL for each session id, so it is reported once for all of them.
      const id = limit === "sessionIdLength" ? key! : url;
      if (this.#reported.has(id)) continue;
      const record = await this.queue.lookUp(host, key!);
      // Another page may have reported it while we waited for the record.
      if (record?.url === url || this.#reported.has(id)) continue;
      if (this.#reported.size > MOST_REPORTS_REMEMBERED) this.#reported.clear();
      this.#reported.add(id);
      this.options.onSkip({ url, ...trapCause(limit, this.scope.traps), from });
    }
  }
}
