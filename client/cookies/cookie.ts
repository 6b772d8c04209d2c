/** A cookie, and the rules for the hosts and paths that it matches (RFC 6265, §5.1 and §5.3). */
import { isIP } from "node:net";

/** Its name, value and path have one character for each byte, as the headers of `fetch` do. */
export interface Cookie {
  name: string;
  value: string;
  /** A host name as `URL` spells it, with no leading dot. */
  domain: string;
  /** Whether the cookie is for `domain` alone, and not for its subdomains. */
  hostOnly: boolean;
  path: string;
  /** Milliseconds since 1970. A session cookie has none. */
  expiresAt?: number;
  secure: boolean;
  /** This and `sameSite` are only kept for cookie files: a crawl has no scripts, and no requests across sites. */
  httpOnly: boolean;
  sameSite?: SameSite;
  /** The name of the host that set it. A cookie that the user has brought from another program has none. */
  setBy?: string;
  /** The port that wget wrote after the host. It is written back, but cookies belong to all of a host's ports. */
  port?: string;
  /** The object that a JSON file had for this cookie, which may have fields that only its own program knows. */
  jsonEntry?: Record<string, unknown>;
}

export const SAME_SITE_VALUES = ["strict", "lax", "none"] as const;
export type SameSite = typeof SAME_SITE_VALUES[number];

/** Labels that many countries put before their own code, to make a suffix such as `co.uk` or `com.au`. */
const REGISTRY_LABELS = new Set(
  "ac co com edu go gob gouv gov govt ltd mil ne net nhs nom or org plc sch".split(" "),
);

/** Well-known domains under which each name has another owner. */
const OTHER_SUFFIXES = new Set([
  "appspot.com",
  "azurewebsites.net",
  "blogspot.com",
  "cloudfront.net",
  "deno.dev",
  "firebaseapp.com",
  "fly.dev",
  "github.io",
  "gitlab.io",
  "herokuapp.com",
  "me.uk",
  "myshopify.com",
  "netlify.app",
  "onrender.com",
  "pages.dev",
  "readthedocs.io",
  "s3.amazonaws.com",
  "vercel.app",
  "web.app",
  "workers.dev",
]);

function isIpAddress(host: string): boolean {
  return host.startsWith("[") || isIP(host) !== 0;
}

/** Whether a domain is a public suffix, as far as one can tell without the list of them. */
export function isPlainlyPublicSuffix(domain: string): boolean {
  const name = domain.replace(/\.$/, "");
  const labels = name.split(".");
  if (labels.length === 1 || OTHER_SUFFIXES.has(name)) return true;
  return labels.length === 2 && labels[1].length === 2 && REGISTRY_LABELS.has(labels[0]);
}

/** §5.1.3: whether a host is the domain, or a name under it. */
export function domainMatches(host: string, domain: string): boolean {
  if (host === domain) return true;
  return host.endsWith(`.${domain}`) && !isIpAddress(host);
}

/** All the domains that a host matches, starting with itself. */
export function domainsOf(host: string): string[] {
  if (isIpAddress(host)) return [host];
  const labels = host.split(".");
  return labels.map((_label, i) => labels.slice(i).join("."));
}

/** §5.1.4. */
export function pathMatches(requestPath: string, cookiePath: string): boolean {
  if (requestPath === cookiePath) return true;
  if (!requestPath.startsWith(cookiePath)) return false;
  return cookiePath.endsWith("/") || requestPath[cookiePath.length] === "/";
}

/** A cookie replaces the one that has the same key. */
export function keyOf({ domain, name, path, hostOnly }: Cookie): string {
  return `${domain}\n${name}\n${path}\n${hostOnly}`;
}

export function hasExpired(cookie: Cookie, now: number): boolean {
  return cookie.expiresAt !== undefined && cookie.expiresAt <= now;
}

/** Whether a text has a character that no header may carry. A tab is allowed. */
export function hasControlCharacter(text: string): boolean {
  // deno-lint-ignore no-control-regex
  return /[\x00-\x08\x0a-\x1f\x7f]/.test(text);
}

/** Removes spaces and tabs from both ends. `trim` would also remove the byte A0, which is part of `à` in UTF-8. */
export function trimBlanks(text: string): string {
  const isBlank = (char: string): boolean => char === " " || char === "\t";
  let start = 0;
  let end = text.length;
  while (start < end && isBlank(text[start])) start++;
  while (end > start && isBlank(text[end - 1])) end--;
  return text.slice(start, end);
}
