/** Whether something that a good pass didn't find is gone, or only unseen. These are decisions only, with no I/O. */

/** How much of a host a pass could see. */
export interface Sight {
  /** A failure or a limit has kept the pass from pages that may link to others. */
  blind: boolean;
  /**
   * The latest pass in which an obstacle, such as robots.txt or a 403, began to keep us from a page that we used to read.
   * What was last met before that pass may lie behind it. What was met since then was reached in another way.
   */
  hiddenSince: number;
  /** An item that has left its page may have moved to one that the pass didn't read, as items do in a listing. */
  itemsMayHaveMoved: boolean;
}

/** Whether a page that this pass didn't meet is gone. `lastPass` is the last pass that met it. */
export function isPageGone(sight: Sight, lastPass: number): boolean {
  return !sight.blind && lastPass >= sight.hiddenSince;
}

/**
 * Whether a page has stopped giving an item that it last gave in `lastPass`. `pageWasSeen` says that this pass read the
 * page, or was told that it doesn't exist. The item is gone once that is so for all the pages that gave it.
 */
export function hasLeftPage(sight: Sight, lastPass: number, pageWasSeen: boolean): boolean {
  return pageWasSeen ? !sight.itemsMayHaveMoved : isPageGone(sight, lastPass);
}
