/**
 * Fetches one URL politely. robots.txt, Crawl-delay and Retry-After are kept for all jobs that share a
 * state, before and after a restart, and pages are revalidated instead of downloaded again.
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
 * Sections: 1 the contract; 2 to 6 pure decisions; 7 and 8 the store; 9 to 12 the I/O.
 *
 * @module
 */
import { Buffer } from "node:buffer";
import { hash as digest } from "node:crypto";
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
  /** Asked before every hop, robots.txt included, and before the cache. */
  hostSettings?: (url: URL) => HostSettings | undefined | Promise<HostSettings | undefined>;
  /** Told of each request and refusal. A promise that it returns is awaited. */
  onEvent?: (event: FetcherEvent) => void | Promise<void>;
  /** Stands in for the native `fetch`: a proxy, a test double. It must not follow redirects. */
  fetch?: (url: string, init: RequestInit) => Response | Promise<Response>;
}

/** What {@linkcode FetcherOptions.hostSettings} says about a URL. */
export interface HostSettings {
  /** Refuses the URL, with this sentence as the message. */
  refuse?: string;
  /** Names the rule behind these settings, for events and results. */
  rule?: string;
  /** Replaces the default interval. An `intervalMs` given to the fetcher can only lengthen it. */
  intervalMs?: number;
  /** Overrides the fetcher's `userAgent`. Give the same one for all URLs of an origin. */
  userAgent?: string;
  /** Overrides the fetcher's `respectRobots`. */
  respectRobots?: boolean;
  /** Hosts that give the same name share one pace and one budget, on top of their own pace. */
  group?: string;
  /** Requests in a UTC day, robots.txt aside, over all jobs on the state. */
  dailyBudget?: number;
  /** The hold after a 429 or 503 that names no Retry-After. */
  cooldownMs?: number;
  /** A stored body that was downloaded longer ago than this is never served. */
  retainMs?: number;
  /** Sent to this URL only, and withheld once a redirect has left https for http. */
  headers?: HeadersInit;
}

/** Options of {@linkcode PoliteFetcher.fetch}. */
export interface FetchOptions {
  /** Ends any wait or request; the call then throws the signal's reason. */
  signal?: AbortSignal;
  /** As on the web. `force-cache` replays what is stored; `only-if-cached` is offline. Default `default`. */
  cache?: RequestCache;
  /** Sent to the URL's origin only, and never stored. */
  headers?: HeadersInit;
  /** Overrides the fetcher's `maxWaitMs`. */
  maxWaitMs?: number;
  /** Overrides the fetcher's `maxBytes`. */
  maxBytes?: number;
  /** Asked before each redirect is followed. `false` ends the call as `redirect-declined`. */
  follow?: (target: URL) => boolean | Promise<boolean>;
}

/** Why there is no new page. The first eight are refusals, the others failures. */
export type Reason =
  | "policy"
  | "robots-disallowed"
  | "robots-unreachable"
  | "held"
  | "breaker-open"
  | "budget-spent"
  | "not-cached"
  | "redirect-declined"
  | "http-error"
  | "network-error"
  | "timeout"
  | "too-large"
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
  /** When to try again. Absent where waiting won't help. */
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
  /** The body's character encoding: by its BOM, its Content-Type or its `<meta>`, else `utf-8`. */
  readonly encoding: string;
  /** The body as text, in that encoding. */
  text(): string;
  /** `sha256:` and the body's hash in hexadecimal. */
  hash: string;
  /** When the site last sent or confirmed this page. */
  fetchedAt: Date;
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

/** What set a gap. `slow-down` follows a 429 that named no time. */
export type GapSource = "interval" | "crawl-delay" | "latency" | "slow-down";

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
  | { type: "intent" | "withdrawal"; id: string; time: Date; url: string; kind: "page" | "robots" }
  | RequestEvent
  | ({ type: "refusal"; time: Date; url: string; robotsVersion?: string } & Problem);

const SECOND = 1000;
const HOUR = 3600 * SECOND;
const DAY = 24 * HOUR;
const MIB = 1024 * 1024;
const decoder = new TextDecoder();

/** Each numeric option: its default, its least value, and whether it is a count. */
const NUMBERS = {
  intervalMs: [SECOND, 0, false],
  jitter: [0, 0, false],
  perHost: [1, 1, true],
  concurrency: [128, 1, true],
  maxAttempts: [4, 1, true],
  maxWaitMs: [300 * SECOND, 0, false],
  timeoutMs: [20 * SECOND, 1, false],
  maxBytes: [32 * MIB, 1, true],
  maxRedirects: [10, 0, true],
  breakerMs: [60 * SECOND, 1, false],
  leaseMs: [6 * SECOND, 100, false],
} as const;
type Config = FetcherOptions & Record<keyof typeof NUMBERS, number>;

function checkNumber(name: keyof typeof NUMBERS, value: number | undefined): number {
  const [fallback, least, whole] = NUMBERS[name];
  if (value === undefined) return fallback;
  const endless = value === Infinity && name === "maxWaitMs";
  if (endless || (whole ? Number.isInteger(value) : Number.isFinite(value)) && value >= least) return value;
  throw new RangeError(`${name} must be a ${whole ? "whole " : ""}number from ${least} up, not ${value}`);
}

