/**
 * The text by which a page is compared under `compare: "text"`. It has two parts. The first is what the page says of its
 * subject. The second is what the page's row holds, such as its Markdown, so that no output keeps an old link unnoticed.
 */
import { contentFieldsOf } from "../extract/content.ts";
import type { CrawledPage } from "../extract/crawled_page.ts";
import type { Comparison } from "./changed.ts";
import { unifiedDiff } from "./diff.ts";
import { canonicalJson } from "./digests.ts";

/** The parser lets no such character into a page's text. */
const BETWEEN_PARTS = "\0";
/** What Markdown puts before a line's words, and between them. */
const MARKUP = /^(?:[\s>#-]|\d+\. )+|[*_`~\\]/g;

/** The user's patterns are written for plain text. So a line in whose words one of them matches loses its markup. */
function writtenLine(line: string, comparison: Comparison): string {
  const words = line.replace(MARKUP, "");
  return comparison.ignoresAnyOf(words) ? words : line;
}

function writtenText({ row, facts }: CrawledPage, comparison: Comparison): string {
  const parts = ["title", ...contentFieldsOf(facts)].map((name) => {
    const value = row[name];
    const text = typeof value === "string" ? value : canonicalJson(value);
    return `${name}:\n${text.split("\n").map((line) => writtenLine(line, comparison)).join("\n")}`;
  });
  return parts.join("\n");
}

/** For a page whose body is text of any kind. */
export function comparedTextOf(page: CrawledPage, comparison: Comparison): string {
  if (!page.isHtml) return comparison.textToCompare(page.text());
  const parts = [page.watchedText, writtenText(page, comparison)];
  return parts.map((part) => comparison.textToCompare(part)).join(BETWEEN_PARTS);
}

function partsOf(text: string): { said: string; written: string } {
  const [said, ...rest] = text.split(BETWEEN_PARTS);
  return { said, written: rest.join(BETWEEN_PARTS) };
}

/** A change in what the page says shows in both parts, and once is enough. */
export function diffOfTexts(beforeText: string, afterText: string, url: string): string {
  const before = partsOf(beforeText);
  const after = partsOf(afterText);
  const part = before.said === after.said ? "written" : "said";
  return unifiedDiff(before[part], after[part], url);
}
