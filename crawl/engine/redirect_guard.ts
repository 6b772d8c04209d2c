/** Decides at each redirect whether the crawl follows it: it must stay in scope, and fetch no page twice. */
import type { Scope } from "../discovery/scope.ts";
import type { SkipCause } from "../skip.ts";
import { hostOf } from "../url_key.ts";
import type { Queue } from "../frontier/queue.ts";
import type { QueueEntry } from "../frontier/records/queue_entry.ts";
import { keyOfEntry } from "../frontier/records/url.ts";
import { claimRedirect } from "../frontier/redirects.ts";
import type { CrawlRequest } from "../request.ts";

/** Why a redirect is not followed. */
export interface Refusal extends SkipCause {
  /** Another entry has claimed the target and is not done with it. It may yet turn out to be no page. */
  isUndecided?: boolean;
}

const LONGEST_QUOTED_URL = 500;
const CLAIM_POLL_MS = 20;

/** The judge of one crawl's redirects. */
export class RedirectGuard {
  /** By key: the entries that this process is fetching, and the key of the entry that each waits for, if it does. */
  readonly #underWay = new Map<string, { waitsFor?: string }>();

  constructor(readonly queue: Queue, readonly scope: Scope, readonly signal: AbortSignal) {}

  /** Call it when an entry's fetch begins, and call `end` once its result is stored or it is back in the queue. */
  begin(entry: QueueEntry): void {
    this.#underWay.set(keyOfEntry(entry), {});
  }

  end(entry: QueueEntry): void {
    this.#underWay.delete(keyOfEntry(entry));
  }

  /** `from` is the hop that has redirected to `target`. Resolves to `undefined` if the redirect is to be followed. */
  async judge(entry: QueueEntry, from: CrawlRequest, target: CrawlRequest): Promise<Refusal | undefined> {
    const url = new URL(target.url);
    const where = `it redirects to ${url.href.slice(0, LONGEST_QUOTED_URL)}`;
    if (url.host !== hostOf(from.url) && !this.scope.coversWithWww(url)) {
      return { reason: "off-site", rule: `${where}, which is on another host` };
    }
    // Globs don't apply to start URLs and sitemaps, so neither do they to where those lead.
    const excluded = entry.kind ? undefined : this.scope.checkGlobs(url);
    if (excluded) return { reason: excluded.reason, rule: `${where}: ${excluded.rule}` };
    const { urlLength } = this.scope.traps;
    if (url.href.length > urlLength) return { reason: "trap", rule: `${where}: urlLength ${urlLength}` };
    if (entry.kind === "sitemap") return undefined;

    const status = await this.#claim(entry, target);
    if (status === "mine") return undefined;
    return { reason: "duplicate", rule: `${where}, which has its own turn`, isUndecided: status === "busy" };
  }

  /** Where another entry of this process is on its way to the target, waiting for it costs the site no request. */
  async #claim(entry: QueueEntry, target: CrawlRequest): Promise<"mine" | "known" | "busy"> {
    const key = keyOfEntry(entry);
    const self = this.#underWay.get(key) ?? {};
    while (true) {
      const claim = await claimRedirect(this.queue, entry, target);
      if (claim.status !== "busy") return claim.status;
      if (!this.#mayWaitFor(claim.via, key)) return "busy";
      self.waitsFor = claim.via;
      while (this.#underWay.has(claim.via)) {
        await new Promise((resolve) => setTimeout(resolve, CLAIM_POLL_MS));
        this.signal.throwIfAborted();
      }
      self.waitsFor = undefined;
    }
  }

  /** Whether the other entry is under way here, and is not itself waiting for this one, however indirectly. */
  #mayWaitFor(otherKey: string, ownKey: string): boolean {
    if (!this.#underWay.has(otherKey)) return false;
    for (let key: string | undefined = otherKey; key !== undefined; key = this.#underWay.get(key)?.waitsFor) {
      if (key === ownKey) return false;
    }
    return true;
  }
}
