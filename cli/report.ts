/** `report` */
import { COLUMNS } from "../policy/format.ts";
import { readLog } from "../policy/log/reader.ts";
import { buildReport } from "../policy/report/report.ts";
import { reportHtml } from "../policy/report/html.ts";
import type { Command } from "./flags.ts";
import { openExisting, writeFile } from "./setup.ts";
import { print, printJson, say, table, when } from "./terminal.ts";

export const command: Command = {
  usage: "report",
  about: "Add up the log by host: gaps, holds, success, 304s, skips and budget",
  flags: ["state", "host", "since", "until", "name", "json", "html", "check"],
  async run(args): Promise<number> {
    args.exactly(0);
    const filter = {
      host: args.text("host"),
      since: args.time("since"),
      until: args.time("until"),
      crawl: args.text("name"),
    };
    // A check looks at the last hour only, so by itself it reads no more.
    const checkOnly = args.has("check") && !args.has("html") && !args.has("json");
    if (checkOnly) filter.since ??= new Date(+(filter.until ?? Date.now()) - 3_600_000);
    await using state = await openExisting(args);
    if (filter.host && (await readLog(state, { host: filter.host }).next()).done) {
      throw new Error(`${filter.host} is not in the log`);
    }
    const report = await buildReport(state, filter);
    const { hosts, from, to, offSiteLinks, alerts } = report;
    if (args.has("html")) await writeFile(args.text("html")!, reportHtml(report));
    if (args.has("json")) printJson(report);
    else if (!hosts.length && !checkOnly) say("Nothing in the log matches.");
    else if (args.has("html")) say(`The report is in ${args.text("html")}.`);
    else if (!checkOnly) {
      const rows = hosts.map((host) => [host.host, ...COLUMNS.map(([, figure]) => figure(host))]);
      print(`${when(from)} to ${when(to)}`);
      for (const line of table([["Host", ...COLUMNS.map(([heading]) => heading)], ...rows])) print(line);
      if (offSiteLinks) print(`Links to other hosts, not followed: ${offSiteLinks}`);
    }
    for (const { message } of alerts) say(`Warning: ${message}`);
    return args.has("check") && alerts.length ? 1 : 0;
  },
};
