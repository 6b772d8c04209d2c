/** `crawl` */
import { hash } from "node:crypto";
import { basename } from "node:path";
import { pathToFileURL } from "node:url";
import { crawl, type CrawlOptions } from "../crawl/crawl.ts";
import { pruneCrawls } from "../crawl/frontier/prune.ts";
import { dropDuplicates } from "../crawl/extract/pipeline.ts";
import { redactContacts } from "../crawl/extract/redact.ts";
import { schedule } from "../crawl/dry_run.ts";
import { globTest } from "../crawl/discovery/glob.ts";
import type { Spider } from "../crawl/extract/spider.ts";
import type { CrawlStats } from "../crawl/stats.ts";
import { formatDuration } from "../policy/format.ts";
import type { Gate } from "../policy/gate.ts";
import { BLOCKED_ADVICE } from "../policy/report/health.ts";
import type { Policy } from "../policy/policy.ts";
import { prune } from "../policy/retention.ts";
import { type Args, asUsage, type Command, UsageError } from "./flags.ts";
import { sayHold, showProgress, summary } from "./progress.ts";
import { FETCH_FLAGS, fetchOptions, gateOf, policyOf, reading, writeFile } from "./setup.ts";
import { print, printJson, say, when } from "./terminal.ts";
import { startUrls } from "./url_list.ts";

const MOST_REPORTED = 20;

/** The module's default export, or its named exports. Without a version of its own, it has its file's hash. */
async function loadSpider(path: string): Promise<Spider> {
  const version = `${basename(path)}@${hash("sha256", await reading(path, Deno.readFile(path))).slice(0, 12)}`;
  // With the scheme written out, JSR can tell that this is no import of the package's own.
  const module = await import(`file:///${pathToFileURL(path).pathname.slice(1)}`).catch((error) => {
    throw new Error(`The spider ${path} can't be loaded: ${error?.message ?? error}`);
  });
  const spider = typeof module.default === "function" ? { ...module, parse: module.default } : module.default ?? module;
  if (typeof spider.parse !== "function") throw new Error(`The spider ${path} exports no parse(page) function`);
  const { followLinks, pipeline, key } = spider;
  return { parse: (page) => spider.parse(page), version: spider.version ?? version, followLinks, pipeline, key };
}

async function crawlOptions(args: Args): Promise<Omit<CrawlOptions, "userAgent">> {
  const preferred = args.list("prefer")?.map(globTest);
  const traps = args.list("trap")?.map((text) => text.split("=")).map((
    [name, value],
  ) => [name.replace(/-(\w)/g, (_, letter) => letter.toUpperCase()), Number(value || NaN)]);
  const stages = [args.has("dedupe") && dropDuplicates(args.list("dedupe")!), args.has("redact") && redactContacts()];
  return {
    ...fetchOptions(args),
    name: args.text("name"),
    restart: args.has("restart"),
    sitemaps: args.has("sitemaps"),
    allowHosts: args.list("allow-host"),
    include: args.list("include"),
    exclude: args.list("exclude"),
    priority: preferred && ((url) => preferred.some((test) => test(url)) ? 100 : undefined),
    depth: args.count("depth", 0),
    maxPages: args.count("max-pages"),
    maxPagesPerHost: args.count("max-pages-per-host"),
    traps: traps && Object.fromEntries(traps),
    giveUpMs: args.number("give-up", 1000),
    out: args.text("out") === "-" ? undefined : args.text("out"),
    save: args.text("save"),
    jsonLd: args.has("json-ld"),
    changedOnly: args.has("changed-only"),
    pipeline: stages.some(Boolean) ? stages.filter((stage) => stage !== false) : undefined,
    spider: args.has("spider") ? await loadSpider(args.text("spider")!) : undefined,
  };
}

async function dryRun(urls: Iterable<string>, options: CrawlOptions): Promise<number> {
  asUsage(() => crawl(urls, options));
  const [start, plan] = [Date.now(), await schedule(urls, options)];
  for (const { url, at, reason, rule } of plan) {
    print(at ? `${at.toISOString()}  ${url}` : `${reason!.padEnd(24)}  ${url}  (${rule})`);
  }
  const times = plan.flatMap(({ at }) => at ?? []);
  const length = formatDuration(Math.max(0, +(times.at(-1) ?? 0) - start));
  say(`${times.length} URLs would take at least ${length}, and ${plan.length - times.length} would be skipped.`);
  say("Nothing was sent, so links, and any robots.txt that isn't stored, are not taken into account.");
  return 0;
}

