/** What the limits on traps have cut in a pass. It is read from the pass's records, so it covers all runs and workers. */
import { causeOf, type ListedUrl } from "../frontier/records/url.ts";
import type { TrapCuts } from "../stats.ts";
import type { Visit } from "./visit.ts";

const LONGEST_EXAMPLE = 300;

/** The limit that has cut the URL, or some of its links. */
function limitOn({ record }: ListedUrl): string | undefined {
  const cause = causeOf(record);
  // For a redirect, the limit comes after the target.
  if (cause?.reason === "trap") return cause.rule.split(": ").at(-1);
  const outcome = (record.visit as Visit | undefined)?.outcome;
  return outcome?.kind === "page" ? outcome.cut?.message : undefined;
}

/** Adds the URL to its host's cuts, if it is one. Another spelling of a page has no record, and so never is. */
export function countTrapCut(byHost: Map<string, TrapCuts>, listed: ListedUrl): void {
  const limit = limitOn(listed);
  if (limit === undefined) return;
  const cuts = byHost.get(listed.host) ?? {};
  cuts[limit] ??= { count: 0, url: listed.url.slice(0, LONGEST_EXAMPLE) };
  cuts[limit].count++;
  byHost.set(listed.host, cuts);
}
