/** How much of each daily budget was used. A budget belongs to a policy's entry, which may cover many hosts. */
import { readHost, type State } from "../../mod.ts";
import type { LogEntry } from "../log/entry.ts";
import { DAY_MS } from "../../common/time.ts";
import type { HostReport } from "./host_tally.ts";

type Budget = NonNullable<HostReport["budget"]>;

/** Counts each budget's requests on the last day on which it had any. Entries must come in order of time. */
export class BudgetTally {
  readonly #byDomain = new Map<string, Budget>();

  /** Gives the budget that the entry counts against, if any. Later entries go on changing that same object. */
  add(entry: LogEntry): Budget | undefined {
    const { policy_domain: domain, daily_budget: limit } = entry;
    if (!domain || !limit || entry.kind !== "page" || entry.outcome === "unconfirmed") return undefined;
    const day = entry.time.slice(0, "YYYY-MM-DD".length);
    const budget = this.#byDomain.get(domain) ?? { domain, day, used: 0, limit };
    this.#byDomain.set(domain, budget);
    if (budget.day !== day) {
      budget.day = day;
      budget.used = 0;
    }
    budget.used++;
    budget.limit = limit;
    return budget;
  }

  /** Takes the fetcher's count where it is for the same day. It includes the requests that a filter left out. */
  async useStoredCounts(state: State): Promise<void> {
    for (const budget of this.#byDomain.values()) {
      const stored = await readHost(state, budget.domain);
      const dayNumber = Date.parse(budget.day) / DAY_MS;
      if (stored?.day === dayNumber) budget.used = stored.used;
    }
  }
}
