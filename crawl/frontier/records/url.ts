/** The stored record of one request in a crawl, at `["url", name, host, key]`. For a plain GET the key is the URL's. */
import type { State, StateKey } from "../../../mod.ts";
import type { VisitHistory } from "../../history/revisit.ts";
import { isProvisional, type SkipCause, type SkipReason } from "../../skip.ts";
import { LONGEST_URL } from "../../url_key.ts";
import type { Row } from "../../extract/page.ts";
import { type CrawlRequest, requestKey } from "../../request.ts";
import type { HostQueueRecord } from "./host.ts";
import type { QueueEntry } from "./queue_entry.ts";

/** What the site last said is at a URL: a page, or that there is none. An error says nothing, and leaves this alone. */
export interface PageState {
  status?: number;
  /** The hash of the body. */
  hash?: string;
  /** The version of the spider that read the page. */
  spider?: string;
  /** The hash of the request's data. */
  data?: string;
  /** The fingerprint of the page's text. */
  text?: string;
  /** How many items the spider gave. */
  items?: number;
  /** The hash of its text or of its items, if those were compared, and the settings with which that was done. */
  compared?: string;
  method?: string;
  history?: VisitHistory;
}

/** How a page was asked for, where that was not a plain GET of a link at depth 0. */
export interface ReachedBy extends Omit<CrawlRequest, "url"> {
  depth?: number;
  kind?: "start";
}

/** The record of a WARC output that holds a URL's body. */
export interface ArchivedCopy {
  /** A hash of the exact URL and the body. */
  fingerprint: string;
  /** The record's id and date. */
  id: string;
  date: string;
}

/** What became of a URL. The record outlives its pass, so that the next pass can tell what has changed or gone. */
export interface UrlRecord extends PageState {
  /** The last pass that met the URL. */
  pass: number;
  /**
   * `claimed`: the request for `via` is being redirected here, so nobody else should fetch this URL.
   * `gone`: nothing links to it any more, and this pass has reported that.
   */
  state: "queued" | "claimed" | "done" | "redirected" | "failed" | "skipped" | "gone";
  /** The URL, where it differs from the record's key. */
  url?: string;
  /** The baseline, where `pass` has found something else. It counts until that pass is judged good. See `baselineOf`. */
  before?: PageState & Pick<UrlRecord, "errorStatus" | "hiddenSince" | "hiddenBy">;
  /** Why the URL was skipped or failed. The stored format is a pair; read it with `causeOf`. */
  why?: [reason: SkipReason, rule: string];
  /** The status of the last answer, if that was an error page such as a 403. */
  errorStatus?: number;
  /** The pass since which a failure or a rule has kept us from reading the URL. */
  hiddenSince?: number;
  /** The kind of obstacle. Another kind is a new obstacle, which may hide pages that the last one didn't. */
  hiddenBy?: SkipReason | "error-page";
  /** A pass in doubt has replaced the cached page, so the cache must not vouch for it. */
  cacheInDoubt?: boolean;
  /** It was a page, and now answers 404 or redirects. That is reported once the pass has been judged. */
  unreported?: { row?: Row };
  /** For asking for the page again without following links to it. */
  reachedBy?: ReachedBy;
  /** Its body was not stored: the site or the user said `no-store`, or the request was no GET. */
  unstored?: boolean;
  /** When a sitemap says that it last changed. It is noted only while the pass leaves the page unvisited. */
  lastModified?: number;
  /** Where its body was last archived. A 304 for that body needs only a `revisit` record. */
  archived?: ArchivedCopy;
  /** For a `claimed` URL: the key of the URL that redirects to it. */
  via?: string;
  /** The fewest links by which this pass has reached the URL. Kept only under a limit on depth. */
  depth?: number;
}

/** New facts about a URL. */
export interface UrlUpdate
  extends Pick<UrlRecord, "state" | "errorStatus" | "unreported" | "reachedBy" | "unstored" | "via" | "depth"> {
  why?: SkipCause;
  /** What the site has said is there now. It is empty for a URL that is no page any more. */
  found?: PageState;
  archived?: ArchivedCopy;
}

