/** From the links of a page or a sitemap to the queue, or to a record of why not. */
import type { Explanation, FetcherOptions } from "../../mod.ts";
import type { Candidate, Queue } from "../frontier/queue.ts";
import type { QueueEntry } from "../frontier/records/queue_entry.ts";
import { hasRel } from "../../html/scan.ts";
import type { CrawledPage } from "../extract/crawled_page.ts";
import type { Follow } from "../extract/page.ts";
import type { Scope } from "./scope.ts";
import type { Skip, SkipCause } from "./skip.ts";
import type { Sitemap } from "./sitemap.ts";
import { nextRun } from "./traps.ts";
import { LONGEST_URL, webUrl } from "./url_key.ts";

/** Options of {@linkcode Discovery}. */
export interface DiscoveryOptions extends Pick<FetcherOptions, "onEvent"> {
  priority(url: URL): number | undefined;
  onSkip(skip: Skip): void;
  onError(error: unknown): void;
}

const SITEMAP_PRIORITY = 1000;
const PAGINATION_PRIORITY = 1;
const PAGINATION = /[?&/](page|paged|offset)[=/]\d/i;
const DEEPEST_INDEX = 5;
const MOST_REMEMBERED = 200_000;

/** Text that stands for one URL wherever it comes from, so that a repeated link needn't even be parsed. */
function spelling(href: string, origin: string, folder: string): string | undefined {
  const first = href.charCodeAt(0);
  if (first === 47) return origin + href;
  if (href.startsWith("http://") || href.startsWith("https://")) return href;
  // `?page=2` and an empty link depend on more than the folder.
  return first > 32 && first !== 63 && !href.includes(":") ? `${folder}\n${href}` : undefined;
}

/** Finds what is new in the links of one crawl. */
export class Discovery {
  /** The rules of the origins that are being crawled, to drop forbidden links before they are queued. */
  readonly robots = new Map<string, Pick<Explanation, "robots" | "robotsVersion">>();
  /** The least depth at which each spelling has been dealt with. */
  #handled = new Map<string, number>();
  #offSite = new Set<string>();

  constructor(readonly queue: Queue, readonly scope: Scope, readonly options: DiscoveryOptions) {}

  /** The priority of a URL that nobody has given one. */
  priority(url: URL, usual = 0): number {
    const priority = this.options.priority(url) ?? usual;
    if (Number.isFinite(priority)) return priority;
    throw new TypeError(`A priority must be a number, not ${priority}`);
  }

