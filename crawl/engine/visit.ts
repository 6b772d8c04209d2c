/** One entry of the queue: fetch it, read it, and say what became of it. */
import type { Explanation, FetchOptions, FetchResult, PoliteFetcher } from "../../mod.ts";
import type { Discovery } from "../discovery/discovery.ts";
import type { Ending } from "../frontier/queue.ts";
import type { Entry } from "../frontier/records.ts";
import { CrawledPage, type Follow, type PageFacts } from "../extract/page.ts";
import type { Verdict } from "../discovery/scope.ts";
import { readSitemap, SITEMAP_LIMITS } from "../discovery/sitemap.ts";
import type { Harvester } from "../extract/spider.ts";

/** What a visit ends in. */
export interface Visit {
  ending: Ending;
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
    readonly harvester: Harvester,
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
  async visit(entry: Entry, maxWaitMs: number, mayRetry: (attempts: number) => boolean): Promise<Visit | Setback> {
    if (entry.kind === "gone") return await this.#read(entry, undefined, []);
    if (entry.kind === "nearer") return await this.#followAgain(entry, maxWaitMs);
    const { signal, cache } = this.options;
    const headers = this.options.headersFor(entry.url);
    const maybeSitemap = entry.kind === "sitemap" || entry.kind === "start" && SITEMAP_NAME.test(entry.url);
    const maxBytes = this.options.maxBytes ?? (maybeSitemap ? SITEMAP_LIMITS.bytes : undefined);
    const hops: URL[] = [];
    let declined: Verdict | "busy" | undefined;
    const follow = async (target: URL) => {
      declined = await this.#judgeRedirect(entry, target, hops);
      return !declined && hops.push(target) > 0;
    };
    const result = await this.fetcher.fetch(entry.url, { signal, cache, headers, maxWaitMs, maxBytes, follow });
    const { reason, attempts } = result;
    if ((declined === "busy" || PASSING.includes(reason!)) && mayRetry(attempts)) {
      // The trouble is that of the host that it redirects to, which may be another.
      const tried = { ...entry, tries: (entry.tries ?? 0) + Math.max(0, attempts - hops.length) };
      if (!declined && hops.length && await this.discovery.queue.forward(tried, hops.at(-1)!)) {
        return { ending: { state: "redirected", hops: hops.slice(0, -1) } };
      }
      return { attempts, problem: { reason, message: result.message!, retryAt: result.retryAt } };
    }
    if (result.hasPage || result.outcome === "failed" || declined === "busy" || PASSING.includes(reason!)) {
      return await this.#read(entry, result, hops);
    }
    const why: Verdict = declined ?? [reason!, reason !== "policy" && result.rule || result.message];
    if (reason !== "policy") await this.#findSitemaps(entry, result.url);
    if (why[0] === "duplicate") return { ending: { state: "redirected", why, hops } };
    // What lies behind a start URL, a sitemap or a refusal of ours is unseen, not gone.
    return {
      ending: { state: "skipped", why, hops, blind: !!entry.kind || reason === "not-cached" || reason === "policy" },
    };
  }

