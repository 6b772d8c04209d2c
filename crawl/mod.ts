/**
 * Crawls many URLs: a durable queue, workers, sitemaps, spiders, pipelines and outputs, on the polite fetcher.
 *
 * @module
 */
export { type Crawl, crawl } from "./crawl.ts";
export type { CrawlOptions } from "./options.ts";
export type { CookieOptions } from "./cookies.ts";
export { listChanges } from "./changes.ts";
export type { Change } from "./history/list_changes.ts";
export type { CompareOptions } from "./history/changed.ts";
export { replay, type ReplayOptions } from "./replay.ts";
export type { Skip, SkipReason, StaleReason } from "./skip.ts";
export { Frontier, type FrontierOptions, type StoredUrl } from "./url_store.ts";
export { type CrawlStatus, type HostStatus, listCrawls } from "./status.ts";
export { pruneCrawls } from "./prune.ts";
export type { ContentOptions } from "./extract/content.ts";
export type { FieldOptions } from "./extract/fields.ts";
export type { Follow, FollowOptions, StartRequest } from "./extract/follow.ts";
export { pageFrom, type PageFromOptions } from "./extract/page_from.ts";
export type { Item, Link, Page, Row } from "./extract/page.ts";
export {
  drop,
  dropDuplicates,
  type Dropped,
  type ItemKey,
  type Stage,
  type StageContext,
  type StageFunction,
} from "./extract/pipeline.ts";
export type { PurposeOptions } from "./extract/screen.ts";
export { redactContacts } from "./extract/redact.ts";
export { schedule, type ScheduledUrl } from "./dry_run.ts";
export type { ScopeOptions } from "./discovery/scope.ts";
export type { ItemOptions } from "./extract/item_extractor.ts";
export type { Expectations, Session, Spider, SpiderOutput, SpiderResult } from "./extract/spider.ts";
export type { StartUrls } from "./discovery/start_list.ts";
export type { RenderOptions } from "./rendering.ts";
export type { CrawlStats, Doubt, RenderStats, RowStats, SelectorProposal, TrapCuts } from "./stats.ts";
export type { TrapLimits } from "./discovery/traps.ts";
