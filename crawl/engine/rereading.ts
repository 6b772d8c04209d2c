/**
 * A new release or other settings may make other text and items of the same page. To tell that from a change on the
 * site, the body that was believed is read once more, in the new way.
 */
import type { CrawledPage } from "../extract/crawled_page.ts";
import type { ItemExtractor } from "../extract/item_extractor.ts";
import type { Comparison } from "../history/changed.ts";
import { comparedTextOf } from "../history/compared_text.ts";
import { canonicalJson } from "../history/digests.ts";

/** How the crawl reads and compares a page. */
export interface Rereader {
  comparison: Comparison;
  extractor: ItemExtractor;
  callback: string | undefined;
}

async function comparedOf(
  page: CrawledPage,
  { comparison, extractor, callback }: Rereader,
): Promise<string | undefined> {
  if (comparison.mode === "text") return page.isText ? comparedTextOf(page, comparison) : undefined;
  const items = await extractor.preview(page, callback);
  return items?.map((item) => comparison.itemHash(item) ?? canonicalJson(item)).sort().join("\n");
}

/** Whether two bodies give the same text, or the same items, whichever the crawl compares. */
export async function readTheSame(earlier: CrawledPage, page: CrawledPage, rereader: Rereader): Promise<boolean> {
  const before = await comparedOf(earlier, rereader);
  return before !== undefined && before === await comparedOf(page, rereader);
}
