/** Which URLs belong to a crawl. */
import { unescape } from "node:querystring";
import type { TrapCounters } from "../link_notes.ts";
import { globTest, hostTest } from "./glob.ts";
import { StartFolders } from "./parents.ts";
import { nameOf } from "./query.ts";
import type { SkipCause } from "../skip.ts";
import type { StartList } from "./start_list.ts";
import { exceededTrapLimit, TRAP_LIMITS, trapCause, type TrapLimits } from "./traps.ts";
import { typeTest } from "./types.ts";

/** The options that bound a crawl. */
export interface ScopeOptions {
  /**
   * Hosts to crawl besides those of the start URLs, on any port unless one is given. `*.example.com` works. A start
   * host's twin with `www.` needs no entry. A link to a twin that Deno's `--allow-net` leaves out is skipped.
   */
  allowHosts?: string[];
  /** If given, a link must match one of these. `*` matches anything, and `{a,b}` either of two texts. */
  include?: string[];
  /** A link must match none of these. */
  exclude?: string[];
  /** Stays in the folders of the start URLs, and below them. */
  noParent?: boolean;
  /** Reads only these types of file, such as `html`, `pdf` or `image/png`. Others are dropped once their headers are in. */
  types?: string[];
  /**
   * Parameters that make no other page, by name. A final `*` matches any ending. URLs are still requested as linked. If
   * you add one to a recurring crawl, each page keeps its history.
   */
  ignoreParams?: string[];
  /** Links followed in a row from a start URL or a sitemap's entry. Default: no limit. */
  depth?: number;
  /** Pages in one pass, over all workers. Default: no limit. */
  maxPages?: number;
  /** Pages from one host in one pass. Default: no limit. */
  maxPagesPerHost?: number;
  /** Changes to the limits on traps. */
  traps?: TrapLimits;
}

type UrlTest = (url: URL) => boolean;

/** The value of a limit, which is `Infinity` if none was given. */
function checkLimit(name: string, value: number | undefined, least: number): number {
  if (value === undefined || value === Infinity) return Infinity;
  if (Number.isInteger(value) && value >= least) return value;
  throw new RangeError(`${name} must be a whole number from ${least} up, not ${value}`);
}

/** The default limits on traps, with the user's changes. */
function checkTrapLimits(changes: TrapLimits): Required<TrapLimits> {
  const limits = { ...TRAP_LIMITS };
  const names = Object.keys(TRAP_LIMITS);
  for (const [name, value] of Object.entries(changes)) {
    if (!names.includes(name)) throw new TypeError(`A trap limit is one of ${names.join(", ")}, not ${name}`);
    if (value !== undefined) limits[name as keyof TrapLimits] = checkLimit(name, value, 1);
  }
  return limits;
}

function checkParameterName(name: string): string {
  if (typeof name === "string" && /^[^=&?*,]+\*?$/.test(name)) return name;
  throw new TypeError(`A parameter to ignore is one name, such as sid or ref_*, not "${name}"`);
}

/** The host with `www.` added or taken off. */
export function twinOf(host: string): string {
  return host.startsWith("www.") ? host.slice("www.".length) : `www.${host}`;
}

/** The bounds of one crawl. */
export class Scope {
  readonly traps: Required<TrapLimits>;
  readonly maxPages: number;
  readonly maxPagesPerHost: number;
  /** Present if only some types of file are wanted. */
  readonly wantsType?: (contentType: string | undefined) => boolean;
  readonly #ignoredParameters: string[];
  readonly #maxDepth: number;
  readonly #startFolders?: StartFolders;
  readonly #allowedHosts: UrlTest[];
  readonly #includes: UrlTest[];
  readonly #excludes: { glob: string; matches: UrlTest }[];

  /** It throws if an option is not valid. */
  constructor(options: ScopeOptions, list: StartList, readonly isStartHost: (host: string) => boolean) {
    this.#maxDepth = checkLimit("depth", options.depth, 0);
    this.maxPages = checkLimit("maxPages", options.maxPages, 1);
    this.maxPagesPerHost = checkLimit("maxPagesPerHost", options.maxPagesPerHost, 1);
    this.traps = checkTrapLimits(options.traps ?? {});
    this.#ignoredParameters = (options.ignoreParams ?? []).map(checkParameterName);
    this.wantsType = options.types && typeTest(options.types);
    this.#startFolders = options.noParent ? new StartFolders(list) : undefined;
    this.#allowedHosts = (options.allowHosts ?? []).map(hostTest);
    this.#includes = (options.include ?? []).map(globTest);
    this.#excludes = (options.exclude ?? []).map((glob) => ({ glob, matches: globTest(glob) }));
  }

  /** Whether the URL is on a start host, or on one of `allowHosts`. */
  covers(url: URL): boolean {
    return this.isStartHost(url.host) || this.#allowedHosts.some((matches) => matches(url));
  }

  /** The same, but a start host also counts with `www.` added or taken off. */
  coversWithWww(url: URL): boolean {
    return this.covers(url) || this.isStartHost(twinOf(url.host));
  }

  get hasIgnoredParameters(): boolean {
    return this.#ignoredParameters.length > 0;
  }

  /** `parameter` is `name=value`, as a URL spells it. */
  ignoresParameter(parameter: string): boolean {
    return this.#ignoredParameters.some((ignored) => {
      const name = unescape(nameOf(parameter));
      return ignored.endsWith("*") ? name.startsWith(ignored.slice(0, -1)) : name === ignored;
    });
  }

  /** Why `include`, `exclude` or `noParent` leaves the URL out, if they do. */
  checkGlobs(url: URL): SkipCause | undefined {
    const exclude = this.#excludes.find(({ matches }) => matches(url));
    if (exclude) return { reason: "excluded", rule: `exclude ${exclude.glob}` };
    if (this.#startFolders?.contains(url) === false) return { reason: "excluded", rule: "no parent" };
    const isIncluded = this.#includes.length === 0 || this.#includes.some((matches) => matches(url));
    return isIncluded ? undefined : { reason: "excluded", rule: "no include matches" };
  }

  /** Whether a known page is within the crawl's bounds, which may have changed since it was found by this route. */
  stillCovers(url: URL, { kind, depth = 0 }: { kind?: "start" | "sitemap"; depth?: number }): boolean {
    if (!this.coversWithWww(url)) return false;
    // The globs and the depth apply only to links.
    return kind !== undefined || depth <= this.#maxDepth && !this.checkGlobs(url);
  }

  /** Why the globs, the limit on depth or a limit on traps leaves a link out, if they do. */
  checkLink(url: URL, depth: number, counters: TrapCounters | undefined): SkipCause | undefined {
    const excluded = this.checkGlobs(url);
    if (excluded) return excluded;
    if (depth > this.#maxDepth) return { reason: "depth", rule: `depth ${this.#maxDepth}` };
    const limit = exceededTrapLimit(url, counters, this.traps);
    return limit && trapCause(limit, this.traps);
  }
}
