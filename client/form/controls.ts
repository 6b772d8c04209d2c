/** Finds the controls of a form (HTML standard, §4.10.17.3), and tells their kinds apart. */
import { asciiLowerCase } from "../../html/ascii.ts";
import { type Element, ELEMENT_NODE, isHtmlElement } from "../../html/nodes.ts";

/** `inert` is a button that submits nothing. `text` is whatever a person types or picks freely, such as a date. */
export type ControlKind = "text" | "hidden" | "checkbox" | "radio" | "select" | "file" | "submit" | "inert";

const CONTROL_NAMES = ["input", "button", "select", "textarea"];
const TABLE_PARTS = ["table", "thead", "tbody", "tfoot", "tr"];
const INPUT_KINDS = new Map<string, ControlKind>([
  ["hidden", "hidden"],
  ["checkbox", "checkbox"],
  ["radio", "radio"],
  ["file", "file"],
  ["submit", "submit"],
  ["image", "submit"],
  ["reset", "inert"],
  ["button", "inert"],
]);

export function typeOf(control: Element): string {
  return asciiLowerCase(control.getAttribute("type") ?? "");
}

export function kindOf(control: Element): ControlKind {
  if (control.localName === "select") return "select";
  if (control.localName === "textarea") return "text";
  const kind = INPUT_KINDS.get(typeOf(control)) ?? "text";
  if (control.localName === "input") return kind;
  if (typeOf(control) === "submit") return "submit";
  const runsCommand = control.hasAttribute("command") || control.hasAttribute("commandfor");
  return kind === "inert" || runsCommand ? "inert" : "submit";
}

const isAnyOf = (element: Element, names: string[]): boolean => names.some((name) => isHtmlElement(element, name));
const isControl = (element: Element): boolean => isAnyOf(element, CONTROL_NAMES);
const isSubmitButton = (control: Element): boolean => kindOf(control) === "submit";

/** Whether a control is in no form, and names none. */
function isStray(control: Element): boolean {
  return !control.hasAttribute("form") && control.closest("form") === null;
}

/** The controls that the parser has moved in front of a table, because they stood between its rows. */
function movedBefore(table: Element): Element[] {
  const moved: Element[] = [];
  for (let node = table.previousSibling; node; node = node.previousSibling) {
    if (node.nodeType !== ELEMENT_NODE || isHtmlElement(node, "br")) continue;
    if (isHtmlElement(node, "label")) moved.push(...node.querySelectorAll("*").filter(isControl));
    else if (isControl(node)) moved.push(node);
    else break;
  }
  return moved.filter(isStray);
}

/**
 * The controls that belong to a form though they are outside it. In `<table><form><tr>…`, or where a form begins in
 * one cell and ends in another, the element closes early, and a browser gives the form all controls up to `</form>`.
 * The tree doesn't show where that tag was. So we read on to the table's end, or further to the first submit button.
 */
function misnestedControls(form: Element, elements: Element[], ownControls: Element[]): Element[] {
  const isBetweenRows = form.firstChild === null && isAnyOf(form.parentElement!, TABLE_PARTS);
  const table = form.closest("table");
  if (!table || (!isBetweenRows && ownControls.some(isSubmitButton))) return [];

  const inTable = new Set(table.querySelectorAll("*"));
  const isFirstForm = table.querySelector("form") === form;
  const found = isBetweenRows && isFirstForm ? movedBefore(table) : [];
  let hasButton = [...ownControls, ...found].some(isSubmitButton);
  const afterTable: Element[] = [];
  for (const element of elements.slice(elements.indexOf(form) + 1)) {
    if (isHtmlElement(element, "form") || (hasButton && !inTable.has(element))) break;
    if (!isControl(element) || !isStray(element)) continue;
    if (inTable.has(element)) found.push(element);
    else afterTable.push(element);
    hasButton ||= isSubmitButton(element);
  }
  if (hasButton) return [...found, ...afterTable];
  // No button shows that the form went on. Only a form between rows, which the parser leaves empty, surely did.
  return isBetweenRows ? found : [];
}

/** The controls that a form submits, disabled ones too, in the order of the page. */
export function controlsOf(form: Element): Element[] {
  const elements = form.ownerDocument.querySelectorAll("*");
  if (!elements.includes(form)) throw new Error("The form is in a template, so it can't be submitted");
  const id = form.getAttribute("id");
  const isFoundById = Boolean(id) && elements.find((element) => element.getAttribute("id") === id) === form;
  function belongsToForm(control: Element): boolean {
    const formId = control.getAttribute("form");
    if (formId === null) return control.closest("form") === form;
    return isFoundById && formId === id;
  }

  const controls = elements.filter((element) => isControl(element) && !element.closest("datalist"));
  const ownControls = controls.filter(belongsToForm);
  const all = new Set([...ownControls, ...misnestedControls(form, elements, ownControls)]);
  return controls.filter((control) => all.has(control));
}
