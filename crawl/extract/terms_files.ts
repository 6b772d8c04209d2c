/** Downloads and remembers the files in which sites state their terms of use: tdmrep.json, and RSL licences. */
import { DAY_MS, HOUR_MS } from "../../common/time.ts";
import type { FetchOptions, FetchResult, PoliteFetcher, Problem, Reason } from "../../mod.ts";

/** The request that needs a file. */
export interface Asker {
  fetcher: PoliteFetcher;
  /** How long it will wait, and whether anything may be downloaded at all. */
  wait: Pick<FetchOptions, "maxWaitMs" | "waitForOwnGap" | "cache" | "recheckRobots">;
}

/** What a file says, or why it can't be had for now. */
export type Lookup<Terms> = { kind: "read"; terms: Terms } | { kind: "unavailable"; problem: Problem };

/** One kind of file. */
export interface TermsFormat<Terms> {
  /** What messages call it. */
  name: string;
  /** Whether the site has said that the file exists. It is then worth a warning if we can't read it. */
  isAnnounced: boolean;
  /** A file that is absent is read as an empty text. */
  parse(text: string, url: string): Terms;
}

/** What came of asking for a file, and until when that holds. */
interface Finding<Terms> {
  lookup: Lookup<Terms>;
  at: number;
  until: number;
  /** Failures in a row. */
  failures: number;
}

const LARGEST_FILE_BYTES = 1024 * 1024;
const KEPT_MS = DAY_MS;
const FIRST_RETRY_MS = 5000;
const LONGEST_RETRY_MS = HOUR_MS;
/** A crawl that is about to give a host up may ask again after this long, even if that isn't due. */
const SOONEST_RECHECK_MS = 1000;
const MOST_FILES_REMEMBERED = 50_000;

/**
 * What it means when the file can't be had.
 * - `wait`: we didn't ask, for a reason that holds for the site's pages too.
 * - `outage`: the file may be there, so no page is fetched until we know.
 * - `absent`: asking again would change nothing. The site then has no such terms.
 */
const FAILURES: Record<Reason, "wait" | "outage" | "absent"> = {
  "robots-unreachable": "wait",
  "held": "wait",
  "breaker-open": "wait",
  "budget-spent": "wait",
  "not-cached": "wait",
  "blocked": "outage",
  "http-error": "outage",
  "network-error": "outage",
  "timeout": "outage",
  "policy": "absent",
  "robots-disallowed": "absent",
  "redirect-declined": "absent",
  "unwanted-type": "absent",
  "opt-out": "absent",
  "too-large": "absent",
  "crashed": "absent",
  "bad-encoding": "absent",
  "bad-redirect": "absent",
  "too-many-redirects": "absent",
};

function download(url: string, { fetcher, wait }: Asker): Promise<FetchResult> {
  const { maxWaitMs, waitForOwnGap, cache } = wait;
  // It serves many callers, so no caller's signal stops it. Closing the fetcher does.
  const options = { maxWaitMs, waitForOwnGap, cache, maxBytes: LARGEST_FILE_BYTES };
  return fetcher.fetch(url, { ...options, acceptsSoleCopy: true });
}

function isCurrent({ at, until, failures }: Finding<unknown>, { wait }: Asker): boolean {
  const isRecheck = failures > 0 && wait.recheckRobots;
  return Date.now() < (isRecheck ? Math.min(until, at + SOONEST_RECHECK_MS) : until);
}

/** Knows each file of one kind, by one download that all callers share. */
export class TermsFiles<Terms> {
  readonly #findings = new Map<string, Finding<Terms>>();
  readonly #loading = new Map<string, Promise<Finding<Terms>>>();

  constructor(readonly format: TermsFormat<Terms>, readonly onNotice: (message: string) => void) {}

  async get(url: string, asker: Asker): Promise<Lookup<Terms>> {
    const known = this.#findings.get(url);
    if (known && isCurrent(known, asker)) return known.lookup;
    if (!this.#loading.has(url)) {
      const loading = this.#load(url, asker, known?.failures ?? 0).finally(() => this.#loading.delete(url));
      this.#loading.set(url, loading);
    }
    const { lookup } = await this.#loading.get(url)!;
    return lookup;
  }

  async #load(url: string, asker: Asker, failures: number): Promise<Finding<Terms>> {
    const finding = this.#judge(url, await download(url, asker), failures);
    if (this.#findings.size >= MOST_FILES_REMEMBERED) this.#findings.clear();
    this.#findings.set(url, finding);
    return finding;
  }

  #judge(url: string, result: FetchResult, failures: number): Finding<Terms> {
    const { name, isAnnounced } = this.format;
    if (result.hasPage) {
      if (result.status < 300) return this.#read(url, result.text());
      if (isAnnounced) this.onNotice(`${url} counts as absent. The site answered ${result.status}`);
      return this.#read(url, "");
    }
    const at = Date.now();
    const { reason, retryAt } = result;
    const message = `${name} could not be read, so nothing is fetched for now. ${result.message}`;
    switch (FAILURES[reason]) {
      case "wait": {
        const rule = reason === "not-cached" ? `This purpose needs the site's ${name}, which is not stored` : undefined;
        return {
          at,
          until: at,
          failures,
          lookup: { kind: "unavailable", problem: { reason, message, rule, retryAt } },
        };
      }
      case "outage": {
        const until = at + Math.min(FIRST_RETRY_MS * 4 ** failures, LONGEST_RETRY_MS);
        // A crawl must wait for this file just as it waits for robots.txt.
        const problem: Problem = { reason: "robots-unreachable", message, retryAt: new Date(until) };
        return { at, until, failures: failures + 1, lookup: { kind: "unavailable", problem } };
      }
      case "absent": {
        // On any site that allows only a few paths, robots.txt forbids a file that we only guess at.
        const isUsual = reason === "robots-disallowed" && !isAnnounced;
        if (!isUsual) this.onNotice(`${result.url} counts as absent. ${result.message}`);
        return this.#read(url, "");
      }
    }
  }

  #read(url: string, text: string): Finding<Terms> {
    const at = Date.now();
    return { at, until: at + KEPT_MS, failures: 0, lookup: { kind: "read", terms: this.format.parse(text, url) } };
  }
}
