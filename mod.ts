/**
 * Fetches one URL politely. It obeys robots.txt, Crawl-delay and Retry-After, even when several jobs run at once or
 * one crashes. It stores pages, and asks the site whether a page has changed instead of downloading it again.
 *
 * ```ts
 * import { PoliteFetcher } from "@doorstep/fetch";
 * import { startFakeSite } from "@doorstep/fetch/fake-site";
 *
 * await using site = startFakeSite();
 * await using fetcher = await PoliteFetcher.open({
 *   userAgent: "PriceBot/1.0 (+https://example.org/bot)",
 *   state: ":memory:",
 * });
 * const result = await fetcher.fetch(site.url);
 * console.log(result.hasPage ? result.hash : result.message);
 * ```
 *
 * The file has four parts. Section 1 is the public contract. Sections 2 to 6 are decisions, with no I/O. Sections 7
 * and 8 are the store. Sections 9 to 13 wait and send. To follow one request, start at `PoliteFetcher`, near the end.
 *
 * The words that it uses:
 * - A **gap** is the time between one request to a host and the next.
 * - A **hold** is a time before which a host gets no request at all, such as the end of a Retry-After.
 * - The **breaker** stops requests to a host that keeps failing. Later it lets one through, as a probe.
 * - A **quota** is the number of requests that a site's rate-limit headers still allow.
 * - A host's **pace** is all of these together, with its count of requests.
 * - A **lease** is one job's right to send to a host. Jobs that share a state take it in turns.
 * - A **hop** is one URL in a chain of redirects.
 *
 * @module
 */
import { Buffer } from "node:buffer";
import nodeCrypto from "node:crypto";
import { dirname } from "node:path";
import zlib from "node:zlib";

// ── 1. The contract ─────────────────────────────────────────────────────────────────────────────────

/** Options of {@linkcode PoliteFetcher.open}. */
export interface FetcherOptions {
  /** Sent with every request. Name your bot and give a contact: `PriceBot/1.0 (+https://example.org/bot)`. */
  userAgent: string;
  /** A path, `":memory:"`, a KV Connect URL, or an open store (left open). Default `.doorstep/state.db`. */
  state?: string | Deno.Kv | State;
  /** The least gap between requests to a host. 0 switches our own pacing off. Default 1000. */
  intervalMs?: number;
  /**
   * The least gap between requests to an IP address that several names share. Default: a tenth of the interval. 0
   * switches it off. It doesn't apply to `localhost`, or to a URL with an IP address.
   *
   * A name is looked up only if `--allow-net` allows it without a port, so Deno never prompts. If a lookup takes more
   * than 5 s, the address counts as unknown for 5 minutes.
   */
  serverIntervalMs?: number;
  /** Adds a random share of the gap, from 0 up to this, to each gap. Default 0. */
  jitter?: number;
  /** Requests at once to a host that has no gap to keep. Default 1. */
  perHost?: number;
  /** Requests at once over all hosts. Default 128. */
  concurrency?: number;
  /** `false` neither reads nor obeys robots.txt. Default `true`. */
  respectRobots?: boolean;
  /** Tries for one request, the first included. Default 4. */
  maxAttempts?: number;
  /** A host that needs a longer wait is refused at once, with the time to come back. Default 300,000. */
  maxWaitMs?: number;
  /** Time for one request, its body included. Default 20,000. */
  timeoutMs?: number;
  /** The largest body, counted after decompression. Default 32 MiB. */
  maxBytes?: number;
  /** Redirects followed for one URL. Default 10. */
  maxRedirects?: number;
  /** The first cool-down of a host's breaker. It doubles, up to an hour. Default 60,000. */
  breakerMs?: number;
  /** How long a killed process keeps the hosts that it was using. Default 6000. */
  leaseMs?: number;
  /** The character encoding of a page that declares none, such as `windows-1252`. Default `utf-8`. */
  defaultEncoding?: string;
  /** Asked before every hop, robots.txt included, and before the cache. */
  hostSettings?: (url: URL) => HostSettings | undefined | Promise<HostSettings | undefined>;
  /** Told of each request and refusal. A promise that it returns is awaited. */
  onEvent?: (event: FetcherEvent) => void | Promise<void>;
  /** Told of each warning, once. Default `console.error`. */
  onNotice?: (message: string) => void;
  /**
   * Stands in for the native `fetch`: a proxy, a test double. It must not follow redirects. A `client` of your own, in
   * the place of the one in `init`, needs `http2: false`.
   */
  fetch?: (url: string, init: RequestInit) => Response | Promise<Response>;
  /**
   * Keeps cookies from one call to the next. Without it, a cookie lasts for one chain of redirects. When the cookies
   * have changed, even a fresh page is revalidated.
   */
  cookies?: CookieStore;
  /** Gives headers for a request just before it leaves: for each try, redirect and robots.txt. They are never stored. */
  sign?: (request: { url: URL; method: string }) => HeadersInit | Promise<HeadersInit>;
  /** Told of each answer on the way to a robots.txt, and of a stored robots.txt when it is taken into use. */
  onRobotsExchange?: (exchange: Exchange) => void;
}

/** A use of a page that its site may refuse. `tdm` is text and data mining of any kind. */
export type Purpose = "search" | "ai-input" | "ai-train" | "tdm";

/** A site's no to one use of a page. */
export interface OptOut {
  /** The use that is refused. */
  purpose: Purpose;
  /** Where the site says so, and in which words. */
  rule: string;
}

/** What {@linkcode FetcherOptions.cookies} takes. It is not used for robots.txt, which all jobs share. */
export interface CookieStore {
  /** The Cookie header for a request that is about to leave, if it has any cookies. */
  cookieHeader(url: URL): string | undefined;
  /** Takes the Set-Cookie lines of an answer. */
  setCookies(url: URL, setCookieLines: string[]): void;
  /** Told that a redirect has led from one URL to another, before the second is asked for. */
  noteRedirect?(from: URL, to: URL): void;
  /** Whose cookies these are. Each identity has its own stored pages, so keep it the same from run to run. */
  readonly identity: string;
}

/** What {@linkcode FetcherOptions.hostSettings} says about a URL. */
export interface HostSettings {
  /** Refuses the URL, with this sentence as the message. */
  refuse?: string;
  /** Names the rule that gave these settings. It is shown in events and results. */
  rule?: string;
  /** Replaces the default interval. An `intervalMs` given to the fetcher can only lengthen it. */
  intervalMs?: number;
  /** Overrides the fetcher's `userAgent`. Give the same one for all URLs of an origin. */
  userAgent?: string;
  /** Overrides the fetcher's `respectRobots`. */
  respectRobots?: boolean;
  /** Hosts with the same group share one pace and one budget. Each also keeps its own pace. */
  group?: string;
  /** Requests in a UTC day, robots.txt aside, over all jobs on the state. */
  dailyBudget?: number;
  /** The hold after a 429 or 503 that names no Retry-After. */
  cooldownMs?: number;
  /** A stored body that was downloaded longer ago than this is never served. */
  retainMs?: number;
  /** Sent to this URL only, and withheld once a redirect has left https for http. */
  headers?: HeadersInit;
  /** What the host's pages are fetched for. A crawl leaves out those that opt out of it. A fetcher alone doesn't. */
  purpose?: Purpose;
}

/** Options of {@linkcode PoliteFetcher.fetch}. */
export interface FetchOptions {
  /**
   * An answer to any method but GET is never stored. Default `GET`.
   *
   * Once the site has answered a POST or the like with a 2xx or 3xx, the URL's stored page is revalidated before its
   * next use. HEAD and OPTIONS leave the stored page alone.
   */
  method?: string;
  /** What `fetch` takes as a body. It is read once and kept, so that a retry or a 307 can send it again. */
  body?: BodyInit | null;
  /** Whether sending it twice does no harm. If not, it is retried only after a 429. Default: `true` for GET and HEAD. */
  idempotent?: boolean;
  /** Ends any wait or request; the call then throws the signal's reason. */
  signal?: AbortSignal;
  /**
   * As on the web. `force-cache` replays what is stored; `only-if-cached` is offline. Default `default`.
   *
   * `no-cache` sends `Cache-Control: max-age=0`, and `reload` sends `Cache-Control: no-cache`.
   */
  cache?: RequestCache;
  /** Under `default`, a stored copy that is this old is revalidated, even if the site calls it fresh. Default: no limit. */
  maxAgeMs?: number;
  /**
   * Sent to the URL's origin only, and never stored. Each set of headers has its own stored copy.
   *
   * The cache obeys `no-cache`, `no-store`, `max-age` and `min-fresh` in your Cache-Control. With Range or a
   * conditional header such as If-None-Match, you get the site's own answer.
   */
  headers?: HeadersInit;
  /** Overrides the fetcher's `maxWaitMs`. */
  maxWaitMs?: number;
  /** Overrides the fetcher's `maxBytes`. */
  maxBytes?: number;
  /** Overrides the fetcher's `maxAttempts`. */
  maxAttempts?: number;
  /**
   * Asked before each redirect is followed, with the next request's method, and the redirect's status and any
   * Set-Cookie lines. `false` gives `redirect-declined`.
   */
  follow?: (target: URL, next: { method: string; status: number; setCookies?: string[] }) => boolean | Promise<boolean>;
  /**
   * Asked with the Content-Type of a 2xx, before its body is read. `false` ends the call as `unwanted-type`. It is
   * asked about a stored page too.
   */
  wantsType?: (contentType: string | undefined) => boolean;
  /**
   * Asked about each hop's URL before the cache and the site are, and again with the page if that gives a 2xx. A problem
   * ends the call with it. If its reason is `opt-out`, a page that this call has downloaded leaves the cache.
   */
  check?: (url: URL, page?: PageResult) => Problem | undefined | Promise<Problem | undefined>;
  /** Asked about a 2xx before it is stored, and again after each 304. */
  beforeStore?: (page: PageResult) => StoreChoice;
  /** Told of each hop that gives a page or a redirect, whether from the site or from the cache. */
  onExchange?: (exchange: Exchange) => void;
  /** @internal The names of those `headers` that come from a browser, not the user. They choose a copy only by Vary. */
  browserHeaders?: string[];
  /** @internal For a replay, which doesn't know each request's headers: a URL's only copy will do, whatever its headers. */
  acceptsSoleCopy?: boolean;
  /** @internal Waits for a gap that we chose ourselves, even one that is longer than `maxWaitMs`. */
  waitForOwnGap?: boolean;
  /** @internal Asks again for a robots.txt that has failed, even if it isn't due. A crawl does so before it gives up. */
  recheckRobots?: boolean;
}

/** What {@linkcode FetchOptions.beforeStore} gives. */
export interface StoreChoice {
  /** `false` keeps a new download out of the cache, and deletes the copy that it would have replaced. */
  keep: boolean;
  /**
   * Any JSON value that was made from the body, such as its links. It is stored with the body, and comes back as
   * `page.note`, so an unchanged body needn't be unpacked. Giving `page.note` itself again writes nothing.
   */
  note?: unknown;
}

/** One hop's request and answer, as for an archive. */
export interface Exchange {
  /** The answer. After a 304 it is the stored page. A redirect has no body, and a stored robots.txt has no headers. */
  page: PageResult;
  /** Absent if the site was not asked. It has only the headers that the fetcher chose itself, which hold no secret. */
  request?: { method: string; headers: Record<string, string> };
  /** The headers that the caller, the settings and earlier hops gave for the request. They may be secret. */
  givenHeaders: Record<string, string>;
}

/** Why there is no new page. Later versions may add reasons. */
export type Reason =
  | "policy"
  | "robots-disallowed"
  | "robots-unreachable"
  | "held"
  | "breaker-open"
  | "budget-spent"
  | "not-cached"
  | "redirect-declined"
  | "unwanted-type"
  | "opt-out"
  | "blocked"
  | "http-error"
  | "network-error"
  | "timeout"
  | "too-large"
  | "crashed"
  | "bad-encoding"
  | "bad-redirect"
  | "too-many-redirects";

/** What stood in the way of a new page. */
export interface Problem {
  /** The kind, from a closed list. */
  reason: Reason;
  /** A sentence for people. */
  message: string;
  /** The line of robots.txt or the setting that decided. */
  rule?: string;
  /** When to try again. Absent where waiting won't help, or where the site may have acted on a POST. */
  retryAt?: Date;
}

/** What every result has. */
export interface ResultBase {
  /** The last URL of the redirect chain, without a fragment. */
  url: string;
  /** The URLs that redirected, in order. */
  redirects: string[];
  /** Requests sent for this call, over all hops. robots.txt is not counted. */
  attempts: number;
}

/** A result with a page. Any status that is the site's answer counts, such as 404. */
export interface PageResult extends ResultBase, Partial<Problem> {
  /** There is a page. */
  hasPage: true;
  /** `stale` is a stored copy handed out because the site failed; it has a `reason`. */
  outcome: "fetched" | "revalidated" | "cached" | "stale";
  /** The page's status; after a 304, that of the stored page. */
  status: number;
  /** The response headers, less those that describe the transfer. Set-Cookie is never stored. */
  readonly headers: Headers;
  /** The decompressed body. */
  readonly body: Uint8Array;
  /**
   * The body's character encoding: by its BOM, its Content-Type or its markup, else the `defaultEncoding`. The first
   * `<meta>` with an encoding counts, however late it stands, but not inside a comment or a script.
   */
  readonly encoding: string;
  /** `false` where `encoding` is only the default. JSON and XML are UTF-8 unless they say otherwise. */
  readonly encodingIsDeclared: boolean;
  /** The body as text, in that encoding. */
  text(): string;
  /** `sha256:` and the body's hash in hexadecimal. */
  hash: string;
  /** When the site last sent or confirmed this page. */
  fetchedAt: Date;
  /** When the stored body must be deleted: `Infinity` without a retention, and 0 if it may not be stored. */
  readonly retainedUntil: number;
  /** The User-Agent for its host, by which the page may address us. */
  readonly userAgent?: string;
  /** For a 2xx: the uses that its origin's robots.txt refuses, as far as that file is known. */
  readonly robotsOptOuts?: OptOut[];
  /** See {@linkcode StoreChoice.note}. It may be another job's. */
  readonly note?: unknown;
}

/** A result without a page. */
export interface NoPageResult extends ResultBase, Problem {
  /** There is no page. */
  hasPage: false;
  /** `refused`: we held back. `failed`: we asked, and it went wrong. */
  outcome: "refused" | "failed";
  /** The last status seen, if any. */
  status?: number;
}

/** What {@linkcode PoliteFetcher.fetch} resolves to. Tell the two apart by `hasPage` or `outcome`. */
export type FetchResult = PageResult | NoPageResult;

/**
 * What set a gap. `crawl-delay` covers Request-rate too. `slow-down` follows a 429 that named no time. `rate-limit` is a
 * quota that runs low. `server-interval` is the wait for other names at the same address. Later versions may add more.
 */
export type GapSource = "interval" | "crawl-delay" | "latency" | "slow-down" | "rate-limit" | "server-interval";

/** Whether a URL may be fetched, when, and by which rule. */
export interface Explanation extends Partial<Problem> {
  /** Whether a fetch would go ahead. If not, there is a `reason`. */
  allowed: boolean;
  /** A sentence for people. */
  message: string;
  /** The earliest time for the host's next request. */
  readyAt: Date;
  /** The gap in force. */
  gapMs: number;
  /** What set it. */
  gapSource: GapSource;
  /** The line of robots.txt, the quota or the shared address behind that gap, where there is one. */
  gapRule?: string;
  /** The origin's robots.txt, where it was read. */
  robots?: Robots;
  /** Its hash. */
  robotsVersion?: string;
}

/** A request that was sent. */
export interface RequestEvent extends Partial<Problem> {
  /** Follows the `intent` with the same `id`. */
  type: "request";
  /** Unique, and sorts by time. */
  id: string;
  /** When it was sent. */
  time: Date;
  /** What was asked for. */
  url: string;
  /** The request's method. Its body is in no event. */
  method: string;
  /** Whether it was for robots.txt. */
  kind: "page" | "robots";
  /** 1 for the first try. */
  attempt: number;
  /** The status, if an answer began. */
  status?: number;
  /** Decompressed bytes of body read. */
  bytes: number;
  /** The size of the stored body that a 304 confirmed. */
  savedBytes?: number;
  /** Set where we asked whether the page had changed, and the site sent the very same body again instead of a 304. */
  validatorsIgnored?: boolean;
  /** The hash of the body that was read or confirmed. */
  hash?: string;
  /** The time until the headers, or the failure. */
  latencyMs: number;
  /** The gap kept before this request. */
  gapMs: number;
  /** What set it. */
  gapSource: GapSource;
  /** The hash of the robots.txt that allowed it. */
  robotsVersion?: string;
  /** The end of the hold that this answer put on the host. */
  heldUntil?: Date;
}

/**
 * What {@linkcode FetcherOptions.onEvent} is told. No request leaves before the handler has dealt with its
 * `intent`; a `request` or a `withdrawal` with the same `id` follows. Later versions may add types.
 */
export type FetcherEvent =
  | { type: "intent" | "withdrawal"; id: string; time: Date; url: string; method: string; kind: "page" | "robots" }
  | RequestEvent
  | ({ type: "refusal"; time: Date; url: string; method?: string; robotsVersion?: string } & Problem);

const SECOND = 1000;
const HOUR = 3600 * SECOND;
const DAY = 24 * HOUR;
const MIB = 1024 * 1024;
const utf8 = new TextDecoder();
// Importing it by name would fail on an old Deno before `checkRuntime` could say why.
const digest = nodeCrypto.hash;

/** `refused`: we chose not to ask. `outage`: the site can't serve us just now, so a stored copy may be served as stale. */
const REASONS: Record<Reason, { refused: boolean; outage: boolean }> = {
  "policy": { refused: true, outage: false },
  "robots-disallowed": { refused: true, outage: false },
  "robots-unreachable": { refused: true, outage: true },
  "held": { refused: true, outage: false },
  "breaker-open": { refused: true, outage: true },
  "budget-spent": { refused: true, outage: false },
  "not-cached": { refused: true, outage: false },
  "redirect-declined": { refused: true, outage: false },
  "unwanted-type": { refused: true, outage: false },
  "opt-out": { refused: true, outage: false },
  "blocked": { refused: false, outage: true },
  "http-error": { refused: false, outage: true },
  "network-error": { refused: false, outage: true },
  "timeout": { refused: false, outage: true },
  "too-large": { refused: false, outage: false },
  "crashed": { refused: false, outage: false },
  "bad-encoding": { refused: false, outage: false },
  "bad-redirect": { refused: false, outage: false },
  "too-many-redirects": { refused: false, outage: false },
};

/** A problem, with the last status that the site gave if there was one. */
interface ProblemWithStatus extends Problem {
  status?: number;
  /** The answer that had that status. It is kept only for `asFetch`. */
  response?: RawResponse;
}

/** What a step gives in the place of its result. */
interface Failure {
  kind: "failure";
  problem: ProblemWithStatus;
  /** The hash of the robots.txt that was applied, for the log. */
  robotsVersion?: string;
}

function failure(problem: ProblemWithStatus): Failure {
  return { kind: "failure", problem };
}

/** What a request gives if another job has done its work while it waited. */
const NO_LONGER_NEEDED = { kind: "no-longer-needed" } as const;
type NoLongerNeeded = typeof NO_LONGER_NEEDED;

const NUMBER_OPTIONS = {
  intervalMs: { byDefault: SECOND, least: 0, whole: false },
  jitter: { byDefault: 0, least: 0, whole: false },
  perHost: { byDefault: 1, least: 1, whole: true },
  concurrency: { byDefault: 128, least: 1, whole: true },
  maxAttempts: { byDefault: 4, least: 1, whole: true },
  maxWaitMs: { byDefault: 300 * SECOND, least: 0, whole: false },
  timeoutMs: { byDefault: 20 * SECOND, least: 1, whole: false },
  maxBytes: { byDefault: 32 * MIB, least: 1, whole: true },
  maxRedirects: { byDefault: 10, least: 0, whole: true },
  breakerMs: { byDefault: 60 * SECOND, least: 1, whole: false },
  leaseMs: { byDefault: 6 * SECOND, least: 100, whole: false },
};
type NumberOption = keyof typeof NUMBER_OPTIONS;

/** The fetcher's options, with every number filled in. */
type Config = FetcherOptions & Record<NumberOption, number>;

function checkNumber(name: NumberOption, value: number | undefined): number {
  const { byDefault, least, whole } = NUMBER_OPTIONS[name];
  if (value === undefined) return byDefault;
  if (name === "maxWaitMs" && value === Infinity) return value;
  const isNumber = whole ? Number.isInteger(value) : Number.isFinite(value);
  if (isNumber && value >= least) return value;
  throw new RangeError(`${name} must be a ${whole ? "whole " : ""}number from ${least} up, not ${value}`);
}

const FETCHER_OPTION_NAMES: Record<keyof FetcherOptions, unknown> = {
  ...NUMBER_OPTIONS,
  userAgent: true,
  state: true,
  serverIntervalMs: true,
  respectRobots: true,
  defaultEncoding: true,
  hostSettings: true,
  onEvent: true,
  onNotice: true,
  fetch: true,
  cookies: true,
  sign: true,
  onRobotsExchange: true,
};
/** A gate's options are given whole to a fetcher or to a crawl. These are the ones that only a crawl uses. */
const GATE_OPTIONS_FOR_CRAWLS = ["onSkip", "provenance"];

/** @internal Those of a larger set of options that are the fetcher's. */
export function pickFetcherOptions(options: FetcherOptions): FetcherOptions {
  const picked = Object.entries(options).filter(([name]) => Object.hasOwn(FETCHER_OPTION_NAMES, name));
  return { ...Object.fromEntries(picked), userAgent: options.userAgent };
}

/** @internal The value that one of the fetcher's numbers has unless it is given. */
export function fetcherDefault(
  name: "intervalMs" | "perHost" | "concurrency" | "maxAttempts" | "maxWaitMs" | "maxRedirects" | "leaseMs",
): number {
  return NUMBER_OPTIONS[name].byDefault;
}

function checkOptions(options: FetcherOptions): Config {
  if (typeof options?.userAgent !== "string" || !/^ *[!-~][ -~]*$/.test(options.userAgent)) {
    throw new TypeError('userAgent must be a line of ASCII, such as "MyBot/1.0 (+https://example.org/bot)"');
  }
  const isKnown = (name: string) => Object.hasOwn(FETCHER_OPTION_NAMES, name) || GATE_OPTIONS_FOR_CRAWLS.includes(name);
  const unknown = Object.keys(options).find((name) => !isKnown(name));
  if (unknown !== undefined) throw new TypeError(`A fetcher has no option "${unknown}"`);
  if (options.cookies !== undefined && typeof options.cookies?.identity !== "string") {
    throw new TypeError('cookies must be a CookieStore, such as a CookieJar from "@doorstep/fetch/client"');
  }
  if (options.sign !== undefined && typeof options.sign !== "function") throw new TypeError("sign must be a function");
  const { defaultEncoding = "utf-8" } = options;
  if (!decoderForLabel(String(defaultEncoding))) {
    throw new RangeError(`defaultEncoding must name an encoding, such as "windows-1252", not "${defaultEncoding}"`);
  }
  const { serverIntervalMs = 0 } = options;
  if (!Number.isFinite(serverIntervalMs) || serverIntervalMs < 0) {
    throw new RangeError(`serverIntervalMs must be a number from 0 up, not ${serverIntervalMs}`);
  }
  const config = { ...options } as Config;
  for (const name of Object.keys(NUMBER_OPTIONS) as NumberOption[]) {
    config[name] = checkNumber(name, options[name]);
  }
  return config;
}

const FETCH_OPTION_NAMES: Record<keyof FetchOptions, true> = {
  method: true,
  body: true,
  idempotent: true,
  signal: true,
  cache: true,
  maxAgeMs: true,
  headers: true,
  browserHeaders: true,
  acceptsSoleCopy: true,
  maxWaitMs: true,
  maxBytes: true,
  follow: true,
  wantsType: true,
  waitForOwnGap: true,
  recheckRobots: true,
  maxAttempts: true,
  onExchange: true,
  check: true,
  beforeStore: true,
};

function checkFetchOptions(options: FetchOptions): void {
  const unknown = Object.keys(options).find((name) => !Object.hasOwn(FETCH_OPTION_NAMES, name));
  if (unknown !== undefined) throw new TypeError(`fetch has no option "${unknown}"`);
  const { cache = "default", idempotent = false, maxAgeMs = 0 } = options;
  if (!CACHE_MODES.includes(cache)) throw new TypeError(`cache is one of ${CACHE_MODES.join(", ")}, not ${cache}`);
  if (typeof idempotent !== "boolean") throw new TypeError(`idempotent is true or false, not ${idempotent}`);
  const isAge = typeof maxAgeMs === "number" && maxAgeMs >= 0;
  if (!isAge) throw new RangeError(`maxAgeMs must be a number from 0 up, not ${maxAgeMs}`);
}

const NEEDED_DENO = "2.9.6";

function checkRuntime(): void {
  const needs = [digest, zlib.zstdCompressSync, Promise.try, Deno.createHttpClient];
  if (needs.every(Boolean)) return;
  throw new Error(`Doorstep needs Deno ${NEEDED_DENO} or later, and this is ${Deno.version.deno}. Run: deno upgrade`);
}

function notify({ onNotice = console.error }: FetcherOptions, message: string): void {
  onNotice(message);
}

function sortableVersion(version: string): string {
  return version.replace(/\d+/g, (number) => number.padStart(4, "0"));
}

let hasWarnedOfOldDeno = false;

function warnOfOldDeno(options: FetcherOptions): void {
  const version = Deno.version.deno;
  if (hasWarnedOfOldDeno || sortableVersion(version) >= sortableVersion(NEEDED_DENO)) return;
  hasWarnedOfOldDeno = true;
  const fault =
    "sends a request a second time when its connection drops, without the gap and without a trace in the log";
  notify(options, `Deno ${version} ${fault}. Upgrade to Deno ${NEEDED_DENO} or later`);
}

function checkUrl(input: string | URL): URL {
  const url = URL.parse(input);
  if (url?.username || url?.password) {
    throw new TypeError(`Cannot fetch from ${url.host}: put credentials in a header, not in the URL`);
  }
  if (!url || !isWebUrl(url)) throw new TypeError(`Cannot fetch "${input}": it is not an http or https URL`);
  if (url.href.includes("#")) url.hash = "";
  return url;
}

// ── 2. What an answer says: try again, wait, or keep out ────────────────────────────────────────────

const RETRIED_CLIENT_ERRORS = new Set([408, 425, 429]);
/** These say that the server will never do it. Any other 5xx counts as a 500 (RFC 9110 §15), a CDN's 52x included. */
const LASTING_SERVER_ERRORS = new Set([501, 505, 506, 510, 511]);
const MONTHS = ["jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec"];
const WEEKDAY = "[a-z]{3,9}";
const CLOCK = String.raw`(?<hour>[01]\d|2[0-3]):(?<minute>[0-5]\d):(?<second>[0-5]\d|60)`;
const DAY_MONTH_YEAR = String.raw`(?<day>\d\d?)[ -](?<month>\w{3})[ -](?<year>\d\d|\d{4})`;
/** `Sun, 06 Nov 1994 08:49:37 GMT` and `Sunday, 06-Nov-94 08:49:37 GMT`. */
const USUAL_DATE = new RegExp(String.raw`^${WEEKDAY}, ${DAY_MONTH_YEAR} ${CLOCK} (?<zone>GMT|UTC|[+-]\d{4})$`, "i");
/** `Sun Nov  6 08:49:37 1994`. */
const ASCTIME_DATE = new RegExp(String.raw`^${WEEKDAY} (?<month>\w{3})  ?(?<day>\d\d?) ${CLOCK} (?<year>\d{4})$`, "i");

/** RFC 9110 §5.6.7. `Date.parse` won't do: it takes junk such as "0" for a date, and reads asctime as local time. */
function parseHttpDate(value: string | null | undefined, nowMs: number): number | undefined {
  const text = value?.trim() ?? "";
  const parts = (USUAL_DATE.exec(text) ?? ASCTIME_DATE.exec(text))?.groups;
  if (!parts) return undefined;
  let year = Number(parts.year);
  if (parts.year.length === 2) {
    // Two digits mean the latest such year that is at most 50 years ahead.
    const latest = new Date(nowMs).getUTCFullYear() + 50;
    year = latest - (latest - year) % 100;
  }
  const month = MONTHS.indexOf(parts.month.toLowerCase());
  const day = Number(parts.day);
  const dayExists = new Date(Date.UTC(year, month, day)).getUTCMonth() === month;
  if (!dayExists) return undefined;
  const zone = Number(parts.zone) || 0;
  const zoneMinutes = Math.trunc(zone / 100) * 60 + zone % 100;
  return Date.UTC(year, month, day, Number(parts.hour), Number(parts.minute) - zoneMinutes, Number(parts.second));
}

/**
 * Reads a Retry-After header as milliseconds to wait: 0 for a past date, `undefined` for junk. Besides the standard's
 * forms it takes decimals, and a Unix time.
 *
 * ```ts
 * import { strictEqual } from "node:assert";
 * strictEqual(parseRetryAfter("120"), 120_000);
 * strictEqual(parseRetryAfter("Thu, 01 Jan 1970 00:01:00 GMT", 0), 60_000);
 * ```
 *
 * @param nowMs The time on the site's clock: its Date header, where there is one.
 */
export function parseRetryAfter(value: string | null | undefined, nowMs: number = Date.now()): number | undefined {
  // A header that was sent twice arrives joined by a comma. The longer wait counts.
  const parts = (value?.trim() ?? "").split(/(?<=\d|GMT), ?/, 4);
  const waits = parts.map((part) => parseWait(part, nowMs)).filter((wait) => wait !== undefined);
  return waits.length ? Math.max(...waits) : undefined;
}

function parseNumber(text: string | undefined): number | undefined {
  return text !== undefined && /^\d+(\.\d+)?$/.test(text) ? Number(text) : undefined;
}

/** No site means a wait of 31 years. So a number from here up is a Unix time, in seconds or in milliseconds. */
const LEAST_UNIX_SECONDS = 1e9;
const LEAST_UNIX_MS = 1e12;
const ISO_TIME = /^\d{4}-\d\d-\d\dT[\d:.]+(Z|[+-]\d\d:?\d\d)$/;

/** Seconds from now, or a point in time, as the milliseconds to wait. */
function parseWait(text: string, nowMs: number): number | undefined {
  const number = parseNumber(text);
  if (number !== undefined && number < LEAST_UNIX_SECONDS) return Math.ceil(number * SECOND);
  const time = number === undefined ? parseDate(text, nowMs) : unixTimeMs(number);
  return time === undefined ? undefined : Math.min(Math.max(0, time - nowMs), Number.MAX_SAFE_INTEGER);
}

function unixTimeMs(number: number): number {
  return number < LEAST_UNIX_MS ? number * SECOND : number;
}

function parseDate(text: string, nowMs: number): number | undefined {
  if (!ISO_TIME.test(text)) return parseHttpDate(text, nowMs);
  // `Date.parse` drops what is less than a millisecond, so one is added.
  const time = Date.parse(text) + 1;
  return Number.isNaN(time) ? undefined : time;
}

/** What an answer's rate-limit headers say. */
interface StatedQuota {
  remaining: number;
  /** The size of the whole quota. */
  limit?: number;
  /** The time until more requests are allowed. */
  resetMs: number;
}

/** An item of a Structured Field list (RFC 9651), such as `"default";r=50;t=30`. Strings keep their quotes. */
interface ListItem {
  name: string;
  parameters: Map<string, string>;
}

const LONGEST_LIST_HEADER = 4096;
/** Where a site says neither when its quota comes back nor how long its window is. A 429 would then tell us more. */
const UNSTATED_RESET_MS = SECOND;
const RATE_LIMIT_PREFIXES = ["ratelimit", "x-ratelimit", "x-rate-limit"];
const RATE_LIMIT_HEADERS = ["ratelimit", ...RATE_LIMIT_PREFIXES.map((prefix) => `${prefix}-remaining`)];

/** Splits at a comma or a semicolon, unless that is inside quotes. */
function splitOutsideQuotes(text: string, separator: "," | ";"): string[] {
  const parts = text.match(new RegExp(String.raw`(?:"(?:[^"\\]|\\.)*"|[^"${separator}])+`, "g")) ?? [];
  return parts.map((part) => part.trim());
}

