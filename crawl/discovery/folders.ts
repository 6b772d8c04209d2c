/**
 * A site may answer every unknown path with one page. Its relative links, such as `news/`, then lead from `/a/` to
 * `/a/news/`, which is the same page, and so on for ever. These are decisions only.
 */
import type { FolderState } from "../link_notes.ts";
import { digestOf, type PageContent, withoutNoise } from "./page_content.ts";
import { withoutQuery } from "./query.ts";

const RELATIVE_PATH = /^(?![/?]|\w+:)./;

export function isRelativePath(href: string): boolean {
  return RELATIVE_PATH.test(href);
}

/** What the page's relative links are to carry, given what the link to it carried. */
export function folderStateOf(content: PageContent, before: FolderState | undefined): FolderState | undefined {
  const toFolders = content.hrefs.filter(isRelativePath).map(withoutQuery).filter((path) => path.includes("/"));
  // A lone link doesn't multiply, and may be real, as in `src/src/`. The limit on repeated segments ends it.
  if (toFolders.length < 2) return undefined;
  const links = digestOf(toFolders.join("\n"));
  const depth = withoutQuery(content.page.base).split("/").length;
  if (links !== before?.links) return { links, depth, repeats: 0 };
  const isDeeper = depth > before.depth;
  // The pages of one folder often share their menu, and reading the text of each would need its tree.
  if (!isDeeper && before.repeats === 0) return { links, depth, repeats: 0 };

  const text = digestOf(withoutNoise(content.text));
  const earlierRepeats = text === before.text ? before.repeats : 0;
  return { links, depth, text, repeats: isDeeper ? earlierRepeats + 1 : earlierRepeats };
}
