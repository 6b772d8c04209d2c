/**
 * A trap is a part of a site that makes up new URLs for ever, such as a calendar with a link to the next month.
 * These limits end traps, and spare real pagination.
 */

/** Limits on traps. Each URL that one cuts is reported as a skip that names it. */
export interface TrapLimits {
  /** Characters in a URL. Default 2000. */
  urlLength?: number;
  /** Times that one path segment or query parameter may stand in a URL. Default 3. */
  repeats?: number;
  /** Links in a row that each only add to the query. Default 10. */
  querySteps?: number;
  /** Links in a row from one date to another. Default 60. */
  calendarSteps?: number;
  /** Links in a row that each only change a number, as pagination does. Default 10,000. */
  seriesSteps?: number;
  /** Different links read from one page. Default 50,000. */
  linksPerPage?: number;
}

export const TRAP_LIMITS: Required<TrapLimits> = {
  urlLength: 2000,
  repeats: 3,
  querySteps: 10,
  calendarSteps: 60,
  seriesSteps: 10_000,
  linksPerPage: 50_000,
};

const COUNTER_NAMES = ["calendarSteps", "seriesSteps", "querySteps"] as const;

/** How many links in a row, up to this one, have been steps of each kind. It is stored with a queue entry. */
export type TrapCounters = Pick<TrapLimits, typeof COUNTER_NAMES[number]>;

/** `2026-01` or `2026/1/14`. */
const NUMERIC_DATE = String.raw`(?<!\d)(19|20)\d\d[-/](0?[1-9]|1[0-2])([-/][0-3]?\d)?`;
/** The end of the path or of a query parameter, after an optional slash or file extension. */
const AT_END = String.raw`(?=\/?(\.\w{3,4})?($|[?&]))`;
const DATE_PARAMETER = String.raw`\b(year|month|week|day|date)=[\d-]+`;
/** A date that ends the path, or stands in the query. A post's `/2026/01/14/title` is no calendar. */
const CALENDAR_DATE = new RegExp(`${NUMERIC_DATE}${AT_END}|${DATE_PARAMETER}`, "gi");

/** All the dates in a URL as one text, or `undefined` if it has none. */
function datesIn(href: string): string | undefined {
  return href.match(CALENDAR_DATE)?.join();
}

function differOnlyInNumbers(first: string, second: string): boolean {
  return first.replace(/\d+/g, "0") === second.replace(/\d+/g, "0");
}

/** The counters of the link `to` on the page `from`, given that page's own. A link that is no such step has none. */
export function nextTrapCounters(from: string, to: string, counters: TrapCounters = {}): TrapCounters | undefined {
  const fromDates = datesIn(from);
  const toDates = datesIn(to);
  let calendarSteps: number | undefined;
  if (fromDates && toDates) {
    // A link to another view of the same date keeps the count. Otherwise each view would begin the calendar again.
    calendarSteps = counters.calendarSteps ?? 0;
    if (fromDates !== toDates) return { calendarSteps: calendarSteps + 1 };
  }
  if (differOnlyInNumbers(from, to)) return { calendarSteps, seriesSteps: (counters.seriesSteps ?? 0) + 1 };
  const addsToQuery = from.includes("?") && to.startsWith(from);
  if (addsToQuery) return { calendarSteps, querySteps: (counters.querySteps ?? 0) + 1 };
  return calendarSteps ? { calendarSteps } : undefined;
}

function repeatsTooOften(parts: string[], limit: number): boolean {
  if (parts.length <= limit) return false;
  const counts = new Map<string, number>();
  for (const part of parts) {
    // Real URLs repeat single digits, as in the map tile /0/0/0/0.
    if (/^\d?$/.test(part)) continue;
    const count = (counts.get(part) ?? 0) + 1;
    if (count > limit) return true;
    counts.set(part, count);
  }
  return false;
}

/** The name of the limit that a URL is past, if any. */
export function exceededTrapLimit(
  url: URL,
  counters: TrapCounters | undefined,
  limits: Required<TrapLimits>,
): keyof TrapLimits | undefined {
  if (url.href.length > limits.urlLength) return "urlLength";
  for (const name of COUNTER_NAMES) {
    if ((counters?.[name] ?? 0) > limits[name]) return name;
  }
  const segments = url.pathname.slice(1).split("/");
  const parameters = url.search.slice(1).split("&");
  if (repeatsTooOften(segments, limits.repeats) || repeatsTooOften(parameters, limits.repeats)) return "repeats";
  return undefined;
}
