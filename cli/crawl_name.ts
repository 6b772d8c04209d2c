/** Which crawl a command is about. */
import { type CrawlStatus, listCrawls } from "../crawl/status.ts";
import type { State } from "../mod.ts";
import { UsageError } from "./args.ts";

const MOST_LISTED = 20;

/** The crawl of this name. Without a name, the state must have only one. */
export async function chooseCrawl(state: State, name: string | undefined): Promise<CrawlStatus> {
  const crawls = await Array.fromAsync(listCrawls(state));
  const found = name === undefined ? crawls : crawls.filter((crawl) => crawl.name === name);
  if (found.length === 1) return found[0];
  if (crawls.length === 0) throw new Error("There is no crawl in this state");
  const list = crawls.slice(0, MOST_LISTED).map((crawl) => `\n  ${crawl.name}  ${crawl.label}`).join("");
  if (name === undefined) throw new UsageError(`This state has several crawls. Choose one with --name:${list}`);
  throw new Error(`There is no crawl named ${name}. This state has:${list}`);
}
