/** Tells an archive, whose dates each show something of their own, from a calendar that only echoes its date. */
import { unescape } from "node:querystring";
import { shortHash } from "../../common/short_hash.ts";
import { type PageContent, withoutNoise } from "./page_content.ts";
import { datesIn } from "./traps.ts";

/** A calendar may go round in a cycle, such as seven weekdays or twelve months. A longer cycle is taken for data. */
const LONGEST_CYCLE = 24;
const WEEKS_IN_YEAR = 53;
const YEARS_IN_MENU = 20;
const DAYS_OF_ANY_MONTH = Array.from({ length: 28 }, (_, i) => i + 1);
const LANGUAGES = "en de fr es it pt nl sv da nb fi pl cs hu ro tr el ru uk id".split(" ");
/** `2026-01-14`, `14.1.2026` */
const WRITTEN_DATE = /\b(19|20)\d\d([-/.]?\d\d?){1,2}(?!\d)|\b\d\d?[-/.]\d\d?[-/.]\d{2,4}\b/g;
const WORD = /\p{L}+|\d+(?:[.,:]\d+)*/gu;

let dateWords: Set<string> | undefined;

function wordsIn(text: string): string[] {
  return text.toLowerCase().match(WORD) ?? [];
}

function listDateWords(): Set<string> {
  // The first days of these months fall on all seven weekdays.
  const dates = Array.from({ length: 12 }, (_, month) => new Date(2001, month));
  const styles: Intl.DateTimeFormatOptions[] = [
    { month: "long" },
    { month: "long", day: "numeric", weekday: "long" },
    { month: "short", day: "numeric", weekday: "short" },
  ];
  const formats = LANGUAGES.flatMap((language) => styles.map((style) => new Intl.DateTimeFormat(language, style)));
  const names = formats.flatMap(({ format }) => dates.flatMap((date) => wordsIn(format(date))));
  return new Set([...names.filter((name) => !/\d/.test(name)), "st", "nd", "rd", "th", "week", "kw"]);
}

function isDateWord(word: string | undefined): boolean {
  dateWords ??= listDateWords();
  return word !== undefined && dateWords.has(word);
}

/** The different words of a text, less those that any page for the date in `url` would have. */
function withoutDates(text: string, url: string): Set<string> {
  const words = wordsIn(text.replace(WRITTEN_DATE, " "));
  const ownNumbers = datesIn(url)!.match(/\d+/g)?.map(Number) ?? [];
  const numbers = new Set(words.map(Number));
  const hasMonthGrid = DAYS_OF_ANY_MONTH.every((day) => numbers.has(day));

  function isPartOfDate(word: string, i: number): boolean {
    if (!/^\d+$/.test(word)) return isDateWord(word);
    const number = Number(word);
    const isNear = (distance: number): boolean => ownNumbers.some((own) => Math.abs(number - own) <= distance);
    if (number > WEEKS_IN_YEAR) return isNear(YEARS_IN_MENU);
    return hasMonthGrid || isNear(1) || isDateWord(words[i - 1]) || isDateWord(words[i + 1]);
  }
  return new Set(words.filter((word, i) => !isPartOfDate(word, i)));
}

/**
 * Whether the page of a date shows something new. `shown` has a digest for each of the last dates that led to it, and
 * the result has this page's too. Example: after A, B, A, another B is nothing new, and another A is a repeat.
 */
export function compareWithEarlierDates(
  content: PageContent,
  shown: string[] = [],
): { isNew: boolean; shown: string[] } {
  const otherLinks = content.links.filter((link) => !datesIn(link)).map((link) => unescape(link));
  const words = withoutDates([withoutNoise(content.wholeText), ...otherLinks].join(" "), content.page.url);
  const digest = shortHash([...words].join(" "), 5);
  const previous = shown.at(-1);
  // Data with few values, such as a temperature, repeats single values. Only a cycle repeats their order too.
  const isInCycle = shown.some((earlier, i) => earlier === digest && shown[i - 1] === previous);
  return { isNew: digest !== previous && !isInCycle, shown: [...shown, digest].slice(-LONGEST_CYCLE) };
}
