/** The content that options add to a page's row, and to each of its items. */
import type { Item, Page } from "./page.ts";

/** The options that add a page's content to its row, or to its items. */
export interface ContentOptions {
  /** Adds the page's JSON-LD, as `json_ld`. */
  jsonLd?: boolean;
  /** Adds the text of the page's main content, as `text`. */
  text?: boolean;
  /** Adds the page's main content as Markdown, as `markdown`. */
  markdown?: boolean;
  /** With `markdown`: a link keeps its words, and loses its address. */
  noLinks?: boolean;
  /** Adds `headline`, `author`, `published`, `modified`, `language`, `description` and `canonical_url`. */
  metadata?: boolean;
}

/** By field of a row: the property of `page.metadata` that it holds. */
const METADATA_FIELDS = {
  headline: "headline",
  author: "author",
  published: "published",
  modified: "modified",
  language: "language",
  description: "description",
  canonical_url: "canonicalUrl",
} as const;

/** Only the options that are on. It throws if they don't go together. */
export function contentOptionsOf({ jsonLd, text, markdown, noLinks, metadata }: ContentOptions): ContentOptions {
  if (noLinks && !markdown) throw new TypeError("--no-links (the option noLinks) is for Markdown, so ask for that too");
  const switches = Object.entries({ jsonLd, text, markdown, noLinks, metadata });
  return Object.fromEntries(switches.filter(([_name, isOn]) => isOn));
}

/** The names of the fields that the options add, in their order. */
export function contentFieldsOf({ jsonLd, text, markdown, metadata }: ContentOptions): string[] {
  const names = metadata ? Object.keys(METADATA_FIELDS) : [];
  if (jsonLd) names.push("json_ld");
  if (text) names.push("text");
  if (markdown) names.push("markdown");
  return names;
}

/** The fields that the options add. */
export function readContent(page: Page & { isText: boolean }, options: ContentOptions): Item {
  // The words of an error page have no place in a corpus, and a PDF has none that we can read.
  const hasText = page.ok && page.isText;
  const content: Item = {};
  if (options.metadata) {
    for (const [field, property] of Object.entries(METADATA_FIELDS)) {
      content[field] = hasText ? page.metadata[property] ?? null : null;
    }
  }
  if (options.jsonLd) content.json_ld = page.jsonLd;
  if (options.text) content.text = hasText ? page.mainText : null;
  if (options.markdown) content.markdown = hasText ? page.markdown : null;
  return content;
}
