/** Applies a process's changes to a crawl in order, many to a commit, and again if another process came first. */
import { crc32 } from "node:zlib";
import type { State, StateChange, StateEntry, StateKey } from "../../mod.ts";
import { type CrawlRecord, type Entry, inPass, type SiteRecord, type UrlRecord } from "./records.ts";

/** Where a URL's record is. Without a key, just the host. */
export interface Place {
  host: string;
  key?: string;
}

/** What this process knows of a host. */
export class Site {
  /** `undefined` until the record has been read. */
  version?: string | null;
  /** Some of its URL records, as of `version`. If `complete`, the ledger's filter has the keys of all. */
  urls = new Map<string, UrlRecord | undefined>();
  complete = false;
  /** The front of the queue, and what has been taken from it. Only the owner has these. */
  front: Entry[] = [];
  readonly taken = new Set<number>();
  /** Nothing more is taken from it: it is being handed to another worker. */
  leaving = false;

  constructor(readonly host: string, public record: SiteRecord) {}
}

interface Change extends PromiseWithResolvers<unknown> {
  places: Place[];
  /** The most bytes that it writes besides URL records. */
  bytes: number;
  apply(draft: Draft): unknown;
}

/** A commit's limits, less room for the crawl's own records. Each place may cost three keys. */
const LIMITS = { hosts: 90, places: 280, keyBytes: 70_000, bytes: 500_000 };
const MOST_CACHED = 20_000;
const MOST_PRELOADED = 15_000;

/** Says of most keys that were never added that they weren't, in 4 MiB however many there are. */
class KeyFilter {
  readonly #bits = new Uint8Array(1 << 22);

  add(key: string): void {
    const bit = crc32(key) >>> 7;
    this.#bits[bit >> 3] |= 1 << (bit & 7);
  }

  mayHave(key: string): boolean {
    const bit = crc32(key) >>> 7;
    return !!(this.#bits[bit >> 3] & 1 << (bit & 7));
  }
}

/** One commit in the making. Nothing in memory changes until it has succeeded. */
export class Draft {
  readonly sites = new Map<Site, SiteRecord>();
  readonly urls = new Map<Site, Map<string, UrlRecord | undefined>>();
  readonly write: StateChange["write"] = [];
  readonly after: (() => void)[] = [];
  /** Writes of which only the last counts. */
  readonly last = new Map<string, [StateKey, unknown]>();
  crawl?: CrawlRecord;

  constructor(readonly ledger: Ledger) {}

  peek(site: Site): Readonly<SiteRecord> {
    return this.sites.get(site) ?? site.record;
  }

  edit(site: Site): SiteRecord {
    if (!this.sites.has(site)) this.sites.set(site, { ...site.record });
    return this.sites.get(site)!;
  }

  editCrawl(): CrawlRecord {
    return this.crawl ??= structuredClone(this.ledger.crawl.value);
  }

  url(site: Site, key: string): UrlRecord | undefined {
    const changed = this.urls.get(site);
    return changed?.has(key) ? changed.get(key) : site.urls.get(key);
  }

  setUrl(site: Site, key: string, record: UrlRecord | undefined): void {
    const [old, counts] = [this.url(site, key), this.edit(site)];
    counts.known += +!!record - +!!old;
    counts.seen += +(record?.pass === counts.pass) - +(old?.pass === counts.pass);
    if (!this.urls.has(site)) this.urls.set(site, new Map());
    this.urls.get(site)!.set(key, record);
  }
}

/** One pass of one crawl, as one process sees and changes it. */
export class Ledger {
  readonly sites = new Map<string, Site>();
  readonly pass: number;
  /** The worker record that each commit is checked against. */
  fence?: { key: StateKey; version: string | null };
  /** Told of each site whose record has changed. */
  onChange = (_site: Site): void => {};
  #changes: Change[] = [];
  #running?: Promise<void>;
  #reads: Promise<unknown>[] = [];
  readonly #filter = new KeyFilter();
  #cached = 0;
  #broken?: unknown;

  constructor(readonly state: State, readonly name: string, public crawl: StateEntry<CrawlRecord>) {
    this.pass = crawl.value.pass;
  }

  /** Whether a later pass has begun. */
  get outdated(): boolean {
    return this.crawl.value?.pass !== this.pass;
  }

  site(host: string): Site {
    if (!this.sites.has(host)) this.sites.set(host, new Site(host, inPass(undefined, this.pass)));
    return this.sites.get(host)!;
  }

  /** Resolves once the change is durable. `apply` may run more than once, and may read only `places`. */
  change<T>(places: Place[], apply: (draft: Draft) => T, bytes = 0): Promise<T> {
    const change = { places, apply, bytes, ...Promise.withResolvers<unknown>() };
    this.#changes.push(change);
    this.#running ??= Promise.resolve().then(() => this.#run());
    return change.promise as Promise<T>;
  }

  /** Runs a read while no commit is under way. */
  async between<T>(read: () => Promise<T>): Promise<T> {
    const { result } = await this.change([], (draft) => {
      const box: { result?: Promise<T> } = {};
      draft.after.push(() => this.#reads.push(box.result = read()));
      return box;
    });
    return await result!;
  }

  /** Reads the crawl's record and every site's. Resolves to whether any had changed. */
  rescan(): Promise<boolean> {
    return this.between(async () => {
      let changed = await this.#readCrawl();
      for await (const entry of this.state.list<SiteRecord>(["site", this.name])) {
        changed = this.#adopt(this.site(entry.key[2] as string), entry) || changed;
      }
      return changed;
    });
  }

  async #readCrawl(): Promise<boolean> {
    const before = this.crawl.version;
    this.crawl = await this.state.get(this.crawl.key) as StateEntry<CrawlRecord>;
    return before !== this.crawl.version;
  }

