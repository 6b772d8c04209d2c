/** The bound of `noParent`: on a start host, only what lies in the folder of a start URL, or below it. */
import { type StartList, startRequestOf } from "./start_list.ts";

/** The same folder under http and https, and with or without `www.`, is one folder. */
function siteOf({ host }: URL): string {
  return host.replace(/^www\./, "");
}

export class StartFolders {
  /** By site: the paths of its folders, each ending in a slash. */
  readonly #folders = new Map<string, Set<string>>();

  /** As in wget, the folder of `/docs/intro` is `/docs/`, and that of `/docs/intro/` is itself. */
  constructor(list: StartList) {
    for (const start of list.urls) {
      const url = new URL(startRequestOf(start).url);
      const folders = this.#folders.get(siteOf(url)) ?? new Set();
      folders.add(url.pathname.slice(0, url.pathname.lastIndexOf("/") + 1));
      this.#folders.set(siteOf(url), folders);
    }
  }

  /** Hosts with no start URL are not bound. */
  contains(url: URL): boolean {
    const folders = this.#folders.get(siteOf(url));
    if (!folders) return true;
    const path = url.pathname;
    for (let slash = 0; slash >= 0; slash = path.indexOf("/", slash + 1)) {
      if (folders.has(path.slice(0, slash + 1))) return true;
    }
    return false;
  }
}
