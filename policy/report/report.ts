/** What was done to each host, worked out from the log. */
import type { State } from "../../mod.ts";
import { DAY_MS } from "../gate.ts";
import { type Alert, Health, succeeded } from "./health.ts";
import type { LogEntry } from "../log/format.ts";
import { type LogFilter, readLog } from "../log/reader.ts";

/** One host in a {@linkcode Report}. */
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
  /** Of these, the ones in which nothing was sent. */
  holdsKept: number;
  /** The share of requests that succeeded, from 0 to 1. A 404 is an answer; a 403 is not. */
  successRate: number;
  /** The share of page requests that were answered 304, from 0 to 1. */
  revalidatedShare: number;
  /** Decompressed bytes read. */
  bytes: number;
  /** Bytes that 304s spared. */
  bytesSaved: number;
  /** URLs refused or skipped, by reason. */
  skips: Record<string, number>;
  /** Under a daily budget: the page requests of the policy's entry on the last UTC day on which it had any. */
  budget?: { domain: string; day: string; used: number; limit: number };
  /** The User-Agents that it saw. */
  userAgents: string[];
  /** Requests, failures and holds (1 or 0) in each step of the report's time. */
  timeline: { requests: number[]; errors: number[]; held: number[] };
}

/** What {@linkcode buildReport} resolves to. */
export interface Report {
  /** The time of the first entry. */
  from: Date;
  /** The time of the last. */
  to: Date;
  /** The length of one step of the timelines, which begin at `from`. */
  stepMs: number;
  /** The hosts that were asked for something, or that refused, busiest first. */
  hosts: HostReport[];
  /** Links to other hosts, which were not followed. */
  offSiteLinks: number;
  /** The hosts that are failing in the last hour. */
  alerts: Alert[];
  /** The policy versions that were in force. */
  policyVersions: string[];
}

const STEPS = 120;
/** The log's times are whole milliseconds, and an answer is read a moment after it has arrived. */
const SLACK_MS = 5;

/** Adds up one host's entries, which come in order of time. */
class Tally {
  readonly report: HostReport;
  readonly health: Health;
  #counts = { good: 0, pages: 0, revalidated: 0 };
  #lastAt?: number;
  #holds: { from: number; until: number; broken?: boolean }[] = [];

  constructor(host: string) {
    this.health = new Health(host);
    this.report = {
      host,
      requests: 0,
      unconfirmed: 0,
      shortGaps: 0,
      holds: 0,
      holdsKept: 0,
      successRate: 0,
      revalidatedShare: 0,
      bytes: 0,
      bytesSaved: 0,
      skips: {},
      userAgents: [],
      timeline: { requests: [], errors: [], held: [] },
    };
  }

