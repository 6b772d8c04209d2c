/** A queue for each host: adding URLs, taking them, and recording what became of them. */
import type { StateKey } from "../../mod.ts";
import type { Verdict } from "../discovery/scope.ts";
import { LONGEST_URL } from "../discovery/start_list.ts";
import { urlKey } from "../discovery/url_key.ts";
import type { Draft, Ledger, Site } from "./pass_store.ts";
import { byTurn, type Entry, type Mark, type SiteRecord, type UrlRecord } from "./records.ts";

/** A URL to queue or, with `why`, to record as skipped. */
export interface Candidate extends Omit<Entry, "seq"> {
  host: string;
  why?: Verdict;
}

/** What became of an entry. */
export interface Ending extends Pick<UrlRecord, "status" | "hash" | "spider" | "why"> {
  state: "done" | "redirected" | "failed" | "skipped";
  /** The URLs that its redirects were followed to. The last is where it ended. */
  hops?: URL[];
  /** Whether it counts towards a page limit. */
  page?: boolean;
  /** Whether the site served it, as opposed to failing or turning us away. */
  served?: boolean;
  /** Whether pages may have gone unseen because of it. */
  blind?: boolean;
}

const AT_ONCE = 20;
const MOST_IN_FRONT = 500;
/** These depend on where a link stands, so another link to the same URL may still be followed. */
const PROVISIONAL = ["depth", "nofollow", "trap", "excluded"];
/** The record of a page that can't be known to be gone is kept for this many passes. */
const BLIND_PASSES = 30;

const PROBE_CHOICES = 1000;

/** Sitemaps have records of their own: a page may link to one, and a missing one may redirect to a page. */
const keyOf = ({ url, kind }: Pick<Entry, "url" | "kind">): string =>
  (kind === "sitemap" ? "sitemap " : "") + urlKey(url);
const wasPage = (record: UrlRecord | undefined): boolean => !!record?.hash && record.status! < 300;

/** The queues of one pass. */
export class Queue {
  /** The worker that this process is, if it has joined. */
  worker?: string;

  constructor(readonly ledger: Ledger, readonly depthMatters = false) {}

  owns(site: Site): boolean {
    return this.worker !== undefined && site.record.owner === this.worker && !site.leaving;
  }

