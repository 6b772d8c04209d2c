/** The belief that follows from what was believed of a page or an item, and what a pass has found. No I/O. */
import { DAY_MS } from "../../common/time.ts";
import {
  isLive,
  type ItemBelief,
  liveReadingOf,
  type News,
  type PageBelief,
  recentNews,
  type Standing,
} from "./belief.ts";
import type { Giver, KnownItem } from "./by_key.ts";
import { contentDiffers, errorHasChanged, itemHasChanged, pageHasChanged } from "./changed.ts";
import type { ItemFinding } from "./item_findings.ts";
import type { KnownPage, PassSettings } from "./known.ts";
import { historyAfterVisit } from "./revisit.ts";
import { type Circumstances, type Finding, isWeekOld, standingAfter } from "./standing.ts";
import { formerFieldsOf, suspectNames, type Suspects } from "./suspects.ts";
import { stampOf, type Visit } from "./visit.ts";

/** All that a pass has found about one item. */
export interface Assessment extends ItemFinding {
  item: KnownItem;
  /** The page that gives it, or else the page that last did. */
  page: KnownPage;
  suspects: Suspects;
}

/** A gone row is remembered for this long, so that a table that has missed some nights still learns of it. */
const GONE_KEPT_MS = 30 * DAY_MS;
/** A row that the user has left out for this long is forgotten. It stays in a table, marked stale. */
const LEFT_OUT_KEPT_MS = 90 * DAY_MS;
const MOST_OTHER_PAGES = 3;
const KIND_OF_OUTCOME: Record<Visit["outcome"]["kind"], PageBelief["kind"]> = {
  page: "page",
  sitemap: "sitemap",
  moved: "redirect",
  withheld: "withheld",
  missing: "error",
  unread: "error",
};

function isExpired({ goneAt }: Standing, { kind }: Finding, readAt: number | undefined, now: number): boolean {
  if (goneAt !== undefined) return now - goneAt > GONE_KEPT_MS;
  return (kind === "out-of-scope" || kind === "limit") && readAt !== undefined && now - readAt > LEFT_OUT_KEPT_MS;
}

function isNewlyGone(before: Standing | undefined, after: Standing): boolean {
  return isLive(before) && !isLive(after);
}

function takesNewValues({ kind }: Finding, after: Standing): boolean {
  return kind === "read" && isLive(after) && after.waitsSince === undefined;
}

function hasListingChanged(before: Standing | undefined, after: Standing): boolean {
  return isLive(after) && (before?.unlistedSince === undefined) !== (after.unlistedSince === undefined);
}

/** A pass may be compared again, as when it is resumed after a pause. What it had found before is then still news. */
function newsAfter(
  old: News | undefined,
  found: Omit<News, "pass">,
  { pass, changesSince }: PassSettings,
): News | undefined {
  if (!found.change && !found.unlisted) return old;
  const earlier = recentNews({ news: old }, changesSince);
  const unlisted = found.unlisted ?? earlier?.unlisted;
  if (!found.change) return { ...earlier, pass, unlisted };
  const change = earlier?.change === "added" && found.change === "changed" ? "added" : found.change;
  return { pass, change, unlisted, before: earlier?.change ? earlier.before : found.before };
}

/** Whether an item counts towards a doubt for a field that has turned suspect within the last week. */
export function isNewlySuspect({ suspectAt }: Pick<ItemBelief, "suspectAt">, now: number): boolean {
  return suspectAt !== undefined && !isWeekOld(suspectAt, now);
}

/** The values of an item that was read, and what is known about those. */
function valuesRead({ item, suspects, losers }: Assessment, winner: Giver, circumstances: Circumstances): ItemBelief {
  const { digest, index, page, given } = winner;
  const before = isLive(item.believed?.belief) ? item.believed!.belief : undefined;
  const suspect = before && !circumstances.isAccepted ? suspectNames(before, digest, suspects) : undefined;
  const { reading, outcome } = page.visit!;
  const isDisputed = losers.some((loser) => loser.digest.fields !== digest.fields);
  return {
    ...digest,
    payload: reading!.payload,
    index,
    stamp: outcome.kind === "page" ? undefined : stampOf(reading!),
    formerFields: before && formerFieldsOf(before, digest, given),
    suspect,
    suspectAt: suspect && (suspects.size > 0 ? circumstances.now : before!.suspectAt),
    alsoOn: losers.length > 0 ? losers.slice(0, MOST_OTHER_PAGES).map(({ page }) => page.key) : undefined,
    disputedSince: isDisputed ? before?.disputedSince ?? circumstances.pass : undefined,
  };
}

