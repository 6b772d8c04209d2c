/** Takes one entry of the queue to the fetcher, and either has its answer read or sends it back to be tried again. */
import { Buffer } from "node:buffer";
import type { Explanation, FetchOptions, FetchResult, PageResult } from "../../mod.ts";
import type { Discovery } from "../discovery/discovery.ts";
import { SITEMAP_LIMITS } from "../discovery/sitemap.ts";
import { hostOf, originOf } from "../url_key.ts";
import { type ScreenedFetcher, withheldPageOf } from "../extract/screened_fetcher.ts";
import { storeWithSummary } from "../extract/summary.ts";
import type { QueueEntry } from "../frontier/records/queue_entry.ts";
import { keyOfEntry } from "../frontier/records/url.ts";
import { queueRedirectTarget } from "../frontier/redirects.ts";
import { liveReadingOf, type PageBelief } from "../history/belief.ts";
import type { History } from "../history/history.ts";
import type { Rendering } from "../rendering.ts";
import { type CrawlRequest, isRepeatable, redirectedRequest } from "../request.ts";
import { type Answer, visitsOf } from "./answer.ts";
import { kindOf, meaningOf } from "./answers.ts";
import type { Archiver } from "./archiver.ts";
import { type HostProblem, isForbidden } from "./host_health.ts";
import type { Login } from "./login.ts";
import type { Handled, PageReader } from "./page_reader.ts";
import type { ReadGuard } from "./read_guard.ts";
import { RedirectGuard } from "./redirect_guard.ts";
import { type Persistence, planLaterTry, planRetry, type RetryPlan } from "./retries.ts";

/** An entry that goes back into its queue. */
export interface Deferral {
  kind: "deferred";
  plan: RetryPlan;
  /** Set if the whole host must wait, and not only this entry. */
  hostProblem?: HostProblem;
  /** Set if the site answered with an error status. It says which. */
  httpError?: string;
}

/** What came of an entry's turn. */
export type Turn = { kind: "finished"; handled: Handled } | Deferral;

/** Options of {@linkcode Visitor}. */
export interface VisitorOptions extends Pick<FetchOptions, "cache" | "maxBytes" | "acceptsSoleCopy"> {
  signal: AbortSignal;
  /** The user's headers, if they are meant for this URL. */
  headersFor(url: string): HeadersInit | undefined;
  sitemaps?: boolean;
  login?: Login;
  archiver?: Archiver;
  rendering: Rendering;
  guard: ReadGuard;
}

/** A site may allow a week, but a row must be what the site says now. A resumed or repeated run still asks for little. */
const LONGEST_REUSE_MS = 15 * 60_000;
const MOST_HOPS_LOOKED_AT = 5;
const SITEMAP_NAME = /sitemap|\.(xml|gz)(\?|$)/i;

function givenUp({ url }: QueueEntry, message: string): Answer {
  const result: FetchResult = {
    hasPage: false,
    outcome: "failed",
    url,
    redirects: [],
    attempts: 0,
    reason: "crashed",
    message,
  };
  return { result, hops: [], redirects: [], exchanges: [] };
}

/** Visits the entries of one crawl. */
export class Visitor {
  readonly redirects: RedirectGuard;
  /** The origins whose sitemaps have been looked for. */
  readonly #originsWithSitemaps = new Set<string>();

  constructor(
    readonly fetcher: ScreenedFetcher,
    readonly discovery: Discovery,
    readonly reader: PageReader,
    readonly options: VisitorOptions,
  ) {
    this.redirects = new RedirectGuard(discovery.queue, discovery.scope, options.signal);
  }

  /** Asks the fetcher when the URL's host is ready, and keeps the host's rules for the links to come. */
  async checkHost(url: string, more: Pick<FetchOptions, "maxWaitMs" | "recheckRobots"> = {}): Promise<Explanation> {
    const { signal, cache } = this.options;
    const explanation = await this.fetcher.explain(url, { signal, cache, waitForOwnGap: true, ...more });
    this.discovery.rememberRobots(originOf(url), explanation);
    return explanation;
  }

