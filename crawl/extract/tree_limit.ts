/** Fails a page whose tree would exhaust the memory. It does so whether or not anything is about to build that tree. */
import { nodeLimitFor } from "../../html/tree_size.ts";
import type { FetchResult, NoPageResult } from "../../mod.ts";
import type { CrawledPage } from "./crawled_page.ts";

/** The result that takes the page's place, if it has too many nodes. */
export function treeFailureOf(
  { nodes = 0 }: CrawledPage,
  { url, redirects, attempts, status }: FetchResult,
  maxBytes: number | undefined,
): NoPageResult | undefined {
  const limit = nodeLimitFor(maxBytes);
  if (nodes <= limit) return undefined;
  const message = `Its tree would have ${nodes} nodes, and the limit is ${limit}. That grows with --max-bytes`;
  return { hasPage: false, outcome: "failed", url, redirects, attempts, status, reason: "too-large", message };
}
