/** The `report` command. */
import type { Doubt } from "../crawl/stats.ts";
import { hostTest } from "../crawl/discovery/glob.ts";
import { readCrawlRecord } from "../crawl/frontier/records/crawl.ts";
import { listCrawls } from "../crawl/status.ts";
import type { State } from "../mod.ts";
import { type LogFilter, readLog } from "../policy/log/reader.ts";
import { FIGURE_COLUMNS } from "../policy/report/columns.ts";
import { reportHtml } from "../policy/report/html.ts";
import { buildReport, type Report } from "../policy/report/report.ts";
import { HOUR_MS } from "../common/time.ts";
import type { Args } from "./args.ts";
import { type Command, EXIT } from "./command.ts";
import { writeFile } from "./files.ts";
import { stackedTables, table } from "./layout.ts";
import { openExistingState } from "./state.ts";
import { DEFAULT_COLUMNS, formatTime, print, printJson, say, terminalWidth } from "./terminal.ts";

/** Whether only the warnings and the exit code are wanted. */
function isCheckOnly(args: Args): boolean {
  return args.has("check") && !args.has("html") && !args.has("json");
}

function filterOf(args: Args): LogFilter {
  let since = args.time("since");
  const until = args.time("until");
  // A check judges the last hour only, so it need not read further back.
  if (!since && isCheckOnly(args)) {
    const end = until?.getTime() ?? Date.now();
    since = new Date(end - HOUR_MS);
  }
  return { host: args.text("host"), since, until, crawl: args.text("name") };
}

/** A mistyped host would have no failures, and would pass every check. */
async function requireInLog(state: State, host: string): Promise<void> {
  const first = await readLog(state, { host }).next();
  if (first.done) throw new Error(`${host} is not in the log`);
}

/** A mistyped name would pass too. The log outlasts a crawl that was deleted, and has nothing of one that sent no request. */
async function requireCrawl(state: State, name: string): Promise<void> {
  const { value: record } = await readCrawlRecord(state, name);
  if (record) return;
  const first = await readLog(state, { crawl: name }).next();
  if (first.done) throw new Error(`There is no crawl named ${name}`);
}

/** What the crawls' last passes have found, which the log doesn't hold. */
interface PassFindings {
  doubts: (Doubt & { crawl: string })[];
  optOuts: { host: string; purpose: string; pages: number; crawl: string }[];
}

/** For the crawl and the host that the filter names. A last pass counts however old it is. */
async function passFindingsIn(state: State, filter: LogFilter): Promise<PassFindings> {
  const fitsFilter = filter.host === undefined ? () => true : hostTest(filter.host);
  const isWanted = ({ host }: { host: string }) => fitsFilter(new URL(`http://${host}`));
  const found: PassFindings = { doubts: [], optOuts: [] };
  for await (const { name: crawl, doubts, hosts } of listCrawls(state)) {
    if (filter.crawl !== undefined && crawl !== filter.crawl) continue;
    for (const doubt of doubts.filter(isWanted)) found.doubts.push({ ...doubt, crawl });
    for (const { host, optOuts = {} } of hosts.filter(isWanted)) {
      for (const [purpose, pages] of Object.entries(optOuts)) found.optOuts.push({ host, purpose, pages, crawl });
    }
  }
  return found;
}

function skipRows({ host, skips }: Report["hosts"][number]): (string | number)[][] {
  const reasons = Object.keys(skips).sort((first, second) => skips[second] - skips[first]);
  return reasons.map((reason) => [host, skips[reason], reason]);
}

/** Every line names its host, so a pipe gets the same tables as a narrow terminal, and `grep HOST` finds all figures. */
function printTable({ from, to, hosts, offSiteLinks }: Report): void {
  const headings = ["Host", ...FIGURE_COLUMNS.map(({ heading }) => heading)];
  const rows = hosts.map((host) => [host.host, ...FIGURE_COLUMNS.map(({ figure }) => figure(host))]);
  print(`${formatTime(from)} to ${formatTime(to)}`);
  for (const line of stackedTables([headings, ...rows], terminalWidth() ?? DEFAULT_COLUMNS)) print(line);
  const skips = hosts.flatMap(skipRows);
  if (skips.length > 0) {
    print("");
    for (const line of table([["Host", "Skips", "Reason"], ...skips])) print(line);
  }
  if (offSiteLinks) print(`Links to other hosts, not followed: ${offSiteLinks}`);
}

function printOptOuts({ optOuts }: PassFindings): void {
  if (optOuts.length === 0) return;
  const rows = optOuts.map(({ host, pages, purpose, crawl }) => [host, pages, purpose, crawl]);
  print("");
  for (const line of table([["Host", "Pages", "Opt out of", "In the last pass of"], ...rows])) print(line);
}

async function showReport(args: Args, report: Report, findings: PassFindings): Promise<void> {
  const htmlPath = args.text("html");
  if (htmlPath) await writeFile(htmlPath, reportHtml(report));
  if (args.has("json")) printJson({ ...report, optOuts: findings.optOuts });
  else if (report.hosts.length === 0) say("Nothing in the log matches.");
  else if (htmlPath) say(`The report is in ${htmlPath}.`);
  else {
    printTable(report);
    printOptOuts(findings);
  }
}

async function run(args: Args): Promise<number> {
  args.exactly(0);
  const filter = filterOf(args);
  await using state = await openExistingState(args);
  if (filter.host) await requireInLog(state, filter.host);
  if (filter.crawl && args.has("check")) await requireCrawl(state, filter.crawl);
  const report = await buildReport(state, filter);
  const findings = await passFindingsIn(state, filter);
  if (!isCheckOnly(args)) await showReport(args, report, findings);
  for (const { message } of report.alerts) say(`Warning: ${message}`);
  const { doubts } = findings;
  for (const { crawl, host, message, example } of doubts) {
    say(`Warning: the last pass of the crawl ${crawl} over ${host} is in doubt: ${message}. See ${example}`);
  }
  const hasWarnings = report.alerts.length > 0 || doubts.length > 0;
  return args.has("check") && hasWarnings ? EXIT.error : EXIT.ok;
}

export const command: Command = {
  usage: "report",
  about: "Add up the log by host: gaps, holds, success, 304s, skips and budget",
  flags: ["state", "host", "since", "until", "name", "json", "html", "check"],
  run,
};
