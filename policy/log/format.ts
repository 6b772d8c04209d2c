/**
 * How the log is stored. Entries lie in compressed blocks under `["log", time, id]`, where `time` is the earliest
 * in the block. `["log-index", term, time, id]` names the blocks that a filter has to read.
 */

import zlib from "node:zlib";
import type { GapSource } from "../../mod.ts";

/** `unconfirmed` was announced, and its job ended or is still running before it could say what came of it. */
export type LogOutcome = "fetched" | "revalidated" | "failed" | "refused" | "skipped" | "unconfirmed";

/** One request, or one decision not to send one. */
export interface LogEntry {
  /** When it was sent or decided, in ISO 8601. */
  time: string;
  /** Cut at 8,000 characters. */
  url: string;
  /** With its port, if it has one. */
  host: string;
  /** `fetched` is any answer but a 304 or one that is retried. `skipped` is outside a crawl's bounds. */
  outcome: LogOutcome;
  /** Present for requests. */
  kind?: "page" | "robots";
  /** The status, if an answer began. */
  status?: number;
  /** Decompressed bytes read. */
  bytes?: number;
  /** The size of the body that a 304 confirmed. */
  saved_bytes?: number;
  /** The hash of the body that was read or confirmed. */
  hash?: string;
  /** 1 for the first try. */
  attempt?: number;
  /** The time until the headers, or the failure. */
  latency_ms?: number;
  /** The gap in force. */
  gap_ms?: number;
  /** What set it. */
  gap_source?: GapSource;
  /** The rule that allowed or refused it. */
  rule?: string;
  /** The hash of the robots.txt that was applied. */
  robots_version?: string;
  /** The end of the hold that this answer asked for, or that this refusal kept. */
  held_until?: string;
  /** Why it failed, was refused or was skipped. */
  reason?: string;
  /** The same as a sentence. */
  message?: string;
  /** For a skip, the page that links to it. */
  from?: string;
  /** The User-Agent. */
  user_agent?: string;
  /** The crawl's name. */
  crawl?: string;
  /** The use that was declared. */
  use_case?: string;
  /** The policy in force. */
  policy_version?: string;
  /** The policy's entry for the host. */
  policy_domain?: string;
  /** That entry's requests a day. */
  daily_budget?: number;
}

/** No block spans more time than this, which bounds how far before `since` a reader has to begin. */
export const BLOCK_SPAN_MS = 60_000;
const FASTEST = { params: { [zlib.constants.ZSTD_c_compressionLevel]: 1 } };

export const packBlock = (lines: string[]): Uint8Array => zlib.zstdCompressSync(`[${lines}]`, FASTEST);
export const unpackBlock = (bytes: Uint8Array): LogEntry[] => JSON.parse(zlib.zstdDecompressSync(bytes).toString());

/** A host's index value is these marks in a row, so that a search for one URL reads few blocks. */
export const urlMark = (url: string): string => " " + (zlib.crc32(url) >>> 12).toString(36);

/** A host's term has its name first, so that a name alone finds it on every port. */
export const hostTerm = (host: string): string => `host ${host.replace(/:\d+$/, "")}`;

/** The index entries of a block, by term. */
export function indexOf(entries: LogEntry[]): Map<string, string> {
  const index = new Map<string, string>();
  for (const { host, url, outcome, policy_version, crawl } of entries) {
    index.set(hostTerm(host), (index.get(hostTerm(host)) ?? "") + urlMark(url)).set(`outcome ${outcome}`, "");
    if (policy_version) index.set(`policy ${policy_version}`, "");
    if (crawl) index.set(`crawl ${crawl}`, "");
  }
  return index;
}
