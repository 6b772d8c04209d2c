/** The `prune` command. */
import { pruneCrawls } from "../crawl/prune.ts";
import { formatBytes } from "../policy/format.ts";
import { bodyRetentionMs, prune } from "../policy/retention.ts";
import type { Args } from "./args.ts";
import { type Command, EXIT } from "./command.ts";
import { policyOf } from "./setup.ts";
import { openExistingState } from "./state.ts";
import { print } from "./terminal.ts";

async function run(args: Args, signal: AbortSignal): Promise<number> {
  args.exactly(0);
  const logMs = args.daysAsMs("log-days");
  const unusedMs = args.daysAsMs("unused-days");
  const policy = await policyOf(args);
  await using state = await openExistingState(args);

  const pruned = await prune(state, { policy, logMs, unusedMs, signal });
  signal.throwIfAborted();
  // Without --unused-days, `prune` has looked up the days that were last given.
  const retainMsFor = (hostname: string) => bodyRetentionMs(policy, hostname);
  const crawls = await pruneCrawls(state, { unusedMs: pruned.unusedMs, name: args.text("name"), retainMsFor });
  const { bodies, bytes, logEntries } = pruned;
  print(`Deleted: bodies ${bodies} (${formatBytes(bytes)}), log entries ${logEntries}, crawls ${crawls}`);
  return EXIT.ok;
}

export const command: Command = {
  usage: "prune",
  about: "Delete bodies past their days, the old log, and what has long been unused; with --name, that crawl too",
  flags: ["state", "policy", "log-days", "unused-days", "name"],
  run,
};
