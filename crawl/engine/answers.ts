/** What an answer means for a crawl. These are decisions only, with no I/O. */
import type { FetchResult, Reason } from "../../mod.ts";
import { type PageState, wasGiven } from "../frontier/records/url.ts";

/** The kinds of answer that a crawl tells apart. */
export type AnswerKind = keyof typeof MEANINGS;

interface Rule {
  /** What the URL is recorded as, once it is not tried again. Only a skipped URL gets no row. */
  state: "done" | "failed" | "skipped";
  /** `host`: it waits in the queue until its host is ready. `url`: it is tried again later in the pass. */
  retry?: "host" | "url";
  /**
   * When it may hide pages that would otherwise be called gone. `unless-known` is not for a URL that stood in our way in
   * the last pass too: a members' area would otherwise keep every pass blind. The end of the pass sees to what such a URL
   * hides, by which pages went missing when it first did.
   */
  hides: "never" | "if-start" | "unless-known" | "always";
  /** Whether it is the site's word on what is at the URL, which the next pass is then compared with. */
  movesBaseline: boolean;
}

const MEANINGS = {
  /** A 2xx. */
  "page": { state: "done", hides: "never", movesBaseline: true },
  /** A 404 or 410. */
  "missing": { state: "done", hides: "never", movesBaseline: true },
  /** Any other status that the site stands by, such as 403. It says nothing about the content. */
  "error-page": { state: "done", hides: "unless-known", movesBaseline: false },
  /** We may not ask the host just now. */
  "wait": { state: "failed", retry: "host", hides: "always", movesBaseline: false },
  /** A failure that may pass. */
  "outage": { state: "failed", retry: "url", hides: "always", movesBaseline: false },
  /** A challenge or a demand for payment, which we never try to get round. */
  "blocked": { state: "failed", hides: "always", movesBaseline: false },
  /** An answer that we can't use, and that would be the same the next time. */
  "unusable": { state: "failed", hides: "unless-known", movesBaseline: false },
  /** A lasting rule leaves it out. If it used to be a page, the end of the pass sees to what lay behind it. */
  "left-out": { state: "skipped", hides: "if-start", movesBaseline: false },
  /** This run's own settings keep us from asking. */
  "not-asked": { state: "skipped", hides: "always", movesBaseline: false },
  /** The spider or the pipeline threw on it, so its links and items are unknown. */
  "spider-error": { state: "failed", hides: "always", movesBaseline: false },
} as const satisfies Record<string, Rule>;

const KIND_OF_REASON: Record<Reason, AnswerKind> = {
  "policy": "not-asked",
  "not-cached": "not-asked",
  "robots-disallowed": "left-out",
  "redirect-declined": "left-out",
  "unwanted-type": "left-out",
  "opt-out": "left-out",
  "robots-unreachable": "wait",
  "held": "wait",
  "breaker-open": "wait",
  "budget-spent": "wait",
  "blocked": "blocked",
  "http-error": "outage",
  "network-error": "outage",
  "timeout": "outage",
  "too-large": "unusable",
  "bad-encoding": "unusable",
  "bad-redirect": "unusable",
  "too-many-redirects": "unusable",
};

/** What the crawl knew of a URL before this answer. */
export interface History {
  baseline: PageState;
  /** Whether the last pass that met the URL could not read it either. */
  wasObstructed: boolean;
  /** Whether the user gave the URL, or it is a sitemap. */
  isStart: boolean;
}

/** What the crawl does with an answer. */
export interface Meaning extends Pick<Rule, "state" | "retry" | "movesBaseline"> {
  /** Whether pages that the pass doesn't meet may lie behind it, and so must not be called gone. */
  hidesOthers: boolean;
  /** Whether a page of the last good pass is there no more. */
  isGone: boolean;
}

/** A stale copy is of the kind of its `reason`: the site has said nothing new. */
export function kindOf({ reason, status = 0 }: Pick<FetchResult, "reason" | "status">): AnswerKind {
  if (reason) return KIND_OF_REASON[reason];
  if (status >= 200 && status < 300) return "page";
  return status === 404 || status === 410 ? "missing" : "error-page";
}

function hidesOthers({ hides }: Rule, { wasObstructed, isStart }: History): boolean {
  switch (hides) {
    case "never":
      return false;
    case "if-start":
      return isStart;
    case "unless-known":
      return isStart || !wasObstructed;
    case "always":
      return true;
  }
}

export function retryOf(kind: AnswerKind): Rule["retry"] {
  const rule: Rule = MEANINGS[kind];
  return rule.retry;
}

export function meaningOf(kind: AnswerKind, history: History): Meaning {
  const rule: Rule = MEANINGS[kind];
  const { state, retry, movesBaseline } = rule;
  const isGone = kind === "missing" && wasGiven(history.baseline);
  return { state, retry, movesBaseline, hidesOthers: hidesOthers(rule, history), isGone };
}
