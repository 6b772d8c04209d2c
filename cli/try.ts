/** The `try` command: what a selector, some fields or a spider give for one page. It touches no crawl. */
import { extname } from "node:path";
import { type CrawledPage, pageSettingsOf } from "../crawl/extract/crawled_page.ts";
import { ItemExtractor } from "../crawl/extract/item_extractor.ts";
import type { Item } from "../crawl/extract/page.ts";
import { isItem } from "../crawl/extract/pipeline.ts";
import { ScreenedFetcher } from "../crawl/extract/screened_fetcher.ts";
import { checkCallback } from "../crawl/extract/spider.ts";
import type { CrawlOptions } from "../crawl/options.ts";
import { parseJson } from "../html/json.ts";
import { checkSelector } from "../html/selectors/check.ts";
import { type Args, asUsage, UsageError } from "./args.ts";
import { type Command, EXIT, exitCodeFor } from "./command.ts";
import { ITEM_FLAGS, itemOptions, withSpiderOptions } from "./crawl/options.ts";
import { printExtraction } from "./extraction.ts";
import { FETCH_FLAGS, fetchOptions } from "./fetch_options.ts";
import { withFileErrors } from "./files.ts";
import { RENDER_FLAGS } from "./rendering.ts";
import {
  fetchSinglePage,
  pageOf,
  sayIfGarbled,
  sayWhyNoPage,
  type SinglePage,
  withinTreeLimit,
} from "./single_page.ts";
import { formatTime, printText, say } from "./terminal.ts";
import { urlArgument } from "./url_list.ts";

const URL_OF_A_FILE = "https://example.com/";
const TYPES_BY_EXTENSION: Record<string, string | undefined> = {
  ".json": "application/json",
  ".xml": "application/xml",
  ".rss": "application/xml",
  ".atom": "application/xml",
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
  const result = await fetcher.fetch(url, { cache: "no-store" });
  return { result: withinTreeLimit(result, options), settings: pageSettingsOf(options) };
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
    const data = parseJson(text);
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
  for (const match of matches) printText(String(match));
  say(matches.length === 1 ? "1 match" : `${matches.length} matches`);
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
  const { result } = loaded;
  if (!result.hasPage) {
    sayWhyNoPage(result);
    return exitCodeFor(result);
  }
  if (!args.has("quiet")) sayOrigin(loaded);
  if (loaded.loadedJson?.length) {
    say("The page loaded this JSON. Asking for it directly, without --render, is lighter:", ...loaded.loadedJson);
  }
  const page = pageOf(loaded, data);
  sayIfGarbled(page);

  const selector = args.text("select");
  const isOnlyContent = (field: string): boolean => {
    return !extractor.spider && extractor.pipeline.isEmpty && extractor.contentFields.join() === field && page.isText;
  };
  if (selector !== undefined) printMatches(page, selector);
  else if (isOnlyContent("markdown")) printText(page.markdown);
  else if (isOnlyContent("text")) printText(page.mainText);
  else return await printExtraction(page, extractor, args.text("callback"));
  return EXIT.ok;
}

export const command: Command = {
  usage: "try URL-OR-FILE",
  about:
    "Show what a selector, fields, --products or a spider give for one page. It asks the site once, then uses the stored copy",
  flags: ["select", ...ITEM_FLAGS, "callback", "data", "base", ...FETCH_FLAGS, "quiet"],
  run,
};
