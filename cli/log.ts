/** `log` */
import type { State } from "../mod.ts";
import { formatDuration } from "../policy/format.ts";
import type { LogEntry } from "../policy/log/format.ts";
import { readLog } from "../policy/log/reader.ts";
import { listPolicies } from "../policy/versions.ts";
import type { Args, Command } from "./flags.ts";
import { findVersions } from "./policy.ts";
import { openExisting, policyOf } from "./setup.ts";
import { print, printJson, say } from "./terminal.ts";
import { urlArgument } from "./url_list.ts";

const OUTCOMES = ["fetched", "revalidated", "failed", "refused", "skipped", "unconfirmed"] as const;
/** Fixed, so that a long log can be printed as it is read. */
const WIDTHS = [24, 11, 6, 3, 8, 19];

const line = (cells: unknown[]): string =>
  cells.map((cell, i) => String(cell ?? "-").padEnd(WIDTHS[i] ?? 0)).join("  ").trimEnd();

export function logLine(entry: LogEntry): string {
  const { time, outcome, status, attempt, bytes, gap_ms, gap_source, url, reason, message, rule, policy_version } =
    entry;
  const gap = gap_ms === undefined ? gap_ms : `${formatDuration(gap_ms)} ${gap_source}`;
  const why = [reason, message, rule, policy_version].filter(Boolean).join("; ");
  return line([time, outcome, status, attempt, bytes, gap, url, why && `(${why})`]);
}

async function versionsOf(args: Args, state: State): Promise<string[] | undefined> {
  const wanted = args.list("policy-version");
  const current = await policyOf(args, "except-policy");
  if (!wanted && !current) return undefined;
  const versions = wanted
    ? await findVersions(state, wanted)
    : (await listPolicies(state)).map(({ version }) => version);
  return versions.filter((version) => version !== current?.version);
}

export const command: Command = {
  usage: "log",
  about: "List the requests that were sent, and the URLs that were refused or skipped",
  flags: ["state", "host", "url", "since", "until", "outcome", "name", "policy-version", "except-policy", "json"],
  async run(args, signal): Promise<number> {
    args.exactly(0);
    const filter = {
      host: args.text("host"),
      url: args.has("url") ? urlArgument(args.text("url")!) : undefined,
      since: args.time("since"),
      until: args.time("until"),
      outcomes: args.choice("outcome", OUTCOMES),
      crawl: args.text("name"),
    };
    await using state = await openExisting(args);
    let shown = 0;
    for await (const entry of readLog(state, { ...filter, policyVersions: await versionsOf(args, state) })) {
      signal.throwIfAborted();
      if (!shown++ && !args.has("json")) print(line(["Time", "Outcome", "Status", "Try", "Bytes", "Gap", "URL"]));
      args.has("json") ? printJson(entry) : print(logLine(entry));
    }
    if (!shown) say("Nothing in the log matches.");
    return 0;
  },
};
