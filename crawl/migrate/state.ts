/**
 * Converts one crawl from format 1 or 2. No old record is changed until all that is made from it is stored. Each host
 * is then switched by one commit, and the crawl's own record goes last. So a job that is killed on the way loses nothing.
 */
import type { State, StateChange, StateEntry } from "../../mod.ts";
import { CRAWL_FORMAT, type CrawlRecord, readCrawlRecord } from "../frontier/records/crawl.ts";
import { deleteAll } from "../frontier/records/delete_all.ts";
import { hostPrefix, type HostQueueRecord } from "../frontier/records/host.ts";
import { listEntries, type QueueEntry, queueEntryKey } from "../frontier/records/queue_entry.ts";
import { urlPrefix } from "../frontier/records/url.ts";
import { workerPrefix } from "../frontier/records/worker.ts";
import { History, ledgerKey } from "../history/history.ts";
import { isRepeatable } from "../request.ts";
import { HostConversion } from "./beliefs.ts";
import { OLD_KINDS, type OldHost, type OldUrl, type Snapshot } from "./old_records.ts";

type Writes = StateChange["write"];

/** Before all that the pass still has to do, as they were. */
const REREAD_PRIORITY = 1_000_000;
const WRITES_PER_COMMIT = 15;

/**
 * A pass that is half done has no visits for the pages that it has read. They are queued once more, to be read from the
 * cache. Their rows are not given out again.
 */
function entriesToReread(host: OldHost, urls: Map<string, OldUrl>): QueueEntry[] {
  const entries: QueueEntry[] = [];
  for (const [key, { pass, state, url = key, reachedBy }] of urls) {
    if (pass !== host.pass || !["done", "redirected", "failed"].includes(state)) continue;
    const isSitemap = key.startsWith("sitemap ");
    const found = isSitemap ? { kind: "sitemap" as const } : { ...reachedBy, key };
    const entry = { depth: 0, ...found, url, priority: REREAD_PRIORITY, seq: host.seq + entries.length + 1 };
    if (isRepeatable(entry)) entries.push({ ...entry, isWritten: true });
  }
  return entries;
}

/** `others` is the number of entries that stay in its queue. */
function hostAfter(old: OldHost, rereads: number, others: number): HostQueueRecord & Pick<OldHost, "isConverted"> {
  const { pass, carriedInto, sessionParameters, start, heldUntil, heldWhy, downSince } = old;
  const { known, seen, done, failed, skipped, pages, served, tally: { items, optOuts } = {} } = old;
  return {
    ...{ pass, carriedInto, sessionParameters, start, heldUntil, heldWhy, downSince },
    ...{ known, seen, done, failed, skipped, pages, served, items, optOuts, rereads },
    queued: others + rereads,
    seq: old.seq + rereads,
    isConverted: true,
  };
}

class CrawlConversion {
  constructor(readonly history: History, readonly crawl: StateEntry<CrawlRecord>) {}

  async run(): Promise<void> {
    const { state, name } = this.history;
    const hosts = await Array.fromAsync(state.list<OldHost>(hostPrefix(name)));
    const isUnfinished = !this.crawl.value.finishedAt;
    const snapshots = await Array.fromAsync(state.list<Snapshot>(["snapshot", name]), ({ value }) => value);
    const snapshotsByHost = Map.groupBy(snapshots, ({ host }) => host);
    for (const host of hosts.filter(({ value }) => !value.isConverted)) {
      await this.#convertHost(host, snapshotsByHost.get(host.key[2] as string) ?? [], isUnfinished);
    }
    for (const kind of OLD_KINDS) await deleteAll(state, [kind, name]);
    await this.#convertWorkers();
    const { value } = this.crawl;
    const converted = {
      ...value,
      format: CRAWL_FORMAT,
      changesSince: value.pass,
    };
    await state.commit({ check: [this.crawl], write: [[this.crawl.key, converted]] });
  }

  /** Every commit checks the host's record, so of two jobs that convert at once, the slower does no harm. */
  async #convertHost(stored: StateEntry<OldHost>, snapshots: Snapshot[], isUnfinished: boolean): Promise<void> {
    const { state, name } = this.history;
    const { pass, startedAt } = this.crawl.value;
    const host = stored.key[2] as string;
    const record = stored.value;
    const urls = new Map<string, OldUrl>();
    for await (const { key, value } of state.list<OldUrl>([...urlPrefix(name), host])) {
      urls.set(key[3] as string, value);
    }
    const ledger = await new HostConversion(this.history, { host, record, urls, snapshots, pass, startedAt }).ledger();

    const isInPass = record.pass === pass || record.carriedInto?.includes(startedAt);
    const entries = isUnfinished && isInPass ? entriesToReread(record, urls) : [];
    const writes: Writes = entries.map((entry) => [queueEntryKey(name, record.pass, host, entry), entry]);
    for (const [key, { state: urlState }] of urls) {
      if (urlState === "gone") writes.push([[...urlPrefix(name), host, key], { pass: 0, state: "done" }]);
    }
    // The reports of what had gone stood in the queue. The ledger has those removals now.
    const queued = await Array.fromAsync(listEntries({ state, name, pass: record.pass }, host));
    const reports = queued.filter(({ kind }) => kind as string === "gone");
    for (const entry of reports) writes.push([queueEntryKey(name, record.pass, host, entry), undefined]);
    for (let start = 0; start < writes.length; start += WRITES_PER_COMMIT) {
      await state.commit({ check: [stored], write: writes.slice(start, start + WRITES_PER_COMMIT) });
    }
    const others = queued.filter(({ kind, isWritten }) => kind as string !== "gone" && !isWritten).length;
    const converted = hostAfter(record, entries.length, others);
    await state.commit({ check: [stored], write: [[stored.key, converted], [ledgerKey(name, host), ledger]] });
  }

  /** In format 1, a worker had one `output`. */
  async #convertWorkers(): Promise<void> {
    const { state, name } = this.history;
    for await (const worker of state.list<{ output?: string }>(workerPrefix(name))) {
      const { output, ...record } = worker.value;
      if (output) await state.commit({ check: [worker], write: [[worker.key, { ...record, outputs: [output] }]] });
    }
  }
}

export async function convertCrawl(state: State, name: string): Promise<void> {
  const history = await History.open(state, name);
  // The last commit fails if another job has touched the crawl meanwhile.
  while (true) {
    const crawl = await readCrawlRecord(state, name);
    if (!crawl.value || crawl.value.format === CRAWL_FORMAT) return;
    await new CrawlConversion(history, crawl as StateEntry<CrawlRecord>).run();
  }
}
