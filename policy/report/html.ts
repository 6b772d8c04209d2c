/** A report as one page that needs no script and loads nothing. */
import { formatBytes, formatDuration } from "../format.ts";
import { COLUMNS } from "./columns.ts";
import type { HostReport, Report } from "./report.ts";

/** Up to this many hosts each get a large timeline. More get a small one in their row. */
const FEW = 5;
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

const escape = (text: string): string => text.replace(/[&<>"']/g, (char) => `&#${char.charCodeAt(0)};`);
const utc = (time: Date): string => `${time.toISOString().slice(0, 19).replace("T", " ")} UTC`;

function chart({ requests, errors, held }: HostReport["timeline"]): string {
  const [top, width] = [Math.max(1, ...requests), Math.max(requests.length, 30)];
  const bars = (counts: number[], most: number, wide: number) =>
    counts.map((n, i) => n ? `M${i} 100v-${Math.max(6, Math.round(100 * n / most))}h${wide}V100z` : "").join("");
  const label = `${requests.reduce((a, b) => a + b, 0)} requests, ${errors.reduce((a, b) => a + b, 0)} of them errors`;
  return `<svg viewBox="0 0 ${width} 100" preserveAspectRatio="none" role="img" aria-label="${label}">` +
    `<path class="held" d="${bars(held, 1, 1)}"/><path class="ok" d="${bars(requests, top, .8)}"/>` +
    `<path class="bad" d="${bars(errors, top, .8)}"/></svg>`;
}

function largeChart(title: string, timeline: HostReport["timeline"], { from, stepMs }: Report): string {
  const end = new Date(+from + stepMs * Math.max(timeline.requests.length, 30));
  const scale = `tallest bar: ${Math.max(0, ...timeline.requests)} in ${formatDuration(stepMs)}`;
  return `<h3>${escape(title)}</h3>${chart(timeline)}` +
    `<div class="axis"><span>${utc(from)}</span><span>${scale}</span><span>${utc(end)}</span></div>`;
}

function timelines(report: Report): string {
  const asked = report.hosts.filter(({ requests }) => requests);
  if (report.hosts.length <= FEW) {
    return asked.map(({ host, timeline }) => largeChart(host, timeline, report)).join("\n");
  }
  const sum = (name: "requests" | "errors") =>
    report.hosts[0].timeline[name].map((_, i) => asked.reduce((total, { timeline }) => total + timeline[name][i], 0));
  return largeChart("All hosts", { requests: sum("requests"), errors: sum("errors"), held: [] }, report);
}

function table({ hosts, alerts }: Report): string {
  const many = hosts.length > FEW;
  const failing = new Set(alerts.map(({ host }) => host));
  const headings = ["Host", ...COLUMNS.map(({ heading }) => heading), ...many ? ["Timeline"] : []];
  const rows = hosts.toSorted((a, b) => +failing.has(b.host) - +failing.has(a.host)).map((host) => {
    const cells = [...COLUMNS.map(({ figure }) => escape(figure(host))), ...many ? [chart(host.timeline)] : []];
    return `<tr><th scope="row"${failing.has(host.host) ? ' class="bad"' : ""}>${escape(host.host)}<td>${
      cells.join("<td>")
    }`;
  });
  return `<div class="wide"><table><thead><tr><th>${headings.join("<th>")}<tbody>\n${rows.join("\n")}\n</table></div>`;
}

/** The report as a self-contained HTML page. For a site's owner, build it with that `host` only. */
export function reportHtml(report: Report): string {
  const { hosts, alerts, from, to, policyVersions } = report;
  const sum = (figure: (host: HostReport) => number) => hosts.reduce((total, host) => total + figure(host), 0);
  const title = escape(`Crawl report for ${hosts.length === 1 ? hosts[0].host : `${hosts.length} hosts`}`);
  const totals = Object.entries({
    "Requests": sum((host) => host.requests).toLocaleString("en"),
    "Gaps too short": sum((host) => host.shortGaps),
    "Holds kept": `${sum((host) => host.holdsKept)} of ${sum((host) => host.holds)}`,
    "Read": formatBytes(sum((host) => host.bytes)),
    "Saved by 304s": formatBytes(sum((host) => host.bytesSaved)),
  });
  const agents = [...new Set(hosts.flatMap((host) => host.userAgents))];
  const warnings = alerts.slice(0, FEW).map(({ host, requests, successRate }) =>
    `${host}: ${Math.round(successRate * requests)} of ${requests} requests succeeded in the last hour.`
  );
  if (alerts.length > FEW) warnings.push(`${alerts.length - FEW} more hosts are failing. They head the table.`);
  return `<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<title>${title}</title>
<style>${STYLE}</style>
<h1>${title}</h1>
<p class="soft">${utc(from)} to ${utc(to)}${agents.length ? `<br>User-Agent: ${escape(agents.join("; "))}` : ""}${
    policyVersions.length ? `<br>Policy: ${escape(policyVersions.join(", "))}` : ""
  }</p>
<dl class="totals">${totals.map(([name, figure]) => `<div><dt>${name}<dd>${figure}</div>`).join("")}</dl>
${warnings.map((warning) => `<p class="alert">${escape(warning)}</p>`).join("\n")}
<h2>Timeline</h2>
<p><span class="ok">■</span> requests &nbsp; <span class="bad">■</span> errors &nbsp; <span class="held">■</span> hold</p>
${timelines(report)}
<h2>Hosts</h2>
${table(report)}
<h2>How to read this</h2>
<ul class="soft">
<li>The figures come from the crawler's own log, on its own clock. A gap is the time from one request to the next.
<li>The required gap is the longest of the crawler's interval, the site's Crawl-delay and its time to answer.
<li>A hold is a pause after Retry-After, a 429 or a 503. It is kept if nothing was sent until it ended.
<li>A 304 confirms a stored page without sending it again. A 404 counts as a success; a 403 does not.
<li>A skip is a URL that was not requested, such as one that robots.txt forbids.
</ul>
</html>
`;
}
