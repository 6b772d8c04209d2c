/** Reads an answer that may be a sitemap or a feed, queues what it lists, and says what the pass is to record of it. */
import type { Discovery } from "../discovery/discovery.ts";
import { readSitemap, type Sitemap } from "../discovery/sitemap.ts";
import type { CrawledPage } from "../extract/crawled_page.ts";
import type { EntryResult } from "../frontier/finish.ts";
import type { QueueEntry } from "../frontier/records/queue_entry.ts";
import { keyOfEntry } from "../frontier/records/url.ts";
import type { Obstacle, VisitOutcome } from "../history/visit.ts";
import { type Answer, obstacleOf, troubleOf, visitsOf } from "./answer.ts";
import { kindOf } from "./answers.ts";

function whyNoUrls(sitemap: Sitemap | undefined): string {
  if (!sitemap) return "It is not a sitemap or a feed";
  const listsSome = sitemap.pages.length + sitemap.sitemaps.length > 0;
  const what = listsSome ? "It lists no URL of this crawl's hosts" : "It lists no URL";
  return sitemap.cut ? `${what}. ${sitemap.cut}` : what;
}

/** Why a sitemap that was read may not list all that the site has now. */
function cutOf({ cut }: Sitemap, answer: Answer): Obstacle | undefined {
  if (answer.result.outcome === "stale") return obstacleOf(answer);
  return cut === undefined ? undefined : { reason: "bad-sitemap", message: cut };
}

export class SitemapReader {
  constructor(
    readonly discovery: Discovery,
    readonly options: { onSitemap(): void; onNotice(message: string): void },
  ) {}

  /** Resolves to `undefined` if the entry is to be read as a page. `givesItems` says whether a start list is one too. */
  async read(
    entry: QueueEntry,
    answer: Answer,
    page: CrawledPage,
    givesItems?: (sitemap: Sitemap) => Promise<boolean>,
  ): Promise<EntryResult | undefined> {
    const mayBeSitemap = entry.kind === "sitemap" || entry.kind === "start" && page.ok;
    if (!mayBeSitemap) return undefined;
    const { hops, result } = answer;
    const origin = { url: page.url, contentType: page.headers.get("content-type") ?? undefined };
    const sitemap = page.ok ? await readSitemap(page.body, origin) : undefined;
    // A start URL's record is that of the end of its redirects, and a sitemap's is that of its own URL.
    const key = keyOfEntry(entry.kind === "sitemap" ? entry : hops.at(-1) ?? entry);
    const urlCount = sitemap ? await this.discovery.fromSitemap(sitemap, { url: page.url, key }, entry.depth + 1) : 0;
    if (urlCount > 0) this.options.onSitemap();
    if (sitemap?.cut) this.options.onNotice(`Warning: the sitemap ${page.url} was read only in part. ${sitemap.cut}.`);
    const hasItems = sitemap !== undefined && entry.kind === "start" && await givesItems?.(sitemap) === true;
    if (hasItems && !sitemap.cut) return undefined;
    if (sitemap && urlCount > 0 && !hasItems) {
      const visits = visitsOf(entry, answer, { outcome: { kind: "sitemap", cut: cutOf(sitemap, answer) } });
      return { state: "done", hops, served: result.outcome !== "stale", visits };
    }
    if (!sitemap && entry.kind !== "sitemap") return undefined;

    // A web page or an empty list in the place of a sitemap says nothing of the pages that it used to list.
    // Nor can the items of half a feed be trusted.
    const whyUnusable = hasItems ? sitemap.cut! : whyNoUrls(sitemap);
    const rule = page.ok ? whyUnusable : troubleOf(answer);
    const isMissing = kindOf(result) === "missing";
    const outcome: VisitOutcome = isMissing
      ? { kind: "missing" }
      : { kind: "unread", reason: "bad-sitemap", message: rule };
    return {
      state: "skipped",
      why: { reason: "bad-sitemap", rule },
      hops,
      visits: visitsOf(entry, answer, { outcome }),
    };
  }
}
