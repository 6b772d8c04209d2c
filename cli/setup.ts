/** From the flags that several commands share to a state, a policy, a gate and the fetcher's options. */
import { existsSync } from "node:fs";
import manifest from "../deno.json" with { type: "json" };
import type { CookieOptions } from "../crawl/cookies.ts";
import { PURPOSES } from "../crawl/extract/opt_outs.ts";
import type { PurposeOptions } from "../crawl/extract/screen.ts";
import { type CrawlOptions, withDefaults } from "../crawl/options.ts";
import type { RenderOptions } from "../crawl/rendering.ts";
import { type FetcherEvent, type FetcherOptions, type FetchOptions, type HostSettings, State } from "../mod.ts";
import { type Gate, openGate } from "../policy/gate.ts";
import { loadPolicy, type Policy } from "../policy/policy.ts";
import { type Args, asUsage, UsageError } from "./args.ts";
import { withFileErrors } from "./files.ts";
import type { Flag } from "./flags.ts";
import { eventListener } from "./progress.ts";
import { RENDER_FLAGS, renderOptions } from "./rendering.ts";
import { say } from "./terminal.ts";

export const VERSION: string = manifest.version;

/** The flags that bear on whether and when a URL may be fetched. */
export const GATE_FLAGS: Flag[] = [
  "user-agent",
  "interval",
  "server-interval",
  "max-wait",
  "timeout",
  "ignore-robots",
  "state",
  "policy",
  "use",
  "purpose",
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
  "default-encoding",
  "cookies",
  "cookie-file",
  "sign-key",
  "signature-agent",
  ...RENDER_FLAGS,
];

const DEFAULT_AGENT = `Doorstep/${VERSION} (a polite crawler; no contact given)`;
const DEFAULT_STATE = ".doorstep/state.db";
const CACHE_MODES = ["default", "no-cache", "reload", "no-store", "force-cache", "only-if-cached"] as const;
const PRINTABLE_ASCII = /^[ -~]+$/;
const HEADER_LINE = /^\s*(?<name>[\w-]+)\s*:(?<value>[ -~]*)$/;

export function statePath(args: Args): string {
  return args.text("state") ?? DEFAULT_STATE;
}

/** Only a file can be found missing without opening it. */
function isMissingFile(path: string): boolean {
  const isFile = path !== ":memory:" && !/^https?:/.test(path);
  return isFile && !existsSync(path);
}

export function hasState(args: Args): boolean {
  return !isMissingFile(statePath(args));
}

