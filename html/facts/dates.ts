/** Reads dates as pages write them, and gives them in ISO 8601. */
import { splitOnSpace } from "../ascii.ts";

/** A date in a text. */
export interface WrittenDate {
  /** `YYYY-MM-DD`. */
  iso: string;
  start: number;
  end: number;
}

/** Each month's names and their short forms, in ten European languages. */
const MONTH_NAMES = [
  "jan january januar jänner janvier janv enero ene gennaio janeiro januari stycznia января",
  "feb february februar février févr febrero febbraio fevereiro februari lutego февраля",
  "mar march märz mär mrz mars marzo março maart marca марта",
  "apr april avril avr abril abr aprile kwietnia апреля",
  "may mai mayo maggio maio mei maj maja мая",
  "jun june juni juin junio giugno junho czerwca июня",
  "jul july juli juillet juil julio luglio julho lipca июля",
  "aug august août agosto augustus augusti sierpnia августа",
  "sep sept september septembre septiembre settembre setembro września сентября",
  "oct october oktober okt octobre octubre ottobre outubro października октября",
  "nov november novembre noviembre novembro listopada ноября",
  "dec december dezember dez décembre déc diciembre dic dicembre dezembro grudnia декабря",
];

const MONTHS = new Map(MONTH_NAMES.flatMap((names, index) => splitOnSpace(names).map((name) => [name, index + 1])));

const YEAR = String.raw`(?<year>(?:19|20)\d\d)`;
const DAY = String.raw`(?<day>\d\d?)(?:st|nd|rd|th|er|º|\.)?`;
const NAME = String.raw`(?<month>\p{L}{3,12})\.?`;

const FORMS = [
  String.raw`${YEAR} ?[-/.年년] ?(?<month>\d\d?) ?[-/.月월] ?(?<day>\d\d?)`,
  String.raw`${DAY}[ -]?(?:of |de )?${NAME},?[ -](?:de )?${YEAR}`,
  String.raw`(?<!\p{L})${NAME} ${DAY}(?:, ?| )${YEAR}`,
  String.raw`(?<day>\d\d?)\. ?(?<month>\d\d?)\. ?${YEAR}`,
  String.raw`(?<day>\d\d)\.(?<month>\d\d)\.(?<year>[0-3]\d)(?!\.\d)`,
  String.raw`(?<either>\d\d?)[/-](?<other>\d\d?)[/-]${YEAR}`,
].map((form) => new RegExp(String.raw`(?<![\d.])${form}(?!\d)`, "giu"));

/** Earlier dates are what software prints for no date, such as 1970-01-01, or are about the past. */
const FIRST_YEAR = 1991;

/** The dates in a text, in order. `language` tells how `3/4/2024` is meant. Without one, that is no date. */
export function datesIn(text: string, language: string | undefined): WrittenDate[] {
  const spaced = text.replaceAll("\u00a0", " ");
  const dates = FORMS.flatMap((form) => [...spaced.matchAll(form)]).flatMap((match) => {
    const iso = isoOf(match.groups!, language);
    return iso ? { iso, start: match.index, end: match.index + match[0].length } : [];
  });
  return dates.sort((first, second) => first.start - second.start);
}

function isoOf(parts: Record<string, string>, language: string | undefined): string | undefined {
  const year = Number(parts.year.padStart(4, "20"));
  if (parts.either === undefined) {
    return isoDate(year, MONTHS.get(parts.month.toLowerCase()) ?? Number(parts.month), Number(parts.day));
  }
  const dayFirst = isoDate(year, Number(parts.other), Number(parts.either));
  const monthFirst = isoDate(year, Number(parts.either), Number(parts.other));
  if (!dayFirst || !monthFirst || dayFirst === monthFirst) return dayFirst ?? monthFirst;
  if (language === undefined) return undefined;
  return /^en(?:-us)?$/i.test(language) ? monthFirst : dayFirst;
}

/** It is undefined for a day that the calendar doesn't have. */
function isoDate(year: number, month: number, day: number): string | undefined {
  const date = new Date(Date.UTC(year, month - 1, day));
  const exists = date.getUTCMonth() === month - 1 && date.getUTCDate() === day;
  return exists && year >= FIRST_YEAR ? date.toISOString().slice(0, 10) : undefined;
}

const CLOCK = String.raw`(?:[01]\d|2[0-3]):[0-5]\d(?::[0-5]\d)?`;
const ZONE = String.raw`(Z|UTC|GMT(?![+-]))|(?:GMT)?([+-]\d\d):?(\d\d)`;

/** A time of day on the 24-hour clock after a date, and its offset from UTC. */
const TIME = new RegExp(String.raw`^[T ](${CLOCK})(?:\.\d+)? ?(?:${ZONE})?(?! ?[ap]m|[\d:])`, "i");

/** The date in a `<meta>`, a `datetime` or JSON-LD. It keeps its time and its offset. */
export function dateOfData(written: string | undefined, language: string | undefined): string | undefined {
  const text = (written ?? "").trim().slice(0, 100).replace(/^(\d{4})(\d\d)(\d\d)(?!\d)/, "$1-$2-$3");
  const [date] = datesIn(text, language);
  if (!date) return undefined;
  const time = TIME.exec(text.slice(date.end));
  if (!time) return date.iso;
  const [, clock, utc, offsetHours, offsetMinutes] = time;
  const offset = offsetHours ? `${offsetHours}:${offsetMinutes}` : "";
  return `${date.iso}T${clock}${utc ? "Z" : offset}`;
}

/** The date in an address such as `/2024/03/15/tea`. */
export function dateInUrl(url: string): string | undefined {
  const found = /[/_-](20\d\d)([/-])(\d\d?)\2(\d\d?)(?:[/_.-]|$)/.exec(URL.parse(url)?.pathname ?? "");
  return found ? isoDate(Number(found[1]), Number(found[3]), Number(found[4])) : undefined;
}
