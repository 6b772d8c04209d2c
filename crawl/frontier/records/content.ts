/**
 * A page's text or an item, kept so that a change can be shown. It falls under the retention of the body that it came
 * from. The record is at `["content", name, host, id]`, and a long text's parts at `["content-part", name, host, id, n]`.
 */
import { Buffer } from "node:buffer";
import { zstdCompressSync, zstdDecompressSync } from "node:zlib";
import type { State, StateKey } from "../../../mod.ts";

interface ContentRecord {
  /** When it was stored, and the end of its body's retention if that has one. */
  at: number;
  until?: number;
  /** The text itself if it is short, and else the number of its compressed parts. */
  text?: string;
  parts?: number;
}

/** Names a stored text. `id` is the text's hash, so writing it twice changes nothing. */
export interface ContentRef {
  host: string;
  id: string;
}

const LONGEST_INLINE_TEXT = 2000;
const PART_BYTES = 60_000;

export function contentPrefix(name: string): StateKey {
  return ["content", name];
}

export function contentPartPrefix(name: string): StateKey {
  return ["content-part", name];
}

function partKeys(name: string, { host, id }: ContentRef, { parts = 0 }: ContentRecord): StateKey[] {
  return Array.from({ length: parts }, (_, n) => [...contentPartPrefix(name), host, id, n]);
}

/** Stores nothing if the body may not be stored, or is past its time. */
export async function writeContent(
  state: State,
  name: string,
  ref: ContentRef,
  { text, retainedUntil }: { text: string; retainedUntil: number },
): Promise<void> {
  const at = Date.now();
  if (retainedUntil <= at) return;
  const key = [...contentPrefix(name), ref.host, ref.id];
  const times = { at, until: retainedUntil < Infinity ? retainedUntil : undefined };
  if (text.length <= LONGEST_INLINE_TEXT) {
    await state.commit({ write: [[key, { ...times, text }]] });
    return;
  }
  const packed = zstdCompressSync(text);
  const record = { ...times, parts: Math.ceil(packed.length / PART_BYTES) };
  // The record goes first, so that pruning can find the parts that a crash has left behind.
  const commits = [state.commit({ write: [[key, record]] })];
  for (const [n, partKey] of partKeys(name, ref, record).entries()) {
    commits.push(state.commit({ write: [[partKey, packed.subarray(n * PART_BYTES, (n + 1) * PART_BYTES)]] }));
  }
  await Promise.all(commits);
}

/** Resolves to `undefined` if the text was never stored, or is kept no longer. */
export async function readContent(state: State, name: string, ref: ContentRef): Promise<string | undefined> {
  const { value: record } = await state.get<ContentRecord>([...contentPrefix(name), ref.host, ref.id]);
  if (!record || (record.until ?? Infinity) <= Date.now()) return undefined;
  if (record.text !== undefined) return record.text;
  const entries = await Promise.all(partKeys(name, ref, record).map((key) => state.get<Uint8Array>(key)));
  const parts = entries.map(({ value }) => value).filter((part) => part !== undefined);
  return parts.length === record.parts ? zstdDecompressSync(Buffer.concat(parts)).toString() : undefined;
}

export async function hasContent(state: State, name: string): Promise<boolean> {
  const first = await state.list(contentPrefix(name), { limit: 1 }).next();
  return !first.done;
}

/** Deletes the texts that are past their retention, and those that `isUnwanted` names. `at` is when one was stored. */
export function sweepContent(
  state: State,
  name: string,
  isUnwanted: (ref: ContentRef, at: number) => boolean,
): Promise<void> {
  const now = Date.now();
  return state.sweep<ContentRecord>(contentPrefix(name), ({ key, value: record }) => {
    const ref = { host: key[2] as string, id: key[3] as string };
    const isExpired = (record.until ?? Infinity) <= now;
    return isExpired || isUnwanted(ref, record.at) ? partKeys(name, ref, record) : undefined;
  });
}