function checkOptions(options: FetcherOptions): Config {
  if (typeof options?.userAgent !== "string" || !/^ *[!-~][ -~]*$/.test(options.userAgent)) {
    throw new TypeError('userAgent must be a line of ASCII, such as "MyBot/1.0 (+https://example.org/bot)"');
  }
  const names = Object.keys(NUMBERS) as (keyof typeof NUMBERS)[];
  return { ...options, ...Object.fromEntries(names.map((n) => [n, checkNumber(n, options[n])])) } as Config;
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

// ── 2. Retry-After and backoff ──────────────────────────────────────────────────────────────────────

const RETRIED = new Set([408, 425, 429, 500, 502, 503, 504]);
const MONTHS = "jan feb mar apr may jun jul aug sep oct nov dec".split(" ");
const CLOCK = String.raw`(?<hour>[01]\d|2[0-3]):(?<minute>[0-5]\d):(?<second>[0-5]\d|60)`;
/** RFC 9110 §5.6.7: IMF-fixdate or RFC 850, then asctime. `Date.parse` takes junk and local time. */
const DATE_FORMS = [
  String.raw`, (?<day>\d\d?)[ -](?<month>\w{3})[ -](?<year>\d\d|\d{4}) ${CLOCK} (?<zone>GMT|UTC|[+-]\d{4})`,
  String.raw` (?<month>\w{3})  ?(?<day>\d\d?) ${CLOCK} (?<year>\d{4})`,
].map((form) => new RegExp(`^[a-z]{3,9}${form}$`, "i"));

function parseHttpDate(value: string | null | undefined, nowMs: number): number | undefined {
  const text = value?.trim() ?? "";
  const parts = (DATE_FORMS[0].exec(text) ?? DATE_FORMS[1].exec(text))?.groups;
  if (!parts) return undefined;
  let year = +parts.year;
  if (parts.year.length === 2) {
    const latest = new Date(nowMs).getUTCFullYear() + 50;
    year = latest - (latest - year) % 100;
  }
  const month = MONTHS.indexOf(parts.month.toLowerCase());
  if (new Date(Date.UTC(year, month, +parts.day)).getUTCMonth() !== month) return undefined;
  const zone = Number(parts.zone) || 0;
  const minute = +parts.minute - Math.trunc(zone / 100) * 60 - zone % 100;
  return Date.UTC(year, month, +parts.day, +parts.hour, minute, +parts.second);
}

/**
 * Reads a Retry-After header as milliseconds to wait: 0 for a past date, `undefined` for junk.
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
  const text = value?.trim() ?? "";
  // A header that was sent twice arrives joined by a comma. The longer wait counts.
  const waits = text.split(/(?<=\d|GMT), ?/, 4).map((part) => {
    if (/^\d+$/.test(part)) return Math.min(+part * SECOND, Number.MAX_SAFE_INTEGER);
    const date = parseHttpDate(part, nowMs);
    return date === undefined ? NaN : Math.max(0, date - nowMs);
  }).filter((wait) => wait >= 0);
  return waits.length ? Math.max(...waits) : undefined;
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

// ── 3. robots.txt (RFC 9309) ────────────────────────────────────────────────────────────────────────

/** What a robots.txt says to one agent. */
export interface Robots {
  /** Whether the URL, or a path, may be fetched. */
  allows(url: string | URL): boolean;
  /** The same, with the number and text of the line that decided, if one did. */
  decide(url: string | URL): { allowed: boolean; line?: number; rule?: string };
  /** The Crawl-delay, if the agent is given one. */
  readonly crawlDelayMs: number | undefined;
  /** The values of the Sitemap lines. */
  readonly sitemaps: readonly string[];
}

interface RobotsRule {
  allowed: boolean;
  line: number;
  rule: string;
  length: number;
  /** The text between the wildcards. Where the pattern ends in `$`, the last piece ends in a newline. */
  pieces: string[];
}

const ROBOTS_BYTES = 500 * 1024;
const ROBOTS_LINE = /^(user[-_ ]?agent|allow|dis+al+ow|crawl[-_ ]?delay|site-?map)(?:\s*:|\s)(.*)$/i;

const escapeByte = (byte: string): string => "%" + byte.charCodeAt(0).toString(16).toUpperCase().padStart(2, "0");

/** §2.2.2, §2.2.3: one spelling for each octet, so that patterns and paths compare as plain text. */
function canonicalPath(path: string): string {
  return path.replace(/%[\da-f]{2}|[^\w.~:/?@!&()+,;=-]/gi, (match) => {
    if (match.length === 1) return escapeByte(match);
    const byte = String.fromCharCode(parseInt(match.slice(1), 16));
    return /[\w.~-]/.test(byte) ? byte : match.toUpperCase();
  });
}

/** Each piece takes its first place after the one before, so nothing is ever tried twice. */
function matchesPieces(path: string, pieces: string[]): boolean {
  if (!path.startsWith(pieces[0])) return false;
  for (let i = 1, at = pieces[0].length; i < pieces.length; at += pieces[i++].length) {
    at = path.indexOf(pieces[i], at);
    if (at < 0) return false;
  }
  return true;
}

/** §2.2.1. In `Mozilla/5.0 (compatible; PriceBot/1.0)` the product that sites name is the second. */
function productToken(agent: string): string {
  return (/\bcompatible; ?([\w.-]+)/i.exec(agent) ?? /^\s*([\w.-]*)/.exec(agent)!)[1].toLowerCase();
}

function robotsLines(input: Uint8Array | string): string[] {
  const bytes = Buffer.from(input.slice(0, ROBOTS_BYTES + 1));
  let text = bytes.toString("latin1", 0, ROBOTS_BYTES).replace(/^(\xef(\xbb\xbf?)?|\xff\xfe|\xfe\xff)/, "");
  text = text.replaceAll("\0", "").replace(/[\x80-\xff]/g, escapeByte);
  // In a file that was served as a web page, a tag is a blank and `<br>` ends a line.
  if (/^\s*</.test(text)) text = text.replace(/<[^<>\n]*>/g, (tag) => /^<(br|\/p)\b/i.test(tag) ? "\n" : " ");
  const lines = text.split(/\r\n?|\n/);
  // §2.5: half a rule could allow what the whole one doesn't.
  return bytes.length > ROBOTS_BYTES ? lines.slice(0, -1) : lines;
}

/**
 * Reads a robots.txt for one agent, given as a product token or a whole User-Agent. It reads the first
 * 500 KiB, passes over what it doesn't understand, and never throws on a file.
 *
 * ```ts
 * import { deepStrictEqual } from "node:assert";
 * const robots = parseRobots("User-agent: *\nDisallow: /cart", "PriceBot");
 * deepStrictEqual(robots.decide("/cart/1"), { allowed: false, line: 2, rule: "Disallow: /cart" });
 * ```
 */
export function parseRobots(input: Uint8Array | string, userAgent: string): Robots {
  const token = productToken(userAgent);
  type Section = { rules: RobotsRule[]; delayMs?: number };
  const sections = new Map<string, Section>();
  const sitemaps: string[] = [];
  // `group` takes the rules. A Crawl-delay ends no group, but is meant for the agents named just above it.
  const group = new Set<Section>();
  const named = new Set<Section>();
  let [groupEnded, namesEnded] = [false, false];
  for (const [index, raw] of robotsLines(input).entries()) {
    const rule = raw.split("#", 1)[0].trim();
    const match = ROBOTS_LINE.exec(rule);
    if (!match) continue;
    const [field, value] = [match[1][0].toLowerCase(), match[2].trim()];
    if (field === "s") {
      if (value) sitemaps.push(value);
    } else if (field === "u") {
      if (groupEnded) group.clear();
      if (namesEnded) named.clear();
      groupEnded = namesEnded = false;
      const name = /^\*(\s|$)/.test(value) ? "*" : productToken(value);
      if (name !== "*" && (name !== token || !name)) continue;
      if (!sections.has(name)) sections.set(name, { rules: [] });
      for (const set of [group, named]) set.add(sections.get(name)!);
    } else if (field === "c") {
      namesEnded = true;
      const delayMs = Math.min(parseFloat(value.replace(",", ".")) * SECOND, 365 * DAY);
      if (delayMs >= 0) named.forEach((section) => section.delayMs = Math.max(section.delayMs ?? 0, delayMs));
    } else {
      groupEnded = namesEnded = true;
      if (!value || !group.size) continue;
      const pieces = value.replace(/\$$/, "").split("*").map(canonicalPath);
      if (value.endsWith("$")) pieces[pieces.length - 1] += "\n";
      const parsed = {
        allowed: field === "a",
        line: index + 1,
        rule,
        pieces,
        length: pieces.join("*").length,
      };
      for (const section of group) section.rules.push(parsed);
    }
  }
  const { rules, delayMs } = sections.get(token) ?? sections.get("*") ?? { rules: [] };
  // §2.2.2: the longest match decides, and Allow wins a tie.
  rules.sort((a, b) => b.length - a.length || +b.allowed - +a.allowed);
  const decide: Robots["decide"] = (input) => {
    if (!rules.length) return { allowed: true };
    const url = typeof input !== "string" ? input : new URL(input[0] === "/" ? "http://h" + input : input);
    const query = url.search || (url.href.endsWith("?") ? "?" : "");
    const path = canonicalPath(url.pathname + query) + "\n";
    const hit = path === "/robots.txt\n" ? undefined : rules.find((r) => matchesPieces(path, r.pieces));
    return hit ? { allowed: hit.allowed, line: hit.line, rule: hit.rule } : { allowed: true };
  };
  return { decide, allows: (url) => decide(url).allowed, crawlDelayMs: delayMs, sitemaps };
}

// ── 4. Cache rules (RFC 9111, private cache) ────────────────────────────────────────────────────────

/** Response headers by lower-case name. */
type Fields = Record<string, string | undefined>;

/** A response without its body. */
interface Head {
  status: number;
  fields: Fields;
  /** When its headers, or those of the last 304, arrived. */
  at: number;
  latencyMs: number;
}

const CACHE_MODES = ["default", "no-store", "reload", "no-cache", "force-cache", "only-if-cached"];
/** §3.1: headers of one transfer. The body is kept decompressed, so its coding and length are among them. */
const TRANSFER_FIELDS = /^(connection|keep-alive|transfer-encoding|content-encoding|content-length)$/;

const isSuccess = (status: number): boolean => status >= 200 && status < 300;

/** §5.2. Of a repeated directive the first counts (§4.2.1). */
function directives(fields: Fields): Map<string, string> {
  const found = new Map<string, string>();
  const header = fields["cache-control"] ?? fields.pragma ?? "";
  for (const [, name, quoted, bare] of header.matchAll(/([\w-]+)(?:=(?:"([^"]*)"|([^\s,]*)))?/g)) {
    if (!found.has(name.toLowerCase())) found.set(name.toLowerCase(), quoted ?? bare ?? "");
  }
  return found;
}

const deltaMs = (seconds: string | undefined): number => /^\d+$/.test(seconds ?? "") ? +seconds! * SECOND : 0;

/** §4.2.1 and §4.2.3. There is no heuristic lifetime: a page is fresh only if the site says so. */
function isFresh({ fields, at, latencyMs }: Head, now: number): boolean {
  const control = directives(fields);
  if (control.has("no-cache") || now < at || !(control.has("max-age") || fields.expires)) return false;
  const date = parseHttpDate(fields.date, now) ?? at;
  const lifetime = control.has("max-age")
    ? deltaMs(control.get("max-age"))
    : (parseHttpDate(fields.expires, now) ?? date) - date;
  const initialAge = Math.max(at - date, deltaMs(fields.age?.split(",", 1)[0].trim()) + latencyMs);
  return lifetime > initialAge + now - at;
}

/** §4.2.4: a site can forbid the use of a copy that it hasn't confirmed. */
function mayServeStale(head: Head, now: number): boolean {
  const control = directives(head.fields);
  return isFresh(head, now) || !control.has("must-revalidate") && !control.has("no-cache");
}

/** §3, narrowed: an error never replaces a good copy, and a redirect that sets a cookie is not replayed. */
function mayStore({ status, fields }: Head, stored: Head | undefined): boolean {
  if (isRedirect(status)) return !fields["set-cookie"];
  if (status === 404 || status === 410) return !stored || !isSuccess(stored.status);
  return status === 200 || status === 203 || status === 204;
}

/** §4.1, as a hash so that no credential is stored. Credentials always count. `*` matches no request. */
function variantOf(fields: Fields, request: Record<string, string>): string | undefined {
  const names = ["authorization", "cookie", ...fields.vary?.toLowerCase().split(",") ?? []];
  if (names.some((name) => name.trim() === "*")) return undefined;
  const values = names.map((name) => request[name.trim()]);
  return values.some(Boolean) ? digest("sha256", JSON.stringify(values), "base64url") : "";
}

/** §3.2 and §4.3.4: a 304 renews the stored headers, but not what the body is. */
function confirmed(stored: Head, answer: Head): Head {
  const type = stored.fields["content-type"];
  const fields = {
    ...stored.fields,
    age: undefined,
    date: undefined,
    ...answer.fields,
    "content-type": type,
  };
  return { status: stored.status, fields, at: answer.at, latencyMs: answer.latencyMs };
}

// ── 5. Redirects, cookies and text ──────────────────────────────────────────────────────────────────

const isRedirect = (status: number): boolean => status > 300 && status < 304 || status === 307 || status === 308;
const isWebUrl = (url: URL): boolean => /^https?:$/.test(url.protocol) && url.hostname.length <= 254;

/** Loopback, private, shared and link-local addresses, in the one spelling that `URL` gives them. */
function isPrivate({ hostname }: URL): boolean {
  const embedded = /^\[(?:::ffff:|::|64:ff9b::)(\w{1,4}):\w{1,4}\]$/.exec(hostname);
  const word = embedded && parseInt(embedded[1], 16);
  const host = word === null ? hostname : `${word >> 8}.${word & 255}.0.0`;
  if (!/^[\d.]+$/.test(host)) {
    return /(^|\.)localhost\.?$|^\[(::\w{0,4}\]|f[cd]\w\w:|fe[89a-f]\w:)/.test(host);
  }
  return /^(0|10|127|169\.254|192\.168|172\.(1[6-9]|2\d|3[01])|100\.(6[4-9]|[7-9]\d|1[01]\d|12[0-7]))\./.test(
    host,
  );
}

function redirectTarget(from: URL, location: string): URL | Problem {
  // Header values arrive as Latin-1, so raw UTF-8 must be escaped byte by byte.
  const to = URL.parse(location.replace(/[\x80-\xff]/g, escapeByte), from);
  if (!to || !isWebUrl(to)) {
    return { reason: "bad-redirect", message: "It redirects to something that is not an http or https URL" };
  }
  if (isPrivate(to) && !isPrivate(from)) {
    return { reason: "bad-redirect", message: `A public host redirects to the private address ${to.host}` };
  }
  to.username = to.password = to.hash = "";
  return to;
}

/** Keeps what `Set-Cookie` lines (joined by newlines) set. A jar serves one host in one redirect chain. */
function keepCookies(jar: Map<string, string>, lines: string): Map<string, string> {
  for (const line of lines.split("\n")) {
    const pair = line.split(";", 1)[0].trim();
    const name = pair.split("=", 1)[0];
    if (/; ?max-age=(0|-\d+) ?(;|$)/i.test(line)) jar.delete(name);
    else if (name !== pair) jar.set(name, pair);
  }
  return jar;
}

/** The HTML standard's order: BOM, header, a declaration in the first 1,024 bytes, else UTF-8. */
function decoderFor(body: Uint8Array, contentType = ""): TextDecoder {
  const start = Buffer.from(body.subarray(0, 1024)).toString("latin1");
  const bom = /^(?:(\xef\xbb\xbf)|(\xff\xfe)|\xfe\xff)/.exec(start);
  const markup = /html|xml|^$/i.test(contentType) ? start.replace(/<!--[^]*?(-->|$)/g, "") : "";
  const labels = [
    bom && (bom[1] ? "utf-8" : bom[2] ? "utf-16le" : "utf-16be"),
    /charset ?= ?["']?([\w:.-]+)/i.exec(contentType)?.[1],
    // A declaration that could be read as ASCII is wrong about UTF-16.
    /<(?:meta\s[^>]*?charset|\?xml\s[^>]*?encoding)\s*=\s*["']?\s*(?!utf-16)([\w:.-]+)/i.exec(markup)?.[1],
  ];
  for (const label of labels) {
    try {
      if (label) return /^utf-8$/i.test(label) ? decoder : new TextDecoder(label);
    } catch { /* An unknown label counts as none. */ }
  }
  return decoder;
}

// ── 6. A host's pace and lease ──────────────────────────────────────────────────────────────────────

/** What all jobs know about a host. */
interface Pace {
  /** When the last answer's headers arrived: the first moment known to be after the site saw the request. */
  lastAt: number;
  /** The gap that the last request left behind. It binds the next one, whoever sends it. */
  gapMs: number;
  gapSource: GapSource;
  latencyMs: number;
  slowMs: number;
  heldUntil: number;
  heldWhy: string;
  /** Failures in a row, and the hash of their URL while they all have the same one. */
  failures: number;
  failedUrl: string;
  /** The breaker is open until `openUntil`. Until a probe succeeds, `coolMs` stays above 0. */
  openUntil: number;
  coolMs: number;
  /** Requests counted on a UTC day, given as days since 1970. */
  day: number;
  used: number;
}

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

/** What one request has to keep to. */
interface Terms extends Pick<HostSettings, "dailyBudget" | "cooldownMs"> {
  intervalMs: number;
  crawlDelayMs: number;
  maxWaitMs: number;
  /** Whether it counts towards the day's requests. */
  counted: boolean;
}

/** How a request went, as far as pace is concerned. */
interface Heard {
  latencyMs: number;
  status?: number;
  retryAfterMs?: number;
}

type Gap = Pick<Pace, "gapMs" | "gapSource">;

function ownGap(pace: Pace, { intervalMs, crawlDelayMs }: Terms): Gap {
  const latencyMs = intervalMs > 0 ? pace.latencyMs : 0;
  const gapMs = Math.max(intervalMs, crawlDelayMs, pace.slowMs, latencyMs);
  if (gapMs === intervalMs) return { gapMs, gapSource: "interval" };
  if (gapMs === crawlDelayMs) return { gapMs, gapSource: "crawl-delay" };
  return { gapMs, gapSource: gapMs === pace.slowMs ? "slow-down" : "latency" };
}

/** The longer of two gaps, or the first of two equal ones. */
const longerGap = (a: Gap, b: Gap): Gap => b.gapMs > a.gapMs ? { gapMs: b.gapMs, gapSource: b.gapSource } : a;
const gapBefore = (pace: Pace, terms: Terms): Gap => longerGap(ownGap(pace, terms), pace);

function readyTime(pace: Pace, terms: Terms): number {
  return Math.max(pace.lastAt + gapBefore(pace, terms).gapMs, pace.heldUntil, pace.openUntil);
}

/** A clock that is a little behind must not start the day, and its budget, again. */
const onDay = (pace: Pace, day: number): Pace =>
  pace.day === day || pace.day === day + 1 ? pace : { ...pace, day, used: 0 };

/** Why a request is sent away instead of waiting. `now` is on the clock of `pace`, `wall` is UTC. */
function obstacle(pace: Pace, terms: Terms, now: number, wall: number): Problem | undefined {
  const waitMs = readyTime(pace, terms) - now;
  const retryAt = (leastMs = 0) => new Date(Math.ceil(wall + Math.max(waitMs, leastMs)));
  if (terms.counted && terms.dailyBudget !== undefined) {
    const { day, used } = onDay(pace, Math.floor(wall / DAY));
    const message = `The daily budget of ${terms.dailyBudget} requests is spent`;
    if (used >= terms.dailyBudget) {
      return { reason: "budget-spent", message, retryAt: retryAt((day + 1) * DAY - wall) };
    }
  }
  if (pace.openUntil > Math.max(now, pace.heldUntil)) {
    return {
      reason: "breaker-open",
      message: `The host failed ${pace.failures} times in a row`,
      retryAt: retryAt(),
    };
  }
  if (waitMs <= terms.maxWaitMs) return undefined;
  const { gapMs, gapSource } = gapBefore(pace, terms);
  const gap = `The host's ${gapSource.replace("crawl", "Crawl")} is ${Math.round(gapMs) / SECOND} s`;
  return {
    reason: "held",
    message: pace.heldUntil >= pace.lastAt + gapMs ? pace.heldWhy : gap,
    retryAt: retryAt(),
  };
}

/** The hold that an answer asks for, and why. A 429 that names no time holds for the slowed gap. */
function holdAfter(
  { status, retryAfterMs }: Heard,
  terms: Terms,
  slowMs: number,
): [number, string] | undefined {
  if (retryAfterMs !== undefined) {
    return [Math.min(retryAfterMs, 365 * DAY), `The site answered ${status} with Retry-After`];
  }
  const coolMs = Math.max(
    status === 429 ? slowMs : 0,
    status === 429 || status === 503 ? terms.cooldownMs ?? 0 : 0,
  );
  return coolMs ? [coolMs, `Cooling down after a ${status}`] : undefined;
}

function afterHeaders(pace: Pace, heard: Heard, terms: Terms, now: number): Pace {
  const next = { ...pace, lastAt: now };
  next.latencyMs = pace.latencyMs ? 0.7 * pace.latencyMs + 0.3 * heard.latencyMs : heard.latencyMs;
  if (heard.status === 429 && heard.retryAfterMs === undefined) {
    // Requests that were under way together slow the host down once.
    const doubled = Math.max(SECOND, 2 * ownGap(pace, terms).gapMs);
    if (now >= pace.heldUntil || !pace.slowMs) next.slowMs = Math.min(doubled, 120 * SECOND);
  } else if (heard.status && heard.status < 400) {
    next.slowMs = pace.slowMs > 50 ? 0.8 * pace.slowMs : 0;
  }
  const hold = holdAfter(heard, terms, next.slowMs);
  return hold && now + hold[0] > pace.heldUntil ? { ...next, heldUntil: now + hold[0], heldWhy: hold[1] } : next;
}

/** The breaker opens on five failures in a row, unless all were for one URL, and again on a failed probe. */
function afterVerdict(pace: Pace, failedUrl: string | undefined, breakerMs: number, now: number): Pace {
  if (now < pace.openUntil) return pace;
  if (!failedUrl) return pace.failures ? { ...pace, failures: 0, failedUrl: "", coolMs: 0 } : pace;
  const alone = !pace.failures || pace.failedUrl === failedUrl;
  const next = { ...pace, failures: pace.failures + 1, failedUrl: alone ? failedUrl : "" };
  if (alone || next.failures < 5) return next;
  const coolMs = Math.max(breakerMs, Math.min(2 * pace.coolMs, HOUR));
  return { ...next, coolMs, openUntil: now + coolMs };
}

/** Who may send to a host, and who is next. Places in the queue lapse unless they are renewed. */
interface Lease {
  owner: string;
  until: number;
  queue: { id: string; until: number }[];
}

/** The lease after `id` has asked to have it, to let others go first, or to leave. Unchanged: no write. */
function nextLease(
  lease: Lease,
  id: string,
  wish: "have" | "yield" | "leave",
  now: number,
  ms: number,
): Lease {
  const queue = lease.queue.filter((place) => place.until > now);
  const others = queue.filter((place) => place.id !== id);
  const mine = lease.owner === id;
  const myTurn = mine || lease.until <= now && (queue[0]?.id ?? id) === id;
  if (wish === "have" && myTurn) return { owner: id, until: now + ms, queue: others };
  const without = mine ? { owner: "", until: NEVER } : lease;
  const place = queue.find((place) => place.id === id);
  if (wish === "leave") return mine || place ? { ...without, queue: others } : lease;
  if (place && place.until > now + ms / 4) return lease;
  const renewed = { id, until: now + ms / 2 };
  return { ...without, queue: place ? queue.map((p) => p === place ? renewed : p) : [...queue, renewed] };
}

/** A host as stored. In the store its times are UTC; in memory they are on the clock that never jumps. */
interface HostRecord {
  pace: Pace;
  lease: Lease;
}

function shifted({ pace, lease }: HostRecord, byMs: number): HostRecord {
  const move = (time: number) => time === NEVER ? time : Math.ceil(time + byMs);
  const queue = lease.queue.map(({ id, until }) => ({ id, until: move(until) }));
  return {
    pace: {
      ...pace,
      lastAt: move(pace.lastAt),
      heldUntil: move(pace.heldUntil),
      openUntil: move(pace.openUntil),
    },
    lease: { owner: lease.owner, until: move(lease.until), queue },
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

interface QueuedChange extends PromiseWithResolvers<string | null> {
  check: NonNullable<StateChange["check"]>;
  write: [StateKey, Uint8Array | undefined][];
  /** Its share of a commit's limits on checks, mutations, key bytes and all bytes. */
  cost: number[];
}

const FORMAT = 1;
const ROOT = "doorstep";
const COMMIT_LIMITS = [100, 1000, 81_920, 819_200];

function keyBytes(key: StateKey): number {
  let bytes = ROOT.length + 2;
  for (const part of key) bytes += typeof part === "string" ? Buffer.byteLength(part) + 2 : 9;
  return bytes;
}

function stateError(name: string, cause: unknown): Error {
  const text = cause instanceof Error ? cause.message : String(cause);
  const cure = /not a database|malformed|corrupt|JSON/i.test(text)
    ? ". It is damaged or is no Doorstep state, and was left alone: restore it, or choose another path"
    : /disk|space/i.test(text)
    ? ". Free some disk space and run again"
    : /unable to open|denied|readonly|os error/i.test(text)
    ? ". The state must be a file in a folder that you may write to"
    : "";
  return new Error(`Cannot use the state ${name}: ${text}${cure}`, { cause });
}

/**
 * An open state, for fetchers, crawls and logs in one process to share: the writes of all of them are
 * gathered into common commits, in the order given. Only `open`, `name` and `close` are for users:
 * the other members serve Doorstep's own modules, and may change.
 */
export class State implements AsyncDisposable {
  /** The path or URL that it was opened by. */
  readonly name: string;
  #kv!: Deno.Kv;
  #owned = false;
  #reads: { key: StateKey; resolve(entry: Deno.KvEntryMaybe<unknown>): void; reject(e: unknown): void }[] = [];
  #changes: QueuedChange[] = [];
  #writing?: Promise<void>;
  /** Once a write has failed no later one may succeed, or their order would mean nothing. */
  #broken?: Error;

  private constructor(name: string) {
    this.name = name;
  }

  /** Opens a path (making its folder), `":memory:"`, a KV Connect URL or an open `Deno.Kv`. */
  static async open(source: string | Deno.Kv = ".doorstep/state.db"): Promise<State> {
    if (!source) throw new TypeError('The state must be a path, ":memory:", a KV Connect URL or a Deno.Kv');
    if (typeof source === "string" && !Deno.openKv) {
      throw new Error("Doorstep keeps its state in Deno.Kv: run Deno with --unstable-kv");
    }
    const state = new State(typeof source === "string" ? source : "(an open Deno.Kv)");
    state.#kv = typeof source !== "string" ? source : await state.#attempt(async () => {
      if (!/^(:memory:$|https?:)/.test(source)) await Deno.mkdir(dirname(source), { recursive: true });
      return await Deno.openKv(source);
    });
    state.#owned = typeof source === "string";
    try {
      let format = await state.get<number>(["format"]);
      while (format.version === null) {
        await state.commit({ check: [format], write: [[format.key, FORMAT]] });
        format = await state.get(format.key);
      }
      if (format.value === FORMAT) return state;
      const found = `it has format ${format.value}, and this version reads ${FORMAT}`;
      throw new Error(
        `Cannot use the state ${state.name}: ${found}. Upgrade Doorstep; the state was left alone`,
      );
    } catch (error) {
      await state.close();
      throw error;
    }
  }

  /** Reads a key. Reads that are asked for together travel together. */
  async get<T>(key: StateKey): Promise<StateEntry<T | undefined>> {
    const entry = await new Promise<Deno.KvEntryMaybe<unknown>>((resolve, reject) => {
      if (this.#reads.push({ key, resolve, reject }) === 1) queueMicrotask(() => this.#readAll());
    });
    return { key, value: this.#decode(entry.value) as T, version: entry.versionstamp };
  }

  /** Reads the keys under a prefix in order, from `start` and before `end` if they are given. */
  async *list<T>(
    prefix: StateKey,
    options: { start?: StateKey; end?: StateKey; limit?: number; reverse?: boolean } = {},
  ): AsyncGenerator<StateEntry<T>> {
    // Booleans sort after strings and numbers, and bytes before them.
    const start = [ROOT, ...prefix, ...options.start ?? [new Uint8Array()]];
    const end = [ROOT, ...prefix, ...options.end ?? [true]];
    let cursor: string | undefined;
    for (let left = options.limit ?? Infinity, limit = 50; left > 0; left -= limit) {
      limit = Math.min(left, 2 * limit, 1000);
      const entries = await this.#attempt(async () => {
        const batch = this.#kv.list({ start, end }, {
          limit,
          batchSize: limit,
          cursor,
          reverse: options.reverse,
        });
        const entries = await Array.fromAsync(batch);
        if (entries.length === limit) cursor = batch.cursor;
        return entries;
      });
      for (const { key, value, versionstamp } of entries) {
        yield { key: key.slice(1) as StateKey, value: this.#decode(value) as T, version: versionstamp };
      }
      if (entries.length < limit) return;
    }
  }

  /** Resolves to the new version once the change is durable, or to `null` if a check failed. */
  commit({ check = [], write }: StateChange): Promise<string | null> {
    const cost = [check.length, write.length, 0, 0];
    for (const { key } of check) cost[2] += keyBytes(key);
    // JSON begins with no NUL, so one marks bytes.
    const encoded = write.map(([key, value]): QueuedChange["write"][0] => {
      const bytes = value instanceof Uint8Array
        ? Buffer.concat([new Uint8Array(1), value])
        : value === undefined
        ? value
        : Buffer.from(JSON.stringify(value));
      cost[2] += keyBytes(key);
      cost[3] += bytes?.length ?? 0;
      return [key, bytes && new Uint8Array(bytes.buffer, bytes.byteOffset, bytes.length)];
    });
    // Deno.Kv counts the key of a value twice towards the whole.
    cost[3] += 2 * cost[2];
    const change = { check, write: encoded, cost, ...Promise.withResolvers<string | null>() };
    this.#changes.push(change);
    this.#writing ??= Promise.resolve().then(() => this.#writeAll());
    return change.promise;
  }

  /** Finishes the writes under way, and closes the database unless it was given open. */
  async close(): Promise<void> {
    while (this.#writing) await this.#writing;
    this.#broken ??= new Error(`The state ${this.name} is closed`);
    if (this.#owned) this.#kv.close();
    this.#owned = false;
  }

  /** Closes, for `await using`. */
  [Symbol.asyncDispose](): Promise<void> {
    return this.close();
  }

  #decode(value: unknown): unknown {
    if (!(value instanceof Uint8Array)) return value ?? undefined;
    try {
      return value[0] === 0 ? value.subarray(1) : JSON.parse(decoder.decode(value));
    } catch (error) {
      throw stateError(this.name, error);
    }
  }

  /** SQLite throws while another process writes, and the KV Connect client waits for ever. */
  async #attempt<T>(action: () => Promise<T>): Promise<T> {
    for (let tries = 0;; tries++) {
      let timer: ReturnType<typeof setTimeout> | undefined;
      try {
        if (!/^https?:/.test(this.name)) return await action();
        return await new Promise((resolve, reject) => {
          timer = setTimeout(reject, 30 * SECOND, new Error("the server did not answer in 30 s"));
          action().then(resolve, reject);
        });
      } catch (error) {
        if (tries > 3000 || !/is locked/.test(String(error))) throw stateError(this.name, error);
        await sleep(backoffDelay(tries, { baseMs: 2, capMs: 20 }));
      } finally {
        clearTimeout(timer);
      }
    }
  }

  #readAll(): void {
    while (this.#reads.length) {
      const reads = this.#reads.splice(-10);
      this.#attempt(() => this.#kv.getMany(reads.map(({ key }) => [ROOT, ...key]))).then(
        (entries) => reads.forEach((read, i) => read.resolve(entries[i])),
        (error) => reads.forEach((read) => read.reject(error)),
      );
    }
  }

  async #writeAll(): Promise<void> {
    while (this.#changes.length) {
      const group = this.#nextGroup();
      try {
        if (this.#broken) throw this.#broken;
        await this.#writeGroup(group);
      } catch (error) {
        this.#broken ??= error as Error;
        for (const change of group) change.reject(error);
      }
    }
    this.#writing = undefined;
  }

  /** The oldest changes that fit in one commit. Two that check the same key must not both pass. */
  #nextGroup(): QueuedChange[] {
    const total = [0, 0, 0, 0];
    const checked = new Set<string>();
    const end = this.#changes.findIndex(({ cost, check }) =>
      cost.some((n, i) => (total[i] += n) > COMMIT_LIMITS[i]) ||
      check.some(({ key }) => checked.size === checked.add(key.join("\n")).size)
    );
    return this.#changes.splice(0, end < 0 ? Infinity : Math.max(end, 1));
  }

  async #writeGroup(group: QueuedChange[]): Promise<void> {
    while (group.length) {
      const atomic = this.#kv.atomic();
      for (const { check, write } of group) {
        for (const { key, version } of check) atomic.check({ key: [ROOT, ...key], versionstamp: version });
        for (const [key, value] of write) {
          value ? atomic.set([ROOT, ...key], value) : atomic.delete([ROOT, ...key]);
        }
      }
      const result = await this.#attempt(() => atomic.commit());
      if (result.ok) return group.forEach((change) => change.resolve(result.versionstamp));
      // The store doesn't say which check failed. Find out, and commit the other changes.
      const holds = async ({ key, version }: QueuedChange["check"][0]) => (await this.get(key)).version === version;
      const passes = await Promise.all(group.map(({ check }) => Promise.all(check.map(holds))));
      group = group.filter((change, i) => passes[i].every(Boolean) || change.resolve(null));
    }
  }
}

