/** One process's place among the workers of a crawl: staying alive, sharing the hosts, and taking over. */
import type { StateEntry } from "../../mod.ts";
import type { Draft, Site } from "./pass_store.ts";
import type { Queue } from "./queue.ts";
import type { WorkerRecord } from "./records.ts";

const CLAIMS_AT_ONCE = 80;
/** A record that is overdue by more than any sane difference between clocks needs no watching. */
const MOST_SKEW_MS = 60_000;

/** Options of {@linkcode Worker.join}. */
export interface WorkerOptions {
  leaseMs: number;
  /** This worker's output, which it has locked: whoever wrote to it before is dead. */
  output?: string;
  /** Called with the output of a worker that has died. */
  recover?(output: string): Promise<void>;
  onError(error: unknown): void;
}

/** A worker owns hosts, and only the owner takes from a host's queue. Any worker adds to it. */
export class Worker {
  readonly id = crypto.randomUUID().slice(0, 13);
  /** The other workers, with when this one first saw each record's version. */
  #others = new Map<string, { version: string | null; since: number }>();
  /** Ids are never used again, so a worker that is gone stays gone. */
  #gone = new Set<string>();
  #beatAt = 0;
  #rescanAt = 0;
  #timer?: ReturnType<typeof setTimeout>;
  #ticking?: Promise<void>;
  #left = false;

  private constructor(readonly queue: Queue, readonly options: WorkerOptions) {}

  static async join(queue: Queue, options: WorkerOptions): Promise<Worker> {
    const worker = new Worker(queue, options);
    queue.worker = worker.id;
    queue.ledger.fence = { key: ["worker", queue.ledger.name, worker.id], version: null };
    await worker.#tick();
    return worker;
  }

  /** Whether a site has an owner that still counts. */
  isOwned({ record: { owner } }: Site): boolean {
    return owner === this.id || this.#others.has(owner!);
  }

