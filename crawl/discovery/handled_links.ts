/** Most links of a page, such as its menus, stand on every page of the site. This spares parsing and queuing them again. */
import { originOf } from "../url_key.ts";

const MOST_REMEMBERED = 200_000;
const SLASH = "/".charCodeAt(0);
const QUESTION_MARK = "?".charCodeAt(0);
const SPACE = " ".charCodeAt(0);

/** By `href`: the least depth at which the link has been handled. */
type Depths = Map<string, number>;

/** The handled links, as one page spells them. */
export interface HandledLinksOfPage {
  /** A link that is met at a lesser depth must be handled again, since it may now be within the limit on depth. */
  has(href: string, depth: number): boolean;
  add(href: string, depth: number): void;
}

/** What a link is resolved against. It is nothing that we can name if only parsing the link can tell where it leads. */
function anchorOf(href: string): "none" | "origin" | "folder" | undefined {
  // An empty link and `?page=2` depend on the page's own name, not just on its folder.
  if (href === "") return undefined;
  const first = href.charCodeAt(0);
  if (first === QUESTION_MARK) return undefined;
  if (first === SLASH) return "origin";
  if (href.startsWith("http://") || href.startsWith("https://")) return "none";
  // Leading white space or a scheme could hide any of the cases above.
  return first <= SPACE || href.includes(":") ? undefined : "folder";
}

/** A link is a slice of the text of all its page's links, which it would keep in memory. This copy is not. */
function detached(href: string): string {
  return JSON.parse(JSON.stringify(href));
}

/** The links that have been queued or skipped. Forgetting one costs only time, since the queue finds repeats too. */
export class HandledLinks {
  /** By the origin or the folder that the links are resolved against. Whole URLs are under "". */
  readonly #depthsByAnchor = new Map<string, Depths>();
  #count = 0;

  /** `base` is what the page's links are resolved against. */
  onPage(base: string): HandledLinksOfPage {
    if (this.#count > MOST_REMEMBERED) this.#forgetAll();
    const withoutQuery = base.split("?", 1)[0];
    const anchors = {
      none: "",
      origin: originOf(base),
      folder: withoutQuery.slice(0, withoutQuery.lastIndexOf("/") + 1),
    };
    const depthsByKind = {
      none: this.#depthsByAnchor.get(anchors.none),
      origin: this.#depthsByAnchor.get(anchors.origin),
      folder: this.#depthsByAnchor.get(anchors.folder),
    };
    return {
      has: (href, depth) => {
        const kind = anchorOf(href);
        const handledAt = kind && depthsByKind[kind]?.get(href);
        return handledAt !== undefined && handledAt <= depth;
      },
      add: (href, depth) => {
        const kind = anchorOf(href);
        if (!kind) return;
        depthsByKind[kind] ??= this.#depthsAt(anchors[kind]);
        depthsByKind[kind].set(detached(href), depth);
        this.#count++;
      },
    };
  }

  #depthsAt(anchor: string): Depths {
    if (!this.#depthsByAnchor.has(anchor)) this.#depthsByAnchor.set(anchor, new Map());
    return this.#depthsByAnchor.get(anchor)!;
  }

  #forgetAll(): void {
    this.#depthsByAnchor.clear();
    this.#count = 0;
  }
}
