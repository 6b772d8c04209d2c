/** What an element's classes say of the template that it comes from. */
import type { Element } from "./nodes.ts";

/** How much of a class is read. */
const MAX_CLASS_LENGTH = 100;

/** The class that names an element's kind. Later classes tell its state, such as `odd` or `accepted`. */
export function firstClass(element: Element): string {
  return element.getAttribute("class")?.slice(0, MAX_CLASS_LENGTH).match(/[^\s\d]+/)?.[0] ?? "";
}
