/**
 * The stored log. This file owns two kinds of record:
 *
 * - `["log", time, id]` is a block: some entries as compressed JSON. `time` is that of its earliest entry.
 * - `["log-index", term, time, id]` says that the block has an entry of some host, outcome, policy version or crawl.
 *   A search reads these small records first, and then only the blocks that they name. A block of many hosts has one
 *   record for them all, since writing to a place of its own for each host would be most of a broad crawl's disk work.
 */
import { Buffer } from "node:buffer";
import zlib from "node:zlib";
import type { State, StateChange, StateEntry, StateKey } from "../../mod.ts";
import { withoutPort } from "../host_names.ts";
import { LOG_OUTCOMES, type LogEntry, type LogOutcome } from "./entry.ts";

const BLOCKS = "log";
const INDEX = "log-index";

/** A block's entries lie at most this far apart, so a search knows how long before `since` a block may begin. */
const BLOCK_SPAN_MS = 60_000;
/** Within these two limits, a block and its index fit in one commit. */
export const MOST_BLOCK_ENTRIES = 150;
const MOST_BLOCK_BYTES = 60_000;
const FASTEST_COMPRESSION = { params: { [zlib.constants.ZSTD_c_compressionLevel]: 1 } };

/** Names a stored block. */
export interface BlockRef {
  /** The time of its earliest entry. */
  time: number;
  /** Unique among all blocks. */
  id: string;
}

const blockKey = ({ time, id }: BlockRef): StateKey => [BLOCKS, time, id];
const indexKey = (term: string, { time, id }: BlockRef): StateKey => [INDEX, term, time, id];

/** Both kinds of key end with the block's time and id. */
function refIn(key: StateKey): BlockRef {
  return { time: key.at(-2) as number, id: key.at(-1) as string };
}

function unpack(block: Uint8Array): LogEntry[] {
  return JSON.parse(zlib.zstdDecompressSync(block).toString());
}

// ── The index ───────────────────────────────────────────────────────────────────────────────────────

/** The port is left out, so that a search for a name finds the host on every port. */
const hostTerm = (host: string): string => `host ${withoutPort(host)}`;
const outcomeTerm = (outcome: LogOutcome): string => `outcome ${outcome}`;
const policyTerm = (version: string): string => `policy ${version}`;
const crawlTerm = (name: string): string => `crawl ${name}`;

const MANY_HOSTS_TERM = "hosts";
const MOST_HOST_TERMS = 8;

/** Two texts may share one, which only costs a search the reading of one more block. */
function checksumOf(text: string): string {
  return " " + (zlib.crc32(text) >>> 12).toString(36);
}

/**
 * The index records of a block, as values by term. A host's value is the hashes of its URLs in a row, so that a search
 * for one URL can pass over most of that host's blocks. The other values are empty.
 */
function indexOf(entries: LogEntry[]): Map<string, string> {
  const index = new Map<string, string>();
  for (const [host, ofHost] of Map.groupBy(entries, ({ host }) => host)) {
    const term = hostTerm(host);
    index.set(term, (index.get(term) ?? "") + ofHost.map(({ url }) => checksumOf(url)).join(""));
  }
  for (const outcome of new Set(entries.map(({ outcome }) => outcome))) index.set(outcomeTerm(outcome), "");
  for (const version of new Set(entries.map(({ policy_version }) => policy_version))) {
    if (version) index.set(policyTerm(version), "");
  }
  for (const crawl of new Set(entries.map(({ crawl }) => crawl))) {
    if (crawl) index.set(crawlTerm(crawl), "");
  }
  return index;
}

/** The same index, with the records of its hosts joined into one if they are many. That one has the hosts' hashes too. */
function withHostsJoined(index: Map<string, string>): Map<string, string> {
  const hosts = [...index].filter(([_term, urlHashes]) => urlHashes !== "");
  if (hosts.length <= MOST_HOST_TERMS) return index;
  const joined = new Map([...index].filter(([_term, urlHashes]) => urlHashes === ""));
  joined.set(MANY_HOSTS_TERM, hosts.map(([term, urlHashes]) => checksumOf(term) + urlHashes).join(""));
  return joined;
}

// ── Writing ─────────────────────────────────────────────────────────────────────────────────────────

/** A block that is being filled. */
export class BlockBuilder {
  readonly #entries: LogEntry[] = [];
  /** Each entry as JSON. */
  readonly #lines: string[] = [];
  #bytes = 0;
  #earliest = Infinity;
  #latest = -Infinity;

  get size(): number {
    return this.#entries.length;
  }

