/** Resolving a page's links. The base is parsed and copied for each link, so a huge one must not be used. */

export const LONGEST_BASE = 8000;
/** A URL with a scheme and a host, or a path from the root. */
const NEEDS_ONLY_ORIGIN = /^\s*(?:[a-z][a-z\d+.-]*:\/\/|[/\\])/i;

/** Like `URL.parse`. But under a base past the limit, a link that depends on the base's path gives `null`. */
export function resolveUrl(href: string | URL, base?: string): URL | null {
  if (base === undefined || base.length <= LONGEST_BASE) return URL.parse(href, base);
  if (!NEEDS_ONLY_ORIGIN.test(String(href))) return null;
  const origin = base.slice(0, LONGEST_BASE).split("/", 3).join("/");
  return URL.parse(href, origin);
}