  add(entry: LogEntry, time: number, step: number): void {
    const { report } = this;
    if (entry.outcome === "unconfirmed") return void report.unconfirmed++;
    // A crawl gives its own reason for a redirect that it declines.
    if (entry.crawl && entry.reason === "redirect-declined") return;
    if (!entry.kind) return void (report.skips[entry.reason!] = (report.skips[entry.reason!] ?? 0) + 1);
    const [good, counts] = [succeeded(entry), this.#counts];
    report.successRate = (counts.good += +good) / ++report.requests;
    counts.pages += +(entry.kind === "page");
    report.revalidatedShare = (counts.revalidated += +(entry.status === 304)) / (counts.pages || 1);
    report.bytes += entry.bytes ?? 0;
    report.bytesSaved += entry.saved_bytes ?? 0;
    if (!report.userAgents.includes(entry.user_agent!)) report.userAgents.push(entry.user_agent!);
    report.timeline.requests[step] = (report.timeline.requests[step] ?? 0) + 1;
    report.timeline.errors[step] = (report.timeline.errors[step] ?? 0) + +!good;
    this.health.add(entry, time);
    this.#judgePace(entry, time);
  }

  /** Makes each step of the timeline twice as long. */
  widen(): void {
    const { timeline } = this.report;
    for (const name of ["requests", "errors"] as const) {
      const old = timeline[name];
      timeline[name] = Array.from(
        { length: Math.ceil(old.length / 2) },
        (_, i) => (old[2 * i] ?? 0) + (old[2 * i + 1] ?? 0),
      );
    }
  }

  finish(from: number, stepMs: number, length: number): HostReport {
    const { timeline } = this.report;
    for (const name of ["requests", "errors", "held"] as const) {
      timeline[name] = Array.from({ length }, (_, i) => timeline[name][i] ?? 0);
    }
    for (const hold of this.#holds) {
      // The step in which a hold ends is left out, or the next request would seem to lie inside it.
      const [first, end] = [hold.from, hold.until].map((time) => Math.floor((time - from) / stepMs));
      timeline.held.fill(1, first, Math.max(end, first + 1));
    }
    return { ...this.report, holds: this.#holds.length, holdsKept: this.#holds.filter(({ broken }) => !broken).length };
  }

  #judgePace({ gap_ms = 0, latency_ms = 0, held_until }: LogEntry, time: number): void {
    const { report } = this;
    const gapMs = time - (this.#lastAt ?? -Infinity);
    if (gapMs < gap_ms) report.shortGaps++;
    if (gapMs < (report.shortestGapMs ?? Infinity)) [report.shortestGapMs, report.requiredGapMs] = [gapMs, gap_ms];
    this.#lastAt = time;
    for (const hold of this.#holds.slice(-100)) {
      hold.broken ||= time > hold.from + SLACK_MS && time < hold.until - SLACK_MS;
    }
    if (held_until) this.#holds.push({ from: time + latency_ms, until: Date.parse(held_until) });
  }
}

/** Adds up the log, or the part of it that the filter lets through. */
export async function buildReport(
  state: State,
  filter: Pick<LogFilter, "host" | "since" | "until" | "crawl"> = {},
): Promise<Report> {
  const tallies = new Map<string, Tally>();
  const budgets = new Map<string, NonNullable<HostReport["budget"]>>();
  const versions = new Set<string>();
  const now = +(filter.until ?? Date.now());
  let [from, to, stepMs, offSiteLinks] = [Infinity, now, 10, 0];
  for await (const entry of readLog(state, filter)) {
    to = Date.parse(entry.time);
    from = Math.min(from, to);
    for (; to - from >= STEPS * stepMs; stepMs *= 2) tallies.forEach((tally) => tally.widen());
    if (entry.policy_version) versions.add(entry.policy_version);
    if (entry.reason === "off-site" && entry.from) {
      offSiteLinks++;
      continue;
    }
    if (!tallies.has(entry.host)) tallies.set(entry.host, new Tally(entry.host));
    const tally = tallies.get(entry.host)!;
    tally.add(entry, to, Math.floor((to - from) / stepMs));
    const { policy_domain: domain, daily_budget: limit } = entry;
    if (!domain || !limit || entry.kind !== "page" || entry.outcome === "unconfirmed") continue;
    const [day, budget] = [entry.time.slice(0, 10), budgets.get(domain) ?? { domain, day: "", used: 0, limit }];
    budgets.set(
      domain,
      tally.report.budget = Object.assign(budget, { day, limit, used: day === budget.day ? budget.used + 1 : 1 }),
    );
  }
  from = Math.min(from, to);
  // The fetcher's own count also has the requests that the filter leaves out.
  for (const budget of budgets.values()) {
    const { pace } = (await state.get<{ pace: { day: number; used: number } }>(["host", budget.domain])).value ?? {};
    if (pace?.day === Date.parse(budget.day) / DAY_MS) budget.used = pace.used;
  }
  const hosts = [...tallies.values()].map((tally) => tally.finish(from, stepMs, Math.floor((to - from) / stepMs) + 1));
  return {
    from: new Date(from),
    to: new Date(to),
    stepMs,
    hosts: hosts.sort((a, b) => b.requests - a.requests || a.host.localeCompare(b.host)),
    offSiteLinks,
    alerts: [...tallies.values()].flatMap(({ health }) => health.alert(now) ?? []),
    policyVersions: [...versions],
  };
}