  async #followAgain(entry: Entry, maxWaitMs: number): Promise<Visit> {
    const { signal, cache, facts, headersFor } = this.options;
    const result = await this.fetcher.fetch(entry.url, {
      signal,
      maxWaitMs,
      cache: cache === "only-if-cached" ? cache : "force-cache",
      headers: headersFor(entry.url),
      follow: (target) => this.discovery.scope.covers(target, true) && !this.discovery.scope.filter(target),
    });
    const page = new CrawledPage(result, { ...facts, url: result.url, depth: entry.depth });
    const links: Follow[] = [];
    // An exception was reported when the page had its turn.
    await this.harvester.parse(page, links).catch(() => {});
    this.#follow(page, entry, links);
    return { ending: { state: "done" } };
  }

  /** Follows what the spider has yielded, and the page's own links. */
  #follow(page: CrawledPage, entry: Entry, links: Follow[]): void {
    const { spider } = this.harvester.options;
    if (links.length) this.discovery.fromSpider(page, entry, links);
    if (page.ok && (!spider || spider.followLinks)) this.discovery.fromPage(page, entry);
  }

  async #judgeRedirect(entry: Entry, target: URL, hops: URL[]): Promise<Verdict | "busy" | undefined> {
    const { scope, queue } = this.discovery;
    const where = `it redirects to ${target.href.slice(0, 500)}`;
    const sameHost = target.host === (hops.at(-1) ?? new URL(entry.url)).host;
    if (!sameHost && !scope.covers(target, true)) return ["off-site", `${where}, which is on another host`];
    const verdict = entry.kind ? undefined : scope.filter(target);
    if (verdict) return [verdict[0], `${where}: ${verdict[1]}`];
    if (target.href.length > scope.traps.urlLength) return ["trap", `${where}: urlLength ${scope.traps.urlLength}`];
    const claim = entry.kind === "sitemap" ? "mine" : await queue.claim(entry, target);
    return claim === "known" ? ["duplicate", `${where}, which has its own turn`] : claim === "busy" ? claim : undefined;
  }

  /** The sitemaps that robots.txt names, or else the usual one. */
  async #findSitemaps(entry: Entry, url: string): Promise<void> {
    if (!this.options.sitemaps || entry.kind !== "start") return;
    const { origin } = new URL(url);
    if (this.#mapped.size === this.#mapped.add(origin).size) return;
    const named = (await this.look(url, 0)).robots?.sitemaps ?? [];
    const sitemaps = (named.length ? named.slice(0, SITEMAP_LIMITS.urls) : [`${origin}/sitemap.xml`]).filter((
      sitemap,
    ) => sitemap !== url);
    this.discovery.fromSitemap({ pages: [], sitemaps }, `${origin}/robots.txt`, 0);
  }

  async #read(entry: Entry, result: FetchResult | undefined, hops: URL[]): Promise<Visit> {
    const { discovery, harvester, options } = this;
    const url = result?.url ?? entry.url;
    const stored = await discovery.queue.lookUp(url);
    // What another version of the spider made of the page is no guide.
    const before = stored?.spider === harvester.version ? stored : { status: stored?.status };
    const page = new CrawledPage(result, { ...options.facts, url, depth: entry.depth, before });
    const unseen = !!result &&
      (!result.hasPage || result.outcome === "stale" || !page.ok && ![404, 410].includes(result.status));
    if (result?.hasPage) await this.#findSitemaps(entry, url);
    if (entry.kind === "sitemap" || entry.kind === "start" && page.ok && !page.isHtml) {
      const sitemap = page.ok ? await readSitemap(page.body) : undefined;
      if (sitemap) {
        discovery.fromSitemap(sitemap, url, entry.depth + 1);
        harvester.stats.sitemaps++;
        return { ending: { state: "done", hops, served: !unseen, blind: unseen || !!sitemap.cut } };
      }
      if (entry.kind === "sitemap") {
        const rule = !result!.hasPage
          ? result!.message
          : page.ok
          ? "It is not a sitemap or a feed"
          : `The site answered ${page.status}`;
        return { ending: { state: "skipped", why: ["bad-sitemap", rule], hops, blind: unseen } };
      }
    }
    const ending: Ending = result?.hasPage && result.outcome !== "stale"
      ? { state: "done", status: result.status, hash: result.hash, spider: harvester.version }
      : { state: "failed", why: result && [result.reason!, result.message!.slice(0, 500)] };
    const { state, name, pass } = discovery.queue.ledger;
    const links: Follow[] = [];
    let threw = false;
    try {
      await harvester.harvest(page, links, state, ["once", name, pass]);
    } catch (error) {
      threw = true;
      options.onError(error, url);
    }
    this.#follow(page, entry, links);
    const outcome: Ending = threw ? { state: "failed" } : ending;
    const blind = unseen || threw || page.scan.cut;
    return { page, threw, ending: { ...outcome, hops, page: !!result, served: !unseen, blind } };
  }
}
