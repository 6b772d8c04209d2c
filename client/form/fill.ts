/** Fills in a form, and lists what it then submits. An error names a field and never a value, which may be a secret. */
import { asciiLowerCase } from "../../html/ascii.ts";
import { selectedOptions } from "../../html/forms.ts";
import type { Element } from "../../html/nodes.ts";
import { type ControlKind, controlsOf, kindOf, typeOf } from "./controls.ts";
import { canHold, defaultValue, optionText, optionValue, sanitize } from "./values.ts";

/** What a caller may give for a field. `undefined` is refused, but it is what an unset environment variable gives. */
export type FormValue = string | number | boolean | string[] | undefined;

/** A name and a value that a form submits. A file field submits a file with no name and no content. */
export interface Entry {
  name: string;
  value: string;
  isFile?: boolean;
}

interface Field {
  element: Element;
  kind: ControlKind;
  name: string;
  isDisabled: boolean;
  /** What it submits: nothing for a box that is not checked, and any number of values for a `<select multiple>`. */
  values: string[];
}

function initialValues(element: Element, kind: ControlKind): string[] {
  if (kind === "select") return selectedOptions(element).filter(isEnabled).map(optionValue);
  const isCheckable = kind === "checkbox" || kind === "radio";
  return isCheckable && !element.hasAttribute("checked") ? [] : [defaultValue(element)];
}

function isEnabled(element: Element): boolean {
  return !element.matches(":disabled");
}

function fieldsOf(form: Element): Field[] {
  const fields: Field[] = [];
  const checkedRadios = new Map<string, Field>();
  for (const element of controlsOf(form)) {
    const kind = kindOf(element);
    if (kind === "inert") continue;
    const name = element.getAttribute("name") ?? "";
    const field = { element, kind, name, isDisabled: !isEnabled(element), values: initialValues(element, kind) };
    fields.push(field);
    if (kind !== "radio" || field.values.length === 0) continue;
    // Of the radio buttons with one name, the last that is checked unchecks the others.
    const earlier = checkedRadios.get(name);
    if (earlier) earlier.values = [];
    checkedRadios.set(name, field);
  }
  return fields;
}

function fieldError(name: string, problem: string): Error {
  return new Error(`The form's field ${JSON.stringify(name)} ${problem}`);
}

function textsOf(name: string, value: FormValue): string[] {
  if (value === undefined) {
    throw fieldError(name, "was given undefined. If its value comes from an environment variable, that is not set");
  }
  if (typeof value === "string" || typeof value === "boolean" || Number.isFinite(value)) return [String(value)];
  if (Array.isArray(value) && value.every((item) => typeof item === "string")) return value;
  throw fieldError(name, "takes a string, a number, true, false or an array of strings");
}

/** Gives each text to the next field. */
function fillTexts(name: string, fields: Field[], texts: string[]): void {
  if (texts.length > fields.length) throw fieldError(name, `takes no more than ${fields.length} of the values given`);
  for (const [i, text] of texts.entries()) {
    const { element } = fields[i];
    if (!canHold(element, text)) throw fieldError(name, `of type ${typeOf(element)} can't hold the given value`);
    fields[i].values = [sanitize(element, text)];
  }
}

/** Selects options by their value, or else by their text. */
function selectOptions(field: Field, texts: string[]): void {
  const { element, name } = field;
  if (texts.length > 1 && !element.hasAttribute("multiple")) throw fieldError(name, "takes one value");
  const options = element.querySelectorAll("option").filter(isEnabled);
  const chosen = texts.map((text) => {
    const option = options.find((option) => optionValue(option) === text) ??
      options.find((option) => optionText(option) === text);
    if (!option) throw fieldError(name, "has no option with the given value or text");
    return option;
  });
  field.values = options.filter((option) => chosen.includes(option)).map(optionValue);
}

function fillSelects(name: string, selects: Field[], texts: string[]): void {
  if (selects.length === 1) return selectOptions(selects[0], texts);
  if (texts.length > selects.length) throw fieldError(name, `takes no more than ${selects.length} of the values given`);
  for (const [i, text] of texts.entries()) selectOptions(selects[i], [text]);
}

