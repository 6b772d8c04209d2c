/** The RSL licences that a page links to, or holds. */
import { Buffer } from "node:buffer";
import { parseHtml } from "../../html/mod.ts";
import { isTreeTooLarge } from "../../html/tree_size.ts";
import type { PageResult } from "../../mod.ts";

/** What a page says of its licences. */
export interface PageLicences {
  urls: string[];
  /** The XML of those that stand in the page itself. */
  inline: string[];
}

const RSL_TYPE = "application/rsl+xml";
/** RFC 8288: a target, and its parameters up to the next one. */
const LINK_VALUE = /<(?<target>[^<>]*)>(?<parameters>[^<]*)/g;
const LICENSE_RELATION = /;\s*rel\s*=\s*(?:"(?:[^"]*\s)?)?license\b/i;

function urlsInLinkHeader(header: string): string[] {
  const links = [...header.matchAll(LINK_VALUE)].map(({ groups }) => groups!);
  // Without the type, it is a licence for people to read, such as one of Creative Commons.
  const isRsl = (parameters: string) => LICENSE_RELATION.test(parameters) && parameters.includes(RSL_TYPE);
  return links.filter(({ parameters }) => isRsl(parameters)).map(({ target }) => target);
}

/** Building a tree is slow, and few pages name the type at all. */
function mayHaveRslMarkup({ headers, body }: PageResult): boolean {
  const isHtml = /html/i.test(headers.get("content-type") ?? "html");
  return isHtml && Buffer.from(body.buffer, body.byteOffset, body.length).includes("application/rsl");
}

/** The markup of a page whose tree is too large is not read. Such a page fails in any case. */
export function licencesOfPage(page: PageResult, maxBytes: number | undefined): PageLicences {
  const urls = urlsInLinkHeader(page.headers.get("link") ?? "");
  if (!mayHaveRslMarkup(page) || isTreeTooLarge(page.text(), maxBytes)) return { urls, inline: [] };
  const document = parseHtml(page.text(), { url: page.url });
  urls.push(...document.getAll(`link[rel~="license" i][type="${RSL_TYPE}"]::url`));
  const scripts = document.querySelectorAll(`script[type="${RSL_TYPE}"]`);
  return { urls, inline: scripts.map((script) => script.textContent) };
}
