/** Telling whether two URLs are the same page. What is requested is always the URL as it was linked. */
import { hash } from "node:crypto";
import { resolveUrl } from "../html/resolve.ts";

/** A URL longer than this is never queued: its entry must fit in a stored value. */
export const LONGEST_URL = 8000;
/** A longer key is replaced by its hash, so that it fits in a key of the state. */
const LONGEST_KEY = 300;
/** The limit of the DNS, with a final dot. */
const LONGEST_HOSTNAME = 254;
const TRACKING_PARAMETER =
  /^(utm_\w+|gclid|gbraid|wbraid|dclid|fbclid|msclkid|yclid|twclid|igshid|mc_[ce]id|_ga|_gl)(=|$)/i;
/** The characters that mean the same whether they are percent-encoded or not (RFC 3986, section 2.3). */
const UNRESERVED = /[\w.~-]/;

/** `#/products` and `#!products`. A lone `#/` is the page without a route. */
const ROUTE = /^#(!\/?|\/)[^/]/;

/** The fragment by which a page's scripts choose what to show, if the URL has one. Otherwise it is empty. */
export function routeIn(url: string | URL): string {
  if (!String(url).includes("#")) return "";
  const hash = URL.parse(url)?.hash ?? "";
  return ROUTE.test(hash) ? hash : "";
}

/** An http or https URL without credentials or fragment, or `undefined` if the text is no such URL. */
export function webUrl(input: string | URL, base?: string): URL | undefined {
  const url = resolveUrl(input, base);
  if (!url) return undefined;
  if (url.protocol !== "http:" && url.protocol !== "https:") return undefined;
  if (url.hostname.length > LONGEST_HOSTNAME) return undefined;
  // Each setter parses the URL again, so call one only where it may be needed.
  if (url.href.includes("@")) {
    url.password = "";
    url.username = "";
  }
  if (url.href.includes("#")) url.hash = "";
  return url;
}

/** The same for a URL that the user gave, where a bad one is an error. */
export function givenUrl(input: string | URL): URL {
  const url = webUrl(input);
  if (!url) throw new TypeError(`"${input}" is not an http or https URL`);
  if (hasCredentials(input)) throw new TypeError(`The URL for ${url.host} holds credentials: put them in a header`);
  return url;
}

function hasCredentials(input: string | URL): boolean {
  // This spares most URLs a second parse.
  if (!String(input).includes("@")) return false;
  const { username, password } = new URL(input);
  return username !== "" || password !== "";
}

/** The host and port of a URL that `webUrl` has given, without the cost of parsing it again. */
export function hostOf(href: string): string {
  return href.split("/", 3)[2];
}

/** The same for its origin. */
export function originOf(href: string): string {
  return href.slice(0, href.indexOf("/", "https://".length));
}

/** Text that is the same for all spellings of a URL. `URL` has already seen to case and default ports. */
export function urlKey(href: string): string {
  const key = normalizedUrl(href);
  return key.length > LONGEST_KEY ? hash("sha256", key, "base64url") : key;
}

/** The URL without tracking parameters, and with one spelling for each escape. */
export function normalizedUrl(href: string): string {
  return withoutTracking(normalizeEscapes(href));
}

/** `%7e` becomes `~`, and `%2f` becomes `%2F`. */
function normalizeEscapes(href: string): string {
  if (!href.includes("%")) return href;
  return href.replace(/%[\da-f]{2}/gi, (escape) => {
    const character = String.fromCharCode(parseInt(escape.slice(1), 16));
    return UNRESERVED.test(character) ? character : escape.toUpperCase();
  });
}

/** Drops tracking parameters and empty ones from the query. The others keep their order. */
function withoutTracking(href: string): string {
  const questionMark = href.indexOf("?");
  if (questionMark < 0) return href;
  const beforeQuery = href.slice(0, questionMark);
  const parameters = href.slice(questionMark + 1).split("&");
  const kept = parameters.filter((parameter) => parameter !== "" && !TRACKING_PARAMETER.test(parameter));
  return kept.length ? `${beforeQuery}?${kept.join("&")}` : beforeQuery;
}
