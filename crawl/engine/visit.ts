/** One entry of the queue: fetch it, read it, and say what became of it. */
import type { Explanation, FetchOptions, FetchResult, PoliteFetcher } from "../../mod.ts";
import type { Discovery } from "../discovery/discovery.ts";
import type { EntryResult } from "../frontier/finish.ts";
import type { QueueEntry } from "../frontier/records/queue_entry.ts";
import { claimRedirect, queueRedirectTarget } from "../frontier/redirects.ts";
import { claimItemKey } from "../frontier/records/item_claim.ts";
import { CrawledPage, type PageFacts } from "../extract/crawled_page.ts";
import type { Follow } from "../extract/page.ts";
import type { SkipCause } from "../discovery/skip.ts";
import { readSitemap, SITEMAP_LIMITS } from "../discovery/sitemap.ts";
import type { ItemExtractor } from "../extract/item_extractor.ts";

/** What a visit ends in. */
export interface Visit {
  ending: EntryResult;
  page?: CrawledPage;
  /** Whether the spider or the pipeline threw on it. */
  threw?: boolean;
}

/** A request that found its host held, broken or in another's way, and can be tried again. */
export interface Setback {
  attempts: number;
  problem: Pick<Explanation, "reason" | "message" | "retryAt">;
}

/** Options of {@linkcode Visitor}. */
export interface VisitorOptions extends Pick<FetchOptions, "cache" | "signal" | "maxBytes"> {
  headersFor(url: string): HeadersInit | undefined;
  sitemaps?: boolean;
  facts: Omit<PageFacts, "url" | "depth" | "before">;
  onSitemap(): void;
  onError(error: unknown, url: string): void;
}

const PASSING = ["held", "breaker-open", "robots-unreachable", "budget-spent"];
const SITEMAP_NAME = /sitemap|\.(xml|gz)(\?|$)/i;

/** Visits the entries of one crawl. */
export class Visitor {
  /** The origins whose sitemaps have been looked for. */
  readonly #mapped = new Set<string>();

  constructor(
    readonly fetcher: PoliteFetcher,
    readonly discovery: Discovery,
    readonly extractor: ItemExtractor,
    readonly options: VisitorOptions,
  ) {}

  /** Says whether the entry's host is ready, and keeps its rules for the links to come. */
  async look(url: string, maxWaitMs: number): Promise<Explanation> {
    const { signal, cache } = this.options;
    const explanation = await this.fetcher.explain(url, { signal, maxWaitMs, cache });
    const { robots, robotsVersion } = explanation;
    if (this.discovery.robots.size > 2000) this.discovery.robots.clear();
    if (robots) this.discovery.robots.set(url.slice(0, url.indexOf("/", 8)), { robots, robotsVersion });
    return explanation;
  }

  /** `mayRetry` says whether a setback that has cost so many requests may go back in the queue. */
  async visit(entry: QueueEntry, maxWaitMs: number, mayRetry: (attempts: number) => boolean): Promise<Visit | Setback> {
    if (entry.kind === "gone") return await this.#read(entry, undefined, []);
    if (entry.kind === "nearer") return await this.#followAgain(entry, maxWaitMs);
    const { signal, cache } = this.options;
    const headers = this.options.headersFor(entry.url);
    const maybeSitemap = entry.kind === "sitemap" || entry.kind === "start" && SITEMAP_NAME.test(entry.url);
    const maxBytes = this.options.maxBytes ?? (maybeSitemap ? SITEMAP_LIMITS.bytes : undefined);
    const hops: URL[] = [];
    let declined: SkipCause | "busy" | undefined;
    const follow = async (target: URL) => {
      declined = await this.#judgeRedirect(entry, target, hops);
      return !declined && hops.push(target) > 0;
    };
    const result = await this.fetcher.fetch(entry.url, { signal, cache, headers, maxWaitMs, maxBytes, follow });
    const { reason, attempts } = result;
    if ((declined === "busy" || PASSING.includes(reason!)) && mayRetry(attempts)) {
      // The trouble is that of the host that it redirects to, which may be another.
      const tried = { ...entry, tries: (entry.tries ?? 0) + Math.max(0, attempts - hops.length) };
      if (!declined && hops.length && await queueRedirectTarget(this.discovery.queue, tried, hops.at(-1)!)) {
        return { ending: { state: "redirected", hops: hops.slice(0, -1) } };
      }
      return { attempts, problem: { reason, message: result.message!, retryAt: result.retryAt } };
    }
    if (result.hasPage || result.outcome === "failed" || declined === "busy" || PASSING.includes(reason!)) {
      return await this.#read(entry, result, hops);
    }
    const why: SkipCause = declined ?? { reason: reason!, rule: reason !== "policy" && result.rule || result.message };
    if (reason !== "policy") await this.#findSitemaps(entry, result.url);
    if (why.reason === "duplicate") return { ending: { state: "redirected", why, hops } };
    // What lies behind a start URL, a sitemap or a refusal of ours is unseen, not gone.
    return {
      ending: { state: "skipped", why, hops, blind: !!entry.kind || reason === "not-cached" || reason === "policy" },
    };
  }

