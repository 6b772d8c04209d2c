/** Finds the amounts in a text, however their country writes them. */
import { CURRENCY_CANDIDATE, currencyOf, currencyWithHint, decimalsOf } from "./currencies.ts";

/** A number in a text that may be money. */
export interface Amount {
  value: number;
  /** What is written beside it, as `currencyOf` gives it. */
  currency: string | undefined;
  /** Where it is in the text, with its currency. */
  start: number;
  end: number;
  /** Whether it is one end of a range, as in `10 to 20 €`. */
  isInRange: boolean;
}

/** A run of digits and separators. Its currency is filled in once its neighbours are known. */
interface Numeral {
  digits: string;
  start: number;
  end: number;
  sign?: Sign;
}

interface Sign {
  currency: string;
  start: number;
  end: number;
}

const GROUPED_BY_SPACES = String.raw`\d{1,3}(?:[ '’]\d{3}(?!\d)){1,5}(?:[.,]\d+)?`;
const GROUPED_BY_POINTS = String.raw`\d+(?:[.,]\d+){0,8}`;
const ONLY_CENTS = String.raw`(?<![\p{L}\d.])\.\d\d(?![\d.,])`;
/** `19^99`, `19€99`, and `19, 99` where no word but a short currency follows. */
const CENTS_APART = String.raw`(?<![.,]\d\d)(?:[.,]? ?\^| ?€\^|€|[.,] (?=\d\d(?! ?\p{L}{4})))\d\d(?!\d|[.,]\d|%)`;
const NUMERAL = new RegExp(
  String.raw`${ONLY_CENTS}|(?<!\d[.,]?)(?:${GROUPED_BY_SPACES}|${GROUPED_BY_POINTS})(?:${CENTS_APART})?`,
  "gu",
);

/** How much of the text after a number, and before it, is read to tell what it is. */
const REACH = 14;
const REACH_BACK = 40;

const SIGN_BEFORE = new RegExp(String.raw`(?<=((?<!\p{L})(?:${CURRENCY_CANDIDATE})|\p{Sc})(\.?\s{0,2}))`, "uy");
/** A dash may stand for no cents: `50,- Kč`. */
const SIGN_AFTER = new RegExp(String.raw`(?:[.,]?[-–—]{1,2}|[.,])?\s{0,2}(${CURRENCY_CANDIDATE})`, "uy");

/** What makes a number a share, a time, a fraction, or short for a larger one. */
const OTHER_MEANING =
  /^(?: ?[%万億]|[百千萬亿백천만억]|[:/]\d|(?:[kKmMB]|bn| (?:million|billion|Mio|lakh|crore))(?!\p{L}))/u;
/** What makes a number the rest of a larger one, as in `1万2000`. */
const LARGER_PART = /\d ?[百千万萬億亿백천만억]{1,2} ?$/;
/** A day and a month, as in `12.05.` */
const DAY_AND_MONTH = /^(?:0?[1-9]|[12]\d|3[01])\.(?:0?[1-9]|1[0-2])\.(?!-)/;
/** A number with no currency that follows three words is part of a sentence, unless they lead up to a price. */
const SENTENCE = /\p{L} \p{L}+ \p{L}+ $/u;
const PRICE_WORD = /pri[cjsx]|pre[icçzț]|cena|цена|cost|\b(?:for|only|now|just|from|vat|tax) $/i;
/** What makes a number with no currency a measure or a count: `16.00 ft`, `3 left`. */
const UNIT = /^ ?(?:[kmc]?[gml]|ft|in|oz|lbs?|[kMGT]B|k?W|V|x|stars?|out of)(?![\p{L}\d])/u;
/** An abbreviation is no such word: it may be a currency that is not known here. */
const COUNTED_WORD = /^ ?(?!each|incl|excl|per\b|\p{Lu}\p{L}{0,2}(?!\p{L}))\p{L}/u;
const RANGE_LINK = /^\s?(?:[-–—~〜]|to|bis|à|a|до|tot|till?)\s?$/i;

