/** Reading a policy, and finding what it says about a host. */
import { hash } from "node:crypto";
import { basename, resolve } from "node:path";
import { isObject, mistakesIn, parsePolicyJson } from "./check.ts";
import { canonicalDomain, withoutFinalDot } from "./host_names.ts";
import type { PolicyRules } from "./schema.ts";

/** A policy file's content. */
export interface PolicyDocument {
  /** For editors. */
  $schema?: string;
  /** For every listed domain. */
  defaults: PolicyRules & { user_agent: string };
  /** By host name, or by `*.` and a name for all its subdomains. Nothing else may be fetched. */
  domains?: Record<string, PolicyRules>;
}

/** A policy that has been checked. */
export interface Policy {
  /** The file's name, `@`, and a hash of its content. Line ends, indentation and the order of keys don't count. */
  readonly version: string;
  /** The absolute path of the file that it was loaded from. It decides whose log its `retain_log_days` may shorten. */
  readonly path?: string;
  /** Its content. */
  readonly document: PolicyDocument;
  /** The entry that covers a host name, with the defaults filled in. */
  rulesFor(hostname: string): (PolicyRules & { domain: string }) | undefined;
}

/** One entry of `domains`, with the defaults filled in. */
export type DomainRules = PolicyRules & { domain: string };

const LARGEST_FILE = 16 * 1024 * 1024;
const MOST_MISTAKES = 20;

/** For `JSON.stringify`: writes an object as a list sorted by key, so that the order in the file doesn't count. */
function sortKeys(_key: string, value: unknown): unknown {
  if (!isObject(value)) return value;
  return Object.keys(value).sort().map((key) => [key, value[key]]);
}

function versionOf(name: string, document: PolicyDocument): string {
  const contentHash = hash("sha256", JSON.stringify(document, sortKeys));
  return `${name.slice(0, 100)}@${contentHash.slice(0, 12)}`;
}

/** The name of the file that a version came from. */
export function fileNameOf(version: string): string {
  return version.slice(0, version.lastIndexOf("@"));
}

function rulesByDomain({ defaults, domains = {} }: PolicyDocument): Map<string, DomainRules> {
  const byDomain = new Map<string, DomainRules>();
  for (const [name, rules] of Object.entries(domains)) {
    const domain = canonicalDomain(name)!;
    byDomain.set(domain, { ...defaults, ...rules, domain });
  }
  return byDomain;
}

/** The most specific entry. For `a.b.example` that is `a.b.example`, or else `*.b.example`, or else `*.example`. */
function findRules(byDomain: Map<string, DomainRules>, hostname: string): DomainRules | undefined {
  const host = withoutFinalDot(hostname.toLowerCase());
  // A URL's host may itself begin with a star, and must not be taken for the name of a wildcard entry.
  if (!host.startsWith("*") && byDomain.has(host)) return byDomain.get(host);
  for (let dot = host.indexOf("."); dot > 0; dot = host.indexOf(".", dot + 1)) {
    const rules = byDomain.get(`*${host.slice(dot)}`);
    if (rules) return rules;
  }
  return undefined;
}

/**
 * Checks a policy, given as JSON text or as an object. The error for a bad one names each mistake's place.
 *
 * ```ts
 * import { strictEqual } from "node:assert";
 * import { parsePolicy } from "@doorstep/fetch/policy";
 *
 * const policy = parsePolicy({ defaults: { user_agent: "PriceBot/1.0" }, domains: { "*.example.com": { max_rps: 2 } } });
 * strictEqual(policy.rulesFor("shop.example.com")?.max_rps, 2);
 * ```
 *
 * @param name Begins the policy's version.
 */
export function parsePolicy(source: string | PolicyDocument, name: string = "policy"): Policy {
  const given = typeof source === "string" ? parsePolicyJson(source, name) : source;
  const mistakes = [...mistakesIn(given).take(MOST_MISTAKES)];
  if (mistakes.length > 0) throw new TypeError(`The policy ${name} can't be used:\n  ${mistakes.join("\n  ")}`);
  // This copy has no `undefined` values, and the caller can't change it by changing the object that was given.
  const document: PolicyDocument = JSON.parse(JSON.stringify(given));
  const byDomain = rulesByDomain(document);
  return { version: versionOf(name, document), document, rulesFor: (hostname) => findRules(byDomain, hostname) };
}

/** Reads and checks a policy file. */
export async function loadPolicy(path: string): Promise<Policy> {
  const { size, isFile } = await Deno.stat(path);
  if (size > LARGEST_FILE) throw new RangeError(`The policy ${path} is larger than 16 MiB`);
  const policy = parsePolicy(await Deno.readTextFile(path), basename(path));
  // A pipe, such as /dev/stdin, has the same path for everyone's policy.
  if (!isFile) return policy;
  return { ...policy, path: await Deno.realPath(resolve(path)) };
}

/** A cautious policy that lists the hosts of these URLs, to be reviewed before use. */
export function draftPolicy(urls: Iterable<string | URL>, userAgent: string): PolicyDocument {
  const hostSet = new Set<string>();
  for (const url of urls) hostSet.add(withoutFinalDot(new URL(url).hostname));
  const hosts = [...hostSet].sort();
  const defaults = {
    user_agent: userAgent,
    respect_robots: true,
    max_rps: 0.5,
    max_pages_per_day: 2000,
    retain_raw_html_days: 14,
  };
  const domains = Object.fromEntries(hosts.map((host) => [host, { notes: "Not reviewed yet." }]));
  return parsePolicy({ defaults, domains }).document;
}
