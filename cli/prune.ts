/** `prune` */
import { pruneCrawls } from "../crawl/frontier/prune.ts";
import { formatBytes } from "../policy/format.ts";
import { DAY_MS } from "../policy/gate.ts";
import { prune } from "../policy/retention.ts";
import type { Command } from "./flags.ts";
import { openExisting, policyOf } from "./setup.ts";
import { print } from "./terminal.ts";

export const command: Command = {
  usage: "prune",
  about: "Delete bodies past their days, the old log, and what has long been unused; with --name, that crawl too",
  flags: ["state", "policy", "log-days", "unused-days", "name"],
  async run(args, signal): Promise<number> {
    args.exactly(0);
    const [logMs, unusedMs] = [args.number("log-days", DAY_MS), args.number("unused-days", DAY_MS)];
    const policy = await policyOf(args);
    await using state = await openExisting(args);
    const { bodies, bytes, logEntries, ...kept } = await prune(state, { policy, logMs, unusedMs, signal });
    signal.throwIfAborted();
    const crawls = await pruneCrawls(state, { ...kept, name: args.text("name") });
    print(`Deleted: bodies ${bodies} (${formatBytes(bytes)}), log entries ${logEntries}, crawls ${crawls}`);
    return 0;
  },
};
