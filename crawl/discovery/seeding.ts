/** Queues a crawl's start URLs, host by host, which needs few reads and little memory. */
import type { StartList, StartsOfHost } from "./start_list.ts";
import type { FollowRequest } from "../extract/follow.ts";
import type { RequestBodies } from "../history/request_bodies.ts";
import { type CrawlRequest, requestKey } from "../request.ts";
import type { Skip } from "../skip.ts";
import type { Candidate, Queue } from "../frontier/queue.ts";

/** Options of {@linkcode Seeding}. */
export interface SeedingOptions {
  priority(url: string): number;
  /** Called before anything is queued, with each request that is more than a URL. It throws for a bad one. */
  check?(request: CrawlRequest): void;
  /** Needed if a start may have a large body. */
  bodies?: RequestBodies;
  /** Told of each start whose data is not used, since an earlier start is the same page. */
  onSkip?(skip: Skip): void;
  signal?: AbortSignal;
}

const URLS_AT_ONCE = 1000;

/** Making one checks every URL, so that a bad one queues nothing. A crawl may go on while it runs. */
export class Seeding {
  readonly #waiting: Map<string, StartsOfHost>;
  readonly #underWay = new Map<string, Promise<void>>();
  #lastChange?: Promise<void>;
  #uncommitted = 0;
  #newCount = 0;

  constructor(readonly queue: Queue, list: StartList, readonly options: SeedingOptions) {
    this.#waiting = list.byHost(options.check);
  }

  /** Resolves to how many URLs were new, once all are stored. */
  async run(): Promise<number> {
    for (const host of this.#waiting.keys()) await this.seedHost(host);
    await Promise.all(this.#underWay.values());
    await this.#lastChange;
    return this.#newCount;
  }

  /**
   * Once this has resolved, the host's start URLs come before any later change. A link must wait for that: if it were
   * queued first, its page would lose the depth and the data that the list gives it.
   */
  seedHost(host: string): Promise<void> | undefined {
    const starts = this.#waiting.get(host);
    if (starts) {
      this.#waiting.delete(host);
      this.#underWay.set(host, this.#add(host, starts).finally(() => this.#underWay.delete(host)));
    }
    return this.#underWay.get(host);
  }

  async #add(host: string, starts: StartsOfHost): Promise<void> {
    const { signal } = this.options;
    const keys = new Set<string>();
    for (const requests of starts.inBatches(URLS_AT_ONCE)) {
      signal?.throwIfAborted();
      if (starts.hasData) this.#reportMerged(requests, keys);
      const candidates = await this.#candidatesOf(host, requests);
      this.#lastChange = this.queue.add(candidates).then((added) => {
        this.#newCount += added.length;
      });
      // A failure is not lost here: every later change fails too, and the last one is awaited.
      this.#lastChange.catch(() => {});
      this.#uncommitted += requests.length;
      if (this.#uncommitted < URLS_AT_ONCE) continue;
      this.#uncommitted = 0;
      await this.#lastChange;
    }
  }

  async #candidatesOf(host: string, requests: FollowRequest[]): Promise<Candidate[]> {
    const { priority, bodies } = this.options;
    const candidates: Candidate[] = [];
    for (const given of requests) {
      const request = given.body && bodies ? await bodies.store(given) : given;
      candidates.push({
        ...request,
        host,
        depth: 0,
        priority: request.priority ?? priority(request.url),
        kind: "start",
      });
    }
    return candidates;
  }

  /** `keys` are those of the host's earlier starts. The queue can't tell, since it may have a start from an earlier run. */
  #reportMerged(requests: FollowRequest[], keys: Set<string>): void {
    for (const request of requests) {
      const { url, data } = request;
      const key = requestKey(request);
      if (data && keys.has(key)) {
        this.options.onSkip?.({
          url,
          reason: "duplicate",
          rule: "an earlier start URL is the same page",
          start: true,
          data,
        });
      }
      keys.add(key);
    }
  }
}
