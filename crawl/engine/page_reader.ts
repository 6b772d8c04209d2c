/** Reads an entry's final answer: its items, its links, and what the pass is to record of it. */
import { type FetcherOptions, type FetchResult, type PageResult, productToken } from "../../mod.ts";
import type { Discovery } from "../discovery/discovery.ts";
import type { Sitemap } from "../discovery/sitemap.ts";
import { CrawledPage, type PageSettings } from "../extract/crawled_page.ts";
import type { FollowRequest } from "../extract/follow.ts";
import type { Extraction, ExtractOptions, ItemExtractor } from "../extract/item_extractor.ts";
import { purposesIn } from "../extract/opt_outs.ts";
import type { Item } from "../extract/page.ts";
import { withheldPageOf } from "../extract/screened_fetcher.ts";
import { treeFailureOf } from "../extract/tree_limit.ts";
import type { EntryResult } from "../frontier/finish.ts";
import { claimItemKey } from "../frontier/records/item_claim.ts";
import type { QueueEntry } from "../frontier/records/queue_entry.ts";
import { keyOfEntry } from "../frontier/records/url.ts";
import { liveReadingOf, type PageBelief } from "../history/belief.ts";
import { lookOf } from "../history/look.ts";
import type { Answered, Recorder } from "../history/recorder.ts";
import { plainlyShownAs, setMark } from "../history/rows.ts";
import { isMissing, type Obstacle, type Reading, type Visit, type VisitOutcome } from "../history/visit.ts";
import type { FirstRows } from "../output/output.ts";
import type { Capture } from "../output/warc/capture.ts";
import { type CrawlRequest, dataHash } from "../request.ts";
import { shortHash } from "../../common/short_hash.ts";
import type { SkipCause } from "../skip.ts";
import { hostOf } from "../url_key.ts";
import { type Answer, obstacleOf, outcomeOfSkip, skipCauseOf, troubleOf, visitsOf } from "./answer.ts";
import { type AnswerKind, kindOf, meaningOf } from "./answers.ts";
import { packResponse } from "./kept_response.ts";
import { readTheSame } from "./rereading.ts";
import { SitemapReader } from "./sitemap_reader.ts";

/** What came of an entry. */
export interface Handled {
  result: EntryResult;
  /** Absent for a skip and for a sitemap. Its `items` are those that the user is given. */
  page?: CrawledPage;
  /** Whether the crawl's loop and its streams of rows get the page now. */
  isShown?: boolean;
  /** How many rows it has that were not made, since nobody reads them. */
  rowsNotMade?: number;
  /** What a table and an archive get. */
  firstRows?: FirstRows;
  captures?: Capture[];
}

/** Options of {@linkcode PageReader}. */
export interface PageReaderOptions extends Pick<FetcherOptions, "hostSettings" | "maxBytes"> {
  settings: PageSettings;
  changedOnly?: boolean;
  /** Who takes the rows: the crawl's loop, a file that gets them as a stream, a table. */
  readers: { loop: boolean; stream: boolean; table: boolean };
  /** Whether the run takes only the pages that a crawl has stored, and follows no link. */
  storedPages?: boolean;
  onSitemap(): void;
  onNotice(message: string): void;
  onError(error: unknown, url: string): void;
}

/** An answer, with where it ended and what was believed of that URL. */
interface Arrival extends Answer {
  entry: QueueEntry;
  /** The last request of the chain, its host, and the key of its record. */
  request: CrawlRequest;
  host: string;
  key: string;
  belief?: PageBelief;
  kind: AnswerKind;
}

/** What came of running the spider on an answer. */
interface Made {
  extraction: Extraction;
  /** Absent if the spider threw. */
  reading?: Reading;
  /** The key of each row. It is absent if the rows were not made. */
  keys?: string[];
}

const SPIDER_THREW: Obstacle = { reason: "spider-error", message: "The spider threw" };
const LINKS_WERE_CUT: Obstacle = { reason: "trap", message: "A page has more links than are read" };

