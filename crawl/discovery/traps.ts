/** Limits that end a site's endless URLs, and spare its real pagination. */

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

/** How many links in a row, up to this one, have been of each kind. */
export type TrapCounters = Pick<TrapLimits, "querySteps" | "calendarSteps" | "seriesSteps">;

/** A date that ends the path, or stands in the query. A post's `/2026/01/14/title` is no calendar. */
const DATE =
  /(?<!\d)(19|20)\d\d[-/](0?[1-9]|1[0-2])([-/][0-3]?\d)?(?=\/?(\.\w{3,4})?($|[?&]))|\b(year|month|week|day|date)=[\d-]+/gi;

/** The run that a link continues or begins, if it is like the page that it is on. */
export function nextRun(from: string, to: string, run: TrapCounters = {}): TrapCounters | undefined {
  const [before, after] = [from.match(DATE)?.join(), to.match(DATE)?.join()];
  const newDate = !!before && !!after && before !== after;
  // The count lasts through a calendar's other views, or each of them would begin it again.
  const calendarSteps = before && after ? (run.calendarSteps ?? 0) + +newDate : undefined;
  if (newDate) return { calendarSteps };
  if (from.replace(/\d+/g, "0") === to.replace(/\d+/g, "0")) {
    return { calendarSteps, seriesSteps: (run.seriesSteps ?? 0) + 1 };
  }
  if (from.includes("?") && to.startsWith(from)) return { calendarSteps, querySteps: (run.querySteps ?? 0) + 1 };
  return calendarSteps ? { calendarSteps } : undefined;
}

function repeatsTooOften(parts: string[], limit: number): boolean {
  if (parts.length <= limit) return false;
  const counts = new Map<string, number>();
  // Tiles and versions repeat short numbers honestly: /0/0/0/0.
  return parts.some((part) => !/^\d?$/.test(part) && counts.set(part, (counts.get(part) ?? 0) + 1).get(part)! > limit);
}

/** The limit that a URL is past, if any. */
export function trapOf(
  url: URL,
  run: TrapCounters | undefined,
  limits: Required<TrapLimits>,
): keyof TrapLimits | undefined {
  if (url.href.length > limits.urlLength) return "urlLength";
  const long = run && (Object.keys(run) as (keyof TrapCounters)[]).find((kind) => run[kind]! > limits[kind]);
  if (long) return long;
  const lists = [url.pathname.slice(1).split("/"), url.search.slice(1).split("&")];
  return lists.some((parts) => repeatsTooOften(parts, limits.repeats)) ? "repeats" : undefined;
}
