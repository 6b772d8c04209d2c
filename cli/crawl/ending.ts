/** How a crawl ended: the closing messages and the exit code. */
import { givesItems } from "../../crawl/extract/fields.ts";
import { trapOptionFor } from "../../crawl/discovery/trap_description.ts";
import { ITEMS_WITHOUT_KEY } from "../../crawl/extract/item_extractor.ts";
import type { CrawlOptions, CrawlStats, Doubt } from "../../crawl/mod.ts";
import { outputsOf } from "../../crawl/options.ts";
import { isArchive, isTable } from "../../crawl/output/formats.ts";
import { MOST_PAGES_CHECKED } from "../../crawl/stats.ts";
import { formatCounts, plural } from "../../policy/format.ts";
import { BLOCKED_ADVICE } from "../../policy/report/health.ts";
import { EXIT } from "../command.ts";
import { renderFailures, renderWarnings } from "../rendering.ts";
import { formatTime, inShellQuotes, quoteForShell } from "../terminal.ts";

/** All that the closing messages and the exit code depend on. */
export interface Ending {
  stats: CrawlStats;
  /** How many start URLs the policy refused. */
  refusedStarts: number;
  options: Partial<CrawlOptions>;
  /** The arguments that the command was run with. */
  commandLine: string[];
  /** Whether the start URLs came from a file. */
  hasList?: boolean;
  /** Whether the rows went to standard output. */
  printsItems?: boolean;
}

/** A list of thousands of hosts with one cause must not flood the terminal. */
const MOST_HOSTS_NAMED = 20;

/** What lets a crawl go past its start page, by the reason for which that page's links were skipped. */
const ADVICE_ON_SKIPS: Record<string, string> = {
  "nofollow": "--ignore-nofollow follows them",
  "off-site": "--allow-host adds a host",
  "excluded": "see --include, --exclude and --no-parent",
  "robots-disallowed": "explain URL shows the rule",
  "unwanted-type": "see --types",
};

function unreachableMessages({ why, queued }: CrawlStats): string[] {
  const messages = [`No start URL could be fetched. ${why ?? "See why with: log --since 1h"}`];
  if (why?.endsWith("answered 403")) messages.push(`${BLOCKED_ADVICE}.`);
  if (queued) messages.push("The URLs stay queued for the next run.");
  return messages;
}

/** The command as the user could type it again. What `--header` sends may be a secret, and messages get mailed. */
function commandText(commandLine: string[]): string {
  const words = commandLine.map((word, i) => {
    if (commandLine[i - 1] === "--header") return "'…'";
    return word.startsWith("--header=") ? "--header '…'" : quoteForShell(word);
  });
  return ["doorstep", ...words].join(" ");
}

function doubtLines({ host, message, example, proposals = [] }: Doubt): string[] {
  const advice = proposals.map(({ field, selector, pages, checked }) => {
    const flag = `--field ${inShellQuotes(`${field}=${selector}`)}`;
    const where = checked < MOST_PAGES_CHECKED ? `${pages} of those pages` : `${pages} of the first ${checked} pages`;
    return `  Try ${flag}, which finds the last value on ${where}.`;
  });
  return [`In doubt: ${host}: ${message}`, ...advice, `  See ${example}`];
}

function doubtMessages({ stats: { doubts, changes, name }, commandLine }: Ending): string[] {
  if (doubts.length === 0) return [];
  const named = doubts.slice(0, MOST_HOSTS_NAMED);
  const messages = named.flatMap(doubtLines);
  if (doubts.length > named.length) {
    messages.push(`${doubts.length - named.length} more are in doubt. See: doorstep status`);
  }
  const accept = doubts.length === 1 ? `--accept-host ${quoteForShell(doubts[0].host)}` : "--accept-changes";
  const changeCount = changes.added + changes.changed + changes.gone;
  if (changeCount > 0) {
    messages.push(
      `The other rows are up to date, with ${plural(changeCount, "change")}. See: doorstep changes --name ${
        quoteForShell(name)
      }`,
    );
  }
  return [
    ...messages,
    "If the site is down or the spider needs mending, the next good pass will put things right.",
    `If the change is real, run: ${commandText(commandLine)} ${accept}`,
  ];
}

/** A text output has only what this pass read, and can't mark what it lacks. */
function missingRowWarnings({ stats: { state, rows }, options, printsItems }: Ending): string[] {
  const textFiles = outputsOf(options).filter((path) => !isTable(path) && !isArchive(path));
  const output = [...textFiles, ...printsItems ? ["the output"] : []].join(" and ");
  if (output === "" || options.changedOnly || state !== "finished") return [];
  const messages: string[] = [];
  const missing = Object.values(rows.unwritten).reduce((sum, count) => sum + count, 0);
  if (missing > 0) {
    const are = missing === 1 ? "is" : "are";
    messages.push(
      `Warning: ${plural(missing, "known row")} ${are} missing from ${output}: ${formatCounts(rows.unwritten)}.`,
    );
  }
  if (rows.unreadPages > 0) {
    messages.push(
      `Warning: ${plural(rows.unreadPages, "new page")} could not be read, so any items there are missing.`,
    );
  }
  // A notice gives no item, but it does give a page's row.
  if (rows.stale.notice && !givesItems(options)) {
    const what = `${plural(rows.stale.notice, "row")} of ${output}`;
    messages.push(`Warning: in ${what}, a notice such as "Back soon" stands in the place of the page.`);
  }
  if (rows.stale.interrupted) {
    const what = `${plural(rows.stale.interrupted, "row")} of ${output} may be out of date`;
    messages.push(`Warning: ${what}, since the pass read them before a break of 12 hours or more.`);
  }
  return messages;
}

