/** The dates of `Expires`, by RFC 6265, §5.1.1. `Date.parse` takes junk, and reads some of them as local time. */

const DELIMITERS = /[\t\x20-\x2f\x3b-\x40\x5b-\x60\x7b-\x7e]+/;
const TIME = /^(?<hour>\d\d?):(?<minute>\d\d?):(?<second>\d\d?)(?!\d)/;
const DAY = /^\d\d?(?!\d)/;
const YEAR = /^\d{2,4}(?!\d)/;
const MONTHS = ["jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec"];

function fullYear(year: number): number {
  if (year < 70) return year + 2000;
  if (year < 100) return year + 1900;
  return year;
}

/** Milliseconds since 1970, or undefined if the text is no date. */
export function parseCookieDate(text: string): number | undefined {
  let time: Record<string, string> | undefined;
  let day: number | undefined;
  let month: number | undefined;
  let year: number | undefined;
  for (const token of text.split(DELIMITERS)) {
    const monthIndex = MONTHS.indexOf(token.slice(0, 3).toLowerCase());
    if (time === undefined && TIME.test(token)) time = TIME.exec(token)!.groups;
    else if (day === undefined && DAY.test(token)) day = parseInt(token, 10);
    else if (month === undefined && monthIndex >= 0) month = monthIndex;
    else if (year === undefined && YEAR.test(token)) year = fullYear(parseInt(token, 10));
  }
  if (time === undefined || day === undefined || month === undefined || year === undefined) return undefined;

  const hour = Number(time.hour);
  const minute = Number(time.minute);
  const second = Number(time.second);
  if (year < 1601 || hour > 23 || minute > 59 || second > 59) return undefined;
  const date = new Date(Date.UTC(year, month, day, hour, minute, second));
  // A day that the month doesn't have has moved the date into another month.
  return date.getUTCMonth() === month ? date.getTime() : undefined;
}