  /** Resolves to the candidates that were new to this pass. */
  async add(candidates: Candidate[]): Promise<Candidate[]> {
    const changes = [];
    for (let i = 0; i < candidates.length; i += AT_ONCE) {
      const some = candidates.slice(i, i + AT_ONCE);
      const places = some.map((candidate) => ({ host: candidate.host, key: keyOf(candidate) }));
      const bytes = some.reduce((sum, { url }) => sum + 2 * url.length + 500, 0);
      const apply = (draft: Draft) => some.filter((candidate, i) => this.#add(draft, candidate, places[i].key));
      changes.push(this.ledger.change(places, apply, bytes));
    }
    return (await Promise.all(changes)).flat();
  }

  /** Reads the front of an owned site's queue into memory. */
  load(site: Site, count: number): Promise<void> {
    const { state, name, pass } = this.ledger;
    return this.ledger.between(async () => {
      const stored = state.list<Entry>(["queue", name, pass, site.host], { limit: count + site.taken.size });
      site.front = (await Array.fromAsync(stored, ({ value }) => value)).filter(({ seq }) => !site.taken.has(seq));
    });
  }

  /**
   * Puts in front an entry from far down the queue, from another place each time. Broken URLs come in rows, so the
   * next in line would say little about whether the host is down.
   */
  async loadProbe(site: Site, probes: number): Promise<void> {
    await this.load(site, PROBE_CHOICES);
    const untried = site.front.filter(({ tries }) => !tries);
    site.front = untried.length ? [untried[Math.floor((untried.length - 1) / probes)]] : site.front.slice(0, 1);
  }

  /** The next entry in memory. It stays in the stored queue until it is finished. */
  take(site: Site): Entry | undefined {
    const entry = site.front.shift();
    if (entry) site.taken.add(entry.seq);
    return entry;
  }

  /** Returns an entry to its place. */
  putBack(site: Site, entry: Entry): void {
    site.taken.delete(entry.seq);
    site.front.splice(site.front.findLastIndex((other) => byTurn(other, entry) < 0) + 1, 0, entry);
  }

  /** Sends an entry behind its equals, so that one bad URL doesn't take all of a host's turns. */
  requeue(site: Site, entry: Entry, tries: number): Promise<void> {
    return this.ledger.change([{ host: site.host }], (draft) => {
      this.#remove(draft, site, entry);
      this.#push(draft, site, { ...entry, tries });
    }, entry.url.length);
  }

  /** Changes what a site's record says of it. */
  note(site: Site, facts: Partial<SiteRecord>): Promise<void> {
    return this.ledger.change([{ host: site.host }], (draft) => void Object.assign(draft.edit(site), facts));
  }

  /** The URL's record, of whichever pass. */
  lookUp(href: string): Promise<UrlRecord | undefined> {
    const host = href.split("/", 3)[2];
    const [site, key] = [this.ledger.site(host), urlKey(href)];
    if (site.urls.has(key)) return Promise.resolve(site.urls.get(key));
    return this.ledger.change([{ host, key }], (draft) => draft.url(site, key));
  }

  /** Whether a redirect from `entry` may go to `target`, whose page must be fetched once only. */
  claim(entry: Entry, target: URL): Promise<"mine" | "known" | "busy"> {
    const [site, key, via] = [this.ledger.site(target.host), urlKey(target.href), urlKey(entry.url)];
    return this.ledger.change([{ host: site.host, key }], (draft) => {
      const old = draft.url(site, key);
      if (key === via || old?.state === "redirected" && old.pass === this.ledger.pass) return "mine";
      if (this.#settled(old)) return old!.state !== "claimed" ? "known" : old!.via === via ? "mine" : "busy";
      this.#set(draft, site, target.href, { state: "claimed", via });
      return "mine";
    }, target.href.length);
  }

  /** Gives the target that `entry` has claimed a turn of its own, on its own host. Resolves to whether it could. */
  forward(entry: Entry, { host, href }: URL): Promise<boolean> {
    const [site, key] = [this.ledger.site(host), keyOf({ ...entry, url: href })];
    return this.ledger.change([{ host, key }], (draft) => {
      const old = draft.url(site, key);
      if (entry.kind === "sitemap") return this.#add(draft, { ...entry, host, url: href }, key);
      if (old?.state !== "claimed" || old.via !== keyOf(entry) || old.pass !== this.ledger.pass) return false;
      this.#set(draft, site, href, { state: "queued" });
      this.#push(draft, site, { ...entry, url: href });
      return true;
    }, 2 * href.length + 500);
  }

  /** Takes an entry off the queue, in one commit with the output's `mark` and with whatever `also` does. */
  finish(site: Site, entry: Entry, ending: Ending, mark?: Mark, also?: (draft: Draft) => void): Promise<void> {
    const { hops = [], page, served, blind, ...facts } = ending;
    const chain = [{ host: site.host, href: entry.url }, ...entry.kind === "sitemap" ? [] : hops];
    const places = chain.map(({ host, href }) => ({ host, key: keyOf({ ...entry, url: href }) }));
    return this.ledger.change(places, (draft) => {
      this.#remove(draft, site, entry);
      if (mark) draft.last.set("mark", [["output", this.ledger.name, mark.path], mark]);
      also?.(draft);
      if (entry.kind === "gone" && draft.url(site, places[0].key)?.state === "queued") {
        draft.setUrl(site, places[0].key, undefined);
      }
      if (entry.kind === "gone" || entry.kind === "nearer") return;
      for (const [i, { host, href }] of chain.entries()) {
        const [at, { key }] = [this.ledger.site(host), places[i]];
        const last = i === chain.length - 1;
        if (blind) draft.edit(at).blind = true;
        if (!last && key === places.at(-1)!.key) continue;
        // A start URL that leads off the site is more often a maintenance page than a move.
        const moved = !last || facts.state === "redirected" || facts.why?.[0] === "off-site" && entry.kind !== "start";
        if (moved && wasPage(draft.url(at, key))) {
          this.#push(draft, at, { url: href, depth: 0, priority: 0, kind: "gone" });
        }
        const record = last ? facts : { state: "redirected" as const };
        this.#set(draft, at, href, moved ? { ...record, status: undefined, hash: undefined } : record, key);
      }
      const counts = draft.edit(site);
      counts[facts.state === "redirected" ? "skipped" : facts.state]++;
      if (page) counts.pages++;
      if (served) counts.served = (counts.served ?? 0) + 1;
      if (facts.state === "done") counts.downSince = counts.heldUntil = counts.heldWhy = undefined;
    }, chain.reduce((sum, { href }) => sum + 2 * href.length + 500, 0));
  }

  /** Queues a site's pages of earlier passes that this one didn't meet as gone, and forgets its other old URLs. */
  async sweep(site: Site, blind: boolean): Promise<void> {
    const { state, name, pass } = this.ledger;
    let changes: Promise<void>[] = [];
    for await (const { key: stored, value } of state.list<UrlRecord>(["url", name, site.host])) {
      if (value.pass === pass) continue;
      const key = stored[3] as string;
      const url = value.url ?? key;
      changes.push(this.ledger.change([{ host: site.host, key }], (draft) => {
        if (draft.url(site, key)?.pass !== value.pass) return;
        if (!(blind ? value.hash : wasPage(value)) || value.pass + BLIND_PASSES < pass) {
          draft.setUrl(site, key, undefined);
        } else if (!blind) this.#add(draft, { host: site.host, url, depth: 0, priority: 0, kind: "gone" }, key);
      }, 2 * url.length + 500));
      if (changes.length >= 1000) changes = await Promise.all(changes).then(() => []);
    }
    await Promise.all([...changes, this.note(site, { swept: true })]);
  }

  #settled(record: UrlRecord | undefined): boolean {
    return record?.pass === this.ledger.pass && !(record.state === "skipped" && PROVISIONAL.includes(record.why![0]));
  }

  #add(draft: Draft, { host, why, ...entry }: Candidate, key: string): boolean {
    const site = this.ledger.site(host);
    const old = draft.url(site, key);
    if (entry.kind === "start" && !draft.peek(site).start) draft.edit(site).start = true;
    const again = old?.pass === this.ledger.pass;
    if (again && !why && entry.kind !== "sitemap" && entry.depth < old.depth! && old.state !== "skipped") {
      draft.setUrl(site, key, { ...old, depth: entry.depth });
      // Last of all, so that the page is in the cache by then.
      this.#push(draft, site, { ...entry, kind: "nearer", priority: -Number.MAX_SAFE_INTEGER });
      return false;
    }
    if (again && (why || this.#settled(old))) return false;
    this.#set(draft, site, entry.url, {
      state: why ? "skipped" : "queued",
      why,
      depth: this.depthMatters && !why ? entry.depth : undefined,
    }, key);
    draft.edit(site).skipped += +!!why - +again;
    if (!why) this.#push(draft, site, entry);
    return true;
  }

