/** A queue for each host: adding URLs, taking them, and recording what became of them. */
import type { StateKey } from "../../mod.ts";
import type { Verdict } from "../scope.ts";
import { LONGEST_URL } from "../start_list.ts";
import { urlKey } from "../url_key.ts";
import type { Draft, Ledger, Site } from "./ledger.ts";
import { byTurn, type Entry, type Mark, type SiteRecord, type UrlRecord } from "./records.ts";

/** A URL to queue or, with `why`, to record as skipped. */
export interface Candidate extends Omit<Entry, "seq"> {
  host: string;
  why?: Verdict;
}

/** What became of an entry. */
export interface Ending extends Pick<UrlRecord, "status" | "hash" | "why"> {
  state: "done" | "redirected" | "failed" | "skipped";
  /** The URLs that its redirects were followed to. The last is where it ended. */
  hops?: URL[];
  /** Whether it counts towards a page limit. */
  page?: boolean;
  /** Whether pages may have gone unseen because of it. */
  blind?: boolean;
}

const AT_ONCE = 20;
const MOST_IN_FRONT = 500;
/** These depend on where a link stands, so another link to the same URL may still be followed. */
const PROVISIONAL = ["depth", "nofollow", "trap", "excluded"];
/** The record of a page that can't be known to be gone is kept for this many passes. */
const BLIND_PASSES = 30;

/** The queues of one pass. */
export class Queue {
  /** The worker that this process is, if it has joined. */
  worker?: string;

  constructor(readonly ledger: Ledger) {}

  owns(site: Site): boolean {
    return this.worker !== undefined && site.record.owner === this.worker && !site.leaving;
  }

  /** Resolves to the candidates that were new to this pass. */
  async add(candidates: Candidate[]): Promise<Candidate[]> {
    const changes = [];
    for (let i = 0; i < candidates.length; i += AT_ONCE) {
      const some = candidates.slice(i, i + AT_ONCE);
      const places = some.map(({ host, url }) => ({ host, key: urlKey(url) }));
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

  /** Takes an entry off the queue, in one commit with the output's `mark` and with whatever `also` does. */
  finish(site: Site, entry: Entry, ending: Ending, mark?: Mark, also?: (draft: Draft) => void): Promise<void> {
    const { hops = [], page, blind, ...facts } = ending;
    const chain = [{ host: site.host, href: entry.url }, ...hops];
    const places = chain.map(({ host, href }) => ({ host, key: urlKey(href) }));
    return this.ledger.change(places, (draft) => {
      this.#remove(draft, site, entry);
      if (mark) draft.last.set("mark", [["output", this.ledger.name, mark.path], mark]);
      also?.(draft);
      if (entry.kind === "gone") return draft.setUrl(site, places[0].key, undefined);
      for (const [i, { host, href }] of chain.entries()) {
        const at = this.ledger.site(host);
        const passed = i < hops.length || facts.state === "redirected";
        if (!passed) this.#set(draft, at, href, facts);
        else if (places[i].key !== places.at(-1)!.key || i === hops.length) {
          this.#set(draft, at, href, { state: "redirected", status: undefined, hash: undefined });
        }
        if (blind) draft.edit(at).blind = true;
      }
      const counts = draft.edit(site);
      counts[facts.state === "redirected" ? "skipped" : facts.state]++;
      if (page) counts.pages++;
      if (facts.state === "done") counts.downSince = counts.heldUntil = counts.heldWhy = undefined;
    }, chain.reduce((sum, { href }) => sum + href.length + 500, 0));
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
        const wasPage = value.hash && value.status! < 300;
        if (!wasPage || value.pass + BLIND_PASSES < pass) draft.setUrl(site, key, undefined);
        else if (!blind) this.#add(draft, { host: site.host, url, depth: 0, priority: 0, kind: "gone" }, key);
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
    if (again && (why || this.#settled(old))) return false;
    this.#set(draft, site, entry.url, { state: why ? "skipped" : "queued", why }, key);
    draft.edit(site).skipped += +!!why - +again;
    if (!why) this.#push(draft, site, entry);
    return true;
  }

  #set(draft: Draft, site: Site, url: string, facts: Omit<UrlRecord, "pass">, key = urlKey(url)): void {
    const old = draft.url(site, key);
    const kept = { status: old?.status, hash: old?.hash, url: url === key ? undefined : url.slice(0, LONGEST_URL) };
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
