/** Finding the mistakes in a policy. Each message names the place, and the likely fix. */
import { canonicalDomain } from "./host_names.ts";
import { DEFAULT_KEYS, DOMAIN_KEYS, fits, type KeySchema } from "./schema.ts";
import { closest } from "./spelling.ts";

export function isObject(value: unknown): value is Record<string, unknown> {
  return typeof value === "object" && value !== null && !Array.isArray(value);
}

function quote(text: string): string {
  return JSON.stringify(text.slice(0, 100));
}

// ── The text ────────────────────────────────────────────────────────────────────────────────────────

function whyNotJson(text: string, error: Error): string {
  if (!text.trim()) return "the file is empty";
  if (text.includes("\0")) return "it is saved as UTF-16; save it as UTF-8";
  return `${error.message}. JSON has no comments, no comma after the last entry, and straight double quotes only`;
}

/** The index of the quote that closes the string which opens at `start`. */
function endOfString(json: string, start: number): number {
  let index = start + 1;
  while (json[index] !== '"') {
    const isEscape = json[index] === "\\";
    index += isEscape ? 2 : 1;
  }
  return index;
}

/** The first key that appears twice in one object. The text must be valid JSON. */
function findRepeatedKey(json: string): { key: string; line: number } | undefined {
  const keysOfOpenObjects: Set<string>[] = [];
  let lastString = "";
  for (let i = 0; i < json.length; i++) {
    const char = json[i];
    if (char === "{") {
      keysOfOpenObjects.push(new Set());
    } else if (char === "}") {
      keysOfOpenObjects.pop();
    } else if (char === '"') {
      const end = endOfString(json, i);
      lastString = JSON.parse(json.slice(i, end + 1));
      i = end;
    } else if (char === ":") {
      // Outside strings, a colon comes only after a key.
      const keys = keysOfOpenObjects.at(-1)!;
      if (keys.has(lastString)) return { key: lastString, line: json.slice(0, i).split("\n").length };
      keys.add(lastString);
    }
  }
  return undefined;
}

/** Parses the text of the policy with this name. */
export function parsePolicyJson(source: string, name: string): unknown {
  const json = source.replace(/^\ufeff/, "");
  let document: unknown;
  try {
    document = JSON.parse(json);
  } catch (error) {
    throw new SyntaxError(`The policy ${name} is not JSON: ${whyNotJson(json, error as Error)}`);
  }
  // Of two equal keys, JSON.parse keeps the second in silence. A rule that the user wrote would then be ignored.
  const repeated = findRepeatedKey(json);
  if (repeated) {
    const mistake = `line ${repeated.line}: ${quote(repeated.key)} appears twice in one object; keep one`;
    throw new SyntaxError(`The policy ${name} has a mistake in ${mistake}`);
  }
  return document;
}

// ── The content ─────────────────────────────────────────────────────────────────────────────────────

function unknownKey(place: string, key: string, known: string[]): string {
  const likely = closest(key, known);
  const hint = likely ? `Did you mean "${likely}"?` : `The keys are ${known.join(", ")}`;
  return `${place}: ${quote(key)} is not a known key. ${hint}`;
}

function badValue(place: string, key: string, value: unknown, schema: KeySchema): string {
  const message = `${place}.${key}: it must be ${schema.description}`;
  // A user may have pasted an API key where its variable's name belongs, and a message must not repeat that.
  const mayBeSecret = key.startsWith("api_") || typeof value === "object";
  return mayBeSecret ? message : `${message}, not ${JSON.stringify(value)?.slice(0, 60)}`;
}

function mistakeInRule(
  place: string,
  key: string,
  value: unknown,
  allowed: Record<string, KeySchema>,
): string | undefined {
  if (Object.hasOwn(allowed, key)) {
    return fits(value, allowed[key]) ? undefined : badValue(place, key, value, allowed[key]);
  }
  if (Object.hasOwn(DOMAIN_KEYS, key)) return `${place}.${key}: move it to the domain that the key is for`;
  if (Object.hasOwn(DEFAULT_KEYS, key)) return `${place}.${key}: move it to "defaults"`;
  return unknownKey(place, key, Object.keys(allowed));
}

/** The mistakes in `defaults` or in one domain's entry. */
function* mistakesInRules(place: string, rules: unknown, allowed: Record<string, KeySchema>): Generator<string> {
  if (!isObject(rules)) {
    yield `${place}: it must be an object, such as {}`;
    return;
  }
  for (const [key, value] of Object.entries(rules)) {
    if (value === undefined) continue;
    const mistake = mistakeInRule(place, key, value, allowed);
    if (mistake) yield mistake;
  }
}

function* mistakesInDefaults(defaults: unknown): Generator<string> {
  yield* mistakesInRules("defaults", defaults, DEFAULT_KEYS);
  if (isObject(defaults) && defaults.user_agent === undefined) {
    yield `defaults.user_agent is missing: it must be ${DEFAULT_KEYS.user_agent.description}`;
  }
}

/** The host name that the user probably meant by a URL, or by a name with a stray star, dot or port. */
function likelyHostName(name: string): string {
  const url = name.includes("://") ? name : `http://${name.trim().replace(/^\*?\.?/, "")}`;
  return URL.parse(url)?.hostname ?? "example.com";
}

function* mistakesInDomains(domains: unknown): Generator<string> {
  if (!isObject(domains)) {
    yield 'domains: it must be an object, such as { "shop.example.com": {} }';
    return;
  }
  const seen = new Set<string>();
  for (const [name, rules] of Object.entries(domains)) {
    const place = `domains[${quote(name)}]`;
    const domain = canonicalDomain(name);
    if (!domain) {
      const advice = `give a host name without scheme, port or path, such as "${likelyHostName(name)}"`;
      yield `${place}: ${advice}. For subdomains, write "*.example.com"`;
    } else if (seen.has(domain)) {
      yield `${place}: ${domain} is listed twice`;
    } else {
      seen.add(domain);
    }
    yield* mistakesInRules(place, rules, DOMAIN_KEYS);
  }
}

/** A message for each mistake. A document without any is a `PolicyDocument`. */
export function* mistakesIn(document: unknown): Generator<string> {
  if (!isObject(document)) {
    yield 'it must be an object with "defaults" and "domains"';
    return;
  }
  const { $schema: _schema, defaults = {}, domains = {}, ...others } = document;
  for (const key of Object.keys(others)) {
    if (Object.hasOwn(DEFAULT_KEYS, key)) yield `${key}: move it to "defaults"`;
    else yield unknownKey("the top", key, ["defaults", "domains"]);
  }
  yield* mistakesInDefaults(defaults);
  yield* mistakesInDomains(domains);
}