/** For the commands that only read a state, and must not make a new one where a path is mistyped. */
export function openExistingState(args: Args, path: string = statePath(args)): Promise<State> {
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

export function purposeOf(args: Args): PurposeOptions["purpose"] {
  return args.choices("purpose", PURPOSES)?.at(-1);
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

function encodingOf(args: Args): string | undefined {
  const label = args.text("default-encoding");
  if (label === undefined) return undefined;
  try {
    return new TextDecoder(label).encoding;
  } catch {
    throw new UsageError(`--default-encoding takes the name of an encoding, such as windows-1252, not "${label}"`);
  }
}

async function signerOf(args: Args): Promise<FetcherOptions["sign"]> {
  const path = args.text("sign-key");
  const signatureAgent = args.text("signature-agent");
  if (path === undefined) {
    if (signatureAgent !== undefined) throw new UsageError("--signature-agent goes with --sign-key");
    return undefined;
  }
  const { createSigner, readSigningKey } = await import("../client/signing.ts");
  const text = await withFileErrors(path, Deno.readTextFile(path));
  const key = await readSigningKey(text).catch((error) => {
    throw new Error(`${path}: ${error.message}`);
  });
  return await createSigner({ key, signatureAgent }).catch((error) => {
    throw new UsageError(error.message);
  });
}

/** The options that the flags for fetching give. */
export type FetchFlags =
  & Omit<FetcherOptions, "userAgent" | "cookies">
  & CookieOptions
  & RenderOptions
  & PurposeOptions
  & Pick<FetchOptions, "cache" | "headers">;

/** The options of the fetcher, and of each of its calls, that flags give. The User-Agent comes from the gate. */
export async function fetchOptions(args: Args): Promise<FetchFlags> {
  return {
    headers: headersOf(args),
    intervalMs: args.secondsAsMs("interval"),
    serverIntervalMs: args.secondsAsMs("server-interval"),
    jitter: args.number("jitter"),
    perHost: args.count("per-host"),
    concurrency: args.count("concurrency"),
    respectRobots: args.has("ignore-robots") ? false : undefined,
    maxAttempts: args.count("max-attempts"),
    maxWaitMs: args.secondsAsMs("max-wait"),
    timeoutMs: args.secondsAsMs("timeout", { least: 0.001 }),
    maxBytes: args.size("max-bytes"),
    maxRedirects: args.count("max-redirects", { least: 0 }),
    leaseMs: args.secondsAsMs("lease", { least: 0.1 }),
    cache: args.choices("cache", CACHE_MODES)?.at(-1),
    defaultEncoding: encodingOf(args),
    cookies: args.switch("cookies"),
    cookieFile: args.text("cookie-file"),
    sign: await signerOf(args),
    ...renderOptions(args),
    purpose: purposeOf(args),
  };
}

function sayOverriddenFlags(args: Args): void {
  if (args.has("user-agent")) say("--user-agent is not used: the policy sets it.");
  if (args.has("ignore-robots")) say("--ignore-robots is not used: only the policy can switch robots.txt off.");
}

/** Opens the state behind a gate, which logs every request, with or without a policy. */
export async function gateOf(
  args: Args,
  policy: Policy | undefined,
  spiderOptions: Partial<Pick<FetcherOptions, "userAgent" | "state">> = {},
): Promise<Gate> {
  const spiderAgent = args.has("user-agent") ? undefined : spiderOptions.userAgent;
  if (policy) {
    sayOverriddenFlags(args);
    if (spiderAgent && spiderAgent !== policy.document.defaults.user_agent) {
      say("The spider's userAgent is not used: the policy sets it.");
    }
  } else if (!args.has("user-agent") && !spiderAgent && !args.has("quiet")) {
    say('Tip: tell sites how to reach you, with --user-agent "YourBot/1.0 (+https://example.org/bot)".');
  }
  const source = spiderOptions.state instanceof State
    ? spiderOptions.state
    : args.text("state") ?? spiderOptions.state ?? DEFAULT_STATE;
  // A dry run reads a state that exists, but must not leave a new one behind.
  const wouldLeaveState = args.has("dry-run") && typeof source === "string" && isMissingFile(source);
  return await openGate({
    state: wouldLeaveState ? ":memory:" : source,
    policy,
    userAgent: spiderAgent ?? userAgentOf(args),
    use: args.text("use"),
    onAlert: ({ message }) => say(`Warning: ${message}`),
  });
}

/** The options with the gate's added: its state, User-Agent, policy and log. What a spider has set goes on working. */
export function throughGate<Options extends Partial<CrawlOptions>>(
  args: Args,
  gate: Gate,
  given: Options,
): Options & Pick<CrawlOptions, "userAgent"> {
  const { state, userAgent, hostSettings, provenance } = gate.options;
  const logEvent = eventListener(gate, args.has("quiet"));
  return {
    ...given,
    state,
    userAgent,
    provenance: given.provenance ? { ...given.provenance, ...provenance } : provenance,
    onNotice: given.onNotice ?? say,
    async hostSettings(url: URL): Promise<HostSettings | undefined> {
      const fromSpider = await given.hostSettings?.(url) ?? {};
      const settings = withDefaults<HostSettings>(fromSpider, hostSettings(url) ?? {});
      // The rule goes into the log with each request, so that an auditor sees it.
      if (given.ignoreNofollow) settings.rule = [settings.rule, "nofollow is ignored"].filter(Boolean).join("; ");
      return settings;
    },
    async onEvent(event: FetcherEvent): Promise<void> {
      await logEvent(event);
      await given.onEvent?.(event);
    },
  };
}
