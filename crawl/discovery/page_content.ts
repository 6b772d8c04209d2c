/**
 * What a page offers, less what it only echoes: its own URL, and the time. Two pages are taken to be the same only if
 * all the rest is, so this reads the whole page, and keeps every number and id.
 */
import { unescape } from "node:querystring";
import { shortHash } from "../../common/short_hash.ts";
import type { CrawledPage } from "../extract/crawled_page.ts";
import { carriedUrl, nameOf, parametersOf, returnParameter, valueOf, withoutQuery, withParameters } from "./query.ts";
import { originOf, webUrl } from "../url_key.ts";

/** `14:05`, `2:05:07.123 PM` */
export const TIME_OF_DAY = /\d\d?:(\d\d)(?::\d\d(?:[.,]\d+)?)?/g;
/** In seconds or milliseconds. */
const UNIX_TIME = /\b(\d{10})(?:\d{3}|\.\d+)?\b/g;
const REQUEST_NOISE = /\b(request|req|trace|ray)[ _-]?id\b\W{0,4}[\w-]+|\b\d+(\.\d+)? ?(ms|seconds)\b/gi;
const CLOCK_TOLERANCE_MINUTES = 2;
/** Time zones differ by multiples of this. */
const ZONE_MINUTES = 30;

export function digestOf(text: string): string {
  return shortHash(text, 16);
}

/** The text without what may only tell of one request: its id, and how long it took. */
export function withoutNoise(text: string): string {
  return text.replace(REQUEST_NOISE, "");
}

/** A time that is not about now is content, as in a timetable. */
function withoutClock(text: string, now: Date): string {
  return text
    .replace(TIME_OF_DAY, (time, minute) => {
      const apart = Math.abs(Number(minute) - now.getUTCMinutes()) % ZONE_MINUTES;
      return Math.min(apart, ZONE_MINUTES - apart) <= CLOCK_TOLERANCE_MINUTES ? "" : time;
    })
    .replace(UNIX_TIME, (time, seconds) => {
      return Math.abs(Number(seconds) - now.getTime() / 1000) <= CLOCK_TOLERANCE_MINUTES * 60 ? "" : time;
    });
}

function withoutOwnUrl(text: string, url: string): string {
  const path = url.slice(originOf(url).length);
  const parameters = parametersOf(url);
  const carried = parameters.map(carriedUrl).filter((href) => href !== undefined);
  const spellings = [url, path, ...carried, parameters.join("&")]
    .flatMap((part) => [part, unescape(part), encodeURIComponent(part)])
    .filter((spelling) => spelling.length > 1)
    .sort((first, second) => second.length - first.length);
  let rest = text;
  for (const spelling of spellings) rest = rest.replaceAll(spelling, "");
  // The home page's path is a lone slash, which can't be told from any other.
  return rest.replaceAll("/", "");
}

/** The content of one page. Each part is worked out when it is first asked for. */
export class PageContent {
  #queryLinks?: string[];
  #text?: string;

  /** `hrefs` are its links as it spells them. `standardUrl` takes session ids and the like out of a URL. */
  constructor(
    readonly page: CrawledPage,
    readonly hrefs: string[],
    readonly standardUrl: (href: string) => string,
  ) {}

  /** The links that have parameters, made absolute. */
  get queryLinks(): string[] {
    if (this.#queryLinks) return this.#queryLinks;
    const { base } = this.page;
    this.#queryLinks = this.hrefs.filter((href) => /[?;]/.test(href)).flatMap((href) => webUrl(href, base)?.href ?? []);
    return this.#queryLinks;
  }

  /** All its links in their standard spelling, but for those that only carry its own URL. */
  get links(): string[] {
    const { base, url } = this.page;
    const absolute = this.hrefs.flatMap((href) => webUrl(href, base)?.href ?? []);
    return absolute.filter((href) => !returnParameter(url, href)).map(this.standardUrl);
  }

  /** A digest of where the page leads, apart from other views of itself. It needs no tree. */
  linksDigest(): string {
    const own = this.standardUrl(this.page.url);
    const ownPath = withoutQuery(own);
    const ownParameters = parametersOf(own);
    const ownNames = ownParameters.map(nameOf);
    // A site may hand a setting on to all its links. A number is more likely to say which item a link is for.
    const settings = ownParameters.filter((parameter) => !/^\d+$/.test(valueOf(parameter)));
    const firstPage = ownPath.slice(originOf(own).length);
    const links = this.hrefs.filter((href) => !/[?;]/.test(href) && href !== firstPage && href !== ownPath);
    for (const href of this.queryLinks) {
      if (returnParameter(this.page.url, href)) continue;
      const link = this.standardUrl(href);
      const parameters = parametersOf(link);
      const isOtherView = withoutQuery(link) === ownPath && (
        parameters.every((parameter) => ownNames.includes(nameOf(parameter))) ||
        ownParameters.every((parameter) => parameters.includes(parameter))
      );
      if (!isOtherView) links.push(withParameters(link, parameters.filter((part) => !settings.includes(part))));
    }
    return digestOf(links.join("\n"));
  }

  /** The text that a reader sees, with the page's images and embedded data. For other types than HTML, the body. */
  get wholeText(): string {
    const { page } = this;
    return withoutClock(page.isHtml ? this.#partsOfHtml().join("\n") : page.text(), page.fetchedAt);
  }

  /** The same without the page's own URL. */
  get text(): string {
    this.#text ??= withoutOwnUrl(this.wholeText, this.page.url).replace(/\s+/g, " ");
    return this.#text;
  }

  /** A digest of links and text. */
  digest(): string {
    return this.linksDigest() + digestOf(this.text);
  }

  #partsOfHtml(): string[] {
    const { page } = this;
    const sources = page.getAll("[src]:not(script)::attr(src)");
    const data = page.querySelectorAll("script[type*=json]").map((script) => script.textContent);
    return [page.title ?? "", page.plainText, ...sources, ...data];
  }
}
