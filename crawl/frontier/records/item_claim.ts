/**
 * Which page was the first of a pass to give an item with some key, for a pipeline's `isFirst`. The record is at
 * `["once", name, pass, hash of the item's key]`, and its value is the hash of the page's URL.
 */
import type { StateKey } from "../../../mod.ts";
import { shortHash } from "../../../common/short_hash.ts";
import type { PassRef } from "./crawl.ts";
import { deleteAll } from "./delete_all.ts";

export function itemClaimPrefix(name: string): StateKey {
  return ["once", name];
}

/**
 * Resolves to whether the item key belongs to this page. It belongs to the first page that claims it, so a page that
 * is fetched again after a crash doesn't lose its items as duplicates of themselves.
 */
export async function claimItemKey({ state, name, pass }: PassRef, itemKey: string, pageUrl: string): Promise<boolean> {
  const key = [...itemClaimPrefix(name), pass, shortHash(itemKey)];
  const claimant = shortHash(pageUrl);
  const claimed = await state.commit({ check: [{ key, version: null }], write: [[key, claimant]] });
  if (claimed) return true;
  const { value: firstClaimant } = await state.get(key);
  return firstClaimant === claimant;
}

/** Deletes the claims of this pass and of earlier ones. */
export function deleteItemClaims({ state, name, pass }: PassRef): Promise<void> {
  return deleteAll(state, itemClaimPrefix(name), [pass + 1]);
}
