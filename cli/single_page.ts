/** Fetching one page outside any crawl, for `get` and `try`. */
import { openCookies } from "../crawl/cookies.ts";
import { TRAP_LIMITS } from "../crawl/discovery/traps.ts";
import type { Login } from "../crawl/engine/login.ts";
import type { PageSettings } from "../crawl/extract/crawled_page.ts";
import { productToken } from "../crawl/extract/nofollow.ts";
import type { CrawlOptions } from "../crawl/options.ts";
import { type FetchResult, PoliteFetcher } from "../mod.ts";
import type { Args } from "./args.ts";
import { gateOf, policyOf, throughGate } from "./setup.ts";
import { formatTime, say } from "./terminal.ts";

/** What came of the fetch, and how a crawl with the same options would read it. */
export interface SinglePage {
  result: FetchResult;
  settings: PageSettings;
}

export function pageSettingsOf(options: Partial<CrawlOptions>): PageSettings {
  const { userAgent = "", jsonLd, text, markdown, provenance } = options;
  return { agent: productToken(userAgent), maxLinks: TRAP_LIMITS.linksPerPage, jsonLd, text, markdown, provenance };
}

export function sayWhyNoPage({ url, message, rule, retryAt, attempts }: FetchResult): void {
  say(rule ? `${url}: ${message} (${rule})` : `${url}: ${message}`);
  if (!retryAt) return;
  say(`${attempts === 0 ? "The page was not asked for. " : ""}Try again at ${formatTime(retryAt)} or later.`);
}

/** With `preferStored`, a stored copy of any age is used, and only otherwise is the site asked. */
export async function fetchSinglePage(
  args: Args,
  url: string,
  given: Partial<CrawlOptions>,
  { signal, preferStored = false }: { signal: AbortSignal; preferStored?: boolean },
): Promise<SinglePage> {
  await using gate = await gateOf(args, await policyOf(args), given);
  const options = throughGate(args, gate, given);
  const { spider, cache, headers } = options;
  const settings = pageSettingsOf(options);
  const cookies = await openCookies(options, spider?.login && `try ${args.text("spider")}`);
  const logins: Login[] = [];
  await using fetcher = await PoliteFetcher.open({
    ...options,
    cookies: cookies?.jar,
    onEvent: (event) => options.onEvent!(logins[0]?.mask(event) ?? event),
  });
  if (preferStored) {
    const stored = await fetcher.fetch(url, { signal, headers, cache: "only-if-cached" });
    if (stored.hasPage) return { result: stored, settings };
  }
  if (spider?.login && cache !== "only-if-cached") {
    const { Login } = await import("../crawl/engine/login.ts");
    const headersFor = (target: string) => new URL(target).origin === new URL(url).origin ? headers : undefined;
    logins.push(new Login(fetcher, spider, { settings, signal, headersFor }));
    await logins[0].logIn();
  }
  const result = await fetcher.fetch(url, { signal, headers, cache });
  await cookies?.save();
  return { result, settings };
}
