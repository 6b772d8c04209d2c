/** What the formats of cookie files have in common. Their errors say where a fault is, never what stands there. */
import { isIPv6 } from "node:net";
import type { Cookie } from "./cookie.ts";

/** The cookies of a file, and the way to write others in the same format. */
export interface CookieFile {
  cookies: Cookie[];
  serialize(cookies: Cookie[]): Uint8Array;
}

/** As seconds this would be past the year 30,000, and as milliseconds it is in 2001. */
const LEAST_MILLISECONDS = 1e12;
const LATEST_EXPIRY = Date.UTC(9999, 11, 31, 23, 59, 59);

/** curl and wget write IPv6 without brackets. What is an address as it stands, such as `::1:80`, is taken to be one. */
function withBrackets(host: string): string {
  if (isIPv6(host)) return `[${host}]`;
  const address = host.replace(/:\d+$/, "");
  return isIPv6(address) ? `[${address}]${host.slice(address.length)}` : host;
}

/** Reads a host as files have it: perhaps with a leading dot, with a port, or as IPv6 without brackets. */
export function parseHost(text: string): { domain: string; port?: string } | undefined {
  const host = withBrackets(text.replace(/^\./, ""));
  if (/[\s/\\?#@]/.test(host)) return undefined;
  const domain = URL.parse(`http://${host}/`)?.hostname;
  if (!domain) return undefined;
  return { domain, port: /:(\d+)$/.exec(host)?.[1] };
}

/** Reads seconds or milliseconds since 1970. Programs write 0 or -1 for a session cookie. */
export function parseExpiry(time: number): number | undefined {
  if (time <= 0) return undefined;
  const milliseconds = time >= LEAST_MILLISECONDS ? time : time * 1000;
  return Math.min(milliseconds, LATEST_EXPIRY);
}

/** The host that set a cookie, where a later run needs that: to share the cookie, or to judge its expiry. */
export function setterToSave({ setBy, hostOnly, expiresAt }: Cookie): string | undefined {
  return hostOnly && expiresAt === undefined ? undefined : setBy;
}

export function expirySeconds({ expiresAt }: Cookie): number | undefined {
  return expiresAt === undefined ? undefined : Math.ceil(expiresAt / 1000);
}
