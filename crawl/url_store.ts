/** The frontier by itself, as a store of URLs. */
import { type FetcherOptions, State } from "../mod.ts";
import type { SkipReason } from "./skip.ts";
import { StartList, type StartUrls } from "./discovery/start_list.ts";
import { givenUrl, urlKey } from "./url_key.ts";
import { finishEntry } from "./frontier/finish.ts";
import type { HostQueue } from "./frontier/host_queue.ts";
import { checkName, openPass, readPass } from "./frontier/pass.ts";
import { Seeding } from "./discovery/seeding.ts";
import { Queue } from "./frontier/queue.ts";
import type { QueueEntry } from "./frontier/records/queue_entry.ts";
import { causeOf, listUrlRecords, readUrlRecord, type UrlRecord } from "./frontier/records/url.ts";
import { type HostStatus, hostStatuses } from "./status.ts";
import { upgradeCrawl } from "./migrate/mod.ts";
import { Timetable } from "./frontier/timetable.ts";
import { CrawlWorker } from "./frontier/worker.ts";

const DEFAULT_LEASE_MS = 6000;
const DEFAULT_INTERVAL_MS = 1000;
const ENTRIES_PER_LOAD = 16;
/** While `next` waits, it looks this often for a host that has become free. */
const POLL_MS = 100;
const VISITED_STATES: UrlRecord["state"][] = ["done", "redirected", "failed"];

/** Options of {@linkcode Frontier.open}. */
export interface FrontierOptions extends Pick<FetcherOptions, "state" | "leaseMs"> {
  /** A crawl of this name works through the same queue. Default `default`. */
  name?: string;
  /** The time from one {@linkcode Frontier.done} to the host's next URL. Default 1000. */
  intervalMs?: number;
}

/** A URL in a frontier. */
export interface StoredUrl {
  /** As it was first added. */
  url: string;
  /** `queued` includes a URL that has been handed out and is not done yet. */
  state: "queued" | "done" | "redirected" | "failed" | "skipped";
  /** Why it failed or was skipped. */
  reason?: SkipReason;
  /** The rule that decided, or the error. */
  rule?: string;
}

/**
 * URLs by host, without repeats, that outlive the process. It sends no requests.
 *
 * ```ts
 * import { strictEqual } from "node:assert";
 * import { Frontier } from "@doorstep/fetch/crawl";
 *
 * await using frontier = await Frontier.open({ state: ":memory:" });
 * strictEqual(await frontier.add(["https://example.org/a", "https://example.org/a?utm_source=x#top"]), 1);
 * for (let url = await frontier.next(); url; url = await frontier.next()) await frontier.done(url);
 * strictEqual(await frontier.visited("https://example.org/a"), true);
 * ```
 */
export class Frontier implements AsyncDisposable {
  readonly #queue: Queue;
  readonly #options: FrontierOptions;
  /** By URL key: what `next` has given out, and `done` has not been told of yet. */
  readonly #handedOut = new Map<string, { host: HostQueue; entry: QueueEntry }>();
  /** Its times are those of `performance.now()`. */
  readonly #timetable = new Timetable();
  /** It joins at the first `next`, since a process that only adds or reads URLs needs no share of the hosts. */
  #worker?: Promise<CrawlWorker>;
  #workerError?: unknown;
  #closed = false;

  private constructor(queue: Queue, options: FrontierOptions) {
    this.#queue = queue;
    this.#options = options;
  }

  /** Opens the latest pass of the named crawl, or makes an empty one. */
  static async open(options: FrontierOptions = {}): Promise<Frontier> {
    const name = checkName(options.name ?? "default");
    const state = options.state instanceof State ? options.state : await State.open(options.state);
    await upgradeCrawl(state, name);
    const store = await readPass(state, name) ?? (await openPass(state, name)).store;
    return new Frontier(new Queue(store), options);
  }

