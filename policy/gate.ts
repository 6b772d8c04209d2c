/** The gate joins a policy, the log and the alerts into options for a fetcher or a crawl. */
import { type FetcherEvent, type FetcherOptions, type HostSettings, State } from "../mod.ts";
import { hostSettingsFor } from "./host_settings.ts";
import { type IntentEvent, Recorder } from "./log/recorder.ts";
import { parsePolicy, type Policy, type PolicyDocument } from "./policy.ts";
import { type Alert, HealthMonitor } from "./report/health.ts";

/** Options of {@linkcode openGate}. */
export interface GateOptions extends Pick<FetcherOptions, "state" | "onEvent"> {
  /** Without a policy, everything is allowed, and still logged. */
  policy?: Policy | PolicyDocument;
  /** What the pages are fetched for. It must be one of the policy's `allowed_use`. */
  use?: string;
  /** Required without a policy. With a policy, the policy's `user_agent` is used instead. */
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
    onSkip: (skip: { url: string; reason: string; rule: string; from?: string; count?: number }) => void;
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

function checkedPolicy(given: GateOptions["policy"]): Policy | undefined {
  if (!given) return undefined;
  return "rulesFor" in given ? given : parsePolicy(given);
}

/** A use goes into every row and every entry of the log, so it must be short and printable. */
function checkUse(use: string | undefined): void {
  if (use === undefined || /^[^\p{C}]{1,100}$/u.test(use)) return;
  throw new TypeError("A use is a name of 1 to 100 characters");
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
  const { use } = options;
  const policy = checkedPolicy(options.policy);
  const userAgent = policy?.document.defaults.user_agent ?? options.userAgent;
  if (!userAgent) throw new TypeError("A gate needs a policy or a userAgent");
  checkUse(use);

  const stateInUse = await State.use(options.state);
  const { state } = stateInUse;
  const recorder = new Recorder(state, { policy, use, userAgent, crawlName: () => gate.crawl });
  const health = new HealthMonitor(options.onAlert);

  async function logIntent(event: IntentEvent): Promise<void> {
    await recorder.recordIntent(event);
    return options.onEvent?.(event);
  }

  function onEvent(event: FetcherEvent): void | Promise<void> {
    switch (event.type) {
      case "intent":
        // The fetcher holds the request back until this resolves, so no request can leave without a trace.
        return logIntent(event);
      case "withdrawal":
        recorder.recordWithdrawal(event);
        break;
      case "refusal":
        recorder.recordRefusal(event);
        break;
      case "request": {
        const entry = recorder.recordRequest(event);
        health.add(entry);
        break;
      }
      default:
        // This fails to compile when the fetcher gains a type of event, until someone decides how to log it.
        event satisfies never;
    }
    return options.onEvent?.(event);
  }

  const gate: Gate = {
    crawl: options.crawl,
    options: {
      state,
      userAgent,
      onEvent,
      hostSettings: (url) => policy && hostSettingsFor(policy, use, url),
      onSkip: (skip) => recorder.recordSkip(skip),
      provenance: policy && { policy_version: policy.version, use_case: use ?? null },
    },
    alerts: () => health.alerts(),
    flush: () => recorder.flush(),
    async close(): Promise<void> {
      await using _closeAfterFlush = stateInUse;
      await recorder.flush();
    },
    [Symbol.asyncDispose]: () => gate.close(),
  };
  return gate;
}
