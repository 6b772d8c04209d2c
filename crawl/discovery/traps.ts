/**
 * A trap is a part of a site that makes up new URLs for ever, such as a calendar with a link to the next month.
 * These limits end traps, and spare real pagination.
 */
import { MOST_LINKS } from "../extract/summary.ts";
import type { TrapCounters } from "../link_notes.ts";
import { carriedUrl, parametersOf, returnParameter, withoutQuery } from "./query.ts";
import type { SkipCause } from "../skip.ts";

/** Limits on traps. Each URL that one cuts is reported as a skip that names it. */
export interface TrapLimits {
  /** Characters in a URL. Default 2000. */
  urlLength?: number;
  /** Times that one path segment or query parameter may stand in a URL. Default 3. */
  repeats?: number;
  /** Links in a row that each only add to the query. Default 10. */
  querySteps?: number;
  /** Links in a row from one date to another that shows nothing new. Default 60. */
  calendarSteps?: number;
  /** Links in a row that each only change a number, as pagination does. Default 10,000. */
  seriesSteps?: number;
  /**
   * Different links read from one page. Default 50,000. By default, a page's links may have 10,000,000 characters in
   * all. A higher limit raises that too.
   */
  linksPerPage?: number;
  /** Times that a link which adds nothing else to its page's query may have one `name=value`. Default 1. */
  repeatedParams?: number;
  /** URLs one inside another's query, where a page leads back to itself, as in `/login?back=/login?back=/`. Default 1. */
  nestedUrls?: number;
  /**
   * Pages in a row of a series, such as `?page=N`, that repeat the page before. Default 20. Real pages behind a longer
   * run are lost, unless something else links to them.
   *
   * A parameter whose name ends in `id` makes no series, and neither does a number in the path, such as `/page/7`.
   * `seriesSteps` still ends those.
   */
  samePages?: number;
  /** Folders in a row, each below the last, that show the same page with the same relative links. Default 2. */
  sameFolders?: number;
  /**
   * Copies of one page whose URLs differ in the way back, as in `/login?back=/a`. Default 10. Three times as many are
   * needed if the URL has no word such as `back`, `next` or `login`.
   */
  returnLinks?: number;
  /** URLs with a name twice, such as `?lang=en&lang=de`, that turn out to copy a simpler URL. Default 4. */
  sameVariants?: number;
  /** Parameters that a query may have before the order of their names stops making another page. Default 1. */
  orderedParams?: number;
  /** Characters that a value needs to be taken for a session id. Default 1. */
  sessionIdLength?: number;
}

export const TRAP_LIMITS: Required<TrapLimits> = {
  urlLength: 2000,
  repeats: 3,
  querySteps: 10,
  calendarSteps: 60,
  seriesSteps: 10_000,
  linksPerPage: MOST_LINKS,
  repeatedParams: 1,
  nestedUrls: 1,
  samePages: 20,
  sameFolders: 2,
  returnLinks: 10,
  sameVariants: 4,
  orderedParams: 1,
  sessionIdLength: 1,
};

/** The skip that names a limit. */
export function trapCause(limit: keyof TrapLimits, limits: Required<TrapLimits>): SkipCause {
  return { reason: "trap", rule: `${limit} ${limits[limit]}` };
}

const COUNTER_NAMES = ["calendarSteps", "seriesSteps", "querySteps"] as const;

/** `2026-01` or `2026/1/14`. */
const NUMERIC_DATE = String.raw`(?<!\d)(19|20)\d\d[-/](0?[1-9]|1[0-2])([-/][0-3]?\d)?`;
/** The end of the path or of a query parameter, after an optional slash or file extension. */
const AT_END = String.raw`(?=\/?(\.\w{3,4})?($|[?&]))`;
const DATE_PARAMETER = String.raw`\b(year|month|week|day|date)=[\d-]+`;
/** A date that ends the path, or stands in the query. A post's `/2026/01/14/title` is no calendar. */
const CALENDAR_DATE = new RegExp(`${NUMERIC_DATE}${AT_END}|${DATE_PARAMETER}`, "gi");

/** All the dates in a URL as one text, or `undefined` if it has none. */
export function datesIn(href: string): string | undefined {
  return href.match(CALENDAR_DATE)?.join();
}

function differOnlyInNumbers(first: string, second: string): boolean {
  return first.replace(/\d+/g, "0") === second.replace(/\d+/g, "0");
}

/** The counters of the link `to` on the page `from`, given that page's own. A link that is no such step has none. */
export function nextTrapCounters(from: string, to: string, counters: TrapCounters = {}): TrapCounters | undefined {
  const { calendarSteps = 0, seriesSteps = 0, querySteps = 0, shownOnDates } = counters;
  const fromDates = datesIn(from);
  const toDates = fromDates && datesIn(to);
  if (toDates && toDates !== fromDates) {
    return { calendarSteps: calendarSteps + 1, shownOnDates, seriesSteps: seriesSteps + 1 };
  }
  // A link to another view of the same date keeps the count. Otherwise each view would begin the calendar again.
  const kept = toDates ? { calendarSteps, shownOnDates, seriesSteps } : undefined;
  if (differOnlyInNumbers(from, to)) return { ...kept, seriesSteps: seriesSteps + 1 };
  const addsToQuery = from.includes("?") && to.startsWith(from);
  return addsToQuery ? { ...kept, querySteps: querySteps + 1 } : kept;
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

/** The URL's own path, the path of the URL in its query, that of the URL in that one's query, and so on. */
function nestedPaths(href: string): string[] {
  const paths: string[] = [];
  let url = URL.parse(href);
  while (url) {
    paths.push(url.pathname);
    const carried = parametersOf(url.href).map(carriedUrl).find((inner) => inner !== undefined);
    url = carried ? URL.parse(carried, url) : null;
  }
  return paths;
}

/** `/view?file=/get?path=/a.pdf` is nested too, but comes back to no path. */
function nestsItself({ href, search }: URL, limit: number): boolean {
  if (search === "") return false;
  const paths = nestedPaths(href);
  return paths.length - 1 > limit && new Set(paths).size < paths.length;
}

/** Whether the link `to` wraps the URL of its page, `from`, once too often, as in `/register?back=/login?back=/`. */
export function wrapsTooDeep(from: string, to: string, limit: number): boolean {
  return returnParameter(from, to) !== undefined && nestedPaths(to).length - 1 > limit;
}

/** Whether the link `to` only adds to the query of its page, `from`, what that has already, and does so too often. */
export function addsRepeat(from: string, to: string, limit: number): boolean {
  const before = parametersOf(from);
  const after = parametersOf(to);
  if (after.length <= before.length || withoutQuery(from) !== withoutQuery(to)) return false;
  return after.every((parameter) => before.includes(parameter)) && repeatsTooOften(after, limit);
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
  if ((counters?.folder?.repeats ?? 0) >= limits.sameFolders) return "sameFolders";
  const segments = url.pathname.slice(1).split("/");
  const parameters = url.search.slice(1).split("&");
  if (repeatsTooOften(segments, limits.repeats) || repeatsTooOften(parameters, limits.repeats)) return "repeats";
  return nestsItself(url, limits.nestedUrls) ? "nestedUrls" : undefined;
}
