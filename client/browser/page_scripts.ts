/** The JavaScript that we run in a page. It is text, since it needs the browser's DOM and not Deno's types. */

/** Runs before the page's own scripts. A page that finds none of these goes on without them. */
export const REMOVE_FEATURES = `
  delete globalThis.RTCPeerConnection;
  delete globalThis.webkitRTCPeerConnection;
  delete globalThis.WebTransport;
  delete globalThis.SharedWorker;
  // A service worker would download the whole site for use offline.
  delete Navigator.prototype.serviceWorker;
`;

/** What {@linkcode TAKE_SNAPSHOT} gives. */
export interface Snapshot {
  /** The document's URL at this moment. */
  url: string;
  /** Absent while the document is still being parsed. */
  html?: string;
  /** Whether the page shows no text at all. */
  isBlank?: boolean;
}

/**
 * A function of the URL that the document came from. It runs in a world of its own, where the page can't have changed
 * the DOM's methods. It works on a copy in an inert document, so that the page sees nothing and nothing is loaded.
 */
export const TAKE_SNAPSHOT = `(fetchedUrl) => {
  const url = location.href;
  if (document.readyState === "loading") return { url };
  const inert = document.implementation.createHTMLDocument();
  let isBlank = true;

  // What a reader sees: a shadow tree in its host's place, and in a slot the nodes that are assigned to it.
  function shownChildren(node) {
    if (node.shadowRoot instanceof ShadowRoot) return node.shadowRoot.childNodes;
    const assigned = node instanceof HTMLSlotElement ? node.assignedNodes() : [];
    return assigned.length > 0 ? assigned : node.childNodes;
  }

  function copyOf(node) {
    const copy = inert.importNode(node, node instanceof HTMLTemplateElement);
    for (const child of shownChildren(node)) {
      // Our parser has scripting off, and would take "You need to enable JavaScript" for content.
      if (child.localName === "noscript") continue;
      if (isBlank && child instanceof Text && child.data.trim() !== "") {
        isBlank = ["script", "style", "title"].includes(node.localName);
      }
      Node.prototype.appendChild.call(copy, copyOf(child));
    }
    return copy;
  }

  const root = document.documentElement ? copyOf(document.documentElement) : inert.documentElement;
  for (const meta of root.querySelectorAll("meta[charset]")) meta.setAttribute("charset", "utf-8");
  for (const meta of root.querySelectorAll("meta[http-equiv=content-type i]")) {
    meta.setAttribute("content", "text/html; charset=utf-8");
  }
  // After history.pushState, relative links no longer start from the URL that was fetched.
  if (url.split("#")[0] !== fetchedUrl && !root.querySelector("base[href]")) {
    const base = inert.createElement("base");
    base.setAttribute("href", url);
    (root.querySelector("head") ?? root).prepend(base);
  }
  const doctype = document.doctype ? new XMLSerializer().serializeToString(document.doctype) : "";
  return { url, html: doctype + root.outerHTML, isBlank };
}`;

/** Whether a box has more to show further down. The last pixel may be lost to rounding. */
const HAS_MORE = `(box) => box.scrollTop + box.clientHeight < box.scrollHeight - 1`;

/** A function that gives what a reader would scroll next: a box that the window has reached, or else the window. */
const NEXT_SCROLLER = `() => {
  const hasMore = ${HAS_MORE};
  const windowBox = document.scrollingElement;
  // A lower one is a field of a form, or the like.
  const leastHeight = 100;

  // The styles don't always tell: the body's overflow, for one, is that of the window.
  function canMove(box) {
    const top = box.scrollTop;
    box.scrollTo({ top: top + 1, behavior: "instant" });
    const hasMoved = box.scrollTop !== top;
    box.scrollTo({ top, behavior: "instant" });
    return hasMoved;
  }

  function isNext(box) {
    if (box === windowBox || box.clientHeight < leastHeight || !hasMore(box)) return false;
    const isForReaders = ["auto", "scroll"].includes(getComputedStyle(box).overflowY);
    return isForReaders && box.getBoundingClientRect().top < innerHeight && canMove(box);
  }

  function findBox(root) {
    for (const element of root.querySelectorAll("*")) {
      const found = isNext(element) ? element : element.shadowRoot && findBox(element.shadowRoot);
      if (found) return found;
    }
  }

  const windowHasMore = windowBox && hasMore(windowBox) && canMove(windowBox);
  return findBox(document) ?? (windowHasMore ? windowBox : undefined);
}`;

export const CAN_SCROLL = `() => (${NEXT_SCROLLER})() !== undefined`;

/** What {@linkcode SCROLL_SCREEN} gives. `reached-end`: it has moved, and that box or the window has no more for now. */
export type ScrollStep = "moved" | "reached-end" | "nothing-to-scroll";

/** A function that scrolls down by a screen. A jump to the bottom would pass over the end of a list above a tall footer. */
export const SCROLL_SCREEN = `() => {
  const box = (${NEXT_SCROLLER})();
  if (!box) return "nothing-to-scroll";
  // A list loads more only while its end is in the window.
  if (box !== document.scrollingElement) box.scrollIntoView({ block: "nearest", behavior: "instant" });
  box.scrollBy({ top: Math.min(box.clientHeight, innerHeight), behavior: "instant" });
  return (${HAS_MORE})(box) ? "moved" : "reached-end";
}`;

export const TEXT_LENGTH = `() => document.body?.innerText.length ?? 0`;

export const NEXT_FRAME = `() => new Promise((resolve) => requestAnimationFrame(() => resolve()))`;
