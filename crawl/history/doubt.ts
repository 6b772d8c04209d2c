/** Whether a pass over a host can be believed. These are decisions only, with no I/O. */
import type { Expectations } from "../extract/spider.ts";
import { countOf, type Tally, tallyName } from "./tally.ts";

/** Why a pass over a host is not believed. */
export interface Doubt {
  /** With its port, if it has one. */
  host: string;
  /** The first sign that was seen. Later versions may add kinds. */
  kind: "unreachable" | "pages" | "items" | "field" | "expect";
  /** All that was seen, for people: `price: 100% filled, now 0%`. */
  message: string;
  /** A URL to look at. */
  example: string;
}

/** How many different keys a host's items had. `keying` names the way in which they were made. */
export interface KeyCount {
  count: number;
  keying: string;
}

/** How many pages have been replaced by a notice or a login, and the first of them. See stand_in.ts. */
export interface StandIns {
  count: number;
  example: string;
}

/** What an SQLite output has of a host from earlier passes. */
export interface KeptRows {
  /** How many rows this crawl gave it the last time. */
  count: number;
  /** By field: the share of the rows on which it has a value. Absent if there are too few to tell. */
  fill?: HostBaseline["fill"];
}

/** What the last good pass saw of a host. */
export interface HostBaseline {
  pages: number;
  /** Pages with the same text count as one here. */
  distinctPages: number;
  items: number;
  mostItems: number;
  keys?: KeyCount;
  /** By field: the share of items on which it had a value. */
  fill: Record<string, number>;
  /** The spider's version, if there was a spider. */
  spider?: string;
  /** A hash of the crawl's scope, without its page limits. */
  scope: string;
  /** Whether the host had a start URL. */
  start?: boolean;
  /** A page that worked. */
  example?: string;
  /** Set if the pass was stored in format 1, which counted no items. */
  itemsAreUnknown?: boolean;
  /** The user has accepted that the host is down. It raises no doubt until it gives pages again. */
  outageIsAccepted?: boolean;
}

/** All that a verdict goes by. */
export interface Evidence {
  host: string;
  tally: Tally;
  baseline?: HostBaseline;
  /** Present if the spider has a key. */
  keys?: KeyCount;
  standIns?: StandIns;
  /** The rows that this pass would replace. Given where the baseline is missing, or is of another spider or scope. */
  kept?: KeptRows;
  /** Set for a replay that has another spider than the crawl, and so may well give fewer items. */
  isOtherExtraction?: boolean;
  scope: string;
  spider?: string;
  /** What the spider expects, if that applies to this host. */
  expect?: Expectations;
  /** Whether the user, or a wait on another host, has kept the pass from a part of the host. */
  isPartial: boolean;
  /** Whether the crawl's bounds have left out a URL that was a page. */
  isNarrowed?: boolean;
  /** Whether an opt-out has begun to keep the crawl from a page, and so from its links. */
  hasNewOptOuts?: boolean;
  /** Why the host turned us away, if it did so at least once. */
  trouble?: string;
}

type Finding = Pick<Doubt, "kind" | "message"> & { example?: string };

/** A fall by fewer pages or items than this raises no doubt, however large a share it is. */
const LEAST_FALL = 5;
/** A field raises doubt if it was `NEARLY_ALWAYS` filled, and now isn't even `MOSTLY`. */
const NEARLY_ALWAYS = 0.9;
const MOSTLY = 0.5;
/** So does one that was `USUALLY` filled, and now is `HARDLY_EVER`. Sold-out products, or listings, may always lack it. */
const USUALLY = 0.6;
const HARDLY_EVER = 0.1;
/** A partial pass may have met only one kind of item by chance, so its fields are judged only on this many. */
const LEAST_SAMPLE = 5;
const LONGEST_MESSAGE = 600;

/** The fields that were usually filled. */
export function usualFields(baseline: HostBaseline | undefined): string[] {
  return Object.entries(baseline?.fill ?? {}).filter(([_, share]) => share >= USUALLY).map(([name]) => name);
}

function hasFallen(before: number, now: number): boolean {
  return now < before / 2 && before - now >= LEAST_FALL;
}

function hasEmptied(shareBefore: number, share: number): boolean {
  return shareBefore >= NEARLY_ALWAYS && share < MOSTLY || shareBefore >= USUALLY && share < HARDLY_EVER;
}

/** Rounded down, so that 99.6% is not shown as reaching 100%. */
function percent(share: number): string {
  return `${Math.floor(100 * share + 1e-9)}%`;
}

/** The share of items on which a field has a value. The items of an unchanged page that were not extracted again count as before. */
function fillOf(field: string, { tally, baseline }: Evidence): number {
  const name = tallyName(field);
  const shareBefore = countOf(baseline?.fill ?? {}, name) ?? 0;
  return ((countOf(tally.filled, name) ?? 0) + shareBefore * tally.itemsNotMade) / tally.items;
}

