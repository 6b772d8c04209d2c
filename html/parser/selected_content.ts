/** `<selectedcontent>`, which shows a copy of its `<select>`'s selected option (HTML standard, §4.10.17). */
import { appendChild, cloneTree, removeNode } from "../edit.ts";
import { selectedOptions } from "../forms.ts";
import { type Element, isHtmlElement } from "../nodes.ts";

/** The `<select>` that the element belongs to. It has none where a copy could come to hold another copy. */
function owningSelect(selectedContent: Element): Element | undefined {
  let select: Element | undefined;
  for (let ancestor = selectedContent.parentElement; ancestor; ancestor = ancestor.parentElement) {
    if (isHtmlElement(ancestor, "option") || isHtmlElement(ancestor, "selectedcontent")) return undefined;
    if (!isHtmlElement(ancestor, "select")) continue;
    if (select) return undefined;
    select = ancestor;
  }
  return select;
}

/** "Clone an option into a selectedcontent". The standard does so as each option ends, and the last copy stays. */
export function fillSelectedContents(selectedContents: readonly Element[]): void {
  const filled = new Set<Element>();
  for (const selectedContent of selectedContents) {
    const select = owningSelect(selectedContent);
    if (!select || filled.has(select)) continue;
    filled.add(select);
    if (select.hasAttribute("multiple")) continue;
    const [option] = selectedOptions(select);
    if (!option) continue;
    const copy = cloneTree(option);
    while (selectedContent.firstChild) removeNode(selectedContent.firstChild);
    while (copy.firstChild) appendChild(selectedContent, copy.firstChild);
  }
}
