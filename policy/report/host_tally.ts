/** Adding up one host's entries in the log. */
import type { LogEntry } from "../log/entry.ts";
import { HostHealth, succeeded } from "./health.ts";
import { type TimeAxis, Timeline } from "./timeline.ts";

/** One host in a report. */
export interface HostReport {
  /** With its port, if it has one. */
  host: string;
  /** Requests sent, robots.txt included. */
  requests: number;
  /** Requests that were announced, and may have been sent. */
  unconfirmed: number;
  /** The shortest time from one request to the next. Absent with fewer than two. */
  shortestGapMs?: number;
  /** The gap that was required at that point. */
  requiredGapMs?: number;
  /** Requests that came sooner than the gap in force. */
  shortGaps: number;
  /** Answers that asked for a pause. */
  holds: number;
  /** The pauses during which nothing was sent. */
  holdsKept: number;
  /** The share of requests that succeeded, from 0 to 1. A 404 is an answer; a 403 is not. */
  successRate: number;
  /** The share of page requests that were answered 304, from 0 to 1. */
  revalidatedShare: number;
  /** Requests that asked whether a page had changed, and got the same body again instead of a 304. */
  validatorsIgnored: number;
  /** Whether that happened three times or more, and there was not one 304. */
  neverHonoursValidators: boolean;
  /** Decompressed bytes read. */
  bytes: number;
  /** Bytes that 304s spared. */
  bytesSaved: number;
  /** URLs refused or skipped, by reason. */
  skips: Record<string, number>;
  /** Under a daily budget: the page requests of the policy's entry on the last UTC day on which it had any. */
  budget?: { domain: string; day: string; used: number; limit: number };
  /** The User-Agents that were sent to the host. */
  userAgents: string[];
  /** Requests, failures and holds (1 or 0) in each step of the report's time. */
  timeline: { requests: number[]; errors: number[]; held: number[] };
}

/** The log's times are whole milliseconds, and an answer is read a moment after it has arrived. */
const SLACK_MS = 5;
/** A request is compared with this many of the latest holds, so that a log with very many holds stays quick to read. */
const HOLDS_COMPARED = 100;
/** A page or two may come again only because their files were saved again. */
const MISSES_TO_JUDGE_VALIDATORS = 3;

/** A pause that an answer asked for. */
interface Hold {
  from: number;
  until: number;
  /** False if a request was sent during the pause. */
  kept: boolean;
}

function share(part: number, whole: number): number {
  return whole > 0 ? part / whole : 0;
}

/** Adds up one host's entries, which must come in order of time. */
export class HostTally {
  readonly health: HostHealth;
  readonly timeline = new Timeline();
  /** Set from outside, since several hosts may share one budget. */
  budget: HostReport["budget"];

  #requests = 0;
  #successes = 0;
  #pageRequests = 0;
  #revalidated = 0;
  #validatorsIgnored = 0;
  #unconfirmed = 0;
  #bytes = 0;
  #bytesSaved = 0;
  readonly #skips: Record<string, number> = {};
  readonly #userAgents = new Set<string>();
  #lastRequestAt?: number;
  #shortGaps = 0;
  #shortestGap?: { shortestGapMs: number; requiredGapMs: number };
  readonly #holds: Hold[] = [];

  constructor(readonly host: string) {
    this.health = new HostHealth(host);
  }

  /** `time` is the entry's time, and `step` the step of the timeline in which that lies. */
  add(entry: LogEntry, time: number, step: number): void {
    // A crawl logs its own reason for a redirect that it declines, so the fetcher's entry would count it twice.
    if (entry.crawl && entry.reason === "redirect-declined") return;
    if (entry.outcome === "unconfirmed") this.#unconfirmed++;
    else if (entry.kind) this.#addRequest(entry, time, step);
    else this.#addSkip(entry.reason!, entry.count ?? 1);
  }

  report(axis: TimeAxis): HostReport {
    const report: HostReport = {
      host: this.host,
      requests: this.#requests,
      unconfirmed: this.#unconfirmed,
      shortGaps: this.#shortGaps,
      holds: this.#holds.length,
      holdsKept: this.#holds.filter(({ kept }) => kept).length,
      successRate: share(this.#successes, this.#requests),
      revalidatedShare: this.#revalidated / Math.max(this.#pageRequests, 1),
      validatorsIgnored: this.#validatorsIgnored,
      neverHonoursValidators: this.#revalidated === 0 && this.#validatorsIgnored >= MISSES_TO_JUDGE_VALIDATORS,
      bytes: this.#bytes,
      bytesSaved: this.#bytesSaved,
      skips: this.#skips,
      userAgents: [...this.#userAgents],
      timeline: this.timeline.finish(axis, this.#holds),
      ...this.#shortestGap,
    };
    if (this.budget) report.budget = this.budget;
    return report;
  }

  #addSkip(reason: string, count: number): void {
    this.#skips[reason] = (this.#skips[reason] ?? 0) + count;
  }

  #addRequest(entry: LogEntry, time: number, step: number): void {
    this.#requests++;
    this.timeline.addRequest(step);
    if (succeeded(entry)) this.#successes++;
    else this.timeline.addError(step);
    if (entry.kind === "page") this.#pageRequests++;
    if (entry.status === 304) this.#revalidated++;
    if (entry.validators_ignored) this.#validatorsIgnored++;
    this.#bytes += entry.bytes ?? 0;
    this.#bytesSaved += entry.saved_bytes ?? 0;
    this.#userAgents.add(entry.user_agent!);
    this.health.add(entry, time);
    this.#judgeGap(entry, time);
    this.#judgeHolds(entry, time);
  }

  #judgeGap({ gap_ms: requiredGapMs = 0 }: LogEntry, time: number): void {
    const previousAt = this.#lastRequestAt;
    this.#lastRequestAt = time;
    if (previousAt === undefined) return;
    const gapMs = time - previousAt;
    if (gapMs < requiredGapMs) this.#shortGaps++;
    if (!this.#shortestGap || gapMs < this.#shortestGap.shortestGapMs) {
      this.#shortestGap = { shortestGapMs: gapMs, requiredGapMs };
    }
  }

  #judgeHolds({ latency_ms = 0, held_until }: LogEntry, time: number): void {
    for (const hold of this.#holds.slice(-HOLDS_COMPARED)) {
      if (time > hold.from + SLACK_MS && time < hold.until - SLACK_MS) hold.kept = false;
    }
    // A hold begins when its answer arrives. A request that left before then could not have known of it.
    if (held_until) this.#holds.push({ from: time + latency_ms, until: Date.parse(held_until), kept: true });
  }
}