  #adopt(site: Site, { value, version }: StateEntry<SiteRecord | undefined>): boolean {
    if (version === site.version) return false;
    site.version = version;
    site.record = inPass(value, this.pass);
    [site.urls, site.complete] = [new Map(), false];
    this.onChange(site);
    return true;
  }

  async #readSite(site: Site): Promise<void> {
    this.#adopt(site, await this.state.get<SiteRecord>(["site", this.name, site.host]));
  }

  async #run(): Promise<void> {
    while (this.#changes.length) {
      const group = this.#nextGroup();
      try {
        if (this.#broken) throw this.#broken;
        while (!await this.#commit(group));
        await Promise.allSettled(this.#reads.splice(0));
      } catch (error) {
        // A page must not count as done once the commit of its links has failed.
        this.#broken ??= error;
        for (const change of group) change.reject(error);
      }
    }
    this.#running = undefined;
  }

  #nextGroup(): Change[] {
    const hosts = new Set<string>();
    const overhead = 3 * this.name.length + 40;
    let [places, keyBytes, bytes] = [0, 0, 0];
    const end = this.#changes.findIndex((change) => {
      for (const { host, key = "" } of change.places) {
        const size = overhead + host.length;
        keyBytes += (hosts.size < hosts.add(host).size ? 5 : 3) * size + key.length;
      }
      places += change.places.length;
      bytes += change.bytes;
      return hosts.size > LIMITS.hosts || places > LIMITS.places || keyBytes > LIMITS.keyBytes || bytes > LIMITS.bytes;
    });
    return this.#changes.splice(0, end < 0 ? Infinity : Math.max(end, 1));
  }

  /** Brings the places into memory. A site that this pass hasn't touched is read whole, which is far cheaper. */
  async #load(places: Place[]): Promise<Site[]> {
    if (this.#cached > MOST_CACHED) {
      for (const site of this.sites.values()) site.urls.clear();
      this.#cached = 0;
    }
    const sites = [...new Set(places.map(({ host }) => this.site(host)))];
    await Promise.all(sites.map(async (site) => {
      if (site.version === undefined) await this.#readSite(site);
      if (site.complete || site.record.seen || site.record.known > MOST_PRELOADED) return;
      const records = site.record.known ? this.state.list<UrlRecord>(["url", this.name, site.host]) : [];
      for await (const { key, value } of records) this.#remember(site, key[3] as string, value);
      site.complete = true;
    }));
    const missing = places.filter(({ host, key }) => {
      const { complete, urls } = this.site(host);
      return key && !urls.has(key) && (!complete || this.#filter.mayHave(key));
    });
    await Promise.all(missing.map(async ({ host, key }) => {
      this.#remember(this.site(host), key!, (await this.state.get<UrlRecord>(["url", this.name, host, key!])).value);
    }));
    return sites;
  }

  async #commit(group: Change[]): Promise<boolean> {
    const sites = await this.#load(group.flatMap(({ places }) => places));
    const draft = new Draft(this);
    const results = group.map(({ apply }) => apply(draft));
    const { write } = draft;
    const check = [this.crawl, ...this.fence ? [this.fence] : []];
    for (const [site, record] of draft.sites) {
      if (this.outdated) throw new Error(`Another job has begun a new pass of the crawl ${this.name}`);
      const key = ["site", this.name, site.host];
      check.push({ key, version: site.version! });
      write.push([key, record]);
      draft.urls.get(site)?.forEach((url, key) => write.push([["url", this.name, site.host, key], url]));
    }
    if (draft.crawl) write.push([this.crawl.key, draft.crawl]);
    write.push(...draft.last.values());
    if (write.length) {
      const version = await this.state.commit({ check, write });
      if (!version) return await this.#catchUp(sites);
      this.#keep(draft, version);
    }
    for (const step of draft.after) step();
    for (const site of draft.sites.keys()) this.onChange(site);
    group.forEach((change, i) => change.resolve(results[i]));
    return true;
  }

  #keep(draft: Draft, version: string): void {
    if (draft.crawl) this.crawl = { key: this.crawl.key, value: draft.crawl, version };
    if (this.fence && draft.last.has("worker")) this.fence.version = version;
    for (const [site, record] of draft.sites) {
      [site.record, site.version] = [record, version];
      draft.urls.get(site)?.forEach((url, key) => this.#remember(site, key, url));
    }
  }

  #remember(site: Site, key: string, record: UrlRecord | undefined): void {
    if (site.urls.size < site.urls.set(key, record).size) this.#cached++;
    if (record) this.#filter.add(key);
  }

  async #catchUp(sites: Site[]): Promise<false> {
    const { fence } = this;
    const [mine] = await Promise.all([
      fence && this.state.get(fence.key),
      this.#readCrawl(),
      ...sites.map((site) => this.#readSite(site)),
    ]);
    if (mine?.version === fence?.version) return false;
    throw new Error(
      "This worker stood still for longer than its lease, and the others took over. Run it again to rejoin",
    );
  }
}
