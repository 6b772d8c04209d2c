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
