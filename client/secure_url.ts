/** Which URLs a browser counts as secure. */

/** Whether a URL is https, or is on this machine, where nobody can listen in ("potentially trustworthy"). */
export function isSecureUrl({ protocol, hostname }: URL): boolean {
  if (protocol === "https:") return true;
  if (hostname === "localhost" || hostname.endsWith(".localhost")) return true;
  return hostname === "[::1]" || /^127(\.\d+){3}$/.test(hostname);
}
