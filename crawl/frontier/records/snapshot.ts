/**
 * That a page gave an item in a pass, at `["snapshot", name, hash of the item's key, host, hash of the page's key, pass]`.
 * All snapshots of one item are listed together, so the end of a pass can tell whether any page still gives it.
 */
import { hash } from "node:crypto";
import type { State, StateKey } from "../../../mod.ts";
import type { Item } from "../../extract/page.ts";

/** One item as one page gave it. */
export interface Snapshot {
  /** The fields that make up the item's key. */
  keyFields: Item;
  /** Names the way in which keys were made. */
  keying: string;
  host: string;
  /** The page's URL, and its key in the crawl where that differs. */
  url: string;
  pageKey?: string;
  /** The host's pass. */
  pass: number;
  /** Where items are compared: the hash that is compared, and the id of the stored item. */
  hash?: string;
  content?: string;
  /** How it differs from the good pass before. `gone` is left in the place of an item's last snapshot, for one pass. */
  change?: "added" | "changed" | "gone";
  contentBefore?: string;
}

/** A snapshot as it was read. */
export interface StoredSnapshot extends Snapshot {
  stateKey: StateKey;
}

function shortHash(text: string): string {
  return hash("sha256", text, "base64url").slice(0, 16);
}

/** Stands for an item's key. */
export function itemIdOf(itemKey: string): string {
  return shortHash(itemKey);
}

/** The id of the item that a snapshot is of. */
export function itemIdOfSnapshot({ stateKey }: StoredSnapshot): string {
  return stateKey[2] as string;
}

/** The write that leaves a note of an item's removal in `pass`. */
export function removalOf({ stateKey, ...last }: StoredSnapshot, pass: number): { key: StateKey; value: Snapshot } {
  const value: Snapshot = { ...last, pass, change: "gone", contentBefore: last.content, content: undefined };
  return { key: [...stateKey.slice(0, -1), pass], value };
}

export function snapshotPrefix(name: string): StateKey {
  return ["snapshot", name];
}

/** Writing a snapshot twice changes nothing, so a page that is visited again after a crash does no harm. */
export async function writeSnapshot(state: State, name: string, itemKey: string, snapshot: Snapshot): Promise<void> {
  const { host, url, pageKey = url, pass } = snapshot;
  const key = [...snapshotPrefix(name), itemIdOf(itemKey), host, shortHash(pageKey), pass];
  await state.commit({ write: [[key, snapshot]] });
}

/** The snapshots of each item in turn. */
export async function* listSnapshotsByItem(state: State, name: string): AsyncGenerator<StoredSnapshot[]> {
  let group: StoredSnapshot[] = [];
  for await (const { key, value } of state.list<Snapshot>(snapshotPrefix(name))) {
    const isNextItem = group.length > 0 && itemIdOfSnapshot(group[0]) !== key[2];
    if (isNextItem) {
      yield group;
      group = [];
    }
    group.push({ ...value, stateKey: key });
  }
  if (group.length > 0) yield group;
}
