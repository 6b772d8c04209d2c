/** What the signs and words beside an amount say about its currency. */
import { nameSet, splitOnSpace } from "../ascii.ts";

/** Signs that stand for one currency, by its ISO 4217 code. Those in lower case are read in any case. */
const SIGNS_BY_CODE: Record<string, string> = {
  AED: "د.إ",
  AUD: "a$ au$",
  BGN: "лв",
  BRL: "r$",
  CAD: "c$ ca$ cdn$",
  CHF: "chf sfr",
  CZK: "kč",
  EUR: "€ eur euro euros",
  GBP: "£ gbp",
  HKD: "hk$",
  HUF: "Ft",
  IDR: "rp",
  ILS: "₪",
  INR: "₹",
  JPY: "円",
  KRW: "₩ 원",
  KZT: "₸ тг",
  MXN: "mx$",
  MYR: "RM",
  NZD: "nz$",
  PEN: "S/",
  PLN: "zł pln",
  RON: "lei",
  RUB: "₽",
  SAR: "ر.س",
  SGD: "s$ sg$",
  THB: "฿ บาท",
  TRY: "₺ TL",
  TWD: "nt$",
  UAH: "₴ грн",
  USD: "us$ u$s usd",
  VND: "₫ đ vnđ",
};

const CODES_BY_SIGN = new Map(
  Object.entries(SIGNS_BY_CODE).flatMap(([code, signs]) => splitOnSpace(signs).map((sign) => [sign, code] as const)),
);

/** Signs that several currencies share, and the codes that each may stand for. */
const SHARED_SIGNS = new Map(
  Object.entries({
    "$": "USD CAD AUD NZD MXN ARS CLP COP UYU DOP BRL TWD SGD HKD",
    "¥": "JPY CNY",
    "￥": "JPY CNY",
    "元": "CNY TWD",
    "kr": "SEK NOK DKK ISK",
    "rs": "INR PKR LKR NPR",
    "₨": "INR PKR LKR NPR",
    "руб": "RUB BYN",
    "рублей": "RUB BYN",
    "р": "RUB BYN",
    "ريال": "SAR QAR OMR IRR",
    "درهم": "AED MAD",
  }).map(([sign, codes]) => [sign, nameSet(codes)]),
);

/** Other words for money. Those with capitals mean something else in lower case. */
const OTHER_WORDS = nameSet(`kn din dinara ден сум сом تومان جنيه zl pesos dollars Fr Br Bs Dh Dhs DT KD BD JD LD KM Lek
  R CFA FCFA дин Дин Ksh KSh USh TSh Tk Nu Nfk MK ZK VT Gs ƒ`);

/** `1.250 KD` is one and a quarter dinars. */
const THREE_DECIMALS = nameSet("BHD BD JOD JD KWD KD LYD LD OMR TND DT");

/** Shops give no fraction of these, so `24.990` is never a little under 25. */
const NO_DECIMALS = nameSet("CLP COP HUF IDR IRR ISK JPY KRW PYG VND");

/** The pattern of what may be a currency: a sign with its country's letters, an abbreviation, or a word. */
export const CURRENCY_CANDIDATE = String.raw`U\$S|GH₵|S/|[A-Z]{0,3}\$|\p{Sc}|[円元원]|د\.إ|ر\.س|\p{L}{1,8}`;

const CANDIDATES = new RegExp(String.raw`(?<!\p{L})(?:${CURRENCY_CANDIDATE})|\p{Sc}`, "gu");

/** How much of a hint is read. */
const LONGEST_HINT = 200;

let isoCodes: ReadonlySet<string> | undefined;

/** Whether a text is an ISO 4217 code, such as `EUR`. */
export function isCurrencyCode(text: string): boolean {
  if (!/^[A-Z]{3}$/.test(text)) return false;
  isoCodes ??= new Set(Intl.supportedValuesOf("currency"));
  return isoCodes.has(text);
}

/** The code that a sign or word stands for, the sign itself if that is not certain, or undefined if it is no money. */
export function currencyOf(sign: string): string | undefined {
  const lowerCase = sign.toLowerCase();
  const code = CODES_BY_SIGN.get(sign) ?? CODES_BY_SIGN.get(lowerCase);
  if (code) return code;
  // As in `CAD$ 25`.
  if (sign.endsWith("$") && isCurrencyCode(sign.slice(0, -1))) return sign.slice(0, -1);
  const isWord = SHARED_SIGNS.has(lowerCase) || OTHER_WORDS.has(sign) || OTHER_WORDS.has(lowerCase);
  return isWord || isCurrencyCode(sign) || /\p{Sc}/u.test(sign) ? sign : undefined;
}

/** The first currency that a text names. A code that stands alone may be in any case. */
export function currencyIn(text: string): string | undefined {
  const start = text.trim().slice(0, LONGEST_HINT);
  if (isCurrencyCode(start.toUpperCase())) return start.toUpperCase();
  for (const [candidate] of start.matchAll(CANDIDATES)) {
    const currency = currencyOf(candidate);
    if (currency) return currency;
  }
  return undefined;
}

/** Whether two currencies may be one, as `$` and `CAD` may. One that is not known may be any. */
export function mayBeSameCurrency(first: string | undefined, second: string | undefined): boolean {
  if (first === undefined || second === undefined || first === second) return true;
  return mayStandFor(first, second) || mayStandFor(second, first);
}

function mayStandFor(sign: string, code: string): boolean {
  if (isCurrencyCode(sign) || !isCurrencyCode(code)) return false;
  return SHARED_SIGNS.get(sign.toLowerCase())?.has(code) ?? true;
}

/** The currency of an amount that is written with `own`. A hint fills a gap, or says which `$` is meant. */
export function currencyWithHint(own: string | undefined, hint: string | undefined): string | undefined {
  if (own === undefined || hint === undefined) return own ?? hint;
  return mayStandFor(own, hint) ? hint : own;
}

/** How many digits follow the decimal point in prices of a currency. */
export function decimalsOf(currency: string | undefined): number {
  if (THREE_DECIMALS.has(currency ?? "")) return 3;
  return NO_DECIMALS.has(currency ?? "") ? 0 : 2;
}
