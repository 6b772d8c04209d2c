/** Tells the price that a buyer pays from the other amounts near it, by their words and their markup. */
import type { Element } from "../nodes.ts";
import { styleOf } from "../style.ts";
import { type Amount, amountsIn } from "./amounts.ts";
import { mayBeSameCurrency } from "./currencies.ts";
import type { Passage } from "./passage.ts";
import { anyPhrase, longPattern, namesOf } from "./wording.ts";

/** What an amount is. An `extra` is a saving, a fee, an instalment, a price for each kilo, or the like. */
export type Role = "current" | "former" | "extra";

/** An amount that a page shows. */
export interface ShownAmount extends Amount {
  role: Role;
  label: Label;
  /** Whether a class, an id or a label calls it a price. */
  isCalledPrice: boolean;
  /** Whether its line has few other words. An amount in a sentence is seldom the price. */
  standsAlone: boolean;
}

/** The words on either side of an amount, as far as the next amount or the end of its line. */
export interface Label {
  before: string;
  after: string;
}

const LIMITS = {
  /** Of the amounts in a passage, only so many are looked at. */
  amounts: 40,
  /** An element with more text than this is not about one amount, so its class says nothing of it. */
  wrapperLength: 70,
  labelLength: 40,
  /** How many letters a line may have beside an amount that stands alone. */
  lettersBeside: 24,
};

const FORMER_LABEL = anyPhrase(
  `was|rrp|m\\.?s\\.?r\\.?p|m\\.?r\\.?p|(?:list|retail|original|old|previous|typical) price|originally|previously
    |normally|usually|compare at|valued at|uvp|statt|vorher|bisher|ehem|avant|au lieu de|ancien prix
    |prix (?:conseillé|de référence)|antes|pvp?r|precio (?:anterior|recomendado)|prezzo (?:consigliato|di listino)
    |anziché|adviesprijs|ord\\. ?pris|førpris|původní cena|před slevou|najniższa cena|prp|старая цена
    |原價|原价|建議售價|定価`,
);

/** Themes print "Regular price" beside the only price too, so these words count only beside a second amount. */
const REGULAR_LABEL = anyPhrase(`regular|reg|normal(?:er|preis|e)?|habituel|habitual|běžná|regularna`);
const SALE_LABEL = anyPhrase(`now|sale|special|deal|offer|our price|your price|jetzt|nur|ahora|oferta|por|soldé|promo`);

const WITHOUT_TAX = anyPhrase(
  `ex(?:cl(?:uding)?|c)?\\.? ?(?:vat|tax|gst|btw|moms)|\\+ ?(?:vat|iva)|ht|netto|(?:exkl|zzgl|ohne)\\.? mwst
  |sin iva|bez (?:dph|vat)`,
);

const EXTRA_BEFORE = anyPhrase(
  `sav(?:e|ings?)|discount|coupon|voucher|cashback|rebate|shipping|delivery|postage|over|above|under|spend
    |orders?|(?:sub)?total|deposit|(?:payments|instal?lments) of|as low as|unit price|members?|trade-in|earn
    |spar(?:en|st)|ersparnis|rabatt|versand(?:kosten)?|grundpreis|pfand|[ée]conomi[sz]\\p{L}*|livraison|dès
    |dont|ahorr\\p{L}*|env[ií]o|frete|cuotas(?: sin interés)? de|risparmi\\p{L}*|spedizione|verzendkosten
    |dostawa|raty?|doprava|ušetříte|доставка|скидка|экономия|\\d ?x(?: de)?
    |(?<!to )(?:basket|cart)`,
);

/** As in "£5/month" and "4,36 € / 100 ml". */
const RATE_AFTER = longPattern(
  String.raw`^\*? ?\(?(?:/|(?:per|pro|par|por|al?|je|le) ) ?(?:\d|(?:mo|mth|month|wk|week|day|monat|mois|m[eê]se?|мес
    |[km]?[gl]|kilo|lit(?:re|er)|oz|ounce|fl|lb|count|serving|meal)(?!\p{L}))`,
  "iu",
);

const EXTRA_AFTER = anyPhrase(`^\\*? ?\\(?(?:off|monthly|mtl|shipping|delivery|postage|versand|livraison|rabatt
  |de réduction|discount|cashback|savings?|credit|gift|coupon|deposit)`);

const PRICE_LABEL = anyPhrase(`price|preis|prix|precio|prezzo|preço|prijs|pris|cena|preț|pret|hinta|fiyat|цена|ціна`);

const AGE = "old|was|list|compare|original|previous|before";
const FORMER_NAME = longPattern(String.raw`strik|line-?through|crossed|barred|rrp|msrp|compare-at
  |\b(?:${AGE})-?price|price-(?:${AGE})\b`);
const REGULAR_NAME = /regular|standard|normal/;
const EXTRA_NAME = longPattern(String.raw`saving|\bsave\b|instal?lment|monthly|financ|\bunit-?price
  |price-(?:per|unit)\b|(?<!and-)(?:shipping|delivery)|(?:cart|basket)-(?:sub)?total|mini-?cart`);
const PRICE_NAME = /pric|preis|prix|precio|prezzo|amount|money/;

/** The first amounts in a passage that have a currency or are called a price. `hint` is the currency to expect. */
export function moneyIn(passage: Passage, hint?: string): Amount[] {
  const amounts = amountsIn(passage.text, hint);
  return amounts.filter((amount) => amount.currency || isBarePrice(amount, passage)).slice(0, LIMITS.amounts);
}