  /** Follows all the links of a page. */
  fromPage(page: CrawledPage, entry: QueueEntry): void {
    const { base, nofollow: wholePage, scan } = page;
    const depth = entry.depth + 1;
    const host = page.url.split("/", 3)[2];
    const origin = base.slice(0, base.indexOf("/", 8));
    const path = base.split("?", 1)[0];
    const folder = path.slice(0, path.lastIndexOf("/"));
    const found: Candidate[] = [];
    if (this.#handled.size > MOST_REMEMBERED) this.#handled = new Map();
    for (const { href, rel } of scan.links) {
      const text = spelling(href, origin, folder);
      if (text && this.#handled.get(text)! <= depth) continue;
      const nofollow = wholePage ?? (hasRel(rel, "nofollow") ? "rel=nofollow" : undefined);
      const url = webUrl(href, base);
      const usual = url && (hasRel(rel, "next") || PAGINATION.test(url.href)) ? PAGINATION_PRIORITY : 0;
      const candidate = url && this.#link(url, page.url, host, entry, this.priority(url, usual), nofollow);
      if (candidate) found.push(candidate);
      // Whether a twin host is off the site, and whether a link is a trap, depend on the page that it is on.
      const settled = url && !candidate
        ? !this.scope.covers(url, true)
        : !nofollow && candidate?.why?.reason !== "trap";
      // A slice of the page's text would keep the whole page in memory.
      if (text && settled) this.#handled.set(structuredClone(text), depth);
    }
    if (scan.cut) this.options.onSkip({ url: page.url, reason: "trap", rule: `linksPerPage ${scan.links.length}` });
    this.#add(found, page.url);
  }

  /** Follows what a spider yielded. What the page marks as nofollow stays so. */
  fromSpider(page: CrawledPage, entry: QueueEntry, links: Follow[]): void {
    const host = page.url.split("/", 3)[2];
    const { base, nofollow } = page;
    const marked = page.scan.links.some(({ rel }) => hasRel(rel, "nofollow")) ? page.links : [];
    const barred = new Set(marked.filter((link) => link.nofollow).map((link) => link.url));
    const found = links.flatMap((link) => {
      const url = webUrl(link.url, base);
      if (!url) return [];
      const priority = Number.isFinite(link.priority) ? link.priority! : this.priority(url);
      return this.#link(
        url,
        page.url,
        host,
        entry,
        priority,
        nofollow ?? (barred.has(url.href) ? "rel=nofollow" : undefined),
      ) ?? [];
    });
    this.#add(found, page.url);
  }

  /** A sitemap's pages are at depth 0, like start URLs. A sitemap's own depth counts the indexes above it. */
  fromSitemap({ pages, sitemaps, cut }: Sitemap, from: string, depth: number): void {
    if (cut) this.options.onSkip({ url: from, reason: "bad-sitemap", rule: `${cut}; the rest is left out` });
    const host = from.split("/", 3)[2];
    const found = [...sitemaps, ...pages].flatMap((href, i): Candidate | [] => {
      const url = webUrl(href, from);
      if (!url || url.href === from || !this.#onSite(url, host, true, from)) return [];
      const place = { host: url.host, url: url.href };
      if (i >= sitemaps.length) {
        return { ...place, depth: 0, priority: this.priority(url), why: this.#judge(url, 0, undefined) };
      }
      const why: SkipCause | undefined = depth > DEEPEST_INDEX || url.href.length > LONGEST_URL
        ? { reason: "trap", rule: "sitemaps nested too deep, or too long a URL" }
        : undefined;
      return { ...place, depth, priority: SITEMAP_PRIORITY, kind: "sitemap", why };
    });
    this.#add(found, from);
  }

  #onSite(url: URL, ownHost: string, twins: boolean, from: string): boolean {
    if (url.host === ownHost || this.scope.covers(url, twins)) return true;
    if (this.#offSite.size > MOST_REMEMBERED) this.#offSite = new Set();
    const href = url.href.slice(0, LONGEST_URL);
    if (this.#offSite.size < this.#offSite.add(href).size) {
      this.options.onSkip({ url: href, reason: "off-site", rule: `${url.host} is not a host of this crawl`, from });
    }
    return false;
  }

  #link(
    url: URL,
    from: string,
    host: string,
    entry: QueueEntry,
    priority: number,
    nofollow?: string,
  ): Candidate | undefined {
    if (!this.#onSite(url, host, false, from)) return;
    const [depth, run] = [entry.depth + 1, nextRun(from, url.href, entry.run)];
    const why: SkipCause | undefined = nofollow ? { reason: "nofollow", rule: nofollow } : this.#judge(url, depth, run);
    return { host: url.host, url: url.href, depth, priority, run, why };
  }

  #judge(url: URL, depth: number, run: QueueEntry["run"]): SkipCause | undefined {
    if (url.href.length > LONGEST_URL) {
      return { reason: "trap", rule: `urlLength ${Math.min(this.scope.traps.urlLength, LONGEST_URL)}` };
    }
    const verdict = this.scope.judge(url, depth, run);
    const decision = verdict ? undefined : this.robots.get(url.origin)?.robots?.decide(url);
    if (!decision || decision.allowed) return verdict;
    return { reason: "robots-disallowed", rule: `robots.txt line ${decision.line}: ${decision.rule!.slice(0, 200)}` };
  }

  /** Nobody waits for this: a page's finish is committed after its links. */
  #add(found: Candidate[], from: string): void {
    if (!found.length) return;
    for (const candidate of found) candidate.url = candidate.url.slice(0, LONGEST_URL);
    this.queue.add(found).then(async (added) => {
      for (const { url, why } of added) {
        if (!why) continue;
        const { reason, rule } = why;
        this.options.onSkip({ url, reason, rule, from });
        if (reason !== "robots-disallowed") continue;
        const { robotsVersion } = this.robots.get(new URL(url).origin) ?? {};
        const message = "robots.txt forbids it";
        await this.options.onEvent?.({ type: "refusal", time: new Date(), url, reason, rule, message, robotsVersion });
      }
    }).catch(this.options.onError);
  }
}