  /** Adds the entry, unless the block would grow too large or span too long. An empty block takes any entry. */
  tryAdd(entry: LogEntry): boolean {
    const line = JSON.stringify(entry);
    const time = Date.parse(entry.time);
    const bytes = this.#bytes + Buffer.byteLength(line) + ",".length;
    const earliest = Math.min(this.#earliest, time);
    const latest = Math.max(this.#latest, time);
    const isOverLimit = bytes > MOST_BLOCK_BYTES || latest - earliest > BLOCK_SPAN_MS;
    if (isOverLimit && this.size > 0) return false;

    this.#entries.push(entry);
    this.#lines.push(line);
    this.#bytes = bytes;
    this.#earliest = earliest;
    this.#latest = latest;
    return true;
  }

  /** The writes that store the block and its index under an id that no other block has. */
  writes(id: string): StateChange["write"] {
    const ref = { time: this.#earliest, id };
    const packed = zlib.zstdCompressSync(`[${this.#lines.join(",")}]`, FASTEST_COMPRESSION);
    const writes: StateChange["write"] = [[blockKey(ref), packed]];
    for (const [term, value] of withHostsJoined(indexOf(this.#entries))) writes.push([indexKey(term, ref), value]);
    return writes;
  }
}

// ── Reading ─────────────────────────────────────────────────────────────────────────────────────────

/** What to look for. With `url`, `host` must be that URL's host. */
export interface BlockSearch {
  host?: string;
  url?: string;
  since?: Date;
  until?: Date;
  outcomes?: LogOutcome[];
  policyVersions?: string[];
  crawl?: string;
}

/** An entry must pass every filter, so the terms of any one filter lead to all matches. This takes the narrowest. */
function searchTerms({ host, policyVersions, crawl, outcomes }: BlockSearch): string[] {
  if (host) return [hostTerm(host), MANY_HOSTS_TERM];
  if (policyVersions) return policyVersions.map(policyTerm);
  if (crawl) return [crawlTerm(crawl)];
  // Every entry has an outcome, so all outcomes together lead to every block.
  return (outcomes ?? LOG_OUTCOMES).map(outcomeTerm);
}

/** The order of the keys in the state. */
function comesBefore(first: BlockRef, second: BlockRef): boolean {
  if (first.time !== second.time) return first.time < second.time;
  return first.id < second.id;
}

type IndexRecord = StateEntry<string>;

/** Merges the records of several terms, each in the order of their blocks, into one list in that order. */
async function* mergeInOrder(lists: AsyncGenerator<IndexRecord>[]): AsyncGenerator<IndexRecord> {
  const heads = new Map<AsyncGenerator<IndexRecord>, IndexRecord>();
  async function advance(list: AsyncGenerator<IndexRecord>): Promise<void> {
    const next = await list.next();
    if (next.done) heads.delete(list);
    else heads.set(list, next.value);
  }
  const headOf = (list: AsyncGenerator<IndexRecord>) => refIn(heads.get(list)!.key);

  await Promise.all(lists.map(advance));
  while (heads.size > 0) {
    const earliest = heads.keys().reduce((best, list) => comesBefore(headOf(list), headOf(best)) ? list : best);
    yield heads.get(earliest)!;
    await advance(earliest);
  }
}

/** The blocks that may hold a match, each once, in order of time. Their entries still have to be filtered. */
export async function* findBlocks(state: State, search: BlockSearch): AsyncGenerator<BlockRef> {
  const { host, url, since, until } = search;
  const range = { start: since && [since.getTime() - BLOCK_SPAN_MS], end: until && [until.getTime()] };
  const lists = searchTerms(search).map((term) => state.list<string>([INDEX, term], range));
  const wantedHash = url && checksumOf(url);
  let previousId: string | undefined;
  for await (const { key, value } of mergeInOrder(lists)) {
    const ref = refIn(key);
    // A block that has several of the terms comes several times in a row.
    if (ref.id === previousId) continue;
    previousId = ref.id;
    const lacksHost = key[1] === MANY_HOSTS_TERM && !value.includes(checksumOf(hostTerm(host!)));
    if (!lacksHost && (!wantedHash || value.includes(wantedHash))) yield ref;
  }
}

/** A block's entries. There are none if it has been pruned since it was found. */
export async function readBlock(state: State, ref: BlockRef): Promise<LogEntry[]> {
  const { value } = await state.get<Uint8Array>(blockKey(ref));
  return value ? unpack(value) : [];
}

// ── Deleting ────────────────────────────────────────────────────────────────────────────────────────

/** Deletes each block that begins `before` and whose entries have all expired. Resolves to the number of entries. */
export async function pruneBlocks(
  state: State,
  hasExpired: (entry: LogEntry) => boolean,
  { before, signal }: { before: number; signal?: AbortSignal },
): Promise<number> {
  let deleted = 0;
  function keysToDelete({ key, value }: StateEntry<Uint8Array>): StateKey[] | undefined {
    const entries = unpack(value);
    if (!entries.every(hasExpired)) return undefined;
    deleted += entries.length;
    // Format 1 joined no hosts, so both kinds of record are deleted.
    const terms = [...indexOf(entries).keys(), MANY_HOSTS_TERM];
    return terms.map((term) => indexKey(term, refIn(key)));
  }
  await state.sweep([BLOCKS], keysToDelete, { end: [before], signal });
  return deleted;
}