  /** Queues the URLs that are not known yet, and resolves to how many those were. A higher priority goes first. */
  async add(urls: StartUrls, { priority = 0 }: { priority?: number } = {}): Promise<number> {
    if (!Number.isFinite(priority)) throw new TypeError(`A priority must be a number, not ${priority}`);
    return await new Seeding(this.#queue, new StartList(urls), { priority: () => priority }).run();
  }

  /** Whether the URL, in any spelling, has been added or met. */
  async known(url: string | URL): Promise<boolean> {
    const record = await this.#readRecord(url);
    return record !== undefined;
  }

  /** Whether it has had its turn, with success or without. */
  async visited(url: string | URL): Promise<boolean> {
    const record = await this.#readRecord(url);
    return record !== undefined && VISITED_STATES.includes(record.state);
  }

  /** The counts of each host. */
  async hosts(): Promise<HostStatus[]> {
    await this.#queue.store.rescan();
    return hostStatuses(this.#queue.store);
  }

  /** The URLs of one host, or of all. */
  async *list(host?: string): AsyncGenerator<StoredUrl> {
    const { store } = this.#queue;
    for await (const listed of listUrlRecords(store.state, store.name, host?.toLowerCase())) {
      const { url, record } = listed;
      if (record.pass !== this.#passOn(listed.host)) continue;
      yield { url, state: record.state === "claimed" ? "queued" : record.state, ...causeOf(record) };
    }
  }

  /**
   * Waits for a host to be ready and gives its best URL, or `undefined` if no host has one to give. A host gives
   * one URL at a time. A URL stays queued until it is {@linkcode Frontier.done}, so a crash loses none.
   */
  async next(): Promise<string | undefined> {
    const { store } = this.#queue;
    const worker = await this.#join();
    let rescanned = false;
    while (!this.#closed) {
      if (this.#workerError) throw this.#workerError;
      const waiting = store.hosts.values().filter((host) => host.record.queued > 0 && host.taken.size === 0).toArray();
      const host = this.#soonestOwned(waiting);
      const waitMs = host ? this.#readyAt(host) - performance.now() : Infinity;
      if (host && waitMs <= 0) {
        const entry = host.take();
        if (entry) {
          this.#handedOut.set(urlKey(entry.url), { host, entry });
          return entry.url;
        }
        await this.#queue.load(host, ENTRIES_PER_LOAD);
        continue;
      }

      const triedToClaim = await worker.claim();
      if (triedToClaim) continue;
      if (waiting.length > 0) {
        await new Promise((resolve) => setTimeout(resolve, Math.ceil(Math.min(waitMs, POLL_MS))));
        continue;
      }

      // Nothing seems to be left, but another process may have added URLs. Look once before saying so.
      if (rescanned) return undefined;
      await store.rescan();
      rescanned = true;
    }
    return undefined;
  }

  /** Records a URL from {@linkcode Frontier.next} as visited, and starts its host's interval. */
  async done(url: string | URL, { failed = false }: { failed?: boolean } = {}): Promise<void> {
    const key = urlKey(givenUrl(url).href);
    const handedOut = this.#handedOut.get(key);
    if (!handedOut) throw new TypeError(`${url} was not handed out by next(), or is done already`);
    this.#handedOut.delete(key);
    const { host, entry } = handedOut;
    this.#timetable.book(host.host, performance.now(), this.#options.intervalMs ?? DEFAULT_INTERVAL_MS);
    await finishEntry(this.#queue, host, entry, { state: failed ? "failed" : "done" });
  }

  /** Hands its hosts back, and closes the state unless it was given open. */
  async close(): Promise<void> {
    if (this.#closed) return;
    this.#closed = true;
    const { state } = this.#queue.store;
    await using _stateToClose = state === this.#options.state ? undefined : state;
    const worker = await this.#worker;
    await worker?.leave();
  }

  /** Closes, for `await using`. */
  [Symbol.asyncDispose](): Promise<void> {
    return this.close();
  }

  #join(): Promise<CrawlWorker> {
    const { leaseMs = DEFAULT_LEASE_MS } = this.#options;
    this.#worker ??= CrawlWorker.join(this.#queue, {
      leaseMs,
      onError: (error) => {
        this.#workerError = error;
      },
    });
    return this.#worker;
  }

  #readyAt(host: HostQueue): number {
    return this.#timetable.nextAt(host.host) ?? 0;
  }

  /** Of the hosts that this process owns, the one whose interval ends first. */
  #soonestOwned(hosts: HostQueue[]): HostQueue | undefined {
    let soonest: HostQueue | undefined;
    for (const host of hosts) {
      if (!this.#queue.owns(host)) continue;
      if (!soonest || this.#readyAt(host) < this.#readyAt(soonest)) soonest = host;
    }
    return soonest;
  }

  /** The URL's record, if this pass has met it. */
  async #readRecord(url: string | URL): Promise<UrlRecord | undefined> {
    const { host, href } = givenUrl(url);
    const { state, name } = this.#queue.store;
    const record = await readUrlRecord(state, name, host, urlKey(href));
    return record?.pass === this.#passOn(host) ? record : undefined;
  }

  #passOn(host: string): number {
    const { store } = this.#queue;
    return store.hosts.get(host)?.record.pass ?? store.pass;
  }
}
