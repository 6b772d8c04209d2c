/** The browser's temporary profile. What sites store is kept in memory, and never gets there. */
import { existsSync, rmSync } from "node:fs";
import { basename, dirname, join } from "node:path";

const PREFIX = "doorstep-browser-";
/** A browser that has just been started may not have taken its lock yet. */
const ABANDONED_AFTER_MS = 60_000;

export function removeProfile(path: string): void {
  try {
    // The browser's helper processes may outlive it by a moment, and still add files.
    rmSync(path, { recursive: true, force: true, maxRetries: 3 });
  } catch {
    // It may be another user's. A later run tries again.
  }
}

/** Chromium holds a lock in its profile for as long as it runs. */
function isAbandoned(path: string): boolean {
  try {
    const { isDirectory, mtime } = Deno.lstatSync(path);
    if (!isDirectory || Date.now() - mtime!.getTime() < ABANDONED_AFTER_MS) return false;
    return !existsSync(join(path, "SingletonSocket")) && !existsSync(join(path, "lockfile"));
  } catch {
    // Another run has just removed it.
    return false;
  }
}

/** Makes a profile, and removes those that runs which were killed have left beside it. */
export function makeProfile(): string {
  const profile = Deno.makeTempDirSync({ prefix: PREFIX });
  const folder = dirname(profile);
  for (const { name } of Deno.readDirSync(folder)) {
    const isOtherProfile = name.startsWith(PREFIX) && name !== basename(profile);
    if (isOtherProfile && isAbandoned(join(folder, name))) removeProfile(join(folder, name));
  }
  return profile;
}
