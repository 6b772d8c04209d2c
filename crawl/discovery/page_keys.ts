/**
 * Gives one key to URLs that differ only in a session id, in a parameter that the user ignores, or in the order of
 * their parameters. A page that already has a record keeps that record's key, however it was spelt. So neither an
 * upgrade nor a newly learnt session id makes a page gone or new.
 */
import type { PassStore } from "../frontier/pass_store.ts";
import type { Candidate, Queue } from "../frontier/queue.ts";
import { isSitemapKey, type ListedUrl, listUrlRecords, type UrlRecord } from "../frontier/records/url.ts";
import { liveReadingOf } from "../history/belief.ts";
import type { History } from "../history/history.ts";
import type { SessionParameter } from "../link_notes.ts";
import { type CrawlRequest, requestKey } from "../request.ts";
import { carriedUrl, nameOf, parametersOf, withParameters } from "./query.ts";
import type { Scope } from "./scope.ts";
import { allParametersOf, withoutParameters } from "./session_ids.ts";
import type { Sessions } from "./sessions.ts";
import { hostOf, normalizedUrl, urlKey } from "../url_key.ts";

/** A request with the key of its record, where that is not the request's own. */
export interface KeyedRequest extends CrawlRequest {
  key?: string;
}

/** What is known of how one host spells its URLs. */
interface Spellings {
  /** The session parameters that `oldKeys` was worked out with. */
  sessionParameters: SessionParameter[] | undefined;
  /** By a sorted list of names: the order in which the host first gave them. Most keys thus stay as they are linked. */
  orders: Map<string, string[]>;
  /** By the key of a standard spelling: the key of the page's record, where that is another. */
  oldKeys: Map<string, string>;
  loaded?: Promise<void>;
}

const MOST_ORDERS_OF_HOST = 5000;

export class PageKeys {
  readonly #hosts = new Map<string, Spellings>();

  /** `realCrawl` is for a run that doesn't ask the site. Its keys are used, and it is never written. */
  constructor(
    readonly queue: Queue,
    readonly scope: Scope,
    readonly sessions: Sessions,
    readonly history: History,
    readonly realCrawl?: PassStore,
  ) {}

  /** Sets the `key` of each request that needs one. */
  async assign(requests: KeyedRequest[]): Promise<void> {
    for (const request of requests) {
      const host = hostOf(request.url);
      if (!this.#mayHaveOtherKey(host, request.url)) continue;
      const spellings = this.#spellingsOf(host);
      await spellings.loaded;
      const standardKey = requestKey({ ...request, url: this.standardUrl(request.url) });
      const key = spellings.oldKeys.get(standardKey) ?? standardKey;
      if (key !== requestKey(request)) request.key = key;
    }
  }

  /** The one spelling that stands for all spellings of the URL. It is compared, and never requested. */
  standardUrl(href: string): string {
    const host = hostOf(href);
    const url = this.#withoutIgnored(host, normalizedUrl(href));
    const parameters = parametersOf(url);
    const orders = this.#hosts.get(host)?.orders;
    if (!orders || parameters.length <= this.scope.traps.orderedParams) return url;

    const names = [...new Set(parameters.map(nameOf))];
    const sortedNames = names.toSorted();
    const id = sortedNames.join("&");
    if (!orders.has(id) && orders.size < MOST_ORDERS_OF_HOST) orders.set(id, names);
    const order = orders.get(id) ?? sortedNames;
    // The sort is stable, so `a=1&a=2` and `a=2&a=1` stay apart.
    parameters.sort((first, second) => order.indexOf(nameOf(first)) - order.indexOf(nameOf(second)));
    return withParameters(url, parameters);
  }

  /** The limit by which a URL has got another key than its own. `undefined` if the user asked for that. */
  limitBehind(href: string): "sessionIdLength" | "orderedParams" | undefined {
    const parameters = allParametersOf(href);
    if (parameters.some((parameter) => this.sessions.isSessionId(hostOf(href), parameter))) return "sessionIdLength";
    if (parameters.some((parameter) => this.scope.ignoresParameter(parameter))) return undefined;
    return parameters.length > this.scope.traps.orderedParams ? "orderedParams" : undefined;
  }

  #withoutIgnored(host: string, href: string): string {
    if (!href.includes("?") && !href.includes(";")) return href;
    const isSessionId = (parameter: string) => this.sessions.isSessionId(host, parameter);
    const url = withoutParameters(href, (parameter) => {
      return this.scope.ignoresParameter(parameter) || isSessionId(parameter);
    });
    // The way back in `/login?back=…` has a session id too.
    const parameters = parametersOf(url).map((parameter) => {
      const carried = carriedUrl(parameter);
      if (!carried || !allParametersOf(carried).some(isSessionId)) return parameter;
      return `${nameOf(parameter)}=${encodeURIComponent(withoutParameters(carried, isSessionId))}`;
    });
    return withParameters(url, parameters);
  }

