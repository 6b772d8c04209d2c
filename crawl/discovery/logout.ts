/** Links that plainly log a visitor out. A crawl that is logged in doesn't follow them. */
import type { CrawledPage } from "../extract/crawled_page.ts";
import { webUrl } from "../url_key.ts";

const WORDS = "(?:log|sign)[-_ ]?(?:out|off)|abmelden|ausloggen|d[eé]connexion|cerrar[-_ ]sesi[oó]n|end[-_]?session";
/** A whole path segment, or a whole name or value in the query. An article on how to log out is no such link. */
const LOGOUT_PART = new RegExp(`^(?:(?:user|customer|account|do)[-_]?)?(?:${WORDS})(?:\\.\\w{2,6})?$`, "i");
const LOGOUT_LABEL = new RegExp(`^(?:${WORDS})(?: \\(.*\\))?$`, "i");
const MENTIONS_LOGOUT = new RegExp(WORDS, "i");

export function isLogoutUrl({ pathname, search }: URL): boolean {
  return (pathname + search).split(/[/?&=;]|%2F/i).some((part) => LOGOUT_PART.test(part));
}

/** The URLs of the page's links whose text says that they log out. */
export function labelledLogoutUrls(page: CrawledPage): Set<string> {
  const urls = new Set<string>();
  if (!page.isHtml || !MENTIONS_LOGOUT.test(page.text())) return urls;
  for (const link of page.querySelectorAll("a[href]")) {
    const url = LOGOUT_LABEL.test(link.textContent.trim()) ? webUrl(link.getAttribute("href")!, page.base) : undefined;
    // A link to the page itself, such as `href="#"`, logs out by a script.
    if (url && url.href !== page.url) urls.add(url.href);
  }
  return urls;
}
