/** A node as Markdown. */
import type { Node } from "../nodes.ts";
import { readBlocks } from "./read_blocks.ts";
import { writeBlocks } from "./write_blocks.ts";

/**
 * What a reader sees in a node, as CommonMark with GitHub's tables and strikethrough.
 *
 * Code blocks are fenced, and links and images are absolute. The page's text is escaped wherever it would turn into
 * markup, and a `javascript:` link gives only its text. Hidden content is left out, but `node` never counts as hidden.
 */
export function toMarkdown(node: Node): string {
  return writeBlocks(readBlocks(node));
}