function parsePairs(pairs: string[]): Map<string, string> {
  const values = new Map<string, string>();
  for (const pair of pairs) {
    const [key, ...value] = pair.split("=");
    values.set(key.trim(), value.join("=").trim());
  }
  return values;
}

function parseList(header = ""): ListItem[] {
  return splitOutsideQuotes(header.slice(0, LONGEST_LIST_HEADER), ",").map((item) => {
    const [name = "", ...parameters] = splitOutsideQuotes(item, ";");
    return { name, parameters: parsePairs(parameters) };
  });
}

/** A quota in the words of its headers, whichever form they have. */
interface QuotaText {
  remaining?: string;
  limit?: string;
  reset?: string;
  /** Its item in RateLimit-Policy. */
  policy?: ListItem;
}

/** The quotas in each form of draft-ietf-httpapi-ratelimit-headers, and in the X-RateLimit family. */
function quotaTexts(fields: HeaderMap): QuotaText[] {
  const policies = parseList(fields["ratelimit-policy"]);
  const policyNamed = (name: string | undefined) => policies.find((policy) => policy.name === name);
  const items = parseList(fields.ratelimit);
  // From draft 8: `RateLimit: "default";r=50;t=30`. Later drafts write the same as `"default";a=50;w=30`.
  const texts: QuotaText[] = items.map(({ name, parameters }) => {
    const policy = policyNamed(name);
    const remaining = parameters.get("r") ?? parameters.get("a");
    const reset = parameters.get("t") ?? parameters.get("w");
    return { remaining, reset, limit: policy?.parameters.get("q"), policy };
  });
  // Draft 7: `RateLimit: limit=100, remaining=50, reset=30`. Up to here, a policy is known by its limit.
  const pairs = parsePairs(items.map(({ name }) => name));
  const limit = pairs.get("limit");
  texts.push({ remaining: pairs.get("remaining"), reset: pairs.get("reset"), limit, policy: policyNamed(limit) });
  // Before that, and in the X- family, each value has its own header. One that is sent twice arrives as a list.
  for (const prefix of RATE_LIMIT_PREFIXES) {
    const first = (name: string) => parseList(fields[`${prefix}-${name}`])[0]?.name;
    const resetHeader = fields[`${prefix}-reset`] ?? "";
    const reset = first("reset-after") ?? (/^\d/.test(resetHeader) ? first("reset") : resetHeader || undefined);
    texts.push({ remaining: first("remaining"), reset, limit: first("limit"), policy: policyNamed(first("limit")) });
  }
  return texts;
}

/** A malformed quota counts as none. */
function readQuota({ remaining, limit, reset, policy }: QuotaText, siteTime: number): StatedQuota | undefined {
  const left = parseNumber(remaining);
  const resetText = reset ?? policy?.parameters.get("w");
  const resetMs = resetText === undefined ? UNSTATED_RESET_MS : parseWait(resetText, siteTime);
  if (left === undefined || resetMs === undefined) return undefined;
  // A quota of bytes says nothing about requests until it is spent. One of requests at once never does.
  const unit = policy?.parameters.get("qu")?.replaceAll('"', "") ?? "requests";
  if (unit === "concurrent-requests" || unit !== "requests" && left > 0) return undefined;
  return { remaining: Math.floor(left), limit: parseNumber(limit), resetMs };
}

/** Whether a cache on the way gave the answer. The site then didn't count the request, and the quota is an old one. */
function isFromCache({ fields }: ResponseHead): boolean {
  return deltaSecondsMs(fields.age) > 0;
}

/** Of the quotas that an answer states, the one that is nearest to being spent. */
function quotaIn(head: ResponseHead, clock: SiteClock): StatedQuota | undefined {
  if (!RATE_LIMIT_HEADERS.some((name) => head.fields[name]) || isFromCache(head)) return undefined;
  const siteTime = clock.timeOf(head);
  const quotas = quotaTexts(head.fields).flatMap((text) => readQuota(text, siteTime) ?? []);
  return quotas.sort((first, second) => first.remaining - second.remaining || second.resetMs - first.resetMs)[0];
}

/** Tells a site's time from its Date headers. One is up to a second behind, but many together come close. */
class SiteClock {
  /** The site's clock is at least this far ahead of ours. */
  #aheadMs = -Infinity;

  /** The site's time when this answer arrived, or a little less, so that no wait ends early. */
  timeOf({ fields, at, latencyMs }: ResponseHead): number {
    const date = parseHttpDate(fields.date, at);
    if (date === undefined) return at;
    const leastAheadMs = date - at - 1;
    const clockWasSet = this.#aheadMs > leastAheadMs + SECOND + latencyMs;
    this.#aheadMs = clockWasSet ? leastAheadMs : Math.max(this.#aheadMs, leastAheadMs);
    return at + this.#aheadMs;
  }
}

/** Whether the site turned a request away for coming too soon. GitHub says that with a 403. */
function isRateLimited({ status, fields }: ResponseHead, quota: StatedQuota | undefined): boolean {
  if (status === 403 && quota) return quota.remaining === 0 || fields["retry-after"] !== undefined;
  return status === 429;
}

/** Options of {@linkcode backoffDelay}. */
export interface BackoffOptions {
  /** The ceiling for the first retry. Default 500. */
  baseMs?: number;
  /** The highest ceiling. Default 30,000. */
  capMs?: number;
  /** Gives a number in [0, 1). Default `Math.random`. */
  random?: () => number;
}

/**
 * The wait before retry `n`, counted from 0, with full jitter: uniform in [0, min(cap, base × 2ⁿ)].
 *
 * ```ts
 * import { strictEqual } from "node:assert";
 * strictEqual(backoffDelay(3, { random: () => 0.5 }), 2000);
 * ```
 */
export function backoffDelay(n: number, options: BackoffOptions = {}): number {
  const { baseMs = 500, capMs = 30 * SECOND, random = Math.random } = options;
  if (!Number.isInteger(n) || n < 0) throw new RangeError(`A retry's number is 0, 1, 2 and so on, not ${n}`);
  return random() * Math.min(capMs, baseMs * 2 ** Math.min(n, 64));
}

function isRetriedStatus(status: number): boolean {
  if (status >= 500 && status < 600) return !LASTING_SERVER_ERRORS.has(status);
  return RETRIED_CLIENT_ERRORS.has(status);
}

/** Whether an error says that a proxy made it (RFC 9209 has Proxy-Status). Our proxy can't answer inside https. */
function isProxysError(url: URL, { status, fields }: ResponseHead): boolean {
  if (status === 407) return true;
  if (status < 400 || url.protocol !== "http:") return false;
  return fields["x-squid-error"] !== undefined || /; *error=/.test(fields["proxy-status"] ?? "");
}

/** Many proxies refuse a request with one of these, and no mark of their own. So do sites. */
const ACCESS_REFUSALS = [401, 403];
const GATEWAY_ERRORS = [502, 503, 504];

/** Headers that come only with a challenge or a denial. Others, such as `server: cloudflare`, come with good pages too. */
const BLOCK_HEADERS = [
  { vendor: "Cloudflare", name: "cf-mitigated", value: /challenge/i },
  { vendor: "AWS WAF", name: "x-amzn-waf-action", value: /challenge|captcha/i },
  { vendor: "Vercel", name: "x-vercel-mitigated", value: /challenge|deny/i },
  { vendor: "DataDome", name: "x-dd-b", value: /^[12]$/ },
];

