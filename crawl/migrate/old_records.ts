/**
 * The records of formats 1 and 2, as far as the conversion reads them. Format 2 only added fields to format 1.
 *
 * A URL's record held what the last pass had found. Where that differed from the last good pass, `before` held the
 * latter. A snapshot said that a page gave an item in a pass, and a `content` record held a compared text or item.
 */
import { Buffer } from "node:buffer";
import { zstdDecompressSync } from "node:zlib";
import type { State } from "../../mod.ts";
import type { Item } from "../extract/page.ts";
import type { HostQueueRecord } from "../frontier/records/host.ts";
import type { Doubt } from "../stats.ts";
import type { VisitHistory } from "../history/revisit.ts";
import type { CrawlRequest } from "../request.ts";

export interface OldPage {
  status?: number;
  /** It is `withheld` for a page that opts out, and absent for a sitemap or a redirect. */
  hash?: string;
  spider?: string;
  data?: string;
  text?: string;
  items?: number;
  compared?: string;
  method?: string;
  history?: VisitHistory;
}

export interface OldUrl extends OldPage {
  pass: number;
  state: string;
  url?: string;
  why?: [reason: string, rule: string];
  before?: OldPage;
  errorStatus?: number;
  cacheInDoubt?: boolean;
  reachedBy?: Omit<CrawlRequest, "url"> & { depth?: number; kind?: "start" };
}

export interface OldHost extends HostQueueRecord {
  /** The last pass that was believed. Format 1 believed every pass. */
  goodPass?: number;
  doubt?: Doubt;
  baseline?: unknown;
  tally?: { items?: number; optOuts?: Record<string, number> };
  /** Set by the conversion, once the host is done. */
  isConverted?: true;
}

export interface Snapshot {
  keyFields: Item;
  host: string;
  url: string;
  pageKey?: string;
  pass: number;
  content?: string;
  change?: "added" | "changed" | "gone";
  contentBefore?: string;
}

export const OLD_KINDS = ["snapshot", "content-part", "content"];

/** A text with the end of its retention, if it is still kept. */
export async function readContent(
  state: State,
  name: string,
  host: string,
  id: string | undefined,
): Promise<{ text: string; until?: number } | undefined> {
  if (id === undefined) return undefined;
  const { value } = await state.get<{ until?: number; text?: string; parts?: number }>(["content", name, host, id]);
  if (!value || (value.until ?? Infinity) <= Date.now()) return undefined;
  if (value.text !== undefined) return { text: value.text, until: value.until };
  const parts = await Array.fromAsync(state.list<Uint8Array>(["content-part", name, host, id]), (part) => part.value);
  if (parts.length !== value.parts) return undefined;
  return { text: zstdDecompressSync(Buffer.concat(parts)).toString(), until: value.until };
}
