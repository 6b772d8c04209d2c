/** `status` */
import { type HostStatus, listCrawls } from "../crawl/frontier/status.ts";
import type { State } from "../mod.ts";
import type { Command } from "./flags.ts";
import { openExisting } from "./setup.ts";
import { print, printJson, say, table, when } from "./terminal.ts";

/** A hold that a request is sitting out, or that another job ran into, is in the fetcher's record of the host. */
async function withHold(state: State, status: HostStatus): Promise<HostStatus> {
  const { value } = await state.get<{ pace: { heldUntil: number; heldWhy: string } }>(["host", status.host]);
  if (!value || value.pace.heldUntil <= +(status.heldUntil ?? Date.now())) return status;
  return { ...status, heldUntil: new Date(value.pace.heldUntil), heldWhy: value.pace.heldWhy };
}

export const command: Command = {
  usage: "status",
  about: "Show each crawl and host: done, queued, failed, and held until when and why",
  flags: ["state", "name", "json"],
  async run(args): Promise<number> {
    args.exactly(0);
    await using state = await openExisting(args);
    let shown = 0;
    for await (const crawl of listCrawls(state)) {
      const { name, label, pass, workers, startedAt, finishedAt } = crawl;
      if ((args.text("name") ?? name) !== name) continue;
      const hosts = await Promise.all(crawl.hosts.map((host) => withHold(state, host)));
      if (shown++ && !args.has("json")) print("");
      if (args.has("json")) {
        printJson({ ...crawl, hosts });
        continue;
      }
      const now = finishedAt
        ? `finished ${when(finishedAt)}`
        : workers
        ? `running, workers: ${workers}`
        : "stopped with work left";
      print(`Crawl ${name}  ${label}`, `Pass ${pass}, begun ${when(startedAt)}, ${now}`);
      const rows = hosts.map(({ host, done, queued, failed, skipped, heldUntil, heldWhy }) => {
        return [host, done, queued, failed, skipped, heldUntil ? `${when(heldUntil)}  ${heldWhy}` : "-"];
      });
      for (const line of table([["Host", "Done", "Queued", "Failed", "Skipped", "Held until"], ...rows])) {
        print(`  ${line}`);
      }
    }
    if (!shown) say("There is no such crawl in this state.");
    return 0;
  },
};