  #set(draft: Draft, site: Site, url: string, facts: Omit<UrlRecord, "pass">, key = urlKey(url)): void {
    const old = draft.url(site, key);
    const kept = {
      depth: old?.pass === this.ledger.pass ? old.depth : undefined,
      status: old?.status,
      hash: old?.hash,
      spider: old?.spider,
      url: url === key ? undefined : url.slice(0, LONGEST_URL),
    };
    draft.setUrl(site, key, { pass: this.ledger.pass, ...kept, ...facts });
  }

  #key(site: Site, { priority, depth, seq }: Entry): StateKey {
    return ["queue", this.ledger.name, this.ledger.pass, site.host, 0 - priority, depth, seq];
  }

  #push(draft: Draft, site: Site, fields: Omit<Entry, "seq">): void {
    const counts = draft.edit(site);
    const entry = { ...fields, seq: ++counts.seq };
    const before = counts.queued++;
    draft.write.push([this.#key(site, entry), entry]);
    draft.after.push(() => {
      // What is in memory must stay the front of the queue.
      const { front, taken } = site;
      const fits = before === front.length + taken.size || front.length && byTurn(entry, front.at(-1)!) < 0;
      if (!fits || !this.owns(site)) return;
      this.putBack(site, entry);
      if (front.length > MOST_IN_FRONT) front.pop();
    });
  }

  #remove(draft: Draft, site: Site, entry: Entry): void {
    draft.edit(site).queued--;
    draft.write.push([this.#key(site, entry), undefined]);
    draft.after.push(() => site.taken.delete(entry.seq));
  }
}
