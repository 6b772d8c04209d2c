/** A pipeline stage that takes e-mail addresses and phone numbers out of items. */
import type { Item } from "./page.ts";
import { isItem, type Stage, type StageContext } from "./pipeline.ts";
import { PROVENANCE_FIELDS } from "./provenance.ts";

/** In Markdown, an underscore has a backslash before it. */
const EMAIL = /(?<![\p{L}\d._%+-])(?:[\p{L}\d._%+-]|\\_){1,64}@(?:[\p{L}\d-]{1,63}\.){1,8}\p{L}{2,24}(?![\p{L}\d])/gu;
/** A name such as `logo@2x.png` has the shape of an address. */
const IMAGE_NAME = /@\d+x\.(png|jpe?g|gif|webp|avif|svg)$/i;
/** Only shapes that prices, dates and product codes don't have. A bare row of digits is left alone. */
const PHONE_SHAPES = [
  // +44 20 7946 0123, +1 (555) 010-0199
  String.raw`\+[1-9]\d{0,2}(?:[ .\u00a0-]?\(\d{1,4}\))?(?:[ .\u00a0-]?\d){6,13}`,
  // (020) 7946 0123, (555) 010-0199
  String.raw`\(\d{2,5}\) ?\d{3,4}[ .-]?\d{3,4}`,
  // 555-010-0199
  String.raw`(?:1[.-])?[2-9]\d\d(?<dash>[.-])\d{3}\k<dash>\d{4}`,
  // 020 7946 0123, 030 12345678, 01 23 45 67 89
  String.raw`0[1-9]\d{1,3} (?:\d{3,4} \d{3,4}|\d{6,8})|0[1-9](?<gap>[ .])\d\d(?:\k<gap>\d\d){3}`,
];
/** The digits are not the end of a word, a price, a path or a longer number. */
const NOT_AFTER = String.raw`(?<![\w€$£¥#/.+-])`;
/** Nor are they the start of a longer number, a percentage or a price. */
const NOT_BEFORE = String.raw`(?![\w%]|[.,:/-]\d| ?(?:[€$£¥]|EUR|USD|GBP))`;
const PHONE = new RegExp(`${NOT_AFTER}(?:${PHONE_SHAPES.join("|")})${NOT_BEFORE}`, "g");
/** After a label such as "Tel:", digits in any shape are a phone number. */
const LABELLED_PHONE = /\b((?:tel|phone|telephone|mobile|fax)\.?:? ?)\+?\d(?:[ ./-]?\d){6,14}(?!\d)/gi;
/** After a label such as "SKU" or "Part no.", digits are a product code whatever their shape. */
const CODE_LABEL = /\b(sku|isbn|ean|gtin|mpn|part|item|model|order|ref|art)\b[\w.]{0,4}( no\.?| number)?[ :#]{0,3}$/i;
const LONGEST_CODE_LABEL = 20;
/** The names of fields that hold a code or a price, and of those that hold a phone number. */
const CODE_FIELD = /^(sku|isbn|ean|upc|mpn|gtin\d*|product_?id|price)$/i;
const PHONE_FIELD = /^(tel|(tele)?phone|mobile|fax)(_?number)?$/i;
const PHONE_FIELD_VALUE = /^[\d\s()+./-]{7,25}$/;

const UNREDACTED_FIELDS = [...PROVENANCE_FIELDS, "requested_url", "linked_from"];
/** `+2147483647` and `+3.140000`. In a phone number, groups of digits follow the country's code. */
const SIGNED_NUMBER = /^\+\d+(\.\d+)?$/;
/** Words after which such a number is a phone number all the same. */
const CALL_WORD = /\b(call|ring|dial|text|sms|whatsapp|tel|phone|telephone|mobile|fax|contact)\b[^\d]{0,12}$/i;

/** A spider may import another copy of this module than the crawl does. */
const REDACTS = Symbol.for("doorstep.redacts");

type Count = StageContext["count"];

/** Counts one redaction, and returns the text that takes its place. */
function hide(kind: "email" | "phone", count: Count): string {
  count(`redacted ${kind}s`);
  return `[${kind}]`;
}

function redactText(text: string, count: Count): string {
  const withoutEmails = text.replace(EMAIL, (address) => IMAGE_NAME.test(address) ? address : hide("email", count));
  const withoutPhones = withoutEmails.replace(PHONE, (number, _dash, _gap, offset: number) => {
    const before = withoutEmails.slice(Math.max(0, offset - LONGEST_CODE_LABEL), offset);
    const isPlainNumber = SIGNED_NUMBER.test(number) && !CALL_WORD.test(before);
    return isPlainNumber || CODE_LABEL.test(before) ? number : hide("phone", count);
  });
  return withoutPhones.replace(LABELLED_PHONE, (_match, label) => label + hide("phone", count));
}

/** A redacted copy of the value of the field with this name. */
function redactValue(value: unknown, field: string, count: Count): unknown {
  if (Array.isArray(value)) return value.map((member) => redactValue(member, field, count));
  // An object with `toJSON`, such as a Date, would lose its value if it were copied field by field.
  if (isItem(value) && !("toJSON" in value)) {
    const fields = Object.entries(value).map(([name, inner]) => [name, redactValue(inner, name, count)]);
    return Object.fromEntries(fields);
  }
  if (PHONE_FIELD.test(field) && PHONE_FIELD_VALUE.test(String(value))) return hide("phone", count);
  if (typeof value !== "string" || CODE_FIELD.test(field)) return value;
  return redactText(value, count);
}

/**
 * A stage that replaces e-mail addresses with `[email]` and phone numbers with `[phone]`, at any depth of an item,
 * and counts them as `redacted emails` and `redacted phones`. Provenance fields are left as they are.
 */
export function redactContacts<T extends object = Item>(): Stage<T> {
  const stage: Stage<T> = (item, { count }) => {
    const fields = Object.entries(item).map(([name, value]) => {
      if (UNREDACTED_FIELDS.includes(name)) return [name, value];
      return [name, redactValue(value, name, count)];
    });
    return Object.fromEntries(fields);
  };
  return Object.assign(stage, { [REDACTS]: true });
}

/** Whether any of the stages is `redactContacts()`. What bypasses the pipeline must then be redacted too, or refused. */
export function hasRedaction(stages: unknown[]): boolean {
  return stages.some((stage) => typeof stage === "function" && REDACTS in stage);
}

/** The same redaction for a text by itself. Nothing is counted. */
export function withoutContacts(text: string): string {
  return redactText(text, () => {});
}