/** A stale copy is no good if the site has since removed the page, or if the copy is one that was not believed. */
function withoutWrongCopy(result: FetchResult, belief: PageBelief | undefined): FetchResult {
  if (result.outcome !== "stale" || !belief) return result;
  const wasMissing = belief.removal !== undefined || isMissing(belief.reading?.status);
  const isDisbelieved = belief.distrustsCache && result.hash !== belief.reading?.hash;
  if (!wasMissing && !isDisbelieved) return result;
  const { url, redirects, attempts, reason, message } = result;
  return { hasPage: false, outcome: "failed", url, redirects, attempts, reason: reason!, message: message! };
}

function whyNotStored({ request, belief }: Arrival): string {
  if (request.method !== undefined) return `The answer to a ${request.method} is never stored`;
  if (belief?.reading?.expires) return "It was not stored, because of no-store, or it is past its retention";
  return "It was pruned, or was asked for with other headers";
}

function cutOf(page: CrawledPage): Obstacle | undefined {
  return page.scan.cut || page.linksWereCut ? LINKS_WERE_CUT : undefined;
}

function outcomeOf(arrival: Arrival, page: CrawledPage, { failure }: Extraction): VisitOutcome {
  if (arrival.kind === "missing") return { kind: "missing" };
  if (arrival.kind !== "page") return { kind: "unread", ...obstacleOf(arrival) };
  return failure ? { kind: "unread", ...SPIDER_THREW } : { kind: "page", cut: cutOf(page) };
}

/** Reads the answers of one crawl. */
export class PageReader {
  readonly #sitemaps: SitemapReader;

  constructor(
    readonly discovery: Discovery,
    readonly extractor: ItemExtractor,
    readonly recorder: Recorder,
    readonly options: PageReaderOptions,
  ) {
    this.#sitemaps = new SitemapReader(discovery, options);
  }

  async read(entry: QueueEntry, answer: Answer): Promise<Handled> {
    const request = answer.hops.at(-1) ?? entry;
    const host = hostOf(request.url);
    const key = keyOfEntry(request);
    const belief = await this.recorder.history.pageOf(host, key);
    const result = withoutWrongCopy(answer.result, belief);
    const arrival = { ...answer, result, entry, request, host, key, belief, kind: kindOf(result) };
    const withheldPage = withheldPageOf(result);
    if (withheldPage) return await this.#readWithheld(arrival, withheldPage);
    if (meaningOf(arrival.kind).state === "skipped") return await this.#readSkip(arrival);

    const page = await this.#pageOf(entry, arrival);
    const treeFailure = treeFailureOf(page, result, this.options.maxBytes);
    const givesItems = async (sitemap: Sitemap) => !treeFailure && await this.#givesItems(arrival, page, sitemap);
    const sitemapResult = await this.#sitemaps.read(entry, arrival, page, givesItems);
    if (sitemapResult) return { result: sitemapResult };
    if (treeFailure) return await this.read(entry, { ...answer, result: treeFailure });
    const original = await this.discovery.indexPages.originalOf(page, request);
    return original ? this.#readCopy(arrival, original) : await this.#readPage(arrival, page);
  }

  /** Follows the links of a page that has been read before, now that a better way to it is known. */
  async readLinksAgain(entry: QueueEntry, result: FetchResult): Promise<void> {
    const page = await this.#pageOf(entry, { result, hops: [] });
    if (!page.ok || treeFailureOf(page, result, this.options.maxBytes)) return;
    // An exception was reported when the page had its turn.
    const { links } = await this.extractor.extract(page, { callback: entry.callback, items: "unwanted" });
    await this.#follow(page, { entry, key: keyOfEntry(entry) }, links);
  }