/** Prunes beside the crawl, so that a large state doesn't delay the first request. */
function pruneMeanwhile(
  { options: { state } }: Gate,
  policy: Policy | undefined,
  signal: AbortSignal,
): AsyncDisposable {
  const done = prune(state, { policy, signal, quick: true }).then((pruned) => pruneCrawls(state, pruned))
    .catch((error) => say(`Old data could not be deleted. ${error.message}`));
  return { [Symbol.asyncDispose]: async () => void await done };
}

/** Says how the crawl ended, if not well, and gives the exit code. */
function verdict(
  { state, why, resumeAt, spiderErrors, queued, gone, pages }: CrawlStats,
  refusedStarts: number,
): number {
  if (gone > pages) say("Warning: most pages have gone. See whether the site is showing a maintenance or login page.");
  if (state === "paused") say(`Paused. ${why}.`, `Run the same command again at ${when(resumeAt!)} or later.`);
  if (state === "unreachable") say(`No start URL could be fetched. ${why ?? "See why with: log --since 1h"}`);
  if (why?.endsWith("answered 403") && state === "unreachable") say(BLOCKED_ADVICE + ".");
  if (state === "unreachable" && queued) say("The URLs stay queued for the next run.");
  if (refusedStarts) say(`The policy refused ${refusedStarts} of the start URLs.`);
  return state === "unreachable" || spiderErrors || refusedStarts ? 1 : state === "paused" ? 3 : 0;
}

async function run(args: Args, signal: AbortSignal): Promise<number> {
  const [own, policy, given] = [await crawlOptions(args), await policyOf(args), await startUrls(args)];
  if (!given && !own.name) throw new UsageError("Give a URL to crawl, or --urls FILE");
  const urls = given ?? [];
  await using gate = await gateOf(args, policy);
  if (args.has("dry-run")) return await dryRun(urls, { ...own, ...gate.options });
  // A path that can't be written to should fail now, not after the crawl.
  if (args.has("stats")) await writeFile(args.text("stats")!, "");
  const quiet = args.has("quiet");
  let [skippedStarts, refusedStarts] = [0, 0];
  const options: CrawlOptions = {
    ...own,
    ...gate.options,
    signal,
    onEvent: (event) => (quiet || sayHold(event), gate.options.onEvent(event)),
    onSkip(skip): void {
      gate.options.onSkip(skip);
      if (!skip.start || skip.reason === "max-pages" || skip.reason === "duplicate") return;
      if (skip.reason === "policy") refusedStarts++;
      if (++skippedStarts <= MOST_REPORTED) say(`The start URL ${skip.url} is skipped (${skip.reason}): ${skip.rule}`);
    },
    onSpiderError(error, url): void {
      const frames = error instanceof Error && error.stack?.slice(error.message.length).match(/file:\/\/[^\s)]+/g) ||
        [];
      const place = frames.find((frame) => !frame.startsWith(new URL("../crawl/", import.meta.url).href));
      say(`The spider threw on ${url}: ${error}${place ? ` (at ${basename(place)})` : ""}`);
    },
    onNotice: say,
  };
  const pages = asUsage(() => crawl(urls, options));
  gate.crawl = pages.stats.name;
  try {
    await using _pruning = pruneMeanwhile(gate, policy, signal);
    using _progress = quiet ? undefined : showProgress(pages, gate);
    for await (const { items } of pages) if (!own.out) printJson(...items);
  } catch (error) {
    throw error instanceof Deno.errors.BrokenPipe
      ? new Error("Standard output was closed, so the crawl has stopped")
      : error;
  } finally {
    const [{ stats }, alerts] = [pages, gate.alerts()];
    if (!quiet && stats.pass) say(...summary(stats), ...alerts.map(({ message }) => `  Failing   ${message}`));
    if (stats.state === "stopped" && stats.queued) say("Run the same command again to go on from here.");
    if (args.has("stats")) {
      await writeFile(args.text("stats")!, JSON.stringify({ ...stats, alerts }, null, 2) + "\n");
    }
  }
  return verdict(pages.stats, refusedStarts);
}

export const command: Command = {
  usage: "[crawl] URL...",
  about: "Follow links within the start URLs' hosts. Run it again to resume, to join, or for a new pass",
  flags: [
    ...[
      "urls",
      "sitemaps",
      "allow-host",
      "include",
      "exclude",
      "prefer",
      "depth",
      "max-pages",
      "max-pages-per-host",
      "trap",
    ] as const,
    ...["out", "save", "json-ld", "changed-only", "spider", "dedupe", "redact", "stats", "quiet"] as const,
    ...["name", "restart", "dry-run", "give-up", "per-host", "concurrency"] as const,
    ...FETCH_FLAGS,
  ],
  run,
};
