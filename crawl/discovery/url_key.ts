/** Telling whether two URLs are the same page. What is requested is always the URL as it was linked. */
import { hash } from "node:crypto";

const TRACKING = /^(utm_\w+|gclid|gbraid|wbraid|dclid|fbclid|msclkid|yclid|twclid|igshid|mc_[ce]id|_ga|_gl)(=|$)/i;
const LONGEST_KEY = 300;
/** A URL longer than this is never queued: its entry must fit in a stored value. */
export const LONGEST_URL = 8000;

/** The host and port of a URL that `webUrl` has given, without the cost of parsing it again. */
export function hostOf(href: string): string {
  return href.split("/", 3)[2];
}

/** An http or https URL without credentials or fragment, or `undefined` if the text is no such URL. */
export function webUrl(input: string | URL, base?: string): URL | undefined {
  const url = URL.parse(input, base);
  if (!url || !url.href.startsWith("http") || !/^https?:$/.test(url.protocol) || url.hostname.length > 254) return;
  if (url.href.includes("@")) url.username = url.password = "";
  if (url.href.includes("#")) url.hash = "";
  return url;
}

/** The same for a URL that the user gave, where a bad one is an error. */
export function givenUrl(input: string | URL): URL {
  const url = webUrl(input);
  if (!url) throw new TypeError(`"${input}" is not an http or https URL`);
  if (String(input).includes("@") && new URL(input).href.split("#", 1)[0] !== url.href) {
    throw new TypeError(`The URL for ${url.host} holds credentials: put them in a header`);
  }
  return url;
}

/** One spelling for percent-encoding, and no tracking parameters. `URL` has seen to case and default ports. */
export function urlKey(href: string): string {
  let key = href;
  if (key.includes("%")) {
    key = key.replace(/%[\da-f]{2}/gi, (escape) => {
      const char = String.fromCharCode(parseInt(escape.slice(1), 16));
      return /[\w.~-]/.test(char) ? char : escape.toUpperCase();
    });
  }
  const query = key.indexOf("?");
  if (query >= 0) {
    const kept = key.slice(query + 1).split("&").filter((pair) => pair && !TRACKING.test(pair));
    key = key.slice(0, query) + (kept.length ? "?" + kept.join("&") : "");
  }
  return key.length > LONGEST_KEY ? hash("sha256", key, "base64url") : key;
}
