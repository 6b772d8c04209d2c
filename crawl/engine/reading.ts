/** An entry's final answer with what is known of its URL, and the sentences that say why it gave no page. */
import type { Exchange } from "../../mod.ts";
import type { SkipCause } from "../skip.ts";
import type { QueueEntry } from "../frontier/records/queue_entry.ts";
import type { ReachedBy } from "../frontier/records/url.ts";
import { type CrawlRequest, requestOf } from "../request.ts";
import type { AnswerKind, History } from "./answers.ts";
import type { LoginAttempt } from "./login.ts";
import type { Remembered } from "./pass_memory.ts";
import type { Refusal } from "./redirect_guard.ts";

/** What the fetcher made of an entry. */
export interface Answer extends LoginAttempt {
  /** The requests that its redirects led to, and why the next was not made, if it wasn't. */
  hops: CrawlRequest[];
  refusal?: Refusal;
  /** Where the last redirect pointed, whether or not it was followed. */
  lastTarget?: string;
  /** The Set-Cookie lines of those redirects. */
  redirectCookies?: string[];
  /** The hops that gave a page or a redirect. It stays empty unless there is an archive. */
  exchanges: Exchange[];
}

/** All that is known about one answer before it is read. */
export interface Reading extends Answer, Remembered {
  entry: QueueEntry;
  /** The last request of the chain, and the key of its record. */
  request: CrawlRequest;
  key: string;
  history: History;
  kind: AnswerKind;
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

export function whyNotStored({ request, wasUnstored }: Reading): string {
  if (request.method !== undefined) return `The answer to a ${request.method} is never stored`;
  if (wasUnstored) return "It was not stored, because of no-store";
  return "It is past its retention, or was pruned, or was asked for with other headers";
}

export function reachedBy({ entry, request }: Reading): ReachedBy {
  const { url: _url, ...fields } = requestOf(request);
  return { ...fields, depth: entry.depth || undefined, kind: entry.kind === "start" ? "start" : undefined };
}
