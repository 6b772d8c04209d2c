/** A fetcher that keeps from a job the pages that refuse its purpose. They are not stored either. */
import {
  type Explanation,
  type FetcherOptions,
  type FetchOptions,
  type FetchResult,
  type NoPageResult,
  type PageResult,
  pickFetcherOptions,
  PoliteFetcher,
  type Problem,
  type StoreChoice,
} from "../../mod.ts";
import { checkPurpose } from "./opt_outs.ts";
import type { OptOutScreen, PurposeOptions, ScreenedHop } from "./screen.ts";

/** The refusal of a page that itself opts out. A crawl reads that page for its links, and for nothing else. */
interface Withholding extends NoPageResult {
  withheldPage?: PageResult;
}

/** A hop that has a purpose, and the screen that judges it. */
interface Screening extends ScreenedHop {
  screen: OptOutScreen;
}

type ExplainOptions = Parameters<PoliteFetcher["explain"]>[1];

/** The page behind a result of a {@linkcode ScreenedFetcher}, if that result refuses it. */
export function withheldPageOf(result: PageResult | Withholding): PageResult | undefined {
  return result.hasPage ? undefined : result.withheldPage;
}

/** The same result, with another page behind it. */
export function withholding(refusal: NoPageResult, withheldPage: PageResult): Withholding {
  return { ...refusal, withheldPage };
}

/** A fetcher warns of a purpose, since it can't keep to one. */
function withoutPurpose(hostSettings: FetcherOptions["hostSettings"]): FetcherOptions["hostSettings"] {
  if (!hostSettings) return undefined;
  return async (url) => ({ ...await hostSettings(url), purpose: undefined });
}

/** The problem, if the settings or robots.txt refuse a URL, or if robots.txt can't be had. A wait is no such problem. */
function problemInRules({ reason, message, rule, retryAt }: Explanation): Problem | undefined {
  if (reason === "policy" || reason === "robots-disallowed") return { reason, message, rule };
  const rulesAreKnown = rule !== undefined;
  return reason && !rulesAreKnown ? { reason, message, retryAt } : undefined;
}

export class ScreenedFetcher implements AsyncDisposable {
  readonly #options: FetcherOptions & PurposeOptions;
  #screen?: Promise<OptOutScreen>;

  /** `unscreened` is for requests that are no pages of the job's, such as a login. */
  private constructor(readonly unscreened: PoliteFetcher, options: FetcherOptions & PurposeOptions) {
    this.#options = options;
  }

  /** It takes a crawl's options, and passes over those that are not about fetching. */
  static async open(options: FetcherOptions & PurposeOptions): Promise<ScreenedFetcher> {
    checkPurpose(options.purpose);
    const hostSettings = withoutPurpose(options.hostSettings);
    return new ScreenedFetcher(await PoliteFetcher.open({ ...pickFetcherOptions(options), hostSettings }), options);
  }

  fetch(url: string | URL, options: FetchOptions = {}): Promise<FetchResult> {
    const mayHavePurpose = this.#options.purpose !== undefined || this.#options.hostSettings !== undefined;
    return mayHavePurpose ? this.#fetchScreened(url, options) : this.unscreened.fetch(url, options);
  }

  async explain(url: string | URL, options: ExplainOptions = {}): Promise<Explanation> {
    const explanation = await this.unscreened.explain(url, options);
    if (problemInRules(explanation)) return explanation;
    const hop = await this.#hopFor(new URL(url), options);
    const problem = await hop?.screen.checkUrl(hop, explanation.robots);
    if (!problem) return explanation;
    // What the fetcher says of the host's pace is no longer the reason.
    const { retryAt: _, ...rest } = explanation;
    return { ...rest, allowed: false, ...problem };
  }

  sharedLimit(...args: Parameters<PoliteFetcher["sharedLimit"]>): ReturnType<PoliteFetcher["sharedLimit"]> {
    return this.unscreened.sharedLimit(...args);
  }

  /** Screens a page that has changed since it was fetched, as one does by being rendered. */
  async screenAgain(page: PageResult, { cache }: Pick<FetchOptions, "cache"> = {}): Promise<FetchResult> {
    const { url, redirects, attempts, status } = page;
    if (status < 200 || status >= 300) return page;
    const hop = await this.#hopFor(new URL(url), { cache, waitForOwnGap: true });
    const problem = await hop?.screen.checkPage(page, hop);
    if (!problem) return page;
    await this.#options.onEvent?.({ type: "refusal", time: new Date(), url, ...problem });
    const refusal: NoPageResult = { hasPage: false, outcome: "refused", url, redirects, attempts, status, ...problem };
    return problem.reason === "opt-out" ? withholding(refusal, page) : refusal;
  }

  close(): Promise<void> {
    return this.unscreened.close();
  }

  [Symbol.asyncDispose](): Promise<void> {
    return this.close();
  }

  async #fetchScreened(url: string | URL, options: FetchOptions): Promise<FetchResult> {
    const { signal, cache, maxWaitMs, waitForOwnGap, recheckRobots } = options;
    const wait = { signal, cache, maxWaitMs, waitForOwnGap, recheckRobots };
    let hop: Screening | undefined;
    let withheldPage: PageResult | undefined;

    const checkUrl = async (hopUrl: URL): Promise<Problem | undefined> => {
      hop = await this.#hopFor(hopUrl, wait);
      if (!hop) return undefined;
      // A stored copy is otherwise used without a look at robots.txt. But that file may opt out.
      const explanation = await this.unscreened.explain(hopUrl, wait);
      return problemInRules(explanation) ?? await hop.screen.checkUrl(hop, explanation.robots);
    };
    const checkPage = async (page: PageResult): Promise<Problem | undefined> => {
      const problem = await hop?.screen.checkPage(page, hop);
      if (problem?.reason === "opt-out") withheldPage = page;
      return problem;
    };
    // Reading the licences that a page names may take requests, so such a page is stored until `checkPage` refuses it.
    const beforeStore = (page: PageResult): StoreChoice => {
      if (hop?.screen.checkSignals(page, hop)) return { keep: false };
      return options.beforeStore?.(page) ?? { keep: true };
    };

    const check: FetchOptions["check"] = (hopUrl, page) => page ? checkPage(page) : checkUrl(hopUrl);
    const result = await this.unscreened.fetch(url, { ...options, check, beforeStore });
    const isWithheld = withheldPage && !result.hasPage && result.reason === "opt-out";
    return isWithheld ? withholding(result, withheldPage!) : result;
  }

  /** Gives nothing if the URL is fetched for no stated purpose. */
  async #hopFor(url: URL, wait: ScreenedHop["wait"]): Promise<Screening | undefined> {
    const settings = await this.#options.hostSettings?.(new URL(url));
    checkPurpose(settings?.purpose);
    const purposes = [this.#options.purpose, settings?.purpose].filter((purpose) => purpose !== undefined);
    if (purposes.length === 0) return undefined;
    this.#screen ??= import("./screen.ts").then(({ OptOutScreen }) => new OptOutScreen(this.#options));
    return { url, purposes, wait, fetcher: this.unscreened, screen: await this.#screen };
  }
}
