/** Finds the hidden elements that a click unfolds: the panel of a tab, or the answer under a question. */
import { nameSet, splitOnSpace } from "../ascii.ts";
import { leadingElement, neighbour } from "../neighbours.ts";
import { type Element, ELEMENT_NODE, nextNode, nextNodeOutside } from "../nodes.ts";
import { oncePerPage } from "../once_per_page.ts";
import { styleOf } from "../style.ts";
import { isPopUp } from "./pop_ups.ts";

/** What the common libraries of tabs and accordions call a panel. */
const PANEL_CLASS =
  /(?:\b|_)(?:tab|tabs|accordion|faq|collapsible|expand(?:er|able)|toggle)[-_]{0,2}(?:pane|panel|content|body|answer)/i;

/** How Bootstrap's buttons and links name what they unfold, as in `data-target="#answer"`. */
const TARGET_ATTRIBUTES = nameSet("href data-target data-bs-target");
const TOGGLE_ATTRIBUTES = nameSet("aria-expanded data-toggle data-bs-toggle");

/** Whether a hidden element is one that the reader can unfold. */
export function isFolded(element: Element): boolean {
  return followsItsToggle(element) || isPanel(element) || isWrapperOfPanel(element);
}

/** What is hidden may be a wrapper that animates the panel. */
function isWrapperOfPanel({ children }: Element): boolean {
  const drawn = children.filter((child) => styleOf(child).display !== "none");
  return drawn.length === 1 && isPanel(drawn[0]);
}

function isPanel(element: Element): boolean {
  if (isTabPanel(element) || PANEL_CLASS.test(element.getAttribute("class") ?? "")) return true;
  const id = element.getAttribute("id");
  return id !== null && unfoldedIds(element.ownerDocument).has(id);
}

/** Whether an element's role is that of a tab's panel. */
export function isTabPanel(element: Element): boolean {
  return element.getAttribute("role") === "tabpanel";
}

/** Whether an element is a button that says whether its section is unfolded. One that opens a menu is not. */
export function isDisclosure(element: Element): boolean {
  return element.hasAttribute("aria-expanded") && !opensPopUp(element);
}

function opensPopUp(control: Element): boolean {
  const popUp = control.getAttribute("aria-haspopup") ?? "false";
  return popUp !== "false" || control.getAttribute("role") === "combobox" || isPopUp(control);
}

/** A toggle that names no panel is for what follows it, or follows the heading that it is in. */
function followsItsToggle(element: Element): boolean {
  const previous = neighbour(element, "previousSibling");
  if (!previous || styleOf(element).display !== "block") return false;
  return [previous, leadingElement(previous)].some((toggle) => {
    return toggle !== undefined && isDisclosure(toggle) && controlledIds(toggle).length === 0;
  });
}

/** The ids of the elements that the page's controls unfold. */
const unfoldedIds = oncePerPage((document): ReadonlySet<string> => {
  const ids = new Set<string>();
  let node = document.firstChild;
  while (node) {
    if (node.nodeType === ELEMENT_NODE) {
      for (const id of controlledIds(node)) ids.add(id);
    }
    const isMenu = node.nodeType === ELEMENT_NODE && node.localName === "nav";
    node = isMenu ? nextNodeOutside(node, document) : nextNode(node, document);
  }
  return ids;
});

function controlledIds(control: Element): string[] {
  const { attributes } = control;
  const isToggle = attributes.some(({ name }) => TOGGLE_ATTRIBUTES.has(name));
  const named = control.getAttribute("aria-controls");
  if ((named === null && !isToggle) || opensPopUp(control)) return [];
  if (named !== null) return splitOnSpace(named);
  const targets = attributes.filter(({ name, value }) => TARGET_ATTRIBUTES.has(name) && /^#./.test(value));
  return targets.map(({ value }) => value.slice(1));
}