/** `word` is quick to look for. `markup` then tells the challenge from an article that only mentions it. */
const BLOCK_PAGES = [
  { vendor: "Anubis", word: "anubis_challenge", markup: /<script\s[^<>]{0,200}\bid=["']?anubis_challenge\b/i },
  {
    vendor: "Anubis",
    word: "/x/cmd/anubis/",
    markup: /<(script|img)\s[^<>]{0,300}\bsrc=["']?(\/[\w-]{1,50}){0,4}\/\.within\.website\/x\/cmd\/anubis\//i,
  },
  { vendor: "Imperva", word: "_Incapsula_Resource", markup: /<iframe\s[^<>]{0,500}_Incapsula_Resource/i },
];
const LARGEST_BLOCK_PAGE_BYTES = 128 * 1024;

/** A header's value, made fit to stand in a message. */
function quotable(value: string): string {
  return value.replace(/[^ -~]/g, "?").slice(0, 100);
}

/** The problem, if the status and headers show a challenge, a denial or a demand for payment. */
function blockInHead({ status, fields }: ResponseHead): Problem | undefined {
  const sign = BLOCK_HEADERS.find(({ name, value }) => value.test(fields[name] ?? ""));
  if (sign) {
    const header = `${sign.name}: ${quotable(fields[sign.name]!)}`;
    return { reason: "blocked", message: `Blocked by ${sign.vendor}: it answered ${status} with ${header}` };
  }
  if (status === 402) {
    const price = fields["crawler-price"] ? ` of ${quotable(fields["crawler-price"])}` : "";
    return { reason: "blocked", message: `Blocked by the site: it answered 402, and asks for a payment${price}` };
  }
  if (status === 999) return { reason: "blocked", message: "Blocked by the site: it answered 999, a refusal of bots" };
  return undefined;
}

/** The problem, if the body is a challenge page. Some vendors send those with status 200 and no special header. */
function blockInBody({ fields }: ResponseHead, body: Uint8Array): Problem | undefined {
  if (body.length === 0 || body.length > LARGEST_BLOCK_PAGE_BYTES) return undefined;
  if (!/html/i.test(fields["content-type"] ?? "html")) return undefined;
  // A string is searched many times faster than a `Buffer`.
  const html = asLatin1(body, body.length);
  const sign = BLOCK_PAGES.find(({ word, markup }) => html.includes(word) && markup.test(html));
  if (!sign) return undefined;
  return { reason: "blocked", message: `Blocked by ${sign.vendor}: it answered with its challenge page` };
}

// ── 3. robots.txt (RFC 9309) ────────────────────────────────────────────────────────────────────────

/** What a robots.txt says to one agent. */
export interface Robots {
  /** Whether the URL, or a path, may be fetched. */
  allows(url: string | URL): boolean;
  /** The same, with the number and text of the line that decided, if one did. */
  decide(url: string | URL): { allowed: boolean; line?: number; rule?: string };
  /** The Crawl-delay or the gap that a Request-rate comes to, whichever is longer, if the agent is given one. */
  readonly crawlDelayMs: number | undefined;
  /** The line that set it, with its number. */
  readonly crawlDelayRule: string | undefined;
  /**
   * The uses that Content-Signal and Content-Usage lines refuse for the URL, or a path, each with its line. The line
   * with the longest path decides. Between equal paths, and between the two kinds of line, a refusal wins.
   */
  optOuts(url: string | URL): OptOut[];
  /** Whether the file is longer than the 1 MiB that is read. */
  readonly cut: boolean;
  /** The values of the Sitemap lines. */
  readonly sitemaps: readonly string[];
  /** The values of the License lines: the URLs of RSL licences, which are for every agent. */
  readonly licenses: readonly string[];
}

type RobotsField =
  | "user-agent"
  | "allow"
  | "disallow"
  | "crawl-delay"
  | "sitemap"
  | "license"
  | "request-rate"
  | "content-signal"
  | "content-usage";

/** A line of robots.txt that we understand. */
interface RobotsLine {
  field: RobotsField;
  value: string;
  /** Counted from 1. */
  number: number;
  /** The line without its comment. */
  text: string;
}

interface PathPattern {
  /** The length of the pattern. The longest pattern that matches decides. */
  length: number;
  /** The text between the wildcards. Where the pattern ends in `$`, the last piece ends in `END_OF_PATH`. */
  pieces: string[];
}

/** An Allow or Disallow line. */
interface RobotsRule extends PathPattern {
  allowed: boolean;
  line: number;
  rule: string;
  /** Set if the line has a whole URL. See `siteName`. */
  site?: string;
}

/** A Content-Signal or Content-Usage line. */
interface UsageRule extends PathPattern {
  line: RobotsLine;
  /** For each purpose that it speaks of, whether it refuses that. */
  refuses: Map<Purpose, boolean>;
}

/** All that a file says to one agent name, merged over the groups that name it. */
interface AgentRules {
  rules: RobotsRule[];
  /** Made on first use, and only for a long list of rules. */
  index?: RuleIndex;
  usageRules: UsageRule[];
  delay?: { ms: number; line: RobotsLine };
}

const ROBOTS_BYTES = MIB;
/** How each field is spelt in real files, common mistakes included. */
const ROBOTS_SPELLINGS: Record<RobotsField, RegExp> = {
  "disallow": /^dis+al+ow(?:\s*:|\s)/i,
  "allow": /^allow(?:\s*:|\s)/i,
  "user-agent": /^user[-_ ]?agent(?:\s*:|\s)/i,
  "crawl-delay": /^crawl[-_ ]?delay(?:\s*:|\s)/i,
  "sitemap": /^site-?map(?:\s*:|\s)/i,
  "license": /^licen[sc]e\s*:/i,
  "request-rate": /^request[-_ ]?rate(?:\s*:|\s)/i,
  "content-signal": /^content-signals?\s*:/i,
  "content-usage": /^content-usage\s*:/i,
};
const ROBOTS_FIELDS = Object.keys(ROBOTS_SPELLINGS) as RobotsField[];
/** The fields of a literal reading. RFC 9309 passes over the others, even in the middle of a list of agents. */
const LITERAL_FIELDS: RobotsField[] = ["disallow", "allow", "user-agent", "crawl-delay", "sitemap", "license"];
/** No-break and other odd spaces, as the bytes of UTF-8, and the no-break space of Latin-1. */
const ODD_SPACES = /\xc2\xa0|\xe2\x80[\x80-\x8a\xaf]|\xe3\x80\x80|(?<![\x80-\xff])\xa0/g;
/** Zero-width spaces and joiners, direction marks, the soft hyphen, and a byte order mark within a line. */
const INVISIBLES = /\xe2\x80[\x8b-\x8f\xaa-\xae]|\xe2\x81\xa0|\xc2\xad|(?<![\r\n])\xef\xbb\xbf/g;
/** Without one of these, what a file says and what its author meant are the same. */
const NEEDS_SECOND_READING = /[\x80-\xff]|al+ow[\s:]{1,20}https?:|request.?rate|content-(signal|usage)/i;
const RATE_UNITS_MS: Record<string, number> = { s: SECOND, m: 60 * SECOND, h: HOUR, d: DAY };
/** Is put after a path, so that a pattern's `$` can be matched as plain text. No escaped path contains it. */
const END_OF_PATH = "\n";

function escapeByte(byte: string): string {
  return "%" + byte.charCodeAt(0).toString(16).toUpperCase().padStart(2, "0");
}

/** §2.2.2, §2.2.3: gives each octet one spelling, so that patterns and paths compare as plain text. */
function canonicalPath(path: string): string {
  return path.replace(/%[\da-f]{2}|[^\w.~:/?@!&()+,;=-]/gi, (match) => {
    if (match.length === 1) return escapeByte(match);
    const byte = String.fromCharCode(parseInt(match.slice(1), 16));
    const isUnreserved = /[\w.~-]/.test(byte);
    return isUnreserved ? byte : match.toUpperCase();
  });
}

/** Each piece is matched at its first place after the piece before. With no backtracking, no pattern is slow. */
function matchesPieces(path: string, pieces: string[]): boolean {
  if (!path.startsWith(pieces[0])) return false;
  let position = pieces[0].length;
  for (let i = 1; i < pieces.length; i++) {
    const found = path.indexOf(pieces[i], position);
    if (found < 0) return false;
    position = found + pieces[i].length;
  }
  return true;
}

/** What `productToken` gives for a browser's User-Agent, whichever name follows. */
const BROWSER_TOKENS = ["mozilla", "msie", "opera"];

/**
 * The name by which sites address a User-Agent, in lower case (RFC 9309 §2.2.1). In
 * `Mozilla/5.0 (compatible; PriceBot/1.0)` it is that of the second product.
 */
export function productToken(agent: string): string {
  const match = /\bcompatible; ?([\w.-]+)/i.exec(agent) ?? /^\s*([\w.-]*)/.exec(agent)!;
  return match[1].toLowerCase();
}

/** The part of a file that is read, with each byte as one character. */
function robotsText(input: Uint8Array | string): { text: string; cut: boolean } {
  const bytes = Buffer.from(input.slice(0, ROBOTS_BYTES + 1));
  let text = bytes.toString("latin1", 0, ROBOTS_BYTES);
  // Without its byte order mark and its zero bytes, a file in UTF-16 reads as ASCII.
  text = text.replace(/^(\xef(\xbb\xbf?)?|\xff\xfe|\xfe\xff)/, "").replaceAll("\0", "");
  // In a file that was served as a web page, a tag is a blank and `<br>` ends a line.
  if (/^[\t-\r ]*</.test(text)) text = text.replace(/<[^<>\n]*>/g, (tag) => /^<(br|\/p)\b/i.test(tag) ? "\n" : " ");
  const cut = bytes.length > ROBOTS_BYTES;
  // §2.5: the line at which we cut the file is dropped, since half a rule could allow what the whole one doesn't.
  if (cut) text = text.slice(0, Math.max(text.lastIndexOf("\n"), text.lastIndexOf("\r"), 0));
  return { text, cut };
}

/** The text without the characters that its author couldn't see. */
function asSeen(text: string): string {
  return text.replace(INVISIBLES, "").replace(ODD_SPACES, " ");
}

/** The lines, with each byte outside ASCII written as a `%` escape. */
function splitRobots(text: string): string[] {
  return text.replace(/[\x80-\xff]/g, escapeByte).split(/\r\n?|\n/);
}

function readRobotsLines(file: string, fields: RobotsField[]): RobotsLine[] {
  const lines: RobotsLine[] = [];
  for (const [index, raw] of splitRobots(file).entries()) {
    const text = raw.split("#", 1)[0].trim();
    const field = fields.find((field) => ROBOTS_SPELLINGS[field].test(text));
    if (!field) continue;
    const value = text.replace(ROBOTS_SPELLINGS[field], "").trim();
    lines.push({ field, value, number: index + 1, text });
  }
  return lines;
}

function valuesOf(lines: RobotsLine[], wanted: RobotsField): string[] {
  return lines.filter(({ field, value }) => field === wanted && value).map(({ value }) => value);
}

function citeRobots(number: number, text: string): string {
  return `robots.txt line ${number}: ${text.slice(0, 200)}`;
}

function toPathPattern(path: string): PathPattern {
  const pieces = path.replace(/\$$/, "").split("*").map(canonicalPath);
  if (path.endsWith("$")) pieces[pieces.length - 1] += END_OF_PATH;
  return { pieces, length: pieces.join("*").length };
}

/** An author who writes the site's URL isn't careful about the scheme, the port or `www.`. */
function siteName(url: URL): string {
  return url.hostname.replace(/^www\./, "");
}

function toRobotsRule({ field, value, number, text }: RobotsLine, { readsUrls }: { readsUrls: boolean }): RobotsRule {
  const about = { allowed: field === "allow", line: number, rule: text };
  const whole = readsUrls ? /^(?<origin>https?:\/\/[^/?*$]+)\/?(?<rest>.*)/i.exec(value)?.groups : undefined;
  const origin = whole && URL.parse(whole.origin);
  if (!origin) return { ...about, ...toPathPattern(value) };
  return { ...about, ...toPathPattern(`/${whole.rest}`), site: siteName(origin) };
}

/** The gap that a Crawl-delay or a Request-rate asks for. A rate's hours of the day are ignored: it always applies. */
function delayIn({ field, value }: RobotsLine): number {
  if (field === "crawl-delay") return parseFloat(value.replace(",", ".")) * SECOND;
  const rate = /^(?<requests>\d+) ?\/ ?(?<time>[\d.]*) ?(?<unit>[smhd])?/.exec(value.toLowerCase())?.groups;
  if (!rate || Number(rate.requests) === 0 || !rate.time && !rate.unit) return NaN;
  return Number(rate.time || 1) * RATE_UNITS_MS[rate.unit ?? "s"] / Number(rate.requests);
}

/** What `search=yes, ai-train=no` refuses and allows. */
function readContentSignal(text: string): UsageRule["refuses"] {
  const refuses: UsageRule["refuses"] = new Map();
  for (const { groups } of text.toLowerCase().matchAll(/(?<![\w-])(?<key>[\w-]+) ?= ?(?<answer>yes|no)\b/g)) {
    const { key, answer } = groups!;
    const isPurpose = key === "search" || key === "ai-input" || key === "ai-train";
    if (isPurpose && !refuses.get(key)) refuses.set(key, answer === "no");
  }
  return refuses;
}

/** The same for `train-ai=n, search=y`. Such a line speaks of every purpose, even where it can't be parsed. */
function readContentUsage(text: string): UsageRule["refuses"] {
  const answers = parsePairs(parseList(text).map(({ name }) => name));
  const isDictionary = answers.keys().every((key) => /^[a-z*][a-z\d_.*-]*$/.test(key));
  const saysNo = (key: string) => isDictionary && answers.get(key) === "n";
  return new Map([["search", saysNo("search")], ["ai-input", saysNo("ai-use")], ["ai-train", saysNo("train-ai")]]);
}

function toUsageRule(line: RobotsLine): UsageRule {
  const path = /^\/\S*/.exec(line.value)?.[0] ?? "";
  const text = line.value.slice(path.length);
  const refuses = line.field === "content-signal" ? readContentSignal(text) : readContentUsage(text);
  return { ...toPathPattern(path), line, refuses };
}

/** Takes in a line that is neither a User-agent nor an Allow or Disallow. */
function addGroupLine(agent: AgentRules, line: RobotsLine): void {
  if (line.field === "content-signal" || line.field === "content-usage") {
    agent.usageRules.push(toUsageRule(line));
    return;
  }
  const ms = Math.min(delayIn(line), 365 * DAY);
  if (ms >= (agent.delay?.ms ?? 0)) agent.delay = { ms, line };
}

/** §2.2.1: what the groups that name `token` say, or else the groups for `*`. The rules are in order of precedence. */
function rulesForAgent(lines: RobotsLine[], token: string, reading: { readsUrls: boolean }): AgentRules {
  const byName = new Map<string, AgentRules>();
  // Only Allow and Disallow end a group's list of agents. But another line, such as a Crawl-delay, is meant for the
  // agents that are named just above it, so those are tracked apart.
  const groupAgents = new Set<AgentRules>();
  const lastNamedAgents = new Set<AgentRules>();
  let groupHasRules = false;
  let isNamingAgents = false;
  for (const line of lines) {
    if (line.field === "sitemap" || line.field === "license") continue;
    if (line.field === "user-agent") {
      if (groupHasRules) groupAgents.clear();
      if (!isNamingAgents) lastNamedAgents.clear();
      groupHasRules = false;
      isNamingAgents = true;
      const name = /^\*(\s|$)/.test(line.value) ? "*" : productToken(line.value);
      if (name === "" || name !== "*" && name !== token) continue;
      const agent = byName.get(name) ?? { rules: [], usageRules: [] };
      byName.set(name, agent);
      groupAgents.add(agent);
      lastNamedAgents.add(agent);
      continue;
    }
    isNamingAgents = false;
    if (line.field !== "allow" && line.field !== "disallow") {
      for (const agent of lastNamedAgents) addGroupLine(agent, line);
      continue;
    }
    groupHasRules = true;
    if (line.value === "" || groupAgents.size === 0) continue;
    const rule = toRobotsRule(line, reading);
    for (const agent of groupAgents) agent.rules.push(rule);
  }
  const agent = byName.get(token) ?? byName.get("*") ?? { rules: [], usageRules: [] };
  agent.rules.sort(byPrecedence);
  return agent;
}

/** Whether a body is something else that was served in the place of robots.txt, such as a "Back soon" page. */
function isStandIn(body: Uint8Array): boolean {
  const text = asSeen(robotsText(body).text);
  const hasGroups = readRobotsLines(text, ["user-agent"]).length > 0;
  if (hasGroups) return false;
  if (/^\s*</.test(utf8.decode(body.subarray(0, 1024)))) return true;
  // A real file may have no group. But then it is empty, or has only comments and lines such as `Sitemap: https://…`.
  const usualLine = /^\s*(#|$|(site-?map|licen[sc]e|host|(dis)?allow|[a-z]+-[a-z]+)\s*:)/i;
  return splitRobots(text).some((line) => !usualLine.test(line));
}

/** §2.2.2: the longest match decides, and Allow wins a tie. */
function byPrecedence(first: RobotsRule, second: RobotsRule): number {
  if (first.length !== second.length) return second.length - first.length;
  if (first.allowed === second.allowed) return 0;
  return first.allowed ? -1 : 1;
}

/** The path and query of a URL, or of a path, in the form that rules are matched against. */
function pathToMatch(input: string | URL): string {
  let url = input;
  if (typeof url === "string") url = new URL(url.startsWith("/") ? "http://host" + url : url);
  const hasEmptyQuery = url.search === "" && url.href.endsWith("?");
  return canonicalPath(url.pathname + (hasEmptyQuery ? "?" : url.search)) + END_OF_PATH;
}

/** @internal For patterns as in robots.txt: a function that gives the index of the first that matches a URL, or -1. */
export function firstMatchingPattern(patterns: string[]): (url: URL) => number {
  const compiled = patterns.map((pattern) => toPathPattern(Buffer.from(pattern).toString("latin1")));
  return (url) => {
    const path = pathToMatch(url);
    return compiled.findIndex(({ pieces }) => matchesPieces(path, pieces));
  };
}

/** Below so many rules, trying each is as quick as an index. */
const FEWEST_INDEXED_RULES = 200;
const GRAM_LENGTH = 4;

/** Every stretch of `GRAM_LENGTH` characters in the text. */
function* gramsOf(text: string): Generator<string> {
  for (let end = GRAM_LENGTH; end <= text.length; end++) yield text.slice(end - GRAM_LENGTH, end);
}

/**
 * Finds the few of thousands of rules that could match a path. A rule matches only if the path contains each of its
 * pieces, so it is filed under one short stretch of a piece: the one that has the fewest rules so far.
 */
class RuleIndex {
  /** Places in `rules`. A rule with only short pieces is under "". */
  readonly #placesByGram = new Map<string, number[]>();

  constructor(readonly rules: RobotsRule[]) {
    for (const [place, { pieces }] of rules.entries()) {
      const gram = this.#rarestGram(pieces);
      const places = this.#placesByGram.get(gram) ?? [];
      places.push(place);
      this.#placesByGram.set(gram, places);
    }
  }

  /** In the order of `rules`. */
  candidatesFor(path: string): RobotsRule[] {
    const grams = new Set(["", ...gramsOf(path)]);
    const places = [...grams].flatMap((gram) => this.#placesByGram.get(gram) ?? []);
    return places.sort((first, second) => first - second).map((place) => this.rules[place]);
  }

  #rarestGram(pieces: string[]): string {
    let rarest = { gram: "", count: Infinity };
    for (const gram of pieces.values().flatMap(gramsOf)) {
      const count = this.#placesByGram.get(gram)?.length ?? 0;
      if (count === 0) return gram;
      if (count < rarest.count) rarest = { gram, count };
    }
    return rarest.gram;
  }
}

/** The rule that decides about a URL. A bare path counts as being on whichever site a rule names. */
function matchingRule(agent: AgentRules, url: string | URL): RobotsRule | undefined {
  const { rules } = agent;
  if (rules.length === 0) return undefined;
  const path = pathToMatch(url);
  if (path === "/robots.txt" + END_OF_PATH) return undefined;
  const isOnSite = (site: string) => String(url).startsWith("/") || siteName(new URL(url)) === site;
  if (rules.length >= FEWEST_INDEXED_RULES) agent.index ??= new RuleIndex(rules);
  const candidates = agent.index?.candidatesFor(path) ?? rules;
  return candidates.find(({ pieces, site }) => matchesPieces(path, pieces) && (site === undefined || isOnSite(site)));
}

/** For each purpose and each of the two schemes, the longest path decides. Between equals, a no wins. */
function optOutsIn({ usageRules }: AgentRules, url: string | URL): OptOut[] {
  if (usageRules.length === 0) return [];
  const path = pathToMatch(url);
  const matching = usageRules.filter(({ pieces }) => matchesPieces(path, pieces));
  const optOuts: OptOut[] = [];
  for (const purpose of ["search", "ai-input", "ai-train"] as const) {
    const speaking = matching.filter(({ refuses }) => refuses.has(purpose));
    const longest = new Map<RobotsField, number>();
    for (const { line: { field }, length } of speaking) longest.set(field, Math.max(longest.get(field) ?? 0, length));
    const refusal = speaking.find((rule) => rule.refuses.get(purpose) && rule.length === longest.get(rule.line.field));
    if (refusal) optOuts.push({ purpose, rule: citeRobots(refusal.line.number, refusal.line.text) });
  }
  return optOuts;
}

/**
 * Reads a robots.txt for one agent, given as a product token or a whole User-Agent. It reads the first
 * 1 MiB, passes over what it doesn't understand, and never throws on a file. A URL is allowed only if the file allows it
 * both as it is written and as its author meant it, such as without a no-break space at the end of a path.
 *
 * ```ts
 * import { deepStrictEqual } from "node:assert";
 * const robots = parseRobots("User-agent: *\nDisallow: /cart", "PriceBot");
 * deepStrictEqual(robots.decide("/cart/1"), { allowed: false, line: 2, rule: "Disallow: /cart" });
 * ```
 */
export function parseRobots(input: Uint8Array | string, userAgent: string): Robots {
  const { text, cut } = robotsText(input);
  const token = productToken(userAgent);
  let lines = readRobotsLines(text, LITERAL_FIELDS);
  const written = rulesForAgent(lines, token, { readsUrls: false });
  let meant = written;
  if (NEEDS_SECOND_READING.test(text)) {
    lines = readRobotsLines(asSeen(text), ROBOTS_FIELDS);
    meant = rulesForAgent(lines, token, { readsUrls: true });
  }
  const delay = (written.delay?.ms ?? -1) > (meant.delay?.ms ?? -1) ? written.delay : meant.delay;

  function decide(url: string | URL): ReturnType<Robots["decide"]> {
    let match = matchingRule(written, url);
    if (meant !== written && match?.allowed !== false) match = matchingRule(meant, url) ?? match;
    return match ? { allowed: match.allowed, line: match.line, rule: match.rule } : { allowed: true };
  }
  return {
    decide,
    allows: (url) => decide(url).allowed,
    optOuts: (url) => optOutsIn(meant, url),
    crawlDelayMs: delay?.ms,
    crawlDelayRule: delay && citeRobots(delay.line.number, delay.line.text),
    sitemaps: valuesOf(lines, "sitemap"),
    licenses: valuesOf(lines, "license"),
    cut,
  };
}

// ── 4. Cache rules (RFC 9111, private cache) ────────────────────────────────────────────────────────

/** Response headers by lower-case name. Several Set-Cookie lines are joined by line feeds. */
type HeaderMap = Record<string, string | undefined>;

/** Request headers by lower-case name. */
type RequestHeaders = Record<string, string>;

/** The headers by which the cache tells one request for a URL from another. */
interface RequestVariant extends Pick<FetchOptions, "browserHeaders" | "acceptsSoleCopy"> {
  /** Those that the caller and the settings gave. */
  own: RequestHeaders;
  /** The same, with the cookies of the redirect chain. Those are often new on each visit, so they count only by Vary. */
  sent: RequestHeaders;
  /** Its identity chooses the copy. Its cookies decide only whether that copy may be used without asking. */
  cookies?: CookieStore;
}

/** A response without its body. */
interface ResponseHead {
  status: number;
  fields: HeaderMap;
  /** When its headers, or those of the last 304, arrived. */
  at: number;
  latencyMs: number;
}

const CACHE_MODES: RequestCache[] = ["default", "no-store", "reload", "no-cache", "force-cache", "only-if-cached"];
/** §3.1: headers of one transfer. The body is kept decompressed, so its coding and length are among them. */
const TRANSFER_HEADERS = new Set([
  "connection",
  "keep-alive",
  "transfer-encoding",
  "content-encoding",
  "content-length",
]);

function isSuccess(status: number): boolean {
  return status >= 200 && status < 300;
}

const NO_DIRECTIVES: ReadonlyMap<string, string> = new Map();

/** §5.2. Of a repeated directive the first counts (§4.2.1). */
function cacheDirectives(fields: HeaderMap): ReadonlyMap<string, string> {
  const header = fields["cache-control"] ?? fields.pragma;
  if (!header) return NO_DIRECTIVES;
  const directives = new Map<string, string>();
  for (const { groups } of header.matchAll(/(?<name>[\w-]+)(?:=(?:"(?<quoted>[^"]*)"|(?<bare>[^\s,]*)))?/g)) {
    const name = groups!.name.toLowerCase();
    if (!directives.has(name)) directives.set(name, groups!.quoted ?? groups!.bare ?? "");
  }
  return directives;
}

/** §1.2.2: a whole number of seconds, in milliseconds. Anything else counts as 0. */
function deltaSecondsMs(seconds = ""): number {
  return /^\d+$/.test(seconds) ? Number(seconds) * SECOND : 0;
}

/** §5.2.1: what a request's own Cache-Control asks of a stored copy. */
interface FreshnessLimits {
  maxAgeMs: number;
  minFreshMs: number;
}

const ANY_FRESH_COPY: FreshnessLimits = { maxAgeMs: Infinity, minFreshMs: 0 };
/** With one of these the caller wants the site's own 304, 206 or 412, and not a stored page. */
const CACHE_BYPASS_HEADERS = [
  "if-none-match",
  "if-modified-since",
  "if-match",
  "if-unmodified-since",
  "if-range",
  "range",
];

/** The cache mode and the limits that follow from the options and the headers that the caller gave. */
function cacheUseFor(
  { cache = "default", maxAgeMs: callersMaxAgeMs = Infinity }: FetchOptions,
  headers: RequestHeaders,
): { cache: RequestCache; freshness: FreshnessLimits } {
  if (cache === "only-if-cached") return { cache, freshness: ANY_FRESH_COPY };
  const directives = cacheDirectives(headers);
  const bypasses = directives.has("no-store") || CACHE_BYPASS_HEADERS.some((name) => name in headers);
  if (bypasses) return { cache: "no-store", freshness: ANY_FRESH_COPY };
  let maxAgeMs = callersMaxAgeMs;
  if (directives.has("max-age")) maxAgeMs = Math.min(maxAgeMs, deltaSecondsMs(directives.get("max-age")));
  if (directives.has("no-cache")) maxAgeMs = 0;
  return { cache, freshness: { maxAgeMs, minFreshMs: deltaSecondsMs(directives.get("min-fresh")) } };
}

/** What the web's `fetch` sends in these modes, so that a cache on the way doesn't answer in the site's place. */
const CACHE_MODE_HEADERS: Partial<Record<RequestCache, RequestHeaders>> = {
  "no-cache": { "cache-control": "max-age=0" },
  "reload": { "cache-control": "no-cache", "pragma": "no-cache" },
};

/** §4.2.1 and §4.2.3. There is no heuristic lifetime: a page is fresh only if the site says so. */
function isFresh({ fields, at, latencyMs }: ResponseHead, now: number, limits = ANY_FRESH_COPY): boolean {
  const directives = cacheDirectives(fields);
  if (directives.has("no-cache")) return false;
  if (!directives.has("max-age") && !fields.expires) return false;
  // The clock has been set back, so the age is unknown.
  if (now < at) return false;
  const date = parseHttpDate(fields.date, now) ?? at;
  const lifetime = directives.has("max-age")
    ? deltaSecondsMs(directives.get("max-age"))
    : (parseHttpDate(fields.expires, now) ?? date) - date;
  const statedAge = deltaSecondsMs(fields.age?.split(",", 1)[0].trim());
  const initialAge = Math.max(at - date, statedAge + latencyMs);
  const age = initialAge + now - at;
  return age < limits.maxAgeMs && age + limits.minFreshMs < lifetime;
}

/** §4.2.4: a site can forbid the use of a copy that it hasn't confirmed. */
function mayServeStale(head: ResponseHead, now: number): boolean {
  if (isFresh(head, now)) return true;
  const directives = cacheDirectives(head.fields);
  return !directives.has("must-revalidate") && !directives.has("no-cache");
}

/** §3, narrowed: an error never replaces a good copy, and a redirect that sets a cookie is not replayed. */
function mayStore({ status, fields }: ResponseHead, stored: ResponseHead | undefined): boolean {
  if (REDIRECT_STATUSES.has(status)) return !fields["set-cookie"];
  if (status === 404 || status === 410) return !stored || !isSuccess(stored.status);
  return status === 200 || status === 203 || status === 204;
}

/** Whether an answer that isn't stored still shows that the stored page is there no more. */
function showsRemoval(response: ResponseHead): boolean {
  return response.status === 404 || response.status === 410 || isRedirect(response);
}

/**
 * §4.1: the request headers that a response depends on, as a hash so that no credential is stored. A stored copy
 * answers only a request that gives the same value. Credentials always count. `Vary: *` gives `undefined`.
 */
function variantOf(fields: HeaderMap, { own, sent }: RequestVariant): string | undefined {
  const varied = fields.vary?.toLowerCase().split(",").map((name) => name.trim()) ?? [];
  if (varied.includes("*")) return undefined;
  const values = [own.authorization, own.cookie, ...varied.map((name) => sent[name])];
  return values.some(Boolean) ? digest("sha256", JSON.stringify(values), "base64url") : "";
}

/** A new User-Agent or a new credential replaces a copy (see `variantOf`), and the others only steer the cache. */
const HEADERS_WITHOUT_OWN_COPY = [
  "user-agent",
  "authorization",
  "cookie",
  "cache-control",
  "pragma",
  ...CACHE_BYPASS_HEADERS,
];

/**
 * The user's headers that give a request its own copy, sorted. Many sites answer by Accept-Language or the like and send
 * no Vary, so this goes further than §4.1.
 */
function headersWithOwnCopy({ own, browserHeaders = [] }: RequestVariant): [name: string, value: string][] {
  const counts = (name: string) => !HEADERS_WITHOUT_OWN_COPY.includes(name) && !browserHeaders.includes(name);
  return Object.keys(own).filter(counts).sort().map((name) => [name, own[name]]);
}

/** §3.2 and §4.3.4: a 304 renews the stored headers, but can't change the type of the stored body. */
function renewHead(stored: ResponseHead, notModified: ResponseHead): ResponseHead {
  const fields = {
    ...stored.fields,
    age: undefined,
    date: undefined,
    ...notModified.fields,
    "content-type": stored.fields["content-type"],
  };
  return { status: stored.status, fields, at: notModified.at, latencyMs: notModified.latencyMs };
}

/** What Apache, Jetty, Caddy and others add to the ETag of a body that they compress, inside the quotes or after them. */
const CODING_IN_ETAG = /(?:--?|[;:+_.])(?:gzip|br|brotli|zstd|deflate|df)(?="?$)/i;

/**
 * The ways to send an ETag back, the likeliest first. A server that compresses may change the ETag on its way out, and
 * then know only the original: Apache sends `"x-gzip"` for `"x"`, and nginx as a proxy sends `W/"x"`.
 */
function etagSpellings(etag: string): string[] {
  const withoutCoding = etag.replace(CODING_IN_ETAG, "");
  const original = withoutCoding.replace(/^W\//, "");
  // Some servers compare the whole header as text, so a list is never the only spelling.
  const first = withoutCoding === etag ? etag : `${etag}, ${withoutCoding}`;
  return [...new Set([first, original, withoutCoding, etag])];
}

/** §4.3.1: the headers that ask whether a stored copy is still good. Each earlier miss moves on to the next spelling. */
function conditionalHeaders({ fields }: ResponseHead, etagMisses = 0): RequestHeaders {
  const headers: RequestHeaders = {};
  if (fields.etag) {
    const spellings = etagSpellings(fields.etag);
    headers["if-none-match"] = spellings[etagMisses % spellings.length];
  }
  if (fields["last-modified"]) headers["if-modified-since"] = fields["last-modified"];
  return headers;
}

// ── 5. Methods, redirects, cookies and text ─────────────────────────────────────────────────────────

/** What a hop asks the site to do. */
interface Action {
  method: string;
  /** Whether it may be sent again when we don't know what came of it. */
  idempotent: boolean;
  body?: Uint8Array<ArrayBuffer>;
  /** The headers that describe the body. They go wherever the body goes, and nowhere else. */
  bodyHeaders?: RequestHeaders;
}

const PLAIN_GET: Action = { method: "GET", idempotent: true };
/** RFC 9110 §9.2.1: these change nothing on the site. */
const SAFE_METHODS = ["GET", "HEAD", "OPTIONS"];
/** The Fetch standard's request-body-header names. */
const BODY_HEADERS = ["content-type", "content-encoding", "content-language", "content-location"];

function pickHeaders(headers: RequestHeaders, isWanted: (name: string) => boolean): RequestHeaders {
  return Object.fromEntries(Object.entries(headers).filter(([name]) => isWanted(name)));
}

/** Checks the method and the body as `fetch` does, and reads the body. */
async function readAction(url: URL, { method, body, idempotent, headers }: FetchOptions): Promise<Action> {
  const request = new Request(url, { method, body, headers });
  const onlyReads = request.method === "GET" || request.method === "HEAD";
  const action = { method: request.method, idempotent: idempotent ?? onlyReads };
  if (onlyReads) return action;
  const bodyHeaders = pickHeaders(Object.fromEntries(request.headers), (name) => BODY_HEADERS.includes(name));
  return { ...action, bodyHeaders, body: await request.bytes() };
}

/** The caller's headers, less those that `action` carries, and the body's length, which the runtime states itself. */
function headersBesideBody(given: HeadersInit, action: Action): RequestHeaders {
  const headers = Object.fromEntries(new Headers(given));
  if (!action.body) return headers;
  return pickHeaders(headers, (name) => !BODY_HEADERS.includes(name) && name !== "content-length");
}

/** The Fetch standard's HTTP-redirect fetch: a 303 leads to a GET, and so does a 301 or 302 after a POST. */
function actionAfterRedirect(action: Action, status: number): Action {
  if (status === 303 && action.method !== "HEAD") return PLAIN_GET;
  if ((status === 301 || status === 302) && action.method === "POST") return PLAIN_GET;
  return action;
}

const REDIRECT_STATUSES = new Set([301, 302, 303, 307, 308]);
const LONGEST_HOSTNAME = 254;
/** 0/8, 10/8, 127/8, 169.254/16, 192.168/16, 172.16/12 and 100.64/10. */
const PRIVATE_IPV4 = /^(0|10|127|169\.254|192\.168|172\.(1[6-9]|2\d|3[01])|100\.(6[4-9]|[7-9]\d|1[01]\d|12[0-7]))\./;
/** Loopback and unspecified, unique local (fc00::/7), and link-local or site-local (fe80::/9). */
const PRIVATE_IPV6 = /^\[(::\w{0,4}\]|f[cd]\w\w:|fe[89a-f]\w:)/;
/** An IPv4 address inside an IPv6 one. The group is the first half of the IPv4 address. */
const IPV4_IN_IPV6 = /^\[(?:::ffff:|::|64:ff9b::)(\w{1,4}):\w{1,4}\]$/;

/** Whether a response sends us elsewhere. With no Location, a 3xx is a page like any other. */
function isRedirect({ status, fields }: ResponseHead): boolean {
  return REDIRECT_STATUSES.has(status) && Boolean(fields.location);
}

function isWebUrl({ protocol, hostname }: URL): boolean {
  return (protocol === "http:" || protocol === "https:") && hostname.length <= LONGEST_HOSTNAME;
}

/** Loopback, private, shared and link-local addresses, in the one spelling that `URL` gives them. */
function isPrivateHost(hostname: string): boolean {
  const embedded = IPV4_IN_IPV6.exec(hostname);
  if (embedded) {
    const firstHalf = parseInt(embedded[1], 16);
    return PRIVATE_IPV4.test(`${firstHalf >> 8}.${firstHalf & 255}.0.0`);
  }
  if (/^[\d.]+$/.test(hostname)) return PRIVATE_IPV4.test(hostname);
  return PRIVATE_IPV6.test(hostname) || /(^|\.)localhost\.?$/.test(hostname);
}

function redirectTarget(from: URL, location: string): URL | Problem {
  // Header values arrive as Latin-1, so raw UTF-8 must be escaped byte by byte.
  const target = URL.parse(location.replace(/[\x80-\xff]/g, escapeByte), from);
  if (!target || !isWebUrl(target)) {
    return { reason: "bad-redirect", message: "It redirects to something that is not an http or https URL" };
  }
  if (isPrivateHost(target.hostname) && !isPrivateHost(from.hostname)) {
    return { reason: "bad-redirect", message: `A public host redirects to the private address ${target.host}` };
  }
  target.username = "";
  target.password = "";
  target.hash = "";
  return target;
}

function addCookies(headers: RequestHeaders, cookies: string | undefined): RequestHeaders {
  if (!cookies) return headers;
  return { ...headers, cookie: headers.cookie ? `${headers.cookie}; ${cookies}` : cookies };
}

/** The runtime would refuse a bad header too, but with the cookies' values in its message. */
function cookiesFor(store: CookieStore, url: URL): string {
  const cookies = store.cookieHeader(new URL(url)) ?? "";
  if (/^[\t -~\x80-\xff]*$/.test(cookies)) return cookies;
  throw new TypeError(`A cookie for ${url.host} has a character that a header can't hold`);
}

/** What is asked before a redirect is followed. */
interface RedirectChecks extends Pick<FetchOptions, "follow"> {
  checkAddress?(from: URL, target: URL): Promise<Problem | undefined>;
}

/** The URLs that one fetch has gone through, and the cookies that were set on the way. */
class RedirectChain {
  readonly #urls: URL[];
  /** For each host, its `name=value` pairs by name. Some sites set a cookie and redirect until it comes back. */
  readonly #cookies = new Map<string, Map<string, string>>();

  /** What the current hop asks for. */
  action: Action;

  constructor(readonly start: URL, readonly maxRedirects: number, readonly firstAction = PLAIN_GET) {
    this.#urls = [start];
    this.action = firstAction;
  }

  /** The hop that the fetch has reached. */
  get url(): URL {
    return this.#urls.at(-1)!;
  }

  /** The URLs that redirected, in order. */
  get redirects(): string[] {
    return this.#urls.slice(0, -1).map(({ href }) => href);
  }

  /** Whether no further redirect may be followed. */
  get isFull(): boolean {
    return this.#urls.length > this.maxRedirects;
  }

  /** Whether the chain has left https for http, where anyone on the way can read the headers. */
  get isDowngraded(): boolean {
    return this.url.protocol === "http:" && this.#urls.some(({ protocol }) => protocol === "https:");
  }

  /** Whether the chain has been at this hop's URL before. */
  get isRevisit(): boolean {
    return this.redirects.includes(this.url.href);
  }

  /** The headers, with this chain's cookies for the current hop added. */
  withCookies(headers: RequestHeaders): RequestHeaders {
    const cookies = this.#cookies.get(this.url.host);
    if (!cookies?.size) return headers;
    return addCookies(headers, [...cookies.values()].join("; "));
  }

  /**
   * Calls `fetchHop` for each URL in turn, until it gives something other than a redirect. Resolves to that, or to
   * the reason why a redirect was not followed.
   */
  async walk<Result extends (ResponseHead & { kind: "response" }) | Failure | NoLongerNeeded>(
    fetchHop: () => Promise<Result>,
    checks: RedirectChecks,
  ): Promise<Result | Failure> {
    while (true) {
      const result = await fetchHop();
      if (result.kind !== "response" || !isRedirect(result)) return result;
      const problem = await this.#advance(result, checks);
      if (problem) return failure({ ...problem, status: result.status });
    }
  }

  async #advance(
    { status, fields }: ResponseHead,
    { checkAddress, follow }: RedirectChecks,
  ): Promise<Problem | undefined> {
    const setCookies = fields["set-cookie"]?.split("\n");
    if (setCookies) this.#keepCookies(setCookies);
    const target = redirectTarget(this.url, fields.location!);
    if (!(target instanceof URL)) return target;
    if (this.isFull) return { reason: "too-many-redirects", message: `More than ${this.maxRedirects} redirects` };
    const problem = await checkAddress?.(this.url, target);
    if (problem) return problem;
    const action = actionAfterRedirect(this.action, status);
    const next = setCookies ? { method: action.method, status, setCookies } : { method: action.method, status };
    const mayFollow = follow ? await follow(new URL(target), next) : true;
    if (!mayFollow) return { reason: "redirect-declined", message: `The redirect to ${target} was not followed` };
    this.#urls.push(target);
    this.action = action;
    return undefined;
  }

  #keepCookies(setCookieLines: string[]): void {
    const cookies = this.#cookies.get(this.url.host) ?? new Map<string, string>();
    this.#cookies.set(this.url.host, cookies);
    for (const line of setCookieLines) {
      const pair = line.split(";", 1)[0].trim();
      const name = pair.split("=", 1)[0];
      const isRemoval = /; ?max-age=(0|-\d+) ?(;|$)/i.test(line);
      if (isRemoval) cookies.delete(name);
      else if (pair.includes("=")) cookies.set(name, pair);
    }
  }
}

/** An unknown label counts as none. */
function decoderForLabel(label: string | undefined): TextDecoder | undefined {
  if (!label) return undefined;
  if (label.toLowerCase() === "utf-8") return utf8;
  try {
    return new TextDecoder(label);
  } catch {
    return undefined;
  }
}

/** The same for a label inside the body. One that could be read as ASCII is wrong if it says UTF-16. */
function decoderForMarkupLabel(label: string | undefined): TextDecoder | undefined {
  const decoder = decoderForLabel(label);
  if (decoder?.encoding.startsWith("utf-16")) return utf8;
  if (decoder?.encoding === "x-user-defined") return decoderForLabel("windows-1252");
  return decoder;
}

/** Each byte as one character. Markup is ASCII in every encoding that a page can declare from within. */
function asLatin1(body: Uint8Array, length: number): string {
  return Buffer.from(body.buffer, body.byteOffset, body.length).toString("latin1", 0, length);
}

function encodingOfBom(body: Uint8Array): string | undefined {
  if (body[0] === 0xef && body[1] === 0xbb && body[2] === 0xbf) return "utf-8";
  if (body[0] === 0xff && body[1] === 0xfe) return "utf-16le";
  if (body[0] === 0xfe && body[1] === 0xff) return "utf-16be";
  return undefined;
}

/** HTML's "algorithm for extracting a character encoding from a meta element". It reads a Content-Type too. */
function charsetIn(contentType: string): string | undefined {
  return /charset\s*=\s*["']?\s*([^\s"';,]+)/i.exec(contentType)?.[1];
}

/** A `<meta>` is meant to stand within so many bytes. One that comes later still counts. */
const PRESCAN_BYTES = 1024;
/** A tag inside one of these elements is only text. */
const TEXT_ELEMENTS = ["script", "style", "title", "textarea", "xmp", "iframe", "noembed", "noframes"];
/** The start of a tag with its name, or of a comment, a doctype or the like. */
const MARKUP_START = /<(?:(?<tag>\/?[a-z][^\t-\r />]*)|(?<comment>!--)|[!/?])/gi;
/** The next attribute of a tag, if it has one more. A quote that is never closed runs to the end of the text. */
const ATTRIBUTE =
  /[\t-\r /]*(?:(?<name>[^>][^\t-\r />=]*)(?:[\t-\r ]*=[\t-\r ]*(?:"(?<double>[^"]*)"?|'(?<single>[^']*)'?|(?<bare>[^\t-\r >]*)))?)?/y;

/** Finds the `<meta>` that declares an encoding, as HTML's prescan does. Like the parser, it passes over scripts. */
class MetaScanner {
  #position = 0;

  constructor(readonly html: string) {}

  /** Looks at the tags that begin before `end`. The first one that names a known encoding decides. */
  findDecoder(end: number): TextDecoder | undefined {
    while (this.#position < end) {
      const start = this.#moveBehind(MARKUP_START)?.groups;
      if (!start) return undefined;
      if (!start.tag) {
        this.#skipComment({ hasDashes: start.comment !== undefined });
        continue;
      }
      const tag = start.tag.toLowerCase();
      const attributes = this.#readAttributes();
      const isWhole = this.#position < this.html.length;
      const decoder = tag === "meta" && isWhole ? decoderOfMeta(attributes) : undefined;
      if (decoder) return decoder;
      // XHTML that is served as HTML has `<script src="a.js"/>`, with no end tag.
      const closesItself = this.html[this.#position - 1] === "/";
      if (TEXT_ELEMENTS.includes(tag) && !closesItself) this.#moveBehind(new RegExp(`</${tag}(?=[\\s/>])`, "gi"));
    }
    return undefined;
  }

  /** Moves behind the next match, or to the end of the text if there is none. */
  #moveBehind(pattern: RegExp): RegExpExecArray | null {
    pattern.lastIndex = this.#position;
    const match = pattern.exec(this.html);
    this.#position = match ? pattern.lastIndex : this.html.length;
    return match;
  }

  #skipComment({ hasDashes }: { hasDashes: boolean }): void {
    // In `<!-->` the dashes that open the comment also close it.
    if (hasDashes) this.#position -= 2;
    this.#moveBehind(hasDashes ? /--!?>/g : />/g);
  }

  /** Reads up to the tag's `>`. Of a repeated attribute the first counts. */
  #readAttributes(): Map<string, string> {
    const attributes = new Map<string, string>();
    while (true) {
      const { name, double, single, bare } = this.#moveBehind(ATTRIBUTE)!.groups!;
      if (name === undefined) return attributes;
      const key = name.toLowerCase();
      if (META_ATTRIBUTES.includes(key) && !attributes.has(key)) attributes.set(key, double ?? single ?? bare ?? "");
    }
  }
}

const META_ATTRIBUTES = ["charset", "http-equiv", "content"];

function decoderOfMeta(attributes: Map<string, string>): TextDecoder | undefined {
  const isContentType = attributes.get("http-equiv")?.toLowerCase() === "content-type";
  const labelInContent = isContentType ? charsetIn(attributes.get("content") ?? "") : undefined;
  return decoderForMarkupLabel(attributes.get("charset")) ?? decoderForMarkupLabel(labelInContent);
}

function decoderInMeta(body: Uint8Array): TextDecoder | undefined {
  const start = asLatin1(body, PRESCAN_BYTES);
  const early = /charset/i.test(start) ? new MetaScanner(start).findDecoder(PRESCAN_BYTES) : undefined;
  if (early || body.length <= PRESCAN_BYTES) return early;
  // Reading every tag is slow. So it goes only as far as the last place that looks like a declaration, if any does.
  const html = asLatin1(body, body.length);
  let end = 0;
  for (const { index } of html.matchAll(/charset/gi)) {
    if (/<meta[\s/]/i.test(html.slice(Math.max(end, index - PRESCAN_BYTES), index))) end = index;
  }
  return end > 0 ? new MetaScanner(html).findDecoder(end) : undefined;
}

function decoderInXmlDeclaration(body: Uint8Array): TextDecoder | undefined {
  const start = asLatin1(body, PRESCAN_BYTES);
  if (start.startsWith("<\0?\0x\0")) return decoderForLabel("utf-16le");
  if (start.startsWith("\0<\0?\0x")) return decoderForLabel("utf-16be");
  return decoderForMarkupLabel(/^\s*<\?xml\s[^>]*?encoding\s*=\s*["']([^"'>]*)["']/.exec(start)?.[1]);
}

/** The encoding that a page declares, in the HTML standard's order: BOM, Content-Type, then the markup. */
function declaredDecoder(body: Uint8Array, contentType = ""): TextDecoder | undefined {
  const outer = decoderForLabel(encodingOfBom(body)) ?? decoderForLabel(charsetIn(contentType));
  if (outer) return outer;
  const type = contentType.split(/[;,]/, 1)[0].trim().toLowerCase();
  if (type === "" || type === "text/html") return decoderInMeta(body) ?? decoderInXmlDeclaration(body);
  if (type === "application/xhtml+xml") return decoderInXmlDeclaration(body) ?? decoderInMeta(body);
  // These formats have a default of their own.
  if (/[/+]xml$/.test(type)) return decoderInXmlDeclaration(body) ?? utf8;
  if (/[/+]json$/.test(type)) return utf8;
  return undefined;
}

// ── 6. A host's pace and lease ──────────────────────────────────────────────────────────────────────

/** What all jobs know about a host. */
interface Pace {
  /** When the last answer's headers arrived: the first moment known to be after the site saw the request. */
  lastAt: number;
  /** The gap that the last request's job was keeping. The next request keeps it too, whichever job sends it. */
  gapMs: number;
  gapSource: GapSource;
  /** A moving average of the time that the host takes to answer. A slow host gets a longer gap. */
  latencyMs: number;
  /** The gap since a 429 that named no time. It doubles with each such answer, and shrinks with each good one. */
  slowMs: number;
  heldUntil: number;
  /** The reason for the hold, as a sentence for people. */
  heldWhy: string;
  /** Failed requests in a row. */
  failures: number;
  /** The hash of their URL while they all have the same one: a broken page is not a broken host. */
  failedUrl: string;
  /** The breaker is open until this time. */
  openUntil: number;
  /** How long the breaker was last opened for. It stays above 0 until a probe succeeds. */
  coolMs: number;
  /** A UTC day, as days since 1970, and the requests counted on it. */
  day: number;
  used: number;
  /** What the rate-limit headers last said, less the requests since then. */
  quota?: Quota;
}

interface Quota extends Omit<StatedQuota, "resetMs"> {
  resetAt: number;
  /** The gap that makes it last. */
  gapMs: number;
}

/** A time long past. JSON has no `-Infinity`. */
const NEVER = -1e15;
const NEW_PACE: Pace = {
  lastAt: NEVER,
  gapMs: 0,
  gapSource: "interval",
  latencyMs: 0,
  slowMs: 0,
  heldUntil: NEVER,
  heldWhy: "",
  failures: 0,
  failedUrl: "",
  openUntil: NEVER,
  coolMs: 0,
  day: 0,
  used: 0,
};
/** Each good answer leaves this share of a slow-down, until so little is left that it ends. */
const SLOW_DOWN_DECAY = 0.8;
const SHORTEST_SLOW_DOWN_MS = 50;
/** In the moving average of a host's latency. */
const LATEST_LATENCY_WEIGHT = 0.3;
const LONGEST_HOLD_MS = 365 * DAY;
const LONGEST_SLOW_DOWN_MS = 120 * SECOND;
/** The last fifth of a quota is spread over the time until its reset. Before that, a short job needn't slow down. */
const LOW_QUOTA_SHARE = 0.2;
const ASSUMED_QUOTA_LIMIT = 10;
/** Under a window of an hour, spreading would take minutes a request, though the job may need only a few more. */
const LONGEST_QUOTA_GAP_MS = 10 * SECOND;
const FAILURES_TO_OPEN_BREAKER = 5;
/** Times are rounded when they are stored, so a wait can come out a little longer than the gap that caused it. */
const ROUNDING_MS = 10;

/** How long a caller will wait for a host. */
interface WaitLimits extends Pick<FetchOptions, "waitForOwnGap"> {
  maxWaitMs: number;
}

/** What one request has to keep to. */
interface PaceLimits extends WaitLimits, Pick<HostSettings, "dailyBudget" | "cooldownMs"> {
  intervalMs: number;
  crawlDelayMs: number;
  /** Whether it counts towards the day's requests. */
  counted: boolean;
}

/** How a request went, as far as the pace is concerned. */
interface PaceFeedback {
  latencyMs: number;
  /** Absent if no answer came. */
  status?: number;
  /** Whether the site turned the request away for coming too soon. */
  isRateLimited?: boolean;
  retryAfterMs?: number;
  quota?: StatedQuota;
  isFromCache?: boolean;
}

type Gap = Pick<Pace, "gapMs" | "gapSource">;

interface Hold {
  ms: number;
  /** A sentence for people. */
  why: string;
}

const GAP_NAMES: Record<GapSource, string> = {
  "interval": "interval",
  "crawl-delay": "Crawl-delay",
  "latency": "latency",
  "slow-down": "slow-down",
  "rate-limit": "gap under its rate limit",
  "server-interval": "server interval",
};

/** The gap that this request's own limits call for. */
function ownGap(pace: Pace, { intervalMs, crawlDelayMs }: PaceLimits): Gap {
  // An interval of 0 switches our own pacing off, and that includes slowing down for a slow host.
  const latencyMs = intervalMs > 0 ? pace.latencyMs : 0;
  const gapMs = Math.max(intervalMs, crawlDelayMs, pace.slowMs, pace.quota?.gapMs ?? 0, latencyMs);
  if (gapMs === intervalMs) return { gapMs, gapSource: "interval" };
  if (gapMs === crawlDelayMs) return { gapMs, gapSource: "crawl-delay" };
  if (gapMs === pace.slowMs) return { gapMs, gapSource: "slow-down" };
  if (gapMs === pace.quota?.gapMs) return { gapMs, gapSource: "rate-limit" };
  return { gapMs, gapSource: "latency" };
}

/** The longer of two gaps, or the first of two equal ones. */
function longerGap(first: Gap, second: Gap): Gap {
  const { gapMs, gapSource } = second.gapMs > first.gapMs ? second : first;
  return { gapMs, gapSource };
}

/** The gap before a request: its own, or the one that the last request left if that is longer. */
function gapBefore(pace: Pace, limits: PaceLimits): Gap {
  return longerGap(ownGap(pace, limits), pace);
}

function readyTime(pace: Pace, limits: PaceLimits): number {
  return Math.max(pace.lastAt + gapBefore(pace, limits).gapMs, pace.heldUntil, pace.openUntil);
}

/** The pace with its count of requests set to the day of `wallTime`. */
function onDay(pace: Pace, wallTime: number): Pace {
  const day = Math.floor(wallTime / DAY);
  // Another job's clock may be just past midnight while ours is not. Going back a day would refill the budget.
  if (pace.day === day || pace.day === day + 1) return pace;
  return { ...pace, day, used: 0 };
}

/** Why a request is refused instead of waiting, if it is. `now` is on the clock of `pace`, and `wallTime` is UTC. */
function refusalFor(pace: Pace, limits: PaceLimits, now: number, wallTime: number): Problem | undefined {
  const waitMs = readyTime(pace, limits) - now;
  const readyAt = Math.ceil(wallTime + Math.max(waitMs, 0));
  if (limits.counted && limits.dailyBudget !== undefined) {
    const { day, used } = onDay(pace, wallTime);
    if (used >= limits.dailyBudget) {
      const message = `The daily budget of ${limits.dailyBudget} requests is spent`;
      return { reason: "budget-spent", message, retryAt: new Date(Math.max(readyAt, (day + 1) * DAY)) };
    }
  }
  if (pace.openUntil > Math.max(now, pace.heldUntil)) {
    const message = `Requests to the host failed ${pace.failures} times in a row`;
    return { reason: "breaker-open", message, retryAt: new Date(readyAt) };
  }
  if (waitMs <= limits.maxWaitMs) return undefined;
  const { gapMs, gapSource } = gapBefore(pace, limits);
  const isOwnGap = gapSource !== "crawl-delay" && waitMs <= gapMs + ROUNDING_MS;
  if (isOwnGap && limits.waitForOwnGap) return undefined;
  const isHold = pace.heldUntil >= pace.lastAt + gapMs;
  const message = isHold ? pace.heldWhy : `The host's ${GAP_NAMES[gapSource]} is ${Math.round(gapMs) / SECOND} s`;
  return { reason: "held", message, retryAt: new Date(readyAt) };
}

/** The hold that an answer calls for. Every kind of hold is decided here; storing and obeying it follow by themselves. */
function holdAfter(feedback: PaceFeedback, limits: PaceLimits, { slowMs, quota }: Pace, now: number): Hold | undefined {
  const { status, retryAfterMs, isRateLimited } = feedback;
  if (retryAfterMs !== undefined) {
    return { ms: Math.min(retryAfterMs, LONGEST_HOLD_MS), why: `The site answered ${status} with Retry-After` };
  }
  const mustCoolDown = isRateLimited || status === 503;
  const coolDownMs = mustCoolDown ? Math.max(limits.cooldownMs ?? 0, isRateLimited ? slowMs : 0) : 0;
  const quotaMs = quota?.remaining === 0 ? quota.resetAt - now : 0;
  if (quotaMs > coolDownMs) return { ms: quotaMs, why: "The site's rate-limit headers allow no more requests for now" };
  return coolDownMs > 0 ? { ms: coolDownMs, why: `Cooling down after a ${status}` } : undefined;
}

function quotaGapMs({ remaining, limit = ASSUMED_QUOTA_LIMIT, resetMs }: StatedQuota, perHost: number): number {
  const isLow = remaining > 0 && remaining <= LOW_QUOTA_SHARE * limit;
  const spreadMs = isLow ? Math.min(resetMs / (remaining + 1), LONGEST_QUOTA_GAP_MS) : 0;
  // Requests that are under way together could overrun the quota. Any gap at all sends them one at a time.
  return remaining <= 2 * perHost ? Math.max(spreadMs, 1) : spreadMs;
}

/** The quota after a request. Not every answer states it, and then we count down ourselves. */
function quotaAfter({ quota }: Pace, feedback: PaceFeedback, perHost: number, now: number): Quota | undefined {
  // The draft lets Retry-After overrule the rate-limit headers.
  if (feedback.retryAfterMs !== undefined) return undefined;
  let current = feedback.quota;
  if (!current && quota && now < quota.resetAt) {
    const remaining = feedback.isFromCache ? quota.remaining : Math.max(quota.remaining - 1, 0);
    current = { remaining, limit: quota.limit, resetMs: quota.resetAt - now };
  }
  if (!current) return undefined;
  const { remaining, limit, resetMs } = current;
  return { remaining, limit, resetAt: now + Math.min(resetMs, LONGEST_HOLD_MS), gapMs: quotaGapMs(current, perHost) };
}

function slowDownAfter(pace: Pace, feedback: PaceFeedback, limits: PaceLimits, now: number): number {
  const { status, retryAfterMs, isRateLimited } = feedback;
  if (isRateLimited && retryAfterMs === undefined) {
    // Requests that were under way together all get a 429, but only the first of them slows the host down.
    if (pace.slowMs > 0 && now < pace.heldUntil) return pace.slowMs;
    const doubled = Math.max(SECOND, 2 * ownGap(pace, limits).gapMs);
    return Math.min(doubled, LONGEST_SLOW_DOWN_MS);
  }
  const wentWell = status !== undefined && status < 400;
  if (!wentWell) return pace.slowMs;
  return pace.slowMs > SHORTEST_SLOW_DOWN_MS ? SLOW_DOWN_DECAY * pace.slowMs : 0;
}

/** The pace once an answer's headers have arrived, or it is clear that none will. */
function paceAfter(pace: Pace, feedback: PaceFeedback, limits: PaceLimits, now: number): Pace {
  const averageMs = pace.latencyMs || feedback.latencyMs;
  const latencyMs = averageMs + LATEST_LATENCY_WEIGHT * (feedback.latencyMs - averageMs);
  const slowMs = slowDownAfter(pace, feedback, limits, now);
  const next = { ...pace, lastAt: now, latencyMs, slowMs };
  const hold = holdAfter(feedback, limits, next, now);
  if (hold && now + hold.ms > pace.heldUntil) {
    next.heldUntil = now + hold.ms;
    next.heldWhy = hold.why;
  }
  return next;
}

/**
 * The pace after a request that went well, or that failed for `failedUrl`. The breaker opens after five failures in a
 * row, unless all were for one URL. It opens again, for twice as long, when its probe fails.
 */
function updateBreaker(pace: Pace, failedUrl: string | undefined, breakerMs: number, now: number): Pace {
  // This request was sent before the breaker opened, so it is no probe.
  if (now < pace.openUntil) return pace;
  if (!failedUrl) return pace.failures ? { ...pace, failures: 0, failedUrl: "", coolMs: 0 } : pace;
  const allForOneUrl = pace.failures === 0 || pace.failedUrl === failedUrl;
  const next = { ...pace, failures: pace.failures + 1, failedUrl: allForOneUrl ? failedUrl : "" };
  if (allForOneUrl || next.failures < FAILURES_TO_OPEN_BREAKER) return next;
  const coolMs = Math.max(breakerMs, Math.min(2 * pace.coolMs, HOUR));
  return { ...next, coolMs, openUntil: now + coolMs };
}

/** Which job may send to a host, and which are waiting. */
interface Lease {
  /** Empty if nobody has the lease. */
  owner: string;
  until: number;
  /** First come, first served. A place lapses unless it is renewed, so a job that was killed blocks nobody. */
  queue: { id: string; until: number }[];
}

/** `have`: take or keep the lease, or else wait for it. `yield`: go to the back of the queue. `leave`: give up both. */
type LeaseAction = "have" | "yield" | "leave";

/** The lease after job `id` has acted. Where there is nothing to store, it is the same object. */
function nextLease(lease: Lease, id: string, action: LeaseAction, now: number, leaseMs: number): Lease {
  const queue = lease.queue.filter((place) => place.until > now);
  const others = queue.filter((place) => place.id !== id);
  const ourPlace = queue.find((place) => place.id === id);
  const isOwner = lease.owner === id;
  const isNext = lease.until <= now && (queue.length === 0 || queue[0] === ourPlace);
  if (action === "have" && (isOwner || isNext)) return { owner: id, until: now + leaseMs, queue: others };

  const withoutUs = isOwner ? { owner: "", until: NEVER } : lease;
  if (action === "leave") return isOwner || ourPlace ? { ...withoutUs, queue: others } : lease;

  const renewed = { id, until: now + leaseMs / 2 };
  if (!ourPlace) return { ...withoutUs, queue: [...queue, renewed] };
  if (ourPlace.until > now + leaseMs / 4) return lease;
  return { ...withoutUs, queue: queue.map((place) => place === ourPlace ? renewed : place) };
}

/** In the store its times are UTC. In memory they are those of `performance.now()`, a clock that never jumps. */
interface PaceAndLease {
  pace: Pace;
  lease: Lease;
}

/** Moves every time from one of those clocks to the other. It rounds up, so that no wait gets shorter. */
function shiftTimes({ pace, lease }: PaceAndLease, byMs: number): PaceAndLease {
  const shift = (time: number): number => time === NEVER ? time : Math.ceil(time + byMs);
  const queue = lease.queue.map(({ id, until }) => ({ id, until: shift(until) }));
  const times = { lastAt: shift(pace.lastAt), heldUntil: shift(pace.heldUntil), openUntil: shift(pace.openUntil) };
  const quota = pace.quota && { ...pace.quota, resetAt: shift(pace.quota.resetAt) };
  return {
    pace: { ...pace, ...times, quota },
    lease: { owner: lease.owner, until: shift(lease.until), queue },
  };
}

// ── 7. The state: every call to Deno.Kv ─────────────────────────────────────────────────────────────

/** A key in a {@linkcode State}. */
export type StateKey = (string | number)[];

/** A value read from a {@linkcode State}. */
export interface StateEntry<T> {
  /** Its key. */
  key: StateKey;
  /** `undefined` if there is none. */
  value: T;
  /** Changes with each write; `null` if there is no value. */
  version: string | null;
}

/** Writes that happen together or not at all. They must fit in one commit of Deno.Kv. */
export interface StateChange {
  /** The versions that these keys must still have. */
  check?: { key: StateKey; version: string | null }[];
  /** Keys and their new values: bytes, or anything that JSON can hold. `undefined` deletes. */
  write: [StateKey, unknown][];
}

type Writes = StateChange["write"];
type Check = NonNullable<StateChange["check"]>[number];

/** What Deno.Kv allows in one commit. */
const COMMIT_LIMITS = { checks: 100, writes: 1000, keyBytes: 81_920, totalBytes: 819_200 };
type CommitSize = typeof COMMIT_LIMITS;
/** The denokv server allows fewer checks. The rest is room for the receipt that each commit to a server has. */
const SERVER_COMMIT_LIMITS: CommitSize = { checks: 10, writes: 999, keyBytes: 81_000, totalBytes: 818_000 };
const LIMIT_NAMES = Object.keys(COMMIT_LIMITS) as (keyof CommitSize)[];
const KEYS_PER_READ = 10;
const DELETIONS_PER_COMMIT = 500;
const SERVER_TIMEOUT_MS = 30 * SECOND;
/** With some 10 ms between tries, this is about half a minute. */
const MOST_TRIES_WHILE_LOCKED = 3000;
const SECONDS_BEFORE_NOTICE = 4;
const LOCK_ADVICE =
  "Another process seems to be in the middle of a write. If it was stopped, as by Ctrl-Z, resume it or end it";

/**
 * The fetcher's records are the same in every format so far, so opening a state only raises the number, which keeps
 * older releases out. A crawl converts its own records when it is first used.
 */
const FORMAT = 3;
const OLDER_FORMATS = [1, 2];
const FORMAT_KEY = ["format"];
const RECEIPTS = "receipt";
/** The first part of every key, so that a database can be shared with another program. */
const ROOT = "doorstep";
/** A value that begins with this byte is bytes. Any other is JSON, which never does. */
const BYTES_MARK = 0;

type Resolvers<T> = Omit<PromiseWithResolvers<T>, "promise">;

interface QueuedRead extends Resolvers<StateEntry<unknown>> {
  key: StateKey;
}

interface QueuedChange extends Resolvers<string | null> {
  checks: Check[];
  /** A write with no bytes deletes its key. */
  writes: { key: StateKey; bytes: Uint8Array | undefined }[];
  size: CommitSize;
}

/** The same bytes as a plain `Uint8Array`, which a Node `Buffer` is not. Nothing is copied. */
function plainBytes(bytes: Uint8Array): Uint8Array {
  return new Uint8Array(bytes.buffer, bytes.byteOffset, bytes.length);
}

function encodeValue(value: unknown): Uint8Array | undefined {
  if (value === undefined) return undefined;
  if (!(value instanceof Uint8Array)) return plainBytes(Buffer.from(JSON.stringify(value)));
  const marked = Buffer.allocUnsafe(1 + value.length);
  marked[0] = BYTES_MARK;
  marked.set(value, 1);
  return plainBytes(marked);
}

function kvKeyOf(key: StateKey): Deno.KvKey {
  return key.toSpliced(0, 0, ROOT);
}

/** The size of a key as Deno.Kv encodes it. */
function keySize(key: StateKey): number {
  let bytes = ROOT.length + 2;
  for (const part of key) bytes += typeof part === "string" ? Buffer.byteLength(part) + 2 : 9;
  return bytes;
}

function commitSize(checks: Check[], writes: QueuedChange["writes"]): CommitSize {
  let keyBytes = 0;
  let valueBytes = 0;
  for (const { key } of checks) keyBytes += keySize(key);
  for (const { key, bytes } of writes) {
    keyBytes += keySize(key);
    valueBytes += bytes?.length ?? 0;
  }
  // Deno.Kv counts the key of a value twice towards the whole.
  return { checks: checks.length, writes: writes.length, keyBytes, totalBytes: valueBytes + 2 * keyBytes };
}

function deletions(keys: StateKey[]): Writes {
  return keys.map((key) => [key, undefined]);
}

function isServerUrl(source: string): boolean {
  return /^https?:/.test(source);
}

function adviceOnStateError(name: string, message: string): string | undefined {
  if (isServerUrl(name)) {
    return "Check that the KV Connect server is running at that address, and that DENO_KV_ACCESS_TOKEN is its token";
  }
  if (/not a database|malformed|corrupt|JSON/i.test(message)) {
    return "It is damaged or is no Doorstep state, and was left alone: restore it, or choose another path";
  }
  if (message.includes("is locked")) return LOCK_ADVICE;
  if (/disk|space/i.test(message)) return "Free some disk space and run again";
  if (/unable to open|denied|readonly|os error/i.test(message)) {
    return "The state must be a file in a folder that you may write to";
  }
  return undefined;
}

function stateError(name: string, cause: unknown): Error {
  const message = cause instanceof Error ? cause.message : String(cause);
  const advice = adviceOnStateError(name, message);
  return new Error(`Cannot use the state ${name}: ${message}${advice ? `. ${advice}` : ""}`, { cause });
}

/** `Deno.openKv` would wait for the lock with our whole thread, so that we could neither say so nor be stopped. */
async function throwIfLocked(path: string): Promise<void> {
  // SQLite has this file only while the database is open, and after a crash.
  const mayBeInUse = await Deno.stat(`${path}-wal`).catch(() => undefined);
  if (!mayBeInUse) return;
  const { DatabaseSync } = await import("node:sqlite");
  using database = new DatabaseSync(path);
  database.exec("BEGIN IMMEDIATE; ROLLBACK");
}

/** The KV Connect client would wait for a dead server for ever. */
async function withServerTimeout<T>(call: Promise<T>): Promise<T> {
  const timeout = Promise.withResolvers<never>();
  const timer = setTimeout(() => {
    timeout.reject(new Error(`the server did not answer in ${SERVER_TIMEOUT_MS / SECOND} s`));
  }, SERVER_TIMEOUT_MS);
  try {
    return await Promise.race([call, timeout.promise]);
  } finally {
    clearTimeout(timer);
  }
}

/**
 * An open state, for fetchers, crawls and logs in one process to share. Their writes are gathered into common
 * commits, in the order in which they were asked for. Only `open`, `name` and `close` are for users: the other
 * members serve Doorstep's own modules, and may change.
 */
export class State implements AsyncDisposable {
  /** The path or URL that it was opened by. */
  readonly name: string;
  #kv!: Deno.Kv;
  #ownsKv = false;
  #reads: QueuedRead[] = [];
  #changes: QueuedChange[] = [];
  #writing?: Promise<void>;
  /** Callers rely on the order of their writes. So once one has failed, all later ones fail with the same error. */
  #writeError?: Error;
  readonly #mayBeServer: boolean;
  readonly #commitLimits: CommitSize;
  /** Where our commits to a server leave their receipt. See `#commitOnce`. */
  readonly #receiptKey = [RECEIPTS, newId()];
  #receiptsWritten = 0;
  /** Told when a call has long been waiting for another process. */
  onNotice: (message: string) => void = (message) => console.error(message);

  private constructor(name: string, mayBeServer: boolean) {
    this.name = name;
    this.#mayBeServer = mayBeServer;
    this.#commitLimits = mayBeServer ? SERVER_COMMIT_LIMITS : COMMIT_LIMITS;
  }

  /** What one commit may have: checks, writes, bytes of keys, and bytes in all. */
  get commitLimits(): Readonly<Record<"checks" | "writes" | "keyBytes" | "totalBytes", number>> {
    return this.#commitLimits;
  }

  /** Opens a path (making its folder), `":memory:"`, a KV Connect URL or an open `Deno.Kv`. */
  static async open(source: string | Deno.Kv = ".doorstep/state.db"): Promise<State> {
    checkRuntime();
    if (!source) throw new TypeError('The state must be a path, ":memory:", a KV Connect URL or a Deno.Kv');
    // An open handle doesn't tell whether it leads to a server, so it is treated with the care that one needs.
    const state = typeof source === "string"
      ? new State(source, isServerUrl(source))
      : new State("(an open Deno.Kv)", true);
    if (typeof source === "string") await state.#connect(source);
    else state.#kv = source;
    try {
      await state.#checkFormat();
    } catch (error) {
      await state.close();
      throw error;
    }
    return state;
  }

  /** For `await using`: opens `source` unless it is a `State`, and closes only what it has opened. */
  static async use(source: string | Deno.Kv | State | undefined): Promise<{ state: State } & AsyncDisposable> {
    if (source instanceof State) return { state: source, [Symbol.asyncDispose]: () => Promise.resolve() };
    const state = await State.open(source);
    return { state, [Symbol.asyncDispose]: () => state.close() };
  }

  /** Reads a key. Reads that are asked for in the same turn of the event loop go to the store together. */
  get<T>(key: StateKey): Promise<StateEntry<T | undefined>> {
    const { promise, resolve, reject } = Promise.withResolvers<StateEntry<unknown>>();
    if (this.#reads.length === 0) queueMicrotask(() => this.#sendReads());
    this.#reads.push({ key, resolve, reject });
    return promise as Promise<StateEntry<T | undefined>>;
  }

  /** Reads the keys under a prefix in order, from `start` and before `end` if they are given. */
  async *list<T>(
    prefix: StateKey,
    options: { start?: StateKey; end?: StateKey; limit?: number; reverse?: boolean } = {},
  ): AsyncGenerator<StateEntry<T>> {
    // Bytes sort before strings and numbers, and booleans after them.
    const start = [ROOT, ...prefix, ...options.start ?? [new Uint8Array()]];
    const end = [ROOT, ...prefix, ...options.end ?? [true]];
    let remaining = options.limit ?? Infinity;
    let cursor: string | undefined;
    // Many callers stop after a few entries, so the batches begin small and grow.
    let batchSize = 100;
    while (remaining > 0) {
      const limit = Math.min(remaining, batchSize);
      const batch = await this.#call(async () => {
        const iterator = this.#kv.list({ start, end }, { limit, batchSize: limit, cursor, reverse: options.reverse });
        const entries = await Array.fromAsync(iterator);
        return { entries, cursor: entries.length === limit ? iterator.cursor : undefined };
      });
      for (const { key, value, versionstamp } of batch.entries) {
        yield { key: key.slice(1) as StateKey, value: this.#decode(value) as T, version: versionstamp };
      }
      if (batch.entries.length < limit) return;
      cursor = batch.cursor;
      remaining -= limit;
      batchSize = Math.min(2 * batchSize, 1000);
    }
  }

  /** Resolves to the new version once the change is durable, or to `null` if a check failed. */
  commit({ check: checks = [], write }: StateChange): Promise<string | null> {
    const writes = write.map(([key, value]) => ({ key, bytes: encodeValue(value) }));
    const { promise, resolve, reject } = Promise.withResolvers<string | null>();
    this.#changes.push({ checks, writes, size: commitSize(checks, writes), resolve, reject });
    this.#writing ??= Promise.resolve().then(() => this.#writeAll());
    return promise;
  }

  /**
   * Deletes entries under a prefix. `judge` gives `undefined` to keep an entry, or else the other keys that are to be
   * deleted with it. An entry that is written meanwhile is in use, and is left alone.
   */
  async sweep<T>(
    prefix: StateKey,
    judge: (entry: StateEntry<T>) => StateKey[] | undefined,
    { end, signal }: { end?: StateKey; signal?: AbortSignal } = {},
  ): Promise<void> {
    let underWay: Promise<void>[] = [];
    for await (const entry of this.list<T>(prefix, { end })) {
      if (signal?.aborted) break;
      const otherKeys = judge(entry);
      if (otherKeys) underWay.push(this.#deleteIfUnchanged(entry, otherKeys));
      if (underWay.length >= 100) {
        await Promise.all(underWay);
        underWay = [];
      }
    }
    await Promise.all(underWay);
  }

  /** Finishes the writes under way, and closes the database unless it was given open. */
  async close(): Promise<void> {
    while (this.#writing) await this.#writing;
    this.#writeError ??= new Error(`The state ${this.name} is closed`);
    if (this.#ownsKv) this.#kv.close();
    this.#ownsKv = false;
  }

  /** Closes, for `await using`. */
  [Symbol.asyncDispose](): Promise<void> {
    return this.close();
  }

  async #connect(source: string): Promise<void> {
    if (!Deno.openKv) throw new Error("Doorstep keeps its state in Deno.Kv: run Deno with --unstable-kv");
    const isFile = source !== ":memory:" && !isServerUrl(source);
    this.#kv = await this.#callForLock(async () => {
      if (isFile) {
        await Deno.mkdir(dirname(source), { recursive: true });
        await throwIfLocked(source);
      }
      return await Deno.openKv(source);
    });
    this.#ownsKv = true;
  }

  /** Marks a new or older state with our format, and refuses a state of a later one. */
  async #checkFormat(): Promise<void> {
    let format = await this.get<number>(FORMAT_KEY);
    while (format.version === null || OLDER_FORMATS.includes(format.value!)) {
      await this.commit({ check: [format], write: [[FORMAT_KEY, FORMAT]] });
      format = await this.get(FORMAT_KEY);
    }
    if (format.value === FORMAT) return;
    const found = `it has format ${format.value}, and this version reads ${FORMAT}`;
    throw new Error(`Cannot use the state ${this.name}: ${found}. Upgrade Doorstep; the state was left alone`);
  }

  #decode(value: unknown): unknown {
    if (!(value instanceof Uint8Array)) return value ?? undefined;
    if (value[0] === BYTES_MARK) return value.subarray(1);
    try {
      return JSON.parse(utf8.decode(value));
    } catch (error) {
      throw stateError(this.name, error);
    }
  }

  /** Makes one call to the store. SQLite throws while another process is writing, so that is tried again. */
  async #call<T>(action: () => Promise<T>): Promise<T> {
    for (let tries = 0;; tries++) {
      try {
        return await (isServerUrl(this.name) ? withServerTimeout(action()) : action());
      } catch (error) {
        const isLocked = String(error).includes("is locked");
        if (!isLocked || tries > MOST_TRIES_WHILE_LOCKED) throw stateError(this.name, error);
        await sleep(backoffDelay(tries, { baseMs: 2, capMs: 20 }));
      }
    }
  }

  /** For a call that needs SQLite's lock. The runtime may wait for that without end, and without a word. */
  async #callForLock<T>(action: () => Promise<T>): Promise<T> {
    if (this.#mayBeServer) return await this.#call(action);
    // Ticks are counted, so that the time for which our own thread was busy doesn't count.
    let ticks = 0;
    const timer = setInterval(() => {
      ticks++;
      if (ticks === SECONDS_BEFORE_NOTICE) this.onNotice(`Waiting for the state ${this.name}. ${LOCK_ADVICE}.`);
    }, SECOND);
    try {
      return await this.#call(action);
    } finally {
      clearInterval(timer);
    }
  }

  #sendReads(): void {
    while (this.#reads.length) this.#readTogether(this.#reads.splice(-KEYS_PER_READ));
  }

  async #readTogether(reads: QueuedRead[]): Promise<void> {
    try {
      const keys = reads.map(({ key }) => kvKeyOf(key));
      const entries = await this.#call(() => this.#kv.getMany(keys));
      for (const [i, { key, resolve }] of reads.entries()) {
        resolve({ key, value: this.#decode(entries[i].value), version: entries[i].versionstamp });
      }
    } catch (error) {
      for (const read of reads) read.reject(error);
    }
  }

  async #deleteIfUnchanged(entry: StateEntry<unknown>, otherKeys: StateKey[]): Promise<void> {
    const write = deletions([entry.key, ...otherKeys]);
    const deleted = await this.commit({ check: [entry], write: write.slice(0, DELETIONS_PER_COMMIT) });
    if (!deleted) return;
    for (let i = DELETIONS_PER_COMMIT; i < write.length; i += DELETIONS_PER_COMMIT) {
      await this.commit({ write: write.slice(i, i + DELETIONS_PER_COMMIT) });
    }
  }

  async #writeAll(): Promise<void> {
    while (this.#changes.length) {
      const group = this.#nextGroup();
      try {
        if (this.#writeError) throw this.#writeError;
        await this.#writeGroup(group);
      } catch (error) {
        this.#writeError ??= error as Error;
        for (const change of group) change.reject(error);
      }
    }
    this.#writing = undefined;
  }

  /** Takes the oldest changes that fit in one commit, and always at least one. */
  #nextGroup(): QueuedChange[] {
    const total: CommitSize = { checks: 0, writes: 0, keyBytes: 0, totalBytes: 0 };
    const checkedKeys = new Set<string>();
    let count = 0;
    for (const { size, checks } of this.#changes) {
      for (const name of LIMIT_NAMES) total[name] += size[name];
      if (LIMIT_NAMES.some((name) => total[name] > this.#commitLimits[name])) break;
      // In one commit, two checks of a key would both see its old version, and both would pass.
      const keys = checks.map(({ key }) => key.join("\n"));
      if (keys.some((key) => checkedKeys.has(key))) break;
      for (const key of keys) checkedKeys.add(key);
      count++;
    }
    return this.#changes.splice(0, Math.max(count, 1));
  }

  /** Commits the changes together. One whose check fails is left out, and doesn't hold up the others. */
  async #writeGroup(group: QueuedChange[]): Promise<void> {
    let changes = group;
    while (changes.length) {
      const version = await this.#commitOnce(changes);
      if (version) {
        for (const change of changes) change.resolve(version);
        return;
      }
      // The store doesn't say which check failed, so we read the checked keys to find out.
      const passed = await Promise.all(changes.map((change) => this.#checksPass(change)));
      for (const [i, change] of changes.entries()) {
        if (!passed[i]) change.resolve(null);
      }
      changes = changes.filter((_, i) => passed[i]);
    }
  }

  /**
   * Resolves to the new version, or to `null` if a check failed. When a server's reply is lost, the client sends the
   * commit again, and its checks then fail on its own writes. A numbered receipt in the commit tells us that it was applied.
   */
  async #commitOnce(changes: QueuedChange[]): Promise<string | null> {
    const atomic = this.#toAtomic(changes);
    const needsReceipt = this.#mayBeServer && changes.some(({ checks }) => checks.length > 0);
    if (needsReceipt) {
      this.#receiptsWritten++;
      atomic.set(kvKeyOf(this.#receiptKey), encodeValue(this.#receiptsWritten));
    }
    const result = await this.#callForLock(() => atomic.commit());
    if (result.ok) return result.versionstamp;
    if (!needsReceipt) return null;
    const receipt = await this.get<number>(this.#receiptKey);
    return receipt.value === this.#receiptsWritten ? receipt.version : null;
  }

  #toAtomic(changes: QueuedChange[]): Deno.AtomicOperation {
    const atomic = this.#kv.atomic();
    for (const { checks, writes } of changes) {
      for (const { key, version } of checks) atomic.check({ key: kvKeyOf(key), versionstamp: version });
      for (const { key, bytes } of writes) {
        if (bytes) atomic.set(kvKeyOf(key), bytes);
        else atomic.delete(kvKeyOf(key));
      }
    }
    return atomic;
  }

  async #checksPass({ checks }: QueuedChange): Promise<boolean> {
    const entries = await Promise.all(checks.map(({ key }) => this.get(key)));
    return checks.every((check, i) => entries[i].version === check.version);
  }
}

// ── 8. The fetcher's records ────────────────────────────────────────────────────────────────────────
//
// No other file spells these keys or knows these shapes.
//
//   ["host", host or group]       HostRecord
//   ["page", host, hash of URL]   PageRecord. With a cookie store, the hash covers its identity too
//   the same, and hash of headers PageRecord, for a request with headers of the user's own
//   ["robots", origin]            RobotsRecord
//   ["blob", id]                  the number of chunks of a body
//   ["body", id, n]               chunk n of that body: its note as JSON, if it has one, and then the body in zstd
//   ["receipt", id]               the number of one `State`'s last commit to a server

interface HostRecord extends PaceAndLease {
  savedAt: number;
}

/** Where a body is stored. It is compressed and cut into chunks, since a value holds only 64 KiB. */
interface BodyRef {
  /** Sorts by time, because a database is fastest at appending. */
  id: string;
  chunks: number;
  /** Before compression. */
  size: number;
  hash: string;
  /** When it was downloaded. */
  at: number;
  /** The end of its retention, if it was given one. */
  until?: number;
  /** The length of its note. See `StoreChoice.note`. */
  noteBytes?: number;
}

/** The stored copy of a page, or of a redirect. */
interface PageRecord extends ResponseHead {
  /** See `variantOf`. */
  variant?: string;
  /** Absent from the records of version 0.1, which stored a URL's copy under one key, whatever the request's headers. */
  isKeyedByHeaders?: true;
  /** How often the site has sent the page again under the very ETag that we asked about. See `etagSpellings`. */
  etagMisses?: number;
  /** A hash of the cookie store's header that the page was last asked for with, unless the answer set a cookie. */
  cookiesHash?: string;
  body: BodyRef;
  /** The page has since gone, moved or taken a POST. The copy is kept only in case a 304 brings it back. */
  removed?: boolean;
  /** When it was last served without asking the site. It counts as in use from then, as it does from `at`. */
  usedAt?: number;
}

/** An origin's robots.txt. A site without one has an empty body. */
interface RobotsRecord {
  body?: BodyRef;
  /** When it was last asked for. */
  at: number;
  /** How long after that it is asked for again. */
  forMs: number;
  /** Why the last download failed, and how many have failed in a row. */
  failure?: string;
  failures?: number;
  /** The failure is of a kind that asking again won't mend, such as a bad certificate. */
  failureIsLasting?: boolean;
  /** When it was last read without asking the site. */
  usedAt?: number;
}

/** The kinds of record that can name a body. Pruning deletes every body that none of them names. */
const BODY_OWNERS = ["page", "robots"] as const;
type BodyOwner = typeof BODY_OWNERS[number];
/** The key of a record that may name a body. A new kind doesn't compile until it is in `BODY_OWNERS`. */
type OwnerKey = [BodyOwner, ...StateKey];

const CHUNK_BYTES = 64_000;
/** SQLite gives a record of over 1,000 bytes a page of 4 KB to itself. So a small body takes less room in small chunks. */
const SMALL_CHUNK_BYTES = 930;
const MOST_SMALL_CHUNKS = 3;
/** So many full chunks fit in one commit. */
const CHUNKS_PER_COMMIT = 12;
const FASTEST_ZSTD = { [zlib.constants.ZSTD_c_compressionLevel]: 1 };
const USUAL_COMPRESSION_RATIO = 3;
const PROCESS_ID = crypto.randomUUID().slice(0, 8);
let idsMade = 0;

function hostKey(name: string): StateKey {
  return ["host", name];
}

/** A key holds 2 KiB. A URL can be longer, and a header can be a secret. */
function hashForKey(text: string): string {
  return digest("sha256", text, "base64url").slice(0, 22);
}

/** The key of a URL's copy for a request with no headers of the user's own. The keys of its other copies begin with it. */
function pageKey(url: URL, identity: string | undefined): OwnerKey {
  const name = identity === undefined ? url.href : `${url.href}\n${identity}`;
  return ["page", url.host, hashForKey(name)];
}

function copyKey(urlKey: OwnerKey, request: RequestVariant): OwnerKey {
  const headers = headersWithOwnCopy(request);
  return headers.length === 0 ? urlKey : [...urlKey, hashForKey(JSON.stringify(headers))];
}

/** A URL's copies, for all sets of headers. */
async function readCopies(state: State, urlKey: OwnerKey): Promise<StateEntry<PageRecord>[]> {
  const { value, version } = await state.get<PageRecord>(urlKey);
  const withHeaders = await Array.fromAsync(state.list<PageRecord>(urlKey));
  return value ? [{ key: urlKey, value, version }, ...withHeaders] : withHeaders;
}

function robotsKey(origin: string): OwnerKey {
  return ["robots", origin];
}

function chunkKeys({ id, chunks }: Pick<BodyRef, "id" | "chunks">): StateKey[] {
  const keys: StateKey[] = [];
  for (let i = 0; i < chunks; i++) keys.push(["body", id, i]);
  return keys;
}

/** Every key that a body takes. */
function bodyKeys(body: BodyRef | undefined): StateKey[] {
  return body?.chunks ? [...chunkKeys(body), ["blob", body.id]] : [];
}

/** How every id begins that was made at this time. */
function idPrefix(time: number): string {
  return time.toString(36).padStart(9, "0");
}

/** An id that no other process makes, and that sorts by time. */
function newId(): string {
  const serial = (idsMade % 36 ** 4).toString(36).padStart(4, "0");
  idsMade++;
  return idPrefix(Date.now()) + serial + PROCESS_ID;
}

/** That of a 304's body, and of a redirect's. */
const HASH_OF_NOTHING = "sha256:e3b0c44298fc1c149afbf4c8996fb92427ae41e4649b934ca495991b7852b855";

function hashOf(data: Uint8Array | string): string {
  return data.length === 0 ? HASH_OF_NOTHING : "sha256:" + digest("sha256", data);
}

/** A body as it is stored. It stays compressed, since many callers never look at it. */
interface PackedBody {
  ref: BodyRef;
  compressed: Uint8Array;
  note?: unknown;
}

/** Gives nothing if a chunk is missing. */
async function loadBody(state: State, ref: BodyRef): Promise<PackedBody | undefined> {
  const entries = await Promise.all(chunkKeys(ref).map((key) => state.get<Uint8Array>(key)));
  const chunks = entries.map(({ value }) => value).filter((chunk) => chunk !== undefined);
  if (chunks.length < ref.chunks) return undefined;
  const bytes = chunks.length === 1 ? chunks[0] : Buffer.concat(chunks);
  const { noteBytes = 0 } = ref;
  const note = noteBytes > 0 ? JSON.parse(utf8.decode(bytes.subarray(0, noteBytes))) : undefined;
  return { ref, compressed: bytes.subarray(noteBytes), note };
}

function unpackBody({ ref: { size }, compressed }: PackedBody): Uint8Array {
  if (size === 0) return new Uint8Array();
  return plainBytes(zlib.zstdDecompressSync(compressed, { chunkSize: Math.max(size + 1, 64) }));
}

function compress(body: Uint8Array): Uint8Array {
  if (body.length === 0) return body;
  // When zstd is told the size it sets up smaller tables, which saves a third of its time.
  const pledgedSrcSize = body.length;
  // The result is gathered in buffers of this size. Most pages fit in one.
  const chunkSize = Math.ceil(body.length / USUAL_COMPRESSION_RATIO) + zlib.constants.Z_MIN_CHUNK;
  const options = { params: FASTEST_ZSTD, pledgedSrcSize, chunkSize };
  return zlib.zstdCompressSync(body, options);
}

/** A body that is about to be stored, and the writes that store it. */
interface NewBody {
  ref: BodyRef;
  writes: Writes;
}

function chunkBody(
  facts: Pick<BodyRef, "size" | "hash" | "at" | "until">,
  compressed: Uint8Array,
  note?: unknown,
): NewBody {
  const noteJson = encodeValue(note);
  const bytes = noteJson ? Buffer.concat([noteJson, compressed]) : compressed;
  const chunkBytes = bytes.length <= MOST_SMALL_CHUNKS * SMALL_CHUNK_BYTES ? SMALL_CHUNK_BYTES : CHUNK_BYTES;
  const chunks = Math.ceil(bytes.length / chunkBytes);
  const ref = { ...facts, id: newId(), chunks, noteBytes: noteJson?.length };
  // The "blob" key is written first, so that pruning can find the chunks that a crash has left behind.
  const writes: Writes = chunks ? [[["blob", ref.id], chunks]] : [];
  for (const [i, key] of chunkKeys(ref).entries()) {
    writes.push([key, bytes.subarray(i * chunkBytes, (i + 1) * chunkBytes)]);
  }
  return { ref, writes };
}

function packBody({ body, hash }: RawResponse, { until, note }: { until?: number; note?: unknown } = {}): NewBody {
  return chunkBody({ size: body.length, hash, at: Date.now(), until }, compress(body), note);
}

/**
 * Writes a record with its new body, or deletes the record. A large body takes several commits. They go in this
 * order so that no crash leaves a record without its body: the new body, the record, the deletion of the old body.
 */
function replaceRecord(
  state: State,
  key: OwnerKey,
  record: PageRecord | RobotsRecord | undefined,
  { newBody, oldBody }: { newBody?: NewBody; oldBody?: BodyRef },
): Promise<unknown> {
  const writes: Writes = [...newBody?.writes ?? [], [key, record], ...deletions(bodyKeys(oldBody))];
  while (writes.length > CHUNKS_PER_COMMIT) {
    // If this commit fails, so does every later one. So the last one speaks for all.
    state.commit({ write: writes.splice(0, CHUNKS_PER_COMMIT) }).catch(() => {});
  }
  return state.commit({ write: writes });
}

/** Keeps a record that is only ever replayed from being pruned as unused. One write a day is enough for that. */
async function markUsed(state: State, entry: StateEntry<PageRecord | RobotsRecord>): Promise<void> {
  const { at, usedAt = at } = entry.value;
  const now = Date.now();
  if (now - Math.max(at, usedAt) < DAY) return;
  await state.commit({ check: [entry], write: [[entry.key, { ...entry.value, usedAt: now }]] });
}

/** @internal A host's hold and its count of requests, as last stored by any job. */
export async function readHost(
  state: State,
  name: string,
): Promise<{ heldUntil: number; heldWhy: string; day: number; used: number } | undefined> {
  const { value } = await state.get<HostRecord>(hostKey(name));
  return value?.pace;
}

/**
 * @internal Deletes the pages that are past their retention, and the fetcher's records that have not been used for
 * `unusedMs`. Resolves to the number of pages deleted, and their size before compression.
 */
export async function pruneFetcherRecords(state: State, options: {
  unusedMs: number;
  /** How long a host's pages may be kept, besides the time that each was stored with. The name has no port. */
  retainMsFor(hostname: string): number | undefined;
  /** Looks only at pages, which is quicker. */
  pagesOnly?: boolean;
  signal?: AbortSignal;
}): Promise<{ bodies: number; bytes: number }> {
  const { unusedMs, retainMsFor, pagesOnly, signal } = options;
  const now = Date.now();
  const pruned = { bodies: 0, bytes: 0 };
  const keptBodies = new Set<string>();

  function judgeOwner({ key, value }: StateEntry<PageRecord | RobotsRecord>): StateKey[] | undefined {
    const { at, usedAt = at, body } = value;
    const isPage = key[0] === "page";
    const retainMs = isPage ? retainMsFor(String(key[1]).replace(/:\d+$/, "")) : undefined;
    const keptUntil = Math.min(Math.max(at, usedAt) + unusedMs, body ? retainedUntil(body, retainMs) : Infinity);
    if (keptUntil > now) {
      if (body && !pagesOnly) keptBodies.add(body.id);
      return undefined;
    }
    if (isPage) {
      pruned.bodies++;
      pruned.bytes += body!.size;
    }
    return bodyKeys(body);
  }

  function judgeBody({ key, value: chunks }: StateEntry<number>): StateKey[] | undefined {
    const id = String(key[1]);
    return keptBodies.has(id) ? undefined : chunkKeys({ id, chunks });
  }

  function judgeHost({ value: { savedAt, pace } }: StateEntry<HostRecord>): StateKey[] | undefined {
    // The record matters for as long as it counts a day's requests, or its hold or its gap is running.
    const mattersUntil = Math.max(savedAt + DAY, pace.heldUntil, pace.lastAt + pace.gapMs);
    return mattersUntil + unusedMs < now ? [] : undefined;
  }

  if (pagesOnly) {
    await state.sweep(["page"], judgeOwner, { signal });
    return pruned;
  }
  for (const kind of BODY_OWNERS) await state.sweep([kind], judgeOwner, { signal });
  // A body that no record names was left by a crash or a race. A new one may still be waiting for its record.
  await state.sweep(["blob"], judgeBody, { end: [idPrefix(now - HOUR)], signal });
  await state.sweep(["host"], judgeHost, { signal });
  await state.sweep([RECEIPTS], () => [], { end: [idPrefix(now - DAY)], signal });
  return pruned;
}

/** The end of a body's retention: by the time that it was stored with, or by `retainMs` if that is shorter. */
function retainedUntil({ at, until = Infinity }: BodyRef, retainMs = Infinity): number {
  return Math.min(until, at + retainMs);
}

// ── 9. Waiting, and taking turns at a host and at its server ────────────────────────────────────────

/** A delay that is safe for `setTimeout`, which fires at once from 2³¹ ms up, and early on a fraction. */
function timerMs(ms: number): number {
  return Math.min(Math.max(Math.ceil(ms), 0), 2 ** 31 - 1);
}

/** Settles like `promise`, or rejects as soon as the signal aborts. */
function abortable<T>(promise: Promise<T>, signal: AbortSignal): Promise<T> {
  return new Promise((resolve, reject) => {
    const abort = () => reject(signal.reason);
    if (signal.aborted) abort();
    signal.addEventListener("abort", abort);
    promise.then(resolve, reject).then(() => signal.removeEventListener("abort", abort));
  });
}

function sleep(ms: number, signal?: AbortSignal): Promise<void> {
  const { promise, resolve } = Promise.withResolvers<void>();
  const timer = setTimeout(resolve, timerMs(ms));
  return signal ? abortable(promise, signal).finally(() => clearTimeout(timer)) : promise;
}

/** The calls of a fetcher that are under way. Each has a signal that aborts when its caller's does, or with `abortAll`. */
class Calls {
  /** By the caller's signal. Its calls share one listener, since a signal is slow with thousands of them. */
  readonly #bySignal = new Map<AbortSignal | undefined, Set<AbortController>>();
  readonly #passOn = ({ target }: Event): void => {
    const signal = target as AbortSignal;
    for (const call of this.#bySignal.get(signal)!) call.abort(signal.reason);
  };
  #onIdle = (): void => {};

  begin(callerSignal: AbortSignal | undefined): AbortController {
    if (!this.#bySignal.has(callerSignal)) {
      this.#bySignal.set(callerSignal, new Set());
      callerSignal?.addEventListener("abort", this.#passOn);
    }
    const call = new AbortController();
    this.#bySignal.get(callerSignal)!.add(call);
    return call;
  }

  end(callerSignal: AbortSignal | undefined, call: AbortController): void {
    const calls = this.#bySignal.get(callerSignal)!;
    calls.delete(call);
    if (calls.size > 0) return;
    this.#bySignal.delete(callerSignal);
    callerSignal?.removeEventListener("abort", this.#passOn);
    if (this.#bySignal.size === 0) this.#onIdle();
  }

  /** Resolves once they have ended. */
  async abortAll(reason: unknown): Promise<void> {
    if (this.#bySignal.size === 0) return;
    const idle = Promise.withResolvers<void>();
    this.#onIdle = idle.resolve;
    for (const calls of this.#bySignal.values()) {
      for (const call of calls) call.abort(reason);
    }
    await idle.promise;
  }
}

/** A fixed number of places, first come first served. */
class Semaphore {
  #free: number;
  readonly #waiting: (() => void)[] = [];

  constructor(size: number) {
    this.#free = size;
  }

  /** Takes a place if one is free now. */
  tryAcquire(): boolean {
    if (this.#free === 0) return false;
    this.#free--;
    return true;
  }

  async acquire(signal: AbortSignal): Promise<void> {
    if (this.tryAcquire()) return;
    const place = Promise.withResolvers<void>();
    this.#waiting.push(place.resolve);
    try {
      await abortable(place.promise, signal);
    } catch (error) {
      // The caller has left but is still in the line, so its place is passed on when it comes.
      place.promise.then(() => this.release());
      throw error;
    }
  }

  release(): void {
    const next = this.#waiting.shift();
    if (next) next();
    else this.#free++;
  }
}

/** How much a fetcher wants of a host just now. */
interface Demand {
  /** Requests that have a permit. */
  active: number;
  /** Requests that wait for one. */
  waiting: number;
  /** Whether another is likely to come soon. */
  expectsMore: boolean;
}

/** A job keeps a lease at least this long, so that two busy jobs don't spend their time on handing it over. */
const SHORTEST_TENURE_MS = 200;
/** How old our copy of a host's record may be when we only report on the host. */
const REPORT_MAX_AGE_MS = 2 * SECOND;

/**
 * One fetcher's share in a host's stored record. Only the job that has the lease may send to the host, so that job can
 * change the pace in memory. The pace is stored whenever the lease is renewed or handed on.
 */
class HostLease {
  pace = NEW_PACE;
  /** Goes up each time that we gain or lose the lease. A permit from another epoch is void. */
  epoch = 0;
  /** When to call `sync` next: to renew the lease, or to see whether it is free. */
  syncDueAt = NEVER;
  readonly #id = newId();
  #lease: Lease = { owner: "", until: NEVER, queue: [] };
  /** The version of the record as we last read or wrote it, and when that was. */
  #version?: string | null;
  #knownAt = NEVER;
  #sendUntil = NEVER;
  #epochStart = 0;
  #usedInEpoch = false;
  #lastStep: Promise<void> = Promise.resolve();

  constructor(
    readonly key: StateKey,
    readonly state: State,
    readonly leaseMs: number,
    readonly demand: () => Demand,
  ) {}

  get isOwner(): boolean {
    return this.#lease.owner === this.#id;
  }

  maySend(now: number): boolean {
    return now < this.#sendUntil;
  }

  /** Notes that a permit was given. Each owner gets at least one before it must yield. */
  markUsed(): void {
    this.#usedInEpoch = true;
  }

  /** Whether we have had our turn and another job is waiting. */
  mustYield(): boolean {
    const now = performance.now();
    if (!this.#usedInEpoch || now <= this.#epochStart + SHORTEST_TENURE_MS) return false;
    return this.#lease.queue.some((place) => place.until > now);
  }

  /** Brings `pace` nearly up to date, without asking for the lease. */
  refresh(): Promise<void> | undefined {
    const now = performance.now();
    // The owner has the newest pace. It learns of another job's late hold when it next writes the lease.
    const hasLease = this.isOwner && now < this.#lease.until;
    if (hasLease || now <= this.#knownAt + REPORT_MAX_AGE_MS) return undefined;
    return this.#inOrder(() => this.#read());
  }

  /** Takes, renews, queues for or hands back the lease, as the demand calls for. */
  sync(): Promise<void> {
    return this.#inOrder(() => this.#sync({ alwaysWrite: false }));
  }

  /** Like `sync`, and resolves only once `pace` is stored. */
  save(): Promise<void> {
    return this.#inOrder(() => this.#sync({ alwaysWrite: true }));
  }

  /** Each step works from the version that the step before it has left, so they must not overlap. */
  #inOrder(step: () => Promise<void>): Promise<void> {
    this.#lastStep = this.#lastStep.then(step, step);
    return this.#lastStep;
  }

  async #read(): Promise<void> {
    const { value: record, version } = await this.state.get<HostRecord>(this.key);
    this.#knownAt = performance.now();
    if (record && version !== this.#version) this.#adopt(record);
    this.#version = version;
  }

  /** Takes in a record that another job has written. */
  #adopt(record: HostRecord): void {
    // A record from the future was written before the clock was set back, so its waits are counted from now.
    const wallTime = Math.max(Date.now(), record.savedAt);
    const stored = shiftTimes(record, this.#knownAt - wallTime);
    this.#lease = stored.lease;
    if (!this.isOwner) this.#sendUntil = NEVER;
    // The owner has the newest pace. But any job may have met a longer hold, or had a late answer.
    const newest = this.isOwner ? this.pace : stored.pace;
    const { heldUntil, heldWhy } = stored.pace.heldUntil > this.pace.heldUntil ? stored.pace : this.pace;
    const lastAt = Math.max(stored.pace.lastAt, this.pace.lastAt);
    this.pace = { ...newest, heldUntil, heldWhy, lastAt };
  }

  #action(): LeaseAction {
    const { active, waiting, expectsMore } = this.demand();
    // The next owner counts its gap from our last answer, so we keep the lease until that has come.
    if (this.isOwner && active > 0) return "have";
    if (waiting === 0) return expectsMore && this.isOwner && !this.mustYield() ? "have" : "leave";
    if (this.isOwner && this.mustYield()) return "yield";
    return "have";
  }

  async #sync({ alwaysWrite }: { alwaysWrite: boolean }): Promise<void> {
    // While no other job has the lease, our copy is probably current. So we try the write without reading first:
    // its check fails if the copy was old. But where there is nothing to write, only a read can tell.
    const mayBeCurrent = this.#version !== undefined && (this.isOwner || this.#lease.owner === "");
    if (mayBeCurrent) {
      const now = performance.now();
      const lease = this.#wantedLease(now);
      if (lease !== this.#lease && await this.#write(lease, now)) return;
    }
    while (true) {
      await this.#read();
      const now = performance.now();
      const lease = this.#wantedLease(now);
      if (lease === this.#lease && !alwaysWrite) return this.#planNextSync(now);
      if (await this.#write(lease, now)) return;
    }
  }

  #wantedLease(now: number): Lease {
    return nextLease(this.#lease, this.#id, this.#action(), now, this.leaseMs);
  }

  /** Stores the lease with the pace. Resolves to false if another job has written the record since we saw it. */
  async #write(lease: Lease, now: number): Promise<boolean> {
    const wasOwner = this.isOwner;
    const willOwn = lease.owner === this.#id;
    if (!willOwn) this.#sendUntil = NEVER;
    let { lastAt } = this.pace;
    // An owner that never handed back may have sent a request at any time while its lease ran.
    if (willOwn && !wasOwner) lastAt = Math.max(lastAt, this.#lease.until);

    const savedAt = Date.now();
    // `Date.now()` rounds down. The extra millisecond keeps a stored wait from ending early.
    const record: HostRecord = { ...shiftTimes({ pace: { ...this.pace, lastAt }, lease }, savedAt + 1 - now), savedAt };
    const check = [{ key: this.key, version: this.#version! }];
    const version = await this.state.commit({ check, write: [[this.key, record]] });
    if (!version) return false;

    this.#lease = lease;
    this.#version = version;
    this.#knownAt = now;
    if (lastAt > this.pace.lastAt) this.pace = { ...this.pace, lastAt };
    if (willOwn !== wasOwner) this.#beginEpoch(now);
    // We send only in the first two thirds of a lease, so that a request arrives before the lease is over.
    if (willOwn) this.#sendUntil = now + this.leaseMs * 2 / 3;
    this.#planNextSync(now);
    return true;
  }

  #beginEpoch(now: number): void {
    this.epoch++;
    this.#epochStart = now;
    this.#usedInEpoch = false;
  }

  #planNextSync(now: number): void {
    // A job that waits looks often at first, and less often the longer it has waited.
    const pollMs = Math.min(10 + (now - this.#epochStart) / 8, this.leaseMs / 8, 200);
    this.syncDueAt = now + (this.isOwner ? this.leaseMs / 3 : pollMs);
  }
}

/** The right to send one request to a host, with the gap that was kept before it. */
interface Permit extends Gap {
  kind: "permit";
  limiter: HostLimiter;
  limits: PaceLimits;
  leaseEpoch: number;
}

/** A request that waits for a permit. */
interface Waiter {
  limits: PaceLimits;
  resolve(result: Permit | Failure): void;
  reject(error: unknown): void;
  /** Slow work that must be done before the request leaves. It is started early, so that it adds nothing to the gap. */
  prepare(): Promise<void>;
  stage: "new" | "preparing" | "prepared";
}

/** The lease is kept this long after the last request, since another often follows at once. */
const LINGER_MS = 25;
/** With so many hosts, handing each back between two of its requests would be a third of the state's work. */
const MANY_HOSTS = 600;
/** So many waiters are prepared ahead, for each request that may be under way. */
const PREPARED_AHEAD = 8;

/** One fetcher's line of requests for one host, or for one group of hosts. It gives out permits at the host's pace. */
class HostLimiter {
  readonly siteClock = new SiteClock();
  readonly #lease: HostLease;
  #waiters: Waiter[] = [];
  #active = 0;
  #running?: Promise<void>;
  #wake = (): void => {};
  #timer?: ReturnType<typeof setTimeout>;
  #timerDueAt = Infinity;
  #isServing = false;
  #closing = false;

  constructor(readonly name: string, state: State, readonly config: Config, readonly hasManyHosts: () => boolean) {
    const demand = (): Demand => ({
      active: this.#active,
      waiting: this.#waiters.length,
      expectsMore: this.#isServing,
    });
    this.#lease = new HostLease(hostKey(name), state, config.leaseMs, demand);
  }

  get isIdle(): boolean {
    return !this.#running;
  }

  get pace(): Pace {
    return this.#lease.pace;
  }

  set pace(pace: Pace) {
    this.#lease.pace = pace;
  }

  /** Brings `pace` nearly up to date with what other jobs have stored. */
  refresh(): Promise<void> | undefined {
    return this.#lease.refresh();
  }

  /** Resolves once `pace` is stored. */
  save(): Promise<void> {
    return this.#lease.save();
  }

  /** Waits for a permit, which must be released. It fails if the wait would be too long. */
  async acquire(limits: PaceLimits, signal: AbortSignal, prepare: Waiter["prepare"]): Promise<Permit | Failure> {
    signal.throwIfAborted();
    const { promise, resolve, reject } = Promise.withResolvers<Permit | Failure>();
    const waiter: Waiter = { limits, prepare, stage: "new", resolve, reject };
    const abort = () => this.#reject(waiter, signal.reason);
    signal.addEventListener("abort", abort);
    this.#waiters.push(waiter);
    this.#startOrWake();
    try {
      return await promise;
    } finally {
      signal.removeEventListener("abort", abort);
    }
  }

  /** The last look before sending: since the permit was given, the lease may have ended or a hold may have come. */
  isStillValid(permit: Permit): boolean {
    const now = performance.now();
    if (permit.leaseEpoch !== this.#lease.epoch || !this.#lease.maySend(now)) return false;
    return now >= Math.max(this.pace.heldUntil, this.pace.openUntil);
  }

  /** Ends a permit whose request was sent, and sets the gap that the next request must keep. */
  releaseUsed(limits: PaceLimits): void {
    const { gapMs, gapSource } = ownGap(this.pace, limits);
    const jitterMs = gapMs * this.config.jitter * Math.random();
    this.pace = { ...this.pace, gapMs: gapMs + jitterMs, gapSource };
    this.#release();
  }

  /** Ends a permit that sent nothing. Its request goes back into the budget, unless the count has passed to another job. */
  releaseUnused(permit: Permit): void {
    const countIsOurs = permit.leaseEpoch === this.#lease.epoch && this.#lease.isOwner;
    if (permit.limits.counted && countIsOurs) this.pace = { ...this.pace, used: Math.max(0, this.pace.used - 1) };
    this.#release();
  }

  async close(): Promise<void> {
    this.#closing = true;
    this.#wake();
    await this.#running;
  }

  #release(): void {
    this.#active--;
    this.#startOrWake();
  }

  #reject(waiter: Waiter, error: unknown): void {
    const index = this.#waiters.indexOf(waiter);
    if (index >= 0) {
      this.#waiters.splice(index, 1);
      waiter.reject(error);
    }
    this.#wake();
  }

  #startOrWake(): void {
    this.#wake();
    this.#running ??= this.#run();
  }

  async #run(): Promise<void> {
    try {
      // A new waiter may come while the lease is being handed back.
      do {
        this.#lease.syncDueAt = NEVER;
        this.#isServing = true;
        await this.#serveUntilIdle();
        this.#isServing = false;
        await this.#lease.sync();
      } while (this.#waiters.length);
    } catch (error) {
      for (const waiter of this.#waiters.splice(0)) waiter.reject(error);
    }
    this.#clearTimer();
    this.#running = undefined;
  }

  async #serveUntilIdle(): Promise<void> {
    const lease = this.#lease;
    let lingerUntil = Infinity;
    while (true) {
      this.#prepareWaiters();
      const mustHandOver = lease.isOwner && this.#active === 0 && lease.mustYield();
      if (mustHandOver || performance.now() >= this.#syncDueAt) await lease.sync();
      const now = performance.now();
      const nextLookAt = this.#serveFirst(now);
      if (nextLookAt <= now) continue;
      lingerUntil = this.#hasRequests ? Infinity : Math.min(lingerUntil, now + this.#lingerMs());
      if (!this.#hasRequests && (this.#closing || lingerUntil <= now)) return;
      await this.#sleepUnlessWoken(Math.min(nextLookAt, lingerUntil, this.#syncDueAt));
    }
  }

  get #hasRequests(): boolean {
    return this.#waiters.length > 0 || this.#active > 0;
  }

  /** Lingering ends before the lease does, so it needs no renewal. */
  get #syncDueAt(): number {
    return this.#hasRequests ? this.#lease.syncDueAt : Infinity;
  }

  /** A job that is killed leaves its leases to run out. So a lease is kept over a gap only where that saves much. */
  #lingerMs(): number {
    const { leaseMs } = this.config;
    const gapIsShort = this.pace.gapMs <= leaseMs / 3;
    return gapIsShort && this.hasManyHosts() ? leaseMs / 2 : LINGER_MS;
  }

  /** It may end early. Timers are costly, so one that is due soon enough is left running from the last sleep. */
  #sleepUnlessWoken(until: number): Promise<void> {
    if (until < this.#timerDueAt) {
      this.#clearTimer();
      this.#timerDueAt = until;
      this.#timer = setTimeout(() => {
        this.#timerDueAt = Infinity;
        this.#wake();
      }, timerMs(until - performance.now()));
    }
    return new Promise((resolve) => {
      this.#wake = resolve;
    });
  }

  #clearTimer(): void {
    clearTimeout(this.#timer);
    this.#timerDueAt = Infinity;
  }

  #prepareWaiters(): void {
    const count = Math.min(this.#waiters.length, PREPARED_AHEAD * this.config.perHost);
    for (let i = 0; i < count; i++) {
      const waiter = this.#waiters[i];
      if (waiter.stage !== "new") continue;
      waiter.stage = "preparing";
      waiter.prepare().then(() => {
        waiter.stage = "prepared";
        this.#wake();
      }, (error) => this.#reject(waiter, error));
    }
  }

  /**
   * Gives the first waiter its permit if it may go. Returns when to call this again: `now` for at once, and `Infinity`
   * where we wait for something that wakes us, such as an answer or the lease.
   */
  #serveFirst(now: number): number {
    const first = this.#waiters[0];
    if (!first) return Infinity;
    const readyAt = readyTime(this.pace, first.limits);
    if (readyAt > now || first.limits.dailyBudget !== undefined) this.#refuseWaiters(now);
    if (this.#waiters[0] !== first || first.stage === "new") return now;
    const gap = gapBefore(this.pace, first.limits);
    if (first.stage === "preparing" || this.#isFull(gap) || !this.#lease.maySend(now)) return Infinity;
    if (this.#lease.mustYield()) return this.#active > 0 ? Infinity : now;
    if (readyAt > now) return readyAt;
    this.#waiters.shift();
    this.#grant(first, gap);
    return now;
  }

  /** A gap is counted from the last answer, and a breaker's probe goes alone. Both allow only one request at a time. */
  #isFull({ gapMs }: Gap): boolean {
    const oneAtATime = gapMs > 0 || this.pace.coolMs > 0;
    return this.#active >= (oneAtATime ? 1 : this.config.perHost);
  }

  #refuseWaiters(now: number): void {
    const wallTime = Date.now();
    const staying: Waiter[] = [];
    for (const waiter of this.#waiters) {
      const problem = refusalFor(this.pace, waiter.limits, now, wallTime);
      if (problem) waiter.resolve(failure(problem));
      else staying.push(waiter);
    }
    this.#waiters = staying;
  }

  #grant(waiter: Waiter, gap: Gap): void {
    const { limits } = waiter;
    const permit: Permit = { kind: "permit", ...gap, limiter: this, limits, leaseEpoch: this.#lease.epoch };
    this.#active++;
    this.#lease.markUsed();
    if (limits.counted) {
      const pace = onDay(this.pace, Date.now());
      this.pace = { ...pace, used: pace.used + 1 };
    }
    // Under a budget, the count is stored before the request leaves. Otherwise a crash would refill the budget.
    const spendsBudget = limits.counted && limits.dailyBudget !== undefined;
    if (spendsBudget) this.save().then(() => waiter.resolve(permit), waiter.reject);
    else waiter.resolve(permit);
  }
}

/** When several names at one address answer 429 within this time, the address is slowed down. */
const SERVER_429_WINDOW_MS = 60 * SECOND;
const LONGEST_SERVER_SLOW_DOWN_MS = 30 * SECOND;

/**
 * The pace of one IP address, for all fetchers in this process. Its gap is counted from one sending to the next, and not
 * from an answer, so that a slow site doesn't hold up its neighbours.
 */
class Server {
  /** The names that are known to lead here. A single one needs no more than its own pace. */
  readonly names = new Set<string>();
  /** The request that has this place goes next. */
  readonly line = new Semaphore(1);
  lastAt = NEVER;
  #slowMs = 0;
  #last429?: { name: string; at: number };

  constructor(readonly address: string) {}

  gapMs(intervalMs: number): number {
    return this.names.size > 1 ? Math.max(intervalMs, this.#slowMs) : 0;
  }

  waitMs(intervalMs: number): number {
    return Math.max(this.lastAt + this.gapMs(intervalMs) - performance.now(), 0);
  }

  /** The limit in words. */
  describe(intervalMs: number): string {
    const sharing = `${this.names.size} names share the address ${this.address}`;
    return this.#slowMs > intervalMs ? `${sharing}, and several of them answered 429` : sharing;
  }

  /** One site's 429 is its own affair. When another's follows, it is probably the server that has had enough. */
  record(name: string, { status, isRateLimited }: PaceFeedback, intervalMs: number): void {
    if (!isRateLimited) {
      if (status !== undefined && status < 400) this.#slowMs *= SLOW_DOWN_DECAY;
      return;
    }
    const at = performance.now();
    const earlier = this.#last429;
    this.#last429 = { name, at };
    if (!earlier || earlier.name === name || at > earlier.at + SERVER_429_WINDOW_MS) return;
    this.#slowMs = Math.min(Math.max(2 * this.gapMs(intervalMs), SECOND), LONGEST_SERVER_SLOW_DOWN_MS);
    this.#last429 = undefined;
  }
}

const serversByAddress = new Map<string, Server>();
const PROXY_VARIABLES = ["HTTP_PROXY", "HTTPS_PROXY", "ALL_PROXY", "http_proxy", "https_proxy", "all_proxy"];
const LOOKUP_TIMEOUT_MS = 5 * SECOND;
const LOOKUP_KEPT_MS = 300 * SECOND;
/** The names, and the servers, are forgotten once there are so many. */
const MOST_REMEMBERED_NAMES = 50_000;

/** Asking for a permission that we lack would prompt the user. */
function isGranted(permission: Deno.PermissionDescriptor): boolean {
  return Deno.permissions.querySync(permission).state === "granted";
}

function mayReadVariable(variable: string): boolean {
  return isGranted({ name: "env", variable });
}

/** The first of these variables that is set, and that we may read. */
function firstVariable(variables: string[]): string | undefined {
  return variables.filter(mayReadVariable).map((variable) => Deno.env.get(variable)).find(Boolean);
}

function usesProxy(): boolean {
  return firstVariable(PROXY_VARIABLES) !== undefined;
}

/** Whether a request goes through an HTTP proxy. The runtime doesn't say, and obeys variables that we may not read. */
type ProxyRoute = "direct" | "proxy" | "unknown";

function routeTo({ protocol, hostname }: URL, config: Config): ProxyRoute {
  const scheme = protocol.slice(0, -1);
  const variables = [`${scheme.toUpperCase()}_PROXY`, `${scheme}_proxy`, "ALL_PROXY", "all_proxy"];
  if (config.fetch) return "unknown";
  const proxy = firstVariable(variables);
  if (!proxy) return variables.every(mayReadVariable) ? "direct" : "unknown";
  // A SOCKS proxy only carries bytes.
  if (proxy.startsWith("socks")) return "direct";

  const exceptions = firstVariable(["NO_PROXY", "no_proxy"])?.toLowerCase().split(",") ?? [];
  const domains = exceptions.map((exception) => exception.trim().replace(/^\./, ""));
  const host = hostname.replace(/[[\]]/g, "");
  if (domains.some((domain) => domain === "*" || `.${host}`.endsWith(`.${domain}`))) return "direct";
  const mayBeInRange = !isName(hostname) && domains.some((domain) => domain.includes("/"));
  return mayBeInRange ? "unknown" : "proxy";
}

/** Who may have made an answer. Inside https, it is the site whatever the route. */
function routeOfAnswer(url: URL, config: Config): ProxyRoute {
  return url.protocol === "http:" ? routeTo(url, config) : "direct";
}

/** Whether there is anything to look up: `localhost` and an IP address are not the names of sites. */
function isName(hostname: string): boolean {
  return !/^(\[|[\d.]+$|localhost\.?$)/.test(hostname);
}

/** A name's addresses as `URL` spells them, sorted. There are none if the lookup fails, and the request will say why. */
async function lookUp(hostname: string, closing: AbortSignal): Promise<string[]> {
  // `Deno.resolveDns` would need a permission for the name server.
  const { default: dns } = await import("node:dns/promises");
  const deadline = new Deadline(LOOKUP_TIMEOUT_MS, closing);
  try {
    closing.throwIfAborted();
    if (!isGranted({ name: "net", host: hostname })) return [];
    const found = await abortable(dns.lookup(hostname, { all: true }), deadline.signal);
    return found.map(({ address, family }) => family === 6 ? new URL(`http://[${address}]`).hostname : address).sort();
  } catch {
    return [];
  } finally {
    deadline.clear();
  }
}

/** The addresses behind the names that one fetcher meets. */
class AddressBook {
  readonly #lookups = new Map<string, { addresses: Promise<string[]>; at: number; server?: Server }>();
  /** Behind a proxy or a replaced `fetch`, our own lookups would tell nothing about where a request goes. */
  readonly #mayLookUp: boolean;

  constructor(config: Config, readonly closing: AbortSignal) {
    this.#mayLookUp = !config.fetch && !usesProxy();
  }

  /** The server behind a name, as far as an earlier lookup has shown it. */
  knownServer({ hostname }: URL): Server | undefined {
    return this.#lookups.get(hostname)?.server;
  }

  async findServer(url: URL): Promise<Server | undefined> {
    const { hostname } = url;
    // Of several addresses the same one must stand for all, in whichever order the name server gives them.
    const [address] = await this.#addressesOf(hostname);
    if (!address) return undefined;
    if (serversByAddress.size >= MOST_REMEMBERED_NAMES) serversByAddress.clear();
    const server = serversByAddress.get(address) ?? new Server(address);
    serversByAddress.set(address, server);
    server.names.add(hostname.replace(/\.$/, ""));
    const lookup = this.#lookups.get(hostname);
    if (lookup) lookup.server = server;
    return server;
  }

  /** The problem, if a public site redirects to a name with a private address. */
  async checkRedirect(from: URL, target: URL): Promise<Problem | undefined> {
    if (target.hostname === from.hostname || isPrivateHost(from.hostname)) return undefined;
    const privateAddress = (await this.#addressesOf(target.hostname)).find(isPrivateHost);
    if (!privateAddress) return undefined;
    const ownAddresses = await this.#addressesOf(from.hostname);
    if (ownAddresses.length > 0 && ownAddresses.every(isPrivateHost)) return undefined;
    const message = `A public host redirects to ${target.host}, which has the private address ${privateAddress}`;
    return { reason: "bad-redirect", message };
  }

  async #addressesOf(hostname: string): Promise<string[]> {
    if (!this.#mayLookUp || !isName(hostname)) return [];
    const now = performance.now();
    let lookup = this.#lookups.get(hostname);
    if (!lookup || now > lookup.at + LOOKUP_KEPT_MS) {
      if (this.#lookups.size >= MOST_REMEMBERED_NAMES) this.#lookups.clear();
      lookup = { addresses: lookUp(hostname, this.closing), at: now };
      this.#lookups.set(hostname, lookup);
    }
    return await lookup.addresses;
  }
}

// ── 10. The transport: one request and its answer ───────────────────────────────────────────────────

/** A response that counts as the site's answer. Redirects and 304s have an empty body. */
interface RawResponse extends ResponseHead {
  kind: "response";
  body: Uint8Array;
  hash: string;
}

/** What is settled only at the moment of sending. */
interface Departure {
  kind: "departure";
  permits: Permit[];
  time: Date;
  /** The gap that was kept before it. */
  gap: Gap;
  server?: Server;
  /** The request's own, with the cookies and the signature. */
  headers: RequestHeaders;
  /** What the cookie store gave. */
  cookies?: string;
}

/** What a request has to wait for. */
interface Destination {
  url: URL;
  /** See {@linkcode HostSettings.group}. */
  group?: string;
  limits: PaceLimits;
}

/** One hop to ask for, with as many attempts as it takes. */
interface OutgoingRequest extends Destination, Pick<FetchOptions, "wantsType"> {
  kind: "page" | "robots";
  action: Action;
  headers: RequestHeaders;
  cookies?: CookieStore;
  /** Reads the body of a 429, a 5xx or a challenge, and gives it with the problem. */
  keepsErrorBodies?: boolean;
  keepsRedirectBodies?: boolean;
  maxBytes: number;
  maxAttempts: number;
  signal: AbortSignal;
  /** Goes into the event of each attempt. */
  allowedBy: Pick<RequestEvent, "rule" | "robotsVersion">;
  /** The stored body that a 304 would confirm. */
  storedBody?: BodyRef;
  /** Asked when its turn has come. `false` cancels the request. */
  isStillNeeded?(): Promise<boolean>;
  /** Told of each attempt that was sent. */
  onSent?(attempt: Attempt): void;
  /** Starts to store the answer. It is called before the permit is released, so the next job finds the answer. */
  store(response: RawResponse, departure: Departure): Promise<unknown> | undefined;
}

/** One try of a request. It is filled in as the answer arrives. */
interface Attempt extends PaceFeedback {
  kind: "attempt";
  result: RawResponse | Failure;
  /** Decompressed bytes of body read so far. */
  bytes: number;
  /** Whether it failed in a way that another try may mend. */
  mayRetry?: boolean;
  /** Whether it failed in a way that would be the same for every URL of the host, and for every try. */
  hostIsBroken?: boolean;
  /** The hold that its answer put on the host. */
  holdMs?: number;
}

/** The runtime undoes gzip and br. These codings arrive as they were sent. */
const DECOMPRESSORS = new Map<string, (bytes: Uint8Array, options: { maxOutputLength: number }) => Uint8Array>([
  ["deflate", zlib.inflateSync],
  ["x-gzip", zlib.gunzipSync],
  ["zstd", decompressZstd],
]);
const LARGE_BODY_BYTES = MIB;
const MOST_ZSTD_FRAMES = 10_000;
const MOST_IDLE_CONNECTIONS = 128;

/** RFC 8878 §3.1: where the frame that begins at `start` ends. Beyond the data, the result or an exception shows that. */
function endOfZstdFrame(data: Buffer, start: number): number {
  const isSkippable = data.readUInt32LE(start) >>> 4 === 0x184d2a5;
  if (isSkippable) return start + 8 + data.readUInt32LE(start + 4);
  const descriptor = data.readUInt8(start + 4);
  const isSingleSegment = (descriptor & 0x20) !== 0;
  const windowBytes = isSingleSegment ? 0 : 1;
  const dictionaryBytes = [0, 1, 2, 4][descriptor & 3];
  const sizeBytes = [isSingleSegment ? 1 : 0, 2, 4, 8][descriptor >> 6];
  const checksumBytes = descriptor & 4 ? 4 : 0;
  let position = start + 5 + windowBytes + dictionaryBytes + sizeBytes;
  while (true) {
    const blockHeader = data.readUIntLE(position, 3);
    const isOneRepeatedByte = (blockHeader >> 1 & 3) === 1;
    position += 3 + (isOneRepeatedByte ? 1 : blockHeader >> 3);
    const isLastBlock = (blockHeader & 1) !== 0;
    if (isLastBlock) return position + checksumBytes;
  }
}

/** The runtime takes a frame that is cut short for whole, and stops after the first frame. So we find the frames. */
function decompressZstd(bytes: Uint8Array, { maxOutputLength }: { maxOutputLength: number }): Uint8Array {
  if (bytes.length === 0) throw new Error("There is no frame");
  const data = Buffer.from(bytes.buffer, bytes.byteOffset, bytes.length);
  const parts: Uint8Array[] = [];
  let room = maxOutputLength;
  for (let start = 0; start < data.length;) {
    const end = endOfZstdFrame(data, start);
    if (end > data.length) throw new Error("The last frame is cut short");
    if (parts.length >= MOST_ZSTD_FRAMES) throw new Error("There are too many frames");
    const part = zlib.zstdDecompressSync(data.subarray(start, end), { maxOutputLength: Math.max(room, 1) });
    parts.push(part);
    room -= part.length;
    start = end;
  }
  return Buffer.concat(parts);
}

function toHeaderMap(headers: Headers, method: string): HeaderMap {
  const fields: HeaderMap = {};
  for (const [name, value] of headers) {
    // The length and coding of the body are often what a HEAD is sent for.
    if (TRANSFER_HEADERS.has(name) && method !== "HEAD") continue;
    fields[name] = name === "set-cookie" && fields[name] ? `${fields[name]}\n${value}` : value;
  }
  return fields;
}

function toHeaders(fields: HeaderMap): Headers {
  const headers = new Headers();
  for (const name in fields) {
    const value = fields[name];
    if (value === undefined) continue;
    const lines = name === "set-cookie" ? value.split("\n") : [value];
    for (const line of lines) headers.append(name, line);
  }
  return headers;
}

/** Joins sets of headers. A later set overrides an earlier one, and none overrides the User-Agent. */
function requestHeaders(userAgent: string, ...sets: (HeadersInit | undefined)[]): RequestHeaders {
  const headers: RequestHeaders = {};
  for (const set of sets) {
    if (set) Object.assign(headers, Object.fromEntries(new Headers(set)));
  }
  headers["user-agent"] = userAgent;
  return headers;
}

/** The wait that an answer asks for, reckoned on the site's own clock. A good answer asks for none. */
function retryAfterOf({ status, fields, at }: ResponseHead): number | undefined {
  if (status < 300 || !fields["retry-after"]) return undefined;
  return parseRetryAfter(fields["retry-after"], parseHttpDate(fields.date, at));
}

/** The size of the body as we will read it, where the headers tell. */
function statedLength(headers: Headers): number | undefined {
  if (headers.get("content-encoding") || headers.has("transfer-encoding")) return undefined;
  const length = Number(headers.get("content-length") ?? NaN);
  return Number.isNaN(length) ? undefined : length;
}

/** A stand-in for `fetch` may have spoken HTTP/2. A response that it made itself has no URL, and may misstate its length. */
function isShorterThanStated({ url, headers }: Response, bytes: Uint8Array): boolean {
  return url !== "" && bytes.length < (statedLength(headers) ?? 0);
}

function tooLarge(maxBytes: number): Problem {
  return { reason: "too-large", message: `The body is larger than the limit of ${maxBytes} bytes` };
}

/** The refusal, if the caller has no use for a page of this type. */
function unwantedType({ status, fields }: ResponseHead, wantsType: FetchOptions["wantsType"]): Problem | undefined {
  const type = fields["content-type"];
  if (!wantsType || !isSuccess(status) || wantsType(type)) return undefined;
  const what = type ? `Its type, ${quotable(type)},` : "A page without a Content-Type";
  return { reason: "unwanted-type", message: `${what} is not wanted` };
}

/** The problem, if an error comes from a proxy, or may do so where taking it for the site's would do harm. */
function proxyProblem(head: ResponseHead, { url, kind }: OutgoingRequest, config: Config): Problem | undefined {
  const { status } = head;
  if (isProxysError(url, head)) {
    const meaning = status === 407 ? ": it wants credentials" : "";
    return { reason: "network-error", message: `The proxy answered ${status}${meaning}` };
  }
  // From the site, this would mean that it has no rules.
  const refusesRobots = kind === "robots" && ACCESS_REFUSALS.includes(status);
  const isInDoubt = refusesRobots || GATEWAY_ERRORS.includes(status);
  if (!isInDoubt || routeOfAnswer(url, config) !== "proxy" || blockInHead(head)) return undefined;
  const message = `The proxy, or the site behind it, answered ${status}`;
  return { reason: refusesRobots ? "network-error" : "http-error", message };
}

/** Why the site's answer is no page, where its status and headers already show that. */
function problemInHead(head: ResponseHead, { wantsType }: OutgoingRequest, { mayRetry }: Attempt): Problem | undefined {
  if (mayRetry) return { reason: "http-error", message: `The site answered ${head.status}` };
  return blockInHead(head) ?? callHook(() => unwantedType(head, wantsType));
}

function hasUsefulBody(head: ResponseHead, { kind, keepsRedirectBodies = false }: OutgoingRequest): boolean {
  if (kind === "robots") return isSuccess(head.status);
  return keepsRedirectBodies || !isRedirect(head);
}

/** Failures that would be the same on every try, known by the runtime's words for them. */
const LASTING_FAILURES = [
  {
    words: /invalid peer certificate/i,
    summary: "The site's certificate was refused",
    advice: ". If it comes from a private authority, set DENO_CERT to that authority's PEM file",
    hostIsBroken: true,
  },
  { words: /proxy authentication required/i, summary: "The proxy wants credentials" },
  { words: /received corrupt message/i, summary: "The site does not speak https at this port", hostIsBroken: true },
  {
    words: /invalid [\w -]+ parsed|message head is too large/i,
    summary: "The site answered, but Deno can't read the answer's headers",
  },
  {
    words: /close_notify/i,
    summary: "The site closed its TLS connection in a way that Deno takes for a cut-off answer",
  },
  {
    words: /invalid gzip header|corrupt (gzip|deflate) stream|^unexpected end of file|^reached unexpected EOF/i,
    summary: "The site answered, but the body's compression is damaged or incomplete",
    reason: "bad-encoding" as const,
  },
];

/** How a message begins, for a failure that came before any answer. `detail` has the runtime's words. */
function summaryOfNoAnswer(detail: string, route: ProxyRoute): string {
  if (/unsuccessful tunnel|while tunneling/i.test(detail)) return "The proxy did not connect to the site";
  // Behind a proxy, the only name that we look up and the only connection that we make are the proxy's.
  const hasNoConnection = route === "proxy" && /tcp connect error|dns error/i.test(detail);
  if (hasNoConnection || /proxy server unreachable/i.test(detail)) return "The proxy could not be reached";
  return "No answer";
}

/** What an error of the runtime's `fetch` means for an attempt. */
function networkFailure(
  error: unknown,
  { answerBegan, route }: { answerBegan: boolean; route: ProxyRoute },
): Pick<Attempt, "result" | "mayRetry" | "hostIsBroken"> {
  // The runtime's own message is only "fetch failed". Its cause says what happened, after repeating the URL.
  const cause = error instanceof Error && error.cause instanceof Error ? error.cause : error;
  const detail = String(cause instanceof Error ? cause.message : cause).replace(/^error sending .*?\): /, "");
  const lasting = LASTING_FAILURES.find(({ words }) => words.test(detail));
  if (!lasting) {
    const message = `${answerBegan ? "The body broke off" : summaryOfNoAnswer(detail, route)}: ${detail}`;
    return { result: failure({ reason: "network-error", message }), mayRetry: true };
  }
  const { reason = "network-error", summary, advice = "", hostIsBroken } = lasting;
  const message = `${summary}: ${detail.replace(/^client error \(\w+\): /, "")}${advice}`;
  return { result: failure({ reason, message }), mayRetry: false, hostIsBroken };
}

/** Carries an error of the caller's own code out of the transport, which would take it for a failure of the network. */
class HookError extends Error {}

function callHook<T>(hook: () => T): T {
  try {
    return hook();
  } catch (cause) {
    throw new HookError("A hook failed", { cause });
  }
}

/** Aborts one attempt when its time is up, or when the caller aborts. */
class Deadline {
  readonly #controller = new AbortController();
  /** Ends the request at once, which frees its socket. */
  readonly abort = (): void => this.#controller.abort();
  #timer?: ReturnType<typeof setTimeout>;
  #endsAt = 0;

  constructor(timeoutMs: number, readonly callerSignal: AbortSignal) {
    callerSignal.addEventListener("abort", this.abort);
    this.#start(timeoutMs);
  }

  get signal(): AbortSignal {
    return this.#controller.signal;
  }

  /** Stops the clock during a wait that is our doing and not the site's. */
  async pauseDuring(wait: Promise<void>): Promise<void> {
    clearTimeout(this.#timer);
    const remainingMs = this.#endsAt - performance.now();
    await wait;
    this.#start(remainingMs);
  }

  clear(): void {
    clearTimeout(this.#timer);
    this.callerSignal.removeEventListener("abort", this.abort);
  }

  #start(ms: number): void {
    this.#endsAt = performance.now() + ms;
    this.#timer = setTimeout(this.abort, timerMs(ms));
  }
}

/** Once large bodies take so much memory together, they go on only two at a time. */
const LARGE_BODIES_BYTES = 32 * MIB;
/** A body that comes slower than this loses its place, and goes on without one. Else two such would stop all others. */
const LEAST_BYTES_PER_SECOND = MIB;

/** Bounds the memory of the large bodies that are being read or stored. */
class LargeBodies {
  readonly #attempts = new Set<Attempt>();
  readonly #places = new Semaphore(2);
  /** For each attempt that has had a place: what gives that back. A second call does nothing. */
  readonly #turnEnds = new Map<Attempt, () => void>();

  /** Resolves when the attempt may read on. `comingBytes` is what it may be about to add in one step. */
  async admit(attempt: Attempt, deadline: Deadline, comingBytes: number = 0): Promise<void> {
    this.#attempts.add(attempt);
    if (this.#turnEnds.has(attempt)) return;
    const bytes = this.#attempts.values().reduce((sum, { bytes }) => sum + bytes, comingBytes);
    if (bytes <= LARGE_BODIES_BYTES) return;
    await deadline.pauseDuring(this.#places.acquire(deadline.signal));
    const endTurn = (): void => {
      clearInterval(timer);
      this.#turnEnds.set(attempt, () => {});
      this.#places.release();
    };
    let bytesBefore = attempt.bytes;
    const timer = setInterval(() => {
      // Once the body is whole, the attempt waits for our disk, and not for the site.
      const isWhole = attempt.result.kind === "response";
      if (!isWhole && attempt.bytes - bytesBefore < LEAST_BYTES_PER_SECOND) endTurn();
      bytesBefore = attempt.bytes;
    }, SECOND);
    this.#turnEnds.set(attempt, endTurn);
  }

  /** Call it once the attempt's body is stored, since it is in memory until then. */
  release(attempt: Attempt): void {
    this.#turnEnds.get(attempt)?.();
    this.#turnEnds.delete(attempt);
    this.#attempts.delete(attempt);
  }
}

/**
 * Over HTTP/2 the runtime takes a stream that is reset in mid-body for a whole one, and silently repeats a request whose
 * stream is refused. Over HTTP/1.1 both are errors.
 */
function createHttp1Client(poolMaxIdlePerHost: number): Deno.HttpClient {
  return Deno.createHttpClient({ http2: false, poolMaxIdlePerHost });
}

/** Sends a request, and reads its answer within the limits on time and size. No other code calls `fetch`. */
class Transport {
  readonly largeBodies = new LargeBodies();
  #poolingClient?: Deno.HttpClient;
  #oneShotClient?: Deno.HttpClient;
  readonly #pooledOrigins = new Set<string>();

  constructor(readonly config: Config) {}

  /** Fills in `attempt`. It throws only for an abort, a missing permission or an error in a hook. */
  async send(
    request: OutgoingRequest,
    attempt: Attempt,
    { mayReuseConnection, siteClock, onHeaders }: {
      mayReuseConnection: boolean;
      siteClock: SiteClock;
      onHeaders(): void;
    },
  ): Promise<void> {
    const { timeoutMs } = this.config;
    const start = performance.now();
    const deadline = new Deadline(timeoutMs, request.signal);
    try {
      const response = await this.#open(request, mayReuseConnection, deadline.signal);
      const { status } = response;
      const latencyMs = performance.now() - start;
      const fields = toHeaderMap(response.headers, request.action.method);
      const head: ResponseHead = { status, fields, at: Date.now(), latencyMs };
      attempt.status = status;
      attempt.latencyMs = latencyMs;
      attempt.quota = quotaIn(head, siteClock);
      attempt.isFromCache = isFromCache(head);
      attempt.isRateLimited = isRateLimited(head, attempt.quota);
      attempt.retryAfterMs = retryAfterOf(head);
      attempt.mayRetry = (attempt.isRateLimited || isRetriedStatus(status)) && !blockInHead(head);
      onHeaders();
      const setCookie = fields["set-cookie"];
      if (setCookie) callHook(() => request.cookies?.setCookies(new URL(request.url), setCookie.split("\n")));
      attempt.result = await this.#receive(response, head, request, attempt, deadline);
    } catch (error) {
      const answerBegan = attempt.status !== undefined;
      if (!answerBegan) attempt.latencyMs = performance.now() - start;
      if (error instanceof HookError) {
        deadline.abort();
        throw error.cause;
      }
      if (error instanceof Deno.errors.NotCapable) throw error;
      request.signal.throwIfAborted();
      if (deadline.signal.aborted) {
        attempt.result = failure({ reason: "timeout", message: `No complete answer in ${timeoutMs / SECOND} s` });
        attempt.mayRetry = true;
      } else {
        Object.assign(attempt, networkFailure(error, { answerBegan, route: routeTo(request.url, this.config) }));
      }
    } finally {
      deadline.clear();
    }
  }

  close(): void {
    this.#poolingClient?.close();
    this.#oneShotClient?.close();
  }

  #open(
    { url, action, headers }: OutgoingRequest,
    mayReuseConnection: boolean,
    signal: AbortSignal,
  ): Promise<Response> {
    const client = this.#clientFor(url.origin, mayReuseConnection);
    const init = { method: action.method, body: action.body, headers, signal, redirect: "manual" as const, client };
    const customFetch = this.config.fetch;
    if (customFetch) return abortable(Promise.try(customFetch, url.href, init), signal);
    return fetch(url.href, init);
  }

  #clientFor(origin: string, mayReuseConnection: boolean): Deno.HttpClient {
    const { perHost } = this.config;
    // The runtime has no overall limit on idle sockets, so only the first hosts get to keep theirs.
    const poolHasRoom = this.#pooledOrigins.size * perHost < MOST_IDLE_CONNECTIONS;
    if (mayReuseConnection && poolHasRoom) this.#pooledOrigins.add(origin);
    if (mayReuseConnection && this.#pooledOrigins.has(origin)) {
      this.#poolingClient ??= createHttp1Client(perHost);
      return this.#poolingClient;
    }
    this.#oneShotClient ??= createHttp1Client(0);
    return this.#oneShotClient;
  }

  /** Reads the body if it is of any use, and says what the answer amounts to. */
  async #receive(
    response: Response,
    head: ResponseHead,
    request: OutgoingRequest,
    attempt: Attempt,
    deadline: Deadline,
  ): Promise<Attempt["result"]> {
    const { status } = head;
    const problem = proxyProblem(head, request, this.config) ?? problemInHead(head, request, attempt);
    const wantsBody = problem ? request.keepsErrorBodies : hasUsefulBody(head, request);
    const readsBody = wantsBody && request.action.method !== "HEAD";
    // An unread body would hold its socket.
    if (!readsBody) await response.body?.cancel().catch(() => {});
    const body = readsBody ? await this.#readBody(response, request, attempt, deadline) : new Uint8Array();
    if (!(body instanceof Uint8Array)) return failure({ ...problem ?? body, status });
    attempt.bytes = body.length;
    const answer: RawResponse = { kind: "response", ...head, body, hash: hashOf(body) };
    const fault = problem ?? blockInBody(head, body);
    if (!fault) return answer;
    return failure(request.keepsErrorBodies ? { ...fault, status, response: answer } : { ...fault, status });
  }

  async #readBody(
    response: Response,
    { kind, maxBytes }: OutgoingRequest,
    attempt: Attempt,
    deadline: Deadline,
  ): Promise<Uint8Array | Problem> {
    const length = statedLength(response.headers) ?? Infinity;
    // The runtime reads no more than the stated length, and does it far faster in one call.
    if (length <= Math.min(maxBytes, LARGE_BODY_BYTES) && !this.config.fetch) return await response.bytes();
    if (!response.body) return new Uint8Array();
    // A page that is too large is a failure. Of a robots.txt that is too large, the beginning counts.
    const mustBeWhole = kind === "page";
    if (mustBeWhole && length > maxBytes && length < Infinity) {
      await response.body.cancel().catch(() => {});
      return tooLarge(maxBytes);
    }
    const bytes = await this.#readUpTo(maxBytes, response.body, attempt, deadline);
    if (mustBeWhole && bytes.length > maxBytes) return tooLarge(maxBytes);
    const wasReadToEnd = bytes.length <= maxBytes;
    if (wasReadToEnd && isShorterThanStated(response, bytes)) throw new Error("it is shorter than its Content-Length");

    const coding = response.headers.get("content-encoding")?.toLowerCase() ?? "";
    const decompress = DECOMPRESSORS.get(coding);
    // Without a stated length, an empty body is one that was cut off before its first byte.
    const isMeantToBeEmpty = response.headers.get("content-length") === "0";
    if (!decompress || isMeantToBeEmpty) return bytes;
    await this.largeBodies.admit(attempt, deadline, maxBytes);
    try {
      return plainBytes(decompress(bytes, { maxOutputLength: mustBeWhole ? maxBytes : 32 * MIB }));
    } catch (error) {
      if ((error as { code?: string }).code === "ERR_BUFFER_TOO_LARGE") return tooLarge(maxBytes);
      return {
        reason: "bad-encoding",
        message: `The body is cut short, or is not the ${coding} that the site calls it`,
      };
    }
  }

  /** Reads to the end of the stream, or to the first chunk that goes past `maxBytes`. */
  async #readUpTo(
    maxBytes: number,
    stream: ReadableStream<Uint8Array>,
    attempt: Attempt,
    deadline: Deadline,
  ): Promise<Uint8Array> {
    const reader = stream.getReader();
    const cancel = () => reader.cancel().catch(() => {});
    // A stand-in for `fetch` may ignore the signal that it was given.
    deadline.signal.addEventListener("abort", cancel);
    const chunks: Uint8Array[] = [];
    while (true) {
      const { done, value: chunk } = await reader.read();
      deadline.signal.throwIfAborted();
      if (done) break;
      // A chunk that the runtime has unpacked is a view of a much larger buffer, which a copy lets go of.
      chunks.push(chunk.slice());
      attempt.bytes += chunk.length;
      if (attempt.bytes > maxBytes) {
        await cancel();
        break;
      }
      if (attempt.bytes > LARGE_BODY_BYTES) await this.largeBodies.admit(attempt, deadline);
    }
    return plainBytes(chunks.length === 1 ? chunks[0] : Buffer.concat(chunks));
  }
}

// ── 11. The dispatcher: the one way to the network ──────────────────────────────────────────────────

/** When a request could go, and why it would be refused if it were made now. */
interface Readiness extends Gap {
  readyAt: Date;
  gapRule?: string;
  problem?: Problem;
}

/** What a request's event says about one attempt. */
type AttemptFacts = Omit<RequestEvent, "type" | "id" | "url" | "method" | "kind" | "attempt">;

/** Idle limiters are forgotten each time that so many more hosts have been met. */
const LIMITERS_PER_CLEAN_UP = 20_000;

/** The events of one attempt: an `intent` before it leaves, and then a `request` or a `withdrawal`. */
class AttemptEvents {
  /** Set once the request has been sent. */
  facts?: AttemptFacts;
  readonly #about: Pick<RequestEvent, "id" | "url" | "method" | "kind">;
  #intent?: Promise<void>;

  constructor(readonly request: OutgoingRequest, readonly number: number, readonly onEvent: Config["onEvent"]) {
    this.#about = { id: newId(), url: request.url.href, method: request.action.method, kind: request.kind };
  }

  /** Resolves once the handler has dealt with the intent, which it is told only once. */
  announce(): Promise<void> {
    this.#intent ??= Promise.try(() => this.onEvent?.({ type: "intent", ...this.#about, time: new Date() }));
    return this.#intent;
  }

  end(): void | Promise<void> {
    if (this.facts) {
      const { allowedBy } = this.request;
      return this.onEvent?.({ type: "request", ...this.#about, attempt: this.number, ...allowedBy, ...this.facts });
    }
    if (this.#intent) return this.onEvent?.({ type: "withdrawal", ...this.#about, time: new Date() });
  }
}

function describeAttempt(request: OutgoingRequest, attempt: Attempt, time: Date, gap: Gap): AttemptFacts {
  const { result, status, bytes, latencyMs, holdMs } = attempt;
  const heldUntil = holdMs ? new Date(time.getTime() + latencyMs + holdMs) : undefined;
  const facts = { time, status, bytes, latencyMs, gapMs: gap.gapMs, gapSource: gap.gapSource, heldUntil };
  if (result.kind === "failure") {
    const { reason, message } = result.problem;
    // An unwanted type is no failure of the request. The refusal that follows tells of it.
    return reason === "unwanted-type" ? facts : { ...facts, reason, message };
  }
  if (status === 304) return { ...facts, hash: request.storedBody?.hash, savedBytes: request.storedBody?.size };
  const hash = bytes ? result.hash : undefined;
  const isSameAgain = status === 200 && result.hash === request.storedBody?.hash;
  return isSameAgain ? { ...facts, hash, validatorsIgnored: true } : { ...facts, hash };
}

/** Whether an attempt counts towards the breaker. A site that says when to come back, or to slow down, is not broken. */
function isHostFailure({ mayRetry, hostIsBroken, isRateLimited, retryAfterMs }: Attempt): boolean {
  if (hostIsBroken) return true;
  return Boolean(mayRetry) && !isRateLimited && !retryAfterMs;
}

/** Writes that have been started and are waited for later. */
class PendingWrites {
  #all?: Promise<unknown>;

  add(write: Promise<unknown> | undefined): void {
    if (!write) return;
    const earlier = this.#all;
    this.#all = earlier ? Promise.all([earlier, write]) : write;
    // Without a handler, a write that fails before it is waited for would end the process.
    this.#all.catch(() => {});
  }

  finish(): Promise<unknown> | undefined {
    return this.#all;
  }
}

const BLOCKS_TO_STOP = 5;
const BLOCKED_FOR_MS = HOUR;

/**
 * The hosts that keep blocking this fetcher. It is not stored: another job, or this one after its user has signed up
 * with the site, may well be let in.
 */
class BlockWatch {
  readonly #streaks = new Map<string, { count: number; message: string; lastAt: number }>();

  /** Any real answer ends a streak. A failure says nothing either way. */
  record(host: string, result: Attempt["result"]): void {
    const problem = result.kind === "failure" ? result.problem : undefined;
    if (!problem || problem.reason === "unwanted-type" || problem.reason === "too-large") {
      this.#streaks.delete(host);
    } else if (problem.reason === "blocked") {
      const count = (this.#streaks.get(host)?.count ?? 0) + 1;
      this.#streaks.set(host, { count, message: problem.message, lastAt: Date.now() });
    }
  }

  /** Why the host is left alone, if it is. */
  problemWith(host: string): Problem | undefined {
    const streak = this.#streaks.get(host);
    if (!streak || streak.count < BLOCKS_TO_STOP) return undefined;
    const retryAt = new Date(streak.lastAt + BLOCKED_FOR_MS);
    if (retryAt.getTime() <= Date.now()) return undefined;
    return {
      reason: "blocked",
      message: `Not asked, after ${streak.count} blocks in a row. ${streak.message}`,
      retryAt,
    };
  }
}

/** Paces, sends, reports and retries. Pages, redirect hops and robots.txt all come through here. */
class Dispatcher {
  readonly #limiters = new Map<string, HostLimiter>();
  /** The places for requests under way, over all hosts. */
  readonly #connections: Semaphore;
  readonly #transport: Transport;
  readonly #blocks = new BlockWatch();
  readonly addresses: AddressBook;

  constructor(readonly state: State, readonly config: Config, closing: AbortSignal) {
    this.addresses = new AddressBook(config, closing);
    this.#connections = new Semaphore(config.concurrency);
    this.#transport = new Transport(config);
  }

  /** Sends a request, and again while that may help. */
  async run(request: OutgoingRequest): Promise<RawResponse | Failure | NoLongerNeeded> {
    let lastAnswer: Pick<ProblemWithStatus, "status" | "response"> = { status: undefined };
    for (let number = 1;; number++) {
      const attempt = await this.#tryOnce(request, number);
      if (attempt.kind === "no-longer-needed") return attempt;
      if (attempt.kind === "failure") return failure({ ...attempt.problem, ...lastAnswer });
      const { result } = attempt;
      const isSafeToRepeat = request.action.idempotent || attempt.isRateLimited;
      if (result.kind === "response" || !attempt.mayRetry || !isSafeToRepeat) return result;
      lastAnswer = { status: attempt.status };
      if (result.problem.response) lastAnswer.response = result.problem.response;
      const backoffMs = backoffDelay(number - 1);
      if (number >= request.maxAttempts) {
        const { readyAt } = await this.readiness(request);
        return failure({ ...result.problem, retryAt: new Date(Math.max(readyAt.getTime(), Date.now() + backoffMs)) });
      }
      // The backoff is our own choice, so the caller's limit may shorten it. The limiter adds the gap and any hold.
      const holdCoversBackoff = backoffMs <= (attempt.holdMs ?? 0);
      if (!holdCoversBackoff) await sleep(Math.min(backoffMs, request.limits.maxWaitMs), request.signal);
    }
  }

  async readiness(destination: Destination): Promise<Readiness> {
    let gap: Gap = { gapMs: 0, gapSource: "interval" };
    let problem = this.#blocks.problemWith(destination.url.host);
    let readyAt = 0;
    let gapRule: string | undefined;
    for (const { limiter, limits } of this.#limitersFor(destination)) {
      await limiter.refresh();
      const now = performance.now();
      const wallTime = Date.now();
      gap = longerGap(gap, gapBefore(limiter.pace, limits));
      problem ??= refusalFor(limiter.pace, limits, now, wallTime);
      readyAt = Math.max(readyAt, wallTime, Math.ceil(wallTime + readyTime(limiter.pace, limits) - now));
      const { quota } = limiter.pace;
      if (quota && gap.gapSource === "rate-limit") {
        gapRule = `The rate-limit headers allow ${quota.remaining} more requests`;
      }
    }
    const server = this.addresses.knownServer(destination.url);
    const intervalMs = this.serverIntervalMs(destination.limits);
    if (server && intervalMs > 0) {
      gap = longerGap(gap, { gapMs: server.gapMs(intervalMs), gapSource: "server-interval" });
      if (gap.gapSource === "server-interval") gapRule = server.describe(intervalMs);
      readyAt = Math.max(readyAt, Math.ceil(Date.now() + server.waitMs(intervalMs)));
      problem ??= serverRefusal(server, intervalMs, destination.limits);
    }
    return { ...gap, gapRule, problem, readyAt: problem?.retryAt ?? new Date(readyAt) };
  }

  /** A host that the settings make slower than the rest doesn't slow its neighbours down with it. */
  serverIntervalMs({ intervalMs }: { intervalMs: number }): number {
    return this.config.serverIntervalMs ?? Math.min(intervalMs, this.config.intervalMs) / 10;
  }

  async close(): Promise<void> {
    await Promise.all(this.#limiters.values().map((limiter) => limiter.close()));
    this.#transport.close();
  }

  /** The host's own limiter, then its group's. All requests take them in this order, so none can deadlock. */
  #limitersFor({ url, group, limits }: Destination): Pick<Permit, "limiter" | "limits">[] {
    if (!group || group === url.host) return [{ limiter: this.#limiter(url.host), limits }];
    // The budget belongs to the group, and the Crawl-delay to the host.
    return [
      { limiter: this.#limiter(url.host), limits: { ...limits, dailyBudget: undefined } },
      { limiter: this.#limiter(group), limits: { ...limits, crawlDelayMs: 0 } },
    ];
  }

  #limiter(name: string): HostLimiter {
    const known = this.#limiters.get(name);
    if (known) return known;
    if ((this.#limiters.size + 1) % LIMITERS_PER_CLEAN_UP === 0) {
      for (const old of this.#limiters.values()) {
        if (old.isIdle) this.#limiters.delete(old.name);
      }
    }
    const limiter = new HostLimiter(name, this.state, this.config, () => this.#limiters.size >= MANY_HOSTS);
    this.#limiters.set(name, limiter);
    return limiter;
  }

  /** It fails only if the request was refused. What came of one that was sent is in the attempt. */
  async #tryOnce(request: OutgoingRequest, number: number): Promise<Attempt | Failure | NoLongerNeeded> {
    const events = new AttemptEvents(request, number, this.config.onEvent);
    try {
      const departure = await this.#waitForTurn(request, events);
      if (departure.kind !== "departure") return departure;
      return await this.#send(request, departure, events);
    } finally {
      await events.end();
    }
  }

  /** Gets a permit from each limiter, and only then a connection: a request that waits for its host blocks no other. */
  async #waitForTurn(request: OutgoingRequest, events: AttemptEvents): Promise<Departure | Failure | NoLongerNeeded> {
    const { host } = request.url;
    const hasServerLimit = this.serverIntervalMs(request.limits) > 0;
    const needsLookup = hasServerLimit && isName(request.url.hostname);
    const server = needsLookup ? await abortable(this.addresses.findServer(request.url), request.signal) : undefined;
    while (true) {
      const block = this.#blocks.problemWith(host);
      if (block) return failure(block);
      const permits: Permit[] = [];
      let departure: Departure | undefined;
      try {
        for (const { limiter, limits } of this.#limitersFor(request)) {
          const permit = await limiter.acquire(limits, request.signal, () => events.announce());
          if (permit.kind === "failure") return permit;
          permits.push(permit);
        }
        if (request.isStillNeeded && !await request.isStillNeeded()) return NO_LONGER_NEEDED;
        if (server) {
          const refusal = serverRefusal(server, this.serverIntervalMs(request.limits), request.limits);
          if (refusal) return failure(refusal);
          departure = await this.#waitForServer(request, permits, server);
        } else {
          departure = await this.#takeConnection(request, permits);
        }
        if (departure) return departure;
      } finally {
        if (!departure) releaseUnused(permits);
      }
    }
  }

  /** Keeps its place at the head of the server's line until it has a connection, so that requests can't bunch up. */
  async #waitForServer(request: OutgoingRequest, permits: Permit[], server: Server): Promise<Departure | undefined> {
    const intervalMs = this.serverIntervalMs(request.limits);
    const isShared = server.gapMs(intervalMs) > 0;
    if (isShared) await server.line.acquire(request.signal);
    try {
      let keptGapMs = 0;
      while (server.waitMs(intervalMs) > 0) {
        keptGapMs = server.gapMs(intervalMs);
        await sleep(server.waitMs(intervalMs), request.signal);
      }
      const departure = await this.#takeConnection(request, permits);
      if (!departure) return undefined;
      server.lastAt = performance.now();
      if (keptGapMs === 0) return { ...departure, server };
      // The host's own gap had ended, so it was the server's that set the pace, even if it is the shorter one.
      const gapMs = Math.max(departure.gap.gapMs, Math.min(keptGapMs, server.gapMs(intervalMs)));
      return { ...departure, server, gap: { gapMs, gapSource: "server-interval" } };
    } finally {
      if (isShared) server.line.release();
    }
  }

  /** The last steps before sending. They take time, so it gives the connection back if the request may no longer go. */
  async #takeConnection(request: OutgoingRequest, permits: Permit[]): Promise<Departure | undefined> {
    const { url, signal } = request;
    if (!this.#connections.tryAcquire()) await this.#connections.acquire(signal);
    let maySend = false;
    try {
      const signed = this.config.sign ? await signedHeaders(request, this.config.sign) : request.headers;
      const cookies = request.cookies ? cookiesFor(request.cookies, url) : undefined;
      const isWanted = !signal.aborted && !this.#blocks.problemWith(url.host);
      maySend = isWanted && permits.every((permit) => permit.limiter.isStillValid(permit));
      if (!maySend) return undefined;
      const gap = permits.reduce<Gap>(longerGap, permits[0]);
      return { kind: "departure", permits, time: new Date(), gap, headers: addCookies(signed, cookies), cookies };
    } finally {
      if (!maySend) this.#connections.release();
    }
  }

  /** Makes one attempt. Whatever happens, it releases the permits and the connection that `#waitForTurn` took. */
  async #send(request: OutgoingRequest, departure: Departure, events: AttemptEvents): Promise<Attempt> {
    const { permits, time, gap, server, headers } = departure;
    const stopped = failure({ reason: "network-error", message: "The caller stopped the request" });
    const attempt: Attempt = { kind: "attempt", result: stopped, bytes: 0, latencyMs: 0 };
    const writes = new PendingWrites();
    // When a reused connection drops, the runtime silently sends the request again. That would break a gap or a budget,
    // or make the site act twice.
    const isPlainGet = request.action.method === "GET" && request.action.idempotent;
    const mayReuseConnection = isPlainGet && gap.gapMs === 0 && request.limits.dailyBudget === undefined;
    const updatePace = () => writes.add(this.#updatePace(permits, attempt));
    const { siteClock } = permits[0].limiter;
    let wasSent = true;
    try {
      await this.#transport.send({ ...request, headers }, attempt, {
        mayReuseConnection,
        siteClock,
        onHeaders: updatePace,
      });
      this.#updateBreaker(permits[0].limiter, request.url, attempt);
      this.#blocks.record(request.url.host, attempt.result);
      server?.record(request.url.hostname, attempt, this.serverIntervalMs(request.limits));
      if (attempt.result.kind === "response") writes.add(request.store(attempt.result, departure));
    } catch (error) {
      wasSent = !(error instanceof Deno.errors.NotCapable);
      throw error;
    } finally {
      this.#connections.release();
      if (wasSent) {
        // The site may have seen a request that got no answer, so the gap starts all the same.
        if (attempt.status === undefined) updatePace();
        releaseUsed(permits, request.limits.crawlDelayMs);
        request.onSent?.(attempt);
        events.facts = describeAttempt(request, attempt, time, gap);
      } else {
        releaseUnused(permits);
      }
      await this.#finishWrites(writes, attempt);
    }
    return attempt;
  }

  /** Starts the next gap. A hold is stored at once, so that other jobs obey it and a crash doesn't lose it. */
  #updatePace(permits: Permit[], attempt: Attempt): Promise<unknown> | undefined {
    const now = performance.now();
    const host = permits[0];
    // A quota is one host's own, so its group doesn't count it.
    host.limiter.pace = {
      ...host.limiter.pace,
      quota: quotaAfter(host.limiter.pace, attempt, this.config.perHost, now),
    };
    for (const { limiter, limits } of permits) limiter.pace = paceAfter(limiter.pace, attempt, limits, now);
    attempt.holdMs = holdAfter(attempt, host.limits, host.limiter.pace, now)?.ms;
    if (!attempt.holdMs) return undefined;
    return Promise.all(permits.map(({ limiter }) => limiter.save()));
  }

  #updateBreaker(host: HostLimiter, url: URL, attempt: Attempt): void {
    const failedUrl = isHostFailure(attempt) ? hashOf(url.href).slice(-16) : undefined;
    host.pace = updateBreaker(host.pace, failedUrl, this.config.breakerMs, performance.now());
  }

  async #finishWrites(writes: PendingWrites, attempt: Attempt): Promise<void> {
    try {
      await writes.finish();
    } finally {
      this.#transport.largeBodies.release(attempt);
    }
  }
}

/** Why a request is refused instead of waiting for its server, if it is. */
function serverRefusal(server: Server, intervalMs: number, limits: WaitLimits): Problem | undefined {
  const waitMs = server.waitMs(intervalMs);
  if (waitMs <= limits.maxWaitMs || limits.waitForOwnGap) return undefined;
  return { reason: "held", message: server.describe(intervalMs), retryAt: new Date(Math.ceil(Date.now() + waitMs)) };
}

async function signedHeaders(request: OutgoingRequest, sign: NonNullable<Config["sign"]>): Promise<RequestHeaders> {
  const { url, action: { method }, headers, signal } = request;
  const signature = await abortable(Promise.try(sign, { url: new URL(url), method }), signal);
  return requestHeaders(headers["user-agent"], headers, signature);
}

/** `crawlDelayMs` is the host's value now, which is new if the request was for robots.txt. */
function releaseUsed([host, ...others]: Permit[], crawlDelayMs: number): void {
  host.limiter.releaseUsed({ ...host.limits, crawlDelayMs });
  for (const { limiter, limits } of others) limiter.releaseUsed(limits);
}

function releaseUnused(permits: Permit[]): void {
  for (const permit of permits) permit.limiter.releaseUnused(permit);
}

// ── 12. The stored copies of robots.txt and of pages ────────────────────────────────────────────────

/** A URL's `HostSettings`, with the fetcher's interval, User-Agent and `respectRobots` filled in. */
type ResolvedSettings = HostSettings & { intervalMs: number; userAgent: string };

/** How long a caller will wait, and whether anything may be downloaded at all. */
interface WaitOptions extends WaitLimits, Pick<FetchOptions, "cache" | "recheckRobots"> {
  signal: AbortSignal;
}

/** An origin's record, and its rules if it has a body that may still be used. */
interface KnownRobots {
  kind: "known";
  record: RobotsRecord;
  robots?: Robots;
  /** Whether the rules come from a real robots.txt, and not from its absence. */
  hasOwnFile?: boolean;
}

/** What the state has for an origin. */
interface StoredRobots {
  known?: KnownRobots;
  version: string | null;
  /** The file that the rules were read from. */
  body?: Uint8Array;
}

/** RFC 9309 §2.3.1.2. */
const ROBOTS_REDIRECTS = 5;
/** §2.4: a copy outlives its 24 hours only while the site can't be asked, and here for 30 days at most. */
const ROBOTS_LONGEST_USE_MS = 30 * DAY;
const ROBOTS_MEMORY_BYTES = 32 * MIB;
const LASTING_FAILURE_MS = 300 * SECOND;
/** How long one fetcher takes a 401 or 403 for "no rules", where a proxy that it can't see may have sent that. */
const DOUBTFUL_REFUSAL_MS = 60 * SECOND;

/** Whether it is too soon to ask again. A record from more than an hour ahead was written by a wrong clock. */
function isCurrent({ at, forMs, failure }: RobotsRecord, { recheckRobots }: WaitOptions): boolean {
  const now = Date.now();
  const waitMs = failure && recheckRobots ? Math.min(forMs, SECOND) : forMs;
  return now < at + waitMs && now > at - HOUR;
}

function knowRobots(record: RobotsRecord, body: Uint8Array, userAgent: string): KnownRobots {
  return {
    kind: "known",
    record,
    robots: parseRobots(body, userAgent),
    hasOwnFile: body.length > 0 && !isStandIn(body),
  };
}

/** Why an answer tells us nothing about the site's rules, if it doesn't. */
function whyNotRobots({ status, body }: RawResponse, old: KnownRobots | undefined): string | undefined {
  if (status >= 500) return `The site answered ${status}`;
  // A site that has always answered with its home page has no rules. One that had rules hasn't dropped them this way.
  const hadRules = old?.robots !== undefined && old.hasOwnFile;
  if (!hadRules) return undefined;
  if (isStandIn(body)) return "The site answered with something else, such as a web page";
  // These come from something in front of the site, such as a firewall, far more often than from a file that is gone.
  return [202, 401, 403].includes(status) ? `The site answered ${status}` : undefined;
}

/** How long a downloaded robots.txt is used. */
function robotsLifetimeMs({ fields, body }: RawResponse, old: KnownRobots | undefined): number {
  // Rules that vanish may have done so only for a deployment, so that is soon checked.
  if (old?.hasOwnFile && body.length === 0) return HOUR;
  const maxAgeMs = deltaSecondsMs(cacheDirectives(fields).get("max-age")) || DAY;
  return Math.min(Math.max(maxAgeMs, HOUR), DAY);
}

/** Why an origin has no rules that may be used. */
function problemWithoutRules({ at, forMs, failure, failureIsLasting }: RobotsRecord, { cache }: WaitOptions): Problem {
  if (cache === "only-if-cached") return { reason: "not-cached", message: "robots.txt is not stored" };
  const message = `robots.txt could not be read, so nothing is fetched for now. ${failure}`;
  return { reason: "robots-unreachable", message, retryAt: failureIsLasting ? undefined : new Date(at + forMs) };
}

function robotsPage(url: string, response: HopResponse): PageResult {
  return new FetchedPage(response, { url, redirects: [], attempts: 0 });
}

/** Knows each origin's rules: from memory, from the state, or by one download that all callers share. */
class RobotsCache {
  readonly #known = new Map<string, KnownRobots>();
  readonly #loading = new Map<string, Promise<KnownRobots | Failure>>();
  #knownBytes = 0;

  constructor(
    readonly dispatcher: Dispatcher,
    readonly settingsFor: (url: URL) => Promise<ResolvedSettings>,
    /** A download serves many callers, so no caller's signal stops it. Closing the fetcher does. */
    readonly closing: AbortSignal,
  ) {}

  /** An origin's rules as they are in memory, of any age. */
  remembered(origin: string): KnownRobots | undefined {
    return this.#known.get(origin);
  }

  /** The same, if they will do for a call with these options. */
  peek(origin: string, options: WaitOptions): KnownRobots | undefined {
    const known = this.#known.get(origin);
    if (!known) return undefined;
    const { record } = known;
    // Without this, each queued URL of a host with a bad certificate would cost a connection.
    const failsForNow = record.failureIsLasting && Date.now() < record.at + LASTING_FAILURE_MS;
    return options.cache === "only-if-cached" || isCurrent(record, options) || failsForNow ? known : undefined;
  }

  /** For where `peek` gives nothing: reads the state, and asks the site if it must and may. */
  load(origin: string, options: WaitOptions): Promise<KnownRobots | Failure> {
    return options.cache === "only-if-cached" ? this.loadStored(origin) : this.#loadShared(origin, options);
  }

  /** Resolves once no download is under way. */
  async settled(): Promise<void> {
    await Promise.allSettled(this.#loading.values());
  }

  /** Reads the state, and sends nothing. */
  async loadStored(origin: string): Promise<KnownRobots> {
    const stored = await this.#read(origin);
    const { known = { kind: "known", record: { at: 0, forMs: 0 } }, version } = stored;
    this.#tellOfStored(origin, stored);
    if (version) await markUsed(this.dispatcher.state, { key: robotsKey(origin), value: known.record, version });
    this.#remember(origin, known);
    return known;
  }

  async #loadShared(origin: string, options: WaitOptions): Promise<KnownRobots | Failure> {
    while (this.#loading.has(origin)) {
      const shared = await abortable(this.#loading.get(origin)!, options.signal);
      // The caller that began the download may have refused a wait that this one accepts.
      const wouldWait = shared.kind === "failure" && shared.problem.reason === "held" &&
        shared.problem.retryAt!.getTime() - Date.now() <= options.maxWaitMs;
      if (!wouldWait) return shared;
    }
    const loading = this.#readOrDownload(origin, options).finally(() => this.#loading.delete(origin));
    this.#loading.set(origin, loading);
    return await abortable(loading, options.signal);
  }

  #remember(origin: string, known: KnownRobots): void {
    const overheadBytes = 1000;
    this.#knownBytes += overheadBytes + (known.record.body?.size ?? 0);
    if (this.#knownBytes > ROBOTS_MEMORY_BYTES) {
      this.#known.clear();
      this.#knownBytes = 0;
    }
    this.#known.set(origin, known);
  }

  async #read(origin: string): Promise<StoredRobots> {
    const { state } = this.dispatcher;
    const { userAgent } = await this.settingsFor(new URL("/robots.txt", origin));
    const { value: record, version } = await state.get<RobotsRecord>(robotsKey(origin));
    if (!record) return { version };
    const isUsable = record.body && Date.now() < record.body.at + ROBOTS_LONGEST_USE_MS;
    const packed = isUsable ? await loadBody(state, record.body!) : undefined;
    if (!packed) return { known: { kind: "known", record }, version };
    const body = unpackBody(packed);
    return { known: knowRobots(record, body, userAgent), version, body };
  }

  #tellOfStored(origin: string, { known, body }: StoredRobots): void {
    const { onRobotsExchange } = this.dispatcher.config;
    if (!onRobotsExchange || !body?.length) return;
    const { at, hash } = known!.record.body!;
    const response: RawResponse = { kind: "response", status: 200, fields: {}, at, latencyMs: 0, body, hash };
    const page = robotsPage(`${origin}/robots.txt`, { ...fetchedHop(response, 0), outcome: "cached" });
    onRobotsExchange({ page, givenHeaders: {} });
  }

  async #readOrDownload(origin: string, wait: WaitOptions): Promise<KnownRobots | Failure> {
    while (true) {
      const stored = await this.#read(origin);
      const { known } = stored;
      const isEnough = known && isCurrent(known.record, wait) && (known.robots || known.record.failure);
      const result = isEnough ? known : await this.#download(origin, stored, wait);
      // Another job has stored its own download meanwhile, so we read that.
      if (result.kind === "no-longer-needed") continue;
      if (result.kind === "failure") return result;
      if (result.robots === known?.robots) this.#tellOfStored(origin, stored);
      this.#remember(origin, result);
      return result;
    }
  }

  async #download(
    origin: string,
    stored: StoredRobots,
    wait: WaitLimits,
  ): Promise<KnownRobots | Failure | NoLongerNeeded> {
    const chain = new RedirectChain(new URL("/robots.txt", origin), ROBOTS_REDIRECTS);
    let downloaded: KnownRobots | undefined;
    const fetchHop = () => {
      return this.#requestHop(chain, stored, wait, (known) => {
        downloaded = known;
      });
    };
    const { addresses } = this.dispatcher;
    const result = await chain.walk(fetchHop, {
      checkAddress: (from, target) => addresses.checkRedirect(from, target),
    });
    if (downloaded) return downloaded;
    if (result.kind === "no-longer-needed") return result;
    if (result.kind === "response") {
      return await this.#storeFailure(origin, stored, { failure: whyNotRobots(result, stored.known) });
    }
    const { reason, message, retryAt } = result.problem;
    // A refusal says nothing about the file, and may depend on this job's settings. So other jobs are not told.
    if (REASONS[reason].refused) return result;
    // The dispatcher gives a time with each network error that is worth another try.
    const failureIsLasting = reason === "network-error" && !retryAt;
    return await this.#storeFailure(origin, stored, { failure: message, failureIsLasting });
  }

  /** Asks for the URL that `chain` has reached. If the answer settles the rules, it stores them and calls `onRules`. */
  async #requestHop(
    chain: RedirectChain,
    { known: old, version }: StoredRobots,
    { maxWaitMs, waitForOwnGap }: WaitLimits,
    onRules: (known: KnownRobots) => void,
  ): Promise<RawResponse | Failure | NoLongerNeeded> {
    const { state, config } = this.dispatcher;
    const { url, start } = chain;
    const key = robotsKey(start.origin);
    const { userAgent } = await this.settingsFor(start);
    const { refuse, rule, group, headers, intervalMs, cooldownMs } = await this.settingsFor(url);
    if (refuse) {
      return failure({ reason: "policy", rule, message: `robots.txt is at ${url}, which is refused. ${refuse}` });
    }

    const rulesOfHop = url.origin === start.origin ? old : this.#known.get(url.origin);
    const crawlDelayMs = rulesOfHop?.robots?.crawlDelayMs ?? 0;
    const limits: PaceLimits = { intervalMs, cooldownMs, crawlDelayMs, maxWaitMs, waitForOwnGap, counted: false };
    const store = (response: RawResponse): Promise<unknown> | undefined => {
      if (isRedirect(response) && !chain.isFull) return undefined;
      if (whyNotRobots(response, old)) return undefined;
      // §2.3.1: a 4xx, or one redirect too many, means that there are no rules. The body of such an answer is empty.
      const newBody = packBody(response);
      const mayBeProxys = ACCESS_REFUSALS.includes(response.status) && routeOfAnswer(url, config) === "unknown";
      const forMs = mayBeProxys ? DOUBTFUL_REFUSAL_MS : robotsLifetimeMs(response, old);
      const known = knowRobots({ body: newBody.ref, at: response.at, forMs }, response.body, userAgent);
      // The next job may come once the proxy is put right, so it asks for itself.
      const record = mayBeProxys ? { ...known.record, forMs: 0 } : known.record;
      // The new Crawl-delay already applies to the gap after this request.
      if (url.host === start.host) limits.crawlDelayMs = known.robots!.crawlDelayMs ?? 0;
      onRules(known);
      return replaceRecord(state, key, record, { newBody, oldBody: old?.record.body });
    };
    const sent = chain.withCookies(requestHeaders(userAgent, chain.isDowngraded ? undefined : headers));
    const result = await this.dispatcher.run({
      url,
      group,
      limits,
      kind: "robots",
      action: PLAIN_GET,
      headers: sent,
      maxBytes: ROBOTS_BYTES,
      // A site that failed the last time gets one request, not a burst of retries.
      maxAttempts: old?.record.failures ? 1 : config.maxAttempts,
      signal: this.closing,
      allowedBy: { rule },
      isStillNeeded: async () => (await state.get(key)).version === version,
      store,
    });
    if (result.kind === "response") {
      const request = { method: "GET", headers: { "user-agent": sent["user-agent"] } };
      config.onRobotsExchange?.({ page: robotsPage(url.href, fetchedHop(result, 0)), request, givenHeaders: sent });
    }
    return result;
  }

  /** Keeps the old rules, and tells all jobs when to ask again. */
  async #storeFailure(
    origin: string,
    { known: old, version }: StoredRobots,
    cause: Pick<RobotsRecord, "failure" | "failureIsLasting">,
  ): Promise<KnownRobots | NoLongerNeeded> {
    const now = Date.now();
    // Last night's failures don't lengthen tonight's waits.
    const isSameOutage = old !== undefined && now < old.record.at + old.record.forMs + HOUR;
    const earlierFailures = isSameOutage ? old.record.failures ?? 0 : 0;
    // Ask again after 5 s, 20 s, 80 s and so on. A lasting failure is the user's to mend, who will then try at once.
    const forMs = cause.failureIsLasting ? SECOND : Math.min(5 * SECOND * 4 ** earlierFailures, HOUR);
    const record = { body: old?.record.body, at: now, forMs, ...cause, failures: earlierFailures + 1 };
    const key = robotsKey(origin);
    const committed = await this.dispatcher.state.commit({ check: [{ key, version }], write: [[key, record]] });
    return committed ? { ...old, kind: "known", record } : NO_LONGER_NEEDED;
  }
}

/** What one hop gave, from the site or from the cache. */
interface HopResponse extends ResponseHead {
  kind: "response";
  outcome: PageResult["outcome"];
  hash: string;
  /** A stored body is unpacked on each call. */
  readBody(): Uint8Array;
  readNote(): unknown;
  retainedUntil: number;
  /** See `PageRecord.removed`. */
  removed?: boolean;
  /** Set if the site was asked. */
  request?: Exchange["request"];
  /** The same as the hooks and the caller get it. It is made once, when the first of them does. */
  page?: PageResult;
}

/** A record holds 64 KiB, and a character of a header takes two bytes at most. */
const MOST_STORED_HEADER_CHARACTERS = 32_000;
/** A stored body of more chunks is read only once it is needed, so that it takes no memory while its request waits. */
const MOST_CHUNKS_READ_AHEAD = 8;

/** With the quotes, the colon and the comma that each header takes in JSON. */
function headerCharacters(fields: HeaderMap): number {
  let characters = 0;
  for (const name in fields) characters += name.length + (fields[name]?.length ?? 0) + 6;
  return characters;
}

/** One URL's place in the cache, for the time of one hop. */
class CacheSlot {
  #entry?: StateEntry<PageRecord | undefined>;
  #body?: PackedBody;
  readonly #urlKey: OwnerKey;
  readonly #key: OwnerKey;

  constructor(
    readonly state: State,
    readonly url: URL,
    readonly request: RequestVariant,
    readonly retainMs = Infinity,
  ) {
    this.#urlKey = pageKey(url, request.cookies?.identity);
    this.#key = copyKey(this.#urlKey, request);
  }

  /** As `read` found it, whether or not it answers this request. */
  get record(): PageRecord | undefined {
    return this.#entry?.value;
  }

  /** Whether the cookie store has changed since the copy was stored. After a login, a fresh copy is the wrong one. */
  hasOtherCookies(): boolean {
    const { cookies } = this.request;
    return cookies !== undefined && this.record?.cookiesHash !== hashOf(cookiesFor(cookies, this.url));
  }

  /** The stored copy, if the cache mode allows it, and it answers this request, may still be kept, and is whole. */
  async read(cache: RequestCache, maxBytes: number): Promise<HopResponse | undefined> {
    this.#entry = await this.state.get<PageRecord>(this.#key);
    if (!this.record && cache === "only-if-cached") this.#entry = await this.#findOfflineCopy();
    const { record } = this;
    if (!record || cache === "reload") return undefined;
    if (record.variant === undefined || record.variant !== variantOf(record.fields, this.request)) return undefined;
    const until = retainedUntil(record.body, this.retainMs);
    if (record.body.size > maxBytes || Date.now() >= until) return undefined;
    const readsAhead = record.body.chunks <= MOST_CHUNKS_READ_AHEAD;
    if (readsAhead && !await this.loadBody()) return undefined;
    const { status, fields, at, latencyMs, removed, body: { hash } } = record;
    return {
      kind: "response",
      outcome: "cached",
      status,
      fields,
      at,
      latencyMs,
      removed,
      hash,
      readBody: () => unpackBody(this.#body!),
      readNote: () => this.#body?.note,
      retainedUntil: until,
    };
  }

  /** A copy under another key, which may be for this very request although we can't tell. */
  async #findOfflineCopy(): Promise<StateEntry<PageRecord> | undefined> {
    const copies = await readCopies(this.state, this.#urlKey);
    const keyed = copies.filter(({ value }) => value.isKeyedByHeaders);
    if (this.request.acceptsSoleCopy && keyed.length === 1) return keyed[0];
    return copies.find(({ value }) => !value.isKeyedByHeaders);
  }

  /** Until this is true, the `readBody` of the stored copy must not be called. */
  get hasBody(): boolean {
    return this.#body !== undefined;
  }

  /** Resolves to `false` if the stored body is not whole, as when another job has just replaced it. */
  async loadBody(): Promise<boolean> {
    this.#body = await loadBody(this.state, this.record!.body);
    return this.hasBody;
  }

  /** Notes that the copy which `read` gave was served without asking the site. */
  markUsed(): Promise<void> {
    return markUsed(this.state, { ...this.#entry!, value: this.record! });
  }

  /** RFC 9111 §4.4: after the site has taken a POST or the like, each copy of the URL needs the site's word again. */
  async invalidate(): Promise<void> {
    while (true) {
      const copies = await readCopies(this.state, this.#urlKey);
      const commits = copies.filter(({ value }) => !value.removed).map((entry) => {
        return this.state.commit({ check: [entry], write: [[entry.key, { ...entry.value, removed: true }]] });
      });
      const versions = await Promise.all(commits);
      if (!versions.includes(null)) return;
    }
  }

  /** Deletes this request's copy. */
  async delete(): Promise<void> {
    const { value } = await this.state.get<PageRecord>(this.#key);
    if (value) await replaceRecord(this.state, this.#key, undefined, { oldBody: value.body });
  }

  /** Until when a new answer may be kept. It is 0 if it may not be stored at all. */
  retentionOf({ fields, at }: ResponseHead): number {
    return cacheDirectives(fields).has("no-store") ? 0 : at + this.retainMs;
  }

  /** Stores a new answer if the rules allow it. `choose` is asked only then. */
  write(
    response: RawResponse,
    { validated, departure, choose }: { validated?: HopResponse; departure: Departure; choose(): StoreChoice },
  ): Promise<unknown> | undefined {
    const old = this.record;
    if (!mayStore(response, old)) {
      if (!old || old.removed || !showsRemoval(response)) return undefined;
      return replaceRecord(this.state, this.#key, { ...old, removed: true }, {});
    }
    const head = this.#headToStore(response, response, departure);
    if (!head) return this.#deleteOld();
    const { keep, note } = choose();
    if (!keep) return this.#deleteOld();

    const { etag } = response.fields;
    const isEtagMiss = response.hash === validated?.hash && etag && etag === validated.fields.etag;
    if (isEtagMiss) head.etagMisses = (head.etagMisses ?? 0) + 1;
    const until = this.retainMs < Infinity ? response.at + this.retainMs : undefined;
    const newBody = packBody(response, { until, note });
    return replaceRecord(this.state, this.#key, { ...head, body: newBody.ref }, { newBody, oldBody: old?.body });
  }

  /** Stores the head that a 304 has renewed. The body is written again only if it gets another note. */
  renew(
    renewed: ResponseHead,
    { notModified, departure, choose }: { notModified: ResponseHead; departure: Departure; choose(): StoreChoice },
  ): Promise<unknown> | undefined {
    const head = this.#headToStore(renewed, notModified, departure);
    if (!head) return this.#deleteOld();
    const { body } = this.record!;
    const note = this.#body ? choose().note : undefined;
    const keepsNote = note === undefined || note === this.#body!.note;
    if (keepsNote) return replaceRecord(this.state, this.#key, { ...head, body }, {});
    const newBody = chunkBody(body, this.#body!.compressed, note);
    return replaceRecord(this.state, this.#key, { ...head, body: newBody.ref }, { newBody, oldBody: body });
  }

  /** Gives nothing for a head that may not be kept. `answer` is the one that the site has just sent. */
  #headToStore(head: ResponseHead, answer: ResponseHead, { cookies }: Departure): Omit<PageRecord, "body"> | undefined {
    const { status, at } = head;
    const fields = { ...head.fields, "set-cookie": undefined };
    if (cacheDirectives(fields).has("no-store") || this.retainMs <= 0) return undefined;
    if (headerCharacters(fields) > MOST_STORED_HEADER_CHARACTERS) return undefined;
    // Set-Cookie is not stored. So a page that sets a cookie, such as a login form, must come from the site each time.
    const cookiesHash = cookies === undefined || answer.fields["set-cookie"] ? undefined : hashOf(cookies);
    const variant = variantOf(fields, this.request);
    const etagMisses = this.record?.etagMisses;
    const latencyMs = Math.ceil(head.latencyMs);
    return { status, fields, at, latencyMs, cookiesHash, etagMisses, variant, isKeyedByHeaders: true };
  }

  #deleteOld(): Promise<unknown> | undefined {
    if (!this.record) return undefined;
    return replaceRecord(this.state, this.#key, undefined, { oldBody: this.record.body });
  }
}

// ── 13. The fetcher ─────────────────────────────────────────────────────────────────────────────────

/** One call of `fetch`, over all its hops. */
interface FetchContext
  extends
    WaitOptions,
    Pick<FetchOptions, "follow" | "wantsType" | "check" | "beforeStore" | "onExchange">,
    Pick<RequestVariant, "browserHeaders" | "acceptsSoleCopy"> {
  /** The caller's headers, less those that go with the body. */
  headers?: RequestHeaders;
  cache: RequestCache;
  freshness: FreshnessLimits;
  /** Set for a call through `asFetch`: what that caller wants done with a redirect. */
  webRedirect?: RequestRedirect;
  /** Set once a request that isn't idempotent may have taken effect. Making the call again could then do harm. */
  mayHaveActed?: boolean;
  maxBytes: number;
  maxAttempts: number;
  chain: RedirectChain;
  /** Requests sent so far. */
  attempts: number;
  /** Set once the site has failed and a stale copy was used. Later hops use only stored copies. */
  outage?: ProblemWithStatus;
}

/** One hop of a call, and what was found out about it before the cache or the site is asked. */
interface Hop {
  context: FetchContext;
  url: URL;
  settings: ResolvedSettings;
  slot: CacheSlot;
  /** The origin's robots.txt, once the hop has needed it. */
  robots?: Robots;
}

/** What the settings and robots.txt say about a URL. */
interface RulesVerdict extends Pick<Explanation, "robots" | "robotsVersion"> {
  limits: PaceLimits;
  /** Set if the URL may not be fetched. */
  problem?: Problem;
  /** The rules that allow it, for the log. */
  rule?: string;
}

const NOT_CACHED = failure({ reason: "not-cached", message: "There is no stored copy" });
const COPY_IS_REMOVED = "The site has since answered 404 or 410 for this URL, redirected it, or taken a POST to it";
const NOT_CACHED_ANY_MORE = failure({ reason: "not-cached", message: COPY_IS_REMOVED, rule: COPY_IS_REMOVED });
const KEEP: StoreChoice = { keep: true };

/** Redirects that we won't follow. No request shows them in the log, so they get an event as refusals do. */
const REDIRECT_FAILURES: Reason[] = ["bad-redirect", "too-many-redirects"];

function joinRules(settingsRule: string | undefined, robotsRule: string): string {
  return settingsRule ? `${settingsRule}; ${robotsRule}` : robotsRule;
}

function outcomeOf({ reason }: Problem): NoPageResult["outcome"] {
  return REASONS[reason].refused ? "refused" : "failed";
}

/** A 503 with a long Retry-After ends as `held`, but the site is down all the same. */
function isOutage({ reason, status = 0 }: ProblemWithStatus): boolean {
  return REASONS[reason].outage || status >= 500;
}

function mayUseWithoutAsking(stored: HopResponse, slot: CacheSlot, { cache, freshness, chain }: FetchContext): boolean {
  // The page that a POST redirects to shows what the POST did, which no earlier copy can.
  if (stored.removed || chain.firstAction.method !== "GET") return false;
  if (cache === "force-cache" || cache === "only-if-cached") return true;
  return cache === "default" && isFresh(stored, Date.now(), freshness) && !slot.hasOtherCookies();
}

/** These hold no secret, and a caller of `asFetch` counts on them wherever a redirect leads. */
const PORTABLE_HEADERS = ["accept", "accept-language", "cache-control", "pragma", ...CACHE_BYPASS_HEADERS];

/** Those of the caller's headers that the current hop gets. */
function callerHeadersFor({ chain, headers, webRedirect }: FetchContext): RequestHeaders | undefined {
  if (!headers || chain.url.origin === chain.start.origin) return headers;
  return webRedirect ? pickHeaders(headers, (name) => PORTABLE_HEADERS.includes(name)) : undefined;
}

/** A hop's problem as the caller is told of it. */
function problemToReturn(problem: ProblemWithStatus, { mayHaveActed }: FetchContext): ProblemWithStatus {
  if (!mayHaveActed) return problem;
  const { retryAt: _, ...withoutRetry } = problem;
  return withoutRetry;
}

function fetchedHop({ status, fields, at, latencyMs, hash, body }: RawResponse, retainedUntil: number): HopResponse {
  return {
    kind: "response",
    outcome: "fetched",
    status,
    fields,
    at,
    latencyMs,
    hash,
    readBody: () => body,
    readNote: () => undefined,
    retainedUntil,
  };
}

/** What the site's response amounts to. A 304 stands for `validated`, the copy that the request asked about. */
function answerOf({ context, slot }: Hop, response: RawResponse, validated: HopResponse | undefined): HopResponse {
  if (validated && response.status === 304) {
    return { ...validated, ...renewHead(validated, response), outcome: "revalidated" };
  }
  return fetchedHop(response, context.cache === "no-store" ? 0 : slot.retentionOf(response));
}

/** Whether the current hop reads and writes the cache at all. */
function usesCache({ chain, cache }: FetchContext): boolean {
  return chain.action.method === "GET" && cache !== "no-store";
}

/** `known` is absent where robots.txt is switched off, or where the settings refuse the URL. */
function rulesVerdict(
  url: URL,
  settings: ResolvedSettings,
  wait: WaitOptions,
  known?: KnownRobots | Failure,
): RulesVerdict {
  const { intervalMs, dailyBudget, cooldownMs, refuse, rule } = settings;
  const { maxWaitMs, waitForOwnGap } = wait;
  const limits = { intervalMs, dailyBudget, cooldownMs, maxWaitMs, waitForOwnGap, crawlDelayMs: 0, counted: true };
  if (refuse) return { limits, problem: { reason: "policy", message: refuse, rule } };
  if (!known) return { limits, rule: joinRules(rule, "robots.txt is switched off") };
  if (known.kind === "failure") return { limits, problem: known.problem };
  const { robots, record } = known;
  if (!robots) return { limits, problem: problemWithoutRules(record, wait) };

  limits.crawlDelayMs = robots.crawlDelayMs ?? 0;
  const decision = robots.decide(url);
  let line = decision.rule ? citeRobots(decision.line!, decision.rule) : "no rule in robots.txt applies";
  if (robots.cut) line += ` (only the file's first ${ROBOTS_BYTES / MIB} MiB is read)`;
  const verdict = { limits, robots, robotsVersion: record.body!.hash, rule: joinRules(rule, line) };
  if (decision.allowed) return verdict;
  return { ...verdict, problem: { reason: "robots-disallowed", message: "robots.txt forbids it", rule: line } };
}

const NULL_BODY_STATUSES = [204, 205, 304];

/** Gives a response the properties that its constructor can't set. Its clones get them too. */
function withProperties(response: Response, properties: Partial<Response>): Response {
  const clone = (): Response => withProperties(Response.prototype.clone.call(response), properties);
  for (const [name, value] of Object.entries({ ...properties, clone })) {
    Object.defineProperty(response, name, { value, configurable: true, writable: true });
  }
  return response;
}

/** The last hop's answer as the web's `fetch` would give it. */
async function webResponse({ status, fields, readBody }: HopResponse, chain: RedirectChain): Promise<Response> {
  // It is loaded only here, because loading it slows down the start of a process.
  const { STATUS_CODES } = await import("node:http");
  const hasBody = chain.action.method !== "HEAD" && !NULL_BODY_STATUSES.includes(status);
  const body = hasBody ? readBody() as Uint8Array<ArrayBuffer> : null;
  const headers = toHeaders(fields);
  if (body) headers.set("content-length", String(body.length));
  // A site can send a status such as 999, which the constructor refuses.
  const init = { status: Math.min(status, 599), statusText: STATUS_CODES[status], headers };
  return withProperties(new Response(body, init), {
    status,
    url: chain.url.href,
    redirected: chain.redirects.length > 0,
  });
}

function asStale(stored: HopResponse | undefined): HopResponse | undefined {
  if (!stored || stored.removed || !mayServeStale(stored, Date.now())) return undefined;
  return { ...stored, outcome: "stale" };
}

/** What a page's result has besides its answer. */
type PageFacts = ResultBase & Pick<PageResult, "userAgent" | "robotsOptOuts">;

/** A crawl never looks at most unchanged pages, so the headers, the body and its encoding are worked out on first use. */
class FetchedPage implements PageResult {
  /**
   * Each page has the getters as its own properties, so that `{ ...page }` copies them. All pages share these functions.
   * With functions of its own, as in an object literal, V8 would keep a page's body until a full collection.
   */
  static readonly #getters: PropertyDescriptorMap = Object.fromEntries(
    ["headers", "body", "encoding", "encodingIsDeclared"].map((name) => {
      return [name, { ...Object.getOwnPropertyDescriptor(this.prototype, name), enumerable: true }];
    }),
  );

  readonly url: string;
  readonly redirects: string[];
  readonly attempts: number;
  readonly hasPage = true;
  readonly outcome: PageResult["outcome"];
  readonly status: number;
  readonly hash: string;
  readonly fetchedAt: Date;
  readonly retainedUntil: number;
  readonly userAgent?: string;
  readonly robotsOptOuts?: OptOut[];
  readonly note?: unknown;
  readonly text = (): string => this.#decoder.decode(this.body);
  readonly #response: HopResponse;
  readonly #defaultEncoding: string;
  #headers?: Headers;
  #body?: Uint8Array;
  #declared?: { decoder: TextDecoder | undefined };

  constructor(response: HopResponse, facts: PageFacts, defaultEncoding = "utf-8") {
    this.url = facts.url;
    this.redirects = facts.redirects;
    this.attempts = facts.attempts;
    this.outcome = response.outcome;
    this.status = response.status;
    this.hash = response.hash;
    this.fetchedAt = new Date(response.at);
    this.retainedUntil = response.retainedUntil;
    this.userAgent = facts.userAgent;
    this.robotsOptOuts = facts.robotsOptOuts;
    this.note = response.readNote();
    this.#response = response;
    this.#defaultEncoding = defaultEncoding;
    Object.defineProperties(this, FetchedPage.#getters);
  }

  get headers(): Headers {
    this.#headers ??= toHeaders(this.#response.fields);
    return this.#headers;
  }

  get body(): Uint8Array {
    this.#body ??= this.#response.readBody();
    return this.#body;
  }

  get encoding(): string {
    return this.#decoder.encoding;
  }

  get encodingIsDeclared(): boolean {
    return this.#declaredDecoder !== undefined;
  }

  get #declaredDecoder(): TextDecoder | undefined {
    this.#declared ??= { decoder: declaredDecoder(this.body, this.#response.fields["content-type"]) };
    return this.#declared.decoder;
  }

  get #decoder(): TextDecoder {
    return this.#declaredDecoder ?? decoderForLabel(this.#defaultEncoding)!;
  }
}

/** Fetches URLs one call at a time, or many at once. What a site does never throws. */
export class PoliteFetcher implements AsyncDisposable {
  readonly #config: Config;
  readonly #state: State;
  readonly #dispatcher: Dispatcher;
  readonly #robots: RobotsCache;
  /** The interval that the user gave, as opposed to the default. `hostSettings` can't go below it. */
  readonly #leastIntervalMs: number;
  readonly #defaultSettings: ResolvedSettings;
  readonly #closing = new AbortController();
  readonly #calls = new Calls();
  /** Large stored bodies are read two at a time, which bounds the memory that they take. */
  readonly #largeReads = new Semaphore(2);
  readonly #checkedUserAgents = new Set<string>();
  #hasWarnedOfPurpose = false;
  #closed?: Promise<void>;

  private constructor(config: Config, state: State, leastIntervalMs: number) {
    this.#config = config;
    this.#state = state;
    this.#leastIntervalMs = leastIntervalMs;
    const { intervalMs, userAgent, respectRobots } = config;
    this.#defaultSettings = { intervalMs, userAgent, respectRobots };
    this.#dispatcher = new Dispatcher(state, config, this.#closing.signal);
    this.#robots = new RobotsCache(this.#dispatcher, (url) => this.#settingsFor(url), this.#closing.signal);
  }

  /** Checks the options and opens the state. */
  static async open(options: FetcherOptions): Promise<PoliteFetcher> {
    const config = checkOptions(options);
    warnOfOldDeno(config);
    const { state } = await State.use(options.state);
    if (options.onNotice) state.onNotice = options.onNotice;
    return new PoliteFetcher(config, state, options.intervalMs ?? 0);
  }

  /** Fetches a URL. It throws for the caller's mistakes, an abort and a broken state. */
  fetch(url: string | URL, options: FetchOptions = {}): Promise<FetchResult> {
    return this.#runCall(options.signal, (signal) => this.#fetch(url, options, signal));
  }

  /**
   * A function to use in the place of the web's `fetch`. Where there is no response, as after a refusal, it rejects with
   * a `TypeError` that has the fields of a {@linkcode Problem}, such as `reason`.
   *
   * - After the retries, the last 429, 5xx or challenge comes back as a response. A stale page never does.
   * - The fetcher's User-Agent replaces the caller's.
   * - After a redirect to another origin, only Accept, Accept-Language, Range, and the cache's and the body's headers
   *   are still sent.
   *
   * ```ts
   * import { strictEqual } from "node:assert";
   * import { PoliteFetcher } from "@doorstep/fetch";
   * import { startFakeSite } from "@doorstep/fetch/fake-site";
   *
   * await using site = startFakeSite({ routes: { "/api": { body: '{"price": 5}' } } });
   * await using fetcher = await PoliteFetcher.open({ userAgent: "PriceBot/1.0", state: ":memory:", intervalMs: 10 });
   * const politeFetch = fetcher.asFetch();
   * const response = await politeFetch(`${site.url}/api`, { method: "POST", body: "sku=1" });
   * strictEqual((await response.json()).price, 5);
   * ```
   */
  asFetch(): (input: string | URL | Request, init?: RequestInit) => Promise<Response> {
    return async (input, init) => {
      if (init && "client" in init && init.client) {
        throw new TypeError('asFetch takes no "client". Use it in the option "fetch" of PoliteFetcher.open');
      }
      const request = new Request(input, init);
      const { method, body, headers } = request;
      const options = { method, body, headers, cache: init?.cache ?? request.cache };
      return await this.#runCall(request.signal, async (signal) => {
        const context = await this.#begin(request.url, options, signal);
        return await this.#fetchForWeb({ ...context, webRedirect: request.redirect });
      });
    };
  }

  /**
   * Says whether a URL may be fetched, when, and by which rule. It sends no request but for robots.txt, and with
   * `only-if-cached` not even that.
   */
  explain(
    url: string | URL,
    options: Pick<FetchOptions, "signal" | "maxWaitMs" | "cache" | "waitForOwnGap" | "recheckRobots"> = {},
  ): Promise<Explanation> {
    return this.#runCall(options.signal, async (signal) => {
      const target = checkUrl(url);
      const maxWaitMs = checkNumber("maxWaitMs", options.maxWaitMs ?? this.#config.maxWaitMs);
      const settings = await this.#settingsFor(target);
      const wait = { ...options, maxWaitMs, signal };
      const { problem: ruleProblem, limits, ...rules } = await this.#checkRules(target, settings, wait);
      const destination = { url: target, group: settings.group, limits };
      const { problem: paceProblem, ...timing } = await this.#dispatcher.readiness(destination);
      if (timing.gapSource === "crawl-delay") timing.gapRule = rules.robots?.crawlDelayRule;
      const problem = ruleProblem ?? paceProblem;
      return { allowed: !problem, message: "It may be fetched", ...rules, ...timing, ...problem };
    });
  }

  /**
   * @internal The limit that a URL's host shares with other hosts, if there is one, and its least gap: that of its group,
   * or else of its address. A scheduler can ask before it lets a host have a place. It sends no request, but may look the
   * name up, unless `cache` is `only-if-cached`. An address counts as shared once a second name has led to it.
   */
  async sharedLimit(
    url: string | URL,
    { cache }: Pick<FetchOptions, "cache"> = {},
  ): Promise<{ name: string; intervalMs: number } | undefined> {
    const target = checkUrl(url);
    const settings = await this.#settingsFor(target);
    const { group, refuse } = settings;
    if (refuse) return undefined;
    if (group && group !== target.host) return { name: group, intervalMs: settings.intervalMs };
    const serverIntervalMs = this.#dispatcher.serverIntervalMs(settings);
    if (serverIntervalMs === 0 || cache === "only-if-cached") return undefined;
    const server = await this.#dispatcher.addresses.findServer(target);
    const intervalMs = server?.gapMs(serverIntervalMs);
    return server && intervalMs ? { name: server.address, intervalMs } : undefined;
  }

  /** @internal Whether a public page would reach a private address at `target`, by the rule for redirects. */
  async leadsToPrivateAddress(page: URL, target: URL): Promise<boolean> {
    if (isPrivateHost(target.hostname)) return !isPrivateHost(page.hostname);
    return await this.#dispatcher.addresses.checkRedirect(page, target) !== undefined;
  }

  /** Aborts the calls under way, hands the hosts back, and leaves no timer or socket. */
  close(): Promise<void> {
    this.#closed ??= this.#close();
    return this.#closed;
  }

  /** Closes, for `await using`. */
  [Symbol.asyncDispose](): Promise<void> {
    return this.close();
  }

  async #close(): Promise<void> {
    const reason = new DOMException("The fetcher is closed", "AbortError");
    this.#closing.abort(reason);
    await Promise.all([this.#calls.abortAll(reason), this.#robots.settled()]);
    await this.#dispatcher.close();
    const stateWasGivenOpen = this.#state === this.#config.state;
    if (!stateWasGivenOpen) await this.#state.close();
  }

  /** Runs `work` under a signal that aborts when the caller's does, or when the fetcher is closed. */
  async #runCall<T>(callerSignal: AbortSignal | undefined, work: (signal: AbortSignal) => Promise<T>): Promise<T> {
    this.#closing.signal.throwIfAborted();
    callerSignal?.throwIfAborted();
    const call = this.#calls.begin(callerSignal);
    try {
      return await work(call.signal);
    } finally {
      this.#calls.end(callerSignal, call);
    }
  }

  async #settingsFor(url: URL): Promise<ResolvedSettings> {
    const { hostSettings } = this.#config;
    const settings = hostSettings && await hostSettings(new URL(url));
    if (!settings) return this.#defaultSettings;
    if (settings.purpose !== undefined) this.#warnOfPurpose(settings.purpose);
    const intervalMs = settings.intervalMs === undefined
      ? this.#config.intervalMs
      : Math.max(checkNumber("intervalMs", settings.intervalMs), this.#leastIntervalMs);
    const { userAgent = this.#config.userAgent, respectRobots = this.#config.respectRobots } = settings;
    return { ...settings, intervalMs, userAgent, respectRobots };
  }

  async #checkRules(url: URL, settings: ResolvedSettings, wait: WaitOptions): Promise<RulesVerdict> {
    if (settings.refuse || settings.respectRobots === false) return rulesVerdict(url, settings, wait);
    this.#warnOfHiddenName(settings.userAgent);
    const known = this.#robots.peek(url.origin, wait) ?? await this.#robots.load(url.origin, wait);
    return rulesVerdict(url, settings, wait, known);
  }

  #warnOfPurpose(purpose: Purpose): void {
    if (this.#hasWarnedOfPurpose) return;
    this.#hasWarnedOfPurpose = true;
    notify(this.#config, `A fetcher alone doesn't leave out the pages that opt out of ${purpose}. A crawl does`);
  }

  #warnOfHiddenName(userAgent: string): void {
    if (this.#checkedUserAgents.has(userAgent)) return;
    this.#checkedUserAgents.add(userAgent);
    const token = productToken(userAgent);
    if (!BROWSER_TOKENS.includes(token)) return;
    const effect = `robots.txt is read for the name "${token}", and rules that name your bot are missed`;
    const advice = 'Put the name first, or write "Mozilla/5.0 (compatible; MyBot/1.0)"';
    notify(this.#config, `The User-Agent "${userAgent}" looks like a browser's. So ${effect}. ${advice}`);
  }

  /** Checks the arguments of a call, and reads its body. */
  async #begin(input: string | URL, options: FetchOptions, signal: AbortSignal): Promise<FetchContext> {
    checkFetchOptions(options);
    const url = checkUrl(input);
    const maxWaitMs = checkNumber("maxWaitMs", options.maxWaitMs ?? this.#config.maxWaitMs);
    const maxBytes = checkNumber("maxBytes", options.maxBytes ?? this.#config.maxBytes);
    const maxAttempts = checkNumber("maxAttempts", options.maxAttempts ?? this.#config.maxAttempts);
    const { method = "GET", body = null, idempotent = true } = options;
    const isPlainGet = method === "GET" && body === null && idempotent;
    const action = isPlainGet ? PLAIN_GET : await abortable(readAction(url, options), signal);
    const chain = new RedirectChain(url, this.#config.maxRedirects, action);
    const headers = options.headers ? headersBesideBody(options.headers, action) : undefined;
    const cacheUse = cacheUseFor(options, headers ?? {});
    return { ...options, ...cacheUse, signal, headers, maxWaitMs, maxBytes, maxAttempts, chain, attempts: 0 };
  }

  /** Follows the redirects. Resolves to what the last hop gave. */
  #walk(context: FetchContext, follow: FetchOptions["follow"]): Promise<HopResponse | Failure> {
    const { addresses } = this.#dispatcher;
    const checkAddress = (from: URL, target: URL) => abortable(addresses.checkRedirect(from, target), context.signal);
    const checks = context.cache === "only-if-cached" ? { follow } : { follow, checkAddress };
    return context.chain.walk(() => this.#fetchHop(context), checks);
  }

  async #fetch(input: string | URL, options: FetchOptions, signal: AbortSignal): Promise<FetchResult> {
    const context = await this.#begin(input, options, signal);
    const { chain } = context;
    let last = await this.#walk(context, context.follow);
    if (last.kind === "response") {
      // A new page's type was checked before its body was read.
      const refusal = last.outcome === "fetched" ? undefined : unwantedType(last, context.wantsType);
      if (!refusal) {
        return Object.assign(last.page!, context.outage, { status: last.status, attempts: context.attempts });
      }
      last = failure({ ...refusal, status: last.status });
      context.outage = undefined;
    }
    const base = { url: chain.url.href, redirects: chain.redirects, attempts: context.attempts };
    // The stale copy was a redirect that led to no stored page. The outage is what the caller needs to hear of.
    if (context.outage) return { hasPage: false, outcome: outcomeOf(context.outage), ...base, ...context.outage };
    await this.#reportRefusal(chain, last);
    return { hasPage: false, outcome: outcomeOf(last.problem), ...base, ...problemToReturn(last.problem, context) };
  }

  async #fetchForWeb(context: FetchContext): Promise<Response> {
    const { chain, webRedirect } = context;
    const follow = () => webRedirect === "follow";
    const last = await (webRedirect === "manual" ? this.#fetchHop(context) : this.#walk(context, follow));
    if (last.kind === "response") return await webResponse(last, chain);
    const { response, ...problem } = last.problem;
    await this.#reportRefusal(chain, { ...last, problem });
    if (response) return await webResponse(fetchedHop(response, 0), chain);
    const { message, ...details } = problemToReturn(problem, context);
    throw Object.assign(new TypeError(`Cannot fetch ${chain.url} (${problem.reason}). ${message}`), details);
  }

  async #reportRefusal({ url, action: { method } }: RedirectChain, { problem, robotsVersion }: Failure): Promise<void> {
    if (!REASONS[problem.reason].refused && !REDIRECT_FAILURES.includes(problem.reason)) return;
    await this.#config.onEvent?.({
      type: "refusal",
      time: new Date(),
      url: url.href,
      method,
      robotsVersion,
      ...problem,
    });
  }

  /** One hop: the settings and the caller's check first, and then the cache or the site. */
  async #fetchHop(context: FetchContext): Promise<HopResponse | Failure> {
    const { chain: { url }, check, signal } = context;
    const settings = await this.#settingsFor(url);
    if (settings.refuse) return failure({ reason: "policy", message: settings.refuse, rule: settings.rule });
    const refusal = check ? await abortable(Promise.try(check, new URL(url)), signal) : undefined;
    if (refusal) return this.#refusedByCheck(url, refusal);

    const hop: Hop = { context, url, settings, slot: this.#slotFor(context, settings) };
    let result = await this.#answerHop(hop);
    const lacksBody = result.kind === "response" && result.outcome !== "fetched" && !hop.slot.hasBody;
    if (lacksBody) result = await this.#withLargeBody(hop, result);
    if (result.kind === "failure") return result;

    // A page from the cache goes by the stored robots.txt.
    const needsRobots = !hop.robots && isSuccess(result.status) && settings.respectRobots !== false;
    if (needsRobots) {
      hop.robots = (this.#robots.remembered(url.origin) ?? await this.#robots.loadStored(url.origin)).robots;
    }
    const page = this.#pageOf(hop, result);
    const pageRefusal = check && isSuccess(page.status) ? await this.#checkPage(hop, page) : undefined;
    if (pageRefusal) return failure(pageRefusal);
    context.onExchange?.({ page, request: result.request, givenHeaders: hop.slot.request.sent });
    return result;
  }

  #refusedByCheck({ origin }: URL, problem: Problem): Failure {
    const known = this.#robots.remembered(origin);
    return { ...failure(problem), robotsVersion: known?.robots ? known.record.body!.hash : undefined };
  }

  #slotFor(context: FetchContext, settings: ResolvedSettings): CacheSlot {
    const { chain, browserHeaders, acceptsSoleCopy } = context;
    const hostHeaders = chain.isDowngraded ? undefined : settings.headers;
    const own = requestHeaders(settings.userAgent, callerHeadersFor(context), hostHeaders);
    const { cookies } = this.#config;
    for (const from of chain.redirects) cookies?.noteRedirect?.(new URL(from), new URL(chain.url));
    const sent = cookies ? own : chain.withCookies(own);
    const variant = { own, sent, cookies, browserHeaders, acceptsSoleCopy };
    return new CacheSlot(this.#state, chain.url, variant, settings.retainMs);
  }

  #pageOf(
    { context: { chain, attempts }, url, settings: { userAgent }, robots }: Hop,
    response: HopResponse,
  ): PageResult {
    if (response.page) return response.page;
    const robotsOptOuts = isSuccess(response.status) ? robots?.optOuts(url) : undefined;
    const facts = { url: url.href, redirects: chain.redirects, attempts, userAgent, robotsOptOuts };
    response.page = new FetchedPage(response, facts, this.#config.defaultEncoding);
    return response.page;
  }

  async #checkPage({ context, url, slot }: Hop, page: PageResult): Promise<ProblemWithStatus | undefined> {
    const problem = await abortable(Promise.try(context.check!, new URL(url), page), context.signal);
    if (problem?.reason !== "opt-out") return problem;
    if (page.outcome === "fetched" && usesCache(context)) await slot.delete();
    return { ...problem, status: page.status };
  }

  /** The same result, once the body of its large stored copy has been read. If that is not whole, it asks the site. */
  async #withLargeBody(hop: Hop, result: HopResponse | Failure): Promise<HopResponse | Failure> {
    const { cache, outage, signal } = hop.context;
    await this.#largeReads.acquire(signal);
    const isWhole = await hop.slot.loadBody().finally(() => this.#largeReads.release());
    if (isWhole) return result;
    if (cache === "only-if-cached") return NOT_CACHED;
    return outage ? failure(outage) : await this.#askSite(hop, undefined);
  }

  /** The cache, then the site, and a stale copy if the site is down. */
  async #answerHop(hop: Hop): Promise<HopResponse | Failure> {
    const { context, slot } = hop;
    const { chain, cache } = context;
    let stored = usesCache(context) ? await slot.read(cache, context.maxBytes) : undefined;
    // A chain that comes back to a URL expects another answer there, so a stored redirect won't do.
    if (stored && REDIRECT_STATUSES.has(stored.status) && chain.isRevisit) stored = undefined;
    if (context.outage) return asStale(stored) ?? failure(context.outage);
    if (stored && mayUseWithoutAsking(stored, slot, context)) {
      await slot.markUsed();
      return stored;
    }
    if (cache === "only-if-cached") return stored?.removed ? NOT_CACHED_ANY_MORE : NOT_CACHED;

    const result = await this.#askSite(hop, stored);
    if (result.kind === "response" || !isOutage(result.problem)) return result;
    const acceptsStale = chain.firstAction.method === "GET" && !context.webRedirect;
    const stale = acceptsStale ? asStale(stored) : undefined;
    if (!stale) return result;
    await this.#reportRefusal(chain, result);
    context.outage = result.problem;
    return stale;
  }

  /** Checks robots.txt and sends the request. With a good stored copy, it asks only whether the page has changed. */
  async #askSite(hop: Hop, stored: HopResponse | undefined): Promise<HopResponse | Failure> {
    const { context, url, settings, slot } = hop;
    const { chain: { action }, signal, maxBytes, cache } = context;
    const { problem, limits, rule, robots, robotsVersion } = await this.#checkRules(url, settings, context);
    hop.robots = robots;
    if (problem) return { ...failure(problem), robotsVersion };
    const validated = stored && isSuccess(stored.status) ? stored : undefined;
    const conditions = validated ? conditionalHeaders(validated, slot.record?.etagMisses) : {};
    const isConditional = Object.keys(conditions).length > 0;
    let answer: HopResponse | undefined;
    const result = await this.#dispatcher.run({
      url,
      group: settings.group,
      limits,
      kind: "page",
      action,
      headers: { ...CACHE_MODE_HEADERS[cache], ...action.bodyHeaders, ...slot.request.sent, ...conditions },
      cookies: this.#config.cookies,
      wantsType: context.wantsType,
      keepsErrorBodies: context.webRedirect !== undefined,
      keepsRedirectBodies: context.webRedirect === "manual",
      maxBytes,
      maxAttempts: context.maxAttempts,
      signal,
      allowedBy: { rule, robotsVersion },
      storedBody: isConditional ? slot.record?.body : undefined,
      onSent({ isRateLimited }: Attempt): void {
        context.attempts++;
        if (!action.idempotent && !isRateLimited) context.mayHaveActed = true;
      },
      store: (response, departure) => {
        const received = answerOf(hop, response, validated);
        answer = received;
        if (!usesCache(context)) return undefined;
        const choose = () => this.#chooseStorage(hop, received);
        if (received.outcome === "revalidated") {
          return slot.renew(received, { notModified: response, departure, choose });
        }
        return slot.write(response, { validated, departure, choose });
      },
    });
    const status = result.kind === "failure" ? result.problem.status : answer!.status;
    const wasAccepted = status !== undefined && status < 400;
    if (wasAccepted && !SAFE_METHODS.includes(action.method)) await slot.invalidate();
    if (result.kind === "failure") return { ...result, robotsVersion };
    const ownHeaders = { "user-agent": settings.userAgent, ...CACHE_MODE_HEADERS[cache], ...conditions };
    answer!.request = { method: action.method, headers: ownHeaders };
    return answer!;
  }

  #chooseStorage(hop: Hop, response: HopResponse): StoreChoice {
    const { beforeStore } = hop.context;
    if (!beforeStore || !isSuccess(response.status)) return KEEP;
    const page = this.#pageOf(hop, response);
    const choice = beforeStore(page);
    if (choice.note !== undefined) Object.assign(page, { note: choice.note });
    return choice;
  }
}

// The command line is loaded only when this file is run, so a copy of it works alone. An `await` here deadlocks.
// @ts-ignore: a copy has no cli folder beside it.
if (import.meta.main) import("./cli/main.ts").then(({ main }) => main(Deno.args));
