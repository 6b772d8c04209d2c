/** The stored record of one request in a crawl, at `["url", name, host, key]`. For a plain GET the key is the URL's. */
import type { State, StateKey } from "../../../mod.ts";
import { requestKey } from "../../request.ts";
import { isProvisional, type SkipCause, type SkipReason } from "../../skip.ts";
import { LONGEST_URL } from "../../url_key.ts";
import type { QueueEntry } from "./queue_entry.ts";

/** The record of a WARC output that holds a URL's body. */
export interface ArchivedCopy {
  /** A hash of the exact URL and the body. */
  fingerprint: string;
  /** The record's id and date. */
  id: string;
  date: string;
}

/** What became of a URL in the last pass that met it. The record of a known page outlives its pass. */
export interface UrlRecord {
  pass: number;
  /** `claimed`: the request for `via` is being redirected here, so nobody else should fetch this URL. */
  state: "queued" | "claimed" | "done" | "redirected" | "failed" | "skipped";
  /** The URL, where it differs from the record's key. */
  url?: string;
  /** Why the URL was skipped or failed. The stored format is a pair; read it with `causeOf`. */
  why?: [reason: SkipReason, rule: string];
  /** No start URL has led to it, and no link that counts. */
  isUnlinked?: boolean;
  /** What its request has shown. The frontier stores that without looking inside. */
  visit?: unknown;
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
export interface UrlUpdate extends Pick<UrlRecord, "state" | "isUnlinked" | "visit" | "archived" | "via" | "depth"> {
  why?: SkipCause;
}

/** A URL's record as it was listed. */
export interface ListedUrl {
  host: string;
  key: string;
  url: string;
  record: UrlRecord;
}

const SITEMAP_KEY = "sitemap ";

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

export function isSitemapKey(key: string): boolean {
  return key.startsWith(SITEMAP_KEY);
}

/** The record after an update in the host's pass. */
export function updatedUrlRecord(
  old: UrlRecord | undefined,
  { pass, url, key }: { pass: number; url: string; key: string },
  { why, ...facts }: UrlUpdate,
): UrlRecord {
  const ofThisPass = old?.pass === pass ? old : undefined;
  return {
    pass,
    url: url === key ? undefined : url.slice(0, LONGEST_URL),
    depth: ofThisPass?.depth,
    isUnlinked: ofThisPass?.isUnlinked,
    ...facts,
    why: why && [why.reason, why.rule],
    archived: facts.archived ?? old?.archived,
  };
}

/** Why the URL was skipped or failed, if the record says. */
export function causeOf(record: UrlRecord): SkipCause | undefined {
  if (!record.why) return undefined;
  const [reason, rule] = record.why;
  return { reason, rule };
}

/** Whether `pass` has decided about the URL for good, so that another link to it changes nothing. */
export function isDecided(record: UrlRecord | undefined, pass: number): boolean {
  if (record?.pass !== pass) return false;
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

function listedUrlOf({ key: stateKey, value: record }: { key: StateKey; value: UrlRecord }): ListedUrl {
  const key = stateKey[3] as string;
  return { host: stateKey[2] as string, key, url: record.url ?? key, record };
}

/** The URL records of one host or of all, of any pass. */
export async function* listUrlRecords(state: State, name: string, host?: string): AsyncGenerator<ListedUrl> {
  const prefix = host ? [...urlPrefix(name), host] : urlPrefix(name);
  for await (const entry of state.list<UrlRecord>(prefix)) yield listedUrlOf(entry);
}

/** The same for several hosts, which are in order. One listing is far cheaper than one for each host. */
export async function* listUrlRecordsOfHosts(state: State, name: string, hosts: string[]): AsyncGenerator<ListedUrl> {
  const wanted = new Set(hosts);
  // Numbers sort after all strings.
  const range = { start: [hosts[0]], end: [hosts.at(-1)!, 0] };
  for await (const entry of state.list<UrlRecord>(urlPrefix(name), range)) {
    if (wanted.has(entry.key[2] as string)) yield listedUrlOf(entry);
  }
}
