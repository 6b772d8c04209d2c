/** Tells what opens on top of a page from what unfolds within it. */
import { nameSet } from "../ascii.ts";
import type { Element } from "../nodes.ts";

const ROLES = nameSet("dialog alertdialog alert status menu listbox tooltip navigation search");

/** Words of a class or an id. */
const NAMES = /modal|popup|dialog|drawer|dropdown|tooltip|menu|cookie|consent/i;

/** Whether an element is a dialog, a menu or the like. Such a thing is no part of the text while it is closed. */
export function isPopUp(element: Element): boolean {
  if (element.localName === "dialog" || element.localName === "nav") return true;
  return element.attributes.some(({ name, value }) => {
    if (name === "class" || name === "id") return NAMES.test(value);
    return name === "popover" || name === "aria-modal" || (name === "role" && ROLES.has(value));
  });
}
