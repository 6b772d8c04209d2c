/** From the links of a page or a sitemap to the queue, or to a record of why not. */
import type { Explanation, FetcherOptions } from "../../mod.ts";
import { LONGEST_BASE } from "../../html/resolve.ts";
import { hasRel } from "../../html/scan.ts";
import type { CrawledPage } from "../extract/crawled_page.ts";
import type { FollowRequest } from "../extract/follow.ts";
import { Bundler } from "../frontier/bundles.ts";
import type { Candidate, Queue } from "../frontier/queue.ts";
import type { QueueEntry } from "../frontier/records/queue_entry.ts";
import type { Seeding } from "./seeding.ts";
import type { TrapCounters } from "../link_notes.ts";
import { requestOf } from "../request.ts";
import { TimeSlice } from "../time_slice.ts";
import { isRelativePath } from "./folders.ts";
import { HandledLinks, type HandledLinksOfPage } from "./handled_links.ts";
import { IndexPages } from "./index_pages.ts";
import { isLogoutUrl, labelledLogoutUrls } from "./logout.ts";
import type { Scope } from "./scope.ts";
import type { Sitemap } from "./sitemap.ts";
import type { SkipCause } from "../skip.ts";
import { PAGINATION_PRIORITY, TrapWatch, type TrapWatchOptions } from "./trap_watch.ts";
import { nextTrapCounters, TRAP_LIMITS } from "./traps.ts";
import { mayConnectTo, Twins } from "./twins.ts";
import { hostOf, LONGEST_URL, webUrl } from "../url_key.ts";

/** Options of {@linkcode Discovery}. */
export interface DiscoveryOptions extends Pick<FetcherOptions, "onEvent">, TrapWatchOptions {
  /** Follows links that are marked `nofollow`. */
  ignoreNofollow?: boolean;
  /** Queues a spider's requests even if robots.txt forbids them, so that its `onFailure` hears of the refusal. */
  reportsRefusals?: boolean;
  /** Present if the crawl is logged in. It then follows no link that logs out, and none to the login page. */
  isLoginUrl?(url: URL): boolean;
  /** Told of requests with data that repeat an earlier request, whose data is the one that counts. */
  onRepeatedData(count: number): void;
  /** Told if links could not be stored. */
  onError(error: unknown): void;
}

/** A page or a sitemap that leads to others. */
export interface Parent {
  url: string;
  /** The key of its record. */
  key: string;
}

/** The page that links were found on. */
interface LinkSource {
  url: string;
  entry: QueueEntry;
  /** The name of the rule by which none of its links may be followed, if there is one. */
  nofollow?: string;
  counters: TrapCounters;
  /** The URLs that it labels "Log out", if the crawl is logged in. */
  logoutUrls?: Set<string>;
}

interface FoundLink {
  url: URL;
  /** As it is written. */
  href: string;
  priority: number;
  /** The name of a rule that forbids following it. */
  nofollow?: string;
}

/** A page's links that no earlier page has had. */
interface NewLinks {
  candidates: Candidate[];
  /** The same, by their `href`. */
  byHref: Map<string, Candidate>;
  /** The limit that has left some of the page's links out, if one has. */
  cutBy?: string;
}

const SITEMAP_PRIORITY = 1000;
const PAGINATION = /[?&/](page|paged|offset)[=/]\d/i;
const ABSOLUTE_URL = /^https?:\/\//;
const DEEPEST_SITEMAP_INDEX = 5;
const MOST_OFF_SITE_REMEMBERED = 200_000;
const MOST_ROBOTS_REMEMBERED = 2000;
/** It is stored with each queue entry, which must stay small. */
const LONGEST_LINKED_FROM = 2000;
/** A long base makes each short link long. So the limit on a page's links bounds their length in all too. */
const CHARACTERS_PER_LINK = 200;
const REL_NOFOLLOW = "rel=nofollow";

/** The URLs that the page links to only with `rel="nofollow"`. */
function nofollowUrls(page: CrawledPage): Set<string> {
  // `page.links` parses every link, and most pages have no such link at all.
  if (!page.scan.links.some(({ rel }) => hasRel(rel, "nofollow"))) return new Set();
  return new Set(page.links.filter((link) => link.nofollow).map((link) => link.url));
}

/** The limit that keeps some of the page's links from being read at all, if one does. */
function limitOnLinks({ scan, base }: CrawledPage): string | undefined {
  if (scan.cut) return `linksPerPage ${scan.links.length}`;
  return base.length > LONGEST_BASE ? `its <base href> is longer than ${LONGEST_BASE} characters` : undefined;
}

/** Whether the same link would fare no better on another page, so that it needn't be looked at again. */
function isSameOnEveryPage({ why }: Candidate): boolean {
  return why?.reason !== "nofollow" && why?.reason !== "trap";
}

