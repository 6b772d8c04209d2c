/** `example.com` and `www.example.com` are twins. A path on both is one page, at the twin that had it first. */
import type { Candidate, Queue } from "../frontier/queue.ts";
import { isDecided, keyOfEntry, type UrlRecord } from "../frontier/records/url.ts";
import { liveReadingOf } from "../history/belief.ts";
import type { Visit } from "../history/visit.ts";
import type { PageKeys } from "./page_keys.ts";
import { type Scope, twinOf } from "./scope.ts";
import type { Skip } from "../skip.ts";

const MOST_REMEMBERED = 50_000;

/** Whether Deno lets us connect without asking the user. */
export function mayConnectTo({ hostname, port, protocol }: URL): boolean {
  const defaultPort = protocol === "https:" ? 443 : 80;
  return Deno.permissions.querySync({ name: "net", host: `${hostname}:${port || defaultPort}` }).state === "granted";
}

/** Whether this pass has found a page at the record's URL, or may yet. */
function mayHoldPage(record: UrlRecord | undefined, pass: number): boolean {
  if (!isDecided(record, pass)) return false;
  const outcome = (record!.visit as Visit | undefined)?.outcome;
  return outcome ? outcome.kind === "page" : record!.state === "queued" || record!.state === "claimed";
}

export class Twins {
  /** The keys of the URLs that were chosen over their twin. Their records exist only after the next commit. */
  readonly #chosen = new Set<string>();

  constructor(
    readonly queue: Queue,
    readonly scope: Scope,
    readonly keys: PageKeys,
    readonly onSkip: (skip: Skip) => void,
  ) {}

  /** Points each candidate whose page the other twin has at that page. `from` is where they were found. */
  async merge(candidates: Candidate[], from: string): Promise<void> {
    const hosts = new Set(candidates.map(({ host }) => host));
    const withTwin = new Set([...hosts].filter((host) => this.#hasTwin(host, hosts)));
    if (withTwin.size === 0) return;
    const pages = candidates.filter(({ host, why, kind }) => withTwin.has(host) && !why && !kind);
    await Promise.all(pages.map((candidate) => this.#mergeOne(candidate, from)));
  }

  #hasTwin(host: string, linkedHosts: Set<string>): boolean {
    const twin = twinOf(host);
    if (!linkedHosts.has(twin) && !this.queue.store.hosts.has(twin)) return false;
    // A user who names both takes them for two sites.
    const named = [host, twin].filter((name) => this.scope.covers(new URL(`http://${name}`)));
    return named.length === 1;
  }

  async #mergeOne(candidate: Candidate, from: string): Promise<void> {
    const { store } = this.queue;
    const host = twinOf(candidate.host);
    const other = { ...candidate, host, url: candidate.url.replace(candidate.host, host), key: undefined };
    await this.keys.assign([other]);
    const refs = [candidate, other].map((request) => ({ host: request.host, key: keyOfEntry(request) }));
    const [own, twin] = refs;
    const beliefs = await Promise.all(refs.map(({ host, key }) => this.keys.history.pageOf(host, key)));
    const [ownHasPage, twinHasPage] = await store.change(refs, (transaction) => {
      return refs.map(({ host, key }, i) => {
        const hostQueue = store.host(host);
        const wasPage = liveReadingOf(beliefs[i]) !== undefined;
        return wasPage || mayHoldPage(transaction.readUrl(hostQueue, key), transaction.readHost(hostQueue).pass);
      });
    });
    const twinIsAboutToBeQueued = this.#chosen.has(twin.key) && !store.host(twin.host).urls.get(twin.key);
    const goesToTwin = !ownHasPage && (twinHasPage || twinIsAboutToBeQueued) && mayConnectTo(new URL(other.url));
    if (!goesToTwin) {
      if (this.#chosen.size > MOST_REMEMBERED) this.#chosen.clear();
      this.#chosen.add(own.key);
      return;
    }
    this.onSkip({ url: candidate.url, reason: "duplicate", rule: `it is the same page as on ${host}`, from });
    Object.assign(candidate, other);
  }
}
