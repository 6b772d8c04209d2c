/**
 * Each version of a policy that was used stays in the state, so that the log's entries can be checked against it.
 * This file owns three kinds of record:
 *
 * - `["policy", version]` is the time of the version's first use.
 * - `["policy-text", version, n]` is the nth part of its JSON, which may be too large for one value.
 * - `["policy-source", version, id]` is a place that the version came from. `id` is a hash of its path, or "unknown".
 */
import { hash } from "node:crypto";
import type { State, StateKey } from "../mod.ts";
import type { Policy, PolicyDocument } from "./policy.ts";

const FIRST_USE = "policy";
const TEXT = "policy-text";
const SOURCE = "policy-source";

/** In characters. Each takes three bytes at most, so a part fits in a value. */
const PART_LENGTH = 10_000;

/** A version that has been used. */
export interface PolicyVersion {
  /** As in rows and in the log. */
  version: string;
  /** When it was first used. */
  firstUsedAt: Date;
}

interface SourceRecord {
  /** Absent for a policy that was made in code, or used by a release that recorded no paths. */
  path?: string;
  lastUsedAt: number;
}

/** Where a version has come from. */
export interface PolicyOrigin {
  paths: string[];
  /** Whether it may also have come from somewhere else. */
  hasUnknownSource: boolean;
  lastUsedAt: number;
}

function sourceKey(version: string, path: string | undefined): StateKey {
  // A path may be too long for a key.
  return [SOURCE, version, path === undefined ? "unknown" : hash("sha256", path)];
}

function readSources(state: State, version: string): Promise<SourceRecord[]> {
  return Array.fromAsync(state.list<SourceRecord>([SOURCE, version]), ({ value }) => value);
}

async function storeSource(state: State, version: string, source: SourceRecord): Promise<void> {
  await state.commit({ write: [[sourceKey(version, source.path), source]] });
}

export async function readOrigin(state: State, { version, firstUsedAt }: PolicyVersion): Promise<PolicyOrigin> {
  const sources = await readSources(state, version);
  const paths = sources.flatMap(({ path }) => path ?? []);
  return {
    paths,
    hasUnknownSource: sources.length === 0 || paths.length < sources.length,
    lastUsedAt: Math.max(firstUsedAt.getTime(), ...sources.map(({ lastUsedAt }) => lastUsedAt)),
  };
}

function splitIntoParts(text: string): string[] {
  const parts: string[] = [];
  for (let start = 0; start < text.length; start += PART_LENGTH) parts.push(text.slice(start, start + PART_LENGTH));
  return parts;
}

/** Records where a version has come from, and stores its text unless the state already has that. */
export async function storePolicy(state: State, { version, document, path }: Policy): Promise<void> {
  const firstUse = await state.get<number>([FIRST_USE, version]);
  if (firstUse.value !== undefined) {
    // The entries that an older release has logged under this version may belong to another file.
    const sources = await readSources(state, version);
    if (sources.length === 0) await storeSource(state, version, { lastUsedAt: firstUse.value });
  }
  await storeSource(state, version, { path, lastUsedAt: Date.now() });
  if (firstUse.value !== undefined) return;
  const parts = splitIntoParts(JSON.stringify(document));
  const commits = parts.map((part, i) => state.commit({ write: [[[TEXT, version, i], part]] }));
  // The state commits in order. With the first use last, a crash can't leave a listed version without all its text.
  commits.push(state.commit({ check: [firstUse], write: [[firstUse.key, Date.now()]] }));
  await Promise.all(commits);
}

/** Whether any policy was ever used with this state. */
export async function hasPolicies(state: State): Promise<boolean> {
  const first = await state.list([FIRST_USE], { limit: 1 }).next();
  return !first.done;
}

/** The versions that a state has seen, oldest first. */
export async function listPolicies(state: State): Promise<PolicyVersion[]> {
  const versions: PolicyVersion[] = [];
  for await (const { key, value } of state.list<number>([FIRST_USE])) {
    versions.push({ version: key.at(-1) as string, firstUsedAt: new Date(value) });
  }
  return versions.sort((first, second) => first.firstUsedAt.getTime() - second.firstUsedAt.getTime());
}

/** The content of a version, if the state has it. */
export async function storedPolicy(state: State, version: string): Promise<PolicyDocument | undefined> {
  const firstUse = await state.get<number>([FIRST_USE, version]);
  if (firstUse.value === undefined) return undefined;
  const parts = await Array.fromAsync(state.list<string>([TEXT, version]), ({ value }) => value);
  return JSON.parse(parts.join(""));
}
