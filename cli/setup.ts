/** From the flags that several commands share to a state, a policy, a gate and the fetcher's options. */
import { existsSync } from "node:fs";
import manifest from "../deno.json" with { type: "json" };
import { type FetcherOptions, type FetchOptions, State } from "../mod.ts";
import { type Gate, openGate } from "../policy/gate.ts";
import { loadPolicy, type Policy } from "../policy/policy.ts";
import { type Args, asUsage, UsageError } from "./args.ts";
import { withFileErrors } from "./files.ts";
import type { Flag } from "./flags.ts";
import { say } from "./terminal.ts";

export const VERSION: string = manifest.version;

/** The flags that bear on whether and when a URL may be fetched. */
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

/** The flags of a command that fetches pages. */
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

const DEFAULT_AGENT = `Doorstep/${VERSION} (a polite crawler; no contact given)`;
const DEFAULT_STATE = ".doorstep/state.db";
const CACHE_MODES = ["default", "no-cache", "reload", "no-store", "force-cache", "only-if-cached"] as const;
const PRINTABLE_ASCII = /^[ -~]+$/;
const HEADER_LINE = /^\s*(?<name>[\w-]+)\s*:(?<value>[ -~]*)$/;

function statePath(args: Args): string {
  return args.text("state") ?? DEFAULT_STATE;
}

/** Only a file can be found missing without opening it. */
function isMissingFile(path: string): boolean {
  const isFile = path !== ":memory:" && !/^https?:/.test(path);
  return isFile && !existsSync(path);
}

/** For the commands that only read a state, and must not make a new one where a path is mistyped. */
export function openExistingState(args: Args): Promise<State> {
  const path = statePath(args);
  if (isMissingFile(path)) {
    throw new Error(`There is no state at ${path}. Run a crawl first, or name its state with --state`);
  }
  return State.open(path);
}

/** The policy in the file that the flag names, if the flag is given. */
export async function policyOf(args: Args, flag: Flag = "policy"): Promise<Policy | undefined> {
  const path = args.text(flag);
  if (path === undefined) return undefined;
  return await withFileErrors(path, loadPolicy(path));
}

export function userAgentOf(args: Args): string {
  const userAgent = args.text("user-agent")?.trim() ?? DEFAULT_AGENT;
  if (PRINTABLE_ASCII.test(userAgent)) return userAgent;
  throw new UsageError('--user-agent takes a line of ASCII, such as "PriceBot/1.0 (+https://example.org/bot)"');
}

function headersOf(args: Args): Headers | undefined {
  const lines = args.list("header");
  if (!lines) return undefined;
  const headers = new Headers();
  for (const line of lines) {
    const header = HEADER_LINE.exec(line)?.groups;
    if (!header) throw new UsageError("--header takes 'Name: value', in ASCII");
    if (header.name.toLowerCase() === "user-agent") throw new UsageError("Give the User-Agent with --user-agent");
    asUsage(() => headers.append(header.name, header.value));
  }
  return headers;
}

/** The options of the fetcher, and of each of its calls, that flags give. The User-Agent comes from the gate. */
export function fetchOptions(args: Args): Omit<FetcherOptions, "userAgent"> & Pick<FetchOptions, "cache" | "headers"> {
  return {
    headers: headersOf(args),
    intervalMs: args.secondsAsMs("interval"),
    jitter: args.number("jitter"),
    perHost: args.count("per-host"),
    concurrency: args.count("concurrency"),
    respectRobots: !args.has("ignore-robots"),
    maxAttempts: args.count("max-attempts"),
    maxWaitMs: args.secondsAsMs("max-wait"),
    timeoutMs: args.secondsAsMs("timeout", { least: 0.001 }),
    maxBytes: args.count("max-bytes"),
    maxRedirects: args.count("max-redirects", { least: 0 }),
    leaseMs: args.secondsAsMs("lease", { least: 0.1 }),
    cache: args.choices("cache", CACHE_MODES)?.at(-1),
  };
}

function sayOverriddenFlags(args: Args): void {
  if (args.has("user-agent")) say("--user-agent is not used: the policy sets it.");
  if (args.has("ignore-robots")) say("--ignore-robots is not used: only the policy can switch robots.txt off.");
}

/** Opens the state behind a gate, which logs every request, with or without a policy. */
export async function gateOf(args: Args, policy: Policy | undefined): Promise<Gate> {
  const userAgent = userAgentOf(args);
  if (policy) {
    sayOverriddenFlags(args);
  } else if (!args.has("user-agent") && !args.has("quiet")) {
    say('Tip: tell sites how to reach you, with --user-agent "YourBot/1.0 (+https://example.org/bot)".');
  }
  const path = statePath(args);
  return await openGate({
    // A dry run reads a state that exists, but must not leave a new one behind.
    state: args.has("dry-run") && isMissingFile(path) ? ":memory:" : path,
    policy,
    userAgent,
    use: args.text("use"),
    onAlert: ({ message }) => say(`Warning: ${message}`),
  });
}
