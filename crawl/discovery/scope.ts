/** Which URLs belong to a crawl. */
import { TRAP_LIMITS, type TrapCounters, type TrapLimits, trapOf } from "./traps.ts";
import type { SkipCause } from "./skip.ts";

/** The options that bound a crawl. */
export interface ScopeOptions {
  /** Hosts to crawl besides those of the start URLs, on any port unless one is given. `*.example.com` works. */
  allowHosts?: string[];
  /** If given, a link must match one of these. `*` matches anything; a glob that begins with `/` is for the path. */
  include?: string[];
  /** A link must match none of these. */
  exclude?: string[];
  /** Links followed in a row from a start URL or a sitemap's entry. Default: no limit. */
  depth?: number;
  /** Pages in one pass, over all workers. Default: no limit. */
  maxPages?: number;
  /** Pages from one host in one pass. Default: no limit. */
  maxPagesPerHost?: number;
  /** Changes to the limits on traps. */
  traps?: TrapLimits;
}

/** Matches the whole text, and never tries a place twice. */
function matches(text: string, pieces: string[]): boolean {
  if (pieces.length === 1) return text === pieces[0];
  if (!text.startsWith(pieces[0])) return false;
  let at = pieces[0].length;
  for (const piece of pieces.slice(1, -1)) {
    at = text.indexOf(piece, at);
    if (at < 0) return false;
    at += piece.length;
  }
  return text.slice(at).endsWith(pieces.at(-1)!);
}

/** Tests a URL against a glob: the whole URL if the glob has a scheme, else its path with or without the query. */
export function globTest(glob: string): (url: URL) => boolean {
  const whole = /^https?:/.test(glob);
  const anchored = whole || /^[/*]/.test(glob) ? glob : `*/${glob}`;
  const pieces = anchored.replace(/[^!-~]+/g, encodeURI).split(/\*+/);
  return (url) => {
    const path = whole ? url.origin + url.pathname : url.pathname;
    return matches(path, pieces) || matches(path + url.search, pieces);
  };
}

function checkCount(name: string, value: number | undefined, least: number): number {
  if (value === undefined || value === Infinity || Number.isInteger(value) && value >= least) return value ?? Infinity;
  throw new RangeError(`${name} must be a whole number from ${least} up, not ${value}`);
}

/** The bounds of one crawl. */
export class Scope {
  readonly traps: Required<TrapLimits> = { ...TRAP_LIMITS };
  readonly maxPages: number;
  readonly maxPagesPerHost: number;
  readonly #depth: number;
  readonly #hosts: string[][];
  readonly #include: ((url: URL) => boolean)[];
  readonly #exclude: [string, (url: URL) => boolean][];

  constructor(options: ScopeOptions, readonly isStartHost: (host: string) => boolean) {
    this.#depth = checkCount("depth", options.depth, 0);
    this.maxPages = checkCount("maxPages", options.maxPages, 1);
    this.maxPagesPerHost = checkCount("maxPagesPerHost", options.maxPagesPerHost, 1);
    for (const [name, value] of Object.entries(options.traps ?? {})) {
      const names = Object.keys(TRAP_LIMITS);
      if (!names.includes(name)) throw new TypeError(`A trap limit is one of ${names.join(", ")}, not ${name}`);
      if (value !== undefined) this.traps[name as keyof TrapLimits] = checkCount(name, value, 1);
    }
    this.#hosts = (options.allowHosts ?? []).map((name) => {
      const url = URL.parse(name.includes("://") ? name : `http://${name}`);
      if (!url) throw new TypeError(`"${name}" is not a host name`);
      return url.host.split(/\*|%2A/i);
    });
    this.#include = (options.include ?? []).map(globTest);
    this.#exclude = (options.exclude ?? []).map((glob) => [glob, globTest(glob)]);
  }

  /** Whether the host is one of the crawl's. With `twins`, so is a start host with or without its `www.`. */
  covers({ host, hostname }: URL, twins: boolean): boolean {
    if (this.isStartHost(host)) return true;
    if (twins && this.isStartHost(host.startsWith("www.") ? host.slice(4) : `www.${host}`)) return true;
    return this.#hosts.some((pieces) => matches(host, pieces) || matches(hostname, pieces));
  }

  /** What the globs say against a URL. */
  filter(url: URL): SkipCause | undefined {
    const excluded = this.#exclude.find(([, test]) => test(url));
    if (excluded) return { reason: "excluded", rule: `exclude ${excluded[0]}` };
    if (this.#include.length && !this.#include.some((test) => test(url))) {
      return { reason: "excluded", rule: "no include matches" };
    }
  }

  /** What the globs, the depth and the limits on traps say against a link. */
  judge(url: URL, depth: number, run: TrapCounters | undefined): SkipCause | undefined {
    const trap = trapOf(url, run, this.traps);
    return this.filter(url) ??
      (depth > this.#depth
        ? { reason: "depth", rule: `depth ${this.#depth}` }
        : trap && { reason: "trap", rule: `${trap} ${this.traps[trap]}` });
  }
}
