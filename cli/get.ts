/** The `get` command. */
import type { CrawledPage } from "../crawl/extract/crawled_page.ts";
import { ItemExtractor } from "../crawl/extract/item_extractor.ts";
import { type Args, asUsage, UsageError } from "./args.ts";
import { type Command, EXIT, exitCodeFor } from "./command.ts";
import { itemOptions } from "./crawl/options.ts";
import { printItems, sayNoProduct } from "./extraction.ts";
import { FETCH_FLAGS, fetchOptions } from "./fetch_options.ts";
import { fetchSinglePage, pageOf, sayIfGarbled, sayWhyNoPage } from "./single_page.ts";
import { formatTime, printText, say, writeOut } from "./terminal.ts";
import { urlArgument } from "./url_list.ts";

/** A pipe or a file gets the bytes as they are. A terminal gets text in which control characters are escaped. */
function printBody(page: CrawledPage): void {
  if (Deno.stdout.isTerminal()) printText(page.text());
  else writeOut(page.body);
}

function printMainContent(page: CrawledPage, args: Args): number {
  if (!page.isText) {
    say(`${page.url} is ${page.headers.get("content-type") ?? "of no known type"}, which has no text to show.`);
    return EXIT.error;
  }
  sayIfGarbled(page);
  printText(args.has("markdown") ? page.markdown : page.mainText);
  return EXIT.ok;
}

/** The page's products, or its row with its metadata. */
async function printFacts(page: CrawledPage, extractor: ItemExtractor): Promise<number> {
  sayIfGarbled(page);
  const { items } = await extractor.extract(page);
  printItems(items, page, extractor);
  if (items.length > 0) return EXIT.ok;
  sayNoProduct(page);
  return EXIT.error;
}

async function run(args: Args, signal: AbortSignal): Promise<number> {
  const [word] = args.exactly(1, "one URL");
  const url = urlArgument(word);
  if (args.has("text") && args.has("markdown")) throw new UsageError("Give --text or --markdown, but not both");
  const options = { ...await fetchOptions(args), ...await itemOptions(args) };
  const extractor = asUsage(() => new ItemExtractor(options));
  const fragment = URL.parse(word)?.hash;
  const { result, settings } = await fetchSinglePage(args, url, options, { signal, fragment });
  if (!result.hasPage) {
    sayWhyNoPage(result);
    return exitCodeFor(result);
  }
  if (result.outcome === "stale") say(`This is the copy of ${formatTime(result.fetchedAt)}. ${result.message}`);
  else if (!args.has("quiet")) say(`${result.status} ${result.outcome} ${result.url}`);
  const page = pageOf({ result, settings });
  if (options.products || options.metadata) return await printFacts(page, extractor);
  if (args.has("text") || args.has("markdown")) return printMainContent(page, args);
  printBody(page);
  return EXIT.ok;
}

export const command: Command = {
  usage: "get URL",
  about: "Write one page to standard output: its body, its main content, or its product",
  flags: ["text", "markdown", "no-links", "products", "metadata", ...FETCH_FLAGS, "quiet"],
  run,
};
