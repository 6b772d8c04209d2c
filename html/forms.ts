/** The state that form controls have when their page has just loaded (HTML standard, §4.10). */
import { leadingElement } from "./neighbours.ts";
import { type ChildNode, type Element, ELEMENT_NODE, isHtmlElement, nextNode, nextNodeOutside } from "./nodes.ts";

/** "The list of options" of a `<select>`. */
function listOfOptions(select: Element): Element[] {
  const options: Element[] = [];
  let node: ChildNode | null = select.firstChild;
  while (node) {
    if (node.nodeType === ELEMENT_NODE && isHtmlElement(node, "option")) options.push(node);
    const holdsNoOptions = isHtmlElement(node, "option") || isHtmlElement(node, "select") ||
      isHtmlElement(node, "datalist");
    node = holdsNoOptions ? nextNodeOutside(node, select) : nextNode(node, select);
  }
  return options;
}

/** The options of a `<select>` that are selected, by "the selectedness setting algorithm". */
export function selectedOptions(select: Element): Element[] {
  const options = listOfOptions(select);
  const marked = options.filter((option) => option.hasAttribute("selected"));
  if (select.hasAttribute("multiple")) return marked;
  if (marked.length > 0) return marked.slice(-1);
  const isListBox = parseInt(select.getAttribute("size") ?? "1", 10) > 1;
  if (isListBox) return [];
  const parents = new Set(options.map((option) => option.parentElement!));
  const disabledGroups = new Set(
    [...parents].filter((parent) => isHtmlElement(parent, "optgroup") && parent.hasAttribute("disabled")),
  );
  const first = options.find((option) =>
    !option.hasAttribute("disabled") && !disabledGroups.has(option.parentElement!)
  );
  return first ? [first] : [];
}

/** Whether a control is marked as one that can't be used. A link has only `aria-disabled` to say so. */
export function isDisabled(control: Element): boolean {
  return control.hasAttribute("disabled") || control.getAttribute("aria-disabled") === "true";
}

/** How many elements, such as a `<p>` and a `<label>`, may stand between an item and its checkbox. */
const MAX_TASK_WRAPPERS = 2;

/** The checkbox that an item of a task list begins with, if it is such an item. */
export function taskBoxOf(item: Element): Element | undefined {
  let inner = leadingElement(item);
  for (let level = 0; inner && level <= MAX_TASK_WRAPPERS; level++) {
    if (inner.localName === "input") {
      return inner.getAttribute("type")?.toLowerCase() === "checkbox" ? inner : undefined;
    }
    // The checkbox of an inner list is that list's own.
    if (inner.localName === "ul" || inner.localName === "ol") return undefined;
    inner = leadingElement(inner);
  }
  return undefined;
}
