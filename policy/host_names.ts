/** The spelling of host names. A policy knows a host by its name alone, whatever the port. */

/** What the URL parser would accept and drop or reinterpret: a path, a user name, a port, a star or a first dot. */
const MORE_THAN_A_NAME = /[/\s*@?#\\]|:\d*$|^\./;

export function withoutPort(host: string): string {
  return host.replace(/:\d+$/, "");
}

/** `example.com.` is the same host as `example.com`. */
export function withoutFinalDot(hostname: string): string {
  return hostname.replace(/\.$/, "");
}

/** A key of `domains` as `URL` spells a host: in lower case and in ASCII. It is `undefined` if the key is no name. */
export function canonicalDomain(name: string): string | undefined {
  const wildcard = name.startsWith("*.") ? "*." : "";
  const host = name.slice(wildcard.length);
  if (MORE_THAN_A_NAME.test(host)) return undefined;
  const url = URL.parse(`http://${host}`);
  return url ? wildcard + withoutFinalDot(url.hostname) : undefined;
}