/** The fields of a queue entry that say where it was found. */
function originOfLinks({ url, key }: Parent): Pick<QueueEntry, "linkedFrom" | "parent"> {
  const linkedFrom = url.slice(0, LONGEST_LINKED_FROM);
  return { linkedFrom, parent: key === linkedFrom ? undefined : key };
}

function countWithData(candidates: Candidate[]): number {
  return candidates.filter(({ data, why }) => data && !why).length;
}

/** Finds what is new in the links of one crawl. */
export class Discovery {
  readonly traps: TrapWatch;
  readonly indexPages: IndexPages;
  /** Present while start URLs are still being queued. */
  seeding?: Seeding;
  readonly #twins: Twins;
  /** The rules of the origins that are being crawled, to drop forbidden links before they are queued. */
  readonly #robots = new Map<string, Pick<Explanation, "robots" | "robotsVersion">>();
  readonly #handled = new HandledLinks();
  /** Off-site URLs get no stored record, so this keeps each from being reported again. */
  readonly #reportedOffSite = new Set<string>();
  readonly #bundler: Bundler;

  constructor(readonly queue: Queue, readonly scope: Scope, readonly options: DiscoveryOptions) {
    this.traps = new TrapWatch(queue, scope, options);
    this.indexPages = new IndexPages(queue, options.history);
    this.#twins = new Twins(queue, scope, this.traps.keys, options.onSkip);
    this.#bundler = new Bundler(queue, Math.min(scope.maxPages, scope.maxPagesPerHost));
  }

