/** What was done to each host, worked out from the log. */
import type { State } from "../../mod.ts";
import type { LogEntry } from "../log/entry.ts";
import { type LogFilter, readLog } from "../log/reader.ts";
import { BudgetTally } from "./budgets.ts";
import type { Alert } from "./health.ts";
import { type HostReport, HostTally } from "./host_tally.ts";
import { FIRST_STEP_MS, MOST_STEPS, stepAt, type TimeAxis } from "./timeline.ts";

/** What {@linkcode buildReport} resolves to. */
export interface Report {
  /** The time of the first entry. */
  from: Date;
  /** The time of the last entry. */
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

function busiestFirst(first: HostReport, second: HostReport): number {
  return second.requests - first.requests || first.host.localeCompare(second.host);
}

/** Adds up entries in one reading, without keeping them. They must come in order of time. */
class ReportBuilder {
  readonly budgets = new BudgetTally();
  readonly #tallies = new Map<string, HostTally>();
  readonly #policyVersions = new Set<string>();
  #offSiteLinks = 0;
  #axis?: TimeAxis;

  add(entry: LogEntry): void {
    const time = Date.parse(entry.time);
    const axis = this.#extendAxisTo(time);
    if (entry.policy_version) this.#policyVersions.add(entry.policy_version);
    // A host that is only linked to gets no line of its own, or such hosts would crowd out the crawled ones.
    if (entry.reason === "off-site" && entry.from) {
      this.#offSiteLinks++;
      return;
    }
    const tally = this.#tallies.get(entry.host) ?? new HostTally(entry.host);
    this.#tallies.set(entry.host, tally);
    tally.add(entry, time, stepAt(axis, time));
    const budget = this.budgets.add(entry);
    if (budget) tally.budget = budget;
  }

  /** The alerts are those of the hour before `now`. */
  finish(now: number): Report {
    const axis = this.#axis ?? { from: now, to: now, stepMs: FIRST_STEP_MS };
    const tallies = [...this.#tallies.values()];
    return {
      from: new Date(axis.from),
      to: new Date(axis.to),
      stepMs: axis.stepMs,
      hosts: tallies.map((tally) => tally.report(axis)).sort(busiestFirst),
      offSiteLinks: this.#offSiteLinks,
      alerts: tallies.flatMap(({ health }) => health.alert(now) ?? []),
      policyVersions: [...this.#policyVersions],
    };
  }

  /** How long the log is isn't known until its end. So the steps begin short, and double whenever there are too many. */
  #extendAxisTo(time: number): TimeAxis {
    this.#axis ??= { from: time, to: time, stepMs: FIRST_STEP_MS };
    const axis = this.#axis;
    axis.from = Math.min(axis.from, time);
    axis.to = time;
    while (stepAt(axis, time) >= MOST_STEPS) {
      axis.stepMs *= 2;
      for (const { timeline } of this.#tallies.values()) timeline.doubleSteps();
    }
    return axis;
  }
}

/** Adds up the log, or the part of it that the filter lets through. */
export async function buildReport(
  state: State,
  filter: Pick<LogFilter, "host" | "since" | "until" | "crawl"> = {},
): Promise<Report> {
  const now = filter.until?.getTime() ?? Date.now();
  const builder = new ReportBuilder();
  for await (const entry of readLog(state, filter)) builder.add(entry);
  await builder.budgets.useStoredCounts(state);
  return builder.finish(now);
}
