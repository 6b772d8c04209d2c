/**
 * Commits a process's changes to a crawl: in order, many to a commit, and without locks. Each commit checks the
 * versions of the records that it relied on. If another process has changed one, the records are read again and
 * the changes are applied afresh.
 */
import type { State, StateChange, StateEntry } from "../../mod.ts";
import { type ChangeSize, countThatFit, type RecordRef } from "./commit_size.ts";
import { HostQueue } from "./host_queue.ts";
import { type CrawlRecord, type PassRef, readCrawlRecord } from "./records/crawl.ts";
import { hostKey, type HostQueueRecord, hostRecordInPass, listHostRecords, readHostRecord } from "./records/host.ts";
import { checkpointKey } from "./records/output_checkpoint.ts";
import { type ListedUrl, listUrlRecordsOfHosts } from "./records/url.ts";
import { readWorkerVersion, workerKey } from "./records/worker.ts";
import { Transaction } from "./transaction.ts";
import { UrlCache } from "./url_cache.ts";

/** A change that waits for its commit. */
interface PendingChange extends ChangeSize, Omit<PromiseWithResolvers<unknown>, "promise"> {
  apply(transaction: Transaction): unknown;
}

/** One pass of one crawl, as one process sees and changes it. */
export class PassStore {
  /** By host name. */
  readonly hosts = new Map<string, HostQueue>();
  readonly pass: number;
  readonly startedAt: number;
  /** Told of each host whose record has changed, by this process or by another. */
  onChange = (_host: HostQueue): void => {};

  readonly #urls: UrlCache;
  readonly #pending: PendingChange[] = [];
  #committing = false;
  /** The reads that the next commit must wait for. */
  readonly #reads: Promise<unknown>[] = [];
  /** This process's worker record, as it last wrote it. See {@linkcode PassStore.fenceBy}. */
  #fence?: { workerId: string; version: string | null };
  /** The error of the first commit that failed. */
  #failure?: unknown;

  /** `crawl` is the crawl's record as last read. Its value becomes `undefined` if another job deletes the crawl. */
  constructor(readonly state: State, readonly name: string, public crawl: StateEntry<CrawlRecord>) {
    this.pass = crawl.value.pass;
    this.startedAt = crawl.value.startedAt;
    this.#urls = new UrlCache(state, name);
  }

  /** Whether another job has begun a later pass, or has deleted the crawl. */
  get outdated(): boolean {
    return this.crawl.value?.pass !== this.pass;
  }

  /** The host of this name. A new one has empty counts until a change or a rescan reads its record. */
  host(name: string): HostQueue {
    let host = this.hosts.get(name);
    if (!host) {
      host = new HostQueue(name, hostRecordInPass(undefined, this));
      this.hosts.set(name, host);
    }
    return host;
  }

  /** The host's own pass, under which its queue is stored. */
  passOf({ record }: HostQueue): PassRef {
    return { state: this.state, name: this.name, pass: record.pass };
  }

  /**
   * Makes every later commit depend on this worker's record. Other workers delete that record before they take over
   * its hosts. So a worker that was only stalled can't wake up and finish entries that are now another's.
   */
  fenceBy(workerId: string): void {
    this.#fence = { workerId, version: null };
  }

  /**
   * Resolves to what `apply` returns, once the change is durable. `apply` runs again after each conflict, so it must
   * change nothing but the transaction. It may read only the hosts and URLs in `refs`. `bytes` is the most that it writes.
   */
  change<T>(refs: RecordRef[], apply: (transaction: Transaction) => T, bytes = 0): Promise<T> {
    const { promise, resolve, reject } = Promise.withResolvers<unknown>();
    this.#pending.push({ refs, apply, bytes, resolve, reject });
    if (!this.#committing) {
      this.#committing = true;
      // Changes that are asked for together can then share a commit.
      Promise.resolve().then(() => this.#commitPending());
    }
    return promise as Promise<T>;
  }

  /** Runs `read` after the changes so far, while no commit is under way, so that it agrees with what is in memory. */
  async readBetweenCommits<T>(read: () => Promise<T>): Promise<T> {
    let result: Promise<T> | undefined;
    await this.change([], (transaction) => {
      transaction.afterCommit(() => {
        result = read();
        this.#reads.push(result);
      });
    });
    return await result!;
  }

  /** Reads the crawl's record and every host's. Resolves to whether any had changed. */
  rescan(): Promise<boolean> {
    return this.readBetweenCommits(async () => {
      const crawlVersion = this.crawl.version;
      await this.#readCrawl();
      let changed = this.crawl.version !== crawlVersion;
      for await (const { host: name, entry } of listHostRecords(this.state, this.name)) {
        const host = this.host(name);
        if (entry.version === host.version) continue;
        this.#replaceHostRecord(host, entry);
        changed = true;
      }
      return changed;
    });
  }

  /** The URL records of these hosts, which are in order. Those of a crawl that is not large are all in memory. */
  urlsOf(hosts: string[]): Iterable<ListedUrl> | AsyncIterable<ListedUrl> {
    const inMemory = hosts.map((host) => this.host(host).allUrls());
    if (inMemory.every((urls) => urls !== undefined)) return inMemory.flat();
    return listUrlRecordsOfHosts(this.state, this.name, hosts);
  }

  async #readCrawl(): Promise<void> {
    this.crawl = await readCrawlRecord(this.state, this.name) as StateEntry<CrawlRecord>;
  }

