/** A pipeline stage that takes e-mail addresses and phone numbers out of items. */
import { isItem, type Stage } from "./pipeline.ts";
import { PROVENANCE } from "./spider.ts";

const EMAIL = /(?<![\p{L}\d._%+-])[\p{L}\d._%+-]{1,64}@(?:[\p{L}\d-]{1,63}\.){1,8}\p{L}{2,24}(?![\p{L}\d])/gu;
const IMAGE_NAME = /@\d+x\.(png|jpe?g|gif|webp|avif|svg)$/i;
/** Only shapes that prices, dates and product codes don't have. A bare row of digits is left alone. */
const PHONE = new RegExp(
  String.raw`(?<![\w€$£¥#/.+-])(?:` + [
    // +44 20 7946 0123, +1 (555) 010-0199
    String.raw`\+[1-9]\d{0,2}(?:[ .\u00a0-]?\(\d{1,4}\))?(?:[ .\u00a0-]?\d){6,13}`,
    // (020) 7946 0123, (555) 010-0199
    String.raw`\(\d{2,5}\) ?\d{3,4}[ .-]?\d{3,4}`,
    // 555-010-0199
    String.raw`(?:1[.-])?[2-9]\d\d(?<dash>[.-])\d{3}\k<dash>\d{4}`,
    // 020 7946 0123, 030 12345678, 01 23 45 67 89
    String.raw`0[1-9]\d{1,3} (?:\d{3,4} \d{3,4}|\d{6,8})|0[1-9](?<gap>[ .])\d\d(?:\k<gap>\d\d){3}`,
  ].join("|") + String.raw`)(?![\w%]|[.,:/-]\d| ?(?:[€$£¥]|EUR|USD|GBP))`,
  "g",
);
const LABELLED = /\b((?:tel|phone|telephone|mobile|fax)\.?:? ?)\+?\d(?:[ ./-]?\d){6,14}(?!\d)/gi;
const CODE_LABEL = /\b(sku|isbn|ean|gtin|mpn|part|item|model|order|ref|art)\b[\w.]{0,4}( no\.?| number)?[ :#]{0,3}$/i;
const CODE_FIELD = /^(sku|isbn|ean|upc|mpn|gtin\d*|product_?id|price)$/i;
const PHONE_FIELD = /^(tel|(tele)?phone|mobile|fax)(_?number)?$/i;

/**
 * A stage that replaces e-mail addresses with `[email]` and phone numbers with `[phone]`, at any depth of an item,
 * and counts them as `redacted emails` and `redacted phones`. Provenance fields are left as they are.
 */
export function redactContacts(): Stage {
  return (item, { count }) => {
    const hide = (kind: string) => (count(`redacted ${kind}s`), `[${kind}]`);
    function clean(value: unknown, field: string): unknown {
      if (Array.isArray(value)) return value.map((inner) => clean(inner, field));
      if (isItem(value) && !("toJSON" in value)) {
        return Object.fromEntries(Object.entries(value).map(([name, inner]) => [name, clean(inner, name)]));
      }
      if (PHONE_FIELD.test(field) && /^[\d\s()+./-]{7,25}$/.test(String(value))) return hide("phone");
      if (typeof value !== "string" || CODE_FIELD.test(field)) return value;
      return value
        .replace(EMAIL, (address) => IMAGE_NAME.test(address) ? address : hide("email"))
        .replace(PHONE, (number, _dash, _gap, at, text) => {
          return CODE_LABEL.test(text.slice(Math.max(0, at - 20), at)) ? number : hide("phone");
        })
        .replace(LABELLED, (_, label) => label + hide("phone"));
    }
    const fields = Object.entries(item);
    return Object.fromEntries(
      fields.map(([name, value]) => [name, PROVENANCE.includes(name) ? value : clean(value, name)]),
    );
  };
}
