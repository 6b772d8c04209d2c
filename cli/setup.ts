/** From flags to an open state, gate and fetcher options. Here the crawl and the policy meet. */
import { existsSync } from "node:fs";
import { dirname } from "node:path";
import manifest from "../deno.json" with { type: "json" };
import { type FetcherOptions, type FetchOptions, State } from "../mod.ts";
import { type Gate, openGate } from "../policy/gate.ts";
import { loadPolicy, type Policy } from "../policy/policy.ts";
import { type Args, asUsage, type Flag, UsageError } from "./flags.ts";
import { say } from "./terminal.ts";

export const VERSION: string = manifest.version;
export const DEFAULT_AGENT = `Doorstep/${VERSION} (a polite crawler; no contact given)`;
export const GATE_FLAGS: Flag[] = [
  "user-agent",
  "interval",
  "max-wait",
  "timeout",
  "ignore-robots",
  "state",
  "policy",
  "use",
];
export const FETCH_FLAGS: Flag[] = [
  ...GATE_FLAGS,
  "jitter",
  "max-attempts",
  "max-bytes",
  "max-redirects",
  "header",
  "cache",
  "lease",
];

const CACHE_MODES = ["default", "no-cache", "reload", "no-store", "force-cache", "only-if-cached"] as const;

const statePath = (args: Args): string => args.text("state") ?? ".doorstep/state.db";
const stateExists = (args: Args): boolean =>
  /^(https?:|:memory:$)/.test(statePath(args)) || existsSync(statePath(args));

/** For the commands that read a state, and must not make one where a path is mistyped. */
export function openExisting(args: Args): Promise<State> {
  if (stateExists(args)) return State.open(statePath(args));
  throw new Error(`There is no state at ${statePath(args)}. Run a crawl first, or name its state with --state`);
}

export async function policyOf(args: Args, flag: Flag = "policy"): Promise<Policy | undefined> {
  const path = args.text(flag);
  return path === undefined ? undefined : await reading(path, loadPolicy(path));
}

/** Names the file in the errors of the system. */
export function reading<T>(path: string, work: Promise<T>): Promise<T> {
  return work.catch((error) => {
    if (error instanceof Deno.errors.NotFound) throw new Error(`There is no file ${path}`);
    throw error instanceof Deno.errors.IsADirectory ? new Error(`${path} is a folder, not a file`) : error;
  });
}

export async function writeFile(path: string, text: string): Promise<void> {
  try {
    await Deno.mkdir(dirname(path), { recursive: true });
    await Deno.writeTextFile(path, text);
  } catch (error) {
    throw new Error(`Cannot write to ${path}: ${(error as Error).message}`);
  }
}

export function userAgentOf(args: Args): string {
  const agent = args.text("user-agent")?.trim() ?? DEFAULT_AGENT;
  if (/^[ -~]+$/.test(agent)) return agent;
  throw new UsageError('--user-agent takes a line of ASCII, such as "PriceBot/1.0 (+https://example.org/bot)"');
}

/** The fetcher's options, and those of each call, that flags give. */
export function fetchOptions(args: Args): Omit<FetcherOptions, "userAgent"> & Pick<FetchOptions, "cache" | "headers"> {
  const pairs = args.list("header")?.map((line) => {
    const [, name, value] = /^\s*([\w-]+)\s*:([ -~]*)$/.exec(line) ?? [];
    if (!name) throw new UsageError("--header takes 'Name: value', in ASCII");
    if (name.toLowerCase() === "user-agent") throw new UsageError("Give the User-Agent with --user-agent");
    return [name, value];
  });
  return {
    intervalMs: args.number("interval", 1000),
    jitter: args.number("jitter"),
    perHost: args.count("per-host"),
    concurrency: args.count("concurrency"),
    respectRobots: !args.has("ignore-robots"),
    maxAttempts: args.count("max-attempts"),
    maxWaitMs: args.number("max-wait", 1000),
    timeoutMs: args.number("timeout", 1000, 0.001),
    maxBytes: args.count("max-bytes"),
    maxRedirects: args.count("max-redirects", 0),
    leaseMs: args.number("lease", 1000, 0.1),
    cache: args.choice("cache", CACHE_MODES)?.at(-1),
    headers: pairs && asUsage(() => new Headers(pairs)),
  };
}

/** Opens the state behind a gate, which logs with or without a policy. */
export async function gateOf(args: Args, policy: Policy | undefined): Promise<Gate> {
  const userAgent = userAgentOf(args);
  if (policy && args.has("user-agent")) say("--user-agent is not used: the policy sets it.");
  if (policy && args.has("ignore-robots")) {
    say("--ignore-robots is not used: only the policy can switch robots.txt off.");
  }
  if (!policy && !args.has("user-agent") && !args.has("quiet")) {
    say('Tip: tell sites how to reach you, with --user-agent "YourBot/1.0 (+https://example.org/bot)".');
  }
  return await openGate({
    state: args.has("dry-run") && !stateExists(args) ? ":memory:" : statePath(args),
    policy,
    userAgent,
    use: args.text("use"),
    onAlert: ({ message }) => say(`Warning: ${message}`),
  });
}