/** The values of an item that was not read. It keeps the time at which it was, since its page may be read again. */
function valuesKept({ belief, page }: NonNullable<KnownItem["believed"]>, { kind }: Finding): ItemBelief {
  const { key, keyedBy, fields, hash, payload, index, formerFields, suspect, suspectAt, alsoOn, disputedSince } =
    belief;
  const { reading } = page.belief!;
  const stamp = belief.stamp ?? (kind === "unvisited" || !reading ? undefined : stampOf(reading));
  return { key, keyedBy, fields, hash, payload, index, stamp, formerFields, suspect, suspectAt, alsoOn, disputedSince };
}

/** An item's belief after the pass, with the page that it belongs to. It is `undefined` if the item is forgotten. */
export function itemAfter(
  assessment: Assessment,
  circumstances: Circumstances,
  settings: PassSettings,
): { page: KnownPage; belief: ItemBelief } | undefined {
  const { item: { believed }, finding, winner } = assessment;
  if (finding.kind === "forgotten") return undefined;
  const before = believed?.belief;
  const standing = standingAfter(before ?? {}, finding, circumstances);
  const isRead = takesNewValues(finding, standing);
  const values = isRead ? valuesRead(assessment, winner!, circumstances) : valuesKept(believed!, finding);
  if (isExpired(standing, finding, values.stamp?.fetchedAt, settings.now)) return undefined;
  if (circumstances.isAccepted) values.suspectAt = undefined;
  if (isLive(standing) && isNewlySuspect(values, settings.now)) {
    standing.troubledSince ??= before?.troubledSince ?? circumstances.pass;
  }

  const page = isRead ? winner!.page : believed!.page;
  const source = isRead ? { before: liveReadingOf(page.belief), now: page.visit!.reading! } : undefined;
  let change: News["change"];
  if (isNewlyGone(before, standing)) change = "gone";
  else if (source && itemHasChanged(before, winner!.digest, source)) change = isLive(before) ? "changed" : "added";
  const isRelisted = hasListingChanged(before, standing);
  const unlisted = isRelisted && standing.unlistedSince !== undefined || undefined;
  const valuesBefore = isLive(before) ? { payload: before!.payload, index: before!.index } : undefined;
  const news = newsAfter(before?.news, { change, unlisted, before: valuesBefore }, settings);

  // What `onFailure` yields is given out at once. Unless items are compared, all the items of a changed page are.
  const isOfFailure = isRead && page.visit!.outcome.kind !== "page";
  const hasPageChanged = source && settings.compare !== "items" && pageHasChanged(page.belief, source.now);
  const isWritten = isOfFailure || isRead && page.visit!.isWritten;
  const isToReport = !isWritten && (change !== undefined || isRelisted || hasPageChanged);
  return { page, belief: { ...values, ...standing, news, reportedAt: isToReport ? settings.now : before?.reportedAt } };
}

/** What a page that was read is believed to be. */
function contentRead({ belief }: KnownPage, { outcome, reading }: Visit): Partial<PageBelief> {
  const kind = KIND_OF_OUTCOME[outcome.kind];
  const isList = kind === "page" && (belief?.wasList || (reading!.items ?? 0) > 1);
  const to = outcome.kind === "moved" ? outcome.to : undefined;
  return { kind, reading: kind === "withheld" ? undefined : reading, to, wasList: isList || undefined };
}

function contentKept({ belief, visit }: KnownPage, { kind: found }: Finding): Partial<PageBelief> {
  const { kind, reading, to, wasList } = belief!;
  const saysMissing = visit?.outcome.kind === "missing" && found === "removed";
  const isStillRemoved = !isLive(belief) || found === "removed";
  const earlierRemoval = isStillRemoved ? belief!.removal : undefined;
  const removal = saysMissing ? visit.reading : earlierRemoval;
  return { kind, reading, to, wasList, removal };
}