/** A number has no more digits than this before its decimal point. */
const MOST_DIGITS = 13;

/** The first digit of the Arabic, Persian, Devanagari and full-width sets. */
const ZEROS = [0x660, 0x6f0, 0x966, 0xff10];

/** The amounts in a text, in order. `hint` is the currency that is expected, which tells how `1.250` is meant. */
export function amountsIn(written: string, hint?: string): Amount[] {
  const text = normalize(written);
  const numerals: Numeral[] = Array.from(text.matchAll(NUMERAL), ({ 0: digits, index }) => {
    return { digits, start: index, end: index + digits.length };
  });
  assignSigns(numerals, text);
  const amounts = numerals.flatMap((numeral) => amountOf(numeral, text, hint) ?? []);
  markRanges(amounts, text);
  return amounts.filter((amount) => !isNegative(amount, text));
}

/** `-5,00 €` is a discount, and no price. */
function isNegative({ start, isInRange }: Amount, text: string): boolean {
  return !isInRange && /^[\s(]?[-−–]$/.test(text.slice(Math.max(0, start - 2), start));
}

/** The same text with ASCII's digits, separators and spaces. Each character keeps its position. */
function normalize(text: string): string {
  return text.replace(/[\u00a0\u2007\u2009\u202f٬，٫．٠-٩۰-۹०-९０-９]/g, (character) => {
    if (/\s/.test(character)) return " ";
    if ("٬，".includes(character)) return ",";
    if ("٫．".includes(character)) return ".";
    const code = character.charCodeAt(0);
    return String(code - ZEROS.findLast((zero) => zero <= code)!);
  });
}

function assignSigns(numerals: Numeral[], text: string): void {
  for (const [index, numeral] of numerals.entries()) {
    const before = signBefore(numeral, text);
    const after = signAfter(numeral, text);
    const isBeforeTaken = before !== undefined && before.end === numerals[index - 1]?.sign?.end;
    const next: Numeral | undefined = numerals[index + 1];
    if (numeral.digits.includes("€")) numeral.sign = { currency: "EUR", start: numeral.start, end: numeral.end };
    else if (before && !isBeforeTaken) numeral.sign = refined(before, after, next, text);
    else if (after && !belongsToNext(after, numeral, next, text)) numeral.sign = after;
  }
}

/** In `$25 CAD`, the code says which `$` it is. */
function refined(before: Sign, after: Sign | undefined, next: Numeral | undefined, text: string): Sign {
  if (!after || (next && signBefore(next, text)?.end === after.end)) return before;
  const currency = currencyWithHint(before.currency, after.currency)!;
  return currency === after.currency ? { currency, start: before.start, end: after.end } : before;
}

function signBefore({ start }: Numeral, text: string): Sign | undefined {
  SIGN_BEFORE.lastIndex = start;
  const [, sign, gap] = SIGN_BEFORE.exec(text) ?? [];
  const currency = sign && currencyOf(sign);
  if (!currency) return undefined;
  return { currency, start: start - gap.length - sign.length, end: start - gap.length };
}

function signAfter({ end }: Numeral, text: string): Sign | undefined {
  SIGN_AFTER.lastIndex = end;
  const found = SIGN_AFTER.exec(text);
  const currency = found && currencyOf(found[1]);
  if (!currency) return undefined;
  return { currency, start: end + found[0].length - found[1].length, end: end + found[0].length };
}

/** A sign between two numbers is the nearer one's (`2 $19`), or else that of the one with cents (`42 € 19,99`). */
function belongsToNext(sign: Sign, numeral: Numeral, next: Numeral | undefined, text: string): boolean {
  if (!next || signBefore(next, text)?.end !== sign.end) return false;
  const gapBefore = widthOf(text.slice(numeral.end, sign.start));
  const gapAfter = widthOf(text.slice(sign.end, next.start));
  if (gapBefore !== gapAfter) return gapAfter < gapBefore;
  return hasCents(next) && !hasCents(numeral) && !signAfter(next, text);
}

function widthOf(gap: string): number {
  if (gap.includes("\n")) return 2;
  return /\s/.test(gap) ? 1 : 0;
}

function hasCents({ digits }: Numeral): boolean {
  return /\D\d\d$/.test(digits.slice(-3));
}

function amountOf(numeral: Numeral, text: string, hint: string | undefined): Amount | undefined {
  const { sign } = numeral;
  if (OTHER_MEANING.test(text.slice(numeral.end, numeral.end + REACH)) && sign?.start !== numeral.end) return undefined;
  if (LARGER_PART.test(textBefore(numeral, text))) return undefined;
  if (!sign && !mayBeMoney(numeral, text)) return undefined;
  const value = valueOf(numeral.digits, currencyWithHint(sign?.currency, hint));
  if (value === undefined) return undefined;
  const start = Math.min(numeral.start, sign?.start ?? Infinity);
  const end = Math.max(numeral.end, sign?.end ?? 0);
  if (sign?.currency === "¢") return { value: value / 100, currency: "$", start, end, isInRange: false };
  return { value, currency: sign?.currency, start, end, isInRange: false };
}

function textBefore({ start }: Numeral, text: string): string {
  return text.slice(Math.max(0, start - REACH_BACK), start);
}

/** For a number with no currency. */
function mayBeMoney(numeral: Numeral, text: string): boolean {
  const before = text.slice(Math.max(0, numeral.start - 2), numeral.start);
  const after = text.slice(numeral.end, numeral.end + REACH);
  const isPartOfCode = /[\p{L}#^]$|\d[:/]$/u.test(before);
  if (isPartOfCode || UNIT.test(after)) return false;
  if (DAY_AND_MONTH.test(numeral.digits + after)) return false;
  const words = textBefore(numeral, text);
  if (SENTENCE.test(words) && !PRICE_WORD.test(words)) return false;
  if (hasCents(numeral)) return true;
  // As in a phone number or a power.
  const isAmongDigits = /\d $/.test(before) || /^[ ^]\d/.test(after);
  const startsRange = /^ (?:to|bis|à|a|до|tot|till?) \D?\d/.test(after);
  return !isAmongDigits && (startsRange || !COUNTED_WORD.test(after));
}

/** The number that digits and separators stand for. A date, a version or a phone number stands for none. */
function valueOf(digits: string, currency: string | undefined): number | undefined {
  const plain = digits.replace(/[.,]? ?€?\^|€|[.,] /, "^").replace(/[ '’]/g, "");
  const groups = plain.split(/[.,^]/);
  const separators = plain.replace(/\d+/g, "");
  const fraction = endsWithFraction(groups, separators, currency) ? groups.pop()! : "";
  const whole = groups.join("");
  const isGrouped = groups.length === 1 || /^\d{1,3}(?:,\d{2,3})*,\d{3}$/.test(groups.join(","));
  if (!isGrouped || whole.length > MOST_DIGITS || /^0\d/.test(whole)) return undefined;
  return Number(`0${whole}.${fraction}`);
}

function endsWithFraction(groups: string[], separators: string, currency: string | undefined): boolean {
  if (separators === "") return false;
  if (groups.at(-1)!.length !== 3) return true;
  // `1,299.000` has two kinds of separator, and `1.144.000` only one.
  if (separators.length > 1) return separators.at(-1) !== separators.at(-2);
  return groups[0] === "0" || groups[0].length > 3 || decimalsOf(currency) === 3;
}

function markRanges(amounts: Amount[], text: string): void {
  for (let index = 1; index < amounts.length; index++) {
    const low = amounts[index - 1];
    const high = amounts[index];
    if (low.value >= high.value || !RANGE_LINK.test(text.slice(low.end, high.start))) continue;
    low.isInRange = true;
    high.isInRange = true;
  }
}