  async #readHost(host: HostQueue): Promise<void> {
    const entry = await readHostRecord(this.state, this.name, host.host);
    if (entry.version !== host.version) this.#replaceHostRecord(host, entry);
  }

  /** Takes on a record that another process wrote. That process may have changed any of the host's URLs too. */
  #replaceHostRecord(host: HostQueue, { value, version }: StateEntry<HostQueueRecord | undefined>): void {
    host.version = version;
    host.record = hostRecordInPass(value, this);
    host.urls = new Map();
    host.preloaded = false;
    this.onChange(host);
  }

  async #commitPending(): Promise<void> {
    while (this.#pending.length) {
      const group = this.#pending.splice(0, countThatFit(this.#pending, this));
      try {
        if (this.#failure) throw this.#failure;
        let committed = false;
        while (!committed) committed = await this.#tryCommit(group);
        await Promise.allSettled(this.#reads.splice(0));
      } catch (error) {
        // All later changes fail too. Otherwise a page could count as done although its links were never stored.
        this.#failure ??= error;
        for (const change of group) change.reject(error);
      }
    }
    this.#committing = false;
  }

  /** Applies the changes and commits them as one. Resolves to `false` if another process came first. */
  async #tryCommit(group: PendingChange[]): Promise<boolean> {
    const hosts = await this.#load(group.flatMap(({ refs }) => refs));
    const transaction = new Transaction(this.name, this.crawl.value);
    const results = group.map(({ apply }) => apply(transaction));
    if (transaction.hosts.size > 0 && this.outdated) {
      throw new Error(`Another job has begun a new pass of the crawl ${this.name}`);
    }

    const write = transaction.writes();
    for (const { path, sync } of transaction.checkpoints.values()) {
      write.push([checkpointKey(this.name, path), await sync()]);
    }
    if (write.length) {
      const version = await this.state.commit({ check: this.#checksFor(transaction), write });
      if (!version) {
        await this.#rereadAfterConflict(hosts);
        return false;
      }
      this.#copyToMemory(transaction, version);
    }

    transaction.runAfterCommit();
    for (const host of transaction.hosts.keys()) this.onChange(host);
    group.forEach((change, i) => change.resolve(results[i]));
    return true;
  }

  /** Brings records into memory, since `apply` can't wait for a read. Resolves to their hosts. */
  async #load(refs: RecordRef[]): Promise<HostQueue[]> {
    this.#urls.trim(this.hosts.values());
    const hosts = [...new Set(refs.map(({ host }) => this.host(host)))];
    await Promise.all(hosts.map(async (host) => {
      if (host.version === undefined) await this.#readHost(host);
      await this.#urls.preload(host);
    }));

    const reads: Promise<void>[] = [];
    for (const { host: name, key } of refs) {
      const host = this.host(name);
      if (key && this.#urls.mustRead(host, key)) reads.push(this.#urls.read(host, key));
    }
    await Promise.all(reads);
    return hosts;
  }

  /** The versions that a commit relies on. A host's version also covers its URL records and its queue. */
  #checksFor(transaction: Transaction): StateChange["check"] {
    const checks: StateChange["check"] = [this.crawl];
    const fence = this.#fence;
    if (fence) checks.push({ key: workerKey(this.name, fence.workerId), version: fence.version });
    for (const { host, version } of transaction.hosts.keys()) {
      checks.push({ key: hostKey(this.name, host), version: version! });
    }
    return checks;
  }

  #copyToMemory(transaction: Transaction, version: string): void {
    if (transaction.crawl) this.crawl = { key: this.crawl.key, value: transaction.crawl, version };
    if (transaction.worker && this.#fence) this.#fence.version = version;
    for (const [host, record] of transaction.hosts) {
      host.record = record;
      host.version = version;
    }
    for (const [host, records] of transaction.urls) {
      for (const [key, record] of records) this.#urls.remember(host, key, record);
    }
  }

  /** Reads again what a failed commit had checked. It throws if the fence failed, since no retry can mend that. */
  async #rereadAfterConflict(hosts: HostQueue[]): Promise<void> {
    const fence = this.#fence;
    const [workerVersion] = await Promise.all([
      fence ? readWorkerVersion(this.state, this.name, fence.workerId) : undefined,
      this.#readCrawl(),
      ...hosts.map((host) => this.#readHost(host)),
    ]);
    if (fence && workerVersion !== fence.version) {
      throw new Error(
        "This worker stood still for longer than its lease, and the others took over. Run it again to rejoin",
      );
    }
  }
}