  async #followAgain(entry: QueueEntry, maxWaitMs: number): Promise<Visit> {
    const { signal, cache, facts, headersFor } = this.options;
    const result = await this.fetcher.fetch(entry.url, {
      signal,
      maxWaitMs,
      cache: cache === "only-if-cached" ? cache : "force-cache",
      headers: headersFor(entry.url),
      follow: (target) => this.discovery.scope.coversWithWww(target) && !this.discovery.scope.checkGlobs(target),
    });
    const page = new CrawledPage(result, { ...facts, url: result.url, depth: entry.depth });
    const links = await this.extractor.extractLinks(page);
    this.#follow(page, entry, links);
    return { ending: { state: "done" } };
  }

  /** Follows what the spider has yielded, and the page's own links. */
  #follow(page: CrawledPage, entry: QueueEntry, links: Follow[]): void {
    const { spider } = this.extractor.options;
    if (links.length) this.discovery.fromSpider(page, entry, links);
    if (page.ok && (!spider || spider.followLinks)) this.discovery.fromPage(page, entry);
  }

  async #judgeRedirect(entry: QueueEntry, target: URL, hops: URL[]): Promise<SkipCause | "busy" | undefined> {
    const { scope, queue } = this.discovery;
    const where = `it redirects to ${target.href.slice(0, 500)}`;
    const sameHost = target.host === (hops.at(-1) ?? new URL(entry.url)).host;
    if (!sameHost && !scope.coversWithWww(target)) {
      return { reason: "off-site", rule: `${where}, which is on another host` };
    }
    const verdict = entry.kind ? undefined : scope.checkGlobs(target);
    if (verdict) return { reason: verdict.reason, rule: `${where}: ${verdict.rule}` };
    if (target.href.length > scope.traps.urlLength) {
      return { reason: "trap", rule: `${where}: urlLength ${scope.traps.urlLength}` };
    }
    const claim = entry.kind === "sitemap" ? "mine" : await claimRedirect(queue, entry, target);
    if (claim === "known") return { reason: "duplicate", rule: `${where}, which has its own turn` };
    return claim === "busy" ? claim : undefined;
  }

  /** The sitemaps that robots.txt names, or else the usual one. */
  async #findSitemaps(entry: QueueEntry, url: string): Promise<void> {
    if (!this.options.sitemaps || entry.kind !== "start") return;
    const { origin } = new URL(url);
    if (this.#mapped.size === this.#mapped.add(origin).size) return;
    const named = (await this.look(url, 0)).robots?.sitemaps ?? [];
    const sitemaps = (named.length ? named.slice(0, SITEMAP_LIMITS.urls) : [`${origin}/sitemap.xml`]).filter((
      sitemap,
    ) => sitemap !== url);
    this.discovery.fromSitemap({ pages: [], sitemaps }, `${origin}/robots.txt`, 0);
  }

  async #read(entry: QueueEntry, result: FetchResult | undefined, hops: URL[]): Promise<Visit> {
    const { discovery, extractor, options } = this;
    const url = result?.url ?? entry.url;
    const stored = await discovery.queue.lookUp(url);
    // What another version of the spider made of the page is no guide.
    const before = stored?.spider === extractor.version ? stored : { status: stored?.status };
    const page = new CrawledPage(result, { ...options.facts, url, depth: entry.depth, before });
    const unseen = !!result &&
      (!result.hasPage || result.outcome === "stale" || !page.ok && ![404, 410].includes(result.status));
    if (result?.hasPage) await this.#findSitemaps(entry, url);
    if (entry.kind === "sitemap" || entry.kind === "start" && page.ok && !page.isHtml) {
      const sitemap = page.ok ? await readSitemap(page.body) : undefined;
      if (sitemap) {
        discovery.fromSitemap(sitemap, url, entry.depth + 1);
        options.onSitemap();
        return { ending: { state: "done", hops, served: !unseen, blind: unseen || !!sitemap.cut } };
      }
      if (entry.kind === "sitemap") {
        const rule = !result!.hasPage
          ? result!.message
          : page.ok
          ? "It is not a sitemap or a feed"
          : `The site answered ${page.status}`;
        return { ending: { state: "skipped", why: { reason: "bad-sitemap", rule }, hops, blind: unseen } };
      }
    }
    const ending: EntryResult = result?.hasPage && result.outcome !== "stale"
      ? { state: "done", status: result.status, hash: result.hash, spider: extractor.version }
      : { state: "failed", why: result && { reason: result.reason!, rule: result.message!.slice(0, 500) } };
    const { store } = discovery.queue;
    const { items, links, failure } = await extractor.extract(
      page,
      (key, pageUrl) => claimItemKey(store, key, pageUrl),
    );
    page.items = items;
    const threw = failure !== undefined;
    if (failure) options.onError(failure.error, url);
    this.#follow(page, entry, links);
    const outcome: EntryResult = threw ? { state: "failed" } : ending;
    const blind = unseen || threw || page.scan.cut;
    return { page, threw, ending: { ...outcome, hops, page: !!result, served: !unseen, blind } };
  }
}
