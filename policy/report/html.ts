/** A report as one page that needs no script and loads nothing. */
import { formatBytes, formatDuration } from "../format.ts";
import { COLUMNS } from "./columns.ts";
import type { Alert } from "./health.ts";
import type { HostReport } from "./host_tally.ts";
import type { Report } from "./report.ts";

type Timeline = HostReport["timeline"];

/** Up to this many hosts each get a large chart. With more, each gets a small chart in its row of the table. */
const MOST_LARGE_CHARTS = 5;
const MOST_WARNINGS = 5;
/** A shorter timeline is padded to this many steps, so that its bars stay narrow. */
const LEAST_STEPS = 30;
/** Charts are 100 high. This keeps a single request visible beside a tall bar. */
const LEAST_BAR_HEIGHT = 6;

const STYLE = `
:root { color-scheme: light dark; --ok: #3573b9; --bad: #d1352b; --held: #f0b429; --line: #8884; --soft: light-dark(#555, #aaa) }
body { font: 15px/1.5 system-ui, sans-serif; max-width: 84rem; margin: 2rem auto; padding: 0 1.25rem }
h1 { margin-bottom: 0 } h2 { font-size: 1.1rem; margin: 2rem 0 .5rem } h3 { font-size: 1rem; margin: 1.25rem 0 .25rem }
p, li, h3, tbody th { overflow-wrap: anywhere } .soft, dt, .axis { color: var(--soft) }
.totals { display: flex; flex-wrap: wrap; gap: .5rem 3rem; margin: 1.5rem 0 } .totals dd { margin: 0; font-size: 1.5rem }
.alert { border-left: 4px solid var(--bad); padding: .25rem .75rem; background: #d1352b18 }
table { border-collapse: collapse; width: 100%; font-size: 13px; font-variant-numeric: tabular-nums }
th, td { padding: .3rem .5rem; border-bottom: 1px solid var(--line); text-align: right }
thead th { position: sticky; top: 0; background: Canvas } td { white-space: nowrap }
th:first-child, :is(th, td):nth-child(n+10) { text-align: left; white-space: normal } tbody th { min-width: 9rem }
svg { display: block; width: 100%; height: 5rem; border-bottom: 1px solid var(--line) } td svg { width: 14rem; height: 1.4rem }
.axis { display: flex; justify-content: space-between; gap: 1rem; font-size: 12px }
.ok { fill: var(--ok); color: var(--ok) } .bad { fill: var(--bad); color: var(--bad) } .held { fill: #f0b42966; color: var(--held) }
@media (max-width: 70rem) { .wide { overflow-x: auto } }`;

const READING_NOTES = `<h2>How to read this</h2>
<ul class="soft">
<li>The figures come from the crawler's own log, on its own clock. A gap is the time from one request to the next.
<li>The required gap is the longest of the crawler's interval, the site's Crawl-delay and its time to answer.
<li>A hold is a pause after Retry-After, a 429 or a 503. It is kept if nothing was sent until it ended.
<li>A 304 confirms a stored page without sending it again. A 404 counts as a success; a 403 does not.
<li>A host that ignores validators never answered 304: it sent unchanged pages again, in spite of their ETag or date.
<li>A skip is a URL that was not requested, such as one that robots.txt forbids.
</ul>`;

