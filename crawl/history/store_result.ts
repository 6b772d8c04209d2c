/** Stores the result of a comparison, as far as the ledgers. Nothing is believed until those are committed. */
import { PendingChanges } from "../frontier/pending_changes.ts";
import { TimeSlice } from "../time_slice.ts";
import { hostOf } from "../url_key.ts";
import { isLive, recentNews } from "./belief.ts";
import type { PageVerdict, PassResult } from "./compare_pass.ts";
import type { History, Ledger } from "./history.ts";
import type { PassSettings } from "./known.ts";
import { PageBeliefs } from "./page_beliefs.ts";
import { countVerdict, newRowCounts, type RowCounts } from "./row_counts.ts";
import { shownAs } from "./rows.ts";

/** What is gathered of one host while its verdicts are made. */
interface Draft extends Pick<Ledger, "hasForeignLinks" | "hasExpiry"> {
  pages: PageBeliefs;
  counts: RowCounts;
  linkedRequests: number;
  /** Whether a page that could not be read has kept the pass from others. */
  hasHiddenPages: boolean;
}

/** A ledger must stay small. */
const MOST_FIELDS_NAMED = 200;
const LONGEST_FIELD_NAME = 100;

/** The ids that a page's belief needs besides its own: for its items, for `changes`, and for comparing this pass again. */
function otherIds({ page, belief, items }: PageVerdict, changesSince: number): string[] | undefined {
  const { reading, response } = page.visit ?? {};
  const ids = new Set([reading?.digests, reading?.payload, reading?.compared, response]);
  for (const row of [belief!, ...items]) ids.add(recentNews(row, changesSince)?.before?.payload);
  for (const item of items.filter(isLive)) ids.add(item.payload);
  const { digests, payload, compared } = belief!.reading ?? {};
  for (const id of [undefined, digests, payload, compared]) ids.delete(id);
  return ids.size > 0 ? [...ids] as string[] : undefined;
}

function isOnOtherHost(key: string | undefined, host: string): boolean {
  return key !== undefined && key.includes("://") && hostOf(key) !== host;
}

function addToDraft(draft: Draft, verdict: PageVerdict, settings: PassSettings): void {
  const { page, belief, items } = verdict;
  countVerdict(draft.counts, verdict, settings);
  if (page.isLinked && page.visit?.at !== undefined) draft.linkedRequests++;
  if (!belief) return;
  belief.alsoUses = otherIds(verdict, settings.changesSince);
  belief.shownAs = shownAs(belief, items, settings.items === "none" ? "row" : "item");
  draft.pages.add(belief);
  if (isLive(belief) && verdict.finding.link === "unknown" && verdict.finding.kind !== "out-of-scope") {
    draft.hasHiddenPages = true;
  }
  if (isOnOtherHost(belief.route.from, page.host) || isOnOtherHost(belief.to, page.host)) draft.hasForeignLinks = true;
  if (belief.reading?.expires || page.visit?.reading?.expires) draft.hasExpiry = true;
}

function fieldsOf(filled: Map<string, number>): RowCounts["fields"] {
  const named = filled.entries().filter(([name]) => name.length <= LONGEST_FIELD_NAME).take(MOST_FIELDS_NAMED);
  return filled.size > 0 ? Object.fromEntries(named.map(([name, count]) => [name, count > 0])) : undefined;
}

/** Resolves to each host's next ledger. */
export async function storeResult(
  history: History,
  result: PassResult,
  settings: PassSettings,
): Promise<Map<string, Ledger>> {
  const drafts = new Map<string, Draft>();
  for (const host of settings.hosts.keys()) {
    drafts.set(host, { pages: new PageBeliefs(), counts: newRowCounts(), linkedRequests: 0, hasHiddenPages: false });
  }
  const writes = new PendingChanges();
  const slice = new TimeSlice();
  for (const verdict of result.verdicts()) {
    const { page, belief, items } = verdict;
    const { id, written } = history.storeItems(page.host, items, page.belief?.items);
    if (belief) belief.items = id;
    addToDraft(drafts.get(page.host)!, verdict, settings);
    if (written) await writes.add(written);
    if (slice.isOver) await slice.next();
  }
  await writes.finish();

  const ledgers = new Map<string, Ledger>();
  await Promise.all(
    drafts.entries().map(async ([host, draft]) => {
      const { pages, counts, hasForeignLinks, hasExpiry } = draft;
      const { doubt } = result.rulings.get(host)!;
      const before = history.ledgers.get(host);
      const isWhole = pages.values().some(({ kind }) => kind === "page") && !settings.hosts.get(host)!.isUnfinished;
      const hasBeenWhole = before?.hasBeenWhole ?? (isWhole || undefined);
      const isGoodPass = !doubt && !draft.hasHiddenPages && settings.visits === "all";
      const linkedRequests = Math.max(draft.linkedRequests, isGoodPass ? 0 : before?.linkedRequests ?? 0);
      counts.fields = fieldsOf(result.totals.get(host)!.filled);
      const parts = await history.storePages(host, pages);
      const { pass, now: comparedAt } = settings;
      ledgers.set(host, {
        pass,
        comparedAt,
        parts,
        doubt,
        counts,
        linkedRequests,
        hasBeenWhole,
        hasForeignLinks,
        hasExpiry,
      });
    }),
  );
  return ledgers;
}
