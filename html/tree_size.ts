/** How large a page's tree would be. Finding that out by building the tree may take more memory than there is. */

const MARKUP = /<(?:\/(?:p|br)\b|[^\s/<>=\d])/gi;
const ATTRIBUTE = /[^\s/>][^\s/>=]*(?:\s*=\s*(?:"[^"]*"|'[^']*'|[^\s>]*))?|>/g;

/** The largest of 2,433 real pages has 71,000 nodes. A tree of this many takes about 130 MB. */
export const MOST_NODES = 1_000_000;
/** `x<b>` has two nodes, and `<b a b>` one more for every two characters. So a shorter source needs no counting. */
export const LONGEST_SAFE_SOURCE = 2 * MOST_NODES;
const USUAL_MAX_BYTES = 32 * 1024 * 1024;

/** A user who allows larger bodies than usual gets larger trees in proportion. */
export function nodeLimitFor(maxBytes: number = USUAL_MAX_BYTES): number {
  return Math.floor(MOST_NODES * Math.max(1, maxBytes / USUAL_MAX_BYTES));
}

export function isTreeTooLarge(source: string, maxBytes?: number): boolean {
  return source.length > LONGEST_SAFE_SOURCE && countNodes(source) > nodeLimitFor(maxBytes);
}

/**
 * Counts the elements, attributes, comments and texts that HTML or XML spells out. It errs on the high side, since what
 * looks like a tag in a script counts too. The elements that a parser adds, such as `<tbody>`, don't count.
 */
export function countNodes(source: string): number {
  let count = 0;
  let position = 0;
  while (true) {
    MARKUP.lastIndex = position;
    const start = MARKUP.exec(source)?.index;
    if (start === undefined) return count;
    if (start > position) count++;
    ATTRIBUTE.lastIndex = start;
    for (let part = ATTRIBUTE.exec(source); part && part[0] !== ">"; part = ATTRIBUTE.exec(source)) count++;
    position = ATTRIBUTE.lastIndex || source.length;
  }
}
