/**
 * The pages that an earlier pass found inside a trap, and that this pass has cut off. They have not gone, and they hide
 * nothing. Left alone, they would put the pass in doubt, or keep it from calling any other page gone.
 */
import type { HostQueue } from "../frontier/host_queue.ts";
import type { PassStore } from "../frontier/pass_store.ts";
import { baselineOf, causeOf, listUrlRecords, type UrlRecord, wasPage } from "../frontier/records/url.ts";
import { nameOf, parametersOf, withoutQuery } from "./query.ts";
import type { TrapLimits } from "./traps.ts";

/** What has been cut at one path. */
interface Cuts {
  /** The names of the parameters. */
  names: Set<string>;
  /** How many former pages the cuts can account for. */
  allowance: number;
}

/** The limits that the release with state format 1 didn't have, so that its passes went on past them. */
const LATER_LIMITS: string[] = [
  "nestedUrls",
  "repeatedParams",
  "samePages",
  "returnLinks",
  "sameVariants",
] satisfies (keyof TrapLimits)[];

/** For a URL that was cut as a trap: how many pages of earlier passes it may have led to that were only trap pages. */
function allowanceOf(record: UrlRecord, isFirstVerdict: boolean): number {
  const cause = causeOf(record);
  if (cause?.reason !== "trap") return 0;
  const [limit, value] = cause.rule.split(" ");
  if (isFirstVerdict) return LATER_LIMITS.includes(limit) ? Infinity : 0;
  // A shorter listing is cut sooner, so up to `samePages` repeats go missing. If more are missing, some were real pages.
  return limit === "samePages" ? Number(value) : 0;
}

/** The keys of the records of such pages. */
export async function findTrapLeftovers({ state, name }: PassStore, { host, record }: HostQueue): Promise<string[]> {
  if (!record.hasLostPages) return [];
  const cutsByPath = new Map<string, Cuts>();
  const missing: { key: string; url: string }[] = [];
  for await (const { key, url, record: urlRecord } of listUrlRecords(state, name, host)) {
    if (!url.includes("?")) continue;
    const wasMet = urlRecord.pass === record.pass;
    const allowance = wasMet ? allowanceOf(urlRecord, record.goodPass === undefined) : 0;
    if (allowance > 0) {
      const cuts = cutsByPath.get(withoutQuery(url)) ?? { names: new Set(), allowance: 0 };
      for (const parameter of parametersOf(url)) cuts.names.add(nameOf(parameter));
      cuts.allowance += allowance;
      cutsByPath.set(withoutQuery(url), cuts);
    }
    const isUnread = !wasMet || allowance > 0;
    if (isUnread && wasPage(baselineOf(urlRecord, record))) missing.push({ key, url });
  }

  const missingByPath = Map.groupBy(missing, ({ url }) => withoutQuery(url));
  return [...cutsByPath].flatMap(([path, { names, allowance }]) => {
    const behindCuts = (missingByPath.get(path) ?? [])
      .filter(({ url }) => parametersOf(url).every((parameter) => names.has(nameOf(parameter))));
    return behindCuts.length <= allowance ? behindCuts.map(({ key }) => key) : [];
  });
}
