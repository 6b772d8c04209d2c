/** The `log` command. */
import { LOG_OUTCOMES } from "../policy/log/entry.ts";
import { checkStatus, type LogFilter, readLog } from "../policy/log/reader.ts";
import { type Args, asUsage } from "./args.ts";
import { type Command, EXIT } from "./command.ts";
import { logHeading, logLines } from "./log_table.ts";
import { findVersions } from "./policy.ts";
import { policyOf } from "./setup.ts";
import { openExistingState } from "./state.ts";
import { print, printJson, say, terminalWidth } from "./terminal.ts";
import { urlArgument } from "./url_list.ts";

function statusesOf(args: Args): LogFilter["statuses"] {
  const given = args.list("status")?.flatMap((list) => list.split(","));
  return asUsage(() => given?.map(checkStatus));
}

function filterOf(args: Args): LogFilter {
  const url = args.text("url");
  return {
    host: args.text("host"),
    url: url === undefined ? undefined : urlArgument(url),
    since: args.time("since"),
    until: args.time("until"),
    outcomes: args.choices("outcome", LOG_OUTCOMES),
    statuses: statusesOf(args),
    crawl: args.text("name"),
  };
}

async function run(args: Args, signal: AbortSignal): Promise<number> {
  args.exactly(0);
  const filter = filterOf(args);
  await using state = await openExistingState(args);
  const wantedVersions = args.list("policy-version");
  if (wantedVersions) filter.policyVersions = await findVersions(state, wantedVersions);
  const excepted = await policyOf(args, "except-policy");
  filter.exceptPolicyVersion = excepted?.version;
  const width = terminalWidth() ?? Infinity;
  let shown = 0;
  for await (const entry of readLog(state, filter)) {
    signal.throwIfAborted();
    if (args.has("json")) {
      printJson(entry);
    } else {
      if (shown === 0) print(logHeading(width));
      print(...logLines(entry, width));
    }
    shown++;
  }
  if (shown === 0) say("Nothing in the log matches.");
  return EXIT.ok;
}

export const command: Command = {
  usage: "log",
  about: "List the requests that were sent, and the URLs that were refused or skipped",
  flags: [
    "state",
    "host",
    "url",
    "since",
    "until",
    "outcome",
    "status",
    "name",
    "policy-version",
    "except-policy",
    "json",
  ],
  run,
};