  /** Asks once more for a page that has worked. Resolves to whether the host now forbids that too. */
  async isTurnedAwayAt(url: string): Promise<boolean> {
    const cache = this.options.cache === "no-store" ? "no-store" : "no-cache";
    const result = await this.fetcher.fetch(url, { ...this.#fetchOptions({ url }), cache, follow: () => false });
    return result.reason === "blocked" || isForbidden(result.status);
  }

  get history(): History {
    return this.reader.recorder.history;
  }

  /** A page of the host that a plain GET has given in an earlier pass, if there is one. */
  async knownUrlOn(host: string): Promise<string | undefined> {
    const pages = await this.history.pagesOf(host);
    const page = pages.values().find((page) => liveReadingOf(page) && !page.staleReason && !page.route.request);
    return page && (page.url ?? page.key);
  }

  /** The page that the cache has for a request, whatever its age. It sends nothing. */
  async storedCopyOf(request: CrawlRequest): Promise<PageResult | undefined> {
    if (request.method !== undefined) return undefined;
    const copy = await this.fetcher.fetch(request.url, { ...this.#fetchOptions(request), cache: "only-if-cached" });
    return copy.hasPage ? copy : undefined;
  }

  /** For a `nearer` entry. */
  async readLinksAgain(entry: QueueEntry): Promise<Handled> {
    if (!isRepeatable(entry)) return { result: { state: "done" } };
    const result = await this.#fetchAgain(entry);
    await this.reader.readLinksAgain(entry, withheldPageOf(result) ?? result);
    return { result: { state: "done" } };
  }

  /** `persistence` is asked once the answer is there, since the host may have been given up meanwhile. */
  async visit(entry: QueueEntry, persistence: () => Persistence): Promise<Turn> {
    const { login, guard } = this.options;
    if (guard.isDeadly(entry)) {
      const answer = givenUp(entry, await guard.giveUp(entry));
      return { kind: "finished", handled: await this.reader.read(entry, answer) };
    }
    const answer = login
      ? await login.whileLoggedIn(entry.url, (isRepeat) => this.#fetch(entry, isRepeat))
      : await this.#fetch(entry, false);
    const turn = await this.#conclude(entry, answer, persistence());
    const { archiver } = this.options;
    if (!archiver || turn.kind === "deferred") return turn;
    return {
      kind: "finished",
      handled: await archiver.withCaptures(turn.handled, entry, answer, this.discovery.queue),
    };
  }

  async #conclude(entry: QueueEntry, answer: Answer, persistence: Persistence): Promise<Turn> {
    const deferred = answer.result.reason && await this.#defer(entry, answer, persistence);
    if (deferred) return deferred;
    const { hasPage, outcome, reason, url } = answer.result;
    const hostHasAnswered = hasPage || outcome === "refused" && kindOf({ reason }) === "left-out";
    const mayNameSitemaps = entry.kind === "start" && (hostHasAnswered || reason === "not-cached");
    if (this.options.sitemaps && mayNameSitemaps) await this.#findSitemaps(entry, url);
    const handled = await this.options.guard.watch(entry, answer.result, () => this.reader.read(entry, answer));
    return { kind: "finished", handled };
  }

  #fetchOptions({ url, method, body, headers: ownHeaders, idempotent }: CrawlRequest): FetchOptions {
    const { signal, cache, maxBytes, headersFor } = this.options;
    let headers = headersFor(url);
    if (ownHeaders) headers = { ...Object.fromEntries(new Headers(headers)), ...ownHeaders };
    const bytes = body === undefined ? undefined : Buffer.from(body, "base64");
    const { wantsType } = this.discovery.scope;
    return { signal, cache, maxBytes, headers, method, body: bytes, idempotent, wantsType, waitForOwnGap: true };
  }

  /** `isRepeat`: the cache may now hold what the site showed us while we were logged out. */
  async #fetch(entry: QueueEntry, isRepeat: boolean): Promise<Answer> {
    const answer: Omit<Answer, "result"> = { hops: [], redirects: [], exchanges: [] };
    const options = this.#fetchOptions(entry);
    options.maxAgeMs = LONGEST_REUSE_MS;
    options.acceptsSoleCopy = this.options.acceptsSoleCopy;
    options.beforeStore = (page) => storeWithSummary(page, this.reader.options.settings);
    if (this.options.archiver) options.onExchange = (exchange) => answer.exchanges.push(exchange);
    const maybeSitemap = entry.kind === "sitemap" || entry.kind === "start" && SITEMAP_NAME.test(entry.url);
    if (maybeSitemap) {
      options.maxBytes ??= SITEMAP_LIMITS.bytes;
      options.wantsType = undefined;
    }
    // The fetcher has had its quick retries. Each later try is one request.
    if (entry.failedAt !== undefined || entry.asked === "directly") options.maxAttempts = 1;
    const belief = await this.#beliefBehind(entry);
    if (options.cache !== "no-store" && isRepeat) options.cache = "reload";
    else options.cache = this.#cacheModeFor(entry, belief);
    const believed = liveReadingOf(belief);
    const mustReadAnew = believed !== undefined && this.reader.recorder.options.comparison.readsOtherwise(believed);
    // The request is about to replace that copy.
    if (mustReadAnew) answer.earlierCopy = await this.storedCopyOf({ ...entry, url: belief!.url ?? belief!.key });
    options.follow = async (url, { method, status, setCookies = [] }) => {
      const { login } = this.options;
      answer.wasSentToLogin = login?.isLoginUrl(url) && !login.isLoginUrl(new URL(entry.url));
      if (answer.wasSentToLogin) return false;
      const from = answer.hops.at(-1) ?? entry;
      answer.redirectCookies = [...setCookies, ...answer.redirectCookies ?? []];
      const request = redirectedRequest(from, url, method);
      const target = await this.discovery.traps.keyRedirect(entry, request, answer.redirectCookies);
      answer.redirects.push({ to: keyOfEntry(target), isPermanent: status === 301 || status === 308 });
      answer.refusal = await this.redirects.judge(entry, from, target);
      if (answer.refusal) return false;
      answer.hops.push(target);
      return true;
    };
    const result = await this.#fetchAndRender(entry, options);
    return { ...answer, result };
  }

  async #fetchAndRender(entry: QueueEntry, options: FetchOptions): Promise<FetchResult> {
    const { url, kind, render, bodyId } = entry;
    const fetching = bodyId === undefined
      ? this.fetcher.fetch(url, options)
      : this.#fetchWithBody(url, bodyId, options);
    const result = await fetching;
    if (kind === "sitemap") return result;
    return await this.options.rendering.applyToRoute(result, { url, render, isStart: kind === "start" }, options);
  }

  async #fetchWithBody(url: string, bodyId: string, options: FetchOptions): Promise<FetchResult> {
    const body = await this.history.bodies.read(bodyId);
    if (body !== undefined) return await this.fetcher.fetch(url, { ...options, body: Buffer.from(body, "base64") });
    const message = "The body of its request is no longer stored";
    return { hasPage: false, outcome: "refused", url, redirects: [], attempts: 0, reason: "not-cached", message };
  }