// ── 8. Stored bodies ────────────────────────────────────────────────────────────────────────────────

/** Where a body is. It is compressed, in chunks, under an id that sorts by time: appending is cheapest. */
interface BodyRef {
  id: string;
  chunks: number;
  size: number;
  hash: string;
  /** When it was downloaded, and the end of its retention if it was given one. */
  at: number;
  until?: number;
}

interface CacheEntry extends Head {
  variant?: string;
  body: BodyRef;
}

const CHUNK_BYTES = 64_000;
const FASTEST = { [zlib.constants.ZSTD_c_compressionLevel]: 1 };
const PROCESS = crypto.randomUUID().slice(0, 8);
let lastId = 0;

function newId(): string {
  return Date.now().toString(36).padStart(9, "0") + (lastId++ % 36 ** 4).toString(36).padStart(4, "0") +
    PROCESS;
}

const hashOf = (data: Uint8Array | string): string => "sha256:" + digest("sha256", data);
const chunkKeys = ({ id, chunks }: BodyRef): StateKey[] => Array.from({ length: chunks }, (_, i) => ["body", id, i]);

/** Gives a function that unpacks the body, or nothing if a part of it is missing. */
async function loadBody(state: State, ref: BodyRef): Promise<(() => Uint8Array) | undefined> {
  if (!ref.chunks) return () => new Uint8Array();
  const entries = await Promise.all(chunkKeys(ref).map((key) => state.get<Uint8Array>(key)));
  if (entries.some(({ value }) => !value)) return undefined;
  return () => {
    const packed = Buffer.concat(entries.map(({ value }) => value!));
    const body = zlib.zstdDecompressSync(packed, { chunkSize: Math.max(ref.size + 1, 64) });
    return new Uint8Array(body.buffer, body.byteOffset, body.length);
  };
}

