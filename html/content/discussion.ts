/** Tells a forum's thread, where what readers wrote is the content, from an article with comments under it. */
import { type Document, ELEMENT_NODE, nextNode } from "../nodes.ts";

/** The types of schema.org for threads and for questions with answers. */
const THREAD_TYPE = /\b(?:DiscussionForumPosting|QAPage)\b/;

/** The usual parts of a thread's address. */
const THREAD_URL = /[/.](?:forums?|threads?|discussions?|questions|comments|viewtopic|showthread|community)[/.]/;

/** Whether the page's address or its structured data says that it is a discussion. */
export function isDiscussion(document: Document): boolean {
  if (THREAD_URL.test(document.URL)) return true;
  for (let node = document.firstChild; node; node = nextNode(node, document)) {
    if (node.nodeType !== ELEMENT_NODE) continue;
    const isJsonLd = node.localName === "script" && node.getAttribute("type") === "application/ld+json";
    const types = isJsonLd ? node.textContent : node.getAttribute("itemtype");
    if (types && THREAD_TYPE.test(types)) return true;
  }
  return false;
}
