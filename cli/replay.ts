/** The `replay` command. */
import { readCrawlRecord } from "../crawl/frontier/records/crawl.ts";
import { replay, type ReplayOptions, type Skip } from "../crawl/mod.ts";
import { addTo } from "../crawl/stats.ts";
import { plural } from "../policy/format.ts";
import type { Args } from "./args.ts";
import type { Command } from "./command.ts";
import { runCrawl } from "./crawl.ts";
import { ITEM_FLAGS, itemOptions, withSpiderOptions } from "./crawl/options.ts";
import { chooseCrawl } from "./crawl_name.ts";
import { fetchOptions } from "./fetch_options.ts";
import { openExistingState } from "./state.ts";
import { say } from "./terminal.ts";

async function run(args: Args, signal: AbortSignal): Promise<number> {
  args.exactly(0);
  const flagOptions = {
    ...await fetchOptions(args),
    ...await itemOptions(args),
    out: args.list("out"),
    excel: args.switch("excel"),
    save: args.text("save"),
  };
  const options = withSpiderOptions(flagOptions);
  const spiderState = args.has("state") || typeof options.state !== "string" ? undefined : options.state;
  await using state = await openExistingState(args, spiderState);
  const { name } = await chooseCrawl(state, args.text("name") ?? options.name);
  const { value: record } = await readCrawlRecord(state, name);

  const lacking: Record<string, number> = {};
  function onSkip({ reason, rule }: Skip): void {
    if (reason === "not-cached") addTo(lacking, rule);
  }
  const given = {
    ...options,
    name,
    state,
    userAgent: record!.userAgent ?? options.userAgent,
    onSkip,
    storedPages: true,
  };
  const exitCode = await runCrawl(args, (crawlOptions) => replay(crawlOptions as ReplayOptions), given, signal);
  for (const [why, count] of Object.entries(lacking)) say(`${plural(count, "page")} could not be replayed. ${why}.`);
  return exitCode;
}

export const command: Command = {
  usage: "replay",
  about: "Run a crawl's stored pages through another spider or other fields. It sends nothing",
  flags: [
    "name",
    ...ITEM_FLAGS,
    "out",
    "excel",
    "save",
    "stats",
    "quiet",
    "state",
    "policy",
    "use",
    "purpose",
    "header",
    "default-encoding",
    "max-bytes",
    "browser",
  ],
  run,
};
