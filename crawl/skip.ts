/**
 * Why a crawl leaves a URL out. A new reason goes into `SkipReason`, and the compiler then asks for its row below.
 * If it is a bound that the user sets, also add it to `KIND_OF_OBSTACLE` in history/page_findings.ts.
 */
import type { Reason } from "../mod.ts";

/** Why a URL was left out: by the fetcher, or by the crawl's own bounds. */
export type SkipReason =
  | Reason
  | "off-site"
  | "excluded"
  | "depth"
  | "nofollow"
  | "login"
  | "trap"
  | "max-pages"
  | "duplicate"
  | "bad-sitemap";

/**
 * Why a pass could not confirm a row. Besides the reasons for a skip or a failure:
 * - `notice`, `redirect`: the page shows a notice such as "Back soon", or redirects for now.
 * - `no-item`: the page looks ordinary, but doesn't give the item.
 * - `suspect`: tonight's values were held back.
 * - `unlisted`: nothing links to the page, or no page gives the item.
 * - `missing`: the site has removed it, together with so many others that the removals wait for one pass.
 * - `out-of-scope`: the user has taken it out of the crawl.
 * - `spider-error`: the spider or the pipeline threw.
 * - `not-revisited`: `revisit` has left its page alone, and another page gives it with other values.
 * - `unfinished`: the pass has not got to it yet.
 * - `interrupted`: it was read before a long break in the pass.
 */
export type StaleReason =
  | SkipReason
  | "notice"
  | "cut-short"
  | "redirect"
  | "no-item"
  | "suspect"
  | "unlisted"
  | "missing"
  | "out-of-scope"
  | "spider-error"
  | "not-revisited"
  | "unfinished"
  | "interrupted";

/** Why a URL is skipped. */
export interface SkipCause {
  reason: SkipReason;
  /** The rule or limit that decided, in words for the user. */
  rule: string;
}

/** A URL that a crawl left out. */
export interface Skip {
  /** The URL. */
  url: string;
  /** The kind of reason. */
  reason: SkipReason;
  /** The rule or limit that decided. */
  rule: string;
  /** The page that links to it, where that is known. */
  from?: string;
  /** Whether the user gave it. */
  start?: boolean;
  /** The data of its request, such as the other columns of its row in a start list. */
  data?: Record<string, unknown>;
  /** Present if it stands for many URLs, which sitemaps list beyond a page limit: how many, with this one. */
  count?: number;
}

type CrawlSkipReason = Exclude<SkipReason, Reason>;

/** `provisional`: it depends on how the URL was reached, so another way to the same URL may still be followed. */
const CRAWL_SKIP_REASONS: Record<CrawlSkipReason, { provisional: boolean }> = {
  "off-site": { provisional: false },
  "excluded": { provisional: true },
  "depth": { provisional: true },
  "nofollow": { provisional: true },
  "login": { provisional: false },
  "trap": { provisional: true },
  "max-pages": { provisional: false },
  "duplicate": { provisional: false },
  "bad-sitemap": { provisional: false },
};

/** Whether a URL that was skipped for this reason may yet be queued in the same pass. The fetcher's reasons are final. */
export function isProvisional(reason: SkipReason): boolean {
  return reason in CRAWL_SKIP_REASONS && CRAWL_SKIP_REASONS[reason as CrawlSkipReason].provisional;
}
