/** The frontier by itself, as a store of URLs. */
import { type FetcherOptions, State } from "../../mod.ts";
import type { SkipReason } from "../discovery/scope.ts";
import { StartList, type StartUrls } from "../discovery/start_list.ts";
import { givenUrl, urlKey } from "../discovery/url_key.ts";
import type { Site } from "./pass_store.ts";
import { addGiven, checkName, openPass, readPass } from "./pass.ts";
import { Queue } from "./queue.ts";
import type { Entry, UrlRecord } from "./records.ts";
import { type HostStatus, hostStatus } from "./status.ts";
import { Worker } from "./worker.ts";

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
 * for (let url; (url = await frontier.next());) await frontier.done(url);
 * strictEqual(await frontier.visited("https://example.org/a"), true);
 * ```
 */
export class Frontier implements AsyncDisposable {
  readonly #queue: Queue;
  readonly #options: FrontierOptions;
  readonly #out = new Map<string, [Site, Entry]>();
  readonly #readyAt = new Map<Site, number>();
  #worker?: Promise<Worker>;
  #error?: unknown;
  #closed = false;

  private constructor(queue: Queue, options: FrontierOptions) {
    [this.#queue, this.#options] = [queue, options];
  }

  /** Opens the latest pass of the named crawl, or makes an empty one. */
  static async open(options: FrontierOptions = {}): Promise<Frontier> {
    const name = checkName(options.name ?? "default");
    const state = options.state instanceof State ? options.state : await State.open(options.state);
    return new Frontier(new Queue(await readPass(state, name) ?? (await openPass(state, name))[0]), options);
  }

  /** Queues the URLs that are not known yet, and resolves to how many those were. A higher priority goes first. */
  async add(urls: StartUrls, { priority = 0 }: { priority?: number } = {}): Promise<number> {
    if (!Number.isFinite(priority)) throw new TypeError(`A priority must be a number, not ${priority}`);
    return await addGiven(this.#queue, new StartList(urls), () => priority);
  }

  /** Whether the URL, in any spelling, has been added or met. */
  async known(url: string | URL): Promise<boolean> {
    return !!await this.#read(url);
  }

  /** Whether it has had its turn, with success or without. */
  async visited(url: string | URL): Promise<boolean> {
    return ["done", "redirected", "failed"].includes((await this.#read(url))?.state ?? "");
  }

  /** The counts of each host. */
  async hosts(): Promise<HostStatus[]> {
    await this.#queue.ledger.rescan();
    return [...this.#queue.ledger.sites.values().filter(({ record }) => record.seen).map(hostStatus)];
  }

  /** The URLs of one host, or of all. */
  async *list(host?: string): AsyncGenerator<StoredUrl> {
    const { state, name, pass } = this.#queue.ledger;
    for await (const { key, value } of state.list<UrlRecord>(["url", name, ...host ? [host.toLowerCase()] : []])) {
      if (value.pass !== pass) continue;
      const why = value.why && { reason: value.why[0], rule: value.why[1] };
      yield { url: value.url ?? key[3] as string, state: value.state === "claimed" ? "queued" : value.state, ...why };
    }
  }

  /**
   * Waits for a host to be ready and gives its best URL, or `undefined` if no host has one to give. A host gives
   * one URL at a time. A URL stays queued until it is {@linkcode Frontier.done}, so a crash loses none.
   */
  async next(): Promise<string | undefined> {
    const queue = this.#queue;
    const { leaseMs = 6000 } = this.#options;
    const worker = await (this.#worker ??= Worker.join(queue, { leaseMs, onError: (error) => this.#error = error }));
    const readyAt = (site: Site) => this.#readyAt.get(site) ?? 0;
    for (let rescanned = false; !this.#closed;) {
      if (this.#error) throw this.#error;
      const free = [...queue.ledger.sites.values().filter((site) => site.record.queued && !site.taken.size)];
      const own = free.filter((site) => queue.owns(site));
      const site = own.length ? own.reduce((a, b) => readyAt(b) < readyAt(a) ? b : a) : undefined;
      const waitMs = site ? readyAt(site) - performance.now() : Infinity;
      if (site && waitMs <= 0) {
        const entry = queue.take(site);
        if (entry) return this.#out.set(urlKey(entry.url), [site, entry]) && entry.url;
        await queue.load(site, 16);
      } else if (await worker.claim()) continue;
      else if (free.length) await new Promise((resolve) => setTimeout(resolve, Math.ceil(Math.min(waitMs, 100))));
      else if (rescanned) break;
      else rescanned = await queue.ledger.rescan().then(() => true);
    }
  }

  /** Records a URL from {@linkcode Frontier.next} as visited, and starts its host's interval. */
  async done(url: string | URL, { failed = false }: { failed?: boolean } = {}): Promise<void> {
    const key = urlKey(givenUrl(url).href);
    const [site, entry] = this.#out.get(key) ?? [];
    if (!site || !entry) throw new TypeError(`${url} was not handed out by next(), or is done already`);
    this.#out.delete(key);
    this.#readyAt.set(site, performance.now() + (this.#options.intervalMs ?? 1000));
    await this.#queue.finish(site, entry, { state: failed ? "failed" : "done" });
  }

  /** Hands its hosts back, and closes the state unless it was given open. */
  async close(): Promise<void> {
    if (this.#closed) return;
    this.#closed = true;
    const { state } = this.#queue.ledger;
    await using _state = state === this.#options.state ? undefined : state;
    await (await this.#worker)?.leave();
  }

  /** Closes, for `await using`. */
  [Symbol.asyncDispose](): Promise<void> {
    return this.close();
  }

  async #read(input: string | URL): Promise<UrlRecord | undefined> {
    const [{ host, href }, { state, name, pass }] = [givenUrl(input), this.#queue.ledger];
    const { value } = await state.get<UrlRecord>(["url", name, host, urlKey(href)]);
    return value?.pass === pass ? value : undefined;
  }
}
