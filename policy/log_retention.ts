/** How long the log's entries of each policy version are kept. This is a decision only, with no I/O. */
import { fileNameOf } from "./policy.ts";
import type { PolicyOrigin } from "./versions.ts";

/** A policy version, as far as the log's retention depends on it. */
export interface VersionTerms extends PolicyOrigin {
  version: string;
  /** The time that its own text gives. */
  keepMs: number;
}

function mayBeSameFile(first: VersionTerms, second: VersionTerms): boolean {
  if (first.paths.some((path) => second.paths.includes(path))) return true;
  const isUnclear = first.hasUnknownSource || second.hasUnknownSource;
  return isUnclear && fileNameOf(first.version) === fileNameOf(second.version);
}

function comesOnlyFrom({ paths, hasUnknownSource }: VersionTerms, path: string | undefined): boolean {
  return !hasUnknownSource && paths.length === 1 && paths[0] === path;
}

/**
 * Editing `retain_log_days` applies to the entries that are already there. But deleting can't be undone, so only the
 * policy in force shortens a time, and only for a version that nothing but its own file has given.
 */
export function logKeepMs(terms: VersionTerms, stored: VersionTerms[], inForce: VersionTerms | undefined): number {
  if (inForce && comesOnlyFrom(terms, inForce.paths[0])) return inForce.keepMs;
  // A time that was raised in the file holds whichever job prunes, with another policy or with none.
  const later = stored.filter(({ lastUsedAt }) => lastUsedAt >= terms.lastUsedAt);
  if (inForce) later.push(inForce);
  const possibleEdits = later.filter((other) => mayBeSameFile(terms, other));
  return Math.max(terms.keepMs, ...possibleEdits.map(({ keepMs }) => keepMs));
}
