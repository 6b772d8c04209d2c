/** The `status` command. */
import { type CrawlStatus, type HostStatus, listCrawls } from "../crawl/status.ts";
import { readHost, type State } from "../mod.ts";
import type { Args } from "./args.ts";
import { type Command, EXIT } from "./command.ts";
import { table } from "./layout.ts";
import { openExistingState } from "./state.ts";
import { formatTime, print, printJson, say } from "./terminal.ts";

const HEADINGS = ["Host", "Done", "Queued", "Failed", "Skipped", "Held until"];

/**
 * Shows the fetcher's hold on the host, if that ends later than the crawl's. A crawl doesn't record a hold that one
 * of its requests is still waiting out, or a hold that another job was given.
 */
async function withFetcherHold(state: State, status: HostStatus): Promise<HostStatus> {
  const stored = await readHost(state, status.host);
  const shownUntil = status.heldUntil?.getTime() ?? Date.now();
  if (!stored || stored.heldUntil <= shownUntil) return status;
  return { ...status, heldUntil: new Date(stored.heldUntil), heldWhy: stored.heldWhy };
}

function progressText({ finishedAt, workers }: CrawlStatus): string {
  if (finishedAt) return `finished ${formatTime(finishedAt)}`;
  if (workers > 0) return `running, workers: ${workers}`;
  return "stopped with work left";
}

function hostRow({ host, done, queued, failed, skipped, heldUntil, heldWhy }: HostStatus): (string | number)[] {
  const hold = heldUntil ? `${formatTime(heldUntil)}  ${heldWhy}` : "-";
  return [host, done, queued, failed, skipped, hold];
}

function printCrawl(crawl: CrawlStatus): void {
  print(`Crawl ${crawl.name}  ${crawl.label}`);
  print(`Pass ${crawl.pass}, begun ${formatTime(crawl.startedAt)}, ${progressText(crawl)}`);
  for (const line of table([HEADINGS, ...crawl.hosts.map(hostRow)])) print(`  ${line}`);
  for (const { host, message } of crawl.doubts) print(`  In doubt: ${host}: ${message}`);
}

async function run(args: Args): Promise<number> {
  args.exactly(0);
  const wantedName = args.text("name");
  await using state = await openExistingState(args);
  let shown = 0;
  for await (const crawl of listCrawls(state)) {
    if (wantedName !== undefined && crawl.name !== wantedName) continue;
    const hosts = await Promise.all(crawl.hosts.map((host) => withFetcherHold(state, host)));
    if (args.has("json")) {
      printJson({ ...crawl, hosts });
    } else {
      if (shown > 0) print("");
      printCrawl({ ...crawl, hosts });
    }
    shown++;
  }
  if (shown === 0) say("There is no such crawl in this state.");
  return EXIT.ok;
}

export const command: Command = {
  usage: "status",
  about: "Show each crawl and host: done, queued, failed, and held until when and why",
  flags: ["state", "name", "json"],
  run,
};
