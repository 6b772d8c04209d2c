/** A node as Markdown. */
import { assembled } from "../assembly/assemble.ts";
import type { Node } from "../nodes.ts";
import { readBlocks } from "./read_blocks.ts";
import { Targets } from "./targets.ts";
import { writeBlocks } from "./write_blocks.ts";

/**
 * What a reader sees in a node, as CommonMark with GitHub's tables, task lists and strikethrough.
 *
 * Code blocks are fenced, and links and images are absolute. The page's text is escaped wherever it would turn into
 * markup, and a `javascript:` link gives only its text. Hidden content is left out, but `node` never counts as hidden.
 *
 * With `links: false`, a link keeps its words and loses its address. Images keep theirs.
 */
export function toMarkdown(node: Node, options: { links?: boolean } = {}): string {
  const targets = new Targets({ links: options.links ?? true });
  return writeBlocks(readBlocks(assembled(node), targets));
}
