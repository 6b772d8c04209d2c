/** Reads an answer that may be a sitemap or a feed, queues what it lists, and says what the pass is to record of it. */
import type { Discovery } from "../discovery/discovery.ts";
import { readSitemap, type Sitemap } from "../discovery/sitemap.ts";
import { hostOf } from "../url_key.ts";
import type { CrawledPage } from "../extract/crawled_page.ts";
import type { EntryResult } from "../frontier/finish.ts";
import { keyOfEntry, type PageState } from "../frontier/records/url.ts";
import { meaningOf } from "./answers.ts";
import type { PassMemory } from "./pass_memory.ts";
import { type Reading, troubleOf } from "./reading.ts";

/** Marks the record of a sitemap that could be read. With no hash it is no page, and is never reported as gone. */
const SITEMAP_FOUND: PageState = { status: 200 };

function whyNoUrls(sitemap: Sitemap | undefined): string {
  if (!sitemap) return "It is not a sitemap or a feed";
  const listsSome = sitemap.pages.length + sitemap.sitemaps.length > 0;
  const what = listsSome ? "It lists no URL of this crawl's hosts" : "It lists no URL";
  return sitemap.cut ? `${what}. ${sitemap.cut}` : what;
}

export class SitemapReader {
  constructor(readonly discovery: Discovery, readonly memory: PassMemory, readonly onSitemap: () => void) {}

  /** Resolves to `undefined` if the entry is to be read as a page. */
  async read(reading: Reading, page: CrawledPage): Promise<EntryResult | undefined> {
    const { entry, hops, kind, history } = reading;
    const mayBeSitemap = entry.kind === "sitemap" || entry.kind === "start" && page.ok;
    if (!mayBeSitemap) return undefined;
    const hidesOthers = meaningOf(kind, history).hidesOthers ? troubleOf(reading) : undefined;
    const origin = { url: page.url, contentType: page.headers.get("content-type") ?? undefined };
    const sitemap = page.ok ? await readSitemap(page.body, origin) : undefined;
    const urlCount = sitemap ? await this.discovery.fromSitemap(sitemap, page.url, entry.depth + 1) : 0;
    if (sitemap && urlCount > 0) {
      this.onSitemap();
      return {
        state: "done",
        hops,
        served: !hidesOthers,
        hidesOthers: hidesOthers ?? sitemap.cut,
        found: SITEMAP_FOUND,
      };
    }
    if (!sitemap && entry.kind !== "sitemap") return undefined;
    const rule = page.ok ? whyNoUrls(sitemap) : troubleOf(reading);
    // A web page or an empty list in the place of a sitemap that worked says nothing of the pages that it listed.
    // A start URL's record is that of the end of its redirects, and a sitemap's is that of its own URL.
    const own = entry.kind === "start" ? reading : await this.memory.recall(hostOf(entry.url), keyOfEntry(entry));
    const isStandIn = page.ok && own.baseline.status === SITEMAP_FOUND.status;
    return {
      state: "skipped",
      why: { reason: "bad-sitemap", rule },
      hops,
      hidesOthers: isStandIn ? rule : hidesOthers,
    };
  }
}