/** Checks the boxes or the radio button that have the given values, and unchecks the others. */
function checkBoxes(name: string, boxes: Field[], hidden: Field[], value: FormValue): void {
  const choices = boxes.map(({ element }) => defaultValue(element));
  let wanted = textsOf(name, value);
  // Radio buttons for yes and no often have the values "true" and "false".
  if (typeof value === "boolean" && !choices.includes(String(value))) {
    if (value && boxes.length > 1) throw fieldError(name, "has several choices, so it needs a value instead of true");
    wanted = value ? choices : [];
  }
  if (wanted.length > 1 && boxes.every(({ kind }) => kind === "radio")) throw fieldError(name, "takes one value");
  // Many sites put a hidden field of the same name before a box, with the value that means "not checked".
  const known = [...choices, ...hidden.flatMap(({ values }) => values)];
  if (!wanted.every((text) => known.includes(text))) throw fieldError(name, "has no choice with the given value");
  for (const [i, box] of boxes.entries()) {
    const isRepeatedRadio = box.kind === "radio" && choices.indexOf(choices[i]) < i;
    box.values = wanted.includes(choices[i]) && !isRepeatedRadio ? [choices[i]] : [];
  }
}

function directionOf(element: Element): string {
  const direction = element.closest('[dir="ltr" i], [dir="rtl" i]')?.getAttribute("dir");
  return asciiLowerCase(direction ?? "ltr");
}

/** A form as a person fills it in. */
export class FilledForm {
  readonly #fields: Field[];
  /** The button that is pressed. By default it is the first, as when a person presses Enter. */
  #submitter: Field | undefined;
  #hasChosenButton = false;

  constructor(form: Element) {
    this.#fields = fieldsOf(form);
    const defaultButton = this.#fields.find(({ kind }) => kind === "submit");
    // The next button is no substitute for a disabled one: it may be "Cancel".
    if (!defaultButton?.isDisabled) this.#submitter = defaultButton;
  }

  get submitter(): Element | undefined {
    return this.#submitter?.element;
  }

  /** Gives a value to the fields of a name. Those that a person sees come before hidden ones. */
  fill(name: string, value: FormValue): void {
    const named = this.#fieldsNamed(name);
    const texts = textsOf(name, value);
    const enabled = named.filter(({ isDisabled }) => !isDisabled);
    if (enabled.length === 0) throw fieldError(name, "is disabled, so a browser would not send it");
    const ofKind = (...kinds: ControlKind[]): Field[] => enabled.filter(({ kind }) => kinds.includes(kind));
    const boxes = ofKind("checkbox", "radio");
    const buttons = ofKind("submit");
    const button = buttons.find(({ values }) => value === true || values[0] === String(value));

    if (button) return this.#press(button);
    if (boxes.length > 0) {
      checkBoxes(name, boxes, ofKind("hidden"), value);
    } else if (ofKind("select").length > 0) {
      fillSelects(name, ofKind("select"), texts);
    } else if (ofKind("text", "hidden").length > 0) {
      fillTexts(name, [...ofKind("text"), ...ofKind("hidden")], texts);
    } else if (buttons.length === 0) {
      throw fieldError(name, "is for a file, and files can't be sent");
    } else if (value !== false) {
      throw fieldError(name, "has no button with the given value. Give true to press the first of that name");
    } else if (this.#submitter?.name === name) {
      this.#submitter = undefined;
    }
  }

  /** "Constructing the entry list" (§4.10.21.4). `charset` is the name of the encoding that the entries will have. */
  entries(charset: string): Entry[] {
    return this.#fields.flatMap((field) => this.#entriesOf(field, charset));
  }

  #entriesOf(field: Field, charset: string): Entry[] {
    const { element, kind, name } = field;
    if (field.isDisabled || (kind === "submit" && field !== this.#submitter)) return [];
    if (element.localName === "input" && typeOf(element) === "image") {
      const prefix = name === "" ? "" : `${name}.`;
      return [{ name: `${prefix}x`, value: "0" }, { name: `${prefix}y`, value: "0" }];
    }
    if (name === "") return [];
    if (kind === "file") return [{ name, value: "", isFile: true }];
    if (kind === "hidden" && asciiLowerCase(name) === "_charset_") return [{ name, value: charset }];
    const entries = field.values.map((value) => ({ name, value }));
    const dirname = element.getAttribute("dirname");
    if (dirname && (kind === "text" || kind === "hidden")) entries.push({ name: dirname, value: directionOf(element) });
    return entries;
  }

  #fieldsNamed(name: string): Field[] {
    const withNames = this.#fields.filter((field) => field.name !== "");
    const named = withNames.filter((field) => field.name === name);
    if (named.length > 0) return named;
    const names = new Set(withNames.map((field) => JSON.stringify(field.name)));
    const known = names.size > 0 ? `Its fields are ${[...names].join(", ")}` : "None of its fields has a name";
    throw new Error(`The form has no field ${JSON.stringify(name)}. ${known}`);
  }

  #press(button: Field): void {
    if (this.#hasChosenButton) throw fieldError(button.name, "is a second button, and only one can be pressed");
    this.#hasChosenButton = true;
    this.#submitter = button;
  }
}
