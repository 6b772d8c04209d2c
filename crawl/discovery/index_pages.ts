/**
 * `/a/` and `/a/index.html` are one page if they have the same bytes and name a canonical URL. Whichever is read first
 * gives the row. So that this is the same one every night, the other waits for it.
 */
import type { CrawledPage } from "../extract/crawled_page.ts";
import { type Queue, RETRY_PRIORITY } from "../frontier/queue.ts";
import type { QueueEntry } from "../frontier/records/queue_entry.ts";
import { keyOfEntry, type UrlRecord } from "../frontier/records/url.ts";
import { liveReadingOf } from "../history/belief.ts";
import type { History } from "../history/history.ts";
import type { Visit } from "../history/visit.ts";
import { type CrawlRequest, requestKey } from "../request.ts";
import { hostOf } from "../url_key.ts";

/** In the order in which they are preferred. */
const INDEX_NAMES = ["", "index.html", "index.htm", "index.php", "default.aspx"];
const MOST_REMEMBERED = 5000;
const POLL_MS = 100;

/** One of the requests that differ only in the name of a folder's index. */
interface Spelling {
  url: string;
  key: string;
}

/** All the spellings of a request, its own among them. There are none unless it is a GET for a folder's index. */
function spellingsOf(request: CrawlRequest): Spelling[] {
  const folder = request.url.slice(0, request.url.lastIndexOf("/") + 1);
  const isIndex = INDEX_NAMES.includes(request.url.slice(folder.length)) && !/[?#]/.test(folder);
  if (!isIndex || request.method !== undefined) return [];
  return INDEX_NAMES.map((name) => ({ url: folder + name, key: requestKey({ ...request, url: folder + name }) }));
}

export class IndexPages {
  /** By key: the hashes of the bodies that were read lately. Their visits are stored only after the user's loop. */
  readonly #hashes = new Map<string, string>();
  /** By host: the keys of the entries that have had to wait. They don't wait for each other's links. */
  readonly #waiting = new Map<string, Set<string>>();

  constructor(readonly queue: Queue, readonly history: History) {}

  /** How the entry is to go back into its queue, if another spelling should be read before it. */
  async planWait(entry: QueueEntry): Promise<Partial<QueueEntry> | undefined> {
    const spellings = spellingsOf(entry);
    if (spellings.length === 0) return undefined;
    const host = hostOf(entry.url);
    const known = await this.history.pagesOf(host);
    const believed = spellings.filter(({ key }) => known.get(key)?.kind === "page" && liveReadingOf(known.get(key)));
    const [first] = believed.length > 0 ? believed : spellings;
    if (first.key === keyOfEntry(entry)) return undefined;

    const record = await this.#recordOf(host, first.key);
    const mayYetBeLinked = believed.length > 0 && !record;
    if (record?.state !== "queued" && !mayYetBeLinked) return undefined;
    const waiting = this.#waiting.get(host) ?? new Set();
    this.#waiting.set(host, waiting.add(keyOfEntry(entry)));
    if (entry.priority !== RETRY_PRIORITY) return { priority: RETRY_PRIORITY };
    const hasOtherWork = this.queue.store.host(host).record.queued > waiting.size;
    return record || hasOtherWork ? { retryAt: Date.now() + POLL_MS } : undefined;
  }

  /** The URL of the spelling that this pass has read with the same content, if there is one. */
  async originalOf(page: CrawledPage, request: CrawlRequest): Promise<string | undefined> {
    const spellings = page.ok && page.outcome !== "stale" ? spellingsOf(request) : [];
    if (spellings.length === 0 || page.canonical === undefined) return undefined;
    const ownKey = keyOfEntry(request);
    const others = spellings.filter(({ key }) => key !== ownKey);
    const stored = await Promise.all(others.map(({ key }) => this.#storedHash(hostOf(request.url), key)));
    const original = others.find(({ key }, i) => (this.#hashes.get(key) ?? stored[i]) === page.hash);
    if (original) return original.url;
    this.#hashes.set(ownKey, page.hash!);
    if (this.#hashes.size > MOST_REMEMBERED) this.#hashes.delete(this.#hashes.keys().next().value!);
    return undefined;
  }

  async #storedHash(host: string, key: string): Promise<string | undefined> {
    const record = await this.#recordOf(host, key);
    const visit = record?.visit as Visit | undefined;
    return visit?.outcome.kind === "page" ? visit.reading?.hash : undefined;
  }

  /** It is absent unless this pass has met the URL. */
  async #recordOf(host: string, key: string): Promise<UrlRecord | undefined> {
    const record = await this.queue.lookUp(host, key);
    return record?.pass === this.queue.store.host(host).record.pass ? record : undefined;
  }
}
