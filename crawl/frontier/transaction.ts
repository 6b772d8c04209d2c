/** The changes of one commit to a crawl's records. */
import type { StateChange, StateKey } from "../../mod.ts";
import type { HostQueue } from "./host_queue.ts";
import { crawlKey, type CrawlRecord } from "./records/crawl.ts";
import { hostKey, type HostQueueRecord } from "./records/host.ts";
import type { PendingCheckpoint } from "./records/output_checkpoint.ts";
import { type QueueEntry, queueEntryKey } from "./records/queue_entry.ts";
import { updatedUrlRecord, type UrlRecord, urlRecordKey, type UrlUpdate } from "./records/url.ts";
import { workerKey, type WorkerRecord } from "./records/worker.ts";

/**
 * One commit in the making. It edits copies, and reads see those edits. What the process has in memory changes only
 * once the commit has succeeded, so a transaction that loses to another worker's can simply be thrown away.
 */
export class Transaction {
  /** The records that have been edited. `PassStore` reads these; change them through the methods. */
  readonly hosts = new Map<HostQueue, HostQueueRecord>();
  readonly urls = new Map<HostQueue, Map<string, UrlRecord | undefined>>();
  crawl?: CrawlRecord;
  worker?: { id: string; record: WorkerRecord | undefined };

  readonly #name: string;
  readonly #storedCrawl: CrawlRecord;
  readonly #plainWrites: StateChange["write"] = [];
  /** By path. Only a file's last checkpoint needs storing. */
  readonly checkpoints = new Map<string, PendingCheckpoint>();
  readonly #afterCommit: (() => void)[] = [];

  constructor(name: string, storedCrawl: CrawlRecord) {
    this.#name = name;
    this.#storedCrawl = storedCrawl;
  }

  readCrawl(): Readonly<CrawlRecord> {
    return this.crawl ?? this.#storedCrawl;
  }

  /** The crawl's record, to be changed in place. */
  editCrawl(): CrawlRecord {
    if (!this.#storedCrawl) throw new Error(`Another job has deleted the crawl ${this.#name}`);
    this.crawl ??= structuredClone(this.#storedCrawl);
    return this.crawl;
  }

  readHost(host: HostQueue): Readonly<HostQueueRecord> {
    return this.hosts.get(host) ?? host.record;
  }

  /** The host's record, to be changed in place. */
  editHost(host: HostQueue): HostQueueRecord {
    let record = this.hosts.get(host);
    if (!record) {
      record = { ...host.record };
      this.hosts.set(host, record);
    }
    return record;
  }

  /** A URL's record, of any pass. The change must have named it in its `RecordRef`s, or it may not be in memory. */
  readUrl(host: HostQueue, key: string): UrlRecord | undefined {
    const edited = this.urls.get(host);
    return edited?.has(key) ? edited.get(key) : host.urls.get(key);
  }

  /** Replaces a URL's record, or deletes it, and keeps the host's counts of records right. */
  setUrl(host: HostQueue, key: string, record: UrlRecord | undefined): void {
    const old = this.readUrl(host, key);
    const counts = this.editHost(host);
    if (old) counts.known--;
    if (record) counts.known++;
    if (old?.pass === counts.pass) counts.seen--;
    if (record?.pass === counts.pass) counts.seen++;

    if (!this.urls.has(host)) this.urls.set(host, new Map());
    this.urls.get(host)!.set(key, record);
  }

  /** Records what this pass has found out about a URL. */
  updateUrl(host: HostQueue, key: string, url: string, update: UrlUpdate): void {
    const { pass } = this.readHost(host);
    this.setUrl(host, key, updatedUrlRecord(this.readUrl(host, key), { pass, url, key }, update));
    // A paused pass is compared as far as it has come, and again once it has got further.
    this.editHost(host).comparedFor = undefined;
  }

  /** Stores a new entry in the host's queue, and returns it with its sequence number. */
  addEntry(host: HostQueue, fields: Omit<QueueEntry, "seq">): QueueEntry {
    const counts = this.editHost(host);
    counts.seq++;
    counts.queued++;
    if (fields.isWritten) counts.rereads = (counts.rereads ?? 0) + 1;
    const entry = { ...fields, seq: counts.seq };
    this.#plainWrites.push([queueEntryKey(this.#name, counts.pass, host.host, entry), entry]);
    return entry;
  }

  /** Deletes an entry that was taken from the host's queue. */
  removeEntry(host: HostQueue, entry: QueueEntry): void {
    const counts = this.editHost(host);
    counts.queued--;
    if (entry.isWritten) counts.rereads!--;
    this.#plainWrites.push([queueEntryKey(this.#name, counts.pass, host.host, entry), undefined]);
    this.afterCommit(() => host.taken.delete(entry.seq));
  }

  /** Writes, or with `undefined` deletes, a record that no host's version covers. */
  setRecord(key: StateKey, value: unknown): void {
    this.#plainWrites.push([key, value]);
  }

  setCheckpoint(checkpoint: PendingCheckpoint): void {
    this.checkpoints.set(checkpoint.path, checkpoint);
  }

  /** Replaces this process's own worker record, or deletes it. */
  setWorker(id: string, record: WorkerRecord | undefined): void {
    this.worker = { id, record };
  }

  /** Runs `step` only if this transaction is committed. Changes to memory belong here. */
  afterCommit(step: () => void): void {
    this.#afterCommit.push(step);
  }

  /** For `PassStore`: everything that the commit must write, but for the checkpoints. */
  writes(): StateChange["write"] {
    const name = this.#name;
    const writes = [...this.#plainWrites];
    for (const [{ host }, record] of this.hosts) writes.push([hostKey(name, host), record]);
    for (const [{ host }, records] of this.urls) {
      for (const [key, record] of records) writes.push([urlRecordKey(name, host, key), record]);
    }
    if (this.crawl) writes.push([crawlKey(name), this.crawl]);
    if (this.worker) writes.push([workerKey(name, this.worker.id), this.worker.record]);
    return writes;
  }

  /** For `PassStore`, once the commit has succeeded. */
  runAfterCommit(): void {
    for (const step of this.#afterCommit) step();
  }
}
