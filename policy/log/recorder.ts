/** Turning what a fetcher or a crawl reports into entries of the log. */
import type { FetcherEvent, RequestEvent, State } from "../../mod.ts";
import { withoutPort } from "../host_names.ts";
import type { Policy } from "../policy.ts";
import { storePolicy } from "../versions.ts";
import type { LogEntry, LogOutcome } from "./entry.ts";
import { LogWriter } from "./writer.ts";

export type IntentEvent = Exclude<FetcherEvent, { type: "request" | "refusal" }>;
type RefusalEvent = Extract<FetcherEvent, { type: "refusal" }>;
/** The fields of an entry that depend on what happened. The recorder adds the others. */
type Facts = Partial<LogEntry> & { outcome: LogOutcome };

/** Longer texts are cut, so that any entry fits in a block. */
const LONGEST = { url: 8000, message: 1000, skipRule: 1000, method: 100, userAgent: 500, crawlName: 100 };

/** The fetcher has already reported a crawl's skip for one of these reasons, as a refusal. */
const LOGGED_AS_REFUSALS = ["policy", "robots-disallowed", "not-cached", "unwanted-type", "opt-out"];

/** What is the same for all of a job's entries. */
export interface JobFacts {
  policy?: Policy;
  use?: string;
  userAgent: string;
  /** A function, since a crawl learns its name only after the gate has been opened. */
  crawlName: () => string | undefined;
}

function methodToLog({ method = "GET" }: FetcherEvent): string | undefined {
  return method === "GET" ? undefined : method.slice(0, LONGEST.method);
}

/** The method, which rule decided, and what went wrong if anything did. */
function decisionFacts(event: RequestEvent | RefusalEvent): Partial<LogEntry> {
  const { rule, robotsVersion, reason } = event;
  const message = event.message?.slice(0, LONGEST.message);
  return { method: methodToLog(event), rule, robots_version: robotsVersion, reason, message };
}

function outcomeOf({ reason, status }: RequestEvent): LogOutcome {
  if (reason) return "failed";
  return status === 304 ? "revalidated" : "fetched";
}

function requestFacts(event: RequestEvent): Facts {
  return {
    outcome: outcomeOf(event),
    kind: event.kind,
    status: event.status,
    bytes: event.bytes,
    saved_bytes: event.savedBytes,
    validators_ignored: event.validatorsIgnored,
    hash: event.hash,
    attempt: event.attempt,
    latency_ms: Math.round(event.latencyMs),
    // Rounded down, since the log's times are whole milliseconds and a gap that was kept must not look too short.
    gap_ms: Math.floor(event.gapMs),
    gap_source: event.gapSource,
    held_until: event.heldUntil?.toISOString(),
    ...decisionFacts(event),
  };
}

/** The host of a URL in its normal form, `scheme://host/path`. This runs for every skipped link, so it parses nothing. */
function hostOf(url: string): string {
  const [_scheme, _empty, host] = url.split("/", 3);
  return host;
}

/** Logs one job. */
export class Recorder {
  readonly #state: State;
  readonly #job: JobFacts;
  readonly #writer: LogWriter;
  #policyStored?: Promise<void>;
  #lastTime = { ms: NaN, iso: "" };

  constructor(state: State, job: JobFacts) {
    this.#state = state;
    this.#job = job;
    this.#writer = new LogWriter(state);
  }

  /** Resolves once the intent, and the policy that allows the request, would survive a crash. */
  recordIntent(event: IntentEvent): Promise<unknown> {
    const { id, url, time, kind } = event;
    this.#storePolicyOnce();
    const entry = this.#entry(url, time, { outcome: "unconfirmed", kind, method: methodToLog(event) });
    const stored = this.#writer.announce(id, entry);
    return this.#policyStored ? Promise.all([this.#policyStored, stored]) : stored;
  }

  recordWithdrawal({ id }: IntentEvent): void {
    this.#writer.withdraw(id);
  }

  /** Gives the entry that it has logged. */
  recordRequest(event: RequestEvent): LogEntry {
    const entry = this.#entry(event.url, event.time, requestFacts(event));
    this.#add(entry, event.id);
    return entry;
  }

  recordRefusal(event: RefusalEvent): void {
    const facts: Facts = { outcome: "refused", held_until: event.retryAt?.toISOString(), ...decisionFacts(event) };
    this.#add(this.#entry(event.url, event.time, facts));
  }

  recordSkip(skip: { url: string; reason: string; rule: string; from?: string; count?: number }): void {
    const { url, reason, rule, from, count } = skip;
    if (LOGGED_AS_REFUSALS.includes(reason)) return;
    const facts: Facts = { outcome: "skipped", reason, rule: rule.slice(0, LONGEST.skipRule), from, count };
    this.#add(this.#entry(url, new Date(), facts));
  }

  /** Resolves once all that was recorded is stored. */
  async flush(): Promise<void> {
    await Promise.all([this.#policyStored, this.#writer.flush()]);
  }

  #add(entry: LogEntry, intentId?: string): void {
    this.#storePolicyOnce();
    this.#writer.add(entry, intentId);
  }

  /** The policy is stored with its first entry and no sooner, so that a dry run leaves no version behind. */
  #storePolicyOnce(): void {
    if (!this.#job.policy || this.#policyStored) return;
    this.#policyStored = storePolicy(this.#state, this.#job.policy);
    // A failure is not lost here: the next intent or flush waits for this promise, and reports it.
    this.#policyStored.catch(() => {});
  }

  /** Entries come in bursts, many to a millisecond. */
  #isoTime(time: Date): string {
    if (time.getTime() !== this.#lastTime.ms) this.#lastTime = { ms: time.getTime(), iso: time.toISOString() };
    return this.#lastTime.iso;
  }

  #entry(url: string, time: Date, facts: Facts): LogEntry {
    const { policy, use, crawlName } = this.#job;
    const host = hostOf(url);
    const rules = policy?.rulesFor(withoutPort(host));
    const userAgent = rules?.user_agent ?? this.#job.userAgent;
    const isRequest = facts.kind !== undefined;
    return {
      time: this.#isoTime(time),
      url: url.slice(0, LONGEST.url),
      host,
      ...facts,
      user_agent: isRequest ? userAgent.slice(0, LONGEST.userAgent) : undefined,
      crawl: crawlName()?.slice(0, LONGEST.crawlName),
      use_case: use,
      policy_version: policy?.version,
      policy_domain: rules?.domain,
      daily_budget: rules?.max_pages_per_day,
    };
  }
}
