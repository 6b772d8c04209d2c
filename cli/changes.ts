/** The `changes` command. Its output is meant to be mailed by cron, so there is none when nothing has changed. */
import { listChanges } from "../crawl/changes.ts";
import { readCrawlRecord } from "../crawl/frontier/records/crawl.ts";
import type { Change } from "../crawl/history/list_changes.ts";
import { canonicalJson } from "../crawl/history/digests.ts";
import type { Item } from "../crawl/extract/page.ts";
import type { CrawlStatus } from "../crawl/status.ts";
import type { Args } from "./args.ts";
import { type Command, EXIT } from "./command.ts";
import { chooseCrawl } from "./crawl_name.ts";
import { productChangeLines, productLabel, productLines } from "./product_lines.ts";
import { openExistingState } from "./state.ts";
import { print, printJson, printText, say } from "./terminal.ts";

const LABEL_WIDTH = "changed".length;
/** `--json` has every value whole. */
const LONGEST_VALUE = 300;
const MOST_HOSTS_NAMED = 20;

/** How a change's items are written. */
interface ItemStyle {
  /** What to call an item, if not by its key. */
  label(item: Item): string | undefined;
  lines(item: Item): string[];
  changeLines(before: Item, after: Item, differing: string[]): string[];
}

function shortened(text: string, longest: number): string {
  return text.length > longest ? `${text.slice(0, longest)}…` : text;
}

function valueText(value: unknown): string {
  return shortened(JSON.stringify(value) ?? "nothing", LONGEST_VALUE);
}

const AS_JSON: ItemStyle = {
  label: () => undefined,
  lines: (item) => Object.entries(item).map(([name, value]) => `${name}: ${valueText(value)}`),
  changeLines(before, after, differing): string[] {
    return differing.map((name) => `${name}: ${valueText(before[name])} -> ${valueText(after[name])}`);
  },
};

const AS_PRODUCTS: ItemStyle = {
  label: productLabel,
  lines: (item) => productLines(item).map((line) => shortened(line, LONGEST_VALUE)),
  changeLines: (...change) => productChangeLines(...change).map((line) => shortened(line, 2 * LONGEST_VALUE)),
};

/** All the fields of an item that is new or gone, and of a changed one only those that differ. */
function fieldLines({ before, after }: Change, style: ItemStyle): string[] {
  if (!before || !after) return style.lines(before ?? after ?? {});
  const names = Object.keys({ ...before, ...after });
  const differing = names.filter((name) => canonicalJson(before[name]) !== canonicalJson(after[name]));
  return style.changeLines(before, after, differing);
}

function printChange(change: Change, style: ItemStyle): void {
  const { key, change: what, before, after, url, diff, notKept } = change;
  const source = url === undefined ? "" : `  (${url})`;
  print(`${what.padEnd(LABEL_WIDTH)}  ${style.label(after ?? before ?? {}) ?? key}${source}`);
  if (notKept) print("  (Not all of it can be shown: it was not stored, or is past its retention.)");
  if (what === "unlisted") return;
  for (const line of fieldLines(change, style)) print(`  ${line}`);
  if (diff) printText(diff);
}

/** Silence must mean that nothing has changed, and not that we can't tell. Gives the exit code. */
function warnIfIncomplete({ state, hosts, doubts }: CrawlStatus): number {
  for (const { host, message } of doubts) say(`Some rows are left out, since ${host} is in doubt: ${message}`);
  if (state === "finished") return doubts.length > 0 ? EXIT.inDoubt : EXIT.ok;
  const unfinished = hosts.filter(({ queued }) => queued > 0).map(({ host }) => host);
  const names = unfinished.slice(0, MOST_HOSTS_NAMED).join(", ") || "none";
  say(`The pass has not ended, so changes may be missing. Hosts with work left: ${names}`);
  return EXIT.paused;
}

async function run(args: Args, signal: AbortSignal): Promise<number> {
  args.exactly(0);
  await using state = await openExistingState(args);
  const crawl = await chooseCrawl(state, args.text("name"));
  const { value: record } = await readCrawlRecord(state, crawl.name);
  const style = record?.products ? AS_PRODUCTS : AS_JSON;
  for await (const change of listChanges(state, crawl.name)) {
    signal.throwIfAborted();
    if (args.has("json")) printJson(change);
    else printChange(change, style);
  }
  return warnIfIncomplete(crawl);
}

export const command: Command = {
  usage: "changes",
  about: "Show what the last pass added, changed and lost. It prints nothing if nothing has changed",
  flags: ["name", "state", "json"],
  run,
};
