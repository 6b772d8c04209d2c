/** The `log` command. */
import type { State } from "../mod.ts";
import { formatDuration } from "../policy/format.ts";
import { LOG_OUTCOMES, type LogEntry } from "../policy/log/entry.ts";
import { type LogFilter, readLog } from "../policy/log/reader.ts";
import type { Args } from "./args.ts";
import { type Command, EXIT } from "./command.ts";
import { findVersions, storedVersions } from "./policy.ts";
import { openExistingState, policyOf } from "./setup.ts";
import { print, printJson, say } from "./terminal.ts";
import { urlArgument } from "./url_list.ts";

interface LogColumn {
  heading: string;
  /** Fixed, so that a long log can be printed as it is read. */
  width: number;
  cell: (entry: LogEntry) => string | number | undefined;
}

const COLUMNS: LogColumn[] = [
  { heading: "Time", width: 24, cell: (entry) => entry.time },
  { heading: "Outcome", width: 11, cell: (entry) => entry.outcome },
  { heading: "Status", width: 6, cell: (entry) => entry.status },
  { heading: "Try", width: 3, cell: (entry) => entry.attempt },
  { heading: "Bytes", width: 8, cell: (entry) => entry.bytes },
  { heading: "Gap", width: 19, cell: gapText },
  { heading: "URL", width: 0, cell: (entry) => entry.url },
];

function gapText({ gap_ms, gap_source }: LogEntry): string | undefined {
  return gap_ms === undefined ? undefined : `${formatDuration(gap_ms)} ${gap_source}`;
}

function headingLine(): string {
  return COLUMNS.map(({ heading, width }) => heading.padEnd(width)).join("  ");
}

export function logLine(entry: LogEntry): string {
  const cells = COLUMNS.map(({ cell, width }) => String(cell(entry) ?? "-").padEnd(width));
  const remarks = [entry.reason, entry.message, entry.rule, entry.policy_version].filter(Boolean);
  if (remarks.length > 0) cells.push(`(${remarks.join("; ")})`);
  return cells.join("  ").trimEnd();
}

function filterOf(args: Args): LogFilter {
  const url = args.text("url");
  return {
    host: args.text("host"),
    url: url === undefined ? undefined : urlArgument(url),
    since: args.time("since"),
    until: args.time("until"),
    outcomes: args.choices("outcome", LOG_OUTCOMES),
    crawl: args.text("name"),
  };
}

/** The versions that `--policy-version` and `--except-policy` leave. With neither flag, there is no filter. */
async function policyVersionsOf(args: Args, state: State): Promise<string[] | undefined> {
  const wanted = args.list("policy-version");
  const excepted = await policyOf(args, "except-policy");
  if (!wanted && !excepted) return undefined;
  const versions = wanted ? await findVersions(state, wanted) : await storedVersions(state);
  return versions.filter((version) => version !== excepted?.version);
}

async function run(args: Args, signal: AbortSignal): Promise<number> {
  args.exactly(0);
  const filter = filterOf(args);
  await using state = await openExistingState(args);
  filter.policyVersions = await policyVersionsOf(args, state);
  let shown = 0;
  for await (const entry of readLog(state, filter)) {
    signal.throwIfAborted();
    if (args.has("json")) {
      printJson(entry);
    } else {
      if (shown === 0) print(headingLine());
      print(logLine(entry));
    }
    shown++;
  }
  if (shown === 0) say("Nothing in the log matches.");
  return EXIT.ok;
}

export const command: Command = {
  usage: "log",
  about: "List the requests that were sent, and the URLs that were refused or skipped",
  flags: ["state", "host", "url", "since", "until", "outcome", "name", "policy-version", "except-policy", "json"],
  run,
};