  /** Takes more hosts that have work, up to a fair share. Resolves to whether it tried for any. */
  async claim(): Promise<boolean> {
    const { state, name, sites } = this.queue.ledger;
    const room = Math.min(CLAIMS_AT_ONCE, this.#room());
    const free = [
      ...sites.values().filter((site) => site.record.queued && !this.isOwned(site)).take(Math.max(room, 0)),
    ];
    for (const owner of new Set(free.map(({ record }) => record.owner))) {
      if (!owner || this.#gone.has(owner)) continue;
      const { version } = await state.get(["worker", name, owner]);
      version ? this.#others.set(owner, { version, since: performance.now() }) : this.#gone.add(owner);
    }
    await Promise.all(free.map((site) =>
      this.queue.ledger.change([{ host: site.host }], (draft) => {
        const { owner, queued } = draft.peek(site);
        if (!queued || owner && !this.#gone.has(owner)) return;
        Object.assign(draft.edit(site), { owner: this.id, heldUntil: undefined, heldWhy: undefined });
        draft.after.push(() => site.front = []);
      })
    ));
    return free.length > 0;
  }

  /** Under a page limit, asks for leave to fetch one page. There is none while the pages under way may use it up. */
  ticket(limit: number): Promise<boolean> {
    const { ledger } = this.queue;
    return ledger.change([], (draft) => {
      const { pages, tickets } = draft.crawl ?? ledger.crawl.value;

      if (Object.values(tickets).reduce((sum, n) => sum + n, pages) >= limit) return false;
      draft.editCrawl().tickets[this.id] = (tickets[this.id] ?? 0) + 1;
      return true;
    });
  }

  /** Hands a ticket in, used or not. */
  punch(draft: Draft, used: boolean): void {
    const crawl = draft.editCrawl();
    crawl.tickets[this.id]--;
    if (used) crawl.pages++;
  }

  /** Frees its hosts at once. What it had taken and not finished is still queued. */
  async leave(): Promise<void> {
    this.#left = true;
    clearTimeout(this.#timer);
    await this.#ticking;
    const { ledger } = this.queue;
    await ledger.change([], (draft) => {
      draft.last.set("worker", [ledger.fence!.key, undefined]);
      if (ledger.crawl.value?.tickets[this.id]) delete draft.editCrawl().tickets[this.id];
    });
  }

  /** How many more hosts its share allows, or less than 0. A host that is held is no work. */
  #room(): number {
    if (!this.#others.size) return Infinity;
    let [all, mine] = [0, 0];
    for (const site of this.queue.ledger.sites.values()) {
      if (!site.record.queued || this.isOwned(site) && site.record.heldUntil! > Date.now()) continue;
      all++;
      if (this.queue.owns(site)) mine++;
    }
    return Math.ceil(all / (this.#others.size + 1)) - mine;
  }

  async #tick(): Promise<void> {
    const { ledger } = this.queue;
    const { leaseMs, output, onError } = this.options;
    const start = performance.now();
    if (start >= this.#beatAt) {
      this.#beatAt = start + leaseMs / 4;
      const record: WorkerRecord = { until: Date.now() + leaseMs, leaseMs, output };
      await ledger.change([], (draft) => draft.last.set("worker", [ledger.fence!.key, record]));
    }
    const hadCompany = this.#others.size > 0;
    await this.#watch();
    if (hadCompany && !this.#others.size || this.#others.size && performance.now() >= this.#rescanAt) {
      const before = performance.now();
      await ledger.rescan();
      this.#rescanAt = performance.now() + 10 * (performance.now() - before);
      this.#shed();
    }
    await this.#handOver();
    if (this.#left) return;
    this.#timer = setTimeout(() => this.#ticking = this.#tick().catch(onError), Math.min(leaseMs / 8, 200));
  }

  /** A worker is dead once its record has stood still for a lease on our own clock, so clocks needn't agree. */
  async #watch(): Promise<void> {
    const { state, name } = this.queue.ledger;
    const { output } = this.options;
    const others = new Map<string, { version: string | null; since: number }>();
    for await (const entry of state.list<WorkerRecord>(["worker", name])) {
      const id = entry.key[2] as string;
      if (id === this.id) continue;
      const [seen, now] = [this.#others.get(id), performance.now()];
      const since = seen?.version === entry.version ? seen.since : now;
      const overdueMs = Date.now() - entry.value.until;
      const dead = now - since > entry.value.leaseMs || overdueMs > MOST_SKEW_MS ||
        output && entry.value.output === output;
      if (!dead || !await this.#bury(entry)) others.set(id, { version: entry.version, since });
    }
    this.#others = others;
  }

  async #bury({ key, value, version }: StateEntry<WorkerRecord>): Promise<boolean> {
    const { ledger } = this.queue;
    const crawl = await ledger.state.get<{ tickets: Record<string, number> }>(ledger.crawl.key);
    delete crawl.value?.tickets[key[2]];
    const write: [typeof key, unknown][] = [[key, undefined], [crawl.key, crawl.value]];
    if (!await ledger.state.commit({ check: [{ key, version }, crawl], write })) return false;
    await ledger.rescan();
    if (value.output && value.output !== this.options.output) await this.options.recover?.(value.output);
    return true;
  }

  /** Takes no more from the hosts beyond its share, for a worker that has joined. */
  #shed(): void {
    const own = this.queue.ledger.sites.values().filter((site) => this.queue.owns(site) && site.record.queued);
    for (const site of own.take(Math.max(0, -this.#room()))) site.leaving = true;
  }

  /** Lets go of those hosts, each once what was taken from it is done. */
  async #handOver(): Promise<void> {
    const idle = this.queue.ledger.sites.values().filter((site) => site.leaving && !site.taken.size);
    await Promise.all(idle.map((site) => this.queue.note(site, { owner: undefined }).then(() => site.leaving = false)));
  }
}