  /** Most sites have no such URL, and their records need never be listed. */
  #mayHaveOtherKey(host: string, href: string): boolean {
    if (this.scope.hasIgnoredParameters || this.sessions.of(host)) return true;
    if (href.includes("&") || href.includes(";")) return true;
    // A lone parameter has no order, but it may be `PHPSESSID` or `jsessionid`.
    return href.includes("?") && /sess/i.test(href);
  }

  #spellingsOf(host: string): Spellings {
    const known = this.#hosts.get(host);
    const sessionParameters = this.sessions.of(host);
    if (known && JSON.stringify(known.sessionParameters) === JSON.stringify(sessionParameters)) return known;
    const spellings: Spellings = { sessionParameters, orders: known?.orders ?? new Map(), oldKeys: new Map() };
    this.#hosts.set(host, spellings);
    spellings.loaded = this.#load(host, spellings.oldKeys);
    return spellings;
  }

  /** Finds the records whose key is no standard spelling. Where a page has several, all but one are skipped as duplicates. */
  async #load(host: string, oldKeys: Map<string, string>): Promise<void> {
    const { store } = this.queue;
    // Changes are committed in order, so after this one the state has every URL that was queued so far.
    await store.change([{ host }], () => {});
    const source = this.realCrawl ?? store;
    const { pass } = source.host(host).record;
    const known = await this.history.pagesOf(host);
    // The highest in rank is kept: the one that this pass uses, or else the latest.
    const rankOf = (key: string, record: UrlRecord | undefined): number => {
      if (record?.pass === pass && record.state !== "skipped") return pass + 1;
      return record && liveReadingOf(known.get(key)) ? record.pass : 0;
    };
    const spare: Candidate[] = [];
    for (const [standardKey, listed] of await this.#listOtherSpellings(source, host, rankOf)) {
      const record = source === store ? await this.queue.lookUp(host, standardKey) : undefined;
      const ranked = [{ key: standardKey, url: record?.url ?? standardKey, record }, ...listed]
        .map(({ key, url, record }) => ({ key, url, rank: rankOf(key, record) }))
        .sort((first, second) => second.rank - first.rank);
      const [best, ...others] = ranked;
      if (best.key !== standardKey) oldKeys.set(standardKey, best.key);
      const why = { reason: "duplicate", rule: `it is the same page as ${best.url}` } as const;
      for (const { key, url, rank } of others) {
        if (rank > 0 && rank < pass) spare.push({ host, url, key, depth: 0, priority: 0, why });
      }
    }
    if (source === store) await this.queue.add(spare);
  }

  /** By standard key. */
  async #listOtherSpellings(
    source: PassStore,
    host: string,
    rankOf: (key: string, record: UrlRecord) => number,
  ): Promise<Map<string, ListedUrl[]>> {
    const groups = new Map<string, ListedUrl[]>();
    for await (const listed of listUrlRecords(source.state, source.name, host)) {
      if (isSitemapKey(listed.key) || rankOf(listed.key, listed.record) === 0) continue;
      // After the URL, a key may have the hash of a method, a body and a callback. A long URL is a hash too.
      const [keyOfUrl, ...rest] = listed.key.split(" ");
      const url = keyOfUrl.includes("://") ? keyOfUrl : listed.url;
      const standardKey = [urlKey(this.standardUrl(url)), ...rest].join(" ");
      if (standardKey === listed.key) continue;
      if (!groups.has(standardKey)) groups.set(standardKey, []);
      groups.get(standardKey)!.push(listed);
    }
    return groups;
  }
}
