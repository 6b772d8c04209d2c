/** Makes a cookie of a `Set-Cookie` line, by RFC 6265 (§5.2 and §5.3) with the stricter rules of its revision, 6265bis. */
import { asciiLowerCase } from "../../html/ascii.ts";
import { isSecureUrl } from "../secure_url.ts";
import {
  type Cookie,
  domainMatches,
  hasControlCharacter,
  isPlainlyPublicSuffix,
  SAME_SITE_VALUES,
  type SameSite,
  trimBlanks,
} from "./cookie.ts";
import { parseCookieDate } from "./date.ts";

const MAX_NAME_AND_VALUE_BYTES = 4096;
const MAX_ATTRIBUTE_BYTES = 1024;
const MAX_LIFETIME_MS = 400 * 24 * 60 * 60 * 1000;

interface Attributes {
  expires?: number;
  maxAgeSeconds?: number;
  domain?: string;
  path?: string;
  secure: boolean;
  httpOnly: boolean;
  sameSite?: SameSite;
}

function splitAtEquals(text: string): { name: string; value: string } | undefined {
  const at = text.indexOf("=");
  if (at < 0) return undefined;
  return { name: trimBlanks(text.slice(0, at)), value: trimBlanks(text.slice(at + 1)) };
}

/** Of an attribute that is given twice, the last valid one counts. */
function parseAttributes(parts: string[]): Attributes {
  const attributes: Attributes = { secure: false, httpOnly: false };
  for (const part of parts) {
    const { name, value } = splitAtEquals(part) ?? { name: trimBlanks(part), value: "" };
    if (value.length > MAX_ATTRIBUTE_BYTES) continue;
    switch (asciiLowerCase(name)) {
      case "expires":
        attributes.expires = parseCookieDate(value) ?? attributes.expires;
        break;
      case "max-age":
        if (/^-?\d+$/.test(value)) attributes.maxAgeSeconds = Number(value);
        break;
      case "domain":
        if (value !== "") attributes.domain = asciiLowerCase(value.replace(/^\./, ""));
        break;
      case "path":
        attributes.path = value;
        break;
      case "secure":
        attributes.secure = true;
        break;
      case "httponly":
        attributes.httpOnly = true;
        break;
      case "samesite":
        attributes.sameSite = SAME_SITE_VALUES.find((known) => known === asciiLowerCase(value));
        break;
    }
  }
  return attributes;
}

function expiryOf({ expires, maxAgeSeconds }: Attributes, now: number): number | undefined {
  const wanted = maxAgeSeconds === undefined ? expires : now + maxAgeSeconds * 1000;
  return wanted === undefined ? undefined : Math.min(wanted, now + MAX_LIFETIME_MS);
}

/** §5.1.4: the folder of the URL's path. */
function defaultPath({ pathname }: URL): string {
  return pathname.slice(0, pathname.lastIndexOf("/")) || "/";
}

/** The prefix of a name promises the server that the cookie was set with certain attributes. */
function keepsPrefixRules(name: string, value: string, { secure, domain, path }: Attributes): boolean {
  // A cookie with no name is sent as its value alone, which the server would take for a name.
  if (name === "") return !/^__(secure|host)-/i.test(value);
  if (/^__secure-/i.test(name)) return secure;
  if (/^__host-/i.test(name)) return secure && !domain && path === "/";
  return true;
}

/** The cookie that a line sets, or undefined if a browser would refuse it. An expired cookie stands for a deletion. */
export function parseSetCookie(line: string, url: URL, now: number): Cookie | undefined {
  const isBytes = !/[\u0100-\uffff]/.test(line);
  if (!isBytes || hasControlCharacter(line)) return undefined;
  const [pair, ...parts] = line.split(";");
  const { name, value } = splitAtEquals(pair) ?? { name: "", value: trimBlanks(pair) };
  const size = name.length + value.length;
  if (size === 0 || size > MAX_NAME_AND_VALUE_BYTES) return undefined;

  const attributes = parseAttributes(parts);
  const { domain, secure, httpOnly, sameSite } = attributes;
  const host = url.hostname;
  if (domain && !domainMatches(host, domain)) return undefined;
  if (secure && !isSecureUrl(url)) return undefined;
  if (!keepsPrefixRules(name, value, attributes)) return undefined;
  const path = attributes.path?.startsWith("/") ? attributes.path : defaultPath(url);
  // In a cookie file, a tab would end the field.
  if (name.includes("\t") || path.includes("\t")) return undefined;

  // A browser refuses a cookie for a public suffix. We can only guess which those are, so its own host still gets it.
  const sharedDomain = domain && !isPlainlyPublicSuffix(domain) ? domain : undefined;
  return {
    name,
    value,
    domain: sharedDomain ?? host,
    hostOnly: sharedDomain === undefined,
    path,
    expiresAt: expiryOf(attributes, now),
    secure,
    httpOnly,
    sameSite,
    setBy: host,
  };
}
