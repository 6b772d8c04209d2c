/** The `crawl` command. Its parts are in the folder `crawl/` beside this file. */
import { type Crawl, crawl, type CrawlOptions, type CrawlStats, pruneCrawls } from "../crawl/mod.ts";
import type { State } from "../mod.ts";
import type { Alert, Gate, Policy } from "../policy/mod.ts";
import { prune } from "../policy/retention.ts";
import { type Args, asUsage, UsageError } from "./args.ts";
import { type Command, EXIT } from "./command.ts";
import { printDryRun } from "./crawl/dry_run.ts";
import { closingMessages, exitCodeOf } from "./crawl/ending.ts";
import { CRAWL_FLAGS, crawlOptions } from "./crawl/options.ts";
import { saySpiderError } from "./crawl/spider.ts";
import { StartSkips } from "./crawl/start_skips.ts";
import { summaryLines } from "./crawl/summary.ts";
import { writeFile } from "./files.ts";
import { eventListener, showProgress } from "./progress.ts";
import { gateOf, policyOf } from "./setup.ts";
import { printJson, say } from "./terminal.ts";
import { startUrls } from "./url_list.ts";

/** The callbacks through which a crawl reaches the terminal and the log. */
function listeners(args: Args, gate: Gate, startSkips: StartSkips): Partial<CrawlOptions> {
  return {
    onEvent: eventListener(gate, args.has("quiet")),
    onSkip(skip): void {
      gate.options.onSkip(skip);
      startSkips.add(skip);
    },
    onSpiderError: saySpiderError,
    onNotice: say,
  };
}

/** Deletes what is past its time. A failure is only reported, since the crawl can do its work regardless. */
async function pruneOldData(state: State, policy: Policy | undefined, signal: AbortSignal): Promise<void> {
  try {
    const { unusedMs } = await prune(state, { policy, signal, quick: true });
    await pruneCrawls(state, { unusedMs });
  } catch (error) {
    say(`Old data could not be deleted. ${(error as Error).message}`);
  }
}

/** Runs the crawl to its end. Without an output file, the items go to standard output. */
async function runToEnd(pages: Crawl, hasOutputFile: boolean): Promise<void> {
  try {
    for await (const { items } of pages) {
      if (!hasOutputFile) printJson(...items);
    }
  } catch (error) {
    // Other commands exit 0 when their reader goes away. A crawl that is cut short must not look finished.
    if (error instanceof Deno.errors.BrokenPipe) {
      throw new Error("Standard output was closed, so the crawl has stopped");
    }
    throw error;
  }
}

/** Prints the summary and writes the `--stats` file. Both are wanted after an error or Ctrl-C too. */
async function reportStats(args: Args, stats: CrawlStats, alerts: Alert[]): Promise<void> {
  const hasBegun = stats.pass > 0;
  if (hasBegun && !args.has("quiet")) say(...summaryLines(stats, alerts));
  if (stats.state === "stopped" && stats.queued) say("Run the same command again to go on from here.");
  const statsPath = args.text("stats");
  if (statsPath) await writeFile(statsPath, JSON.stringify({ ...stats, alerts }, null, 2) + "\n");
}

async function run(args: Args, signal: AbortSignal): Promise<number> {
  const flagOptions = await crawlOptions(args);
  const policy = await policyOf(args);
  const givenUrls = await startUrls(args);
  // A crawl that has a name can be resumed or joined by that name alone.
  if (!givenUrls && !flagOptions.name) throw new UsageError("Give a URL to crawl, or --urls FILE");
  const urls = givenUrls ?? [];

  await using gate = await gateOf(args, policy);
  const options = { ...flagOptions, ...gate.options };
  if (args.has("dry-run")) {
    await printDryRun(urls, options);
    return EXIT.ok;
  }

  // A path that can't be written to should fail now, not after the crawl.
  const statsPath = args.text("stats");
  if (statsPath) await writeFile(statsPath, "");

  const startSkips = new StartSkips();
  const pages = asUsage(() => crawl(urls, { ...options, ...listeners(args, gate, startSkips), signal }));
  gate.crawl = pages.stats.name;
  // Pruning runs beside the crawl, so that a large state doesn't delay the first request.
  const pruning = pruneOldData(gate.options.state, policy, signal);
  try {
    using _progress = args.has("quiet") ? undefined : showProgress(pages, gate);
    await runToEnd(pages, Boolean(options.out));
  } finally {
    await pruning;
    await reportStats(args, pages.stats, gate.alerts());
  }

  const ending = { stats: pages.stats, refusedStarts: startSkips.refused };
  say(...closingMessages(ending));
  return exitCodeOf(ending);
}

export const command: Command = {
  usage: "[crawl] URL...",
  about: "Follow links within the start URLs' hosts. Run it again to resume, to join, or for a new pass",
  flags: CRAWL_FLAGS,
  run,
};
