/** `get` */
import { PoliteFetcher, type Problem } from "../mod.ts";
import type { Command } from "./flags.ts";
import { sayHold } from "./progress.ts";
import { FETCH_FLAGS, fetchOptions, gateOf, policyOf } from "./setup.ts";
import { print, say, when, writeOut } from "./terminal.ts";
import { urlArgument } from "./url_list.ts";

/** 3 where the site or the budget asks us to come back, else 1. */
export function exitCodeOf({ reason }: Partial<Problem>): number {
  return reason === "held" || reason === "budget-spent" || reason === "breaker-open" ? 3 : 1;
}

export const command: Command = {
  usage: "get URL",
  about: "Write one body to standard output",
  flags: [...FETCH_FLAGS, "quiet"],
  async run(args, signal): Promise<number> {
    const url = urlArgument(args.exactly(1, "one URL")[0]);
    const { cache, headers, ...options } = fetchOptions(args);
    await using gate = await gateOf(args, await policyOf(args));
    await using fetcher = await PoliteFetcher.open({
      ...options,
      ...gate.options,
      onEvent: (event) => (args.has("quiet") || sayHold(event), gate.options.onEvent(event)),
    });
    const result = await fetcher.fetch(url, { signal, cache, headers });
    if (!result.hasPage) {
      say(`${result.url}: ${result.message}${result.rule ? ` (${result.rule})` : ""}`);
      if (result.retryAt) say(`Try again at ${when(result.retryAt)} or later.`);
      return exitCodeOf(result);
    }
    if (result.outcome === "stale") say(`This is the copy of ${when(result.fetchedAt)}. ${result.message}`);
    else if (!args.has("quiet")) say(`${result.status} ${result.outcome} ${result.url}`);
    // A pipe or a file gets the bytes as they are. A terminal gets text that can't steer it.
    if (!Deno.stdout.isTerminal()) writeOut(result.body);
    else for (const line of result.text().split(/\r?\n/)) print(line.replaceAll("\t", "  "));
    return 0;
  },
};
