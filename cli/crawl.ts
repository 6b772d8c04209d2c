/** The `crawl` command. Its parts are in the folder `crawl/` beside this file. */
import { type Crawl, crawl, type CrawlOptions, type CrawlStats, pruneCrawls } from "../crawl/mod.ts";
import { isReplay, outputsOf } from "../crawl/options.ts";
import type { State } from "../mod.ts";
import type { Alert, Gate, Policy } from "../policy/mod.ts";
import { bodyRetentionMs, prune } from "../policy/retention.ts";
import { type Args, throwAsUsage, UsageError } from "./args.ts";
import { type Command, EXIT } from "./command.ts";
import { printDryRun } from "./crawl/dry_run.ts";
import { closingMessages, exitCodeOf } from "./crawl/ending.ts";
import { CRAWL_FLAGS, crawlOptions } from "./crawl/options.ts";
import { saySpiderError } from "./crawl/spider.ts";
import { StartSkips } from "./crawl/start_skips.ts";
import { summaryLines } from "./crawl/summary.ts";
import { writeFile } from "./files.ts";
import { showProgress } from "./progress.ts";
import { gateOf, policyOf, throughGate } from "./setup.ts";
import { printJson, say, StdoutClosed } from "./terminal.ts";
import { startUrls } from "./url_list.ts";

/** The callbacks through which a crawl reaches the terminal and the log. A spider's own are called too. */
function listeners(options: CrawlOptions, gate: Gate, startSkips: StartSkips): Partial<CrawlOptions> {
  return {
    onSkip(skip): void {
      gate.options.onSkip(skip);
      startSkips.add(skip);
      options.onSkip?.(skip);
    },
    onSpiderError(error, url): void {
      saySpiderError(error, url);
      options.onSpiderError?.(error, url);
    },
  };
}

/** Deletes what is past its time. A failure is only reported, since the crawl can do its work regardless. */
async function pruneOldData(state: State, policy: Policy | undefined, signal: AbortSignal): Promise<void> {
  try {
    const { unusedMs } = await prune(state, { policy, signal, quick: true });
    await pruneCrawls(state, { unusedMs, retainMsFor: (hostname) => bodyRetentionMs(policy, hostname) });
  } catch (error) {
    say(`Old data could not be deleted. ${(error as Error).message}`);
  }
}

/** Runs the crawl to its end. */
async function runToEnd(pages: Crawl, printsItems: boolean): Promise<void> {
  try {
    if (!printsItems) await pages.run();
    for await (const { items } of pages) printJson(...items);
  } catch (error) {
    // Other commands exit 0 when their reader goes away. A crawl that is cut short must not look finished.
    if (error instanceof StdoutClosed) {
      throw new Error("Standard output was closed, so the crawl has stopped");
    }
    throw error;
  }
}

/** Prints the summary and writes the `--stats` file. Both are wanted after an error or Ctrl-C too. */
async function reportStats(args: Args, stats: CrawlStats, alerts: Alert[]): Promise<void> {
  const hasBegun = stats.pass > 0;
  if (hasBegun && !args.has("quiet")) say(...summaryLines(stats, alerts));
  const statsPath = args.text("stats");
  if (statsPath) await writeFile(statsPath, JSON.stringify({ ...stats, alerts }, null, 2) + "\n");
}

/** Where the items go: to files, and to standard output if there is no file or one of them is `-`. */
function destinationsOf(options: Partial<CrawlOptions>): { files: string[]; printsItems: boolean } {
  const outputs = outputsOf(options);
  const files = outputs.filter((path) => path !== "-");
  return { files, printsItems: files.length === 0 || outputs.includes("-") };
}

/** Runs the crawl that `makeCrawl` makes of the options, tells the user how it went, and resolves to the exit code. */
export async function runCrawl(
  args: Args,
  makeCrawl: (options: CrawlOptions) => Crawl | Promise<Crawl>,
  given: Partial<CrawlOptions>,
  signal: AbortSignal,
): Promise<number> {
  const policy = await policyOf(args);
  await using gate = await gateOf(args, policy, given);
  const { files, printsItems } = destinationsOf(given);
  const options = { ...throughGate(args, gate, given), out: files };

  // A path that can't be written to should fail now, not after the crawl.
  const statsPath = args.text("stats");
  if (statsPath) await writeFile(statsPath, "");

  const startSkips = new StartSkips();
  const stopSignal = given.signal ? AbortSignal.any([signal, given.signal]) : signal;
  const allOptions = { ...options, ...listeners(options, gate, startSkips), signal: stopSignal };
  const pages = await Promise.try(makeCrawl, allOptions).catch(throwAsUsage);
  gate.crawl = pages.stats.name;
  // Pruning runs beside the crawl, so that a large state doesn't delay the first request. A replay prunes nothing,
  // since that would take old pages from under it.
  const pruning = isReplay(options) || options.storedPages
    ? undefined
    : pruneOldData(gate.options.state, policy, signal);
  try {
    using _progress = args.has("quiet") ? undefined : showProgress(pages, gate, options);
    await runToEnd(pages, printsItems);
  } finally {
    await pruning;
    await reportStats(args, pages.stats, gate.alerts());
    const isUnfinished = pages.stats.state === "stopped" && pages.stats.queued > 0;
    // After an error, such as a wrong password, the same command would only fail again.
    if (isUnfinished) {
      say(signal.aborted ? "Run the same command again to go on from here." : "The unfinished pass is kept.");
    }
  }

  const ending = {
    stats: pages.stats,
    refusedStarts: startSkips.refused,
    options,
    commandLine: Deno.args,
    hasList: args.has("urls"),
    printsItems,
  };
  say(...closingMessages(ending));
  return exitCodeOf(ending);
}

async function run(args: Args, signal: AbortSignal): Promise<number> {
  const options = await crawlOptions(args);
  const urls = await startUrls(args);
  // A crawl that has a name can be resumed or joined by that name alone.
  const hasStart = urls !== undefined || options.spider?.start !== undefined || options.name !== undefined;
  if (!hasStart) throw new UsageError("Give a URL to crawl, or --urls FILE, or a spider that exports start");
  if (!args.has("dry-run")) return await runCrawl(args, (all) => crawl(urls ?? [], all), options, signal);
  await using gate = await gateOf(args, await policyOf(args), options);
  await printDryRun(urls ?? [], { ...throughGate(args, gate, options), out: destinationsOf(options).files });
  return EXIT.ok;
}

export const command: Command = {
  usage: "[crawl] URL...",
  about: "Follow links within the start URLs' hosts. Run it again to resume, to join, or for a new pass",
  flags: CRAWL_FLAGS,
  run,
};
