/** The `get` command. */
import { CrawledPage } from "../crawl/extract/crawled_page.ts";
import { type Args, UsageError } from "./args.ts";
import { type Command, EXIT, exitCodeFor } from "./command.ts";
import { FETCH_FLAGS, fetchOptions } from "./fetch_options.ts";
import { fetchSinglePage, sayIfGarbled, sayWhyNoPage } from "./single_page.ts";
import { formatTime, printText, say, writeOut } from "./terminal.ts";
import { urlArgument } from "./url_list.ts";

/** A pipe or a file gets the bytes as they are. A terminal gets text in which control characters are escaped. */
function printBody(page: CrawledPage): void {
  if (Deno.stdout.isTerminal()) printText(page.text());
  else writeOut(page.body);
}

function printMainContent(page: CrawledPage, args: Args): number {
  if (!page.isHtml && !page.plainText) {
    say(`${page.url} is ${page.headers.get("content-type") ?? "of no known type"}, which has no text to show.`);
    return EXIT.error;
  }
  sayIfGarbled(page);
  printText(args.has("markdown") ? page.markdown : page.mainText);
  return EXIT.ok;
}

async function run(args: Args, signal: AbortSignal): Promise<number> {
  const [word] = args.exactly(1, "one URL");
  const url = urlArgument(word);
  if (args.has("text") && args.has("markdown")) throw new UsageError("Give --text or --markdown, but not both");
  const fragment = URL.parse(word)?.hash;
  const { result, settings } = await fetchSinglePage(args, url, await fetchOptions(args), { signal, fragment });
  if (!result.hasPage) {
    sayWhyNoPage(result);
    return exitCodeFor(result);
  }
  if (result.outcome === "stale") say(`This is the copy of ${formatTime(result.fetchedAt)}. ${result.message}`);
  else if (!args.has("quiet")) say(`${result.status} ${result.outcome} ${result.url}`);
  const page = new CrawledPage(result, { ...settings, url: result.url, depth: 0 });
  if (args.has("text") || args.has("markdown")) return printMainContent(page, args);
  printBody(page);
  return EXIT.ok;
}

export const command: Command = {
  usage: "get URL",
  about: "Write one page to standard output: its body, or its main content",
  flags: ["text", "markdown", ...FETCH_FLAGS, "quiet"],
  run,
};
