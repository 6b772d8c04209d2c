/** How a crawl ended: the closing messages and the exit code. */
import type { CrawlStats } from "../../crawl/mod.ts";
import { BLOCKED_ADVICE } from "../../policy/report/health.ts";
import { EXIT } from "../command.ts";
import { formatTime } from "../terminal.ts";

/** All that the closing messages and the exit code depend on. */
export interface Ending {
  stats: CrawlStats;
  /** How many start URLs the policy refused. */
  refusedStarts: number;
}

function unreachableMessages({ why, queued }: CrawlStats): string[] {
  const messages = [`No start URL could be fetched. ${why ?? "See why with: log --since 1h"}`];
  if (why?.endsWith("answered 403")) messages.push(`${BLOCKED_ADVICE}.`);
  if (queued) messages.push("The URLs stay queued for the next run.");
  return messages;
}

/** What the user must be told, even with `--quiet`. There is nothing after a crawl that went well. */
export function closingMessages({ stats, refusedStarts }: Ending): string[] {
  const messages: string[] = [];
  if (stats.gone > stats.pages) {
    messages.push("Warning: most pages have gone. See whether the site is showing a maintenance or login page.");
  }
  if (stats.state === "paused") {
    messages.push(`Paused. ${stats.why}.`, `Run the same command again at ${formatTime(stats.resumeAt!)} or later.`);
  }
  if (stats.state === "unreachable") messages.push(...unreachableMessages(stats));
  if (refusedStarts) messages.push(`The policy refused ${refusedStarts} of the start URLs.`);
  return messages;
}

/** Where several codes apply, the first one here counts. */
export function exitCodeOf({ stats, refusedStarts }: Ending): number {
  if (stats.state === "unreachable" || stats.spiderErrors > 0 || refusedStarts > 0) return EXIT.error;
  if (stats.state === "paused") return EXIT.paused;
  return EXIT.ok;
}
