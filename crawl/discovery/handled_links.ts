/** Most links of a page, such as its menus, stand on every page of the site. This spares parsing and queuing them again. */
import { originOf } from "../url_key.ts";

const MOST_REMEMBERED = 200_000;
/** Each id has a copy of its folder, and a map is slow with long keys. */
const LONGEST_FOLDER = 300;
const SLASH = "/".charCodeAt(0);
const QUESTION_MARK = "?".charCodeAt(0);
const SPACE = " ".charCodeAt(0);

/**
 * Returns a function that gives a link's id: text that stands for the same URL on whichever page it is found.
 * `base` is what the page's links are resolved against. A link has no id if only parsing it can tell where it leads.
 */
export function linkIdsFor(base: string): (href: string) => string | undefined {
  const origin = originOf(base);
  const withoutQuery = base.split("?", 1)[0];
  const folder = withoutQuery.slice(0, withoutQuery.lastIndexOf("/"));
  return (href) => {
    // An empty link and `?page=2` depend on the page's own name, not just on its folder.
    if (href === "") return undefined;
    const first = href.charCodeAt(0);
    if (first === QUESTION_MARK) return undefined;
    if (first === SLASH) return origin + href;
    if (href.startsWith("http://") || href.startsWith("https://")) return href;
    // Leading white space or a scheme could hide any of the cases above.
    if (first <= SPACE || href.includes(":")) return undefined;
    if (folder.length > LONGEST_FOLDER) return undefined;
    return `${folder}\n${href}`;
  };
}

/** The links that have been queued or skipped. Forgetting one costs only time, since the queue finds repeats too. */
export class HandledLinks {
  /** By link id: the least depth at which the link has been handled. */
  readonly #depths = new Map<string, number>();

  /** A link that is met at a lesser depth must be handled again, since it may now be within the limit on depth. */
  has(id: string, depth: number): boolean {
    const handledAt = this.#depths.get(id);
    return handledAt !== undefined && handledAt <= depth;
  }

  add(id: string, depth: number): void {
    // The id may be a slice of the page's text, which would keep the whole page in memory. A clone is not.
    this.#depths.set(structuredClone(id), depth);
  }

  /** Forgets all links once there are too many. */
  trim(): void {
    if (this.#depths.size > MOST_REMEMBERED) this.#depths.clear();
  }
}