/** The writes that store a body. Its `blob` key comes first, so that pruning finds what a crash left. */
function packBody(body: Uint8Array, hash: string, until?: number): [BodyRef, StateChange["write"]] {
  // Told the size, zstd sets up smaller tables, which saves a third of its time.
  const options = { params: FASTEST, pledgedSrcSize: body.length };
  const packed = body.length ? zlib.zstdCompressSync(body, options) : body;
  const chunks = Math.ceil(packed.length / CHUNK_BYTES);
  const ref = { id: newId(), chunks, size: body.length, hash, at: Date.now(), until };
  const write = chunkKeys(ref).map((key, i): [StateKey, unknown] => [
    key,
    packed.subarray(i * CHUNK_BYTES, (i + 1) * CHUNK_BYTES),
  ]);
  return [ref, chunks ? [[["blob", ref.id], chunks], ...write] : []];
}

function dropBody(ref: BodyRef | undefined): StateChange["write"] {
  return ref?.chunks ? [...chunkKeys(ref), ["blob", ref.id]].map((key) => [key, undefined]) : [];
}

/** Commits in order, in as many parts as it takes. With the body first, no entry ever lacks its body. */
function writeInOrder(state: State, write: StateChange["write"]): Promise<unknown> {
  const commits = [];
  for (let i = 0; i < write.length; i += 12) commits.push(state.commit({ write: write.slice(i, i + 12) }));
  return Promise.all(commits);
}

// ── 9. Waiting, and taking turns at a host ──────────────────────────────────────────────────────────

/** Timers fire at once from 2³¹ ms up, and early on a fraction. */
const timerMs = (ms: number): number => Math.min(Math.max(Math.ceil(ms), 0), 2 ** 31 - 1);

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

/** A fixed number of places, first come first served. */
class Slots {
  #free: number;
  #waiting: (() => void)[] = [];

  constructor(size: number) {
    this.#free = size;
  }

  async take(signal: AbortSignal): Promise<void> {
    if (this.#free-- > 0) return;
    const place = new Promise<void>((resolve) => this.#waiting.push(resolve));
    await abortable(place, signal).catch((error) => {
      place.then(() => this.give());
      throw error;
    });
  }

  give(): void {
    this.#free++;
    this.#waiting.shift()?.();
  }
}

/** The right to send one request to a host. */
interface Turn extends Gap {
  lane: Lane;
  terms: Terms;
  /** The lease that it was given under. */
  tenure: number;
}

interface Waiter extends PromiseWithResolvers<Turn | Problem> {
  terms: Terms;
  /** Called when the waiter nears the front. It gets no turn before that has finished. */
  prepare(): Promise<void>;
  stage: "new" | "preparing" | "prepared";
}

/**
 * One host's queue in one fetcher. While it has work it holds the host's lease and paces in memory; it
 * hands the lease back, with the pace, when it is idle or another job is waiting.
 */
class Lane {
  pace = NEW_PACE;
  readonly #id = newId();
  #waiters: Waiter[] = [];
  #active = 0;
  #lease: Lease = { owner: "", until: NEVER, queue: [] };
  #version?: string | null;
  #knownAt = NEVER;
  #syncAt = NEVER;
  /** We send only in the first two thirds of a lease, so a request arrives before the lease is over. */
  #sendUntil = NEVER;
  #tenure = { number: 0, since: 0, turns: 0 };
  #syncing: Promise<void> = Promise.resolve();
  #running?: Promise<void>;
  #wake = (): void => {};
  #closing = false;

  constructor(readonly key: StateKey, readonly state: State, readonly config: Config) {}

  get idle(): boolean {
    return !this.#running;
  }

  take(terms: Terms, signal: AbortSignal, prepare: Waiter["prepare"]): Promise<Turn | Problem> {
    signal.throwIfAborted();
    const waiter: Waiter = { terms, prepare, stage: "new", ...Promise.withResolvers() };
    const abort = () => this.#dismiss(waiter, signal.reason);
    signal.addEventListener("abort", abort);
    this.#waiters.push(waiter);
    this.#nudge();
    return waiter.promise.finally(() => signal.removeEventListener("abort", abort));
  }

  /** The last look before sending: a hold may have come, or the lease gone, since the turn was given. */
  stillGood(turn: Turn): boolean {
    const now = performance.now();
    const { heldUntil, openUntil } = this.pace;
    return turn.tenure === this.#tenure.number && now < this.#sendUntil &&
      now >= Math.max(heldUntil, openUntil);
  }

  /** Ends a turn. One that sent nothing gives its share of the budget back. */
  release(turn: Turn, sent: boolean): void {
    this.#active--;
    if (sent) {
      const { gapMs, gapSource } = ownGap(this.pace, turn.terms);
      this.pace = { ...this.pace, gapMs: gapMs * (1 + this.config.jitter * Math.random()), gapSource };
    } else if (turn.terms.counted && turn.tenure === this.#tenure.number && this.#lease.owner === this.#id) {
      this.pace = { ...this.pace, used: Math.max(0, this.pace.used - 1) };
    }
    this.#nudge();
  }

  /** Brings `pace` up to date, to within two seconds, without asking for the lease. */
  look(): Promise<void> | undefined {
    if (performance.now() > this.#knownAt + 2 * SECOND) return this.#inOrder(() => this.#read());
  }

  /** Resolves once `pace` is stored. */
  save(): Promise<void> {
    return this.#inOrder(() => this.#sync(true));
  }

  async close(): Promise<void> {
    this.#closing = true;
    this.#wake();
    await this.#running;
  }

  #inOrder(step: () => Promise<void>): Promise<void> {
    return this.#syncing = this.#syncing.then(step, step);
  }

  #dismiss(waiter: Waiter, error: unknown): void {
    const index = this.#waiters.indexOf(waiter);
    if (index >= 0) this.#waiters.splice(index, 1)[0].reject(error);
    this.#wake();
  }

  #nudge(): void {
    this.#wake();
    this.#running ??= this.#run();
  }

