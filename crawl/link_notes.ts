/** What the rules on traps note about a link or a host. The frontier stores it for them. */

/** How many links in a row, up to this one, have been steps of each kind. It is stored with a queue entry. */
export interface TrapCounters {
  /** It begins again at each date that shows something new. */
  calendarSteps?: number;
  /** The digests of what the last dates have shown. */
  shownOnDates?: string[];
  seriesSteps?: number;
  querySteps?: number;
  series?: SeriesState;
  folder?: FolderState;
  suspicion?: Suspicion;
}

/** What a relative link knows of its page. */
export interface FolderState {
  /** The digest of the page's relative links to folders, and of its text if the page before had the same links. */
  links: string;
  text?: string;
  /** The number of segments in its URL. */
  depth: number;
  /** How many folders in a row, each below the last, have shown this page again. */
  repeats: number;
}

/** Why a link may lead to a copy. It is stored with the queue entry. */
export interface Suspicion {
  /** `return`: the parameter holds the URL of the linking page. `variant`: the parameter stands more than once. */
  kind: "return" | "variant";
  name: string;
}

/** What a link to a later page knows of the series so far. It is stored with the queue entry. */
export interface SeriesState {
  /** The digest of the linking page's links. */
  links: string;
  /** The digests of its text. Reading that needs a tree, so they are absent while the links alone show a change. */
  text?: TextDigests;
  /** How many pages in a row will have been repeats, if the linked page is one. */
  repeats: number;
  /** How many pages have differed from the one before in more than an echo: a page number, a time or a request id. */
  changes: number;
  /** Whether the linking page differed from the one before only in an echo. */
  wasEcho?: boolean;
  /** Set once a real change has followed such a page. In this series, what looks like an echo is then content. */
  echoIsContent?: boolean;
}

interface TextDigests {
  exact: string;
  /** Without times, request ids, and the numbers that may be those of the `pager`. */
  loose: string;
  pager: Pager;
}

/** The values of the series' parameter that two neighbouring pages may show. */
export interface Pager {
  lowest: number;
  highest: number;
  /** 20 for `?offset=40` after `?offset=20`, where a page may also call itself page 3. */
  pageSize: number;
}

/** A parameter that has held a cookie's value. It is stored with its host, for pages that come from the cache. */
export interface SessionParameter {
  name: string;
  /** The length of its values. A story's `sid=7` is not taken for a session's `sid=5f2c9a41d07be386`. */
  length: number;
  /** Until the site is known to make up new values, only the one with this hash counts. It may be a default setting. */
  onlyValue?: string;
}