/** A difference in one of these is something that a pass in doubt must not leave behind. */
const PAGE_FIELDS: (keyof PageState)[] = ["status", "hash", "spider", "data", "text", "items", "compared", "method"];
const SITEMAP_KEY = "sitemap ";
/** Stands for the hash of a page that opts out. When the page no longer does, it thus counts as changed. */
export const WITHHELD_HASH = "withheld";

export function urlPrefix(name: string): StateKey {
  return ["url", name];
}

export function urlRecordKey(name: string, host: string, key: string): StateKey {
  return ["url", name, host, key];
}

/**
 * The key of an entry's URL record within its host. A sitemap's record is apart from the page's at the same URL,
 * because a page may link to a sitemap, and a missing sitemap may redirect to a page.
 */
export function keyOfEntry(entry: Omit<QueueEntry, "seq" | "depth" | "priority">): string {
  const key = entry.key ?? requestKey(entry);
  return entry.kind === "sitemap" ? SITEMAP_KEY + key : key;
}

/** The URL of a sitemap, if the record is one's. */
export function sitemapUrlOf({ key, url }: ListedUrl): string | undefined {
  return key.startsWith(SITEMAP_KEY) ? url : undefined;
}

function pageStateOf(
  { status, hash, spider, data, text, items, compared, method, history }: PageState = {},
): PageState {
  return { status, hash, spider, data, text, items, compared, method, history };
}

/** The passes of a host that matter for its URL records. */
type HostPasses = Pick<HostQueueRecord, "pass" | "goodPass">;

/** Whether the record holds something that a pass found which is not, or not yet, judged good. */
function isUnconfirmed(record: UrlRecord, { pass, goodPass = 0 }: HostPasses): boolean {
  return record.before !== undefined && (record.pass === pass || record.pass > goodPass);
}

/**
 * What the last good pass had at the URL, which is what this pass compares with. A pass in doubt thus needs no undoing:
 * it doesn't become the host's `goodPass`, and so what it wrote is passed over.
 */
export function baselineOf(record: UrlRecord | undefined, host: HostPasses): PageState {
  return pageStateOf(record && isUnconfirmed(record, host) ? record.before : record);
}

/** The record of an earlier pass without what a pass in doubt has written to it. */
export function withoutUnconfirmed(record: UrlRecord, host: HostPasses): UrlRecord {
  if (!isUnconfirmed(record, host)) return record;
  const baseline = baselineOf(record, host);
  // A redirect has no status here. It may be cached as well as a page may.
  const isPageOrRedirect = wasPage(record) || record.status === undefined;
  const cacheInDoubt = record.cacheInDoubt || wasPage(baseline) && isPageOrRedirect && record.hash !== baseline.hash;
  return {
    ...record,
    ...baseline,
    ...record.before,
    before: undefined,
    unreported: undefined,
    cacheInDoubt: cacheInDoubt || undefined,
  };
}

/** Whether an update says that the URL could not be read, although there is or may be a page. */
function isObstacle(update: UrlUpdate, baseline: PageState): boolean {
  if (update.found) return false;
  if (update.state === "skipped") return wasPage(baseline);
  return update.state === "failed" || update.errorStatus !== undefined;
}