/** What is kept of a page's visits whatever they found. */
function visitsAfter(
  { belief, visit, isLinked }: KnownPage,
  finding: Finding,
  hasNewContent: boolean,
): Partial<PageBelief> {
  const { visitedAt, askedAt, history, errorStatus, distrustsCache } = belief ?? {};
  if (visit?.at === undefined || finding.kind === "unvisited") {
    return { visitedAt, askedAt, history, errorStatus, distrustsCache };
  }
  const { at, outcome, reading } = visit;
  const isErrorPage = outcome.kind === "unread" && reading?.outcome !== "failed" && reading?.outcome !== "stale";
  const lastErrorStatus = isErrorPage ? reading?.status : errorStatus;
  const isDisbelieved = ["notice", "shrunk", "suspect", "removed", "unread"].includes(finding.kind);
  return {
    visitedAt: at,
    askedAt: isLinked ? undefined : at,
    history: at === visitedAt ? history : historyAfterVisit(history, hasNewContent, at),
    errorStatus: outcome.kind === "unread" ? lastErrorStatus : undefined,
    distrustsCache: outcome.kind === "unread" ? distrustsCache : isDisbelieved || undefined,
  };
}

/** `hasChangedItems` counts only if the body is another: what is written out of a page is compared too. */
function changeOfPage(
  { belief, visit }: KnownPage,
  standing: Standing,
  { isRead, hasChangedItems }: { isRead: boolean; hasChangedItems: boolean },
): News["change"] {
  const before = liveReadingOf(belief);
  if (before && !isLive(standing)) return "gone";
  if (!isRead || visit!.outcome.kind !== "page") return undefined;
  if (!before) return "added";
  const now = visit!.reading!;
  return contentDiffers(before, now) || hasChangedItems && before.hash !== now.hash ? "changed" : undefined;
}

function hasChanged({ belief, visit }: KnownPage): boolean {
  const { outcome, reading } = visit!;
  if (!reading || outcome.kind === "withheld") return false;
  return outcome.kind === "page" ? pageHasChanged(belief, reading) : errorHasChanged(belief, reading);
}

/** A page's belief after the pass, given those of its items. It is `undefined` if the page is forgotten. */
export function pageAfter(
  page: KnownPage,
  { finding, items }: { finding: Finding; items: ItemBelief[] },
  circumstances: Circumstances,
  settings: PassSettings,
): PageBelief | undefined {
  const { key, url, belief: before, visit } = page;
  if (finding.kind === "forgotten" || !before && finding.kind !== "read") return undefined;
  const standing = standingAfter(before ?? {}, finding, circumstances);
  const isRead = takesNewValues(finding, standing);
  const content = isRead ? contentRead(page, visit!) : contentKept(page, finding);
  const isRow = content.kind === "page" || content.kind === "error";
  const isPast = isRow ? isExpired(standing, finding, content.reading?.fetchedAt, settings.now) : !isLive(standing);
  const isStillNeeded = items.length > 0 || isRow && page.isLinked;
  if (isPast && !isStillNeeded) return undefined;

  const hasChangedItems = settings.compare === "text" &&
    items.some(({ news }) => news?.pass === settings.pass && news.change);
  const change = changeOfPage(page, standing, { isRead, hasChangedItems });
  const isRelisted = content.kind === "page" && hasListingChanged(before, standing);
  const unlisted = isRelisted && standing.unlistedSince !== undefined || undefined;
  const textBefore = { payload: liveReadingOf(before)?.compared };
  const isNewVisit = visit?.at !== undefined && visit.at !== before?.visitedAt;
  const isChanged = isRead && isNewVisit && hasChanged(page);
  const hasNewRow = isChanged && !visit!.isWritten;
  const hasLostRow = isRow && isNewlyGone(before, standing);
  const hasRowToGive = hasNewRow || hasLostRow || isRelisted;
  const rowWaits = isNewVisit ? visit.rowWaits : undefined;
  const hasReport = hasRowToGive || rowWaits || items.some(({ reportedAt }) => reportedAt === settings.now);
  return {
    key,
    url: url === key ? undefined : url,
    route: page.isLinked && visit?.at ? visit.route : (before ?? visit!).route,
    ...content as Pick<PageBelief, "kind">,
    ...visitsAfter(page, finding, change === "added" || change === "changed"),
    ...standing,
    message: standing.staleReason && (finding.kind === "unvisited" ? before!.message : finding.message),
    changedIn: isChanged ? settings.pass : before?.changedIn,
    hasMarkedItems: items.some((item) => isLive(item) && (item.staleReason || item.suspect)) || undefined,
    hasLiveItems: items.some(isLive) || undefined,
    news: newsAfter(before?.news, { change, unlisted, before: textBefore }, settings),
    reportedAt: hasRowToGive ? settings.now : undefined,
    report: hasReport ? { rowWaits, response: visit?.response } : undefined,
  };
}
