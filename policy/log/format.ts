/**
 * How the log is stored. Entries lie in compressed blocks under `["log", time, id]`, where `time` is the earliest
 * in the block. `["log-index", term, time, id]` names the blocks that a filter has to read.
 */

import zlib from "node:zlib";
import type { LogEntry } from "./entry.ts";

export type { LogEntry, LogOutcome } from "./entry.ts";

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
