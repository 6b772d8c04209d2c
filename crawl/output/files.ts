/** Keeps an output from being written by two processes, and an earlier file from being overwritten. */
import { existsSync } from "node:fs";
import { extname } from "node:path";

const LOCK_RETRIES = 20;
const LOCK_RETRY_MS = 50;

/**
 * Opens a file with a lock that lasts until it is closed or the process dies. It is not opened for appending, since
 * Windows can't truncate such a file.
 */
export async function openLocked(path: string, { create }: { create: boolean }): Promise<Deno.FsFile> {
  const file = Deno.openSync(path, { read: true, write: true, create });
  // A worker that is repairing a dead worker's file holds the lock for a moment, so wait a little.
  for (let retries = 0; retries <= LOCK_RETRIES; retries++) {
    if (retries > 0) await new Promise((resolve) => setTimeout(resolve, LOCK_RETRY_MS));
    const locked = file.tryLockSync(true);
    if (locked) return file;
  }
  file.close();
  throw new Error("another process is writing to it. Give each worker its own file, or share a .sqlite");
}

/** Like `extname`, but `.warc.gz` is one extension. */
export function extensionOf(path: string): string {
  return /\.warc\.gz$/i.exec(path)?.[0] ?? extname(path);
}

/** Renames a file that has content, from `out.csv` to a free name such as `out.2026-01-14T023000Z.csv`. */
export function moveAside(path: string, onKept: (newPath: string) => void): void {
  if (!existsSync(path)) return;
  const { size, mtime, isDirectory } = Deno.statSync(path);
  if (isDirectory) throw new Error("it is a folder");
  if (size === 0) return;

  const extension = extensionOf(path);
  const time = mtime?.toISOString().slice(0, "YYYY-MM-DDTHH:MM:SS".length).replaceAll(":", "");
  const stem = `${path.slice(0, -extension.length)}.${time}Z`;
  let target = stem + extension;
  for (let copy = 2; existsSync(target); copy++) target = `${stem}-${copy}${extension}`;
  Deno.renameSync(path, target);
  onKept(target);
}
