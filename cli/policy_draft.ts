/** `policy draft`: a cautious policy for some URLs, with notes on what their sites opt out of. */
import { ScreenedFetcher } from "../crawl/extract/screened_fetcher.ts";
import type { OptOut } from "../mod.ts";
import { openGate } from "../policy/gate.ts";
import { withoutFinalDot } from "../policy/host_names.ts";
import { draftPolicy, type PolicyDocument } from "../policy/policy.ts";
import type { Args } from "./args.ts";
import { purposeOf } from "./fetch_options.ts";
import { describeOptOuts, KnownOptOuts, withVerdict } from "./opt_outs.ts";
import { userAgentOf } from "./setup.ts";
import { hasState, statePath } from "./state.ts";
import { say } from "./terminal.ts";

/** A list may have a million URLs, and a note needs only a sample. */
const MOST_URLS_PER_HOST = 20;
const MOST_RULES_IN_NOTE = 5;
const HOSTS_AT_ONCE = 32;

function sampleByHost(urls: Iterable<string>): Map<string, string[]> {
  const samples = new Map<string, string[]>();
  for (const url of urls) {
    const host = withoutFinalDot(new URL(url).hostname);
    const sample = samples.get(host) ?? [];
    if (sample.length < MOST_URLS_PER_HOST) sample.push(url);
    samples.set(host, sample);
  }
  return samples;
}

/** With a purpose it asks each site for its robots.txt and tdmrep.json. Without one it only reads the state. */
async function noteOptOuts(
  args: Args,
  samples: Map<string, string[]>,
  draft: PolicyDocument,
  signal: AbortSignal,
): Promise<void> {
  const { purpose, user_agent: userAgent } = draft.defaults;
  await using gate = await openGate({ state: statePath(args), userAgent });
  await using known = await KnownOptOuts.open(gate.options);
  await using fetcher = await ScreenedFetcher.open({ ...gate.options, purpose, onNotice: say });

  async function optOutsAt(url: string): Promise<OptOut[]> {
    if (!purpose) return await known.of(url);
    const verdict = await fetcher.explain(url, { signal });
    if (verdict.retryAt || verdict.reason === "robots-unreachable") say(`${url}: ${verdict.message}`);
    return withVerdict(await known.of(url), verdict);
  }

  // The loops below share this one iterator, so each host goes to whichever loop is free.
  const hosts = samples.entries();
  async function noteNextHosts(): Promise<void> {
    for (const [host, urls] of hosts) {
      signal.throwIfAborted();
      const optOuts: OptOut[] = [];
      for (const url of urls) optOuts.push(...await optOutsAt(url));
      const rules = describeOptOuts(optOuts).slice(0, MOST_RULES_IN_NOTE);
      if (rules.length > 0) draft.domains![host].notes += ` Opts out of: ${rules.join("; ")}`;
    }
  }
  await Promise.all(Array.from({ length: HOSTS_AT_ONCE }, noteNextHosts));
}

export async function draftWithOptOuts(
  args: Args,
  urls: Iterable<string>,
  signal: AbortSignal,
): Promise<PolicyDocument> {
  const purpose = purposeOf(args);
  const samples = sampleByHost(urls);
  const draft = draftPolicy(samples.values().map((sample) => sample[0]), userAgentOf(args));
  draft.defaults.purpose = purpose;
  if (purpose || hasState(args)) await noteOptOuts(args, samples, draft, signal);
  if (!purpose) say("No site was asked. With --purpose, the draft notes what each site opts out of.");
  return draft;
}
