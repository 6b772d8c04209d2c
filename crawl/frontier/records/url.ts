/** The stored record of one URL in a crawl, at `["url", name, host, key]`. */
import type { State, StateKey } from "../../../mod.ts";
import { isProvisional, type SkipCause, type SkipReason } from "../../discovery/skip.ts";
import { LONGEST_URL, urlKey } from "../../discovery/url_key.ts";
import type { QueueEntry } from "./queue_entry.ts";

/** What became of a URL. The record outlives its pass, so that the next pass can tell what has changed or gone. */
export interface UrlRecord {
  /** The last pass that met the URL. */
  pass: number;
  /** `claimed`: the request for `via` is being redirected here, so nobody else should fetch this URL. */
  state: "queued" | "claimed" | "done" | "redirected" | "failed" | "skipped";
  /** The URL, where it differs from the record's key. */
  url?: string;
  /** The status of the last page that the site gave. */
  status?: number;
  /** The hash of that page's body. */
  hash?: string;
  /** The version of the spider that read that page. */
  spider?: string;
  /** Why the URL was skipped or failed. The stored format is a pair; read it with `causeOf`. */
  why?: [reason: SkipReason, rule: string];
  /** For a `claimed` URL: the key of the URL that redirects to it. */
  via?: string;
  /** The fewest links by which this pass has reached the URL. Kept only under a limit on depth. */
  depth?: number;
}

/** New facts about a URL. */
export interface UrlUpdate extends Omit<UrlRecord, "pass" | "url" | "why"> {
  why?: SkipCause;
}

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
export function keyOfEntry(url: string, kind: QueueEntry["kind"]): string {
  return kind === "sitemap" ? `sitemap ${urlKey(url)}` : urlKey(url);
}

/** The record after an update. What is known of the last page is kept, unless the update names those fields. */
export function updatedUrlRecord(
  old: UrlRecord | undefined,
  { pass, url, key }: { pass: number; url: string; key: string },
  update: UrlUpdate,
): UrlRecord {
  return {
    pass,
    depth: old?.pass === pass ? old.depth : undefined,
    status: old?.status,
    hash: old?.hash,
    spider: old?.spider,
    url: url === key ? undefined : url.slice(0, LONGEST_URL),
    ...update,
    why: update.why && [update.why.reason, update.why.rule],
  };
}

/** Why the URL was skipped or failed, if the record says. */
export function causeOf(record: UrlRecord): SkipCause | undefined {
  if (!record.why) return undefined;
  const [reason, rule] = record.why;
  return { reason, rule };
}

/** Whether the site's last answer for the URL was a page, rather than a redirect or an error. */
export function wasPage(record: UrlRecord | undefined): boolean {
  if (!record?.hash || record.status === undefined) return false;
  return record.status < 300;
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

/** The URL records of one host or of all, of any pass. */
export async function* listUrlRecords(
  state: State,
  name: string,
  host?: string,
): AsyncGenerator<{ key: string; url: string; record: UrlRecord }> {
  const prefix = host ? [...urlPrefix(name), host] : urlPrefix(name);
  for await (const entry of state.list<UrlRecord>(prefix)) {
    const key = entry.key[3] as string;
    yield { key, url: entry.value.url ?? key, record: entry.value };
  }
}
