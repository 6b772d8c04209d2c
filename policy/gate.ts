/** The permission layer, as options for a fetcher or a crawl. */
import { type FetcherEvent, type FetcherOptions, type HostSettings, State } from "../mod.ts";
import { type Alert, Health } from "./report/health.ts";
import type { LogEntry, LogOutcome } from "./log/format.ts";
import { LogWriter } from "./log/writer.ts";
import { parsePolicy, type Policy, type PolicyDocument } from "./policy.ts";
import { keepPolicy } from "./versions.ts";

/** Options of {@linkcode openGate}. */
export interface GateOptions extends Pick<FetcherOptions, "state" | "onEvent"> {
  /** Without one, everything is allowed, and still logged. */
  policy?: Policy | PolicyDocument;
  /** What the pages are fetched for. It must be one of the policy's `allowed_use`. */
  use?: string;
  /** Required without a policy. A policy's own counts instead. */
  userAgent?: string;
  /** The crawl's name, for the log. */
  crawl?: string;
  /** Told when a host's success rate falls under 80%, and again only after it has recovered. */
  onAlert?: (alert: Alert) => void;
}

/** An open gate. Close it after the fetcher or the crawl that uses it. */
export interface Gate extends AsyncDisposable {
  /** To spread into the options of `PoliteFetcher.open` or `crawl`, after your own. */
  readonly options: {
    state: State;
    userAgent: string;
    hostSettings: (url: URL) => HostSettings | undefined;
    onEvent: (event: FetcherEvent) => void | Promise<void>;
    onSkip: (skip: { url: string; reason: string; rule: string; from?: string }) => void;
    provenance?: { policy_version: string; use_case: string | null };
  };
  /** The crawl's name, for the log. */
  crawl?: string;
  /** The hosts that are failing now, by this job's requests. */
  alerts(): Alert[];
  /** Resolves once the log so far is stored, for reading it while the gate is open. */
  flush(): Promise<void>;
  /** Stores the rest of the log, and closes the state unless it was given open. */
  close(): Promise<void>;
}

export const DAY_MS = 86_400_000;
/** The fetcher has an event of its own for each of these. */
const FETCHER_SKIPS = ["policy", "robots-disallowed", "not-cached"];

/** What a policy says about a URL, in the fetcher's terms. */
function settingsFor(policy: Policy, use: string | undefined, { hostname }: URL): HostSettings {
  const rules = policy.rulesFor(hostname);
  if (!rules) {
    return { refuse: `The policy does not list ${hostname}`, rule: `policy: ${hostname} is not in "domains"` };
  }
  const { domain, allowed_use: uses, api_key_env: variable, api_key_header: header } = rules;
  const rule = `policy: ${domain}`;
  if (uses && !uses.includes(use!)) {
    const asked = use === undefined ? "no use was given (--use)" : `not for "${use}"`;
    const refuse = `The policy allows ${domain} for ${uses.join(", ") || "no use"}, and ${asked}`;
    return { refuse, rule: `${rule} has allowed_use ${JSON.stringify(uses)}` };
  }
  const key = variable && Deno.env.get(variable)?.trim();
  if (variable && !/^[ -~]+$/.test(key ?? "")) {
    const refuse = `The key for ${domain} is missing: set ${variable} to one line of ASCII`;
    return { refuse, rule: `${rule} needs a key in ${variable}` };
  }
  return {
    rule,
    group: domain,
    userAgent: rules.user_agent,
    respectRobots: rules.respect_robots ?? true,
    intervalMs: rules.max_rps && Math.ceil(1000 / rules.max_rps),
    dailyBudget: rules.max_pages_per_day,
    cooldownMs: 1000 * (rules.cooldown_seconds ?? 30),
    retainMs: rules.retain_raw_html_days && rules.retain_raw_html_days * DAY_MS,
    headers: !key ? undefined : header ? { [header]: key } : { authorization: `Bearer ${key}` },
  };
}