/** Gives each of a passage's amounts its role. */
export function withRoles(amounts: Amount[], passage: Passage): ShownAmount[] {
  const shown = amounts.map((_, index) => describe(amounts, index, passage));
  for (let index = 1; index < shown.length; index++) {
    if (arePair(shown[index - 1], shown[index])) settlePair(shown[index - 1], shown[index], passage);
  }
  return shown;
}

/** Some labels say which amount is the price only where there are two. */
function settlePair(first: ShownAmount, second: ShownAmount, passage: Passage): void {
  const [lower, higher] = first.value < second.value ? [first, second] : [second, first];
  if (WITHOUT_TAX.test(`${lower.label.before} ${lower.label.after}`)) lower.role = "extra";
  else if (SALE_LABEL.test(lower.label.before) || isCalledRegular(higher, passage)) higher.role = "former";
}

/** Of two prices that stand side by side with no words, the higher is the old one. Only a style sheet says so. */
export function markBarePairs(amounts: ShownAmount[], text: string): void {
  const touch = (first?: ShownAmount, second?: ShownAmount): boolean =>
    first !== undefined && second !== undefined && arePair(first, second) &&
    text.slice(first.end, second.start).trim() === "";
  const pairs = amounts.flatMap((first, index) => {
    const second = amounts[index + 1];
    const isRow = touch(amounts[index - 1], first) || touch(second, amounts[index + 2]);
    return touch(first, second) && !isRow && second.label.after.trim() === "" ? [[first, second]] : [];
  });
  for (const [first, second] of pairs) {
    const higher = first.value > second.value ? first : second;
    higher.role = "former";
  }
}

/** Whether two different prices stand side by side, with nothing but a label between them. */
function arePair(first: ShownAmount, second: ShownAmount): boolean {
  if (first.role !== "current" || second.role !== "current" || first.value === second.value) return false;
  if (first.isInRange || !mayBeSameCurrency(first.currency, second.currency)) return false;
  return second.start - first.end <= LIMITS.lettersBeside;
}

/** A number with no currency counts if it is all the text of an element that is called a price. */
function isBarePrice(amount: Amount, passage: Passage): boolean {
  const wrappers = passage.wrappersAt(amount.start, amount.end - amount.start + 3);
  return wrappers.some((element) => PRICE_NAME.test(namesOf(element)));
}

function labelOf(amounts: Amount[], index: number, text: string): Label {
  const { start, end } = amounts[index];
  const from = Math.max(amounts[index - 1]?.end ?? 0, start - LIMITS.labelLength);
  const to = Math.min(amounts[index + 1]?.start ?? Infinity, end + LIMITS.labelLength);
  const lines = text.slice(from, start).split("\n");
  const own = lines.at(-1)!;
  const above = lines.at(-2) ?? "";
  return { before: own === "" && above.endsWith(":") ? above : own, after: text.slice(end, to).split("\n")[0] };
}

function describe(amounts: Amount[], index: number, passage: Passage): ShownAmount {
  const amount = amounts[index];
  const label = labelOf(amounts, index, passage.text);
  const wrappers = wrappersOf(amount, passage);
  const named = wrappers.map((element) => ({ element, names: namesOf(element) }));
  // A box such as `<div class="was-price-row">` may hold the old price and the new one.
  const isNamed = (pattern: RegExp): boolean =>
    named.some(({ element, names }) => pattern.test(names) && holdsOneAmount(element, passage));
  const lettersBeside = (label.before + label.after).match(/\p{L}/gu)?.length ?? 0;
  return {
    ...amount,
    label,
    role: wrappers.some((wrapper) => styleOf(wrapper).isStruck) ? "former" : roleOf(label, isNamed),
    isCalledPrice: named.some(({ names }) => PRICE_NAME.test(names)) || PRICE_LABEL.test(label.before),
    standsAlone: lettersBeside <= LIMITS.lettersBeside,
  };
}

/** The small elements around an amount's first digit. */
function wrappersOf({ start, end }: Amount, passage: Passage): Element[] {
  const firstDigit = start + passage.text.slice(start, end).search(/\p{Nd}/u);
  return passage.wrappersAt(firstDigit, LIMITS.wrapperLength);
}

function roleOf(label: Label, isNamed: (pattern: RegExp) => boolean): Role {
  const nearestWords = lastWords(label.before);
  if (isNamed(FORMER_NAME) || FORMER_LABEL.test(nearestWords)) return "former";
  const isAdded = /\+ ?$/.test(label.before);
  if (isAdded || EXTRA_BEFORE.test(nearestWords)) return "extra";
  if (RATE_AFTER.test(label.after) || EXTRA_AFTER.test(label.after)) return "extra";
  return isNamed(EXTRA_NAME) ? "extra" : "current";
}

/** The end of a label. In "Free delivery! Now only", the first sentence is not about the amount. */
function lastWords(label: string): string {
  return label.split(/[!|•·]|\p{L}{5}\. /u).at(-1)!.trim().split(" ").slice(-4).join(" ");
}

function holdsOneAmount(element: Element, passage: Passage): boolean {
  const amounts = amountsIn(passage.textOf(element)).filter((amount) => amount.currency !== undefined);
  return amounts.every((amount) => amount.value === amounts[0].value);
}

function isCalledRegular(amount: ShownAmount, passage: Passage): boolean {
  if (REGULAR_LABEL.test(amount.label.before)) return true;
  const wrappers = wrappersOf(amount, passage);
  return wrappers.some((element) => REGULAR_NAME.test(namesOf(element)) && holdsOneAmount(element, passage));
}
