/** The value that a control has when its page has loaded, by the "value sanitization algorithms" of §4.10.5.1. */
import { asciiLowerCase, splitOnSpace } from "../../html/ascii.ts";
import type { Element } from "../../html/nodes.ts";
import { kindOf, typeOf } from "./controls.ts";

const NUMBER = /^-?(\d+(\.\d+)?|\.\d+)(e[-+]?\d+)?$/i;
const MONTH = String.raw`\d{4,}-(0[1-9]|1[0-2])`;
const DATE = String.raw`${MONTH}-(0[1-9]|[12]\d|3[01])`;
const TIME = String.raw`([01]\d|2[0-3]):[0-5]\d(:[0-5]\d(\.\d{1,3})?)?`;

/** The types of input that are empty unless their value has a certain form. */
const FORMATS = new Map<string, RegExp>([
  ["number", NUMBER],
  ["date", new RegExp(`^${DATE}$`)],
  ["month", new RegExp(`^${MONTH}$`)],
  ["week", /^\d{4,}-W(0[1-9]|[1-4]\d|5[0-3])$/],
  ["time", new RegExp(`^${TIME}$`)],
  ["datetime-local", new RegExp(`^${DATE}[T ]${TIME}$`)],
]);
const COLOR = /^#[\da-f]{6}$/i;

function parseNumber(text: string | null): number | undefined {
  return text !== null && NUMBER.test(text) ? Number(text) : undefined;
}

/** A slider always has a value: within its bounds, on a step, and in the middle by default. */
function rangeValue(input: Element, text: string): string {
  const numberIn = (attribute: string): number | undefined => parseNumber(input.getAttribute(attribute));
  const min = numberIn("min") ?? 0;
  const max = Math.max(min, numberIn("max") ?? 100);
  const value = Math.min(max, Math.max(min, parseNumber(text) ?? (min + max) / 2));
  if (asciiLowerCase(input.getAttribute("step") ?? "") === "any") return String(value);
  const givenStep = numberIn("step") ?? 0;
  const step = givenStep > 0 ? givenStep : 1;
  const base = numberIn("min") ?? numberIn("value") ?? 0;
  // Steps of 0.1 would otherwise give 0.30000000000000004.
  const tidy = (number: number): number => Number(number.toPrecision(15));
  const nearest = tidy(base + Math.round(tidy((value - base) / step)) * step);
  if (nearest > max) return String(tidy(nearest - step));
  if (nearest < min) return String(tidy(nearest + step));
  return String(nearest);
}

/** What a text or hidden control holds once this text is put in it. */
export function sanitize(control: Element, text: string): string {
  if (control.localName === "textarea" || kindOf(control) === "hidden") return text;
  const type = typeOf(control);
  const format = FORMATS.get(type);
  if (format) return format.test(text) ? text.replace(" ", "T") : "";
  if (type === "range") return rangeValue(control, text);
  if (type === "color") return COLOR.test(text) ? text.toLowerCase() : "#000000";
  const line = text.replace(/[\r\n]/g, "");
  if (type === "email" && control.hasAttribute("multiple")) return line.split(",").map((part) => part.trim()).join(",");
  return type === "email" || type === "url" ? line.trim() : line;
}

/** Whether a control can hold this text, or would put something else in its place. */
export function canHold(control: Element, text: string): boolean {
  if (control.localName !== "input") return true;
  const type = typeOf(control);
  if (type === "range") return parseNumber(text) === Number(rangeValue(control, text));
  if (type === "color") return COLOR.test(text);
  return text === "" || (FORMATS.get(type)?.test(text) ?? true);
}

export function optionText(option: Element): string {
  return splitOnSpace(option.textContent).join(" ");
}

export function optionValue(option: Element): string {
  return option.getAttribute("value") ?? optionText(option);
}

/** The value of any control but a `<select>`. */
export function defaultValue(control: Element): string {
  if (control.localName === "textarea") return control.textContent;
  const value = control.getAttribute("value");
  const kind = kindOf(control);
  if (kind === "checkbox" || kind === "radio") return value ?? "on";
  // Browsers send the label that they show on such a button.
  if (control.localName === "input" && typeOf(control) === "submit") return value ?? "Submit";
  if (kind === "text") return sanitize(control, value ?? "");
  return value ?? "";
}
