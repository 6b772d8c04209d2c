/** The `changes` command. Its output is meant to be mailed by cron, so there is none when nothing has changed. */
import { listChanges } from "../crawl/changes.ts";
import type { Change } from "../crawl/history/list_changes.ts";
import type { Item } from "../crawl/extract/page.ts";
import type { CrawlStatus } from "../crawl/status.ts";
import type { Args } from "./args.ts";
import { type Command, EXIT } from "./command.ts";
import { chooseCrawl } from "./crawl_name.ts";
import { openExistingState } from "./state.ts";
import { print, printJson, printText, say } from "./terminal.ts";

const LABEL_WIDTH = "changed".length;
/** `--json` has every value whole. */
const LONGEST_VALUE = 300;
const MOST_HOSTS_NAMED = 20;

function valueText(value: unknown): string {
  const json = JSON.stringify(value) ?? "nothing";
  return json.length > LONGEST_VALUE ? `${json.slice(0, LONGEST_VALUE)}…` : json;
}

/** All the fields of an item that is new or gone, and of a changed one only those that differ. */
function fieldLines(before: Item | null | undefined, after: Item | null | undefined): string[] {
  if (!before || !after) {
    return Object.entries(before ?? after ?? {}).map(([name, value]) => `${name}: ${valueText(value)}`);
  }
  const names = Object.keys({ ...before, ...after });
  const differing = names.filter((name) => JSON.stringify(before[name]) !== JSON.stringify(after[name]));
  return differing.map((name) => `${name}: ${valueText(before[name])} -> ${valueText(after[name])}`);
}

function printChange({ key, change, before, after, url, diff, notKept }: Change): void {
  const source = url === undefined ? "" : `  (${url})`;
  print(`${change.padEnd(LABEL_WIDTH)}  ${key}${source}`);
  if (notKept) print("  (Not all of it can be shown: it was not stored, or is past its retention.)");
  if (change === "unlisted") return;
  for (const line of fieldLines(before, after)) print(`  ${line}`);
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
  for await (const change of listChanges(state, crawl.name)) {
    signal.throwIfAborted();
    if (args.has("json")) printJson(change);
    else printChange(change);
  }
  return warnIfIncomplete(crawl);
}

export const command: Command = {
  usage: "changes",
  about: "Show what the last pass added, changed and lost. It prints nothing if nothing has changed",
  flags: ["name", "state", "json"],
  run,
};