function escapeHtml(text: string): string {
  return text.replace(/[&<>"']/g, (char) => `&#${char.charCodeAt(0)};`);
}

function formatUtc(time: Date): string {
  return `${time.toISOString().slice(0, 19).replace("T", " ")} UTC`;
}

function sum(numbers: number[]): number {
  return numbers.reduce((total, number) => total + number, 0);
}

function hasManyHosts({ hosts }: Report): boolean {
  return hosts.length > MOST_LARGE_CHARTS;
}

function stepsShown(timeline: Timeline): number {
  return Math.max(timeline.requests.length, LEAST_STEPS);
}

/** An SVG path with a bar for each step that has a count. A step is 1 wide, and a count of `fullCount` is 100 high. */
function bars(className: string, counts: number[], { fullCount, width }: { fullCount: number; width: number }): string {
  const outlines = counts.map((count, step) => {
    if (count === 0) return "";
    const height = Math.max(LEAST_BAR_HEIGHT, Math.round(100 * count / fullCount));
    return `M${step} 100v-${height}h${width}V100z`;
  });
  return `<path class="${className}" d="${outlines.join("")}"/>`;
}

function chart(timeline: Timeline): string {
  const { requests, errors, held } = timeline;
  const label = `${sum(requests)} requests, ${sum(errors)} of them errors`;
  const scale = { fullCount: Math.max(1, ...requests), width: 0.8 };
  return [
    `<svg viewBox="0 0 ${stepsShown(timeline)} 100" preserveAspectRatio="none" role="img" aria-label="${label}">`,
    bars("held", held, { fullCount: 1, width: 1 }),
    bars("ok", requests, scale),
    bars("bad", errors, scale),
    "</svg>",
  ].join("");
}

function largeChart(title: string, timeline: Timeline, { from, stepMs }: Report): string {
  const end = new Date(from.getTime() + stepMs * stepsShown(timeline));
  const scale = `tallest bar: ${Math.max(0, ...timeline.requests)} in ${formatDuration(stepMs)}`;
  const axis = `<span>${formatUtc(from)}</span><span>${scale}</span><span>${formatUtc(end)}</span>`;
  return `<h3>${escapeHtml(title)}</h3>${chart(timeline)}<div class="axis">${axis}</div>`;
}

/** Adds lists of equal length, step by step. */
function sumByStep(lists: number[][]): number[] {
  return lists[0].map((_count, step) => sum(lists.map((list) => list[step])));
}

function largeCharts(report: Report): string {
  const { hosts } = report;
  if (hasManyHosts(report)) {
    const requests = sumByStep(hosts.map(({ timeline }) => timeline.requests));
    const errors = sumByStep(hosts.map(({ timeline }) => timeline.errors));
    return largeChart("All hosts", { requests, errors, held: [] }, report);
  }
  const asked = hosts.filter(({ requests }) => requests > 0);
  return asked.map(({ host, timeline }) => largeChart(host, timeline, report)).join("\n");
}

function hostRow(host: HostReport, { isFailing, withChart }: { isFailing: boolean; withChart: boolean }): string {
  const cells = COLUMNS.map(({ figure }) => escapeHtml(figure(host)));
  if (withChart) cells.push(chart(host.timeline));
  const classAttribute = isFailing ? ' class="bad"' : "";
  return `<tr><th scope="row"${classAttribute}>${escapeHtml(host.host)}<td>${cells.join("<td>")}`;
}

/** The failing hosts come first. */
function hostTable(report: Report): string {
  const withChart = hasManyHosts(report);
  const headings = ["Host", ...COLUMNS.map(({ heading }) => heading)];
  if (withChart) headings.push("Timeline");
  const failingNames = new Set(report.alerts.map(({ host }) => host));
  const failing = report.hosts.filter(({ host }) => failingNames.has(host));
  const others = report.hosts.filter(({ host }) => !failingNames.has(host));
  const rows = [
    ...failing.map((host) => hostRow(host, { isFailing: true, withChart })),
    ...others.map((host) => hostRow(host, { isFailing: false, withChart })),
  ];
  return `<div class="wide"><table><thead><tr><th>${headings.join("<th>")}<tbody>\n${rows.join("\n")}\n</table></div>`;
}

function titleOf({ hosts }: Report): string {
  const subject = hosts.length === 1 ? hosts[0].host : `${hosts.length} hosts`;
  return escapeHtml(`Crawl report for ${subject}`);
}

function subtitle({ from, to, hosts, policyVersions }: Report): string {
  const lines = [`${formatUtc(from)} to ${formatUtc(to)}`];
  const userAgents = new Set(hosts.flatMap((host) => host.userAgents));
  if (userAgents.size > 0) lines.push(`User-Agent: ${[...userAgents].join("; ")}`);
  if (policyVersions.length > 0) lines.push(`Policy: ${policyVersions.join(", ")}`);
  return `<p class="soft">${lines.map(escapeHtml).join("<br>")}</p>`;
}

function totals({ hosts }: Report): string {
  const total = (figure: (host: HostReport) => number) => sum(hosts.map(figure));
  const figures = [
    { name: "Requests", value: total((host) => host.requests).toLocaleString("en") },
    { name: "Gaps too short", value: total((host) => host.shortGaps) },
    { name: "Holds kept", value: `${total((host) => host.holdsKept)} of ${total((host) => host.holds)}` },
    { name: "Read", value: formatBytes(total((host) => host.bytes)) },
    { name: "Saved by 304s", value: formatBytes(total((host) => host.bytesSaved)) },
  ];
  const items = figures.map(({ name, value }) => `<div><dt>${name}<dd>${value}</div>`);
  return `<dl class="totals">${items.join("")}</dl>`;
}

/** Not the alert's own message, whose advice is for the crawler's operator. A site's owner may read this page. */
function warningText({ host, requests, successRate }: Alert): string {
  return `${host}: ${Math.round(successRate * requests)} of ${requests} requests succeeded in the last hour.`;
}

function warnings({ alerts }: Report): string {
  const texts = alerts.slice(0, MOST_WARNINGS).map(warningText);
  const unlisted = alerts.length - MOST_WARNINGS;
  if (unlisted > 0) texts.push(`${unlisted} more hosts are failing. They head the table.`);
  return texts.map((text) => `<p class="alert">${escapeHtml(text)}</p>`).join("\n");
}

/** The report as a self-contained HTML page. For a site's owner, build it with that `host` only. */
export function reportHtml(report: Report): string {
  const title = titleOf(report);
  return `<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<title>${title}</title>
<style>${STYLE}</style>
<h1>${title}</h1>
${subtitle(report)}
${totals(report)}
${warnings(report)}
<h2>Timeline</h2>
<p><span class="ok">■</span> requests &nbsp; <span class="bad">■</span> errors &nbsp; <span class="held">■</span> hold</p>
${largeCharts(report)}
<h2>Hosts</h2>
${hostTable(report)}
${READING_NOTES}
</html>
`;
}
