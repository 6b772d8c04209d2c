/** What `explain` and `policy draft` show of a URL's opt-outs. */
import { CrawledPage } from "../crawl/extract/crawled_page.ts";
import { purposesIn } from "../crawl/extract/opt_outs.ts";
import { optOutsBehind } from "../crawl/extract/screen.ts";
import { type Explanation, type FetcherOptions, type OptOut, PoliteFetcher, productToken } from "../mod.ts";

/** Reads what a state knows about opt-outs. It sends nothing, and logs nothing. */
export class KnownOptOuts implements AsyncDisposable {
  private constructor(readonly fetcher: PoliteFetcher, readonly agent: string) {}

  static async open(
    { state, userAgent, hostSettings, respectRobots }: FetcherOptions,
  ): Promise<KnownOptOuts> {
    const fetcher = await PoliteFetcher.open({ state, userAgent, hostSettings, respectRobots, onNotice(): void {} });
    return new KnownOptOuts(fetcher, productToken(userAgent));
  }

  /** Those of the stored robots.txt, and of the URL's stored copy. */
  async of(url: string): Promise<OptOut[]> {
    const { robots } = await this.fetcher.explain(url, { cache: "only-if-cached" });
    const result = await this.fetcher.fetch(url, {
      cache: "only-if-cached",
      acceptsSoleCopy: true,
      follow: () => false,
    });
    const page = new CrawledPage(result, { url, depth: 0, agent: this.agent, maxLinks: 0 });
    return page.ok ? page.optOuts : robots?.optOuts(url) ?? [];
  }

  [Symbol.asyncDispose](): Promise<void> {
    return this.fetcher.close();
  }
}

/** tdmrep.json and licences are known only through the verdict under a purpose, so that adds to the opt-outs found. */
export function withVerdict(optOuts: OptOut[], verdict: Explanation): OptOut[] {
  const isKnown = optOuts.some(({ rule }) => rule === verdict.rule);
  return isKnown ? optOuts : [...optOuts, ...optOutsBehind(verdict)];
}

/** A text for each rule, such as `ai-input, ai-train (meta robots: noai)`. */
export function describeOptOuts(optOuts: OptOut[]): string[] {
  const byRule = Map.groupBy(optOuts, ({ rule }) => rule);
  return [...byRule].map(([rule, group]) => `${purposesIn(group).join(", ")} (${rule})`);
}
