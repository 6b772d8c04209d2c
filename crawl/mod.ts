/**
 * Crawls many URLs: a durable queue, workers, sitemaps, spiders, pipelines and outputs, on the polite fetcher.
 *
 * @module
 */
export { type Crawl, crawl, type CrawlOptions } from "./crawl.ts";
export type { Skip } from "./discovery.ts";
export { Frontier, type FrontierOptions, type StoredUrl } from "./frontier/frontier.ts";
export { type CrawlStatus, type HostStatus, listCrawls, pruneCrawls } from "./frontier/status.ts";
export type { Follow, Item, Link, Page, Row } from "./page.ts";
export {
  drop,
  dropDuplicates,
  type Dropped,
  type ItemKey,
  type Stage,
  type StageContext,
  type StageFunction,
} from "./pipeline.ts";
export { redactContacts } from "./redact.ts";
export { schedule, type ScheduledUrl } from "./schedule.ts";
export type { ScopeOptions, SkipReason } from "./scope.ts";
export type { ItemOptions, Spider, SpiderOutput } from "./spider.ts";
export type { StartUrls } from "./start_list.ts";
export type { CrawlStats } from "./stats.ts";
export type { TrapLimits } from "./traps.ts";
