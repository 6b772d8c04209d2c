/** What the log says about each URL. */
import type { GapSource } from "../../mod.ts";

/**
 * What came of a URL. An `unconfirmed` request was about to be sent and has no result in the log, because its job was
 * killed or is still waiting for the answer.
 */
export type LogOutcome = "fetched" | "revalidated" | "failed" | "refused" | "skipped" | "unconfirmed";

export const LOG_OUTCOMES: LogOutcome[] = ["fetched", "revalidated", "failed", "refused", "skipped", "unconfirmed"];

/** One request, or one decision not to send one. */
export interface LogEntry {
  /** When it was sent or decided, in ISO 8601. */
  time: string;
  /** Cut at 8,000 characters. */
  url: string;
  /** Present unless it is GET. A request's body is never logged. */
  method?: string;
  /** With its port, if it has one. */
  host: string;
  /** `fetched` is any answer but a 304 or one that is retried. `skipped` is outside a crawl's bounds. */
  outcome: LogOutcome;
  /** Present for requests. */
  kind?: "page" | "robots";
  /** The status, if an answer began. */
  status?: number;
  /** Decompressed bytes read. */
  bytes?: number;
  /** The size of the body that a 304 confirmed. */
  saved_bytes?: number;
  /** Present where the site was asked whether the page had changed, and sent the same body again instead of a 304. */
  validators_ignored?: boolean;
  /** The hash of the body that was read or confirmed. */
  hash?: string;
  /** 1 for the first try. */
  attempt?: number;
  /** The time until the headers, or the failure. */
  latency_ms?: number;
  /** The gap in force. */
  gap_ms?: number;
  /** What set that gap. */
  gap_source?: GapSource;
  /** The rule that allowed or refused it. */
  rule?: string;
  /** The hash of the robots.txt that was applied. */
  robots_version?: string;
  /** The end of the hold that this answer asked for, or that caused this refusal. */
  held_until?: string;
  /** Why it failed, was refused or was skipped. */
  reason?: string;
  /** The reason as a sentence. */
  message?: string;
  /** For a skip, the page that links to it. */
  from?: string;
  /** For a skip that stands for many URLs, their number. */
  count?: number;
  /** The User-Agent. */
  user_agent?: string;
  /** The crawl's name. */
  crawl?: string;
  /** The use that was declared. */
  use_case?: string;
  /** The policy in force. */
  policy_version?: string;
  /** The policy's entry for the host. */
  policy_domain?: string;
  /** The requests a day that the policy's entry allows. */
  daily_budget?: number;
}
