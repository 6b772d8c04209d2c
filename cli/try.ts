/** The `try` command: what a selector, some fields or a spider give for one page. It touches no crawl. */
import { Buffer } from "node:buffer";
import { extname } from "node:path";
import { webUrl } from "../crawl/url_key.ts";
import { CrawledPage } from "../crawl/extract/crawled_page.ts";
import type { FollowRequest } from "../crawl/extract/follow.ts";
import { ItemExtractor } from "../crawl/extract/item_extractor.ts";
import type { Item } from "../crawl/extract/page.ts";
import { isItem } from "../crawl/extract/pipeline.ts";
import { ScreenedFetcher } from "../crawl/extract/screened_fetcher.ts";
import { checkCallback } from "../crawl/extract/spider.ts";
import type { CrawlOptions } from "../crawl/options.ts";
import { checkSelector } from "../html/selectors/check.ts";
import { formatCounts, plural } from "../policy/format.ts";
import { type Args, asUsage, UsageError } from "./args.ts";
import { type Command, EXIT, exitCodeFor } from "./command.ts";
import { ITEM_FLAGS, itemOptions, withSpiderOptions } from "./crawl/options.ts";
import { saySpiderError } from "./crawl/spider.ts";
import { FETCH_FLAGS, fetchOptions } from "./fetch_options.ts";
import { withFileErrors } from "./files.ts";
import { RENDER_FLAGS } from "./rendering.ts";
import { fetchSinglePage, pageSettingsOf, sayIfGarbled, sayWhyNoPage, type SinglePage } from "./single_page.ts";
import { formatTime, print, printJson, printText, say } from "./terminal.ts";
import { urlArgument } from "./url_list.ts";

const URL_OF_A_FILE = "https://example.com/";
const TYPES_BY_EXTENSION: Record<string, string | undefined> = {
  ".json": "application/json",
  ".xml": "application/xml",
  ".txt": "text/plain",
};

/** A saved file goes through a fetcher of its own, with no network, so that it is decoded just as a page would be. */
async function readSavedPage(path: string, url: string, options: Partial<CrawlOptions>): Promise<SinglePage> {
  const bytes = await withFileErrors(path, Deno.readFile(path));
  const headers = { "content-type": TYPES_BY_EXTENSION[extname(path).toLowerCase()] ?? "text/html" };
  await using fetcher = await ScreenedFetcher.open({
    userAgent: "Doorstep",
    state: ":memory:",
    respectRobots: false,
    maxBytes: options.maxBytes,
    defaultEncoding: options.defaultEncoding,
    intervalMs: 0,
    purpose: options.purpose,
    fetch: () => new Response(bytes, { headers }),
  });
  return { result: await fetcher.fetch(url, { cache: "no-store" }), settings: pageSettingsOf(options) };
}

function loadPage(args: Args, options: Partial<CrawlOptions>, signal: AbortSignal): Promise<SinglePage> {
  const [word] = args.exactly(1, "one URL, or a saved file");
  const base = args.text("base");
  const isFile = !/^https?:/i.test(word);
  const renderFlag = RENDER_FLAGS.find((flag) => args.has(flag));
  if (isFile && renderFlag) throw new UsageError(`--${renderFlag} needs a URL. A saved file is read as it is`);
  if (isFile) return readSavedPage(word, base ? urlArgument(base) : URL_OF_A_FILE, options);
  if (base !== undefined) throw new UsageError("--base is for a saved file");
  const fragment = URL.parse(word)?.hash;
  return fetchSinglePage(args, urlArgument(word), options, { signal, preferStored: !args.has("cache"), fragment });
}

function dataOf(args: Args): Item | undefined {
  const text = args.text("data");
  if (text === undefined) return undefined;
  try {
    const data = JSON.parse(text);
    if (isItem(data)) return data;
  } catch {
    // The message below fits this case too.
  }
  throw new UsageError(`--data takes an object in JSON, such as '{"sku":"A1"}', not ${text}`);
}

function checkFlags(args: Args, { spider }: ItemExtractor): void {
  const selector = args.text("select");
  if (selector !== undefined) asUsage(() => checkSelector(selector, { extract: true }));
  const others = ITEM_FLAGS.filter((flag) => args.has(flag));
  if (selector !== undefined && others.length > 0) throw new UsageError(`--select doesn't go with --${others[0]}`);
  if (args.has("callback") && !args.has("spider")) throw new UsageError("--callback goes with --spider");
  asUsage(() => checkCallback(spider, args.text("callback")));
}