  /** A notice may be cached as fresh, or have a later date than the real page. It would then outlast the site's fault. */
  #cacheModeFor(entry: QueueEntry, belief: PageBelief | undefined): FetchOptions["cache"] {
    const { cache = "default" } = this.options;
    if (cache !== "default" && cache !== "no-cache") return cache;
    if (entry.isWritten) return "force-cache";
    return belief?.distrustsCache ? "reload" : cache;
  }

  /** What is believed of the page that the entry leads to, or of the first redirect on the way whose copy is distrusted. */
  async #beliefBehind(entry: QueueEntry): Promise<PageBelief | undefined> {
    let belief = await this.history.pageOf(hostOf(entry.url), keyOfEntry(entry));
    for (let hops = 0; belief?.to && !belief.distrustsCache && hops < MOST_HOPS_LOOKED_AT; hops++) {
      belief = await this.history.pageOf(hostOf(belief.to) ?? hostOf(entry.url), belief.to);
    }
    return belief;
  }

  /** The page as this pass has had it, from the cache if it may be stored. */
  #fetchAgain(entry: QueueEntry): Promise<FetchResult> {
    const { cache } = this.options;
    const { scope } = this.discovery;
    return this.#fetchAndRender(entry, {
      ...this.#fetchOptions(entry),
      cache: cache === "only-if-cached" || cache === "no-store" ? cache : "force-cache",
      follow: (target) => scope.coversWithWww(target) && !scope.checkGlobs(target),
    });
  }

  /** For an answer that has a problem. Resolves to `undefined` if it is final. */
  async #defer(entry: QueueEntry, answer: Answer, persistence: Persistence): Promise<Turn | undefined> {
    const { result, hops, refusal } = answer;
    if (refusal?.isUndecided) {
      const plan = isRepeatable(entry) ? planLaterTry(entry, persistence.giveUpMs, Date.now()) : undefined;
      return plan && { kind: "deferred", plan };
    }
    const target = hops.at(-1);
    const attempts = Math.max(0, result.attempts - hops.length);
    const { reason, status, message, retryAt } = result;
    const plan = planRetry({ ...entry, ...target }, { reason, status, retryAt, attempts }, persistence, Date.now());
    if (!plan) return undefined;

    if (target) {
      // The trouble is that of the URL that it redirects to, which may be on another host.
      const before = { ...answer, hops: hops.slice(0, -1) };
      const parent = keyOfEntry(before.hops.at(-1) ?? entry);
      const queued = await queueRedirectTarget(this.discovery.queue, { ...entry, ...plan }, target, parent);
      const visits = visitsOf(entry, before, { outcome: { kind: "moved", ...answer.redirects.at(-1)! } });
      if (queued) return { kind: "finished", handled: { result: { state: "redirected", hops: before.hops, visits } } };
      if (!isRepeatable(entry)) return undefined;
    }
    const mustWait = meaningOf(kindOf(result)).retry === "host" || reason === "blocked";
    return {
      kind: "deferred",
      plan,
      hostProblem: mustWait ? { reason: reason!, message: message!, retryAt } : undefined,
      httpError: reason === "http-error" ? message : undefined,
    };
  }

  /** Queues the sitemaps that a start URL's robots.txt names, or else the usual one. */
  async #findSitemaps(entry: QueueEntry, url: string): Promise<void> {
    const origin = originOf(url);
    if (this.#originsWithSitemaps.has(origin)) return;
    this.#originsWithSitemaps.add(origin);
    const { robots } = await this.checkHost(url, { maxWaitMs: 0 });
    const named = robots?.sitemaps.slice(0, SITEMAP_LIMITS.urls) ?? [];
    const sitemaps = named.length > 0 ? named : [`${origin}/sitemap.xml`];
    const others = sitemaps.filter((sitemap) => sitemap !== url);
    const listed = { pages: [], sitemaps: others, lastModified: new Map() };
    // If the start URL can't be read on some night, that is why its sitemaps weren't either.
    const parent = { url: `${origin}/robots.txt`, key: keyOfEntry(entry) };
    await this.discovery.fromSitemap(listed, parent, 0);
  }
}
