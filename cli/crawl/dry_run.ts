/** `crawl --dry-run`: which URL would be fetched when. */
import { crawl, type CrawlOptions, schedule, type ScheduledUrl, type StartUrls } from "../../crawl/mod.ts";
import { formatDuration, plural } from "../../policy/format.ts";
import { asUsage } from "../args.ts";
import { print, say } from "../terminal.ts";

/** The length of a time in ISO 8601. A reason for a skip is padded to it, so that the URLs line up. */
const TIME_WIDTH = 24;

function scheduleLine({ url, at, reason, rule }: ScheduledUrl): string {
  if (at) return `${at.toISOString()}  ${url}`;
  return `${reason!.padEnd(TIME_WIDTH)}  ${url}  (${rule})`;
}

export async function printDryRun(urls: StartUrls, options: CrawlOptions): Promise<void> {
  // A crawl checks its options when it is made, and sends nothing until it is iterated.
  asUsage(() => crawl(urls, options));
  const startedAt = Date.now();
  const plan = await schedule(urls, options);
  for (const scheduled of plan) print(scheduleLine(scheduled));

  const times = plan.flatMap(({ at }) => at?.getTime() ?? []);
  const endsAt = times.at(-1) ?? startedAt;
  const duration = formatDuration(Math.max(0, endsAt - startedAt));
  const skipped = plan.length - times.length;
  say(`${plural(times.length, "URL")} would take at least ${duration}, and ${skipped} would be skipped.`);
  say("Nothing was sent, so links, and any robots.txt that isn't stored, are not taken into account.");
}
