/** Fetching one page outside any crawl, for `get` and `try`. */
import { openCookies } from "../crawl/cookies.ts";
import type { Login } from "../crawl/engine/login.ts";
import { CrawledPage, type PageSettings, pageSettingsOf } from "../crawl/extract/crawled_page.ts";
import { ScreenedFetcher, withheldPageOf } from "../crawl/extract/screened_fetcher.ts";
import { treeFailureOf } from "../crawl/extract/tree_limit.ts";
import type { Item } from "../crawl/extract/page.ts";
import type { CrawlOptions } from "../crawl/options.ts";
import { checkRenderOptions, Rendering, type RenderingParts } from "../crawl/rendering.ts";
import type { FetchResult } from "../mod.ts";
import { type Args, asUsage } from "./args.ts";
import { jsonLine, renderWarnings } from "./rendering.ts";
import { gateOf, policyOf, throughGate } from "./setup.ts";
import { formatTime, say } from "./terminal.ts";

/** What came of the fetch, and how a crawl with the same options would read it. */
export interface SinglePage {
  result: FetchResult;
  settings: PageSettings;
  /** A line for each piece of JSON that a rendered page has loaded. */
  loadedJson?: string[];
}

/** The result, or the failure that a crawl would make of it for the size of its tree. */
export function withinTreeLimit(result: FetchResult, options: Partial<CrawlOptions>): FetchResult {
  const page = new CrawledPage(result, { ...pageSettingsOf(options), url: result.url, depth: 0 });
  return treeFailureOf(page, result, options.maxBytes) ?? result;
}

export function pageOf({ result, settings }: SinglePage, data?: Item): CrawledPage {
  return new CrawledPage(result, { ...settings, url: result.url, depth: 0, data, requestedUrl: result.redirects[0] });
}

export function sayWhyNoPage({ url, message, rule, retryAt, attempts }: FetchResult): void {
  say(rule ? `${url}: ${message} (${rule})` : `${url}: ${message}`);
  if (!retryAt) return;
  const notAsked = attempts === 0 ? "The page was not asked for. " : "";
  say(`${notAsked}Try again at ${formatTime(retryAt)} or later.`);
}

export function sayIfGarbled({ isGarbled, encoding }: CrawledPage): void {
  if (!isGarbled) return;
  say(`Warning: the page declares no encoding, and came out garbled as ${encoding}. Name one with --default-encoding.`);
}

interface SinglePageOptions {
  signal: AbortSignal;
  /** Uses a stored copy of any age, and only otherwise asks the site. */
  preferStored?: boolean;
  /** The URL's, with its `#`. It is no part of what is fetched, but a script may choose its route by it. */
  fragment?: string;
}

export async function fetchSinglePage(
  args: Args,
  url: string,
  given: Partial<CrawlOptions>,
  { signal, preferStored = false, fragment }: SinglePageOptions,
): Promise<SinglePage> {
  asUsage(() => checkRenderOptions(given, false));
  await using gate = await gateOf(args, await policyOf(args), given);
  const options = throughGate(args, gate, given);
  const { spider, cache, headers } = options;
  const settings = pageSettingsOf(options);
  // The login needs the fetcher, and the fetcher's events need the login, which hides its secrets in them.
  let login: Login | undefined;
  const hosts = { covers: () => true, loginHosts: () => login?.hosts ?? [] };
  const cookies = await openCookies(options, spider?.login && `try ${args.text("spider")}`, hosts);
  await using fetcher = await ScreenedFetcher.open({
    ...options,
    cookies: cookies?.jar,
    onEvent: (event) => options.onEvent!(login?.mask(event) ?? event),
  });
  const headersFor = (target: string) => new URL(target).origin === new URL(url).origin ? headers : undefined;
  const loadedJson = new Set<string>();
  const stats: RenderingParts["stats"] = {};
  function onData(data: FetchResult, method: string): void {
    const line = jsonLine(data, method);
    if (line) loadedJson.add(line);
  }
  await using rendering = new Rendering(options, { fetcher, cookies: cookies?.jar, headersFor, onData, stats });
  await rendering.start();

  async function finish(fetched: FetchResult, cache: RequestCache | undefined): Promise<SinglePage> {
    const result = await rendering.apply(fetched, { isStart: true, fragment }, { signal, cache });
    await cookies?.save();
    say(...renderWarnings(stats.rendering));
    return { result: withinTreeLimit(result, options), settings, loadedJson: [...loadedJson] };
  }

  // What a rendered page loads may not be stored, and then needs the login.
  if (preferStored && !(options.render && spider?.login)) {
    const stored = await fetcher.fetch(url, { signal, headers, cache: "only-if-cached" });
    if (stored.hasPage) return await finish(stored, "force-cache");
    if (withheldPageOf(stored)) return { result: stored, settings };
  }
  if (spider?.login && cache !== "only-if-cached") {
    const { Login } = await import("../crawl/engine/login.ts");
    login = new Login(fetcher.unscreened, spider, { settings, signal, headersFor });
    await login.logIn();
  }
  return await finish(await fetcher.fetch(url, { signal, headers, cache }), cache);
}