function trapWarnings({ stats }: Ending): string[] {
  return Object.entries(stats.trapCuts).flatMap(([limit, { count, url }]) => {
    const warning = `Warning: a limit on traps has cut the crawl at ${plural(count, "URL")} (${limit}), such as ${url}`;
    const option = trapOptionFor(limit);
    return option ? [warning, `  If that is no trap, raise the limit with ${option}`] : [warning];
  });
}

function isMeantToFollowLinks(options: Partial<CrawlOptions>): boolean {
  const { spider, storedPages, revisit, depth, maxPages, maxPagesPerHost } = options;
  if (spider && !spider.followLinks) return false;
  if (storedPages || revisit) return false;
  return depth !== 0 && maxPages !== 1 && maxPagesPerHost !== 1;
}

/** For a crawl that was meant to follow links, and has ended with one page. */
function onePageMessages({ stats, options }: Ending): string[] {
  const { done, failed } = stats.wholePass;
  const endedWithOnePage = stats.state === "finished" && stats.pages === 1 && done + failed === 1;
  if (!endedWithOnePage || !isMeantToFollowLinks(options)) return [];
  const reasons = Object.keys(stats.skips);
  if (reasons.length === 0) return ["The crawl ended at its start page, which has no links to other pages."];
  const advice = reasons.filter((reason) => reason in ADVICE_ON_SKIPS).map((reason) => ADVICE_ON_SKIPS[reason]);
  const cure = advice.length > 0 ? ` To go further: ${advice.join("; ")}.` : "";
  return [`The crawl ended at its start page, whose links were all skipped: ${formatCounts(stats.skips)}.${cure}`];
}

/** A first pass can't be in doubt, so what looks wrong with it is at least said. */
function spiderWarnings({ stats: { state, wholePass, counters, doubts, spiderErrors }, options }: Ending): string[] {
  if (!givesItems(options) || state !== "finished" || doubts.length > 0 || spiderErrors > 0) return [];
  const keyless = counters[ITEMS_WITHOUT_KEY] ?? 0;
  if (keyless > 0 && keyless >= wholePass.items) {
    return ["Warning: no item has a value for the key. Check its spelling."];
  }
  const gaveNothing = options.spider && wholePass.done > 0 && wholePass.items === 0 && !options.revisit;
  return gaveNothing ? ["Warning: the spider gave no item. Test it on one page with: try URL --spider FILE"] : [];
}

function dataWarnings({ stats: { garbled, emptyFields, blocked }, options }: Ending): string[] {
  const blocks = Object.entries(blocked).slice(0, MOST_HOSTS_NAMED);
  const messages = blocks.map(([host, message]) => `Warning: ${host}: ${message}`);
  const unmatched = emptyFields.filter((name) => Object.hasOwn(options.fields ?? {}, name));
  if (unmatched.length > 0) {
    const names = unmatched.join(", ");
    messages.push(`Warning: no page had a match for these fields: ${names}. Test a selector with: try URL --select`);
  }
  if (garbled.count > 0) {
    const encoding = options.defaultEncoding ?? "utf-8";
    messages.push(
      `Warning: ${plural(garbled.count, "page")} with no declared encoding came out garbled as ${encoding}.`,
      "Name the site's encoding, as in --default-encoding windows-1252. See:",
      ...garbled.urls.map((url) => `  ${url}`),
    );
  }
  return messages;
}

/** A shop's home page, given as the start of a crawl, need not have a product itself. */
function productWarnings(
  { stats: { withoutProduct: { count, pages }, wholePass }, options, hasList }: Ending,
): string[] {
  const leadsToProducts = options.depth !== 0 && !hasList && wholePass.items > 0;
  if (count === 0 || leadsToProducts) return [];
  const heading = `Warning: ${plural(count, "start URL")} gave no product.`;
  const more = count > pages.length ? [`  and ${count - pages.length} more`] : [];
  return [heading, ...pages.map(({ url, why }) => `  ${url}: ${why}`), ...more];
}

/** What the user must be told, even with `--quiet`. There is nothing after a crawl that went well. */
export function closingMessages(ending: Ending): string[] {
  const { stats, refusedStarts } = ending;
  const messages = [
    ...dataWarnings(ending),
    ...spiderWarnings(ending),
    ...productWarnings(ending),
    ...missingRowWarnings(ending),
    ...trapWarnings(ending),
    ...renderWarnings(stats.rendering),
    ...renderFailures(stats.rendering),
  ];
  if (stats.state === "paused") {
    messages.push(`Paused. ${stats.why}.`, `Run the same command again at ${formatTime(stats.resumeAt!)} or later.`);
  }
  if (stats.state === "unreachable") {
    if (ending.options.storedPages) messages.push("No page of the crawl is stored.");
    else messages.push(...unreachableMessages(stats));
  }
  if (stats.requests === 0 && stats.resumeAt) {
    const when = formatTime(stats.resumeAt);
    messages.push(
      `No request was sent, because of an earlier failure or hold. The site will be asked again from ${when}.`,
    );
  }
  if (refusedStarts) messages.push(`The policy refused ${refusedStarts} of the start URLs.`);
  return [...messages, ...onePageMessages(ending), ...doubtMessages(ending)];
}

/** Where several codes apply, the first one here counts. */
export function exitCodeOf({ stats, refusedStarts }: Ending): number {
  if (stats.state === "unreachable" || stats.spiderErrors > 0 || refusedStarts > 0) return EXIT.error;
  if (stats.state === "paused") return EXIT.paused;
  return stats.doubts.length > 0 ? EXIT.inDoubt : EXIT.ok;
}
