/** From the flags to a policy and a gate, through which a command's requests go. */
import { type CrawlOptions, withDefaults } from "../crawl/options.ts";
import { type FetcherEvent, type FetcherOptions, type HostSettings, State } from "../mod.ts";
import { type Gate, openGate } from "../policy/gate.ts";
import { loadPolicy, type Policy } from "../policy/policy.ts";
import { type Args, UsageError } from "./args.ts";
import { withFileErrors } from "./files.ts";
import type { Flag } from "./flags.ts";
import { eventListener } from "./progress.ts";
import { DEFAULT_STATE, isMissingFile } from "./state.ts";
import { say } from "./terminal.ts";
import { VERSION } from "./version.ts";

const DEFAULT_AGENT = `Doorstep/${VERSION} (a polite crawler; no contact given)`;
const PRINTABLE_ASCII = /^[ -~]+$/;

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

function sayOverriddenFlags(args: Args): void {
  if (args.has("user-agent")) say("--user-agent is not used: the policy sets it.");
  if (args.has("ignore-robots")) say("--ignore-robots is not used: only the policy can switch robots.txt off.");
}

/** A state that is open already comes first, then `--state`, then the one that a spider names. */
function stateSource(args: Args, given: FetcherOptions["state"]): NonNullable<FetcherOptions["state"]> {
  if (given instanceof State) return given;
  return args.text("state") ?? given ?? DEFAULT_STATE;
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
  const source = stateSource(args, spiderOptions.state);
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
  async function joinedSettings(url: URL): Promise<HostSettings> {
    const fromSpider = await given.hostSettings?.(url) ?? {};
    const settings = withDefaults<HostSettings>(fromSpider, hostSettings(url) ?? {});
    // The rule goes into the log with each request, so that an auditor sees it.
    if (given.ignoreNofollow) settings.rule = [settings.rule, "nofollow is ignored"].filter(Boolean).join("; ");
    return settings;
  }
  async function logAndTell(event: FetcherEvent): Promise<void> {
    await logEvent(event);
    await given.onEvent?.(event);
  }
  return {
    ...given,
    state,
    userAgent,
    provenance: given.provenance ? { ...given.provenance, ...provenance } : provenance,
    onNotice: given.onNotice ?? say,
    // The hook is called several times for each URL, so it is left out where it has nothing to say.
    hostSettings: args.has("policy") || given.hostSettings || given.ignoreNofollow ? joinedSettings : undefined,
    onEvent: given.onEvent ? logAndTell : logEvent,
  };
}