  async #run(): Promise<void> {
    try {
      do {
        this.#syncAt = NEVER;
        await this.#work();
        await this.#inOrder(() => this.#sync(false));
      } while (this.#waiters.length);
    } catch (error) {
      for (const waiter of this.#waiters.splice(0)) waiter.reject(error);
    }
    this.#running = undefined;
  }

  /** Gives turns until nobody has wanted one for a moment. */
  async #work(): Promise<void> {
    for (let lingerUntil = Infinity;;) {
      this.#prepare();
      const handOver = this.#lease.owner === this.#id && !this.#active && this.#mustYield();
      if (handOver || performance.now() >= this.#syncAt) await this.#inOrder(() => this.#sync(false));
      const now = performance.now();
      const due = this.#serve(now);
      if (due <= now) continue;
      lingerUntil = this.#waiters.length || this.#active ? Infinity : Math.min(lingerUntil, now + 25);
      if (lingerUntil <= now || this.#closing && lingerUntil < Infinity) return;
      await new Promise<void>((resolve) => {
        const timer = setTimeout(resolve, timerMs(Math.min(due, lingerUntil, this.#syncAt) - now));
        this.#wake = () => resolve(clearTimeout(timer));
      });
    }
  }

  #prepare(): void {
    for (const waiter of this.#waiters.slice(0, 8 * this.config.perHost)) {
      if (waiter.stage !== "new") continue;
      waiter.stage = "preparing";
      waiter.prepare().then(() => {
        waiter.stage = "prepared";
        this.#wake();
      }, (error) => this.#dismiss(waiter, error));
    }
  }

  /** Gives the first waiter a turn if it is due, and says when to look again. */
  #serve(now: number): number {
    const first = this.#waiters[0];
    if (!first) return Infinity;
    const { terms } = first;
    const due = readyTime(this.pace, terms);
    if (due > now || terms.dailyBudget !== undefined) {
      const wall = Date.now();
      this.#waiters = this.#waiters.filter((waiter) => {
        const problem = obstacle(this.pace, waiter.terms, now, wall);
        return !problem || waiter.resolve(problem);
      });
      if (this.#waiters[0] !== first) return now;
    }
    if (first.stage === "new") return now;
    const gap = gapBefore(this.pace, terms);
    const full = this.#active >= (gap.gapMs || this.pace.coolMs ? 1 : this.config.perHost);
    if (full || first.stage === "preparing" || now >= this.#sendUntil) return Infinity;
    if (this.#mustYield()) return this.#active ? Infinity : now;
    if (due > now) return due;
    this.#waiters.shift();
    this.#active++;
    this.#tenure.turns++;
    const turn = { ...gap, lane: this, terms, tenure: this.#tenure.number };
    if (terms.counted) {
      const pace = onDay(this.pace, Math.floor(Date.now() / DAY));
      this.pace = { ...pace, used: pace.used + 1 };
    }
    // A budget is spent in the store first, so that a crash can't win a request back.
    if (!terms.counted || terms.dailyBudget === undefined) first.resolve(turn);
    else this.save().then(() => first.resolve(turn), (error) => first.reject(error));
    return now;
  }

  #mustYield(): boolean {
    const now = performance.now();
    const { turns, since } = this.#tenure;
    return turns > 0 && now > since + 200 && this.#lease.queue.some((place) => place.until > now);
  }

  async #read(): Promise<void> {
    const { value, version } = await this.state.get<HostRecord & { savedAt: number }>(this.key);
    this.#knownAt = performance.now();
    if (value && version !== this.#version) {
      // A record from the future was written before the clock was set back: count its waits from now.
      const { pace, lease } = shifted(value, this.#knownAt - Math.max(Date.now(), value.savedAt));
      const { heldUntil, heldWhy } = pace.heldUntil > this.pace.heldUntil ? pace : this.pace;
      const lastAt = Math.max(pace.lastAt, this.pace.lastAt);
      this.pace = { ...lease.owner === this.#id ? this.pace : pace, heldUntil, heldWhy, lastAt };
      this.#lease = lease;
      if (lease.owner !== this.#id) this.#sendUntil = NEVER;
    }
    this.#version = version;
  }

  /** Takes, renews, queues for or hands back the lease, as the work now calls for. */
  async #sync(force: boolean): Promise<void> {
    const { leaseMs } = this.config;
    for (
      let known = this.#version !== undefined && [this.#id, ""].includes(this.#lease.owner);;
      known = false
    ) {
      if (!known) await this.#read();
      const now = performance.now();
      const before = this.#lease;
      const mine = before.owner === this.#id;
      const more = this.#waiters.length ? mine && this.#mustYield() ? "yield" : "have" : "leave";
      const lease = nextLease(before, this.#id, mine && this.#active ? "have" : more, now, leaseMs);
      const have = lease.owner === this.#id;
      if (lease === before && known) continue;
      if (!have) this.#sendUntil = NEVER;
      // An owner that never handed back may have sent a request at any time while its lease ran.
      const lastAt = have && !mine ? Math.max(this.pace.lastAt, before.until) : this.pace.lastAt;
      if (lease !== before || force) {
        const savedAt = Date.now() + 1;
        const record = {
          ...shifted({ pace: { ...this.pace, lastAt }, lease }, savedAt - now),
          savedAt: savedAt - 1,
        };
        const check = [{ key: this.key, version: this.#version! }];
        const version = await this.state.commit({ check, write: [[this.key, record]] });
        if (!version) continue;
        [this.#lease, this.#version, this.#knownAt] = [lease, version, now];
      }
      if (lastAt > this.pace.lastAt) this.pace = { ...this.pace, lastAt };
      if (have !== mine) this.#tenure = { number: this.#tenure.number + 1, since: now, turns: 0 };
      if (have) this.#sendUntil = now + leaseMs * 2 / 3;
      const pollMs = Math.min(10 + (now - this.#tenure.since) / 8, leaseMs / 8, 200);
      this.#syncAt = have ? now + leaseMs / 3 : now + pollMs;
      return;
    }
  }
}

// ── 10. The gate: the one way to the network ────────────────────────────────────────────────────────

/** A response that counts as the site's answer. Redirects and 304s have an empty body. */
interface Answer extends Head {
  body: Uint8Array;
  hash: string;
}

type Trouble = Problem & { status?: number };

/** One URL to ask for. */
interface Errand {
  url: URL;
  kind: "page" | "robots";
  headers: Record<string, string>;
  group?: string;
  terms: Terms;
  maxBytes: number;
  maxAttempts: number;
  signal: AbortSignal;
  /** Counts the requests that were sent. */
  tally: { attempts: number };
  /** Goes into each request's event. */
  note?: Pick<RequestEvent, "rule" | "robotsVersion">;
  stored?: BodyRef;
  /** Asked when the turn has come: `false` calls the errand off. */
  stillNeeded?(): Promise<boolean>;
  /** Starts to store the answer. It is called while the turn is still held. */
  keep(answer: Answer): Promise<unknown> | undefined;
}

/** What came of one request. */
interface Exchange extends Heard {
  result: Answer | Trouble;
  bytes: number;
  retry?: boolean;
  holdMs?: number;
  /** Whether it holds one of the places for a large body. */
  large?: boolean;
}

/** The runtime undoes gzip and br. These arrive as they were sent. */
const DECODERS = new Map([
  ["deflate", zlib.inflateSync],
  ["x-gzip", zlib.gunzipSync],
  ["zstd", zlib.zstdDecompressSync],
]);

function fieldsOf(headers: Headers): Fields {
  const fields: Fields = {};
  for (const [name, value] of headers) {
    if (TRANSFER_FIELDS.test(name)) continue;
    fields[name] = name === "set-cookie" && fields[name] ? `${fields[name]}\n${value}` : value;
  }
  return fields;
}

function headersOf(fields: Fields): Headers {
  const headers = new Headers();
  for (const name in fields) for (const value of fields[name]?.split("\n") ?? []) headers.append(name, value);
  return headers;
}

const tooLarge = (maxBytes: number): Trouble => ({
  reason: "too-large",
  message: `The body is larger than the limit of ${maxBytes} bytes`,
});

/** Sends a request, and reads its answer within the limits on time and size. */
class Wire {
  /** Bodies past 1 MiB are read and stored a few at a time, which bounds the memory that they take. */
  readonly large = new Slots(2);
  #clients = new Map<boolean, Deno.HttpClient>();
  #pooled = new Set<string>();

  constructor(readonly config: Config) {}

  /** Fills in `exchange`. It throws only for an abort or a missing permission. */
  async send(errand: Errand, exchange: Exchange, paced: boolean, onHeaders: () => void): Promise<void> {
    const { timeoutMs } = this.config;
    const stop = new AbortController();
    const abort = () => stop.abort();
    errand.signal.addEventListener("abort", abort);
    const start = performance.now();
    let timer = setTimeout(abort, timerMs(timeoutMs));
    const makeRoom = async () => {
      clearTimeout(timer);
      const leftMs = start + timeoutMs - performance.now();
      await this.large.take(stop.signal);
      exchange.large = true;
      timer = setTimeout(abort, timerMs(leftMs));
    };
    try {
      const response = await this.#open(errand, paced, stop.signal);
      const { status } = response;
      const head = {
        status,
        fields: fieldsOf(response.headers),
        at: Date.now(),
        latencyMs: performance.now() - start,
      };
      const wait = status >= 300 ? head.fields["retry-after"] : undefined;
      const retryAfterMs = wait ? parseRetryAfter(wait, parseHttpDate(head.fields.date, head.at)) : undefined;
      Object.assign(exchange, {
        status,
        latencyMs: head.latencyMs,
        retryAfterMs,
        retry: RETRIED.has(status),
      });
      onHeaders();
      const wanted = errand.kind === "robots"
        ? isSuccess(status)
        : !exchange.retry && !(isRedirect(status) && head.fields.location);
      const body = wanted ? await this.#read(response, errand, exchange, stop.signal, makeRoom) : new Uint8Array();
      if (!wanted) await response.body?.cancel().catch(() => {});
      if (exchange.retry) {
        exchange.result = { reason: "http-error", message: `The site answered ${status}`, status };
      } else exchange.result = "reason" in body ? { ...body, status } : { ...head, body, hash: hashOf(body) };
    } catch (error) {
      if (exchange.status === undefined) exchange.latencyMs = performance.now() - start;
      if (error instanceof Deno.errors.NotCapable) throw error;
      errand.signal.throwIfAborted();
      const cause = error instanceof Error && error.cause instanceof Error ? error.cause : error;
      const text = String(cause instanceof Error ? cause.message : cause).replace(
        /^error sending .*?\): /,
        "",
      );
      exchange.retry = true;
      exchange.result = stop.signal.aborted
        ? { reason: "timeout", message: `No complete answer in ${timeoutMs / SECOND} s` }
        : {
          reason: "network-error",
          message: `${exchange.status ? "The body broke off" : "No answer"}: ${text}`,
        };
    } finally {
      clearTimeout(timer);
      errand.signal.removeEventListener("abort", abort);
    }
  }

  close(): void {
    for (const client of this.#clients.values()) client.close();
    this.#clients.clear();
  }

  #open({ url, headers }: Errand, paced: boolean, signal: AbortSignal): Promise<Response> {
    const init: RequestInit = { headers, signal, redirect: "manual" };
    const custom = this.config.fetch;
    if (custom) return abortable(Promise.try(custom, url.href, init), signal);
    // The runtime silently repeats a request whose reused connection drops, and keeps idle sockets without
    // limit. So connections are reused only where there is no gap to keep, and for a bounded set of hosts.
    if (!paced && this.#pooled.size * this.config.perHost < 128) this.#pooled.add(url.origin);
    const pooled = !paced && this.#pooled.has(url.origin);
    if (!this.#clients.has(pooled)) {
      this.#clients.set(
        pooled,
        Deno.createHttpClient({ poolMaxIdlePerHost: pooled ? this.config.perHost : 0 }),
      );
    }
    return fetch(url.href, { ...init, client: this.#clients.get(pooled) });
  }

  async #read(
    response: Response,
    { kind, maxBytes }: Errand,
    exchange: Exchange,
    signal: AbortSignal,
    makeRoom: () => Promise<void>,
  ): Promise<Uint8Array | Trouble> {
    const coding = response.headers.get("content-encoding")?.toLowerCase();
    const length = coding || response.headers.has("transfer-encoding")
      ? NaN
      : Number(response.headers.get("content-length") ?? NaN);
    // The runtime reads no more than the stated length, and does it far faster in one call.
    if (length <= Math.min(maxBytes, MIB) && !this.config.fetch) {
      const whole = await response.bytes();
      exchange.bytes = whole.length;
      return whole;
    }
    if (!response.body) return new Uint8Array();
    const reader = response.body.getReader();
    const cancel = () => reader.cancel().catch(() => {});
    const chunks: Uint8Array[] = [];
    let over = kind === "page" && length > maxBytes;
    signal.addEventListener("abort", cancel);
    while (!over) {
      const { done, value } = await reader.read();
      signal.throwIfAborted();
      if (done) break;
      chunks.push(value);
      over = (exchange.bytes += value.length) > maxBytes;
      if (exchange.bytes > MIB && !exchange.large && !over) await makeRoom();
    }
    if (over) await cancel();
    // Of an endless robots.txt, the beginning counts.
    if (over && kind === "page") return tooLarge(maxBytes);
    const decode = DECODERS.get(coding ?? "");
    if (decode && !exchange.large) await makeRoom();
    try {
      const raw = chunks.length === 1 ? chunks[0] : Buffer.concat(chunks);
      const limit = kind === "page" ? maxBytes : 32 * MIB;
      const bytes = decode && raw.length ? decode(raw, { maxOutputLength: limit }) : raw;
      exchange.bytes = bytes.length;
      return new Uint8Array(bytes.buffer, bytes.byteOffset, bytes.length);
    } catch (error) {
      if (error instanceof RangeError) return tooLarge(maxBytes);
      return { reason: "bad-encoding", message: `The body is not the ${coding} that the site calls it` };
    }
  }
}

/** Paces, sends, reports and retries. Pages, redirect hops and robots.txt all come through here. */
class Gate {
  readonly #lanes = new Map<string, Lane>();
  readonly #slots: Slots;
  readonly #wire: Wire;

  constructor(readonly state: State, readonly config: Config) {
    this.#slots = new Slots(config.concurrency);
    this.#wire = new Wire(config);
  }

  /** Resolves to `undefined` if the errand was no longer needed. */
  async run(errand: Errand): Promise<Answer | Trouble | undefined> {
    for (let attempt = 1, status: number | undefined;; attempt++) {
      const exchange = await this.#try(errand, attempt);
      if (!exchange || "reason" in exchange) return exchange && { ...exchange, status };
      if (!exchange.retry) return exchange.result;
      status = exchange.status;
      const backoffMs = backoffDelay(attempt - 1);
      if (attempt >= errand.maxAttempts) {
        const { readyAt } = await this.outlook(errand);
        return { ...exchange.result, retryAt: new Date(Math.max(+readyAt, Date.now() + backoffMs)) };
      }
      // The backoff is our own, so the caller's maximum may shorten it. The gap and any hold come after it.
      if (backoffMs > (exchange.holdMs ?? 0)) {
        await sleep(Math.min(backoffMs, errand.terms.maxWaitMs), errand.signal);
      }
    }
  }

  /** When a request could go, and what would send it away. */
  async outlook(
    errand: Pick<Errand, "url" | "group" | "terms">,
  ): Promise<Gap & { readyAt: Date; problem?: Problem }> {
    let gap: Gap = { gapMs: 0, gapSource: "interval" };
    let problem: Problem | undefined;
    let readyAt = 0;
    for (const [lane, terms] of this.#route(errand)) {
      await lane.look();
      const [now, wall] = [performance.now(), Date.now()];
      gap = longerGap(gap, gapBefore(lane.pace, terms));
      problem ??= obstacle(lane.pace, terms, now, wall);
      readyAt = Math.max(readyAt, wall, Math.ceil(wall + readyTime(lane.pace, terms) - now));
    }
    return { ...gap, problem, readyAt: problem?.retryAt ?? new Date(readyAt) };
  }

  async close(): Promise<void> {
    await Promise.all([...this.#lanes.values()].map((lane) => lane.close()));
    this.#wire.close();
  }

  /** The host's own lane, then its group's. Always in that order, so that no two requests block each other. */
  #route({ url, group, terms }: Pick<Errand, "url" | "group" | "terms">): [Lane, Terms][] {
    if (!group || group === url.host) return [[this.#lane(url.host), terms]];
    return [
      [this.#lane(url.host), { ...terms, dailyBudget: undefined }],
      [this.#lane(group), { ...terms, crawlDelayMs: 0 }],
    ];
  }

  #lane(name: string): Lane {
    let lane = this.#lanes.get(name);
    if (lane) return lane;
    if (this.#lanes.size % 20_000 === 19_999) {
      this.#lanes.forEach((old, key) => old.idle && this.#lanes.delete(key));
    }
    this.#lanes.set(name, lane = new Lane(["host", name], this.state, this.config));
    return lane;
  }

  /** Waits for a turn in each lane and then for a slot: a request that waits for its host holds none. */
  async #enter(errand: Errand, announce: () => Promise<void>): Promise<Turn[] | Problem | undefined> {
    for (let entered = false;;) {
      const turns: Turn[] = [];
      try {
        for (const [lane, terms] of this.#route(errand)) {
          const turn = await lane.take(terms, errand.signal, announce);
          if ("reason" in turn) return turn;
          turns.push(turn);
        }
        if (errand.stillNeeded && !await errand.stillNeeded()) return undefined;
        await this.#slots.take(errand.signal);
        entered = !errand.signal.aborted && turns.every((turn) => turn.lane.stillGood(turn));
        if (entered) return turns;
        this.#slots.give();
      } finally {
        if (!entered) turns.forEach((turn) => turn.lane.release(turn, false));
      }
    }
  }

  async #try(errand: Errand, attempt: number): Promise<Exchange | Problem | undefined> {
    const { onEvent } = this.config;
    const about = { id: newId(), url: errand.url.href, kind: errand.kind };
    let announced: Promise<void> | undefined;
    let sent: Omit<RequestEvent, "type" | "attempt" | keyof typeof about> | undefined;
    const announce = () => announced ??= Promise.try(() => onEvent?.({ type: "intent", ...about, time: new Date() }));
    try {
      const turns = await this.#enter(errand, announce);
      return Array.isArray(turns) ? await this.#send(errand, turns, (facts) => sent = facts) : turns;
    } finally {
      if (sent) await onEvent?.({ type: "request", ...about, attempt, ...errand.note, ...sent });
      else if (announced) await onEvent?.({ type: "withdrawal", ...about, time: new Date() });
    }
  }

  async #send(
    errand: Errand,
    turns: Turn[],
    report: (facts: Omit<RequestEvent, "type" | "attempt" | "id" | "url" | "kind">) => void,
  ): Promise<Exchange> {
    const time = new Date();
    const { gapMs, gapSource } = turns.reduce<Gap>(longerGap, turns[0]);
    const result: Trouble = { reason: "network-error", message: "The caller stopped the request" };
    const exchange: Exchange = { result, bytes: 0, latencyMs: 0 };
    const host = turns[0].lane;
    const saving: (Promise<unknown> | undefined)[] = [];
    const onHeaders = () => {
      for (const { lane, terms } of turns) {
        lane.pace = afterHeaders(lane.pace, exchange, terms, performance.now());
      }
      exchange.holdMs = holdAfter(exchange, errand.terms, host.pace.slowMs)?.[0];
      if (exchange.holdMs) {
        saving.push(Promise.all(turns.map(({ lane }) => lane.save())).catch((error) => error));
      }
    };
    let sent = true;
    try {
      await this.#wire.send(errand, exchange, gapMs > 0 || errand.terms.dailyBudget !== undefined, onHeaders);
      // A site that says when to come back, or that we are too fast, is not broken.
      const failed = exchange.retry && exchange.status !== 429 && !exchange.retryAfterMs;
      const failedUrl = failed ? hashOf(errand.url.href).slice(-16) : undefined;
      host.pace = afterVerdict(host.pace, failedUrl, this.config.breakerMs, performance.now());
      if (!("reason" in exchange.result)) saving.push(errand.keep(exchange.result)?.catch((error) => error));
    } catch (error) {
      sent = !(error instanceof Deno.errors.NotCapable);
      throw error;
    } finally {
      if (sent && exchange.status === undefined) onHeaders();
      this.#slots.give();
      // An answer from robots.txt has just set the Crawl-delay that the next request must keep.
      turns[0].terms = { ...turns[0].terms, crawlDelayMs: errand.terms.crawlDelayMs };
      for (const turn of turns) turn.lane.release(turn, sent);
      const { result, status, bytes, latencyMs, holdMs } = exchange;
      const heldUntil = holdMs ? new Date(+time + latencyMs + holdMs) : undefined;
      const facts = "reason" in result
        ? { reason: result.reason, message: result.message }
        : status === 304
        ? { hash: errand.stored?.hash, savedBytes: errand.stored?.size }
        : { hash: bytes ? result.hash : undefined };
      if (sent) {
        errand.tally.attempts++;
        report({ time, status, bytes, latencyMs, gapMs, gapSource, heldUntil, ...facts });
      }
      await Promise.all(saving);
      if (exchange.large) this.#wire.large.give();
    }
    for (const saved of saving) if (await saved instanceof Error) throw await saved;
    return exchange;
  }
}

// ── 11. Keeping robots.txt ──────────────────────────────────────────────────────────────────────────

/** An origin's robots.txt as stored. A site without one has an empty body. */
interface RobotsEntry {
  body?: BodyRef;
  /** When it was last asked for, and for how long that stands. */
  at: number;
  forMs: number;
  /** Why the last download failed, and how many have in a row. */
  failure?: string;
  failures?: number;
}

interface KnownRobots {
  entry: RobotsEntry;
  robots?: Robots;
}

/** What the settings make of one URL. */
type Access = HostSettings & { intervalMs: number; userAgent: string };

/** How long a caller will wait for robots.txt, and whether it may be downloaded at all. */
type Patience = Pick<FetchOptions, "cache"> & { maxWaitMs: number; signal: AbortSignal };

const stands = (entry: RobotsEntry | undefined, now: number): boolean =>
  !!entry && now < entry.at + entry.forMs && now > entry.at - HOUR;

function requestHeaders(userAgent: string, ...sets: (HeadersInit | undefined)[]): Record<string, string> {
  const all = sets.flatMap((set) => set ? [...new Headers(set)] : []);
  return { ...Object.fromEntries(all), "user-agent": userAgent };
}

/** Knows each origin's rules: from memory, from the state, or by one download that all callers share. */
class RobotsKeeper {
  readonly #known = new Map<string, KnownRobots>();
  readonly #loading = new Map<string, Promise<KnownRobots | Problem>>();
  #knownBytes = 0;

  constructor(
    readonly gate: Gate,
    readonly access: (url: URL) => Promise<Access>,
    readonly closing: AbortSignal,
  ) {}

  async get(origin: string, { maxWaitMs, signal, cache }: Patience): Promise<Required<KnownRobots> | Problem> {
    let known: KnownRobots | Problem | undefined = this.#known.get(origin);
    if (cache === "only-if-cached") {
      if (!known) this.#remember(origin, known = (await this.#read(origin))[0] ?? { entry: { at: 0, forMs: 0 } });
      return known.robots
        ? known as Required<KnownRobots>
        : { reason: "not-cached", message: "robots.txt is not stored" };
    }
    while (!known || !stands(known.entry, Date.now())) {
      const shared = this.#loading.get(origin);
      const loading = shared ?? this.#load(origin, maxWaitMs).finally(() => this.#loading.delete(origin));
      this.#loading.set(origin, loading);
      known = await abortable(loading, signal);
      if (!("reason" in known)) break;
      // The caller that began the download may have been less patient than this one.
      if (!shared || known.reason !== "held" || +known.retryAt! - Date.now() > maxWaitMs) return known;
      known = undefined;
    }
    const { entry, robots } = known;
    if (robots) return { entry, robots };
    const message = `robots.txt could not be read, so nothing is fetched for now. ${entry.failure}`;
    return { reason: "robots-unreachable", message, retryAt: new Date(entry.at + entry.forMs) };
  }

  async settled(): Promise<void> {
    await Promise.allSettled(this.#loading.values());
  }

  async #read(origin: string): Promise<[KnownRobots | undefined, version: string | null]> {
    const { state } = this.gate;
    const { userAgent } = await this.access(new URL("/robots.txt", origin));
    const { value: entry, version } = await state.get<RobotsEntry>(["robots", origin]);
    // §2.4: a copy outlives its 24 hours only while the site can't be asked, and here for 30 days at most.
    const body = entry?.body && Date.now() < entry.body.at + 30 * DAY && await loadBody(state, entry.body);
    return [entry && { entry, robots: body ? parseRobots(body(), userAgent) : undefined }, version];
  }

  #remember(origin: string, known: KnownRobots): void {
    this.#knownBytes += 1000 + (known.entry.body?.size ?? 0);
    if (this.#knownBytes > 32 * MIB) [this.#knownBytes] = [0, this.#known.clear()];
    this.#known.set(origin, known);
  }

  async #load(origin: string, maxWaitMs: number): Promise<KnownRobots | Problem> {
    let known: KnownRobots | Problem | undefined;
    while (!known) {
      const [stored, version] = await this.#read(origin);
      const usable = stands(stored?.entry, Date.now()) && (stored!.robots || stored!.entry.failure);
      known = usable ? stored : await this.#download(origin, maxWaitMs, stored, version);
    }
    if (!("reason" in known)) this.#remember(origin, known);
    return known;
  }

  /** Resolves to `undefined` if another job downloaded it first. */
  async #download(
    origin: string,
    maxWaitMs: number,
    old: KnownRobots | undefined,
    version: string | null,
  ): Promise<KnownRobots | Problem | undefined> {
    const { state, config } = this.gate;
    const key = ["robots", origin];
    const failures = old?.entry.failures ?? 0;
    const jars = new Map<string, Map<string, string>>();
    let known: KnownRobots | undefined;
    let url = new URL("/robots.txt", origin);
    let failure: string | undefined;
    const { userAgent } = await this.access(url);
    for (let hops = 0, secure = false; !known && !failure; hops++) {
      const { refuse, rule, group, headers, intervalMs, cooldownMs } = await this.access(url);
      if (refuse) {
        // This depends on the caller's settings, so other jobs are not told.
        return { reason: "policy", rule, message: `robots.txt is at ${url}, which is refused. ${refuse}` };
      }
      const own = url.origin === origin;
      const crawlDelayMs = (own ? old : this.#known.get(url.origin))?.robots?.crawlDelayMs ?? 0;
      const terms = { intervalMs, cooldownMs, crawlDelayMs, maxWaitMs, counted: false };
      secure ||= url.protocol === "https:";
      const sent = secure && url.protocol === "http:" ? undefined : headers;
      const result = await this.gate.run({
        url,
        group,
        terms,
        kind: "robots",
        maxBytes: ROBOTS_BYTES,
        signal: this.closing,
        note: { rule },
        headers: withCookies(requestHeaders(userAgent, sent), jars.get(url.host)),
        maxAttempts: failures ? 1 : config.maxAttempts,
        tally: { attempts: 0 },
        stillNeeded: async () => (await state.get(key)).version === version,
        keep: ({ status, fields, body, hash, at }) => {
          // §2.3.1: a 4xx, or a sixth redirect, means that there are no rules.
          if (status >= 500 || isRedirect(status) && fields.location && hops < 5) return;
          const [ref, write] = packBody(body, hash);
          const maxAgeMs = deltaMs(directives(fields).get("max-age")) || DAY;
          const entry = { body: ref, at, forMs: Math.min(Math.max(maxAgeMs, HOUR), DAY) };
          known = { entry, robots: parseRobots(body, userAgent) };
          if (url.host === new URL(origin).host) terms.crawlDelayMs = known.robots!.crawlDelayMs ?? 0;
          return writeInOrder(state, [...write, [key, entry], ...dropBody(old?.entry.body)]);
        },
      });
      if (!result || known) return known;
      if ("reason" in result) {
        if (result.reason === "held" || result.reason === "breaker-open") return result;
        failure = result.message;
      } else if (isRedirect(result.status)) {
        const cookies = result.fields["set-cookie"];
        if (cookies) jars.set(url.host, keepCookies(jars.get(url.host) ?? new Map(), cookies));
        const target = redirectTarget(url, result.fields.location!);
        if (target instanceof URL) url = target;
        else failure = target.message;
      } else failure = `The site answered ${result.status}`;
    }
    // Ask again after 5 s, 20 s, 80 s and so on.
    const forMs = Math.min(5 * SECOND * 4 ** failures, HOUR);
    const entry = { body: old?.entry.body, at: Date.now(), forMs, failure, failures: failures + 1 };
    const stored = await state.commit({ check: [{ key, version }], write: [[key, entry]] });
    return stored ? { entry, robots: old?.robots } : undefined;
  }
}

function withCookies(headers: Record<string, string>, jar?: Map<string, string>): Record<string, string> {
  return jar?.size ? { ...headers, cookie: [headers.cookie, ...jar.values()].filter(Boolean).join("; ") } : headers;
}

// ── 12. The fetcher ─────────────────────────────────────────────────────────────────────────────────

/** One call of `fetch`, over all its hops. */
interface Call extends FetchOptions {
  signal: AbortSignal;
  cache: RequestCache;
  maxWaitMs: number;
  maxBytes: number;
  attempts: number;
  /** The first URL and those that it led to. */
  chain: URL[];
  jars: Map<string, Map<string, string>>;
  /** Set once the site has failed: from there on, only stored copies are used. */
  fallback?: Trouble & { outcome: "refused" | "failed" };
}

interface Copy extends Head {
  outcome: PageResult["outcome"];
  hash: string;
  body(): Uint8Array;
}

const REFUSALS = /^(policy|robots-.*|held|breaker-open|budget-spent|not-cached|redirect-declined)$/;
const OUTAGES = /^(robots-unreachable|breaker-open|http-error|network-error|timeout)$/;

function pageResult(copy: Copy, base: ResultBase & Partial<Problem>): PageResult {
  let [body, headers]: [Uint8Array?, Headers?] = [];
  const load = () => body ??= copy.body();
  return {
    ...base,
    hasPage: true,
    outcome: copy.outcome,
    status: copy.status,
    hash: copy.hash,
    fetchedAt: new Date(copy.at),
    get headers(): Headers {
      return headers ??= headersOf(copy.fields);
    },
    get body(): Uint8Array {
      return load();
    },
    get encoding(): string {
      return decoderFor(load(), copy.fields["content-type"]).encoding;
    },
    text: () => decoderFor(load(), copy.fields["content-type"]).decode(load()),
  };
}

/** Fetches URLs one call at a time, or many at once. What a site does never throws. */
export class PoliteFetcher implements AsyncDisposable {
  readonly #config: Config;
  readonly #state: State;
  readonly #gate: Gate;
  readonly #robots: RobotsKeeper;
  readonly #chosenIntervalMs: number;
  readonly #closing = new AbortController();
  readonly #calls = new Map<AbortController, Promise<unknown>>();
  #closed?: Promise<void>;

  private constructor(config: Config, state: State, chosenIntervalMs = 0) {
    [this.#config, this.#state, this.#chosenIntervalMs] = [config, state, chosenIntervalMs];
    this.#gate = new Gate(state, config);
    this.#robots = new RobotsKeeper(this.#gate, (url) => this.#access(url), this.#closing.signal);
  }

  /** Checks the options and opens the state. */
  static async open(options: FetcherOptions): Promise<PoliteFetcher> {
    const config = checkOptions(options);
    const state = options.state instanceof State ? options.state : await State.open(options.state);
    return new PoliteFetcher(config, state, options.intervalMs);
  }

  /** GETs a URL. It throws for the caller's mistakes, an abort and a broken state. */
  fetch(url: string | URL, options: FetchOptions = {}): Promise<FetchResult> {
    return this.#call(options.signal, (signal) => {
      const { cache = "default", headers } = options;
      if (!CACHE_MODES.includes(cache)) {
        throw new TypeError(`cache is one of ${CACHE_MODES.join(", ")}, not ${cache}`);
      }
      const maxWaitMs = checkNumber("maxWaitMs", options.maxWaitMs ?? this.#config.maxWaitMs);
      const maxBytes = checkNumber("maxBytes", options.maxBytes ?? this.#config.maxBytes);
      const start = { attempts: 0, chain: [checkUrl(url)], jars: new Map() };
      return this.#follow({ follow: options.follow, headers, signal, cache, maxWaitMs, maxBytes, ...start });
    });
  }

  /**
   * Says whether a URL may be fetched, when, and by which rule. It sends no request but for robots.txt, and with
   * `only-if-cached` not even that.
   */
  explain(url: string | URL, options: Pick<FetchOptions, "signal" | "maxWaitMs" | "cache"> = {}): Promise<Explanation> {
    return this.#call(options.signal, async (signal) => {
      const target = checkUrl(url);
      const maxWaitMs = checkNumber("maxWaitMs", options.maxWaitMs ?? this.#config.maxWaitMs);
      const access = await this.#access(target);
      const { problem, terms, ...rules } = await this.#permit(target, access, { ...options, maxWaitMs, signal });
      const { problem: wait, ...outlook } = await this.#gate.outlook({ url: target, group: access.group, terms });
      const found = problem ?? wait;
      return { allowed: !found, message: "It may be fetched", ...rules, ...outlook, ...found };
    });
  }

  /** Aborts the calls under way, hands the hosts back, and leaves no timer or socket. */
  close(): Promise<void> {
    return this.#closed ??= (async () => {
      this.#closing.abort(new DOMException("The fetcher is closed", "AbortError"));
      for (const call of this.#calls.keys()) call.abort(this.#closing.signal.reason);
      await Promise.allSettled([...this.#calls.values(), this.#robots.settled()]);
      await this.#gate.close();
      if (this.#state !== this.#config.state) await this.#state.close();
    })();
  }

  /** Closes, for `await using`. */
  [Symbol.asyncDispose](): Promise<void> {
    return this.close();
  }

  /** Runs `work` under a signal that the caller's signal and closing both abort. */
  async #call<T>(outer: AbortSignal | undefined, work: (signal: AbortSignal) => Promise<T>): Promise<T> {
    this.#closing.signal.throwIfAborted();
    outer?.throwIfAborted();
    const call = new AbortController();
    const abort = () => call.abort(outer!.reason);
    outer?.addEventListener("abort", abort);
    try {
      const done = work(call.signal);
      this.#calls.set(call, done);
      return await done;
    } finally {
      this.#calls.delete(call);
      outer?.removeEventListener("abort", abort);
    }
  }

  async #access(url: URL): Promise<Access> {
    const settings = await this.#config.hostSettings?.(new URL(url)) ?? {};
    const intervalMs = settings.intervalMs === undefined
      ? this.#config.intervalMs
      : Math.max(checkNumber("intervalMs", settings.intervalMs), this.#chosenIntervalMs);
    return { ...settings, intervalMs, userAgent: settings.userAgent ?? this.#config.userAgent };
  }

  /** What the settings and robots.txt say. */
  async #permit(url: URL, access: Access, patience: Patience): Promise<
    { terms: Terms; problem?: Problem; robots?: Robots; rule?: string; robotsVersion?: string }
  > {
    const { intervalMs, dailyBudget, cooldownMs, refuse, rule } = access;
    const { maxWaitMs } = patience;
    const terms = { intervalMs, dailyBudget, cooldownMs, maxWaitMs, crawlDelayMs: 0, counted: true };
    if (refuse) return { terms, problem: { reason: "policy", message: refuse, rule } };
    if ((access.respectRobots ?? this.#config.respectRobots) === false) {
      return { terms, rule: [rule, "robots.txt is switched off"].filter(Boolean).join("; ") };
    }
    const known = await this.#robots.get(url.origin, patience);
    if ("reason" in known) return { terms, problem: known };
    const { robots, entry } = known;
    terms.crawlDelayMs = robots.crawlDelayMs ?? 0;
    const verdict = robots.decide(url);
    const line = verdict.rule ? `robots.txt line ${verdict.line}: ${verdict.rule.slice(0, 200)}` : undefined;
    const problem: Problem = { reason: "robots-disallowed", message: "robots.txt forbids it", rule: line };
    return {
      terms,
      robots,
      robotsVersion: entry.body!.hash,
      problem: verdict.allowed ? undefined : problem,
      rule: [rule, line ?? "no rule in robots.txt applies"].filter(Boolean).join("; "),
    };
  }

  /** Walks the redirect chain. */
  async #follow(call: Call): Promise<FetchResult> {
    const { maxRedirects, onEvent } = this.#config;
    for (let url = call.chain[0];; call.chain.push(url)) {
      let step: Copy | Trouble & { robotsVersion?: string } = await this.#hop(url, call);
      const redirects = call.chain.slice(0, -1).map(({ href }) => href);
      const base = { url: url.href, redirects, attempts: call.attempts };
      if ("fields" in step && isRedirect(step.status) && step.fields.location) {
        const cookies = step.fields["set-cookie"];
        if (cookies) call.jars.set(url.host, keepCookies(call.jars.get(url.host) ?? new Map(), cookies));
        const { status } = step;
        const target = redirectTarget(url, step.fields.location);
        if (!(target instanceof URL)) step = { ...target, status };
        else if (redirects.length >= maxRedirects) {
          step = { reason: "too-many-redirects", message: `More than ${maxRedirects} redirects`, status };
        } else if (call.follow && !await call.follow(new URL(target))) {
          step = {
            reason: "redirect-declined",
            message: `The redirect to ${target} was not followed`,
            status,
          };
        } else {
          url = target;
          continue;
        }
      }
      if ("fields" in step) return pageResult(step, { ...call.fallback, ...base });
      const { robotsVersion, ...problem } = step;
      if (call.fallback) return { hasPage: false, ...base, ...call.fallback };
      const refused = REFUSALS.test(problem.reason);
      if (refused || problem.reason.includes("redirect")) {
        await onEvent?.({ type: "refusal", time: new Date(), url: url.href, robotsVersion, ...problem });
      }
      return { hasPage: false, outcome: refused ? "refused" : "failed", ...base, ...problem };
    }
  }

  /** One URL: the settings, then the cache, then robots.txt, then the gate. */
  async #hop(url: URL, call: Call): Promise<Copy | Trouble & { robotsVersion?: string }> {
    const { signal, maxBytes, chain } = call;
    const access = await this.#access(url);
    if (access.refuse) return { reason: "policy", message: access.refuse, rule: access.rule };
    const downgraded = url.protocol === "http:" && chain.some(({ protocol }) => protocol === "https:");
    const own = url.origin === chain[0].origin ? call.headers : undefined;
    const headers = requestHeaders(access.userAgent, own, downgraded ? undefined : access.headers);
    const slot = new CacheSlot(this.#state, url, headers, access.retainMs);
    // A chain that comes back to a URL expects another answer there, so a stored redirect won't do.
    const again = chain.findIndex(({ href }) => href === url.href) < chain.length - 1;
    const found = call.cache === "no-store" ? undefined : await slot.read(call.cache !== "reload", maxBytes);
    const stored = again && found && isRedirect(found.status) ? undefined : found;
    const stale = stored && mayServeStale(stored, Date.now()) ? { ...stored, outcome: "stale" as const } : undefined;
    if (call.fallback) return stale ?? call.fallback;
    const replay = call.cache === "force-cache" || call.cache === "only-if-cached";
    if (stored && (replay || call.cache === "default" && isFresh(stored, Date.now()))) return stored;
    if (call.cache === "only-if-cached") return { reason: "not-cached", message: "There is no stored copy" };

    const { problem, terms, rule, robotsVersion } = await this.#permit(url, access, call);
    const good = stored && isSuccess(stored.status) ? stored : undefined;
    const sent = { ...withCookies(headers, call.jars.get(url.host)) };
    if (good?.fields.etag) sent["if-none-match"] = good.fields.etag;
    if (good?.fields["last-modified"]) sent["if-modified-since"] = good.fields["last-modified"];
    const result = problem ?? (await this.#gate.run({
      url,
      terms,
      signal,
      maxBytes,
      kind: "page",
      group: access.group,
      headers: sent,
      tally: call,
      maxAttempts: this.#config.maxAttempts,
      note: { rule, robotsVersion },
      stored: good && slot.entry?.body,
      keep: (answer) => call.cache === "no-store" ? undefined : slot.write(answer, good),
    }))!;
    if (!("reason" in result)) {
      if (good && result.status === 304) {
        return { ...good, ...confirmed(good, result), outcome: "revalidated" };
      }
      return { ...result, outcome: "fetched", body: () => result.body };
    }
    const down = OUTAGES.test(result.reason) || ((result as Trouble).status ?? 0) >= 500;
    if (!stale || !down) return { ...result, robotsVersion };
    const refused = REFUSALS.test(result.reason);
    if (refused) {
      await this.#config.onEvent?.({ type: "refusal", time: new Date(), url: url.href, ...result });
    }
    call.fallback = { ...result, outcome: refused ? "refused" : "failed" };
    return stale;
  }
}

/** One URL's place in the cache. */
class CacheSlot {
  entry?: CacheEntry;
  readonly #key: StateKey;

  constructor(
    readonly state: State,
    url: URL,
    readonly request: Record<string, string>,
    readonly retainMs = Infinity,
  ) {
    this.#key = ["page", url.host, digest("sha256", url.href, "base64url").slice(0, 22)];
  }

  /** The stored copy, if it is `wanted`, answers this request, may still be kept, and is whole. */
  async read(wanted: boolean, maxBytes: number): Promise<Copy | undefined> {
    const entry = this.entry = (await this.state.get<CacheEntry>(this.#key)).value;
    if (!wanted || entry?.variant === undefined || entry.variant !== variantOf(entry.fields, this.request)) {
      return;
    }
    const { at, until = Infinity, size, hash } = entry.body;
    if (size > maxBytes || Date.now() >= Math.min(until, at + this.retainMs)) return;
    const body = await loadBody(this.state, entry.body);
    return body && { ...entry, outcome: "cached", hash, body };
  }

  /** Stores an answer. A 304 renews `validated`, the copy that the request asked about. */
  write(answer: Answer, validated: Copy | undefined): Promise<unknown> | undefined {
    const old = this.entry;
    const renewal = answer.status === 304 && validated;
    const { status, fields, at, latencyMs } = renewal ? confirmed(renewal, answer) : answer;
    if (!renewal && !mayStore(answer, old)) return;
    const kept = { ...fields, "set-cookie": undefined };
    // A value holds 64 KiB, and a character of a header takes two bytes at most.
    if (directives(fields).has("no-store") || this.retainMs <= 0 || JSON.stringify(kept).length > 32_000) {
      return old && writeInOrder(this.state, [[this.#key, undefined], ...dropBody(old.body)]);
    }
    const until = this.retainMs < Infinity ? at + this.retainMs : undefined;
    const [body, write] = renewal ? [old!.body, []] : packBody(answer.body, answer.hash, until);
    const entry = { status, fields: kept, at, latencyMs, variant: variantOf(fields, this.request), body };
    return writeInOrder(this.state, [...write, [this.#key, entry], ...renewal ? [] : dropBody(old?.body)]);
  }
}

// The command line is loaded only when this file is run, so a copy of it works alone. An `await` here deadlocks.
// @ts-ignore: a copy has no cli folder beside it.
if (import.meta.main) import("./cli/main.ts").then(({ main }) => main(Deno.args));