  rememberRobots(origin: string, { robots, robotsVersion }: Explanation): void {
    if (this.#robots.size > MOST_ROBOTS_REMEMBERED) this.#robots.clear();
    if (robots) this.#robots.set(origin, { robots, robotsVersion });
  }

  /** The user's priority for the URL, or else `fallback`. */
  priority(url: URL, fallback = 0): number {
    const priority = this.options.priority(url) ?? fallback;
    if (Number.isFinite(priority)) return priority;
    throw new TypeError(`A priority must be a number, not ${priority}`);
  }

  /** Follows all the links of a page. */
  async fromPage(page: CrawledPage, key: string, entry: QueueEntry): Promise<void> {
    const handled = this.#handled.onPage(page.base);
    const { candidates, byHref, cutBy } = await this.#newLinksOf(page, entry, handled);
    page.linksWereCut = cutBy !== undefined;
    if (cutBy) this.options.onSkip({ url: page.url, reason: "trap", rule: cutBy });
    if (candidates.length === 0) return;
    await this.traps.judgeLinks(page, entry, candidates);
    await this.#twins.merge(candidates, page.url);
    for (const [href, candidate] of byHref) {
      if (isSameOnEveryPage(candidate)) handled.add(href, candidate.depth);
    }
    await this.#waitForStartUrls(candidates);
    this.#queueInBackground(candidates, { url: page.url, key });
  }

  /** Follows what a spider yielded. What the page marks as nofollow stays so. */
  async fromSpider(page: CrawledPage, key: string, entry: QueueEntry, links: FollowRequest[]): Promise<void> {
    const { base } = page;
    const hrefs = links.map(({ url }) => url);
    const source = this.#sourceOf(page, entry, hrefs);
    const markedNofollow = nofollowUrls(page);
    const candidates: Candidate[] = [];
    const slice = new TimeSlice();
    for (const link of links) {
      if (slice.isOver) await slice.next();
      const url = webUrl(link.url, base);
      if (!url) {
        const rule = "the spider yielded it, and it is not an http or https URL";
        this.#reportOffSite(link.url, page.url, rule);
        continue;
      }
      if (!this.#isOnSite(url, page.url)) continue;
      const priority = link.priority ?? this.priority(url);
      const linkNofollow = markedNofollow.has(url.href) ? REL_NOFOLLOW : undefined;
      const candidate = this.#linkCandidate(
        { url, href: link.url, priority, nofollow: source.nofollow ?? linkNofollow },
        source,
      );
      if (this.options.reportsRefusals && candidate.why?.reason === "robots-disallowed") candidate.why = undefined;
      candidates.push({ ...await this.options.history.bodies.store(requestOf(link)), ...candidate });
    }
    await this.traps.judgeLinks(page, entry, candidates, hrefs);
    await this.#twins.merge(candidates, page.url);
    await this.#waitForStartUrls(candidates);
    this.#queueInBackground(candidates, { url: page.url, key });
  }

  /**
   * Follows what a sitemap lists, and resolves to how many of its URLs are on the crawl's hosts. `depth`
   * is for the sitemaps among them: how many indexes lie above those.
   */
  async fromSitemap({ pages, sitemaps, lastModified, cut }: Sitemap, parent: Parent, depth: number): Promise<number> {
    const from = parent.url;
    const candidates: Candidate[] = [];
    for (const { url: { host, href } } of this.#onSiteUrls(sitemaps, from)) {
      const candidate: Candidate = { host, url: href, depth, priority: SITEMAP_PRIORITY, kind: "sitemap" };
      if (depth > DEEPEST_SITEMAP_INDEX || href.length > LONGEST_URL) {
        candidate.why = { reason: "trap", rule: "sitemaps nested too deep, or too long a URL" };
      }
      candidates.push(candidate);
    }
    // A sitemap's pages are at depth 0, like start URLs.
    const listed: Candidate[] = [];
    const slice = new TimeSlice();
    for (const { url, asListed } of this.#onSiteUrls(pages, from)) {
      if (slice.isOver) await slice.next();
      const priority = this.priority(url);
      const why = this.#skipCause(url, 0, undefined);
      listed.push({ host: url.host, url: url.href, depth: 0, priority, why, lastModified: lastModified.get(asListed) });
    }
    await this.traps.keys.assign(listed);
    await this.#twins.merge(listed, from);
    await this.#waitForStartUrls(listed);
    const { single, surplus } = this.#bundler.split(listed);
    this.#queueInBackground(candidates.concat(single), parent);
    this.#bundler.add(surplus, originOfLinks(parent)).catch(this.options.onError);

    const count = candidates.length + listed.length;
    if (cut && count > 0) {
      this.options.onSkip({ url: from, reason: "bad-sitemap", rule: `${cut}; the rest is left out` });
    }
    return count;
  }

  async #newLinksOf(page: CrawledPage, entry: QueueEntry, handled: HandledLinksOfPage): Promise<NewLinks> {
    const { base, scan } = page;
    const { linksPerPage } = this.scope.traps;
    // Most pages have no new link that stays on the site, so this is worked out on first use.
    let source: LinkSource | undefined;
    const depth = entry.depth + 1;
    const links: NewLinks = { candidates: [], byHref: new Map(), cutBy: limitOnLinks(page) };
    const slice = new TimeSlice();
    let charactersLeft = CHARACTERS_PER_LINK * Math.max(linksPerPage, TRAP_LIMITS.linksPerPage);
    for (const { href, rel } of scan.links) {
      if (handled.has(href, depth)) continue;
      if (slice.isOver) await slice.next();
      const url = webUrl(href, base);
      charactersLeft -= url?.href.length ?? 0;
      if (charactersLeft < 0) return { ...links, cutBy: `linksPerPage ${linksPerPage}: its links are too long in all` };

      if (!url || !this.#isOnSite(url, page.url)) {
        handled.add(href, depth);
        continue;
      }
      source ??= this.#sourceOf(page, entry);
      const nofollow = source.nofollow ?? (hasRel(rel, "nofollow") ? REL_NOFOLLOW : undefined);
      const candidate = this.#linkCandidate({ url, href, priority: this.#linkPriority(url, rel), nofollow }, source);
      links.candidates.push(candidate);
      links.byHref.set(href, candidate);
    }
    return links;
  }

