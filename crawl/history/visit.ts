/** What a pass records of one request. A visit is stored once, and is never edited. */
import type { Row } from "../extract/page.ts";
import type { CrawlRequest } from "../request.ts";
import type { StaleReason } from "../skip.ts";
import type { Look } from "./look.ts";

/** Why a page was not read. */
export interface Obstacle {
  reason: StaleReason;
  /** The same as a sentence. */
  message: string;
}

/** How a page was reached. It is enough to ask for the page again. */
export interface Route {
  /** Absent for a plain GET. */
  request?: Omit<CrawlRequest, "url">;
  /** Absent for 0. */
  depth?: number;
  /** What a start URL redirects to is of the kind `start` too, since the globs apply to neither. */
  kind?: "start" | "sitemap";
  /** The key of the page, sitemap or redirect that led to it. */
  from?: string;
}

/** The fields of a row that differ from night to night even if its values don't. */
export interface Stamp {
  status?: number;
  /** The hash of the body. */
  hash?: string;
  fetchedAt: number;
  outcome: Row["outcome"];
}

/** What a page was read with. Readings that differ in one of these may differ although the page doesn't. */
export interface Reader {
  /** The spider's version. */
  spider?: string;
  /** Stands for the spider's key. */
  keying?: string;
  /** The hash of the request's data. */
  data?: string;
  /** Stands for the settings with which text or items are compared. */
  method?: string;
  /** Doorstep's own way of reading pages. See `READING_VERSION`. */
  version?: number;
}

/** What an answer held. */
export interface Reading extends Stamp, Reader {
  /** Present for a text of any kind. */
  look?: Look;
  /** The purposes that it refuses, joined, if there are any. They may change while the body does not. */
  optOuts?: string;
  /** The hash of its text or of its items, if those are compared. A text is stored under this id. */
  compared?: string;
  /** Set if the believed reading was made in another way, and its body gives the same when it is read as this one was. */
  readsAsBefore?: true;
  /** How many items it gave, and whether the pipeline dropped others because another page had given them. */
  items?: number;
  hadDuplicates?: true;
  /** The ids of its stored `PageDigests`, and of its stored row or items. */
  digests?: string;
  payload?: string;
  /** Set if what is stored of it must be deleted at some time. */
  expires?: true;
  /** Stands for all besides the body that its rows depend on. Absent if code of the user's has made them. */
  recipe?: string;
}

export type VisitOutcome =
  /** A 2xx. `cut` says why some of its links were not read. */
  | { kind: "page"; cut?: Obstacle }
  | { kind: "sitemap"; cut?: Obstacle }
  /** A 404 or 410. */
  | { kind: "missing" }
  /** `to` is the key of the target. It is absent if the target is outside the crawl. */
  | { kind: "moved"; to?: string; isPermanent: boolean }
  /** It opts out of the crawl's purpose. */
  | { kind: "withheld"; cut?: Obstacle }
  | ({ kind: "unread" } & Obstacle);

/** What one pass learnt from one request. */
export interface Visit {
  /** Absent where the URL was skipped without its turn, or is still queued. */
  at?: number;
  route: Route;
  outcome: VisitOutcome;
  /** Present if the answer made a row, as a 404 and a failure do too. A page that opts out has only its stamp and look. */
  reading?: Reading;
  /** Whether its row is given out only after the comparison, which says whether the page has gone. */
  rowWaits?: true;
  /** Whether an earlier release has given out its rows already. */
  isWritten?: true;
  /** The id of the stored response, for a loop that gets the page after the comparison. */
  response?: string;
}

export function stampOf({ status, hash, fetchedAt, outcome }: Stamp): Stamp {
  return { status, hash, fetchedAt, outcome };
}

/** Whether a status says that there is no such page. */
export function isMissing(status: number | undefined): boolean {
  return status === 404 || status === 410;
}
