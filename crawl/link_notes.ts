/** What the rules on traps note about a link, for when its turn comes. */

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