  #linkPriority(url: URL, rel: string): number {
    const isPagination = hasRel(rel, "next") || PAGINATION.test(url.href);
    return this.priority(url, isPagination ? PAGINATION_PRIORITY : 0);
  }

  #sourceOf(page: CrawledPage, entry: QueueEntry, hrefs?: string[]): LinkSource {
    const logoutUrls = this.options.isLoginUrl && labelledLogoutUrls(page);
    const counters = this.traps.countersAt(page, entry, hrefs);
    return { url: page.url, entry, nofollow: page.nofollow, counters, logoutUrls };
  }

  /** Those of a sitemap's URLs that belong to the crawl. The others are reported. */
  *#onSiteUrls(hrefs: string[], sitemapUrl: string): Generator<{ url: URL; asListed: string }> {
    for (const href of hrefs) {
      // Nearly all are absolute, and a base would be parsed again for each.
      const url = webUrl(href, ABSOLUTE_URL.test(href) ? undefined : sitemapUrl);
      if (!url || url.href === sitemapUrl) continue;
      if (this.#isOnSite(url, sitemapUrl)) yield { url, asListed: href };
    }
  }

  /** Whether a URL that was found at `from` is of this crawl. If not, it is reported. */
  #isOnSite(url: URL, from: string): boolean {
    const offSite = this.#whyOffSite(url, hostOf(from));
    if (offSite) this.#reportOffSite(url.href, from, offSite);
    return offSite === undefined;
  }

  #linkCandidate({ url, href, priority, nofollow }: FoundLink, source: LinkSource): Candidate {
    const depth = source.entry.depth + 1;
    const { folder } = source.counters;
    const steps = nextTrapCounters(source.url, url.href, source.counters);
    const counters = folder && isRelativePath(href) ? { ...steps, folder } : steps;
    const why = this.#linkSkipCause(url, source, nofollow) ?? this.#skipCause(url, depth, counters);
    return { host: url.host, url: url.href, depth, priority, run: counters, why };
  }

  /** Why a link is left out for how its page marks it, if it is. */
  #linkSkipCause(url: URL, { logoutUrls }: LinkSource, nofollow: string | undefined): SkipCause | undefined {
    if (logoutUrls?.has(url.href)) return { reason: "login", rule: "its label says that it logs out" };
    if (nofollow && !this.options.ignoreNofollow) return { reason: "nofollow", rule: nofollow };
    return undefined;
  }

  /** Why a URL that was found on `ownHost` is not of this crawl, if it isn't. */
  #whyOffSite(url: URL, ownHost: string): string | undefined {
    const { host } = url;
    if (host === ownHost) return undefined;
    if (!this.scope.coversWithWww(url)) return `${host} is not a host of this crawl`;
    if (this.scope.covers(url)) return undefined;
    // The user didn't name the twin, so a missing permission for it must not end the run.
    return mayConnectTo(url) ? undefined : `Deno's --allow-net leaves out ${host}`;
  }

  #reportOffSite(url: string, from: string, rule: string): void {
    if (this.#reportedOffSite.size > MOST_OFF_SITE_REMEMBERED) this.#reportedOffSite.clear();
    const href = url.slice(0, LONGEST_URL);
    if (this.#reportedOffSite.has(href)) return;
    this.#reportedOffSite.add(href);
    this.options.onSkip({ url: href, reason: "off-site", rule, from });
  }

  /** Why a URL on one of the crawl's hosts is to be left out, if it is. */
  #skipCause(url: URL, depth: number, counters: TrapCounters | undefined): SkipCause | undefined {
    if (url.href.length > LONGEST_URL) {
      return { reason: "trap", rule: `urlLength ${Math.min(this.scope.traps.urlLength, LONGEST_URL)}` };
    }
    const outOfScope = this.scope.checkLink(url, depth, counters);
    if (outOfScope) return outOfScope;
    const { isLoginUrl } = this.options;
    if (isLoginUrl && isLogoutUrl(url)) return { reason: "login", rule: "it logs out" };
    if (isLoginUrl?.(url)) return { reason: "login", rule: "it is the login page" };
    // If the origin's robots.txt isn't known yet, the fetcher checks the URL when its turn comes.
    const decision = this.#robots.get(url.origin)?.robots?.decide(url);
    if (!decision || decision.allowed) return undefined;
    return { reason: "robots-disallowed", rule: `robots.txt line ${decision.line}: ${decision.rule!.slice(0, 200)}` };
  }

  async #waitForStartUrls(candidates: Candidate[]): Promise<void> {
    if (!this.seeding) return;
    for (const { host, why } of candidates) {
      if (!why) await this.seeding?.seedHost(host);
    }
  }

  /**
   * Queues the links without waiting for the commit. That is safe because changes are committed in order:
   * the page is marked done later, so a crash can't leave a finished page whose links were lost.
   */
  #queueInBackground(candidates: Candidate[], parent: Parent): void {
    if (candidates.length === 0) return;
    const from = parent.url;
    const origin = originOfLinks(parent);
    // A URL that is too long is only recorded as skipped, and that record must fit in the state too.
    for (const candidate of candidates) {
      candidate.url = candidate.url.slice(0, LONGEST_URL);
      Object.assign(candidate, origin);
    }
    this.queue.add(candidates).then(async (added) => {
      const repeats = countWithData(candidates) - countWithData(added);
      if (repeats > 0) this.options.onRepeatedData(repeats);
      await this.#reportSkips(added, from);
      await this.traps.reportOtherSpellings(candidates, added, from);
    }).catch(this.options.onError);
  }

  async #reportSkips(added: Candidate[], from: string): Promise<void> {
    for (const { url, why } of added) {
      if (!why) continue;
      const { reason, rule } = why;
      this.options.onSkip({ url, reason, rule, from });
      if (reason !== "robots-disallowed") continue;
      // The fetcher never sees this URL, so the event that it would have given for the log must come from here.
      const robotsVersion = this.#robots.get(new URL(url).origin)?.robotsVersion;
      const message = "robots.txt forbids it";
      await this.options.onEvent?.({ type: "refusal", time: new Date(), url, reason, rule, message, robotsVersion });
    }
  }
}