/** What an event adds to an entry. */
function factsOf(event: FetcherEvent): Partial<LogEntry> & { outcome: LogOutcome } {
  if (event.type !== "request" && event.type !== "refusal") return { outcome: "unconfirmed", kind: event.kind };
  const { reason, rule, robotsVersion } = event;
  const decision = { rule, robots_version: robotsVersion, reason, message: event.message?.slice(0, 1000) };
  if (event.type === "refusal") return { outcome: "refused", held_until: event.retryAt?.toISOString(), ...decision };
  return {
    outcome: reason ? "failed" : event.status === 304 ? "revalidated" : "fetched",
    kind: event.kind,
    status: event.status,
    bytes: event.bytes,
    saved_bytes: event.savedBytes,
    hash: event.hash,
    attempt: event.attempt,
    latency_ms: Math.round(event.latencyMs),
    gap_ms: Math.floor(event.gapMs),
    gap_source: event.gapSource,
    held_until: event.heldUntil?.toISOString(),
    ...decision,
  };
}

/**
 * Opens the gate that applies a policy to every request, redirects and robots.txt included, and logs each.
 *
 * ```ts
 * import { strictEqual } from "node:assert";
 * import { PoliteFetcher } from "@doorstep/fetch";
 * import { openGate } from "@doorstep/fetch/policy";
 *
 * const policy = { defaults: { user_agent: "PriceBot/1.0" }, domains: { "shop.example.com": {} } };
 * await using gate = await openGate({ state: ":memory:", policy });
 * await using fetcher = await PoliteFetcher.open(gate.options);
 * strictEqual((await fetcher.fetch("http://127.0.0.1/")).reason, "policy");
 * ```
 */
export async function openGate(options: GateOptions): Promise<Gate> {
  const { use, onAlert, policy: given } = options;
  const policy = !given || "rulesFor" in given ? given : parsePolicy(given);
  const userAgent = policy?.document.defaults.user_agent ?? options.userAgent;
  if (!userAgent) throw new TypeError("A gate needs a policy or a userAgent");
  if (use !== undefined && !/^[^\p{C}]{1,100}$/u.test(use)) {
    throw new TypeError("A use is a name of 1 to 100 characters");
  }
  const state = options.state instanceof State ? options.state : await State.open(options.state);
  const log = new LogWriter(state);
  const healths = new Map<string, Health>();
  const alerted = new Set<string>();
  let kept: Promise<void> | undefined;

  function entryOf(url: string, time: Date, facts: ReturnType<typeof factsOf>): LogEntry {
    const host = url.split("/", 3)[2];
    const rules = policy?.rulesFor(host.replace(/:\d+$/, ""));
    // The version is stored when it is first applied. If that fails, so does each later write.
    if (policy && !kept) (kept = keepPolicy(state, policy)).catch(() => {});
    return {
      time: time.toISOString(),
      url: url.slice(0, 8000),
      host,
      ...facts,
      user_agent: facts.kind && (rules?.user_agent ?? userAgent!).slice(0, 500),
      crawl: gate.crawl?.slice(0, 100),
      use_case: use,
      policy_version: policy?.version,
      policy_domain: rules?.domain,
      daily_budget: rules?.max_pages_per_day,
    };
  }

  function watch(entry: LogEntry): void {
    const [{ host }, now] = [entry, Date.now()];
    if (!healths.has(host)) healths.set(host, new Health(host));
    healths.get(host)!.add(entry, now);
    const alert = healths.get(host)!.alert(now);
    if (!alert) alerted.delete(host);
    else if (alerted.size < alerted.add(host).size) onAlert?.(alert);
  }

  async function onEvent(event: FetcherEvent): Promise<void> {
    const entry = event.type === "withdrawal" ? undefined : entryOf(event.url, event.time, factsOf(event));
    if (event.type === "intent") await Promise.all([kept, log.announce(event.id, entry!)]);
    else log.add(entry, "id" in event ? event.id : undefined);
    if (event.type === "request") watch(entry!);
    await options.onEvent?.(event);
  }

  const gate: Gate = {
    crawl: options.crawl,
    options: {
      state,
      userAgent,
      onEvent,
      hostSettings: (url) => policy && settingsFor(policy, use, url),
      onSkip({ url, reason, rule, from }): void {
        if (FETCHER_SKIPS.includes(reason)) return;
        log.add(entryOf(url, new Date(), { outcome: "skipped", reason, rule: rule.slice(0, 1000), from }));
      },
      provenance: policy && { policy_version: policy.version, use_case: use ?? null },
    },
    alerts: () => [...alerted].flatMap((host) => healths.get(host)!.alert(Date.now()) ?? []),
    flush: async () => void await Promise.all([kept, log.flush()]),
    async close(): Promise<void> {
      await using _opened = state === options.state ? undefined : state;
      await gate.flush();
    },
    [Symbol.asyncDispose]: () => gate.close(),
  };
  return gate;
}
