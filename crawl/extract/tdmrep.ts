/** `/.well-known/tdmrep.json`, in which a site reserves the right to mine its paths (the W3C group's TDMRep). */
import { type FetchResult, firstMatchingPattern, type Problem, type Reason, type ScreenedHop } from "../../mod.ts";
import { isItem } from "./pipeline.ts";

/** Gives the rule by which a URL is reserved, if it is. */
export type Reservations = (url: URL) => string | undefined;

/** What came of asking an origin, and until when that holds. */
interface Finding {
  result: Reservations | Problem;
  at: number;
  until: number;
  /** Failures in a row. */
  failures: number;
}

const PATH = "/.well-known/tdmrep.json";
const LARGEST_FILE_BYTES = 1024 * 1024;
const LONGEST_QUOTE = 200;
const KEPT_MS = 86_400_000;
const FIRST_RETRY_MS = 5000;
const LONGEST_RETRY_MS = 3_600_000;
/** A crawl that is about to give a host up may ask again after this long, even if that isn't due. */
const SOONEST_RECHECK_MS = 1000;
const MOST_ORIGINS_REMEMBERED = 50_000;
const NO_RESERVATIONS: Reservations = () => undefined;

/**
 * What it means when the file can't be had.
 * - `wait`: we didn't ask, for a reason that holds for the site's pages too.
 * - `outage`: the file may be there, so no page is fetched until we know.
 * - `absent`: asking again would change nothing. By the protocol, the site then doesn't use it.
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
  "bad-encoding": "absent",
  "bad-redirect": "absent",
  "too-many-redirects": "absent",
};

function parseList(text: string): unknown[] {
  try {
    return [JSON.parse(text)].flat();
  } catch {
    // Many sites answer any path with a web page.
    return [];
  }
}

/** The first location that matches decides, and not the longest as in robots.txt. */
export function parseTdmRep(text: string): Reservations {
  const rules = parseList(text).filter(isItem).filter(({ location }) => typeof location === "string" && location);
  if (rules.length === 0) return NO_RESERVATIONS;
  const locations = rules.map(({ location }) => location as string);
  const indexOfRule = firstMatchingPattern(locations);
  return (url) => {
    const index = indexOfRule(url);
    const value = rules[index]?.["tdm-reservation"];
    if (value !== 1 && value !== "1") return undefined;
    return `tdmrep.json: tdm-reservation 1 for ${locations[index].slice(0, LONGEST_QUOTE)}`;
  };
}

function download({ url, fetcher, wait }: ScreenedHop): Promise<FetchResult> {
  const { maxWaitMs, waitForOwnGap, cache } = wait;
  // It serves many callers, so no caller's signal stops it. Closing the fetcher does.
  const options = { maxWaitMs, waitForOwnGap, cache, maxBytes: LARGEST_FILE_BYTES, unscreened: true };
  return fetcher.fetch(url.origin + PATH, { ...options, acceptsSoleCopy: true });
}

function isCurrent({ at, until, failures }: Finding, { wait }: ScreenedHop): boolean {
  const isRecheck = failures > 0 && wait.recheckRobots;
  return Date.now() < (isRecheck ? Math.min(until, at + SOONEST_RECHECK_MS) : until);
}

/** Knows each origin's file, by one download that all callers share. */
export class TdmRepFiles {
  readonly #findings = new Map<string, Finding>();
  readonly #loading = new Map<string, Promise<Finding>>();

  constructor(readonly onNotice: (message: string) => void) {}

  async get(hop: ScreenedHop): Promise<Reservations | Problem> {
    const { origin } = hop.url;
    const known = this.#findings.get(origin);
    if (known && isCurrent(known, hop)) return known.result;
    if (!this.#loading.has(origin)) {
      const loading = this.#load(hop, known?.failures ?? 0).finally(() => this.#loading.delete(origin));
      this.#loading.set(origin, loading);
    }
    const { result } = await this.#loading.get(origin)!;
    return result;
  }

  async #load(hop: ScreenedHop, failures: number): Promise<Finding> {
    const finding = this.#judge(await download(hop), failures);
    if (this.#findings.size >= MOST_ORIGINS_REMEMBERED) this.#findings.clear();
    this.#findings.set(hop.url.origin, finding);
    return finding;
  }

  #judge(result: FetchResult, failures: number): Finding {
    const at = Date.now();
    const settled = { at, until: at + KEPT_MS, failures: 0 };
    if (result.hasPage) {
      return { ...settled, result: result.status < 300 ? parseTdmRep(result.text()) : NO_RESERVATIONS };
    }
    const { reason, retryAt } = result;
    const message = `tdmrep.json could not be read, so nothing is fetched for now. ${result.message}`;
    switch (FAILURES[reason]) {
      case "wait": {
        const rule = reason === "not-cached"
          ? "This purpose needs the site's tdmrep.json, which is not stored"
          : undefined;
        return { at, until: at, failures, result: { reason, message, rule, retryAt } };
      }
      case "outage": {
        const until = at + Math.min(FIRST_RETRY_MS * 4 ** failures, LONGEST_RETRY_MS);
        // A crawl must wait for this file just as it waits for robots.txt.
        const problem: Problem = { reason: "robots-unreachable", message, retryAt: new Date(until) };
        return { at, until, failures: failures + 1, result: problem };
      }
      case "absent":
        // robots.txt forbids this file on any site that allows only a few paths, so that needs no warning.
        if (reason !== "robots-disallowed") this.onNotice(`${result.url} counts as absent. ${result.message}`);
        return { ...settled, result: NO_RESERVATIONS };
    }
  }
}