function printMatches(page: CrawledPage, selector: string): void {
  const matches = page.getAll(selector);
  for (const match of matches) printText(match);
  say(matches.length === 1 ? "1 match" : `${matches.length} matches`);
}

function requestLine(page: CrawledPage, { url, method = "GET", callback, data, body, render }: FollowRequest): string {
  const parts = [method, webUrl(url, page.base)?.href ?? `${url} (not an http or https URL)`];
  if (body !== undefined) parts.push(`body ${Buffer.from(body, "base64")}`);
  if (callback) parts.push(`callback ${callback}`);
  if (data) parts.push(`data ${JSON.stringify(data)}`);
  if (render) parts.push("render");
  return parts.join("  ");
}

/** Items go out as JSON Lines, without the provenance that a crawl adds, and requests as lines that begin with a method. */
async function printExtraction(
  page: CrawledPage,
  extractor: ItemExtractor,
  callback: string | undefined,
): Promise<number> {
  await extractor.pipeline.open();
  const { items, links, filled, failure } = await extractor.extract(page, { callback });
  await extractor.pipeline.close();
  const provenance = extractor.spider ? extractor.provenanceOf(page) : {};
  for (const item of items) {
    printJson(Object.fromEntries(Object.entries(item).filter(([name]) => !Object.hasOwn(provenance, name))));
  }
  for (const link of links) print(requestLine(page, link));
  if (failure) {
    saySpiderError(failure.error, page.url);
    return EXIT.error;
  }
  if (!extractor.spider) return EXIT.ok;
  say(`${plural(items.length, "item")}, ${plural(links.length, "request")}`);
  const { drops } = extractor.counts;
  if (Object.keys(drops).length > 0) say(`Dropped: ${formatCounts(drops)}`);
  const fields = Object.keys(extractor.options.fields ?? filled);
  const empty = fields.filter((field) => !filled[field]);
  if (empty.length > 0) say(`No value for: ${empty.join(", ")}`);
  return EXIT.ok;
}

function sayOrigin({ result }: SinglePage): void {
  if (!result.hasPage || result.outcome === "fetched" && result.status === 200) return;
  const isStored = result.outcome === "cached" || result.outcome === "stale";
  const copy = isStored ? `, as stored at ${formatTime(result.fetchedAt)}. --cache no-cache asks the site again` : "";
  say(`${result.status} ${result.url}${copy}`);
}

async function run(args: Args, signal: AbortSignal): Promise<number> {
  const options = withSpiderOptions({ ...await fetchOptions(args), ...await itemOptions(args) });
  const extractor = asUsage(() => new ItemExtractor(options));
  const data = dataOf(args);
  checkFlags(args, extractor);
  const loaded = await loadPage(args, options, signal);
  const { result, settings } = loaded;
  if (!result.hasPage) {
    sayWhyNoPage(result);
    return exitCodeFor(result);
  }
  if (!args.has("quiet")) sayOrigin(loaded);
  if (loaded.loadedJson?.length) {
    say("The page loaded this JSON. Asking for it directly, without --render, is lighter:", ...loaded.loadedJson);
  }
  const page = new CrawledPage(result, { ...settings, url: result.url, depth: 0, data });
  sayIfGarbled(page);

  const selector = args.text("select");
  const wantsOnlyContent = !extractor.spider && extractor.pipeline.isEmpty && !options.jsonLd;
  if (selector !== undefined) printMatches(page, selector);
  else if (wantsOnlyContent && options.markdown && !options.text) printText(page.markdown);
  else if (wantsOnlyContent && options.text && !options.markdown) printText(page.mainText);
  else return await printExtraction(page, extractor, args.text("callback"));
  return EXIT.ok;
}

export const command: Command = {
  usage: "try URL-OR-FILE",
  about: "Show what a selector, fields or a spider give for one page. It asks the site once, then uses the stored copy",
  flags: ["select", ...ITEM_FLAGS, "callback", "data", "base", ...FETCH_FLAGS, "quiet"],
  run,
};
