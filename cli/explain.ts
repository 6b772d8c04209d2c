/** `explain` */
import { PoliteFetcher } from "../mod.ts";
import { formatDuration } from "../policy/format.ts";
import type { LogEntry } from "../policy/log/format.ts";
import { readLog } from "../policy/log/reader.ts";
import type { Command } from "./flags.ts";
import { exitCodeOf } from "./get.ts";
import { logLine } from "./log.ts";
import { fetchOptions, GATE_FLAGS, gateOf, policyOf } from "./setup.ts";
import { print, printJson, table, when } from "./terminal.ts";
import { urlArgument } from "./url_list.ts";

const HISTORY = 20;

export const command: Command = {
  usage: "explain URL",
  about: "Say whether a URL may be fetched, when, and by which rule, and show its history",
  flags: [...GATE_FLAGS, "json"],
  async run(args, signal): Promise<number> {
    const url = urlArgument(args.exactly(1, "one URL")[0]);
    const [options, policy] = [fetchOptions(args), await policyOf(args)];
    await using gate = await gateOf(args, policy);
    await using fetcher = await PoliteFetcher.open({ ...options, ...gate.options });
    const { robots, ...verdict } = await fetcher.explain(url, { signal });
    const rules = policy?.rulesFor(new URL(url).hostname);
    const history: LogEntry[] = [];
    for await (const entry of readLog(gate.options.state, { url })) if (history.push(entry) > HISTORY) history.shift();
    const { allowed, message, rule, retryAt, readyAt, gapMs, gapSource, robotsVersion } = verdict;
    const code = allowed ? 0 : exitCodeOf(verdict);
    if (args.has("json")) {
      const { crawlDelayMs, sitemaps } = robots ?? {};
      printJson({
        url,
        ...verdict,
        crawlDelayMs,
        sitemaps,
        policy: policy && { version: policy.version, rules },
        history,
      });
      return code;
    }
    const { domain, ...terms } = rules ?? {};
    const waitMs = +(retryAt ?? readyAt) - Date.now();
    const lines = Object.entries({
      "URL": url,
      "Verdict": `${allowed ? "Yes" : retryAt ? "Not now" : "No"}. ${message}`,
      "Rule": rule,
      "When": (allowed || retryAt) &&
        (waitMs > 0 ? `${when(retryAt ?? readyAt)}, in ${formatDuration(waitMs)}` : "now"),
      "Gap": verdict.reason !== "policy" && `${formatDuration(gapMs)}, set by ${gapSource}`,
      "robots.txt": robotsVersion,
      "Sitemaps": robots?.sitemaps.slice(0, 5).join(" "),
      "Policy": policy && `${policy.version}, ${domain ? `entry ${domain}` : "no entry"}`,
      "Terms": Object.entries(terms).map(([key, value]) => `${key} ${JSON.stringify(value)}`).join(", "),
      "History": history.length ? `the last ${history.length} of the log` : "none in the log",
    });
    print(...table(lines.filter(([, text]) => text) as string[][]), ...history.map((entry) => `  ${logLine(entry)}`));
    return code;
  },
};
