/** A crawl's stored pages, through another extraction. */
import type { CookieStore, State } from "../mod.ts";
import { type Crawl, crawl } from "./crawl.ts";
import type { Item } from "./extract/page.ts";
import { readCrawlRecord } from "./frontier/records/crawl.ts";
import { upgradeCrawl } from "./migrate/mod.ts";
import { type CrawlOptions, withDefaults } from "./options.ts";

/** Options of {@linkcode replay}: a crawl's, of which those on items and outputs have an effect. */
export interface ReplayOptions<T extends object = Item> extends Omit<CrawlOptions<T>, "userAgent" | "cache"> {
  /** The crawl whose pages are wanted. */
  name: string;
  /** The state that has them. */
  state: State;
  /** A stored page may answer only the User-Agent that asked for it. Default: the one that the crawl last used. */
  userAgent?: string;
}

/** Opens the pages that were cached under a login or a cookie file. Nothing is sent, so no cookies are needed. */
function cookiesOf(identity: string | undefined): CookieStore | undefined {
  return identity === undefined ? undefined : { identity, cookieHeader: () => undefined, setCookies(): void {} };
}

/**
 * Runs the pages that a crawl knows through a spider, fields or the like. It sends nothing, follows no link, and changes
 * no belief or queue. A page that is not stored is a skip with the reason `not-cached`, whose rule says why.
 */
export async function replay<T extends object = Item>(options: ReplayOptions<NoInfer<T>>): Promise<Crawl<T>> {
  await upgradeCrawl(options.state, options.name);
  const { value: record } = await readCrawlRecord(options.state, options.name);
  if (!record) throw new Error(`There is no crawl named ${options.name}`);
  return crawl<T>([], {
    ...withDefaults<ReplayOptions<T>>(record.rendering ?? {}, options),
    userAgent: options.userAgent ?? record.userAgent ?? "Doorstep",
    cookies: options.cookieFile === undefined ? cookiesOf(record.cookieIdentity) : undefined,
    cache: "only-if-cached",
    storedPages: true,
  });
}
