/** The `get` command. */
import { type FetchResult, PoliteFetcher } from "../mod.ts";
import type { Args } from "./args.ts";
import { type Command, EXIT, exitCodeFor } from "./command.ts";
import { eventListener } from "./progress.ts";
import { FETCH_FLAGS, fetchOptions, gateOf, policyOf } from "./setup.ts";
import { formatTime, print, say, writeOut } from "./terminal.ts";
import { urlArgument } from "./url_list.ts";

function sayWhyNoPage({ url, message, rule, retryAt }: FetchResult): void {
  say(rule ? `${url}: ${message} (${rule})` : `${url}: ${message}`);
  if (retryAt) say(`Try again at ${formatTime(retryAt)} or later.`);
}

/** A pipe or a file gets the bytes as they are. A terminal gets text in which control characters are escaped. */
function printBody(page: FetchResult & { hasPage: true }): void {
  if (!Deno.stdout.isTerminal()) {
    writeOut(page.body);
    return;
  }
  for (const line of page.text().split(/\r?\n/)) print(line.replaceAll("\t", "  "));
}

async function run(args: Args, signal: AbortSignal): Promise<number> {
  const [word] = args.exactly(1, "one URL");
  const url = urlArgument(word);
  const quiet = args.has("quiet");
  const { cache, headers, ...options } = fetchOptions(args);
  const policy = await policyOf(args);
  await using gate = await gateOf(args, policy);
  await using fetcher = await PoliteFetcher.open({ ...options, ...gate.options, onEvent: eventListener(gate, quiet) });

  const result = await fetcher.fetch(url, { signal, cache, headers });
  if (!result.hasPage) {
    sayWhyNoPage(result);
    return exitCodeFor(result);
  }
  if (result.outcome === "stale") say(`This is the copy of ${formatTime(result.fetchedAt)}. ${result.message}`);
  else if (!quiet) say(`${result.status} ${result.outcome} ${result.url}`);
  printBody(result);
  return EXIT.ok;
}

export const command: Command = {
  usage: "get URL",
  about: "Write one body to standard output",
  flags: [...FETCH_FLAGS, "quiet"],
  run,
};