/** Whether the pass could have had all that earlier ones had. */
function isWhole({ baseline, scope, isPartial, isNarrowed, hasNewOptOuts }: Evidence): boolean {
  const userHasNarrowedIt = isNarrowed && baseline?.scope !== scope;
  return !isPartial && !hasNewOptOuts && !userHasNarrowedIt;
}

/** Whether the host's totals can be set against those of the last good pass, and not only page against page. */
function canCompareTotals(evidence: Evidence): boolean {
  return evidence.baseline !== undefined && isWhole(evidence);
}

/** How many pages the pass would have had if nothing had changed. */
export function pagesExpected(evidence: Evidence): number {
  return canCompareTotals(evidence) ? evidence.baseline!.pages : evidence.tally.pagesBefore;
}

function checkReachable({ tally, baseline, trouble }: Evidence): Finding | undefined {
  const hadPages = (baseline?.pages ?? tally.pagesBefore) > 0;
  if (!hadPages || tally.pages > 0 || trouble === undefined) return undefined;
  return { kind: "unreachable", message: `no page could be had. ${trouble}`, example: tally.examples.lostPage };
}

function checkPages(evidence: Evidence): Finding | undefined {
  const { tally, baseline, trouble } = evidence;
  const before = pagesExpected(evidence);
  const example = tally.examples.lostPage;
  if (hasFallen(before, tally.pages)) {
    const cause = trouble ? ` (${trouble})` : "";
    return { kind: "pages", message: `pages: ${before}, now ${tally.pages}${cause}`, example };
  }
  const distinctShare = baseline?.pages ? baseline.distinctPages / baseline.pages : 1;
  const distinctBefore = Math.round(before * distinctShare);
  const distinct = tally.pages - tally.repeats;
  if (!hasFallen(distinctBefore, distinct)) return undefined;
  const message = `pages with a text of their own: ${distinctBefore}, now ${distinct} of ${tally.pages}`;
  return { kind: "pages", message, example };
}

function itemsExpected(evidence: Evidence): number {
  const { tally, baseline } = evidence;
  return canCompareTotals(evidence) ? baseline!.items - (tally.itemsOptedOut ?? 0) : tally.itemsBefore;
}

/** How many different keys so many items would have had in the last good pass. It is 0 where that says nothing. */
function keysExpected({ tally, baseline, keys }: Evidence): number {
  if (!keys || !baseline?.keys || baseline.items === 0) return 0;
  // Another key may rightly join items that the old one kept apart, but not leave them all without one.
  if (keys.keying !== baseline.keys.keying && keys.count > 0) return 0;
  return Math.round(baseline.keys.count * Math.min(1, tally.items / baseline.items));
}

/** Items whose keys have become the same, or empty, replace each other and make the rest look gone. */
function checkKeys(evidence: Evidence): Finding | undefined {
  const { tally, keys } = evidence;
  const before = keysExpected(evidence);
  if (!keys || !hasFallen(before, keys.count)) return undefined;
  return { kind: "items", message: `items with a key of their own: ${before}, now ${keys.count} of ${tally.items}` };
}

function checkStandIns(evidence: Evidence): Finding | undefined {
  const { tally, standIns, keys } = evidence;
  if (!standIns) return undefined;
  const lostPages = pagesExpected(evidence) - tally.pages;
  const lostItems = itemsExpected(evidence) - tally.items;
  const lostKeys = keysExpected(evidence) - (keys?.count ?? 0);
  // A watch list may have fewer pages of a host than it takes to count as a fall.
  const isWholeHost = standIns.count >= tally.pages && !evidence.isPartial;
  if (!isWholeHost && Math.max(standIns.count, lostPages, lostItems, lostKeys) < LEAST_FALL) return undefined;
  const message =
    `pages that are now empty, a notice or a login: ${standIns.count}, and data has gone missing with them`;
  return { kind: "pages", message, example: standIns.example };
}

function checkItems(evidence: Evidence): Finding | undefined {
  const { tally, baseline, spider } = evidence;
  if (spider === undefined || evidence.isOtherExtraction && !evidence.kept?.fill) return undefined;
  const hadUnknownItems = baseline?.itemsAreUnknown || evidence.kept?.fill !== undefined && !baseline;
  if (hadUnknownItems && tally.items === 0 && tally.pages >= LEAST_FALL && !evidence.isPartial) {
    return { kind: "items", message: `items: none on any of ${tally.pages} pages` };
  }
  const before = itemsExpected(evidence);
  if (!hasFallen(before, tally.items)) return undefined;
  return { kind: "items", message: `items: ${before}, now ${tally.items}`, example: tally.examples.lostItems };
}

