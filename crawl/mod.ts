/**
 * Crawls many URLs: a durable queue, workers, sitemaps, spiders, pipelines and outputs, on the polite fetcher.
 *
 * @module
 */
export { type Crawl, crawl, type CrawlOptions } from "./crawl.ts";
export type { Skip, SkipReason } from "./discovery/skip.ts";
export { Frontier, type FrontierOptions, type StoredUrl } from "./frontier/frontier.ts";
export { type CrawlStatus, type HostStatus, listCrawls } from "./frontier/status.ts";
export { pruneCrawls } from "./frontier/prune.ts";
export type { Follow, Item, Link, Page, Row } from "./extract/page.ts";
export {
  drop,
  dropDuplicates,
  type Dropped,
  type ItemKey,
  type Stage,
  type StageContext,
  type StageFunction,
} from "./extract/pipeline.ts";
export { redactContacts } from "./extract/redact.ts";
export { schedule, type ScheduledUrl } from "./dry_run.ts";
export type { ScopeOptions } from "./discovery/scope.ts";
export type { ItemOptions } from "./extract/item_extractor.ts";
export type { Spider, SpiderOutput } from "./extract/spider.ts";
export type { StartUrls } from "./discovery/start_list.ts";
export type { CrawlStats } from "./stats.ts";
export type { TrapLimits } from "./discovery/traps.ts";
