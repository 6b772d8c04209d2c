/** An entry's final answer, and the visits that record it. These are decisions only, with no I/O. */
import type { Exchange, PageResult } from "../../mod.ts";
import type { QueueEntry } from "../frontier/records/queue_entry.ts";
import { keyOfEntry } from "../frontier/records/url.ts";
import type { Obstacle, Route, Visit, VisitOutcome } from "../history/visit.ts";
import { type CrawlRequest, requestOf } from "../request.ts";
import type { SkipCause } from "../skip.ts";
import type { LoginAttempt } from "./login.ts";
import type { Refusal } from "./redirect_guard.ts";

/** What the fetcher made of an entry. */
export interface Answer extends LoginAttempt {
  /** The requests that its redirects led to, and why the next was not made, if it wasn't. */
  hops: CrawlRequest[];
  refusal?: Refusal;
  /** Every redirect that it met, whether or not that was followed. `to` is the key of the target. */
  redirects: { to: string; isPermanent: boolean }[];
  /** The Set-Cookie lines of those redirects. */
  redirectCookies?: string[];
  /** The hops that gave a page or a redirect. It stays empty unless there is an archive. */
  exchanges: Exchange[];
  /** The copy that was stored before the request, if the believed reading of it was made in another way. */
  earlierCopy?: PageResult;
}

const LONGEST_RULE = 500;

/** What went wrong, as a sentence. */
export function troubleOf({ result, refusal }: Answer): string {
  return (refusal?.rule ?? result.message ?? `The site answered ${result.status}`).slice(0, LONGEST_RULE);
}

export function skipCauseOf({ result, refusal }: Answer): SkipCause {
  if (refusal) return { reason: refusal.reason, rule: refusal.rule };
  // The policy's sentence names its rule already.
  const rule = result.reason === "policy" ? result.message : result.rule ?? result.message;
  return { reason: result.reason!, rule: rule! };
}

export function obstacleOf(answer: Answer): Obstacle {
  return { reason: answer.refusal?.reason ?? answer.result.reason ?? "http-error", message: troubleOf(answer) };
}

/** The outcome of an answer for which the URL is skipped. */
export function outcomeOfSkip(answer: Answer): VisitOutcome {
  const { reason, message } = obstacleOf(answer);
  if (reason === "opt-out") return { kind: "withheld", cut: { reason, message } };
  if (!answer.refusal || reason === "trap") return { kind: "unread", reason, message };
  const { to, isPermanent } = answer.redirects.at(-1)!;
  return { kind: "moved", to: reason === "duplicate" ? to : undefined, isPermanent };
}

function routeOf(entry: QueueEntry, request: CrawlRequest, from: string | undefined): Route {
  const { url: _url, ...fields } = requestOf(request);
  const isPlainGet = Object.values(fields).every((value) => value === undefined);
  const kind = entry.kind === "start" || entry.kind === "sitemap" ? entry.kind : undefined;
  return { request: isPlainGet ? undefined : fields, depth: entry.depth || undefined, kind, from };
}

/** A visit for the entry's own URL, and one for each that it was redirected to. `last` is what the last one showed. */
export function visitsOf(
  entry: QueueEntry,
  { hops, redirects }: Pick<Answer, "hops" | "redirects">,
  last: Omit<Visit, "at" | "route">,
): Visit[] {
  const at = Date.now();
  const requests = entry.kind === "sitemap" ? [entry] : [entry, ...hops];
  const keys = requests.map(keyOfEntry);
  return requests.map((request, i) => {
    // A chain may come back to a URL, as when a site sets a cookie. That URL was still reached as it was the first time.
    const first = keys.indexOf(keys[i]);
    const route = routeOf(entry, request, first === 0 ? entry.parent ?? entry.linkedFrom : keys[first - 1]);
    if (i === requests.length - 1) return { at, route, ...last, isWritten: entry.isWritten };
    return { at, route, outcome: { kind: "moved", ...redirects[i] } };
  });
}