/** A lost state, or a trial with a narrow scope, leaves no baseline that guards the table. */
function checkKeptRows(evidence: Evidence): Finding | undefined {
  const { tally, kept, spider } = evidence;
  if (!kept || !isWhole(evidence) || tally.withheld) return undefined;
  const rows = spider === undefined ? tally.pages : tally.items;
  if (!hasFallen(kept.count, rows)) return undefined;
  return {
    kind: spider === undefined ? "pages" : "items",
    message: `rows in the SQLite file: ${kept.count}, now ${rows}`,
  };
}

function checkFields(evidence: Evidence): Finding[] {
  const { tally, baseline, spider } = evidence;
  const leastItems = canCompareTotals(evidence) ? 1 : LEAST_SAMPLE;
  if (tally.items < leastItems) return [];
  const findings: Finding[] = [];
  for (const [field, shareBefore] of Object.entries(evidence.kept?.fill ?? baseline?.fill ?? {})) {
    const wasRemovedFromSpider = spider !== baseline?.spider && countOf(tally.filled, field) === undefined;
    const share = fillOf(field, evidence);
    if (wasRemovedFromSpider || !hasEmptied(shareBefore, share)) continue;
    const message = `${field}: ${percent(shareBefore)} filled, now ${percent(share)}`;
    findings.push({ kind: "field", message, example: tally.examples.emptyField });
  }
  return findings;
}

function checkExpectations(evidence: Evidence): Finding[] {
  const { tally, expect: { minItems = 0, fields = {} } = {}, isPartial } = evidence;
  const findings: Finding[] = [];
  const items = evidence.keys?.count ?? tally.items;
  if (items < minItems && !isPartial) {
    const message = `${
      items < tally.items ? "items with a key of their own" : "items"
    }: ${items}, but the spider expects at least ${minItems}`;
    findings.push({ kind: "expect", message, example: tally.examples.lostItems });
  }
  // A short trial may have reached no item yet.
  if (tally.items === 0 && isPartial) return findings;
  for (const [field, least] of Object.entries(fields)) {
    const share = tally.items > 0 ? fillOf(field, evidence) : 0;
    if (share >= least) continue;
    const message = `${field}: ${percent(share)} filled, but the spider expects ${percent(least)}`;
    findings.push({ kind: "expect", message, example: tally.examples.emptyField });
  }
  return findings;
}

function findingsIn(evidence: Evidence): Finding[] {
  const unreachable = checkReachable(evidence);
  // The other checks would only list the effects of that.
  if (unreachable) return evidence.baseline?.outageIsAccepted ? [] : [unreachable];
  const ofPages = checkPages(evidence) ?? checkStandIns(evidence);
  const ofItems = checkItems(evidence) ?? checkKeys(evidence);
  const ofRows = ofPages || ofItems ? undefined : checkKeptRows(evidence);
  const falls = [ofPages, ofItems, ofRows].filter((finding) => finding !== undefined);
  return [...falls, ...checkFields(evidence), ...checkExpectations(evidence)];
}

/** The doubt about a pass, or `undefined` if it is good. */
export function findDoubt(evidence: Evidence): Doubt | undefined {
  const { host, tally, baseline } = evidence;
  const findings = findingsIn(evidence);
  if (findings.length === 0) return undefined;
  const message = findings.map(({ message }) => message).join("; ").slice(0, LONGEST_MESSAGE);
  const example = findings[0].example ?? tally.examples.page ?? baseline?.example ?? host;
  return { host, kind: findings[0].kind, message, example };
}

/** A baseline for a host whose last pass was stored in format 1. All that is known of that pass is its `pages`. */
export function baselineOfFormat1(pages: number, { tally, scope }: Evidence, start: boolean | undefined): HostBaseline {
  const distinctPages = pages - tally.oldRepeats;
  return { pages, distinctPages, items: 0, mostItems: 0, fill: {}, scope, start, itemsAreUnknown: true };
}

/** What the next pass is compared with, once this one is taken as true. */
export function nextBaseline(evidence: Evidence, start: boolean | undefined): HostBaseline {
  const { tally, baseline, scope, spider, isPartial } = evidence;
  // A short trial must not lower the bar for the next full pass.
  if (isPartial && baseline && tally.pages < baseline.pages) return baseline;
  // Nothing is called gone in an outage. The rows that stay must still be guarded when the host comes back.
  if (baseline && checkReachable(evidence)) return { ...baseline, outageIsAccepted: true };
  const madeBefore = tally.itemsNotMade > 0 ? Object.keys(baseline?.fill ?? {}) : [];
  const fields = tally.items > 0 ? new Set([...madeBefore, ...Object.keys(tally.filled)]) : [];
  return {
    pages: tally.pages,
    distinctPages: tally.pages - tally.repeats,
    items: tally.items,
    mostItems: tally.mostItems,
    keys: evidence.keys,
    fill: Object.fromEntries([...fields].map((field) => [field, Number(fillOf(field, evidence).toFixed(3))])),
    spider,
    scope,
    start,
    example: tally.examples.page,
  };
}