/** The record after an update in the host's current pass. */
export function updatedUrlRecord(
  stored: UrlRecord | undefined,
  { host, url, key }: { host: HostPasses; url: string; key: string },
  update: UrlUpdate,
): UrlRecord {
  const { found, why, ...facts } = update;
  const metBefore = stored?.pass === host.pass;
  const old = stored && !metBefore ? withoutUnconfirmed(stored, host) : stored;
  const baseline = baselineOf(stored, host);
  const current = pageStateOf(found ?? old);
  const record: UrlRecord = {
    pass: host.pass,
    depth: metBefore ? stored.depth : undefined,
    url: url === key ? undefined : url.slice(0, LONGEST_URL),
    ...current,
    ...facts,
    why: why && [why.reason, why.rule],
  };
  record.archived ??= old?.archived;
  if (PAGE_FIELDS.some((field) => current[field] !== baseline[field])) record.before = baseline;
  if (found) {
    // If this pass turns out to be in doubt, the obstacle that it seems to have lifted is no new one the next night.
    const { errorStatus, hiddenSince, hiddenBy } = old ?? {};
    if (hiddenSince !== undefined) record.before = { ...baseline, errorStatus, hiddenSince, hiddenBy };
    return record;
  }

  record.errorStatus ??= old?.errorStatus;
  record.cacheInDoubt = old?.cacheInDoubt;
  record.reachedBy = old?.reachedBy;
  record.unstored = old?.unstored;
  record.hiddenSince = old?.hiddenSince;
  record.hiddenBy = old?.hiddenBy;
  if (!isObstacle(update, baseline)) return record;
  const kind = update.errorStatus === undefined ? why?.reason : "error-page";
  // For a URL that has never been a page, one way of not being one is as good as another.
  const isNewKind = kind !== record.hiddenBy && wasPage(baseline);
  if (record.hiddenSince === undefined || isNewKind) record.hiddenSince = host.pass;
  record.hiddenBy = kind;
  return record;
}

/** Why the URL was skipped or failed, if the record says. */
export function causeOf(record: UrlRecord): SkipCause | undefined {
  if (!record.why) return undefined;
  const [reason, rule] = record.why;
  return { reason, rule };
}

/** Whether the site's answer was a page, rather than a redirect or an error. */
export function wasPage(page: PageState | undefined): boolean {
  if (!page?.hash || page.status === undefined) return false;
  return page.status < 300;
}

/** Whether it was a page that the user could be given. One that opts out is in no output, so it can't go from one. */
export function wasGiven(page: PageState | undefined): boolean {
  return wasPage(page) && page!.hash !== WITHHELD_HASH;
}

/** Whether `pass` has had the site's word on the URL: a page, a 404 or a redirect. */
export function wasSeenIn(record: UrlRecord | undefined, pass: number): boolean {
  if (record?.pass !== pass || record.hiddenSince !== undefined) return false;
  return record.state === "done" || record.state === "redirected";
}

/** Whether an earlier pass has had the site's word on the URL, so that it is no new page. */
export function isKnown(record: UrlRecord | undefined, host: HostPasses): boolean {
  if (!record || record.pass === host.pass) return false;
  // A 404 or a redirect that only a pass in doubt has met may be a page after all.
  const isBelieved = record.pass <= (host.goodPass ?? Infinity);
  return wasPage(baselineOf(record, host)) || isBelieved && (record.state === "done" || record.state === "redirected");
}

/** Whether `pass` has decided about the URL for good, so that another link to it changes nothing. */
export function isDecided(record: UrlRecord | undefined, pass: number): boolean {
  if (record?.pass !== pass || record.state === "gone") return false;
  if (record.state !== "skipped") return true;
  return !isProvisional(causeOf(record)!.reason);
}

export async function readUrlRecord(
  state: State,
  name: string,
  host: string,
  key: string,
): Promise<UrlRecord | undefined> {
  const { value } = await state.get<UrlRecord>(urlRecordKey(name, host, key));
  return value;
}

/** A URL's record as it was listed. */
export interface ListedUrl {
  host: string;
  key: string;
  url: string;
  record: UrlRecord;
}

/** The URL records of one host or of all, of any pass. */
export async function* listUrlRecords(state: State, name: string, host?: string): AsyncGenerator<ListedUrl> {
  const prefix = host ? [...urlPrefix(name), host] : urlPrefix(name);
  for await (const entry of state.list<UrlRecord>(prefix)) {
    const key = entry.key[3] as string;
    yield { host: entry.key[2] as string, key, url: entry.value.url ?? key, record: entry.value };
  }
}