  /**
   * Whether a start URL that lists other URLs has items of its own, or has had some. A spider that was written for the
   * listed pages may yield an item for anything, so it is not tried on a sitemap. Selectors give one only if they match.
   */
  async #givesItems({ entry, belief }: Arrival, page: CrawledPage, { isFeed }: Sitemap): Promise<boolean> {
    const { spider, fields } = this.extractor.options;
    if (!fields && !(spider && isFeed)) return false;
    if (liveReadingOf(belief)) return true;
    const items = await this.extractor.preview(page, entry.callback) ?? [];
    return items.length > 0;
  }

  /** Resolves to `undefined` unless there is a believed body to read anew, and this one differs from it. */
  async #readsAsBefore(
    { entry, belief, earlierCopy, result }: Arrival,
    page: CrawledPage,
  ): Promise<boolean | undefined> {
    const believedHash = liveReadingOf(belief)?.hash;
    if (!result.hasPage || result.hash === believedHash || earlierCopy?.hash !== believedHash) return undefined;
    const { extractor, recorder: { options: { comparison } } } = this;
    const earlier = new CrawledPage(earlierCopy, page.facts);
    return await readTheSame(earlier, page, { comparison, extractor, callback: entry.callback });
  }

  /** A policy may give a host a User-Agent of its own, by which its pages may address us too. */
  async #settingsFor(url: string): Promise<PageSettings> {
    const { settings, hostSettings } = this.options;
    const { userAgent } = await hostSettings?.(new URL(url)) ?? {};
    return userAgent ? { ...settings, hostAgent: productToken(userAgent) } : settings;
  }

  async #pageOf(entry: QueueEntry, { result, hops }: Pick<Answer, "result" | "hops">): Promise<CrawledPage> {
    const { depth, data, linkedFrom } = entry;
    const requestedUrl = entry.requestedUrl ?? (hops.length > 0 ? entry.url : undefined);
    const settings = await this.#settingsFor(result.url);
    return new CrawledPage(result, { ...settings, url: result.url, depth, data, linkedFrom, requestedUrl });
  }

  async #readSkip(arrival: Arrival): Promise<Handled> {
    const { hops, entry, belief } = arrival;
    const why = skipCauseOf(arrival);
    const lacksOwnCopy = why.reason === "not-cached" && arrival.result.rule === undefined;
    if (lacksOwnCopy && liveReadingOf(belief)) why.rule = whyNotStored(arrival);
    const outcome = outcomeOfSkip(arrival);
    const state = why.reason === "duplicate" ? "redirected" : "skipped";
    const skipped = (reading?: Reading): EntryResult => {
      return { state, why, hops, visits: visitsOf(entry, arrival, { outcome, reading }) };
    };
    const isNoFailure = why.reason === "duplicate" || why.reason === "opt-out" || entry.kind === "sitemap";
    if (isNoFailure || !this.extractor.spider?.onFailure) return { result: skipped() };

    const page = await this.#pageOf(entry, arrival);
    const { extraction: { items }, reading } = await this.#make(arrival, page);
    if (items.length === 0) return { result: skipped() };
    page.items = items;
    return { result: skipped(reading), page, isShown: !entry.isWritten };
  }

  /** A copy has the links of its original, so it gives nothing at all. */
  #readCopy(arrival: Arrival, original: string): Handled {
    const { entry, hops } = arrival;
    const why: SkipCause = { reason: "duplicate", rule: `it is the same page as ${original}` };
    const visits = visitsOf(entry, arrival, { outcome: { kind: "unread", reason: why.reason, message: why.rule } });
    return { result: { state: "skipped", why, hops, visits } };
  }

  /** A page that opts out gives nothing but its links. */
  async #readWithheld(refused: Arrival, result: PageResult): Promise<Handled> {
    const arrival: Arrival = { ...refused, result, kind: "page" };
    const { entry, hops } = arrival;
    const page = await this.#pageOf(entry, arrival);
    const sitemapResult = await this.#sitemaps.read(entry, arrival, page);
    if (sitemapResult) return { result: sitemapResult };
    const treeFailure = treeFailureOf(page, result, this.options.maxBytes);
    if (treeFailure) return await this.read(entry, { ...arrival, result: treeFailure });

    const { links, failure } = await this.#extract(page, { callback: entry.callback, items: "unwanted" });
    await this.discovery.traps.learnFrom(page, entry, arrival.redirectCookies);
    await this.#follow(page, arrival, links);
    const outcome: VisitOutcome = { kind: "withheld", cut: failure ? SPIDER_THREW : cutOf(page) };
    const { status, hash, outcome: source } = result;
    const reading = { status, hash, fetchedAt: page.fetchedAt.getTime(), outcome: source, look: lookOf(page, hash) };
    const entryResult: EntryResult = {
      state: "skipped",
      why: skipCauseOf(refused),
      hops,
      visits: visitsOf(entry, arrival, { outcome, reading }),
      countsAsPage: true,
      served: entry.asked !== "directly",
      optOuts: purposesIn(page.optOuts),
    };
    return { result: entryResult };
  }

  async #readPage(arrival: Arrival, page: CrawledPage): Promise<Handled> {
    const { entry, hops, result, kind } = arrival;
    const { changedOnly, readers } = this.options;
    await this.discovery.traps.learnFrom(page, entry, arrival.redirectCookies);
    const made = await this.#make(arrival, page);
    const { extraction, reading, keys } = made;
    const { items, failure } = extraction;
    const firstRows = this.#firstRows(arrival, made);
    if (entry.isUnlisted) items.forEach((item) => setMark(item, "unlisted", true));

    const visit: Omit<Visit, "at" | "route"> = { outcome: outcomeOf(arrival, page, extraction), reading };
    const isFailureReport = this.extractor.spider !== undefined && !page.ok && items.length > 0;
    if (this.#isRemoval(arrival) && !isFailureReport && !entry.isWritten) visit.rowWaits = true;
    if (changedOnly && readers.loop && page.changed && result.hasPage && !failure) {
      visit.response = this.recorder.storeBriefly(arrival.host, packResponse(result, page));
    }
    // Under `changedOnly`, rows wait for the comparison. What `onFailure` has to say is news each time.
    const isShown = !visit.rowWaits && !entry.isWritten && (!changedOnly || isFailureReport);
    if (isShown) page.items = items;

    const meaning = meaningOf(kind);
    const entryResult: EntryResult = {
      state: failure ? "failed" : meaning.state,
      why: result.reason && { reason: result.reason, rule: troubleOf(arrival) },
      hops,
      visits: visitsOf(entry, arrival, visit),
      countsAsPage: true,
      // A crawl whose start URLs all fail has failed, even if its known pages answer.
      served: meaning.isServed && entry.asked !== "directly",
      items: kind === "page" ? reading?.items : undefined,
      optOuts: purposesIn(page.optOuts),
    };
    const rowsNotMade = reading && !keys ? reading.items ?? 1 : undefined;
    return { result: entryResult, page, isShown, rowsNotMade, firstRows };
  }

  /** Whether a page that we had answers 404. Its row says whether it has gone, and that is for the comparison to say. */
  #isRemoval({ kind, belief }: Arrival): boolean {
    return kind === "missing" && liveReadingOf(belief) !== undefined;
  }

  /** Runs the spider, follows the links, and records the reading. */
  async #make(arrival: Arrival, page: CrawledPage): Promise<Made> {
    const { entry, host, key, belief, kind, result } = arrival;
    const answered: Answered = {
      page,
      host,
      key,
      belief,
      isPage: kind === "page",
      hash: result.hasPage ? result.hash : undefined,
      retainedUntil: result.hasPage ? result.retainedUntil : Infinity,
      fetchedAt: page.fetchedAt.getTime(),
      data: dataHash(entry),
    };
    if (arrival.earlierCopy && kind === "page") answered.readsAsBefore = await this.#readsAsBefore(arrival, page);
    const begun = { ...this.recorder.begin(answered), recipe: this.#recipeOf(arrival, page) };
    const use = this.#itemUse(answered, begun);
    // Selectors yield no links, so they need not run at all if their items aren't wanted.
    const hasNothingToRun = use === "unwanted" && !this.extractor.options.spider;
    const extraction = hasNothingToRun
      ? { items: [], filled: {}, links: [] }
      : await this.#extract(page, { callback: entry.callback, items: use });
    // A "Not found" page has no links to follow. One that gives the items that it always gave only reads like one.
    const givesUsualItems = extraction.items.length > 0 && !page.changed;
    const isNotFound = begun.look?.sign === "not-found" && !givesUsualItems;
    if (!isNotFound) await this.#follow(page, arrival, extraction.links);
    if (extraction.failure) return { extraction };
    if (use === "unwanted") return { extraction, reading: this.recorder.reuse(answered, begun) };
    const mustKeepRows = this.#isRemoval(arrival);
    return { extraction, ...await this.recorder.complete(answered, begun, extraction, { mustKeepRows }) };
  }

  /** Stands for all besides its body that a page's rows are made from, unless code of the user's makes them. */
  #recipeOf({ entry, hops, kind }: Arrival, page: CrawledPage): string | undefined {
    const { options: { spider }, pipeline, version } = this.extractor;
    const { settings, readers } = this.options;
    if (spider || !pipeline.isEmpty || !readers.table || kind !== "page") return undefined;
    // Only a page's own row says how the page was reached.
    const route = version === undefined &&
      [entry.depth, entry.linkedFrom, entry.requestedUrl, hops.length && entry.url];
    const contentType = page.headers.get("content-type");
    return shortHash(JSON.stringify([settings, version, page.url, contentType, page.optOuts, entry.data, route]), 11);
  }

  /** A stage may have effects of its own, so it sees an item that nobody is given only if something needs that item. */
  #itemUse({ page, belief, isPage }: Answered, reading: Reading): ExtractOptions["items"] {
    const { changedOnly, readers } = this.options;
    const { spider, pipeline } = this.extractor;
    const isReported = changedOnly ? page.changed || !isPage : readers.loop || readers.stream;
    if (isReported || !isPage) return "wanted";
    const use = changedOnly ? "unreported" : "wanted";
    if (page.changed || !this.recorder.hasRowsOf(belief, reading)) return use;
    const before = belief!.reading!;
    if (reading.recipe !== undefined && reading.recipe === before.recipe && reading.hash === before.hash) {
      return "unwanted";
    }
    const comparesItems = this.recorder.options.comparison.mode === "items";
    const spiderNeedsAll = spider &&
      (pipeline.isEmpty || spider.key || comparesItems || spider.expect || spider.onFailure);
    return !changedOnly || readers.table || spiderNeedsAll ? use : "unwanted";
  }

  async #extract(page: CrawledPage, options: ExtractOptions): Promise<Extraction> {
    const { store } = this.discovery.queue;
    const claimKey = (key: string, pageUrl: string) => claimItemKey(store, key, pageUrl);
    const extraction = await this.extractor.extract(page, { ...options, claimKey });
    page.releaseTree();
    if (extraction.failure) this.options.onError(extraction.failure.error, page.url);
    return extraction;
  }

  /** Follows what the spider has yielded, and the page's own links. */
  async #follow(
    page: CrawledPage,
    { entry, key }: Pick<Arrival, "entry" | "key">,
    links: FollowRequest[],
  ): Promise<void> {
    const { spider } = this.extractor;
    if (this.options.storedPages || entry.asked === "directly") return;
    if (links.length > 0) await this.discovery.fromSpider(page, key, entry, links);
    if (page.ok && (!spider || spider.followLinks)) await this.discovery.fromPage(page, key, entry);
  }

  /** Where nothing is believed of a host, its rows replace nothing, and a table need not wait for the comparison. */
  #firstRows(
    { host, key: page, kind }: Arrival,
    { extraction: { items }, reading, keys }: Made,
  ): FirstRows | undefined {
    const rowKind = this.extractor.spider ? "item" : "row";
    const isFirstPass = this.options.readers.table && !this.recorder.history.ledgers.has(host);
    if (!isFirstPass || !keys || items.length === 0 || rowKind === "item" && kind !== "page") return undefined;
    const rows = items.map((values: Item, i) => ({ key: keys[i], values }));
    return { host, page, shownAs: plainlyShownAs(reading!.payload, reading!, rowKind), rows };
  }
}
