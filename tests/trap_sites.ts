/** Sites with traps, and real sites that look like them. Each is a function from a request's URL to its reply. */
import { links } from "./helpers.ts";

export const anchors = (hrefs) => links(...hrefs.map((href) => href.replaceAll("&", "&amp;"))).body;
export const range = (count, first = 1) => Array.from({ length: count }, (_, i) => first + i);
export const pagesOf = (count) => ["/", ...range(count - 1).map((n) => `/p${n}`)];
const own = (url) => url.pathname + url.search;
const echo = (url) => `<footer>${own(url).replaceAll("&", "&amp;")} at ${new Date().toISOString()}</footer>`;
const withParameter = (url, parameter) => `${own(url)}${url.search ? "&" : "?"}${parameter}`;
const token = () => crypto.randomUUID().replaceAll("-", "");

/** The last page has no links, so its bytes never change. With `isSticky`, an id in the URL is handed on. */
export function sessionSite({ spelling = "?sid=", cookie = "sid", newId = token, isSticky = false } = {}) {
  return (url, request) => {
    const [path, givenId] = own(url).split(spelling);
    if (path === "/p4") return { body: "The end" };
    if (request.headers.has("cookie")) return { body: path + anchors(pagesOf(5)) };
    const keepsId = isSticky && givenId;
    const id = keepsId ? givenId : newId();
    const body = path + anchors(pagesOf(5).map((page) => page + spelling + id));
    return { body, headers: { "set-cookie": keepsId ? null : `${cookie}=${id}; Path=/` } };
  };
}

export function loginSite({ pages = 5, name = "back", encode = encodeURIComponent } = {}) {
  return (url) => {
    const forms = ["/login", "/register"].map((path) => `${path}?${name}=${encode(own(url))}`);
    return { body: `<h1>${url.pathname.slice(1)}</h1>${anchors([...pagesOf(pages), ...forms])}${echo(url)}` };
  };
}

export function languageSite({ pages = 5, languages = ["en", "de", "fr"], heeded = -1 } = {}) {
  return (url) => {
    const language = url.searchParams.getAll("lang").at(heeded);
    const switches = languages.map((other) => withParameter(url, `lang=${other}`));
    return { body: `<h1>${url.pathname} in ${language}</h1>${anchors([...pagesOf(pages), ...switches])}${echo(url)}` };
  };
}

/** `content` gives what page n shows. Each page links to the `ahead` next ones, up to `end`. */
export function listingSite(content, { name = "page", size = 1, ahead = 1, end = Infinity } = {}) {
  return (url) => {
    if (url.pathname !== "/") return { body: `Item ${url.pathname}` };
    const n = Number(url.searchParams.get(name) ?? size) / size;
    const pager = range(ahead, n + 1).filter((next) => next <= end)
      .map((next) => `<a href="/?${name}=${next * size}">${next}</a>`);
    return { body: `${content(n, url)} ${pager.join(" ")}` };
  };
}

/** It goes on for ever, with the items of page `last`. */
export function endlessListing(last, options = {}) {
  return listingSite((n, url) => {
    const items = range(3, 3 * Math.min(n, last)).map((item) => `/item/${item}`);
    const list = options.textOnly ? items.join(" ") : anchors(items);
    return `<title>Page ${n}</title>${list}${echo(url)}`;
  }, options);
}

export function filterSite(filters = ["a=1", "b=1", "c=1", "d=1", "e=1"], { offersActive = false } = {}) {
  return (url) => {
    const active = url.search.slice(1).split("&");
    const offered = filters.filter((filter) => offersActive || !active.includes(filter));
    const chosen = filters.flatMap((filter, i) => active.includes(filter) ? [i] : []);
    const body = `<p>Results ${chosen}</p>${anchors(offered.map((filter) => withParameter(url, filter)))}`;
    return { body: body + echo(url) };
  };
}
