/** Reading and checking a policy, and finding what it says about a URL. */
import { hash } from "node:crypto";
import { basename } from "node:path";
import { DEFAULT_KEYS, DOMAIN_KEYS, fits, type KeySchema, type PolicyRules } from "./schema.ts";
import { closest } from "./spelling.ts";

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
  /** Its content. */
  readonly document: PolicyDocument;
  /** The entry that covers a host name, with the defaults filled in. */
  rulesFor(hostname: string): (PolicyRules & { domain: string }) | undefined;
}

const LARGEST_FILE = 16 * 1024 * 1024;
const MOST_ERRORS = 20;

const isObject = (value: unknown): value is Record<string, unknown> =>
  !!value && typeof value === "object" && !Array.isArray(value);
const inOrder = (_key: string, value: unknown): unknown =>
  isObject(value) ? Object.entries(value).sort(([a], [b]) => a < b ? -1 : 1) : value;
const quote = (text: string): string => JSON.stringify(text.slice(0, 100));

function unknownKey(place: string, key: string, known: string[]): string {
  const likely = closest(key, known);
  return `${place}: ${quote(key)} is not a known key. ${
    likely ? `Did you mean "${likely}"?` : `The keys are ${known.join(", ")}`
  }`;
}

function* ruleErrors(rules: unknown, place: string, keys: Record<string, KeySchema>): Generator<string> {
  if (!isObject(rules)) return yield `${place}: it must be an object, such as {}`;
  for (const [key, value] of Object.entries(rules)) {
    if (value === undefined) continue;
    if (Object.hasOwn(keys, key)) {
      // A value in the wrong place may be a secret, so only harmless ones are repeated.
      const shown = key.startsWith("api_") || typeof value === "object"
        ? ""
        : `, not ${JSON.stringify(value)?.slice(0, 60)}`;
      if (!fits(value, keys[key])) yield `${place}.${key}: it must be ${keys[key].description}${shown}`;
    } else if (Object.hasOwn(DOMAIN_KEYS, key)) yield `${place}.${key}: move it to the domain that the key is for`;
    else if (Object.hasOwn(DEFAULT_KEYS, key)) yield `${place}.${key}: move it to "defaults"`;
    else yield unknownKey(place, key, Object.keys(keys));
  }
}

/** A name in the spelling that `URL` gives a host. */
function canonicalName(name: string): string | undefined {
  const [wild, host] = name.startsWith("*.") ? ["*.", name.slice(2)] : ["", name];
  const url = /[/\s*@?#\\]|:\d*$|^\./.test(host) ? null : URL.parse(`http://${host}`);
  return url ? wild + url.hostname.replace(/\.$/, "") : undefined;
}

function* errorsOf(document: unknown): Generator<string> {
  if (!isObject(document)) return yield 'it must be an object with "defaults" and "domains"';
  const { $schema: _, defaults = {}, domains = {}, ...others } = document;
  for (const key of Object.keys(others)) {
    yield Object.hasOwn(DEFAULT_KEYS, key)
      ? `${key}: move it to "defaults"`
      : unknownKey("the top", key, ["defaults", "domains"]);
  }
  yield* ruleErrors(defaults, "defaults", DEFAULT_KEYS);
  if (isObject(defaults) && defaults.user_agent === undefined) {
    yield `defaults.user_agent is missing: it must be ${DEFAULT_KEYS.user_agent.description}`;
  }
  if (!isObject(domains)) return yield 'domains: it must be an object, such as { "shop.example.com": {} }';
  const names = new Set<string>();
  for (const [name, rules] of Object.entries(domains)) {
    const [place, canonical] = [`domains[${quote(name)}]`, canonicalName(name)];
    if (!canonical) {
      const likely = URL.parse(name.includes("://") ? name : `http://${name.trim().replace(/^\*?\.?/, "")}`)?.hostname;
      yield `${place}: give a host name without scheme, port or path, such as "${
        likely ?? "example.com"
      }". For subdomains, write "*.example.com"`;
    } else if (names.size === names.add(canonical).size) yield `${place}: ${canonical} is listed twice`;
    yield* ruleErrors(rules, place, DOMAIN_KEYS);
  }
}

/** `JSON.parse` lets the second of two equal keys win in silence. The text must be valid JSON. */
function repeatedKey(json: string): string | undefined {
  const open: Set<string>[] = [];
  for (let at = 0, text = ""; at < json.length; at++) {
    if (json[at] === "{") open.push(new Set());
    else if (json[at] === "}") open.pop();
    else if (json[at] === ":" && open.at(-1)!.size === open.at(-1)!.add(text).size) {
      return `line ${json.slice(0, at).split("\n").length}: ${quote(text)} appears twice in one object; keep one`;
    } else if (json[at] === '"') {
      const start = at;
      for (at++; json[at] !== '"'; at++) if (json[at] === "\\") at++;
      text = JSON.parse(json.slice(start, at + 1));
    }
  }
}

function parseJson(source: string, name: string): unknown {
  const json = source.replace(/^\ufeff/, "");
  let document: unknown;
  try {
    document = JSON.parse(json);
  } catch (error) {
    const cause = !json.trim()
      ? "the file is empty"
      : json.includes("\0")
      ? "it is saved as UTF-16; save it as UTF-8"
      : `${
        (error as Error).message
      }. JSON has no comments, no comma after the last entry, and straight double quotes only`;
    throw new SyntaxError(`The policy ${name} is not JSON: ${cause}`);
  }
  const repeated = repeatedKey(json);
  if (repeated) throw new SyntaxError(`The policy ${name} has a mistake in ${repeated}`);
  return document;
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
  const given = typeof source === "string" ? parseJson(source, name) : source;
  const errors = [...errorsOf(given).take(MOST_ERRORS)];
  if (errors.length) throw new TypeError(`The policy ${name} can't be used:\n  ${errors.join("\n  ")}`);
  const document: PolicyDocument = JSON.parse(JSON.stringify(given));
  const entries = new Map(
    Object.entries(document.domains ?? {}).map(([name, rules]) => {
      const domain = canonicalName(name)!;
      return [domain, { ...document.defaults, ...rules, domain }];
    }),
  );
  return {
    version: `${name.slice(0, 100)}@${hash("sha256", JSON.stringify(document, inOrder)).slice(0, 12)}`,
    document,
    rulesFor(hostname): ReturnType<Policy["rulesFor"]> {
      const host = hostname.toLowerCase().replace(/\.$/, "");
      let rules = host.startsWith("*") ? undefined : entries.get(host);
      for (let dot = host.indexOf("."); !rules && dot > 0; dot = host.indexOf(".", dot + 1)) {
        rules = entries.get(`*${host.slice(dot)}`);
      }
      return rules;
    },
  };
}

/** Reads and checks a policy file. */
export async function loadPolicy(path: string): Promise<Policy> {
  if ((await Deno.stat(path)).size > LARGEST_FILE) throw new RangeError(`The policy ${path} is larger than 16 MiB`);
  return parsePolicy(await Deno.readTextFile(path), basename(path));
}

/** A cautious policy that lists the hosts of these URLs, to be reviewed before use. */
export function draftPolicy(urls: Iterable<string | URL>, userAgent: string): PolicyDocument {
  const hosts = [...new Set(Array.from(urls, (url) => new URL(url).hostname.replace(/\.$/, "")))].sort();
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
