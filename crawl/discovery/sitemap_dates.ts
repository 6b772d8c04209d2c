/** The dates of sitemaps and feeds. `Date.parse` alone would take junk, and read a time without a zone as local. */

/** W3C Datetime, for sitemaps and Atom. Sites also write a space for the T, and leave the zone out. */
const W3C_DATE =
  /^(?<day>\d{4}(?:-\d\d){0,2})(?:[T ](?<clock>\d\d:\d\d(?::\d\d(?:\.\d+)?)?))? ?(?<zone>Z|[+-]\d\d:?\d\d)?$/i;
/** RFC 822, for RSS. */
const MAIL_DATE =
  /^(?:[a-z]+,? +)?(?<day>\d\d? +[a-z]{3,9} +(?:\d\d){1,2})(?: +(?<clock>\d\d?:\d\d(?::\d\d)?))?(?: +(?<zone>[a-z]{1,3}|[+-]\d\d:?\d\d))?$/i;

function parse(text: string): number {
  const w3c = W3C_DATE.exec(text)?.groups;
  if (w3c) return Date.parse(`${w3c.day}T${w3c.clock ?? "00:00"}${w3c.zone ?? "Z"}`);
  const mail = MAIL_DATE.exec(text)?.groups;
  if (mail) return Date.parse(`${mail.day} ${mail.clock ?? "00:00"} ${mail.zone ?? "GMT"}`);
  return NaN;
}

/** In milliseconds since 1970, if the text is a date. A day without a time stands for its beginning in UTC. */
export function sitemapTime(text: string): number | undefined {
  const time = parse(text.trim());
  return Number.isNaN(time) ? undefined : time;
}
