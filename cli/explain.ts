/** The `explain` command. */
import { ScreenedFetcher } from "../crawl/extract/screened_fetcher.ts";
import type { Explanation, OptOut, State } from "../mod.ts";
import { describeTrap } from "../crawl/discovery/trap_description.ts";
import { formatDuration } from "../policy/format.ts";
import { readLog } from "../policy/log/reader.ts";
import type { LogEntry } from "../policy/mod.ts";
import type { DomainRules, Policy } from "../policy/policy.ts";
import type { Args } from "./args.ts";
import { type Command, EXIT, exitCodeFor } from "./command.ts";
import { findVisits, type PageVisits, visitFacts } from "./explain_visits.ts";
import { fetchOptions, GATE_FLAGS } from "./fetch_options.ts";
import { table } from "./layout.ts";
import { logLines } from "./log_table.ts";
import { describeOptOuts, KnownOptOuts, withVerdict } from "./opt_outs.ts";
import { gateOf, policyOf } from "./setup.ts";
import { formatTime, print, printJson, terminalWidth } from "./terminal.ts";
import { urlArgument } from "./url_list.ts";

const MOST_LOG_ENTRIES = 20;
const MOST_SITEMAPS = 5;
const HISTORY_INDENT = "  ";

/** All that the command has found out about a URL. */
interface Findings {
  url: string;
  explanation: Explanation;
  policy?: Policy;
  /** The policy's entry for the URL's host. */
  rules?: DomainRules;
  /** The URL's latest entries in the log, oldest first. */
  history: LogEntry[];
  visits: PageVisits[];
  optOuts: OptOut[];
}

async function latestEntries(state: State, url: string): Promise<LogEntry[]> {
  const entries: LogEntry[] = [];
  for await (const entry of readLog(state, { url })) {
    entries.push(entry);
    if (entries.length > MOST_LOG_ENTRIES) entries.shift();
  }
  return entries;
}

function printAsJson({ url, explanation, policy, rules, history, visits, optOuts }: Findings): void {
  const { robots, ...verdict } = explanation;
  printJson({
    url,
    ...verdict,
    trap: describeTrap(url),
    crawlDelayMs: robots?.crawlDelayMs,
    sitemaps: robots?.sitemaps,
    robotsCut: robots?.cut || undefined,
    policy: policy && { version: policy.version, rules },
    optOuts,
    history,
    visits,
  });
}

function verdictText({ allowed, retryAt, message }: Explanation): string {
  if (allowed) return `Yes. ${message}`;
  if (retryAt) return `Not now. ${message}`;
  return `No. ${message}`;
}

function whenText({ allowed, retryAt, readyAt }: Explanation): string | undefined {
  if (!allowed && !retryAt) return undefined;
  const time = retryAt ?? readyAt;
  const waitMs = time.getTime() - Date.now();
  return waitMs > 0 ? `${formatTime(time)}, in ${formatDuration(waitMs)}` : "now";
}

function gapText({ reason, gapMs, gapSource, gapRule }: Explanation): string | undefined {
  // A host that the policy refuses is never asked, so no gap applies to it.
  if (reason === "policy") return undefined;
  const gap = `${formatDuration(gapMs)}, set by ${gapSource}`;
  return gapRule ? `${gap} (${gapRule})` : gap;
}

function robotsText({ robots, robotsVersion }: Explanation): string | undefined {
  if (!robots?.cut) return robotsVersion;
  return `${robotsVersion}, cut at the size limit: the rules after its first 1 MiB are not read`;
}

function policyText({ policy, rules }: Findings): string | undefined {
  if (!policy) return undefined;
  return rules ? `${policy.version}, entry ${rules.domain}` : `${policy.version}, no entry`;
}

function termsText({ rules }: Findings): string | undefined {
  if (!rules) return undefined;
  const { domain: _domain, ...terms } = rules;
  return Object.entries(terms).map(([key, value]) => `${key} ${JSON.stringify(value)}`).join(", ");
}

function printAsText(findings: Findings): void {
  const { url, explanation, history } = findings;
  const facts = [
    { label: "URL", text: url },
    { label: "Verdict", text: verdictText(explanation) },
    { label: "Rule", text: explanation.rule },
    { label: "Trap", text: describeTrap(url) },
    { label: "When", text: whenText(explanation) },
    { label: "Gap", text: gapText(explanation) },
    { label: "robots.txt", text: robotsText(explanation) },
    { label: "Sitemaps", text: explanation.robots?.sitemaps.slice(0, MOST_SITEMAPS).join(" ") },
    ...describeOptOuts(findings.optOuts).map((text) => ({ label: "Opts out of", text })),
    { label: "Policy", text: policyText(findings) },
    { label: "Terms", text: termsText(findings) },
    ...findings.visits.flatMap(visitFacts),
    { label: "History", text: history.length ? `the last ${history.length} of the log` : "none in the log" },
  ];
  const rows: string[][] = [];
  for (const { label, text } of facts) {
    if (text) rows.push([label, text]);
  }
  const historyWidth = (terminalWidth() ?? Infinity) - HISTORY_INDENT.length;
  const historyLines = history.flatMap((entry) => logLines(entry, historyWidth));
  print(...table(rows), ...historyLines.map((line) => HISTORY_INDENT + line));
}

async function run(args: Args, signal: AbortSignal): Promise<number> {
  const [word] = args.exactly(1, "one URL");
  const url = urlArgument(word);
  const options = await fetchOptions(args);
  const policy = await policyOf(args);
  await using gate = await gateOf(args, policy);
  const fetcherOptions = { ...options, ...gate.options, cookies: undefined };
  await using fetcher = await ScreenedFetcher.open(fetcherOptions);

  const explanation = await fetcher.explain(url, { signal });
  const rules = policy?.rulesFor(new URL(url).hostname);
  const history = await latestEntries(gate.options.state, url);
  await using known = await KnownOptOuts.open(fetcherOptions);
  const optOuts = withVerdict(await known.of(url), explanation);
  const findings = {
    url,
    explanation,
    policy,
    rules,
    history,
    optOuts,
    visits: await findVisits(gate.options.state, url),
  };
  if (args.has("json")) printAsJson(findings);
  else printAsText(findings);
  return explanation.allowed ? EXIT.ok : exitCodeFor(explanation);
}

export const command: Command = {
  usage: "explain URL",
  about: "Say whether a URL may be fetched, when, and by which rule, and show its history",
  flags: [...GATE_FLAGS, "json"],
  run,
};
