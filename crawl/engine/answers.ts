/** What an answer means for a crawl's queue. These are decisions only, with no I/O. */
import type { FetchResult, Reason } from "../../mod.ts";
import { isMissing } from "../history/visit.ts";

/** The kinds of answer that a crawl tells apart. */
export type AnswerKind = keyof typeof MEANINGS;

/** What the crawl does with an answer. */
export interface Meaning {
  /** What the URL is recorded as, once it is not tried again. Only a skipped URL gets no row. */
  state: "done" | "failed" | "skipped";
  /** `host`: it waits in the queue until its host is ready. `url`: it is tried again later in the pass. */
  retry?: "host" | "url";
  /** Whether it is the site's word on what is at the URL. */
  isServed?: true;
}

const MEANINGS = {
  /** A 2xx. */
  "page": { state: "done", isServed: true },
  /** A 404 or 410. */
  "missing": { state: "done", isServed: true },
  /** Any other status that the site stands by, such as 403. It says nothing about the content. */
  "error-page": { state: "done" },
  /** We may not ask the host just now. */
  "wait": { state: "failed", retry: "host" },
  /** A failure that may pass. */
  "outage": { state: "failed", retry: "url" },
  /** A challenge or a demand for payment, which we never try to get round. */
  "blocked": { state: "failed" },
  /** An answer that we can't use, and that would be the same the next time. */
  "unusable": { state: "failed" },
  /** A lasting rule leaves it out. */
  "left-out": { state: "skipped" },
  /** This run's own settings keep us from asking. */
  "not-asked": { state: "skipped" },
} as const satisfies Record<string, Meaning>;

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
  "crashed": "unusable",
  "bad-encoding": "unusable",
  "bad-redirect": "unusable",
  "too-many-redirects": "unusable",
};

/** A stale copy is of the kind of its `reason`: the site has said nothing new. */
export function kindOf({ reason, status = 0 }: Pick<FetchResult, "reason" | "status">): AnswerKind {
  if (reason) return KIND_OF_REASON[reason];
  if (status >= 200 && status < 300) return "page";
  return isMissing(status) ? "missing" : "error-page";
}

export function meaningOf(kind: AnswerKind): Meaning {
  return MEANINGS[kind];
}
